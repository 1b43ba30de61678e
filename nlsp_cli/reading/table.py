"""A table as it was read: typed columns, and an account of every line and changed value."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.errors import InputError, suggestion
from nlsp_cli.reading.options import Codes, Reading

EMPTY_ROWS = "empty cells"  # in a series without a time column, such a line is a step


@dataclass(frozen=True)
class Maps:
    """A field's values (T, C) at T times, in C cells. Places are in degrees, and areas relative."""

    values: Array
    latitudes: Array
    longitudes: Array
    areas: Array
    seconds: Array = field(default_factory=lambda: np.empty(0))  # (T,), from 1970, once joined
    modes: int | None = None  # how many `--modes` asks for


@dataclass(frozen=True)
class Column:
    """Values are floats with NaN for missing: numbers, seconds from 1970, or places in `levels`.

    Those of a field are places in its `maps`.
    """

    name: str
    kind: Literal["number", "date", "text", "field", "empty"]
    values: Array
    levels: tuple[str, ...] = ()
    unit: str = ""
    form: str | None = None  # the decimal mark of numbers, or the format of dates
    codes: Codes = field(default_factory=dict)
    changes: dict[tuple[str, str], int] = field(default_factory=dict)  # (written, read): count
    aside: str | None = None  # why the file itself rules it out as a default predictor
    warning: str | None = None  # shown only if the column is used
    fault: str | None = None  # raised only if the column is used
    offsets: Array | None = None  # of dates: seconds ahead of UTC
    impossible: Array | None = None  # of dates: the rows that name a day such as 31 April
    closing: bool = False  # of dates: whether each ends its step, as hours from 1 to 24 do
    delay: int = 0  # steps after its own until a value is known: 1 for a centred three-month mean
    joined: bool = False  # whether `--join` added it
    period: float | None = None  # of an angle, such as 360 for degrees
    meaning: str = ""  # what it measures, in the words of the file or its provider
    maps: Maps | None = None
    boolean: bool = False  # of text: whether a DataFrame or a Parquet file types it so

    @property
    def present(self) -> Array:
        return ~np.isnan(self.values)

    def checked(self) -> "Column":
        if self.fault:
            raise InputError(self.fault)
        return self

    def by_level(self, meanings: Sequence[object], dtype: type = float) -> Array:
        """Each row's entry in `meanings`, one for each level; NaN or None where it is missing."""
        return np.array([*meanings, None], dtype)[np.nan_to_num(self.values, nan=-1).astype(int)]

    def as_text(self) -> "Column":
        """The same column as categories."""
        if self.kind == "text":
            return self
        values = self.checked().values.copy()
        distinct, values[self.present] = np.unique(values[self.present], return_inverse=True)
        levels = tuple(f"{number:.15g}" for number in distinct)
        return replace(self, kind="text", values=values, levels=levels)

    def take(self, rows: Array) -> "Column":
        offsets, impossible = (a if a is None else a[rows] for a in (self.offsets, self.impossible))
        return replace(self, values=self.values[rows], offsets=offsets, impossible=impossible)

    def changed(self, rows: Array, written: str, number: float | None) -> "Column":
        """With the rows of a mask read as `number`, or as missing, and a record of that."""
        if not rows.any():
            return self
        change = (written, "missing" if number is None else f"{number:g}")
        values = np.where(rows, np.nan if number is None else number, self.values)
        return replace(self, values=values, changes=self.changes | {change: int(rows.sum())})


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[Column]
    lines: Array  # (N,), from 1
    has_header: bool = True
    layout: str = "generated"  # how the file is laid out, in words
    skipped: dict[str, Array] = field(default_factory=dict)  # all other lines, by reason
    notes: tuple[str, ...] = ()  # what was inferred, in sentences
    time: Sequence[str] | None = None  # the time columns, where a flag or the format says
    step: str | None = None  # that `--step` has averaged the rows to
    chosen: tuple[str, ...] = ()  # the columns on which `--where` has been applied
    options: Reading = field(default_factory=Reading.model_construct)
    answers: Reading = field(default_factory=Reading.model_construct)  # as in `Settled`
    checksum: str | None = None
    seconds: float = 0.0
    label_flags: Sequence[str] = ()  # the values of --label

    def noting(self, sentence: str) -> "Table":
        return replace(self, notes=(*self.notes, sentence))

    def without(self, rows: Array, reason: str) -> "Table":
        """Less the rows of a mask, whose lines go on record as skipped."""
        columns = [column.take(~rows) for column in self.columns]
        gone = np.bincount(self.lines, rows)
        gone[self.lines[~rows]] = 0  # in a grid, one line gives several rows
        skipped = self.skipped | {reason: np.flatnonzero(gone)}
        return replace(self, columns=columns, lines=self.lines[~rows], skipped=skipped)

    def place(self, row: int, column: str) -> str:
        return f"{self.name}, line {self.lines[row]}, column {column!r}"

    def __len__(self) -> int:
        return len(self.lines)

    def named(self, name: str) -> Column | None:
        """The column of this name: exactly, or else ignoring letter case and outer spaces."""
        for same in (str.__str__, folded):
            wanted = same(name)
            found = [column for column in self.columns if same(column.name) == wanted]
            if len(found) == 1:
                return found[0]
        return None

    def find(self, name: str) -> Column | None:
        """A column by name, or by position from 1."""
        position = int(name) if name.strip().isdecimal() and len(name) < 9 else 0
        by_position = self.columns[position - 1] if 1 <= position <= len(self.columns) else None
        return self.named(name) or by_position

    def column(self, name: str, flag: str) -> Column:
        """The column that a flag names, which must exist."""
        if found := self.find(name):
            return found
        hint = suggestion(name, (column.name for column in self.columns))
        if not self.has_header:
            positions = f"a position from 1 to {len(self.columns)}"
            hint = f"It has no header, so give {positions}, --names or --header-row."
        raise InputError(f"{flag}: {self.name} has no column {name!r}. {hint}")

    def several(self, names: Sequence[str] | None, flag: str) -> list[Column]:
        """The columns of a list, in which a name with a comma may have been cut in two."""
        found, waiting = [], list(names or ())
        while waiting:
            whole = None
            if len(waiting) > 1 and not self.named(waiting[0]):
                whole = self.named(", ".join(waiting[:2])) or self.named(",".join(waiting[:2]))
            found.append(whole or self.column(waiting[0], flag))
            del waiting[: 2 if whole else 1]
        return found


@lru_cache(maxsize=100_000)  # a wide table's names are searched many times
def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()
