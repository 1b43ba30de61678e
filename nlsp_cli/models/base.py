"""What a model is: a value with `fit`, which gives something with `outputs`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Generic, Protocol, TypeVar, runtime_checkable

import numpy as np

from nlsp_cli import parallel
from nlsp_cli.core import Array
from nlsp_cli.core.stored import stored
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.errors import InputError
from nlsp_cli.models.arguments import checks_arguments, require_valid

__all__ = ["Fit", "Fitted", "Model", "Sample", "error", "predict"]

# Predictions are made for blocks of rows, whose arrays of about this size stay in the cache.
BLOCK_NUMBERS = 400_000
FEWEST_BLOCK_ROWS = 64


class Fitted(Protocol):
    """A fitted model."""

    def outputs(self, inputs: Array) -> Array:
        """(N, D) -> (N, K): the predicted value, or a score for each class."""


class Members(Protocol):
    """Several fitted models that answer at once."""

    def member_outputs(self, inputs: Array) -> Array:
        """(N, D) -> (M, N, K)."""


@runtime_checkable
class HasInterval(Protocol):
    def interval(self, inputs: Array, predictions: Array) -> tuple[Array, Array]:
        """Bounds on new observations, noise included. (N, D), (N,) -> (N,), (N,)."""


SomeFitted = TypeVar("SomeFitted", bound=Fitted, covariant=True)


@dataclass(frozen=True)
class Fit(Generic[SomeFitted]):
    """A fitted model, and how many networks were trained on the way to it."""

    model: SomeFitted
    networks: int


@dataclass(frozen=True)
class MembersFit:
    members: Members
    networks: int


@stored("separate-members", "models")
@dataclass(frozen=True)
class SeparateMembers:
    """Members that were fitted one at a time."""

    models: tuple[Fitted, ...]

    def member_outputs(self, inputs: Array) -> Array:
        return np.array([model.outputs(inputs) for model in self.models])


class Model(ABC):
    """An unfitted model: a frozen dataclass of its settings.

    Only `fit` is needed. The other methods serve the ensembles, and work for any model. One that
    can do their work faster overrides them. A `fit` that users call has `@checks_arguments`.
    """

    takes_weights: ClassVar[bool] = False  # whether `fit` honours `sample.weights`

    def __post_init__(self: Any) -> None:
        for setting in fields(self):
            require_valid(setting.name, getattr(self, setting.name), setting.type)

    @abstractmethod
    def fit(self, sample: Sample, rng: np.random.Generator) -> Fit[Fitted]:
        """Fit to these rows, and make every choice on them alone."""

    @property
    def stops_early(self) -> bool:
        """Whether `fit_members` has a use for rows to stop on."""
        return False

    def fit_weighted(self, sample: Sample, rng: np.random.Generator) -> Fit[Fitted]:
        """`fit`, with `sample.weights` honoured whether or not the model takes weights."""
        return self.fit(sample if self.takes_weights else sample.repeated(rng), rng)

    def fit_members(
        self, sample: Sample, counts: Array, rng: np.random.Generator, stopping: Array | None = None
    ) -> MembersFit:
        """Fit M members, each to its own weighting of the rows.

        counts (M, N): how often each member sees each row.
        stopping (M, N): masks of the rows that each member may stop early on.
        """
        fit_one, streams = self.reweighted(sample), rng.spawn(len(counts))
        fits = parallel.each(
            lambda member: fit_one(counts[member], streams[member]),
            range(len(counts)),
            "Fitting members",
        )
        members = self.join([fit.model for fit in fits])
        return MembersFit(members, sum(fit.networks for fit in fits))

    def reweighted(self, sample: Sample) -> Callable[[Array, np.random.Generator], Fit[Fitted]]:
        """A function that fits these rows under counts (N,), for use again and again."""

        def fit_one(counts: Array, rng: np.random.Generator) -> Fit[Fitted]:
            weights = counts * sample.counts
            return self.fit_weighted(replace(sample, weights=weights)[weights > 0], rng)

        return fit_one

    def join(self, fitted: Sequence[Fitted]) -> Members:
        """Fits from `reweighted`, as the members of an ensemble."""
        return SeparateMembers(tuple(fitted))


def decide(outputs: Array) -> Array:
    """Values or class numbers from outputs. A tie goes to the class seen first. (…, K) -> (…)."""
    return outputs[..., 0] if outputs.shape[-1] == 1 else outputs.argmax(axis=-1)


@checks_arguments
def predict(model: Fitted, inputs: Array) -> Array:
    """A fitted model's values or class numbers. -> (N,).

    model: the `.model` of a fit, or of `load_model`.
    inputs (N, D): the columns that it was fitted to.
    """
    if isinstance(model, Model) or not hasattr(model, "outputs"):
        raise InputError("model must be a fitted model: the `.model` of a fit, or of `load_model`.")
    return decide(model.outputs(inputs))


def error(model: Fitted, sample: Sample) -> float:
    """The mean square error or the share misclassified; NaN without rows."""
    if not len(sample):
        return np.nan
    losses = sample.losses(decide(model.outputs(sample.inputs)))
    return float(np.average(losses, weights=sample.weights))


def r_squared(mean_square: float, targets: Array) -> float:
    """1 - MSE / var(t); NaN where the targets do not vary."""
    return 1 - mean_square / float(targets.var()) if len(targets) and np.ptp(targets) else np.nan


def row_blocks(rows: int, numbers_each: int) -> Iterator[slice]:
    """Slices of the rows, short enough that `numbers_each` for each row make a small array."""
    length = max(FEWEST_BLOCK_ROWS, BLOCK_NUMBERS // numbers_each)
    return (slice(first, first + length) for first in range(0, max(rows, 1), length))
