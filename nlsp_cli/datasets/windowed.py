"""A target and its predictors on a calendar, and samples made from windows of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nlsp_cli.core import Array, time_averaging
from nlsp_cli.core.least_squares import least_squares
from nlsp_cli.core.seasons import TimeTerms
from nlsp_cli.datasets import selection
from nlsp_cli.datasets.options import RelationParams
from nlsp_cli.datasets.readout import Source
from nlsp_cli.datasets.record import Record
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.sources import open_data
from nlsp_cli.datasets.timeline import Calendar
from nlsp_cli.datasets.windows import Windows, parse_window
from nlsp_cli.errors import InputError, listed
from nlsp_cli.phrases import counted
from nlsp_cli.reading.table import Column

# The control is averaged over at most this many starts. Its scatter falls as their square root,
# and its cost grows with their number.
MOST_STARTS = 8


@dataclass(frozen=True)
class Study:
    """Samples to cross-validate.

    rows: the samples, or a function from a mask of the held-out ones to them all. What such a
        function fits, it fits without those.
    """

    size: int
    rows: Sample | Callable[[Array], Sample]

    def whole(self) -> Sample:
        """With nothing held out: for describing the study, never for scoring."""
        return self.rows(np.zeros(self.size, bool)) if callable(self.rows) else self.rows


def samples_of(values: Array, times: Array | None = None) -> Sample:
    """Rows in order of time, from (N, D + 1) values with the target last."""
    return Sample(values[:, :-1], values[:, -1], ordered=True, times=times)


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
        terms = TimeTerms.of(self.calendar.times)
        if not terms.seasonal:
            raise InputError(
                "--deseasonalize needs a dated record of two years or more, or one with several "
                "rows a day."
            )
        return terms.at(self.calendar.times)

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

    @property
    def times(self) -> Array | None:
        """The start of each window, for the baseline. The notes' series has no season or trend."""
        return self.windows.starts[self.kept] if self.relation.source else None

    def means(self, terms: Array | None) -> Study:
        """Each window's means, less the cycle made of `terms` (T, B) if there are any."""
        if terms is None:
            return Study(len(self.averaged), samples_of(self.averaged, self.times))
        mean_terms, cycles = self._mean(terms), _Cycles(self, terms)
        return Study(
            len(self.averaged),
            lambda held: samples_of(self.averaged - mean_terms @ cycles.without(held), self.times),
        )

    def thinned(self, terms: Array | None) -> list[Study]:
        """One unaveraged step from each window: as many samples as the means, and no averaging.

        Which step is taken matters as much as the draw of a small sample, so there is a study for
        each of several places in the window.
        """
        present = self.relation.present
        counts = self.windows.counts(present)
        firsts, counts = (counts.cumsum() - counts)[self.kept], counts[self.kept]
        starts = min(round(self.length), MOST_STARTS)
        cycles = None if terms is None else _Cycles(self, terms)

        def study(share: float) -> Study:
            steps = np.flatnonzero(present)[firsts + (share * counts).astype(int)]
            values = self.relation.values[steps]
            if cycles is None:
                return Study(len(steps), samples_of(values))
            return Study(
                len(steps),
                lambda held: samples_of(values - cycles.terms[steps] @ cycles.without(held)),
            )

        return [study((start + 0.5) / starts) for start in range(starts)]

    def _mean(self, values: Array) -> Array:
        return self.windows.reduce(values, self.relation.present)[self.kept]


class _Cycles:
    """The seasonal cycle of each column, fitted once for each fold that asks for it."""

    def __init__(self, cut: Windowed, terms: Array) -> None:
        self.cut, self.terms = cut, terms
        self._weights: dict[bytes, Array] = {}

    def without(self, held: Array) -> Array:
        """The terms' weights (B, D + 1), from the steps of the windows that are not `held`."""
        key, cut = held.tobytes(), self.cut
        if key not in self._weights:
            training = np.isin(cut.windows.number, np.flatnonzero(cut.kept)[~held])
            training &= cut.relation.present
            self._weights[key] = least_squares(self.terms[training], cut.relation.values[training])
        return self._weights[key]
