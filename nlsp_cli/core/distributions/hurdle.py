"""Exact zeros with a chance of their own, beside amounts."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.distributions import Censored, Distribution


@dataclass(frozen=True)
class Hurdle(Distribution):
    """Y is drawn from `amounts` with the probability `chance`, and is 0 otherwise."""

    chance: Array  # (N,)
    amounts: Censored  # of a location-scale family, whose `quantile` takes (N,) probabilities

    def cdf(self, values: Array | float) -> Array:
        return np.where(values < 0, 0.0, 1 - self.chance * self.amounts.above(values))

    def quantile(self, probability: float) -> Array:
        beyond_zero = probability > 1 - self.chance
        within = 1 - (1 - probability) / np.where(beyond_zero, self.chance, 2.0)
        return np.where(beyond_zero, self.amounts.quantile(within), 0.0)  # type: ignore[arg-type]

    def mean(self) -> Array:
        return self.chance * self.amounts.mean()

    def panel_edges(self) -> Array:
        return np.vstack([np.zeros(len(self.chance)), self.amounts.panel_edges()])
