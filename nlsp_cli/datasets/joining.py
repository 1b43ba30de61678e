"""`--join`: another file's columns, matched on time. The finer record is averaged first."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd

from nlsp_cli.core import Array
from nlsp_cli.datasets.selection import why_not_predictor
from nlsp_cli.datasets.subsets import Condition
from nlsp_cli.datasets.time.averaging import AVERAGED_AWAY, averaged, stepped
from nlsp_cli.datasets.time.columns import find_time, why_undated
from nlsp_cli.datasets.time.laying import FoundTime
from nlsp_cli.datasets.time.timeline import SECONDS, SLACK, Calendar, Timeline
from nlsp_cli.datasets.time.windows import Windows
from nlsp_cli.errors import InputError
from nlsp_cli.reading.table import Column, Maps, Table
from nlsp_cli.reading.values.dates import seconds_of

UNITS = {"day": "D", "month": "M", "year": "Y"}  # the steps that any moment in them stands for


def join(
    table: Table,
    other: Table,
    prefix: str,
    months: Condition | None = None,
    step: str | None = None,
) -> Table:
    """Every row of `table` is kept. A name that both have gets the `prefix` in `other`.

    months: those that a mean over a year is to be made of.
    step: that of `--step`, which a file needs first if it has no calendar of its own. Without
        it, a mean needs every step.
    """
    main, extra = _timed(table, step), _timed(other, step)
    if extra.repeat:
        raise InputError(f"--join: {extra.repeat}")
    coverage = None if step else 1
    if pace := _pace(main):
        main = replace(main, spacing=None)
        extra = _timed(stepped(extra.table, pace, coverage, insist=False))
    elif _is_finer(main, extra):
        main = _averaged(main, extra, months, coverage)
    elif _is_finer(extra, main):
        extra = _averaged(extra, main, months, coverage)
    found = _matches(main, extra)
    if (found < 0).all():
        raise InputError(
            f"--join: no time of {table.name} ({main.timeline.span()}) is in {other.name} "
            f"({extra.timeline.span()})."
        )

    table, added = main.table, []
    # Among months, the mean of December to February belongs to January but is known a month later.
    monthly = extra.spacing is not None and extra.calendar.step_name == "month"
    delay = int(monthly and extra.timeline.seasons and not main.timeline.seasons)
    for column in extra.table.columns:
        if column.name not in extra.timeline.columns and column.aside != AVERAGED_AWAY:
            name = f"{prefix}_{column.name}" if table.named(column.name) else column.name
            if table.named(name):
                raise InputError(f"--join: there would be two columns called {name!r}.")
            values = np.where(found >= 0, column.values[found], np.nan)
            aside = why_not_predictor(column)
            own = replace(column.take(found), name=name, values=values, aside=aside, delay=delay)
            added.append(replace(own, joined=True, maps=_timed_maps(column, extra)))
    their_notes = (*extra.table.notes, *extra.notes, *extra.series_notes)
    notes = (
        *table.notes,
        *(f"{other.name}: {note}" for note in their_notes),
        f"Joined {other.name}: {np.sum(found >= 0):,} of {len(table):,} rows matched.",
    )
    checksum = hashlib.sha256(f"{table.checksum} {other.checksum}".encode()).hexdigest()
    # The added columns may hold dates or years too, so the time is pinned.
    columns, time = table.columns + added, main.timeline.columns
    chosen = (*table.chosen, *extra.table.chosen)
    if main.spacing and main.calendar.step_name in UNITS:
        pace = main.calendar.step_name
    answers = table.answers.model_copy(update=other.options.layout() | {"step": pace})
    table = replace(table, columns=columns, notes=notes, checksum=checksum, answers=answers)
    return replace(table, time=time, chosen=chosen)


def _timed(table: Table, step: str | None = None) -> FoundTime:
    found = find_time(table, table.options)
    if not found.timeline.dated:
        raise InputError(f"--join: {table.name} has no time to match on. {why_undated(found)}")
    if found.doubt:
        raise InputError(found.doubt)
    lacks_calendar = found.uneven or (found.repeat and not found.stations)
    return _timed(stepped(table, step)) if step and lacks_calendar else found


def _pace(main: FoundTime) -> str | None:
    """What each row stands for, where their spacing does not show it.

    A visit to a site stands for its day, and a row to predict for what the training rows did.
    """
    trained = main.table.answers.step
    if main.uneven:
        unit, _ = np.datetime_data(main.timeline.values.dtype)
        return trained or next((name for name in UNITS if UNITS[name] == unit), "hour")
    if trained and main.spacing and not main.spacing.exceeds(trained):
        return None
    return trained


def _matches(main: FoundTime, extra: FoundTime) -> Array:
    """For each of the main rows, the other file's row on the same step, or -1."""
    keys, their_keys, slack = _keys(main), _keys(extra), 0.0
    if (zone := _zone(main)) is not None and (their_zone := _zone(extra)) is not None:
        keys, their_keys = keys - zone, their_keys - their_zone
    if not main.spacing:
        keys = keys.astype(their_keys.dtype)
    if extra.spacing and not main.spacing:
        first, step = np.nanmin(their_keys), extra.calendar.step
        keys = first + np.floor((keys - first) / step) * step
    elif extra.spacing:  # a report at 00:53 is that of one o'clock
        slack = SLACK * extra.calendar.step_seconds
    theirs = np.flatnonzero(~np.isnat(their_keys))
    rows = pd.Series(theirs).groupby(seconds_of(their_keys[theirs])).first()
    wanted = np.nan_to_num(seconds_of(keys), nan=np.inf)
    return rows.reindex(wanted, method="nearest", tolerance=slack, fill_value=-1).to_numpy()


def _keys(found: FoundTime) -> Array:
    """Each row's step, as coarse as the record: all of March is `2020-03`. NaT if it has none."""
    if not found.spacing:
        return found.timeline.values
    calendar = found.calendar
    keys = np.full(len(found.table), "NaT", calendar.times.dtype)
    keys[found.rows] = calendar.times[calendar.places]
    unit = (UNITS | {"quarter": "M"}).get(calendar.step_name)
    return keys.astype(f"datetime64[{unit}]") if unit else keys


def _timed_maps(column: Column, found: FoundTime) -> Maps | None:
    """A field's maps at the start of their steps, wherever in a month the file stamps them."""
    if not column.maps:
        return None
    seconds, rows = np.full(len(column.maps.values), np.nan), column.present
    seconds[column.values[rows].astype(int)] = seconds_of(_keys(found))[rows]
    return replace(column.maps, seconds=seconds)


def _zone(found: FoundTime) -> Array | None:
    """How far each time is ahead of UTC, if the file says so and its steps are not whole days."""
    offsets = found.table.column(found.timeline.columns[0], "--time").offsets
    hourly = found.calendar.step_seconds < SECONDS["day"] if found.spacing else True
    return offsets.astype("timedelta64[s]") if hourly and offsets is not None else None


def _is_finer(one: FoundTime, other: FoundTime) -> bool:
    if not (one.spacing and other.spacing):
        return False
    return round(other.calendar.step_seconds / one.calendar.step_seconds) > 1


def _averaged(
    fine: FoundTime, coarse: FoundTime, months: Condition | None, coverage: float | None
) -> FoundTime:
    """Means over each step of the coarser record."""
    table, calendar, steps = fine.table, fine.calendar, coarse.calendar
    if fine.repeat:
        raise InputError(f"--join: {fine.repeat}")
    used, span = np.ones(len(fine.rows), bool), steps.step_name
    if months and steps.step_name == "year" and (in_months := months.rows(table)) is not None:
        used, span = in_months[fine.rows], f"calendar year's months of {months}"
        calendar = calendar.in_months_of(calendar.places[used])
        fine = replace(fine, table=replace(table, chosen=(*table.chosen, months.name)))
    windows = _windows(calendar, steps, coarse.timeline).of_steps(calendar.places[used])
    means = averaged(fine, fine.rows[used], windows, span, coverage)
    return _timed(replace(means, step=coarse.table.step))


def _windows(calendar: Calendar, steps: Calendar, coarse: Timeline) -> Windows:
    """The finer calendar cut at the coarser one's steps, each piece named by that step's time."""
    if steps.step_name in UNITS:
        return Windows.of(calendar, steps.step_name, "--join")
    ends = calendar.times[[0, -1]].astype(steps.start.dtype)
    first, last = np.floor((ends - steps.start) / steps.step).astype(int)
    edges = stamps = steps.start + np.arange(first - 1, last + 3) * steps.step
    if steps.step_name == "quarter":  # the calendar's quarter that holds the stamp; DJF for January
        months = stamps.astype("datetime64[M]")
        early = 1 if coarse.seasons else months[0].astype(int) % 3
        edges = months - np.timedelta64(early, "M")
    elif steps.closing:
        edges = stamps - steps.step
    return replace(Windows.between(calendar, edges), starts=stamps[:-1])
