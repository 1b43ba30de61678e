"""Figures of a fitted model against its data."""

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.dataset import Dataset
from nlsp_cli.evaluation.predictions import Predictions, scored_part
from nlsp_cli.models.base import Fitted
from nlsp_cli.outputs.plots import Band, Line, Mark, Plot, Points

MOST_SHOWN = 150


def against_observed(data: Dataset, name: str, scored: Predictions) -> Plot:
    (part, which), target = scored_part(data), data.schema.target
    ends = np.array([part.sample.targets.min(), part.sample.targets.max()])
    marks: list[Mark] = [
        Points(part.sample.targets, scored.values, f"{which.capitalize()} rows"),
        Line(ends, ends, "Perfect prediction", "ink", "dashed", 1.1),
    ]
    return Plot(
        f"{name}: predicted against observed", f"Observed {target}", f"Predicted {target}", marks
    )


def curve_grid(data: Dataset) -> Array | None:
    """Even inputs (G, 1) across a lone numeric predictor, or None if there are more."""
    if len(data.schema.terms) > 1 or data.schema.predictors[0].levels or data.schema.classes:
        return None
    inputs = data.train.sample.inputs
    return np.linspace(inputs.min(), inputs.max(), 300)[:, None]


def curve_plot(data: Dataset, title: str, grid: Array, curves: list[Mark]) -> Plot:
    """Fitted curves over the training rows, with the truth where it is known."""
    sample = data.train.sample
    marks: list[Mark] = [Points(sample.inputs[:, 0], sample.targets, "Training rows", "grey")]
    if data.generator:
        marks.append(Line(grid[:, 0], data.generator.truth(grid), "Truth", "ink", "dashed", 2.2))
    margin = 0.25 * float(np.ptp(sample.targets))
    limits = (sample.targets.min() - margin, sample.targets.max() + margin)
    return Plot(title, data.schema.terms[0], data.schema.target, [*marks, *curves], y_limits=limits)


def fit_plot(
    data: Dataset,
    name: str,
    model: Fitted,
    scored: Predictions,
    beside: dict[str, Fitted] | None = None,
) -> Plot | None:
    """The fit and its band: along a lone predictor, along time, or in order of size."""
    marks: list[Mark]
    if (grid := curve_grid(data)) is not None:
        along, x = Predictions.of(model, grid), grid[:, 0]
        marks = [Band(x, *along.bounds, "Prediction interval")] if along.bounds else []
        marks += [
            Line(x, other.outputs(grid)[:, 0], label, 1, width=1.1)
            for label, other in (beside or {}).items()
        ]
        return curve_plot(
            data, f"{name}: the fit", grid, [*marks, Line(x, along.values, name, 0, width=2.4)]
        )

    part, which = scored_part(data)
    count = len(part.rows)
    if part.sample.ordered:
        rows = np.arange(max(0, count - MOST_SHOWN), count)
        x, x_name = (part.rows[rows], "Row") if part.times is None else (part.times[rows], "Time")
        title = f"{name}: the last {len(rows)} {which} rows"
    elif scored.bounds:
        rows = np.argsort(scored.values)[
            np.unique(np.linspace(0, count - 1, MOST_SHOWN).astype(int))
        ]
        x, x_name = np.arange(1, len(rows) + 1), "Rows, in order of their prediction"
        title = f"{name}: {len(rows)} {which} rows"
    else:
        return None
    marks = (
        [Band(x, scored.bounds[0][rows], scored.bounds[1][rows], "Prediction interval")]
        if scored.bounds
        else []
    )
    marks += [
        Line(x, scored.values[rows], "Predicted", width=1.3),
        Points(x, part.sample.targets[rows], "Observed", "ink", size=3),
    ]
    return Plot(title, x_name, data.schema.target, marks)
