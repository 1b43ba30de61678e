"""The studies that `--by` and several targets ask for, and what is kept of each."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any

from nlsp_cli import runner
from nlsp_cli.batch.workers import Task
from nlsp_cli.config.fields import Common
from nlsp_cli.config.grids import split_list
from nlsp_cli.config.resolve import may_be_many
from nlsp_cli.datasets.options import DataParams, RelationParams, SeriesParams
from nlsp_cli.datasets.places import Place, open_places
from nlsp_cli.errors import InputError
from nlsp_cli.outputs import csv_tables
from nlsp_cli.outputs.result import Columns
from nlsp_cli.phrases import place_name
from nlsp_cli.reading.table import Table

MODEL = "model.npz"
# The tables that answer a command's question. The others explain one fit, or list its rows.
KEPT_TABLES = ("errors", "coefficients", "forecast", "skill", "indices", "trends")


@dataclass(frozen=True)
class Study:
    name: str
    place: Place
    target: str  # "" unless it is one of several

    @cached_property
    def key(self) -> dict[str, Any]:
        """The cells that start its rows."""
        return self.place.key | ({"target": self.target} if self.target else {})

    def __str__(self) -> str:
        return place_name(self.key)


@dataclass(frozen=True)
class Studies:
    experiment: str
    params: DataParams
    places: list[Place]
    targets: list[str]  # if there are several
    tables: Iterator[Callable[[], Table]]  # place by place, in one pass over the file
    warnings: list[str]

    @classmethod
    def of(cls, experiment: str, params: Common) -> "Studies | None":
        """None, if the parameters ask for a single study."""
        if not isinstance(params, DataParams) or not may_be_many(vars(params)):
            return None
        if not params.data:
            raise InputError("--by needs --data.")
        by = params.by or []
        places = open_places(params.data, params, by)
        first = next(places.tables)  # a fault of the whole file shows now
        targets = _targets(params.target or "", first)
        if not (by or targets):
            return None
        if targets and "target" in places.each[0].key:
            raise InputError("--by target cannot go with several targets. Rename that column.")
        tables = chain([first], places.tables)
        return cls(experiment, params, places.each, targets, tables, places.warnings)

    @cached_property
    def each(self) -> list[Study]:
        pairs = ((place, target) for place in self.places for target in self.targets or [""])
        return [Study(f"study_{number}", *pair) for number, pair in enumerate(pairs, 1)]

    @property
    def noun(self) -> str:
        """What there is a study for."""
        if not self.targets:
            return "place"
        return "case" if self.params.by else "target"

    def tasks(self) -> Iterator[Task]:
        tables = (table for table in self.tables for _ in self.targets or [""])
        for study, table in zip(self.each, tables, strict=True):
            yield Task(study.name, partial(_study, self.experiment, self._own(study), table))

    def _own(self, study: Study) -> DataParams:
        """A study's parameters. No target predicts another unasked, except from its past."""
        params = self.params
        own: dict[str, Any] = {"by": None, "no_figures": True}
        if study.target:
            own["target"] = study.target
        if study.target and isinstance(params, RelationParams):
            if params.predictors:
                own["predictors"] = [n for n in params.predictors if n != study.target] or None
            elif not isinstance(params, SeriesParams):
                others = (target for target in self.targets if target != study.target)
                own["exclude"] = [*(params.exclude or ()), *others]
        return params.model_copy(update=own)


def _targets(given: str, first: Callable[[], Table]) -> list[str]:
    """Their names, if there are several. Only the file can tell them from a name with a comma."""
    if "," not in given:
        return []
    names: Any = split_list(given)
    try:
        table = first()
    except InputError:  # which that place's study will report
        return list(dict.fromkeys(names))
    if table.named(given):
        return []
    return list(dict.fromkeys(column.name for column in table.several(names, "--target")))


def _study(
    experiment: str, params: DataParams, table: Callable[[], Table], cores: int | None
) -> runner.Files:
    result = runner.compute(experiment, params.model_copy(update={"jobs": cores}).at(table()))
    assert result.source
    files = runner.Files.of(experiment, replace(result, tables={}))
    files.summary.update(
        read=result.source.lines,
        data=result.source.data,
        labels=asdict(result.source.labels),
        tables={name: _rows(result.tables[name]) for name in KEPT_TABLES if name in result.tables},
    )
    return files


def _rows(table: Columns) -> list[dict[str, Any]]:
    """As JSON can hold them."""
    columns = (map(runner.plain, csv_tables.cells(column)) for column in table.values())
    return [dict(zip(table, cells)) for cells in zip(*columns)]
