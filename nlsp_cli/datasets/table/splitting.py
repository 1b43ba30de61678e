"""The order and the groups of a table's rows, and which of them are held out."""

from dataclasses import dataclass, replace

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.table.copies import content_ranks
from nlsp_cli.datasets.table.groups import GroupFinder, Groups
from nlsp_cli.datasets.table.roles import Roles
from nlsp_cli.errors import InputError, listed
from nlsp_cli.inputs.categories import level_numbers, levels_in
from nlsp_cli.inputs.predictor import Rows
from nlsp_cli.reading.table import Column, Table, folded

TRAINING_MARKS = {"t", "true", "1", "train", "training", "yes", "y"}
TEST_MARKS = {"f", "false", "0", "test", "testing", "no", "n", "valid", "validation"}
STREAM = 2  # of random numbers, apart from those that generate data and fit


@dataclass(frozen=True)
class Split:
    """Row numbers from 0: in order of time, or else in an order that their values decide."""

    training: Array
    held: Array
    folds: Array | None  # of the training rows, if each is to be predicted out of fold
    ordered: bool
    order_phrase: str
    groups: Groups | None
    group_of_row: Array | None  # over all the table's rows

    @property
    def held_out_by(self) -> str:
        return "block" if self.ordered else self.groups.kind if self.groups else "row"


def split_rows(
    table: Table,
    params: TableParams,
    roles: Roles,
    rows: Array,
    fraction: float | None,
    count: int,
    test_table: Table | None = None,
) -> Split:
    """By `--split-column`; or by holding out `fraction`; or if that is None, into `count` folds."""
    rows, ranks = _arranged(roles, rows)
    held = _marked_held(roles.marker, table, rows) if roles.marker else np.zeros(len(rows), bool)
    if test_table or held.any():
        tested = (
            Rows(test_table, np.arange(len(test_table))) if test_table else Rows(table, rows[held])
        )
        roles = replace(roles, inferred=_with_new_levels(roles, rows[~held], tested))
    groups = _groups(GroupFinder(table, roles, rows, ~held, params.order), params, ranks)
    group_of_row = None
    if groups:  # numbered by appearance, so that their names play no part
        group_of_row = np.zeros(len(table), int)
        group_of_row[rows] = np.unique(groups.numbers, return_index=True)[1][groups.numbers]
    ordered, why = _order(params, roles, None if groups is None else groups.numbers[~held])
    if ordered and not roles.timeline:
        in_file = np.argsort(rows)
        rows, held = rows[in_file], held[in_file]
    folds = None
    if not roles.marker:
        target = roles.target
        classes = levels_in(target, rows) if target.kind == "text" else ()
        values = level_numbers(target, classes) if classes else target.values
        numbers = None if group_of_row is None else group_of_row[rows]
        whole = Sample(rows, values[rows], len(classes), ordered, groups=numbers)
        rng = np.random.default_rng([params.seed, STREAM])
        if fraction is not None:
            held = whole.hold_out(fraction, rng)
        elif groups and groups.measured and groups.kind != "group":
            folds = groups.numbers % count  # so that each is spread through the file or the map
        else:
            folds = whole.folds(count, rng)
    phrase = f"{'ordered in time' if ordered else 'not ordered in time'} ({why})"
    return Split(rows[~held], rows[held], folds, ordered, phrase, groups, group_of_row)


def _with_new_levels(roles: Roles, training: Array, tested: Rows) -> list[str]:
    """The categories that may be groups. One is not, if the user tests on levels of training."""
    names = []
    for column in roles.categories:
        if column.name in roles.inferred and (other := tested.table.named(column.name)):
            known = levels_in(column, training[column.present[training]])
            if np.isnan(level_numbers(other, known)[tested.numbers]).mean() > 0.5:
                names.append(column.name)
    return names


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


def _groups(finder: GroupFinder, params: TableParams, ranks: Array) -> Groups | None:
    roles = finder.roles
    if roles.group:
        return Groups.by_column(roles.group, finder.rows)
    if params.group or not finder.seen.any():  # it is "none"
        return None
    if roles.timeline:
        return finder.in_time(roles.timeline)
    return finder.undated(ranks)


def _order(params: TableParams, roles: Roles, groups: Array | None) -> tuple[bool, str]:
    """Whether the rows are to be split in order of time, and why. groups: in order of time."""
    if params.order != "auto":
        return params.order == "time", "as asked"
    if not roles.timeline:
        return (True, "for --memory") if params.memory else (False, "no time column")
    if groups is not None and np.count_nonzero(np.diff(groups)) >= len(np.unique(groups)):
        return False, "the groups overlap in time"
    return True, f"by {listed(roles.timeline.columns)}"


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
