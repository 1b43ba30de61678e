"""The scale on which values are modelled: as they are, or as roots or logarithms (Box and Cox)."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.distributions import Distribution
from nlsp_cli.core.stored import stored

POWERS = {"none": 1.0, "sqrt": 0.5, "log": 0.0}
LARGEST_LOG = 230.0  # derived: exp gives 1e100, whose square is still finite
# A limit. Past this, the mean would rest on a tail that the record has never shown.
MOST_LOG_VARIANCE = 2.0
# A limit. Where the largest value is under this times the least, every scale is nearly straight.
STRAIGHT_RATIO = 1.25


@stored("scale", "power", "least")
@dataclass(frozen=True)
class Scale:
    """z = y^power, or log y for a power of 0."""

    power: float = 1.0
    least: float = 1.0  # stands in for a later value that has no logarithm

    @classmethod
    def of(cls, name: str, values: Array) -> "Scale":
        """One of the `POWERS`, for values like these (N,)."""
        return cls(POWERS[name], float(np.min(values, where=values > 0, initial=1e100)) / 2)

    def apply(self, values: Array) -> Array:
        if self.power == 0:
            return np.log(np.where(values <= 0, self.least, values))
        return values if self.power == 1 else np.maximum(values, 0) ** self.power

    def mean(self, centres: Array, variances: Array) -> Array:
        """The mean in the user's units, from the mean m and variance v on this scale.

        It is m² + v for roots and exp(m + v/2) for logarithms. Without v it would be too low.
        """
        if self.power == 0:
            lift = np.minimum(variances, MOST_LOG_VARIANCE) / 2
            return np.exp(np.minimum(centres + lift, LARGEST_LOG))
        return centres if self.power == 1 else np.maximum(centres, 0) ** 2 + variances

    def mean_log_slope(self, values: Array) -> float:
        """The mean of log dz/dy, which makes likelihoods on different scales comparable."""
        logs = np.log(np.maximum(values, self.least))
        return float(np.log(self.power or 1) + (self.power - 1) * logs.mean())


def possible_scales(values: Array) -> list[str]:
    """Those that every value has a place on. (T,), NaN in the gaps."""
    least = np.nanmin(values)
    return ["none", "sqrt", "log"] if least > 0 else ["none", "sqrt"] if least == 0 else ["none"]


def distinct_scales(values: Array) -> list[str]:
    """The possible scales, unless the values span too little for them to differ."""
    if np.nanmax(values) < STRAIGHT_RATIO * np.nanmin(values):
        return ["none"]
    return possible_scales(values)


@dataclass(frozen=True)
class Amounts(Distribution):
    """Values that are never negative: Y^power = max(Z, 0), or log Y = Z for a power of 0."""

    latent: Distribution  # of Z
    power: float = 1.0

    def cdf(self, values: Array | float) -> Array:
        scaled = Scale(self.power, np.finfo(float).tiny).apply(np.asarray(values))
        return np.where(values < 0, 0.0, self.latent.cdf(scaled))

    def quantile(self, probability: Array | float) -> Array:
        latent = self.latent.quantile(probability)
        if self.power == 0:
            return np.exp(np.minimum(latent, LARGEST_LOG))
        return np.maximum(latent, 0) ** (1 / self.power)
