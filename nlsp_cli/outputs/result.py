"""What an experiment hands back."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from nlsp_cli.labels import Labels
from nlsp_cli.outputs.answers import in_order, leading_count
from nlsp_cli.outputs.plots import Figure

if TYPE_CHECKING:
    from nlsp_cli.datasets.readout import Source
    from nlsp_cli.models.storage import SavedModel

Columns = dict[str, Any]  # a table: each column's name and its values
Finding = float | int | str | None


@dataclass(repr=False)
class Result:
    """The first table is the main one. `highlight` holds its rows that the answers rest on."""

    tables: dict[str, Columns] = field(default_factory=dict)
    findings: dict[str, Finding] = field(default_factory=dict)
    answers: list[str] = field(default_factory=list)
    figures: dict[str, Figure] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    highlight: int | list[int] | None = None
    source: "Source | None" = None
    model: "SavedModel | None" = None
    model_seconds: dict[str, float] = field(default_factory=dict)  # by the rows' names
    attachments: dict[str, bytes] = field(default_factory=dict)  # more files, by name

    def __or__(self, more: "Result") -> "Result":
        """This result followed by another part of it. Tables of one name share their rows."""
        return replace(
            self,
            tables={
                name: self.tables.get(name, {}) | more.tables.get(name, {})
                for name in self.tables | more.tables
            },
            findings=self.findings | more.findings,
            answers=self.answers + more.answers,
            figures=self.figures | more.figures,
            warnings=self.warnings + more.warnings,
        )

    def presented(self, demonstration: bool) -> "Result":
        """As users get it: the answers in order, and the figures with their columns' labels."""
        labels = self.source.labels if self.source else Labels()
        figures = {name: replace(each, labels=labels) for name, each in self.figures.items()}
        return replace(self, answers=in_order(self.answers, demonstration), figures=figures)

    @property
    def all_warnings(self) -> list[str]:
        """Those from reading the data, and then its own."""
        return (self.source.warnings if self.source else []) + self.warnings

    @property
    def leading(self) -> list[str]:
        """The answers that the command prints."""
        return self.answers[: leading_count(self.answers)]

    def __repr__(self) -> str:
        contents = (
            f"Tables: {', '.join(self.tables)}. Figures: {', '.join(self.figures) or 'none'}."
        )
        return "\n".join([*self.leading, contents])

    def _repr_html_(self) -> str:
        """How a notebook shows the result."""
        from nlsp_cli.outputs.notebook import as_html

        return as_html(self)


def table_of(rows: list[dict[str, Any]]) -> Columns:
    """Columns from rows. A cell that a row lacks is blank."""
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def keyed(key: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Cells or columns, after those that name their place. `status` of `--by` is `by_status`."""
    return {f"by_{name}" if name in own else name: cells for name, cells in key.items()} | own


def stacked(tables: list[Columns]) -> Columns:
    """Tables with the same columns, one below another."""
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
