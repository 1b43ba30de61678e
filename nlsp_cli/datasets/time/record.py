"""Columns laid out on their calendar, with NaN in the gaps, for the time-series commands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets import selection
from nlsp_cli.datasets.options import SeriesParams
from nlsp_cli.datasets.readout import Source, coded_missing, complete_rows, source_of
from nlsp_cli.datasets.schema import Schema, settled
from nlsp_cli.datasets.sources import open_data
from nlsp_cli.datasets.time.columns import counted_steps, find_time
from nlsp_cli.datasets.time.laying import lay_out
from nlsp_cli.datasets.time.timeline import YEAR_SECONDS, Calendar, Timeline, label
from nlsp_cli.errors import InputError, listed
from nlsp_cli.inputs.kinds import predictor_of
from nlsp_cli.inputs.predictor import Predictor, Rows, matching, require_numbers
from nlsp_cli.reading.options import Reading
from nlsp_cli.reading.table import Column, Table

FEWEST_VALUES = 5
SHEET_YEARS = ("1700", "1920", "1979")  # first, last for training, last for testing


@dataclass(frozen=True)
class Record:
    table: Table
    timeline: Timeline
    calendar: Calendar
    rows: Array  # those on the calendar, in order
    laid: Array  # (N,), a mask of those that have a place there, even if `complete_in` drops them
    notes: tuple[str, ...] = ()  # on how they were laid there

    @classmethod
    def of(cls, table: Table, options: Reading, needs_time: bool) -> "Record":
        """Without a time column the rows are taken as even steps, if the command allows that."""
        found = find_time(table, options)
        if problem := found.rejection or found.doubt or found.repeat:
            raise InputError(problem)
        found = found if found.timeline else lay_out(table, counted_steps(table, options))
        if needs_time and not found.timeline.columns:
            raise InputError(
                f"{table.name} has no time column, and this command follows the calendar. "
                "Name one with --time: a column of dates, or several such as year,month,day."
            )
        notes = (*found.notes, *found.series_notes)
        laid = np.bincount(found.rows, minlength=len(table)) > 0
        return cls(table, found.timeline, found.calendar, found.rows, laid, notes)

    def complete_in(self, columns: list[Column]) -> "Record":
        """With only the rows that have all these values. The other steps become gaps."""
        kept = np.all([column.present[self.rows] for column in columns], axis=0)
        if not kept.any():
            names = listed(column.name for column in columns)
            raise InputError(f"--gaps drop leaves no row of {self.table.name} with all of {names}.")
        calendar = replace(self.calendar, places=self.calendar.places[kept])
        return replace(self, calendar=calendar, rows=self.rows[kept])

    def on_calendar(self, column: Column, flag: str) -> Array:
        values = np.full(len(self.calendar), np.nan)
        values[self.calendar.places] = require_numbers(column, self.table, flag).values[self.rows]
        return values

    def as_known(self, predictor: Predictor) -> Array:
        """A predictor's terms, each at the step by whose end it is known. -> (T, terms)."""
        delay = matching(self.table, predictor.name, "--data").delay
        known = np.full((len(self.calendar) + delay, len(predictor.terms)), np.nan)
        known[self.calendar.places + delay] = predictor.encode(Rows(self.table, self.rows))
        return known[: len(self.calendar)]

    def measurements(self) -> list[Column]:
        """The numeric columns other than the time, counters and constants."""
        others = (c for c in self.table.columns if c.name not in self.timeline.columns)
        return [c for c in others if c.kind == "number" and not selection.why_not_predictor(c)]

    def source(
        self, columns: list[Column], roles: str, targeted: bool = True, filled: bool = False
    ) -> Source:
        """`columns` are those that are used. If `targeted`, the last is the target; if not, a
        row needs any one of them.

        filled: a row needs only the target, since gaps in the other columns are filled.
        """
        needed, optional = (columns[-1:], columns[:-1]) if filled else (columns, [])
        if not targeted and len(columns) > 1:
            some = np.any([column.present for column in columns], axis=0)
            needed = [Column("every column", "number", np.where(some, 0, np.nan))]
            optional = columns
        rest = self.laid | ~self.timeline.present  # those that are set aside have their own line
        table = replace(self.table, lines=self.table.lines[rest])
        complete, used = complete_rows(table, [c.take(rest) for c in needed], self.laid[rest])
        used += coded_missing(optional)
        calendar, order = self.calendar, "no time column, so rows are taken as even steps in time"
        if self.timeline.columns:
            span = self.timeline[self.laid].span()
            order = f"{span}, ordered in time, one row each {calendar.step_name}"
        if calendar.skips_days:
            days = round(YEAR_SECONDS / calendar.step_seconds)
            week = f"{calendar.weekdays.count('1')}-day week"
            order += f" of a {days}-day year" if calendar.lacking else f" of a {week}"
        if (absent := len(calendar) - np.count_nonzero(self.laid)) > 0:
            order += f", {absent:,} absent"
        if self.timeline.padding:
            order += f"; {self.timeline.padding:,} of the rows are for dates that do not exist"
        names = [column.name for column in columns]
        target = names.pop() if targeted else None
        others = (c for c in self.table.columns if c.name not in {target, *names})
        left_out = {
            c.name: "time" if c.name in self.timeline.columns else selection.why_not_predictor(c)
            for c in others
        }
        return source_of(
            self.table,
            [f"{used}; {order}.", roles, *self.notes],
            target=target,
            predictors=names,
            rows_used=int(complete.sum()),
            left_out={name: why for name, why in left_out.items() if why},
        )


@dataclass(frozen=True)
class Series:
    """One column, split into training steps [0, train_end) and test steps up to test_end."""

    name: str
    values: Array
    calendar: Calendar
    train_end: int
    test_end: int
    source: Source
    schema: Schema

    @cached_property
    def variance(self) -> float:
        """What errors are divided by: the variance (ddof 1) up to the end of the test period."""
        return float(np.nanvar(self.values[: self.test_end], ddof=1))

    def period(self, first: int, end: int) -> str:
        return f"{label(self.calendar.times[first])} to {label(self.calendar.times[end - 1])}"


def load_series(params: SeriesParams, sheet_split: bool) -> Series:
    """By default the last fifth is tested; with `sheet_split`, 1921-1979 if the record has them."""
    return series_of(Record.of(open_data(params), params, needs_time=False), params, sheet_split)


def series_column(record: Record, params: SeriesParams) -> Column:
    return selection.target_of(record.table, params) or _only_series(record)


def series_of(
    record: Record,
    params: SeriesParams,
    sheet_split: bool,
    columns: Sequence[Column] = (),
    filled: bool = False,
) -> Series:
    """`columns` are its predictors. Unless they are `filled`, a row needs them all."""
    table, calendar = record.table, record.calendar
    target = series_column(record, params)
    values = record.on_calendar(target, "--target")
    train_end, test_end = _split(values, calendar, params, sheet_split)
    training = values[:train_end]
    selection.require_variation(training[np.isfinite(training)], target.name)
    edges = (label(calendar.times[end - 1]) for end in (train_end, test_end))
    roles = "Target: {}. Training to {}, testing to {}.".format(target.name, *edges)
    source = record.source([*columns, target], roles, filled=filled)
    rows = record.rows[calendar.places < train_end]
    predictors = tuple(predictor_of(column, Rows(table, rows)) for column in columns)
    schema = Schema(target.name, (), predictors, reading=settled(table))
    return Series(target.name, values, calendar, train_end, test_end, source, schema)


def _split(
    values: Array, calendar: Calendar, params: SeriesParams, sheet_split: bool
) -> tuple[int, int]:
    """Where training and testing end, in steps."""
    first, last = label(calendar.times[0]), label(calendar.times[-1])
    train_end = calendar.count_until(params.train_end, "--train-end") if params.train_end else None
    test_end = (
        calendar.count_until(params.test_end, "--test-end") if params.test_end else len(values)
    )
    covers_sheet = first <= SHEET_YEARS[0] and last >= SHEET_YEARS[2]
    if sheet_split and calendar.step_name == "year" and covers_sheet:
        sheet_train, sheet_test = (calendar.count_until(year, "") for year in SHEET_YEARS[1:])
        if not params.test_end and (train_end or 0) < sheet_test:
            test_end = sheet_test
        if train_end is None and test_end > sheet_train:
            train_end = sheet_train

    present = np.flatnonzero(np.isfinite(values[:test_end]))
    span = f"the record runs from {first} to {last}"
    if params.test_end:
        span += f", and --test-end is {params.test_end}"
    if len(present) < FEWEST_VALUES:
        raise InputError(
            f"Too few rows: {len(present)} values, where {FEWEST_VALUES} are needed; {span}."
        )
    usual_end, test_end = int(present[len(present) * 4 // 5]), int(present[-1]) + 1
    if train_end is None:
        return usual_end, test_end
    if not present[1] < train_end <= present[-1]:
        raise InputError(
            f"--train-end {params.train_end or SHEET_YEARS[1]} leaves nothing to "
            f"{'test' if train_end > present[1] else 'train'} on: {span}. "
            f"Try --train-end {label(calendar.times[usual_end - 1])}."
        )
    return train_end, test_end


def _only_series(record: Record) -> Column:
    """The one column that can be meant, or the first after the time in a file without names."""
    table, time = record.table, record.timeline.columns
    numbers = [c for c in table.columns if c.kind == "number" and c.name not in time]
    columns = record.measurements() or numbers
    if len(columns) == 1 or (columns and not table.has_header and len(time) == 1):
        return columns[0]
    raise selection.no_target(table, time)
