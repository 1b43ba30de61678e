"""How often the calibrated intervals hold, and how good the probabilities are, on known noise."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit

from benchmarks.harness import draws, spread
from nlsp_cli.core import Array
from nlsp_cli.core.distributions import Distribution
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.evaluation import scores
from nlsp_cli.evaluation.predictions import Predictions
from nlsp_cli.models import registry
from nlsp_cli.models.calibration import Calibrating

TABLES = {100: 100, 1_000: 20}  # of each number of rows
TEST_ROWS = 1_500
CLASS_TABLES = 20
# From the signal and the first input, which sets the level of any noise that has one, to targets.
NOISES: dict[str, Callable[[Array, Array, np.random.Generator], Array]] = {
    "constant": lambda f, x, rng: f + 0.5 * rng.standard_normal(len(f)),
    "varying": lambda f, x, rng: f + (0.6 + 0.25 * x) * rng.standard_normal(len(f)),
    "skewed": lambda f, x, rng: f + 0.5 * (rng.exponential(size=len(f)) - 1),
    "zero-inflated": lambda f, x, rng: (
        (rng.random(len(f)) < expit(x)) * rng.gamma(1, np.exp(f / 2))
    ),
    "heavy-tailed": lambda f, x, rng: f + 0.4 * rng.standard_t(3, len(f)),
}


def share_inside(distribution: Distribution, observed: Array, level: float) -> float:
    """The share of the observations (N,) inside the middle `level` of their distributions."""
    return float(scores.covered(*distribution.interval(level), observed).mean())


def predicted(name: str, train: Sample, inputs: Array, rng: np.random.Generator) -> Predictions:
    return Predictions.of(Calibrating(registry.build(name)).fit(train, rng).model, inputs)


def coverage(name: str, noise: str, rows: int, rng: np.random.Generator) -> Array:
    """On one table of three inputs: overall, and in each third of the first input. -> (4,)."""
    inputs = rng.uniform(-2, 2, (rows + TEST_ROWS, 3))
    targets = NOISES[noise](np.sin(inputs[:, 0]) + 0.5 * inputs[:, 1], inputs[:, 0], rng)
    made = predicted(name, Sample(inputs[:rows], targets[:rows]), inputs[rows:], rng)
    held = scores.covered(*made.bounds, targets[rows:])[np.argsort(inputs[rows:, 0])]
    return np.r_[held.mean(), held.reshape(3, -1).mean(axis=1)]


def trend_coverage(name: str, by_time: bool, rows: int, rng: np.random.Generator) -> float:
    """On the last fifth of a rising series, predicted from the time or from another that rises."""
    time = np.linspace(0, 5, rows)
    driver = time if by_time else time + 0.5 * rng.standard_normal(rows)
    inputs = np.column_stack([driver, rng.standard_normal(rows)])
    targets = inputs @ [1, 0.5] + 0.5 * rng.standard_normal(rows)
    end = rows * 4 // 5
    made = predicted(name, Sample(inputs[:end], targets[:end], ordered=True), inputs[end:], rng)
    return float(scores.covered(*made.bounds, targets[end:]).mean())


def class_scores(name: str, intercept: float, rng: np.random.Generator) -> list[float]:
    """From 500 rows: Brier of the model and of the truth, and the mean chance by each."""
    inputs = rng.standard_normal((500 + TEST_ROWS, 2))
    truth = expit(intercept + inputs @ [1.2, 0.5])
    targets = (rng.random(len(truth)) < truth).astype(int)
    made = predicted(name, Sample(inputs[:500], targets[:500], classes=2), inputs[500:], rng)
    assert made.probabilities is not None
    chances = made.probabilities[:, 1], truth[500:]
    return [scores.brier(each, targets[500:]) for each in chances] + [
        each.mean() for each in chances
    ]


def mean_over(tables: int, score: Callable[..., Any], *arguments: Any) -> Any:
    return np.mean(spread(score, map(np.random.default_rng, draws(tables)), *arguments), axis=0)


def intervals() -> None:
    for name in ("bnn", "bagging"):
        for rows, tables in TABLES.items():
            print(f"\n{name}'s 95% intervals, {len(draws(tables))} tables of {rows:,} rows")
            for noise in NOISES:
                held, *thirds = mean_over(tables, coverage, name, noise, rows)
                print(f"  {noise:22}{held:.1%}, and {min(thirds):.1%} in the worst third")
            for by_time, label in ((True, "trend, from time"), (False, "trend, from a driver")):
                print(f"  {label:22}{mean_over(tables, trend_coverage, name, by_time, rows):.1%}")


def probabilities() -> None:
    print(f"\nTwo classes, {len(draws(CLASS_TABLES))} tables of 500 rows; the truth's in brackets")
    for name in ("bnn", "bagging", "boosting"):
        for label, intercept in (("even", 0), ("rare", -3.6)):
            found = mean_over(CLASS_TABLES, class_scores, name, intercept)
            line = "  {:9}{}: Brier score {:.3f} ({:.3f}), mean probability {:.3f} ({:.3f})"
            print(line.format(name, label, *found))


PARTS = [intervals, probabilities]
