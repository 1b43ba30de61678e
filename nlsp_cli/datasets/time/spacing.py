"""The even steps that a record's times lie nearest to."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.time.timeline import SLACK, STEPS, coarsest

DRIFT = 0.02  # a limit on how far a running clock slips in one step, as a share of the step
CLOCKED = ("M8[m]", "M8[s]")
ROUND_SECONDS = (86_400, 3_600, 300, 60, 1)  # at multiples of which loggers are set to read


@dataclass(frozen=True)
class Spacing:
    origin: Any  # one of the steps: a datetime64, or a plain number
    step: Any
    unit: np.dtype  # that times are cut to: months, if any day of a month stands for it
    lag: float = 0  # how late the typical time is, in steps

    @classmethod
    def of(cls, times: Array) -> "Spacing":
        """From two or more sorted, distinct times.

        Stamps that are uneven as written can be even in days, months or years. So it is with a
        daily reading whose hour moves, or with the middle or the end of each month.
        """
        best = cls._fitted(times)
        for unit in ("D", "M", "Y") if times.dtype.kind == "M" else ():
            length, step = np.timedelta64(1, unit).astype("m8[s]"), best.step.astype("m8[s]")
            if step / length < 1 - SLACK or np.can_cast(best.unit, f"M8[{unit}]"):
                continue
            coarse = times.astype(f"M8[{unit}]")
            # Noon of each day keeps its hour, and every 28th day is no month.
            follows = unit == "Y" or (unit == "M" and len(np.unique(times - coarse)) == 1)
            if coarse[0] < coarse[-1] and (follows or best.locate(times)[1].any()):
                rival = cls._fitted(coarse)
                best = rival if rival.irregular(times) < max(best.irregular(times), 1) else best
        return best

    @classmethod
    def by(cls, step: np.timedelta64, time: np.datetime64) -> "Spacing":
        """With a known step, through a time."""
        origin = time.astype(f"M8[{np.datetime_data(step.dtype)[0]}]")
        return cls(origin, step, origin.dtype)

    @property
    def clocked(self) -> bool:
        """Whether the time of day counts."""
        return self.unit in CLOCKED

    def exceeds(self, step: str) -> bool:
        """Whether it is longer than one of `--step`."""
        return bool(self.step.astype("m8[s]") > STEPS[step].astype("m8[s]"))

    @classmethod
    def _fitted(cls, times: Array) -> "Spacing":
        """The step is the commonest gap, and its phase the commonest among the times."""
        gaps, clocked = np.diff(times), times.dtype in CLOCKED
        if (gaps == gaps[0]).all():
            first, second = coarsest(times[:2], "ms") if clocked else times[:2]
            return cls(first, second - first, times.dtype)
        numbers = (times.astype("M8[s]") if clocked else times).astype(float)
        gaps = np.diff(numbers)
        gaps = np.exp(_cluster(np.log(gaps[gaps > 0]), 4 * SLACK))  # each has two times' errors
        step = np.quantile(gaps, 0.5, method="lower")
        if times.dtype.kind != "M":  # thirds, say, are written with few digits
            step = gaps[np.abs(gaps / step - 1) < DRIFT].mean()
        else:
            step = _roundest(step, 3 * _spread(gaps) / np.sqrt(len(gaps)) if clocked else 0)
        phases = (numbers - numbers[0]) % step
        phases = _cluster(np.r_[phases, phases + step], 2 * SLACK * step)
        typical = numbers[0] + np.quantile(phases, 0.5, method="lower")
        if not clocked:
            ends = np.array([typical, typical + step]).astype(times.dtype)
            return cls(ends[0], ends[1] - ends[0], times.dtype)
        origin = _roundest(typical, 1.5 * _spread(phases))  # a logger is often late, never early
        ends = coarsest(np.array([origin, origin + step]).astype("M8[s]"), "Dms")
        return cls(ends[0], ends[1] - ends[0], times.dtype, (typical - origin) / step)

    def locate(self, times: Array) -> tuple[Array, Array]:
        """Each time's nearest step, from the origin; and how late it is, as a share of a step."""
        steps = (times.astype(self.unit) - self.origin) / self.step - self.lag
        places = np.floor(steps + 0.5)
        return places.astype(int), (steps - places).round(9)

    def irregular(self, times: Array) -> int:
        """How many of some sorted times share a step with a nearer one, or break the rhythm.

        A logger that is restarted between two steps breaks it once, however long it then runs.
        """
        places, misses = self.locate(times)
        jumped = np.abs((np.diff(misses, prepend=0) + 0.5) % 1 - 0.5) > DRIFT
        far = np.abs(misses) > SLACK
        return int(np.count_nonzero(~nearest(places, np.abs(misses)) | (far & jumped)))


def nearest(places: Array, distances: Array) -> Array:
    """A mask of the first row of least distance at each of some sorted places."""
    opens = np.diff(places, prepend=places[0] - 1) > 0
    if opens.all():
        return opens
    least = np.minimum.reduceat(distances, np.flatnonzero(opens))[opens.cumsum() - 1]
    rows = np.flatnonzero(distances == least)
    firsts = rows[np.diff(places[rows], prepend=places[0] - 1) > 0]
    return np.bincount(firsts, minlength=len(places)) > 0


def _cluster(values: Array, width: float) -> Array:
    """The values in the fullest stretch of this width, the lowest if several are as full."""
    distinct, counts = np.unique(values, return_counts=True)
    below = np.r_[0, counts.cumsum()]
    low = distinct[np.argmax(below[np.searchsorted(distinct, distinct + width)] - below[:-1])]
    return values[(values >= low) & (values < low + width)]


def _spread(values: Array) -> float:
    return float(np.ptp(np.quantile(values, (0.25, 0.75))))


def _roundest(seconds: float, tolerance: float) -> int:
    """The roundest whole number within the tolerance."""
    nearby = (round(seconds / unit) * unit for unit in ROUND_SECONDS)
    return next(each for each in nearby if abs(each - seconds) <= max(tolerance, 0.5))
