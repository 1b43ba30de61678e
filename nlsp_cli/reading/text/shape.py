"""The shape of a file's rows, learnt from lines spread all through it."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import numpy as np

from nlsp_cli.errors import InputError
from nlsp_cli.reading.text import cells
from nlsp_cli.reading.text.cells import is_comment, is_label, is_text, is_value

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
UNSPLIT_NUMBERS = re.compile(r"\d[,;|\s]+-?\d")
FEWEST_SAMPLED, MOST_SAMPLED, SAMPLED_LETTERS = 8, 200, 100_000
JUDGED_CELLS = 100  # of each line, which is enough to tell what it is
LAST_RESORT = 1e-4  # a score that wins only where no other separator finds values


class Numbered(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, number: int, /) -> str: ...


@dataclass(frozen=True)
class Shape:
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


def learn_shape(lines: Numbered, top: int, separators: list[str], name: str) -> Shape:
    """The separator and width that turn the most cells below line `top` into values."""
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
    value_columns = list(islice(holding_values, JUDGED_CELLS))
    width = len(rows[0])
    if separator != " " and width > 1 and not any(row[-1] for row in rows):
        # Every row ends in a separator, unless a header after a `#` names an empty last column.
        comments = filter(is_comment, map(lines.__getitem__, range(min(len(lines), MOST_SAMPLED))))
        heads = (cells.split(line, separator) for line in comments)
        if not any(len(head) == width > 2 and all(head) for head in heads):
            width -= 1
    return Shape(separator, width, value_columns, lower or rows)


def _divides(separator: str, rows: list[list[str]], sampled: int) -> bool:
    """Whether a separator cuts nearly all lines alike, and leaves no two numbers in one cell."""
    share = 1 if separator == "," else 0.8  # decimal commas are in every line but the header
    texts = (cell for row in rows for cell in filter(is_text, row[:JUDGED_CELLS]))
    alike = len(rows) >= share * sampled and sum(map(bool, rows[-1])) > 1
    return alike and not any(map(UNSPLIT_NUMBERS.search, texts))


def _sample(lines: Numbered, top: int) -> list[str]:
    """Lines with content, evenly spread; fewer where they are long."""
    for count in (MOST_SAMPLED, 50 * MOST_SAMPLED):  # again, if most are comments or blank
        picks = np.unique(np.linspace(top, len(lines) - 1, count).astype(int))
        picked = (lines[number] for number in picks)
        sample = [line for line in picked if re.search(r'[^\s,;|"]', line) and not is_comment(line)]
        if len(sample) >= FEWEST_SAMPLED:
            break
    step = min(sum(map(len, sample)) // SAMPLED_LETTERS, len(sample) // FEWEST_SAMPLED)
    return sample[:: max(step, 1)]


def _split(sample: list[str], separator: str) -> tuple[tuple[float, bool], list[list[str]]]:
    """How well a separator does, and the rows of the width at which it does best."""
    rows = [cells.split(line, separator) for line in sample]
    scores, counts = defaultdict[int, float](float), Counter(map(len, rows))
    for place, row in enumerate(rows):
        scored = row[:JUDGED_CELLS]
        score: float = sum(1 if is_value(c) else -bool(UNSPLIT_NUMBERS.search(c)) for c in scored)
        metadata = is_label(row[0]) or (": " in row[0] and not is_value(row[-1]))
        wordy = separator == " " and 3 * score < len(scored)
        if metadata or wordy:  # a sentence with a number or two, unless most lines are like it
            usual = not metadata and counts[len(row)] >= max(3, len(rows) / 2)
            score = min(score, LAST_RESORT if usual else 0)
        # The top of a short file may be mostly preamble, so the lower half counts double.
        scores[len(row)] += 2 * score if 2 * place >= len(rows) else score
    width = max(counts, key=lambda w: (max(scores[w], 0) * (counts[w] > 1), counts[w], scores[w]))
    steady = width > 1 and 2 * counts[width] > len(rows) and separator != " "
    return (scores[width], steady), [row for row in rows if len(row) == width]
