"""A target and its predictors on a calendar, and samples made from windows of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.least_squares import least_squares
from nlsp_cli.core.series import time_averaging
from nlsp_cli.core.series.seasons import TimeTerms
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
    # (T, D), the predictors' values that were filled. In `values` they are filled from the whole
    # record, to describe it; each fold fills them afresh.
    filled: Array | None = None
    gap_notes: tuple[str, ...] = ()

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
        known = np.isfinite(values[:, -1])
        gaps = np.isnan(values[:, :-1]) & known[:, None]
        incomplete = int(gaps.any(axis=1).sum())
        fills = params.gaps == "fill" and incomplete > 0
        source, lines = record.source(columns, roles, filled=fills), []
        if fills:
            unmarked = np.full(len(predictors), -1)
            inputs = values[known, :-1]
            values[known, :-1] = Filling.of(inputs, unmarked).apply(inputs)
            lines.append(
                f"Gaps in the predictors of {counted(incomplete, 'row')} are filled from each "
                "fold's training rows, and the model is told which they were. Part of a nonlinear "
                "gain may be a better guess at the filled values."
            )
        elif params.gaps == "auto" and incomplete > MOST_DROPPED * known.sum():
            lines.append(f"--gaps fill would keep the {incomplete:,} rows that lack a predictor.")
        source = replace(source, lines=[*source.lines, *lines])
        names = [column.name for column in columns]
        return cls(names, values, record.calendar, source, gaps if fills else None, tuple(lines))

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

    @property
    def fillable(self) -> bool:
        """Whether some step has the target and lacks a predictor."""
        return bool((np.isfinite(self.values[:, -1]) & ~self.present).any())

    def unfilled(self, steps: Array | slice) -> Array:
        """The predictors of some steps as they were measured, with NaN in the gaps."""
        inputs = self.values[steps, :-1]
        return inputs if self.filled is None else np.where(self.filled[steps], np.nan, inputs)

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
        return self.windows.reduce(self.relation.values, self.relation.present)[self.kept]

    @property
    def times(self) -> Array | None:
        """The start of each window, for the baseline. The notes' series has no season or trend."""
        return self.windows.starts[self.kept] if self.relation.source else None

    def means(self, terms: Array | None) -> Study:
        """Each window's means, less the cycle made of `terms` (T, B) if there are any."""
        return self.reduced("mean", "mean", terms)

    def reduced(self, of_predictors: str, of_target: str, terms: Array | None = None) -> Study:
        """A statistic of each window. A mark of filled gaps becomes the share that was filled."""
        present, width = self.relation.present, len(self.relation.names) - 1
        statistics = (of_predictors, "mean", of_target)
        folds = _Folds(self, terms)

        def samples(held: Array) -> Sample:
            parts = np.split(folds.values(held, slice(None)), [width, -1], axis=1)
            reduced = [
                self.windows.reduce(part, present, statistic)
                for part, statistic in zip(parts, statistics)
                if part.size
            ]
            return samples_of(np.hstack(reduced)[self.kept], self.times)

        return folds.study(samples)

    def thinned(self, terms: Array | None) -> list[Study]:
        """One unaveraged step from each window: as many samples as the means, and no averaging.

        Which step is taken matters as much as the draw of a small sample, so there is a study for
        each of several places in the window.
        """
        present = self.relation.present
        counts = self.windows.counts(present)
        firsts, counts = (counts.cumsum() - counts)[self.kept], counts[self.kept]
        starts = min(round(self.length), MOST_STARTS)
        folds = _Folds(self, terms)

        def study(share: float) -> Study:
            steps = np.flatnonzero(present)[firsts + (share * counts).astype(int)]
            return folds.study(lambda held: samples_of(folds.values(held, steps)))

        return [study((start + 0.5) / starts) for start in range(starts)]


class _Folds:
    """Steps as a fold sees them: filled, and less their cycle, from its training windows alone."""

    def __init__(self, cut: Windowed, terms: Array | None) -> None:
        self.cut, self.terms = cut, terms
        self._fitted: dict[bytes, tuple[Filling | None, Array | None]] = {}

    def study(self, samples: Callable[[Array], Sample]) -> Study:
        """Of samples that are made from a mask of held-out windows; once, if nothing is fitted."""
        size = int(self.cut.kept.sum())
        if self.terms is None and self.cut.relation.filled is None:
            return Study(size, samples(np.zeros(size, bool)))
        return Study(size, samples)

    def values(self, held: Array, steps: Array | slice) -> Array:
        """Some steps' predictors, any marks of filled gaps, and target. -> (steps, columns)."""
        if (key := held.tobytes()) not in self._fitted:
            self._fitted[key] = self._fit(held)
        filling, weights = self._fitted[key]
        values = self._filled(steps, filling)
        return values if self.terms is None else values - self.terms[steps] @ weights

    def _fit(self, held: Array) -> tuple[Filling | None, Array | None]:
        """The filling, and the weights (B, columns) of the cycle's terms."""
        cut, relation = self.cut, self.cut.relation
        training = np.isin(cut.windows.number, np.flatnonzero(cut.kept)[~held]) & relation.present
        filling = weights = None
        if relation.filled is not None:
            marks = marks_of(relation.filled.sum(axis=0) > 0)
            filling = Filling.of(relation.unfilled(training), marks)
        if self.terms is not None:
            weights = least_squares(self.terms[training], self._filled(training, filling))
        return filling, weights

    def _filled(self, steps: Array | slice, filling: Filling | None) -> Array:
        relation = self.cut.relation
        if filling is None:
            return relation.values[steps]
        inputs = filling.apply(relation.unfilled(steps))
        return np.column_stack([inputs, relation.values[steps, -1]])
