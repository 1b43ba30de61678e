"""Networks whose penalty is set by the evidence, under each kind of noise (notes, 8.6)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, cast

import numpy as np

from nlsp_cli.config.uncertainty import USUAL_LEVEL, DistributionName
from nlsp_cli.core import Array, redundancy
from nlsp_cli.core.additive import Additive
from nlsp_cli.core.distributions import Shape
from nlsp_cli.core.evidence import Evidence
from nlsp_cli.core.extent import Extent
from nlsp_cli.core.least_squares import least_squares, with_intercept
from nlsp_cli.core.likelihoods import Varying, even_marks
from nlsp_cli.core.noise import POWERS, Noise
from nlsp_cli.core.training import Trained
from nlsp_cli.errors import InputError
from nlsp_cli.models.base import Fit, Fitted, Model, Sample
from nlsp_cli.models.bayesian_fitted import BayesianAmounts, BayesianClasses, BayesianNetworks
from nlsp_cli.models.calibration import MOST_ROWS, fit_noise, require_possible
from nlsp_cli.models.error_bars import ErrorBars, evidence_of
from nlsp_cli.models.networks import NetworkFit, NetworkMembersFit, Trainer

# No row is taken to be quieter than this share of the mean noise variance. Precisions left free
# would let a few quiet rows decide the fit, at the cost of the noisy rows' larger errors.
QUIETEST = 0.2
RESUMED_STEPS = 12  # under new precisions, from weights that nearly fit them
FEWEST_FREE = 3  # degrees of freedom; with fewer, Student's t has no variance
FEWEST_TO_TELL = 30  # degrees of freedom, for residuals to tell more than their size
SLIGHT_LEVERAGE = 0.1  # a mean leverage, below which each row's own is not worth its cost
MOST_LEVERAGE = 0.9  # a row that the fit passes through says nothing of the noise

Bayesian = BayesianNetworks | BayesianAmounts | BayesianClasses


@dataclass(frozen=True)
class BayesianFit(Fit[Bayesian]):
    """The fitted model, and its networks' training; with exact zeros, that of the amounts."""

    trained: Trained
    trainer: Trainer

    @cached_property
    def evidence(self) -> Evidence:
        """On standardised data."""
        return evidence_of(self.trainer, self.trained)

    @property
    def target_scale(self) -> float:
        """One standardised unit of the target."""
        return float(self.trainer.untrained.target_scaler.scale[0])

    @property
    def has_precisions(self) -> bool:
        """Whether quiet rows weighed more in training than noisy ones."""
        return isinstance(self.trainer.problem.likelihood, Varying)


def fit_evidence(
    sample: Sample, hidden: int, members: int, rng: np.random.Generator, start: float | None = None
) -> NetworkFit:
    """Bayesian networks for a quick mean: one noise level, and no error bars.

    sample: the training rows, of values or classes.
    hidden, members: the units in each network, and how many networks are averaged.
    start: the first penalty λ, in place of the usual one.
    """
    return Trainer(_discounted(sample.checked()), hidden).fit_by_evidence(members, rng, start)


def fit_bayesian(
    sample: Sample,
    hidden: int,
    members: int,
    rng: np.random.Generator,
    ard: bool = False,
    level: float = USUAL_LEVEL,
    distribution: DistributionName = "auto",
) -> BayesianFit:
    """Bayesian networks with a `distribution` and an `interval`, or for classes `probabilities`.

    sample, hidden, members: as in `fit_evidence`.
    ard: give each input a penalty of its own.
    level: the share of new observations that `interval` is to hold.
    distribution: the noise. `auto` takes `censored` for exact zeros, and otherwise `varying` if
        the residuals' size depends on the inputs.
    """
    sample = _discounted(sample.checked())
    require_possible(distribution, sample)
    if not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, and is {level:g}.")

    def by_evidence(rows: Sample) -> tuple[Trainer, NetworkFit]:
        trainer = Trainer(rows, hidden, ard=ard)
        return trainer, trainer.fit_by_evidence(members, rng)

    def of_values(rows: Sample) -> tuple[BayesianNetworks, Trained, Trainer]:
        trainer, fit = by_evidence(rows)
        if distribution != "gaussian" and (precisions := _precisions(rows, fit, rng)) is not None:
            trainer = trainer.under(Varying(), np.vstack([trainer.problem.observed, precisions]))
            fit = trainer.resume(fit.trained, RESUMED_STEPS)
        bars = ErrorBars.of(trainer, fit.trained, _persistence(rows, fit))
        noise = _noise(rows, trainer, fit, bars, rng, distribution)
        model = BayesianNetworks(fit.model, bars, noise, Extent.of(sample.inputs), level)
        return model, fit.trained, trainer

    if sample.classes:
        trainer, fit = by_evidence(sample)
        return BayesianFit(BayesianClasses(fit.model), members, fit.trained, trainer)
    censored = distribution == "censored" or (distribution == "auto" and sample.has_exact_zeros)
    positive = sample.targets > 0
    if not (censored and positive.any()):
        model, trained, trainer = of_values(sample)
        return BayesianFit(model, members, trained, trainer)

    # The likelihood is a product: whether there is an amount, times how large it is if so.
    whether = by_evidence(replace(sample, targets=positive.astype(int), classes=2))[1].model
    power = _power(sample[positive])
    roots, trained, trainer = of_values(replace(sample, targets=sample.targets**power)[positive])
    return BayesianFit(BayesianAmounts(whether, roots, power), 2 * members, trained, trainer)


def _discounted(sample: Sample) -> Sample:
    """Rows that repeat their group's inputs and error count for less, or they pass for signal."""
    if sample.groups is None:
        return sample
    each = [
        redundancy.in_groups(sample.inputs, column, sample.units) for column in sample.encoded.T
    ]
    return replace(sample, weights=sample.counts / np.mean(each))


def _persistence(sample: Sample, fit: NetworkFit) -> float:
    """How many neighbouring rows of a record count as one. Groups have been allowed for."""
    if not sample.ordered or sample.groups is not None:
        return 1.0
    predictions = fit.model.outputs(sample.inputs)[:, 0]
    return redundancy.in_time(sample.targets - predictions, predictions)


def _residuals_tell(sample: Sample, fit: NetworkFit) -> bool:
    """Whether the fit has left its residuals enough freedom to show the noise's width and shape."""
    left = sample.counts.sum() - fit.trained.last_gamma.mean()
    return bool(left >= max(FEWEST_TO_TELL, sample.counts.sum() / 2))


def _precisions(sample: Sample, fit: NetworkFit, rng: np.random.Generator) -> Array | None:
    """Each row's precision, with a geometric mean of 1; None if the noise has one width."""
    if not _residuals_tell(sample, fit):
        return None
    predictions = fit.model.outputs(sample.inputs)
    rows = _some_rows(sample)
    noise = cast(Noise, fit_noise(sample[rows], predictions[rows], rng, "varying"))
    if not len(noise.log_width.columns):
        return None
    log_widths = noise.log_width.at(np.column_stack([predictions, sample.inputs]))
    variances = np.exp(2 * (log_widths - log_widths.max()))
    variances += QUIETEST * np.average(variances, weights=sample.weights)
    return np.exp(np.average(np.log(variances), weights=sample.weights)) / variances


def _noise(
    sample: Sample,
    trainer: Trainer,
    fit: NetworkFit,
    bars: ErrorBars,
    rng: np.random.Generator,
    distribution: DistributionName,
) -> Noise:
    """The width and shape of the noise, from residuals restored to its size.

    Fitting shrinks the variance of a row's residual by 1 - h, for a leverage h. Averaging the
    members shrinks it further, so the residuals are also scaled to the members' own 1/β.
    """
    width = Additive.constant(np.log(bars.noise_variance.mean()) / 2)
    notes = Noise(width, Shape.student(1.0, max(bars.freedom, FEWEST_FREE)), normal=True)
    if distribution == "gaussian" or not _residuals_tell(sample, fit):
        return notes
    rows = _some_rows(sample)
    some, observed = sample[rows], trainer.problem.observed
    precisions = observed[1, rows] if isinstance(trainer.problem.likelihood, Varying) else 1.0
    predictions = fit.model.outputs(some.inputs)
    residuals = some.targets - predictions[:, 0]
    if bars.freedom < (1 - SLIGHT_LEVERAGE) * trainer.rows:
        leverage = precisions * bars.leverage(some.inputs).mean(axis=0)
        residuals /= np.sqrt(1 - np.minimum(leverage, MOST_LEVERAGE))
    variance = np.average(precisions * residuals**2, weights=some.weights)
    if variance > 0:
        residuals *= np.sqrt(bars.noise_variance.mean() / variance)
    restored = replace(some, targets=predictions[:, 0] + residuals)
    noise = cast(Noise, fit_noise(restored, predictions, rng, "varying"))
    return notes if noise.normal and not len(noise.log_width.columns) else noise


def _power(amounts: Sample) -> float:
    """The root of the amounts that is most nearly a line plus normal noise (Box and Cox)."""
    some = amounts[_some_rows(amounts)]
    powers, scale = np.array(POWERS), np.sqrt(some.counts)[:, None]
    typical = np.exp(np.average(np.log(some.targets), weights=some.weights))
    roots = scale * (some.targets[:, None] / typical) ** powers / powers
    few_rows = len(some) < 3 * some.inputs.shape[1]  # a line would fit any root
    design = scale * with_intercept(some.inputs[:, :0] if few_rows else some.inputs)
    misses = roots - design @ least_squares(design, roots)
    return float(powers[np.vecdot(misses, misses, axis=0).argmin()])


def _some_rows(sample: Sample) -> Array:
    """As many rows as the noise needs, evenly spread. In groups, no more than they are worth."""
    count = len(sample)
    if sample.groups is not None:
        count = min(count, max(int(sample.counts.sum()), sample.unit_count))
    return np.flatnonzero(even_marks(len(sample)) <= min(count, MOST_ROWS) / len(sample))


@dataclass(frozen=True)
class BayesianEnsemble(Model):
    """The settings of `fit_bayesian`; or with no `distribution`, of the quicker `fit_evidence`.

    Bagged, it is one network for each bootstrap sample.
    """

    hidden: int = 8
    members: int = 10
    distribution: DistributionName | None = "auto"
    takes_weights: ClassVar[bool] = True

    def fit(self, sample: Sample, rng: np.random.Generator) -> Fit[Fitted]:
        if self.distribution is None:
            return fit_evidence(sample, self.hidden, self.members, rng)
        return fit_bayesian(sample, self.hidden, self.members, rng, distribution=self.distribution)

    def fit_members(
        self, sample: Sample, counts: Array, rng: np.random.Generator, stopping: Array | None = None
    ) -> NetworkMembersFit:
        fit = Trainer(sample, self.hidden).fit_by_evidence(len(counts), rng, row_weights=counts)
        return NetworkMembersFit(fit.model.members, fit.networks, fit.trained)

    def reweighted(self, sample: Sample) -> Callable[[Array, np.random.Generator], Fit[Fitted]]:
        return Model.reweighted(replace(self, distribution=None), sample)
