"""What the baseline knows, given to the model too, so that its skill is what the predictors add."""

from calendar import day_name, month_name
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.series.climate import Climate
from nlsp_cli.core.series.cycles import DAY, YEAR, harmonics_of, seconds_of
from nlsp_cli.core.stored import stored
from nlsp_cli.inputs.angles import Angle
from nlsp_cli.inputs.predictor import Predictor, Rows


class Dial(NamedTuple):
    """How a cycle is shown."""

    name: str
    unit: str
    lap: float  # in that unit
    start: float  # where 1970 began
    parts: list[str]  # of equal length, in words


DIALS = {
    YEAR: Dial("season", "days from 1 January", YEAR / DAY, 0, [f"in {m}" for m in month_name[1:]]),
    7 * DAY: Dial("weekday", "days from Monday", 7, 3, [f"on {day}" for day in day_name]),
    DAY: Dial("hour", "", 24, 0, [f"around {hour:02}:00" for hour in range(24)]),
}


class OfCalendar(Predictor):
    """A predictor that reads the rows' times, and none of their columns."""

    needs_times = True

    @property
    def needs(self) -> tuple[str, ...]:
        return ()


@stored("cycle", "name", "period", "overtones")
@dataclass(frozen=True)
class Cycle(OfCalendar, Angle):
    """A cycle of the calendar, whose period is in seconds.

    overtones (2H,): the climatology's weights on the harmonics above the first. Their sum is a
        third input, so that even a line can follow the cycle's whole shape. It may be empty.
    """

    overtones: Array

    @property
    def terms(self) -> list[str]:
        return [*super().terms, *[f"{self.name} (overtones)"] * bool(len(self.overtones))]

    def encode(self, rows: Rows) -> Array:
        return self.at(_seconds(rows) % self.period / self.period + self.dial.start / self.lap)

    def at(self, phases: Array) -> Array:
        if not len(self.overtones):
            return super().at(phases)
        waves = harmonics_of(phases - self.dial.start / self.lap, len(self.overtones) // 2)
        return np.column_stack([super().at(phases), waves @ self.overtones])

    def refitted(self, rows: Rows, climates: Sequence[Climate]) -> "Cycle":
        if not len(self.overtones):
            return self
        return replace(self, overtones=_overtones(climates).get(self.period, 0 * self.overtones))

    @property
    def lap(self) -> float:
        return self.dial.lap

    @property
    def dial(self) -> Dial:
        return DIALS[self.period]

    def when(self, value: float) -> str:
        """One of its `values` in words, such as `on Friday`."""
        parts = self.dial.parts
        return parts[int(round(value / self.lap * len(parts), 3)) % len(parts)]


@stored("trend", "name")
@dataclass(frozen=True)
class ElapsedTime(OfCalendar):
    """The time itself: the year, or a plain number as it is."""

    name: str

    @property
    def terms(self) -> list[str]:
        return [self.name]

    def encode(self, rows: Rows) -> Array:
        dated = rows.times is not None and rows.times.dtype.kind == "M"
        return (1970 + _seconds(rows) / YEAR if dated else _seconds(rows))[:, None]

    @property
    def contrasts(self) -> dict[str, Array]:
        return {}


def calendar_of(climates: Sequence[Climate]) -> list[Cycle | ElapsedTime]:
    """From the climates of the target, or of each class's share.

    Their shifts of level are not passed on. A model would trust a level that was fitted to its own
    rows, and on real records that made it several times worse.
    """
    found = _overtones(climates)
    cycles = [
        Cycle(dial.name, period, found[period] if found[period].any() else np.empty(0))
        for period, dial in DIALS.items()
        if period in found
    ]
    return [*cycles, ElapsedTime("trend")] if any(each.slope for each in climates) else [*cycles]


def _overtones(climates: Sequence[Climate]) -> dict[float, Array]:
    """Those of each cycle that is found. Of several classes', the largest."""
    found: dict[float, list[Array]] = {}
    for climate in climates:
        for period, waves in zip(climate.periods, climate.waves):
            is_overtone = np.arange(len(waves)) % (len(waves) // 2) > 0
            found.setdefault(period, []).append(waves * is_overtone)
    return {period: max(each, key=lambda waves: waves @ waves) for period, each in found.items()}


def _seconds(rows: Rows) -> Array:
    """Since 1970; NaN for a row without a time. -> (N,)."""
    assert rows.times is not None
    times = rows.times[rows.numbers]
    return np.where(np.isnan(times), np.nan, seconds_of(times))
