"""The one paired test: does a model lose less than its rival on the same held-out rows?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nlsp_cli.core import Array, serial
from nlsp_cli.core.intervals import t_multiplier
from nlsp_cli.datasets.sample import Sample

# Blocks of five time scales hide about a tenth of the variance in the correlation between them.
TIME_SCALES_PER_BLOCK = 5
# Fewer blocks leave no power. More add almost none, and miss slow swings such as the seasons.
FEWEST_BLOCKS, MOST_BLOCKS = 5, 40
FEWEST_UNITS = 3  # two rows that happen to agree would name a winner
# No row counts for more than this many times the next largest.
WILD_RATIO = 3.0


@dataclass(frozen=True)
class Advantage:
    """The rival's mean loss less the model's, so above 0 is better, with a two-sided interval."""

    mean: float
    se: float
    low: float
    high: float

    @property
    def better(self) -> bool:
        return self.low > 0

    @property
    def worse(self) -> bool:
        return self.high < 0

    def over(self, scale: float) -> "Advantage":
        """As a share of a positive `scale`. Over the rival's mean loss, it is the skill."""
        scale = scale if scale > 0 else np.nan
        return Advantage(self.mean / scale, self.se / scale, self.low / scale, self.high / scale)


@dataclass(frozen=True)
class Gain:
    """What a nonlinear fit gains, on its linear rival and on the baseline."""

    on_linear: Advantage
    on_baseline: Advantage

    @property
    def counts(self) -> bool:
        """Beating a line that overfits shows nothing, so the baseline must be beaten too."""
        return self.on_linear.better and self.on_baseline.better


@dataclass(frozen=True)
class Pairing:
    """Which rows' losses move together, and so count as one piece of evidence."""

    ordered: bool = False  # in time: neighbours are taken in blocks
    groups: Array | None = None  # (N,): rows that share a number are taken together
    weights: Array | None = None  # (N,): how much each row counts in the mean
    overlap: int = 1  # rows known to share their errors, such as a forecast's lead

    @classmethod
    def of(cls, sample: Sample) -> "Pairing":
        return cls(sample.ordered, sample.groups, sample.weights)

    @classmethod
    def joined(cls, samples: Sequence[Sample]) -> "Pairing":
        """For several parts of one sample, whose losses are laid end to end."""
        groups = [each.groups for each in samples if each.groups is not None]
        weights = np.concatenate([each.counts for each in samples])
        return cls(samples[0].ordered, np.concatenate(groups) if groups else None, weights)

    def test(self, losses: Array, rival: Array, level: float = 0.95, tests: int = 1) -> Advantage:
        """Student's interval for the mean of rival - losses, over rows, groups or blocks.

        With too few of those to show any scatter, the interval is infinite.

        losses, rival: (N,), the loss of each on the same held-out rows.
        level: the two-sided level of the interval.
        tests: how many such intervals must hold at once (Bonferroni).
        """
        return self.interval(tamed(rival - losses), 1 - (1 - level) / tests)

    def test_columns(self, differences: Array, level: float = 0.95) -> tuple[Array, Array, Array]:
        """`test` on each column of (N, D) differences in loss. -> mean, low and high, each (D,)."""
        found = [self.interval(tamed(column), level) for column in differences.T]
        mean, low, high = np.reshape([(a.mean, a.low, a.high) for a in found], (-1, 3)).T
        return mean, low, high

    def gain(
        self, nonlinear: Array, linear: Array, baseline: Array, level: float = 0.95, tests: int = 1
    ) -> Gain:
        """Test a nonlinear fit's (N,) losses against the linear fit's and the baseline's."""
        return Gain(*(self.test(nonlinear, rival, level, tests) for rival in (linear, baseline)))

    def skill(self, losses: Array, rival: Array, level: float = 0.95) -> Advantage:
        """1 - mean loss / the rival's, with Fieller's interval. It excludes 0 when `test` does.

        The interval holds each s for which the mean of (rival - losses) - s·rival could be 0. That
        allows for the rival's own error, much of which the difference shares.
        """
        plain = self.test(losses, rival, level)
        if not 0 < plain.se < np.inf:
            return plain.over(float(rival.mean()) if len(rival) else np.nan)
        means, covariance, units = self._moments(np.column_stack([tamed(rival - losses), rival]))
        form = np.outer(means, means) - t_multiplier(level, units - 1) ** 2 * covariance
        if form[1, 1] <= 0:  # the rival's mean loss cannot itself be told from 0
            return plain.over(means[1])
        skill, centre = means[0] / means[1], form[0, 1] / form[1, 1]
        reach = np.sqrt(max(centre**2 - form[0, 0] / form[1, 1], 0))
        se = np.sqrt(max([1, -skill] @ covariance @ [1, -skill], 0)) / means[1]
        return Advantage(float(skill), float(se), float(centre - reach), float(centre + reach))

    def interval(self, values: Array, level: float = 0.95) -> Advantage:
        """Student's interval for the mean of (N,) values; NaN if there are none, or one is NaN."""
        if not len(values) or not np.isfinite(values).all():
            return Advantage(np.nan, np.nan, np.nan, np.nan)
        means, covariance, units = self._moments(values[:, None])
        mean, se = float(means[0]), float(np.sqrt(covariance[0, 0]))
        reach = se * t_multiplier(level, units - 1)
        return Advantage(mean, se, mean - reach, mean + reach)

    def _moments(self, values: Array) -> tuple[Array, Array, float]:
        """The means m of (N, C) values, their covariance U/(U - 1) Σ ddᵀ / (Σ W)², and U.

        d = S - m·W, for the weighted sum S and the weight W of each unit: a row, a group or a
        block. U = (Σ W)² / Σ W² is the number of equal units that they are worth.
        """
        weights = np.ones(len(values)) if self.weights is None else self.weights
        means = np.average(values, axis=0, weights=weights)
        deviations = weights[:, None] * (values - means)
        unit = self._units(deviations[:, 0])
        sums = np.array([np.bincount(unit, column) for column in deviations.T])
        sizes = np.bincount(unit, weights)
        if np.count_nonzero(sizes) < FEWEST_UNITS:
            return means, np.full((len(means), len(means)), np.inf), 1.0
        units = float(sizes.sum() ** 2 / (sizes @ sizes))
        return means, sums @ sums.T * units / (units - 1) / sizes.sum() ** 2, units

    @cached_property
    def _group_numbers(self) -> Array:
        """Each row's group, numbered from 0 in order of appearance. -> (N,)."""
        _, first_rows, group = np.unique(
            np.asarray(self.groups), return_index=True, return_inverse=True
        )
        return np.asarray(first_rows.argsort().argsort()[group])

    def _units(self, deviations: Array) -> Array:
        """Each row's unit, numbered from 0. -> (N,)."""
        unit = np.arange(len(deviations)) if self.groups is None else self._group_numbers
        if not self.ordered:
            return unit
        series = np.bincount(unit, deviations)
        memory = serial.integral_time_scale(serial.autocorrelation(series, len(series) // 4))
        blocks = len(series) / (TIME_SCALES_PER_BLOCK * max(memory, self.overlap))
        blocks = min(np.clip(blocks, FEWEST_BLOCKS, MOST_BLOCKS), len(series) / self.overlap)
        return unit * int(blocks) // len(series)


def tamed(differences: Array) -> Array:
    """The (N,) differences, with one that dwarfs all the others cut down to near their size."""
    if len(differences) < 2:
        return differences
    limit = WILD_RATIO * np.partition(np.abs(differences), -2)[-2]
    return np.asarray(np.clip(differences, -limit, limit))
