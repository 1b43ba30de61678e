"""The sheet's forecasting task with the notes' methods, every choice made on the training years."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from nlsp_cli.config.fields import Choice, Grid, Hidden, Lag, Level, Members, Several, Whole
from nlsp_cli.core import Array
from nlsp_cli.core.lags import past_values
from nlsp_cli.core.network import Architecture
from nlsp_cli.datasets.options import SeriesParams
from nlsp_cli.datasets.record import SHEET_YEARS, Series, load_series
from nlsp_cli.errors import InputError, limit_work, listed
from nlsp_cli.evaluation import forecasting
from nlsp_cli.evaluation.forecasting import Candidate
from nlsp_cli.models.base import predict
from nlsp_cli.models.forecasters import Size, Transform
from nlsp_cli.models.networks import check_size
from nlsp_cli.models.storage import SavedModel
from nlsp_cli.outputs import lagged
from nlsp_cli.outputs.outlook import Outlook, add_forecast
from nlsp_cli.outputs.plots import Mark, Plot, Points
from nlsp_cli.outputs.result import Result, table_of
from nlsp_cli.phrases import counted, rounded

QUESTION = (
    "How well can a series be forecast when lags, transform and model are all chosen without "
    "seeing the test period?"
)
SHEET_LAGS = 9
PAPERS_SPLIT = "1955"

ModelName = Literal[
    "persistence", "linear", "ridge", "lasso", "differenced", "bnn", "bagging", "hybrid"
]


class Params(SeriesParams):
    models: Several[Choice[ModelName]] = Field(
        description=(
            "Any of persistence, linear, ridge, lasso, differenced (ridge on the changes), bnn, "
            "bagging, hybrid (linear, then networks on what it leaves)."
        )
    )
    lags: Grid[Lag] | None = Field(
        description="Numbers of lags to try; by default a few that suit the series."
    )
    transform: Several[Choice[Literal["auto", "none", "sqrt"]]] = Field(
        description="none, sqrt, or auto for both where the series is never negative."
    )
    choose: Choice[Literal["average", "best"]] = Field(
        description="average (of the good candidates) or best (the single one)."
    )
    horizon: Whole = Field(
        ge=0, le=1_000, description="Steps to forecast past the end of the record."
    )
    hidden: Hidden
    members: Members
    level: Level


def run(params: Params) -> Result:
    series = load_series(params, sheet_split=params.data.lower() == "sunspots")
    training, size = series.values[: series.train_end], Size(params.hidden, params.members)
    field = _candidates(params, series)
    longest = max(candidate.lags for candidate in field)
    places = np.concatenate(lagged.split_rows(series, longest, forecasting.FEWEST_ROWS))

    validation = forecasting.validate(training, field, size, params.seed)
    best = int(validation.errors.argmin())
    chosen = validation.good() if params.choose == "average" else np.array([best])
    fits = forecasting.fit_all(training, field, size, params.seed)
    model = forecasting.average([fits[n] for n in chosen])
    name = "average" if len(chosen) > 1 else str(field[best])

    # Only from here on is the test period looked at.
    past, observed = past_values(series.values, places, longest), series.values[places]
    predicted, validated = predict(model, past), validation.forecasts[chosen].mean(axis=0)
    periods = _periods(series, places)

    def row(label: str, forecasts: Array, validation_error: float) -> dict[str, Any]:
        losses = (forecasts - observed) ** 2 / series.variance
        errors = {key: losses[rows].mean() for key, rows in periods.items() if rows.any()}
        return {
            "model": label,
            "train_error": None,
            "validation_error": validation_error / series.variance,
        } | errors

    rows = [
        row(str(field[n]), predict(fits[n], past), validation.errors[n])
        | {
            "chosen": n in chosen,
            "method": field[n].model,
            "lags": field[n].lags,
            "transform": "sqrt" if field[n].square_root else "none",
        }
        for n in np.argsort(validation.errors, kind="stable")
    ]
    overall = row(name, predicted, float(np.mean((validated - validation.observed) ** 2)))
    used_lags = max(field[n].lags for n in chosen)
    result = Result(
        tables={
            "errors": table_of([overall | {"chosen": True}] * (len(chosen) > 1) + rows),
            "predictions": lagged.prediction_table(series, places, predicted),
        },
        findings={
            "chosen_model": name,
            "test_error": overall["test_error"],
            "validation_error": overall["validation_error"],
        },
        warnings=lagged.gap_warning(series, longest),
        figures={
            "predictions": lagged.series_plot(
                f"The chosen forecaster: {name}", series, places, predicted
            ),
            "candidates": _candidate_plot(rows, overall),
        },
        highlight=0,
        source=series.source,
        model=SavedModel(series.schema, model, used_lags, series.calendar.step_name),
    )
    _add_answers(result, series, rows, overall)
    if params.horizon:
        refitted = forecasting.average(
            forecasting.fit_all(series.values, [field[n] for n in chosen], size, params.seed)
        )
        mostly_roots = 2 * sum(field[n].square_root for n in chosen) >= len(chosen)
        outlook = Outlook(
            refitted,
            used_lags,
            Transform.of(mostly_roots, series.values),
            validation.observed,
            validated,
        )
        rng = np.random.default_rng([params.seed, 6])
        add_forecast(
            result,
            series,
            outlook.simulate(series.values, params.horizon, params.level, rng),
            params.level,
        )
    return result


def _candidates(params: Params, series: Series) -> list[Candidate]:
    training = series.values[: series.train_end]
    lagged.split_rows(series, 1, forecasting.FEWEST_ROWS)
    rootable = bool(np.nanmin(training) >= 0)
    if "sqrt" in params.transform and not rootable:
        raise InputError(
            f"--transform sqrt: {series.name!r} has negative values. Use --transform none."
        )
    wanted = {"none": [False], "sqrt": [True], "auto": [False, True] if rootable else [False]}
    roots = sorted({root for transform in params.transform for root in wanted[transform]})
    lags = params.lags or forecasting.suitable_lags(training, series.calendar.season())
    field = forecasting.candidates(list(params.models), lags, roots)
    limit_work(len(field), 2_000, "--models × --lags × --transform")
    if {"bnn", "bagging", "hybrid"} & set(params.models):
        check_size(Architecture(lags[-1], params.hidden))
    return field


def _periods(series: Series, places: Array) -> dict[str, Array]:
    """Masks of the scored steps. The sheet's test years are also split as papers split them."""
    tested = places >= series.train_end
    periods = {"train_error": ~tested, "test_error": tested}
    if _is_sheets_task(series):
        early = places < series.calendar.count_until(PAPERS_SPLIT, "")
        periods |= {"test_1921_1955": tested & early, "test_1956_1979": ~early}
    return periods


def _is_sheets_task(series: Series) -> bool:
    return series.period(series.train_end - 1, series.test_end) == " to ".join(SHEET_YEARS[1:])


def _add_answers(
    result: Result, series: Series, rows: list[dict[str, Any]], overall: dict[str, Any]
) -> None:
    members = [row["model"] for row in rows if row["chosen"]]
    hindsight = min(rows, key=lambda row: row["test_error"])
    choice = (
        f"the average of {len(members)} ({listed(members, 4)})" if len(members) > 1 else members[0]
    )
    result.findings |= {
        "averaged": ", ".join(members),
        "best_single_model": rows[0]["model"],
        "best_single_error": rows[0]["test_error"],
        "hindsight_model": hindsight["model"],
        "hindsight_error": hindsight["test_error"],
    }
    result.answers.append(
        f"Of {counted(len(rows), 'candidate')}, forward validation inside "
        f"{series.period(0, series.train_end)} chooses {choice}. Its normalised error on "
        f"{series.period(series.train_end, series.test_end)} is {rounded(overall['test_error'])}."
    )
    if len(rows) > 1:
        result.answers.append(
            f"The single best by validation, {rows[0]['model']}, scores "
            f"{rounded(rows[0]['test_error'])}. The best in "
            f"hindsight, {hindsight['model']}, scores {rounded(hindsight['test_error'])}, but only "
            "the test period could have picked it."
        )
    marks = {"persistence": "Repeating the last value"}
    if _is_sheets_task(series):
        marks[f"linear-{SHEET_LAGS}"] = f"The sheet's linear model with {SHEET_LAGS} lags"
    if found := [
        f"{marks[row['model']]} scores {rounded(row['test_error'])}."
        for row in rows
        if row["model"] in marks
    ]:
        result.answers.append(" ".join(found))


def _candidate_plot(rows: list[dict[str, Any]], overall: dict[str, Any]) -> Plot:
    marks: list[Mark] = []
    for colour, method in enumerate(sorted({row["method"] for row in rows})):
        x, y = np.array(
            [
                (row["validation_error"], row["test_error"])
                for row in rows
                if row["method"] == method
            ]
        ).T
        marks.append(Points(x, y, method, colour, "os^Dv<>p"[colour], 6))
    marks.append(
        Points([overall["validation_error"]], [overall["test_error"]], "chosen", "ink", "*", 15)
    )
    return Plot(
        "Every candidate, by validation and by test",
        "Validation error / variance",
        "Test error / variance",
        marks,
        log_x=True,
        log_y=True,
    )
