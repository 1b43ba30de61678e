"""Which values a target can take, and distributions that keep to them."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.distributions import Distribution, Hurdle
from nlsp_cli.core.stored import stored

# A tail that thins out evenly, from m of its commonest value to n of its last, would hold about
# n²/m of the next. An end is a bound if this many are missing. Derived: chance misses 10 in e⁻¹⁰.
MISSING_BEYOND = 10
MOST_STEPS = 60  # across the middle 80%. Derived: among more, rounding moves no chance by a point


@stored("support", "low", "high", "whole")
@dataclass(frozen=True)
class Support:
    low: float = -np.inf
    high: float = np.inf
    whole: bool = False  # whether every value is a whole number

    @classmethod
    def of(cls, targets: Array, occasions: Array) -> "Support":
        """What targets (N,) show. Rows that share a number in `occasions` (N,) count once.

        An end at which they pile up is a bound, as 100 is for humidity.
        """
        values, places = np.unique(targets, return_inverse=True)
        if len(values) == 1:  # such as a week without rain
            return cls(float(values[0]), float(values[0]))
        met = np.bincount(np.unique(occasions * len(values) + places) % len(values))
        ends = (met[0], met[1:].max()), (met[-1], met[:-1].max())
        low, high = (last**2 >= MISSING_BEYOND * commonest for last, commonest in ends)
        few = (
            2 * len(values) <= len(targets)
            and np.ptp(np.quantile(targets, [0.1, 0.9])) <= MOST_STEPS
        )
        return cls(
            float(values[0]) if low else -np.inf,
            float(values[-1]) if high else np.inf,
            bool(few and not (values % 1).any()),
        )

    def declared(self, bounds: tuple[float, float]) -> "Support":
        """With the ends that are known in place of those that were inferred."""
        low, high = np.where(np.isfinite(bounds), bounds, (self.low, self.high))
        if self.whole:
            low, high = np.ceil(low), np.floor(high)
        return Support(float(low), float(high), self.whole)

    def clip(self, values: Array) -> Array:
        return np.clip(values, self.low, self.high)

    def confine(self, distribution: Distribution) -> Distribution:
        """The distribution itself, if it keeps to these values already."""
        lowest = 0.0 if isinstance(distribution, Hurdle) else -np.inf
        kept = self.low <= lowest and self.high == np.inf and not self.whole
        return distribution if kept else Recorded(distribution, self)

    @property
    def phrase(self) -> str:
        """A clause to follow the description of the noise; empty if any value can occur."""
        ends = (("below", self.low), ("above", self.high))
        limits = " or ".join(f"{side} {end:g}" for side, end in ends if np.isfinite(end))
        facts = [f"never {limits}"] if limits else []
        if self.whole:
            facts.insert(0, "whole numbers")
        return f"; the values are {', '.join(facts)}" if facts else ""


UNLIMITED = Support()


def spell_numbers(series: Array) -> Array:
    """The occasions of a series: an unbroken spell at one value is one. (N,) -> (N,)."""
    return np.r_[0, np.cumsum(np.diff(series) != 0)]


@dataclass(frozen=True)
class Recorded(Distribution):
    """A continuous value as it is written down: held within bounds, and perhaps rounded."""

    latent: Distribution
    support: Support

    def cdf(self, values: Array | float) -> Array:
        reached = values
        if self.support.whole:
            reached = np.floor(values) + 0.5
            reached = np.where(reached == 0.5, self._rounds_to_zero, reached)
        chances = np.where(values < self.support.low, 0.0, self.latent.cdf(reached))
        return np.where(values >= self.support.high, 1.0, chances)

    def quantile(self, probability: Array | float) -> Array:
        return self._recorded(self.latent.quantile(probability))

    def interval(self, level: float) -> tuple[Array, Array]:
        """Not rounded, since whole ends would hold far more than `level` of small counts.

        A whole number is inside if half of its chance is. The latent ends would not do: where the
        noise is as lumpy as the counts, one at 0.99 would leave out every 1.
        """
        if not self.support.whole:
            low, high = self.latent.interval(level)
            return self.support.clip(low), self.support.clip(high)
        tail = (1 - level) / 2
        low = self._spread_quantile(tail)
        nothing_below = (low <= 0) & (self.cdf(-1.0) == 0)
        high = np.where(
            nothing_below, self._spread_quantile(level), self._spread_quantile(1 - tail)
        )
        return np.where(nothing_below, 0.0, low), np.where(nothing_below, np.maximum(high, 0), high)

    def panel_edges(self) -> Array:
        return self._recorded(self.latent.panel_edges())

    def _spread_quantile(self, probability: float) -> Array:
        """With each whole number's chance spread evenly from half below it to half above."""
        whole = self.quantile(probability)
        below, within = self.cdf(whole - 1), self.cdf(whole)
        share = np.clip((probability - below) / np.maximum(within - below, 1e-300), 0, 1)
        return self.support.clip(whole - 0.5 + share)

    @property
    def _rounds_to_zero(self) -> float:
        """Where zeros have a chance of their own, the least amount counts as 1."""
        return 0.0 if isinstance(self.latent, Hurdle) else 0.5

    def _recorded(self, values: Array) -> Array:
        if self.support.whole:
            nearest = np.floor(values + 0.5)
            values = np.where(values > self._rounds_to_zero, np.maximum(nearest, 1), nearest)
        return self.support.clip(values)
