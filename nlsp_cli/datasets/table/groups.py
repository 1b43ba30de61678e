"""Rows that belong together, and so stay on one side of every split.

Dates, identifiers and duplicates are known to tie rows together. Any other structure that the file
offers counts only if a line's residuals are measured to be alike along it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.dependence import (
    FEWEST_BLOCKS,
    MOST_BLOCKS,
    Likeness,
    block_count,
    design_effect,
    equal_units,
    line_residuals,
    neighbourhoods,
    ranks,
)
from nlsp_cli.core.series.serial import autocorrelation
from nlsp_cli.core.splits import contiguous_folds
from nlsp_cli.datasets.table.copies import content_ranks, exact_copies
from nlsp_cli.datasets.table.identifiers import (
    coordinates,
    holds_labels,
    numbered,
    repeats,
    value_count,
)
from nlsp_cli.datasets.table.roles import Roles
from nlsp_cli.datasets.time.timeline import Timeline
from nlsp_cli.errors import listed
from nlsp_cli.inputs.kinds import predictor_of
from nlsp_cli.inputs.predictor import Rows, design
from nlsp_cli.phrases import counted
from nlsp_cli.reading.table import Column, Table

CHANCE = 0.01  # a limit: that independent rows are taken to be alike along some structure
# Derived: two for each fold. With fewer, labels are categories that a model must have seen.
FEWEST_MEASURED = 2 * FEWEST_BLOCKS
TRAIT = 0.5  # by definition: the share of a predictor's variance that its group must decide
GROUPS_PER_CLASS = 3  # a limit: with fewer, to hold out a group would be to hold out a class


@dataclass(frozen=True)
class Groups:
    kind: Literal["group", "block", "place"]
    name: str | None  # of the column or columns, for the summary
    shared: str  # ends the phrase "Rows that …"
    numbers: Array  # (N,), for the rows that they were found in
    column: str | None = None  # where another file's rows would name their groups
    measured: bool = False
    places: Array | None = None  # of all the table's rows, on a map or in the file

    @classmethod
    def by_column(cls, column: Column, rows: Array, measured: bool = False) -> "Groups":
        name, numbers = column.checked().name, numbered(column.values[rows])
        return cls("group", name, f"share their {name}", numbers, name, measured)

    @classmethod
    def by_time(cls, timeline: Timeline, rows: Array) -> "Groups | None":
        numbers, name = numbered(timeline.values[rows]), ",".join(timeline.columns)
        if numbers.max(initial=-1) + 1 == len(rows):
            return None
        return cls("block", name, f"share their {listed(timeline.columns)}", numbers)

    @property
    def sentence(self) -> str:
        sizes = np.bincount(self.numbers)
        sizes = sizes[sizes > 1]
        return (
            f"Rows that {self.shared} {'err alike, so they ' * self.measured}stay on one side of "
            f"every split: {sizes.sum():,} rows in {counted(len(sizes), 'group')}. "
            "--group changes this."
        )


@dataclass(frozen=True)
class GroupFinder:
    """rows: in order of time, or else in an order that their values decide.

    seen: a mask of those whose targets may be looked at.
    order: as --order gives it. Rows that are said to be in time have no other structure measured.
    """

    table: Table
    roles: Roles
    rows: Array
    seen: Array
    order: str

    def in_time(self, timeline: Timeline) -> Groups | None:
        """A split cannot keep both subjects and times whole, so it keeps the more alike."""
        dates = Groups.by_time(timeline, self.rows)
        moments = dates.numbers if dates else np.arange(len(self.rows)) // 2
        # A label that the date decides, such as the month's name, is no subject.
        labels = [each for each in self._labels() if dates and _cuts(each.numbers, dates.numbers)]
        best = self._most_alike(self._named(FEWEST_MEASURED) or labels)
        if best and self._likeness(best.numbers).correlation > self._likeness(moments).correlation:
            return best
        return dates

    def undated(self, ranks: Array) -> Groups | None:
        """The structure with the largest design effect, and duplicates within it.

        ranks: the rows' `content_ranks` by the predictors.
        """
        named, labels = self._named(FEWEST_BLOCKS), self._labels()
        if named:  # unless, say, stations share each year's weather
            return self._most_alike([max(named, key=self._effect), *labels])
        if closest := self._most_alike(labels):  # others must keep its groups whole
            labels = [each for each in labels if not _cuts(each.numbers, closest.numbers)]
        best = max([*labels, *self._places()], key=self._effect, default=None)
        if self.order == "auto" and (stretches := self._stretches()):
            # A file that is sorted by a label has neighbours that are alike for that reason alone.
            beyond = self._effect(stretches, within=best)
            best = best if best and self._effect(best) >= beyond else stretches
        copies = self._copies(ranks)
        if not (best and copies):
            return best or copies
        first = np.unique(copies.numbers, return_index=True)[1][copies.numbers]
        return replace(best, numbers=numbered(best.numbers[first]))

    def _named(self, fewest: int) -> list[Groups]:
        fewest = max(fewest, self._fewest_for_classes)
        labels = (each for each in self.roles.labels if repeats(each))
        return [Groups.by_column(each, self.rows) for each in labels if value_count(each) >= fewest]

    def _labels(self) -> list[Groups]:
        """Columns of texts or whole numbers, whatever their names, whose rows err alike."""
        offered = [groups for column, groups in self._candidates if not self._is_amount(column)]
        return [each for each in offered if self._are_alike([each.numbers], len(offered))]

    @cached_property
    def _candidates(self) -> list[tuple[Column, Groups]]:
        columns = [] if self.order == "time" else self.roles.free(self.table)
        found = []
        for column in sorted(columns, key=lambda each: each.kind != "text"):
            if holds_labels(column) and column.present[self.rows].mean() > 0.5:
                groups = Groups.by_column(column, self.rows, measured=True)
                if self._can_be_held_out(groups):
                    found.append((column, groups))
        return found

    def _can_be_held_out(self, groups: Groups) -> bool:
        """A few labels are a category, unless some predictor is given to whole groups.

        So are many that suit as one, unless a predictor gives them away or steps through each.
        """
        count = equal_units(np.bincount(groups.numbers))
        if not max(FEWEST_BLOCKS, self._fewest_for_classes) <= count < len(self.rows):
            return False
        others = [each for each in self.roles.predictors if each.name != groups.column]
        values = (numbered(each.values[self.rows]) for each in others)
        if count < FEWEST_MEASURED:
            return any(not _cuts(each, groups.numbers) for each in values)
        return groups.column not in self.roles.inferred or any(
            Likeness.of(each, groups.numbers).correlation > TRAIT or _is_panel(each, groups.numbers)
            for each in values
        )

    def _is_amount(self, column: Column) -> bool:
        """Whether neighbouring numbers have similar targets or residuals, as labels do not."""
        if column.kind == "text":
            return False
        values = column.values[self.rows[self.seen]]
        known = ~np.isnan(values)
        level = numbered(values[known])
        sizes = np.bincount(level)
        sums = (
            np.bincount(level, each[known] - each[known].mean()) / np.sqrt(sizes)
            for each in (self._residuals, *self._targets.T)
        )
        # Two standard errors of the correlation between unrelated neighbours.
        return len(sizes) < 2 or max(autocorrelation(s, 1)[1] for s in sums) > 2 / len(sizes) ** 0.5

    def _places(self) -> list[Groups]:
        axes = [] if self.order == "time" else coordinates(self.roles.free(self.table))
        if not axes or not all(axis.present[self.rows].any() for axis in axes):
            return []
        places = np.column_stack([_filled(axis.values) for axis in axes])
        numbers = self._blocks(lambda count: neighbourhoods(places[self.rows], count))
        if numbers is None:
            return []
        north, east = (axis.name for axis in axes)
        shared = f"lie near each other in {north} and {east}"
        return [Groups("place", f"{north},{east}", shared, numbers, measured=True, places=places)]

    def _stretches(self) -> Groups | None:
        """Runs of the file's rows, unless it was sorted by the target."""
        if self._is_sorted_by(self.roles.target):
            return None
        place = np.argsort(np.argsort(self.rows))
        numbers = self._blocks(lambda count: contiguous_folds(len(place), count)[place])
        if numbers is None:
            return None
        # Along a predictor that orders the file, a smooth change is what the model is there for.
        along_predictor = any(map(self._is_sorted_by, self.roles.predictors))
        places = None if along_predictor else np.arange(len(self.table))[:, None]
        return Groups("block", None, "are neighbours in the file", numbers, None, True, places)

    def _is_sorted_by(self, column: Column) -> bool:
        values = column.values[np.sort(self.rows)]
        steps = np.diff(values[~np.isnan(values)])
        few_runs = np.count_nonzero(steps) < len(column.levels)
        return bool(few_runs or (steps >= 0).all() or (steps <= 0).all())

    def _blocks(self, cut: Callable[[int], Array]) -> Array | None:
        """Blocks large enough to be nearly independent, if neighbours are alike at some scale.

        cut: from a number of blocks, to each row's block.
        """
        counts = (FEWEST_MEASURED, MOST_BLOCKS, 4 * MOST_BLOCKS)
        scales = [cut(min(count, len(self.rows) // 2)) for count in counts]
        if len(self.rows) < 2 * FEWEST_MEASURED or not self._are_alike(scales, len(scales)):
            return None
        effect = max(design_effect(self._residuals, each[self.seen]) for each in scales)
        fewest = max(FEWEST_MEASURED, self._fewest_for_classes)
        blocks = cut(max(block_count(len(self.rows), effect), fewest))
        return blocks if blocks.max() + 1 >= FEWEST_BLOCKS else None

    def _copies(self, ranks: Array) -> Groups | None:
        predictors, target = self.roles.predictors, self.roles.target
        whole_ranks = content_ranks([target], self.rows, ranks)
        if not np.array_equal(ranks, whole_ranks):
            copies = exact_copies(predictors, self.rows, ranks)
            if copies is not None:
                return Groups("group", "duplicates", "have the same predictors", numbered(copies))
        copies = exact_copies([*predictors, target], self.rows, whole_ranks)
        if copies is None:
            return None
        return Groups("group", "duplicates", "are duplicates", numbered(copies))

    def _most_alike(self, choices: list[Groups]) -> Groups | None:
        return max(choices, key=lambda each: self._likeness(each.numbers).correlation, default=None)

    def _are_alike(self, partitions: Sequence[Array], tests: int) -> bool:
        return any(self._likeness(each).chance < CHANCE / tests for each in partitions)

    def _likeness(self, numbers: Array) -> Likeness:
        return Likeness.of(self._residuals, numbers[self.seen])

    def _effect(self, groups: Groups, within: Groups | None = None) -> float:
        """The design effect; or that of what is left within other groups."""
        residuals = self._residuals
        if within:
            other = numbered(within.numbers[self.seen])
            residuals = residuals - (np.bincount(other, residuals) / np.bincount(other))[other]
        return design_effect(residuals, groups.numbers[self.seen])

    @property
    def _fewest_for_classes(self) -> int:
        return GROUPS_PER_CLASS * len(self.roles.target.levels)

    @cached_property
    def _targets(self) -> Array:
        """Ranks, so that a few wild values decide nothing; or one-hot classes. -> (N, K)."""
        target = self.roles.target
        values = target.values[self.rows[self.seen]]
        if target.kind == "text":
            return np.eye(len(target.levels))[values.astype(int)]
        return ranks(values)[:, None]

    @cached_property
    def _residuals(self) -> Array:
        """The ranks of the residuals of a line that is not told any of the groups. -> (N,)."""
        rows, target = self.rows[self.seen], self.roles.target
        labels = {column.name for column, _ in self._candidates if column.kind == "text"}
        columns = [
            c for c in self.roles.predictors if c.name not in labels and c.present[rows].any()
        ]
        seen = Rows(self.table, rows)
        inputs = design([predictor_of(each, seen) for each in columns], seen)
        targets = self._targets if target.kind == "text" else target.values[rows, None]
        return ranks(line_residuals(_filled(inputs), targets))


def _cuts(labels: Array, groups: Array) -> bool:
    """Whether some group has rows with different labels. Both are (N,), numbered from 0."""
    one_of_each = np.zeros(groups.max() + 1, int)
    one_of_each[groups] = labels
    return bool((one_of_each[groups] != labels).any())


def _is_panel(steps: Array, groups: Array) -> bool:
    """Whether the groups share their steps, and have one row at each. Both are (N,), from 0."""
    count = steps.max() + 1
    return bool(count < len(steps) / 2 and len(np.unique(groups * count + steps)) == len(steps))


def _filled(values: Array) -> Array:
    """With each column's mean in its gaps."""
    gaps = np.isnan(values)
    return np.where(gaps, np.nanmean(values, axis=0), values) if gaps.any() else values
