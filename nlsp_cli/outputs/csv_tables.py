"""Tables as CSV at full precision, and as short previews for people."""

import csv
import io
import re
from typing import Any

import numpy as np

from nlsp_cli.outputs.result import Columns

PREVIEW_ROWS, PREVIEW_COLUMNS = 14, 8
FORMULA = re.compile(r"(?![-+]?\d+(\.\d+)?$)[-+=@\t\r]")


def _literal(cell: Any) -> Any:
    """Blank for NaN. Text that a spreadsheet would run as a formula gets its text mark."""
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, str):
        return "'" + cell if FORMULA.match(cell) else cell
    return None if cell != cell else cell


def _cells(values: Any) -> list[Any]:
    """A column as Python values, with None in its blanks and times as text."""
    if not isinstance(values, np.ndarray):
        return list(values)
    if values.dtype.kind not in "fM":
        return values.tolist()
    cells = (
        np.char.replace(values.astype(str), "T", " ")
        if values.dtype.kind == "M" and len(values)
        else values
    ).astype(object)
    cells[np.isnan(values)] = None
    return cells.tolist()


def to_csv(table: Columns) -> bytes:
    stream = io.BytesIO()
    text = io.TextIOWrapper(stream, "utf-8", newline="")
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_literal, table))
    for first in range(0, _length(table), 50_000):
        writer.writerows(zip(*(_safe(column[first : first + 50_000]) for column in table.values())))
    text.flush()
    return stream.getvalue()


def _safe(values: Any) -> list[Any]:
    cells = _cells(values)
    if not isinstance(values, np.ndarray):
        return [_literal(cell) for cell in cells]
    if values.dtype.kind in "fiuM":
        return cells
    literal = {cell: _literal(cell) for cell in set(cells)}
    return [literal[cell] for cell in cells]


def _length(table: Columns) -> int:
    return len(next(iter(table.values())))


def short(cell: Any) -> str:
    """Four significant digits."""
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float | np.floating):
        return f"{cell:.0f}" if 1e4 <= abs(float(cell)) < 1e9 else f"{cell:.4g}"
    return str(cell)


def preview(table: Columns, highlight: int | None = None) -> dict[str, Any]:
    """A table's first columns, on rows from all through it and the highlighted one."""
    length = _length(table)
    rows = set(np.linspace(0, length - 1, min(length, PREVIEW_ROWS)).round().astype(int).tolist())
    shown = sorted(rows | ({highlight} if highlight is not None else set()))
    names = list(table)[:PREVIEW_COLUMNS]
    return {
        "columns": names,
        "rows": [[short(_cells(table[name][row : row + 1])[0]) for name in names] for row in shown],
        "highlight": None if highlight is None else shown.index(highlight),
        "length": length,
    }
