"""The one step that lays a table's rows on their calendar, and says what it did or must ask."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.selection import is_counter, why_not_predictor
from nlsp_cli.datasets.time import questions
from nlsp_cli.datasets.time.spacing import Spacing, nearest
from nlsp_cli.datasets.time.summer_time import HOUR, with_summer_time
from nlsp_cli.datasets.time.timeline import (
    FEW,
    SLACK,
    STEPS,
    Calendar,
    Timeline,
    coarsest,
    duration,
)
from nlsp_cli.errors import InputError, listed
from nlsp_cli.phrases import counted
from nlsp_cli.reading.table import Table, folded

MOST_STEPS = 10_000_000  # a limit
NO_ROWS = np.empty(0, int)


@dataclass(frozen=True)
class FoundTime:
    """A table's times, rounded to their step, and the rows that a series is made of."""

    table: Table
    timeline: Timeline = field(default_factory=lambda: Timeline(NO_ROWS))  # empty if it has none
    rejection: str | None = None  # why a likely column was not taken
    doubt: str | None = None  # a question for every command
    repeat: str | None = None  # a question for a series: times repeat, as with several stations
    stations: bool = False  # whether a column tells apart the rows whose times repeat
    uneven: str | None = None  # for a series too: more than a few times are off the step
    notes: tuple[str, ...] = ()  # what was done to the times
    series_notes: tuple[str, ...] = ()  # and what a series does besides
    spacing: Spacing | None = None  # None with fewer than two times
    rows: Array = field(default_factory=NO_ROWS.copy)  # in order, less those set aside
    places: Array = field(default_factory=NO_ROWS.copy)  # their steps, from the spacing's origin

    @cached_property
    def calendar(self) -> Calendar:
        """With a place for each of `rows`."""
        table, timeline, spacing = self.table, self.timeline, self.spacing
        if problem := self.rejection or self.doubt or self.uneven:
            raise InputError(problem)
        if not spacing:
            raise InputError(f"{table.name} has too few rows for a series: {len(table)}.")
        if self.places[-1] - self.places[0] > MOST_STEPS:
            raise InputError(
                f"{table.name} spans {timeline.span()} in steps of {duration(spacing.step)}, past "
                f"the limit of {MOST_STEPS:,} steps. Is one time wrong?"
            )
        start = spacing.origin + self.places[0] * spacing.step
        calendar = Calendar.of(
            start, spacing.step, self.places - self.places[0], timeline[self.rows]
        )
        by_month = calendar.dated and "month" in map(folded, table.chosen)
        return calendar.in_months_of(calendar.places) if by_month else calendar


def lay_out(table: Table, timeline: Timeline, clock_known: bool = False) -> FoundTime:
    """Each row goes to its nearest step. Where rows meet, a measured one wins, and then the nearer.

    The step is that of the rows with a measurement. The others stay only on a step that is free.
    clock_known: whether it is settled that the timeline's offsets, or their lack, are to be used.
    """
    rows = np.flatnonzero(timeline.present)
    rows = rows[np.argsort(timeline.elapsed[rows], kind="stable")]
    times = timeline.elapsed[rows]
    if len(rows) < 2 or times[0] == times[-1]:
        return _repeated(FoundTime(table, timeline), np.c_[rows[:-1], rows[1:]])
    measured = _measured(table, timeline, rows)
    distinct = _distinct(times[measured])
    spacing = Spacing.by(STEPS[table.step], times[0]) if table.step else Spacing.of(distinct)
    places, misses = spacing.locate(times)
    near = np.abs(misses) <= SLACK
    if timeline.offsets is not None:
        if not clock_known and (table.step or _by_wall_clock(timeline[rows], spacing)):
            return lay_out(table, replace(timeline, offsets=None), clock_known=True)
    elif not clock_known and spacing.clocked and spacing.step <= HOUR:
        steps = spacing.origin + places[near] * spacing.step
        if changing := with_summer_time(timeline, rows[near], steps, spacing.step):
            found = lay_out(table, changing, clock_known=True)
            note = "The clock repeats an hour when summer time ends, and both are kept."
            return replace(found, notes=(note, *found.notes))

    kept = nearest(places, np.abs(misses) + ~measured) & (measured | near)
    # Rows at the very same time stay, as stations do, unless one is a copy of the other.
    winners = np.maximum.accumulate(np.where(kept, np.arange(len(rows)), 0))
    twins = np.flatnonzero(~kept & measured & (times == times[winners]))
    pairs = rows[np.c_[winners[twins], twins]]
    copies = _are_copies(table, timeline, pairs)
    kept[twins[~copies]] = True
    doubt = questions.stray(table, timeline, rows[measured]) if timeline.dated else None
    found = _repeated(FoundTime(table, timeline, doubt=doubt, spacing=spacing), pairs[~copies])

    off = ~kept & measured
    off[twins] = False
    odd = rows[off | (measured & ~near)]
    if len(odd) and spacing.irregular(distinct) > FEW * len(distinct):
        uneven = questions.uneven(table, timeline, odd[0], distinct, spacing.step)
        return replace(found, uneven=uneven)
    aside = {
        "without a measurement": rows[~kept & ~measured],
        "off the step": rows[off],
        "given twice": pairs[copies, 1],
    }
    notes = tuple(
        f"The series leaves out {counted(len(left), 'row')} {why} "
        f"(line{'s' * (len(left) > 1)} {listed(np.sort(table.lines[left]), 5)})."
        for why, left in aside.items()
        if len(left)
    )
    found = replace(found, series_notes=notes, rows=rows[kept], places=places[kept])
    return _rounded(found, spacing) if spacing.lag or misses[kept].any() else found


def _repeated(found: FoundTime, pairs: Array) -> FoundTime:
    """With the question about any pairs of rows (N, 2) that share a time."""
    table, timeline = found.table, found.timeline
    if not len(pairs):
        return found
    station = questions.station_column(table, pairs)
    step = found.spacing.step if found.spacing else HOUR
    repeat = questions.repeat(table, timeline, pairs[0], station, step)
    doubt = found.doubt or (None if station else questions.two_tables(table, timeline, pairs))
    return replace(found, repeat=repeat, doubt=doubt, stations=bool(station))


def _rounded(found: FoundTime, spacing: Spacing) -> FoundTime:
    """With times of day on their steps. A date stays as it is written, outside a series."""
    timeline, moves = found.timeline, spacing.origin + found.places * spacing.step
    moves = moves - timeline.elapsed[found.rows].astype(spacing.unit)
    count, most = int(np.count_nonzero(moves)), duration(np.abs(moves).max())
    step = duration(spacing.step)
    note = f"Rounded to the step of {step}: {counted(count, 'time')}, by at most {most}."
    if not spacing.clocked:
        return replace(found, series_notes=(note, *found.series_notes))
    values = timeline.values.astype("M8[s]")
    values[found.rows] += moves
    return replace(found, timeline=replace(timeline, values=coarsest(values)), notes=(note,))


def _distinct(times: Array) -> Array:
    return times[np.r_[True, times[1:] != times[:-1]]]


def _by_wall_clock(timeline: Timeline, spacing: Spacing) -> bool:
    """Whether readings follow the clock that summer time moves, and not the time that passes."""
    if not spacing.clocked or spacing.step <= HOUR:
        return not spacing.clocked

    def misfit(times: Array) -> tuple[int, float]:
        spacing = Spacing.of(times)
        return spacing.irregular(times), np.abs(spacing.locate(times)[1]).sum()

    wall, elapsed = np.unique(timeline.values), _distinct(timeline.elapsed)
    return len(wall) == len(elapsed) and misfit(wall) <= misfit(elapsed)


def _measured(table: Table, timeline: Timeline, rows: Array) -> Array:
    """A mask of those of the rows that hold a measurement; all of them, if hardly any does."""
    numbers = (c for c in table.columns if c.kind == "number" and c.name not in timeline.columns)
    measured = np.zeros(len(table), bool)
    for column in numbers:
        if not measured.all() and why_not_predictor(column) in (None, "mostly empty"):
            measured |= column.present
    times = timeline.elapsed[rows[measured[rows]]]
    return measured[rows] | (not len(times) or times[0] == times[-1])


def _are_copies(table: Table, timeline: Timeline, pairs: Array) -> Array:
    """A mask of the pairs of rows (N, 2) that differ in nothing but a counter."""
    same = np.ones(len(pairs), bool)
    for column in table.columns:
        if same.any() and column.name not in timeline.columns and not is_counter(column):
            one, other = column.values[pairs.T]
            same &= (one == other) | (np.isnan(one) & np.isnan(other))
    return same
