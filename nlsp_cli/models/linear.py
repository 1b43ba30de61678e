"""The linear model with a free intercept, and its least-squares fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.least_squares import least_squares, weighted_rows
from nlsp_cli.core.scaling import Scaler, require_width
from nlsp_cli.core.stored import stored
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.models.arguments import checks_arguments
from nlsp_cli.models.base import Fit, Model

__all__ = ["LeastSquares", "LinearModel", "fit_linear"]


@stored("linear", "intercept", "coefficients")
@dataclass(frozen=True)
class LinearModel:
    """In the user's units."""

    intercept: Array  # (K,)
    coefficients: Array  # (D, K)

    @classmethod
    def unscaled(cls, scaler: Scaler, level: Array | float, weights: Array) -> "LinearModel":
        """From weights (D,) or (D, K) on scaled inputs and targets centred on `level`."""
        coefficients = weights.reshape(len(weights), -1) / scaler.scale[:, None]
        return cls(level - scaler.mean @ coefficients, coefficients)

    def outputs(self, inputs: Array) -> Array:
        require_width(inputs, len(self.coefficients))
        return inputs @ self.coefficients + self.intercept


@stored("linear-members", "intercepts", "coefficients")
@dataclass(frozen=True)
class LinearMembers:
    """M linear models, in the user's units."""

    intercepts: Array  # (M, K)
    coefficients: Array  # (M, D, K)

    def member_outputs(self, inputs: Array) -> Array:
        require_width(inputs, self.coefficients.shape[1])
        products = np.tensordot(inputs, self.coefficients, (1, 1))  # one product, not M of them
        return products.swapaxes(0, 1) + self.intercepts[:, None]


class Linear(Model):
    """The models whose fit is a `LinearModel`."""

    def join(self, fitted: Sequence[Any]) -> LinearMembers:
        return LinearMembers(
            np.array([line.intercept for line in fitted]),
            np.array([line.coefficients for line in fitted]),
        )


@dataclass(frozen=True)
class LeastSquares(Linear):
    takes_weights: ClassVar[bool] = True

    @checks_arguments
    def fit(self, sample: Sample, rng: np.random.Generator) -> Fit[LinearModel]:
        return fit_linear(sample)


@checks_arguments
def fit_linear(sample: Sample, standardize: bool = True) -> Fit[LinearModel]:
    """Least squares; for classes, on their one-hot targets.

    sample: the training rows.
    standardize: where the fit is not unique, take the least weights on standardised inputs.
    """
    sample = sample.checked()
    scaler, targets = Scaler.of(sample.inputs, standardize, sample.weights), sample.encoded
    level = np.average(targets, axis=0, weights=sample.weights)
    weights = least_squares(
        scaler.weighted(sample.inputs, sample.weights),
        weighted_rows(targets - level, sample.weights),
    )
    return Fit(LinearModel.unscaled(scaler, level, weights), 0)
