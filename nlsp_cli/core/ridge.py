"""Cross-validation of ridge regression with a free intercept (notes, eqs. 13 and 14)."""

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.least_squares import Spectrum, weighted_rows
from nlsp_cli.core.scaling import Scaler
from nlsp_cli.core.splits import Curve

BLOCK_ROWS = 512


def default_alphas(spectrum: Spectrum, count: int = 100) -> Array:
    """Penalties from one that shrinks no direction to one that shrinks them all."""
    squares = spectrum.values**2 if len(spectrum.values) else np.ones(1)
    rows = len(spectrum.rows)
    return np.geomspace(
        max(squares.min() / rows, squares.max() * 1e-10) / 10, squares.max() * 1e3, count
    )


def leave_one_out(
    spectrum: Spectrum, targets: Array, alphas: Array, counts: Array | None = None
) -> Curve:
    """The exact leave-one-out error, from the residuals e = (t - t̂) / (1 - h) of one fit.

    h = 1/N + Σ U² s² / (s² + α) is a row's leverage. The spectrum is of centred inputs and the
    targets are centred. With `counts` (N,), the spectrum is of `weighted_rows`, and a row is left
    out with all its copies. (N,), (A,) -> a curve over (A,).
    """
    rows, squares = len(targets), spectrum.values**2
    shares = np.full(rows, 1 / rows) if counts is None else counts / counts.sum()
    targets = weighted_rows(targets, counts)
    # At α = 0 a row of leverage 1 gives 0/0. Its limit is the minimum-norm fit's residual.
    alphas = np.maximum(alphas, 1e-14 * squares.min(initial=1.0))
    shrinkage = alphas / (squares[:, None] + alphas)
    projections = spectrum.project(targets)
    lost = shrinkage * projections[:, None]
    total, total_of_squares = np.zeros((2, len(alphas)))
    for start in range(0, rows, BLOCK_ROWS):
        left = spectrum.left(slice(start, start + BLOCK_ROWS))
        left_squared = left * left
        slack = 1 - shares[start : start + BLOCK_ROWS] - left_squared.sum(axis=1)
        unexplained = targets[start : start + BLOCK_ROWS] - left @ projections
        interpolated = slack < 1e-10
        slack[interpolated] = unexplained[interpolated] = 0
        errors = left @ lost + unexplained[:, None]
        errors /= left_squared @ shrinkage + slack[:, None]
        errors *= errors
        total += errors.sum(axis=0)
        total_of_squares += np.einsum("na,na->a", errors, errors)
    mean = total / rows
    se = np.sqrt(np.maximum(total_of_squares / rows - mean**2, 0) / (rows - 1))
    mean_count = 1.0 if counts is None else counts.mean()
    return Curve(mean / mean_count, se / mean_count)


def cross_validate(
    inputs: Array,
    targets: Array,
    alphas: Array,
    folds: Array,
    standardize: bool,
    counts: Array | None = None,
) -> Curve:
    """The error on each fold of fits centred and scaled on the others. folds (N,) numbers them."""
    errors = []
    for fold in range(folds.max() + 1):
        held = folds == fold
        kept_counts, held_counts = (None, None) if counts is None else (counts[~held], counts[held])
        training = np.asarray(inputs[~held], float)
        scaler = Scaler.of(training, standardize, kept_counts)
        training = scaler.weighted(training, kept_counts, out=training)
        centred = targets - np.average(targets[~held], weights=kept_counts)
        weights = Spectrum.of(training).weights(weighted_rows(centred[~held], kept_counts), alphas)
        del training  # before the next fold's copy is made
        shares = None if held_counts is None else held_counts / held_counts.mean()
        held_inputs = scaler.weighted(inputs[held], shares)
        errors.append(path_errors(held_inputs, weighted_rows(centred[held], shares), weights))
    return Curve.of_folds(np.array(errors), np.bincount(folds, counts))


def path_errors(inputs: Array, targets: Array, weights: Array) -> Array:
    """The mean square of Xw - t for each w of a path. (N, D), (N,), (A, D) -> (A,)."""
    total = np.zeros(len(weights))
    for start in range(0, len(targets), 8 * BLOCK_ROWS):
        block = slice(start, start + 8 * BLOCK_ROWS)
        residuals = weights @ inputs[block].T - targets[block]
        total += np.vecdot(residuals, residuals)
    return total / len(targets)
