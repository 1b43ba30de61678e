"""Forecasts of a series from its own past and from other columns, verified at every lead."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field

from nlsp_cli.config.fields import Choice, Grid, Hidden, Lag, Members, Several, Text, Whole
from nlsp_cli.config.uncertainty import Bounds, Chances, bounds_of
from nlsp_cli.core.distributions.scale import POWERS, possible_scales
from nlsp_cli.core.series.lags import most_lags
from nlsp_cli.datasets.options import Gaps, RelationParams, SeriesParams
from nlsp_cli.datasets.sources import open_data
from nlsp_cli.datasets.time.lagged import MOST_LAGGED_VALUES
from nlsp_cli.datasets.time.record import Record, Series, series_column, series_of
from nlsp_cli.errors import InputError, limit_work, listed
from nlsp_cli.experiments.forecast.cautions import range_warnings, unmeasured_seasons
from nlsp_cli.experiments.forecast.forecast_choice import describe_choice
from nlsp_cli.experiments.forecast.forecast_skill import describe_skill
from nlsp_cli.experiments.forecast.outlook import describe_forecast, distribution_columns
from nlsp_cli.forecasting import candidates
from nlsp_cli.forecasting.candidates import Candidate
from nlsp_cli.forecasting.direct import FEWEST_REGRESSION_ROWS, DirectRegression
from nlsp_cli.forecasting.ensemble import SavedForecaster
from nlsp_cli.forecasting.history import History
from nlsp_cli.forecasting.issuing import LONGEST_LEAD, Issued, OneStep
from nlsp_cli.forecasting.station import Chosen, history_of, predictor_columns, without_gaps
from nlsp_cli.forecasting.validation import Selection, choose
from nlsp_cli.forecasting.verification import verify
from nlsp_cli.models.calibration import require_within
from nlsp_cli.models.storage import SavedModel
from nlsp_cli.outputs import lagged
from nlsp_cli.outputs.patterns import forecast_patterns
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import counted
from nlsp_cli.reading.table import Column

QUESTION = "What comes next, and how far ahead do forecasts beat climatology and persistence?"
MOST_CANDIDATES, MOST_VERIFIED = 2_000, 50_000_000  # limits on the work; the second, on forecasts

Method = Choice[Annotated[str, AfterValidator(candidates.known_method)]]


class StudyParams(Chances, SeriesParams):
    """What `forecast` and `sunspots` share."""

    models: Several[Method] | None = Field(
        description=(
            "Any of persistence, climatology, smoothing, theta, damped (trend), winters (a "
            "changing season), alone (ridge without the predictors), differenced (ridge on the "
            "changes), seasonal (on those from a lap earlier), hybrid (ridge, then networks on "
            "what it leaves), ard (networks with a penalty for each input), and the models of "
            "compare; by default those that suit the series."
        )
    )
    lags: Grid[Lag] | None = Field(
        description="Numbers of lags to try; by default a few that suit the series."
    )
    transform: Several[Choice[Literal["auto", "none", "sqrt", "log"]]] = Field(
        description="none, sqrt, log, or auto for those that the series allows."
    )
    choose: Choice[Literal["average", "best"]] = Field(
        description="average (of the good candidates) or best (the single one)."
    )
    horizon: Whole = Field(
        ge=0, le=LONGEST_LEAD, description="Steps to forecast past the record, and leads to verify."
    )
    hidden: Hidden
    members: Members
    bounds: Bounds = None


class Params(StudyParams, RelationParams):
    predictors: Several[Text] | None = Field(
        None, description="Other columns to forecast from, or none. By default, all that suit."
    )
    known: Several[Text] | None = Field(
        None,
        description="Predictors that are known ahead. Rows after the last measured target give "
        "their future values.",
    )
    gaps: Gaps = Field(
        "auto",
        description="Steps that lack a predictor: drop, or fill from the steps before. auto fills.",
    )


def run(params: Params) -> Result:
    return study_of(params, sheet_split=False, choice_first=False)


def study_of(params: StudyParams, sheet_split: bool, choice_first: bool) -> Result:
    """The forecast, its skill and the choice of forecaster; with `choice_first`, in reverse."""
    record = Record.of(open_data(params), params, needs_time=False)
    target = series_column(record, params)
    chosen, filled = Chosen([], [], {}), True
    if isinstance(params, Params):
        chosen = predictor_columns(record, params, target.name, params.known)
        filled = not (chosen.columns and params.gaps == "drop")
    columns, known = chosen.columns, chosen.known
    if not filled:
        record = without_gaps(record, target, columns, bool(known))
    series = series_of(record, params, sheet_split, columns, filled)
    history = history_of(record, series.schema, known)
    training, tested = history.until(series.train_end), history.until(series.test_end)
    horizon, bounds = max(params.horizon, 1), bounds_of(params.bounds)
    require_within(bounds, history.values)
    _require_trained(training, series, known)
    _require_pairs(series, tested.one_step_origins(1))
    test_steps = series.test_end - series.train_end
    limit_work(test_steps * min(horizon, test_steps), MOST_VERIFIED, "Test steps × --horizon")

    field = _field(training, params, series.name)
    choice = choose(history, training, field, horizon, params.choose == "best", bounds)
    scores = verify(choice.tested, tested, training, horizon, params.level, params.thresholds)
    saved = _saved(choice, history, series, params, known, timed=bool(record.timeline.columns))
    series = _naming_predictors(series, choice.used_columns, chosen, filled)

    forecast, calendar, schema = Result(), series.calendar, series.schema
    if params.horizon:
        issued = Issued.of(choice.refitted, history, horizon)
        labels, origin = series.source.labels, history.present[-1]
        forecast = describe_forecast(issued, history, record, schema, labels, params.level, params)
        forecast.warnings += range_warnings(saved.ranges, history, calendar, schema, origin)
        forecast.warnings += unmeasured_seasons(issued, training.climate, history, calendar)
    skill = describe_skill(scores, series, params.level, known, params.horizon)
    one_step = OneStep.of(choice, tested)
    ranking = describe_choice(choice, one_step, training.climate, series, in_full=choice_first)
    main, parts = skill, forecast | skill | ranking
    if choice_first:
        main, parts = ranking, ranking | skill | forecast
    result = _bare_result(choice, one_step, saved, series, params) | parts
    if not params.findings_only:
        result |= Result(figures=forecast_patterns(choice.tested, history, series, horizon))
    return replace(result, tables=main.tables | result.tables, highlight=main.highlight)


def _naming_predictors(series: Series, places: set[int], chosen: Chosen, filled: bool) -> Series:
    """With a line on the predictors at the `places` that were used, and on the other columns."""
    columns, known, left_out = chosen
    if not (columns or left_out):
        return series
    used = [c for c in columns if places.intersection(series.schema.columns[c.name].tolist())]
    past, ahead = (
        listed((_with_gaps(c, filled) for c in used if (c.name in known) == side), len(used))
        for side in (False, True)
    )
    line = f"Predictors, as known when each forecast is issued: {past or 'none'}."
    line += f" Known ahead: {ahead}." * bool(ahead)
    if unused := len(columns) - len(used):
        line += f" Not used: {counted(unused, 'other')}{', which told less' * bool(used)}."
    if left_out:
        line += f" Left out: {listed(f'{name} ({why})' for name, why in left_out.items())}."
    source = series.source
    data = source.data | {"predictors": [column.name for column in used]}
    return replace(series, source=replace(source, lines=[*source.lines, line], data=data))


def _with_gaps(column: Column, filled: bool) -> str:
    gaps = int(np.count_nonzero(~column.present))
    return f"{column.name} ({counted(gaps, 'gap')} filled)" if gaps and filled else column.name


def _saved(
    choice: Selection,
    history: History,
    series: Series,
    params: StudyParams,
    known: list[str],
    timed: bool,
) -> SavedForecaster:
    tested, refitted = choice.tested, choice.refitted
    forecasters = (member.forecaster for member in refitted.combination.members)
    pasts = (each.inputs.past for each in forecasters if isinstance(each, DirectRegression))
    follows_dates = tested.follows_dates or refitted.follows_dates
    return SavedForecaster(
        tested,
        refitted,
        takes_predictors=bool(series.schema.predictors),
        weekdays=series.calendar.weekdays,
        lacking=series.calendar.lacking,
        horizon=max(params.horizon, 1),
        thresholds=params.thresholds,
        quantiles=tuple(params.quantiles or ()),
        drops_gaps=isinstance(params, Params) and params.gaps == "drop",
        last_step=history.last_step,
        untimed_values=history.values if follows_dates and not timed else None,
        known=tuple(known),
        past=max(pasts, default=0),
        ranges=history.until(history.present[-1]).ranges(),  # the last value may be a slip
    )


def _bare_result(
    choice: Selection,
    one_step: OneStep,
    saved: SavedForecaster,
    series: Series,
    params: StudyParams,
) -> Result:
    """The saved model, the one-step predictions and the warnings, with nothing said yet."""
    predictions = lagged.prediction_table(series, one_step.places, one_step.combined.predicted)
    predictions |= distribution_columns(one_step.combined, params.level, params)
    lags = max(1, *(each.lags for each in choice.members))
    step = series.calendar.step_name
    result = Result(
        tables={"predictions": predictions},
        source=series.source,
        model=SavedModel(series.schema, saved, lags, step, level=params.level),
    )
    tried = {candidate.method for candidate in choice.field}
    if untried := [name for name in params.models or () if name not in tried]:
        result.warnings.append(
            f"The training period is too short or too broken for {listed(untried)}. Without "
            "--models, methods that suit it are tried."
        )
    return result


def _require_trained(training: History, series: Series, known: list[str]) -> None:
    measured = training.predictors[training.present]
    for name in known:
        if np.isnan(measured[:, series.schema.columns[name]]).all():
            raise InputError(
                f"--known: {name!r} has no value beside {series.name!r} in the training period, "
                f"{series.period(0, series.train_end)}, so its effect cannot be learnt."
            )


def _require_pairs(series: Series, origins: np.ndarray) -> None:
    trained = np.count_nonzero(origins + 1 < series.train_end)
    if trained < 2 or trained == len(origins):
        period = "training" if trained < 2 else "test"
        raise InputError(
            f"{series.name!r} has too few values at neighbouring steps in its {period} period. "
            "Give a longer or less broken series, or move --train-end."
        )


def _field(training: History, params: StudyParams, name: str) -> list[Candidate]:
    scales = _scales(training, params, name)
    if not params.models:
        _require_rows(training, max(params.lags or [0]), name)
        field = candidates.usual_field(training, params.lags, scales)
    else:
        lags = params.lags or candidates.suitable_lags(training)
        field = candidates.field_of(params.models, lags, scales)
        _require_rows(training, max((each.lags for each in field), default=1), name)
    if training.known and not any(each.lags for each in field):
        _require_rows(training, 1, name, "Leave out --known")
        raise InputError("--known needs a regression among the --models, such as ridge.")
    limit_work(len(field), MOST_CANDIDATES, "--models × --lags × --transform")
    halved = training.known and len(training.present) > candidates.MANY_VALUES  # the slowest runs
    members = -(-params.members // 2) if halved else params.members
    return [candidate.built(params.hidden, members, params.seed) for candidate in field]


def _scales(training: History, params: StudyParams, name: str) -> list[str]:
    possible = possible_scales(training.values)
    for scale in params.transform:
        if scale not in (*possible, "auto"):
            holds = "zeros" if "sqrt" in possible else "negative values"
            raise InputError(
                f"--transform {scale}: {name!r} has {holds}. Use --transform {possible[-1]}."
            )
    automatic = possible if params.models else candidates.usual_scales(training)
    wanted = {*params.transform, *(automatic if "auto" in params.transform else ())}
    return [scale for scale in POWERS if scale in wanted]


def _require_rows(
    training: History, lags: int, name: str, remedy: str = "Leave out --models and --lags"
) -> None:
    most = most_lags(training.values, FEWEST_REGRESSION_ROWS)
    if lags > most:
        remedy = f"Use --lags {most} or fewer" if most else remedy
        raise InputError(
            f"{name!r} is too short for a regression on {counted(lags, 'lag')}, which must leave "
            f"{FEWEST_REGRESSION_ROWS} training values with an unbroken past. {remedy}."
        )
    limit_work(len(training) * lags, MOST_LAGGED_VALUES, "Values × --lags")
