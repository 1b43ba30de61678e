"""Predictive distributions, one for each of N rows, behind a common face.

Parameters are (N,) or scalars. Values given to `cdf`, `above`, `crps` and `pit` broadcast against
the rows, which lie along the last axis.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from nlsp_cli.core import Array
from nlsp_cli.core.stored import stored

# Integrals over a distribution are taken in panels between these quantiles, within each of which
# the cdf is smooth enough for three Gauss-Legendre nodes.
PANEL_EDGES = ndtr(np.linspace(-5, 5, 21))
NODES = 0.5 + np.sqrt(0.15) * np.array([-1, 0, 1])
NODE_WEIGHTS = np.array([5, 8, 5]) / 18
ROUNDING = 2.0**-16  # of the largest value. Derived: one step of a field that is packed in 16 bits


class Distribution(ABC):
    """A subclass gives `cdf` and `quantile`. The rest follows from those."""

    @abstractmethod
    def cdf(self, values: Array | float) -> Array:
        """P(Y ≤ value). (…, N) -> (…, N)."""

    @abstractmethod
    def quantile(self, probability: Array | float) -> Array:
        """The least value whose cdf reaches the probability. -> (N,)."""

    def mean(self) -> Array:
        """E[Y] = a + ∫ (1 - F) from the lowest value a. -> (N,)."""
        edges = self.panel_edges()
        return edges[0] + _integrate(self.above, edges)

    def quantiles(self, probabilities: Sequence[float] | Array) -> Array:
        """(Q,) -> (N, Q)."""
        return np.column_stack([self.quantile(probability) for probability in probabilities])

    def interval(self, level: float) -> tuple[Array, Array]:
        """The ends of the middle `level` of each distribution. -> (N,), (N,).

        Nothing falls below a lower end that is an exact zero, so there the whole of the chance
        left over lies above the interval.
        """
        if not 0 < level < 1:
            raise ValueError(f"level must be between 0 and 1, such as 0.9, and is {level}.")
        low, high = self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)
        if (low == 0).any():
            bounded = (low == 0) & (self.cdf(np.nextafter(0, -1)) == 0)
            high = np.where(bounded, self.quantile(level), high)
        return low, high

    def above(self, threshold: Array | float) -> Array:
        """P(Y > threshold). -> (N,)."""
        return 1 - self.cdf(threshold)

    def crps(self, observed: Array) -> Array:
        """The continuous ranked probability score, ∫ (F(x) - [x ≥ y])² dx. (N,) -> (N,)."""
        edges = np.sort(np.vstack([self.panel_edges(), observed]), axis=0)
        return _integrate(lambda x: (self.cdf(x) - (x >= observed)) ** 2, edges)

    def pit(self, observed: Array, rng: np.random.Generator) -> Array:
        """F(y), which is uniform if the distributions are right. (N,) -> (N,).

        Where y itself has a chance, as a dry day does, it is drawn from within the step of F.
        """
        observed = without_rounding(np.asarray(observed, float))
        below = self.cdf(np.nextafter(observed, -np.inf))
        return below + rng.random(len(below)) * (self.cdf(observed) - below)

    def panel_edges(self) -> Array:
        """Increasing values that span each distribution. -> (E, N)."""
        return self.quantiles(PANEL_EDGES).T


def _integrate(function: Callable[[Array], Array], edges: Array) -> Array:
    total = np.zeros(edges.shape[1])
    for low, high in pairwise(edges):
        total += (high - low) * (NODE_WEIGHTS @ function(low + NODES[:, None] * (high - low)))
    return total


@stored("student", "freedom")
@dataclass(frozen=True)
class Student:
    """Normal noise, as it is known when its variance was estimated with this many degrees."""

    freedom: float

    def cdf(self, values: Array) -> Array:
        return stdtr(self.freedom, values)

    def quantile(self, probability: Array | float) -> Array:
        return stdtrit(self.freedom, probability)


@stored("shape", "scores", "values")
@dataclass(frozen=True)
class Shape:
    """The distribution of a standardised residual, as a normal quantile-quantile curve.

    The curve is straight between its knots, and its ends lie beyond any probability in use.
    """

    scores: Array  # (K,), increasing quantiles of the standard normal
    values: Array  # (K,), the residual's quantiles at the same probabilities

    @classmethod
    def of(cls, residuals: Array, design_effect: float = 1.0) -> "Shape":
        """From residuals (N,) worth n independent ones. The k-th n-th of them lies at k/(n + 1).

        A new residual then falls between two quantiles as often as they say. Past the extreme
        residuals the curve goes on at the slope of that half of it.
        """
        count = max(len(residuals) / design_effect, 2)
        last, far = -ndtri(1 / (count + 1)), -ndtri(np.finfo(float).eps)
        scores = np.linspace(-last, last, 41)
        shares = (ndtr(scores) * (count + 1) - 0.5) / count
        values = np.quantile(residuals, shares, method="hazen")
        ends = values[[0, -1]]
        tails = ends + (ends - np.median(residuals)) * (far - last) / last
        return cls(np.r_[-far, scores, far], np.r_[tails[0], values, tails[1]])

    def cdf(self, values: Array) -> Array:
        return ndtr(np.interp(values, self.values, self.scores))

    def quantile(self, probability: Array | float) -> Array:
        return np.interp(ndtri(probability), self.scores, self.values)


@dataclass(frozen=True)
class LocationScale(Distribution):
    """Y = location + scale·Z. A scale of 0, as an exact fit has, puts all the chance on a point."""

    location: Array  # (N,)
    scale: Array | float
    shape: Shape | Student  # of Z

    def cdf(self, values: Array | float) -> Array:
        gap = values - self.location
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return self.shape.cdf(
                np.where((gap == 0) & (self.scale == 0), np.inf, gap / self.scale)
            )

    def quantile(self, probability: Array | float) -> Array:
        return self.location + self.scale * self.shape.quantile(probability)


@dataclass(frozen=True)
class Hurdle(Distribution):
    """Y is drawn from `amounts` with the probability `chance`, and is 0 otherwise."""

    chance: Array  # (N,)
    amounts: Distribution  # never negative

    def cdf(self, values: Array | float) -> Array:
        return np.where(values < 0, 0.0, 1 - self.chance * self.amounts.above(values))

    def quantile(self, probability: Array | float) -> Array:
        beyond_zero = probability > 1 - self.chance
        within = 1 - (1 - probability) / np.where(beyond_zero, self.chance, 2.0)
        return np.where(beyond_zero, self.amounts.quantile(within), 0.0)

    def panel_edges(self) -> Array:
        return np.vstack([np.zeros(len(self.chance)), self.amounts.panel_edges()])


def without_rounding(values: Array) -> Array:
    """Amounts whose dry values were written as a hair to either side of 0, with those as 0.

    Reanalyses store rain so. Values that go further below 0 are left as they are. (N,) -> (N,).
    """
    hair = -np.fmin.reduce(values, initial=0)
    if not 0 < hair <= ROUNDING * np.fmax.reduce(values):
        return values
    return np.where(np.abs(values) <= hair, 0.0, values)
