"""What a Gaussian process believes after seeing the rows: exactly, or in a low-rank form.

Both forms take standardised inputs (N, D), targets (N,) and each row's noise variance (N,).
With folds (N,), they also give each row's prediction from the other folds, without refitting.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, cho_solve, lapack

from nlsp_cli.core import Array
from nlsp_cli.core.kernel import LEAST_NOISE, Kernel, cholesky
from nlsp_cli.core.stored import stored

# The exact form takes N³ time and N² memory: at this size, a third of a second and 50 MB.
MOST_EXACT_ROWS = 2_500
CENTRES = 600
BLOCK_ROWS = 256  # the kernel is formed a block at a time, which stays in the cache


@stored("exact-process", "kernel", "centres", "noise", "dual")
@dataclass(frozen=True)
class ExactPosterior:
    """Mean k(x, X)·a and variance k(x, x) - k(x, X) C⁻¹ k(X, x), with a = C⁻¹t."""

    kernel: Kernel
    centres: Array  # X, (N, D)
    noise: Array  # (N,)
    dual: Array  # a, (N,)

    def mean(self, inputs: Array) -> Array:
        """(P, D) -> (P,)."""
        slopes = self.dual @ self.kernel.linear_features(self.centres)
        curved = self.kernel.curved(inputs, self.centres) @ self.dual
        return curved + self.kernel.linear_features(inputs) @ slopes

    def variance(self, inputs: Array) -> Array:
        """Of the function, without the noise. (P, D) -> (P,)."""
        cross = self.kernel.covariance(inputs, self.centres)
        known = blas.dtrsm(1.0, self._factor, cross.T, lower=True)
        return np.maximum(self.kernel.prior_variance(inputs) - np.vecdot(known.T, known.T), 0)

    @cached_property
    def _factor(self) -> Array:
        """Formed when it is first needed, as a saved model would be large with it."""
        return _exact_factor(self.kernel, self.centres, self.noise)


@stored("low-rank-process", "kernel", "centres", "whitening", "weights", "root")
@dataclass(frozen=True)
class LowRankPosterior:
    """A Bayesian linear model on the linear features and φ(x) = L⁻¹k(Z, x), where LLᵀ = k(Z, Z).

    The centres Z are some of the rows. What they miss of the Matérn term, s² - ‖φ‖², is treated
    as noise (Snelson and Ghahramani's FITC).
    """

    kernel: Kernel
    centres: Array  # Z, (M, D)
    whitening: Array  # L⁻¹, (M, M)
    weights: Array  # (F,), for the F = M + D + 1 features
    root: Array  # (F, F), the lower factor of the weights' precision

    def mean(self, inputs: Array) -> Array:
        """(P, D) -> (P,)."""
        return _low_rank_mean(self.kernel, self.centres, self.whitening, self.weights, inputs)

    def variance(self, inputs: Array) -> Array:
        """Of the function, without the noise. (P, D) -> (P,)."""
        features, missed = _features(self.kernel, self.centres, self.whitening, inputs)
        doubt = blas.dtrsm(1.0, self.root, features.T, lower=True)
        return missed + np.vecdot(doubt.T, doubt.T)


Posterior = ExactPosterior | LowRankPosterior


def condition(
    kernel: Kernel,
    inputs: Array,
    targets: Array,
    noise: Array,
    folds: Array | None,
    rng: np.random.Generator,
) -> tuple[Posterior, Array | None]:
    """The posterior in the form that suits the number of rows, and the out-of-fold predictions."""
    if len(targets) <= MOST_EXACT_ROWS:
        return exact(kernel, inputs, targets, noise, folds)
    centres = np.unique(inputs[rng.choice(len(inputs), CENTRES, replace=False)], axis=0)
    return low_rank(kernel, inputs, targets, noise, folds, centres)


def exact(
    kernel: Kernel, inputs: Array, targets: Array, noise: Array, folds: Array | None
) -> tuple[ExactPosterior, Array | None]:
    """A fold B's residuals under the other folds are ((C⁻¹)_BB)⁻¹ a_B."""
    factor = _exact_factor(kernel, inputs, noise)
    dual = cho_solve((factor, True), targets, check_finite=False)
    posterior = ExactPosterior(kernel, inputs, noise, dual)
    if folds is None:
        return posterior, None
    inverse_factor = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    held_out = targets.copy()
    for rows in _rows_of_each(folds):
        columns = inverse_factor.T[rows]
        held_out[rows] -= np.linalg.solve(columns @ columns.T, dual[rows])
    return posterior, held_out


def low_rank(
    kernel: Kernel, inputs: Array, targets: Array, noise: Array, folds: Array | None, centres: Array
) -> tuple[LowRankPosterior, Array | None]:
    """The precision I + ΦᵀΛ⁻¹Φ is summed fold by fold, so that each can be taken out again."""
    among_centres = kernel.curved(centres, centres) + LEAST_NOISE * np.eye(len(centres))
    whitening = lapack.dtrtri(cholesky(among_centres), lower=True)[0]
    size = len(centres) + inputs.shape[1] + 1
    parts = _rows_of_each(np.zeros(len(targets), int) if folds is None else folds)
    grams, crosses = np.zeros((len(parts), size, size)), np.zeros((len(parts), size))
    for gram, cross, part in zip(grams, crosses, parts):
        for rows in _blocks(part, 4 * BLOCK_ROWS):
            features, missed = _features(kernel, centres, whitening, inputs[rows])
            scale = 1 / np.sqrt(noise[rows] + missed)
            features *= scale[:, None]
            gram += features.T @ features
            cross += (scale * targets[rows]) @ features

    precision, total = np.eye(size) + grams.sum(axis=0), crosses.sum(axis=0)
    root = cholesky(precision.copy())
    posterior = LowRankPosterior(kernel, centres, whitening, cho_solve((root, True), total), root)
    if folds is None:
        return posterior, None
    held_out = np.empty(len(targets))
    for gram, cross, part in zip(grams, crosses, parts):
        weights = cho_solve((cholesky(precision - gram), True), total - cross)
        for rows in _blocks(part, BLOCK_ROWS):
            held_out[rows] = _low_rank_mean(kernel, centres, whitening, weights, inputs[rows])
    return posterior, held_out


def _exact_factor(kernel: Kernel, inputs: Array, noise: Array) -> Array:
    """L with LLᵀ = C. Only the triangle of C that the factorisation reads is formed."""
    covariance = np.zeros((len(inputs), len(inputs)))
    for first in range(0, len(inputs), BLOCK_ROWS):
        block = slice(first, first + BLOCK_ROWS)
        covariance[block, first:] = kernel.covariance(inputs[block], inputs[first:])
    np.fill_diagonal(covariance, kernel.prior_variance(inputs) + noise)
    return cholesky(covariance)


def _features(
    kernel: Kernel, centres: Array, whitening: Array, inputs: Array
) -> tuple[Array, Array]:
    """Φ (P, F), and the variance that it misses (P,)."""
    curved = blas.dtrmm(1.0, whitening, kernel.curved(inputs, centres).T, lower=True).T
    missed = np.maximum(kernel.signal**2 - np.vecdot(curved, curved), 0)
    return np.hstack([curved, kernel.linear_features(inputs)]), missed


def _low_rank_mean(
    kernel: Kernel, centres: Array, whitening: Array, weights: Array, inputs: Array
) -> Array:
    """Φw, without forming Φ."""
    on_centres, slopes = np.split(weights, [len(centres)])
    curved = kernel.curved(inputs, centres) @ (on_centres @ whitening)
    return curved + kernel.linear_features(inputs) @ slopes


def _rows_of_each(folds: Array) -> list[Array]:
    return [np.flatnonzero(folds == fold) for fold in np.unique(folds)]


def _blocks(rows: Array, length: int) -> list[Array]:
    return np.split(rows, range(length, len(rows), length))
