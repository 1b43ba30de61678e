"""The level, trend and cycles of a series: what is expected of a step from its date alone.

Time is counted in steps, and so are the cycles' periods, which serves any calendar.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtrc

from nlsp_cli.core import Array
from nlsp_cli.core.series import serial
from nlsp_cli.core.series.seasons import harmonics_of
from nlsp_cli.core.stored import stored

# Six harmonics give each month a value of its own. A year of days is smoother than that.
MOST_HARMONICS, SMOOTH_HARMONICS, SMOOTH_PERIOD = 6, 4, 100
# A cycle is kept if noise would show one as strong less often than this.
CYCLE_CHANCE = 0.01
# A wrong trend grows with the lead, so it must stand this many standard errors from zero.
TREND_STANDARD_ERRORS = 3.0
MOST_MEMORY = 0.98  # at 1, whitening would erase the level
MOST_ROWS = 50_000  # more add nothing to so few weights
SPARE_ROWS = 4  # beyond the weights, to judge the noise by


@stored("climate", "level", "slope", "middle", "periods", "waves")
@dataclass(frozen=True)
class Climate:
    """c(t) = level + slope·(t - middle) + Σ a·cos 2πkt/P + b·sin 2πkt/P, over periods P."""

    level: float
    slope: float = 0.0
    middle: float = 0.0
    periods: tuple[float, ...] = ()
    waves: tuple[Array, ...] = ()  # for each period, every a and then every b

    @classmethod
    def of(
        cls, values: Array, first_step: int, periods: tuple[float, ...], trend: bool = True
    ) -> "Climate":
        """The cycles and the trend that a series shows, beyond what its memory would explain.

        values: (T,), NaN in the gaps.
        first_step: the number of its first step.
        periods: the cycles to look for.
        trend: whether to look for a trend too.
        """
        rows = np.flatnonzero(np.isfinite(values))
        if len(rows) < 3:
            return cls(float(values[rows].mean()) if len(rows) else 0.0)
        if len(rows) > MOST_ROWS:  # at random, since a stride could fall in step with a cycle
            rows = np.sort(np.random.default_rng(0).choice(rows, MOST_ROWS, replace=False))
        steps = first_step + rows
        found = _cycles(values - values[rows].mean(), rows, first_step, periods)
        cycles = cls(0.0, 0.0, float(steps.mean()), tuple(found), tuple(found.values()))
        rest = values[rows] - cycles.at(steps)
        slope = _plain_slope(steps - cycles.middle, rest - rest.mean()) if trend else 0.0
        return replace(cycles, level=float(rest.mean()), slope=slope)

    def at(self, steps: Array) -> Array:
        """The expected values at steps of any shape."""
        expected = self.level + self.slope * (steps - self.middle)
        for period, weights in zip(self.periods, self.waves):
            # Σ a·cos kθ + b·sin kθ is the real part of a polynomial in exp(iθ).
            cosines, sines = weights.reshape(2, -1)
            turn = np.exp(2j * np.pi * (steps % period / period))
            expected = expected + (turn * np.polyval((cosines - 1j * sines)[::-1], turn)).real
        return expected

    @property
    def varies(self) -> bool:
        return bool(self.slope or self.periods)

    def without_trend(self) -> "Climate":
        return replace(self, slope=0.0)


def memory(anomalies: Array, lag: int = 1) -> float:
    """The share of an anomaly that is left after `lag` steps, from 0 to 1. (T,), NaN in gaps."""
    return carried_over(anomalies[:-lag], anomalies[lag:])


def carried_over(before: Array, after: Array) -> float:
    """The least-squares share of `before` that is in `after`, from 0 to 1. NaN is left out."""
    both = np.isfinite(before + after)
    size = before[both] @ before[both]
    return float(np.clip(before[both] @ after[both] / size, 0, 1)) if size > 0 else 0.0


def _plain_slope(times: Array, values: Array) -> float:
    """The least-squares slope of centred values on centred times, or 0 if it may be chance."""
    slope = times @ values / (times @ times)
    residuals = values - slope * times
    scale = serial.integral_time_scale(serial.autocorrelation(residuals, len(values) // 4))
    independent = max(len(values) / scale - 2, 1)
    explained = slope**2 * (times @ times) * independent
    return float(slope) if explained > TREND_STANDARD_ERRORS**2 * (residuals @ residuals) else 0.0


def _harmonic_counts(rows: Array, periods: tuple[float, ...]) -> dict[float, int]:
    """How many harmonics each cycle may have. One that has not come round has none."""
    counts, spare = {}, len(rows) - 2 - SPARE_ROWS
    for period in periods:
        count = min(int(period / 2), MOST_HARMONICS if period < SMOOTH_PERIOD else SMOOTH_HARMONICS)
        weights = min(2 * count, int(period) - 1)
        if period <= rows[-1] - rows[0] and weights <= spare:
            counts[period], spare = count, spare - weights
    return counts


def _cycles(
    values: Array, rows: Array, first_step: int, periods: tuple[float, ...]
) -> dict[float, Array]:
    """The weights of each cycle that passes an F test, every harmonic shrunk by its own noise.

    The rows are whitened first, x(t) - ρ·x(t - 1), or slow wandering would pass for a cycle.
    The columns are made orthogonal in order, so that a record of summers still has a first
    harmonic, though it cannot tell that from the second.
    """
    counts = _harmonic_counts(rows, periods)
    if not counts:
        return {}

    def design(places: Array) -> Array:
        columns = [np.ones(len(places)), (places - rows.mean()) / np.ptp(rows)]
        for period, count in counts.items():
            waves = harmonics_of((first_step + places) % period / period, count)
            columns.append(waves.reshape(-1, 2, count).mT.reshape(len(places), -1))  # in pairs
        return np.column_stack(columns)

    now, before = design(rows), design(rows - 1)
    value_now, value_before = values[rows], np.r_[np.nan, values][rows]
    weights = np.linalg.solve(*_orthogonal_parts(now, value_now))
    rho = min(MOST_MEMORY, carried_over(value_before - before @ weights, value_now - now @ weights))
    follows, afresh = np.isfinite(value_before), np.sqrt(1 - rho**2)
    white = np.where(follows[:, None], now - rho * before, afresh * now)
    targets = np.where(follows, value_now - rho * value_before, afresh * value_now)

    factor, parts = _orthogonal_parts(white, targets)
    determined = np.diag(factor) ** 2 > 1e-7 * len(rows)
    freedom = len(rows) - determined.sum()
    noise = max(targets @ targets - parts @ parts, 1e-12 * (targets @ targets), 1e-300) / freedom
    strengths = (parts[2:] ** 2).reshape(-1, 2).sum(axis=1) / noise
    sizes = determined[2:].reshape(-1, 2).sum(axis=1)
    kept = np.maximum(0, 1 - sizes / np.maximum(strengths, 1e-300)) * (sizes > 0)

    shown, edges = {}, np.cumsum([0, *counts.values()])
    for period, first, end in zip(counts, edges, edges[1:]):
        # The cycle may show in its first harmonic alone, or only in all of them together.
        size = np.maximum(np.cumsum(sizes[first:end])[[0, -1]], 1)
        strength = np.cumsum(strengths[first:end])[[0, -1]]
        if fdtrc(size, freedom, strength / size).min() < CYCLE_CHANCE / 2:
            shown[period] = slice(first, end)
        else:
            kept[first:end] = 0
    pairs = np.linalg.solve(factor, parts * np.r_[1, 1, kept.repeat(2)])[2:].reshape(-1, 2)
    return {period: pairs[harmonics].T.ravel() for period, harmonics in shown.items()}


def _orthogonal_parts(design: Array, targets: Array) -> tuple[Array, Array]:
    """R and Qᵀt of X = QR. A slight ridge gives a column that repeats others no weight."""
    gram = design.T @ design + 1e-9 * len(design) * np.eye(design.shape[1])
    lower = np.linalg.cholesky(gram)
    return lower.T, np.linalg.solve(lower, design.T @ targets)
