"""How a file is laid out: its separator, decimal mark, header, and first and last rows."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.errors import InputError
from nlsp_cli.reading import cells
from nlsp_cli.reading.cells import is_comment
from nlsp_cli.reading.edges import Edges
from nlsp_cli.reading.options import Reading
from nlsp_cli.reading.row_shape import RowShape, learn_shape, sample_lines
from nlsp_cli.reading.text import Lines

MOST_COLUMNS = 25_000
MOST_LINE_BYTES = 2_000_000


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str | None
    width: int
    names: list[str] | None
    header_line: int | None
    first: int
    end: int  # one past the last row
    has_values: bool


def find_layout(lines: Lines, options: Reading, name: str) -> Layout:
    if np.diff(lines.starts).max() > MOST_LINE_BYTES:
        raise InputError(f"{name} has a line past the limit of {MOST_LINE_BYTES:,} bytes.")
    top = options.header_row or 0
    if top >= len(lines) > 0 < top:
        raise InputError(f"--header-row {top}: {name} has no rows below that line.")
    shape = learn_shape(sample_lines(lines, top, name), options)
    if shape.width > MOST_COLUMNS:
        raise InputError(f"{name} has {shape.width:,} columns; the limit is {MOST_COLUMNS:,}.")

    edges = Edges(lines, shape, frozenset(code.rpartition("=")[2] for code in options.missing))
    start = (top - 1, edges.first_below(top - 1)) if top else edges.start()
    if start is None:
        raise InputError(f"No table was found in {name}. Try --separator and --header-row.")
    header, first = None if options.header_row == 0 else start[0], start[1]
    names = None if header is None else edges.names(header)
    if top and names is None:
        raise InputError(f"--header-row {top}: that line does not name {shape.width} columns.")
    end = edges.end(first)
    if end <= first:
        raise InputError(f"{name} has a header but no rows.")
    if options.separator is None:
        _refuse_split_decimals(lines, shape, first, names, name)

    examples = [cell for row in shape.examples for cell in row]
    decimal = options.decimal or cells.decimal_mark(examples)
    if (
        decimal is None
        and shape.separator == ";"
        and any("," in c and cells.is_value(c) for c in examples)
    ):
        decimal = ","
    return Layout(
        shape.separator, decimal, shape.width, names, header, first, end, bool(shape.value_columns)
    )


def _refuse_split_decimals(
    lines: Lines, shape: RowShape, first: int, names: list[str] | None, name: str
) -> None:
    """`8,3` under a single name may be one number or two."""
    if (
        shape.separator != ","
        or shape.width != 2
        or not first
        or (names and "," in lines[first - 1])
    ):
        return
    whole = all(row[0].lstrip("-").isdigit() and row[1].isdigit() for row in shape.examples)
    if (
        whole
        and (not names or not names[0])
        and lines[first - 1].strip()
        and not is_comment(lines[first - 1])
    ):
        raise InputError(
            f"{name}, line {first + 1}: {lines[first].strip()!r} may be one number or two. "
            "Give --decimal , for one, or --separator , for two."
        )
