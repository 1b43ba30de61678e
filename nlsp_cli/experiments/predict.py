"""A saved model applied to new rows."""

import numpy as np
from pydantic import Field

from nlsp_cli.config.fields import Common, Text
from nlsp_cli.core import Array
from nlsp_cli.core.lags import past_values, unbroken_past
from nlsp_cli.datasets import selection
from nlsp_cli.datasets.readout import Source, coded_missing
from nlsp_cli.datasets.record import Record
from nlsp_cli.datasets.time_columns import find_time
from nlsp_cli.errors import InputError, listed
from nlsp_cli.evaluation.predictions import Predictions
from nlsp_cli.models.base import Sample
from nlsp_cli.models.storage import SavedModel, load_model
from nlsp_cli.outputs.result import Columns, Result
from nlsp_cli.phrases import counted, rounded
from nlsp_cli.reading.options import Reading
from nlsp_cli.reading.reader import read_table
from nlsp_cli.reading.table import Table

QUESTION = "What does a run's saved model predict for each row of another file?"


class Params(Reading, Common):
    run: Text = Field(description="The folder of a run that saved a model.")
    data: Text = Field(description="The new rows. Columns are matched by name.")


def run(params: Params) -> Result:
    saved = load_model(params.run)
    schema = saved.schema
    table = read_table(params.data, params, schema.missing)
    needed = [schema.target] if saved.lags else [predictor.name for predictor in schema.predictors]
    if saved.lags:
        inputs = _past(table, params, saved)
    else:
        inputs = selection.design(table, list(schema.predictors), np.arange(len(table)))
    usable = np.isfinite(inputs.sum(axis=1))
    if not usable.any():
        raise InputError(f"No row of {table.name} has all that the model needs: {listed(needed)}.")
    made = Predictions.of(saved.model, inputs[usable])

    output: Columns = {"row": np.arange(1, len(table) + 1), **_time(table, params)}
    matched = coded_missing([selection.matching(table, name, "--data") for name in needed])
    result = Result(
        tables={"predictions": output},
        findings={"rows": len(table), "predicted": int(usable.sum())},
        answers=[
            f"Predicted {schema.target} for {usable.sum():,} of {counted(len(table), 'row')}."
        ],
        source=Source(
            [f"{table.name}: {len(table):,} rows; using {listed(needed)}{matched}."],
            table.checksum,
            table.seconds,
            [],
        ),
    )
    _add_observed(result, table, saved, usable, made)
    for name, values in made.columns(schema, getattr(saved.model, "voting", False)).items():
        output[name] = np.full(len(table), None if values.dtype == object else np.nan)
        output[name][usable] = values
    if not usable.all():
        cause = (
            f"lack {counted(saved.lags, 'past value')}"
            if saved.lags
            else "lack a value, or have a category that training never saw"
        )
        result.warnings.append(
            f"Rows left blank, since they {cause}: {(~usable).sum():,} (lines "
            f"{listed(table.lines[~usable], 5)})."
        )
    return result


def _past(table: Table, params: Params, saved: SavedModel) -> Array:
    """Each row's past values on the calendar, NaN where they are broken."""
    record = Record.of(table, params, needs_time=False)
    if record.timeline.columns and saved.step not in ("step", record.calendar.step_name):
        raise InputError(
            f"The model was fitted to one row each {saved.step}, and {table.name} has one each "
            f"{record.calendar.step_name}."
        )
    values = record.on_calendar(selection.matching(table, saved.schema.target, "--data"), "--data")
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


def _add_observed(
    result: Result, table: Table, saved: SavedModel, usable: Array, made: Predictions
) -> None:
    """Where the file has the target too, show it and score against it."""
    classes, target = saved.schema.classes, table.named(saved.schema.target)
    if (
        target is None
        or target.fault
        or target.kind not in (("text", "number") if classes else ("number",))
    ):
        return
    if classes:
        text = target.as_text()
        shown = text.by_level(text.levels, object)
        observed = selection.level_numbers(target, classes)
    else:
        shown = observed = target.values
    result.tables["predictions"]["observed"] = shown
    if (known := target.present[usable]).any():
        error = float(
            Sample(observed, observed[usable][known], len(classes))
            .losses(made.values[known])
            .mean()
        )
        result.findings["error"] = error
        result.answers.append(
            f"Against the {known.sum():,} observed values, the "
            f"{'share misclassified' if classes else 'mean square error'} is {rounded(error)}. "
            "That is honest only for rows that the model did not train on."
        )
