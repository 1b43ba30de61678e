"""Figures of a fitted model against its data."""

import numpy as np

from nlsp_cli.config.uncertainty import USUAL_LEVEL
from nlsp_cli.core import Array
from nlsp_cli.datasets.table.dataset import Dataset
from nlsp_cli.evaluation.predictions import Predictions, scored_part
from nlsp_cli.models.base import Fitted
from nlsp_cli.outputs.plots import Band, Figure, Line, Mark, Plot, Points, Quantity

MOST_SHOWN = 150  # rows that can be told apart across a panel
CURVE_POINTS = 300
MARGIN = 0.25  # of the targets' range; a wild curve runs off the panel beyond it


def against_observed(data: Dataset, name: str, scored: Predictions) -> Figure:
    (part, which), target = scored_part(data), data.schema.target
    ends = np.array([part.sample.targets.min(), part.sample.targets.max()])
    marks: list[Mark] = [
        Points(part.sample.targets, scored.values, f"{which.capitalize()} rows"),
        Line(ends, ends, "Perfect prediction", "ink", "dashed", 1.1),
    ]
    axes = Quantity(target, "Observed {}"), Quantity(target, "Predicted {}")
    return Figure(
        Plot(f"{name}: predicted against observed", *axes, marks),
        f"Each point is a {which} row. The nearer the dashed line, the smaller its error.",
    )


def curve_grid(data: Dataset) -> Array | None:
    """Even inputs (G, 1) across a lone numeric predictor, or None if there are more."""
    if len(data.schema.terms) > 1 or data.schema.predictors[0].levels or data.schema.classes:
        return None
    inputs = data.train.sample.inputs
    return np.linspace(inputs.min(), inputs.max(), CURVE_POINTS)[:, None]


def curve_plot(data: Dataset, title: str, grid: Array, curves: list[Mark]) -> Plot:
    """Fitted curves over the training rows, with the truth where it is known."""
    sample = data.train.sample
    marks: list[Mark] = [Points(sample.inputs[:, 0], sample.targets, "Training rows", "grey")]
    if data.generator:
        marks.append(Line(grid[:, 0], data.generator.truth(grid), "Truth", "ink", "dashed", 2.2))
    margin = MARGIN * float(np.ptp(sample.targets))
    limits = (sample.targets.min() - margin, sample.targets.max() + margin)
    return Plot(title, data.schema.terms[0], data.schema.target, [*marks, *curves], y_limits=limits)


def fit_plot(
    data: Dataset,
    name: str,
    model: Fitted,
    scored: Predictions,
    beside: dict[str, Fitted] | None = None,
    level: float = USUAL_LEVEL,
) -> Figure | None:
    """The fit and its band: along a lone predictor, along time, or in order of size."""
    band = f"{100 * level:g}% prediction interval"
    if (grid := curve_grid(data)) is None:
        return _row_by_row(data, name, scored, band)
    along, x = Predictions.of(model, grid, level), grid[:, 0]
    marks: list[Mark] = [Band(x, *along.bounds, band)] if along.bounds else []
    for label, other in (beside or {}).items():
        marks.append(Line(x, other.outputs(grid)[:, 0], label, 1, width=1.1))
    marks.append(Line(x, along.values, name, 0, width=2.4))
    return Figure(
        curve_plot(data, f"{name}: the fit", grid, marks),
        f"The predicted {data.schema.target} along {data.schema.terms[0]}, over the rows that it "
        "was fitted to.",
    )


def _row_by_row(data: Dataset, name: str, scored: Predictions, band: str) -> Figure | None:
    part, which = scored_part(data)
    count = len(part.rows)
    if part.sample.ordered and part.sample.unit_count == count:  # one row for each time
        rows = np.arange(max(0, count - MOST_SHOWN), count)
        x, x_name = (part.rows[rows], "Row") if part.times is None else (part.times[rows], "Time")
        title = f"{name}: the last {len(rows)} {which} rows"
    elif scored.bounds:
        evenly = np.unique(np.linspace(0, count - 1, MOST_SHOWN).astype(int))
        rows = np.argsort(scored.values)[evenly]
        x, x_name = np.arange(1, len(rows) + 1), "Rows, in order of their prediction"
        title = f"{name}: {len(rows)} {which} rows"
    else:
        return None
    marks: list[Mark] = []
    caption = f"The predicted and the observed {data.schema.target}, row by row."
    if scored.bounds:
        marks.append(Band(x, scored.bounds[0][rows], scored.bounds[1][rows], band))
        caption += f" The band is the {band} for one observation."
    marks += [
        Line(x, scored.values[rows], "Predicted", width=1.3),
        Points(x, part.sample.targets[rows], "Observed", "ink", size=3),
    ]
    return Figure(Plot(title, x_name, data.schema.target, marks), caption)
