"""The Gauss-Newton matrix JᵀJ of M networks, held in the weights or in the rows.

Both forms solve (JᵀJ + diag λ) Δ = g, and give what the evidence and the error bars need of that
matrix's inverse. `InWeights` factorises W × W matrices, and `InRows` N × N.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import get_lapack_funcs
from scipy.linalg.blas import dgemm

from nlsp_cli.core import Array
from nlsp_cli.core.networks.architecture import Jacobian
from nlsp_cli.core.stored import stored
from nlsp_cli.core.triangular import inverted


@stored("weight-covariance", "roots", "prior")
@dataclass(frozen=True)
class Covariance:
    """(JᵀJ + diag λ)⁻¹, as RRᵀ; or, where a prior is given, as diag(prior) - RRᵀ."""

    roots: Array  # (M, W, W); with a prior, (M, W, N)
    prior: Array | None = None  # (M, W), 1/λ

    def along(self, jacobian: Array) -> Array:
        """jᵀ (JᵀJ + diag λ)⁻¹ j for each row's j. (M, W, N) -> (M, N)."""
        jacobian = jacobian.astype(self.roots.dtype, copy=False)
        spread = self.roots.mT @ jacobian
        squares = np.einsum("mwn,mwn->mn", spread, spread)
        if self.prior is None:
            return squares
        return np.maximum((self.prior[:, None] @ jacobian**2)[:, 0] - squares, 0)


@dataclass(frozen=True)
class Determined:
    """How far the data, and not the penalty, fix the weights."""

    shares: Array  # (M, W), 1 - λ diag (JᵀJ + diag λ)⁻¹; they sum to γ
    log_occam: Array  # (M,), ½ log det diag λ - ½ log det (JᵀJ + diag λ)


@dataclass(frozen=True)
class InWeights:
    matrices: Array  # (M, W, W)

    @classmethod
    def of(cls, jacobian: Jacobian) -> "InWeights":
        written = jacobian.dense()
        return cls(written @ written.mT)

    def __getitem__(self, members: Array) -> "InWeights":
        return InWeights(self.matrices[members])

    def solve(self, penalties: Array, right_sides: Array) -> Array:
        """(M, W), (M, W) -> (M, W)."""
        return _solve_each(_with_diagonal(self.matrices, penalties), right_sides)

    def determined(self, penalties: Array) -> Determined:
        roots = _inverse_roots(self.matrices, penalties)
        ratios = np.sqrt(penalties) * np.abs(np.einsum("mii->mi", roots))
        return Determined(1 - penalties * np.vecdot(roots, roots), np.log(ratios).sum(axis=1))

    def covariance(self, penalties: Array) -> Covariance:
        return Covariance(_inverse_roots(self.matrices, penalties).astype(np.float32, copy=False))


class InRows:
    """For fewer rows than weights, by (JᵀJ + Λ)⁻¹ = Λ⁻¹ - Λ⁻¹Jᵀ (I + JΛ⁻¹Jᵀ)⁻¹ JΛ⁻¹.

    Most of J belongs to the weights from the inputs X to units with signals S, and is never
    formed. With B for the few other columns of J, and one penalty for each unit's input weights,

        JΛ⁻¹Jᵀ = (SᵀΛ⁻¹S) ∘ (XᵀX) + BᵀΛ⁻¹B.

    The subtraction above cancels many digits, so all of this is in double precision.
    """

    def __init__(self, jacobian: Jacobian, input_products: Array) -> None:
        """`input_products` is XᵀX (N, N), which is the same at every step."""
        network, hidden = jacobian.network, jacobian.network.hidden
        parts = (jacobian.columns, jacobian.activity, jacobian.signals)
        columns, activity, signals = (part.astype(float) for part in parts)
        self._jacobian = Jacobian(network, columns, activity, signals)
        self._products = input_products
        first, second = (part[0] for part in network.layers(np.arange(network.size)[None]))

        # S, and the places of its weights. A linear part is one more unit for each output.
        self._from_inputs = first[:, :-1]
        if network.linear:
            self._from_inputs = np.vstack([self._from_inputs, second[:, hidden:-1]])
        self._signals = signals[:, : len(self._from_inputs)]
        # B, and the places of its weights: all the biases, and the hidden units' outgoing weights.
        self._others = np.r_[first[:, -1], second[:, -1], second[:, :hidden].ravel()]
        outgoing = signals[:, hidden:, None] * activity[:, None]
        self._rest = np.hstack([signals, outgoing.reshape(len(signals), -1, signals.shape[2])])

    def solve(self, penalties: Array, right_sides: Array) -> Array:
        """(M, W), (M, W) -> (M, W)."""
        free = right_sides / penalties
        by_row = _solve_each(self._kernels(penalties), self._jacobian.times(free))
        solutions = free - self._jacobian.transposed_times(by_row) / penalties
        return solutions.astype(right_sides.dtype)

    def determined(self, penalties: Array) -> Determined:
        """The weights from the inputs to one unit are each given the mean of their shares."""
        roots = self._roots(penalties)
        inverses, sums = roots @ roots.mT, np.empty_like(penalties)
        sums[:, self._others] = np.vecdot(self._rest @ inverses, self._rest)
        inverses *= self._products
        by_unit = np.vecdot(self._signals @ inverses, self._signals)
        sums[:, self._from_inputs] = by_unit[..., None] / self._jacobian.network.inputs
        return Determined(sums / penalties, np.log(np.einsum("mii->mi", roots)).sum(axis=1))

    def covariance(self, penalties: Array) -> Covariance:
        roots = self._jacobian.dense() @ self._roots(penalties)
        return Covariance(roots / penalties[..., None], 1 / penalties)

    def _roots(self, penalties: Array) -> Array:
        kernels = self._kernels(penalties)
        return _inverse_roots(kernels, np.zeros(kernels.shape[:2]))

    def _kernels(self, penalties: Array) -> Array:
        """I + JΛ⁻¹Jᵀ. -> (M, N, N)."""
        signals = self._signals / penalties[:, self._from_inputs[:, 0], None]
        rest = self._rest / penalties[:, self._others, None]
        kernels = signals.mT @ self._signals
        kernels *= self._products
        for kernel, left, right in zip(kernels, rest, self._rest):  # adds leftᵀ·right in place
            dgemm(1.0, left.T, right.T, 1.0, kernel.T, trans_b=True, overwrite_c=True)
        np.einsum("mii->mi", kernels)[:] += 1
        return kernels


Curvature = InWeights | InRows


def _with_diagonal(matrices: Array, diagonals: Array) -> Array:
    """A copy of (M, W, W) matrices with (M, W) added to their diagonals."""
    result = matrices.copy()
    np.einsum("mii->mi", result)[:] += diagonals
    return result


def _solve_each(matrices: Array, right_sides: Array) -> Array:
    """Cholesky solutions, 0 where a matrix is not positive definite. The matrices are overwritten.

    One LAPACK call each is twice as fast as NumPy's stacked LU, and one failure stays its own.
    """
    solutions, solve = right_sides.copy(), get_lapack_funcs("posv", (matrices,))
    for matrix, solution in zip(matrices.mT, solutions):
        if solve(matrix, solution, 1, 1, 1)[2]:  # lower triangle, both in place
            solution[:] = 0
    return solutions


def _inverse_roots(matrices: Array, diagonals: Array) -> Array:
    """Triangular R with RRᵀ = (matrix + diag)⁻¹. (M, W, W), (M, W) -> (M, W, W).

    Where rounding has made a member's matrix indefinite, its diagonal is raised until it is not.
    """
    roots = _with_diagonal(matrices, diagonals)
    factorise = get_lapack_funcs("potrf", (roots,))
    for member, matrix in enumerate(roots):
        lift = 1e-7
        while factorise(matrix.T, 1, 0, 1)[1] and lift < 1e3:  # lower, not cleaned, in place
            matrix[:] = matrices[member]
            np.fill_diagonal(matrix, matrix.diagonal() + diagonals[member] + lift * matrix.max())
            lift *= 10
        matrix.T[:] = inverted(matrix.T)
    return roots
