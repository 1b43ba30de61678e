"""A model's predictions, and the rows that it is scored on."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.dataset import Dataset, Part
from nlsp_cli.datasets.selection import Schema
from nlsp_cli.models.base import Fitted, HasInterval, decide


@dataclass(frozen=True)
class Predictions:
    values: Array
    outputs: Array
    bounds: tuple[Array, Array] | None

    @classmethod
    def of(cls, model: Fitted, inputs: Array) -> "Predictions":
        outputs = model.outputs(inputs)
        values = decide(outputs)
        return cls(
            values,
            outputs,
            model.interval(inputs, values) if isinstance(model, HasInterval) else None,
        )

    def columns(self, schema: Schema, voting: bool) -> dict[str, Array]:
        table = {"predicted": in_words(schema, self.values)}
        if self.bounds:
            table["low"], table["high"] = self.bounds
        shares = {f"share_{name}": share for name, share in zip(schema.classes, self.outputs.T)}
        return table | (shares if voting else {})

    def covers(self, observed: Array) -> Array:
        assert self.bounds
        slack = 1e-9 * np.abs(observed)  # an exact fit has bounds of no width
        return (self.bounds[0] - slack <= observed) & (observed <= self.bounds[1] + slack)


def in_words(schema: Schema, values: Array) -> Array:
    """Class names for class numbers; values as they are."""
    return np.array(schema.classes, object)[values] if schema.classes else values


def scored_part(data: Dataset) -> tuple[Part, str]:
    """The held-out rows, or the training rows if there are none, and which it is."""
    return (data.test, "held-out") if len(data.test.rows) else (data.train, "training")


def error_unit(data: Dataset) -> str:
    return (
        "Share misclassified"
        if data.schema.classes
        else f"Mean square error of {data.schema.target}"
    )
