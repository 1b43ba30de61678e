"""A predictor that brings its own past."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.distributions import without_rounding
from nlsp_cli.core.series.climate import Climate
from nlsp_cli.core.series.cycles import seconds_of
from nlsp_cli.core.series.running_means import running_means, spans_up_to
from nlsp_cli.core.stored import stored
from nlsp_cli.errors import InputError, limit_work
from nlsp_cli.inputs.predictor import MOST_CELLS, Amount, Predictor, Rows, design

COVARIED_SPANS = 4  # the longest. Tuned on real and simulated rivers
LEAST_DRY = 0.1  # by definition: an amount comes in falls if it is 0 this often, and never less


@stored("remembered", "present", "partners", "steps", "step", "usual", "last_times", "last_values")
@dataclass(frozen=True)
class Remembered(Predictor):
    """Another predictor's T inputs, their running means, and last any running covariances.

    partners: amounts to covary with. That of rain with temperature tells how much fell as snow.
    steps: how far back the longest mean reaches.
    step: its length, in seconds or in the times' own numbers.
    usual (K,): the training means of its `_series`, which stand in for a past that is unknown.
    last_times (L,), last_values (L, K): the end of the training file, for one that continues it.
    """

    present: Predictor
    partners: tuple[Amount, ...]
    steps: int
    step: float
    usual: Array
    last_times: Array
    last_values: Array
    needs_times = True

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.present.name

    @cached_property
    def spans(self) -> Array:
        return spans_up_to(self.steps)

    @property
    def terms(self) -> list[str]:
        own, covaried = self.present.terms, [f"{self.name} with {p.name}" for p in self.partners]
        means = (f"{term} (last {span})" for span in self.spans for term in own)
        longest = self.spans[-COVARIED_SPANS:]
        return [*own, *means, *(f"{term} (last {span})" for span in longest for term in covaried)]

    @property
    def needs(self) -> tuple[str, ...]:
        return self.present.needs

    def encode(self, rows: Rows) -> Array:
        places, series = self._laid_out(rows)
        own, width = places[rows.numbers], len(self.present.terms)
        means = running_means(series, self.spans, self.usual)[own]
        means[own < 0] = np.nan
        longest = means[:, -COVARIED_SPANS:]
        partners, products = np.split(longest[..., width:], 2, axis=-1)
        covariances = products - longest[..., :1] * partners
        past = (
            each.reshape(len(rows), np.prod(each.shape[1:]))
            for each in (means[..., :width], covariances)
        )
        return np.column_stack([self.present.encode(rows), *past])

    def has_short_past(self, rows: Rows) -> Array:
        """A mask of the rows that have under half of their steps on record. -> (N,)."""
        places, series = self._laid_out(rows)
        own, counts = places[rows.numbers], np.r_[0, np.cumsum(~np.isnan(series[:, 0]))]
        known = counts[own] - counts[np.maximum(own - self.steps, 0)]
        return (own >= 0) & (known < self.steps / 2)

    def _laid_out(self, rows: Rows) -> tuple[Array, Array]:
        """The step of each of the table's rows, or -1; and the `_series` at every step (S, K)."""
        timed, times = _in_time(rows)
        earlier = self.last_times < times[0] - self.step / 2
        gaps = np.diff(np.r_[self.last_times[earlier], times]) / self.step
        # Across a gap that is longer than the memory nothing is remembered, so it is cut short.
        steps = np.r_[0, np.cumsum(np.clip(gaps.round(), 1, self.steps + 1))].astype(int)
        limit_work(steps[-1] * len(self.terms), MOST_CELLS, "Steps × inputs of --memory")
        series = np.full((steps[-1] + 1, len(self.usual)), np.nan)
        own = _series(self.present, self.partners, timed)
        series[steps] = np.vstack([self.last_values[earlier], own])
        places = np.full(len(rows.table), -1)
        places[timed.numbers] = steps[earlier.sum() :]
        return places, series

    def refitted(self, rows: Rows, climates: Sequence[Climate]) -> "Remembered":
        present = self.present.refitted(rows, climates)
        return replace(self, present=present, usual=_means(_series(present, self.partners, rows)))

    @property
    def choices(self) -> tuple[str, ...]:
        return self.present.choices

    @property
    def lap(self) -> float | None:
        return self.present.lap

    @property
    def axis(self) -> str:
        return self.present.axis

    def values(self, inputs: Array) -> Array:
        """An amount's are averaged over its spans, since all of those move together."""
        spans = self._by_span(inputs)
        return self.present.values(spans[:, 0] if self.choices or self.lap else spans.mean(axis=1))

    def moved(self, inputs: Array, values: Array) -> Array:
        """A lasting change: the means move with the present, and the covariances stay."""
        now, moved = self._by_span(inputs)[:, 0], inputs.copy()
        change = self.present.moved(now, values) - self.present.moved(now, self.values(inputs))
        moved[:, : change.shape[1] * (len(self.spans) + 1)] += np.tile(change, len(self.spans) + 1)
        return moved

    @property
    def contrasts(self) -> dict[str, Array]:
        repeats = len(self.spans) + 1
        return {name: np.tile(each, repeats) for name, each in self.present.contrasts.items()}

    def _by_span(self, inputs: Array) -> Array:
        """The present and the means. -> (N, 1 + spans, T)."""
        shape = len(self.spans) + 1, len(self.present.terms)
        return inputs[:, : np.prod(shape)].reshape(len(inputs), *shape)


def remembered(predictors: Sequence[Predictor], training: Rows, steps: int) -> list[Predictor]:
    """Each with its past. The amount that is most like rain has the other amounts as partners."""
    timed, times = _in_time(training)
    step = float(np.median(np.diff(times)))
    last = times > times[-1] - (steps + 0.5) * step
    amounts = [each for each in predictors if isinstance(each, Amount)]
    dryness = {each.name: _dryness(training.amounts(each.name)) for each in amounts}
    rain = max(
        (n for n in dryness if dryness[n] >= LEAST_DRY), key=dryness.__getitem__, default=None
    )
    found: list[Predictor] = []
    for present in predictors:
        partners = tuple(each for each in amounts if present.name == rain != each.name)
        usual = _means(_series(present, partners, training))
        ending = times[last], _series(present, partners, timed[last])
        found.append(Remembered(present, partners, steps, step, usual, *ending))
    return found


def _dryness(values: Array) -> float:
    """The share of zeros in an amount that is never negative, and is not merely 0 or 1."""
    known = without_rounding(values[~np.isnan(values)])
    return float(np.mean(known == 0)) if len(np.unique(known)) > 2 and known.min() == 0 else 0.0


def _series(present: Predictor, partners: Sequence[Amount], rows: Rows) -> Array:
    """What is averaged: the inputs, the partners, and the first input times each. -> (N, K)."""
    own, others = present.encode(rows), design(partners, rows)
    return np.column_stack([own, others, own[:, :1] * others])


def _in_time(rows: Rows) -> tuple[Rows, Array]:
    """All the table's rows that have a time, in order, and those times as floats."""
    assert rows.times is not None and rows.elapsed is not None
    numbers = np.flatnonzero(~np.isnan(rows.times))
    numbers = numbers[np.argsort(rows.elapsed[numbers], kind="stable")]
    if len(repeats := np.flatnonzero(np.diff(seconds_of(rows.elapsed[numbers])) == 0)):
        first, second = rows.table.lines[numbers[repeats[0] : repeats[0] + 2]]
        raise InputError(
            f"--memory needs one row for each time, and lines {first} and {second} of "
            f"{rows.table.name} share theirs. Pick one station with --where, or give --by."
        )
    return replace(rows, numbers=numbers), seconds_of(rows.times[numbers])


def _means(inputs: Array) -> Array:
    return np.nansum(inputs, axis=0) / np.maximum(np.sum(~np.isnan(inputs), axis=0), 1)
