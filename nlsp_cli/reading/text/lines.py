"""From a file's bytes to numbered lines of text."""

import re
from codecs import BOM_UTF8
from itertools import pairwise
from typing import Any

import numpy as np
from charset_normalizer import from_bytes

from nlsp_cli.core import Array
from nlsp_cli.errors import InputError

ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "cp1252"}
# Tables do not read like prose, so the library is given no text to judge, only bytes to decode.
UNJUDGED: dict[str, Any] = {
    "steps": 1,
    "chunk_size": 1,
    "threshold": 100,
    "preemptive_behaviour": False,
}
DOS_END = b"\x1a"
OPEN_CELL = re.compile(rb'(?:^|[,;|\t ])"(?:[^"]|"")*+$')
CLOSED_CELL = re.compile(rb'(?:[^"]|"")*+"(?:[,;|\t ]|$)')


def to_utf8(raw: bytes, name: str, encoding: str | None) -> tuple[bytes, str]:
    """The text as UTF-8 with plain line ends, and the name of the encoding that it had."""
    if encoding:  # a byte that does not belong to it becomes U+FFFD
        data = raw.decode(encoding, "replace").encode(errors="replace")
    elif match := from_bytes(raw, cp_isolation=[*ENCODINGS], **UNJUDGED).best():
        encoding = ENCODINGS[match.encoding]
        data = raw if encoding == "UTF-8" else str(match).encode()
    if not encoding or b"\0" in data:
        raise InputError(f"{name} is binary, or text in another encoding. If so, give --encoding.")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
    if b"\r" in data:  # which ends an old Mac's lines, and in any other file is in a cell's text
        data = data.replace(b"\r", b"\n" if data.count(b"\r") > data.count(b"\n") else b" ")
    return data.removeprefix(BOM_UTF8).replace(DOS_END, b""), encoding


class Lines:
    """Numbered from 0, and decoded only when asked for. Each row is on one line."""

    def __init__(self, data: bytes) -> None:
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
