"""From a table to training and held-out rows: the path that every fitted model shares."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nlsp_cli.config.uncertainty import bounds_of
from nlsp_cli.core import Array
from nlsp_cli.datasets import selection
from nlsp_cli.datasets.gaps import MOST_DROPPED
from nlsp_cli.datasets.generated import Generator, generator_of
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.datasets.readout import Source, coded_missing, complete_rows
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.schema import Schema, settled
from nlsp_cli.datasets.sources import open_data, open_like
from nlsp_cli.datasets.table.account import Account
from nlsp_cli.datasets.table.groups import Groups
from nlsp_cli.datasets.table.predictors import fit_schema
from nlsp_cli.datasets.table.roles import Roles, target_column
from nlsp_cli.datasets.table.splitting import Split, split_rows
from nlsp_cli.datasets.time.timeline import Timeline
from nlsp_cli.errors import InputError
from nlsp_cli.inputs.categories import level_numbers
from nlsp_cli.inputs.predictor import Rows, matching, require_numbers
from nlsp_cli.reading.table import Table

FEWEST_ROWS = 3
FOLDS = 5
FRESH_TEST_ROWS = 2_000
# A limit: folds are tested until they hold this many rows, as more would hardly move a score.
ENOUGH_TESTED = 50_000
FRESH_STREAM = 3  # of random numbers, apart from those of the training rows


@dataclass(frozen=True)
class Part:
    """Some rows, with their place in the file."""

    sample: Sample
    rows: Array  # among the table's rows, from 1
    lines: Array
    times: Array | None
    forecasts: Array | None  # (N, M), the members of --ensemble

    def __getitem__(self, rows: Array) -> "Part":
        times, forecasts = (a if a is None else a[rows] for a in (self.times, self.forecasts))
        return Part(self.sample[rows], self.rows[rows], self.lines[rows], times, forecasts)


@dataclass(frozen=True)
class Dataset:
    """With `folds`, the model is fitted to every row, and `test` holds rows of `train` again."""

    schema: Schema
    train: Part
    test: Part
    training_rows: Rows  # from which each fold's inputs are made afresh
    source: Source
    generator: Generator | None = None  # where the truth is known
    folds: Array | None = None  # (N,), of the training rows
    tested_folds: tuple[int, ...] = ()

    @property
    def has_test(self) -> bool:
        return bool(len(self.test.rows))

    @property
    def scored(self) -> Part:
        """The held-out rows, or the training rows if there are none."""
        return self.test if self.has_test else self.train

    @property
    def scored_name(self) -> str:
        return "held-out" if self.has_test else "training"

    @property
    def tested(self) -> Array:
        """(N,): a mask of the training rows that `test` holds too."""
        if self.folds is None:
            return np.zeros(len(self.train.rows), bool)
        return np.isin(self.folds, self.tested_folds)

    @property
    def fewest_fitted(self) -> int:
        """How many rows the smallest of the fits has."""
        return len(self.train.rows) - (0 if self.folds is None else np.bincount(self.folds).max())

    @cached_property
    def held_out(self) -> list[tuple[Array, Sample]]:
        """Each tested fold's places in `scored`, and its rows, with inputs fitted to the others."""
        if self.folds is None:
            return [(np.arange(len(self.scored.rows)), self.scored.sample)]
        masks = (self.folds == fold for fold in self.tested_folds)
        return [
            (np.flatnonzero(held[self.tested]), self.fitted_without(held)[held]) for held in masks
        ]

    def fitted_without(self, held: Array) -> Sample:
        """All the training rows, with inputs that know nothing of those in the mask `held`."""
        sample, key = self.train.sample, np.packbits(held).tobytes()
        if key not in self._schemas:
            self._schemas[key] = self.schema.refitted(
                self.training_rows[~held], sample.encoded[~held]
            )
        schema = self._schemas[key]
        if schema is self.schema:
            return sample
        return replace(sample, inputs=schema.encode(self.training_rows))

    @cached_property
    def _schemas(self) -> dict[bytes, Schema]:
        """Those of the folds, kept since every model asks for the same."""
        return {}

    def in_folds(self, folds: Array, enough: float = np.inf) -> "Dataset":
        """With its training rows tested out of folds (N,): the last that hold `enough` rows."""
        numbers, sizes = np.unique(folds, return_counts=True)
        later = sizes[::-1].cumsum()[::-1] - sizes
        tested = numbers[later < enough]
        test = self.train if len(tested) == len(numbers) else self.train[np.isin(folds, tested)]
        return replace(self, test=test, folds=folds, tested_folds=tuple(tested.tolist()))


def load(
    params: TableParams,
    *,
    fewest: int = FEWEST_ROWS,
    classification: bool = True,
    folds: int | None = None,
) -> Dataset:
    """Read a table, choose its columns, and deal its rows into folds or split them as asked.

    Parameters:
        fewest: how many training rows the method needs.
        classification: whether the method can predict classes.
        folds: how many to deal. If that is given, a generated set is dealt too, and not tested on
            a new draw.
    """
    table = open_data(params)
    target = target_column(table, params, classification)
    _require_rows(len(table), fewest, f"{table.name} has {len(table)}")
    roles = Roles.of(table, params, target)
    rows, used, fill = _usable_rows(table, params, roles)
    _require_rows(len(rows), fewest, used)

    fresh = None if folds else _fresh_table(table, params, roles)
    other = None
    if params.test_data:
        other = open_like(params.test_data, params, Schema("", (), (), reading=settled(table)))
    fraction = 0 if fresh or params.test_data else params.test_fraction
    split = split_rows(table, params, roles, rows, fraction, folds or FOLDS, other)
    _require_rows(len(split.training), fewest, f"{used}, {len(split.held):,} of them held out")
    selection.require_variation(roles.target.values[split.training], roles.target.name)

    if fill:
        roles = roles.with_values_in(split.training)
    if split.groups and split.groups.column in roles.inferred:
        roles = roles.without([split.groups.column], "group")
    schema, source = fit_schema(table, params, roles, split, fill)
    train = _part(replace(source, numbers=split.training), schema, roles.timeline, split)
    units = train.sample.unit_count - (split.folds is not None)
    if split.groups and units < min(fewest, FEWEST_ROWS):
        raise InputError(
            f"Too few groups: rows that {split.groups.shared} stay together, which leaves "
            f"{units} to train on. Name another column with --group, or none."
        )
    bounds = bounds_of(params.bounds)
    sample = replace(train.sample, allow_negative=params.allow_negative, bounds=bounds)
    train = replace(train, sample=sample)
    other = other or fresh
    if other is None:
        test = _part(replace(source, numbers=split.held), schema, roles.timeline, split)
    else:
        test = _other_part(other, schema, split)
    test = replace(test, sample=replace(test.sample, bounds=bounds))

    generator = generator_of(params)
    if generator and (schema.classes or (schema.target, *schema.terms) != ("y", *generator.names)):
        generator = None  # its truth is that of other columns
    dealt = split.folds if units >= FEWEST_ROWS else None
    account = Account(table, other, roles, split, schema, train.sample, test.sample, dealt)
    rows_of_train = replace(source, numbers=train.rows - 1)
    data = Dataset(schema, train, test, rows_of_train, account.source(used), generator)
    return data if dealt is None else data.in_folds(dealt, np.inf if folds else ENOUGH_TESTED)


def _usable_rows(table: Table, params: TableParams, roles: Roles) -> tuple[Array, str, bool]:
    """The rows' numbers, a phrase on those dropped, and whether predictors are to be filled."""
    timed = roles.timeline.present if roles.timeline and params.order != "shuffled" else None
    lacked = roles.measurements + roles.categories * (params.gaps == "drop")
    complete, used = complete_rows(table, roles.needed + lacked, timed)
    known, used_if_filled = complete_rows(table, roles.needed, timed)
    many = np.sum(known & ~complete) > MOST_DROPPED * known.sum()
    if params.gaps == "fill" or (params.gaps == "auto" and many):
        return np.flatnonzero(known), used_if_filled + coded_missing(roles.predictors), True
    others = roles.members + roles.categories * (params.gaps != "drop")
    return np.flatnonzero(complete), used + coded_missing(others), False


def _fresh_table(table: Table, params: TableParams, roles: Roles) -> Table | None:
    """A new draw of a generated set, to hold out when nothing else is asked for."""
    generator = generator_of(params)
    asked = params.test_fraction is not None or params.split_column or params.test_data
    if not generator or asked or roles.timeline or params.order == "time":
        return None
    rng = np.random.default_rng([params.seed, FRESH_STREAM])
    return generator.table(table.name, FRESH_TEST_ROWS, rng)


def _require_rows(count: int, fewest: int, context: str) -> None:
    if count < fewest:
        raise InputError(f"Too few rows: this needs at least {fewest} to train on. {context}.")


def _other_part(table: Table, schema: Schema, split: Split) -> Part:
    """All the rows of another table, in time and in groups as the training rows are."""
    rows, timeline, groups = np.arange(len(table)), schema.timeline(table), None
    if split.groups and split.groups.column and (label := table.named(split.groups.column)):
        groups = Groups.by_column(label, rows)
    elif split.groups and timeline:
        groups = Groups.by_time(timeline, rows)
    if timeline:
        rows = np.argsort(timeline.values, kind="stable")[: timeline.present.sum()]
    own = replace(split, groups=groups, group_of_row=groups.numbers if groups else None)
    return _part(schema.rows(table, rows, "--test-data"), schema, timeline, own)


def _part(source: Rows, schema: Schema, timeline: Timeline | None, split: Split) -> Part:
    """Those of the rows that have a known target and every input."""
    table, rows = source.table, source.numbers
    target = matching(table, schema.target, "--test-data")
    if schema.classes:
        targets = level_numbers(target, schema.classes)[rows]
    else:
        targets = require_numbers(target, table, "--test-data").values[rows]
    inputs = schema.encode(source)
    usable = ~(np.isnan(targets) | np.isnan(inputs).any(axis=1))
    if schema.ensemble:
        usable &= ~np.isnan(schema.ensemble.forecasts(source)[:, 0])
    if not usable.all():
        inputs, targets, rows = inputs[usable], targets[usable], rows[usable]
    times = timeline.values[rows] if timeline else None
    places = split.groups.places if split.groups else None
    sample = Sample(
        inputs,
        targets.astype(int) if schema.classes else targets,
        len(schema.classes),
        split.ordered,
        groups=None if split.group_of_row is None else split.group_of_row[rows],
        times=None if times is None or np.isnan(times).any() else times,
        places=None if places is None else places[rows],
    )
    forecasts = schema.ensemble.forecasts(source[usable]) if schema.ensemble else None
    return Part(sample, rows + 1, table.lines[rows], times, forecasts)
