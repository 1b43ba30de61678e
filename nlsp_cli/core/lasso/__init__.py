"""Cross-validation of the lasso (notes, eq. 15): minimise ½‖t - Xw‖² + α‖w‖₁.

With `counts` (N,), each row's squared error counts that many times, and the inputs and targets
are centred on their weighted means.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.lasso.active_set import gram_rows
from nlsp_cli.core.lasso.path import follow
from nlsp_cli.core.least_squares import least_squares, weighted_rows
from nlsp_cli.core.ridge import path_errors
from nlsp_cli.core.splits import Curve

# The least default penalty, as a share of the largest. With no more rows than predictors, smaller
# ones only fit the noise exactly. These are glmnet's ratios.
TALL_RANGE, WIDE_RANGE = 1e-4, 1e-2
# A column is constant without a fold if less than this share of its squares is left: rounding.
VANISHED = 1e-11


def default_alphas(
    inputs: Array, targets: Array, count: int = 100, counts: Array | None = None
) -> Array:
    """Increasing penalties up to the least one that keeps no predictor. Centred (N, D), (N,)."""
    largest = np.abs((targets if counts is None else counts * targets) @ inputs).max() or 1.0
    least = TALL_RANGE if len(inputs) > inputs.shape[1] else WIDE_RANGE
    return largest * np.geomspace(least, 1, count)


def cross_validate(
    inputs: Array,
    targets: Array,
    alphas: Array,
    folds: Array,
    standardize: bool,
    counts: Array | None = None,
) -> tuple[Array, Curve]:
    """The path on all rows, and each fold's error under the path of the other folds.

    A fold's fit is centred and scaled on its own training rows, whose sums are the totals less the
    fold's. Its penalties shrink with its share of the rows, as the squared error does.
    Centred (N, D), (N,), increasing (A,), fold numbers (N,) -> (A, D) and a curve.
    """
    design, goals = weighted_rows(inputs, counts), weighted_rows(targets, counts)
    roots = weighted_rows(np.ones(len(targets)), counts)  # the intercept's column
    total_row, total_cross = cache(gram_rows(design)), goals @ design
    total_squares = np.einsum("nd,nd->d", design, design)
    sizes = np.bincount(folds, counts)
    errors = []
    for fold, size in enumerate(sizes):
        held, kept = folds == fold, sizes.sum() - size
        own, own_goals, own_roots = design[held], goals[held], roots[held]
        mean, level = -(own_roots @ own) / kept, -(own_roots @ own_goals) / kept
        squares = total_squares - np.einsum("nd,nd->d", own, own) - kept * mean**2
        varies = squares > VANISHED * total_squares
        gain = varies / np.sqrt(np.where(varies & standardize, squares / kept, 1.0))

        prepared = partial(_prepared, inputs, targets, counts, mean, level, gain)
        penalties = alphas * kept / sizes.sum()
        # With this extra row, one subtraction both removes the fold and centres what is left.
        removed_row = gram_rows(np.vstack([own, np.sqrt(kept) * mean]))
        cross = gain * (total_cross - own_goals @ own - kept * level * mean)
        gram_row = _scaled_difference(total_row, removed_row, gain)
        weights = follow(gram_row, cross, penalties, len(design) - len(own))
        if alphas[0] == 0:
            weights[0] = least_squares(*prepared(~held))
        held_inputs, held_targets = prepared(held)
        used = np.flatnonzero(weights.any(axis=0))
        error = path_errors(held_inputs[:, used], held_targets, weights[:, used])
        errors.append(error * len(own) / size)

    weights = follow(total_row, total_cross, alphas, len(design))
    if alphas[0] == 0:
        weights[0] = least_squares(design, goals)
    return weights, Curve.of_folds(np.array(errors), sizes)


def _scaled_difference(
    total_row: Callable[[int], Array], removed_row: Callable[[int], Array], gain: Array
) -> Callable[[int], Array]:
    return lambda column: (total_row(column) - removed_row(column)) * (gain * gain[column])


def _prepared(
    inputs: Array,
    targets: Array,
    counts: Array | None,
    mean: Array,
    level: float,
    gain: Array,
    rows: Array,
) -> tuple[Array, Array]:
    """The inputs and targets of a mask of rows: centred, scaled and weighted."""
    scaled, own_counts = inputs[rows], None if counts is None else counts[rows]
    scaled -= mean
    scaled *= gain
    return weighted_rows(scaled, own_counts), weighted_rows(targets[rows] - level, own_counts)
