"""A Gaussian process for long tables, whose cost grows in proportion to the rows.

The rows are divided into cells of neighbours. Within a cell the kernel is exact. Between cells,
its Matérn term passes through M rows Z, the centres: it is φ(x)·φ(x′), where φ(x) = L⁻¹k(Z, x)
and LLᵀ = k(Z, Z). This is Snelson and Ghahramani's PIC. The targets' covariance is then

    C = ΦΦᵀ + Λ

where Φ holds φ and the linear features, F in all. Λ has a block for each cell: the noise, and
what φ misses of the Matérn term. So the model is a Bayesian linear one, with weights w of
precision I + ΦᵀΛ⁻¹Φ, and in each cell a small process on its residuals.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import blas, cho_solve

from nlsp_cli.core import Array
from nlsp_cli.core.kernels.cells import Cells, rows_of_each
from nlsp_cli.core.kernels.kernel import LEAST_NOISE, Kernel, cholesky, inverted
from nlsp_cli.core.stored import stored

BLOCK_ROWS = 256  # the kernel is formed a block at a time, which stays in the cache
KEPT_CELLS = 8  # from the first pass for the second; the others are solved twice, to save memory


@stored("centres", "kernel", "points", "whitening")
@dataclass(frozen=True)
class Centres:
    kernel: Kernel
    points: Array  # Z, (M, D)
    whitening: Array  # L⁻¹, (M, M)

    @classmethod
    def at(cls, kernel: Kernel, points: Array) -> "Centres":
        among = kernel.curved(points, points) + LEAST_NOISE * np.eye(len(points))
        return cls(kernel, points, inverted(cholesky(among)))

    def features(self, inputs: Array) -> Array:
        """φ. (N, D) -> (N, M)."""
        return _times(self.whitening, self.kernel.curved(inputs, self.points).T).T

    def inverse_root(self, inputs: Array, features: Array, noise: Array) -> Array:
        """The lower R with RᵀR = Λ⁻¹, for the rows of one cell. -> (N, N)."""
        block = self.kernel.curved(inputs, inputs)
        np.fill_diagonal(block, self.kernel.signal**2 + noise)
        block -= features @ features.T
        return inverted(cholesky(block))


@stored(
    "local-process",
    *("centres", "cells", "inputs", "homes", "noise", "dual", "on_centres", "slopes", "root"),
)
@dataclass(frozen=True)
class LocalPosterior:
    centres: Centres
    cells: Cells
    inputs: Array  # X, (N, D)
    homes: Array  # (N,), each row's cell
    noise: Array  # (N,)
    dual: Array  # a = C⁻¹t, (N,)
    on_centres: Array  # (C, M), each cell's weights on k(x, Z)
    slopes: Array  # (D + 1,), the weights on the linear features
    root: Array  # (F, F), the lower factor of the weights' precision

    @property
    def kernel(self) -> Kernel:
        return self.centres.kernel

    def mean(self, inputs: Array) -> Array:
        """(P, D) -> (P,)."""
        mean = self.kernel.linear_features(inputs) @ self.slopes
        for cell, asked in rows_of_each(self.cells.find(inputs)).items():
            own = np.flatnonzero(self.homes == cell)
            known = np.vstack([self.inputs[own], self.centres.points])
            weights = np.r_[self.dual[own], self.on_centres[cell]]
            for rows in blocks(asked):
                mean[rows] += self.kernel.curved(inputs[rows], known) @ weights
        return mean

    def variance(self, inputs: Array) -> Array:
        """Of the function, without the noise. (P, D) -> (P,).

        It is what neither φ nor the cell's rows explain, and the doubt about w.
        """
        kernel, variance = self.kernel, np.empty(len(inputs))
        for cell, asked in rows_of_each(self.cells.find(inputs)).items():
            known, noise = self.inputs[self.homes == cell], self.noise[self.homes == cell]
            features = self.centres.features(known)
            inverse_root = self.centres.inverse_root(known, features, noise)
            design = inverse_root @ np.hstack([features, kernel.linear_features(known)])
            for rows in blocks(asked):
                new = self.centres.features(inputs[rows])
                near = (kernel.curved(inputs[rows], known) - new @ features.T) @ inverse_root.T
                left = np.hstack([new, kernel.linear_features(inputs[rows])]) - near @ design
                doubt = blas.dtrsm(1.0, self.root, left.T, lower=True).T
                unexplained = kernel.signal**2 - np.vecdot(new, new) - np.vecdot(near, near)
                variance[rows] = np.maximum(unexplained, 0) + np.vecdot(doubt, doubt)
        return variance


@dataclass(frozen=True)
class _Cell:
    """One cell's rows, solved. A = (Φ, t) is their features beside their targets."""

    features: Array  # φ, (N, M)
    whitened: Array  # RA, (N, F + 1)
    inverse_root: Array  # R
    # For each fold B: its rows in the cell, S with SᵀS = ((Λ⁻¹)_BB)⁻¹, and S(Λ⁻¹A)_B.
    folds: dict[int, tuple[Array, Array, Array]]

    @classmethod
    def of(
        cls, centres: Centres, inputs: Array, targets: Array, noise: Array, folds: Array
    ) -> "_Cell":
        features = centres.features(inputs)
        inverse_root = centres.inverse_root(inputs, features, noise)
        beside = np.column_stack([features, centres.kernel.linear_features(inputs), targets])
        whitened, parts = _times(inverse_root, beside), {}
        for fold, rows in rows_of_each(folds).items():
            columns = inverse_root.T[rows]
            scaling = inverted(cholesky(columns @ columns.T))
            parts[fold] = rows, scaling, scaling @ columns @ whitened
        return cls(features, whitened, inverse_root, parts)


def local(
    centres: Centres, inputs: Array, targets: Array, noise: Array, folds: Array, count: int
) -> tuple[LocalPosterior, Array]:
    """The posterior on `count` cells, and each row's prediction from the other folds.

    A first pass sums AᵀΛ⁻¹A, and each fold's part of it, which gives w with and without each fold.
    A second pass solves each cell for the residuals that w leaves.
    """
    scaled_cells, homes = Cells.of(inputs / centres.kernel.lengths, count)
    cells = Cells(scaled_cells.directions / centres.kernel.lengths, scaled_cells.cuts)
    rows_of, size = rows_of_each(homes), len(centres.points)

    @lru_cache(KEPT_CELLS)
    def solved(cell: int) -> _Cell:
        rows = rows_of[cell]
        return _Cell.of(centres, inputs[rows], targets[rows], noise[rows], folds[rows])

    total = np.eye(size + inputs.shape[1] + 2)
    parts = np.zeros((folds.max() + 1, *total.shape))
    for each in map(solved, range(count)):
        total += each.whitened.T @ each.whitened
        for fold, (_, _, whitened) in each.folds.items():
            parts[fold] += whitened.T @ whitened
    root, weights = _weights(total)
    without = [_weights(total - part)[1] for part in parts]

    dual, held_out, on_centres = np.empty(len(targets)), targets.copy(), np.empty((count, size))
    for cell in reversed(range(count)):
        rows, each = rows_of[cell], solved(cell)
        dual[rows] = each.whitened @ np.r_[-weights, 1] @ each.inverse_root
        on_centres[cell] = (weights[:size] - dual[rows] @ each.features) @ centres.whitening
        for fold, (held, scaling, whitened) in each.folds.items():
            held_out[rows[held]] -= whitened @ np.r_[-without[fold], 1] @ scaling
    posterior = LocalPosterior(
        centres, cells, inputs, homes, noise, dual, on_centres, weights[size:], root
    )
    return posterior, held_out


def _weights(products: Array) -> tuple[Array, Array]:
    """The lower factor of w's precision, and w, from I + AᵀΛ⁻¹A."""
    root = cholesky(products[:-1, :-1].copy())
    return root, cho_solve((root, True), products[:-1, -1], check_finite=False)


def _times(lower: Array, matrix: Array) -> Array:
    """A product that skips the zeros of a lower triangle."""
    return np.asarray(blas.dtrmm(1.0, lower, matrix, lower=True))


def blocks(rows: Array) -> list[Array]:
    return np.split(rows, range(BLOCK_ROWS, len(rows), BLOCK_ROWS))
