"""The table, the sentences and the figure of a forecast past the end of a record."""

import numpy as np

from nlsp_cli.config.uncertainty import Asked
from nlsp_cli.datasets.time.timeline import label
from nlsp_cli.errors import listed
from nlsp_cli.evaluation.asked import asked_columns, by_threshold
from nlsp_cli.forecasting.ensemble import Forecasts
from nlsp_cli.forecasting.station import Station
from nlsp_cli.forecasting.study import Issued
from nlsp_cli.outputs.lagged import time_label
from nlsp_cli.outputs.plots import Band, Figure, Line, Mark, Plot, Points
from nlsp_cli.outputs.result import Columns, Result
from nlsp_cli.phrases import counted, rounded

FEWEST_SHOWN = 40  # a limit on the measured steps that are drawn before the forecast


def distribution_columns(made: Forecasts, level: float, asked: Asked) -> Columns:
    low, high = made.interval(level)
    return {"low": low, "high": high} | asked_columns(made.distribution, asked)


def describe_forecast(station: Station, issued: Issued, level: float, asked: Asked) -> Result:
    leads = np.arange(1, len(issued.leads) + 1)
    rows = [distribution_columns(made, level, asked) for made in issued.leads]
    columns = {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}
    table = {
        "time": station.record.calendar.at(issued.place + leads),
        "predicted": np.concatenate([made.predicted for made in issued.leads]),
        "low": columns.pop("low"),
        "high": columns.pop("high"),
        "lead": leads,
    } | columns
    return Result(
        tables={"forecast": table},
        answers=[_sentence(table, station.schema.target, level, asked.thresholds)],
        figures={"forecast": _figure(table, station, issued.place, level)},
        warnings=_warnings(station, issued),
    )


def _sentence(table: Columns, target: str, level: float, thresholds: tuple[float, ...]) -> str:
    ends = sorted({0, len(table["lead"]) - 1})
    forecasts = []
    for row in ends:
        predicted, low, high = (table[name][row] for name in ("predicted", "low", "high"))
        centre, least, most = (_to_resolve(value, high - low) for value in (predicted, low, high))
        name = "" if row else f"{100 * level:g}% interval "
        forecasts.append(f"{centre} for {label(table['time'][row])} ({name}{least} to {most})")
    sentence = f"The forecast of {target} is {' and '.join(forecasts)}."
    for column, threshold in by_threshold("probability", thresholds).items():
        chances = [f"{_percent(table[column][n])} for {label(table['time'][n])}" for n in ends]
        sentence += f" The chance of more than {threshold:.15g} is {' and '.join(chances)}."
    return sentence


def _to_resolve(value: float, width: float) -> str:
    """Three digits, or as many more as a narrow interval needs: 1013.2, not 1,013."""
    if not (1e-3 < abs(value) < 1e12 and 1e-9 < width / abs(value) < 0.1):
        return rounded(value)
    return f"{value:,.{int(np.clip(np.ceil(-np.log10(width)) + 1, 0, 6))}f}"


def _percent(chance: float) -> str:
    """No forecast is certain."""
    if chance < 0.005:
        return "under 1%"
    return "over 99%" if chance > 0.995 else f"{chance:.0%}"


def _warnings(station: Station, issued: Issued) -> list[str]:
    origin = issued.place - issued.stale_steps
    last = label(station.record.calendar.times[origin])
    warnings = []
    if issued.stale_steps:
        warnings.append(
            f"{station.schema.target} has no value in the last "
            f"{counted(issued.stale_steps, 'step')}, so the forecast starts from {last}."
        )
    if lacking := station.lacking(origin):
        warnings.append(
            f"Predictors missing for {last}: {listed(lacking)}. The forecast takes the last value "
            "that is known, faded towards the usual."
        )
    return warnings


def _figure(table: Columns, station: Station, place: int, level: float) -> Figure:
    calendar, times, horizon = station.record.calendar, table["time"], len(table["lead"])
    recent = slice(max(0, place + 1 - max(FEWEST_SHOWN, 3 * horizon)), place + 1)
    marks: list[Mark] = [
        Line(calendar.times[recent], station.history.values[recent], "Measured", "ink", width=1.3)
    ]
    interval = f"{100 * level:g}% interval"
    if horizon == 1:
        bounds = np.r_[table["low"], table["high"]]
        marks.append(Line(np.repeat(times, 2), bounds, interval, width=1.2))
        marks.append(Points(times, table["predicted"], "Forecast"))
    else:
        marks.append(Line(times, table["predicted"], "Forecast"))
        marks.append(Band(times, table["low"], table["high"], interval))
    return Figure(
        Plot("Past the end of the record", time_label(calendar), station.schema.target, marks),
        f"The last measurements, then the mean forecast with its {interval} at each lead.",
    )
