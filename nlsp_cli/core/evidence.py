"""MacKay's evidence procedure, in the Gauss-Newton form of Foresee and Hagan (notes, 8.6).

The objective is β·RSS/2 + Σ α_g‖w_g‖²/2 over groups g of weights, and its Hessian is taken as
A = βJᵀJ + diag(α). Only the penalty λ = α/β moves the weights, so that is what is carried.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from nlsp_cli.core import Array
from nlsp_cli.core.network import Architecture

# On a target with no signal λ grows without end. By this value the network is the mean.
LARGEST_PENALTY = 1e8


@dataclass(frozen=True)
class Evidence:
    """The re-estimated hyperparameters of M members with G groups of weights."""

    alpha: Array  # (M, G)
    beta: Array  # (M,)
    gamma: Array  # (M, G), the effective number of parameters
    log_evidence: Array  # (M,)

    @property
    def penalty(self) -> Array:
        return np.minimum(self.alpha / self.beta[:, None], LARGEST_PENALTY)


def inverse_roots(curvature: Array, penalties: Array) -> Array:
    """Triangular R with RRᵀ = (JᵀJ + diag λ)⁻¹. (M, W, W), (M, W) -> (M, W, W).

    Where rounding has made a member's matrix indefinite, its diagonal is raised until it is not.
    """
    roots = with_diagonal(curvature, penalties)
    factorise, solve = get_lapack_funcs("potrf", (roots,)), get_blas_funcs("trsm", (roots,))
    identity = np.eye(roots.shape[1], dtype=roots.dtype).T
    for member, matrix in enumerate(roots):
        lift = 1e-7
        while factorise(matrix.T, 1, 0, 1)[1] and lift < 1e3:  # lower, not cleaned, in place
            matrix[:] = curvature[member]
            np.fill_diagonal(matrix, matrix.diagonal() + penalties[member] + lift * matrix.max())
            lift *= 10
        matrix.T[:] = solve(1.0, matrix.T, identity, 0, 1)  # over twice as fast as LAPACK's trtri
    return roots


def with_diagonal(matrices: Array, diagonals: Array) -> Array:
    """A copy of (M, W, W) matrices with (M, W) added to their diagonals."""
    result = matrices.copy()
    np.einsum("mii->mi", result)[:] += diagonals
    return result


def reestimate(
    roots: Array, weights: Array, penalties: Array, groups: Array, rss: Array, rows: Array
) -> Evidence:
    """γ_g = W_g - α_g tr_g A⁻¹,  α_g = γ_g / ‖w_g‖²,  β = (N - γ) / RSS.

    The log evidence at λ is ½ Σ log λ + log det R - (N/2)(1 + log(2πS/N)), with
    S = RSS + Σ λw², which is its maximum over β. `roots` are R from `inverse_roots`;
    weights and penalties (M, W); groups (W,); rss and rows (M,).
    """
    membership = np.equal.outer(groups, np.arange(groups.max() + 1)).astype(float)
    determined = np.maximum(1 - penalties * np.vecdot(roots, roots), 1e-6)
    gamma = determined @ membership
    rss = np.maximum(rss, 1e-14 * rows)
    objective = rss + np.vecdot(penalties * weights, weights)
    occam = np.log(np.sqrt(penalties) * np.abs(np.einsum("mii->mi", roots))).sum(axis=1)
    return Evidence(
        alpha=gamma / np.maximum(weights**2 @ membership, 1e-30),
        beta=np.maximum(rows - gamma.sum(axis=1), 1.0) / rss,
        gamma=gamma,
        log_evidence=occam - rows / 2 * (1 + np.log(2 * np.pi * objective / rows)),
    )


def first_penalty(architecture: Architecture, rows: int) -> float:
    """Where λ starts. The updates find the nearest fixed point, so the start matters.

    Too light, and many inputs let the network settle on the noise; too heavy, and a curve in
    one input is flattened before it is found.
    """
    return min(0.06 * architecture.inputs**2, 0.05 + rows / 20)


def evidence_over_mean(
    found: Evidence, architecture: Architecture, rows: Array, variance: Array
) -> Array:
    """How far each member's log evidence exceeds that of predicting the mean. -> (M,).

    A network that uses k of its H units has 2^k H!/(H - k)! copies, which all count.
    """
    hidden = architecture.hidden
    used = np.minimum(np.ceil(found.gamma.sum(axis=1) / (architecture.inputs + 2)), hidden)
    copies = np.interp(
        used, np.arange(hidden + 1), np.r_[0, np.log(2.0 * np.arange(hidden, 0, -1)).cumsum()]
    )
    of_mean = -rows / 2 * (1 + np.log(2 * np.pi * np.maximum(variance, 1e-30)))
    return found.log_evidence + copies - of_mean
