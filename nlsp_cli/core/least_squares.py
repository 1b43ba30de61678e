"""Least squares and weight decay (sheet, eqs. 3 to 7; notes, eqs. 13 and 14)."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array

EPS = np.finfo(float).eps
# Going through XᵀX squares the condition number, so it is used only where ten digits survive.
GRAM_CONDITION = 1e6
# Up to this condition number, X V / s is as good as U, and one refinement makes a solution exact.
IMPLICIT_CONDITION = 1e5
BLOCK_CELLS = 2_000_000  # a design larger than this is factored a block of rows at a time


def with_intercept(inputs: Array) -> Array:
    """Put a column of ones first. (N, D) -> (N, D + 1)."""
    return np.column_stack([np.ones(len(inputs)), inputs])


def weighted_rows(values: Array, counts: Array | None) -> Array:
    """Rows times √count, so that a sum of squares counts each that often. (N, …), (N,)."""
    return values if counts is None else (values.T * np.sqrt(counts)).T


def triangular_factor(rows: Array) -> Array:
    """R of X = QR, which can stand in for X since ‖Rw‖ = ‖Xw‖. (N, D) -> (min(N, D), D)."""
    width = rows.shape[1]
    length = max(BLOCK_CELLS // max(width, 1), 4 * width)
    factor = np.linalg.qr(rows[:length], mode="r")
    for start in range(length, len(rows), length):
        factor = np.linalg.qr(np.vstack([factor, rows[start : start + length]]), mode="r")
    return np.asarray(factor)


def least_squares(design: Array, targets: Array) -> Array:
    """The w that minimises ‖Xw - t‖², of minimum norm where it is not unique.

    Columns are scaled to unit length before the rank is judged, so their units do not matter.
    design (N, D), targets (N,) or (N, K) -> (D,) or (D, K).
    """
    lengths = np.sqrt(np.einsum("nd,nd->d", design, design))
    lengths[lengths == 0] = 1.0
    scaled = Spectrum.of(design, lengths)
    directions = scaled.right / lengths[:, None]

    def solve(right_side: Array) -> Array:
        return (directions / scaled.values) @ scaled.project(right_side)

    weights = solve(targets)
    weights += solve(targets - design @ weights)  # one refinement wins back a digit or two
    alike = np.allclose(lengths, lengths[:1], rtol=1e-13, atol=0)  # then the norm is least already
    if len(scaled.values) < design.shape[1] and not alike:
        row_space = np.linalg.qr(scaled.right * lengths[:, None]).Q
        weights = row_space @ (row_space.T @ weights)
    return weights


@dataclass(frozen=True)
class Spectrum:
    """X = U diag(s) Vᵀ without its null directions: one decomposition serves every penalty.

    U is as large as X. So where X is tall and well conditioned, U is never formed: it is X V / s.
    """

    rows: Array  # U, (N, rank); or X, (N, D)
    values: Array  # s, (rank,)
    right: Array  # V, (D, rank)
    to_left: Array | None = None  # (D, rank), which turns X into U; None if `rows` is U

    @classmethod
    def of(cls, design: Array, scales: Array | None = None) -> "Spectrum":
        """Of the design (N, D), or of its columns divided by `scales` (D,)."""
        count, width = design.shape
        scales = np.ones(width) if scales is None else scales

        def implicit(values: Array, right: Array) -> "Spectrum":
            return cls(design, values, right, right / values / scales[:, None])

        def decomposed(rows: Array) -> tuple[Array, Array, Array]:
            left, values, right = np.linalg.svd(rows / scales, full_matrices=False)
            rank = np.count_nonzero(values > values.max(initial=0) * EPS * max(count, width))
            return left[:, :rank], values[:rank], right[:rank].T

        if count >= 2 * width > 0:
            squares, right = np.linalg.eigh(design.T @ design / scales / scales[:, None])
            # Weak directions must be truly null, as the sum of a category's centred marks is.
            firm = squares * GRAM_CONDITION > squares[-1]
            leftover = np.linalg.norm(design @ (right[:, ~firm] / scales[:, None]))
            if leftover < np.sqrt(squares[-1]) * EPS * count:
                return implicit(np.sqrt(squares[firm]), right[:, firm])
            if design.size > BLOCK_CELLS:
                _, values, right = decomposed(triangular_factor(design))
                if (values * IMPLICIT_CONDITION > values.max(initial=0)).all():
                    return implicit(values, right)
        return cls(*decomposed(design))

    def left(self, rows: slice) -> Array:
        """Some rows of U."""
        return self.rows[rows] if self.to_left is None else self.rows[rows] @ self.to_left

    def project(self, targets: Array) -> Array:
        """Uᵀt. (N,) or (N, K) -> (rank,) or (rank, K)."""
        products = self.rows.T @ targets
        return products if self.to_left is None else self.to_left.T @ products

    def weights(self, targets: Array, alphas: Array) -> Array:
        """w(α) = (XᵀX + αI)⁻¹Xᵀt = V diag(s / (s² + α)) Uᵀt. (N,), (A,) -> (A, D)."""
        gains = self.values / (self.values**2 + alphas[:, None])
        return (gains * self.project(targets)) @ self.right.T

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
