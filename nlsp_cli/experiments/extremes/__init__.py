"""Indices of extremes, and whether they keep more nonlinearity than means do (notes, 8.8)."""

import re
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field

from nlsp_cli.config.fields import Choice, Several, Text
from nlsp_cli.datasets import selection
from nlsp_cli.datasets.options import RelationParams
from nlsp_cli.datasets.readout import Source
from nlsp_cli.datasets.sources import open_data
from nlsp_cli.datasets.time.record import Record
from nlsp_cli.datasets.time.windowed import Relation, Windowed
from nlsp_cli.datasets.time.windows import Windows
from nlsp_cli.errors import InputError, listed
from nlsp_cli.evaluation.gain import FEWEST_SAMPLES, GainParams
from nlsp_cli.experiments.extremes import description as index_outputs
from nlsp_cli.experiments.extremes.indices import Indices, measure_indices
from nlsp_cli.experiments.extremes.period_gains import PeriodGains, measure_period_gains
from nlsp_cli.experiments.timeavg.figures import relation_figure
from nlsp_cli.experiments.timeavg.sentences import LINEAR_MODEL, no_skill, stated
from nlsp_cli.outputs.plots import Estimates, Figure, Plot, Rule
from nlsp_cli.outputs.result import Result, table_of
from nlsp_cli.phrases import counted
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


@dataclass(frozen=True)
class Outcome:
    indices: Indices
    gains: PeriodGains | None  # None without a target, or with too few periods
    warnings: list[str]
    source: Source


def run(params: Params) -> Result:
    return describe(compute(params), params)


def compute(params: Params) -> Outcome:
    record = Record.of(open_data(params), params, needs_time=True)
    if not record.calendar.dated:
        raise InputError(
            "--time: periods need dates, such as 2020-01-31 or year,month,day columns."
        )
    windows = Windows.of(record.calendar, params.period, "--period")
    columns = _columns(record, params)
    values = {column.name: record.on_calendar(column, "--columns") for column in columns}
    indices = measure_indices(
        values, params.statistics, windows, params.period, params.min_coverage, params.level
    )
    source = record.source(
        columns, f"Columns: {listed(values)}; each uses every value that it has.", targeted=False
    )

    relation = _relation(record, columns, params)
    if relation is None:
        return Outcome(indices, None, [], source)
    source = replace(source, lines=[*source.lines, *relation.gap_notes])
    cut = Windowed.of(relation, params.period, params.min_coverage)
    if cut.kept.sum() >= FEWEST_SAMPLES:
        return Outcome(indices, measure_period_gains(cut, params.statistics, params), [], source)
    shortage = (
        f"testing for nonlinearity needs {FEWEST_SAMPLES} complete periods, and the record has "
        f"{counted(int(cut.kept.sum()), params.period)}. Use a shorter --period or a longer record"
    )
    if relation.fillable:
        shortage += ", or --gaps fill"
    if params.target:
        raise InputError(f"--target: {shortage}, or leave --target out for the indices alone.")
    return Outcome(indices, None, [f"Indices only: {shortage}."], source)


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


def describe(outcome: Outcome, params: Params) -> Result:
    indices = outcome.indices
    clear_trends = sum(index.clear for index in indices.series)
    result = Result(
        tables={
            "indices": index_outputs.index_table(indices),
            "trends": index_outputs.trend_table(indices),
        },
        findings={"periods": len(indices.windows), "blank_periods": int(indices.blank.sum())},
        answers=[
            index_outputs.trend_sentence(indices, params.level),
            *index_outputs.range_sentences(indices),
        ],
        warnings=index_outputs.blank_warnings(indices, params.min_coverage) + outcome.warnings,
        figures={"indices": index_outputs.index_figure(indices)},
        source=outcome.source,
    )
    if gains := outcome.gains:
        rows = [
            {
                "statistic": each.name,
                **each.losses.gain_columns(each.gain.on_linear),
                "over_mean_low": each.over_mean.shown[1],
                "over_mean_high": each.over_mean.shown[2],
                **each.losses.baseline_columns(),
            }
            for each in gains.statistics
        ]
        result.tables = {"errors": table_of(rows), **result.tables}
        # Trends are the news, unless a target was named.
        place = 1 if clear_trends and not params.target else 0
        result.answers[place:place] = _gain_sentences(gains, params)
        result.findings |= {
            f"gain_{each.name}": each.gain.on_linear.mean for each in gains.statistics
        }
        result.findings |= {
            "more_than_mean": ", ".join(gains.more),
            "less_than_mean": ", ".join(gains.less),
            "baseline": gains.baseline.name,
            "skill": gains.statistics[0].losses.skill,
        }
        result.figures["gain"] = _gain_figure(gains, params)
        if not params.no_figures and any(each.losses.varies for each in gains.statistics):
            result.figures["relation"] = relation_figure(
                gains, params.period, params.built_model(), params.seed
            )
    result.findings["clear_trends"] = clear_trends
    return result


def _gain_sentences(gains: PeriodGains, params: Params) -> list[str]:
    *predictors, target = gains.cut.relation.names
    scored = [each for each in gains.statistics if each.losses.varies]
    if not scored:
        return [f"No index of {target} varies, so there is nothing to predict."]
    sentences = [] if gains.has_skill else [no_skill(gains.baseline)]
    if not gains.can_curve:
        sentences.append(LINEAR_MODEL)
    elif gains.more:
        sentences.append(
            f"As the notes claim, more nonlinearity is kept by {listed(gains.more)} than by the "
            "mean."
        )
    elif any(each.name != "mean" for each in scored):
        sentences.append(
            "This record does not show that extremes keep more nonlinearity than means."
        )
    if gains.less:
        sentences.append(f"Against the notes' claim, less is kept by {listed(gains.less)}.")
    if gains.has_skill and gains.uncounted:
        sentences.append(
            f"The gain for {listed(gains.uncounted)} does not count, as the model does not also "
            "beat the baseline there."
        )
    periods = counted(int(gains.cut.kept.sum()), params.period)
    return [
        *sentences,
        f"Predicting {target} from {listed(predictors)} over "
        f"{periods}, {params.model_name} gains in R² on a "
        f"line: {'; '.join(f'{each.name} {stated(each.gain.on_linear)}' for each in scored)}.",
    ]


def _gain_figure(gains: PeriodGains, params: Params) -> Figure:
    names = [
        each.name if each.losses.varies else f"{each.name} (constant)" for each in gains.statistics
    ]
    found = [each.gain.on_linear for each in gains.statistics]
    estimates = Estimates(names, *np.array([gain.shown for gain in found]).T)
    plot = Plot(
        f"What {params.model_name} gains over a line, with {100 * params.level:g}% intervals",
        "Gain in R², out of fold",
        f"Statistic of each {params.period}",
        [estimates, Rule(x=0)],
    )
    return Figure(
        plot,
        "An interval wholly to the right of 0 means that the model beats a line for that "
        "statistic. If extremes keep more nonlinearity, they lie to the right of the mean.",
    )
