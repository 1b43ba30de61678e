"""Seasonal cycles and trends, as regression terms made from the rows' times.

    terms = TimeTerms.of(training_times, trend=1)
    weights = least_squares(terms.at(training_times), training_values)
    expected = terms.at(any_times) @ weights

Times are datetime64 of any unit, in any order, with gaps or repeats. Plain numbers can have a
trend, but no cycle.
"""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.series.cycles import DAY, YEAR, harmonics_of, seconds_of

USUAL_HARMONICS = 3
# Until a cycle has come round about twice, it cannot be told from the weather of that one lap.
USUAL_LAPS = 1.9
# A mix of harmonics that varies less than this at the record's times cannot be estimated from
# it: the third harmonic in quarterly data, or the winter in a record of summers.
LEAST_VARIANCE = 1e-4
FEWEST_STEPS_A_LAP = 1.9  # two, less a margin for steps of unequal length


def cycles_in(times: Array, laps: float = USUAL_LAPS) -> tuple[float, ...]:
    """Which of YEAR and DAY the times sample at least twice a lap, for at least `laps` laps."""
    if times.dtype.kind != "M" or len(seconds := np.unique(seconds_of(times))) < 2:
        return ()
    step = float(np.median(np.diff(seconds)))
    span = seconds[-1] - seconds[0] + step
    return tuple(
        period for period in (YEAR, DAY) if FEWEST_STEPS_A_LAP * step < period <= span / laps
    )


@dataclass(frozen=True)
class TimeTerms:
    """The columns 1, then the cycles, then u … u^trend, where u runs from -1 to 1 in training.

    The cycles are cos 2πkt/P and sin 2πkt/P for each period P and k = 1 … harmonics, mixed into
    the combinations that the training times can determine.
    """

    periods: tuple[float, ...]  # in seconds; empty without a cycle
    harmonics: int
    mixing: Array  # (2 · periods · harmonics, cycle columns)
    trend: int
    middle: float
    half_span: float

    @classmethod
    def of(
        cls,
        times: Array,
        harmonics: int = USUAL_HARMONICS,
        trend: int = 0,
        periods: tuple[float, ...] | None = None,
    ) -> "TimeTerms":
        """The terms that some training rows support.

        Parameters:
            times: (N,), none missing.
            harmonics: how many for each cycle; 0 for no cycle.
            trend: the degree of the trend; 0 for none, 1 for a line.
            periods: the cycles' lengths in seconds; by default `cycles_in(times)`.
        """
        if periods is None:
            periods = cycles_in(times)
        periods = periods if harmonics else ()
        seconds = np.unique(seconds_of(times))
        waves = _waves(seconds, periods, harmonics)
        waves -= waves.mean(axis=0)
        variances, directions = np.linalg.eigh(waves.T @ waves / len(waves))
        mixing = directions[:, variances > LEAST_VARIANCE]
        first, last = float(seconds[0]), float(seconds[-1])
        return cls(periods, harmonics, mixing, trend, (first + last) / 2, (last - first) / 2 or 1.0)

    @property
    def seasonal(self) -> bool:
        return self.mixing.size > 0

    def at(self, times: Array) -> Array:
        """The terms at any times, of the same unit as in training. (N,) -> (N, B)."""
        seconds = seconds_of(times)
        position = (seconds - self.middle) / self.half_span
        cycles = _waves(seconds, self.periods, self.harmonics) @ self.mixing
        powers = position[:, None] ** np.arange(1, self.trend + 1)
        return np.column_stack([np.ones(len(times)), cycles, powers])


def _waves(seconds: Array, periods: tuple[float, ...], harmonics: int) -> Array:
    """(N,) -> (N, 2 · periods · harmonics)."""
    cycles = [harmonics_of(seconds % period / period, harmonics) for period in periods]
    return np.column_stack([np.empty((len(seconds), 0)), *cycles])
