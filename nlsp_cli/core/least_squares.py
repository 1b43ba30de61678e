"""Least squares and weight decay (sheet, eqs. 3 to 7; notes, eqs. 13 and 14)."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array

EPS = np.finfo(float).eps
# Going through XᵀX squares the condition number, so it is used only where ten digits survive.
GRAM_CONDITION = 1e6


def with_intercept(inputs: Array) -> Array:
    """Put a column of ones first. (N, D) -> (N, D + 1)."""
    return np.column_stack([np.ones(len(inputs)), inputs])


def weighted_rows(values: Array, counts: Array | None) -> Array:
    """Rows times √count, so that a sum of squares counts each that often. (N, …), (N,)."""
    return values if counts is None else (values.T * np.sqrt(counts)).T


def triangular_factor(rows: Array) -> Array:
    """R of X = QR, which can stand in for X since ‖Rw‖ = ‖Xw‖. (N, D) -> (min(N, D), D)."""
    return np.asarray(np.linalg.qr(rows, mode="r"))


def least_squares(design: Array, targets: Array) -> Array:
    """The w that minimises ‖Xw - t‖², of minimum norm where it is not unique.

    Columns are scaled to unit length before the rank is judged, so their units do not matter.
    design (N, D), targets (N,) or (N, K) -> (D,) or (D, K).
    """
    lengths = np.sqrt(np.einsum("nd,nd->d", design, design))
    lengths[lengths == 0] = 1.0
    scaled = Spectrum.of(design / lengths)
    directions = scaled.right / lengths[:, None]

    def solve(right_side: Array) -> Array:
        return (directions / scaled.values) @ (scaled.left.T @ right_side)

    weights = solve(targets)
    weights += solve(targets - design @ weights)  # one refinement wins back a digit or two
    if len(scaled.values) < design.shape[1]:
        row_space = np.linalg.qr(scaled.right * lengths[:, None]).Q
        weights = row_space @ (row_space.T @ weights)
    return weights


@dataclass(frozen=True)
class Spectrum:
    """X = U diag(s) Vᵀ without its null directions: one decomposition serves every penalty."""

    left: Array  # U, (N, rank)
    values: Array  # s, (rank,)
    right: Array  # V, (D, rank)

    @classmethod
    def of(cls, design: Array) -> "Spectrum":
        rows, columns = design.shape
        if rows >= 2 * columns > 0:
            squares, right = np.linalg.eigh(design.T @ design)
            if squares[0] * GRAM_CONDITION > squares[-1]:
                values = np.sqrt(squares)
                return cls(design @ (right / values), values, right)
        left, values, right = np.linalg.svd(design, full_matrices=False)
        rank = np.count_nonzero(values > values.max(initial=0) * EPS * max(rows, columns))
        return cls(left[:, :rank], values[:rank], right[:rank].T)

    def weights(self, targets: Array, alphas: Array) -> Array:
        """w(α) = (XᵀX + αI)⁻¹Xᵀt = V diag(s / (s² + α)) Uᵀt. (N,), (A,) -> (A, D)."""
        gains = self.values / (self.values**2 + alphas[:, None])
        return (gains * (targets @ self.left)) @ self.right.T

    def degrees_of_freedom(self, alphas: Array) -> Array:
        """Σ s² / (s² + α). (A,) -> (A,)."""
        return (self.values**2 / (self.values**2 + alphas[:, None])).sum(axis=1)


def weight_decay(design: Array, targets: Array, alpha: float) -> Array:
    """The w that minimises ‖Xw - t‖² + α‖w‖². (N, D), (N,) -> (D,)."""
    if alpha == 0:
        return least_squares(design, targets)
    return Spectrum.of(design).weights(targets, np.array([alpha]))[0]


def stacked_weight_decay(designs: Array, targets: Array, alphas: Array) -> Array:
    """Weight decay for R training sets and A penalties. (R, N, D), (R, N), (A,) -> (R, D, A)."""
    left, values, right = np.linalg.svd(designs, full_matrices=False)
    null = values <= values[:, :1] * EPS * max(designs.shape[1:])
    projections = np.where(null, 0.0, values * np.vecmat(targets, left))
    squares = np.where(null, 1.0, values**2)
    return (right.mT * projections[:, None, :]) @ (1 / (squares[:, :, None] + alphas))
