"""Telling a table's rows and header from the titles, comments and notes around them.

The first row without a fault anchors the table. Rows reach up and down from it to the first line
that is plainly something else. A doubtful line stays in the table, where it raises an error.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from nlsp_cli.errors import InputError
from nlsp_cli.reading.text import cells
from nlsp_cli.reading.text.cells import is_comment, is_label, is_text, is_value
from nlsp_cli.reading.text.shape import Numbered, Shape

MOST_LINES_ABOVE = 10_000
MOST_METADATA_LINES = 20
MOST_UNIT_LINES = 2
CENSORED = re.compile(r"[<>≤≥~]=? ?[-.\d].*|.*\?|ND|n\.d\.|BDL|LOD|[Tt]race")
SHORT_MARK = re.compile(r"[A-Za-z]{1,2}|\d+\+")
NAMED_SHARE = 0.6  # of the columns in use, that a header must name


@dataclass(frozen=True)
class Page:
    """A file's lines, each judged against the shape of the rows."""

    lines: Numbered
    shape: Shape
    marks: Collection[str]

    def row(self, number: int) -> list[str]:
        return cells.split(self.lines[number], self.shape.separator)

    def names(self, number: int) -> list[str]:
        """A line as one heading for each column, or nothing if it has too few or too many."""
        shape, text = self.shape, self.lines[number].lstrip(" ")
        commented = is_comment(text)
        if commented and (shape.separator == " " or not re.match(r"%\w|.[,;|\t]", text)):
            text = text.lstrip("#%")
        row = cells.split(text, shape.separator)
        if shape.separator == " " and len(row) > shape.width:
            row = row[1:] if is_label(row[0]) else re.split(r"\s{2,}|\t", text.strip())
        title = commented or ": " in text or ", " in text
        if len(row) == shape.width - 1 and all(row) and not title:
            leading = [example[0] for example in shape.examples]
            decimals = any("." in cell and is_value(cell) for cell in leading)
            if len(set(leading)) == len(leading) and not decimals:
                return ["", *row]  # R leaves its row names without a heading
        return row[: shape.width] if shape.fits(row) else []

    def start(self, name: str) -> tuple[int | None, int]:
        """The header's line, if there is one, and the first row's."""
        first = self._anchor()
        if first is None:
            raise InputError(f"No table was found in {name}. Try --separator and --header-row.")
        if not self.shape.value_columns:
            return first, first + 1
        for number in reversed(range(first)):
            if not self._is_filler(number):
                if not self._is_row(number):
                    break
                first = number
        header = self._header_above(first)
        if header is None and self._names_with_numbers(first):
            return first, self.first_below(first, unit_lines=0)
        return header, first

    def first_below(self, header: int, unit_lines: int = MOST_UNIT_LINES) -> int:
        """The first row under a header, past blank lines, comments and lines of units."""
        for number in range(header + 1, len(self.lines)):
            row = self.row(number)
            units = not self.shape.count_values(row) and not self._only_marks(row)
            if not self._is_filler(number) and not (units and number <= header + unit_lines):
                return number
        return len(self.lines)

    def end(self, first: int) -> int:
        """One past the last row."""
        end = len(self.lines)
        while end > first and (self._is_filler(end - 1) or self._is_footnote(end - 1)):
            end -= 1
        return end

    def _anchor(self) -> int | None:
        """The first clean row, unless it is in a short block of metadata above the real header."""
        searched = range(min(len(self.lines), MOST_LINES_ABOVE))
        first = next(filter(self._is_clean, searched), None)
        if first is None or not self.shape.value_columns:
            return first
        for number in searched[first + 2 : first + MOST_METADATA_LINES]:
            set_apart = self._is_filler(number - 1) and not self._is_filler(number)
            much_follows = len(self.lines) - number > 2 * (number - first)
            if set_apart and much_follows and self._is_heading(number):
                repeated = any(self.lines[above] == self.lines[number] for above in range(first))
                below = next(filter(self._is_clean, searched[number + 1 : number + 4]), None)
                return first if repeated or below is None else below
        return first

    def _header_above(self, first: int) -> int | None:
        """The nearest line of names; or the one over it, if the nearest holds units."""
        header, comments = None, 0
        for number in reversed(range(first)):
            line = self.lines[number]
            if not line.strip(f' \t"#%-=_+{self.shape.separator}'):
                if header is not None and not self._is_units(header):
                    break
            elif is_comment(line):
                comments += 1  # further up, a comment is prose that may fit by chance
                wanted = header is None or self._is_units(header)
                if comments <= MOST_UNIT_LINES and wanted and self._is_heading(number):
                    header = number
            elif header is None or self._is_units(header):
                title = self._is_title(number, first) and self._is_filler(number + 1)
                nearest = header is None and not title
                if self._is_heading(number) and (nearest or self._heads(number, header)):
                    header = number
                elif header is not None or not cells.are_units(self.row(number)):
                    break
            else:  # a comment under a plain header is a remark
                remark = is_comment(self.lines[header]) and self.shape.separator != " "
                return number if remark and self._heads(number, header) else header
        return header

    def _is_filler(self, number: int) -> bool:
        """Blank lines, comments and rules."""
        line = self.lines[number]
        blank = not line.strip().strip(f' \t"-=_+{self.shape.separator}')
        return blank or is_remark(line, self.shape)

    def _is_clean(self, number: int) -> bool:
        shape, row = self.shape, self.row(number)
        if is_comment(self.lines[number]) or not shape.fits(row) or is_label(row[0]):
            return False
        if not shape.value_columns:
            return all(row[: shape.width])
        usual = min(map(shape.count_values, shape.examples[-5:]))
        return not shape.words(row) and shape.count_values(row) >= max(1, min(usual, 3))

    def _only_marks(self, row: list[str]) -> bool:
        """Whether each word among the numbers is like `<0.1`, or is a known mark."""
        return all(word in self.marks or CENSORED.fullmatch(word) for word in self.shape.words(row))

    def _is_units(self, number: int) -> bool:
        return cells.are_units(self.names(number))

    def _is_heading(self, number: int) -> bool:
        """Whether a line has words over most columns, and more words than numbers."""
        shape, names = self.shape, self.names(number)
        if not names or is_label(names[0]) or self._only_marks(names):
            return False
        used = [c for c in range(shape.width) if any(example[c] for example in shape.examples)]
        unnamed = [column for column in used if not names[column]]
        named = len(used) - len(unnamed)
        enough = unnamed in ([], used[:1]) or named >= max(2, NAMED_SHARE * len(used))
        return enough and len(shape.words(names)) > shape.count_values(names)

    def _is_title(self, number: int, below: int) -> bool:
        """Whether a line is a sentence: with spaces after its commas, unlike a line below."""
        spaced = f"{self.shape.separator} "
        worded = any(" " in cell for cell in self.row(number))
        return worded and spaced in self.lines[number] and spaced not in self.lines[below]

    def _heads(self, number: int, below: int | None) -> bool:
        """Whether a line is a heading as wide as the table, for the line `below`."""
        full = self.shape.fits(self.row(number)) and self._is_heading(number)
        return full and below is not None and not self._is_title(number, below)

    def _is_row(self, number: int) -> bool:
        """Whether a line just above the rows is one of them, with gaps or faults."""
        shape, row = self.shape, self.row(number)
        if shape.fits(row) and self._only_marks(row) and not is_label(row[0]):
            return any(shape.entries(row)) or self._is_hollow(number) or not self._is_prose(number)
        if not self._is_heading(number):
            return not self._is_prose(number)
        # Mostly words: a row such as `2020-01-01,off,off`, or `Oslo,off` under a heading.
        has_values = shape.fits(row) and shape.count_values(row) > 0
        one_word = len(set(shape.words(row))) == 1 < shape.width and not self._is_units(number)
        above = next((n for n in reversed(range(number)) if not self._is_filler(n)), None)
        headed = above is not None and self._heads(above, number)
        like_a_row = one_word or (0 not in shape.value_columns and self._is_familiar(row))
        return has_values or (like_a_row and headed and all(row[: shape.width]))

    def _is_familiar(self, row: list[str]) -> bool:
        return any(example[0] == row[0] for example in self.shape.examples)

    def _is_prose(self, number: int) -> bool:
        """Whether a line at the table's edge is a sentence or metadata."""
        shape, row = self.shape, self.row(number)
        lead = next((column for column, cell in enumerate(row) if cell), None)
        if lead is None or is_label(row[lead]):
            return True
        if not is_text(row[lead]):
            return False
        whole = shape.fits(row) and all(shape.entries(row))
        if lead in shape.value_columns:
            words = shape.words(row)
            marks = self._only_marks(row) or len(set(words)) == 1 < len(words)  # `off,off,3`
            few_values = 2 * shape.count_values(row) < len(shape.value_columns)
            return not (shape.fits(row) and marks) and (few_values or not whole)
        labelled = ": " in row[lead] and bool(shape.value_columns)
        return (labelled or not whole or shape.separator == " ") and not shape.count_values(row)

    def _is_footnote(self, number: int) -> bool:
        shape, row = self.shape, self.row(number)
        lead = next((column for column, cell in enumerate(row) if cell), 0)
        if cells.SUMMARY.fullmatch(row[lead]) and (
            lead in shape.value_columns or not shape.fits(row)
        ):
            return True
        return self._is_prose(number) and not (self._is_hollow(number) or self._is_marked(number))

    def _is_marked(self, number: int) -> bool:
        """Whether a line right under the rows is one with a word for its number, as in `T,Oslo`."""
        shape, row = self.shape, self.row(number)
        if not shape.fits(row) or not all(row[: shape.width]) or self._is_filler(number - 1):
            return False
        familiar = any(a == b for example in shape.examples for a, b in zip(example, row))
        return not is_label(row[0]) and (familiar or bool(SHORT_MARK.fullmatch(row[0])))

    def _is_hollow(self, number: int) -> bool:
        """Whether a line is a row without values, such as `Oslo,,` under `Bergen,1,2`."""
        shape, row = self.shape, self.row(number)
        longest = max(len(example[0].split()) for example in shape.examples)
        named = 0 not in shape.value_columns and 0 < len(row[0].split()) <= longest
        follows = self._is_familiar(row) or (number > 0 and any(self.row(number - 1)))
        return named and follows and shape.fits(row) and not (shape.words(row) or is_label(row[0]))

    def _names_with_numbers(self, number: int) -> bool:
        """Whether a top line is a header such as `date,850,500` or `0,1,2`."""
        shape, top = self.shape, self.row(number)
        entries, words = list(filter(None, shape.entries(top))), shape.words(top)
        if not shape.fits(top) or len(set(entries)) < len(entries):
            return False
        if not self._only_marks(top):
            whole = all(cell.isdecimal() for cell in entries if cell not in words)
            return is_text(top[0]) and (whole or self._is_heading(number))
        numbers = [int(cell) for cell in entries if cell.isdecimal() and len(cell) < 10]
        others = [example for example in shape.examples if example != top]
        if len(numbers) < max(2, len(entries)) or numbers != sorted(numbers) or not others:
            return False
        counting = numbers == list(range(len(numbers)))
        if all(any("." in row[c] for row in others) for c in shape.value_columns if top[c]):
            return counting or 1800 <= numbers[0] < numbers[-1] <= 2200
        # Among whole numbers, 0,1,2 is a header only where the rows are far larger.
        large = [len(example[shape.value_columns[-1]]) > 1 for example in others]
        return counting and (not top[0] or (len(numbers) > 2 and 2 * sum(large) > len(large)))


def is_remark(line: str, shape: Shape) -> bool:
    """Whether a line is a comment. `#N/A` or `#12` can also open a row of the right length."""
    if not is_comment(line):
        return False
    row = cells.split(line.lstrip(), shape.separator)
    opens_row = re.fullmatch(r"#(N/A|[A-Z/0]+[!?]|\w*\d\w*)|%\w+", row[0])
    return len(row) != shape.width or not opens_row
