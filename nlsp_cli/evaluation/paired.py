"""The one paired test: does a model lose less than its rival on the same held-out rows?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.dependence import (
    FEWEST_BLOCKS,
    block_count,
    design_effect,
    equal_units,
    nearest_others,
)
from nlsp_cli.core.intervals import p_above_zero, t_multiplier
from nlsp_cli.core.series import serial
from nlsp_cli.core.splits import contiguous_folds
from nlsp_cli.datasets.sample import Sample

FEWEST_UNITS = 3  # a limit: two rows that happen to agree would name a winner
WILD_RATIO = 3.0  # a limit: no row counts for more than this many times the next largest
LARGEST_LOG = 50.0  # a limit on a ratio's logarithm, short of overflow
# Tuned on few rows of normal errors: from this ratio of two mean losses, their differences are so
# skewed that Student's test is weak.
FAR_APART = 2.0
USEFUL_SKILL = 0.05  # by definition: "no skill" rules out this much
# Derived: a correlation of √0.05 lies 2.8 standard errors from 0, and so is found four times in
# five, in this many independent rows.
ENOUGH_TO_RULE_OUT = 160


@dataclass(frozen=True)
class LossDifference:
    """The rival's mean loss less the model's, so above 0 is better, with a two-sided interval."""

    mean: float
    se: float
    low: float
    high: float
    p_value: float = 1.0  # as a single test, it is `better` at the levels below 1 - p

    @classmethod
    def student(cls, mean: float, se: float, freedom: float, level: float) -> "LossDifference":
        half_width = se * t_multiplier(level, freedom)
        return cls(mean, se, mean - half_width, mean + half_width, p_above_zero(mean, se, freedom))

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
            self.mean / scale, self.se / scale, self.low / scale, self.high / scale, self.p_value
        )


@dataclass(frozen=True)
class Verdict:
    """Whether a model beats the baseline. It is "no" only if useful skill is ruled out."""

    beats_baseline: Literal["yes", "no", "not shown"]
    skill: float
    interval: LossDifference  # of the skill, with any one wild row winsorised
    p_value: float = 1.0  # it is "yes" at the levels below 1 - p

    @property
    def has_skill(self) -> bool:
        return self.beats_baseline == "yes"

    @property
    def only_in_level(self) -> bool:
        """Whether the error is clearly lower, but only by the calendar or slow changes of level."""
        return self.interval.better and self.skill > 0 and not self.has_skill


@dataclass(frozen=True)
class PairedTest:
    """Which rows' losses move together, and so count as one piece of evidence."""

    ordered: bool = False  # in time: neighbours are taken in blocks
    groups: Array | None = None  # (N,): rows that share a number are taken together
    weights: Array | None = None  # (N,): how much each row counts in the mean
    overlap: int = 1  # rows known to share their errors, such as a forecast's lead
    places: Array | None = None  # (N, C): on a map or in the file, if nearby rows are alike

    @classmethod
    def of(cls, sample: Sample) -> "PairedTest":
        return cls(sample.ordered, sample.groups, sample.weights, places=sample.places)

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

        With too few of those to show any scatter, the interval is infinite. Where one fit loses
        far less, the differences are skewed, and the end nearer zero comes from the ratio of the
        losses, if that says more.

        losses, rival: (N,), the loss of each on the same held-out rows.
        level: the two-sided level of the interval.
        tests: how many such intervals must hold at once (Bonferroni).
        """
        level = 1 - (1 - level) / tests
        plain = self.interval(winsorised(rival - losses), level)
        if not 0 < plain.se < np.inf:
            return plain
        log = self._log_ratio(losses, rival, (1 + level) / 2)  # stricter, as it is a second look
        if not log or abs(log.mean) < np.log(FAR_APART):
            return plain
        # The difference is the lesser loss times e^|log| - 1.
        lesser = abs(plain.mean) / np.expm1(abs(log.mean))
        if plain.mean > 0:
            low = max(plain.low, lesser * np.expm1(log.low))
            return replace(plain, low=low, p_value=min(plain.p_value, 2 * log.p_value))
        return replace(plain, high=min(plain.high, -lesser * np.expm1(-log.high)))

    def against_baseline(
        self,
        errors: Array,
        baseline: Array,
        level: float = 0.95,
        tests: int = 1,
        uninformed: Sequence[Array] = (),
    ) -> Verdict:
        """Skill needs a lower mean square than the baseline's, and evidence that it is no chance.

        The evidence is the paired test, or that the model's departures from the baseline foretell
        the baseline's errors. That test (Clark and West 2007) does not charge the model for what
        it costs to estimate, and so has nearly the F test's power. Where neighbours are alike,
        the tests are made on what is new in each error, since unrelated series share slow swings.

        errors, baseline: (N, K), observed less predicted; for classes, one-hot less probability.
        level, tests: as in `test`.
        uninformed: the errors (N, K) of other predictions that make no use of the predictors. The
            model must beat each of those too.
        """
        own, usual = _squares(errors), _squares(baseline)
        interval = self.skill(own, usual, level)
        skill = float(1 - own.mean() / usual.mean()) if usual.any() else np.nan
        if not np.isfinite(interval.se):
            return Verdict("not shown", skill, interval)
        p_value = (
            max(self._p_of_skill(errors, each) for each in [baseline, *uninformed])
            if skill > 0
            else 1.0
        )
        p_value = min(p_value * tests, 1.0)
        if p_value < 1 - level:
            return Verdict("yes", skill, replace(interval, low=max(interval.low, 0.0)), p_value)
        units = None if self.groups is None else self._group_numbers
        independent = len(own) / design_effect(baseline[:, 0], units, self.ordered)
        ruled_out = interval.high < USEFUL_SKILL and independent >= ENOUGH_TO_RULE_OUT
        return Verdict("no" if ruled_out else "not shown", skill, interval, p_value)

    def skill(self, losses: Array, rival: Array, level: float = 0.95) -> LossDifference:
        """1 - mean loss / the rival's, with an interval that excludes 0 when that of `test` does.

        It comes from the ratio of the losses, and so allows for the rival's own error.
        """
        usual = float(np.average(rival, weights=self.weights)) if len(rival) else np.nan
        plain = self.test(losses, rival, level).over(usual)
        if not (0 < plain.se < np.inf and (log := self._log_ratio(losses, rival, level))):
            return plain
        logs = np.maximum([log.mean, log.low, log.high], -LARGEST_LOG)
        mean, low, high = (1 - np.exp(-logs)).tolist()
        if plain.better != (low > 0):
            low = plain.low
        if plain.worse != (high < 0):
            high = plain.high
        return LossDifference(mean, (1 - mean) * log.se, low, high, plain.p_value)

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
        deviations, units = sums[0] - mean * sizes, equal_units(sizes)
        se = float(np.sqrt(deviations @ deviations * units / (units - 1)) / sizes.sum())
        return LossDifference.student(mean, se, units - 1, level)

    def units(self, values: Array) -> Array:
        """Each row's unit: itself, its group, or in time a block that the values' memory sets.

        (N,) -> (N,), numbered from 0.
        """
        unit = np.arange(len(values)) if self.groups is None else self._group_numbers
        if not self.ordered:
            return unit
        series = np.bincount(unit, values - values.mean())
        blocks = block_count(len(series), max(design_effect(series, ordered=True), self.overlap))
        return contiguous_folds(len(series), min(blocks, len(series) // self.overlap))[unit]

    def _p_of_skill(self, errors: Array, rival: Array) -> float:
        new, rivals_new = self._whitened(errors, rival)
        paired = self.test(_squares(new), _squares(rivals_new)).p_value
        # On a map, a mere smooth surface would pass this second test.
        return (
            paired if self._on_map else min(paired, self._foretells(rivals_new - new, rivals_new))
        )

    def _whitened(self, errors: Array, baseline: Array) -> list[Array]:
        """What is new in each error, beside its neighbour's. (N, K) each.

        Along the file or in time, that is e(t) - ρ·e(t - 1), for the lag-one correlation ρ of the
        baseline's errors. On a map it is the difference from the nearest row's error. In time, e
        is taken about the level of its fifth of the record, and rows that share a time have their
        mean as e(t - 1).
        """
        if self.places is not None:
            other = nearest_others(self.places)
            alike = np.sum(baseline * baseline[other]) / (np.sum(baseline**2) or 1)
            share = 1 if self._on_map else np.clip(alike, 0, 1)
            return [each - share * each[other] for each in (errors, baseline)]
        if not self.ordered:
            return [errors, baseline]
        time = np.arange(len(errors)) if self.groups is None else self._group_numbers
        count = time.max() + 1
        # Each level is a mean of at least three times: two would mirror each other.
        fifths = contiguous_folds(count, min(FEWEST_BLOCKS, count // 3))
        centred = [each - _means(each, fifths[time])[fifths[time]] for each in (errors, baseline)]
        rho = max(serial.lag_one(_means(baseline, time)[:, 0]), 0)
        follows = np.r_[False, np.diff(fifths) == 0][time, None]
        return [
            np.where(follows, each - rho * _means(each, time)[time - 1], np.sqrt(1 - rho**2) * each)
            for each in centred
        ]

    def _foretells(self, departures: Array, errors: Array) -> float:
        """The p-value for a slope above 0, of the errors on the departures (N, K)."""
        products = np.array([(departures * errors).sum(axis=1), _squares(departures)])
        slope = self._jackknife(products, products[0], in_logs=False)
        return slope.p_value if slope else 1.0

    def _log_ratio(self, losses: Array, rival: Array, level: float) -> LossDifference | None:
        """The logarithm of the rival's mean loss over the model's."""
        shared, differences = np.minimum(losses, rival), winsorised(rival - losses)
        pair = shared + np.maximum([differences, -differences], 0)
        if shared.min() < 0:
            return None
        tested = pair[0] * pair[1].mean() - pair[1] * pair[0].mean()
        return self._jackknife(pair, tested, in_logs=True, level=level)

    def _jackknife(
        self, pair: Array, tested: Array, in_logs: bool, level: float = 0.95
    ) -> LossDifference | None:
        """The ratio of the sums of (2, N) values, unless leaving out a unit makes it undefined."""
        sums, sizes = self._by_unit(pair, tested)
        above, below = sums.sum(axis=1, keepdims=True) - np.column_stack([[0, 0], sums])
        if below.min() <= 0 or (in_logs and above.min() <= 0):
            return None
        ratios = np.log(above / below) if in_logs else above / below  # of all, then without each
        se = float(ratios[1:].std() * np.sqrt(len(sizes) - 1))
        return LossDifference.student(float(ratios[0]), se, equal_units(sizes) - 1, level)

    def _by_unit(self, values: Array, tested: Array) -> tuple[Array, Array]:
        """Each unit's weighted sums of (C, N) values, and its weight. -> (C, U), (U,).

        tested: (N,), whose memory sets the length of blocks.
        """
        weights = np.ones(len(tested)) if self.weights is None else self.weights
        unit = self.units(weights * (tested - np.average(tested, weights=weights)))
        sizes = np.bincount(unit, weights)
        sums = np.array([np.bincount(unit, weights * each) for each in values])
        return sums[:, sizes > 0], sizes[sizes > 0]

    @property
    def _on_map(self) -> bool:
        return self.places is not None and self.places.shape[1] > 1

    @cached_property
    def _group_numbers(self) -> Array:
        """Each row's group, numbered from 0 in order of appearance. -> (N,)."""
        _, first_rows, group = np.unique(
            np.asarray(self.groups), return_index=True, return_inverse=True
        )
        return np.asarray(first_rows.argsort().argsort()[group])


def _squares(errors: Array) -> Array:
    """(N, K) -> (N,)."""
    return np.asarray(np.square(errors).sum(axis=1))


def _means(values: Array, units: Array) -> Array:
    """(N, K), (N,) -> (U, K)."""
    sums = np.column_stack([np.bincount(units, column) for column in values.T])
    return sums / np.bincount(units)[:, None]


def winsorised(differences: Array) -> Array:
    """The (N,) differences, with one that dwarfs all the others cut down to near their size."""
    if len(differences) < 2:
        return differences
    limit = WILD_RATIO * np.partition(np.abs(differences), -2)[-2]
    return np.asarray(np.clip(differences, -limit, limit))
