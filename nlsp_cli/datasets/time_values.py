"""From the columns that state a time to a `Timeline`."""

import re

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.timeline import Timeline
from nlsp_cli.errors import InputError, listed
from nlsp_cli.reading import cells, dates
from nlsp_cli.reading.table import Column, Table, folded

DAY_OF_YEAR, QUARTER = r"doy|yday|jday|julian.*|day.?of.?year", r"quarter|qtr|q"
MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def is_within(column: Column, low: int, high: int) -> bool:
    values = column.values[column.present]
    return column.kind == "number" and bool(
        ((values >= low) & (values <= high) & (values % 1 == 0)).all()
    )


def are_years(values: Array) -> bool:
    return bool(np.fmin.reduce(values) >= 1000 and np.fmax.reduce(values) <= 2200)


def numbered_months(column: Column) -> Column:
    names = [level[:3].lower() for level in column.levels[:100]]
    if column.kind != "text" or len(column.levels) > 100 or not set(names) <= set(MONTH_NAMES):
        return column
    return Column(column.name, "number", column.by_level([MONTH_NAMES.index(n) + 1 for n in names]))


def clock_times(column: Column) -> Array | None:
    """Seconds after midnight, from a column of times of day."""
    if column.kind != "text" or not all(map(cells.CLOCK.fullmatch, column.levels)):
        return None
    numbers = []
    for level in column.levels:
        hour, minute, second, *_ = (*map(int, re.findall(r"\d+", level)), 0)
        if level[-1] in "mM":
            hour = hour % 12 + 12 * (level[-2] in "pP")
        numbers.append(3600.0 * hour + 60 * minute + second)
    return column.by_level(numbers)


def timeline_of(table: Table, columns: list[Column]) -> Timeline:
    names = tuple(column.checked().name for column in columns)
    first, *rest = columns
    if first.kind == "date" and not rest:
        return Timeline.of_seconds(first.values, names)
    if first.kind == "date" and len(rest) == 1 and (clock := time_of_day(rest[0])) is not None:
        return Timeline.of_seconds(first.values + clock, names)
    parts = [numbered_months(column) for column in columns]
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
    elif are_years(first.values):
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


def time_of_day(column: Column) -> Array | None:
    """Seconds after midnight, from clock times, hours, or numbers such as 1330."""
    if column.kind != "number":
        return clock_times(column)
    if np.fmax.reduce(column.values) <= 24:
        return 3600 * column.values
    hours, minutes = np.divmod(column.values, 100)
    return (
        3600 * hours + 60 * minutes
        if is_within(column, 0, 2400) and np.nanmax(minutes) < 60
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
