"""A file or a bundled set as a `Table`."""

import hashlib
import time
from collections import Counter
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np

from nlsp_cli.bundled import BUNDLED
from nlsp_cli.errors import InputError
from nlsp_cli.reading import text
from nlsp_cli.reading.columns import ColumnReader
from nlsp_cli.reading.layout import Layout, find_layout
from nlsp_cli.reading.options import Reading
from nlsp_cli.reading.parsing import parse
from nlsp_cli.reading.row_shape import SEPARATORS
from nlsp_cli.reading.table import Column, Table, folded
from nlsp_cli.reading.text import Lines

MOST_BYTES = 1_000_000_000


def data_path(data: str) -> Path:
    if data.lower() in BUNDLED and BUNDLED[data.lower()].generated:
        raise InputError(f"{data} is generated for a run, and is not a file that can be read here.")
    return Path(
        str(files("nlsp_cli.data") / f"{data.lower()}.csv") if data.lower() in BUNDLED else data
    )


def read_table(
    data: str, options: Reading | None = None, remembered: tuple[str, ...] = ()
) -> Table:
    """`remembered` are a model's missing codes, which may name columns that this file lacks."""
    began, options, path = time.perf_counter(), options or Reading(), data_path(data)
    name = data.lower() if data.lower() in BUNDLED else path.name
    try:
        if (size := path.stat().st_size) > MOST_BYTES:
            raise InputError(f"{name} has {size:,} bytes; the limit is {MOST_BYTES:,}.")
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    checksum = hashlib.sha256(raw).hexdigest()
    if raw.startswith(text.WORKBOOK_SIGNATURES):
        table = _from_workbook(raw, name, options, remembered)
    else:
        lines = Lines(text.to_utf8(raw, name))
        del raw
        table = _from_lines(lines, find_layout(lines, options, name), name, options, remembered)
    return replace(table, checksum=checksum, seconds=time.perf_counter() - began)


def _from_workbook(raw: bytes, name: str, options: Reading, remembered: tuple[str, ...]) -> Table:
    """The sheet with the largest table of numbers; the first, among equals."""
    # The workbook's own numbers have points, whatever mark its text cells use.
    options = options.model_copy(update={"separator": ",", "decimal": None})
    failure, found = InputError(f"{name} has no sheet with a table of numbers."), []
    for sheet, lines in text.sheets(raw, name, options.sheet):
        try:
            layout = find_layout(lines, options, name)
        except InputError as error:
            failure = error
            continue
        if options.sheet or layout.has_values:
            found.append((sheet, lines, replace(layout, decimal=None)))
    if not found:
        raise failure
    sheet, lines, layout = max(found, key=lambda each: each[2].end - each[2].first)
    table = _from_lines(lines, layout, name, options, remembered)
    others = f" (the longest of {len(found)}; see --sheet)" * (len(found) > 1)
    return replace(
        table,
        name=f"{name}, sheet {sheet!r}{others}",
        layout=table.layout.replace("commas", "workbook"),
    )


def _dated_places(layout: Layout, options: Reading) -> list[int]:
    """The column that `--date-format` is for, which must be read as written, zeros and all."""
    if not options.date_format:
        return []
    names = [folded(name) for name in layout.names or ()]
    wanted = (
        folded(options.time[0])
        if options.time
        else next((n for n in names if "date" in n or "time" in n), "1")
    )
    if wanted in names:
        return [names.index(wanted)]
    return [place for place in range(layout.width) if str(place + 1) == wanted]


def _from_lines(
    lines: Lines, layout: Layout, name: str, options: Reading, remembered: tuple[str, ...]
) -> Table:
    frame, numbers, hollow = parse(lines, layout, name, _dated_places(layout, options))
    if not len(frame):
        raise InputError(f"{name} has a header but no rows.")
    headings = layout.names or [""] * layout.width
    filled = [place for place in frame if headings[place] or frame[place].notna().any()]
    # Blank margins are no part of the table, but a blank column inside it keeps its position.
    places = range(min(filled, default=0), max(filled, default=0) + 1)
    names = [headings[place] or f"column {position}" for position, place in enumerate(places, 1)]
    counts = Counter(names)
    names = [each + f" (column {n})" * (counts[each] > 1) for n, each in enumerate(names, 1)]

    blank = [Column(each, "empty", np.empty(0)) for each in names]
    table = Table(
        name, blank, numbers, layout.names is not None, hollow, _describe(layout, len(lines))
    )
    relevant = [
        code for code in remembered if "=" not in code or table.named(code.rpartition("=")[0])
    ]
    codes = _missing_codes(table, [*options.missing, *relevant])
    reader = ColumnReader(name, numbers, layout.decimal, bool(options.decimal), options.date_format)
    columns = [reader.read(each, frame[place], codes[each]) for each, place in zip(names, places)]
    if layout.names and (not headings[places[0]] or names[0].startswith("Unnamed: ")):
        columns[0] = replace(columns[0], row_names=True)
    return replace(table, columns=columns)


def _missing_codes(table: Table, given: list[str]) -> dict[str, list[str]]:
    codes: dict[str, list[str]] = {column.name: [] for column in table.columns}
    for entry in given:
        name, _, code = entry.rpartition("=")
        for column in [table.column(name, "--missing")] if name else table.columns:
            codes[column.name].append(code.strip())
    return codes


def _describe(layout: Layout, line_count: int) -> str:
    header = (
        "no header" if layout.header_line is None else f"header on line {layout.header_line + 1}"
    )
    parts = [SEPARATORS.get(layout.separator, repr(layout.separator))]
    parts += ["decimal commas"] * (layout.decimal == ",")
    parts += [header, f"rows on lines {layout.first + 1:,} to {layout.end:,} of {line_count:,}"]
    return ", ".join(parts)
