"""From a file's bytes to lines of UTF-8. A workbook's sheets become comma-separated text."""

import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from nlsp_cli.core import Array
from nlsp_cli.errors import InputError, suggestion

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MOST_WORKBOOK_BYTES = 200_000_000
OPEN_CELL = re.compile(rb'(?:^|[,;|\t ])"(?:[^"]|"")*+$')
CLOSED_CELL = re.compile(rb'(?:[^"]|"")*+"(?:[,;|\t ]|$)')
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Lines:
    """Numbered from 0, and decoded only when asked for. Each row is on one line."""

    def __init__(self, data: bytes) -> None:
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        self.data, self.starts = data, _line_starts(data)
        if b'"' in data and (joined := _join_quoted(data, self.starts)):
            self.data, self.starts = joined, _line_starts(joined)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, number: int) -> str:
        return self.data[self.starts[number] : self.starts[number + 1] - 1].decode()


def _positions(data: bytes, mark: bytes) -> Array:
    codes, step = np.frombuffer(data, np.uint8), 1 << 20
    found = [
        np.flatnonzero(codes[at : at + step] == ord(mark)) + at for at in range(0, len(codes), step)
    ]
    return np.concatenate([np.empty(0, int), *found])


def _line_starts(data: bytes) -> Array:
    """With one more at the end, where a line after the last would start."""
    starts = np.r_[0, _positions(data, b"\n") + 1]
    return starts if data.endswith(b"\n") else np.r_[starts, len(data) + 1]


def _join_quoted(data: bytes, starts: Array) -> bytes | None:
    """Move line breaks in quoted cells to after their row, so that no line is renumbered."""
    unpaired = np.flatnonzero(np.diff(np.searchsorted(_positions(data, b'"'), starts)) % 2).tolist()
    pieces, done = [], 0
    for opening, closing in pairwise(unpaired):
        begin, end = starts[opening], starts[closing + 1] - 1
        if (
            begin >= done
            and OPEN_CELL.search(data[begin : starts[opening + 1]])
            and CLOSED_CELL.match(data[starts[closing] : end])
        ):
            pieces += [
                data[done:begin],
                data[begin:end].replace(b"\n", b" "),
                b"\n" * (closing - opening),
            ]
            done = end
    return b"".join([*pieces, data[done:]]) if pieces else None


def to_utf8(raw: bytes, name: str) -> bytes:
    # Tables are mostly digits and punctuation, which the library would score as garbled text;
    # and it can prefer cp1252 for a short file, though valid UTF-8 never arises by chance.
    matches = from_bytes(raw, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False)
    match = min(matches, key=lambda each: each.encoding != "utf_8", default=None)
    if match is None or b"\0" in (
        data := raw if match.encoding == "utf_8" else str(match).encode()
    ):
        raise InputError(
            f"{name} is binary, or text in an unknown encoding. Save it as UTF-8 CSV or a workbook."
        )
    return data.removeprefix(BOM_UTF8)


def sheets(raw: bytes, name: str, wanted: str | None) -> Iterator[tuple[str, Lines]]:
    """The sheet that was asked for, or every sheet in turn."""
    if len(raw) > MOST_WORKBOOK_BYTES:
        raise InputError(
            f"{name} is past the limit of {MOST_WORKBOOK_BYTES:,} bytes for a workbook."
        )
    from python_calamine import CalamineError

    try:
        book = pd.ExcelFile(io.BytesIO(raw), engine="calamine")
        for sheet in (
            book.sheet_names if wanted is None else [_sheet(book.sheet_names, wanted, name)]
        ):
            cells = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False)
            # A line break inside a cell would put lines out of step with the sheet's rows.
            cells = cells.map(
                lambda cell: " ".join(cell.split()) if isinstance(cell, str) else cell
            )
            yield sheet, Lines(cells.to_csv(header=False, index=False).encode())
    except CalamineError:
        raise InputError(
            f"{name} is a binary file, but not a workbook that can be opened."
        ) from None


def _sheet(names: list[str], wanted: str, file: str) -> str:
    by_position = {str(position): name for position, name in enumerate(names, 1)}
    known = by_position | {name.strip().casefold(): name for name in names}
    if found := known.get(wanted.strip().casefold()):
        return found
    raise InputError(f"--sheet: {file} has no sheet {wanted!r}. {suggestion(wanted, names)}")
