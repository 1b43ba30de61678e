"""Which columns give a table's time."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.time.timeline import LOOSE_SLACK, Timeline, label
from nlsp_cli.datasets.time.values import (
    DAY_OF_YEAR,
    QUARTER,
    YEAR,
    are_years,
    clock_times,
    is_within,
    numbered_months,
    time_of_day,
    timeline_of,
)
from nlsp_cli.errors import InputError, listed
from nlsp_cli.reading.options import Reading
from nlsp_cli.reading.table import EMPTY_ROWS, Column, Table, folded
from nlsp_cli.reading.values.dates import in_order

PART_NAMES = (
    YEAR,
    r"month|mon|mo|mm|måned|monat|maand|mois|mes",
    r"day|dy|dd|dag|tag|jour|d[ií]a",
    r"hour|hr|hh|time|uur|stunde|heure",
    r"minute|min|mm",
)
PART_RANGES = ((1000, 2200), (1, 12), (1, 31), (0, 24), (0, 59))
BIRTH_NAMES = r"(.*[ _.])?(dob|born|birth(day|date)?)([ _.].*)?"  # which date a person, not a row
MOSTLY_DATED = 0.8  # tuned on public tables: a column with fewer dates is of some event
TIME_NAMES = rf"{PART_NAMES[0]}|time|date|decimal[ _]?(date|year)"
DATE_NAMES = r"date(.?time)?|timestamp|time|datum"


@dataclass(frozen=True)
class FoundTime:
    timeline: Timeline | None = None
    rejection: str | None = None  # why a likely column was not taken
    repeat: str | None = None  # where the times first repeat, as they do with several stations


def find_time(table: Table, options: Reading, excluded: Collection[str] = ()) -> FoundTime:
    """The time that `--time` names, or else the one that the table plainly has."""
    if is_untimed(table, options):
        return FoundTime()
    if asked := table.time or options.time:
        timeline = timeline_of(table, table.several(asked, "--time"))
        if not timeline.present.any():
            raise InputError(f"--time: no row of {table.name} has all of {listed(asked)}.")
        return FoundTime(timeline, repeat=_repeat(table, timeline))
    columns = [column for column in table.columns if column.name not in excluded]
    repeating, rejection = [], None
    for candidate in _candidates(replace(table, columns=columns)) if columns else ():
        timeline = timeline_of(table, candidate)
        if not timeline.present.any():
            continue
        found = FoundTime(timeline, repeat=_repeat(table, timeline))
        if not found.repeat:
            return found
        # Dates repeat in a file of several stations. A `year` that repeats is an ordinary column.
        if len(candidate) > 1 or candidate[0].kind == "date":
            repeating.append((len(np.unique(timeline.values)), found))
        rejection = rejection or found.repeat
    if repeating:
        return max(repeating, key=lambda each: each[0])[1]  # the finest
    unread = next(
        (c for c in columns if c.kind == "text" and re.fullmatch(DATE_NAMES, folded(c.name))), None
    )
    if unread and not rejection:
        rejection = (
            f"{table.name}: {unread.levels[0]!r} in {unread.name!r} is not a known form of date. "
            "Give --date-format."
        )
    return FoundTime(None, rejection)


def is_untimed(table: Table, options: Reading) -> bool:
    asked = table.time or options.time or ()
    return [folded(name) for name in asked] == ["none"] and not table.named("none")


def counted_steps(table: Table, options: Reading) -> Timeline:
    """For a series without dates: a column that counts its steps, or else the order of the rows."""
    for column in (
        table.columns if len(table.columns) > 1 and not is_untimed(table, options) else ()
    ):
        if column.kind == "number" and re.fullmatch(
            f"{TIME_NAMES}|t|step|day", folded(column.name)
        ):
            timeline = Timeline(column.checked().values, (column.name,))
            if not len(timeline.repeated()) and in_order(column.values):
                return timeline
    gaps_above = np.searchsorted(table.skipped.get(EMPTY_ROWS, []), table.lines)
    return Timeline(np.arange(1.0, len(table) + 1) + gaps_above)


def _repeat(table: Table, timeline: Timeline) -> str | None:
    rows = timeline.repeated()
    if not len(rows):
        return None
    first, second = table.lines[rows]
    return (
        f"{table.name}: the time {label(timeline.values[rows[0]])} in "
        f"{listed(map(repr, timeline.columns))} is given twice, on lines {first} and {second}. "
        "Keep one row for each time; --where COLUMN=VALUE picks one station."
    )


def _candidates(table: Table) -> list[list[Column]]:
    """Sets of columns that may be the time, the likeliest first."""

    def named(pattern: str) -> Column | None:
        fits = re.compile(pattern).fullmatch
        matching = [column for column in table.columns if fits(folded(column.name))]
        # `MM` is the month and `mm`, further on, the minute.
        return matching[-1 if pattern == PART_NAMES[-1] else 0] if matching else None

    found: list[list[Column]] = []
    hour = next((column for column in table.columns if clock_times(column) is not None), None)
    if not hour and (by_name := named(PART_NAMES[3])) and time_of_day(by_name) is not None:
        hour = by_name
    for column in table.columns:
        if column.kind == "date" and _dates_rows(column):
            found += [[column], [column, hour]] if hour else [[column]]

    first = table.columns[0]
    parts = [named(pattern) for pattern in PART_NAMES] if table.has_header else table.columns[:4]
    month_names = next((c for c in table.columns if c.levels and numbered_months(c) is not c), None)
    taken: list[Column] = []
    for place, (part, (low, high)) in enumerate(zip(parts, PART_RANGES)):
        part = part or (month_names if place == 1 else None)
        short_year = place == 0 and part and folded(part.name) == "yy"
        if not part or any(part is other for other in taken):
            break
        if not is_within(numbered_months(part), 0 if short_year else low, high):
            break
        taken.append(part)
        # Without names, only a full run of months shows that the second column is the month.
        if len(taken) > 1 and (table.has_header or len(np.unique(taken[0].values)) < len(table)):
            found.append(list(taken))

    if len(taken) == len(PART_NAMES) and folded(taken[-1].name) != "min":  # which may be a minimum
        del found[-2]  # the minutes count, even if the hours alone tell the rows apart

    year, within = named(PART_NAMES[0]), named(f"{DAY_OF_YEAR}|{QUARTER}")
    if year and within and is_within(year, 1000, 2200) and is_within(within, 1, 366):
        found.append([year, within])
    by_name = named(TIME_NAMES)
    if by_name and by_name.kind == "number" and are_years(by_name.values):
        found.append([by_name])
    elif first.kind == "number" and _run_like_years(first.values[first.present]):
        found.append([first])
    return found


def _dates_rows(dates: Column) -> bool:
    stated = dates.present if dates.impossible is None else dates.present | dates.impossible
    mostly = bool(dates.fault or stated.mean() > MOSTLY_DATED)
    return mostly and not re.fullmatch(BIRTH_NAMES, folded(dates.name))


def _run_like_years(values: Array) -> bool:
    """Under any name or none: recent years in order, a year, a quarter or a month apart."""
    if len(values) < 3 or values.min() < 1500 or values.max() > 2101 or not in_order(values):
        return False
    return bool(
        np.isclose(np.median(np.abs(np.diff(values))), (1, 1 / 4, 1 / 12), LOOSE_SLACK).any()
    )
