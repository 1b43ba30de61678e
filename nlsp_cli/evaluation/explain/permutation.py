"""Asking a fitted model what it would have said, had it not known some of its predictors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.models.base import Fitted, Members
from nlsp_cli.models.calibration import HasProbabilities
from nlsp_cli.models.linear import LinearModel

# The rows that a model is asked about, over all predictors and draws. This bounds the cost.
MOST_QUERIES = 48_000
MOST_LINEAR_NUMBERS = 2_000_000
FEWEST_ROWS, MOST_ROWS = 100, 20_000
FEWEST_DRAWS, MOST_DRAWS = 2, 20
# Squared shifts that sum to this many rows' losses make a rise of one standard error at most.
# More draws could not make a fainter one clear, so it gets the fewest.
FAINT = 8


def expected(model: Fitted, inputs: Array) -> Array:
    """Predicted values, or class probabilities where the model has them. (N, D) -> (N, K)."""
    return (
        model.probabilities(inputs)
        if isinstance(model, HasProbabilities)
        else model.outputs(inputs)
    )


def _within(model: Any) -> list[Any]:
    """A fitted model and those that it wraps, such as the one that it calibrates."""
    inner = getattr(model, "model", None)
    return [model, *_within(inner)] if inner else [model]


def line_of(model: Fitted) -> LinearModel | None:
    """The line that a model's predicted values follow, if they do."""
    line = _within(model)[-1]
    return line if isinstance(line, LinearModel) and len(line.intercept) == 1 else None


def members_of(model: Fitted) -> Members | None:
    """The members of an ensemble in which each is a fit of its own, with an equal say."""
    for each in _within(model):
        if np.ptp(
            getattr(each, "member_weights", 0)
        ):  # boosting's members only make sense together
            return None
        for holder in (each, getattr(each, "members", None)):
            if holder is not None and hasattr(holder, "member_outputs"):
                return holder
    return None


def some_rows(count: int, most: int, rng: np.random.Generator) -> Array:
    """At most `most` of `count` row numbers, at random and in order."""
    return np.arange(count) if count <= most else np.sort(rng.choice(count, most, replace=False))


@dataclass(frozen=True)
class Probe:
    """A model on some rows, with training rows that lend it other values for a predictor."""

    model: Fitted
    rows: Sample
    lenders: Array  # (T, D), the training inputs
    draws: int
    rng: np.random.Generator

    @classmethod
    def of(
        cls, model: Fitted, rows: Sample, lenders: Array, predictors: int, rng: np.random.Generator
    ) -> "Probe":
        """With as many rows and draws as the cost allows, for this many predictors."""
        budget = MOST_LINEAR_NUMBERS if line_of(model) else MOST_QUERIES // FEWEST_DRAWS
        most = int(np.clip(budget // predictors, FEWEST_ROWS, MOST_ROWS))
        rows = rows[some_rows(len(rows), most, rng)]
        draws = np.clip(MOST_QUERIES // (predictors * len(rows)), FEWEST_DRAWS, MOST_DRAWS)
        return cls(model, rows, lenders, int(draws), rng)

    @cached_property
    def outputs(self) -> Array:
        return expected(self.model, self.rows.inputs)

    @cached_property
    def residuals(self) -> Array:
        return self.rows.encoded - self.outputs

    @cached_property
    def losses(self) -> Array:
        """Squared errors; for classes, Brier scores. -> (N,)."""
        return self.over_classes(self.residuals**2)

    @cached_property
    def _means(self) -> Array:
        return np.asarray(self.lenders.mean(axis=0))

    def unused_inputs(self) -> set[int]:
        """The numbers of those that are known to have no effect."""
        line = line_of(self.model)
        return set(np.flatnonzero(line.coefficients[:, 0] == 0).tolist()) if line else set()

    def rises_without(self, columns: Array) -> Array:
        """Each row's rise in loss when the prediction is averaged over these inputs. -> (N,).

        That is (r - E δ)² - r², for the residual r and the shift δ in the prediction when the
        inputs take a random training row's values. (E δ)² comes from products of different draws,
        so that their scatter adds no bias.
        """
        if line := line_of(self.model):  # the average of a line is the line at the average
            offsets = self._means[columns] - self.rows.inputs[:, columns]
            shift = offsets @ line.coefficients[columns]
            return self.over_classes(shift * (shift - 2 * self.residuals))
        lending = self.rng.integers(len(self.lenders), size=(self.draws, len(self.rows)))
        shifts = self._shifts(columns, lending[:FEWEST_DRAWS])
        size = self.over_classes((shifts**2).mean(axis=0)).sum()
        if self.draws > FEWEST_DRAWS and size > FAINT * self.losses.mean():
            shifts = np.concatenate([shifts, self._shifts(columns, lending[FEWEST_DRAWS:])])
        draws, total = len(shifts), shifts.sum(axis=0)
        square = (total**2 - (shifts**2).sum(axis=0)) / (draws * (draws - 1))
        return self.over_classes(square - 2 * self.residuals * total / draws)

    def _shifts(self, columns: Array, lending: Array) -> Array:
        """δ when these inputs come from the lenders numbered (R, N). -> (R, N, K)."""
        inputs = np.tile(self.rows.inputs, (len(lending), 1))
        inputs[:, columns] = self.lenders[lending.reshape(-1, 1), columns]
        return expected(self.model, inputs).reshape(-1, *self.outputs.shape) - self.outputs

    def over_classes(self, squares: Array) -> Array:
        """Halved for classes, as the Brier score is. (N, K) -> (N,)."""
        return np.asarray(squares.sum(axis=1) / (2 if self.rows.classes else 1))
