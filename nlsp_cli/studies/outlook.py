"""Forecasts past the end of a record, with intervals from simulated paths."""

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.lags import unbroken_past
from nlsp_cli.errors import InputError
from nlsp_cli.models.base import Model, predict
from nlsp_cli.models.forecasters import root
from nlsp_cli.outputs.plots import Band, Line, Mark, Plot
from nlsp_cli.outputs.result import Result
from nlsp_cli.studies.gain import central
from nlsp_cli.studies.lagged import time_label
from nlsp_cli.studies.phrases import figure
from nlsp_cli.tables.record import Series
from nlsp_cli.tables.timeline import label

PATHS = 2_000
MOST_STEPS = 3_000


def add_outlook(
    result: Result,
    series: Series,
    model: Model,
    lags: int,
    validation: tuple[Array, Array],
    square_root: bool,
    horizon: int,
    level: float,
    rng: np.random.Generator,
) -> None:
    """Feed forecasts back in, each step disturbed by an error drawn from forward validation.

    `validation` holds observed values and their forecasts. With `square_root`, errors are drawn
    on that scale, so that they grow with the level of the series.
    """
    values = np.append(series.values, np.full(horizon, np.nan))
    # Gaps near the end are simulated too, from the last unbroken stretch.
    first = int(np.flatnonzero(unbroken_past(values) >= lags)[-1])
    if len(values) - first > MOST_STEPS:
        raise InputError(
            f"--horizon: {series.name!r} has no {lags} values in a row near its end. Use fewer --lags."
        )
    observed, validated = map(root, validation) if square_root else validation
    errors = observed - validated - np.mean(observed - validated)
    floor = 0.0 if np.nanmin(values) >= 0 else -np.inf
    pasts, steps = np.tile(values[first - lags : first][::-1], (PATHS, 1)), []
    for known in values[first:]:
        forecast = predict(model, pasts)
        shocks = rng.permutation(
            np.quantile(errors, (np.arange(PATHS) + 0.5) / PATHS, method="weibull")
        )
        drawn = (
            np.maximum(root(forecast) + shocks, 0) ** 2
            if square_root and floor == 0
            else forecast + shocks
        )
        drawn = (
            np.clip(drawn, max(floor, -1e100), 1e100) if np.isnan(known) else np.full(PATHS, known)
        )
        steps.append((forecast.mean(), *central(drawn, level)))
        pasts = np.column_stack([drawn, pasts[:, :-1]])

    centre, low, high = np.array(steps[-horizon:]).T
    centre = np.maximum(centre, floor)
    low, high = np.minimum(low, centre), np.maximum(high, centre)
    times = series.calendar.at(np.arange(len(series.values), len(values)))
    result.tables["forecast"] = {"time": times, "predicted": centre, "low": low, "high": high}
    result.answers.append(
        f"Refitted on the whole record, it forecasts {figure(centre[0])} for {label(times[0])} "
        f"({100 * level:g}% interval {figure(low[0])} to {figure(high[0])})"
        + f" and {figure(centre[-1])} for {label(times[-1])} ({figure(low[-1])} to {figure(high[-1])})"
        * (horizon > 1)
        + "."
    )
    recent = slice(-max(60, 3 * horizon), None)
    marks: list[Mark] = [
        Line(series.calendar.times[recent], series.values[recent], "Measured", "ink", width=1.3),
        Line(times, centre, "Forecast"),
        Band(times, low, high, f"{100 * level:g}% interval"),
    ]
    result.figures["forecast"] = Plot(
        "Past the end of the record", time_label(series), series.name, marks
    )
