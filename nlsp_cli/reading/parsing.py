"""The table's lines through pandas, with a check on every row's length."""

import io
import re
import warnings

import numpy as np
import pandas as pd

from nlsp_cli.core import Array
from nlsp_cli.errors import InputError
from nlsp_cli.reading import cells
from nlsp_cli.reading.layout import Layout
from nlsp_cli.reading.text import Lines

COMMENT_LINE = re.compile(rb"^[ \t]*[#%].*$", re.MULTILINE)


def parse(
    lines: Lines, layout: Layout, name: str, as_text: list[int]
) -> tuple[pd.DataFrame, Array, Array]:
    """The cells, each row's line from 1, and the lines of dropped rows that held only separators.

    Columns come as numbers or strings; those of `as_text` always as strings.
    """
    body, start = _body(lines, layout)

    def wrong_length(number: int, count: int) -> InputError:
        names = layout.names or [str(position + 1) for position in range(layout.width)]
        where = (
            f"it ends before column {names[count]!r}"
            if count < layout.width
            else f"it runs on after column {names[-1]!r}"
        )
        return InputError(
            f"{name}, line {number + 1}: the row has {count} fields, not {layout.width}; {where}."
        )

    def open_quote() -> InputError:
        unpaired = (n for n in range(layout.first, layout.end) if lines[n].count('"') % 2)
        return InputError(
            f"{name}, line {next(unpaired, layout.first) + 1}: a quotation mark is never closed."
        )

    def fields(number: int) -> list[str]:
        return cells.split(lines[number], layout.separator)

    # pandas would take the surplus fields of a first row for an index, and shift the rest.
    if len(fields(layout.first)) > layout.width + 1:
        raise wrong_length(layout.first, len(fields(layout.first)))
    try:
        frame = _read(body, start, layout, as_text)
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            raise wrong_length(layout.first + int(found[1]) - 1, int(found[2])) from None
        raise open_quote() from None

    numbers: Array = np.arange(layout.first, layout.first + len(frame))
    if len(frame) < layout.end - layout.first:  # a quotation mark has swallowed some lines
        raise open_quote()
    for row in np.flatnonzero(frame.pop(layout.width).notna())[:1].tolist():
        raise wrong_length(numbers[row], layout.width + 1)

    # pandas pads a short row in silence, so look at each row whose last cell is missing.
    kept = np.ones(len(frame), bool)
    for row in np.flatnonzero(frame[layout.width - 1].isna()).tolist():
        found_cells = fields(numbers[row])
        if not any(found_cells) or _is_comment(lines[numbers[row]], layout):
            kept[row] = False
        elif len(found_cells) < layout.width:
            raise wrong_length(numbers[row], len(found_cells))
    if layout.width == 1 and kept.mean() > 0.55:
        # In a lone column a blank line is a missing value, unless the file is double-spaced.
        kept = np.array(
            [keep or not _is_comment(lines[n], layout) for keep, n in zip(kept, numbers.tolist())]
        )
    hollow = [
        n + 1 for n in numbers[~kept].tolist() if len(empty := fields(n)) > 1 and not any(empty)
    ]
    return frame if kept.all() else frame[kept], numbers[kept] + 1, np.array(hollow, int)


def _is_comment(line: str, layout: Layout) -> bool:
    """Among the rows, `#N/A` or `#12` can also open a row of the right length."""
    if not cells.is_comment(line):
        return False
    row = cells.split(line.lstrip(), layout.separator)
    return len(row) != layout.width or not re.fullmatch(
        r"#(N/A|[A-Z/0]+[!?]|\w*\d\w*)|%\w+", row[0]
    )


def _body(lines: Lines, layout: Layout) -> tuple[bytes, int]:
    """Bytes up to the last row with comments blanked, and where the first row starts."""
    body, start = lines.data[: lines.starts[layout.end]], int(lines.starts[layout.first])
    if any(body.find(mark.encode(), start) >= 0 for mark in cells.COMMENT_MARKS):
        blanked = COMMENT_LINE.sub(
            lambda line: b"" if _is_comment(line[0].decode(), layout) else line[0], body[start:]
        )
        return blanked, 0
    return body, start


def _read(body: bytes, start: int, layout: Layout, as_text: list[int]) -> pd.DataFrame:
    def read(strings: list[int]) -> pd.DataFrame:
        stream = io.BytesIO(body)
        stream.seek(start)
        return pd.read_csv(
            stream,
            sep=r"\s+" if layout.separator == " " else layout.separator,
            decimal="," if layout.decimal == "," != layout.separator else ".",
            header=None,
            names=range(layout.width + 1),  # the spare column catches a row that is too long
            dtype=dict.fromkeys(strings, str) or None,
            keep_default_na=False,
            na_values=cells.MISSING,
            skip_blank_lines=False,
            skipinitialspace=body.find(b" ", start) >= 0,  # it costs a sixth of the time
        )

    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = read(as_text)
    # Truth values, and columns that turn to text part of the way down, are wanted as written.
    mixed = [column for column, kind in frame.dtypes.items() if kind in (object, bool)]
    return read(as_text + mixed) if mixed else frame
