"""Writes reference.md from the parameter models. Run it with `make reference`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic.fields import FieldInfo

from nlsp_cli import catalog
from nlsp_cli.cli import commands
from nlsp_cli.cli.app import TOOLS
from nlsp_cli.cli.flags import ordered_fields, shown_default
from nlsp_cli.config.fields import Common
from nlsp_cli.config.resolve import defaults, fields_of, flag
from nlsp_cli.datasets.options import SeriesParams, TableParams

OPENING = """# Command reference

Generated from the parameter models by `make reference`. A YAML key is its flag with underscores.
Grids are written `0,0.1,1`, `log:LO:HI:COUNT`, `lin:LO:HI:COUNT` or `5:14`.
"""
SHARED = fields_of(Common)
DATA = {
    k: f for k, f in (fields_of(TableParams) | fields_of(SeriesParams)).items() if k not in SHARED
}


def table(rows: Iterable[tuple[str, str, str]]) -> str:
    lines = [f"| `{name}` | {meaning} | {default} |" for name, meaning, default in rows]
    return "\n".join(["| Flag | Meaning | Default |", "|---|---|---|", *lines, ""])


def field_table(fields: Mapping[str, FieldInfo], values: Mapping[str, Any]) -> str:
    return table(
        (
            "RUN" if key == "run" else flag(key),
            field.description or "",
            shown_default(key, field, values),
        )
        for key, field in fields.items()
    )


def experiment_section(name: str, summary: str) -> str:
    fields = ordered_fields(catalog.load(name).Params)
    own = {
        k: f
        for k, f in fields.items()
        if k not in SHARED and (k == "data" or k not in DATA or k in defaults(name))
    }
    data = ", ".join(f"`{flag(key)}`" for key in fields if key in DATA and key not in own)
    also = f"\nData flags: {data}.\n" if data else ""
    return f"## nlsp {name}\n\n{summary}\n\n{field_table(own, defaults(name))}{also}"


def tool_section(name: str, summary: str) -> str:
    rows = [
        (each.opts[0] if each.opts[0].startswith("-") else each.metavar, each.help, "")
        for each in commands.build(name, summary).params
        if each.name not in SHARED | DATA
    ]
    return f"## nlsp {name}\n\n{summary}\n\n{table(rows)}"


def reference() -> str:
    return "\n".join(
        [
            OPENING,
            "## Shared flags\n\nEvery experiment takes these, and `--config FILE`. So does "
            "`run`.\n",
            field_table(SHARED, {}),
            "## Data flags\n\nSee [Your own data](data.md). `inspect` takes those that say how "
            "to read a file.\n",
            field_table(DATA, {}),
            *(experiment_section(*each) for each in catalog.experiments().items()),
            *(tool_section(*each) for each in TOOLS.items()),
        ]
    )


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), "utf-8")
