"""One-step forecasters, whose inputs are the past values, the latest first."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.stored import stored
from nlsp_cli.models import registry
from nlsp_cli.models.base import Fitted, Sample, predict
from nlsp_cli.models.bayesian import fit_evidence
from nlsp_cli.models.linear import LinearModel, fit_linear
from nlsp_cli.models.networks import LIGHT_PENALTY
from nlsp_cli.models.penalised import fit_ridge


@dataclass(frozen=True)
class Size:
    hidden: int
    members: int


@stored("blend", "models", "weights")
@dataclass(frozen=True)
class Blend:
    """A weighted sum of models."""

    models: tuple[Fitted, ...]
    weights: Array

    def outputs(self, inputs: Array) -> Array:
        return np.tensordot(self.weights, [model.outputs(inputs) for model in self.models], 1)


@stored("transform", "square_root", "floor")
@dataclass(frozen=True)
class Transform:
    """The scale that a series is modelled on, and the floor under its forecasts."""

    square_root: bool
    floor: float

    @classmethod
    def of(cls, square_root: bool, values: Array) -> "Transform":
        """A series with negative values has no floor, and no root even if one is asked for."""
        never_negative = bool(np.nanmin(values) >= 0)
        return cls(square_root and never_negative, 0.0 if never_negative else -1e100)

    def apply(self, values: Array) -> Array:
        return np.sqrt(np.maximum(values, 0)) if self.square_root else values

    def undo(self, values: Array) -> Array:
        bounded = np.clip(values, self.floor, 1e100)
        return bounded**2 if self.square_root else bounded


@stored("forecaster", "model", "lags", "transform")
@dataclass(frozen=True)
class Forecaster:
    """A model of the first `lags` inputs, on a transformed scale."""

    model: Fitted
    lags: int
    transform: Transform

    def outputs(self, inputs: Array) -> Array:
        return self.transform.undo(self.model.outputs(self.transform.apply(inputs[:, : self.lags])))


def fit_forecaster(
    name: str, sample: Sample, transform: Transform, size: Size, rng: np.random.Generator
) -> Forecaster:
    """`persistence`, `differenced`, `hybrid`, or any model of the registry."""
    sample = Sample(transform.apply(sample.inputs), transform.apply(sample.targets), ordered=True)
    lags = sample.inputs.shape[1]
    model: Fitted
    if name == "persistence":
        model = LinearModel(np.zeros(1), np.eye(lags, 1))
    elif name == "differenced":
        model = _fit_changes(sample, rng)
    elif name == "hybrid":
        # Saturating units cannot reach a record high; a line can, and they mend what it leaves.
        line = fit_linear(sample).model
        left = Sample(
            sample.inputs, sample.targets - predict(line, sample.inputs), allow_negative=True
        )
        # A heavy first penalty lets networks find the linear part first, and here there is none.
        networks = fit_evidence(left, size.hidden, size.members, rng, start=LIGHT_PENALTY).model
        model = Blend((line, networks), np.ones(2))
    else:
        model = (
            registry.build(name, hidden=size.hidden, members=size.members).fit(sample, rng).model
        )
    return Forecaster(model, lags, transform)


def _fit_changes(sample: Sample, rng: np.random.Generator) -> LinearModel:
    """Ridge from past changes to the next one, for series that wander instead of returning."""
    lags = sample.inputs.shape[1]
    latest = np.eye(lags, 1)
    # With one lag there is no past change: a column of zeros leaves only the drift.
    to_changes = -np.diff(np.eye(lags), axis=1) if lags > 1 else np.zeros((1, 1))
    changes = Sample(sample.inputs @ to_changes, sample.targets - sample.inputs[:, 0])
    line = fit_ridge(changes, rng).model
    return LinearModel(line.intercept, latest + to_changes @ line.coefficients)
