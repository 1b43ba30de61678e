"""The figure `patterns`: maps of the modes of a joined field that a model relies on."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.schema import Schema
from nlsp_cli.datasets.table.dataset import Dataset
from nlsp_cli.inputs.fields import Modes
from nlsp_cli.inputs.memory import Remembered
from nlsp_cli.labels import Labels
from nlsp_cli.models.base import Fitted
from nlsp_cli.outputs.plots import Field, Figure, Plot, unbroken

if TYPE_CHECKING:  # which the commands for tables need not import
    from nlsp_cli.datasets.time.record import Series
    from nlsp_cli.forecasting.ensemble import ForecastEnsemble
    from nlsp_cli.forecasting.history import History

ENOUGH_ROWS = 1_000  # a limit: more would not change the order of the modes
MOST_PATTERNS = 4  # a limit, which leaves each map large enough to read


def relied_patterns(data: Dataset, model: Fitted) -> dict[str, Figure]:
    inputs = data.train.sample.inputs
    some = inputs[:: len(inputs) // ENOUGH_ROWS + 1]
    return _figures(data.schema, some, model.outputs, data.source.labels)


def forecast_patterns(
    forecaster: "ForecastEnsemble", history: "History", series: "Series", horizon: int
) -> dict[str, Figure]:
    """Judged at the first lead, the middle one and the last."""
    origins = history.present[:: len(history) // ENOUGH_ROWS + 1]
    leads = np.unique([1, (1 + horizon) // 2, horizon])

    def predict(inputs: Array) -> Array:
        made = forecaster.forecasts(replace(history, predictors=inputs), origins, leads)
        return np.array([each.predicted for each in made])

    return _figures(series.schema, history.predictors, predict, series.source.labels)


def _figures(
    schema: Schema, inputs: Array, predict: Callable[[Array], Array], labels: Labels
) -> dict[str, Figure]:
    """Nothing, if there is no field. `predict` takes `inputs` (N, D), and gives any array."""
    modes = []
    for predictor in schema.predictors:
        field = predictor.present if isinstance(predictor, Remembered) else predictor
        if isinstance(field, Modes):
            own = schema.columns[field.name][: len(predictor.terms)].reshape(-1, len(field.terms))
            modes += [(field, number, columns) for number, columns in enumerate(own.T)]
    if not modes:
        return {}
    usual = predict(inputs)

    def reliance(columns: Array) -> float:
        """The mean square change in the predictions when a mode, and its past, are 0."""
        without = inputs.copy()
        without[:, columns] = 0
        return float(np.nanmean((predict(without) - usual) ** 2))

    changes = np.array([reliance(columns) for _, _, columns in modes])
    plots = [
        _map(modes[place][0], modes[place][1], changes[place] / (changes.sum() or 1), labels)
        for place in np.argsort(-changes, kind="stable")[:MOST_PATTERNS]
    ]
    caption = (
        "The modes that the model relies on most, first the strongest. Each map is the anomaly "
        "that goes with one standard deviation of the mode; grey cells were left out. Reliance is "
        "the mode's share in the squared changes of the predictions, as each is set to 0 in turn."
    )
    return {"patterns": Figure(plots, caption)}


def _map(field: Modes, number: int, reliance: float, labels: Labels) -> Plot:
    share = field.shares[number]
    title = f"Mode {number + 1}, with {share:.0%} of the variance: reliance {reliance:.0%}"
    quantity = f"Anomaly of {labels.axis(field.name)}"
    east = unbroken(field.longitudes)
    mark = Field(east, field.latitudes, field.patterns[number], quantity=quantity)
    return Plot(title, "Longitude", "Latitude", [mark])
