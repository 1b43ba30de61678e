"""Whether a table's rows are ordered in time, and which of them are held out."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.serial import is_grouped, is_serial
from nlsp_cli.datasets import selection
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.timeline import Timeline
from nlsp_cli.errors import InputError, listed
from nlsp_cli.reading.table import Column, Table, folded

TRAINING_MARKS = {"t", "true", "1", "train", "training", "yes", "y"}
TEST_MARKS = {"f", "false", "0", "test", "testing", "no", "n", "valid", "validation"}


@dataclass(frozen=True)
class Split:
    """Row numbers from 0, in order of time where there is one."""

    training: Array
    held: Array
    ordered: bool
    order_phrase: str


def split_rows(
    table: Table,
    params: TableParams,
    target: Column,
    timeline: Timeline | None,
    rows: Array,
    fraction: float,
) -> Split:
    """By `--split-column` if there is one, or else by holding out `fraction` of the rows."""
    if params.split_column:
        held = _marked_held(table.column(params.split_column, "--split-column"), table, rows)
        return Split(rows[~held], rows[held], *_order(table, params, target, timeline, rows[~held]))
    ordered, phrase = _order(table, params, target, timeline, rows)
    # Classes are numbered by appearance, so that their names play no part.
    classes = selection.levels_in(target, rows) if target.kind == "text" else ()
    values = selection.level_numbers(target, classes) if classes else target.values
    whole = Sample(rows, values[rows], len(classes), ordered)
    held = whole.hold_out(fraction, np.random.default_rng([params.seed, 2]))
    return Split(rows[~held], rows[held], ordered, phrase)


def _order(
    table: Table, params: TableParams, target: Column, timeline: Timeline | None, rows: Array
) -> tuple[bool, str]:
    if params.order != "auto":
        ordered, why = params.order == "time", "as asked"
    elif timeline:
        ordered, why = True, f"by {listed(timeline.columns)}"
    elif len(rows) < 3:
        ordered, why = False, "too few rows to tell"
    else:
        values = target.values[rows]
        others = (np.nan_to_num(c.values[rows]) for c in table.columns if c is not target)
        if target.kind == "text" and not is_grouped(values):
            values = (values == np.bincount(values.astype(int)).argmax()).astype(float)
        ordered = is_serial(values, others)
        why = (
            "the rows are serially correlated"
            if ordered
            else "no time column or serial correlation"
        )
    return ordered, f"{'ordered in time' if ordered else 'shuffled'} ({why})"


def _marked_held(column: Column, table: Table, rows: Array) -> Array:
    text = column.as_text()
    marks = np.array([folded(level) for level in text.levels])[text.values[rows].astype(int)]
    for row in np.flatnonzero(~np.isin(marks, list(TRAINING_MARKS | TEST_MARKS)))[:1]:
        raise InputError(
            f"--split-column: {table.name}, line {table.lines[rows[row]]}, column {column.name!r}: "
            f"{str(marks[row])!r} is none of T, true, 1, train, or F, false, 0, test."
        )
    return ~np.isin(marks, list(TRAINING_MARKS))
