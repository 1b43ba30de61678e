"""Forecasts past the end of a record, with intervals from simulated paths."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.intervals import central
from nlsp_cli.core.lags import unbroken_past
from nlsp_cli.datasets.record import Series
from nlsp_cli.datasets.timeline import label
from nlsp_cli.errors import InputError
from nlsp_cli.models.base import Fitted, predict
from nlsp_cli.models.forecasters import Transform
from nlsp_cli.outputs.lagged import time_label
from nlsp_cli.outputs.plots import Band, Line, Mark, Plot
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import rounded

PATHS = 2_000
MOST_STEPS = 3_000


@dataclass(frozen=True)
class Outlook:
    """A forecaster, and the one-step errors that disturb its paths."""

    model: Fitted
    lags: int
    transform: Transform  # on a root scale, errors grow with the level of the series
    observed: Array
    validated: Array  # forecasts of `observed`, from forward validation

    def simulate(
        self, values: Array, horizon: int, level: float, rng: np.random.Generator
    ) -> Array:
        """The mean forecast and the bounds of the paths at each step. -> (3, horizon)."""
        values, scale = np.append(values, np.full(horizon, np.nan)), self.transform
        # Gaps near the end are simulated too, from the last unbroken stretch.
        first = int(np.flatnonzero(unbroken_past(values) >= self.lags)[-1])
        if len(values) - first > MOST_STEPS:
            raise InputError(
                f"--horizon needs {self.lags} values in a row near the record's end. Use "
                "fewer --lags."
            )
        errors = scale.apply(self.observed) - scale.apply(self.validated)
        shocks = np.quantile(
            errors - errors.mean(), (np.arange(PATHS) + 0.5) / PATHS, method="weibull"
        )
        pasts, steps = np.tile(values[first - self.lags : first][::-1], (PATHS, 1)), []
        for known in values[first:]:
            forecast = predict(self.model, pasts)
            drawn = scale.undo(scale.apply(forecast) + rng.permutation(shocks))
            low, high = central(drawn, level)
            steps.append((forecast.mean(), min(low, forecast.mean()), max(high, forecast.mean())))
            pasts = np.column_stack(
                [drawn if np.isnan(known) else np.full(PATHS, known), pasts[:, :-1]]
            )
        return np.array(steps[-horizon:]).T


def add_forecast(result: Result, series: Series, forecast: Array, level: float) -> None:
    centre, low, high = forecast
    horizon = len(centre)
    times = series.calendar.at(len(series.values) + np.arange(horizon))
    result.tables["forecast"] = {"time": times, "predicted": centre, "low": low, "high": high}
    result.answers.append(
        f"Refitted on the whole record, it forecasts {rounded(centre[0])} for {label(times[0])} "
        f"({100 * level:g}% interval {rounded(low[0])} to {rounded(high[0])})"
        + (
            f" and {rounded(centre[-1])} for {label(times[-1])} ({rounded(low[-1])} to "
            f"{rounded(high[-1])})"
        )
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
