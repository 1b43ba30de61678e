"""Serial correlation: time scales, block lengths, and whether rows are ordered in time."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np

from nlsp_cli.core import Array

SHORTEST_RUN = 8  # the mean length of the runs in a grouped column
MOST_RUNS_PER_VALUE = 3
# A lag-one correlation counts if it is both too large for chance and large enough to matter.
STANDARD_ERRORS, LEAST_CORRELATION = 3, 0.15
NEARLY_SORTED = 0.9  # a target whose changes go one way this often was sorted, not observed so
NOTHING_LEFT = 1e-6  # of the target's variance: what remains of it is rounding
CURVE_DEGREE, ROWS_PER_DEGREE = 10, 6  # of the smooth curve in a sorted column


def autocorrelation(series: Array, lags: int) -> Array:
    """ρ₀ … ρ_lags, with the usual divisor N. Missing values add nothing. (N,) -> (lags + 1,)."""
    centred = np.nan_to_num(series - np.nanmean(series))
    length = 1 << (len(series) + lags).bit_length()
    covariance = np.fft.irfft(np.abs(np.fft.rfft(centred, length)) ** 2)[: lags + 1]
    return covariance / covariance[0] if covariance[0] > 0 else np.eye(1, lags + 1)[0]


def lag_one(series: Array) -> float:
    """ρ₁, with the (1 + 3ρ)/N that is lost to fitting the mean put back."""
    measured = autocorrelation(series, 1)[1]
    return float(min(measured + (1 + 3 * measured) / len(series), 1))


def until_zero(correlations: Array) -> Array:
    """ρ₀, ρ₁, … for as long as they stay positive. Estimates past that are mostly noise."""
    return np.asarray(correlations[np.logical_and.accumulate(correlations > 0)])


def integral_time_scale(correlations: Array) -> float:
    """τ = 1 + 2 Σ ρ_k, summed until ρ first reaches zero: the steps between independent values."""
    return float(2 * until_zero(correlations).sum() - 1)


def effective_observations(correlations: Array, window: int) -> float:
    """n / (1 + 2 Σ (1 - k/n) ρ_k): the independent values that a mean of n steps is worth."""
    lags = np.arange(1, min(window, len(correlations)))
    return float(window / max(1 + 2 * np.sum((1 - lags / window) * correlations[lags]), 1e-9))


def block_length(series: Array) -> float:
    """The circular bootstrap's block, (3N/2 · (G/S)²)^⅓ (Politis and White 2004; Patton 2009).

    G = Σ|k|ρ_k and S = Σρ_k under a flat-top window, twice as wide as the lag from which five
    correlations in a row are insignificant. At most 3√N and N/3.
    """
    rows = len(series)
    run = max(5, int(np.log10(rows)))
    widest = int(np.ceil(np.sqrt(rows))) + run
    correlations = autocorrelation(series, widest)
    quiet = np.abs(correlations[:-1]) < 2 * np.sqrt(np.log10(rows) / rows)
    starts = np.flatnonzero(np.lib.stride_tricks.sliding_window_view(quiet, run).all(axis=1))
    width = min(2 * int(starts[0]), widest) if len(starts) else widest
    lags = np.arange(1, width + 1)
    tapered = 2 * np.minimum(1, 2 * (1 - lags / width)) * correlations[lags]
    ratio = (lags @ tapered) / max(abs(1 + tapered.sum()), 1e-9)
    return float(min(np.cbrt(1.5 * rows * ratio**2), np.ceil(min(3 * np.sqrt(rows), rows / 3))))


def is_sorted(values: Array, share: float = 1.0) -> bool:
    """Whether at least `share` of the changes from row to row go the same way."""
    changes = np.diff(values)
    rises, falls = np.count_nonzero(changes > 0), np.count_nonzero(changes < 0)
    return bool(max(rises, falls) >= share * (rises + falls))


def is_grouped(values: Array) -> bool:
    """Whether equal values come together in a few long runs."""
    runs = np.count_nonzero(np.diff(values)) + 1
    return bool(
        1 < runs <= len(values) / SHORTEST_RUN
        and runs <= MOST_RUNS_PER_VALUE * len(np.unique(values))
    )


def is_serial(target: Array, columns: Iterable[Array]) -> bool:
    """Whether a row's target resembles the one before, beyond what sorting or grouping explains.

    Each grouped column has its runs' means taken from the target, and each sorted column a
    smooth curve. So have the factors of a design that is listed cell by cell. The rows are serial
    if the lag-one correlation survives all of these.
    """
    rows = len(target)

    def correlated(values: Array) -> bool:
        values = values - values.mean()
        if values @ values <= NOTHING_LEFT * rows * target.var():
            return False
        least = max(LEAST_CORRELATION, STANDARD_ERRORS / np.sqrt(rows))
        return bool(values[1:] @ values[:-1] > least * (values @ values))

    if not correlated(target) or is_sorted(target, NEARLY_SORTED) or is_grouped(target):
        return False
    columns = list(columns)
    if not correlated(_beyond_design(target, columns)):
        return False
    for column in columns:
        if is_grouped(column):
            explained = _means(np.r_[0, np.cumsum(np.diff(column) != 0)], target)
        elif is_sorted(column) and np.ptp(column) > 0:
            position = 2 * (column - column.min()) / np.ptp(column) - 1
            degree = min(CURVE_DEGREE, rows // ROWS_PER_DEGREE)
            basis = np.polynomial.chebyshev.chebvander(position, degree)
            explained = basis @ np.linalg.lstsq(basis, target)[0]
        else:
            continue
        if not correlated(target - explained):
            return False
    return True


def _beyond_design(target: Array, columns: list[Array]) -> Array:
    """What is left of the target by any crossed factors that the rows are listed by. -> (N,).

    With replicates the cells' means are taken out, and without them each pair of factors' means.
    """
    factors: list[Array] = []
    cell = np.zeros(len(target), int)
    for column in sorted(columns, key=lambda each: np.count_nonzero(np.diff(each))):
        levels, level = np.unique(column, return_inverse=True)
        crossed, cells = cell * len(levels) + level, (cell.max() + 1) * len(levels)
        in_turn = np.count_nonzero(np.diff(crossed)) + 1 == cells == len(np.unique(crossed))
        if in_turn and 1 < len(levels) < len(target):
            factors.append(level)
            cell = crossed
    if len(factors) < 2:
        return target
    if 2 * (cell.max() + 1) <= len(target):
        return np.asarray(target - _means(cell, target))
    if len(factors) > 2:
        factors = [
            first * (second.max() + 1) + second for first, second in combinations(factors, 2)
        ]
    for factor in factors:
        target = target - _means(factor, target)
    return target


def _means(sets: Array, values: Array) -> Array:
    """Each row's mean over its set. sets (N,), numbered from 0 with none left out."""
    return np.asarray((np.bincount(sets, values) / np.bincount(sets))[sets])
