"""The shape of a file's rows, learnt from lines spread all through it."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from nlsp_cli.errors import InputError
from nlsp_cli.reading.text import cells
from nlsp_cli.reading.text.cells import SAMPLED, is_comment, is_label, is_text, is_value
from nlsp_cli.reading.text.lines import Lines

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
MOST_COLUMNS = 25_000  # a limit
UNSPLIT_NUMBERS = re.compile(r"\d[,;|\s]+-?\d")


@dataclass(frozen=True)
class RowShape:
    separator: str
    width: int
    value_columns: list[int]  # those that hold numbers or dates
    examples: list[list[str]]

    def fits(self, row: list[str]) -> bool:
        return len(row) >= self.width and not any(row[self.width :])

    def entries(self, row: list[str]) -> list[str]:
        """A row's cells in the columns that hold numbers or dates."""
        return [row[column] for column in self.value_columns if column < len(row)]

    def count_values(self, row: list[str]) -> int:
        return sum(map(is_value, self.entries(row)))

    def words(self, row: list[str]) -> list[str]:
        """The text that stands where numbers or dates belong."""
        return list(filter(is_text, self.entries(row)))


def learn_shape(lines: Lines, top: int, separators: list[str], name: str) -> RowShape:
    """The separator and width that turn the most cells below line `top` into values."""
    if top and top >= len(lines):
        raise InputError(f"--header-row {top}: {name} has no rows below that line.")
    sample = _sample(lines, top)
    if not sample:
        raise InputError(f"{name} is empty: it has no rows.")
    tried = separators[:1] + [each for each in separators[1:] if each in "".join(sample)]
    splits = {separator: _split(sample, separator) for separator in tried}
    separator = max(splits, key=lambda each: splits[each][0])
    if separator == " ":  # spaces also find a number in a text such as `Site 1`
        dividing = (each for each in tried if _divides(each, splits[each][1], len(sample)))
        separator = next(dividing, " ")
    rows = splits[separator][1]
    examples = [row for row in rows if any(map(is_value, row)) and not is_label(row[0])]
    lower = examples[len(examples) // 2 :] if len(examples) > 5 else examples
    holding_values = (
        column
        for column, entries in enumerate(zip(*lower))
        if sum(map(is_value, entries)) >= max(1, sum(map(is_text, entries)))
    )
    value_columns = list(islice(holding_values, SAMPLED))
    if (width := len(rows[0])) > MOST_COLUMNS:
        raise InputError(f"{name} has {width:,} columns; the limit is {MOST_COLUMNS:,}.")
    if separator != " " and width > 1 and not any(row[-1] for row in rows):
        # Every row ends in a separator, unless a header after a `#` names an empty last column.
        comments = filter(is_comment, map(lines.__getitem__, range(min(len(lines), SAMPLED))))
        heads = (cells.split(line, separator) for line in comments)
        if not any(len(head) == width > 2 and all(head) for head in heads):
            width -= 1
    return RowShape(separator, width, value_columns, lower or rows)


def _divides(separator: str, rows: list[list[str]], sampled: int) -> bool:
    """Whether a separator cuts nearly all lines alike, and seldom leaves two numbers in a cell."""
    share = 1 if separator == "," else 0.8  # decimal commas are in every line but the header
    alike = len(rows) >= share * sampled and sum(map(bool, rows[-1])) > 1
    unsplit = sum(any(map(UNSPLIT_NUMBERS.search, filter(is_text, row[:SAMPLED]))) for row in rows)
    return alike and 2 * unsplit < len(rows)


def _sample(lines: Lines, top: int) -> list[str]:
    """Lines with content, evenly spread."""

    def content(numbers: Iterable[int]) -> list[str]:
        picked = (lines[number] for number in numbers)
        return [line for line in picked if re.search(r'[^\s,;|"]', line) and not is_comment(line)]

    picks = np.unique(np.linspace(top, len(lines) - 1, SAMPLED).astype(int))
    sample = content(picks)
    if 2 * len(sample) < len(picks):  # most lines are comments or blank
        sample = content(range(top, len(lines)))
    return sample[:: len(sample) // (SAMPLED + 1) + 1]


def _split(sample: list[str], separator: str) -> tuple[tuple[int, bool], list[list[str]]]:
    """How well a separator does, and the rows of the width at which it does best."""
    rows = [cells.split(line, separator) for line in sample]
    scores, counts = Counter[int](), Counter(map(len, rows))
    for place, row in enumerate(rows):
        scored = row[:SAMPLED]
        score = sum(1 if is_value(c) else -bool(UNSPLIT_NUMBERS.search(c)) for c in scored)
        metadata = is_label(row[0]) or (": " in row[0] and not is_value(row[-1]))
        if metadata or (separator == " " and 3 * score < len(scored)):  # a sentence with a number
            score = min(score, 0)
        # The top of a short file may be mostly preamble, so the lower half counts double.
        scores[len(row)] += 2 * score if 2 * place >= len(rows) else score
    width = max(counts, key=lambda w: (max(scores[w], 0) * (counts[w] > 1), counts[w], scores[w]))
    fitting = [row for row in rows if len(row) == width]
    steady = width > 1 and 2 * len(fitting) > len(rows)
    return (
        scores[width],
        steady and (separator != " " or any(map(is_value, fitting[-1]))),
    ), fitting
