"""One-step forecasters, whose inputs are the past values, the latest first."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.models.base import Model, Sample, predict
from nlsp_cli.models.bayesian import fit_evidence
from nlsp_cli.models.linear import LinearModel, fit_linear
from nlsp_cli.models.registry import FITTERS, Size


@dataclass(frozen=True)
class Blend:
    """A weighted sum of models."""

    models: tuple[Model, ...]
    weights: Array

    def outputs(self, inputs: Array) -> Array:
        return np.tensordot(self.weights, [model.outputs(inputs) for model in self.models], 1)


@dataclass(frozen=True)
class Forecaster:
    """A model of the first `lags` inputs, perhaps of their square roots."""

    model: Model
    lags: int
    square_root: bool
    floor: float

    def outputs(self, inputs: Array) -> Array:
        past = inputs[:, : self.lags]
        if self.square_root:
            return np.maximum(self.model.outputs(root(past)), 0) ** 2
        return np.maximum(self.model.outputs(past), self.floor)


def root(values: Array) -> Array:
    return np.sqrt(np.maximum(values, 0))


def fit_forecaster(
    name: str, sample: Sample, square_root: bool, size: Size, rng: np.random.Generator
) -> Forecaster:
    """`persistence`, `hybrid`, or any model of the registry."""
    floor = 0.0 if min(sample.targets.min(), sample.inputs.min()) >= 0 else -np.inf
    if square_root:
        sample = Sample(root(sample.inputs), root(sample.targets), ordered=True)
    model: Model
    if name == "persistence":
        model = LinearModel(np.zeros(1), np.eye(sample.inputs.shape[1], 1))
    elif name == "hybrid":
        # Saturating units cannot reach a record high; a line can, and they mend what it leaves.
        line = fit_linear(sample).model
        left = Sample(sample.inputs, sample.targets - predict(line, sample.inputs))
        model = Blend((line, fit_evidence(left, size.hidden, size.members, rng).model), np.ones(2))
    else:
        model = FITTERS[name](sample, size, rng).model
    return Forecaster(model, sample.inputs.shape[1], square_root, floor)
