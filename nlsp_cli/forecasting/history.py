"""A series beside the columns that may help to forecast it, each known by the end of its step."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.distributions.scale import Scale
from nlsp_cli.core.series.climate import Climate

PARTS_OF_A_CYCLE = 24  # a limit: the hours of a day, or the half months of a year


@dataclass(frozen=True)
class History:
    """Rows are the steps of a calendar, with NaN in the gaps.

    values (T,): the series.
    predictors (T, P): the other columns.
    first_step: the first row's number, counted from a fixed date, so that two files line up.
    periods: the calendar's cycles in steps, the shortest first.
    """

    values: Array
    predictors: Array
    first_step: int = 0
    periods: tuple[float, ...] = ()

    def __len__(self) -> int:
        return len(self.values)

    @property
    def present(self) -> Array:
        """The places that have a value."""
        return np.flatnonzero(np.isfinite(self.values))

    @property
    def last_step(self) -> int:
        """The number of the last step that has a value."""
        return self.first_step + int(self.present[-1])

    @property
    def steps(self) -> Array:
        """Each row's number. (T,)."""
        return self.first_step + np.arange(len(self))

    @cached_property
    def climate(self) -> Climate:
        return Climate.of(self.values, self.first_step, self.periods)

    @cached_property
    def predictor_climates(self) -> tuple[Climate, ...]:
        return tuple(Climate.of(each, self.first_step, self.periods) for each in self.predictors.T)

    @cached_property
    def anomalies(self) -> Array:
        return self.values - self.climate.at(self.steps)

    def on(self, name: str) -> tuple[Scale, "History"]:
        """The named scale, and these rows with the series on it."""
        if name not in self._scaled:
            scale = Scale.of(name, self.values)
            scaled = self if name == "none" else replace(self, values=scale.apply(self.values))
            self._scaled[name] = scale, scaled
        return self._scaled[name]

    @cached_property
    def _scaled(self) -> dict[str, tuple[Scale, "History"]]:
        """Kept, so that the forecasters on one scale share its climate."""
        return {}

    def until(self, end: int) -> "History":
        return replace(self, values=self.values[:end], predictors=self.predictors[:end])

    def observed(self, origins: Array, leads: Array) -> Array:
        """What followed each origin at each lead; NaN past the end. (O,), (L,) -> (O, L)."""
        places = origins[:, None] + leads
        return np.where(places < len(self), self.values[np.minimum(places, len(self) - 1)], np.nan)

    def unmeasured(self, places: Array, period: float) -> Array:
        """Whether each place is in a part of a cycle that never has a value. (N,) -> (N,)."""
        parts = min(round(period), PARTS_OF_A_CYCLE)

        def part(at: Array) -> Array:
            return np.floor((self.first_step + at + 0.5) % period / period * parts)

        return ~np.isin(part(places), part(self.present))

    def origins(self, past: int) -> Array:
        """The places that have a value, and at least `past` steps of record up to and with them."""
        present = self.present
        return present[present >= present[:1].sum() + past - 1]
