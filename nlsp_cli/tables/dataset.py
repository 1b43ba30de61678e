"""From a table to training and held-out rows: the path that every fitted model shares."""

from dataclasses import dataclass, replace

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.serial import is_grouped, is_serial
from nlsp_cli.errors import InputError, listed
from nlsp_cli.models.base import Sample
from nlsp_cli.tables import selection
from nlsp_cli.tables.generated import GENERATORS, Generator
from nlsp_cli.tables.options import TableParams
from nlsp_cli.tables.reader import open_data, read_table
from nlsp_cli.tables.readout import Source, complete_rows
from nlsp_cli.tables.selection import Predictor, Schema
from nlsp_cli.tables.table import Column, Table, folded
from nlsp_cli.tables.time_columns import find_time, timeline_of
from nlsp_cli.tables.timeline import Timeline

FEWEST_ROWS = 3
MOST_CLASSES = 100
FRESH_TEST_ROWS = 2_000
TRAINING_MARKS = {"t", "true", "1", "train", "training", "yes", "y"}
TEST_MARKS = {"f", "false", "0", "test", "testing", "no", "n", "valid", "validation"}


@dataclass(frozen=True)
class Part:
    """Some rows, with their place in the file."""

    sample: Sample
    rows: Array  # among the table's rows, from 1
    lines: Array
    times: Array | None


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    train: Part
    test: Part
    source: Source
    generator: Generator | None = None  # where the truth is known
    noise: float = 0.0


def load(
    params: TableParams,
    *,
    fewest: int = FEWEST_ROWS,
    classification: bool = True,
    usual_fraction: float = 0.2,
) -> Dataset:
    """Read, choose columns and split. `fewest` is how many training rows the method needs."""
    table = open_data(params)
    target = _target(table, params, classification)
    _require_rows(len(table), fewest, f"{table.name} has {len(table)}")
    found = find_time(table, params)
    timeline = found.timeline
    if timeline and not params.time and target.name in timeline.columns:
        timeline = None
    split = [table.column(params.split_column, "--split-column")] if params.split_column else []
    reserved = (*(timeline.columns if timeline else ()), *(column.name for column in split))
    columns, left_out = selection.predictors_of(table, params, target, reserved)
    complete, used = complete_rows(
        table, [target, *columns, *split], timeline.present if timeline else None
    )
    rows = _in_order(complete, timeline)
    _require_rows(len(rows), fewest, used)
    ordered, order_phrase = _order(table, params, target, timeline, rows)

    generator = GENERATORS.get(params.data.lower())
    fresh = generator and usual_fraction and not ordered and params.test_fraction is None
    if split:
        held = _marked_held(split[0], table, rows)
    elif params.test_data or fresh:
        held = np.zeros(len(rows), bool)
    else:
        fraction = usual_fraction if params.test_fraction is None else params.test_fraction
        whole = Sample(rows, target.values[rows], 0, ordered)
        if target.kind == "text":  # numbered by appearance, so that their names play no part
            whole = _sample(
                table, Schema(target.name, selection.levels_in(target, rows), ()), rows, ordered
            )
        held = whole.hold_out(fraction, np.random.default_rng([params.seed, 2]))
    training = rows[~held]
    _require_rows(len(training), fewest, f"{used}, {held.sum():,} of them held out")
    selection.require_variation(target.values[training], target.name)

    classes = (
        selection.levels_in(target, np.r_[training, rows[held]]) if target.kind == "text" else ()
    )
    predictors = tuple(Predictor.of(column, training) for column in columns)
    schema = Schema(
        target.name, classes, predictors, selection.codes_by_name(table, params.missing)
    )
    train = _part(table, schema, training, timeline, ordered)
    noise = (generator.noise if params.noise is None else params.noise) if generator else 0.0
    test_table, test_rows, test_timeline, warnings = table, rows[held], timeline, []
    if params.test_data:
        test_table = read_table(params.test_data, params)
        test_timeline = _same_time(test_table, timeline, params)
        test_rows = _in_order(np.ones(len(test_table), bool), test_timeline)
    elif generator and fresh and not split:
        rng = np.random.default_rng([params.seed, 3])
        test_table = generator.table(table.name, FRESH_TEST_ROWS, noise, rng)
        test_rows, test_timeline = np.arange(FRESH_TEST_ROWS), None
    test = _part(test_table, schema, test_rows, test_timeline, ordered)
    if lost := len(test_rows) - len(test.rows):
        warnings.append(
            f"{lost:,} held-out rows are not scored: they lack a value, or have a category that "
            "the training rows do not."
        )
    if found.rejection and any(column.kind == "date" for column in table.columns):
        warnings.append(f"No time column was taken. {found.rejection}")

    span = f"; {timeline[rows].span()}" if timeline else ""
    passed_over = listed((f"{name} ({why})" for name, why in left_out.items()), 6)
    lines = [
        f"{used}{span}; {order_phrase}; {len(train.rows):,} train, {len(test.rows):,} test.",
        f"Target: {target.name}. Predictors: {listed(column.name for column in columns)}."
        + f" Left out: {passed_over}." * bool(left_out),
    ]
    seconds = table.seconds + (test_table.seconds if params.test_data else 0)
    truth_known = (
        generator and (target.name, *schema.terms) == ("y", *generator.names) and not classes
    )
    source = Source(lines, table.checksum, seconds, warnings)
    return Dataset(schema, train, test, source, generator if truth_known else None, noise)


def _target(table: Table, params: TableParams, classification: bool) -> Column:
    target = selection.target_of(table, params)
    if target is None:
        raise selection.no_target(table)
    if params.task == "regression" or (params.task is None and target.kind != "text"):
        return selection.require_numbers(target, table, "--target")
    if not classification:
        raise InputError(
            f"--target: {target.name!r} holds classes, and this command is for regression. "
            "Choose a numeric target, or use bagging, boosting, ensemble or compare."
        )
    target = target.as_text()
    if len(target.levels) > MOST_CLASSES:
        raise InputError(
            f"--target: {target.name!r} has {len(target.levels):,} classes; the limit is "
            f"{MOST_CLASSES}."
        )
    return target


def _require_rows(count: int, fewest: int, context: str) -> None:
    if count < fewest:
        raise InputError(f"Too few rows: this needs at least {fewest} to train on. {context}.")


def _in_order(mask: Array, timeline: Timeline | None) -> Array:
    rows = np.flatnonzero(mask)
    return rows[np.argsort(timeline.values[rows], kind="stable")] if timeline else rows


def _order(
    table: Table, params: TableParams, target: Column, timeline: Timeline | None, rows: Array
) -> tuple[bool, str]:
    if params.order != "auto":
        ordered, why = params.order == "time", "as asked"
    elif timeline:
        ordered, why = True, f"by {listed(timeline.columns)}"
    else:
        values = target.values[rows]
        others = (np.nan_to_num(c.values[rows]) for c in table.columns if c is not target)
        if target.kind == "text" and not is_grouped(values):
            values = (values == np.bincount(values.astype(int)).argmax()).astype(float)
        ordered = is_serial(values, others)
        why = (
            "the rows are serially correlated"
            if ordered
            else "no time column or serial correlation"
        )
    return ordered, f"{'ordered in time' if ordered else 'shuffled'} ({why})"


def _marked_held(column: Column, table: Table, rows: Array) -> Array:
    text = column.as_text()
    marks = np.array([folded(level) for level in text.levels])[text.values[rows].astype(int)]
    for row in np.flatnonzero(~np.isin(marks, list(TRAINING_MARKS | TEST_MARKS)))[:1]:
        raise InputError(
            f"--split-column: {table.name}, line {table.lines[rows[row]]}, column {column.name!r}: "
            f"{str(marks[row])!r} is none of T, true, 1, train, or F, false, 0, test."
        )
    return ~np.isin(marks, list(TRAINING_MARKS))


def _same_time(table: Table, timeline: Timeline | None, params: TableParams) -> Timeline | None:
    columns = [
        column for name in (timeline.columns if timeline else ()) if (column := table.named(name))
    ]
    if timeline is None or len(columns) < len(timeline.columns):
        return None
    return timeline_of(table, columns, params.date_format)


def _sample(table: Table, schema: Schema, rows: Array, ordered: bool) -> Sample:
    """Classes are still floats here, so that an unknown one can be NaN."""
    target = selection.matching(table, schema.target, "--test-data")
    if schema.classes:
        targets = selection.level_numbers(target, schema.classes)[rows]
    else:
        targets = selection.require_numbers(target, table, "--test-data").values[rows]
    inputs = selection.design(table, list(schema.predictors), rows, "--test-data")
    return Sample(inputs, targets, len(schema.classes), ordered)


def _part(
    table: Table, schema: Schema, rows: Array, timeline: Timeline | None, ordered: bool
) -> Part:
    sample = _sample(table, schema, rows, ordered)
    usable = ~(np.isnan(sample.targets) | np.isnan(sample.inputs).any(axis=1))
    if not usable.all():
        sample, rows = sample[usable], rows[usable]
    if schema.classes:
        sample = replace(sample, targets=sample.targets.astype(int))
    return Part(sample, rows + 1, table.lines[rows], timeline.values[rows] if timeline else None)
