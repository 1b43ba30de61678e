"""Centring and scaling of columns."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.least_squares import BLOCK_CELLS, weighted_rows
from nlsp_cli.core.stored import stored

GLANCE = 200  # tuned for speed: this many rows show that most columns vary


def is_constant(values: Array) -> Array:
    """Which columns vary by no more than rounding, whatever their scale. (N, D) -> (D,)."""
    constant = _within_rounding(values[:: len(values) // GLANCE + 1])
    return _within_rounding(values) if constant.any() else constant


def _within_rounding(values: Array) -> Array:
    low, high = values.min(axis=0), values.max(axis=0)
    return np.asarray(high - low <= 8 * np.finfo(float).eps * np.maximum(abs(low), abs(high)))


class WidthError(ValueError):
    """Inputs with other columns than a model was fitted to."""


def require_width(inputs: Array, width: int) -> None:
    """Without this check, NumPy would quietly spread a single column over all of them."""
    if inputs.shape[-1] != width:
        raise WidthError(
            f"inputs has {inputs.shape[-1]} column(s), and the model was fitted to {width}."
        )


@stored("scaler", "mean", "scale")
@dataclass(frozen=True)
class Scaler:
    """z = (x - mean) / scale, column by column."""

    mean: Array
    scale: Array

    @classmethod
    def of(cls, values: Array, standardize: bool = True, counts: Array | None = None) -> "Scaler":
        """Centre (N, D) values and scale them to unit variance (ddof 0). Constants become 0.

        counts (N,): how many times each row counts.
        """
        constant = is_constant(values)
        total = len(values) if counts is None else counts.sum()
        mean = values.mean(axis=0) if counts is None else counts @ values / total
        mean = np.where(constant, values[0], mean)
        if not standardize:
            return cls(mean, np.ones_like(mean))
        squares, length = np.zeros(len(mean)), max(BLOCK_CELLS // max(len(mean), 1), 1)
        for start in range(0, len(values), length):
            block = slice(start, start + length)
            centred = weighted_rows(values[block] - mean, None if counts is None else counts[block])
            squares += np.einsum("nd,nd->d", centred, centred)
        return cls(mean, np.where(constant, 1.0, np.sqrt(squares / total)))

    def apply(self, values: Array) -> Array:
        if self.mean.ndim:
            require_width(values, len(self.mean))
        scaled = values - self.mean
        scaled /= self.scale
        return scaled

    def weighted(self, values: Array, counts: Array | None, out: Array | None = None) -> Array:
        """`weighted_rows` of the scaled values (N, D), in one new array, or else in `out`."""
        scaled = np.subtract(values, self.mean, out=out)
        scaled /= self.scale
        if counts is not None:
            scaled *= np.sqrt(counts)[:, None]
        return np.asarray(scaled)

    def undo(self, values: Array) -> Array:
        return values * self.scale + self.mean
