"""Gauss-Newton steps for wide networks, by products with J in place of forming JᵀJ."""

import numpy as np
from scipy.linalg import get_blas_funcs

from nlsp_cli.core import Array
from nlsp_cli.core.network import Layer

TINY = 1e-30  # keeps 0/0 away from a member that is already at its minimum


def conjugate_gradients(
    layers: list[Layer], penalties: Array, right_sides: Array, guide: Array, rounds: int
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
        product = _curvature_times(layers, direction) + penalties * direction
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


def _curvature_times(layers: list[Layer], vectors: Array) -> Array:
    """JᵀJ v. (M, W) -> (M, W)."""
    members, split = len(vectors), layers[0].size
    by_row = np.zeros_like(layers[0].signals[:, :1])
    for layer, part in zip(layers, (vectors[:, :split], vectors[:, split:])):
        sums = part.reshape(members, layer.signals.shape[1], -1) @ layer.inputs
        by_row[:, 0] += np.einsum("mun,mun->mn", sums, layer.signals)
    parts = [(layer.signals * by_row) @ layer.inputs.mT for layer in layers]
    return np.concatenate([part.reshape(members, -1) for part in parts], axis=1)
