"""What each column of a table is for."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.dependence import FEWEST_BLOCKS
from nlsp_cli.datasets import selection
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.datasets.table.identifiers import identifiers, repeats
from nlsp_cli.datasets.time.columns import find_time
from nlsp_cli.datasets.time.laying import FoundTime
from nlsp_cli.datasets.time.timeline import Timeline
from nlsp_cli.errors import InputError, listed
from nlsp_cli.inputs.categories import in_one_spelling
from nlsp_cli.inputs.ensemble import ENSEMBLE
from nlsp_cli.inputs.predictor import require_numbers
from nlsp_cli.reading.table import Column, Table, folded

MOST_CLASSES = 100


@dataclass(frozen=True)
class Roles:
    target: Column
    predictors: list[Column]
    members: list[Column]  # the predictors that --ensemble names
    inferred: list[str]  # the categories that nobody named, which may yet turn out to be groups
    left_out: dict[str, str]  # each other column's name, and why
    labels: list[Column]  # that identify subjects or sites
    group: Column | None  # the one that --group names
    marker: Column | None  # the one that --split-column names
    time: FoundTime

    @classmethod
    def of(cls, table: Table, params: TableParams, target: Column) -> "Roles":
        found = find_time(table, params, {target.name, *selection.excluded_names(table, params)})
        time = _time(found, params)
        marker = (
            table.column(params.split_column, "--split-column") if params.split_column else None
        )
        group = None
        if params.group and folded(params.group) != "none":
            group = in_one_spelling(table.column(params.group, "--group"))
            if not repeats(group.checked()):
                raise InputError(f"--group: no two rows of {table.name} share their {group.name}.")
        reserved = (*time.timeline.columns, *([marker.name] if marker else []))
        members = _members(table, params, target, reserved)
        predictors, left_out = selection.predictors_of(table, params, target, reserved, members)

        # A column that is asked for as a predictor is one, whatever it looks like.
        asked = {column.name for column in predictors} if params.predictors else set()
        taken = {target.name, *reserved, *asked, *(member.name for member in members)}
        others = [column for column in table.columns if column.name not in taken]
        labels = [in_one_spelling(label) for label in identifiers(others)]
        reasons = {label.name: "identifier" for label in labels}
        if group and group.name not in taken:
            reasons[group.name] = "group"
        chosen = [column for column in predictors if column.name not in reasons]
        if not chosen:
            raise InputError(
                f"{table.name} has no predictor for {target.name!r}: {listed(reasons)} only tells "
                "which group a row is in. Name some with --predictors."
            )
        inferred = [each.name for each in chosen if each.kind == "text" and each.name not in asked]
        left_out |= reasons
        return cls(target, chosen, members, inferred, left_out, labels, group, marker, time)

    @property
    def timeline(self) -> Timeline | None:
        return self.time.timeline or None

    @property
    def reserved(self) -> dict[str, str]:
        """The columns that give the time and the split."""
        time = dict.fromkeys(self.time.timeline.columns, "time")
        return time | ({self.marker.name: "split"} if self.marker else {})

    @property
    def categories(self) -> list[Column]:
        return [column for column in self.predictors if column.kind == "text"]

    @property
    def measurements(self) -> list[Column]:
        """The predictors whose gaps may be filled. A blank label is a level."""
        apart = {member.name for member in self.members}
        return [c for c in self.predictors if c.kind != "text" and c.name not in apart]

    @property
    def needed(self) -> list[Column]:
        """What a row must have. To score the raw forecast, one member will do."""
        columns = [self.target, *([self.marker] if self.marker else [])]
        if self.members:
            some = np.fmax.reduce([member.values for member in self.members])
            columns.append(Column(ENSEMBLE, "number", some))
        return columns

    def free(self, table: Table) -> list[Column]:
        """The columns that may tie rows together: not the target, time, flags or categories."""
        categories = {column.name: column for column in self.categories}
        taken = {self.target.name, *self.reserved, *(categories.keys() - self.inferred)}
        columns = (categories.get(each.name, each) for each in table.columns)
        return [each for each in columns if each.name not in taken and not each.aside]

    def without(self, names: Collection[str], why: str) -> "Roles":
        predictors = [column for column in self.predictors if column.name not in names]
        members = [column for column in self.members if column.name not in names]
        left_out = self.left_out | dict.fromkeys(names, why)
        return replace(self, predictors=predictors, members=members, left_out=left_out)

    def with_values_in(self, training: Array) -> "Roles":
        """Without the predictors that are missing in all of these rows."""
        empty = [column.name for column in self.predictors if not column.present[training].any()]
        if len(empty) == len(self.predictors):
            raise InputError(f"No training row has a value of {listed(empty)}.")
        return self.without(empty, "empty in the training rows")


def _members(
    table: Table, params: TableParams, target: Column, reserved: tuple[str, ...]
) -> list[Column]:
    besides = {target.name, *reserved, *selection.excluded_names(table, params)}
    members = selection.named_columns(table, params.ensemble, "--ensemble", besides)
    if members and target.kind == "text":
        raise InputError("--ensemble is for a numeric target, and this one holds classes.")
    if any(member.name == target.name for member in members):
        raise InputError(f"--ensemble: {target.name!r} is the target, and not a forecast of it.")
    return [require_numbers(each, table, "--ensemble") for each in members if each.kind != "empty"]


def _time(found: FoundTime, params: TableParams) -> FoundTime:
    table, timeline = found.table, found.timeline
    if found.doubt:
        raise InputError(found.doubt)
    if found.repeat and not params.time:
        count = len(np.unique(timeline.values[timeline.present]))
        if count < FEWEST_BLOCKS:
            few = f"There are only {count} different times in {listed(timeline.columns)}."
            return FoundTime(table, rejection=few, notes=found.notes)
    # A `year` that repeats is an ordinary column; dates that cannot be read are not.
    dated = any(column.kind == "date" or "date" in folded(column.name) for column in table.columns)
    return found if dated else replace(found, rejection=None)


def target_column(table: Table, params: TableParams, classification: bool) -> Column:
    target = selection.target_of(table, params)
    if target is None:
        raise selection.no_target(table)
    if params.task == "regression" or (params.task is None and target.kind != "text"):
        return require_numbers(target, table, "--target")
    if not classification:
        raise InputError(
            f"--target: {target.name!r} holds classes, and this command is for regression. "
            "Choose a numeric target, or use bagging, bnn, boosting, ensemble or compare."
        )
    target = in_one_spelling(target.as_text())
    if len(target.levels) > MOST_CLASSES:
        raise InputError(
            f"--target: {target.name!r} has {len(target.levels):,} classes; the limit is "
            f"{MOST_CLASSES}."
        )
    return target
