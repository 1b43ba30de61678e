"""Centring and scaling of columns."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array


def is_constant(values: Array) -> Array:
    """Which columns vary by no more than rounding, whatever their scale. (N, D) -> (D,)."""
    low, high = values.min(axis=0), values.max(axis=0)
    return np.asarray(high - low <= 8 * np.finfo(float).eps * np.maximum(abs(low), abs(high)))


@dataclass(frozen=True)
class Scaler:
    """z = (x - mean) / scale, column by column."""

    mean: Array
    scale: Array

    @classmethod
    def of(cls, values: Array, standardize: bool = True) -> "Scaler":
        """Centre (N, D) values and scale them to unit variance (ddof 0). Constants become 0."""
        constant = is_constant(values)
        mean = np.where(constant, values[0], values.mean(axis=0))
        if not standardize:
            return cls(mean, np.ones_like(mean))
        centred = values - mean
        variance = np.einsum("nd,nd->d", centred, centred) / len(values)
        return cls(mean, np.where(constant, 1.0, np.sqrt(variance)))

    def apply(self, values: Array) -> Array:
        scaled = values - self.mean
        scaled /= self.scale
        return scaled

    def undo(self, values: Array) -> Array:
        return values * self.scale + self.mean
