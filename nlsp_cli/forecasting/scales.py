"""The scales that a series can be modelled on: as it is, as square roots or as logarithms."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.distributions import Censored, Distribution
from nlsp_cli.core.stored import stored

SCALES = ("none", "sqrt", "log")
LARGEST_LOG = 230.0  # exp gives 1e100, whose square is still finite
# Past this, the mean would rest on a tail that the record has never shown.
MOST_LOG_VARIANCE = 2.0
# Within this ratio of the largest value to the least, roots and logarithms are nearly straight.
STRAIGHT_RATIO = 1.25


@stored("scale", "name", "least")
@dataclass(frozen=True)
class Scale:
    name: str = "none"
    least: float = 1.0  # stands in for a later value that has no logarithm

    @classmethod
    def of(cls, name: str, values: Array) -> "Scale":
        return cls(name, float(np.min(values, where=values > 0, initial=1e100)) / 2)

    def apply(self, values: Array) -> Array:
        if self.name == "log":
            return np.log(np.where(values <= 0, self.least, values))
        return np.sqrt(np.maximum(values, 0)) if self.name == "sqrt" else values

    def mean(self, centres: Array, variances: Array) -> Array:
        """The mean in the user's units, from the mean m and variance v on this scale.

        It is m² + v for roots and exp(m + v/2) for logarithms. Without v it would be too low.
        """
        if self.name == "log":
            lift = np.minimum(variances, MOST_LOG_VARIANCE) / 2
            return np.exp(np.minimum(centres + lift, LARGEST_LOG))
        return np.maximum(centres, 0) ** 2 + variances if self.name == "sqrt" else centres

    def undo(self, latent: Distribution) -> Distribution:
        """A distribution on this scale, in the user's units."""
        if self.name == "log":
            return Exponentiated(latent)
        return Censored(latent, 0.5) if self.name == "sqrt" else latent

    def log_slopes(self, values: Array) -> Array:
        """log dz/dy, which makes likelihoods on different scales comparable."""
        if self.name == "none":
            return np.zeros(len(values))
        logs = np.log(np.maximum(values, self.least))
        return -logs if self.name == "log" else -logs / 2 - np.log(2)


@dataclass(frozen=True)
class Exponentiated(Distribution):
    """Y = exp(Z), for a latent Z of any family."""

    latent: Distribution

    def cdf(self, values: Array | float) -> Array:
        return np.where(values <= 0, 0.0, self.latent.cdf(np.log(np.maximum(values, 1e-300))))

    def quantile(self, probability: float) -> Array:
        return np.exp(np.minimum(self.latent.quantile(probability), LARGEST_LOG))


def possible_scales(values: Array) -> list[str]:
    """Those that every value has a place on. (T,), NaN in the gaps."""
    least = np.nanmin(values)
    return ["none", "sqrt", "log"] if least > 0 else ["none", "sqrt"] if least == 0 else ["none"]


def distinct_scales(values: Array) -> list[str]:
    """The possible scales, unless the values span too little for them to differ."""
    if np.nanmax(values) < STRAIGHT_RATIO * np.nanmin(values):
        return ["none"]
    return possible_scales(values)
