"""The cells of an xlsx, xls or ods workbook."""

import io
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from nlsp_cli.errors import InputError, suggestion
from nlsp_cli.reading.formats.frames import Cells
from nlsp_cli.reading.options import Reading
from nlsp_cli.reading.table import EMPTY_ROWS, folded
from nlsp_cli.reading.text import cells
from nlsp_cli.reading.text.layout import find_layout
from nlsp_cli.reading.text.page import is_remark

MOST_WORKBOOK_BYTES = 200_000_000
OPEN_DOCUMENT = b"mimetype"  # opens an ods file, whose merged cells the library cannot list


@dataclass(frozen=True)
class Sheet:
    """Rows of cells, each of which can be seen as a line of text to find the layout."""

    rows: list[list[Any]]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, number: int) -> str:
        return "\t".join(as_text(cell).replace('"', "'") for cell in self.rows[number])


def as_text(cell: object, mark: str = ".") -> str:
    if isinstance(cell, float):
        return str(cell).removesuffix(".0").replace(".", mark)
    return " ".join(str(cell).split())


def read_workbook(raw: bytes, name: str, options: Reading, marks: Collection[str]) -> Cells:
    """The sheet that `--sheet` names, or else the one with the longest table of numbers."""
    failure, found = InputError(f"{name} has no sheet with a table of numbers."), []
    for title, sheet in _sheets(raw, name, options.sheet).items():
        try:
            layout = find_layout(sheet, ["\t"], options.header_row, marks, name)
            if options.sheet or layout.shape.value_columns:
                found.append((title, sheet, layout))
        except InputError as error:
            failure = error
    if not found:
        raise failure
    title, sheet, layout = max(found, key=lambda each: each[2].end - each[2].first)
    name += f", sheet {title!r}"
    if len(found) > 1:
        name += f" (the longest of {len(found)}; see --sheet)"

    numbers = np.arange(layout.first, layout.end)
    frame = pd.DataFrame(sheet.rows[layout.first : layout.end], dtype=object)
    frame = frame.mask(frame.isin(cells.MISSING))
    empty = frame.isna().all(axis=1).to_numpy() & (layout.shape.width > 1)
    remarks = np.array([is_remark(sheet[number], layout.shape) for number in numbers.tolist()])
    frame = frame.iloc[:, : layout.shape.width]
    frame.loc[remarks] = None
    for place, column in frame.items():
        if words := [cell for cell in column if isinstance(cell, str)]:
            # Numbers among text become text too, with the decimal mark that the text has.
            mark = options.decimal or cells.decimal_mark(words) or "."
            frame[place] = column.map(partial(as_text, mark=mark), na_action="ignore")
    others = {EMPTY_ROWS: numbers[empty] + 1, "comment": numbers[remarks] + 1}
    return Cells.laid_out(frame, layout, others, name, "workbook")


def _sheets(raw: bytes, name: str, wanted: str | None) -> dict[str, Sheet]:
    from python_calamine import CalamineError, load_workbook

    if len(raw) > MOST_WORKBOOK_BYTES:
        raise InputError(
            f"{name} is past the limit of {MOST_WORKBOOK_BYTES:,} bytes for a workbook."
        )
    sheets = {}
    try:
        book = load_workbook(io.BytesIO(raw))
        for title in [chosen(book.sheet_names, wanted, name)] if wanted else book.sheet_names:
            sheet = book.get_sheet_by_name(title, load_merged_cells=OPEN_DOCUMENT not in raw[:100])
            rows = sheet.to_python(skip_empty_area=False) or [[""]]
            # A merged cell holds for each of its rows. Across columns, it is a title.
            for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                for row in rows[top + 1 : bottom + 1] if left < len(rows[0]) else ():
                    row[left] = rows[top][left]
            sheets[title] = Sheet(rows)
    except CalamineError:
        raise InputError(f"{name} is damaged, or is not a workbook that can be opened.") from None
    return sheets


def chosen(titles: list[str], wanted: str, file: str) -> str:
    """The title that `--sheet` gives, by name or by position from 1."""
    known = {str(position): title for position, title in enumerate(titles, 1)}
    if found := (known | {folded(title): title for title in titles}).get(folded(wanted)):
        return found
    raise InputError(f"--sheet: {file} has no sheet {wanted!r}. {suggestion(wanted, titles)}")
