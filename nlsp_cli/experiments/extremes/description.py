"""The tables, sentences and figure of a record's indices and their trends."""

import numpy as np

from nlsp_cli.core.series.trends import ENOUGH_YEARS
from nlsp_cli.errors import listed
from nlsp_cli.experiments.extremes.indices import Index, Indices
from nlsp_cli.outputs.plots import MOST_PANELS, Figure, Line, Mark, Plot, Points, Quantity
from nlsp_cli.outputs.result import Columns, Result, table_of
from nlsp_cli.phrases import rounded

MOST_DESCRIBED = 4  # a limit, on what a reader takes in


def describe(indices: Indices, level: float, coverage: float) -> Result:
    return Result(
        tables={"indices": index_table(indices), "trends": trend_table(indices)},
        findings={
            "periods": len(indices.windows),
            "blank_periods": int(indices.blank.sum()),
            "clear_trends": sum(index.clear for index in indices.series),
            "better_steps": sum(bool(index.step) for index in indices.series),
        },
        answers=[
            trend_sentence(indices, level) + step_sentence(indices),
            *range_sentences(indices),
        ],
        warnings=blank_warnings(indices, coverage),
        figures={"indices": index_figure(indices)},
    )


def index_table(indices: Indices) -> Columns:
    series, periods = indices.series, indices.names
    return {
        "period": np.repeat(periods, len(series)),
        "column": np.tile([index.column for index in series], len(periods)),
        "statistic": np.tile([index.statistic for index in series], len(periods)),
        "value": np.column_stack([index.values for index in series]).ravel(),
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


def range_sentences(indices: Indices) -> list[str]:
    periods = indices.names
    extremes = [index for index in indices.series if index.statistic != "mean"] or indices.series
    sentences = []
    for index in [each for each in extremes if np.isfinite(each.values).any()][:MOST_DESCRIBED]:
        least, most = np.nanargmin(index.values), np.nanargmax(index.values)
        low, high = (rounded(index.values[place]) for place in (least, most))
        if least == most:
            sentences.append(f"The {_name(index)} is {low} in every complete {indices.period}.")
        else:
            sentences.append(
                f"The {_name(index)} runs from {low} ({periods[least]}) to {high} "
                f"({periods[most]})."
            )
    if any(index.statistic.startswith("p") for index in indices.series):
        sentences.append(
            "Percentiles interpolate linearly between a period's sorted values (Hyndman and "
            "Fan's type 7)."
        )
    return sentences


def trend_sentence(indices: Indices, level: float) -> str:
    if not any(index.long_enough for index in indices.series):
        return (
            f"With under {ENOUGH_YEARS} complete years, a trend cannot be told from a slow swing "
            "in the weather, so none is claimed."
        )
    allowing = "allowing for serial correlation"
    if len(indices.series) > 1:
        allowing += f" and for looking at {len(indices.series)} indices"
    clear = [
        f"the {_name(index)}, {rounded(index.trend.slope)} "
        f"({rounded(index.trend.low)} to {rounded(index.trend.high)})"
        for index in indices.series
        if index.clear
    ]
    if not clear:
        return f"No trend is clear, {allowing}."
    rest = f"; and {len(clear) - MOST_DESCRIBED} more" if len(clear) > MOST_DESCRIBED else ""
    return (
        f"Clear trends per year, with {100 * level:g}% intervals, {allowing}: "
        f"{'; '.join(clear[:MOST_DESCRIBED])}{rest}."
    )


def step_sentence(indices: Indices) -> str:
    """To follow the sentence on trends, if there is anything to say."""
    steps = [
        f"the {_name(index)} ({rounded(index.step.size)} from {indices.names[index.step.place]})"
        for index in indices.series
        if index.step
    ]
    if not steps:
        return ""
    return (
        f" A step fits better than a line for {listed(steps, MOST_DESCRIBED)}: check for a change "
        "of instrument or site."
    )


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


def index_figure(indices: Indices) -> Figure:
    """A panel for each column. Sums and counts get their own, as their scales differ."""
    panels: dict[tuple[str, str], list[Index]] = {}
    for index in indices.series:
        kind = "count" if ":" in index.statistic else "sum" if index.statistic == "sum" else "value"
        panels.setdefault((index.column, kind), []).append(index)
    plots = [_panel(indices, series, kind) for (_, kind), series in panels.items()]
    caption = f"Each {indices.period}'s statistics. A dashed line is drawn only for a clear trend."
    if len(plots) > MOST_PANELS:
        caption += f" The first {MOST_PANELS} of {len(plots)} panels are shown."
    return Figure(plots[:MOST_PANELS], caption)


def _panel(indices: Indices, series: list[Index], kind: str) -> Plot:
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
    title = f"{column}, by {indices.period}"
    return Plot(title, "Year" if yearly else "Start of the period", axes[kind], marks)


def _name(index: Index) -> str:
    side, _, threshold = index.statistic.partition(":")
    if threshold:
        return f"count of {index.column} {side} {threshold}"
    return f"{index.statistic} of {index.column}"
