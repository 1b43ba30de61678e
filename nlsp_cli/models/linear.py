"""The linear model with a free intercept, and its least-squares fit."""

from dataclasses import dataclass

from nlsp_cli.core import Array
from nlsp_cli.core.least_squares import least_squares
from nlsp_cli.core.scaling import Scaler
from nlsp_cli.models.base import Fit, Sample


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
        return inputs @ self.coefficients + self.intercept


def fit_linear(sample: Sample, standardize: bool = True) -> Fit[LinearModel]:
    """Least squares; for classes, on their one-hot targets."""
    scaler, targets = Scaler.of(sample.inputs, standardize), sample.encoded
    level = targets.mean(axis=0)
    weights = least_squares(scaler.apply(sample.inputs), targets - level)
    return Fit(LinearModel.unscaled(scaler, level, weights), 0)
