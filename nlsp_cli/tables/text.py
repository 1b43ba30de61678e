"""From a file's bytes to lines of UTF-8. A workbook's sheets become comma-separated text."""

import io
from codecs import BOM_UTF8
from collections.abc import Iterator

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from nlsp_cli.errors import InputError, suggestion

MOST_WORKBOOK_BYTES = 200_000_000
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Lines:
    """Numbered from 0, and decoded only when asked for."""

    def __init__(self, data: bytes) -> None:
        self.data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
        codes, step = np.frombuffer(self.data, np.uint8), 1 << 20
        breaks = [
            np.flatnonzero(codes[at : at + step] == 10) + at + 1
            for at in range(0, len(codes), step)
        ]
        unfinished = [] if self.data.endswith(b"\n") else [[len(codes) + 1]]
        self.starts = np.concatenate([[0], *breaks, *unfinished])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, number: int) -> str:
        return self.data[self.starts[number] : self.starts[number + 1] - 1].decode()


def to_utf8(raw: bytes, name: str) -> bytes:
    match = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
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
            cells = book.parse(sheet, header=None, dtype=object, na_filter=False)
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
