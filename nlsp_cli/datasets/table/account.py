"""What a run tells its user about the rows and columns that it trained and tested on."""

from dataclasses import dataclass, replace

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.scaling import is_constant
from nlsp_cli.datasets.readout import Source, source_of
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.schema import Schema
from nlsp_cli.datasets.table.identifiers import repeats, value_count
from nlsp_cli.datasets.table.roles import Roles
from nlsp_cli.datasets.table.splitting import Split
from nlsp_cli.errors import listed
from nlsp_cli.inputs.calendar import Cycle
from nlsp_cli.phrases import counted
from nlsp_cli.reading.table import Table

MOST_LISTED = 6


@dataclass(frozen=True)
class Account:
    table: Table
    test_table: Table | None  # where the held-out rows come from elsewhere
    roles: Roles
    split: Split
    schema: Schema
    train: Sample
    test: Sample
    folds: Array | None

    def source(self, used: str) -> Source:
        """used: the phrase on how many rows were used and dropped."""
        roles, split = self.roles, self.split
        rows = np.r_[split.training, split.held]
        span = f"; {roles.timeline[rows].span()}" if roles.timeline else ""
        names = [column.name for column in roles.predictors]
        shown = [each.name for each in self.schema.predictors if each.needs]
        cycles = {c.name: c.dial.unit for c in self.schema.predictors if isinstance(c, Cycle)}
        columns = f"Target: {roles.target.name}. Predictors: {listed(shown)}."
        if calendar := [each.name for each in self.schema.calendar]:
            columns += f" From the calendar: {listed(calendar)}."
        if roles.left_out:
            reasons = (f"{name} ({why})" for name, why in roles.left_out.items())
            columns += f" Left out: {listed(reasons, MOST_LISTED)}."
        sizes = f"; {len(self.train):,} train, {len(self.test):,} test" * (self.folds is None)
        source = source_of(
            self.table,
            [
                f"{used}{span}; {split.order_phrase}{sizes}.",
                columns,
                *roles.time.notes,
                *self._derived(),
                *self._groups(),
                *self._gaps(),
            ],
            target=roles.target.name,
            predictors=names,
            rows_used=len(rows),
            left_out=roles.reserved | roles.left_out,
            group=split.groups.name if split.groups else None,
            warnings=self._warnings(),
        )
        seconds = source.seconds + (self.test_table.seconds if self.test_table else 0)
        data = source.data | {"held_out_by": split.held_out_by, "calendar": calendar}
        units = {**cycles, **source.labels.units}
        if ensemble := self.schema.ensemble:
            units[ensemble.name] = units[ensemble.members[0]]
        labels = replace(source.labels, units=units)
        return replace(source, seconds=seconds, data=data, labels=labels)

    def _derived(self) -> list[str]:
        """How the columns that are not plain numbers go into the model."""
        roles = self.roles
        angles = [column.name for column in roles.predictors if column.period]
        members = [column.name for column in roles.members]
        parts = {
            "Categories": listed((column.name for column in roles.categories), MOST_LISTED),
            "Angles": listed(angles, MOST_LISTED),
            "Fields, by their leading modes": listed(c.name for c in roles.predictors if c.maps),
            f"The ensemble has {counted(len(members), 'member')}": listed(members, 3),
        }
        sentences = [f"{kind}: {names}." for kind, names in parts.items() if names]
        if memory := self.schema.memory:
            sentences.append(f"Each predictor brings its last {counted(memory, 'step')}.")
        return [" ".join(sentences)] if sentences else []

    def _groups(self) -> list[str]:
        if self.split.groups:
            return [self.split.groups.sentence]
        return [
            f"Rows that share their {label.name} are not kept together, so the scores are for "
            f"these {value_count(label):,} and not a new one. --group {label.name} changes this."
            for label in self.roles.labels[:1]
            if repeats(label)
        ]

    def _gaps(self) -> list[str]:
        if not self.schema.filling:
            return []
        rows = np.r_[self.split.training, self.split.held]
        gaps = {column.name: ~column.present[rows] for column in self.roles.measurements}
        counts = sorted(((int(gap.sum()), name) for name, gap in gaps.items()), reverse=True)
        where = listed((f"{count:,} in {name}" for count, name in counts if count), MOST_LISTED)
        if not where:
            return []
        incomplete = int(np.logical_or.reduce(list(gaps.values())).sum())
        return [
            f"Gaps in the predictors of {counted(incomplete, 'row')} are filled from the training "
            f"rows, and the model is told which they were ({where}). "
            "--gaps drop leaves those rows out."
        ]

    def _short_pasts(self) -> list[str]:
        """A warning, if more rows lack their past than those that open the record."""
        if not (memory := self.schema.memory):
            return []
        parts = [self.schema.rows(self.table, np.r_[self.split.training, self.split.held])]
        if self.test_table:
            parts.append(self.schema.rows(self.test_table, np.arange(len(self.test_table))))
        count = sum(int(self.schema.has_short_past(rows).sum()) for rows in parts)
        if count <= (memory + 1) // 2:
            return []
        cause = ": rows that --where leaves out are forgotten" if self.table.chosen else ""
        return [
            f"Less than half of the last {counted(memory, 'step')} is on record for "
            f"{counted(count, 'row')}, so average values stand in for them{cause}."
        ]

    def _warnings(self) -> list[str]:
        warnings, train, test = self._short_pasts(), self.train, self.test
        held_out = len(self.split.held if self.test_table is None else self.test_table)
        if lost := held_out - len(test):
            warnings.append(
                f"{lost:,} of the held-out rows are not scored: they lack a value, or have a "
                "class that the training rows do not."
            )
        if len(test) and train.times is not None and test.times is None:
            warnings.append(
                f"The held-out rows lack {listed(self.schema.time)}, so their baseline knows no "
                "season or trend."
            )
        if self.schema.classes and len(unseen := np.setdiff1d(test.targets, train.targets)):
            warnings.append(
                f"No training row has the class {listed(self.schema.classes[n] for n in unseen)}, "
                "so it is never predicted."
            )
        is_fixed = is_constant(train.inputs)
        constant = [name for name, own in self.schema.columns.items() if is_fixed[own].all()]
        if is_fixed.all():
            warnings.append("No predictor varies in the training rows, so nothing can be learnt.")
        elif constant:
            names = listed(constant, MOST_LISTED)
            warnings.append(f"Nothing can be learnt from what is constant in training: {names}.")
        if (groups := self.split.groups) and (numbers := self.split.group_of_row) is not None:
            shared = int(np.isin(numbers[self.split.held], numbers[self.split.training]).sum())
            if shared:
                warnings.append(
                    f"--split-column puts rows that {groups.shared} on both sides. The scores of "
                    f"{counted(shared, 'held-out row')} may flatter the model."
                )
        if self.folds is not None and (sizes := np.bincount(self.folds)).max() > len(train) / 2:
            warnings.append(
                f"The folds are uneven, as one group holds most of the rows: they have "
                f"{listed(f'{size:,}' for size in sizes)} rows. The scores mostly tell how well "
                "that group is predicted from the few others."
            )
        if rejection := self.roles.time.rejection:
            warnings.append(f"No time column was taken. {rejection}")
        return warnings
