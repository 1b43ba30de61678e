"""What a regression sees of the past at an origin, and of the step that it forecasts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.series.climate import Climate, memory
from nlsp_cli.core.series.cycles import harmonic_columns
from nlsp_cli.core.series.lags import bridged, recent, with_tendency
from nlsp_cli.core.series.running_means import running_means
from nlsp_cli.core.stored import stored
from nlsp_cli.forecasting.history import History
from nlsp_cli.forecasting.predictors import (
    LAGS_FOR_PREDICTORS,
    ROWS_PER_INPUT,
    Predictors,
    usual_values,
)

LATEST = 2  # derived: the steps that give a value and its tendency
MOST_PREDICTOR_INPUTS = 24  # tuned on stations: a few predictors share these among their lags
# Tuned on stations and rivers. Running means, over these steps and these laps of a cycle, remember
# more than lags do. With fewer rows, neither they nor the season pay.
SPANS, LAPS, ROWS_FOR_CONTEXT = np.array([5, 20, 60]), 8, 400
LAPS_FOR_PROFILE = 30  # tuned on hourly records: it harmed with 7 laps, and paid with 78


@stored(
    "regression-inputs",
    *("climate", "memory", "difference", "lags", "predictors", "predictor_lags"),
    *("context", "profile"),
)
@dataclass(frozen=True)
class LagInputs:
    """A regression is of the anomalies a, or of their differences a(t) - a(t - s)."""

    climate: Climate
    memory: float  # the share of an anomaly that is carried across each step of a gap
    difference: int  # s, or 0 for none
    lags: int
    predictors: Predictors
    predictor_lags: int
    context: bool  # whether it sees the running means, the earlier laps and the season
    profile: Array  # what the climate leaves at each step of a cycle, such as a week of hours

    @classmethod
    def of(
        cls, training: History, predictors: Predictors, lags: int, difference: int
    ) -> "LagInputs":
        """d lags hold d - s differences."""
        # Differences need no level or trend, so without cycles they need no climate at all.
        climate = Climate(0.0) if difference and not training.periods else training.climate
        climate = climate.without_trend() if difference else climate
        rows, count = len(training.present), len(predictors.columns)
        shares = max(count, 1)
        context = rows >= ROWS_FOR_CONTEXT and bool(count or climate.periods)
        affordable = rows // (ROWS_PER_INPUT * shares)
        return cls(
            climate,
            1.0 if difference else memory(training.anomalies),
            difference,
            max(lags - difference, 1),
            predictors,
            min(
                lags, max(affordable, 1), max(LAGS_FOR_PREDICTORS, MOST_PREDICTOR_INPUTS // shares)
            ),
            context,
            _profile(training) if context and climate.periods else np.zeros(1),
        )

    @property
    def cycles(self) -> list[int]:
        """Those whose earlier laps it sees."""
        return [int(each) for each in self.climate.periods if self.context and each % 1 == 0]

    @property
    def past(self) -> int:
        """The steps back from an origin that it reads one by one."""
        return max(self.lags + self.difference, *self.cycles, 1)


def _profile(training: History) -> Array:
    """The mean anomaly at each step of the longest cycle of whole steps that has the laps for it.

    A climate's few harmonics cannot give the mornings of weekends a shape of their own.
    """
    present = training.present
    cycles = (each for each in training.climate.periods if each % 1 == 0)
    cycle = int(
        max((each for each in cycles if len(present) >= LAPS_FOR_PROFILE * each), default=0)
    )
    if not cycle:
        return np.zeros(1)
    phases = (training.first_step + present) % cycle
    totals = np.bincount(phases, training.anomalies[present], cycle)
    return totals / np.maximum(np.bincount(phases, minlength=cycle), 1)


class Design:
    """The inputs along a history. Origins and leads are arrays that broadcast, to any shape (…)."""

    def __init__(self, inputs: LagInputs, history: History, longest_lead: int) -> None:
        self.inputs, self.history = inputs, history
        self.steps = history.first_step + np.arange(len(history) + longest_lead)
        self.usual = (
            inputs.climate.at(self.steps) + inputs.profile[self.steps % len(inputs.profile)]
        )
        own = history.values - self.usual[: len(history)]
        own = bridged(own[:, None], np.array(inputs.memory))[:, 0]
        own[: history.present[0]] = own[history.present[0]] if inputs.difference else 0.0
        self.anomalies = own
        if span := inputs.difference:
            own = np.zeros(len(own))
            own[span:] = self.anomalies[span:] - self.anomalies[:-span]
        # (T, 1 + K): the series as it is regressed, and the predictors.
        self.series = np.column_stack([own, inputs.predictors.anomalies(history)])

    def start(self, origins: Array, leads: Array) -> Array:
        """What a regression adds to: the climate, and for differences the last value. -> (…)."""
        inputs, usual = self.inputs, self.usual[origins + leads]
        if not inputs.difference:
            return usual
        laps = -(-leads // inputs.difference)
        last = np.maximum(origins + leads - laps * inputs.difference, 0)
        return usual + self.anomalies[last]

    def moves(self, origins: Array, leads: Array) -> Array:
        """What followed, less the start; NaN where that is not known. -> (…)."""
        outcomes = np.append(self.history.values, np.nan)
        return outcomes[np.minimum(origins + leads, len(self.history))] - self.start(origins, leads)

    def shared(self, origins: Array, linear: bool) -> Array:
        """The inputs that are the same at every lead. (O,) -> (O, D).

        A linear model has more: every lag, and the latest anomalies times the season, since a high
        pressure means warmth in summer and frost in winter.
        """
        inputs, series = self.inputs, self.series
        lags = inputs.lags if linear or not inputs.context else min(inputs.lags, LATEST)
        predictor_lags = inputs.predictor_lags if linear else min(inputs.predictor_lags, LATEST)
        parts = [recent(series[:, :1], origins, lags)]
        if series.shape[1] > 1:
            parts.append(recent(series[:, 1:], origins, predictor_lags))
        if inputs.context:
            parts = [*map(with_tendency, parts), self._means[origins]]
            # The origin's own hour a lap earlier shows how this lap differs from that one.
            parts += [self._lap(cycle, origins, origins - cycle) for cycle in inputs.cycles]
            if linear:
                latest = with_tendency(recent(series, origins, LATEST))
                parts.append(latest[..., None] * self._waves[origins, None, None])
            else:
                parts.append(self._values[origins, inputs.predictors.known :])
        return np.column_stack([part.reshape(len(origins), -1) for part in parts])

    def by_lead(self, origins: Array, leads: Array, linear: bool) -> Array:
        """The inputs that go with the step forecast. -> (…, E).

        They are the predictors that are known ahead, and the same time in the latest lap of each
        cycle. A nonlinear model sees the calendar too, and a linear one its products with those.
        """
        inputs, targets = self.inputs, origins + leads
        parts = [
            self._lap(cycle, origins, targets + cycle * (-leads // cycle))
            for cycle in inputs.cycles
        ]
        chief = [part[..., :1] for part in parts]
        if known := inputs.predictors.known:
            parts.append(self._known[np.minimum(targets, len(self.history) - 1)])
            chief.append(parts[-1][..., :known])
            if not linear:
                parts.append(self._values[np.minimum(targets, len(self.history) - 1), :known])
        if inputs.context and not linear:
            parts.append(self._waves[targets])
        elif inputs.context and chief:
            products = np.concatenate(chief, -1)[..., None] * self._waves[targets, None]
            parts.append(products.reshape(*targets.shape, -1))
        return np.concatenate([np.empty((*targets.shape, 0)), *parts], axis=-1)

    def _lap(self, cycle: int, origins: Array, places: Array) -> Array:
        """A cycle's table at some places (…), and 0 before the start. -> (…, 2 + K)."""
        found = self._laps[cycle][np.maximum(places + 1, 0)]
        if self.inputs.difference:
            found[..., :2] -= self.anomalies[origins][..., None]
        return found

    @cached_property
    def _laps(self) -> dict[int, Array]:
        """A row of 0, then each step's anomaly, its mean over the laps and the predictors."""
        tables, length = {}, len(self.anomalies)
        for cycle in self.inputs.cycles:
            laps = np.pad(self.anomalies, (0, -length % cycle)).reshape(-1, cycle)
            means = running_means(laps, np.array([LAPS]), np.zeros(cycle)).ravel()[:length]
            tables[cycle] = np.pad(
                np.column_stack([self.anomalies, means, self.series[:, 1:]]), ((1, 0), (0, 0))
            )
        return tables

    @cached_property
    def _means(self) -> Array:
        """The series' own, but for the shortest, which its lags make needless. -> (T, spans)."""
        return running_means(self.series[:, :1], SPANS[1:], np.zeros(1))[..., 0]

    @cached_property
    def _known(self) -> Array:
        """The anomalies of the predictors that are known ahead, and their past. -> (T, E)."""
        known = self.series[:, 1 : 1 + self.inputs.predictors.known]
        past = with_tendency(recent(known, np.arange(len(known)), LATEST))
        if self.inputs.context:
            past = np.hstack([past, running_means(known, SPANS, np.zeros(known.shape[1]))])
        return past.reshape(len(past), -1)

    @cached_property
    def _values(self) -> Array:
        """The predictors as given, since heat and frost act at a value and not at an anomaly."""
        return self.series[:, 1:] + usual_values(self.inputs.predictors.climates, self.history)

    @cached_property
    def _waves(self) -> Array:
        """The cosine and the sine of each step's phase in each cycle. -> (steps, 2 · cycles)."""
        return harmonic_columns(self.steps, dict.fromkeys(self.inputs.climate.periods, 1))
