"""What must be asked about a record's times. Each question names a flag that settles it."""

from typing import Any

import numpy as np
import pandas as pd

from nlsp_cli.core import Array
from nlsp_cli.datasets.time.timeline import FEW, SLACK, STEPS, Timeline, duration, label
from nlsp_cli.errors import listed, quoted
from nlsp_cli.reading.table import Column, Table, folded
from nlsp_cli.reading.text.cells import SAMPLED

MOST_STRAYS = 3  # a limit, at each end. More rows than that are a part of the record
STRAY_GAP = 10  # a limit, in multiples of the record's longest other gap


def repeat(table: Table, timeline: Timeline, pair: Array, column: Column | None, step: Any) -> str:
    """About two rows that share a time. column: of their stations, if they have one."""
    first, second = table.lines[pair]
    advice = "Keep one row for each time"
    if column:
        name = column.take(pair[:1]).as_text()
        entry = f"{column.name}={name.levels[int(name.values[0])]}"
        advice = f"Pick one {column.name}, as with --where {quoted(entry)}"
    elif timeline.dated:
        advice += f", or average them with --step {_step_for(step)}"
    return (
        f"{table.name}: the time {label(timeline.values[pair[0]])} in "
        f"{listed(map(repr, timeline.columns))} is given twice, on lines {first} and {second}. "
        f"{advice}."
    )


def station_column(table: Table, pairs: Array) -> Column | None:
    """A column that tells apart the pairs of rows (N, 2) that share a time, if they are many."""
    if len(pairs) <= FEW * len(table):
        return None
    crowd = np.bincount(pairs[:, 0]).max() + 1  # the most rows at one time
    pairs = pairs[:: len(pairs) // SAMPLED + 1]
    for column in sorted(table.columns, key=lambda each: each.kind != "text" and not each.aside):
        one, other = column.values[pairs.T]
        if column.kind != "date" and np.mean(np.abs(one - other) > 0) > 1 - FEW:
            # A measurement has more values than that, and a label of each row too.
            most = len(table) - len(pairs) if column.kind == "text" else 0
            if len(pd.unique(column.values)) <= max(most, 2 * crowd):
                return column
    return None


def table_numbers(table: Table, timeline: Timeline) -> Array:
    """From 1. A new table opens where the times start again, below lines that are not rows."""
    headings = [lines for why, lines in table.skipped.items() if not why.startswith("--where")]
    above = np.searchsorted(np.sort(np.concatenate([[0], *headings])), table.lines)
    rises = timeline.values[1:] > timeline.values[:-1]
    restarts = (np.diff(above) > 0) & (rises != (rises.mean() > 0.5))
    return np.r_[1.0, 1 + restarts.cumsum()]


def two_tables(table: Table, timeline: Timeline, pairs: Array) -> str | None:
    """If the pairs of rows (N, 2) that share a time are all in different tables."""
    numbers = table_numbers(table, timeline)
    if "table" in map(folded, table.chosen) or np.equal(*numbers[pairs.T]).any():
        return None
    return (
        f"{table.name} holds {numbers[-1]:.0f} tables for the same times, and the second starts on "
        f"line {table.lines[numbers.searchsorted(2)]}. Pick one, as with --where table=1."
    )


def stray(table: Table, timeline: Timeline, rows: Array) -> str | None:
    """About a time at either end that lies far from the rest, in a year of its own.

    rows: in order of time. A row whose place in the file is among the rest needs no gap of a year.
    """
    if len(rows) <= 3 * MOST_STRAYS or "year" in map(folded, table.chosen):
        return None
    times = timeline.values[rows].astype("M8[s]")
    gaps = np.diff(times)
    far = min(
        STRAY_GAP * gaps[MOST_STRAYS:-MOST_STRAYS].max(), gaps[MOST_STRAYS:-MOST_STRAYS].sum()
    )
    sorted_file = np.mean(np.abs(np.diff(rows)) == 1) > 1 - FEW
    for gap in (*range(MOST_STRAYS), *range(len(gaps) - MOST_STRAYS, len(gaps))):
        before, after = times[gap : gap + 2].astype("M8[Y]").astype(int) + 1970
        misplaced = sorted_file and abs(rows[gap + 1] - rows[gap]) > MOST_STRAYS
        if (
            far
            and gaps[gap] > far
            and after > before
            and (misplaced or gaps[gap] > np.timedelta64(360, "D"))
        ):
            early = gap < MOST_STRAYS
            row, others = (gap, f"{before + 1}:") if early else (gap + 1, f":{after - 1}")
            return (
                f"{table.name}, line {table.lines[rows[row]]}: {label(timeline.values[rows[row]])} "
                f"lies far from the other times, which {'start' if early else 'end'} at "
                f"{label(timeline.values[rows[gap + early]])}. Give --where "
                f"year={times[0].astype('M8[Y]')}: if it is right. If its year is mistyped, mend "
                f"it, or give --where year={others} to leave it out."
            )
    return None


def uneven(table: Table, timeline: Timeline, row: int, times: Array, step: Any) -> str:
    """times: sorted and distinct. row: one that is off the step."""
    advice = "Give --time none to take the rows as even steps"
    if timeline.dated:
        gap = np.quantile(np.diff(times.astype("M8[s]")), 1 - FEW, method="lower")
        advice = f"Give --step {_step_for(gap)} to average them"
    return (
        f"{table.name}, line {table.lines[row]}: the times are irregular. "
        f"{label(timeline.values[row])} is one of many that are off the commonest step, "
        f"{duration(step)}. {advice}."
    )


def _step_for(gap: np.timedelta64) -> str:
    """The shortest that spans a gap."""
    shares = {name: step.astype("m8[s]") / gap.astype("m8[s]") for name, step in STEPS.items()}
    return next((name for name, share in shares.items() if share >= 1 - SLACK), "year")
