"""The notes' series y = x + x² + ε (eq. 10), and statistics over windows of any record."""

import numpy as np

from nlsp_cli.core import Array

NOISE = 0.5


def quadratic_series(
    days: int, persistence: float, noise: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """x, a stationary AR(1) series of unit variance with coefficient φ, and y. Each (days,)."""
    x = rng.standard_normal(days)
    x[1:] *= np.sqrt(1 - persistence**2)
    # The recursion x_n += φ x_{n-1} by doubling: each pass reaches twice as far back.
    reach = 1
    while reach < days and persistence**reach != 0:
        x[reach:] += persistence**reach * x[:-reach]
        reach *= 2
    return x, x + x**2 + noise * rng.standard_normal(days)


def expected_r2(window: int, persistence: float, noise: float) -> tuple[float, float]:
    """The exact R² of a line, and of a parabola, between means of x and y over n days.

    With c_i = cov(x_i, x̄) and v = var x̄:  var ȳ = v + 2 mean(φ^2|i-j|) + σ²/n. The line
    explains v of it, and the square adds 2 (mean c²/v)².
    """

    def covariances(coefficient: float) -> Array:
        one_side = np.cumsum(coefficient ** np.arange(window))
        return (one_side + one_side[::-1] - 1) / window

    with_mean = covariances(persistence)
    linear = with_mean.mean()
    total = linear + 2 * covariances(persistence**2).mean() + noise**2 / window
    return linear / total, (linear + 2 * (np.mean(with_mean**2) / linear) ** 2) / total


def window_statistic(values: Array, window: Array, windows: int, statistic: str) -> Array:
    """A statistic of each window's values; NaN in an empty window.

    values (N,) without NaN, window numbers (N,) -> (windows,).
    statistic: `mean`, `sum`, `min`, `max`, a percentile such as `p90`, or `above:X` or `below:X`,
        the number of values strictly beyond X. Percentiles interpolate linearly between the sorted
        values (Hyndman and Fan's type 7).
    """
    counts = np.bincount(window, minlength=windows)
    result, filled = np.full(windows, np.nan), counts > 0
    kind, _, threshold = statistic.partition(":")
    if threshold:
        values = values > float(threshold) if kind == "above" else values < float(threshold)
    if threshold or kind in ("sum", "mean"):
        sums = np.bincount(window, values, windows)
        return np.divide(sums, counts if kind == "mean" else 1, out=result, where=filled)
    percent = {"min": 0.0, "max": 100.0}[kind] if kind in ("min", "max") else float(kind[1:])
    ranked = values[np.lexsort((values, window))]
    starts = (np.cumsum(counts) - counts)[filled]
    if len(ranked):
        places = starts + percent / 100 * (counts[filled] - 1)
        result[filled] = np.interp(places, np.arange(len(ranked)), ranked)
    return result


def skewness(values: Array) -> float:
    centred = values - values.mean()
    return float(np.mean((centred / (centred.std() or 1)) ** 3))
