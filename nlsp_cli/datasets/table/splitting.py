"""The order and the groups of a table's rows, and which of them are held out."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.series.row_order import is_grouped, is_serial
from nlsp_cli.datasets import selection
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.table.copies import content_ranks
from nlsp_cli.datasets.table.groups import Groups, find_groups
from nlsp_cli.datasets.table.roles import Roles
from nlsp_cli.errors import InputError, listed
from nlsp_cli.reading.table import Column, Table, folded

TRAINING_MARKS = {"t", "true", "1", "train", "training", "yes", "y"}
TEST_MARKS = {"f", "false", "0", "test", "testing", "no", "n", "valid", "validation"}
STREAM = 2  # of random numbers, apart from those that generate data and fit


@dataclass(frozen=True)
class Split:
    """Row numbers from 0: in order of time, or else in an order that their values decide."""

    training: Array
    held: Array
    ordered: bool
    order_phrase: str
    groups: Groups | None
    group_of_row: Array | None  # over all the table's rows


def split_rows(
    table: Table, params: TableParams, roles: Roles, rows: Array, fraction: float
) -> Split:
    """By `--split-column` if there is one, or else by holding out `fraction` of the rows."""
    rows, ranks = _arranged(roles, rows)
    groups = _groups(table, params, roles, rows, ranks)
    group_of_row = None
    if groups:  # numbered by appearance, so that their names play no part
        group_of_row = np.zeros(len(table), int)
        group_of_row[rows] = np.unique(groups.numbers, return_index=True)[1][groups.numbers]

    marked = np.zeros(len(table), bool)
    if roles.marker:
        marked[rows] = _marked_held(roles.marker, table, rows)
    ordered, why = _order(table, params, roles, rows[~marked[rows]], group_of_row)
    if ordered and not roles.timeline:
        rows = np.sort(rows)
    held = marked[rows]
    if not roles.marker:
        target = roles.target
        classes = selection.levels_in(target, rows) if target.kind == "text" else ()
        values = selection.level_numbers(target, classes) if classes else target.values
        numbers = None if group_of_row is None else group_of_row[rows]
        whole = Sample(rows, values[rows], len(classes), ordered, groups=numbers)
        held = whole.hold_out(fraction, np.random.default_rng([params.seed, STREAM]))
    phrase = f"{'ordered in time' if ordered else 'shuffled'} ({why})"
    return Split(rows[~held], rows[held], ordered, phrase, groups, group_of_row)


def _arranged(roles: Roles, rows: Array) -> tuple[Array, Array]:
    """The rows in an order that is the same however the file is sorted, and their ranks.

    That is the order of time, and otherwise one fixed shuffle of the order of their values.
    """
    times = roles.timeline.values[rows] if roles.timeline else None
    if times is not None and (times[1:] > times[:-1]).all():
        return rows, np.arange(len(rows))
    ranks = content_ranks(roles.predictors, rows)
    order = np.argsort(content_ranks([roles.target], rows, ranks))
    if times is None:
        order = np.random.default_rng(0).permutation(order)
    else:
        order = order[np.argsort(times[order], kind="stable")]
    return rows[order], ranks[order]


def _groups(
    table: Table, params: TableParams, roles: Roles, rows: Array, ranks: Array
) -> Groups | None:
    if roles.group:
        return Groups.by_column(roles.group, rows)
    if params.group:  # it is "none"
        return None
    return find_groups(
        table.columns, roles.labels, roles.predictors, roles.target, roles.timeline, rows, ranks
    )


def _order(
    table: Table, params: TableParams, roles: Roles, rows: Array, group_of_row: Array | None
) -> tuple[bool, str]:
    """Whether the rows are to be split in order of time, and why."""
    if params.order != "auto":
        return params.order == "time", "as asked"
    if roles.timeline:
        if group_of_row is not None:
            groups = group_of_row[rows]
            if np.count_nonzero(np.diff(groups)) >= len(np.unique(groups)):
                return False, "the groups overlap in time"
        return True, f"by {listed(roles.timeline.columns)}"
    rows = np.sort(rows)
    if group_of_row is not None:  # a group's rows resemble each other whatever their order
        rows = rows[np.sort(np.unique(group_of_row[rows], return_index=True)[1])]
    if len(rows) < 3:
        return False, "too few rows to tell"
    target = roles.target
    values = target.values[rows]
    others = (np.nan_to_num(c.values[rows]) for c in table.columns if c is not target)
    if target.kind == "text" and not is_grouped(values):
        values = (values == np.bincount(values.astype(int)).argmax()).astype(float)
    if is_serial(values, others):
        return True, "the rows are serially correlated"
    return False, "no time column or serial correlation"


def _marked_held(column: Column, table: Table, rows: Array) -> Array:
    text = column.as_text()
    marks = np.array([folded(level) for level in text.levels])[text.values[rows].astype(int)]
    unknown = np.flatnonzero(~np.isin(marks, list(TRAINING_MARKS | TEST_MARKS)))
    if len(unknown):
        row = unknown[rows[unknown].argmin()]
        raise InputError(
            f"--split-column: {table.name}, line {table.lines[rows[row]]}, column {column.name!r}: "
            f"{str(marks[row])!r} is none of T, true, 1, train, or F, false, 0, test."
        )
    return ~np.isin(marks, list(TRAINING_MARKS))
