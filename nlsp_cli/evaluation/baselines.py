"""What can be predicted without the predictors: the mean, the commonest class or the climate."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, cast

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.distributions import Distribution
from nlsp_cli.core.series.climate import Climate, climates_of, time_columns
from nlsp_cli.core.series.cycles import harmonic_columns, periods_of, seconds_of
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.models.base import Fit, Fitted, Model, decide
from nlsp_cli.models.calibration import HasDistribution, calibrated


@dataclass(frozen=True)
class Baseline:
    """Expected targets from the times alone. Its methods never look at a sample's inputs."""

    climates: tuple[Climate, ...]  # of the target, or of each class's share
    training: Sample

    @property
    def name(self) -> Literal["mean", "majority", "climatology"]:
        if any(climate.varies for climate in self.climates):
            return "climatology"
        return "majority" if self.training.classes else "mean"

    @property
    def phrase(self) -> str:
        """Its name in a sentence."""
        seasonal = any(climate.periods for climate in self.climates)
        if any(climate.knots for climate in self.climates):
            return "climatology with its changing level" if seasonal else "the changing level"
        if any(climate.slope for climate in self.climates):
            return "climatology with its trend" if seasonal else "the trend"
        if seasonal:
            return "climatology"
        return "the commonest class" if self.training.classes else "the mean"

    def outputs(self, sample: Sample) -> Array:
        """Expected values, or class probabilities, of which none is 0 or 1. -> (N, K)."""
        training, times = self.training, self._seconds(sample)
        expected = np.column_stack([climate.at(times) for climate in self.climates])
        if training.classes:
            expected = np.maximum(expected, 0.5 / len(training))  # as if half a row had the class
            return expected / expected.sum(axis=1, keepdims=True)
        # Far from the training times, a trend or a half-seen cycle could give anything.
        targets, width = training.targets, np.ptp(training.targets)
        low, high = np.clip([targets.min() - width, targets.max() + width], *training.bounds)
        return np.clip(expected, max(low, 0) if training.has_exact_zeros else low, high)

    def losses(self, sample: Sample) -> Array:
        """Squared errors, or 1 for each wrong class. -> (N,)."""
        return sample.losses(decide(self.outputs(sample)))

    def distribution(self, sample: Sample) -> Distribution:
        """Of a new value at each row. Its spread may follow the expected value and the season."""
        return self._calibrated.distribution(self.features(sample))

    @cached_property
    def _calibrated(self) -> HasDistribution:
        """By its errors on its own rows. On real records that gives a lower CRPS than folds do."""
        features, rng = self.features(self.training), np.random.default_rng(0)
        rows = replace(self.training, inputs=features)
        return cast(HasDistribution, calibrated(GivenOutputs(1), rows, features[:, :1], rng))

    def features(self, sample: Sample) -> Array:
        """The expected value, and the first harmonic of each cycle. -> (N, 1 + 2 · cycles)."""
        seasons = harmonic_columns(
            self._seconds(sample), dict.fromkeys(self.climates[0].periods, 1)
        )
        return np.column_stack([self.outputs(sample), seasons])

    def _seconds(self, sample: Sample) -> Array:
        """Rows without times are put in the middle of the record."""
        if sample.times is None:
            return np.full(len(sample), self.climates[0].middle)
        return seconds_of(sample.times)


@dataclass(frozen=True)
class GivenOutputs:
    """A model whose outputs are its first few inputs, so that any outputs can be calibrated."""

    count: int

    def outputs(self, inputs: Array) -> Array:
        return inputs[:, : self.count]


def fit_baseline(training: Sample) -> Baseline:
    """The mean or the class shares; for rows with times, the climate that they show."""
    if training.times is None:
        means = np.average(training.encoded, axis=0, weights=training.weights)
        return Baseline(tuple(map(Climate, means.tolist())), training)
    return Baseline(climates_of(training.times, training.encoded, training.weights), training)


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
    if times is None:
        return np.empty((len(sample), 0))
    return time_columns(seconds_of(times), periods_of(times))


def skill(error: float, baseline_error: float) -> float:
    """1 - error / the baseline's; NaN where the baseline makes no error."""
    return 1 - error / baseline_error if baseline_error > 0 else np.nan
