"""Gauss-Newton steps for wide networks, by products with J in place of forming JᵀJ."""

import numpy as np
from scipy.linalg import get_blas_funcs

from nlsp_cli.core import Array
from nlsp_cli.core.networks.architecture import Jacobian

TINY = 1e-30  # keeps 0/0 away from a member that is already at its minimum


def conjugate_gradients(
    jacobian: Jacobian, penalties: Array, right_sides: Array, guide: Array, rounds: int
) -> Array:
    """Nearly solve (JᵀJ + diag λ) Δ = g. A round costs N·W operations, where JᵀJ costs N·W².

    `guide` (M, W, W) holds the Cholesky factors of a matrix close to that one, so that a few rounds
    are enough. The penalties, the right sides and the solutions are (M, W).
    """
    penalties = penalties.astype(right_sides.dtype)
    solution, direction = np.zeros((2, *right_sides.shape), right_sides.dtype)
    left, last_progress = right_sides, np.ones((len(right_sides), 1), right_sides.dtype)
    for _ in range(rounds):
        guess = _substituted(guide, left)
        progress = np.vecdot(guess, left)[:, None] + TINY
        direction = guess + progress / last_progress * direction
        product = jacobian.transposed_times(jacobian.times(direction)) + penalties * direction
        length = progress / (np.vecdot(direction, product)[:, None] + TINY)
        solution += length * direction
        left, last_progress = left - length * product, progress
    return solution


def _substituted(factors: Array, right_sides: Array) -> Array:
    """(LLᵀ)⁻¹ g for each member."""
    solve = get_blas_funcs("trsv", (factors,))
    return np.array(
        [
            solve(factor, solve(factor, side, lower=1), lower=1, trans=1)
            for factor, side in zip(factors.mT, right_sides)
        ]
    )
