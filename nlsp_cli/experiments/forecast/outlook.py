"""The table, the sentences and the figure of a forecast past the end of a record."""

import numpy as np

from nlsp_cli.config.uncertainty import Asked
from nlsp_cli.datasets.schema import Schema
from nlsp_cli.datasets.time.record import Record
from nlsp_cli.datasets.time.timeline import Calendar, label
from nlsp_cli.evaluation.asked import asked_columns, by_threshold
from nlsp_cli.experiments.forecast.cautions import missing_values, new_labels
from nlsp_cli.forecasting.ensemble import Forecasts
from nlsp_cli.forecasting.history import History
from nlsp_cli.forecasting.issuing import Issued
from nlsp_cli.labels import Labels
from nlsp_cli.outputs.answers import Answer, Priority
from nlsp_cli.outputs.lagged import time_label
from nlsp_cli.outputs.plots import Band, Figure, Line, Mark, Plot, Points
from nlsp_cli.outputs.result import Columns, Result
from nlsp_cli.phrases import rounded

FEWEST_SHOWN = 40  # a limit on the measured steps that are drawn before the forecast


def distribution_columns(made: Forecasts, level: float, asked: Asked) -> Columns:
    low, high = made.interval(level)
    return {"low": low, "high": high} | asked_columns(made.distribution, asked)


def describe_forecast(
    issued: Issued,
    history: History,
    record: Record,
    schema: Schema,
    labels: Labels,
    level: float,
    asked: Asked,
) -> Result:
    calendar = record.calendar
    warnings = missing_values(issued, history, calendar, schema)
    warnings += new_labels(issued, record, schema)
    if not issued.leads:
        return Result(warnings=warnings)
    leads = np.array(list(issued.leads))
    rows = [distribution_columns(made, level, asked) for made in issued.leads.values()]
    columns = {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}
    table = {
        "time": calendar.at(issued.place + leads),
        "predicted": np.concatenate([made.predicted for made in issued.leads.values()]),
        "low": columns.pop("low"),
        "high": columns.pop("high"),
        "lead": leads,
    } | columns
    plot = _plot(table, history, calendar, schema.target, issued.place, level)
    caption = (
        f"The last measurements of {labels.name(schema.target)}, then the mean forecast with its "
        f"{100 * level:g}% interval at each lead."
    )
    return Result(
        tables={"forecast": table},
        answers=_sentences(table, labels, schema.target, level, asked.thresholds),
        figures={"forecast": Figure(plot, caption)},
        warnings=warnings,
    )


def _sentences(
    table: Columns, labels: Labels, target: str, level: float, thresholds: tuple[float, ...]
) -> list[str]:
    ends = sorted({0, len(table["lead"]) - 1})
    forecasts = []
    for row in ends:
        predicted, low, high = (table[name][row] for name in ("predicted", "low", "high"))
        centre, least, most = (_to_resolve(value, high - low) for value in (predicted, low, high))
        name = "" if row else f"{100 * level:g}% interval "
        forecasts.append(f"{centre} for {label(table['time'][row])} ({name}{least} to {most})")
    unit = (
        f", in {labels.units[target]}," if labels.units.get(target) not in (None, "", "1") else ""
    )
    sentence = f"The forecast of {labels.name(target)}{unit} is {' and '.join(forecasts)}."
    events = []
    for column, threshold in by_threshold("probability", thresholds).items():
        chances = [f"{_percent(table[column][n])} for {label(table['time'][n])}" for n in ends]
        events.append(f"more than {threshold:.15g} is {' and '.join(chances)}")
    asked = [Answer(f"The chance of {', and of '.join(events)}.", Priority.ASKED)] if events else []
    return [Answer(sentence, Priority.DRIVERS), *asked]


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


def _plot(
    table: Columns, history: History, calendar: Calendar, target: str, place: int, level: float
) -> Plot:
    times, horizon = table["time"], len(table["lead"])
    recent = slice(max(0, place + 1 - max(FEWEST_SHOWN, 3 * horizon)), place + 1)
    marks: list[Mark] = [
        Line(calendar.times[recent], history.values[recent], "Measured", "ink", width=1.3)
    ]
    interval = f"{100 * level:g}% interval"
    if horizon == 1:
        bounds = np.r_[table["low"], table["high"]]
        marks.append(Line(np.repeat(times, 2), bounds, interval, width=1.2))
        marks.append(Points(times, table["predicted"], "Forecast"))
    else:
        marks.append(Line(times, table["predicted"], "Forecast"))
        marks.append(Band(times, table["low"], table["high"], interval))
    return Plot("Past the end of the record", time_label(calendar), target, marks)
