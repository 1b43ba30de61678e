"""Networks whose penalty is set by the evidence, and their error bars (notes, 8.6)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from nlsp_cli import parallel
from nlsp_cli.core import Array
from nlsp_cli.core.evidence import Evidence, first_penalty, inverse_roots, reestimate
from nlsp_cli.core.intervals import t_multiplier
from nlsp_cli.core.stored import stored
from nlsp_cli.core.training import Trained
from nlsp_cli.errors import InputError
from nlsp_cli.models.base import Fit, Model, Sample, row_blocks
from nlsp_cli.models.ensemble import Ensemble
from nlsp_cli.models.networks import NetworkFit, NetworkMembersFit, Networks, Trainer

MOST_COVARIANCE_NUMBERS = 100_000_000


@stored("bayesian-networks", "committee", "roots", "noise_variance", "reach")
@dataclass(frozen=True)
class BayesianNetworks:
    """The members' mean, with variance (1 + ‖Rᵀ∂y/∂w‖²)/β for each and their spread on top."""

    committee: Ensemble[Networks]
    roots: Array  # (M, W, W), R with RRᵀ = (JᵀJ + diag λ)⁻¹
    noise_variance: Array  # (M,), 1/β in the user's units
    reach: float  # standard deviations to each side

    def outputs(self, inputs: Array) -> Array:
        return self.committee.outputs(inputs)

    def interval(self, inputs: Array, predictions: Array) -> tuple[Array, Array]:
        networks = self.committee.members

        def variance(block: slice) -> Array:
            columns = networks.columns(inputs[block])
            activity = networks.architecture.activity(networks.weights, columns)
            spread = self.roots.mT @ networks.architecture.jacobian(
                networks.weights, columns, activity
            )
            own = self.noise_variance[:, None] * (1 + np.einsum("mwn,mwn->mn", spread, spread))
            return own.mean(axis=0) + networks.member_outputs(inputs[block])[..., 0].var(axis=0)

        blocks = list(row_blocks(len(inputs), networks.weights.size))
        reach = self.reach * np.sqrt(np.concatenate(parallel.each(variance, blocks, "Error bars")))
        return np.maximum(predictions - reach, networks.floor), predictions + reach


@dataclass(frozen=True)
class BayesianFit(Fit[BayesianNetworks]):
    trained: Trained
    evidence: Evidence  # on standardised data


def fit_evidence(
    sample: Sample, hidden: int, members: int, rng: np.random.Generator, start: float | None = None
) -> NetworkFit:
    """An ensemble of Bayesian networks, without the cost of error bars. `start` is the first λ."""
    sample = sample.checked()
    trainer = Trainer(sample, hidden)
    network = trainer.architecture
    start = start or first_penalty(network, len(sample))
    return trainer.fit(members, rng, penalty=start, evidence_groups=np.zeros(network.size, int))


def fit_bayesian(
    sample: Sample,
    hidden: int,
    members: int,
    rng: np.random.Generator,
    ard: bool = False,
    level: float = 0.95,
) -> BayesianFit:
    """Bayesian networks with error bars. With `ard`, each input has a penalty of its own."""
    sample = sample.checked()
    trainer = Trainer(sample, hidden)
    network = trainer.architecture
    if members * network.size**2 > MOST_COVARIANCE_NUMBERS:
        raise InputError(
            f"--members {members:,}: error bars for networks of {network.size:,} weights are "
            f"limited to {MOST_COVARIANCE_NUMBERS // network.size**2:,} members."
        )
    groups = network.input_groups() if ard else np.zeros(network.size, int)
    start = first_penalty(network, len(sample))
    fit = trainer.fit(members, rng, penalty=start, evidence_groups=groups)
    weights, penalties = fit.trained.weights, fit.trained.penalty[:, groups]

    def measure(chunk: slice) -> tuple[Array, Array]:
        """R and the RSS from every row, where training may have sampled them."""
        curvature, rss = np.zeros((len(weights[chunk]), network.size, network.size)), 0.0
        for block in row_blocks(len(sample), weights[chunk].size // 4):
            columns = trainer.columns[:, block]
            activity, outputs = network.forward(weights[chunk], columns)
            curvature += network.curvature(weights[chunk], columns, activity)
            rss += ((outputs - trainer.targets[:, block]) ** 2).sum(axis=(1, 2), dtype=float)
        return inverse_roots(curvature, penalties[chunk]).astype(np.float32), np.asarray(rss)

    parts = parallel.each(measure, trainer.chunks(members), "Weighing the evidence")
    roots, rss = map(np.concatenate, zip(*parts))
    evidence = reestimate(roots, weights, penalties, groups, rss, np.full(members, len(sample)))
    noise_variance = fit.model.members.target_scaler.scale**2 / evidence.beta
    reach = t_multiplier(level, len(sample) - evidence.gamma.sum(axis=1).mean())
    model = BayesianNetworks(fit.model, roots, noise_variance, reach)
    return BayesianFit(model, members, fit.trained, evidence)


@dataclass(frozen=True)
class BayesianEnsemble(Model):
    """The settings of `fit_evidence`. Bagged, it is one network for each bootstrap sample."""

    hidden: int = 8
    members: int = 10
    takes_weights: ClassVar[bool] = True

    def fit(self, sample: Sample, rng: np.random.Generator) -> NetworkFit:
        return fit_evidence(sample, self.hidden, self.members, rng)

    def fit_members(
        self, sample: Sample, counts: Array, rng: np.random.Generator, stopping: Array | None = None
    ) -> NetworkMembersFit:
        trainer = Trainer(sample, self.hidden)
        fit = trainer.fit(
            len(counts),
            rng,
            row_weights=counts,
            penalty=first_penalty(trainer.architecture, len(sample)),
            evidence_groups=np.zeros(trainer.architecture.size, int),
        )
        return NetworkMembersFit(fit.model.members, fit.networks, fit.trained)
