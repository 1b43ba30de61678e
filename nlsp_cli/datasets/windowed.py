"""A target and its predictors on a calendar, and samples made from windows of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nlsp_cli.core import Array, time_averaging
from nlsp_cli.core.least_squares import least_squares
from nlsp_cli.datasets import selection
from nlsp_cli.datasets.options import RelationParams
from nlsp_cli.datasets.readout import Source
from nlsp_cli.datasets.record import Record
from nlsp_cli.datasets.sources import open_data
from nlsp_cli.datasets.timeline import SECONDS, YEAR_SECONDS, Calendar
from nlsp_cli.datasets.windows import Windows, parse_window
from nlsp_cli.errors import InputError, listed
from nlsp_cli.phrases import counted
from nlsp_cli.reading.table import Column

# From a mask of held-out samples to every sample (N, D + 1), the target last. Whatever it
# fits, such as a seasonal cycle, it fits without those.
Prepare = Callable[[Array], Array]


def as_given(samples: Array) -> tuple[int, Prepare]:
    return len(samples), lambda held: samples


@dataclass(frozen=True)
class Relation:
    names: list[str]  # the target last
    values: Array  # (T, D + 1), NaN in the gaps
    calendar: Calendar
    source: Source | None = None

    @classmethod
    def load(cls, params: RelationParams) -> "Relation":
        record = Record.of(open_data(params), params, needs_time=True)
        target = selection.target_of(record.table, params)
        if target is None:
            raise selection.no_target(record.table, record.timeline.columns)
        return cls.of(record, params, target)

    @classmethod
    def of(cls, record: Record, params: RelationParams, target: Column) -> "Relation":
        predictors, _ = selection.predictors_of(
            record.table, params, target, record.timeline.columns
        )
        columns = [*predictors, target]
        values = np.column_stack(
            [record.on_calendar(c, "--target" if c is target else "--predictors") for c in columns]
        )
        selection.require_variation(target.values[target.present], target.name)
        roles = (
            f"Target: {target.name}. Predictors: {listed(column.name for column in predictors)}."
        )
        return cls(
            [column.name for column in columns],
            values,
            record.calendar,
            record.source(columns, roles),
        )

    @classmethod
    def notes_series(cls, days: int, persistence: float, noise: float, seed: int) -> "Relation":
        series = time_averaging.quadratic_series(
            days, persistence, noise, np.random.default_rng(seed)
        )
        calendar = Calendar(np.datetime64("2001-01-01"), np.timedelta64(1, "D"), np.arange(days))
        return cls(["x", "y"], np.column_stack(series), calendar)

    @cached_property
    def present(self) -> Array:
        return np.asarray(np.isfinite(self.values).all(axis=1))

    def seasonal_terms(self) -> Array:
        """Harmonics of the year and of the day, where the record shows them twice. (T, B)."""
        calendar = self.calendar
        step = calendar.step_seconds if calendar.dated else np.inf
        cycles = [
            c for c in (YEAR_SECONDS, SECONDS["day"]) if 3 * step < c < len(calendar) * step / 1.9
        ]
        if not cycles:
            raise InputError(
                "--deseasonalize needs a dated record of two years or more, or one with several "
                "rows a day."
            )
        seconds = np.arange(len(calendar)) * step
        return time_averaging.harmonics(seconds[:, None] % cycles / cycles)

    def anomalies(self, terms: Array | None) -> Array:
        """About a cycle fitted to the whole record: for describing it, never for scoring."""
        if terms is None:
            return self.values
        return self.values - terms @ least_squares(terms[self.present], self.values[self.present])


@dataclass(frozen=True)
class Windowed:
    """The windows of one length that have enough of their steps."""

    relation: Relation
    name: str
    windows: Windows
    kept: Array

    @classmethod
    def of(cls, relation: Relation, name: str, coverage: float) -> "Windowed":
        windows = Windows.of(relation.calendar, name, "--windows")
        return cls(relation, name, windows, windows.covered(relation.present, coverage))

    @property
    def length(self) -> float:
        return float(self.windows.full.mean())

    @property
    def phrase(self) -> str:
        amount, unit = parse_window(self.name)
        step = self.relation.calendar.step_name
        return counted(amount, unit or (step if step.isalpha() else "step"))

    @cached_property
    def averaged(self) -> Array:
        return self._mean(self.relation.values)

    def means(self, terms: Array | None) -> tuple[int, Prepare]:
        """Each window's means, less the cycle made of `terms` if there are any."""
        return (
            as_given(self.averaged)
            if terms is None
            else self._anomalies(self.averaged, self._mean(terms), terms)
        )

    def thinned(self, terms: Array | None) -> tuple[int, Prepare]:
        """One unaveraged step from the middle of each window: as many samples, and no averaging."""
        counts = self.windows.counts(self.relation.present)
        middle = np.flatnonzero(self.relation.present)[
            (counts.cumsum() - (counts + 1) // 2)[self.kept]
        ]
        samples = self.relation.values[middle]
        return (
            as_given(samples) if terms is None else self._anomalies(samples, terms[middle], terms)
        )

    def _mean(self, values: Array) -> Array:
        return self.windows.reduce(values, self.relation.present)[self.kept]

    def _anomalies(self, samples: Array, sample_terms: Array, terms: Array) -> tuple[int, Prepare]:
        def prepare(held: Array) -> Array:
            training = self.relation.present & np.isin(
                self.windows.number, np.flatnonzero(self.kept)[~held]
            )
            return samples - sample_terms @ least_squares(
                terms[training], self.relation.values[training]
            )

        return len(samples), prepare
