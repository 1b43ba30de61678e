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

import numpy as np
from scipy.linalg import blas, cho_solve

from nlsp_cli.core import Array
from nlsp_cli.core.kernels.cells import Cells, rows_of_each
from nlsp_cli.core.kernels.kernel import LEAST_NOISE, Kernel, cholesky
from nlsp_cli.core.stored import stored
from nlsp_cli.core.triangular import inverted

BLOCK_ROWS = 256  # the kernel is formed a block at a time, which stays in the cache
KEPT_NUMBERS = 8_000_000  # a limit on memory: the cells that do not fit are solved twice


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
        return _times(self.whitening, self.kernel.curved(self.points, inputs)).T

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

    solved: Array  # Λ⁻¹A, (N, F + 1)
    folds: dict[int, tuple[Array, Array]]  # each fold B's rows, and S with SᵀS = ((Λ⁻¹)_BB)⁻¹

    @classmethod
    def of(
        cls, centres: Centres, inputs: Array, targets: Array, noise: Array, folds: Array
    ) -> tuple["_Cell", Array]:
        """Also AᵀΛ⁻¹A."""
        features = centres.features(inputs)
        inverse_root = centres.inverse_root(inputs, features, noise)
        beside = np.column_stack([features, centres.kernel.linear_features(inputs), targets])
        whitened, parts = _times(inverse_root, beside), {}
        for fold, rows in rows_of_each(folds).items():
            columns = inverse_root.T[rows]
            parts[fold] = rows, inverted(cholesky(columns @ columns.T))
        return cls(_times(inverse_root, whitened, transposed=True), parts), whitened.T @ whitened


def local(
    centres: Centres, inputs: Array, targets: Array, noise: Array, folds: Array, count: int
) -> tuple[LocalPosterior, Array]:
    """The posterior on `count` cells, and each row's prediction from the other folds.

    A first pass sums AᵀΛ⁻¹A, and each fold's part of it, which gives w with and without each fold.
    A second pass solves each cell for the residuals that w leaves.
    """
    kernel = centres.kernel
    scaled_cells, homes = Cells.of(inputs / kernel.lengths, count)
    cells = Cells(scaled_cells.directions / kernel.lengths, scaled_cells.cuts)
    rows_of, size = rows_of_each(homes), len(centres.points)

    def solve(rows: Array) -> tuple[_Cell, Array]:
        return _Cell.of(centres, inputs[rows], targets[rows], noise[rows], folds[rows])

    total, kept = np.eye(size + inputs.shape[1] + 2), {}
    parts = np.zeros((folds.max() + 1, *total.shape))
    for cell, rows in rows_of.items():
        each, products = solve(rows)
        total += products
        for fold, (held, scaling) in each.folds.items():
            whitened = scaling @ each.solved[held]
            parts[fold] += whitened.T @ whitened
        if (cell + 1) * each.solved.size <= KEPT_NUMBERS:
            kept[cell] = each
    root, weights = _weights(total)
    to_residuals = np.array([np.r_[-_weights(total - part)[1], 1] for part in parts])

    dual, held_out, on_centres = np.empty(len(targets)), targets.copy(), np.empty((count, size))
    for cell, rows in rows_of.items():
        each = kept[cell] if cell in kept else solve(rows)[0]
        dual[rows] = each.solved[:, -1] - each.solved[:, :-1] @ weights
        own = centres.whitening @ (dual[rows] @ kernel.curved(inputs[rows], centres.points))
        on_centres[cell] = (weights[:size] - own) @ centres.whitening
        for fold, (held, scaling) in each.folds.items():
            held_out[rows[held]] -= scaling @ (each.solved[held] @ to_residuals[fold]) @ scaling
    posterior = LocalPosterior(
        centres, cells, inputs, homes, noise, dual, on_centres, weights[size:], root
    )
    return posterior, held_out


def _weights(products: Array) -> tuple[Array, Array]:
    """The lower factor of w's precision, and w, from I + AᵀΛ⁻¹A."""
    root = cholesky(products[:-1, :-1].copy())
    return root, cho_solve((root, True), products[:-1, -1], check_finite=False)


def _times(lower: Array, matrix: Array, transposed: bool = False) -> Array:
    """A product that skips the zeros of a lower triangle."""
    return np.asarray(
        blas.dtrmm(1.0, lower, matrix.T, side=1, lower=True, trans_a=not transposed).T
    )


def blocks(rows: Array) -> list[Array]:
    return np.split(rows, range(BLOCK_ROWS, len(rows), BLOCK_ROWS))
