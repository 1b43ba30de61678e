"""The shape of a file's rows, learnt from lines spread all through it."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from nlsp_cli.errors import InputError
from nlsp_cli.reading import cells
from nlsp_cli.reading.cells import is_comment, is_label, is_text, is_value
from nlsp_cli.reading.options import Reading
from nlsp_cli.reading.text import Lines

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
UNSPLIT_NUMBERS = re.compile(r"\d[,;|\s]+-?\d")


@dataclass(frozen=True)
class RowShape:
    separator: str
    width: int
    value_columns: list[int]  # those that hold numbers or dates
    examples: list[list[str]]

    def split(self, line: str) -> list[str]:
        return cells.split(line, self.separator)

    def fits(self, row: list[str]) -> bool:
        return len(row) >= self.width and not any(row[self.width :])

    def values_in(self, row: list[str]) -> int:
        return sum(is_value(row[column]) for column in self.value_columns if column < len(row))

    def texts_in(self, row: list[str]) -> int:
        return sum(is_text(row[column]) for column in self.value_columns if column < len(row))

    def is_clean(self, row: list[str]) -> bool:
        if not self.fits(row) or is_label(row[0]):
            return False
        if not self.value_columns:
            return all(row[: self.width])
        usual = min(map(self.values_in, self.examples[-5:]))
        return not self.texts_in(row) and self.values_in(row) >= max(1, min(usual, 3))


def sample_lines(lines: Lines, top: int, name: str) -> list[str]:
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


def learn_shape(sample: list[str], options: Reading) -> RowShape:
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
            note = is_label(row[0]) or (": " in row[0] and not is_value(row[-1]))
            if note or (separator == " " and 0 < 3 * score < len(row[:300])):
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
    examples = [row for row in rows if any(map(is_value, row)) and not is_label(row[0])]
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
