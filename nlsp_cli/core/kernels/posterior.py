"""What a Gaussian process believes after seeing the rows: exactly, or cell by cell.

Both forms take standardised inputs (N, D), targets (N,) and each row's noise variance (N,).
They also give each row's prediction from the other folds (N,), without refitting.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, cho_solve

from nlsp_cli.core import Array
from nlsp_cli.core.kernels.cells import rows_of_each
from nlsp_cli.core.kernels.kernel import Kernel, cholesky
from nlsp_cli.core.kernels.local_process import BLOCK_ROWS, Centres, LocalPosterior, blocks, local
from nlsp_cli.core.stored import stored
from nlsp_cli.core.triangular import inverted

# The exact form takes N³ time. Past this size, or twice the inputs, the local form is much faster.
MOST_EXACT_ROWS = 1_000
# Tuned on real tables of up to 30,000 rows. The more rows, the more a cell's own can explain, so
# there are CENTRES_BY_ROOT / √N centres, within the range CENTRES.
CELL_ROWS, CENTRES_BY_ROOT, CENTRES = 250, 20_000, (64, 250)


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
        curved = [self.kernel.curved(block, self.centres) @ self.dual for block in blocks(inputs)]
        return np.concatenate(curved) + self.kernel.linear_features(inputs) @ slopes

    def variance(self, inputs: Array) -> Array:
        """Of the function, without the noise. (P, D) -> (P,)."""
        explained = np.concatenate([self._explained(block) for block in blocks(inputs)])
        return np.maximum(self.kernel.prior_variance(inputs) - explained, 0)

    def _explained(self, inputs: Array) -> Array:
        cross = self.kernel.covariance(inputs, self.centres)
        known = blas.dtrsm(1.0, self._factor, cross.T, lower=True).T
        return np.asarray(np.vecdot(known, known))

    @cached_property
    def _factor(self) -> Array:
        """Formed when it is first needed, as a saved model would be large with it."""
        return _exact_factor(self.kernel, self.centres, self.noise)


Posterior = ExactPosterior | LocalPosterior


def condition(
    kernel: Kernel,
    inputs: Array,
    targets: Array,
    noise: Array,
    folds: Array,
    rng: np.random.Generator,
) -> tuple[Posterior, Array]:
    """The posterior in the form that suits the number of rows, and the out-of-fold predictions."""
    if len(targets) <= max(MOST_EXACT_ROWS, 2 * inputs.shape[1]):
        return exact(kernel, inputs, targets, noise, folds)
    centres = int(np.clip(CENTRES_BY_ROOT / math.sqrt(len(inputs)), *CENTRES))
    points = np.unique(inputs[rng.choice(len(inputs), centres, replace=False)], axis=0)
    cells = math.ceil(len(inputs) / CELL_ROWS)
    return local(Centres.at(kernel, points), inputs, targets, noise, folds, cells)


def exact(
    kernel: Kernel, inputs: Array, targets: Array, noise: Array, folds: Array
) -> tuple[ExactPosterior, Array]:
    """A fold B's residuals under the other folds are ((C⁻¹)_BB)⁻¹ a_B."""
    factor = _exact_factor(kernel, inputs, noise)
    dual = cho_solve((factor, True), targets, check_finite=False)
    inverse_factor = inverted(factor)
    held_out = targets.copy()
    for rows in rows_of_each(folds).values():
        columns = inverse_factor.T[rows]
        held_out[rows] -= np.linalg.solve(columns @ columns.T, dual[rows])
    return ExactPosterior(kernel, inputs, noise, dual), held_out


def _exact_factor(kernel: Kernel, inputs: Array, noise: Array) -> Array:
    """L with LLᵀ = C. Only the triangle of C that the factorisation reads is formed."""
    covariance = np.zeros((len(inputs), len(inputs)))
    for first in range(0, len(inputs), BLOCK_ROWS):
        block = slice(first, first + BLOCK_ROWS)
        covariance[block, first:] = kernel.covariance(inputs[block], inputs[first:])
    np.fill_diagonal(covariance, kernel.prior_variance(inputs) + noise)
    return cholesky(covariance)
