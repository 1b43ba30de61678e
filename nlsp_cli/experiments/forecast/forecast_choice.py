"""The tables, sentences and figures on the candidates of a forecasting run, one step ahead."""

from itertools import cycle
from typing import Any

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.series.climate import Climate
from nlsp_cli.core.series.cycles import YEAR
from nlsp_cli.datasets.time.record import SHEET_YEARS, Series
from nlsp_cli.datasets.time.timeline import Calendar
from nlsp_cli.errors import listed
from nlsp_cli.forecasting.issuing import OneStep
from nlsp_cli.forecasting.station import cycles_of
from nlsp_cli.forecasting.validation import Selection
from nlsp_cli.outputs import lagged
from nlsp_cli.outputs.answers import Answer, Priority
from nlsp_cli.outputs.plots import Figure, Mark, Plot, Points
from nlsp_cli.outputs.result import Result, table_of
from nlsp_cli.phrases import counted, joined, rounded

SHEET_MODEL = "linear-9"
PAPERS_SPLIT = "1955"  # papers on the sunspots report the test years in two parts
MARKERS = "os^Dv<>p"

Row = dict[str, Any]


def describe_choice(
    choice: Selection, one_step: OneStep, climate: Climate, series: Series, in_full: bool
) -> Result:
    """With `in_full`, the answers weigh the choice against single candidates."""
    field, members = choice.field, [str(each) for each in choice.members]
    chosen = "average" if len(members) > 1 else members[0]
    periods = _periods(series, one_step.places)

    def row(name: str, predicted: Array, validation_error: float) -> Row:
        losses = (predicted - series.values[one_step.places]) ** 2 / series.variance
        first = {"model": name, "train_error": None}
        errors = {column: losses[rows].mean() for column, rows in periods.items() if rows.any()}
        return first | {"validation_error": validation_error / series.variance} | errors

    rows: list[Row] = [
        row(str(field[n]), one_step.by_candidate[n], choice.errors[n])
        | {
            "chosen": bool(choice.weights[n]),
            "method": field[n].method,
            "lags": field[n].lags or (1 if field[n].method == "persistence" else None),
            "transform": field[n].scale,
            "weight": choice.weights[n],
        }
        for n in choice.ranking
    ]
    overall = row(chosen, one_step.combined.predicted, choice.error) | {"chosen": True}
    hindsight = min(rows, key=lambda each: each["test_error"])
    listing = [overall, *rows] if len(members) > 1 else rows
    findings = {
        "chosen_model": chosen,
        "test_error": overall["test_error"],
        "validation_error": overall["validation_error"],
        "averaged": ", ".join(members),
        "best_single_model": rows[0]["model"],
        "best_single_error": rows[0]["test_error"],
        "hindsight_model": hindsight["model"],
        "hindsight_error": hindsight["test_error"],
    }
    rivals = _rivals(rows, hindsight, series) if in_full else []
    priority = Priority.POINT if in_full else Priority.DETAIL
    quoted = {chosen, rows[0]["model"], hindsight["model"], *_yardsticks(series)}
    title = f"The chosen forecaster: {chosen}"
    predictions = lagged.series_figure(title, series, one_step.places, one_step.combined.predicted)
    return Result(
        tables={"errors": table_of(listing)},
        findings=findings,
        answers=[
            Answer(_choice(len(field), members, series, overall["test_error"]), priority),
            *(Answer(each, Priority.LESSON) for each in rivals),
            *map(Answer, _climate(climate, series.calendar)),
        ],
        figures={"predictions": predictions, "candidates": _figure(rows, overall)},
        highlight=[n for n, each in enumerate(listing) if each["model"] in quoted],
    )


def _periods(series: Series, places: Array) -> dict[str, Array]:
    """Masks of the scored steps."""
    tested = places >= series.train_end
    periods = {"train_error": ~tested, "test_error": tested}
    if _is_sheets_task(series):
        early = places < series.calendar.count_until(PAPERS_SPLIT, "")
        periods |= {"test_1921_1955": tested & early, "test_1956_1979": ~early}
    return periods


def _is_sheets_task(series: Series) -> bool:
    return series.period(series.train_end - 1, series.test_end) == " to ".join(SHEET_YEARS[1:])


def _choice(count: int, names: list[str], series: Series, test_error: float) -> str:
    chosen = f"a weighted average of {len(names)} ({listed(names, 4)})" if names[1:] else names[0]
    return (
        f"Of {counted(count, 'candidate')}, forward validation inside "
        f"{series.period(0, series.train_end)} chooses {chosen}, whose normalised one-step error "
        f"on {series.period(series.train_end, series.test_end)} is {rounded(test_error)}."
    )


def _rivals(rows: list[Row], hindsight: Row, series: Series) -> list[str]:
    best, sentences = rows[0], []
    lead_in = (
        f"The single best by validation, {best['model']}, scores {rounded(best['test_error'])}"
    )
    if hindsight is not best:
        sentences.append(
            f"{lead_in}; the best in hindsight, {hindsight['model']}, scores "
            f"{rounded(hindsight['test_error'])}, but validation ranked it number "
            f"{rows.index(hindsight) + 1}."
        )
    elif len(rows) > 1:
        sentences.append(f"{lead_in}, and is the best on the test period too.")
    yardsticks = _yardsticks(series)
    scores = [
        f"{yardsticks[row['model']]} scores {rounded(row['test_error'])}"
        for row in rows
        if row["model"] in yardsticks
    ]
    return [*sentences, f"For comparison, {joined(scores)}."] if scores else sentences


def _yardsticks(series: Series) -> dict[str, str]:
    """Candidates that a reader knows, and their names in a sentence."""
    yardsticks = {"persistence": "repeating the last value"}
    if _is_sheets_task(series):
        yardsticks[SHEET_MODEL] = "the linear model of DTU's exercise sheet, with 9 lags,"
    return yardsticks


def _climate(climate: Climate, calendar: Calendar) -> list[str]:
    names = [name for name, period in cycles_of(calendar).items() if period in climate.periods]
    found = [f"a {name} cycle" for name in names]
    if climate.slope and calendar.dated:
        found.append(f"a trend of {rounded(climate.slope * YEAR / calendar.step_seconds)} a year")
    elif climate.slope:
        found.append(f"a trend of {rounded(climate.slope)} a step")
    if not found:
        return []
    return [f"The training period shows {' and '.join(found)}, which climatology follows."]


def _figure(rows: list[Row], overall: Row) -> Figure:
    marks: list[Mark] = []
    methods = sorted({row["method"] for row in rows})
    for (colour, method), marker in zip(enumerate(methods), cycle(MARKERS)):
        own = [row for row in rows if row["method"] == method]
        x, y = np.array([(row["validation_error"], row["test_error"]) for row in own]).T
        marks.append(Points(x, y, method, colour, marker, 6))
    x, y = [overall["validation_error"]], [overall["test_error"]]
    marks.append(Points(x, y, "chosen", "ink", "*", 15))
    plot = Plot(
        "Every candidate, by validation and by test",
        "Validation error / variance",
        "Test error / variance",
        marks,
        log_x=True,
        log_y=True,
    )
    return Figure(
        plot,
        "One-step errors. The choice sees only the horizontal axis, and is judged on the vertical.",
    )
