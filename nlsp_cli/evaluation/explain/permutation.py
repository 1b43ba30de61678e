"""What a fitted model would have said, had it not known some of its predictors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.evaluation.accuracy import expected, squared_losses
from nlsp_cli.models.base import Fitted
from nlsp_cli.models.calibration import Calibrated, WithProbabilities
from nlsp_cli.models.linear import LinearModel


def uncalibrated(fit: Any) -> Fitted:
    """A fit's model, without any distribution or probabilities that it was given."""
    return fit.model.model if isinstance(fit.model, Calibrated | WithProbabilities) else fit.model


def line_of(fit: Any) -> LinearModel | None:
    """The line that a fit's predicted values follow, if they do."""
    line = uncalibrated(fit)
    return line if isinstance(line, LinearModel) and len(line.intercept) == 1 else None


@dataclass(frozen=True)
class Permutation:
    """A model on some rows, with background rows that give it other values for a predictor."""

    model: Fitted
    line: LinearModel | None  # the model again, if it is one
    rows: Sample
    background: Array  # (T, D), the training inputs
    draws: int
    rng: np.random.Generator

    @cached_property
    def outputs(self) -> Array:
        return expected(self.line or self.model, self.rows.inputs)

    @cached_property
    def residuals(self) -> Array:
        return self.rows.encoded - self.outputs

    @cached_property
    def losses(self) -> Array:
        return squared_losses(self.residuals)

    def rises_without(self, columns: Array) -> Array:
        """Each row's rise in loss when the prediction is averaged over these inputs. -> (N,).

        That is (r - E δ)² - r², for the residual r and the shift δ in the prediction when the
        inputs take a random background row's values. The scatter of the draws is taken out of
        (E δ)², so that it adds no bias.
        """
        if self.line:  # the average of a line is the line at the average
            offsets = self.background[:, columns].mean(axis=0) - self.rows.inputs[:, columns]
            shift = offsets @ self.line.coefficients[columns]
            return squared_losses(self.residuals - shift) - self.losses
        drawn = self.rng.integers(len(self.background), size=(self.draws * len(self.rows), 1))
        inputs = np.tile(self.rows.inputs, (self.draws, 1))
        inputs[:, columns] = self.background[drawn, columns]
        shifts = expected(self.model, inputs).reshape(-1, *self.outputs.shape) - self.outputs
        scatter = squared_losses(shifts.std(axis=0)) / (self.draws - 1)
        return squared_losses(self.residuals - shifts.mean(axis=0)) - scatter - self.losses
