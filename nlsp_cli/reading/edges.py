"""Where a table starts and ends, and which line names its columns.

The first clean row anchors the table. The header is sought just above it, and notes are trimmed
from the end. Anything doubtful stays in the table, where it raises an error rather than vanishing.
"""

import re
from dataclasses import dataclass

from nlsp_cli.reading import cells
from nlsp_cli.reading.cells import is_comment, is_label, is_text, is_value
from nlsp_cli.reading.row_shape import RowShape
from nlsp_cli.reading.text import Lines

MOST_NOTE_LINES = 10_000
MOST_METADATA_LINES = 20
MOST_HEADER_LINES = 3
SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average|avg|median):?", re.IGNORECASE)
# These are also names and codes, so they count only beside a plain summary row.
MAYBE_SUMMARY = re.compile(
    r"(s[de]|std?.?(dev)?|var(iance)?|min(imum)?|max(imum)?|n|count)\W?", re.IGNORECASE
)
CENSORED = re.compile(r"[<>≤≥~]=? ?[-.\d].*|.*\?|ND|n\.d\.|BDL|LOD|[Tt]race")


@dataclass(frozen=True)
class Edges:
    lines: Lines
    shape: RowShape
    missing: frozenset[str]  # the user's codes

    def row(self, number: int) -> list[str]:
        return self.shape.split(self.lines[number])

    def names(self, number: int) -> list[str] | None:
        """One name for each column, if the line can be their header."""
        shape, text = self.shape, self.lines[number].lstrip(" ")
        commented = is_comment(text)
        if commented and (shape.separator == " " or not re.match(r"%\w|.[,;|\t]", text)):
            text = text.lstrip("#%")
        row = shape.split(text)
        if shape.separator == " " and len(row) > shape.width:
            row = row[1:] if is_label(row[0]) else re.split(r"\s{2,}|\t", text.strip())
        if shape.fits(row):
            return row[: shape.width]
        if len(row) == shape.width - 1 and all(row) and not commented:
            leading = [example[0] for example in shape.examples]
            if len(set(leading)) == len(leading) and not any(
                "." in c and is_value(c) for c in leading
            ):
                return ["", *row]  # R's write.table leaves the row names without a heading
        return None

    def start(self) -> tuple[int | None, int] | None:
        """The header's line, if there is one, and the first row's. None if there is no table."""
        first = self._anchor()
        if first is None:
            return None
        if not self.shape.value_columns:
            return first, first + 1

        # Upwards: rows with gaps or faults, then perhaps units, then names.
        headers: list[int] = []
        comments: list[int] = []
        for number in reversed(range(first)):
            if self._is_filler(number):
                comments += [number] * bool(
                    is_comment(self.lines[number]) and self.lines[number].strip("#% -=")
                )
            elif self._is_header(number) and (not headers or self._is_over_units(number)):
                headers.append(number)
                if len(headers) == MOST_HEADER_LINES or not cells.are_units(self.row(number)):
                    break
            elif not headers and self._is_faulty_row(number):
                first, comments = number, []
            elif headers or not cells.are_units(self.row(number)):
                break

        commented = [number for number in comments[:2] if self._is_header(number)]
        if headers and commented:
            above = commented[0] < headers[-1]
            if cells.are_units(self.row(headers[-1])) if above else self.shape.separator != " ":
                return commented[0], first
        if headers:
            return headers[-1], first
        if commented:
            return commented[-1 if cells.are_units(self.names(commented[0]) or []) else 0], first
        return (first, first + 1) if self._names_are_numbers(first) else (None, first)

    def first_below(self, header: int) -> int:
        """The first row under a given header, past any lines of units."""
        shape, number = self.shape, header + 1
        while number < len(self.lines) and number <= header + MOST_NOTE_LINES:
            row = self.row(number)
            all_words = (
                shape.texts_in(row) and not shape.values_in(row) and not self._has_marks(row)
            )
            if not (self._is_filler(number) or (all_words and number < header + MOST_HEADER_LINES)):
                break
            number += 1
        return number

    def end(self, first: int) -> int:
        """One past the last row."""
        end = len(self.lines)
        for number in reversed(range(first, end)):
            lead = next(filter(None, self.row(number)), "")
            if SUMMARY.fullmatch(lead):
                end = number
            elif self._is_filler(number) or (
                self._is_note(number) and not self._is_blank_row(number)
            ):
                end -= end == number + 1
            elif not MAYBE_SUMMARY.fullmatch(lead):
                break
        return end

    def _anchor(self) -> int | None:
        """The first clean row, unless it is in a short block of metadata above the real header."""
        searched = range(min(len(self.lines), MOST_NOTE_LINES))
        first = next(filter(self._is_clean, searched), None)
        if first is None or not self.shape.value_columns:
            return first
        for number in searched[first + 2 : first + MOST_METADATA_LINES]:
            set_apart = self._is_filler(number - 1) and not self._is_filler(number)
            if (
                set_apart
                and self._is_header(number)
                and len(self.lines) - number > 2 * (number - first)
            ):
                repeated = any(self.lines[above] == self.lines[number] for above in range(first))
                below = next(filter(self._is_clean, searched[number + 1 : number + 4]), None)
                return first if repeated or below is None else below
        return first

    def _is_clean(self, number: int) -> bool:
        return not is_comment(self.lines[number]) and self.shape.is_clean(self.row(number))

    def _is_filler(self, number: int) -> bool:
        """Blank lines, comments and rules."""
        line = self.lines[number]
        return is_comment(line) or not line.strip().strip(f' \t"-=_+{self.shape.separator}')

    def _has_marks(self, row: list[str]) -> bool:
        """Whether all that stands in place of numbers is like `<0.1`, or a code for missing."""
        entries = [row[column] for column in self.shape.value_columns if column < len(row)]
        return all(
            not is_text(cell) or cell in self.missing or CENSORED.fullmatch(cell)
            for cell in entries
        )

    def _is_header(self, number: int) -> bool:
        shape, names = self.shape, self.names(number)
        if names is None or is_label(names[0]) or self._has_marks(names):
            return False
        used = [c for c in range(shape.width) if any(example[c] for example in shape.examples)]
        named = sum(bool(names[column]) for column in used)
        enough = named >= len(used) - (not names[used[0]]) or named >= max(2, 0.6 * len(used))
        return enough and shape.texts_in(names) > shape.values_in(names)

    def _is_over_units(self, number: int) -> bool:
        """Names fill the table's width, and unlike a title are spaced as the units are."""
        spaced = f"{self.shape.separator} "
        sentence = spaced in self.lines[number] and spaced not in self.lines[number + 1]
        return self.shape.fits(self.row(number)) and (self.shape.separator == " " or not sentence)

    def _is_note(self, number: int) -> bool:
        """Whether a line at the table's edge is prose, rather than a row with a fault."""
        shape, row = self.shape, self.row(number)
        lead = next((column for column, cell in enumerate(row) if cell), None)
        if lead is None or is_label(row[lead]):
            return True
        if not is_text(row[lead]):
            return False
        whole = shape.fits(row) and all(row[column] for column in shape.value_columns)
        if lead in shape.value_columns:
            marked = shape.fits(row) and self._has_marks(row)
            return not marked and (not whole or 2 * shape.values_in(row) < len(shape.value_columns))
        prose = (
            not whole or shape.separator == " " or (": " in row[lead] and bool(shape.value_columns))
        )
        return prose and not shape.values_in(row)

    def _is_blank_row(self, number: int) -> bool:
        """A row with a name like the other rows', and no values."""
        shape, row = self.shape, self.row(number)
        words = max(len(example[0].split()) for example in shape.examples)
        named = (
            0 not in shape.value_columns
            and 0 < len(row[0].split()) <= words
            and not is_label(row[0])
        )
        return (
            named
            and shape.fits(row)
            and not shape.texts_in(row)
            and not self._is_filler(number - 1)
        )

    def _is_faulty_row(self, number: int) -> bool:
        row = self.row(number)
        only_gaps = self.shape.fits(row) and self._has_marks(row) and not is_label(row[0])
        return only_gaps or not self._is_note(number)

    def _names_are_numbers(self, number: int) -> bool:
        """As in `year,1,2,3`, `country,1990,2000`, or the `0,1,2` that pandas writes."""
        shape, top = self.shape, self.row(number)
        entries = [
            top[column] for column in shape.value_columns if column < len(top) and top[column]
        ]
        numbers = [int(cell) for cell in entries if cell.isdecimal() and len(cell) < 10]
        if not shape.fits(top) or numbers != sorted(set(numbers)):
            return False
        if not self._has_marks(top):
            return is_text(top[0]) and len(numbers) + shape.texts_in(top) == len(entries)
        others = [example for example in shape.examples if example != top]
        if len(numbers) < 2 or len(numbers) < len(entries) or not others:
            return False
        counting = numbers == list(range(len(numbers)))
        if all(
            any("." in example[column] for example in others)
            for column in shape.value_columns
            if top[column]
        ):
            return counting or 1800 <= numbers[0] < numbers[-1] <= 2200
        # Among whole numbers, 0,1,2 is a header only where the rows are far larger.
        large = [len(example[shape.value_columns[-1]]) > 1 for example in others]
        return counting and (not top[0] or (len(numbers) > 2 and 2 * sum(large) > len(large)))
