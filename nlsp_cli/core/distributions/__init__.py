"""Predictive distributions, one for each of N rows, behind a common face.

Parameters are (N,) or scalars. Values given to `cdf`, `above`, `crps` and `pit` broadcast against
the rows, which lie along the last axis.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import comb

import numpy as np
from scipy.special import betaln, ndtr, ndtri, stdtr, stdtrit

from nlsp_cli.core import Array
from nlsp_cli.core.stored import stored

# Integrals over a distribution are taken in panels between these quantiles, within each of which
# the cdf is smooth enough for three Gauss-Legendre nodes.
PANEL_EDGES = ndtr(np.linspace(-5, 5, 21))
NODES = 0.5 + np.sqrt(0.15) * np.array([-1, 0, 1])
NODE_WEIGHTS = np.array([5, 8, 5]) / 18
FARTHEST_SCORE = 9.0  # the normal cdf rounds to 1 before this


class Distribution(ABC):
    """A subclass gives `cdf` and `quantile`, and any closed forms that it has."""

    @abstractmethod
    def cdf(self, values: Array | float) -> Array:
        """P(Y ≤ value). (…, N) -> (…, N)."""

    @abstractmethod
    def quantile(self, probability: float) -> Array:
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
        below = self.cdf(np.nextafter(np.asarray(observed, float), -np.inf))
        return below + rng.random(len(below)) * (self.cdf(observed) - below)

    def panel_edges(self) -> Array:
        """Increasing values that span each distribution. -> (E, N)."""
        return self.quantiles(PANEL_EDGES).T


def _integrate(function: Callable[[Array], Array], edges: Array) -> Array:
    total = np.zeros(edges.shape[1])
    for low, high in pairwise(edges):
        total += (high - low) * (NODE_WEIGHTS @ function(low + NODES[:, None] * (high - low)))
    return total


@dataclass(frozen=True)
class _LocationScale(Distribution):
    """Y = location + scale·Z. A scale of 0, as an exact fit has, puts all the chance on a point."""

    location: Array  # (N,)
    scale: Array | float

    def standardised(self, values: Array | float) -> Array:
        gap = values - self.location
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            z = np.where((gap == 0) & (self.scale == 0), np.inf, gap / self.scale)
        return np.clip(z, -1e100, 1e100)  # its square must stay finite


@dataclass(frozen=True)
class Normal(_LocationScale):
    def cdf(self, values: Array | float) -> Array:
        return ndtr(self.standardised(values))

    def quantile(self, probability: float) -> Array:
        return self.location + self.scale * ndtri(probability)

    def mean(self) -> Array:
        return self.location

    def crps(self, observed: Array) -> Array:
        """σ (z (2Φ(z) - 1) + 2φ(z) - 1/√π)."""
        z = self.standardised(observed)
        spread = np.sqrt(2 / np.pi) * np.exp(-(z**2) / 2) - 1 / np.sqrt(np.pi)
        return (observed - self.location) * (2 * ndtr(z) - 1) + self.scale * spread


@dataclass(frozen=True)
class StudentT(_LocationScale):
    freedom: Array | float  # the mean and the CRPS need more than 1

    def cdf(self, values: Array | float) -> Array:
        return stdtr(self.freedom, self.standardised(values))

    def quantile(self, probability: float) -> Array:
        return self.location + self.scale * stdtrit(self.freedom, probability)

    def mean(self) -> Array:
        return self.location

    def crps(self, observed: Array) -> Array:
        """σ (z (2F(z) - 1) + 2 (f(z) (ν + z²) - √ν B(½, ν - ½) / B(½, ν/2)²) / (ν - 1))."""
        z, nu = self.standardised(observed), self.freedom
        log_beta = betaln(0.5, nu / 2)
        near = np.exp((1 - nu) / 2 * np.log1p(z**2 / nu) - log_beta)
        apart = np.exp(betaln(0.5, nu - 0.5) - 2 * log_beta)
        spread = 2 * np.sqrt(nu) * (near - apart) / (nu - 1)
        return (observed - self.location) * (2 * stdtr(nu, z) - 1) + self.scale * spread


@stored("shape", "scores", "values")
@dataclass(frozen=True)
class Shape:
    """The distribution of a standardised residual, as a normal quantile-quantile curve.

    The curve is straight between its knots, and its ends lie beyond any probability in use.
    """

    scores: Array  # (K,), increasing quantiles of the standard normal
    values: Array  # (K,), the residual's quantiles at the same probabilities

    @classmethod
    def of(cls, residuals: Array) -> "Shape":
        """From two or more residuals (n,). The k-th least is the quantile at k/(n + 1).

        A new residual then falls between two quantiles as often as they say. Past the extreme
        residuals the curve goes on at the slope of that half of it.
        """
        reach = -ndtri(1 / (len(residuals) + 1))
        scores = np.linspace(-reach, reach, 2 * min(len(residuals), 20) + 1)
        values = np.quantile(residuals, ndtr(scores), method="weibull")
        ends, far = values[[0, -1]], FARTHEST_SCORE
        tails = ends + (ends - np.median(residuals)) * (far - reach) / reach
        return cls(np.r_[-far, scores, far], np.r_[tails[0], values, tails[1]])

    @classmethod
    def student(cls, scale: float, freedom: float) -> "Shape":
        """Normal noise, whose standard deviation `scale` was estimated with this many degrees."""
        scores = np.r_[-FARTHEST_SCORE, np.linspace(-5, 0, 41)]
        values = scale * stdtrit(freedom, ndtr(scores))
        return cls(np.r_[scores, -scores[-2::-1]], np.r_[values, -values[-2::-1]])

    def points(self) -> tuple[Array, Array]:
        """Increasing values, and their chances, that stand for the shape in a mean."""
        scores = np.linspace(-5, 5, 501)
        density = np.exp(-(scores**2) / 2)
        return np.interp(scores, self.scores, self.values), density / density.sum()


@dataclass(frozen=True)
class Shaped(_LocationScale):
    """Residuals of any shape: skewed, heavy-tailed or bounded."""

    shape: Shape

    def cdf(self, values: Array | float) -> Array:
        return ndtr(np.interp(self.standardised(values), self.shape.values, self.shape.scores))

    def quantile(self, probability: float) -> Array:
        residual = np.interp(ndtri(probability), self.shape.scores, self.shape.values)
        return self.location + self.scale * residual

    def mean(self) -> Array:
        values, chances = self.shape.points()
        return self.location + self.scale * (chances @ values)

    def positive_moment(self, degree: int) -> Array:
        """E[max(Y, 0)^k] = Σ C(k, j) μ^(k - j) σ^j E[Z^j; Z > -μ/σ], by the binomial theorem."""
        values, chances = self.shape.points()
        first = np.searchsorted(values, self.standardised(0.0))
        total = np.zeros(len(first))
        for j in range(degree + 1):  # by Horner's rule in μ
            tails = np.r_[np.cumsum((chances * values**j)[::-1])[::-1], 0]
            total = total * self.location + comb(degree, j) * self.scale**j * tails[first]
        return np.maximum(total, 0)  # against rounding


@dataclass(frozen=True)
class Censored(Distribution):
    """Exact zeros beside skewed amounts: Y^power = max(Z, 0), for a latent Z of any family."""

    latent: Distribution
    power: float = 1.0

    def cdf(self, values: Array | float) -> Array:
        return np.where(values < 0, 0.0, self.latent.cdf(np.maximum(values, 0) ** self.power))

    def quantile(self, probability: float) -> Array:
        return np.maximum(self.latent.quantile(probability), 0) ** (1 / self.power)

    def mean(self) -> Array:
        degree = 1 / self.power
        if isinstance(self.latent, Shaped) and degree.is_integer():  # many times as fast
            return self.latent.positive_moment(int(degree))
        return super().mean()


@dataclass(frozen=True)
class Draws(Distribution):
    """S equally likely values for each row, such as simulated paths."""

    values: Array  # (S, N)

    def cdf(self, values: Array | float) -> Array:
        return (np.asarray(values)[..., None] >= self.values.T).mean(axis=-1)

    def quantile(self, probability: float) -> Array:
        return self.quantiles([probability])[:, 0]

    def quantiles(self, probabilities: Sequence[float] | Array) -> Array:
        """At rank p(S + 1), below which a new draw falls with probability p."""
        return np.quantile(self.values, probabilities, axis=0, method="weibull").T

    def mean(self) -> Array:
        return self.values.mean(axis=0)

    def crps(self, observed: Array) -> Array:
        """E|X - y| - E|X - X′|/2, the second term from the draws in order."""
        count = len(self.values)
        ranks = (2 * np.arange(count) + 1 - count) / count**2
        return np.abs(self.values - observed).mean(axis=0) - ranks @ np.sort(self.values, axis=0)
