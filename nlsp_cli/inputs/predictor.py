"""What every kind of predictor does, and the plainest kind: a number."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.series.climate import Climate
from nlsp_cli.core.stored import stored
from nlsp_cli.errors import InputError, suggestion
from nlsp_cli.reading.table import Column, Table

MOST_CELLS = 500_000_000  # a limit: 4 GB of inputs


@dataclass(frozen=True)
class Rows:
    """Some rows of a table. The others are there as their past.

    numbers (N,): the rows, from 0.
    times: of all the table's rows, as datetime64 or plain numbers, if a predictor needs them.
    flag: the one that named the file, for messages.
    elapsed: the times on a clock that summer time does not move, if a predictor needs their order.
    """

    table: Table
    numbers: Array
    times: Array | None = None
    flag: str = "--data"
    elapsed: Array | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, chosen: Array) -> "Rows":
        return replace(self, numbers=self.numbers[chosen])

    def column(self, name: str) -> Column:
        return (self._by_name.get(name) or matching(self.table, name, self.flag)).checked()

    def amounts(self, name: str) -> Array:
        """A column's numbers in these rows, with NaN in the gaps. -> (N,)."""
        column = self.column(name)
        if column.kind != "empty":
            column = require_numbers(column, self.table, self.flag)
        return column.values[self.numbers]

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.table.columns}


class Predictor(ABC):
    """What a user calls one predictor, and the T inputs that a model gets for it.

    Only `terms` and `encode` are needed. The other defaults suit one whose first input is an
    amount in the user's units.
    """

    name: str
    needs_times = False  # whether it reads the rows' times

    @property
    @abstractmethod
    def terms(self) -> list[str]:
        """The names of its inputs."""

    @abstractmethod
    def encode(self, rows: Rows) -> Array:
        """Its inputs, with NaN where it is missing. -> (N, T)."""

    @property
    def needs(self) -> tuple[str, ...]:
        """The file's columns that it reads."""
        return (self.name,)

    def refitted(self, rows: Rows, climates: Sequence[Climate]) -> "Predictor":
        """With the same terms, but knowing only these rows, and the climates that they show."""
        return self

    @property
    def choices(self) -> tuple[str, ...]:
        """The levels that its `values` number, if it is a category."""
        return ()

    @property
    def lap(self) -> float | None:
        """Where its `values` come back to 0, if they go round."""
        return None

    @property
    def axis(self) -> str:
        """What its `values` are called."""
        return self.name

    def values(self, inputs: Array) -> Array:
        """What a response curve has on its axis. (N, T) -> (N,)."""
        return inputs[:, 0]

    def moved(self, inputs: Array, values: Array) -> Array:
        """The inputs that the rows would have at other values. (N, T), (N,) -> (N, T)."""
        return np.column_stack([values, inputs[:, 1:]])

    @property
    def contrasts(self) -> dict[str, Array]:
        """For each average effect that it has, the change in its inputs (T,) that is meant."""
        return {self.name: np.eye(len(self.terms))[0]}


@stored("amount", "name")
@dataclass(frozen=True)
class Amount(Predictor):
    name: str

    @property
    def terms(self) -> list[str]:
        return [self.name]

    def encode(self, rows: Rows) -> Array:
        return rows.amounts(self.name)[:, None]


def design(predictors: Sequence[Predictor], rows: Rows) -> Array:
    """The inputs of some rows, with columns matched by name. -> (N, D)."""
    widths = [len(predictor.terms) for predictor in predictors]
    if sum(widths) * len(rows.table) > MOST_CELLS:  # the whole table, before any part takes memory
        raise InputError(
            f"{len(rows.table):,} rows of {sum(widths):,} inputs are past the limit of "
            f"{MOST_CELLS:,} numbers. Leave some columns out with --exclude."
        )
    inputs = np.empty((len(rows), sum(widths)))
    for predictor, end, width in zip(predictors, np.cumsum(widths, dtype=int), widths):
        inputs[:, end - width : end] = predictor.encode(rows)
    return inputs


def matching(table: Table, name: str, flag: str) -> Column:
    """The column of another file that has a name from training."""
    if found := table.named(name):
        return found.checked()
    hint = suggestion(name, (column.name for column in table.columns))
    raise InputError(
        f"{flag}: {table.name} lacks the column {name!r}, which the model needs. {hint}"
    )


def require_numbers(column: Column, table: Table, flag: str) -> Column:
    """The column itself; or for booleans, 0 and 1."""
    if column.boolean and column.kind == "text":
        values = column.by_level([level == "True" for level in column.levels])
        return replace(column, kind="number", values=values, levels=())
    if column.checked().kind != "number":
        holds = {"text": "text", "date": "dates", "field": "a field"}.get(column.kind)
        what = f"{holds}, not numbers" if holds else "no values"
        raise InputError(f"{flag}: column {column.name!r} of {table.name} holds {what}.")
    return column
