"""Whether undated rows are a series in time, or only look like one because they were sorted."""

from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np

from nlsp_cli.core import Array

SHORTEST_RUN = 8  # the mean length of the runs in a grouped column
MOST_RUNS_PER_VALUE = 3
# A lag-one correlation counts if it is both too large for chance and large enough to matter.
STANDARD_ERRORS, LEAST_CORRELATION = 3, 0.15
NEARLY_SORTED = 0.9  # a target whose changes go one way this often was sorted, not observed so
NOTHING_LEFT = 1e-6  # of the target's variance: what remains of it is rounding
MOST_GROUPINGS = 10  # each is tried with every other column
CURVE_DEGREE, ROWS_PER_DEGREE = 10, 6  # of the smooth curve in a sorted column


def is_sorted(values: Array, share: float = 1.0) -> bool:
    """Whether at least `share` of the changes from row to row go the same way."""
    changes = np.diff(values)
    rises, falls = np.count_nonzero(changes > 0), np.count_nonzero(changes < 0)
    return bool(max(rises, falls) >= share * (rises + falls))


def is_grouped(values: Array) -> bool:
    """Whether equal values come together in a few long runs."""
    runs = _runs(values)
    return bool(
        1 < runs <= len(values) / SHORTEST_RUN
        and runs <= MOST_RUNS_PER_VALUE * len(np.unique(values))
    )


def is_serial(target: Array, columns: Iterable[Array]) -> bool:
    """Whether a row's target resembles the one before, beyond what sorting or grouping explains.

    The rows are serial if the lag-one correlation survives each of the `_remainders`.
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
    return all(map(correlated, _remainders(target, list(columns))))


def _remainders(target: Array, columns: list[Array]) -> Iterator[Array]:
    """The target, less what each way of sorting the file would explain. -> (N,) each.

    A grouped column explains its runs' means. A column that is sorted, all through or within
    those runs, explains a smooth curve.
    """
    yield _beyond_design(target, columns)
    groupings = [np.r_[0, np.cumsum(np.diff(each) != 0)] for each in columns if is_grouped(each)]
    for run in [np.zeros(len(target), int), *groupings[:MOST_GROUPINGS]]:
        rest, within = target - _means(run, target), np.diff(run) == 0
        yield rest
        for column in columns:
            changes = np.diff(column)[within]
            if (changes > 0).any() == (changes < 0).any():
                continue
            position = 2 * (column - column.min()) / np.ptp(column) - 1
            degree = min(CURVE_DEGREE, len(target) // ROWS_PER_DEGREE)
            terms = np.polynomial.chebyshev.chebvander(position, degree).T
            basis = np.column_stack([term - _means(run, term) for term in terms])
            yield rest - basis @ np.linalg.lstsq(basis, rest)[0]


def _beyond_design(target: Array, columns: list[Array]) -> Array:
    """What is left of the target by any crossed factors that the rows are listed by. -> (N,).

    With replicates the cells' means are taken out, and without them each pair of factors' means.
    """
    factors: list[Array] = []
    cell = np.zeros(len(target), int)
    for column in sorted(columns, key=_runs):
        if not factors and _runs(column) > len(target) / 2:
            break  # nor can any later column be the outermost factor
        levels, level = np.unique(column, return_inverse=True)
        crossed, cells = cell * len(levels) + level, (cell.max() + 1) * len(levels)
        in_turn = _runs(crossed) == cells == len(np.unique(crossed))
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


def _runs(values: Array) -> int:
    return int(np.count_nonzero(np.diff(values))) + 1
