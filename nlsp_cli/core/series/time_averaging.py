"""The notes' series y = x + x² + ε (eq. 10), and what averaging does to it."""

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


def skewness(values: Array) -> float:
    centred = values - values.mean()
    return float(np.mean((centred / (centred.std() or 1)) ** 3))
