"""`predict` on a forecasting run: its forecasts from a later file, with no retraining."""

from dataclasses import replace
from functools import partial

import numpy as np

from nlsp_cli.config.uncertainty import Asked
from nlsp_cli.core import Array
from nlsp_cli.datasets.readout import coded_missing, source_of
from nlsp_cli.datasets.time.record import Record
from nlsp_cli.errors import InputError, listed
from nlsp_cli.evaluation.predictions import Predictions
from nlsp_cli.experiments.forecast.cautions import range_warnings
from nlsp_cli.experiments.forecast.outlook import describe_forecast
from nlsp_cli.forecasting.ensemble import SavedForecaster
from nlsp_cli.forecasting.history import History
from nlsp_cli.forecasting.issuing import ONE_STEP, Issued
from nlsp_cli.forecasting.station import history_of, on_days, record_like, without_gaps
from nlsp_cli.inputs.predictor import matching
from nlsp_cli.models.storage import SavedModel
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import counted
from nlsp_cli.reading.options import Reading
from nlsp_cli.reading.table import Table

# Limits. A file with no time column is placed by its first values: this many, or at least so many.
MATCHED_VALUES, FEWEST_MATCHED = 30, 3


def forecast_from(
    saved: SavedModel, table: Table, options: Reading, horizon: int, level: float, asked: Asked
) -> Result:
    """By the forecaster that was refitted on the run's whole record, unless that saw the future."""
    forecaster = saved.model
    if not isinstance(forecaster, SavedForecaster):
        raise InputError(
            "--horizon needs a run of `nlsp forecast` or `nlsp sunspots`, made by this version "
            "of nlsp. Without --horizon, this model predicts each row of the file."
        )
    record, history = _history(saved, forecaster, table, options)
    placed = bool(record.timeline.columns) or forecaster.untimed_values is not None
    in_the_past = placed and history.last_step < forecaster.last_step
    issued = Issued.of(forecaster.tested if in_the_past else forecaster.refitted, history, horizon)

    target, predictors = saved.schema.target, [each.name for each in saved.schema.predictors]
    columns = [matching(table, name, "--data") for name in (target, *predictors)]
    line = (
        f"{table.name}: {len(table):,} rows, {record.timeline.span()}; using "
        f"{listed(column.name for column in columns)}{coded_missing(columns)}."
    )
    known, past = len(history.present), max(saved.lags, forecaster.past)
    source = source_of(table, [line], target=target, predictors=predictors, rows_used=known)
    result = Result(findings={"rows": len(table), "predicted": len(issued.leads)}, source=source)
    asked = _remembered(forecaster, asked)
    result |= describe_forecast(issued, history, record, saved.schema, source.labels, level, asked)
    if not issued.leads:
        raise InputError(result.warnings[0])
    result.warnings += range_warnings(forecaster.ranges, history, record.calendar, saved.schema)
    if horizon > forecaster.horizon:
        result.warnings.append(
            f"The run verified {counted(forecaster.horizon, 'lead')}. For better forecasts past "
            f"that, and their skill, make it again with --horizon {horizon}."
        )
    if known < past:
        result.warnings.append(
            f"The forecaster looks {past} steps back, and {table.name} has "
            f"{counted(known, 'value')}. The steps before them are taken as usual ones."
        )
    if in_the_past:
        result.warnings.append(
            f"{table.name} ends before the run's record did, so this forecast is by the fit to "
            "the training period alone. It is a fair test only of steps after that period."
        )
    return result


def one_step_ahead(
    saved: SavedModel, forecaster: SavedForecaster, table: Table, options: Reading, level: float
) -> tuple[Array, Predictions, list[str]]:
    """A mask of the rows that have a past, their forecasts by the tested fit, and warnings."""
    record, history = _history(saved, forecaster, table, options)
    places = np.full(len(table), -1)
    places[record.rows] = record.calendar.places
    usable = np.isin(places - 1, history.origins(saved.lags))
    if not usable.any():
        raise InputError(
            f"No row of {table.name} has the {counted(saved.lags, 'past value')} that the model "
            "needs. To forecast past its last row, add --horizon."
        )
    made = next(forecaster.tested.forecasts(history, places[usable] - 1, ONE_STEP))
    means = made.predicted
    predictions = Predictions(means, means[:, None], made.interval(level), made.distribution)
    warnings = range_warnings(forecaster.ranges, history, record.calendar, saved.schema)
    return usable, predictions, warnings


def _remembered(forecaster: SavedForecaster, asked: Asked) -> Asked:
    """The run's --threshold and --quantiles, unless they are given again."""
    return Asked(
        threshold=asked.threshold or list(forecaster.thresholds) or None,
        quantiles=asked.quantiles or list(forecaster.quantiles) or None,
    )


def _history(
    saved: SavedModel, forecaster: SavedForecaster, table: Table, options: Reading
) -> tuple[Record, History]:
    if not matching(table, saved.schema.target, "--data").present.any():
        raise InputError(f"{table.name} has no value of {saved.schema.target!r} to forecast from.")
    record = record_like(table, options, saved.step)
    record = on_days(record, forecaster.weekdays, forecaster.lacking)
    if forecaster.drops_gaps:
        names = [saved.schema.target, *saved.schema.columns]
        target, *others = (matching(table, name, "--data") for name in names)
        record = without_gaps(record, target, others, bool(forecaster.known))
    in_format_2 = forecaster.ranges is None
    history = history_of(record, saved.schema, forecaster.known, first_clock=in_format_2)
    if forecaster.untimed_values is not None:
        return record, replace(history, first_step=_first_step_in(forecaster, history, table.name))
    follows_dates = forecaster.tested.follows_dates or forecaster.refitted.follows_dates
    if follows_dates and not record.timeline.columns:
        raise InputError(
            f"The forecaster follows a cycle or a trend, and {table.name} has no time column to "
            "say where in it the rows lie. Add one, or name it with --time."
        )
    return record, history


def _first_step_in(forecaster: SavedForecaster, history: History, name: str) -> int:
    """Where a file starts in a record that had no time column, found by the values they share."""
    record, head = np.asarray(forecaster.untimed_values), history.values[:MATCHED_VALUES]
    first_step = int(forecaster.last_step) - int(np.flatnonzero(np.isfinite(record))[-1])
    same = partial(np.isclose, rtol=1e-12, atol=0, equal_nan=True)
    for start in np.flatnonzero(same(record[: len(record) - FEWEST_MATCHED + 1], head[0])).tolist():
        shared = record[start : start + len(head)]
        if same(shared, head[: len(shared)]).all():
            return first_step + start
    raise InputError(
        f"The forecaster follows a trend through a record with no time column, and "
        f"{name} does not start with rows of that record. Start it with the "
        f"record's last {FEWEST_MATCHED} rows or more."
    )
