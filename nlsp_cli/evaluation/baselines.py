"""What can be predicted without the predictors: the mean, the commonest class or the climate."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.distributions import Distribution, Draws
from nlsp_cli.core.least_squares import least_squares
from nlsp_cli.core.series import serial
from nlsp_cli.core.series.seasons import USUAL_HARMONICS, TimeTerms, cycles_in
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.models.base import Fit, Fitted, Model, decide
from nlsp_cli.models.logistic import LinearRival

# The choice of terms gains nothing from more rows than this.
MOST_CHOOSING_ROWS = 20_000
# A trend is carried beyond the record, where a wrong one costs dearly. It must stand this many
# standard errors from zero.
TREND_STANDARD_ERRORS = 4.0
# The spread is taken apart for up to twelve levels of the expected value, as if by month.
MOST_BINS, ROWS_PER_BIN = 12, 200
QUANTILES = 40


@dataclass(frozen=True)
class Baseline:
    """Expected targets from the times alone. Its methods never look at a sample's inputs."""

    terms: TimeTerms | None  # None for a constant
    weights: Array  # (B, K)
    training: Sample

    @property
    def name(self) -> Literal["mean", "majority", "climatology"]:
        if self.terms:
            return "climatology"
        return "majority" if self.training.classes else "mean"

    @property
    def seasonal(self) -> bool:
        """Whether it has a cycle."""
        return bool(self.terms and self.terms.seasonal)

    @property
    def phrase(self) -> str:
        """Its name in a sentence."""
        if not self.terms:
            return "the commonest class" if self.training.classes else "the mean"
        if not self.terms.trend:
            return "climatology"
        return "climatology with its trend" if self.terms.seasonal else "the trend"

    def outputs(self, sample: Sample) -> Array:
        """Expected values, or class probabilities. -> (N, K)."""
        if not self.terms or sample.times is None:
            return np.tile(_mean(self.training), (len(sample), 1))
        expected = self.terms.at(sample.times) @ self.weights
        if not sample.classes:
            return expected
        expected = np.maximum(expected, 0)
        return expected / expected.sum(axis=1, keepdims=True)

    def losses(self, sample: Sample) -> Array:
        """Squared errors, or 1 for each wrong class. -> (N,)."""
        return sample.losses(decide(self.outputs(sample)))

    def distribution(self, sample: Sample) -> Distribution:
        """Expected values plus the residuals of the training rows where about as much was expected.

        So a wet season has a wider spread than a dry one.
        """
        fitted, expected = self.outputs(self.training)[:, 0], self.outputs(sample)[:, 0]
        count = int(np.clip(len(fitted) // ROWS_PER_BIN, 1, MOST_BINS))
        edges = np.unique(np.quantile(fitted, np.linspace(0, 1, count + 1), method="lower"))[1:-1]
        residuals, bins = self.training.targets - fitted, np.searchsorted(edges, fitted)
        probabilities = (np.arange(QUANTILES) + 0.5) / QUANTILES
        spreads = np.array(
            [np.quantile(residuals[bins == each], probabilities) for each in range(len(edges) + 1)]
        )
        return Draws(expected + spreads[np.searchsorted(edges, expected)].T)


def fit_baseline(training: Sample) -> Baseline:
    """The mean or the class shares; for dated rows, with the season and trend that they show."""
    terms = None if training.times is None else _supported_terms(training.times, training.encoded)
    if terms is None or training.times is None:
        return Baseline(None, _mean(training)[None], training)
    root = np.sqrt(training.counts)[:, None]
    weights = least_squares(terms.at(training.times) * root, training.encoded * root)
    return Baseline(terms, weights, training)


@dataclass(frozen=True)
class BaselineModel(Model):
    """The baseline, in a form that the loop over folds can fit."""

    takes_weights: ClassVar[bool] = True

    def fit(self, sample: Sample, rng: np.random.Generator) -> Fit[Any]:
        return Fit(fit_baseline(sample), 0)


def outputs_of(fitted: Fitted | Baseline, held: Sample) -> Array:
    """(N, K). The baseline reads the rows' times, and a model their inputs."""
    return fitted.outputs(held) if isinstance(fitted, Baseline) else fitted.outputs(held.inputs)


def time_terms(sample: Sample) -> Array:
    """Regression columns for the cycles and the slow level that the rows' times can bear.

    They do not depend on the target, and have no constant. Ordered rows without times get a slow
    level by their order, and other rows get no column. -> (N, B).
    """
    times = sample.units if sample.times is None and sample.ordered else sample.times
    if times is None or (count := len(np.unique(times))) < 12:
        return np.empty((len(sample), 0))
    harmonics, trend = (USUAL_HARMONICS, 3) if count >= 60 else (1, 1)
    return TimeTerms.of(times, harmonics, trend, cycles_in(times, laps=1)).at(times)[:, 1:]


def seasonal_line_losses(baseline: Baseline, held: Sample, seed: int = 0) -> Array:
    """The losses of a line in the predictors and the baseline's terms of time together. -> (N,).

    Models are not given the date, so one can lose to climatology though its predictors add to it.
    """
    terms = baseline.terms
    if not terms or held.times is None:
        return baseline.losses(held)
    training, held = (
        replace(rows, inputs=np.column_stack([rows.inputs, terms.at(times)[:, 1:]]), filling=None)
        for rows in (baseline.training, held)
        if (times := rows.times) is not None
    )
    line = LinearRival().fit(training, np.random.default_rng(seed)).model
    return held.losses(decide(line.outputs(held.inputs)))


def skill(error: float, baseline_error: float) -> float:
    """1 - error / the baseline's; NaN where the baseline makes no error."""
    return 1 - error / baseline_error if baseline_error > 0 else np.nan


def _mean(sample: Sample) -> Array:
    return np.asarray(np.average(sample.encoded, axis=0, weights=sample.weights))


def _supported_terms(times: Array, targets: Array) -> TimeTerms | None:
    """The harmonics that BIC chooses, and a trend if it is plain; None if there is neither.

    Both count the record's independent values, not its rows. times (N,), targets (N, K).
    """
    times, place = np.unique(times, return_inverse=True)
    sums = np.column_stack([np.bincount(place, column) for column in targets.T])
    means = sums / np.bincount(place)[:, None]
    periods = cycles_in(times, laps=1)
    if len(times) > MOST_CHOOSING_ROWS:  # at random, since a stride could fall in step with a cycle
        kept = np.sort(np.random.default_rng(0).choice(len(times), MOST_CHOOSING_ROWS, False))
        times, means = times[kept], means[kept]

    def fit(harmonics: int, trend: int) -> tuple[Array, int]:
        design = TimeTerms.of(times, harmonics, trend, periods).at(times)
        return means - design @ least_squares(design, means), design.shape[1]

    candidates = [fit(harmonics, 1) for harmonics in range(USUAL_HARMONICS + 1 if periods else 1)]
    candidates = [each for each in candidates if 2 * each[1] < len(times)]
    if not candidates:
        return None
    independent = _independent_values(candidates[-1][0])
    least = np.finfo(float).eps * np.sum(means**2) + np.finfo(float).tiny  # an exact fit
    squares = [max(np.sum(residuals**2), least) for residuals, _ in candidates]
    sizes = np.array([size for _, size in candidates])
    harmonics = int(np.argmin(independent * np.log(squares) + sizes * np.log(independent)))

    explained = np.sum(fit(harmonics, 0)[0] ** 2) / squares[harmonics] - 1
    freedom = _independent_values(candidates[harmonics][0]) - 2
    trend = int(explained * freedom > TREND_STANDARD_ERRORS**2)
    return TimeTerms.of(times, harmonics, trend, periods) if harmonics or trend else None


def _independent_values(residuals: Array) -> float:
    """N/τ for the first column of (N, K) residuals in order of time, and at least 3."""
    correlations = serial.autocorrelation(residuals[:, 0], len(residuals) // 4)
    return max(len(residuals) / serial.integral_time_scale(correlations), 3.0)
