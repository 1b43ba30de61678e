"""A record's times, and the even calendar that they lie on."""

import re
from calendar import isleap
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.errors import InputError
from nlsp_cli.reading.table import Column
from nlsp_cli.reading.values.dates import DAYS_360

MOST_STEPS = 10_000_000  # a limit
SECONDS = {"week": 604_800, "day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
YEAR_SECONDS = 31_556_952  # on average
MONTHS = {"year": 12, "quarter": 3, "month": 1}
EVERY_DAY = "1111111"  # from Monday
# The dates that a climate model's calendar lacks, once its days are laid on real ones.
NO_LEAP_DAY = ("02-29",)
MONTHS_OF_30 = ("02-29", "05-31", "07-31", "08-31", "10-31", "12-31")
STEP_SLACK = 0.02  # a limit on how far a time may be off its step, as a share of the step
LOOSE_SLACK = 0.15  # the same for a weekly reading that is a day late, or a rounded decimal year


@dataclass(frozen=True)
class Timeline:
    """One time for each row: datetime64, as coarse as the record allows, or else plain numbers."""

    values: Array
    columns: tuple[str, ...] = ()
    offsets: Array | None = None  # seconds ahead of UTC, where summer time changes them
    days_360: bool = False
    seasons: bool = False  # whether each time is the middle month of three, such as DJF
    padding: int = 0  # rows without values, for dates such as 31 April

    @classmethod
    def of(cls, dates: Column, columns: tuple[str, ...]) -> "Timeline":
        moments = np.floor(dates.values).astype("datetime64[s]")
        known = moments[dates.present]

        def is_whole(unit: str) -> bool:  # the first few rows rule out most units cheaply
            return all((part.astype(f"M8[{unit}]") == part).all() for part in (known[:100], known))

        changing = dates.offsets is not None and len(np.unique(dates.offsets[dates.present])) > 1
        return cls(
            moments.astype(f"datetime64[{next(filter(is_whole, 'YMDms'))}]"),
            columns,
            dates.offsets if changing else None,
            dates.form == DAYS_360,
        )

    def __getitem__(self, rows: Array) -> "Timeline":
        offsets = None if self.offsets is None else self.offsets[rows]
        return replace(self, values=self.values[rows], offsets=offsets)

    @property
    def elapsed(self) -> Array:
        """The times on a clock that does not jump: the hour that autumn repeats is told apart."""
        return self.values if self.offsets is None else self.values - self.offsets.astype("m8[s]")

    @property
    def dated(self) -> bool:
        return self.values.dtype.kind == "M"

    @property
    def present(self) -> Array:
        return ~np.isnan(self.values)

    def span(self) -> str:
        return f"{label(np.nanmin(self.values))} to {label(np.nanmax(self.values))}"

    def repeated(self) -> Array:
        """The first two rows that share a time, or nothing."""
        times = self.elapsed
        order = np.argsort(times, kind="stable")
        twins = np.flatnonzero(times[order][1:] == times[order][:-1])
        return order[twins[0] : twins[0] + 2] if len(twins) else twins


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

    @classmethod
    def of(cls, timeline: Timeline, lines: Array, file: str) -> "Calendar":
        """From sorted, distinct times. The step is their commonest spacing."""
        times, jumps = timeline.values, None
        if len(times) < 2:
            raise InputError(f"{file} has too few rows for a series: {len(times)}.")
        if timeline.offsets is not None:
            # Readings follow either the wall clock or the time that has passed.
            moved = (timeline.offsets - timeline.offsets[0]).astype("m8[s]").astype("m8[m]")
            if _spacing(times - moved)[1] > _spacing(times)[1]:
                times, jumps = times - moved, moved
        if timeline.dated and jumps is None:
            times = _coarsened(times)
        step = _spacing(times)[0]
        multiples = np.diff(times) / step
        weekly = times.dtype == "datetime64[D]" and step >= np.timedelta64(7, "D")
        slack = LOOSE_SLACK if weekly else STEP_SLACK
        uneven = (np.abs(multiples - np.round(multiples)) > slack) | (multiples < 0.5)
        if uneven.any():
            row = int(uneven.argmax()) + 1
            raise InputError(
                f"{file}, line {lines[row]}: the times are irregular. "
                f"{label(timeline.values[row])} is not a whole number of steps "
                f"({_duration(step)}) after {label(timeline.values[row - 1])}. Give evenly spaced "
                "times, with gaps if need be, or --time none."
            )
        if multiples.sum() > MOST_STEPS:
            raise InputError(
                f"{file} spans {timeline.span()} in steps of {_duration(step)}, past the limit "
                f"of {MOST_STEPS:,} steps. Is one time wrong?"
            )
        places = np.r_[0, np.cumsum(np.round(multiples))].astype(int)
        if jumps is not None:
            return cls(times[0], step, places, jumps=jumps.repeat(np.r_[np.diff(places), 1]))
        calendar = cls(times[0], step, places)
        return calendar._on_its_days(timeline.days_360) if calendar.step_name == "day" else calendar

    def _on_its_days(self, days_360: bool) -> "Calendar":
        """Without the days that the record never has, such as weekends, which are then no gaps."""
        days = self.times.astype("datetime64[D]")
        counts = np.bincount((days[self.places].astype(int) + 3) % 7, minlength=7)
        leap_days = np.isin(days, replace(self, lacking=NO_LEAP_DAY)._days(days[-1]).holidays)
        if days_360:
            calendar = replace(self, lacking=MONTHS_OF_30)
        elif np.count_nonzero(counts) in (5, 6) and len(self.places) > 10:
            calendar = replace(self, weekdays="".join("1" if n else "0" for n in counts))
        elif leap_days[self.places[:-1] + 1].sum() > 1 and not leap_days[self.places].any():
            calendar = replace(self, lacking=NO_LEAP_DAY)
        else:
            return self
        return replace(calendar, places=calendar.steps_before(days[self.places]))

    def in_months_of(self, places: Array) -> "Calendar":
        """On which a year or a season is whole if it has the months that these steps are in."""
        months = np.unique(self.times[places].astype("datetime64[M]").astype(int) % 12)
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
        return _duration(self.step).removeprefix("1 ") if self.dated else "step"

    @property
    def step_seconds(self) -> float:
        """Of a dated calendar, on average: months and skipped days make its steps unequal."""
        days_a_year = {NO_LEAP_DAY: 365, MONTHS_OF_30: 360}.get(self.lacking)
        if days_a_year:
            return YEAR_SECONDS / days_a_year
        return float(self.step.astype("m8[s]").astype(np.int64)) * 7 / self.weekdays.count("1")

    def count_until(self, text: str, flag: str) -> int:
        """How many steps lie up to the end of a year, a month, a date or a plain number."""
        try:
            if not self.dated:
                return int(np.searchsorted(self.times, float(text), side="right"))
            moment = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text.strip().removesuffix(".0"))
            if not re.fullmatch(r"\d{4}(-\d\d){0,2}([T ]\d\d(:\d\d){0,2})?", moment):
                raise ValueError(moment)
            period = np.datetime64(moment)  # its unit is as fine as the text
            one = np.ones((), period.dtype.name.replace("datetime", "timedelta"))
            end = (period + one).astype("datetime64[s]")
        except ValueError:
            example = label(self.times[len(self) * 4 // 5])
            raise InputError(
                f"{flag} {text!r} is not a time in this record. Write it like {example}."
            ) from None
        return int(np.searchsorted(self.times.astype("datetime64[s]"), end))


def _spacing(times: Array) -> tuple[Any, int]:
    """The commonest gap between sorted times, and how often it occurs."""
    gaps = np.diff(times)
    rounded = gaps if gaps.dtype.kind == "m" else gaps.astype(np.float32)
    spacings, counts = np.unique(rounded, return_counts=True)
    commonest = np.sort(gaps[rounded == spacings[counts.argmax()]])
    return commonest[len(commonest) // 2], len(commonest)


def _coarsened(times: Array) -> Array:
    """Stamps that are uneven as written can be even in days, months or years.

    So it is with a daily reading whose hour moves, or with the middle or the end of each month.
    """
    for unit, hours in (("D", 20), ("M", 27 * 24), ("Y", 360 * 24)):
        coarse, gaps = times.astype(f"datetime64[{unit}]"), np.diff(times.astype("datetime64[s]"))
        distinct = (np.diff(coarse).astype(np.int64) > 0).all()
        same_day = unit == "M" and len(np.unique(times - coarse)) == 1
        uneven = unit == "Y" or same_day or (gaps % gaps.min()).any()
        if gaps.min() >= np.timedelta64(hours, "h") and distinct and uneven:
            times = coarse if np.can_cast(coarse.dtype, times.dtype) else times
    return times


def _duration(step: np.generic) -> str:
    if not isinstance(step, np.timedelta64):
        return f"{step:.6g}"
    by_month = np.datetime_data(step.dtype)[0] in "YM"
    amount = int(step.astype("timedelta64[M]" if by_month else "timedelta64[s]").astype(np.int64))
    unit, size = next(
        pair for pair in (MONTHS if by_month else SECONDS).items() if amount % pair[1] == 0
    )
    return f"1 {unit}" if amount == size else f"{amount // size} {unit}s"
