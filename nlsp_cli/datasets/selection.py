"""Which columns are the target and the predictors, and how predictors become numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nlsp_cli.bundled import BUNDLED
from nlsp_cli.core import Array
from nlsp_cli.core.scaling import is_constant
from nlsp_cli.core.stored import stored
from nlsp_cli.datasets.gaps import Filling
from nlsp_cli.datasets.options import DataParams, RelationParams
from nlsp_cli.errors import InputError, listed, suggestion
from nlsp_cli.reading.settled import Settled
from nlsp_cli.reading.table import Column, Table, folded

MOST_LEVELS = 500
MOST_CELLS = 500_000_000
# An index of prices is a measurement, so these names mean a counter only if it goes up by one.
COUNTER_NAME = re.compile(
    r"index|idx|n|num(ber)?|obs(ervation)?|case|sample|record|serial|#|column \d+"
)
IDENTIFIER_NAME = re.compile(r"(.*[ _.])?(id|no|nr)|row(.?(names?|num(ber)?|id))?")
MOSTLY = 0.5
CONSECUTIVE_SHARE = 0.9  # of a counter's steps; the rest are rows that were deleted


def target_of(table: Table, params: DataParams) -> Column | None:
    bundled = BUNDLED.get(params.data.lower())
    name = params.target or (bundled.target if bundled else None)
    return table.column(name, "--target").checked() if name else None


def no_target(table: Table, besides: tuple[str, ...] = ()) -> InputError:
    names = [column.name for column in table.columns if column.name not in besides]
    return InputError(
        f"--target: name the column of {table.name} to predict, one of: {listed(names, 50)}."
    )


def require_numbers(column: Column, table: Table, flag: str) -> Column:
    """The column itself; or for booleans, 0 and 1."""
    if column.boolean and column.kind == "text":
        values = column.by_level([level == "True" for level in column.levels])
        return replace(column, kind="number", values=values, levels=())
    if column.checked().kind != "number":
        holds = {"text": "text", "date": "dates", "empty": "no values"}[column.kind]
        raise InputError(
            f"{flag}: column {column.name!r} of {table.name} holds {holds}, not numbers."
        )
    return column


def require_variation(values: Array, name: str) -> None:
    if is_constant(values):
        raise InputError(
            f"--target: {name!r} is constant in the training rows, so there is nothing to predict."
        )


def is_counter(column: Column) -> bool:
    """Whole numbers that never repeat, under a name that says that they number the rows."""
    values, name = column.values, folded(column.name)
    identifier = IDENTIFIER_NAME.fullmatch(name)
    if not (identifier or COUNTER_NAME.fullmatch(name)) or column.kind != "number":
        return False
    if len(values) < 3 or (values[:100] % 1 != 0).any():
        return False
    steps = np.diff(np.sort(values))
    return bool((steps > 0).all() and (identifier or np.mean(steps == 1) >= CONSECUTIVE_SHARE))


def why_not_predictor(column: Column, rows: Array | slice = slice(None)) -> str | None:
    """Why a column is not among the default predictors. `rows` are those that have a target."""
    if column.aside or is_counter(column):
        return column.aside or "row counter"
    if column.kind != "number" and not column.boolean:
        return column.kind
    present = column.present
    count = np.count_nonzero(present[rows])
    sparse = not count or (count < MOSTLY * len(present[rows]) and not column.joined)
    if column.fault and not (sparse and present.any()):
        return None  # the run then raises the fault, rather than drop a full column
    if sparse:
        return "mostly empty"
    return "constant" if is_constant(column.values[present]) else None


def excluded_names(table: Table, params: RelationParams) -> set[str]:
    return {column.name for column in table.several(params.exclude, "--exclude")}


def chosen_columns(
    table: Table,
    names: Sequence[str] | None,
    excluded: set[str],
    reserved: tuple[str, ...],
    rows: Array | slice = slice(None),
) -> tuple[list[Column], dict[str, str]]:
    """The predictors that are named, or else those that suit; and why each other does not.

    reserved: the columns of the time and the split, which are taken only if they are named.
    rows: those on which a column is judged.
    """
    if names:
        columns, reasons = table.several(names, "--predictors"), {}
    else:
        taken = {*excluded, *reserved}
        columns = [c for c in table.columns if c.name not in taken]
        reasons = {c.name: why for c in columns if (why := why_not_predictor(c, rows))}
    passed_over = {*excluded, *reasons}
    chosen = list({c.name: c for c in columns if c.name not in passed_over}.values())
    for column in chosen:
        if column.checked().kind != "text":
            require_numbers(column, table, "--predictors")
    return chosen, reasons


def predictors_of(
    table: Table, params: RelationParams, target: Column, reserved: tuple[str, ...]
) -> tuple[list[Column], dict[str, str]]:
    """`chosen_columns` for a model that needs at least one, and cannot take its own target."""
    excluded = {target.name, *excluded_names(table, params)}
    bundled = BUNDLED.get(params.data.lower())
    own = bundled.predictors if bundled and target.name == bundled.target else None
    names = params.predictors or own
    if any(column.name == target.name for column in table.several(names, "--predictors")):
        raise InputError(
            f"--predictors: {target.name!r} is the target, so it cannot be a predictor."
        )
    chosen, reasons = chosen_columns(table, names, excluded, reserved, target.present)
    if not chosen and not table.has_header:  # 1, 2, 3 with nothing beside it is a design
        chosen = [c for c in table.columns if c.name in reasons and is_counter(c)]
        for column in chosen:
            del reasons[column.name]
    if not chosen:
        passed_over = listed(f"{name}: {why}" for name, why in reasons.items()) or "nothing"
        raise InputError(
            f"{table.name} has no predictor for {target.name!r} (left out: {passed_over}). Name "
            "some with --predictors."
        )
    return chosen, reasons


@stored("predictor", "name", "levels")
@dataclass(frozen=True)
class Predictor:
    """A column as a model takes it: one number, or an indicator for each level after the first."""

    name: str
    levels: tuple[str, ...] | None = None

    @classmethod
    def of(cls, column: Column, rows: Array) -> "Predictor":
        """A text column's levels are those of `rows`, in order of appearance; False comes first."""
        if column.kind != "text":
            return cls(column.name)
        levels = levels_in(column, rows)
        if len(levels) > MOST_LEVELS:
            raise InputError(
                f"--predictors: {column.name!r} has {len(levels):,} different texts; the limit is "
                f"{MOST_LEVELS}."
            )
        return cls(column.name, tuple(sorted(levels)) if column.boolean else levels)

    @property
    def terms(self) -> list[str]:
        if self.levels is None:
            return [self.name]
        marked = self.levels[1:] or self.levels  # a lone level is no reference
        return [f"{self.name}={level}" for level in marked]

    def encode(self, column: Column, table: Table, rows: Array, out: Array) -> None:
        """Fill (N, terms) zeros. NaN marks a missing value, or a level that training never saw."""
        if self.levels is None:
            checked = column if column.kind == "empty" else require_numbers(column, table, "--data")
            out[:, 0] = checked.values[rows]
            return
        places = level_numbers(column, self.levels)[rows] - (len(self.levels) - out.shape[1])
        marked = np.flatnonzero(places >= 0)
        out[marked, places[marked].astype(int)] = 1
        out[np.isnan(places)] = np.nan


@stored("schema", "target", "classes", "predictors", "missing", "reading", "filling")
@dataclass(frozen=True)
class Schema:
    """What a saved model must know to read new rows as its training rows were read."""

    target: str
    classes: tuple[str, ...]
    predictors: tuple[Predictor, ...]
    missing: tuple[str, ...] = ()  # `--missing`, in a model of format 1
    reading: str = ""  # a `Settled`, as JSON
    filling: Filling | None = None  # None where rows that lack a predictor are left out

    @property
    def terms(self) -> list[str]:
        """The names of the model's inputs: the predictors' terms, then the marks of filled gaps."""
        terms = [term for predictor in self.predictors for term in predictor.terms]
        columns = self.columns
        marked = (each.name for each in self.predictors if columns[each.name][-1] >= len(terms))
        return [*terms, *(f"{name} (filled)" for name in marked)]

    @cached_property
    def columns(self) -> dict[str, Array]:
        """Each predictor's places among the model's inputs. The mark of its gaps comes last."""
        edges = np.cumsum([0, *(len(predictor.terms) for predictor in self.predictors)])
        columns = {}
        for predictor, first, end in zip(self.predictors, edges, edges[1:]):
            columns[predictor.name] = np.arange(first, end)
            if self.filling and (mark := self.filling.marks[first]) >= 0:
                columns[predictor.name] = np.r_[first:end, edges[-1] + mark]
        return columns

    def inputs(self, table: Table, rows: Array, flag: str = "--data") -> Array:
        """The model's inputs in some rows; NaN in any gaps that are not filled. -> (N, D)."""
        inputs = design(table, list(self.predictors), rows, flag)
        return self.filling.apply(inputs) if self.filling else inputs


def settled(table: Table) -> str:
    """How a table was read, for `Schema.reading`."""
    return Settled.of(table).model_dump_json(exclude_defaults=True)


def levels_in(column: Column, rows: Array) -> tuple[str, ...]:
    places, first_seen = np.unique(column.values[rows], return_index=True)
    return tuple(column.levels[int(place)] for place in places[np.argsort(first_seen)])


def level_numbers(column: Column, levels: tuple[str, ...]) -> Array:
    """Each row's place among `levels`, NaN for another. Letter case counts only where it must."""
    text = column.as_text()
    known = {folded(level): place for place, level in enumerate(levels)}
    exact = {level: place for place, level in enumerate(levels)}
    places = [exact.get(level, known.get(folded(level), np.nan)) for level in text.levels]
    return text.by_level(places)


def matching(table: Table, name: str, flag: str) -> Column:
    """The column of another file that has a name from training."""
    if found := table.named(name):
        return found.checked()
    hint = suggestion(name, (column.name for column in table.columns))
    raise InputError(
        f"{flag}: {table.name} lacks the column {name!r}, which the model needs. {hint}"
    )


def design(table: Table, predictors: list[Predictor], rows: Array, flag: str = "--data") -> Array:
    """The inputs of some rows, with columns matched by name. -> (N, D)."""
    widths = [len(predictor.terms) for predictor in predictors]
    if sum(widths) * len(table) > MOST_CELLS:  # the whole table, before any part takes memory
        raise InputError(
            f"{len(table):,} rows of {sum(widths):,} inputs are past the limit of {MOST_CELLS:,} "
            "numbers."
        )
    exact = {column.name: column for column in table.columns}
    inputs = np.zeros((len(rows), sum(widths)))
    for predictor, end, width in zip(predictors, np.cumsum(widths), widths):
        column = exact.get(predictor.name) or matching(table, predictor.name, flag)
        predictor.encode(column.checked(), table, rows, inputs[:, end - width : end])
    return inputs
