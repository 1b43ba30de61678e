"""Models saved in format 1, which predict exactly as they did when they were saved.

That format names classes and their fields. Parts that today's models still have become today's
classes. The rest, such as the floor at zero, are kept here and nowhere else.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.boosting import Stumps
from nlsp_cli.core.least_squares import with_intercept
from nlsp_cli.core.networks.architecture import Architecture, as_columns
from nlsp_cli.core.scaling import Scaler
from nlsp_cli.datasets.selection import Predictor, Schema
from nlsp_cli.models.arguments import checks_arguments
from nlsp_cli.models.base import Fitted, row_blocks
from nlsp_cli.models.ensemble import Ensemble
from nlsp_cli.models.linear import LinearModel

LARGEST_FORECAST = 1e100


@dataclass(frozen=True)
class FlooredNetworks:
    hidden: int
    weights: Array  # (M, W)
    input_scaler: Scaler
    target_scaler: Scaler
    floor: float

    @property
    def architecture(self) -> Architecture:
        return Architecture(len(self.input_scaler.mean), self.hidden, len(self.target_scaler.mean))

    def member_outputs(self, inputs: Array) -> Array:
        columns = as_columns(self.input_scaler.apply(inputs), np.float64)
        outputs = self.architecture.forward(self.weights.astype(float), columns)[1]
        return np.maximum(self.target_scaler.undo(outputs.mT), self.floor)


@dataclass(frozen=True)
class FlooredLines:
    weights: Array  # (M, D + 1, K), the intercept first, on scaled inputs
    input_scaler: Scaler
    floor: float

    def member_outputs(self, inputs: Array) -> Array:
        design = with_intercept(self.input_scaler.apply(inputs))
        return np.maximum(design @ self.weights, self.floor)


@dataclass(frozen=True)
class WithErrorBars:
    """Each member has the variance (1 + ‖Rᵀ∂y/∂w‖²)/β, and their spread comes on top."""

    committee: Ensemble[FlooredNetworks]
    roots: Array  # R, (M, W, W)
    noise_variance: Array  # 1/β, (M,)
    reach: float  # standard deviations to each side

    def outputs(self, inputs: Array) -> Array:
        return self.committee.outputs(inputs)

    @checks_arguments
    def interval(self, inputs: Array, predictions: Array) -> tuple[Array, Array]:
        networks = self.committee.members
        blocks = row_blocks(len(inputs), networks.weights.size)
        reach = self.reach * np.sqrt(np.concatenate([self._variance(inputs[b]) for b in blocks]))
        return np.maximum(predictions - reach, networks.floor), predictions + reach

    def _variance(self, inputs: Array) -> Array:
        networks = self.committee.members
        columns = as_columns(networks.input_scaler.apply(inputs))
        activity = networks.architecture.activity(networks.weights, columns)
        spread = self.roots.mT @ networks.architecture.jacobian(networks.weights, columns, activity)
        own = self.noise_variance[:, None] * (1 + np.einsum("mwn,mwn->mn", spread, spread))
        return own.mean(axis=0) + networks.member_outputs(inputs)[..., 0].var(axis=0)


@dataclass(frozen=True)
class WithResidualBounds:
    """Bounds are the prediction, plus a modelled error size times quantiles of residual / size."""

    committee: Ensemble[FlooredNetworks | FlooredLines]
    error_size: Ensemble[FlooredNetworks]
    size_columns: Array
    least_size: float
    quantiles: dict[str, Array]  # `lower` and `upper`, at the predictions in `centres`

    def outputs(self, inputs: Array) -> Array:
        return self.committee.outputs(inputs)

    @checks_arguments
    def interval(self, inputs: Array, predictions: Array) -> tuple[Array, Array]:
        features = np.column_stack([predictions, inputs[:, self.size_columns]])
        size = np.maximum(self.error_size.outputs(features)[:, 0], self.least_size)
        lower, upper = (
            np.interp(predictions, self.quantiles["centres"], self.quantiles[side])
            for side in ("lower", "upper")
        )
        low = np.maximum(predictions + size * np.minimum(lower, 0), self.committee.members.floor)
        return low, predictions + size * np.maximum(upper, 0)


@dataclass(frozen=True)
class CorrectedAverage:
    average: Ensemble[FlooredNetworks]
    combiner: Ensemble[FlooredNetworks]

    def outputs(self, inputs: Array) -> Array:
        blocks = self.average.blocks(len(inputs))
        opinions = np.concatenate([self.average.ballots(inputs[b])[..., 0].T for b in blocks])
        corrected = opinions.mean(axis=1, keepdims=True) + self.combiner.outputs(opinions)
        return np.maximum(corrected, self.average.members.floor)


@dataclass(frozen=True)
class WeightedSum:
    models: tuple[Fitted, ...]
    weights: Array

    def outputs(self, inputs: Array) -> Array:
        return np.tensordot(self.weights, [model.outputs(inputs) for model in self.models], 1)


@dataclass(frozen=True)
class OneStepAhead:
    """A model of the latest `lags` values, perhaps of their square roots."""

    model: Fitted
    lags: int
    transform: dict[str, Any]  # `square_root` and `floor`

    def outputs(self, inputs: Array) -> Array:
        past, on_roots = inputs[:, : self.lags], self.transform["square_root"]
        outputs = self.model.outputs(np.sqrt(np.maximum(past, 0)) if on_roots else past)
        bounded = np.clip(outputs, self.transform["floor"], LARGEST_FORECAST)
        return bounded**2 if on_roots else bounded


# Each class that a file can name, and what makes its successor from the fields in the file.
SUCCESSORS: dict[str, Callable[..., Any]] = {
    "Schema": Schema,
    "Predictor": Predictor,
    "Scaler": Scaler,
    "Stumps": Stumps,
    "LinearModel": LinearModel,
    "Committee": lambda members, say, voting=False: Ensemble(members, say, voting),
    "Networks": FlooredNetworks,
    "LinearMembers": FlooredLines,
    "BayesianNetworks": WithErrorBars,
    "BaggedWithIntervals": WithResidualBounds,
    "ResidualQuantiles": dict,
    "Stacked": CorrectedAverage,
    "Blend": WeightedSum,
    "Forecaster": OneStepAhead,
    "Transform": dict,
}


def build(fields: dict[str, Any], archive: Mapping[str, Array]) -> dict[str, Any]:
    """The values of some described fields."""

    def value_of(description: Any) -> Any:
        if isinstance(description, list):
            return tuple(map(value_of, description))
        if not isinstance(description, dict):
            return description
        if "array" in description:
            return archive[description["array"]]
        return SUCCESSORS[description["class"]](**build(description["fields"], archive))

    return {name: value_of(description) for name, description in fields.items()}
