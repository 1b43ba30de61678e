"""The one climatology: what is expected of a value from its time alone.

It is the sum of a level, a trend, the cycles and the slow shifts of level. Each part is kept only
if the record shows it, beyond what its memory would explain. Tables count time in seconds, and
forecasts in steps, which serves any calendar.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.special import chdtri

from nlsp_cli.core import Array
from nlsp_cli.core.series import cycles
from nlsp_cli.core.series.trends import Trend
from nlsp_cli.core.splits import some_rows
from nlsp_cli.core.stored import stored

MOST_TIMES = 50_000  # a limit: more add nothing to so few weights
# The level may change from one twentieth of the record to the next. Tuned on 531 real series.
STRETCHES = 20
# What the level's variance may grow by over the record, in units of one stretch's noise.
WANDERINGS = np.array([0, 3, 30, 300])
# A limit. With more, the first or the last would lie almost wholly in a held-out fifth.
MOST_RAMPS = 3


@stored("climate", "level", "slope", "middle", "periods", "waves", "knots", "shifts")
@dataclass(frozen=True)
class Climate:
    """c(t) = level + slope·(t - middle) + s(t) + Σ a·cos 2πkt/P + b·sin 2πkt/P, over periods P.

    s runs straight between its `shifts` at the `knots`, and stays as it is beyond them.
    """

    level: float
    slope: float = 0.0
    middle: float = 0.0
    periods: tuple[float, ...] = ()
    waves: tuple[Array, ...] = ()  # for each period, every a and then every b
    knots: tuple[float, ...] = ()
    shifts: tuple[float, ...] = ()

    @classmethod
    def fit(
        cls,
        times: Array,
        values: Array,
        periods: tuple[float, ...],
        weights: Array | None = None,
        trend: bool = True,
        shifts: bool = True,
    ) -> "Climate":
        """The climate that some rows show. Rows that share a time count as their mean.

        times, values: (N,) floats, in any order, with none missing.
        periods: the cycles to look for, in the times' unit.
        weights: (N,), how much each row counts in a mean.
        trend, shifts: whether to look for those too.
        """
        weights = np.ones(len(times)) if weights is None else weights
        mean = float(np.average(values, weights=weights)) if len(values) else 0.0
        times, places = np.unique(times, return_inverse=True)
        if len(times) < 3 or not np.ptp(values):
            return cls(mean)
        totals = np.bincount(places, weights)
        values = np.bincount(places, weights * values) / totals
        rows = some_rows(len(times), MOST_TIMES)
        found = cycles.fit_cycles(times, values, periods, rows)

        times, values, totals = times[rows], values[rows], totals[rows]
        seasons = cls(0.0, 0.0, float(times.mean()), tuple(found), tuple(found.values()))
        trend = trend and max(found, default=0) < np.ptp(times)  # or it may be part of a lap
        slope = _clear_slope(times, values - seasons.at(times)) if trend else 0.0
        climate = replace(seasons, slope=slope)
        rest = values - climate.at(times)
        if shifts and (wandering := _slow_level(times, rest, totals)):
            return replace(climate, knots=wandering[0], shifts=wandering[1])
        level = float(np.average(rest, weights=totals))
        return replace(climate, level=level if climate.varies else mean)

    @classmethod
    def of(cls, values: Array, first_step: int, periods: tuple[float, ...]) -> "Climate":
        """`fit` for a forecaster, which follows shifts of level by itself.

        values: (T,), one for each step from the one numbered `first_step`, NaN in the gaps.
        """
        rows = np.flatnonzero(np.isfinite(values))
        return cls.fit(first_step + rows, values[rows], periods, shifts=False)

    def at(self, times: Array) -> Array:
        """The expected values at times of any shape."""
        expected = self.level + self.slope * (times - self.middle)
        if self.knots:
            expected = expected + np.interp(times, self.knots, self.shifts)
        return expected + sum(_wave(times, *cycle) for cycle in zip(self.periods, self.waves))

    @property
    def varies(self) -> bool:
        return bool(self.slope or self.periods or self.knots)

    def without_trend(self) -> "Climate":
        return replace(self, slope=0.0)


def climates_of(times: Array, targets: Array, weights: Array | None = None) -> tuple[Climate, ...]:
    """That of each target. times (N,), dates or numbers; targets (N, K), values or one-hot."""
    seconds, periods = cycles.seconds_of(times), cycles.periods_of(times)
    weights = np.ones(len(times)) if weights is None else weights
    tables = (np.array([seconds, each, weights], float) for each in targets.T)
    return tuple(_climate_of(table.tobytes(), periods) for table in tables)


@lru_cache(maxsize=8)
def _climate_of(table: bytes, periods: tuple[float, ...]) -> Climate:
    """Remembered, as a fold's baseline and the calendar of each of its models need the same."""
    times, values, weights = np.frombuffer(table).reshape(3, -1)
    return Climate.fit(times, values, periods, weights)


def time_columns(times: Array, periods: tuple[float, ...]) -> Array:
    """Regression columns for any climate that these times can bear, without the constant.

    The first are ramps from 0 to 1, end to end, whose sum is a straight line. Then come the
    harmonics. A column that repeats those before it is left out. (N,) floats -> (N, B).
    """
    distinct = np.unique(times)
    if len(distinct) < 2 * cycles.SPARE_ROWS:
        return np.empty((len(times), 0))
    most = max(len(distinct) // STRETCHES, 1)  # ramps, and harmonics of each cycle
    ramps = min(most, MOST_RAMPS)
    counts = cycles.harmonic_counts(distinct, periods)
    counts = {period: min(count, most) for period, count in counts.items()}
    position = (times - distinct[0]) / np.ptp(distinct) * ramps
    levels = np.clip(position[:, None] - np.arange(ramps), 0, 1)
    columns = np.column_stack([levels, cycles.harmonic_columns(times, counts)])
    some = columns[some_rows(len(columns), MOST_TIMES)]
    return columns[:, cycles.determined(some - some.mean(axis=0))]


def memory(anomalies: Array, lag: int = 1) -> float:
    """The share of an anomaly that is left after `lag` steps, from 0 to 1. (T,), NaN in gaps."""
    return cycles.carried_over(anomalies[:-lag], anomalies[lag:])


def _wave(times: Array, period: float, weights: Array) -> Array:
    """Σ a·cos kθ + b·sin kθ, as the real part of a polynomial in exp(iθ)."""
    cosines, sines = weights.reshape(2, -1)
    turn = np.exp(2j * np.pi * (times % period / period))
    return (turn * np.polyval((cosines - 1j * sines)[::-1], turn)).real


def _stretches(times: Array) -> Array:
    """Which of the record's equal stretches of time each is in. Empty ones are not counted."""
    numbers = np.minimum((times - times[0]) / np.ptp(times) * STRETCHES, STRETCHES - 1).astype(int)
    return np.unique(numbers, return_inverse=True)[1]


def _clear_slope(times: Array, values: Array) -> float:
    """The least-squares slope, or 0 if it may be chance."""
    centred = times - times.mean(), values - values.mean()
    trend = Trend.of(*centred, _stretches(times), 1 - cycles.CHANCE)
    return trend.slope if trend.clear else 0.0


def _slow_level(
    times: Array, values: Array, weights: Array
) -> tuple[tuple[float, ...], tuple[float, ...]] | None:
    """The middle of each stretch of the record and its level, if that wanders beyond chance.

    The stretches' means m are a random walk plus noise (the local level model; Harvey 1989). So
    their differences Dm have the covariance σ²C, with C = q·diag(Δt) + DVDᵀ, where V is the
    noise. q is chosen by likelihood, and the levels are m - VDᵀC⁻¹Dm. The best guess in a gap is
    then a straight line, and beyond an end it is the last level.
    """
    stretch = _stretches(times)
    sizes = np.bincount(stretch)
    knots = np.bincount(stretch, times) / sizes
    means = np.bincount(stretch, weights * values) / np.bincount(stretch, weights)
    changes, differencing = np.diff(means), np.diff(np.eye(len(means)), axis=0)
    if not changes.any():
        return None
    noise = sizes.mean() / sizes
    walk = np.diag(np.diff(knots) / np.ptp(times))
    covariances = WANDERINGS[:, None, None] * walk + differencing * noise @ differencing.T
    solved = np.linalg.solve(covariances, changes)
    deviances = len(changes) * np.log(solved @ changes) + np.linalg.slogdet(covariances)[1]
    best = deviances.argmin()
    if deviances[0] - deviances[best] < chdtri(1, 2 * cycles.CHANCE):  # one-sided
        return None
    return tuple(knots), tuple(means - noise * (solved[best] @ differencing))
