"""Rows that belong together, and so stay on one side of every split."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.copies import content_ranks, exact_copies, near_copies
from nlsp_cli.datasets.identifiers import MANY_VALUES, likeness, numbered, repeats, value_count
from nlsp_cli.datasets.timeline import Timeline
from nlsp_cli.errors import listed
from nlsp_cli.phrases import counted
from nlsp_cli.reading.table import Column

FEWEST_GROUPS = 5  # one for each of the usual folds
# With fewer, to hold out a group would be to hold out a class.
GROUPS_PER_CLASS = 3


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
    labels: Sequence[Column],
    predictors: Sequence[Column],
    target: Column,
    timeline: Timeline | None,
    rows: Array,
    ranks: Array,
) -> Groups | None:
    """The rows of one subject or site, or of one date, or else those that repeat each other.

    labels: the table's `identifiers`.
    rows: in order of time, if there is one. ranks: their `content_ranks` by the predictors.
    """
    compared = [target, *predictors]
    fewest = MANY_VALUES if timeline else FEWEST_GROUPS
    if target.kind == "text":
        fewest = max(fewest, GROUPS_PER_CLASS * len(target.levels))
    labels = [label for label in labels if value_count(label) >= fewest and repeats(label)]
    choices = [Groups.by_column(label, rows) for label in labels]
    best = max(choices, key=lambda each: likeness(each.numbers, compared, rows), default=None)
    if not timeline:
        return best or _copies(predictors, target, rows, ranks, fewest)

    # A split cannot keep both subjects and dates whole, so it keeps those that are more alike.
    dates = Groups.by_time(timeline, rows)
    if best:
        moments = dates.numbers if dates else np.arange(len(rows)) // 2
        if likeness(best.numbers, compared, rows) > likeness(moments, compared, rows):
            return best
    return dates


def _copies(
    predictors: Sequence[Column], target: Column, rows: Array, ranks: Array, fewest: int
) -> Groups | None:
    clusters = near_copies(predictors, rows)
    if clusters is not None and clusters.max() + 1 >= fewest:
        return Groups("similar rows", "have nearly the same predictors", clusters)
    whole_ranks = content_ranks([target], rows, ranks)
    if not np.array_equal(ranks, whole_ranks):
        copies = exact_copies(predictors, rows, ranks)
        if copies is not None:
            return Groups("duplicates", "have the same predictors", numbered(copies))
    copies = exact_copies([*predictors, target], rows, whole_ranks)
    return None if copies is None else Groups("duplicates", "are duplicates", numbered(copies))
