"""Which columns give a table's time."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from nlsp_cli.core import Array
from nlsp_cli.datasets.time import parts, questions
from nlsp_cli.datasets.time.laying import FoundTime, lay_out
from nlsp_cli.datasets.time.timeline import SLACK, Timeline
from nlsp_cli.datasets.time.values import YEAR, are_years, is_within, timeline_of
from nlsp_cli.errors import InputError, listed
from nlsp_cli.reading.options import Reading
from nlsp_cli.reading.table import EMPTY_ROWS, Column, Table, folded
from nlsp_cli.reading.values.dates import in_order

BIRTH_NAMES = r"(.*[ _.])?(dob|born|birth(day|date)?)([ _.].*)?"  # which date a person, not a row
MOSTLY_DATED = 0.8  # tuned on public tables: a column with fewer dates is of some event
TIME_NAMES = rf"{YEAR}|time|date|decimal[ _]?(date|year)"
STEP_NAMES = rf"{TIME_NAMES}|t|step|day"
TIME_PARTS = ("year", "month", "day", "hour", "table")
DATE_NAMES = r"date(.?time)?|timestamp|time|datum"


def find_time(table: Table, options: Reading, excluded: Collection[str] = ()) -> FoundTime:
    """The time that `--time` names, or else the one that the table plainly has."""
    if is_untimed(table, options):
        return FoundTime(table)
    if asked := table.time or options.time:
        timeline = timeline_of(table, table.several(asked, "--time"))
        if not timeline.present.any():
            raise InputError(f"--time: no row of {table.name} has all of {listed(asked)}.")
        return lay_out(table, timeline)
    columns = [column for column in table.columns if column.name not in excluded]
    repeating, rejection = [], None
    candidates = _candidates(replace(table, columns=columns)) if columns else []
    for candidate, following in pairwise([*candidates, []]):
        if len(following) > len(candidate) and _opens_with_repeats(candidate, following):
            continue  # which spares a long record the dates of its coarser parts
        timeline = timeline_of(table, candidate)
        if not timeline.present.any():
            continue
        if not timeline.repeats:
            return lay_out(table, timeline)
        # Dates repeat in a file of several stations. A `year` that repeats is an ordinary column.
        if len(candidate) > 1 or candidate[0].kind == "date":
            repeating.append(timeline)
        else:
            found = lay_out(table, timeline)
            rejection = found.repeat and f"{found.repeat} If that is the time, name it with --time."
    if repeating:
        return lay_out(table, max(repeating, key=lambda each: len(pd.unique(each.values))))
    unread = next(filter(_holds_unread_dates, columns), None)
    if unread and not rejection:
        example = unread.as_text().levels[0]
        rejection = (
            f"{table.name}: {example!r} in {unread.name!r} is not a known form of date. "
            "Give --date-format."
        )
    return FoundTime(table, rejection=rejection)


def _holds_unread_dates(column: Column) -> bool:
    if folded(column.name) == "date" and not column.fault and is_within(column, 10_000, 10**14):
        return True  # digits, as in 210408
    return column.kind == "text" and bool(re.fullmatch(DATE_NAMES, folded(column.name)))


def _opens_with_repeats(coarse: list[Column], fine: list[Column]) -> bool:
    """Whether the first two rows differ only in the parts that `fine` adds to `coarse`."""
    same = [len(set(column.values[:2])) == 1 for column in fine]
    extends = all(one is other for one, other in zip(coarse, fine))
    return extends and all(same[: len(coarse)]) and not all(same)


def why_undated(found: FoundTime) -> str:
    return found.rejection or (
        "Name its dates, or its year and month, with --time. If they are not read as such, give "
        "--date-format or --header-row."
    )


def is_untimed(table: Table, options: Reading) -> bool:
    asked = table.time or options.time or ()
    return [folded(name) for name in asked] == ["none"] and not table.named("none")


def counted_steps(table: Table, options: Reading) -> Timeline:
    """For a series without dates: a column that counts its steps, or else the order of the rows."""
    counts = len(table.columns) > 1 and not is_untimed(table, options)
    for column in table.columns if counts else ():
        if column.kind == "number" and re.fullmatch(STEP_NAMES, folded(column.name)):
            timeline = Timeline(column.checked().values, (column.name,))
            if not timeline.repeats and in_order(column.values):
                return timeline
    gaps_above = np.searchsorted(table.skipped.get(EMPTY_ROWS, []), table.lines)
    return Timeline(np.arange(1.0, len(table) + 1) + gaps_above)


def part_of_time(table: Table, part: str) -> Column | None:
    """What `--where` can choose by, in any table with dates, without a column for it."""
    if part not in TIME_PARTS or not (timeline := find_time(table, table.options).timeline).dated:
        return None
    if part == "table":
        return Column(part, "number", questions.table_numbers(table, timeline))
    moments = timeline.values.astype("M8[s]") if part == "hour" else timeline.within
    return Column(part, "number", np.array(getattr(pd.DatetimeIndex(moments), part), float))


def _candidates(table: Table) -> list[list[Column]]:
    """Sets of columns that may be the time, the likeliest first."""
    found: list[list[Column]] = []
    for column in table.columns:
        if column.kind == "date" and _dates_rows(column):
            found += [[column], *parts.with_clock(table, column)]
    found += parts.of_calendar(table)
    first, by_name = table.columns[0], parts.named(table, TIME_NAMES)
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
    return bool(np.isclose(np.median(np.abs(np.diff(values))), (1, 1 / 4, 1 / 12), SLACK).any())
