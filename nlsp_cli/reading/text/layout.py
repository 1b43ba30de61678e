"""Which of a file's lines are the header, the units and the rows."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.errors import InputError
from nlsp_cli.reading.text import cells
from nlsp_cli.reading.text.page import Page
from nlsp_cli.reading.text.shape import Numbered, Shape, learn_shape

MOST_COLUMNS = 25_000


@dataclass(frozen=True)
class Layout:
    """Lines count from 0. The rows are among those from `first` up to, but not with, `end`."""

    shape: Shape
    header: int | None
    names: list[str]  # blank without a header
    units: list[str]
    first: int
    end: int
    length: int

    def skipped(self) -> dict[str, Array]:
        """The lines, from 1, that lie outside the rows."""
        top = self.first if self.header is None else self.header
        return {
            "above the table": np.arange(top) + 1,
            "header": np.arange(top, self.first) + 1,
            "below the table": np.arange(self.end, self.length) + 1,
        }

    def __str__(self) -> str:
        header = "no header" if self.header is None else f"header on line {self.header + 1}"
        return f"{header}, rows on lines {self.first + 1:,} to {self.end:,} of {self.length:,}"


def find_layout(
    lines: Numbered,
    separators: list[str],
    header_row: int | None,
    marks: Collection[str],
    name: str,
) -> Layout:
    """`header_row` counts from 1, with 0 for none. `marks` are words that stand for numbers."""
    top = header_row or 0
    if top and top >= len(lines):
        raise InputError(f"--header-row {top}: {name} has no rows below that line.")
    shape = learn_shape(lines, top, separators, name)
    if shape.width > MOST_COLUMNS:
        raise InputError(f"{name} has {shape.width:,} columns; the limit is {MOST_COLUMNS:,}.")
    page = Page(lines, shape, marks)
    header, first = (top - 1, page.first_below(top - 1)) if top else page.start(name)
    if header_row == 0:
        header = None
    blank = [""] * shape.width
    names = blank if header is None else page.names(header)
    if not names:
        raise InputError(f"--header-row {top}: that line does not name {shape.width} columns.")
    between = range(first if header is None else header + 1, first)
    units = next((row for row in map(page.names, between) if cells.are_units(row)), blank)
    end = page.end(first)
    if end <= first:
        raise InputError(f"{name} has a header but no rows.")
    return Layout(shape, header, names, [u.strip("()[]-") for u in units], first, end, len(lines))
