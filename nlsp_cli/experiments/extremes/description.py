"""The tables, sentences and figure of a record's indices and their trends."""

from dataclasses import replace

import numpy as np

from nlsp_cli.core.series.trends import ENOUGH_YEARS
from nlsp_cli.datasets.readout import Source
from nlsp_cli.errors import listed
from nlsp_cli.experiments.extremes.indices import Index, Indices
from nlsp_cli.labels import Labels
from nlsp_cli.outputs.answers import Answer, Priority
from nlsp_cli.outputs.plots import MOST_PANELS, Figure, Line, Mark, Plot, Points, Quantity
from nlsp_cli.outputs.result import Columns, Result, table_of
from nlsp_cli.phrases import counted, joined, rounded

MOST_DESCRIBED = 3  # a limit, on what a reader takes in


def describe(
    indices: Indices, source: Source, level: float, coverage: float, target: str | None
) -> Result:
    """target: a column that is asked about, and so comes first."""
    shown = replace(indices, series=sorted(indices.series, key=lambda each: each.column != target))
    labels, clear = source.labels, sum(index.clear for index in indices.series)
    # Trends are the news, unless there are none or the question is about a target.
    priority = Priority.POINT if clear and not target else Priority.SUPPORT
    overall, *singly = trend_sentences(shown, labels, level)
    trends = [overall, *step_sentences(shown, labels), *singly]
    return Result(
        tables={"indices": index_table(indices), "trends": trend_table(indices)},
        findings={
            "periods": len(indices.windows),
            "blank_periods": int(indices.blank.sum()),
            "clear_trends": clear,
            "better_steps": sum(bool(index.step) for index in indices.series),
        },
        answers=[*(Answer(each, priority) for each in trends), *range_sentences(shown, labels)],
        warnings=blank_warnings(indices, coverage),
        figures={"indices": index_figure(shown, labels)},
        source=source,
    )


def trend_findings(indices: Indices) -> Result:
    """Each slope and its test, for a map of them."""
    result = Result()
    for index in indices.series:
        name = f"trend_{index.column}_{index.statistic}"
        p_value = index.trend.p_value if index.long_enough else None
        result.findings |= {name: index.trend.slope, f"{name}_p_value": p_value}
    return result


def index_table(indices: Indices) -> Columns:
    series, periods = indices.series, indices.names
    return {
        "period": np.repeat(periods, len(series)),
        "column": np.tile([index.column for index in series], len(periods)),
        "statistic": np.tile([index.statistic for index in series], len(periods)),
        "value": np.column_stack([index.shown for index in series]).ravel(),
        "count": np.column_stack([index.counts for index in series]).ravel(),
    }


def trend_table(indices: Indices) -> Columns:
    return table_of(
        [
            {
                "column": index.column,
                "statistic": index.statistic,
                "slope": index.trend.slope,
                "low": index.trend.low,
                "high": index.trend.high,
            }
            for index in indices.series
        ]
    )


def range_sentences(indices: Indices, labels: Labels) -> list[str]:
    periods = indices.names
    extremes = [index for index in indices.series if index.statistic != "mean"] or indices.series
    sentences: list[str] = []
    for index in [each for each in extremes if np.isfinite(each.values).any()][:MOST_DESCRIBED]:
        least, most = np.nanargmin(index.values), np.nanargmax(index.values)
        low, high = (_amount(index, index.shown[place], labels) for place in (least, most))
        sentences.append(
            f"The {_name(index, labels)} runs from {low} ({periods[least]}) to {high} "
            f"({periods[most]})."
        )
    return sentences


def trend_sentences(indices: Indices, labels: Labels, level: float) -> list[str]:
    if not any(index.long_enough for index in indices.series):
        return [
            f"With under {ENOUGH_YEARS} complete years, a trend cannot be told from a slow swing "
            "in the weather, so none is claimed."
        ]
    allowing = "allowing for serial correlation"
    if len(indices.series) > 1:
        allowing += f" and for looking at {len(indices.series)} indices"
    clear = [
        f"The {_name(index, labels)} has a trend of {_amount(index, index.trend.slope, labels)} a "
        f"year ({100 * level:g}% interval {rounded(index.trend.low)} to "
        f"{rounded(index.trend.high)})."
        for index in indices.series
        if index.clear
    ]
    found = f"The record has {counted(len(clear), 'clear trend')}" if clear else "No trend is clear"
    return [f"{found}, {allowing}.", *clear[:MOST_DESCRIBED]]


def step_sentences(indices: Indices, labels: Labels) -> list[str]:
    steps = [
        f"the {_name(index, labels)} ({_amount(index, index.step.size, labels)} from "
        f"{indices.names[index.step.place]})"
        for index in indices.series
        if index.step
    ]
    if not steps:
        return []
    return [
        f"A step fits better than a line for {listed(steps, MOST_DESCRIBED)}: check for a change "
        "of instrument or site."
    ]


def blank_warnings(indices: Indices, coverage: float) -> list[str]:
    fewest, periods = np.min([index.counts for index in indices.series], axis=0), indices.names
    lacking = [
        f"{periods[place]} ({fewest[place]} of {indices.windows.full[place]})"
        for place in np.flatnonzero(indices.blank)
    ]
    if not lacking:
        return []
    return [
        f"Blank, with under {coverage:.0%} of their values in some column: "
        f"{listed(lacking, MOST_DESCRIBED)}."
    ]


def index_figure(indices: Indices, labels: Labels) -> Figure:
    """A panel for each column. Sums and counts get their own, as their scales differ."""
    panels: dict[tuple[str, str], list[Index]] = {}
    for index in indices.series:
        kind = "count" if ":" in index.statistic else "sum" if index.statistic == "sum" else "value"
        panels.setdefault((index.column, kind), []).append(index)
    plots = [_panel(indices, series, kind, labels) for (_, kind), series in panels.items()]
    caption = (
        f"Each {indices.period}'s "
        f"{joined(list(dict.fromkeys(each.statistic for each in indices.series)))}. A dashed line "
        "is drawn only for a clear trend."
    )
    if len(plots) > MOST_PANELS:
        caption += f" The first {MOST_PANELS} of {len(plots)} panels are shown."
    return Figure(plots[:MOST_PANELS], caption)


def _panel(indices: Indices, series: list[Index], kind: str, labels: Labels) -> Plot:
    column, starts, yearly = series[0].column, indices.windows.starts, indices.period == "year"
    years = starts.astype("datetime64[M]").astype(int) / 12 + 1970
    x = years if yearly else starts
    marks: list[Mark] = []
    statistics = [index.statistic for index in indices.series]
    for index in series:
        colour = statistics.index(index.statistic)
        marks.append(Line(x, index.values, index.statistic, colour, width=1.2))
        # Markers for months would run together, but a value between two gaps has no line.
        marked = yearly | np.isnan(np.roll(index.values, 1)) & np.isnan(np.roll(index.values, -1))
        marks.append(Points(x[marked], index.values[marked], "", colour, size=3))
        if index.clear:
            known = np.isfinite(index.values)
            centred = years[known] - years[known].mean()
            fitted = index.values[known].mean() + index.trend.slope * centred
            marks.append(Line(x[known], fitted, "Clear trend", "ink", "dashed", 1.2))
    axes: dict[str, str | Quantity] = {
        "value": column,
        "sum": Quantity(column, "Sum of {}"),
        "count": f"Number of values in the {indices.period}",
    }
    title = f"Each {indices.period}'s {labels.name(column)}"
    return Plot(title, "Year" if yearly else "Start of the period", axes[kind], marks)


def _name(index: Index, labels: Labels) -> str:
    side, _, threshold = index.statistic.partition(":")
    column = labels.name(index.column)
    return f"count of {column} {side} {threshold}" if threshold else f"{side} of {column}"


def _amount(index: Index, value: float, labels: Labels) -> str:
    """A count is not in its column's unit."""
    return rounded(value) if ":" in index.statistic else labels.amount(value, index.column)
