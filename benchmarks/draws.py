"""A distribution that is given by draws from it, as a peer's quantiles are."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nlsp_cli.core import Array

LEVELS = (np.arange(200) + 0.5) / 200  # a peer's distribution is read at these quantiles


@dataclass(frozen=True)
class Draws:
    values: Array  # (S, N): equally likely values for each row

    def above(self, threshold: float) -> Array:
        return (self.values > threshold).mean(axis=0)

    def mean(self) -> Array:
        return self.values.mean(axis=0)

    def crps(self, observed: Array) -> Array:
        """E|X - y| - E|X - X′|/2, the second term from the draws in order."""
        count = len(self.values)
        ranks = (2 * np.arange(count) + 1 - count) / count**2
        return np.abs(self.values - observed).mean(axis=0) - ranks @ np.sort(self.values, axis=0)


def quantile_forest(inputs: Array, targets: Array, new: Array, **settings: Any) -> Draws:
    from quantile_forest import RandomForestQuantileRegressor

    forest = RandomForestQuantileRegressor(random_state=0, **settings).fit(inputs, targets)
    return Draws(forest.predict(new, list(LEVELS)).T)
