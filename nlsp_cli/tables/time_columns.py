"""Which columns give a table's time, and the times that they give."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.serial import is_sorted
from nlsp_cli.errors import InputError, listed
from nlsp_cli.tables import cells, dates
from nlsp_cli.tables.options import Reading
from nlsp_cli.tables.table import Column, Table, folded
from nlsp_cli.tables.timeline import Timeline, label

PART_NAMES = (
    r"years?|yr|yyyy|yy|år|aar|jahr|jaar|ann[ée]e|año|anno|ano",
    r"month|mon|mo|mm|måned|monat|maand|mois|mes",
    r"day|dy|dd|dag|tag|jour|d[ií]a",
    r"hour|hr|hh|time|uur|stunde|heure",
    r"minute|min|mm",
)
TIME_NAMES = rf"{PART_NAMES[0]}|time|date|decimal[ _]?(date|year)"
DATE_NAMES = r"date(.?time)?|timestamp|time|datum"
DAY_OF_YEAR, QUARTER = r"doy|yday|jday|julian.*|day.?of.?year", r"quarter|qtr|q"
MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


@dataclass(frozen=True)
class FoundTime:
    timeline: Timeline | None = None
    rejection: str | None = None  # why a likely column was not taken


def find_time(table: Table, options: Reading, excluded: Collection[str] = ()) -> FoundTime:
    """The time that `--time` names, or else the one that the table plainly has."""
    if options.time:
        timeline = timeline_of(table, table.several(options.time, "--time"))
        if repeat := _repeat(table, timeline):
            raise InputError(repeat)
        return FoundTime(timeline)
    rejection, columns = None, [column for column in table.columns if column.name not in excluded]
    for candidate in _candidates(replace(table, columns=columns)) if columns else ():
        timeline = timeline_of(table, candidate)
        repeat = _repeat(table, timeline)
        if not repeat:
            return FoundTime(timeline)
        rejection = rejection or repeat
    unread = next(
        (c for c in columns if c.kind == "text" and re.fullmatch(DATE_NAMES, folded(c.name))), None
    )
    if unread and not rejection:
        rejection = (
            f"{table.name}: {unread.levels[0]!r} in {unread.name!r} is not a known form of date. "
            "Give --date-format."
        )
    return FoundTime(None, rejection)


def counted_steps(table: Table) -> Timeline:
    """For a series without dates: a column that counts its steps, or else the order of the rows."""
    for column in table.columns:
        if column.kind == "number" and re.fullmatch(
            f"{TIME_NAMES}|t|step|day", folded(column.name)
        ):
            timeline = Timeline(column.checked().values, (column.name,))
            if (
                not len(timeline.repeated())
                and is_sorted(column.values, 0.9)
                and len(table.columns) > 1
            ):
                return timeline
    return Timeline(
        np.arange(1.0, len(table) + 1) + np.searchsorted(table.hollow_lines, table.lines)
    )


def _repeat(table: Table, timeline: Timeline) -> str | None:
    rows = timeline.repeated()
    if not len(rows):
        return None
    first, second = table.lines[rows]
    return (
        f"{table.name}: the time {label(timeline.values[rows[0]])} in "
        f"{listed(map(repr, timeline.columns))} is given twice, on lines {first} and {second}. "
        "Keep one row for each time."
    )


def _candidates(table: Table) -> list[list[Column]]:
    """Sets of columns that may be the time, the likeliest first."""

    def named(pattern: str) -> Column | None:
        matching = [c for c in table.columns if re.fullmatch(pattern, folded(c.name))]
        # `MM` is the month and `mm`, further on, the minute.
        return matching[-(pattern == PART_NAMES[-1])] if matching else None

    found: list[list[Column]] = []
    hour = next((column for column in table.columns if _clock(column) is not None), None)
    hour = hour or next(
        (c for c in [named(PART_NAMES[3])] if c and _time_of_day(c) is not None), None
    )
    for column in table.columns:
        if column.kind == "date" and (column.fault or column.present.mean() > 0.8):
            found += [[column], [column, hour]] if hour else [[column]]

    first = table.columns[0]
    parts = [named(pattern) for pattern in PART_NAMES] if table.has_header else table.columns[:4]
    ranges = ((1000, 2200), (1, 12), (1, 31), (0, 24), (0, 59))
    taken: list[Column] = []
    for part, (low, high) in zip(parts, ranges):
        if (
            part is None
            or any(part is other for other in taken)
            or not _within(_numbered_months(part), low, high)
        ):
            break
        taken.append(part)
        # Without names, only a full run of months shows that the second column is the month.
        if len(taken) > 1 and (table.has_header or len(np.unique(taken[0].values)) < len(table)):
            found.append(list(taken))

    year, within = named(PART_NAMES[0]), named(f"{DAY_OF_YEAR}|{QUARTER}")
    if year and within and _within(year, 1000, 2200) and _within(within, 1, 366):
        found.append([year, within])
    by_name = named(TIME_NAMES)
    if by_name and by_name.kind == "number" and _are_years(by_name.values):
        found.append([by_name])
    elif first.kind == "number" and len(table) > 2 and _run_like_years(first.values[first.present]):
        found.append([first])
    return found


def _run_like_years(values: Array) -> bool:
    """Under any name or none: recent years in order, a year, a quarter or a month apart."""
    if len(values) < 3 or not (
        values.min() >= 1500 and values.max() <= 2101 and is_sorted(values, 0.9)
    ):
        return False
    steps = np.abs(np.diff(values))
    return any(np.mean(np.isclose(steps, step, rtol=0.1)) > 0.7 for step in (1, 1 / 4, 1 / 12))


def _within(column: Column, low: int, high: int) -> bool:
    values = column.values[column.present]
    return column.kind == "number" and bool(
        ((values >= low) & (values <= high) & (values % 1 == 0)).all()
    )


def _are_years(values: Array) -> bool:
    return bool(np.fmin.reduce(values) >= 1000 and np.fmax.reduce(values) <= 2200)


def _from_levels(column: Column, numbers: list[float]) -> Array:
    return np.array([*numbers, np.nan])[np.nan_to_num(column.values, nan=-1).astype(int)]


def _numbered_months(column: Column) -> Column:
    names = [level[:3].lower() for level in column.levels[:100]]
    if column.kind != "text" or len(column.levels) > 100 or not set(names) <= set(MONTH_NAMES):
        return column
    return Column(
        column.name, "number", _from_levels(column, [MONTH_NAMES.index(n) + 1 for n in names])
    )


def _clock(column: Column) -> Array | None:
    """Seconds after midnight, from a column of times of day."""
    if column.kind != "text" or not all(map(cells.CLOCK.fullmatch, column.levels)):
        return None
    numbers = []
    for level in column.levels:
        hour, minute, second, *_ = (*map(int, re.findall(r"\d+", level)), 0)
        if level[-1] in "mM":
            hour = hour % 12 + 12 * (level[-2] in "pP")
        numbers.append(3600.0 * hour + 60 * minute + second)
    return _from_levels(column, numbers)


def timeline_of(table: Table, columns: list[Column]) -> Timeline:
    names = tuple(column.checked().name for column in columns)
    first, *rest = columns
    if first.kind == "date" and not rest:
        return Timeline.of_seconds(first.values, names)
    if first.kind == "date" and len(rest) == 1 and (clock := _time_of_day(rest[0])) is not None:
        return Timeline.of_seconds(first.values + clock, names)
    parts = [_numbered_months(column) for column in columns]
    if len(parts) > 6 or any(part.kind != "number" for part in parts):
        raise InputError(
            f"--time: {listed(map(repr, names))} in {table.name} does not hold dates, years or "
            "year,month,day numbers. For dates in an unusual form, give --date-format."
        )
    if rest and np.fmax.reduce(first.values) < 100:
        raise InputError(
            f"--time: {first.name!r} must come first and hold years in full, such as 1998."
        )
    if rest:
        seconds = _from_columns(parts)
    elif _are_years(first.values):
        seconds = _from_years(first.values)
    else:
        return Timeline(first.values, names)
    complete = np.all([part.present for part in parts], axis=0)
    for row in np.flatnonzero(complete & np.isnan(seconds))[:1]:
        written = ", ".join(f"{part.name} {part.values[row]:.12g}" for part in parts)
        raise InputError(
            f"{table.name}, line {table.lines[row]}: there is no such date as {written}."
        )
    return Timeline.of_seconds(seconds, names)


def _time_of_day(column: Column) -> Array | None:
    """Seconds after midnight, from clock times, hours, or numbers such as 1330."""
    if column.kind != "number":
        return _clock(column)
    if np.fmax.reduce(column.values) <= 24:
        return 3600 * column.values
    hours, minutes = np.divmod(column.values, 100)
    return (
        3600 * hours + 60 * minutes
        if _within(column, 0, 2400) and np.nanmax(minutes) < 60
        else None
    )


def _from_columns(parts: list[Column]) -> Array:
    """A year, then a month and a day, or a day of the year, or a quarter; then any clock."""
    year, second, *rest = (part.values for part in parts)
    if re.fullmatch(QUARTER, folded(parts[1].name)):
        return dates.from_parts([year, 3 * second - 2, *rest])
    if not re.fullmatch(DAY_OF_YEAR, folded(parts[1].name)) and np.fmax.reduce(second) <= 53:
        return dates.from_parts([year, second, *rest])
    ones = np.ones_like(year)
    seconds = dates.from_parts([year, ones, ones, *rest[:3]]) + 86400 * (second - 1)
    return np.where((second >= 1) & (second <= 366), seconds, np.nan)


def _from_years(years: Array) -> Array:
    """Fractional years, read at the record's own spacing: 1700.5 among years is the year 1700."""
    whole, fraction = np.divmod(years, 1)
    distinct = np.unique(years[np.isfinite(years)])
    spacing = float(np.median(np.diff(distinct))) if len(distinct) > 1 else 1.0
    if spacing > 0.07:
        months_each = min((1, 2, 3, 4, 6, 12), key=lambda months: abs(months - 12 * spacing))
        # The margin lets 1958.08, rounded down from the first of February, be February.
        month = np.minimum((12 * fraction + 0.1) // months_each * months_each, 12 - months_each)
        return dates.from_parts([whole, month + 1])
    start, end = (dates.from_parts([year, np.ones_like(year)]) for year in (whole, whole + 1))
    unit = 86400 if spacing > 0.002 else 3600 if spacing > 1e-4 else 1
    return start + (fraction * (end - start) / unit + 0.25) // 1 * unit
