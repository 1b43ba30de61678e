"""Rows that belong together, and so stay on one side of every split."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.table.copies import content_ranks, exact_copies, near_copies, shared_traits
from nlsp_cli.datasets.table.identifiers import (
    MANY_VALUES,
    TELLING_LIKENESS,
    is_category,
    likeness,
    numbered,
    occasion_of,
    repeats,
    value_count,
)
from nlsp_cli.datasets.time.timeline import Timeline
from nlsp_cli.errors import listed
from nlsp_cli.phrases import counted
from nlsp_cli.reading.table import Column

FEWEST_GROUPS = 5  # one for each of the usual folds
# With fewer, to hold out a group would be to hold out a class.
GROUPS_PER_CLASS = 3
MANY_OCCASIONS = 15  # a few visits are the steps of a design, and none can be spared


@dataclass(frozen=True)
class Groups:
    name: str  # the column, for the summary
    shared: str  # ends the phrase "Rows that …"
    numbers: Array  # (N,), for the rows that they were found in
    column: str | None = None  # where another file's rows would name their groups

    @classmethod
    def by_column(cls, column: Column, rows: Array) -> "Groups":
        name = column.checked().name
        return cls(name, f"share their {name}", numbered(column.values[rows]), name)

    @classmethod
    def by_time(cls, timeline: Timeline, rows: Array) -> "Groups | None":
        numbers, name = numbered(timeline.values[rows]), ",".join(timeline.columns)
        if numbers.max(initial=-1) + 1 == len(rows):
            return None
        return cls(name, f"share their {listed(timeline.columns)}", numbers)

    @property
    def sentence(self) -> str:
        sizes = np.bincount(self.numbers)
        sizes = sizes[sizes > 1]
        return (
            f"Rows that {self.shared} stay on one side of every split: "
            f"{sizes.sum():,} rows in {counted(len(sizes), 'group')}. "
            "--group changes this."
        )


def find_groups(
    columns: Sequence[Column],
    labels: Sequence[Column],
    predictors: Sequence[Column],
    target: Column,
    timeline: Timeline | None,
    rows: Array,
    ranks: Array,
) -> Groups | None:
    """The rows of one subject or site, or of one date, or else those that repeat each other.

    columns: all the table's. labels: its `identifiers`.
    rows: in order of time, if there is one. ranks: their `content_ranks` by the predictors.
    """
    fewest = MANY_VALUES if timeline else FEWEST_GROUPS
    if target.kind == "text":
        fewest = max(fewest, GROUPS_PER_CLASS * len(target.levels))
    labels = [label for label in labels if repeats(label)]
    others = [column for column in columns if column is not target]
    occasions = [] if timeline else [occasion_of(label, others) for label in labels]
    compared = [target, *(column for column in predictors if column not in occasions)]

    def alike(numbers: Array) -> float:
        return likeness(numbers, compared, rows)

    # A split cannot keep both subjects and times whole, so it keeps those that are more alike.
    choices = [Groups.by_column(each, rows) for each in labels if value_count(each) >= fewest]
    for occasion in filter(None, occasions):
        same_time = Groups.by_column(occasion, rows)
        if value_count(occasion) >= MANY_OCCASIONS and alike(same_time.numbers) >= TELLING_LIKENESS:
            choices.append(same_time)
    best = max(choices, key=lambda each: alike(each.numbers), default=None)
    if not timeline:
        categories = [numbered(each.values[rows]) for each in others if is_category(each)]
        categories = [each for each in categories if alike(each) >= TELLING_LIKENESS]
        return best or _copies(predictors, target, rows, ranks, fewest, categories)
    dates = Groups.by_time(timeline, rows)
    moments = dates.numbers if dates else np.arange(len(rows)) // 2
    return best if best and alike(best.numbers) > alike(moments) else dates


def _copies(
    predictors: Sequence[Column],
    target: Column,
    rows: Array,
    ranks: Array,
    fewest: int,
    categories: Sequence[Array],
) -> Groups | None:
    if traits := shared_traits(predictors, rows):
        names, numbers = [column.name for column in traits[0]], numbered(traits[1])
        # Rows that are equal in everything else too are better called duplicates.
        if fewest <= numbers.max() + 1 <= len(np.unique(ranks)) / 2:
            return Groups(",".join(names), f"share their {' and '.join(names)}", numbers)
    clusters = near_copies(predictors, rows, categories)
    if clusters is not None and clusters.max() + 1 >= fewest:
        return Groups("similar rows", "have nearly the same predictors", clusters)
    whole_ranks = content_ranks([target], rows, ranks)
    if not np.array_equal(ranks, whole_ranks):
        copies = exact_copies(predictors, rows, ranks)
        if copies is not None:
            return Groups("duplicates", "have the same predictors", numbered(copies))
    copies = exact_copies([*predictors, target], rows, whole_ranks)
    return None if copies is None else Groups("duplicates", "are duplicates", numbered(copies))
