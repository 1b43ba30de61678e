"""`--where`: the rows of one station, or of some months."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nlsp_cli.core import Array
from nlsp_cli.datasets.time_columns import find_time
from nlsp_cli.datasets.time_values import numbered_months
from nlsp_cli.errors import InputError, listed
from nlsp_cli.reading import cells
from nlsp_cli.reading.table import Column, Table, folded

TIME_PARTS = ("year", "month", "day", "hour")  # for which a table needs only a time


def keep_where(table: Table, conditions: dict[str, list[str]]) -> Table:
    """The rows that meet those conditions for which the table has a column."""
    for name, wanted in conditions.items():
        if folded(name) in map(folded, table.chosen):  # as a NetCDF file was opened
            continue
        column = table.find(name) or _part_of_time(table, folded(name))
        if column is None:
            continue
        kept = np.logical_or.reduce([_matches(column.checked(), v, table) for v in wanted])
        condition = f"--where {name}={','.join(wanted)}"
        table = table.without(~kept, condition).noting(
            f"{condition} keeps {kept.sum():,} of the {len(kept):,} rows of {table.name}."
        )
        table = replace(table, chosen=(*table.chosen, name))
    return table


def _part_of_time(table: Table, part: str) -> Column | None:
    timeline = find_time(table, table.options).timeline if part in TIME_PARTS else None
    if not timeline or not timeline.dated:
        return None
    moments = pd.DatetimeIndex(timeline.values.astype("datetime64[s]"))
    return Column(part, "number", np.array(getattr(moments, part), float))


def _matches(column: Column, wanted: str, table: Table) -> Array:
    """A mask of the rows with this value, which some row must have."""
    by_name = folded(wanted)[:3] in cells.MONTHS
    number = (
        cells.MONTHS.index(folded(wanted)[:3]) + 1 if by_name else pd.to_numeric(wanted, "coerce")
    )
    if column.kind == "date":  # 2020, 2020-03 or 2020-03-31
        written = np.datetime_as_string(column.values.astype("datetime64[s]"))
        rows = np.char.startswith(written, wanted.replace(" ", "T"))
    elif (column.kind == "text" and numbered_months(column) is column) or np.isnan(number):
        text = column.as_text()
        rows = text.by_level([folded(level) == folded(wanted) for level in text.levels]) == 1
    else:
        rows = numbered_months(column).values == number
    if not rows.any():
        present = column.take(column.present).as_text()
        levels = (present.levels[int(place)] for place in np.unique(present.values))
        has = (
            "Write a date as 2020, 2020-03 or 2020-03-31"
            if column.kind == "date"
            else f"It has {listed(levels)}"
        )
        raise InputError(f"--where: no row of {table.name} has {column.name} {wanted!r}. {has}.")
    return rows
