"""The Gaussian approximation to trained networks' posterior: their evidence, and error bars."""

from dataclasses import dataclass, fields, replace

import numpy as np

from nlsp_cli import parallel
from nlsp_cli.core import Array
from nlsp_cli.core.networks.architecture import as_columns
from nlsp_cli.core.networks.curvature import Covariance, Curvature, InWeights
from nlsp_cli.core.networks.evidence import Evidence, reestimate
from nlsp_cli.core.networks.problem import Rows
from nlsp_cli.core.stored import stored
from nlsp_cli.core.training import Trained
from nlsp_cli.models.arguments import checks_arguments
from nlsp_cli.models.base import row_blocks
from nlsp_cli.models.ensemble import Ensemble
from nlsp_cli.models.networks.trainer import Networks, Trainer

# A limit. Members differ little in their error bars, which cost W² for each row.
FEW_MEMBERS = 3
PRODUCT_ROWS = 1024  # tuned for speed: shorter blocks make the product JᵀJ slow


@stored("error-bars", "networks", "covariance", "noise_variance")
@dataclass(frozen=True)
class ErrorBars:
    """How unsure a few members are of their own outputs, given the doubt about their weights."""

    networks: Networks
    covariance: Covariance
    noise_variance: Array  # (M,), 1/β, in the user's units

    @classmethod
    def of(cls, trainer: Trainer, trained: Trained) -> "ErrorBars":
        members = slice(0, min(FEW_MEMBERS, len(trained.weights)))
        curvature, evidence = _weigh(trainer, trained, members)
        networks = replace(trainer.untrained, weights=trained.weights[members])
        covariance = curvature.covariance(trained.penalty[members][:, trainer.problem.groups])
        return cls(networks, covariance, networks.target_scaler.scale[0] ** 2 / evidence.beta)

    def variance(self, inputs: Array) -> Array:
        """The members' mean of jᵀ(JᵀJ + diag λ)⁻¹j / β, for j = ∂y/∂w. (N, D) -> (N,)."""
        network, weights = self.networks.architecture, self.networks.weights

        def of_block(block: slice) -> Array:
            columns = as_columns(self.networks.input_scaler.apply(inputs[block]))
            jacobian = network.jacobian(weights, columns, network.activity(weights, columns))
            return self.noise_variance @ self.covariance.along(jacobian) / len(weights)

        blocks = list(row_blocks(len(inputs), weights.size))
        return np.concatenate(parallel.each(of_block, blocks, "Error bars"))


@stored("bayesian-networks", "committee", "error_bars")
@dataclass(frozen=True)
class BayesianNetworks:
    """The mean of the members' values."""

    committee: Ensemble[Networks]
    error_bars: ErrorBars

    def outputs(self, inputs: Array) -> Array:
        return self.committee.outputs(inputs)

    def member_outputs(self, inputs: Array) -> Array:
        return self.committee.members.member_outputs(inputs)

    def variance(self, inputs: Array) -> Array:
        """The members' own error bars, and their spread. (N, D) -> (N,)."""
        blocks = self.committee.blocks(len(inputs))
        spreads = [self.member_outputs(inputs[rows])[..., 0].var(axis=0) for rows in blocks]
        return np.concatenate(spreads) + self.error_bars.variance(inputs)


@stored("bayesian-classes", "committee")
@dataclass(frozen=True)
class BayesianClasses:
    """The mean of the members' probabilities."""

    committee: Ensemble[Networks]

    def outputs(self, inputs: Array) -> Array:
        return self.committee.outputs(inputs)

    def member_outputs(self, inputs: Array) -> Array:
        return self.committee.members.member_outputs(inputs)

    @checks_arguments
    def probabilities(self, inputs: Array) -> Array:
        return self.outputs(inputs)


def evidence_of(trainer: Trainer, trained: Trained) -> Evidence:
    """Every member's evidence and hyperparameters, on standardised data."""
    parts = parallel.each(
        lambda chunk: _weigh(trainer, trained, chunk)[1],
        trainer.chunks(len(trained.weights)),
        "Weighing the evidence",
    )
    names = [field.name for field in fields(Evidence)]
    return Evidence(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


def _weigh(trainer: Trainer, trained: Trained, members: slice) -> tuple[Curvature, Evidence]:
    """JᵀJ and the evidence from every row, where training may have sampled them."""
    problem, weights = trainer.problem, trained.weights[members]
    counts = np.ones(problem.rows) if trainer.counts is None else trainer.counts
    scale = np.sqrt(counts).astype(weights.dtype)
    curvature: Curvature | None = None
    deviance = np.zeros(len(weights))
    length = problem.rows if problem.in_rows else PRODUCT_ROWS
    for first in range(0, problem.rows, length):
        block = slice(first, first + length)
        rows = Rows(problem.columns[:, block], problem.observed[:, block], scale[block])
        outputs = problem.architecture.forward(weights, rows.columns)[1]
        deviance += problem.likelihood.measure(outputs, rows.observed)[0] @ counts[block]
        part = problem.curvature(weights, rows)
        if isinstance(curvature, InWeights) and isinstance(part, InWeights):
            part = InWeights(np.add(curvature.matrices, part.matrices, dtype=float))
        curvature = part
    assert curvature is not None
    penalties, total = (
        trained.penalty[members][:, problem.groups],
        np.full(len(weights), trainer.rows),
    )
    determined = curvature.determined(penalties)
    return curvature, reestimate(problem, determined, weights, penalties, deviance, total)
