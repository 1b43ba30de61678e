"""A series beside the columns that may help to forecast it, each known by the end of its step."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.distributions.scale import Scale
from nlsp_cli.core.series.climate import Climate

Made = TypeVar("Made")


@dataclass(frozen=True)
class History:
    """Rows are the steps of a calendar, with NaN in the gaps.

    values (T,): the series.
    predictors (T, P): the other columns.
    first_step: the first row's number, counted from a fixed date, so that two files line up.
    periods: the calendar's cycles in steps, the shortest first.
    known: the places of the predictors that are known ahead. Only those are read past an origin.
    """

    values: Array
    predictors: Array
    first_step: int = 0
    periods: tuple[float, ...] = ()
    known: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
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
    def anomalies(self) -> Array:
        return self.values - self.climate.at(self.steps)

    def on(self, scale: Scale) -> "History":
        """These rows, with the series on a scale."""
        return self if scale.power == 1 else self.shared(History._scaled, scale)

    def _scaled(self, scale: Scale) -> "History":
        return replace(self, values=scale.apply(self.values))

    def shared(self, make: Callable[..., Made], *settings: Hashable) -> Made:
        """`make(self, *settings)`, which is computed once for all the candidates that need it."""
        if (key := (make, *settings)) not in self._made:
            self._made[key] = make(self, *settings)
        return self._made[key]

    @cached_property
    def _made(self) -> dict[Hashable, Any]:
        return {}

    def until(self, end: int) -> "History":
        if end == len(self):  # it keeps what has been computed
            return self
        return replace(self, values=self.values[:end], predictors=self.predictors[:end])

    def observed(self, origins: Array, leads: Array) -> Array:
        """What followed each origin at each lead; NaN past the end. (O,), (L,) -> (O, L)."""
        places = origins[:, None] + leads
        return np.where(places < len(self), self.values[np.minimum(places, len(self) - 1)], np.nan)

    def ranges(self) -> Array:
        """Each column's least and greatest value, and its RMS change in a step. -> (3, 1 + P)."""
        columns = np.column_stack([self.values, self.predictors])
        changes = np.diff(columns, axis=0)
        squares = np.nansum(changes**2, axis=0) / np.maximum(np.isfinite(changes).sum(axis=0), 1)
        return np.array([np.fmin.reduce(columns), np.fmax.reduce(columns), np.sqrt(squares)])

    def origins(self, past: int) -> Array:
        """The places that have a value, and at least `past` steps of record up to and with them."""
        present = self.present
        return present[present >= present[:1].sum() + past - 1]

    def one_step_origins(self, past: int) -> Array:
        """Those `origins` that have a value at the next step too."""
        return np.intersect1d(self.origins(past), self.present - 1, assume_unique=True)
