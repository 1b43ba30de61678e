"""Least squares on the inputs and their squares: the exact model of the notes' series."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.models.base import Fit, Model
from nlsp_cli.models.linear import LinearModel, fit_linear


@dataclass(frozen=True)
class FittedParabola:
    line: LinearModel

    def outputs(self, inputs: Array) -> Array:
        return self.line.outputs(_with_squares(inputs))


@dataclass(frozen=True)
class Parabola(Model):
    takes_weights: ClassVar[bool] = True

    def fit(self, sample: Sample, rng: np.random.Generator) -> Fit[FittedParabola]:
        squared = replace(sample, inputs=_with_squares(sample.inputs))
        return Fit(FittedParabola(fit_linear(squared).model), 0)


def _with_squares(inputs: Array) -> Array:
    return np.hstack([inputs, inputs**2])
