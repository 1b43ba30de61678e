"""How often the calibrated intervals hold, and how good the probabilities are, on known noise.

python -m benchmarks.intervals [MODEL...]
"""

import sys
from collections.abc import Callable

import numpy as np
from scipy.special import expit

from nlsp_cli.core import Array
from nlsp_cli.core.distributions import Distribution
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.evaluation import scores
from nlsp_cli.evaluation.predictions import Predictions
from nlsp_cli.models import registry
from nlsp_cli.models.calibration import Calibrating

TABLES = {100: 40, 1_000: 8}  # of each number of rows
TEST_ROWS = 1_500
USUAL_MODELS = ("bnn", "bagging", "linear")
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


def related_coverage(name: str, related: str, rng: np.random.Generator) -> float:
    """From 240 rows in `groups` of ten, or with AR(0.9) `neighbours`, on rows unrelated to them."""
    rows = 240
    table = rng.standard_normal((rows + TEST_ROWS, 4))
    if related == "groups":
        groups = np.arange(len(table)) // 10
        table = table[groups] + 0.2 * rng.standard_normal(table.shape)
    else:
        for row in range(1, rows):
            table[row] = 0.9 * table[row - 1] + np.sqrt(1 - 0.9**2) * table[row]
    inputs, targets = table[:, :3], table[:, 0] + table[:, 3]
    structure = {"groups": groups[:rows]} if related == "groups" else {"ordered": True}
    made = predicted(name, Sample(inputs[:rows], targets[:rows], **structure), inputs[rows:], rng)
    return float(scores.covered(*made.bounds, targets[rows:]).mean())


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


def report(names: tuple[str, ...] = USUAL_MODELS) -> None:
    for name in names:
        rng = np.random.default_rng(1)
        print(f"\n{name}: 95% intervals  [93 to 97% overall, at least 91% in each third]")
        for rows, tables in TABLES.items():
            for noise in NOISES:
                held = np.mean([coverage(name, noise, rows, rng) for _ in range(tables)], axis=0)
                print(
                    "  {:>5} rows, {:22}{:.1%}  ({:.1%}, {:.1%}, {:.1%})".format(rows, noise, *held)
                )
            for by_time, label in ((True, "trend, from time"), (False, "trend, from a driver")):
                held = np.mean([trend_coverage(name, by_time, rows, rng) for _ in range(tables)])
                print(f"  {rows:>5} rows, {label:22}{held:.1%}")
        for related in ("groups", "neighbours"):
            held = np.mean([related_coverage(name, related, rng) for _ in range(TABLES[100])])
            print(f"    240 rows, {'related ' + related:22}{held:.1%}")
    print("\nclass probabilities, 500 rows: Brier and mean chance, each beside the truth's")
    for name in ("bnn", "bagging", "boosting"):
        for intercept in (0, -3.6):
            rng = np.random.default_rng(2)
            found = np.mean([class_scores(name, intercept, rng) for _ in range(10)], axis=0)
            print(
                "  {:9} b = {:4}: {:.4f} ({:.4f}), {:.3f} ({:.3f})".format(name, intercept, *found)
            )


if __name__ == "__main__":
    report(tuple(sys.argv[1:]) or USUAL_MODELS)
