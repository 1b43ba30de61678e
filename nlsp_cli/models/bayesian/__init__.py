"""Networks whose penalty is set by the evidence, under each kind of noise (notes, 8.6)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from nlsp_cli.config.uncertainty import USUAL_LEVEL, DistributionName
from nlsp_cli.core import Array
from nlsp_cli.core.dependence import design_effect
from nlsp_cli.core.least_squares import least_squares, with_intercept
from nlsp_cli.core.networks.evidence import Evidence
from nlsp_cli.core.networks.likelihoods import Varying
from nlsp_cli.core.training import MOST_STEPS, Trained
from nlsp_cli.models.arguments import checks_arguments
from nlsp_cli.models.base import Fit, Fitted, Model, Sample
from nlsp_cli.models.bayesian.posterior import (
    FEW_MEMBERS,
    BayesianClasses,
    BayesianNetworks,
    ErrorBars,
    evidence_of,
)
from nlsp_cli.models.calibration import (
    Calibrated,
    fit_noise,
    looking_forward,
    require_possible,
    with_noise,
)
from nlsp_cli.models.networks import NetworkMembersFit
from nlsp_cli.models.networks.trainer import NetworkFit, Trainer

__all__ = ["BayesianEnsemble", "BayesianFit", "fit_bayesian", "fit_evidence"]


@dataclass(frozen=True)
class BayesianFit(Fit[Calibrated | BayesianClasses]):
    """The fitted model, and its networks' training."""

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


@checks_arguments
def fit_evidence(
    sample: Sample, hidden: int, members: int, rng: np.random.Generator, start: float | None = None
) -> NetworkFit:
    """Bayesian networks for a quick mean: one noise level, and no error bars.

    sample: the training rows, of values or classes.
    hidden, members: the units in each network, and how many networks are averaged.
    start: the first penalty λ, in place of the usual one.
    """
    return Trainer(_discounted(sample.checked()), hidden).fit_by_evidence(members, rng, start)


@checks_arguments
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
    distribution: the kind of noise. Unless it is `gaussian`, quiet rows weigh more in training.
    """
    sample = sample.checked()
    require_possible(distribution, sample)
    trainer = Trainer(_discounted(sample), hidden, ard=ard)
    fit = trainer.fit_by_evidence(members, rng)
    if sample.classes:
        return BayesianFit(BayesianClasses(fit.model), members, fit.trained, trainer)

    freedom = max(trainer.rows - fit.trained.last_gamma.mean(), 1.0)
    precisions = np.ones(len(sample))
    if distribution != "gaussian":
        precisions = _precisions(sample, fit.model.outputs(sample.inputs), freedom, rng)
    if np.ptp(precisions):
        trainer = trainer.under(Varying(), np.vstack([trainer.problem.observed, precisions]))
        fit = trainer.resume(fit.trained, MOST_STEPS)
    bars = ErrorBars.of(trainer, fit.trained)

    # Fitting has shrunk the residuals, so they are restored to the noise's variance, 1/β.
    residuals = sample.encoded - fit.model.outputs(sample.inputs)
    variance = np.average(precisions * residuals[:, 0] ** 2, weights=sample.weights)
    restored = sample.encoded - residuals * np.sqrt(bars.noise_variance.mean() / (variance or 1))
    quick = BayesianEnsemble(hidden, min(members, FEW_MEMBERS), distribution=None)
    noise = fit_noise(
        sample, looking_forward(restored, quick, sample, rng), rng, distribution, freedom
    )
    model = with_noise(BayesianNetworks(fit.model, bars), noise, sample, distribution)
    return BayesianFit(replace(model, level=level), members, fit.trained, trainer)


def _precisions(sample: Sample, outputs: Array, freedom: float, rng: np.random.Generator) -> Array:
    """1/variance of each row's noise, with a geometric mean of 1. outputs (N, 1) -> (N,)."""
    log_width = fit_noise(sample, outputs, rng, "varying", freedom).log_width
    if not len(log_width.columns):
        return np.ones(len(sample))
    log_widths = log_width.at(np.column_stack([outputs, sample.inputs]))
    variances = np.exp(2 * (log_widths - log_widths.max()))
    # Each is averaged with their mean, or a few quiet rows would decide the fit.
    variances += np.average(variances, weights=sample.weights)
    return np.exp(np.average(np.log(variances), weights=sample.weights)) / variances


def _discounted(sample: Sample) -> Sample:
    """Rows that repeat their group's inputs and error count for less, or they pass for signal.

    They count as they would for the slope that is best determined. The errors are a line's, as a
    network's can hide what it has memorised.
    """
    inputs = sample.inputs[:, np.ptp(sample.inputs, axis=0) > 0]
    if sample.unit_count == len(sample) or not inputs.size:
        return sample
    design, centred = with_intercept(inputs), inputs - inputs.mean(axis=0)
    residuals = sample.encoded - design @ least_squares(design, sample.encoded)
    effects = [[design_effect(e * x, sample.units) for x in centred.T] for e in residuals.T]
    return replace(sample, weights=sample.counts / np.min(effects, axis=1).mean())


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
