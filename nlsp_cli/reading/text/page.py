"""Telling a table's rows and header from the titles, comments and notes around them.

The first row without a fault anchors the table. Rows reach up and down from it to the first line
that is plainly something else. A doubtful line stays in the table, where it raises an error.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import filterfalse, takewhile

from nlsp_cli.errors import InputError
from nlsp_cli.reading.text import cells
from nlsp_cli.reading.text.cells import is_comment, is_label, is_text, is_value
from nlsp_cli.reading.text.lines import Lines
from nlsp_cli.reading.text.shape import RowShape

MOST_LINES_ABOVE = 10_000  # a limit
MOST_UNIT_LINES = 2  # as in a logger's file: the units, and how each value was sampled
CENSORED = re.compile(r"[<>≤≥~]=? ?[-.\d].*|.*\?|ND|n\.d\.|BDL|LOD|[Tt]race|-?[Ii]nf")


@dataclass(frozen=True)
class Layout:
    """Lines count from 0. The rows are among those from `first` up to, but not with, `end`."""

    shape: RowShape
    header: int | None
    names: list[str]  # blank without a header
    units: list[str]
    first: int
    end: int


@dataclass(frozen=True)
class Page:
    """A file's lines, each judged against the shape of the rows."""

    lines: Lines
    shape: RowShape
    marks: Collection[str]  # words that stand for numbers

    def layout(self, header_row: int | None, name: str) -> Layout:
        """`header_row` counts from 1, with 0 for none."""
        header: int | None
        if header_row:
            header, first = header_row - 1, self._first_below(header_row - 1)
        else:
            header, first = self._start(name)
        header, blank = None if header_row == 0 else header, [""] * self.shape.width
        names = blank if header is None else self.names(header)
        if not names:
            raise InputError(f"--header-row {header_row} does not name {len(blank)} columns.")
        between = map(self.names, range(first if header is None else header + 1, first))
        units = [unit.strip("()[]-") for unit in next(filter(cells.are_units, between), blank)]
        end = len(self.lines)
        while end > first and (self._is_filler(end - 1) or not self._is_row(end - 1)):
            end -= 1
        if end <= first:
            raise InputError(f"{name} has a header but no rows.")
        return Layout(self.shape, header, names, units, first, end)

    def row(self, number: int) -> list[str]:
        return cells.split(self.lines[number], self.shape.separator)

    def names(self, number: int) -> list[str]:
        """A line as one heading for each column, or nothing if it has too few or too many."""
        shape, text = self.shape, self.lines[number].lstrip(" ")
        commented = is_comment(text)
        if commented and (shape.separator == " " or not re.match(r"%\w|.[,;|\t]", text)):
            text = text.lstrip("#%")
        row = cells.split(text, shape.separator)
        if shape.separator == " ":  # names may have commas between them, though the rows do not
            row = [name.removesuffix(",") for name in row]
        if shape.separator == " " and len(row) > shape.width:
            row = row[1:] if is_label(row[0]) else re.split(r"\s{2,}|\t", text.strip())
        title = commented or ": " in text or ", " in text
        if len(row) == shape.width - 1 and all(row) and not title:
            leading = [example[0] for example in shape.examples]
            decimals = any("." in cell and is_value(cell) for cell in leading)
            if len(set(leading)) == len(leading) and not decimals:
                return ["", *row]  # R leaves its row names without a heading
        return row[: shape.width] if shape.fits(row) else []

    def _start(self, name: str) -> tuple[int | None, int]:
        """The header's line, if there is one, and the first row's."""
        first = self._anchor()
        if first is None:
            raise InputError(f"No table was found in {name}. Try --separator and --header-row.")
        if not self.shape.value_columns:
            return first, first + 1
        for number in reversed(range(first)):
            if not self._is_filler(number):
                named = self._is_heading(number) or self._is_units(number)
                if named or not self._is_row(number):
                    break
                first = number
        header = self._header_above(first)
        if header is None and self._names_with_numbers(first):
            return first, self._first_below(first, unit_lines=0)
        return header, first

    def _first_below(self, header: int, unit_lines: int = MOST_UNIT_LINES) -> int:
        """The first row under a header, past blank lines, comments and lines of units."""
        for number in range(header + 1, len(self.lines)):
            row = self.row(number)
            units = not self.shape.count_values(row) and not self._only_marks(row)
            if not self._is_filler(number) and not (units and number <= header + unit_lines):
                return number
        return len(self.lines)

    def _anchor(self) -> int | None:
        """The first clean row, unless it is in a short block of metadata above the real header."""
        searched = range(min(len(self.lines), MOST_LINES_ABOVE))
        first = next(filter(self._is_clean, searched), None)
        if first is None or not self.shape.value_columns:
            return first
        gap = next(filter(self._is_filler, searched[first : first + cells.SAMPLED]), first)
        header = next(filterfalse(self._is_filler, searched[gap:]), first)
        much_follows = len(self.lines) - header > 2 * (header - first)
        if much_follows and self._is_heading(header):
            repeated = any(self.lines[above] == self.lines[header] for above in range(first))
            return first if repeated else next(filter(self._is_clean, searched[header:]), first)
        return first

    def _header_above(self, first: int) -> int | None:
        """The nearest line of names, past any units. It may be a comment."""
        rule = f' \t"#%-=_+{self.shape.separator}'
        above = [n for n in reversed(range(first)) if self.lines[n].strip(rule)]
        plain = [n for n in above if not is_comment(self.lines[n])]
        headings: list[int] = []
        # A comment under a plain header is a remark. But between spaces, any prose may fit.
        for numbers in (above, plain) if self.shape.separator == " " else (plain, above):
            nearest = numbers[: MOST_UNIT_LINES + 1]
            block = takewhile(lambda n: self._is_heading(n) or self._is_units(n), nearest)
            headings += filter(
                self._is_heading, takewhile(lambda n: not self._is_title(n, first), block)
            )
        return min(headings, key=self._is_units, default=None)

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
        row = self.names(number) or self.row(number)
        return cells.are_units(row) and not (self.shape.count_values(row) or self._only_marks(row))

    def _is_heading(self, number: int) -> bool:
        """Whether a line names most columns, each in a word of its own that no row has."""
        shape, names = self.shape, self.names(number)
        if not names or is_label(names[0]) or self._only_marks(names) or self._is_familiar(names):
            return False
        used = [c for c in range(shape.width) if any(example[c] for example in shape.examples)]
        unnamed, words = [column for column in used if not names[column]], shape.words(names)
        enough = unnamed in ([], used[:1]) or 2 * len(unnamed) < len(used)
        one_word = len(set(words)) == 1 < len(words)  # `off,off`
        return enough and not one_word and len(words) > shape.count_values(names)

    def _is_title(self, number: int, first: int) -> bool:
        """Whether a line that fits the rows is a sentence or metadata, and not their names."""
        if all(not any(example[1:]) for example in self.shape.examples):
            # Any line fits a lone column: `Source: Oslo`, `Height,94`, or a title and a blank line.
            line = self.lines[number].strip("#% \t")
            apart = self._is_filler(number + 1) and self.lines[min(first + 1, len(self.lines) - 1)]
            pair = re.search(r": |=", line) or any(map(is_value, re.split(r"[,;\t]", line)))
            return bool(pair or (apart and re.search(r"[\s,;]", line)))
        # A sentence has spaces after its commas, unlike a row.
        spaced = f"{self.shape.separator} "
        worded = number + 1 < first and any(" " in name for name in self.names(number))
        return worded and spaced in self.lines[number] and spaced not in self.lines[first]

    def _is_familiar(self, row: list[str]) -> bool:
        """Whether a line has a text that a row has in the same column."""
        pairs = (pair for example in self.shape.examples for pair in zip(example, row))
        return any(theirs == own and is_text(own) for theirs, own in pairs)

    def _is_row(self, number: int) -> bool:
        """Whether a line at the table's edge is a row, if a faulty one, and not a note."""
        shape, row = self.shape, self.row(number)
        lead = next((column for column, cell in enumerate(row) if cell), 0)
        in_values, fits = lead in shape.value_columns, shape.fits(row)
        if is_label(row[lead]) or (cells.SUMMARY.fullmatch(row[lead]) and (in_values or not fits)):
            return False
        if not is_text(row[lead]) or (fits and self._is_familiar(row)):
            return True
        if in_values:  # with one word for some numbers, as in `off,off,3` or `T,Oslo`
            words = set(shape.words(row))
            one_word = len(words) == 1 and all(row[: shape.width])
            one_word &= shape.width > 1 or len(row[0]) <= 2  # a longer word alone is a note
            return fits and (one_word or self._only_marks(row))
        if shape.count_values(row):
            return True
        # With no value at all, it must follow a line and open as briefly as a row, as in `Oslo,,`.
        longest = max(len(example[lead].split()) for example in shape.examples) if fits else 0
        brief = len(row[lead].split()) <= longest or (fits and not shape.value_columns)
        return brief and number > 0 and any(self.row(number - 1))

    def _names_with_numbers(self, number: int) -> bool:
        """Whether a top line is a header such as `date,850,500`, `0,1,2` or `1990,2000`."""
        shape, top = self.shape, self.row(number)
        entries, words = list(filter(None, shape.entries(top))), shape.words(top)
        numbers = [int(cell) for cell in entries if cell.isdecimal() and len(cell) < 10]
        if not shape.fits(top) or len({*numbers, *words}) < len(entries):
            return False
        if not self._only_marks(top):
            return is_text(top[0])
        others = [shape.entries(example) for example in shape.examples if example != top]
        if len(numbers) < 2 or numbers != sorted(numbers) or not others:
            return False
        if 1800 <= numbers[0] < numbers[-1] <= 2200:
            return not all(re.fullmatch(r"[12]\d{3}", row[0]) for row in others)
        decimals = all(any("." in cell for cell in column) for column in zip(*others))
        return numbers == list(range(len(numbers))) and (decimals or len(numbers) > 2 or not top[0])


def is_remark(line: str, shape: RowShape) -> bool:
    """Whether a line is a comment. `#N/A` or `#12` can also open a row of the right length."""
    if not is_comment(line):
        return False
    row = cells.split(line.lstrip(), shape.separator)
    opens_row = re.fullmatch(r"#(N/A|[A-Z/0]+[!?]|\w*\d\w*)|%\w+", row[0])
    return len(row) != shape.width or not opens_row
