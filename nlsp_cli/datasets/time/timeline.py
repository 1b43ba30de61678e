"""A record's times, and the even calendar that they lie on."""

import re
from calendar import isleap
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nlsp_cli.core import Array
from nlsp_cli.errors import InputError
from nlsp_cli.reading.table import Column
from nlsp_cli.reading.values.dates import DAYS_360

SECONDS = {"week": 604_800, "day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
YEAR_SECONDS = 31_556_952  # on average
MONTHS = {"year": 12, "quarter": 3, "month": 1}
STEPS: dict[str, Any] = {  # that `--step` can give
    "hour": np.timedelta64(60, "m"),
    "day": np.timedelta64(1, "D"),
    "week": np.timedelta64(7, "D"),
    "month": np.timedelta64(1, "M"),
    "year": np.timedelta64(1, "Y"),
}
EVERY_DAY = "1111111"  # from Monday
# The dates that a climate model's calendar lacks, once its days are laid on real ones.
NO_LEAP_DAY = ("02-29",)
MONTHS_OF_30 = ("02-29", "05-31", "07-31", "08-31", "10-31", "12-31")
SLACK = 0.15  # of a step, that a time may be off it. Derived from a weekly reading a day late
MOMENT = r"\d{8}|\d{4}(?:[-/]\d\d?(?:[-/]\d\d?(?:[ T]\d\d?(?::\d\d){0,2})?)?)?"
FEW = 0.1  # a limit on the share of the rows that may be exceptions to a record's rhythm


@dataclass(frozen=True)
class Timeline:
    """One time for each row: datetime64, as coarse as the record allows, or else plain numbers."""

    values: Array
    columns: tuple[str, ...] = ()
    offsets: Array | None = None  # seconds ahead of UTC, where summer time changes them
    days_360: bool = False
    seasons: bool = False  # whether each time is the middle month of three, such as DJF
    padding: int = 0  # rows without values, for dates such as 31 April
    closing: bool = False  # whether each time ends its step, as where hours run from 1 to 24

    @classmethod
    def of(cls, dates: Column, columns: tuple[str, ...]) -> "Timeline":
        moments = coarsest(np.round(dates.values).astype("M8[s]"))
        changing = dates.offsets is not None and len(np.unique(dates.offsets[dates.present])) > 1
        offsets = dates.offsets if changing else None
        return cls(moments, columns, offsets, dates.form == DAYS_360, closing=dates.closing)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Array) -> "Timeline":
        offsets = None if self.offsets is None else self.offsets[rows]
        return replace(self, values=self.values[rows], offsets=offsets)

    @property
    def elapsed(self) -> Array:
        """The times on a clock that does not jump: the hour that autumn repeats is told apart."""
        if self.offsets is None:
            return self.values
        return self.values - self.offsets.astype("m8[s]").astype("m8[m]")

    @property
    def within(self) -> Array:
        """A moment in each row's own step: hour 24 is of the day that it ends."""
        return self.values.astype("M8[s]") - np.timedelta64(self.closing, "s")

    @property
    def dated(self) -> bool:
        return self.values.dtype.kind == "M"

    @property
    def present(self) -> Array:
        return ~np.isnan(self.values)

    def span(self) -> str:
        return f"{label(np.nanmin(self.values))} to {label(np.nanmax(self.values))}"

    @property
    def repeats(self) -> bool:
        times = np.sort(self.elapsed, kind="stable")
        return bool((times[1:] == times[:-1]).any())


def coarsest(moments: Array, units: str = "YMDms") -> Array:
    """In the first unit in which they are all whole."""
    known = moments[~np.isnat(moments)]

    def is_whole(unit: str) -> bool:  # the first few rows rule out most units cheaply
        return all((part.astype(f"M8[{unit}]") == part).all() for part in (known[:100], known))

    return moments.astype(f"M8[{next(filter(is_whole, units))}]")


def moment_of(text: str) -> np.datetime64 | None:
    """A year, month, day or time as a flag gives it, in a unit as fine as the text."""
    if not re.fullmatch(MOMENT, text):
        return None
    parts = zip("--T::", re.findall(r"\d\d?", text[4:]))
    try:
        return np.datetime64(text[:4] + "".join(mark + part.zfill(2) for mark, part in parts))
    except ValueError:
        return None


def label(time: np.generic) -> str:
    return str(time).replace("T", " ") if isinstance(time, np.datetime64) else f"{time:.12g}"


@dataclass(frozen=True)
class Calendar:
    """Evenly spaced times from the first row's to the last's, and each row's place among them."""

    start: np.generic
    step: np.generic
    places: Array  # (N,), increasing
    weekdays: str = EVERY_DAY  # those that a daily record has
    lacking: tuple[str, ...] = ()  # the dates that none of its years has
    jumps: Array | None = None  # (T,), how far summer time has moved the clock since the start
    months: tuple[int, ...] = ()  # from 0: the only ones that `--where` keeps
    closing: bool = False  # as in `Timeline`

    @classmethod
    def of(cls, start: Any, step: np.generic, places: Array, timeline: Timeline) -> "Calendar":
        """timeline: of the rows that have these places. `start` is an `elapsed` time."""
        if timeline.offsets is not None:
            ahead = timeline.offsets.astype("m8[s]").astype("m8[m]")
            jumps = (ahead - ahead[0]).repeat(np.r_[np.diff(places), 1])
            return cls(start + ahead[0], step, places, jumps=jumps, closing=timeline.closing)
        calendar = cls(start, step, places)
        if calendar.step_name == "day":
            return calendar._on_its_days(timeline.days_360)
        return replace(calendar, closing=timeline.closing)

    @property
    def within(self) -> "Calendar":
        """With each time inside its own step: hour 24 is of the day that it ends."""
        if not self.closing:
            return self
        return replace(self, start=self.times[0] - np.timedelta64(1, "s"), closing=False)

    def _on_its_days(self, days_360: bool) -> "Calendar":
        """Without the days that the record never has, such as weekends, which are then no gaps."""
        days = self.times.astype("datetime64[D]")
        held = np.flatnonzero(np.bincount(self.places))  # stations share their places
        counts = np.bincount((days[held].astype(int) + 3) % 7, minlength=7)
        leap_days = np.isin(days, replace(self, lacking=NO_LEAP_DAY)._days(days[-1]).holidays)
        if days_360:
            calendar = replace(self, lacking=MONTHS_OF_30)
        elif np.count_nonzero(counts) in (5, 6) and len(held) > 10:
            calendar = replace(self, weekdays="".join("1" if n else "0" for n in counts))
        elif leap_days[held[:-1] + 1].sum() > 1 and not leap_days[held].any():
            calendar = replace(self, lacking=NO_LEAP_DAY)
        else:
            return self
        return replace(calendar, places=calendar.steps_before(days[self.places]))

    def in_months_of(self, places: Array) -> "Calendar":
        """On which a year or a season is whole if it has the months that these steps are in."""
        months = np.unique(self.within.times[places].astype("datetime64[M]").astype(int) % 12)
        return replace(self, months=tuple(months.tolist()))

    def __len__(self) -> int:
        return int(self.places[-1]) + 1

    @property
    def dated(self) -> bool:
        return isinstance(self.start, np.datetime64)

    @property
    def skips_days(self) -> bool:
        return self.weekdays != EVERY_DAY or bool(self.lacking)

    def _days(self, until: Any) -> np.busdaycalendar:
        first, last = (int(str(time)[:4]) for time in (self.start, until))
        years = range(first - 1, last + 2)
        lacking = [f"{year:04}-{day}" for year in years for day in self.lacking]
        real = [day for day in lacking if not day.endswith("02-29") or isleap(int(day[:4]))]
        return np.busdaycalendar(self.weekdays, np.array(real, "datetime64[D]"))

    def at(self, places: Array) -> Array:
        """The times of some steps, which may lie past the end."""
        if self.skips_days:
            day = self.start.astype("datetime64[D]")
            days = self._days(day + 2 * np.max(places, initial=0) * np.timedelta64(1, "D"))
            return np.busday_offset(day, places, busdaycal=days) + (self.start - day)
        times = self.start + places * self.step
        return times if self.jumps is None else times + self.jumps.take(places, mode="clip")

    def steps_before(self, moments: Array) -> Array:
        """How many steps from the start come before each moment; negative before the start."""
        if self.skips_days:
            days = moments.astype("datetime64[D]")
            start = self.start.astype("datetime64[D]")
            return np.busday_count(start, days, busdaycal=self._days(days.max()))
        if self.jumps is not None:
            moments = moments - self.jumps.take(np.searchsorted(self.times, moments), mode="clip")
        return np.ceil((moments - self.start) / self.step).astype(int)

    @cached_property
    def times(self) -> Array:
        return self.at(np.arange(len(self)))

    @property
    def step_name(self) -> str:
        """`day`, `3 hours`; `step` for plain numbers."""
        return duration(self.step).removeprefix("1 ") if self.dated else "step"

    @property
    def step_seconds(self) -> float:
        """Of a dated calendar, on average: months and skipped days make its steps unequal."""
        days_a_year = {NO_LEAP_DAY: 365, MONTHS_OF_30: 360}.get(self.lacking)
        if days_a_year:
            return YEAR_SECONDS / days_a_year
        return float(self.step.astype("m8[s]").astype(np.int64)) * 7 / self.weekdays.count("1")

    def count_until(self, text: str, flag: str) -> int:
        """How many steps lie up to the end of a year, a month, a date or a plain number."""
        if self.dated and (end := moment_of(text.strip().removesuffix(".0"))) is not None:
            return int(np.searchsorted(self.times.astype(end.dtype), end, side="right"))
        if not self.dated and not np.isnan(number := pd.to_numeric(text, errors="coerce")):
            return int(np.searchsorted(self.times, number, side="right"))
        example = label(self.times[len(self) * 4 // 5])
        raise InputError(f"{flag} {text!r} is not a time in this record. Write it like {example}.")


def duration(step: np.generic) -> str:
    if not isinstance(step, np.timedelta64):
        return f"{step:.6g}"
    by_month = np.datetime_data(step.dtype)[0] in "YM"
    amount = int(step.astype("timedelta64[M]" if by_month else "timedelta64[s]").astype(np.int64))
    unit, size = next(
        pair for pair in (MONTHS if by_month else SECONDS).items() if amount % pair[1] == 0
    )
    return f"1 {unit}" if amount == size else f"{amount // size} {unit}s"
