"""The exact lasso path: the minimum of ½‖t - Xw‖² + α‖w‖₁ as α falls.

The optimality conditions are c = Xᵀ(t - Xw) = α sign(w) on the active columns A, and |c| ≤ α
on the rest. While A stays the same, lowering α by δ moves w_A by δ(G_AA)⁻¹sign(w_A), so the
path is followed exactly from one change of A to the next (the homotopy method).
"""

from collections.abc import Callable

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.lasso.active_set import ActiveSet, gram_rows


def lasso_path(inputs: Array, targets: Array, alphas: Array) -> Array:
    """`follow` for centred inputs (N, D) and targets (N,). -> (A, D)."""
    return follow(gram_rows(inputs), targets @ inputs, alphas, len(inputs))


def follow(gram_row: Callable[[int], Array], cross: Array, alphas: Array, rows: int) -> Array:
    """The path at the positive ones of increasing `alphas`, from G's rows and Xᵀt. -> (A, D)."""
    columns = len(cross)
    path = np.zeros((len(alphas), columns))
    capacity = min(rows, columns)
    active = ActiveSet(gram_row, columns, capacity)
    signs, weights = np.zeros((2, capacity))
    alpha, correlation = float(np.abs(cross).max()), cross.copy()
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
