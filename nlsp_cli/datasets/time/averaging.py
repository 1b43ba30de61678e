"""A table's rows averaged to a longer step, for `--step` and `--join`."""

from dataclasses import replace

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.selection import is_counter
from nlsp_cli.datasets.time.columns import find_time, why_undated
from nlsp_cli.datasets.time.laying import FoundTime
from nlsp_cli.datasets.time.windows import MONDAY, Windows
from nlsp_cli.errors import InputError, listed
from nlsp_cli.reading.table import Column, Table
from nlsp_cli.reading.values.dates import seconds_of

AVERAGED_AWAY = "averaged away"  # why a column without a mean is no predictor
# The share of its steps that a mean needs, as in the WMO's normals. A year must not lack a month.
COVERAGE, YEARS_COVERAGE = 0.8, 0.95


def stepped(table: Table, step: str, coverage: float | None = None, insist: bool = True) -> Table:
    """With one row for each hour, day, week, month or year.

    coverage: as in `averaged`. Uneven rows have no steps to count, so any will do.
    insist: whether it is a mistake if the rows have no dates, or a longer step already.
    """
    found = find_time(table, table.options)
    timeline = found.timeline
    if not timeline.dated:
        if not insist:
            return table
        raise InputError(f"--step: {table.name} has no dates to average by. {why_undated(found)}")
    if problem := found.doubt or (found.stations and found.repeat):
        raise InputError(problem)
    if found.spacing and not (found.uneven or found.repeat):
        calendar = found.calendar
        if calendar.step_name == step or (found.spacing.exceeds(step) and not insist):
            return table
        windows = Windows.of(calendar, step, "--step").of_steps(calendar.places)
        return replace(averaged(found, found.rows, windows, step, coverage), step=step)
    rows = np.flatnonzero(timeline.present)
    found = replace(found, series_notes=())  # every row counts
    shift = np.timedelta64(MONDAY if step == "week" else 0, "s")
    unit = {"hour": "h", "day": "D"}.get(step, step[0].upper())
    starts, numbers = np.unique(
        (timeline.within[rows] - shift).astype(f"M8[{unit}]"), return_inverse=True
    )
    windows = Windows(numbers, np.zeros(len(starts)), starts.astype("M8[s]") + shift)
    return replace(averaged(found, rows, windows, step, 0), step=step)


def averaged(
    found: FoundTime, rows: Array, windows: Windows, span: str, coverage: float | None
) -> Table:
    """A row for each window that has some. `windows` numbers the rows, and `span` names one.

    A mean needs `coverage` of its steps; by default most of those that its column usually has.
    Every column keeps its position, by which a flag may name it.
    """
    table, timeline = found.table, found.timeline
    kept, firsts, owners = np.unique(windows.number, return_index=True, return_inverse=True)
    starts, name = seconds_of(windows.starts[kept]), timeline.columns[0]
    columns, dropped, blank = [], [], np.zeros(len(kept), bool)
    share = (YEARS_COVERAGE if "year" in span else COVERAGE) if coverage is None else coverage
    for column in table.columns:
        values, first = column.values[rows], column.take(rows[firsts])
        present = np.isfinite(values)
        own = windows.paced(present, share) if coverage is None else windows
        whole = own.covered(present, share)[kept]
        if column.name == timeline.columns[0]:
            if column.kind != "date" and len(timeline.columns) > 1:
                name = "start" if table.named("time") else "time"
            form = column.form if column.kind == "date" else None
            new = Column(name, "date", starts, form=form, codes=column.codes, offsets=first.offsets)
        elif column.name in timeline.columns:
            new = replace(first, aside=AVERAGED_AWAY)
        elif column.maps:
            means = windows.reduce(column.maps.values[np.nan_to_num(values).astype(int)], present)
            maps = replace(column.maps, values=means[kept], seconds=starts)
            new = replace(first, values=np.where(whole, range(len(kept)), np.nan), maps=maps)
        elif column.kind == "number" and not is_counter(column):
            means = windows.means(values, present, column.period)[kept]
            blank |= ~whole & ~np.isnan(means)
            new = replace(first, values=np.where(whole, means, np.nan))
        elif np.array_equal(first.values[owners], values, equal_nan=True):
            new = first  # as a station's name is the same throughout each window
        else:
            new = Column(column.name, "empty", np.full(len(kept), np.nan), aside=AVERAGED_AWAY)
            dropped.append(column.name)
        columns.append(new)
    note = f"The numbers in {len(rows):,} rows were averaged over each {span}"
    if blank.any():
        note += f"; a mean needs {share:.0%} of its steps, so gaps leave {blank.sum():,} of the "
        note += f"{len(kept):,} blank in some column"
    note += f"; {listed(dropped)} cannot be averaged." if dropped else "."
    notes = (*table.notes, *found.notes, *found.series_notes, note)
    return replace(
        table, columns=columns, lines=table.lines[rows[firsts]], time=(name,), notes=notes
    )
