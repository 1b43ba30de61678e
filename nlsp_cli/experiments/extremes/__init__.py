"""Indices of extremes, and whether they keep more nonlinearity than means do (notes, 8.8)."""

import re
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from nlsp_cli.config.fields import Choice, Several, Text
from nlsp_cli.datasets import selection
from nlsp_cli.datasets.options import RelationParams
from nlsp_cli.datasets.sources import open_data
from nlsp_cli.datasets.time.record import Record
from nlsp_cli.datasets.time.windowed import Relation, Windowed
from nlsp_cli.datasets.time.windows import Windows
from nlsp_cli.errors import InputError, listed
from nlsp_cli.evaluation.gain import FEWEST_SAMPLES, GainParams
from nlsp_cli.experiments.extremes.description import describe, trend_findings
from nlsp_cli.experiments.extremes.indices import measure_indices
from nlsp_cli.experiments.extremes.period_gains import period_gains
from nlsp_cli.experiments.timeavg.averaging import shortage
from nlsp_cli.outputs.result import Result
from nlsp_cli.reading.table import Column

QUESTION = (
    "What are the extremes of each year, season or month, and do they keep more nonlinearity "
    "than means?"
)
PERCENTILE = re.compile(r"p[0-9]+(\.[0-9]+)?")
COUNT = re.compile(r"(above|below):[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]{1,2})?")


def _statistic(name: str) -> str:
    is_percentile = PERCENTILE.fullmatch(name) and float(name[1:]) <= 100
    if name in ("min", "max", "mean", "sum") or is_percentile or COUNT.fullmatch(name):
        return name
    raise ValueError(
        f"{name!r} is not a statistic; use min, max, mean, sum, a percentile from p0 to p100, or "
        "a count such as above:25 or below:0"
    )


class Params(GainParams, RelationParams):
    period: Choice[Literal["year", "season", "month"]] = Field(description="year, season or month.")
    statistics: Several[Choice[Annotated[str, AfterValidator(_statistic)]]] = Field(
        max_length=30,
        description=(
            "Any of min, max, mean, sum, percentiles such as p10, and counts such as above:25 or "
            "below:0."
        ),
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
    values = {column.name: record.on_calendar(column, "--columns") for column in columns}
    turns = {column.name: column.period for column in columns if column.period}
    indices = measure_indices(
        values, params.statistics, windows, params.period, params.min_coverage, params.level, turns
    )
    roles = f"Columns: {listed(values)}; each uses every value that it has."
    if turns:
        roles += f" An angle has only its circular mean: {listed(turns)}."
    source = record.source(columns, roles, targeted=False)
    target = record.table.column(params.target, "--target").name if params.target else None
    found = describe(indices, source, params.level, params.min_coverage, target)
    trends = trend_findings(indices) if params.findings_only else Result()
    if (relation := _relation(record, columns, params)) is None:
        return found | trends
    gains = _gains(relation, params)
    source = replace(source, lines=[*source.lines, *relation.gap_notes])
    return replace(found | gains | trends, tables=gains.tables | found.tables, source=source)


def _gains(relation: Relation, params: Params) -> Result:
    """The test for nonlinearity, or a warning that the periods are too few for it."""
    cut = Windowed.of(relation, params.period, params.min_coverage)
    if len(cut) >= FEWEST_SAMPLES:
        return period_gains(cut, params.statistics, params)
    lack = f"with --period {params.period}, {shortage(cut, 'a shorter --period')}"
    if params.target:
        raise InputError(f"--target: {lack}. Without --target you get the indices alone.")
    return Result(warnings=[f"Indices only: {lack}."])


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


def _relation(record: Record, columns: list[Column], params: Params) -> Relation | None:
    """The target and its predictors, if there are both."""
    target = selection.target_of(record.table, params)
    if not target or not (params.target or len(record.measurements()) > 1):
        return None
    others = [column.name for column in columns if column.name != target.name]
    if params.target and params.columns and others and not params.predictors:
        params = params.model_copy(update={"predictors": others})
    return Relation.of(record, params, target)
