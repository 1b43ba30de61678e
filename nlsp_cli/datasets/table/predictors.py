"""A table's schema: each column as its kind of predictor, with the calendar and the memory."""

from dataclasses import replace

import numpy as np

from nlsp_cli.core.series.climate import climates_of
from nlsp_cli.datasets.gaps import Filling, marks_of
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.datasets.schema import Schema, settled
from nlsp_cli.datasets.table.roles import Roles
from nlsp_cli.datasets.table.splitting import Split
from nlsp_cli.datasets.time.columns import counted_steps
from nlsp_cli.inputs.calendar import calendar_of
from nlsp_cli.inputs.categories import level_numbers, levels_in
from nlsp_cli.inputs.ensemble import ENSEMBLE, RawEnsemble
from nlsp_cli.inputs.kinds import predictor_of
from nlsp_cli.inputs.memory import remembered
from nlsp_cli.inputs.predictor import Predictor, Rows, design
from nlsp_cli.reading.table import Table


def fit_schema(
    table: Table, params: TableParams, roles: Roles, split: Split, fill: bool
) -> tuple[Schema, Rows]:
    """The schema, from the training rows alone; and those rows.

    Classes and levels are listed as they first appear, in time or else in the file.
    """
    training, held = split.training, split.held
    if not roles.timeline:
        training, held = np.sort(training), np.sort(held)
    timeline = roles.timeline or (counted_steps(table, params) if params.memory else None)
    rows = Rows(table, training)
    if timeline:
        rows = replace(rows, times=timeline.values, elapsed=timeline.elapsed)
    target = roles.target
    classes = levels_in(target, np.r_[training, held]) if target.kind == "text" else ()

    predictors = _of_columns(roles, rows)
    if params.memory:
        predictors = remembered(predictors, rows, params.memory)
    if roles.timeline and params.calendar == "auto" and roles.timeline.present[training].all():
        targets = target.values[training, None]
        if classes:
            targets = np.eye(len(classes))[level_numbers(target, classes)[training].astype(int)]
        calendar = calendar_of(climates_of(roles.timeline.values[training], targets))
        predictors += [replace(each, name=_unused(each.name, roles)) for each in calendar]
    schema = Schema(
        target.name,
        classes,
        tuple(predictors),
        reading=settled(table),
        filling=_filling(predictors, rows) if fill else None,
        time=roles.time.timeline.columns,
        unit=timeline.values.dtype.name if timeline else "",
    )
    return schema, rows


def _of_columns(roles: Roles, rows: Rows) -> list[Predictor]:
    members = tuple(member.name for member in roles.members)
    predictors = [predictor_of(c, rows) for c in roles.predictors if c.name not in members]
    if members:
        predictors.append(RawEnsemble(_unused(ENSEMBLE, roles), members))
    return predictors


def _unused(name: str, roles: Roles) -> str:
    """The name for a derived predictor, which must not be that of one of the file's own."""
    taken = {column.name for column in roles.predictors} - {each.name for each in roles.members}
    return f"{name} (derived)" if name in taken else name


def _filling(predictors: list[Predictor], rows: Rows) -> Filling:
    inputs, widths = design(predictors, rows), [len(each.terms) for each in predictors]
    gapped = np.isnan(inputs[:, np.cumsum(widths) - widths]).any(axis=0)
    return Filling.of(inputs, marks_of(np.asarray(gapped)).repeat(widths))
