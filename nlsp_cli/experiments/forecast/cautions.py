"""What the rows that a forecast starts from lack, and how they are unlike the run's."""

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.series.climate import Climate
from nlsp_cli.datasets.schema import Schema
from nlsp_cli.datasets.time.record import Record
from nlsp_cli.datasets.time.timeline import Calendar, label
from nlsp_cli.errors import listed, quoted
from nlsp_cli.forecasting.history import History
from nlsp_cli.forecasting.issuing import Issued
from nlsp_cli.forecasting.station import cycles_of
from nlsp_cli.inputs.categories import Category
from nlsp_cli.inputs.predictor import Amount, Rows
from nlsp_cli.phrases import counted

# Tuned on M1 and Tourism: a series that wanders or grows often passes its range by less than this
# many of its usual steps.
STEPS_PAST_RANGE = 3
MOST_NAMED = 5  # a limit on the warnings
PARTS_OF_A_CYCLE = 24  # a limit: the hours of a day, or the half months of a year


def range_warnings(
    ranges: Array | None, history: History, calendar: Calendar, schema: Schema, first: int = 0
) -> list[str]:
    """One for each column that is well outside a run's `ranges`, from the place `first` on."""
    if ranges is None:
        return []
    amounts = (each.name for each in schema.predictors if isinstance(each, Amount))
    places = {schema.target: 0} | {name: 1 + schema.columns[name][0] for name in amounts}
    rows, warnings = np.column_stack([history.values, history.predictors])[first:], []
    for name, place in places.items():
        (low, high, step), values = ranges[:, place], rows[:, place]
        excess = np.maximum(low - values, values - high)
        if len(outside := np.flatnonzero(excess > STEPS_PAST_RANGE * step)):
            times = listed(map(label, calendar.at(first + outside)), 3)
            warnings.append(
                f"{name} is outside its training range, {low:g} to {high:g}, in "
                f"{counted(len(outside), 'row')} ({times}), as far as "
                f"{values[np.nanargmax(excess)]:g}. The forecasts from there are extrapolated."
            )
    return warnings[:MOST_NAMED]


def new_labels(issued: Issued, record: Record, schema: Schema) -> list[str]:
    """For each category whose label is strange, from the origin to the last step forecast."""
    places, origin = record.calendar.places, issued.place - issued.stale_steps
    read = (origin <= places) & (places <= issued.place + max(issued.leads, default=0))
    rows, warnings = Rows(record.table, record.rows[read]), []
    for category in (each for each in schema.predictors if isinstance(each, Category)):
        new = (category.places(rows) < 0) & rows.column(category.name).present[rows.numbers]
        if new.any():
            times = listed(map(label, record.calendar.at(places[read][new])), 3)
            warnings.append(
                f"{category.name} has a label that training saw seldom or never, for {times}."
            )
    return warnings


def unmeasured_seasons(
    issued: Issued, climate: Climate, history: History, calendar: Calendar
) -> list[str]:
    """A record of summers has a yearly cycle, but says nothing about a winter."""
    places, warnings = issued.place + np.array(list(issued.leads), int), []
    for name, period in cycles_of(calendar).items():
        phases = (history.first_step + np.r_[places, history.present] + 0.5) % period / period
        parts = np.floor(phases * min(round(period), PARTS_OF_A_CYCLE))
        asked, seen = np.split(parts, [len(places)])
        if period in climate.periods and len(guessed := places[~np.isin(asked, seen)]):
            warnings.append(
                f"The record has no value in the part of the {name} cycle that holds "
                f"{counted(len(guessed), 'step')} of the forecast, from "
                f"{label(calendar.at(guessed)[0])}. There the forecast is a guess, and its "
                "interval is too narrow."
            )
    return warnings


def missing_values(
    issued: Issued, history: History, calendar: Calendar, schema: Schema
) -> list[str]:
    """Warnings on what the record lacks at the origin, and after it."""

    def names(columns: Array) -> list[str]:
        return [name for name, places in schema.columns.items() if columns[places].any()]

    origin, count = issued.place - issued.stale_steps, len(issued.leads)
    last, warnings = label(calendar.at(np.array([origin]))[0]), []
    if len(issued.lacking):
        times = [label(each) for each in calendar.at(origin + issued.lacking)]
        unbroken = np.ptp(issued.lacking) == len(times) - 1
        span = f"{times[0]} to {times[-1]}" if unbroken else listed(times)
        ahead = names(np.isin(np.arange(history.predictors.shape[1]), history.known))
        rows = f"rows for {span}" if times[1:] else f"a row for {times[0]}"
        outcome = f"leaves out {counted(len(times), 'step')}" if count else "cannot be made"
        warnings.append(
            f"The forecast past the record {outcome}: it needs {rows} with {listed(ahead)}, and "
            f"with {schema.target} left blank."
        )
    if issued.stale_steps:
        later = names(np.isfinite(history.predictors[origin + 1 :]).sum(axis=0) > 0)
        flag = quoted(",".join(later[:MOST_NAMED]))
        advice = f" If the later rows hold what is known ahead, forecast with --known {flag}."
        warnings.append(
            f"{schema.target} has no value in the last {counted(issued.stale_steps, 'step')}, so "
            f"the forecast starts from {last}.{advice * bool(later)}"
        )
    if count and (lacking := names(np.isnan(history.predictors[origin]))):
        warnings.append(
            f"Predictors missing for {last}: {listed(lacking)}. The forecast takes the last value "
            "that is known, faded towards the usual."
        )
    return warnings
