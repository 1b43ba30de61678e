"""The range of the training inputs, and how far new rows lie outside it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.stored import stored


@stored("extent", "low", "high")
@dataclass(frozen=True)
class Extent:
    low: Array  # (D,)
    high: Array  # (D,)

    @classmethod
    def of(cls, inputs: Array) -> "Extent":
        return cls(inputs.min(axis=0), inputs.max(axis=0))

    def outside(self, inputs: Array) -> Array:
        """A mask of the values outside their column's range. (N, D) -> (N, D)."""
        return (inputs < self.low) | (inputs > self.high)

    def excesses(self, inputs: Array) -> Array:
        """How far out each value lies, in widths of its range; 0 inside. (N, D) -> (N, D).

        A column that never varied has no width to measure by, and gives 0.
        """
        beyond = np.abs(inputs - np.clip(inputs, self.low, self.high))
        return beyond / np.where(self.high > self.low, self.high - self.low, np.inf)

    def continued(self, function: Callable[[Array], Array], inputs: Array) -> Array:
        """A function carried on in a straight line to rows with an excess. (N, D) -> (N,).

        The line runs through the nearest point of the range, and one half a range further in.
        """
        edge = np.clip(inputs, self.low, self.high)
        steps = 2 * self.excesses(inputs).max(axis=1)
        inner = np.clip(edge - (inputs - edge) / steps[:, None], self.low, self.high)
        at_edge = function(edge)
        return at_edge + steps * (at_edge - function(inner))
