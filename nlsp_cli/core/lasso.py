"""The exact lasso path (notes, eq. 15): minimise ½‖t - Xw‖² + α‖w‖₁.

The optimality conditions are c = Xᵀ(t - Xw) = α sign(w) on the active columns A, and |c| ≤ α
on the rest. While A stays the same, lowering α by δ moves w_A by δ(G_AA)⁻¹sign(w_A), so the
path is followed exactly from one change of A to the next (the homotopy method).
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.active_set import ActiveSet, gram_rows
from nlsp_cli.core.least_squares import least_squares
from nlsp_cli.core.ridge import path_errors
from nlsp_cli.core.splits import Curve


def default_alphas(inputs: Array, targets: Array, count: int = 100) -> Array:
    """Increasing penalties up to the least one that keeps no predictor."""
    largest = np.abs(targets @ inputs).max() or 1.0
    return largest * np.geomspace(1e-4 if len(inputs) > inputs.shape[1] else 1e-2, 1, count)


def cross_validate(
    inputs: Array, targets: Array, alphas: Array, folds: Array, standardize: bool
) -> tuple[Array, Curve]:
    """The path on all rows, and each fold's error under the path of the other folds.

    A fold's Gram matrix is the total less its own, then centred and scaled on its training
    rows. Its penalties shrink with its share of the rows, as the squared error does.
    Centred (N, D), (N,), increasing (A,), fold numbers (N,) -> (A, D) and a curve.
    """
    rows = len(inputs)
    total_row, total_cross = cache(gram_rows(inputs)), targets @ inputs
    total_squares = np.einsum("nd,nd->d", inputs, inputs)
    errors = []
    for fold in range(folds.max() + 1):
        held = folds == fold
        own, own_targets = inputs[held], targets[held]
        kept = rows - len(own)
        mean, level = -own.sum(axis=0) / kept, -own_targets.sum() / kept
        squares = total_squares - np.einsum("nd,nd->d", own, own) - kept * mean**2
        varies = squares > 1e-11 * total_squares
        gain = varies / np.sqrt(np.where(varies & standardize, squares / kept, 1.0))
        # With this extra row, one subtraction both removes the fold and centres what is left.
        removed_row = gram_rows(np.vstack([own, np.sqrt(kept) * mean]))
        weights = _follow(
            _scaled_difference(total_row, removed_row, gain),
            gain * (total_cross - own_targets @ own - kept * level * mean),
            alphas * kept / rows,
            kept,
        )
        if alphas[0] == 0:
            weights[0] = least_squares((inputs[~held] - mean) * gain, targets[~held] - level)
        errors.append(path_errors((own - mean) * gain, own_targets - level, weights))
    weights = _follow(total_row, total_cross, alphas, rows)
    if alphas[0] == 0:
        weights[0] = least_squares(inputs, targets)
    return weights, Curve.of_folds(np.array(errors), np.bincount(folds))


def _scaled_difference(
    total_row: Callable[[int], Array], removed_row: Callable[[int], Array], gain: Array
) -> Callable[[int], Array]:
    return lambda column: (total_row(column) - removed_row(column)) * (gain * gain[column])


def _follow(gram_row: Callable[[int], Array], cross: Array, alphas: Array, rows: int) -> Array:
    """Follow the path down through the positive `alphas`, from G's rows and Xᵀt."""
    columns = len(cross)
    path = np.zeros((len(alphas), columns))
    capacity = min(rows, columns)
    active = ActiveSet(gram_row, columns, capacity)
    signs, weights = np.zeros((2, capacity))
    correlation = cross.copy()
    alpha = float(np.abs(cross).max())
    stops = [(place, stop) for place, stop in enumerate(alphas.tolist()) if 0 < stop < alpha]
    outside = np.ones(columns)  # 0 for columns that are active, or spanned by those that are

    for _ in range(50 * capacity + 1000):
        if not stops:
            return path
        size, members = active.size, active.members
        sign, weight = signs[:size], weights[:size]
        direction = active.inverse @ sign
        slope = direction @ active.rows
        drift = slope[members] - sign
        if drift @ drift > 1e-20:
            active.refresh()
            direction[:] = np.linalg.solve(active.rows[:, members], sign)
            slope = direction @ active.rows

        # A column's c moves in a line to c - α·slope at α = 0, so it can only meet the bound
        # on that side. Rates are 1/δ for the fall δ in α at which each event comes.
        destination = correlation - alpha * slope
        side = np.sign(destination)
        reach = np.abs(destination) - 1e-11 * alpha
        entry_rates = reach * outside / np.maximum(alpha - side * correlation, 1e-14 * alpha)
        entering = int(entry_rates.argmax())
        rate, leaving = (entry_rates[entering] + 1) / alpha, -1
        if size:
            exit_rates = -sign * direction / np.maximum(sign * weight, 1e-150)
            first = int(exit_rates.argmax())
            if exit_rates[first] > rate:
                rate, leaving = exit_rates[first], first
        fall = 1 / rate if rate * alpha > 1 else alpha

        while stops and stops[-1][1] >= alpha - fall:
            place, stop = stops.pop()
            path[place, members] = weight + (alpha - stop) * direction
        weight += fall * direction
        correlation -= fall * slope
        alpha -= fall

        if leaving >= 0:
            signs[leaving], weights[leaving] = signs[size - 1], weights[size - 1]
            active.drop(leaving)
            outside[:] = 1
            outside[active.members] = 0
        elif stops:
            outside[entering] = 0
            if active.add(entering):
                signs[size], weights[size] = side[entering], 0.0
    raise ArithmeticError("the lasso path kept changing its active set without advancing")
