"""Indices of extremes, and whether they keep more nonlinearity than means do (notes, 8.8)."""

import re
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field

from nlsp_cli.config.fields import Choice, Several, Text
from nlsp_cli.core import Array
from nlsp_cli.core.intervals import central
from nlsp_cli.datasets import selection
from nlsp_cli.datasets.options import RelationParams
from nlsp_cli.datasets.record import Record
from nlsp_cli.datasets.sources import open_data
from nlsp_cli.datasets.windowed import Relation, as_given
from nlsp_cli.datasets.windows import Windows, period_names
from nlsp_cli.errors import InputError, listed
from nlsp_cli.evaluation import gain
from nlsp_cli.evaluation.gain import FEWEST_SAMPLES, GainParams
from nlsp_cli.outputs.plots import Estimates, Line, Mark, Plot, Points, Rule
from nlsp_cli.outputs.result import Result, table_of
from nlsp_cli.phrases import counted, rounded
from nlsp_cli.reading.table import Column

QUESTION = (
    "What are the extremes of each year, season or month, and do they keep more nonlinearity "
    "than means?"
)
MOST_PANELS, MOST_DESCRIBED = 6, 4


def _statistic(name: str) -> str:
    if name in ("min", "max", "mean") or (
        re.fullmatch(r"p[0-9]+(\.[0-9]+)?", name) and float(name[1:]) <= 100
    ):
        return name
    raise ValueError(
        f"{name!r} is not a statistic; use min, max, mean, or a percentile from p0 to p100"
    )


class Params(GainParams, RelationParams):
    period: Choice[Literal["year", "season", "month"]] = Field(description="year, season or month.")
    statistics: Several[Choice[Annotated[str, AfterValidator(_statistic)]]] = Field(
        max_length=30, description="Any of min, max, mean and percentiles such as p10."
    )
    columns: Several[Text] | None = Field(
        description="Columns to make indices of; by default the numeric ones."
    )
    min_coverage: float = Field(
        gt=0, le=1, description="Share of its days that a period must have."
    )


def run(params: Params) -> Result:
    record = Record.of(open_data(params), params, needs_time=True)
    if not record.calendar.dated:
        raise InputError(
            "--time: periods need dates, such as 2020-01-31 or year,month,day columns."
        )
    windows = Windows.of(record.calendar, params.period, "--period")
    columns = _columns(record, params)
    result = _indices(record, columns, windows, params)

    if target := selection.target_of(record.table, params):
        named = [column.name for column in columns if column.name != target.name]
        if params.target and params.columns and named and not params.predictors:
            params = params.model_copy(update={"predictors": named})
        if params.target or len(record.measurements()) > 1:
            _add_gains(result, Relation.of(record, params, target), windows, params)
    return result


def _columns(record: Record, params: Params) -> list[Column]:
    table = record.table
    excluded = selection.excluded_names(table, params)
    asked = table.several(params.columns, "--columns")
    columns = {c.name: c for c in asked or record.measurements() if c.name not in excluded}
    if not columns:
        raise InputError(
            f"{table.name} has no numeric column besides its time. Name one with --columns."
        )
    return list(columns.values())


def _indices(record: Record, columns: list[Column], windows: Windows, params: Params) -> Result:
    names, statistics, periods = (
        [c.name for c in columns],
        params.statistics,
        period_names(windows.starts, params.period),
    )
    indices = np.empty((len(windows), len(columns), len(statistics)))
    counts = np.empty((len(windows), len(columns)), int)
    for place, column in enumerate(columns):
        values = record.on_calendar(column, "--columns")
        present = np.isfinite(values)
        indices[:, place] = np.hstack(
            [windows.reduce(values[:, None], present, name) for name in statistics]
        )
        indices[~windows.covered(present, params.min_coverage), place] = np.nan
        counts[:, place] = windows.counts(present)

    blank = np.isnan(indices[..., 0]).any(axis=1)
    answers = [
        f"The {statistic} of {name} runs from {rounded(np.nanmin(series))} "
        f"({periods[np.nanargmin(series)]}) to {rounded(np.nanmax(series))} "
        f"({periods[np.nanargmax(series)]})."
        for place, name in enumerate(names)
        for statistic, series in zip(statistics, indices[:, place].T)
        if np.isfinite(series).any() and (statistic != "mean" or len(statistics) == 1)
    ][:MOST_DESCRIBED]
    if any(statistic.startswith("p") for statistic in statistics):
        answers.append(
            "Percentiles interpolate linearly between a period's sorted values (Hyndman and "
            "Fan's type 7)."
        )
    lacking = [
        f"{periods[n]} ({counts[n].min()} of {windows.full[n]})" for n in np.flatnonzero(blank)
    ]
    warning = (
        f"Blank, with under {params.min_coverage:.0%} of their values in some column: "
        f"{listed(lacking, 6)}."
    )
    panels = [
        _index_plot(name, windows.starts, indices[:, place], params)
        for place, name in enumerate(names[:MOST_PANELS])
    ]
    return Result(
        tables={
            "indices": {
                "period": np.repeat(periods, len(names) * len(statistics)),
                "column": np.tile(np.repeat(names, len(statistics)), len(periods)),
                "statistic": np.tile(statistics, len(periods) * len(names)),
                "value": indices.ravel(),
                "count": counts.repeat(len(statistics)),
            }
        },
        findings={"periods": len(periods), "blank_periods": int(blank.sum())},
        answers=answers,
        warnings=[warning] * bool(lacking),
        figures={"indices": panels},
        source=record.source(
            columns, f"Columns: {listed(names)}; each uses every value that it has."
        ),
    )


def _index_plot(name: str, starts: Array, indices: Array, params: Params) -> Plot:
    marks: list[Mark] = []
    if params.period == "year":
        starts = starts.astype("datetime64[Y]").astype(int) + 1970
    for colour, (statistic, values) in enumerate(zip(params.statistics, indices.T)):
        marks.append(Line(starts, values, statistic, colour, width=1.2))
        if len(starts) <= 120:
            marks.append(Points(starts, values, "", colour, size=3))
    return Plot(
        f"{name}, by {params.period}",
        "Year" if params.period == "year" else "Start of the period",
        name,
        marks,
    )


def _add_gains(result: Result, relation: Relation, windows: Windows, params: Params) -> None:
    """Predict each statistic of the target from the same statistic of the predictors."""
    kept = windows.covered(relation.present, params.min_coverage)
    if kept.sum() < FEWEST_SAMPLES:
        shortage = (
            f"testing for nonlinearity needs {FEWEST_SAMPLES} complete periods, and the record has "
            f"{counted(int(kept.sum()), params.period)}. Use a shorter --period or a longer record"
        )
        if params.target:
            raise InputError(f"--target: {shortage}, or leave --target out for the indices alone.")
        result.warnings.append(f"Indices only: {shortage}.")
        return
    statistics = list(dict.fromkeys(["mean", *params.statistics]))
    records = [
        as_given(windows.reduce(relation.values, relation.present, name)[kept])
        for name in statistics
    ]
    gains = gain.measure_gains(records, params.networks, params.folds, params.seed)
    block = max(each.block_length() for each in gains)
    resampled = [each.resampled(block, params.seed) for each in gains]
    rows: list[dict] = []
    for name, each, values in zip(statistics, gains, resampled):
        low, high = central(values - resampled[0], params.level)
        rows.append(
            {
                "statistic": name,
                **each.row(params.level, params.seed),
                "over_mean_low": low,
                "over_mean_high": high,
            }
        )

    scored = [row for row in rows[1:] if np.isfinite(row["gain"])]
    more = [row["statistic"] for row in scored if row["over_mean_low"] > 0 and row["gain_low"] > 0]
    less = [row["statistic"] for row in scored if row["over_mean_high"] < 0]
    if more:
        verdict = (
            f"As the notes claim, more nonlinearity is kept by {listed(more)} than by the mean."
        )
    else:
        verdict = "This record does not show that extremes keep more nonlinearity than means."
    verdict += f" Against their claim, less is kept by {listed(less)}." * bool(less)
    stated = "; ".join(
        f"{r['statistic']} {r['gain']:.3f} ({r['gain_low']:.3f} to {r['gain_high']:.3f})"
        for r in rows
        if np.isfinite(r["gain"])
    )
    result.answers = [
        f"Predicting {relation.names[-1]} from {listed(relation.names[:-1])} over "
        f"{counted(int(kept.sum()), params.period)}, networks gain in R²: "
        f"{stated or 'nothing, since no index of it varies'}.",
        *[verdict] * bool(scored),
        *result.answers,
    ]
    table = table_of(rows)
    result.tables = {"errors": table, **result.tables}
    result.findings |= {f"gain_{row['statistic']}": row["gain"] for row in rows} | {
        "more_than_mean": ", ".join(more)
    }
    names = [row["statistic"] + " (constant)" * bool(np.isnan(row["gain"])) for row in rows]
    estimates = Estimates(names, table["gain"], table["gain_low"], table["gain_high"])
    title = f"What networks gain over a linear fit, with {100 * params.level:g}% intervals"
    result.figures["gain"] = Plot(
        title,
        "Gain in R², out of fold",
        f"Statistic of each {params.period}",
        [estimates, Rule(x=0)],
    )
