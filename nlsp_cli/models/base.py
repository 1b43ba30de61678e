"""What every model is fitted to, and what it offers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar, runtime_checkable

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.sample import Sample


class Model(Protocol):
    def outputs(self, inputs: Array) -> Array:
        """(N, D) -> (N, K): the predicted value, or a score for each class."""


@runtime_checkable
class HasInterval(Protocol):
    def interval(self, inputs: Array, predictions: Array) -> tuple[Array, Array]:
        """Bounds on new observations, noise included. (N, D), (N,) -> (N,), (N,)."""


FittedModel = TypeVar("FittedModel", bound=Model, covariant=True)


@dataclass(frozen=True)
class Fit(Generic[FittedModel]):
    """A fitted model, and how many networks were trained on the way to it."""

    model: FittedModel
    networks: int


def decide(outputs: Array) -> Array:
    """Values or class numbers from outputs. A tie goes to the class seen first. (…, K) -> (…)."""
    return outputs[..., 0] if outputs.shape[-1] == 1 else outputs.argmax(axis=-1)


def predict(model: Model, inputs: Array) -> Array:
    return decide(model.outputs(inputs))


def error(model: Model, sample: Sample) -> float:
    """The mean square error or the share misclassified; NaN without rows."""
    return float(sample.losses(predict(model, sample.inputs)).mean()) if len(sample) else np.nan


def r_squared(mean_square: float, targets: Array) -> float:
    """1 - MSE / var(t); NaN where the targets do not vary."""
    return 1 - mean_square / float(targets.var()) if len(targets) and np.ptp(targets) else np.nan


def row_blocks(rows: int, numbers_each: int) -> Iterator[slice]:
    """Slices that keep the arrays made for a block of rows small."""
    length = max(64, 400_000 // numbers_each)
    return (slice(first, first + length) for first in range(0, max(rows, 1), length))
