"""Networks whose penalty is set by the evidence, under each kind of noise (notes, 8.6)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from nlsp_cli.config.uncertainty import USUAL_LEVEL, DistributionName
from nlsp_cli.core import Array
from nlsp_cli.core.distributions.extent import Extent
from nlsp_cli.core.networks.evidence import Evidence
from nlsp_cli.core.networks.likelihoods import Varying
from nlsp_cli.core.series import redundancy
from nlsp_cli.core.training import Trained
from nlsp_cli.models.arguments import checks_arguments
from nlsp_cli.models.base import Fit, Fitted, Model, Sample
from nlsp_cli.models.bayesian import residuals
from nlsp_cli.models.bayesian.error_bars import ErrorBars, evidence_of
from nlsp_cli.models.bayesian.fitted import BayesianAmounts, BayesianClasses, BayesianNetworks
from nlsp_cli.models.calibration import is_censored, require_possible, support_of
from nlsp_cli.models.networks import NetworkMembersFit
from nlsp_cli.models.networks.trainer import NetworkFit, Trainer

RESUMED_STEPS = 12  # under new precisions, from weights that nearly fit them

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
    distribution: the noise. `auto` takes `censored` for exact zeros, and otherwise `varying` if
        the residuals' size depends on the inputs.
    """
    sample = _discounted(sample.checked())
    require_possible(distribution, sample)

    def by_evidence(rows: Sample) -> tuple[Trainer, NetworkFit]:
        trainer = Trainer(rows, hidden, ard=ard)
        return trainer, trainer.fit_by_evidence(members, rng)

    def of_values(rows: Sample) -> tuple[BayesianNetworks, Trained, Trainer]:
        trainer, fit = by_evidence(rows)
        precisions = None if distribution == "gaussian" else residuals.precisions_of(rows, fit, rng)
        if precisions is not None:
            trainer = trainer.under(Varying(), np.vstack([trainer.problem.observed, precisions]))
            fit = trainer.resume(fit.trained, RESUMED_STEPS)
        bars = ErrorBars.of(trainer, fit.trained, residuals.persistence(rows, fit))
        noise = residuals.noise_of(rows, trainer, fit, bars, rng, distribution)
        model = BayesianNetworks(fit.model, bars, noise, Extent.of(sample.inputs), level)
        return model, fit.trained, trainer

    if sample.classes:
        trainer, fit = by_evidence(sample)
        return BayesianFit(BayesianClasses(fit.model), members, fit.trained, trainer)
    support, positive = support_of(sample, distribution), sample.targets > 0
    if not (is_censored(sample, distribution) and positive.any()):
        model, trained, trainer = of_values(sample)
        return BayesianFit(replace(model, support=support), members, trained, trainer)

    # The likelihood is a product: whether there is an amount, times how large it is if so.
    whether = by_evidence(replace(sample, targets=positive.astype(int), classes=2))[1].model
    power = residuals.power_for(sample[positive])
    roots, trained, trainer = of_values(replace(sample, targets=sample.targets**power)[positive])
    balance = residuals.balance_for(sample[positive], roots, power)
    amounts = BayesianAmounts(whether, roots, power, balance, support)
    return BayesianFit(amounts, 2 * members, trained, trainer)


def _discounted(sample: Sample) -> Sample:
    """Rows that repeat their group's inputs and error count for less, or they pass for signal."""
    if sample.groups is None:
        return sample
    each = [
        redundancy.in_groups(sample.inputs, column, sample.units) for column in sample.encoded.T
    ]
    return replace(sample, weights=sample.counts / np.mean(each))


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
