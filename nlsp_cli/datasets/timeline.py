"""A record's times, and the even calendar that they lie on."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.errors import InputError

MOST_STEPS = 10_000_000
SECONDS = {"week": 604_800, "day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
YEAR_SECONDS = 31_556_952  # on average
MONTHS = {"year": 12, "quarter": 3, "month": 1}


@dataclass(frozen=True)
class Timeline:
    """One time for each row: datetime64, as coarse as the record allows, or else plain numbers."""

    values: Array
    columns: tuple[str, ...] = ()

    @classmethod
    def of_seconds(cls, seconds: Array, columns: tuple[str, ...]) -> "Timeline":
        moments = np.floor(seconds).astype("datetime64[s]")
        known = moments[~np.isnat(moments)]
        unit = next(u for u in "YMDms" if (known.astype(f"datetime64[{u}]") == known).all())
        return cls(moments.astype(f"datetime64[{unit}]"), columns)

    def __getitem__(self, rows: Array) -> "Timeline":
        return replace(self, values=self.values[rows])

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
        order = np.argsort(self.values, kind="stable")
        twins = np.flatnonzero(self.values[order][1:] == self.values[order][:-1])
        return order[twins[0] : twins[0] + 2] if len(twins) else twins


def label(time: np.generic) -> str:
    return str(time).replace("T", " ") if isinstance(time, np.datetime64) else f"{time:.12g}"


@dataclass(frozen=True)
class Calendar:
    """Evenly spaced times from the first row's to the last's, and each row's place among them."""

    start: np.generic
    step: np.generic
    places: Array  # (N,), increasing

    @classmethod
    def of(cls, timeline: Timeline, lines: Array, file: str) -> "Calendar":
        """From sorted, distinct times. The step is their commonest spacing."""
        times = timeline.values
        if len(times) < 2:
            raise InputError(f"{file} has too few rows for a series: {len(times)}.")
        if timeline.dated:
            times = _coarsened(times)
        gaps = np.diff(times)
        spacings, counts = np.unique(
            gaps if timeline.dated else gaps.astype(np.float32), return_counts=True
        )
        step = spacings[counts.argmax()]
        if not timeline.dated:
            step = np.median(gaps[gaps.astype(np.float32) == step])
        multiples = gaps / step
        slack = (
            0.15 if times.dtype == "datetime64[D]" and step >= np.timedelta64(7, "D") else 0.02
        )  # a day late
        uneven = (np.abs(multiples - np.round(multiples)) > slack) | (multiples < 0.5)
        if uneven.any():
            row = int(uneven.argmax()) + 1
            raise InputError(
                f"{file}, line {lines[row]}: the times are irregular. "
                f"{label(timeline.values[row])} is not a whole number of steps "
                f"({_duration(step)}) after {label(timeline.values[row - 1])}. Give evenly spaced "
                "times; gaps are fine."
            )
        if multiples.sum() > MOST_STEPS:
            raise InputError(
                f"{file} spans {timeline.span()} in steps of {_duration(step)}, past the limit "
                f"of {MOST_STEPS:,} steps. Is one time wrong?"
            )
        return cls(times[0], step, np.r_[0, np.cumsum(np.round(multiples))].astype(int))

    def __len__(self) -> int:
        return int(self.places[-1]) + 1

    @property
    def dated(self) -> bool:
        return isinstance(self.start, np.datetime64)

    def at(self, places: Array) -> Array:
        return self.start + places * self.step

    @cached_property
    def times(self) -> Array:
        return self.at(np.arange(len(self)))

    @property
    def step_name(self) -> str:
        """`day`, `3 hours`; `step` for plain numbers."""
        return _duration(self.step).removeprefix("1 ") if self.dated else "step"

    @property
    def step_seconds(self) -> float:
        """Of a dated calendar; months count at their mean length."""
        return float(self.step.astype("timedelta64[s]").astype(np.int64))

    def season(self) -> int:
        """Steps in the shortest natural cycle: a day, a week or a year. 1 where there is none."""
        if not self.dated:
            return 1
        cycles = (SECONDS["day"], SECONDS["week"], YEAR_SECONDS)
        return next((round(c / self.step_seconds) for c in cycles if c >= 2 * self.step_seconds), 1)

    def count_until(self, text: str, flag: str) -> int:
        """How many steps lie up to the end of a year, a month, a date or a plain number."""
        try:
            if not self.dated:
                return int(np.searchsorted(self.times, float(text), side="right"))
            moment = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text.strip().removesuffix(".0"))
            if not re.fullmatch(r"\d{4}(-\d\d){0,2}([T ]\d\d(:\d\d){0,2})?", moment):
                raise ValueError(moment)
            period = np.datetime64(
                moment
            )  # its unit is as fine as the text: a year, a month, a day
            one = np.ones((), period.dtype.name.replace("datetime", "timedelta"))
            end = (period + one).astype("datetime64[s]")
        except ValueError:
            example = label(self.times[len(self) * 4 // 5])
            raise InputError(
                f"{flag} {text!r} is not a time in this record. Write it like {example}."
            ) from None
        return int(np.searchsorted(self.times.astype("datetime64[s]"), end))


def _coarsened(times: Array) -> Array:
    """Stamps that are uneven as written can be even in days, months or years.

    So it is with a daily reading whose hour moves, or with the middle or the end of each month.
    """
    for unit, hours in (("D", 20), ("M", 27 * 24), ("Y", 360 * 24)):
        coarse, gaps = times.astype(f"datetime64[{unit}]"), np.diff(times.astype("datetime64[s]"))
        distinct = (np.diff(coarse).astype(np.int64) > 0).all()
        if (
            gaps.min() >= np.timedelta64(hours, "h")
            and distinct
            and (unit == "Y" or (gaps % gaps.min()).any())
        ):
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
    return f"{amount // size} {unit}{'s' * (amount != size)}"
