"""A table as it was read: typed columns, and the line that each row came from."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.errors import InputError, suggestion


@dataclass(frozen=True)
class Column:
    """Values are floats with NaN for missing: numbers, seconds from 1970, or places in `levels`."""

    name: str
    kind: Literal["number", "date", "text", "empty"]
    values: Array
    levels: tuple[str, ...] = ()
    missing_codes: dict[str, int] = field(default_factory=dict)  # found unasked, with counts
    row_names: bool = False
    fault: str | None = None  # raised only if the column is used
    unit: str = ""
    delay: int = 0  # steps after its own until a value is known: 1 for a centred three-month mean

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


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[Column]
    lines: Array  # (N,), from 1
    has_header: bool = True
    hollow_lines: Array = field(default_factory=lambda: np.empty(0, int))  # rows of empty cells
    layout: str = "generated"  # how the file is laid out, in words
    checksum: str | None = None
    seconds: float = 0.0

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

    def column(self, name: str, flag: str) -> Column:
        """The column that a flag names, by name or by position from 1."""
        if found := self.named(name):
            return found
        if name.strip().isdecimal() and len(name) < 9 and 1 <= int(name) <= len(self.columns):
            return self.columns[int(name) - 1]
        hint = (
            suggestion(name, (column.name for column in self.columns))
            if self.has_header
            else (
                f"It has no header, so give a position from 1 to {len(self.columns)}, or "
                "--header-row."
            )
        )
        raise InputError(f"{flag}: {self.name} has no column {name!r}. {hint}")

    def several(self, names: Sequence[str] | None, flag: str) -> list[Column]:
        """The columns of a list, in which a name with a comma may have been cut in two."""
        found, waiting = [], list(names or ())
        while waiting:
            joined = (self.named(comma.join(waiting[:2])) for comma in (", ", ","))
            whole = (
                next(filter(None, joined), None)
                if len(waiting) > 1 and not self.named(waiting[0])
                else None
            )
            found.append(whole or self.column(waiting[0], flag))
            del waiting[: 2 if whole else 1]
        return found


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()
