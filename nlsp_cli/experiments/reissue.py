"""`predict` on a forecasting run: its forecasts from a later file, with no retraining."""

import numpy as np

from nlsp_cli.config.uncertainty import Asked
from nlsp_cli.core import Array
from nlsp_cli.datasets.readout import coded_missing, source_of
from nlsp_cli.datasets.selection import matching
from nlsp_cli.datasets.station import Station, on_days, record_like
from nlsp_cli.errors import InputError, listed
from nlsp_cli.evaluation.forecast_study import ONE_STEP, Issued
from nlsp_cli.evaluation.predictions import Predictions
from nlsp_cli.models.outlook import SavedForecaster
from nlsp_cli.models.storage import SavedModel
from nlsp_cli.outputs.outlook import add_forecast
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import counted
from nlsp_cli.reading.options import Reading
from nlsp_cli.reading.table import Table


def forecast_from(
    saved: SavedModel, table: Table, options: Reading, horizon: int, level: float, asked: Asked
) -> Result:
    """By the forecaster that was refitted on the run's whole record."""
    forecaster = saved.model
    if not isinstance(forecaster, SavedForecaster):
        raise InputError(
            "--horizon needs a run of `nlsp forecast` or `nlsp sunspots`, made by this version "
            "of nlsp. Without --horizon, this model predicts each row of the file."
        )
    station = _station(saved, forecaster, table, options)
    issued = Issued.of(forecaster.refitted, station.history, station.last_place, horizon)

    target, predictors = saved.schema.target, [each.name for each in saved.schema.predictors]
    columns = [matching(table, name, "--data") for name in (target, *predictors)]
    line = (
        f"{table.name}: {len(table):,} rows, {station.record.timeline.span()}; using "
        f"{listed(column.name for column in columns)}{coded_missing(columns)}."
    )
    known = len(station.history.present)
    result = Result(
        findings={"rows": len(table), "predicted": horizon},
        source=source_of(table, [line], target=target, predictors=predictors, rows_used=known),
    )
    add_forecast(result, station, issued, level, _remembered(forecaster, asked))
    if horizon > forecaster.horizon:
        result.warnings.append(
            f"The run verified {counted(forecaster.horizon, 'lead')}. For better forecasts past "
            f"that, and their skill, make it again with --horizon {horizon}."
        )
    if known < saved.lags:
        result.warnings.append(
            f"The forecaster looks {saved.lags} steps back, and {table.name} has "
            f"{counted(known, 'value')}. The steps before them are taken as usual ones."
        )
    if forecaster.refitted.combination.follows_dates and not station.record.timeline.columns:
        result.warnings.append(
            f"{table.name} has no time column, so it is taken to start where the run's record did."
        )
    return result


def one_step_ahead(
    saved: SavedModel, forecaster: SavedForecaster, table: Table, options: Reading, level: float
) -> tuple[Array, Predictions]:
    """A mask of the rows that have a past, and their predictions by the training period's fit."""
    station = _station(saved, forecaster, table, options)
    record, history = station.record, station.history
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
    return usable, Predictions(means, means[:, None], made.interval(level), made.distribution)


def _remembered(forecaster: SavedForecaster, asked: Asked) -> Asked:
    """The run's --threshold and --quantiles, unless they are given again."""
    return Asked(
        threshold=forecaster.threshold if asked.threshold is None else asked.threshold,
        quantiles=asked.quantiles or list(forecaster.quantiles) or None,
    )


def _station(
    saved: SavedModel, forecaster: SavedForecaster, table: Table, options: Reading
) -> Station:
    if not matching(table, saved.schema.target, "--data").present.any():
        raise InputError(f"{table.name} has no value of {saved.schema.target!r} to forecast from.")
    record = record_like(table, options, saved.step)
    record = on_days(record, forecaster.weekdays, forecaster.lacking)
    if forecaster.drops_gaps:
        names = [saved.schema.target, *saved.schema.columns]
        record = record.complete_in([matching(table, name, "--data") for name in names])
    return Station.of(record, saved.schema)
