"""A linear autoregression fed with its own forecasts, and the past that it starts from."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.least_squares import least_squares, with_intercept
from nlsp_cli.core.stored import stored


@stored("autoregression", "weights")
@dataclass(frozen=True)
class Autoregression:
    """x(t + 1) = w₀ + w₁·x(t) + … + w_d·x(t - d + 1)."""

    weights: Array  # (d + 1,)

    @classmethod
    def fit(cls, past: Array, following: Array) -> "Autoregression":
        """Least squares, with any root outside the unit circle drawn in. (N, d), (N,)."""
        weights = least_squares(with_intercept(past), following)[1:]
        if np.abs(weights).sum() > 1:  # or else no root can lie outside
            radius = np.abs(np.roots(np.r_[1, -weights])).max()
            weights = weights / max(radius, 1) ** np.arange(1, len(weights) + 1)
        return cls(np.r_[np.mean(following - past @ weights), weights])

    def ahead(self, steps: int) -> Array:
        """The weights that forecast each of 1 … steps from today's past. -> (steps, d + 1)."""
        order = len(self.weights) - 1
        rows = np.zeros((order + steps, order + 1))
        rows[:order, 1:] = np.eye(order)[::-1]  # the past itself, oldest first
        oldest_first = self.weights[:0:-1]
        for step in range(steps):
            rows[order + step] = oldest_first @ rows[step : order + step]
            rows[order + step, 0] += self.weights[0]
        return rows[order:]


def bridged(series: Array, memory: Array) -> Array:
    """Each gap filled from before it alone: the last value, times `memory` for each step since.

    Before a column's first value it is NaN still. (T, K), (K,) -> (T, K).
    """
    missing = np.isnan(series)
    if not missing.any():
        return series
    places = np.arange(len(series))[:, None]
    last = np.maximum.accumulate(np.where(missing, 0, places), axis=0)
    return np.take_along_axis(series, last, axis=0) * memory ** (places - last)


def recent(series: Array, origins: Array, lags: int) -> Array:
    """x(t), …, x(t - lags + 1) at each origin t, and 0 before the start. (T, K) -> (O, lags, K)."""
    places = origins[:, None] - np.arange(lags)
    return series[np.maximum(places, 0)] * (places >= 0)[..., None]


def recent_mean(series: Array, origins: Array, length: int) -> Array:
    """The mean of the last `length` steps at each origin, 0 before the start. (T, K) -> (O, K)."""
    first = max(0, origins.min() + 1 - length)
    totals = np.cumsum(series[first : origins.max() + 1], axis=0)
    totals = np.vstack([np.zeros(series.shape[1]), totals])
    ends = origins + 1 - first
    return (totals[ends] - totals[np.maximum(ends - length, 0)]) / length
