"""A saved model applied to new rows."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from pydantic import Field

from nlsp_cli.config.fields import Common, Level, Text, Whole
from nlsp_cli.config.uncertainty import Asked
from nlsp_cli.core import Array
from nlsp_cli.core.series.lags import past_values, unbroken_past
from nlsp_cli.datasets.readout import coded_missing, source_of
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.sources import open_like
from nlsp_cli.datasets.time.columns import find_time
from nlsp_cli.errors import InputError, listed
from nlsp_cli.evaluation import scores
from nlsp_cli.evaluation.asked import asked_columns, asked_flag, require_values
from nlsp_cli.evaluation.predictions import Predictions
from nlsp_cli.experiments.predict import reissue
from nlsp_cli.experiments.predict.cautions import outside_training, range_warnings, stand_ins
from nlsp_cli.experiments.predict.places import by_place
from nlsp_cli.forecasting.ensemble import SavedForecaster
from nlsp_cli.forecasting.issuing import LONGEST_LEAD
from nlsp_cli.forecasting.station import record_like
from nlsp_cli.inputs.categories import level_numbers
from nlsp_cli.inputs.predictor import matching
from nlsp_cli.labels import Labels
from nlsp_cli.models.calibration import HasDistribution
from nlsp_cli.models.storage import SavedModel, load_model, place_models
from nlsp_cli.outputs.assessment.uncertainty import coverage_warnings
from nlsp_cli.outputs.result import Columns, Result
from nlsp_cli.phrases import counted, rounded
from nlsp_cli.reading.options import Reading
from nlsp_cli.reading.table import Table

QUESTION = "What does a run's saved model predict for each row of another file?"


class Params(Asked, Reading, Common):
    run: Text = Field(description="The folder of a run that saved a model.")
    data: Text = Field(description="The new rows. Columns are matched by name.")
    level: Level | None = Field(
        None, description="Coverage of the intervals; by default that of the run."
    )
    horizon: Whole = Field(
        0,
        ge=0,
        le=LONGEST_LEAD,
        description="Steps to forecast past the file's end, by a forecasting run.",
    )


@dataclass(frozen=True)
class Applied:
    """The model's predictions for the U rows of a table that have all that it needs."""

    needed: list[str]  # the columns
    usable: Array  # (N,), a mask of those rows
    inputs: Array  # (U, D)
    made: Predictions
    warnings: tuple[str, ...] = ()


def run(params: Params) -> Result:
    if models := place_models.file_of(params.run):
        return by_place(models, params.data, params, partial(_apply, params))
    saved = load_model(params.run)
    return _apply(params, saved, open_like(params.data, params, saved.schema))


def _apply(params: Params, saved: SavedModel, table: Table) -> Result:
    if params.horizon:
        level = params.level or saved.level
        return reissue.forecast_from(saved, table, params, params.horizon, level, params)
    return describe(compute(saved, table, params), saved, table, params)


def compute(saved: SavedModel, table: Table, params: Params) -> Applied:
    schema = saved.schema
    require_values(params, schema)
    if isinstance(saved.model, SavedForecaster):
        level = params.level or saved.level
        usable, made, warnings = reissue.one_step_ahead(saved, saved.model, table, params, level)
        needed = [schema.target, *(predictor.name for predictor in schema.predictors)]
        return Applied(needed, usable, np.empty((len(made.values), 0)), made, tuple(warnings))
    flag = "--level" if params.level else asked_flag(params)
    if flag and not (schema.classes or isinstance(saved.model, HasDistribution)):
        raise InputError(
            f"{flag} needs a model that holds a distribution, and the one in {params.run} does "
            "not. Fit it again with this version of nlsp."
        )
    if saved.lags:
        needed, inputs = [schema.target], _past(table, params, saved)
    else:
        needed = schema.needs
        inputs = schema.inputs(table, np.arange(len(table)))
    usable = np.isfinite(inputs.sum(axis=1))
    if not usable.any():
        raise InputError(f"No row of {table.name} has all that the model needs: {listed(needed)}.")
    made = Predictions.of(saved.model, inputs[usable], params.level or saved.level)
    return Applied(needed, usable, inputs[usable], made)


def describe(applied: Applied, saved: SavedModel, table: Table, params: Params) -> Result:
    schema, usable, made = saved.schema, applied.usable, applied.made
    count = int(usable.sum())
    matched = coded_missing([matching(table, name, "--data") for name in applied.needed])
    line = f"{table.name}: {counted(len(table), 'row')}; using {listed(applied.needed)}{matched}."
    source = source_of(
        table, [line], target=schema.target, predictors=applied.needed, rows_used=count
    )
    target = source.labels.name(schema.target)
    output: Columns = {"row": np.arange(1, len(table) + 1), **_time(table, params)}
    result = Result(
        tables={"predictions": output},
        findings={"rows": len(table), "predicted": count},
        warnings=list(applied.warnings),
        answers=[f"Predicted {target} for {count:,} of {counted(len(table), 'row')}."],
        source=source,
    )
    if not (saved.lags or isinstance(saved.model, SavedForecaster)):
        result |= stand_ins(schema, table)
    result |= _observed(table, saved, applied, params.level or saved.level, source.labels)
    columns = made.columns(schema, getattr(saved.model, "voting", False))
    if made.distribution:
        columns |= asked_columns(made.distribution, params)
    if saved.extent:
        outside = outside_training(schema, saved.extent, applied.inputs)
        columns["extrapolated"] = outside.sum(axis=1) > 0
        result.findings["extrapolated"] = int(columns["extrapolated"].sum())
        lines = table.lines[usable]
        result.warnings += range_warnings(schema, saved.extent, applied.inputs, lines)
    result.tables["predictions"] |= {
        name: _with_blanks(values, usable) for name, values in columns.items()
    }
    if not usable.all():
        cause = "lack a value that the model needs"
        if saved.lags:
            cause = f"lack {counted(saved.lags, 'past value')}"
        result.warnings.append(
            f"Rows left blank, since they {cause}: {(~usable).sum():,} (lines "
            f"{listed(table.lines[~usable], 5)})."
        )
    return result


def _with_blanks(values: Array, usable: Array) -> Array:
    """A column for the whole table, from its values on the usable rows."""
    if usable.all():
        return values
    column = np.full(len(usable), np.nan if values.dtype.kind == "f" else None)
    column[usable] = values
    return column


def _past(table: Table, params: Params, saved: SavedModel) -> Array:
    """Each row's past values on the calendar, NaN where they are broken."""
    record = record_like(table, params, saved.step)
    values = record.on_calendar(matching(table, saved.schema.target, "--data"), "--data")
    whole = unbroken_past(values)[record.calendar.places] >= saved.lags
    inputs = np.full((len(table), saved.lags), np.nan)
    inputs[record.rows[whole]] = past_values(values, record.calendar.places[whole], saved.lags)
    return inputs


def _time(table: Table, params: Params) -> Columns:
    """The model needs no time, so one that cannot be read unasked is simply not echoed."""
    try:
        timeline = find_time(table, params).timeline
    except InputError:
        if params.time:
            raise
        return {}
    return {"time": timeline.values} if timeline else {}


def _observed(
    table: Table, saved: SavedModel, applied: Applied, level: float, labels: Labels
) -> Result:
    """Where the file has the target too, show it and score against it."""
    classes, target = saved.schema.classes, table.named(saved.schema.target)
    kinds = ("text", "number") if classes else ("number",)
    if target is None or target.fault or target.kind not in kinds:
        return Result()
    if classes:
        text = target.as_text()
        shown = text.by_level(text.levels, object)
        observed = level_numbers(target, classes)
    else:
        shown = observed = target.values
    result = Result(tables={"predictions": {"observed": shown}})
    known = target.present[applied.usable]
    if not known.any():
        return result
    rows = Sample(applied.inputs, observed[applied.usable], len(classes))[known]
    result.findings["error"] = error = float(rows.losses(applied.made.values[known]).mean())
    score = f"typical error (RMSE) is {labels.amount(error**0.5, target.name)}"
    if classes:
        score = f"share misclassified is {rounded(error)}"
    result.answers.append(
        f"Against {counted(len(rows), 'observed value')}, the {score}, which any rows that the "
        "model trained on flatter."
    )
    if applied.made.bounds:
        low, high = applied.made.bounds
        covered = scores.covered(low[known], high[known], rows.targets)
        result.findings["coverage"] = float(covered.mean())
        result.warnings += coverage_warnings(covered, level)
    return result
