"""A run's CSV file as the report shows it."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from nlsp_cli.outputs.csv_tables import FORMULA, rows_to_show, short

ROWS_ON_REQUEST = 300  # a table up to this long opens whole in the page
MOST_COLUMNS = 40  # a limit
PAGE_LETTERS = 88  # derived: digits of 9 pt across 180 mm
# The rows that a score is taken on, and the words that its column's name opens with.
SCORED_ROWS = {"train": "training rows", "validation": "validation rows", "oob": "out-of-bag rows"}
SCORED_ROWS |= dict.fromkeys(("test", "skill", "crps", "brier", "coverage"), "test rows")
SCORED_ROWS |= dict.fromkeys(("rmse", "bias", "correlation", "kge", "log", "auc"), "test rows")


@dataclass(frozen=True)
class Excerpt:
    """The rows and columns that are shown, of a table of `length` rows and `width` columns."""

    columns: list[str]
    rows: Mapping[int, Sequence[str]]  # by their numbers in the whole table, from 0
    marked: Sequence[int]  # the rows that the answers rest on
    length: int
    width: int

    @property
    def is_whole(self) -> bool:
        return len(self.rows) == self.length and len(self.columns) == self.width

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Headings that span the columns scored on the same rows, if there are several kinds."""
        kinds = [SCORED_ROWS.get(name.partition("_")[0], "") for name in self.columns]
        if len(set(kinds) - {""}) < 2:
            return []
        return [(kind, len(list(columns))) for kind, columns in groupby(kinds)]

    @property
    def pieces(self) -> list["Excerpt"]:
        """The table cut between columns to fit a printed page, each piece with the first column."""
        headings = (max(name.split("_"), key=len) for name in self.columns)  # they wrap there
        cells = zip(headings, *self.rows.values())
        widths = [max(map(len, column)) + 2 for column in cells]
        parts = [[0]]
        for place in range(1, len(widths)):
            if parts[-1][1:] and sum(widths[n] for n in [*parts[-1], place]) > PAGE_LETTERS:
                parts.append([0])
            parts[-1].append(place)
        return [self._with_columns(part) for part in parts]

    def _with_columns(self, places: list[int]) -> "Excerpt":
        rows = {number: [cells[n] for n in places] for number, cells in self.rows.items()}
        return replace(self, columns=[self.columns[n] for n in places], rows=rows)


def excerpt(content: bytes, most_rows: int, marked: Sequence[int] = ()) -> Excerpt:
    """A table with its numbers rounded, thinned if it has more than `most_rows`."""
    length = sum(1 for _ in _records(content)) - 1
    shown = set(rows_to_show(length, marked, most_rows))
    records = _records(content)
    header = next(records, [])
    chosen = {
        number: cells[:MOST_COLUMNS] for number, cells in enumerate(records) if number in shown
    }
    columns = map(_as_shown, zip(*chosen.values()))
    names = [_unmarked(name) for name in header[:MOST_COLUMNS]]
    return Excerpt(names, dict(zip(chosen, zip(*columns))), marked, length, len(header))


def marked_rows(preview: dict[str, Any], content: bytes) -> list[int]:
    """The rows of a run's main table that its answers rest on, from the preview in its summary."""
    if "marked" in preview:
        return preview["marked"]
    # A stored run may have kept only the highlighted row's text.
    wanted = [] if preview["highlight"] is None else preview["rows"][preview["highlight"]]
    rows = excerpt(content, preview["length"]).rows
    return [n for n, cells in rows.items() if wanted and list(cells[:2]) == wanted[:2]][:1]


def _records(content: bytes) -> Iterator[list[str]]:
    return csv.reader(io.TextIOWrapper(io.BytesIO(content), "utf-8", "replace", newline=""))


def _as_shown(cells: Sequence[str]) -> list[str]:
    """A column of numbers rounded, and any other as it was written."""
    try:
        return [short(float(cell)) if re.search("[^-0-9]", cell) else cell for cell in cells]
    except ValueError:
        return [_unmarked(cell) for cell in cells]


def _unmarked(text: str) -> str:
    """Text without the mark that keeps a spreadsheet from running it."""
    return text[1:] if text.startswith("'") and FORMULA.match(text[1:]) else text
