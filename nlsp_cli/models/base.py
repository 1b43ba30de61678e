"""What every model is fitted to, and what it offers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Generic, Protocol, TypeVar, runtime_checkable

import numpy as np

from nlsp_cli.core import Array, validation


@dataclass(frozen=True)
class Sample:
    """Rows to fit or score, in the user's units."""

    inputs: Array  # (N, D)
    targets: Array  # (N,): values, or class numbers from 0
    classes: int = 0  # 0 for regression
    ordered: bool = False  # in time
    allow_negative: bool = False

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: Array | slice) -> "Sample":
        return replace(self, inputs=self.inputs[rows], targets=self.targets[rows])

    @property
    def encoded(self) -> Array:
        """The targets as (N, K): one column of values, or one-hot classes."""
        return np.eye(self.classes)[self.targets] if self.classes else self.targets[:, None]

    @property
    def floor(self) -> float:
        """The least prediction that makes sense: 0 for a target that nears it and never passes.

        One that stays well above 0, as a summer's temperatures do, shows no sign of a bound.
        """
        bounded = (
            not (self.classes or self.allow_negative)
            and 0 <= self.targets.min() <= self.targets.std()
        )
        return 0.0 if bounded else -np.inf

    def folds(self, count: int, rng: np.random.Generator) -> Array:
        """Each row's fold: contiguous in time, or else random and stratified by class."""
        count = min(count, len(self))
        if self.ordered:
            return validation.contiguous_folds(len(self), count)
        return validation.shuffled_folds(self._strata, count, rng)

    def hold_out(self, fraction: float, rng: np.random.Generator) -> Array:
        """A mask of rows to set aside: the last in time, or else random and stratified."""
        if self.ordered:
            return validation.last_rows(len(self), fraction)
        return validation.random_rows(self._strata, fraction, rng)

    def losses(self, predictions: Array) -> Array:
        """Squared errors, or 1 for each wrong class. (…, N) -> (…, N)."""
        if self.classes:
            return (predictions != self.targets).astype(float)
        return (predictions - self.targets) ** 2

    @property
    def _strata(self) -> Array:
        return self.targets if self.classes else np.zeros(len(self), int)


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
