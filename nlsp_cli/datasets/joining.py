"""`--join`: another file's columns, matched on time. The finer record is averaged first."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nlsp_cli.core import Array
from nlsp_cli.datasets.selection import why_not_predictor
from nlsp_cli.datasets.subsets import Condition
from nlsp_cli.datasets.time.columns import find_time
from nlsp_cli.datasets.time.timeline import SECONDS, Calendar, Timeline
from nlsp_cli.datasets.time.windows import Windows
from nlsp_cli.errors import InputError
from nlsp_cli.reading.table import Column, Table
from nlsp_cli.reading.values.dates import seconds_of


@dataclass(frozen=True)
class Timed:
    """A table, and the calendar of its distinct times; None if it has only one."""

    table: Table
    timeline: Timeline
    calendar: Calendar | None
    places: Array  # (N,), each row's on the calendar; -1 without a time
    repeat: str | None

    @classmethod
    def of(cls, table: Table) -> "Timed":
        found = find_time(table, table.options)
        timeline = found.timeline
        if not timeline or not timeline.dated:
            cause = found.rejection or "It needs dates, years, or year and month columns."
            raise InputError(f"--join: {table.name} has no time to match on. {cause}")
        rows = np.flatnonzero(timeline.present)
        _, firsts, ranks = np.unique(timeline.elapsed[rows], return_index=True, return_inverse=True)
        places, calendar = np.full(len(table), -1), None
        if len(firsts) > 1:
            calendar = Calendar.of(timeline[rows[firsts]], table.lines[rows[firsts]], table.name)
            places[rows] = calendar.places[ranks]
        return cls(table, timeline, calendar, places, found.repeat)

    @property
    def zone(self) -> Array | None:
        """How far each time is ahead of UTC, if the file says so and has several rows a day."""
        offsets = self.table.column(self.timeline.columns[0], "--time").offsets
        hourly = self.calendar is not None and self.calendar.step_seconds < SECONDS["day"]
        return offsets.astype("timedelta64[s]") if hourly and offsets is not None else None

    def keys(self) -> Array:
        """Each row's time, as coarse as the record's step: all of March is `2020-03`."""
        times = self.timeline.values
        if self.calendar is None:
            return times
        unit = {"day": "D", "month": "M", "quarter": "M", "year": "Y"}.get(self.calendar.step_name)
        return times.astype(f"datetime64[{unit}]") if unit else times


def join(table: Table, other: Table, prefix: str, months: Condition | None = None) -> Table:
    """Every row of `table` is kept. A name that both have gets the `prefix` in `other`.

    months: those that a mean over a year is to be made of.
    """
    main, extra = Timed.of(table), Timed.of(other)
    if extra.repeat:
        raise InputError(f"--join: {extra.repeat}")
    if _is_finer(main, extra):
        main = _averaged(main, extra, months)
    elif _is_finer(extra, main):
        extra = _averaged(extra, main, months)
    keys, their_keys = main.keys(), extra.keys()
    if main.zone is not None and extra.zone is not None:
        keys, their_keys = keys - main.zone, their_keys - extra.zone
    elif main.calendar is None:
        keys = keys.astype(their_keys.dtype)
    theirs = np.flatnonzero(extra.timeline.present)
    index = pd.Series(theirs, seconds_of(their_keys[theirs]))
    found = index[~index.index.duplicated()].reindex(seconds_of(keys), fill_value=-1).to_numpy()
    if (found < 0).all():
        raise InputError(
            f"--join: no time of {table.name} ({main.timeline.span()}) is in {other.name} "
            f"({extra.timeline.span()})."
        )

    table, added = main.table, []
    # Among months, the mean of December to February belongs to January but is known a month later.
    monthly = extra.calendar is not None and extra.calendar.step_name == "month"
    delay = int(monthly and extra.timeline.seasons and not main.timeline.seasons)
    for column in extra.table.columns:
        if column.name not in extra.timeline.columns:
            name = f"{prefix}_{column.name}" if table.named(column.name) else column.name
            if table.named(name):
                raise InputError(f"--join: there would be two columns called {name!r}.")
            values = np.where(found >= 0, column.values[found], np.nan)
            aside = why_not_predictor(column)
            own = replace(column.take(found), name=name, values=values, aside=aside, delay=delay)
            added.append(replace(own, joined=True))
    notes = (
        *table.notes,
        *(f"{other.name}: {note}" for note in extra.table.notes),
        f"Joined {other.name}: {np.sum(found >= 0):,} of {len(table):,} rows matched.",
    )
    checksum = hashlib.sha256(f"{table.checksum} {other.checksum}".encode()).hexdigest()
    # The added columns may hold dates or years too, so the time is pinned.
    columns, time = table.columns + added, main.timeline.columns
    chosen = (*table.chosen, *extra.table.chosen)
    return replace(table, columns=columns, notes=notes, checksum=checksum, time=time, chosen=chosen)


def _is_finer(one: Timed, other: Timed) -> bool:
    if one.calendar is None or other.calendar is None:
        return False
    return round(other.calendar.step_seconds / one.calendar.step_seconds) > 1


def _averaged(fine: Timed, coarse: Timed, months: Condition | None) -> Timed:
    """Means over each step of the coarser record, where all its finer steps have a value."""
    table, calendar, steps = fine.table, fine.calendar, coarse.calendar
    assert calendar
    assert steps
    if fine.repeat:
        raise InputError(f"--join: {fine.repeat}")
    used, span = fine.places >= 0, f"each whole {steps.step_name}"
    if months and steps.step_name == "year" and (in_months := months.rows(table)) is not None:
        used, span = used & in_months, f"the months of {months} in each calendar year"
        calendar = calendar.in_months_of(fine.places[used])
        table = replace(table, chosen=(*table.chosen, months.name))
    windows, stamps = _windows(calendar, steps, coarse.timeline)
    rows = np.flatnonzero(used)
    numbers = windows.number[fine.places[rows]]
    kept, firsts = np.unique(numbers, return_index=True)
    time = fine.timeline.columns[0] if len(fine.timeline.columns) == 1 else "time"
    columns = [Column(time, "date", seconds_of(stamps[kept]))]
    for column in table.columns:
        if column.name in fine.timeline.columns or column.kind != "number":
            continue
        values = np.full(len(calendar), np.nan)
        values[fine.places[rows]] = column.values[rows]
        present = np.isfinite(values)
        means = windows.reduce(values[:, None], present)[:, 0]
        means[~windows.covered(present, share=1)] = np.nan
        columns.append(replace(column, values=means[kept]))
    note = f"The numbers in {len(rows):,} rows were averaged over {span}."
    lines = table.lines[rows[firsts]]
    return Timed.of(replace(table, columns=columns, lines=lines, time=(time,)).noting(note))


def _windows(calendar: Calendar, steps: Calendar, coarse: Timeline) -> tuple[Windows, Array]:
    """The finer calendar cut at the coarser one's steps, and the time that names each piece."""
    if steps.step_name in ("day", "month", "year"):
        windows = Windows.of(calendar, steps.step_name, "--join")
        return windows, windows.starts
    ends = calendar.times[[0, -1]].astype(steps.start.dtype)
    first, last = np.floor((ends - steps.start) / steps.step).astype(int)
    edges = stamps = steps.start + np.arange(first - 1, last + 3) * steps.step
    if steps.step_name == "quarter":  # the calendar's quarter that holds the stamp; DJF for January
        months = stamps.astype("datetime64[M]")
        early = 1 if coarse.seasons else months[0].astype(int) % 3
        edges = months - np.timedelta64(early, "M")
    return Windows.between(calendar, edges), stamps[:-1]
