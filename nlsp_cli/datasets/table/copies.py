"""Rows that repeat each other, exactly or nearly, and an order of rows that is not the file's."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, islice

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.scaling import Scaler
from nlsp_cli.core.series.serial import autocorrelation
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.reading.table import Column

# Equal rows are copies when there are this many times more pairs of them than chance would give.
TIMES_CHANCE = 10
# With fewer sets than this, equal rows are the cells of a design, and none can be spared.
FEWEST_SETS = 8

# Near copies are sought in tables of up to this size, by a few of their continuous predictors.
MOST_ROWS, MOST_COLUMNS, FEWEST_VALUES = 20_000, 10, 20
PROBES, NEIGHBOURS = 100, 100
# Clusters show as a gap after a row's kth neighbour that is this many times the usual one. Smooth
# clouds of points, of any shape, stay under 1.5.
JUMP = 2.5
LARGEST_OVER_USUAL = 3  # among the sizes of clusters
LARGEST_SHARE = 0.3  # of the rows; more have run together into one cloud
# Two columns are one measurement if, sorted by either, the other has this lag-one correlation.
SAME_MEASUREMENT = 0.5
TRAITS_TIMES_CHANCE = 4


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


def shared_traits(columns: Sequence[Column], rows: Array) -> tuple[list[Column], Array] | None:
    """Two unrelated measurements that recur together, as a subject's height and weight do.

    -> the two, and a number for each set of rows that share them (N,).
    """
    recurring = [
        column
        for column in _measured(columns, rows)
        if len(np.unique(column.values[rows])) <= len(rows) / 2
    ]
    for pair in combinations(recurring, 2):
        ranks = content_ranks(pair, rows)
        distinct = rows[np.unique(ranks, return_index=True)[1]]
        if len(distinct) > len(rows) / 2 or np.bincount(ranks).max() > LARGEST_SHARE * len(rows):
            continue
        first, second = (column.values[distinct] for column in pair)
        follows = (second[np.argsort(first)], first[np.argsort(second)])
        if max(autocorrelation(each, 1)[1] for each in follows) >= SAME_MEASUREMENT:
            continue
        by_chance = np.prod([_share_equal(column.values[rows]) for column in pair])
        if _share_equal(ranks) > TRAITS_TIMES_CHANCE * by_chance:
            return list(pair), ranks
    return None


def _share_equal(values: Array) -> float:
    """The share of all pairs of rows that have the same value."""
    sizes = np.unique(values, return_counts=True)[1]
    return float(sizes @ (sizes - 1) / (len(values) * (len(values) - 1)))


def near_copies(
    columns: Sequence[Column], rows: Array, categories: Sequence[Array] = ()
) -> Array | None:
    """A number for each tight cluster of rows, if many rows lie in one. -> (N,).

    Repeated measurements of one subject look like this in a file that does not name the subject.

    categories: each (N,), numbered from 0. Their own clusters do not count.
    """
    measured = [column.values[rows] for column in _measured(columns, rows)]
    if len(measured) < 2:
        return None
    points, first, same = np.unique(
        np.column_stack(measured), axis=0, return_index=True, return_inverse=True
    )
    # Rounding puts points on a lattice, whose gaps would pass for those between clusters.
    rng = np.random.default_rng(0)
    steps = [np.diff(np.unique(values)).min() for values in measured]
    points = points + steps * rng.random(points.shape)
    for category in categories:
        level = category[first]
        sums = np.column_stack([np.bincount(level, values) for values in points.T])
        points -= sums[level] / np.bincount(level)[level, None]
    points = Scaler.of(points).apply(points)

    squares = (np.sum((points - point) ** 2, axis=1) for point in rng.permutation(points)[:PROBES])
    gaps = _gaps(np.sqrt([np.sort(each)[: NEIGHBOURS + 1] for each in squares]))
    by_size = gaps[:, : len(points) // FEWEST_SETS].mean(axis=0)
    if by_size.max() < JUMP:
        return None
    usual = int(by_size.argmax()) + 1
    for most in (LARGEST_OVER_USUAL * usual, usual):
        clusters = _clusters(points, usual, most)[same.ravel()]
        if np.bincount(clusters).max() <= LARGEST_SHARE * len(rows):
            return clusters
    return None


def _measured(columns: Sequence[Column], rows: Array) -> list[Column]:
    """The first few columns that hold many different numbers, and no gap."""
    if len(rows) > MOST_ROWS:
        return []
    numbers = (column for column in columns if column.kind == "number")
    return [
        column
        for column in islice(numbers, MOST_COLUMNS)
        if column.present[rows].all() and len(np.unique(column.values[rows])) >= FEWEST_VALUES
    ]


def _gaps(distances: Array) -> Array:
    """k·log(d[k+1] / d[k]) for each point's kth neighbour, over the mean of them all.

    In a smooth cloud of any density, these are exponential with the same mean for every k.
    distances: (P, K + 1), each point's own 0 first. -> (P, K - 1).
    """
    gaps = np.diff(np.log(distances[:, 1:])) * np.arange(1, distances.shape[1] - 1)
    return np.asarray(gaps / gaps.mean())


def _clusters(points: Array, usual: int, most: int) -> Array:
    """Join points that each lie inside the other's widest gap. (N, D) -> (N,).

    usual, most: how many neighbours lie inside that gap.
    """
    from scipy.sparse import coo_array, csgraph  # slow to import, and seldom needed
    from scipy.spatial import KDTree

    distances, near = KDTree(points).query(points, min(NEIGHBOURS + 1, len(points)))
    gaps = _gaps(distances)[:, : min(most, len(points) // FEWEST_SETS)]
    clear = gaps.max(axis=1) >= JUMP
    # Where most points are in clusters, the rest are in clusters that touch.
    inside = np.where(clear, gaps.argmax(axis=1) + 1, usual if clear.mean() > 0.5 else 0)
    point, place = np.nonzero(np.arange(near.shape[1]) <= inside[:, None])
    links = coo_array((np.ones(len(point)), (point, near[point, place])), (len(points),) * 2)
    return np.asarray(csgraph.connected_components(links.multiply(links.T), directed=False)[1])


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
