"""Where in a file the table is: its separator, its header, and its first and last rows.

The shape of a row is learnt from lines spread through the file. The first line of that shape
anchors the table; the header is sought just above it, and notes are trimmed from the end.
Anything doubtful stays in the table, where it raises an error rather than vanishing.
"""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from nlsp_cli.errors import InputError
from nlsp_cli.tables import cells
from nlsp_cli.tables.cells import COMMENT_MARKS, is_text, is_value
from nlsp_cli.tables.options import Reading
from nlsp_cli.tables.text import Lines

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
MOST_COLUMNS = 25_000
MOST_LINE_BYTES = 2_000_000
MOST_NOTE_LINES = 10_000
UNSPLIT_NUMBERS = re.compile(r"\d[,;|\s]+-?\d")
SUMMARY_LABEL = re.compile(r"(grand )?totals?|sum|mean|average|avg", re.IGNORECASE)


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


@dataclass(frozen=True)
class RowShape:
    separator: str
    width: int
    value_columns: list[int]  # those that hold numbers or dates
    examples: list[list[str]]

    def fits(self, row: list[str]) -> bool:
        return len(row) >= self.width and not any(row[self.width :])

    def values_in(self, row: list[str]) -> int:
        return sum(is_value(row[column]) for column in self.value_columns if column < len(row))

    def texts_in(self, row: list[str]) -> int:
        return sum(is_text(row[column]) for column in self.value_columns if column < len(row))

    def is_clean(self, row: list[str]) -> bool:
        if not self.fits(row) or _is_label(row[0]):
            return False
        if not self.value_columns:
            return all(row[: self.width])
        usual = min(map(self.values_in, self.examples[-5:]))
        return not self.texts_in(row) and self.values_in(row) >= max(1, min(usual, 3))

    def has_only_gaps(self, row: list[str]) -> bool:
        return self.fits(row) and not self.texts_in(row) and not _is_label(row[0])

    def is_note(self, row: list[str]) -> bool:
        """Whether a line at the table's edge is prose, rather than a row with a fault."""
        if not any(row) or _is_label(row[0]) or SUMMARY_LABEL.fullmatch(row[0]):
            return True
        lead = next(column for column, cell in enumerate(row) if cell)
        if not is_text(row[lead]):
            return False
        whole = self.fits(row) and all(row[column] for column in self.value_columns)
        if lead in self.value_columns:
            return not whole or 2 * self.values_in(row) < len(self.value_columns)
        return not self.values_in(row) and (not whole or self.separator == " ")


def _is_label(cell: str) -> bool:
    """`Station:` and `Source: the archive` open metadata, never a row."""
    return cell.endswith((":", "=")) or ": " in cell


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(COMMENT_MARKS)


def find_layout(lines: Lines, options: Reading, name: str) -> Layout:
    if np.diff(lines.starts).max() > MOST_LINE_BYTES:
        raise InputError(f"{name} has a line past the limit of {MOST_LINE_BYTES:,} bytes.")
    top = options.header_row or 0
    if top >= len(lines) > 0 < top:
        raise InputError(f"--header-row {top}: {name} has no rows below that line.")
    shape = _row_shape(_sample(lines, top, name), options)
    if shape.width > MOST_COLUMNS:
        raise InputError(f"{name} has {shape.width:,} columns; the limit is {MOST_COLUMNS:,}.")

    names = None
    if top:
        header, names = top - 1, _names(lines[top - 1], shape)
        if names is None:
            raise InputError(f"--header-row {top}: that line does not name {shape.width} columns.")
        first = next((n for n in range(top, len(lines)) if not _is_filler(lines[n], shape)), top)
        row = cells.split(lines[first], shape.separator)
        first += bool(shape.value_columns) and not any(map(is_value, row)) and cells.are_units(row)
    else:
        found, first = _find_start(lines, shape, name)
        header = -1 if found is None or options.header_row == 0 else found
        names = _names(lines[header], shape) if header >= 0 else None
    end = _find_end(lines, shape, first)
    if end <= first:
        raise InputError(f"{name} has a header but no rows.")
    if options.separator is None:
        _refuse_split_decimals(lines, shape, first, names, name)

    decimal = options.decimal or cells.decimal_mark(cell for row in shape.examples for cell in row)
    if (
        decimal is None
        and shape.separator == ";"
        and b"," in lines.data[lines.starts[first] :][:100_000]
    ):
        decimal = ","
    line = header if header >= 0 else None
    return Layout(
        shape.separator, decimal, shape.width, names, line, first, end, bool(shape.value_columns)
    )


def _sample(lines: Lines, top: int, name: str) -> list[str]:
    """Some lines with content, from all through the file; fewer where they are long."""
    filled = top + np.flatnonzero(np.diff(lines.starts[top:]) > 1)
    count = int(np.clip(100_000 * len(filled) / max(len(lines.data), 1), 8, 200))
    for wanted in (count, 20 * count):  # the second try is for files that are mostly comments
        picks = filled[
            np.unique(np.linspace(0, len(filled) - 1, min(wanted, len(filled))).astype(int))
        ]
        sample = [
            lines[n]
            for n in picks
            if lines[n].strip().strip(' \t,;|"') and not is_comment(lines[n])
        ]
        if len(sample) >= 8:
            break
    if not sample:
        raise InputError(f"{name} is empty: it has no rows.")
    return sample


def _row_shape(sample: list[str], options: Reading) -> RowShape:
    """The separator and width that turn the most cells into values."""
    candidates = [options.separator] if options.separator else list(SEPARATORS)
    if options.decimal == "," and not options.separator and not any('"' in line for line in sample):
        candidates.remove(",")
    best: tuple[tuple[int, int], str, list[list[str]]] | None = None
    for separator in candidates:
        rows = [cells.split(line, separator) for line in sample]
        # The top of a short file may be mostly preamble, so its lower rows count for more.
        values, counts = Counter[int](), Counter(map(len, rows))
        for place, row in enumerate(rows):
            score = sum(1 if is_value(c) else -bool(UNSPLIT_NUMBERS.search(c)) for c in row[:300])
            if _is_label(row[0]) or (separator == " " and 0 < 3 * score < len(row[:300])):
                score = min(score, 0)  # a sentence with a number or two in it
            values[len(row)] += score * (1 + (2 * place >= len(rows)))
        width = max(
            counts, key=lambda w: (max(values[w], 0) * (counts[w] > 1), counts[w], values[w])
        )
        steady = width > 1 and 2 * counts[width] > len(rows) and separator != " "
        if best is None or (values[width], steady) > best[0]:
            best = (values[width], steady), separator, [row for row in rows if len(row) == width]
    assert best is not None
    _, separator, rows = best
    examples = [row for row in rows if any(map(is_value, row)) and not _is_label(row[0])]
    lower = examples[len(examples) // 2 :] if len(examples) > 5 else examples
    value_columns = [
        column
        for column, entries in enumerate(zip(*lower))
        if sum(map(is_value, entries)) >= max(1, sum(map(is_text, entries)))
    ]
    width = len(rows[0])
    if separator != " " and width > 1 and not any(row[-1] for row in rows):
        # A trailing separator, unless some line of the sample goes on to name or fill that field.
        width -= 1
    return RowShape(separator, width, value_columns, lower or rows)


def _is_filler(line: str, shape: RowShape) -> bool:
    """Blank lines, comments and rules."""
    return is_comment(line) or not line.strip(f' \t"-=_+{shape.separator}')


def _names(line: str, shape: RowShape) -> list[str] | None:
    """One name for each column, if the line can be their header."""
    text = line.lstrip(" ")
    if is_comment(text) and (shape.separator == " " or text[1:2] != shape.separator):
        text = text.lstrip("#%")
    row = cells.split(text, shape.separator)
    if shape.separator == " " and len(row) > shape.width:
        row = row[1:] if _is_label(row[0]) else re.split(r"\s{2,}|\t", text.strip())
    if shape.fits(row):
        return row[: shape.width]
    if len(row) == shape.width - 1 and all(row) and not is_comment(line):
        leading = [example[0] for example in shape.examples]
        if len(set(leading)) == len(leading) and not any("." in cell for cell in leading):
            return ["", *row]  # R's write.table leaves the row names without a heading
    return None


def _is_header(line: str, shape: RowShape) -> bool:
    names = _names(line, shape)
    if names is None or _is_label(names[0]):
        return False
    used = [c for c in range(shape.width) if any(example[c] for example in shape.examples)]
    named = sum(bool(names[column]) for column in used)
    enough = named >= len(used) - (not names[used[0]]) or named >= max(2, 0.6 * len(used))
    return named > 0 and enough and shape.texts_in(names) > shape.values_in(names)


def _find_start(lines: Lines, shape: RowShape, name: str) -> tuple[int | None, int]:
    """The header's line, if there is one, and the first row's."""

    def row(number: int) -> list[str]:
        return cells.split(lines[number], shape.separator)

    searched = range(min(len(lines), MOST_NOTE_LINES))
    clean = (n for n in searched if not is_comment(lines[n]) and shape.is_clean(row(n)))
    first = next(clean, None)
    if first is None:
        raise InputError(f"No table was found in {name}. Try --separator and --header-row.")
    if not shape.value_columns:
        return first, first + 1

    # Upwards from the first clean row: rows with gaps or faults, then perhaps units, then names.
    headers: list[int] = []
    comments: list[int] = []
    for number in reversed(range(first)):
        line = lines[number]
        if _is_filler(line, shape):
            comments += [number] * (is_comment(line) and bool(line.strip("#% -=")))
        elif _is_header(line, shape) and (not headers or shape.fits(row(number))):
            headers.append(number)
            if len(headers) == 2 or not cells.are_units(row(number)):
                break
        elif not headers and (shape.has_only_gaps(row(number)) or not shape.is_note(row(number))):
            first, comments = number, []
        elif headers or any(map(is_value, row(number))) or not cells.are_units(row(number)):
            break
    commented = [number for number in comments[:2] if _is_header(lines[number], shape)]
    if headers and cells.are_units(row(headers[-1])) and commented and commented[0] < headers[-1]:
        return commented[0], first
    if headers and not (commented and commented[0] > headers[-1] and shape.separator != " "):
        return headers[-1], first
    if commented:
        units_below = len(commented) == 2 and cells.are_units(
            _names(lines[commented[0]], shape) or []
        )
        return commented[units_below], first
    # Names that are numbers: `year,1,2,3`, or the `0,1,2` that pandas writes.
    top = row(first)
    counting = shape.width > 2 and [cell for cell in top if cell] == [
        str(n) for n in range(len(top) - (not top[0]))
    ]
    whole_numbers = all("." not in cell for example in shape.examples for cell in example)
    if shape.fits(top) and (
        (0 in shape.value_columns and is_text(top[0])) or (counting and not whole_numbers)
    ):
        return first, first + 1
    return None, first


def _find_end(lines: Lines, shape: RowShape, first: int) -> int:
    end = len(lines)
    while end > first and (
        is_comment(lines[end - 1])
        or shape.is_note(cells.split(lines[end - 1], shape.separator))
        or _is_filler(lines[end - 1], shape)
    ):
        end -= 1
    return end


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
