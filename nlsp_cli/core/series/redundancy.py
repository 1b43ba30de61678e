"""How many rows it takes to say as much as one independent row."""

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.least_squares import least_squares, with_intercept
from nlsp_cli.core.series.serial import autocorrelation, until_zero

STANDARD_ERRORS = 1.5  # by which neighbours' residuals must correlate, for it to count
MOST_INPUTS = 16  # enough for a mean of their autocorrelations


def in_time(residuals: Array, inputs: Array) -> float:
    """1 + 2 Σ ρ_e(k) ρ_x(k): how far persistent errors inflate the variance of a fit. (N,), (N, D).

    Errors that persist mislead a weight only where its input persists too, so ρ_x is the mean of
    the inputs' autocorrelations.
    """
    rows, varying = len(residuals), np.flatnonzero(np.ptp(inputs, axis=0))
    if not (np.ptp(residuals) and len(varying)):
        return 1.0
    of_errors = until_zero(autocorrelation(residuals, rows // 4))
    if len(of_errors) < 2 or of_errors[1] < STANDARD_ERRORS / np.sqrt(rows):
        return 1.0
    some = varying[:: 1 + len(varying) // MOST_INPUTS]
    of_inputs = np.mean([autocorrelation(inputs[:, each], len(of_errors) - 1) for each in some], 0)
    return max(float(2 * of_errors @ of_inputs) - 1, 1.0)


def in_groups(inputs: Array, targets: Array, units: Array) -> float:
    """1 + (m - 1) ρ_e ρ_x, for groups of m rows (Moulton). (N, D), (N,), (N,) numbered from 0.

    ρ_e is the correlation within groups of a line's residuals, as a network's can hide what it has
    memorised. ρ_x is the least among the inputs: one that varies in a group makes each row count.
    """
    sizes = np.bincount(units)
    pairs, varying = sizes @ (sizes - 1), inputs[:, np.ptp(inputs, axis=0) > 0]
    if not pairs or not varying.size:
        return 1.0

    def within(values: Array) -> float:
        centred = values - values.mean()
        squares, sums = centred @ centred, np.bincount(units, centred)
        return float(np.clip((sums @ sums - squares) / pairs * len(units) / (squares or 1), 0, 1))

    design = with_intercept(varying)
    residuals = targets - design @ least_squares(design, targets)
    return 1 + float(pairs) / len(units) * within(residuals) * min(map(within, varying.T))
