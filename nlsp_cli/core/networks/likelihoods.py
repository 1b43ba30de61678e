"""What a network's outputs say about an observation.

A likelihood gives the trainer each row's deviance d, which is -2 log p up to a constant; the
errors ½ ∂d/∂y; and the Fisher information, the expectation of ½ ∂²d/∂y². Levenberg-Marquardt
with these in place of the squared error is Fisher scoring.

Outputs are (M, K, N) for M members. `observed` is (T, N), or (M, T, N), as each class describes.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit, softmax

from nlsp_cli.core import Array

GOLDEN_RATIO = (np.sqrt(5) - 1) / 2


def even_marks(count: int) -> Array:
    """Points spread evenly over [0, 1), in an order that falls in with no daily or yearly cycle."""
    return np.arange(count) * GOLDEN_RATIO % 1


class Likelihood(ABC):
    # Whether the deviance is in units of an unknown noise level 1/β, which the evidence estimates.
    has_noise_level: ClassVar[bool] = True

    @abstractmethod
    def measure(self, outputs: Array, observed: Array) -> tuple[Array, Array]:
        """The deviances (M, N) and the errors (M, K, N)."""

    def information_roots(self, outputs: Array, observed: Array, most: int) -> list[Array]:
        """At most `most` vectors c (M, K, N) for each row, whose Σ ccᵀ is its information."""
        return [np.ones_like(outputs)]


class Gaussian(Likelihood):
    """Normal noise of one width. Observed: the target t. d = (y - t)²."""

    def measure(self, outputs: Array, observed: Array) -> tuple[Array, Array]:
        errors = outputs - observed
        return np.square(errors[:, 0]), errors


class Varying(Likelihood):
    """Normal noise whose width differs by row. Observed: t, and its precision p. d = p(y - t)².

    A precision is no count: a row of precision 2 is still one row to the evidence.
    """

    def measure(self, outputs: Array, observed: Array) -> tuple[Array, Array]:
        gaps = outputs - observed[..., :1, :]
        errors = gaps * observed[..., 1:, :]
        return (errors * gaps)[:, 0], errors

    def information_roots(self, outputs: Array, observed: Array, most: int) -> list[Array]:
        return [np.broadcast_to(np.sqrt(observed[..., 1:, :]), outputs.shape)]


@dataclass(frozen=True)
class Bernoulli(Likelihood):
    """Two classes, the second with chance 1/(1 + exp(-y - offset)). Observed: 1 for it, or 0.

    The offset is the log odds of the classes' shares, so that a penalty pulls towards those.
    """

    offset: Array  # (1,)
    has_noise_level = False

    def measure(self, outputs: Array, observed: Array) -> tuple[Array, Array]:
        logits = outputs + self.offset.astype(outputs.dtype)
        odds = np.exp(-np.abs(logits))  # of the less likely class, so it cannot overflow
        surprise = np.log1p(odds) + np.maximum(logits, 0) - observed * logits
        chance = np.where(logits > 0, 1, odds) / (1 + odds)
        return 2 * surprise[:, 0], chance - observed

    def information_roots(self, outputs: Array, observed: Array, most: int) -> list[Array]:
        chance = expit(outputs + self.offset.astype(outputs.dtype))
        return [np.sqrt(chance * (1 - chance))]


@dataclass(frozen=True)
class Softmax(Likelihood):
    """K classes with chances p ∝ exp(y + offset). Observed: one-hot classes. d = -2 log p_class.

    The offsets are the logarithms of the classes' shares.
    """

    offset: Array  # (K,)
    has_noise_level = False

    def measure(self, outputs: Array, observed: Array) -> tuple[Array, Array]:
        logits = self._logits(outputs)
        logits -= logits.max(axis=1, keepdims=True)
        odds = np.exp(logits)
        total = odds.sum(axis=1)
        own = np.einsum("...kn,...kn->...n", observed, logits)
        return 2 * (np.log(total) - own), odds / total[:, None] - observed

    def information_roots(self, outputs: Array, observed: Array, most: int) -> list[Array]:
        """The information is Σ p_k (e_k - p)(e_k - p)ᵀ over the classes k.

        Past `most` classes, each row draws that many by their chances, which is right on average.
        """
        chances = softmax(self._logits(outputs), axis=1)
        _, classes, rows = chances.shape
        if classes <= most:
            units = np.eye(classes, dtype=chances.dtype)[..., None]
            return [np.sqrt(chances[:, [k]]) * (units[k] - chances) for k in range(classes)]
        marks = ((even_marks(rows) + np.arange(most)[:, None]) / most).astype(chances.dtype)
        upper = np.tri(classes, dtype=chances.dtype) @ chances  # cumsum is slow along this axis
        drawn = [(upper - chances <= mark) & (mark < upper) for mark in marks]
        return [(each - chances) / most**0.5 for each in drawn]

    def _logits(self, outputs: Array) -> Array:
        return outputs + self.offset.astype(outputs.dtype)[:, None]
