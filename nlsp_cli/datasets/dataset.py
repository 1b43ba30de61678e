"""From a table to training and held-out rows: the path that every fitted model shares."""

from dataclasses import dataclass, replace

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.scaling import is_constant
from nlsp_cli.datasets import selection
from nlsp_cli.datasets.generated import Generator, generator_of
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.datasets.readout import Source, complete_rows
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.selection import Predictor, Schema
from nlsp_cli.datasets.sources import open_data
from nlsp_cli.datasets.splitting import Split, split_rows
from nlsp_cli.datasets.time_columns import find_time
from nlsp_cli.datasets.time_values import timeline_of
from nlsp_cli.datasets.timeline import Timeline
from nlsp_cli.errors import InputError, listed
from nlsp_cli.reading.reader import read_table
from nlsp_cli.reading.table import Column, Table, folded

FEWEST_ROWS = 3
MOST_CLASSES = 100
FRESH_TEST_ROWS = 2_000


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
    excluded = selection.excluded_names(table, params)
    found = find_time(table, params, {target.name, *excluded})
    timeline = found.timeline
    marker = [table.column(params.split_column, "--split-column")] if params.split_column else []
    reserved = (*(timeline.columns if timeline else ()), *(column.name for column in marker))
    columns, left_out = selection.predictors_of(table, params, target, reserved)
    timed = timeline.present if timeline and params.order != "shuffled" else None
    complete, used = complete_rows(table, [target, *columns, *marker], timed)
    rows = _in_order(complete, timeline)
    _require_rows(len(rows), fewest, used)

    other = _test_table(params, table, timeline, usual_fraction)
    fraction = usual_fraction if params.test_fraction is None else params.test_fraction
    split = split_rows(table, params, target, timeline, rows, 0 if other else fraction)
    _require_rows(len(split.training), fewest, f"{used}, {len(split.held):,} of them held out")
    selection.require_variation(target.values[split.training], target.name)

    schema = _schema(table, params, target, columns, split)
    train = _part(table, schema, split.training, timeline, split.ordered)
    train = replace(train, sample=replace(train.sample, allow_negative=params.allow_negative))
    test_timeline = _same_time(other, timeline) if other else timeline
    test_rows = _in_order(np.ones(len(other), bool), test_timeline) if other else split.held
    test = _part(other or table, schema, test_rows, test_timeline, split.ordered)

    span = f"; {timeline[rows].span()}" if timeline else ""
    passed_over = listed((f"{name} ({why})" for name, why in left_out.items()), 6)
    lines = [
        f"{used}{span}; {split.order_phrase}; {len(train.rows):,} train, {len(test.rows):,} test.",
        f"Target: {target.name}. Predictors: {listed(column.name for column in columns)}."
        + f" Left out: {passed_over}." * bool(left_out),
    ]
    warnings = _warnings(schema, train, test, len(test_rows))
    # A `year` that repeats is an ordinary column; dates that repeat or cannot be read are not.
    if found.rejection and any(
        column.kind == "date" or "date" in folded(column.name) for column in table.columns
    ):
        warnings.append(f"No time column was taken. {found.rejection}")
    source = Source(
        lines, table.checksum, table.seconds + (other.seconds if other else 0), warnings
    )
    generator = generator_of(params)
    truth_known = (
        generator and (target.name, *schema.terms) == ("y", *generator.names) and not schema.classes
    )
    return Dataset(schema, train, test, source, generator if truth_known else None)


def _test_table(
    params: TableParams, table: Table, timeline: Timeline | None, usual_fraction: float
) -> Table | None:
    """Held-out rows from elsewhere: another file, or a fresh draw of a generated set."""
    if params.test_data:
        codes = selection.codes_by_name(table, params.missing)
        return read_table(params.test_data, params.model_copy(update={"missing": []}), codes)
    generator = generator_of(params)
    unsplit = params.test_fraction is None and not params.split_column and usual_fraction > 0
    if generator and unsplit and not timeline and params.order != "time":
        return generator.table(table.name, FRESH_TEST_ROWS, np.random.default_rng([params.seed, 3]))
    return None


def _schema(
    table: Table, params: TableParams, target: Column, columns: list[Column], split: Split
) -> Schema:
    classes = (
        selection.levels_in(target, np.r_[split.training, split.held])
        if target.kind == "text"
        else ()
    )
    predictors = tuple(Predictor.of(column, split.training) for column in columns)
    return Schema(target.name, classes, predictors, selection.codes_by_name(table, params.missing))


def _warnings(schema: Schema, train: Part, test: Part, held_out: int) -> list[str]:
    warnings = []
    if lost := held_out - len(test.rows):
        warnings.append(
            f"{lost:,} of the held-out rows are not scored: they lack a value, or have a category "
            "that the training rows do not."
        )
    if schema.classes and len(unseen := np.setdiff1d(test.sample.targets, train.sample.targets)):
        warnings.append(
            f"No training row has the class {listed(schema.classes[n] for n in unseen)}, so it is "
            "never predicted."
        )
    if is_constant(train.sample.inputs).all():
        warnings.append("No predictor varies in the training rows, so nothing can be learnt.")
    return warnings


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


def _same_time(table: Table, timeline: Timeline | None) -> Timeline | None:
    columns = [
        column for name in (timeline.columns if timeline else ()) if (column := table.named(name))
    ]
    if timeline is None or len(columns) < len(timeline.columns):
        return None
    return timeline_of(table, columns)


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
    times = timeline.values[rows] if timeline else None
    if times is not None and not np.isnan(times).any():
        sample = replace(sample, times=times)
    return Part(sample, rows + 1, table.lines[rows], times)
