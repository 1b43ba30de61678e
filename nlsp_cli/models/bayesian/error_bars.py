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
from nlsp_cli.models.base import row_blocks
from nlsp_cli.models.networks.trainer import Networks, Trainer

# Members differ in their outputs, and little in their error bars, which cost W² for each row.
WITH_ERROR_BARS = 3
MOST_TAKEN = 0.5  # the share of the rows that persistence may be taken to have used up
FEWEST_PRODUCT_ROWS = 1024  # shorter blocks make the product JᵀJ slow


@stored("error-bars", "networks", "covariance", "noise_variance", "persistence", "freedom")
@dataclass(frozen=True)
class ErrorBars:
    """How unsure a few members are of their own outputs, given the doubt about their weights."""

    networks: Networks
    covariance: Covariance
    noise_variance: Array  # (M,), 1/β, in the user's units
    persistence: float  # how many neighbouring rows count as one
    freedom: float  # the rows that were left to estimate the noise

    @classmethod
    def of(cls, trainer: Trainer, trained: Trained, persistence: float = 1.0) -> "ErrorBars":
        """With errors that persist over τ rows, each parameter takes τ rows from the residuals."""
        members = slice(0, min(WITH_ERROR_BARS, len(trained.weights)))
        curvature, evidence = _weigh(trainer, trained, members)
        networks = replace(trainer.untrained, weights=trained.weights[members])
        covariance = curvature.covariance(trained.penalty[members][:, trainer.problem.groups])
        noise = networks.target_scaler.scale[0] ** 2 / evidence.beta
        rows, gamma = trainer.rows, float(evidence.gamma.sum(axis=1).mean())
        persistence = max(min(persistence, MOST_TAKEN * rows / gamma), 1.0)
        left, truly_left = (max(rows - each * gamma, 1.0) for each in (1, persistence))
        return cls(networks, covariance, noise * left / truly_left, persistence, truly_left)

    def variance(self, inputs: Array) -> Array:
        """Of the output: each member's leverage times its 1/β, averaged. (N, D) -> (N,)."""
        return self.noise_variance @ self.leverage(inputs) / len(self.noise_variance)

    def leverage(self, inputs: Array) -> Array:
        """τ jᵀ(JᵀJ + diag λ)⁻¹j, for j = ∂y/∂w and the persistence τ. (N, D) -> (M, N)."""
        network, weights = self.networks.architecture, self.networks.weights

        def of_block(block: slice) -> Array:
            columns = as_columns(self.networks.input_scaler.apply(inputs[block]))
            jacobian = network.jacobian(weights, columns, network.activity(weights, columns))
            return self.covariance.along(jacobian).astype(float)

        blocks = list(row_blocks(len(inputs), weights.size))
        return self.persistence * np.hstack(parallel.each(of_block, blocks, "Error bars"))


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
    length = problem.rows if problem.in_rows else FEWEST_PRODUCT_ROWS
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
