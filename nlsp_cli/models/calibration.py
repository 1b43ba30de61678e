"""Distributions and class probabilities for any model, from rows that it was not fitted to."""

from dataclasses import dataclass, replace
from typing import ClassVar, Protocol, cast, runtime_checkable

import numpy as np

from nlsp_cli.config.uncertainty import USUAL_LEVEL, DistributionName
from nlsp_cli.core import Array
from nlsp_cli.core.dependence import design_effect
from nlsp_cli.core.distributions import Distribution
from nlsp_cli.core.distributions.extent import Extent
from nlsp_cli.core.distributions.noise import Doubt, Noise, ZerosAndAmounts
from nlsp_cli.core.distributions.probability_calibration import ProbabilityCalibration
from nlsp_cli.core.distributions.support import UNLIMITED, Support, spell_numbers
from nlsp_cli.core.stored import stored
from nlsp_cli.errors import InputError
from nlsp_cli.models.arguments import checks_arguments
from nlsp_cli.models.base import Fit, Fitted, Model, Sample, row_blocks
from nlsp_cli.models.ensemble import Ensemble
from nlsp_cli.models.linear import LinearModel
from nlsp_cli.models.out_of_fold import Trial, out_of_fold

FOLDS = 5
MOST_ROWS = 20_000  # these fix the ends of a 95% interval to a tenth of a point of coverage
# The noise's variance grows by this many times itself, one whole range outside the training rows.
GROWTH_OUTSIDE = 3.0
NUMBERS_FOR_A_MEAN = 32  # that each row needs, beside its inputs, while a mean amount is summed


@runtime_checkable
class HasDistribution(Protocol):
    def distribution(self, inputs: Array) -> Distribution:
        """Of a new observation at each row. inputs (N, D)."""


@runtime_checkable
class HasProbabilities(Protocol):
    def probabilities(self, inputs: Array) -> Array:
        """(N, D) -> (N, K)."""


@dataclass(frozen=True)
class HeldOut:
    """The training rows' outputs, each from a fit that did not see it.

    outputs (N, K): NaN for a row that has none.
    scorer: for classes, the model whose outputs these resemble, if it is not the fitted one.
    """

    outputs: Array
    scorer: Fitted | None = None


@runtime_checkable
class HoldsOut(Protocol):
    """A fit with a quicker way to held-out outputs than fitting again on every fold."""

    def held_out_outputs(self, rng: np.random.Generator) -> HeldOut | None:
        """For the rows that it was given; None to have them found on folds after all."""


@runtime_checkable
class CalibratesItself(Protocol):
    """A fit with a quicker way to held-out predictions than fitting again on every fold."""

    def calibrated(self, rng: np.random.Generator, distribution: DistributionName) -> Fitted:
        """The fitted model, with a `distribution` or `probabilities`."""


@stored("with-noise", "model", "noise", "extent", "support", "level")
@dataclass(frozen=True)
class WithNoise:
    """A model of values, and the distribution of what is observed around them."""

    model: Fitted
    noise: Noise | ZerosAndAmounts
    extent: Extent
    support: Support = UNLIMITED
    level: float = USUAL_LEVEL  # of `interval`

    def outputs(self, inputs: Array) -> Array:
        """The model's own, within the target's bounds; but with exact zeros, the mean amount.

        A line stays a line, so that its coefficients explain its predictions.
        """
        if isinstance(self.model, LinearModel):
            return self.model.outputs(inputs)
        if isinstance(self.noise, Noise):
            return self.support.clip(self.model.outputs(inputs))
        means = [
            self.noise.distribution(self._features(inputs[block])).mean()
            for block in row_blocks(len(inputs), inputs.shape[1] + NUMBERS_FOR_A_MEAN)
        ]
        return self.support.clip(np.concatenate(means)[:, None])

    @checks_arguments
    def distribution(self, inputs: Array) -> Distribution:
        """Outside the training range it widens, and more where the model drops its own trend."""
        blocks = row_blocks(*inputs.shape)
        excess = np.concatenate([self.extent.excesses(inputs[rows]).max(axis=1) for rows in blocks])
        features = self._features(inputs)
        if not excess.any():
            return self.support.confine(self.noise.distribution(features))
        rival = features[:, 0].copy()
        rival[excess > 0] = self.extent.continued(self._values, inputs[excess > 0])
        widening = np.hypot(1, np.sqrt(GROWTH_OUTSIDE) * excess)
        return self.support.confine(self.noise.distribution(features, Doubt(widening, rival)))

    def interval(self, inputs: Array, predictions: Array) -> tuple[Array, Array]:
        return self.distribution(inputs).interval(self.level)

    @property
    def coefficients(self) -> Array:
        """Of a linear model, as is `intercept`."""
        return cast(LinearModel, self.model).coefficients

    @property
    def intercept(self) -> Array:
        return cast(LinearModel, self.model).intercept

    @property
    def noise_name(self) -> str:
        return self.noise.name

    @property
    def noise_phrase(self) -> str:
        return self.noise.phrase + self.support.phrase

    def _values(self, inputs: Array) -> Array:
        return self.model.outputs(inputs)[:, 0]

    def _features(self, inputs: Array) -> Array:
        return np.column_stack([self._values(inputs), inputs])


@stored("with-probabilities", "model", "chances", "scorer")
@dataclass(frozen=True)
class WithProbabilities:
    """A classifier, which still decides the class, and the probabilities that its scores imply.

    scorer: gives the scores, where an ensemble has some that say more than its vote.
    """

    model: Fitted
    chances: ProbabilityCalibration
    scorer: Fitted | None = None

    @property
    def voting(self) -> bool:
        return isinstance(self.model, Ensemble) and self.model.voting

    def outputs(self, inputs: Array) -> Array:
        return self.model.outputs(inputs)

    @checks_arguments
    def probabilities(self, inputs: Array) -> Array:
        scorer = self.scorer or self.model
        return self.chances.probabilities(scorer.outputs(inputs))


@dataclass(frozen=True)
class CalibratedFit(Fit[Fitted]):
    inner: Fit[Fitted]  # the fit of the model itself, with everything that it found


@dataclass(frozen=True)
class Calibrating(Model):
    """Any model, fitted so that it also gives a `distribution`, or for classes `probabilities`."""

    model: Model
    distribution: DistributionName = "auto"
    takes_weights: ClassVar[bool] = True

    def fit(self, sample: Sample, rng: np.random.Generator) -> CalibratedFit:
        sample = sample.checked()
        require_possible(self.distribution, sample)
        if not self.model.takes_weights:
            sample = sample.repeated(rng)
        fit = self.model.fit(sample, rng)
        fitted = fit.model
        if isinstance(fit, CalibratesItself):
            fitted = fit.calibrated(rng, self.distribution)
        elif not isinstance(fitted, HasDistribution | HasProbabilities):
            held = fit.held_out_outputs(rng) if isinstance(fit, HoldsOut) else None
            held = held or HeldOut(held_out_outputs(self.model, sample, rng))
            fitted = calibrated(fitted, sample, held.outputs, rng, self.distribution, held.scorer)
        return CalibratedFit(fitted, fit.networks, fit)


def held_out_outputs(model: Model, sample: Sample, rng: np.random.Generator) -> Array:
    """Each row's outputs from a fit that did not see it. -> (N, K)."""
    if sample.unit_count < 2:
        raise InputError("Intervals and probabilities need at least two rows, or groups of rows.")
    seed = (int(rng.integers(2**32)),)
    return out_of_fold([Trial(model, sample, sample.folds(FOLDS, rng), seed)])[0].outputs


def calibrated(
    fitted: Fitted,
    sample: Sample,
    held_out: Array,
    rng: np.random.Generator,
    distribution: DistributionName = "auto",
    scorer: Fitted | None = None,
) -> Fitted:
    """A fitted model with a `distribution` or `probabilities`. One that has its own is kept.

    sample: the rows that it was fitted to.
    held_out (N, K): their outputs from fits that did not see them; NaN for a row that has none.
    distribution: the kind of noise. `auto` takes `censored` for exact zeros, or else `varying`.
    scorer: for classes, the model whose outputs `held_out` resembles, if it is not `fitted`.
    """
    require_possible(distribution, sample)
    if isinstance(fitted, HasDistribution | HasProbabilities):
        return fitted
    if sample.classes:
        return WithProbabilities(fitted, fit_chances(sample, held_out, rng), scorer)
    noise = fit_noise(sample, held_out, rng, distribution)
    return WithNoise(fitted, noise, Extent.of(sample.inputs), support_of(sample, distribution))


def fit_chances(
    sample: Sample, held_out: Array, rng: np.random.Generator
) -> ProbabilityCalibration:
    """What class scores mean. The arguments are those of `calibrated`."""
    rows = _evenly_weighted(sample.counts * np.isfinite(held_out[:, 0]), rng)
    return ProbabilityCalibration.of(held_out[rows], sample.targets[rows])


def fit_noise(
    sample: Sample,
    held_out: Array,
    rng: np.random.Generator,
    distribution: DistributionName = "auto",
) -> Noise | ZerosAndAmounts:
    """What is observed around a prediction. The arguments are those of `calibrated`."""
    rows = _evenly_weighted(sample.counts * np.isfinite(held_out[:, 0]), rng)
    features, targets = np.column_stack([held_out[rows], sample.inputs[rows]]), sample.targets[rows]
    residuals = targets - features[:, 0]
    if (targets - targets.mean()) @ (features[:, 0] - features[0, 0]) <= 0:
        # Without skill, a prediction varies only with the rows that were left out of its fit.
        # That would betray their residuals, and says nothing about a new row's.
        features[:, 0] = targets.mean()
    redundancy = design_effect(residuals, sample.units[rows], sample.ordered)
    if is_censored(sample, distribution) and targets.any():
        return ZerosAndAmounts.of(features, targets, redundancy)
    if distribution == "gaussian":
        return Noise.gaussian(residuals, redundancy)
    return Noise.of(features, residuals, redundancy)


def is_censored(sample: Sample, distribution: DistributionName) -> bool:
    """Whether zeros get a chance of their own."""
    return distribution == "censored" or (distribution == "auto" and sample.has_exact_zeros)


def support_of(sample: Sample, distribution: DistributionName) -> Support:
    """The values that the target can take. Continuous noise that was asked for is left alone."""
    if sample.classes or distribution in ("gaussian", "varying"):
        return UNLIMITED
    occasions = sample.units
    if sample.ordered and sample.groups is None:
        occasions = spell_numbers(sample.targets)
    support = Support.of(sample.targets, occasions, bounded=not sample.allow_negative)
    return replace(support, low=0.0) if is_censored(sample, distribution) else support


def require_possible(distribution: DistributionName, sample: Sample) -> None:
    if distribution != "auto" and sample.classes:
        raise InputError("--distribution is for a numeric target, and this one holds classes.")
    if distribution == "censored" and sample.allow_negative:
        raise InputError(
            "--allow-negative means never censored: leave out --distribution censored."
        )
    if distribution == "censored" and sample.targets.min() < 0:
        raise InputError(
            "--distribution censored is for a target that is never negative, and this one goes "
            f"down to {sample.targets.min():g}."
        )


def _evenly_weighted(weights: Array, rng: np.random.Generator) -> Array:
    """Row numbers, each drawn in proportion to its weight. Equal weights give each row once."""
    count = min(int(np.count_nonzero(weights)), MOST_ROWS)
    totals = np.cumsum(weights)
    places = (np.arange(count) + rng.random(count)) * totals[-1] / count
    return np.searchsorted(totals, places)
