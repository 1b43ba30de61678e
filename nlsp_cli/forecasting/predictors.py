"""Where predictors become a regression's inputs, given the training steps alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.least_squares import least_squares, with_intercept
from nlsp_cli.core.series.climate import Climate, memory
from nlsp_cli.core.series.lags import bridged
from nlsp_cli.core.stored import stored
from nlsp_cli.forecasting.history import History

# Limits. Only so many predictors are used, and so many of their lags, that each input has this
# many rows. Beyond a dozen columns, a station's measurements repeat each other.
ROWS_PER_INPUT, MOST_PREDICTORS = 15, 12
LAGS_FOR_PREDICTORS = 8  # tuned on stations: a delay may be hidden by the series' own memory
PREDICTOR_REACH = 8.0  # a limit, in standard deviations, for a cloudburst or a typing slip
# Tuned on hourly records. Demand rises in heat and in frost, so one predictor that is known ahead
# also enters by its distance from these quantiles, where there are the rows.
BENDS, ROWS_FOR_BENDS = (0.33, 0.8), 2_000


@stored("forecast-predictors", "columns", "pivots", "known", "climates", "memories", "reaches")
@dataclass(frozen=True, eq=False)
class Predictors:
    """K inputs from a history's columns, as anomalies. Those that are known ahead come first."""

    columns: Array  # (K,), their places in the history
    pivots: Array  # (K,): an input is |column - pivot|, or for NaN the column itself
    known: int  # how many
    climates: tuple[Climate, ...]
    memories: Array  # (K,), the share of an anomaly that lasts each step of a gap
    reaches: Array  # (K,), the largest size that is believed

    @classmethod
    def of(cls, training: History, only_known: bool = False) -> "Predictors":
        """Those known ahead, and unless `only_known`, as many others as the rows can bear."""
        ahead = [(column, np.nan) for column in training.known] + _bends(training)
        count = 0 if only_known else training.predictors.shape[1]
        others = (n for n in range(count) if n not in training.known)
        columns, pivots = np.reshape([*ahead, *((n, np.nan) for n in others)], (-1, 2)).T
        columns, known = columns.astype(int), len(ahead)
        values = _values(training, columns, pivots)
        climates = [Climate.of(each, training.first_step, training.periods) for each in values.T]
        anomalies = values - usual_values(climates, training)
        memories = np.array([memory(each) for each in anomalies.T])
        filled = np.nan_to_num(bridged(anomalies, memories))
        used = np.r_[:known, known + _strongest(training, filled[:, known:])]
        kept = tuple(climates[place] for place in used)
        # What is known ahead counts most where it is rare, as a holiday is.
        reaches = np.where(used < known, np.inf, PREDICTOR_REACH * filled[:, used].std(axis=0))
        return cls(columns[used], pivots[used], known, kept, memories[used], reaches)

    def anomalies(self, history: History) -> Array:
        """With every gap filled from before it. -> (T, K)."""
        if not len(self.columns):
            return history.predictors[:, :0]
        values = _values(history, self.columns, self.pivots)
        filled = bridged(values - usual_values(self.climates, history), self.memories)
        return np.clip(np.nan_to_num(filled), -self.reaches, self.reaches)


def usual_values(climates: Sequence[Climate], history: History) -> Array:
    """-> (T, K)."""
    return np.reshape([each.at(history.steps) for each in climates], (-1, len(history))).T


def _values(history: History, columns: Array, pivots: Array) -> Array:
    values = history.predictors[:, columns]
    return np.where(np.isnan(pivots), values, np.abs(values - pivots))


def _bends(training: History) -> list[tuple[int, float]]:
    """The column that is known ahead and that a line fits worst, with each of its pivots."""
    gains = {}
    for column in training.known:
        values = training.predictors[:, column]
        rows = np.isfinite(values + training.anomalies)
        values, targets = values[rows], training.anomalies[rows]
        if len(values) >= ROWS_FOR_BENDS:
            pivots = np.quantile(values, BENDS)
            pivots = np.unique(pivots[(values.min() < pivots) & (pivots < values.max())])
            design = with_intercept(np.column_stack([values, np.abs(values[:, None] - pivots)]))
            line, bent = (each @ least_squares(each, targets) for each in (design[:, :2], design))
            gains[np.sum((bent - line) ** 2)] = [(column, pivot) for pivot in pivots]
    return gains[max(gains)] if gains else []


def _strongest(training: History, anomalies: Array) -> Array:
    """The columns of (T, K) that best correlate, at any lag, with what the last value leaves."""
    sizes, own = anomalies.std(axis=0), np.nan_to_num(training.anomalies)
    surprises, varying = own[1:] - memory(own) * own[:-1], np.flatnonzero(sizes)
    delays = range(min(LAGS_FOR_PREDICTORS, len(surprises)))
    covariances = np.abs([surprises[n:] @ anomalies[: len(surprises) - n] for n in delays])
    strengths = covariances.max(axis=0)[varying] / sizes[varying]
    most = min(MOST_PREDICTORS, len(training.present) // ROWS_PER_INPUT)
    return np.sort(varying[np.argsort(-strengths)[:most]])
