"""Logistic regression, and the linear model that a nonlinear one has to beat."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from nlsp_cli.core import Array, logistic
from nlsp_cli.core.scaling import Scaler
from nlsp_cli.core.stored import stored
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.errors import InputError
from nlsp_cli.models.arguments import checks_arguments
from nlsp_cli.models.base import Fit, Fitted, Members, Model
from nlsp_cli.models.linear import LeastSquares, LinearModel
from nlsp_cli.models.penalised import Ridge

# Derived: least squares overfits by D/N of the noise, so past this a penalty wins 3% at most.
AMPLE_ROWS_PER_PREDICTOR = 30


@stored("logistic", "logits")
@dataclass(frozen=True)
class LogisticModel:
    logits: LinearModel  # one line for each class, in the user's units

    @checks_arguments
    def probabilities(self, inputs: Array) -> Array:
        """(N, D) -> (N, K)."""
        return np.asarray(softmax(self.logits.outputs(inputs), axis=1))

    def outputs(self, inputs: Array) -> Array:
        return self.probabilities(inputs)


@dataclass(frozen=True)
class Logistic(Model):
    """penalty: α on the weights of standardised inputs; by default the evidence sets it."""

    penalty: float | None = None
    takes_weights: ClassVar[bool] = True

    @checks_arguments
    def fit(self, sample: Sample, rng: np.random.Generator) -> Fit[LogisticModel]:
        if not sample.classes:
            raise InputError("sample holds values, and logistic regression is for classes.")
        sample = sample.checked()
        scaler = Scaler.of(sample.inputs, True, sample.weights)
        intercept, weights = logistic.fit(
            scaler.apply(sample.inputs), sample.encoded, sample.counts, self.penalty
        )
        return Fit(LogisticModel(LinearModel.unscaled(scaler, intercept, weights)), 0)


@dataclass(frozen=True)
class PlainLinear(Model):
    """Least squares for values, and logistic regression for classes.

    Least squares on one-hot classes cannot pick a class that lies between two others.
    """

    takes_weights: ClassVar[bool] = True

    @checks_arguments
    def fit(self, sample: Sample, rng: np.random.Generator) -> Fit[Fitted]:
        return (Logistic() if sample.classes else LeastSquares()).fit(sample, rng)

    def join(self, fitted: Sequence[Fitted]) -> Members:
        lines = isinstance(fitted[0], LinearModel)
        return LeastSquares().join(fitted) if lines else super().join(fitted)


@dataclass(frozen=True)
class LinearRival(Model):
    """A line that does not lose by overfitting: `PlainLinear`, or ridge where rows are few."""

    takes_weights: ClassVar[bool] = True

    def fit(self, sample: Sample, rng: np.random.Generator) -> Fit[Fitted]:
        return (Ridge() if needs_penalty(sample) else PlainLinear()).fit(sample, rng)


def needs_penalty(sample: Sample) -> bool:
    """Whether least squares would overfit these rows, and there are enough to choose a penalty."""
    ample = AMPLE_ROWS_PER_PREDICTOR * sample.inputs.shape[1]
    return not sample.classes and 2 < sample.unit_count < ample
