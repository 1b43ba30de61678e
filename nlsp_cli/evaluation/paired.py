"""The one paired test: does a model lose less than its rival on the same held-out rows?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.intervals import t_multiplier
from nlsp_cli.core.series import serial
from nlsp_cli.datasets.sample import Sample

# Blocks of five time scales hide about a tenth of the variance in the correlation between them.
TIME_SCALES_PER_BLOCK = 5
# Fewer blocks leave no power. More add almost none, and miss slow swings such as the seasons.
FEWEST_BLOCKS, MOST_BLOCKS = 5, 40
FEWEST_UNITS = 3  # two rows that happen to agree would name a winner
# No row counts for more than this many times the next largest.
WILD_RATIO = 3.0
LARGEST_LOG = 50.0  # of a ratio, short of overflow
# From this ratio of two mean losses their differences are skewed, and Student's test is weak.
FAR_APART = 2.0
# Losses drift if their lag-one correlation is above this, and the rows span few of their time
# scales. Two unrelated random walks look like that, and seem to predict each other.
DRIFTING_CORRELATION, FEWEST_TIME_SCALES = 0.75, 8


@dataclass(frozen=True)
class LossDifference:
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

    @property
    def shown(self) -> tuple[float, float, float]:
        """The mean, low and high for a table or a figure, where an infinite end is left blank."""
        if np.isfinite(self.se):
            return self.mean, self.low, self.high
        return self.mean, np.nan, np.nan

    def over(self, scale: float) -> "LossDifference":
        """As a share of a positive `scale`. Over the rival's mean loss, it is the skill."""
        scale = scale if scale > 0 else np.nan
        return LossDifference(
            self.mean / scale, self.se / scale, self.low / scale, self.high / scale
        )


@dataclass(frozen=True)
class Gain:
    """What a nonlinear fit gains, on its linear rival and on the baseline."""

    on_linear: LossDifference
    on_baseline: LossDifference

    @property
    def counts(self) -> bool:
        """Beating a line that overfits shows nothing, so the baseline must be beaten too."""
        return self.on_linear.better and self.on_baseline.better


@dataclass(frozen=True)
class _Ratio:
    """A model's mean loss and its rival's, and an interval for the first over the second."""

    own: float
    rival: float
    log_se: float
    low: float
    high: float


@dataclass(frozen=True)
class PairedTest:
    """Which rows' losses move together, and so count as one piece of evidence."""

    ordered: bool = False  # in time: neighbours are taken in blocks
    groups: Array | None = None  # (N,): rows that share a number are taken together
    weights: Array | None = None  # (N,): how much each row counts in the mean
    overlap: int = 1  # rows known to share their errors, such as a forecast's lead

    @classmethod
    def of(cls, sample: Sample) -> "PairedTest":
        return cls(sample.ordered, sample.groups, sample.weights)

    @classmethod
    def joined(cls, samples: Sequence[Sample]) -> "PairedTest":
        """For several parts of one sample, whose losses are laid end to end."""
        groups = [each.groups for each in samples if each.groups is not None]
        weights = np.concatenate([each.counts for each in samples])
        return cls(samples[0].ordered, np.concatenate(groups) if groups else None, weights)

    def test(
        self, losses: Array, rival: Array, level: float = 0.95, tests: int = 1
    ) -> LossDifference:
        """Student's interval for the mean of rival - losses, over rows, groups or blocks.

        With too few of those to show any scatter, the interval is infinite. It is so too if the
        better fit's losses drift. Where one fit loses far less, the differences are skewed, and
        the end nearer zero comes from the ratio of the losses, if that says more.

        losses, rival: (N,), the loss of each on the same held-out rows.
        level: the two-sided level of the interval.
        tests: how many such intervals must hold at once (Bonferroni).
        """
        level = 1 - (1 - level) / tests
        plain = self.interval(winsorised(rival - losses), level)
        if not 0 < plain.se < np.inf:
            return plain
        if self._drifts(losses if plain.mean > 0 else rival):
            return LossDifference(plain.mean, np.inf, -np.inf, np.inf)
        ratio = self._ratio(losses, rival, (1 + level) / 2)  # stricter, as it is a second look
        if not ratio or 1 / FAR_APART < ratio.own / ratio.rival < FAR_APART:
            return plain
        if plain.mean > 0:
            return replace(plain, low=max(plain.low, ratio.own * (1 / ratio.high - 1)))
        return replace(plain, high=min(plain.high, ratio.rival * (1 - ratio.low)))

    def gain(
        self, nonlinear: Array, linear: Array, baseline: Array, level: float = 0.95, tests: int = 1
    ) -> Gain:
        """Test a nonlinear fit's (N,) losses against the linear fit's and the baseline's."""
        on_baseline = self.test(nonlinear, baseline, level, tests)
        if on_baseline.better and nonlinear.mean() >= baseline.mean():
            # One far-out row has thrown the fits, the line most of all. That is no curvature.
            on_baseline = self.interval(baseline - nonlinear, level)
        return Gain(self.test(nonlinear, linear, level, tests), on_baseline)

    def skill(self, losses: Array, rival: Array, level: float = 0.95) -> LossDifference:
        """1 - mean loss / the rival's, with an interval that excludes 0 when that of `test` does.

        It comes from the ratio of the losses, and so allows for the rival's own error.
        """
        plain = self.test(losses, rival, level)
        if not (0 < plain.se < np.inf and (ratio := self._ratio(losses, rival, level))):
            return plain.over(float(rival.mean()) if len(rival) else np.nan)
        plain = plain.over(ratio.rival)
        low, high = 1 - ratio.high, 1 - ratio.low
        if plain.better != (low > 0):
            low = plain.low
        if plain.worse != (high < 0):
            high = plain.high
        return LossDifference(plain.mean, ratio.own / ratio.rival * ratio.log_se, low, high)

    def interval(self, values: Array, level: float = 0.95) -> LossDifference:
        """Student's interval for the mean of (N,) values; NaN if there are none, or one is NaN.

        Its variance is U/(U - 1) Σ d² / (Σ W)², where W is the weight of a unit (a row, a group or
        a block) and d its summed deviations. They are worth U = (Σ W)² / Σ W² equal units.
        """
        if not len(values) or not np.isfinite(values).all():
            return LossDifference(np.nan, np.nan, np.nan, np.nan)
        sums, sizes = self._by_unit(values[None], values)
        mean = float(sums.sum() / sizes.sum())
        if len(sizes) < FEWEST_UNITS:
            return LossDifference(mean, np.inf, -np.inf, np.inf)
        deviations, units = sums[0] - mean * sizes, _equal_units(sizes)
        se = float(np.sqrt(deviations @ deviations * units / (units - 1)) / sizes.sum())
        reach = se * t_multiplier(level, units - 1)
        return LossDifference(mean, se, mean - reach, mean + reach)

    def _ratio(self, losses: Array, rival: Array, level: float) -> _Ratio | None:
        """Student's interval for the log of the ratio of the mean losses, by the jackknife."""
        shared, differences = np.minimum(losses, rival), winsorised(rival - losses)
        pair = shared + np.maximum([-differences, differences], 0)
        if shared.min() < 0 or not pair.any(axis=1).all():
            return None
        sums, sizes = self._by_unit(pair, pair[0] * pair[1].mean() - pair[1] * pair[0].mean())
        totals = sums.sum(axis=1)
        without_each = totals[:, None] - sums
        if without_each.min() <= 0:
            return None
        se = float(np.log(without_each[0] / without_each[1]).std() * np.sqrt(len(sizes) - 1))
        own, rivals = (totals / sizes.sum()).tolist()
        reach = min(se * t_multiplier(level, _equal_units(sizes) - 1), LARGEST_LOG)
        return _Ratio(own, rivals, se, own / rivals / np.exp(reach), own / rivals * np.exp(reach))

    def _by_unit(self, values: Array, tested: Array) -> tuple[Array, Array]:
        """Each unit's weighted sums of (C, N) values, and its weight. -> (C, U), (U,).

        tested: (N,), whose memory sets the length of blocks.
        """
        weights = np.ones(len(tested)) if self.weights is None else self.weights
        unit = self._units(weights * (tested - np.average(tested, weights=weights)))
        sizes = np.bincount(unit, weights)
        sums = np.array([np.bincount(unit, weights * each) for each in values])
        return sums[:, sizes > 0], sizes[sizes > 0]

    def _drifts(self, losses: Array) -> bool:
        if not self.ordered or self.overlap > 1:  # a known overlap explains its own correlation
            return False
        if self.groups is not None:
            losses = np.bincount(self._group_numbers, losses) / np.bincount(self._group_numbers)
        correlation = serial.lag_one(losses)
        scales = len(losses) * (1 - correlation) / (1 + correlation)
        return correlation > DRIFTING_CORRELATION and scales < FEWEST_TIME_SCALES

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


def _equal_units(sizes: Array) -> float:
    return float(sizes.sum() ** 2 / (sizes @ sizes))


def winsorised(differences: Array) -> Array:
    """The (N,) differences, with one that dwarfs all the others cut down to near their size."""
    if len(differences) < 2:
        return differences
    limit = WILD_RATIO * np.partition(np.abs(differences), -2)[-2]
    return np.asarray(np.clip(differences, -limit, limit))
