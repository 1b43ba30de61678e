"""Distributions and class probabilities for any model, from rows that it was not fitted to."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol, cast, runtime_checkable

import numpy as np

from nlsp_cli.config.uncertainty import USUAL_LEVEL, DistributionName
from nlsp_cli.core import Array
from nlsp_cli.core.dependence import design_effect
from nlsp_cli.core.distributions import Distribution, without_rounding
from nlsp_cli.core.distributions.additive import TERM_COST
from nlsp_cli.core.distributions.extent import Extent
from nlsp_cli.core.distributions.noise import Noise
from nlsp_cli.core.distributions.probability_calibration import ProbabilityCalibration
from nlsp_cli.core.distributions.scale import Scale
from nlsp_cli.core.distributions.support import UNLIMITED, Support, spell_numbers
from nlsp_cli.core.stored import stored
from nlsp_cli.errors import InputError
from nlsp_cli.models.arguments import checks_arguments
from nlsp_cli.models.base import Fit, Fitted, Model, Sample, row_blocks
from nlsp_cli.models.ensemble import Ensemble
from nlsp_cli.models.linear import LinearModel
from nlsp_cli.models.out_of_fold import Trial, out_of_fold
from nlsp_cli.phrases import counted

__all__ = ["Calibrated", "Calibrating", "HeldOut", "calibrated"]

FOLDS = 5  # the usual number
MOST_ROWS = 20_000  # derived: these fix the coverage of a 95% interval to a sixth of a point
# The noise's variance grows by this many times itself, one whole range outside the training rows.
# Tuned on simulated trends. The corpus's dated tables lose two points of coverage without it.
GROWTH_OUTSIDE = 3.0


@runtime_checkable
class HasDistribution(Protocol):
    def distribution(self, inputs: Array) -> Distribution:
        """Of a new observation at each row. inputs (N, D)."""


@runtime_checkable
class HasProbabilities(Protocol):
    def probabilities(self, inputs: Array) -> Array:
        """(N, D) -> (N, K)."""


@runtime_checkable
class HasVariance(Protocol):
    def variance(self, inputs: Array) -> Array:
        """Of the model's own output, without the noise. (N, D) -> (N,)."""


@dataclass(frozen=True)
class HeldOut:
    """The training rows' outputs, each from a fit that did not see it.

    outputs (N, K): NaN for a row that has none. On rows in order of time, those of the last
        fifth should come from earlier rows alone, as with contiguous folds or `looking_forward`.
    scorer: for classes, the model whose outputs these resemble, if it is not the fitted one.
    """

    outputs: Array
    scorer: Fitted | None = None


@runtime_checkable
class HoldsOut(Protocol):
    """A fit with a quicker way to held-out outputs than fitting again on every fold."""

    def held_out_outputs(self, rng: np.random.Generator) -> HeldOut | None:
        """For the rows that it was given; None to have them found on folds after all."""


@stored("calibrated", "model", "noise", "extent", "support", "limits", "level")
@dataclass(frozen=True)
class Calibrated:
    """A model of values, and the distribution of what is observed around them.

    noise: None for a model that has a `distribution` of its own.
    support: the values that an observation can take.
    limits: those that a prediction is held within, which can only bring it nearer to them.
    level: the share of new observations that `interval` is to hold.
    """

    model: Fitted
    noise: Noise | None
    extent: Extent
    support: Support = UNLIMITED
    limits: Support = UNLIMITED
    level: float = USUAL_LEVEL

    def outputs(self, inputs: Array) -> Array:
        return self.limits.clip(self.model.outputs(inputs))

    @checks_arguments
    def distribution(self, inputs: Array) -> Distribution:
        """Outside the training range it widens, and more where the model drops its own trend."""
        if self.noise is None:
            return self.support.confine(cast(HasDistribution, self.model).distribution(inputs))
        values, blocks = self._values(inputs), row_blocks(*inputs.shape)
        excess = np.concatenate([self.extent.excesses(inputs[rows]).max(axis=1) for rows in blocks])
        rivals = []
        if excess.any():
            rivals.append(values.copy())
            rivals[0][excess > 0] = self.extent.continued(self._values, inputs[excess > 0])
        if isinstance(self.model, HasVariance):
            rivals.append(values + np.sqrt(self.model.variance(inputs)))
        features = np.column_stack([values, inputs])
        widening = np.hypot(1, np.sqrt(GROWTH_OUTSIDE) * excess)
        return self.support.confine(self.noise.distribution(features, widening, rivals))

    def interval(self, inputs: Array, predictions: Array | None = None) -> tuple[Array, Array]:
        """The middle `level` of each row's distribution. (N, D) -> (N,), (N,)."""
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
        return self.noise.name if self.noise else "own"

    @property
    def noise_phrase(self) -> str:
        return (self.noise.phrase if self.noise else "the model's own") + self.support.phrase

    def _values(self, inputs: Array) -> Array:
        return self.model.outputs(inputs)[:, 0]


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
    """Any model, fitted so that it also gives a `distribution`, or for classes `probabilities`.

    distribution: the kind of noise. `auto` chooses on the rows.
    level: the share of new observations that `interval` is to hold.
    """

    model: Model
    distribution: DistributionName = "auto"
    level: float = USUAL_LEVEL
    takes_weights: ClassVar[bool] = True

    @checks_arguments
    def fit(self, sample: Sample, rng: np.random.Generator) -> CalibratedFit:
        sample = sample.checked()
        require_possible(self.distribution, sample)
        model: Any = self.model
        if not model.takes_weights:
            sample = sample.repeated(rng)
        if self.distribution != "auto" and hasattr(model, "distribution"):
            model = replace(model, distribution=self.distribution)  # bnn trains under its noise
        fit = model.fit(sample, rng)
        held = HeldOut(np.empty((0, 1)))  # a model with its own uncertainty needs none
        if not isinstance(fit.model, HasDistribution | HasProbabilities):
            own = fit.held_out_outputs(rng) if isinstance(fit, HoldsOut) else None
            held = own or HeldOut(held_out_outputs(model, sample, rng))
        fitted = calibrated(fit.model, sample, held.outputs, rng, self.distribution, held.scorer)
        return CalibratedFit(at_level(fitted, self.level), fit.networks, fit)


def at_level(fitted: Fitted, level: float) -> Fitted:
    """The same model, with any `interval` that it has at this level."""
    return replace(fitted, level=level) if isinstance(fitted, Calibrated) else fitted


def held_out_outputs(model: Model, sample: Sample, rng: np.random.Generator) -> Array:
    """Each row's outputs from a fit to the other folds. -> (N, K)."""
    if sample.unit_count < 2:
        raise InputError("Intervals and probabilities need at least two rows, or groups of rows.")
    seed = (int(rng.integers(2**32)),)
    return out_of_fold([Trial(model, sample, sample.folds(FOLDS, rng), seed)])[0].outputs


def looking_forward(
    held_out: Array, model: Model, sample: Sample, rng: np.random.Generator
) -> Array:
    """Held-out outputs (N, K), with a record's last fifth from a fit to the rows before it.

    Outputs that rest on a row's neighbours in time hide how the model fares on later rows.
    """
    if sample.classes or not sample.ordered or sample.unit_count < FOLDS:
        return held_out
    seed = (int(rng.integers(2**32)),)
    trial = Trial(model, sample, sample.folds(FOLDS, rng), seed, scored=(FOLDS - 1,))
    later = out_of_fold([trial])[0].outputs
    return np.where(np.isnan(later), held_out, later)


def calibrated(
    fitted: Fitted,
    sample: Sample,
    held_out: Array,
    rng: np.random.Generator,
    distribution: DistributionName = "auto",
    scorer: Fitted | None = None,
) -> Fitted:
    """A fitted model with a `distribution` or `probabilities`. One that has its own keeps it.

    sample: the rows that it was fitted to.
    held_out, scorer: as in `HeldOut`.
    distribution: the kind of noise. `auto` takes `censored` for exact zeros.
    """
    require_possible(distribution, sample)
    if isinstance(fitted, Calibrated | HasProbabilities):
        return fitted
    if sample.classes:
        rows = _evenly_weighted(sample, held_out, rng)
        chances = ProbabilityCalibration.of(held_out[rows], sample.targets[rows])
        return WithProbabilities(fitted, chances, scorer)
    own = isinstance(fitted, HasDistribution)
    noise = None if own else fit_noise(sample, held_out, rng, distribution)
    return with_noise(fitted, noise, sample, distribution)


def with_noise(
    fitted: Fitted, noise: Noise | None, sample: Sample, distribution: DistributionName
) -> Calibrated:
    """A model and its noise, kept to the values that the sample's target can take.

    Bounds that were only inferred leave a line a line, so that its coefficients explain it.
    """
    support = declared = UNLIMITED.declared(sample.bounds)
    if noise and distribution in ("auto", "censored"):
        targets = without_rounding(sample.targets)
        in_spells = sample.ordered and sample.groups is None
        support = Support.of(targets, spell_numbers(targets) if in_spells else sample.units)
        if sample.allow_negative:
            support = Support(whole=support.whole)
        elif noise.scale.power != 1:
            support = replace(support, low=max(support.low, 0.0))
        support = support.declared(sample.bounds)
    limits = declared if isinstance(fitted, LinearModel) else support
    return Calibrated(fitted, noise, Extent.of(sample.inputs), support, limits)


def fit_noise(
    sample: Sample,
    held_out: Array,
    rng: np.random.Generator,
    distribution: DistributionName = "auto",
    freedom: float = np.inf,
) -> Noise:
    """What is observed around a prediction. The arguments are those of `calibrated`.

    freedom: how many independent rows the residuals are worth at most.
    """
    sample = replace(sample, targets=without_rounding(sample.targets))
    rows = _evenly_weighted(sample, held_out, rng)
    features, targets = np.column_stack([held_out[rows], sample.inputs[rows]]), sample.targets[rows]
    residuals = targets - features[:, 0]
    if (targets - targets.mean()) @ (features[:, 0] - features[0, 0]) <= 0:
        # Without skill, a prediction varies only with the rows that were left out of its fit.
        # That would betray their residuals, and says nothing about a new row's.
        features[:, 0] = features[:, 0].mean()
    effect = max(design_effect(residuals, sample.units[rows], sample.ordered), len(rows) / freedom)
    may_be_amounts = distribution == "auto" and not sample.allow_negative
    if distribution == "gaussian":
        noise = Noise.normal(float(np.sqrt(np.mean(residuals**2))), len(rows) / effect)
    elif targets.any() and (
        distribution == "censored" or (may_be_amounts and sample.has_exact_zeros)
    ):
        noise = Noise.fit_with_zeros(features, targets, effect)
    else:
        names = ("none", "sqrt") if may_be_amounts and sample.targets.min() >= 0 else ("none",)
        scales = [Scale.of(name, targets) for name in names]
        noise = Noise.fit(features, targets, scales, effect, margin=TERM_COST)
    return noise.widened(_drift(residuals)) if sample.ordered else noise


def _drift(residuals: Array) -> float:
    """How many times the usual size the last fifth of a record's errors are, if they are larger.

    Those alone were made as a later row's will be, from the past.
    """
    sizes = np.abs(residuals)
    return float(max(np.array_split(sizes[::-1], FOLDS)[0].mean() / (sizes.mean() or 1.0), 1.0))


def require_possible(distribution: DistributionName, sample: Sample) -> None:
    """Refuse a kind of noise, or bounds, that the target contradicts."""
    if sample.classes:
        if distribution != "auto" or np.isfinite(sample.bounds).any():
            flag = "--bounds" if distribution == "auto" else "--distribution"
            raise InputError(f"{flag} is for a numeric target, and this one holds classes.")
        return
    targets = without_rounding(sample.targets)
    require_within(sample.bounds, targets)
    if distribution == "censored" and sample.allow_negative:
        raise InputError(
            "--allow-negative means never censored: leave out --distribution censored."
        )
    if distribution == "censored" and targets.min() < 0:
        raise InputError(
            "--distribution censored is for a target that is never negative, and this one goes "
            f"down to {targets.min():g}."
        )


def require_within(bounds: tuple[float, float], targets: Array) -> None:
    """targets (N,), with NaN in any gaps."""
    if outside := int(np.sum((targets < bounds[0]) | (targets > bounds[1]))):
        text = ":".join(f"{end:g}" if np.isfinite(end) else "" for end in bounds)
        raise InputError(
            f"--bounds {text} leaves out {counted(outside, 'value')} of the target, which runs "
            f"from {np.nanmin(targets):g} to {np.nanmax(targets):g}. Widen them, or mend the data."
        )


def _evenly_weighted(sample: Sample, held_out: Array, rng: np.random.Generator) -> Array:
    """Rows that have an output, drawn in proportion to their weights; if those are equal, once."""
    weights = sample.counts * np.isfinite(held_out[:, 0])
    count = min(int(np.count_nonzero(weights)), MOST_ROWS)
    totals = np.cumsum(weights)
    places = (np.arange(count) + rng.random(count)) * totals[-1] / count
    return np.searchsorted(totals, places)
