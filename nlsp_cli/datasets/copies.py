"""Rows that repeat each other, exactly or nearly, and an order of rows that is not the file's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.scaling import Scaler
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.reading.table import Column

# Equal rows are copies when there are this many times more pairs of them than chance would give.
TIMES_CHANCE = 10
# With fewer sets than this, equal rows are the cells of a design, and none can be spared.
FEWEST_SETS = 8

# Near copies are sought in tables of up to this size, by a few of their continuous predictors.
MOST_ROWS, MOST_COLUMNS, FEWEST_VALUES = 20_000, 10, 20
PROBES, NEIGHBOURS = 60, 100
# They show as a jump of this ratio in the distances from a typical row to its neighbours.
JUMP = 2.5


def content_ranks(columns: Sequence[Column], rows: Array, ranks: Array | None = None) -> Array:
    """How many of the rows sort before each one by these columns. Equal rows share a rank. -> (N,).

    ranks: those by earlier columns, of which these only break the ties.
    """
    ranks = np.zeros(len(rows), int) if ranks is None else ranks.copy()
    for column in columns:
        tied = np.flatnonzero(np.bincount(ranks)[ranks] > 1)
        if not len(tied):
            break
        values = _sortable(column)[rows[tied]]
        order = np.argsort(values)
        # One sort of whole numbers is several times faster than a stable sort by rank.
        old_ranks, places = np.divmod(
            np.sort(ranks[tied[order]] * len(tied) + np.arange(len(tied))), len(tied)
        )
        order = order[places]
        tied, values = tied[order], values[order]
        new_rank = np.r_[True, np.diff(old_ranks) != 0]
        new_value = new_rank | np.r_[True, values[1:] != values[:-1]]
        ranks[tied] = old_ranks + _run_starts(new_value) - _run_starts(new_rank)
    return ranks


def _sortable(column: Column) -> Array:
    """Texts by the alphabet, since their numbers follow the file's order. Gaps come last."""
    values = column.values
    if column.kind == "text":
        values = column.by_level(np.argsort(np.argsort(column.levels)).tolist())
    return np.where(np.isnan(values), np.inf, values)


def _run_starts(begins: Array) -> Array:
    """Where each row's run began, from a mask of the beginnings. (N,) -> (N,)."""
    return np.maximum.accumulate(np.where(begins, np.arange(len(begins)), 0))


def exact_copies(columns: Sequence[Column], rows: Array, ranks: Array) -> Array | None:
    """A number for each set of equal rows, if they are too many to be equal by chance. -> (N,).

    ranks: the rows' `content_ranks` by these columns.
    """
    sizes = np.bincount(ranks)
    if sizes.max() < 2 or np.count_nonzero(sizes) < FEWEST_SETS:
        return None
    sizes[sizes > len(rows) / FEWEST_SETS] = 1  # a common state, such as all zeros, is no copy
    distinct = rows[np.unique(ranks, return_index=True)[1]]
    by_chance = len(rows) * (len(rows) - 1) / 2
    pairs = sizes @ (sizes - 1) / 2
    for column in columns:
        shares = np.unique(column.values[distinct], return_counts=True)[1] / len(distinct)
        by_chance *= float(shares @ shares)
        if pairs > TIMES_CHANCE * by_chance:
            return np.where(sizes[ranks] > 1, ranks, len(rows) + np.arange(len(rows)))
    return None


def near_copies(columns: Sequence[Column], rows: Array) -> Array | None:
    """A number for each tight cluster of rows, if most rows lie in one. -> (N,).

    Repeated measurements of one subject look like this in a file that does not name the subject.
    """
    if len(rows) > MOST_ROWS:
        return None
    measured = [column.values[rows] for column in columns[:MOST_COLUMNS] if column.kind == "number"]
    measured = [v for v in measured if len(np.unique(v)) >= FEWEST_VALUES and np.isfinite(v).all()]
    if len(measured) < 2:
        return None
    points = np.column_stack(measured)
    points = Scaler.of(points).apply(points)
    radius = _cluster_radius(points)
    if radius is None:
        return None

    from scipy.sparse import coo_array, csgraph  # slow to import, and seldom needed
    from scipy.spatial import KDTree

    points, same = np.unique(points, axis=0, return_inverse=True)
    distances, near = KDTree(points).query(points, min(NEIGHBOURS, len(points)))
    first, place = np.nonzero(distances <= radius)
    links = coo_array((np.ones(len(first)), (first, near[first, place])), (len(points),) * 2)
    clusters = csgraph.connected_components(links, directed=False)[1][same.ravel()]
    return clusters if np.bincount(clusters).max() <= len(rows) / FEWEST_SETS else None


def _cluster_radius(points: Array) -> float | None:
    """A distance within the jump from a row's own cluster to the next, if most rows show one."""
    jumps, radii = [], []
    for point in points[:PROBES]:
        offsets = points - point
        squares = np.einsum("nd,nd->n", offsets, offsets)
        nearest = np.sqrt(np.sort(squares[squares > 0])[:NEIGHBOURS])
        place = int(np.argmax(nearest[1:] / nearest[:-1]))
        jumps.append(nearest[place + 1] / nearest[place])
        radii.append(np.sqrt(nearest[place + 1] * nearest[place]))
    return float(np.median(radii)) if np.median(jumps) >= JUMP else None


def merged_copies(sample: Sample) -> Sample:
    """Equal rows as one row with their total weight, so that no split separates them.

    A row given twice and a row of weight 2 then come to the same sample, in the same order. Rows
    are left alone if they are ordered or grouped, or if they are the cells of a design: a few
    sets of inputs, or inputs that recur with different targets.
    """
    if sample.ordered or sample.groups is not None:
        return sample
    if sample.weights is None and len(np.unique(sample.inputs[:, 0])) == len(sample):
        return sample  # the usual case, found quickly
    rows = np.ascontiguousarray(sample.inputs)
    as_bytes = rows.view(np.dtype((np.void, rows[0].nbytes))).ravel()
    _, first, same = np.unique(as_bytes, return_index=True, return_inverse=True)
    nothing_to_merge = sample.weights is None and len(first) == len(sample)
    is_design = len(first) < FEWEST_SETS or (sample.targets != sample.targets[first][same]).any()
    if nothing_to_merge or is_design:
        return sample
    return replace(sample[first], weights=np.bincount(same, sample.counts))
