"""The exact lasso path: the minimum of ½‖t - Xw‖² + α‖w‖₁ as α falls.

The optimality conditions are c = Xᵀ(t - Xw) = α sign(w) on the active columns A, and |c| ≤ α
on the rest. While A stays the same, lowering α by δ moves w_A by δ(G_AA)⁻¹sign(w_A), so the
path is followed exactly from one change of A to the next (the homotopy method).
"""

from collections.abc import Callable

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.lasso.active_set import ActiveSet

# A stretch of the path is followed on the active columns and this many candidates to join them.
CANDIDATES = 120
STRETCH = 0.4  # it ends where α has fallen to this share; further on, the candidates go stale
SLACK = 1e-9  # the share by which rounding may put |c| above α


def worth_screening(rows: int, columns: int) -> bool:
    """Whether the columns far outnumber those that a stretch is followed on."""
    return columns > 5 * (rows + CANDIDATES)


def follow_screened(inputs: Array, targets: Array, alphas: Array) -> Array:
    """The path of a wide table, at the positive ones of increasing `alphas`.

    Each stretch is followed on the columns nearest to joining. The optimality conditions are then
    checked on all the others, and from where one fails the stretch is done again with that column.
    So the result is that of `follow`. (N, D), (N,), (A,) -> (A, D).
    """
    rows, columns = inputs.shape
    path, weights = np.zeros((len(alphas), columns)), np.zeros(columns)
    cross = targets @ inputs
    # Single precision clears most columns in half the time, and the rest are checked in full.
    longest = np.sqrt(np.einsum("nd,nd->d", inputs, inputs).max()) or 1.0
    rough = np.divide(inputs, longest, out=np.empty(inputs.shape, np.float32), casting="same_kind")
    nearness, alpha = np.abs(cross), float(np.abs(cross).max())
    pending = np.flatnonzero((alphas > 0) & (alphas < alpha))  # the last comes next
    required = np.zeros(columns, bool)
    while len(pending):
        nearness[required] = np.inf
        count = min(np.count_nonzero(required) + CANDIDATES, columns)
        working = np.argpartition(nearness, -count)[-count:]
        stretch = pending[min(alphas[pending].searchsorted(STRETCH * alpha), len(pending) - 1) :]
        design = inputs[:, working]
        gram_row, start = (design.T @ design).__getitem__, (alpha, weights[working])
        found = follow(gram_row, cross[working], alphas[stretch], rows, start)

        residuals = (targets - found @ design.T) / alphas[stretch, None]
        pulls = np.abs((residuals * longest).astype(np.float32) @ rough)  # about |c|/α
        nearness = pulls[0].copy()
        pulls[:, working] = 0
        doubt = rows * np.finfo(np.float32).eps * longest * np.linalg.norm(residuals, axis=1).max()
        suspects = np.flatnonzero(pulls.max(axis=0) > 1 - doubt)
        broken = np.abs(residuals @ inputs[:, suspects]) > 1 + SLACK
        failures = np.flatnonzero(broken.any(axis=1))
        first_good = failures[-1] + 1 if len(failures) else 0
        if first_good < len(stretch):
            path[stretch[first_good:, None], working] = found[first_good:]
            alpha, weights = alphas[stretch[first_good]], path[stretch[first_good]]
            pending = pending[: len(pending) - len(stretch) + first_good]
            required = weights != 0
        else:
            required[working] = True  # with no progress, the columns must only grow
        if len(failures):
            required[suspects[broken.any(axis=0)][:CANDIDATES]] = True
    return path


def follow(
    gram_row: Callable[[int], Array],
    cross: Array,
    alphas: Array,
    rows: int,
    start: tuple[float, Array] | None = None,
) -> Array:
    """The path at the positive ones of increasing `alphas`, from G's rows and Xᵀt. -> (A, D).

    start: an α and its weights (D,) to go on from; by default the top, where all are 0.
    """
    columns = len(cross)
    path = np.zeros((len(alphas), columns))
    capacity = min(rows, columns)
    active = ActiveSet(gram_row, columns, capacity)
    signs, weights = np.zeros((2, capacity))
    alpha, known = start or (float(np.abs(cross).max()), np.zeros(columns))
    active.start_with(np.flatnonzero(known))
    weights[: active.size] = known[active.members]
    signs[:] = np.sign(weights)
    correlation = cross - weights[: active.size] @ active.rows
    stops = [(place, stop) for place, stop in enumerate(alphas.tolist()) if 0 < stop < alpha]
    outside = np.ones(columns)  # 0 for columns that are active, or spanned by those that are
    outside[active.members] = 0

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
