"""A target and its predictors on a calendar, and samples made from windows of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.series import cycles, time_averaging
from nlsp_cli.core.series.climate import Climate
from nlsp_cli.datasets import selection
from nlsp_cli.datasets.gaps import MOST_DROPPED, Filling, marks_of
from nlsp_cli.datasets.options import RelationParams
from nlsp_cli.datasets.readout import Source
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.sources import open_data
from nlsp_cli.datasets.time.record import Record
from nlsp_cli.datasets.time.timeline import Calendar
from nlsp_cli.datasets.time.windows import Windows, parse_window
from nlsp_cli.errors import InputError, listed
from nlsp_cli.inputs.angles import Angle
from nlsp_cli.phrases import counted
from nlsp_cli.reading.table import Column

MOST_STARTS = 8  # a limit on the control's cost. Its scatter falls only as their square root.


@dataclass(frozen=True)
class Relation:
    """A time series of a target and its predictors."""

    names: list[str]  # the target last
    values: Array  # (T, D + 1), as measured, with NaN in the gaps
    calendar: Calendar
    source: Source | None = None
    gap_notes: tuple[str, ...] = ()
    fills: bool = False  # whether a step that lacks a predictor is kept, and filled
    periods: tuple[float, ...] = ()  # of the cycles to remove, in seconds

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
            record.table, params, target, record.timeline.columns, categories=False
        )
        columns = [*predictors, target]
        terms: dict[str, Array] = {}
        for column in columns:
            steps = record.on_calendar(column, "--target" if column is target else "--predictors")
            if column.period:  # the means of its terms are the mean vector
                angle = Angle(column.name, column.period)
                terms |= zip(angle.terms, angle.at(steps / angle.period).T)
            else:
                terms[column.name] = steps
        values = np.column_stack(list(terms.values()))
        selection.require_variation(target.values[target.present], target.name)
        names, known = list(terms), np.isfinite(values[:, -1])
        incomplete = int(np.isnan(values[known]).any(axis=1).sum())
        fills, notes = params.gaps == "fill" and incomplete > 0, []
        if fills:
            notes.append(
                f"Gaps in the predictors of {counted(incomplete, 'row')} are filled from each "
                "fold's training rows, and the model is told which they were. Part of a nonlinear "
                "gain may be a better guess at the filled values."
            )
        elif params.gaps == "auto" and incomplete > MOST_DROPPED * known.sum():
            notes.append(f"--gaps fill would keep the {incomplete:,} rows that lack a predictor.")
        roles = f"Target: {target.name}. Predictors: {listed(names[:-1])}."
        source = record.source(columns, roles, filled=fills)
        source = replace(source, lines=[*source.lines, *notes])
        return cls(names, values, record.calendar, source, tuple(notes), fills)

    @classmethod
    def notes_series(cls, days: int, persistence: float, noise: float, seed: int) -> "Relation":
        series = time_averaging.quadratic_series(
            days, persistence, noise, np.random.default_rng(seed)
        )
        calendar = Calendar(np.datetime64("2001-01-01"), np.timedelta64(1, "D"), np.arange(days))
        return cls(["x", "y"], np.column_stack(series), calendar)

    def deseasonalized(self) -> "Relation":
        """The same series, whose `prepared` values are anomalies."""
        times = self.calendar.times
        periods = cycles.periods_of(times)
        if not {cycles.YEAR, cycles.DAY} & set(cycles.harmonic_counts(self._seconds, periods)):
            raise InputError(
                "--deseasonalize needs a dated record that follows the seasons through a year or "
                "more, or one with several rows a day."
            )
        return replace(self, periods=periods)

    @cached_property
    def present(self) -> Array:
        """(T,): the steps that are used."""
        return np.asarray(np.isfinite(self.values[:, -1 if self.fills else 0 :]).all(axis=1))

    @property
    def fillable(self) -> bool:
        """Whether some step that has the target is left out."""
        return bool((np.isfinite(self.values[:, -1]) & ~self.present).any())

    def prepared(self, training: Array) -> Array:
        """The values, filled and less their cycles, by what the `training` steps (a mask) show.

        Marks of the filled gaps come between the predictors and the target. -> (T, columns).
        """
        values, training = self.values, training & self.present
        if self.fills:
            inputs = values[:, :-1]
            marks = marks_of(np.isnan(inputs[self.present]).sum(axis=0) > 0)
            filled = Filling.of(inputs[training], marks).apply(inputs)
            values = np.column_stack([filled, values[:, -1]])
        if not self.periods:
            return values
        climates = (
            Climate.fit(self._seconds[training], column, self.periods, trend=False, shifts=False)
            for column in values[training].T
        )
        return values - np.column_stack([climate.at(self._seconds) for climate in climates])

    @cached_property
    def _seconds(self) -> Array:
        return cycles.seconds_of(self.calendar.times)


@dataclass(frozen=True)
class Windowed:
    """The windows of one length that have enough of their steps.

    Its methods make samples of `values` (T, columns) that `relation.prepared` gave.
    """

    relation: Relation
    name: str
    windows: Windows
    kept: Array

    @classmethod
    def of(cls, relation: Relation, name: str, coverage: float) -> "Windowed":
        windows = Windows.of(relation.calendar, name, "--windows")
        return cls(relation, name, windows, windows.covered(relation.present, coverage))

    def __len__(self) -> int:
        return int(self.kept.sum())

    @property
    def length(self) -> float:
        return float(self.windows.full.mean())

    @property
    def phrase(self) -> str:
        amount, unit = parse_window(self.name)
        step = self.relation.calendar.step_name
        return counted(amount, unit or (step if step.isalpha() else "step"))

    @cached_property
    def means(self) -> Sample:
        """With their cycles, and filled from the whole record: to describe, never to score."""
        return self.reduced(replace(self.relation, periods=()).prepared(self.relation.present))

    def steps_of(self, chosen: Array) -> Array:
        """From a mask of the kept windows to one of their steps. (N,) -> (T,)."""
        return np.isin(self.windows.number, np.flatnonzero(self.kept)[chosen])

    def reduced(self, values: Array, statistic: str = "mean") -> Sample:
        """A statistic of each window. A mark of filled gaps becomes the share that was filled.

        A threshold is in the target's units, so its counts go with the predictors' means.
        """
        statistics = ["mean" if ":" in statistic else statistic] * (len(self.relation.names) - 1)
        statistics += ["mean"] * (values.shape[1] - len(statistics) - 1) + [statistic]
        *inputs, targets = (
            self.windows.reduce(column[:, None], self.relation.present, each)[self.kept]
            for column, each in zip(values.T, statistics)
        )
        # The notes' series has no source, and no season or trend for the baseline to look for.
        times = self.windows.starts[self.kept] if self.relation.source else None
        return Sample(np.hstack(inputs), targets[:, 0], ordered=True, times=times)

    def thinned(self, values: Array) -> list[Sample]:
        """One unaveraged step from each window: as many rows as the means, and no averaging.

        Which step is taken matters as much as the draw of a small sample, so there is a sample
        for each of several places in the window.
        """
        counts = self.windows.counts(self.relation.present)
        firsts, counts = (counts.cumsum() - counts)[self.kept], counts[self.kept]
        starts = min(round(self.length), MOST_STARTS)
        shares = (np.arange(starts)[:, None] + 0.5) / starts
        steps = np.flatnonzero(self.relation.present)[firsts + (shares * counts).astype(int)]
        return [Sample(values[each, :-1], values[each, -1], ordered=True) for each in steps]
