"""What a regression sees at an origin: the recent anomalies of the series and its predictors."""

from dataclasses import dataclass, replace

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.series.climate import Climate, memory
from nlsp_cli.core.series.cycles import harmonics_of
from nlsp_cli.core.stored import stored
from nlsp_cli.forecasting.autoregression import bridged, recent, recent_mean
from nlsp_cli.forecasting.history import History

# Limits. Only so many predictors are used, and so many of their lags, that each input has this
# many rows. Beyond a dozen columns, a station's measurements repeat each other.
ROWS_PER_INPUT, MOST_PREDICTORS = 15, 12
LATEST = (
    2  # derived: the steps of a predictor that a nonlinear model sees: its value and its tendency
)
SPELLS = (10, 60)  # steps in the series' running means, which remember more than the lags do
ROWS_FOR_CONTEXT = 400  # tuned on stations: with fewer, the means and the season do not pay
# A limit on a predictor, in standard deviations, so that a typing slip does little harm.
PREDICTOR_REACH = 8.0


@stored(
    "lag-inputs",
    *("lags", "changes", "columns", "climates", "memories", "reaches", "predictor_lags", "context"),
)
@dataclass(frozen=True)
class LagInputs:
    """Of its K columns the first is the series, and the others are the predictors in use."""

    lags: int
    changes: bool  # whether it sees the anomalies' changes from step to step, instead
    columns: Array  # (K - 1,), the predictors' places in the history
    climates: tuple[Climate, ...]
    memories: Array  # (K,), the share of an anomaly that is carried across each step of a gap
    reaches: Array  # (K,), the largest size that is believed
    predictor_lags: int
    context: bool  # whether it sees the means and the season

    @classmethod
    def of(
        cls, history: History, others: tuple[Climate, ...], lags: int, changes: bool
    ) -> "LagInputs":
        """With as many predictors as the rows can bear. d lags hold d - 1 changes.

        others: the predictors' climates.
        """
        rows, climates = len(history.present), (history.climate, *others)
        if changes:
            lags, climates = max(lags - 1, 1), tuple(each.without_trend() for each in climates)
        count = len(climates)
        anomalies = _anomalies(history, np.arange(count - 1), climates)
        memories = np.array([1.0 if changes else memory(column) for column in anomalies.T])
        unlimited = np.full(count, np.inf)
        every = cls(lags, changes, np.arange(count - 1), climates, memories, unlimited, lags, False)
        context = rows >= ROWS_FOR_CONTEXT and not changes
        if count == 1:
            return replace(every, context=context and bool(history.climate.periods))

        series = every.series(history)
        columns = _most_telling(series, lags, min(MOST_PREDICTORS, rows // ROWS_PER_INPUT))
        used = np.r_[0, columns + 1]
        return replace(
            every,
            columns=columns,
            climates=tuple(climates[column] for column in used),
            memories=memories[used],
            reaches=np.r_[np.inf, PREDICTOR_REACH * series[:, columns + 1].std(axis=0)],
            predictor_lags=min(lags, rows // (ROWS_PER_INPUT * max(len(columns), 1))),
            context=context,
        )

    @property
    def only_lags(self) -> bool:
        return not (self.context or len(self.columns))

    def series(self, history: History) -> Array:
        """The anomalies or their changes, with every gap filled from before it. -> (T, K)."""
        filled = bridged(_anomalies(history, self.columns, self.climates), self.memories)
        if self.changes:
            filled = np.diff(filled, axis=0, prepend=np.nan)
        return np.clip(np.where(np.isnan(filled), 0.0, filled), -self.reaches, self.reaches)

    def own_past(self, series: Array, origins: Array) -> Array:
        """(T, K), (O,) -> (O, lags)."""
        return recent(series[:, :1], origins, self.lags)[..., 0]

    def design(self, series: Array, origins: Array, first_step: int, linear: bool) -> Array:
        """The inputs at each origin. (T, K), (O,) -> (O, D).

        A linear model has more: every lag of the predictors, and the latest anomalies times the
        season, since a high pressure means warmth in summer and frost in winter.
        """
        predictor_lags = self.predictor_lags if linear else min(self.predictor_lags, LATEST)
        own = recent(series[:, :1], origins, self.lags)
        others = recent(series[:, 1:], origins, predictor_lags)
        parts = [own, others]
        if self.context:
            steps, periods = first_step + origins, self.climates[0].periods
            season = [harmonics_of(steps % period / period, 1) for period in periods]
            if linear:
                latest = _with_tendency(recent(series, origins, LATEST))[..., None]
                season = [latest * waves[:, None, None] for waves in season]
            spells = [recent_mean(series[:, :1], origins, length) for length in SPELLS]
            parts = [_with_tendency(own), _with_tendency(others), *spells, *season]
        return np.column_stack([part.reshape(len(origins), -1) for part in parts])


def _with_tendency(past: Array) -> Array:
    """The last change in place of the second lag, or a penalty would hide it. (O, lags, K)."""
    past = past.copy()
    past[:, 1:2] = past[:, :1] - past[:, 1:2]
    return past


def _anomalies(history: History, columns: Array, climates: tuple[Climate, ...]) -> Array:
    expected = np.column_stack([climate.at(history.steps) for climate in climates])
    return np.column_stack([history.values, history.predictors[:, columns]]) - expected


def _most_telling(series: Array, lags: int, most: int) -> Array:
    """The predictors best correlated, at any lag, with what the series' last value leaves."""
    own, others = series[:, 0], series[:, 1:]
    surprises = own[1:] - memory(own) * own[:-1]
    sizes = np.linalg.norm(others, axis=0)
    strengths = np.max(
        [
            np.abs(surprises[lag:] @ others[: len(surprises) - lag])
            for lag in range(min(lags, len(surprises)))
        ],
        axis=0,
    )
    varying = np.flatnonzero(sizes > 0)
    return np.sort(varying[np.argsort(-strengths[varying] / sizes[varying])[:most]])
