"""Rows that repeat each other, and an order of rows that is not the file's."""

from collections.abc import Sequence

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.reading.table import Column

# Limits. Equal rows are copies when there are this many times more pairs of them than chance would
# give. With fewer sets than this, they are the cells of a design, and none can be spared.
TIMES_CHANCE, FEWEST_SETS = 10, 8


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
