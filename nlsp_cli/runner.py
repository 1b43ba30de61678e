"""One run, from checked parameters to the bytes of its files."""

import html
import math
import platform
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nlsp_cli import __version__, catalog, parallel
from nlsp_cli.bundled import is_demonstration
from nlsp_cli.config import resolve, yaml_file
from nlsp_cli.config.command_line import command_line
from nlsp_cli.config.fields import Common
from nlsp_cli.errors import InputError
from nlsp_cli.outputs import csv_tables, folders
from nlsp_cli.outputs.figures.run_figures import draw_figures
from nlsp_cli.outputs.result import Finding, Result

LIBRARIES = ("numpy", "scipy", "pandas", "matplotlib")


class How(NamedTuple):
    """What changes no result: an earlier folder to go on in, a Dask scheduler, and who is told."""

    resume: Path | None = None
    scheduler: str | None = None
    progress: parallel.Progress = parallel.no_progress


HERE = How()


class Files(NamedTuple):
    """A run that is not yet on disk. Small enough to send back from a worker."""

    summary: folders.Summary
    contents: dict[str, bytes]

    @classmethod
    def of(
        cls,
        experiment: str,
        result: Result,
        formats: Sequence[str] = (),
        only: Sequence[str] | None = None,
    ) -> "Files":
        """The result's files, with those of its figures in `only`, and what every summary holds."""
        images = draw_figures(result.figures if formats else {}, formats, only)
        tables = {f"{name}.csv": csv_tables.to_csv(table) for name, table in result.tables.items()}
        contents = images.files | result.attachments | tables
        if result.model:
            contents["model.npz"] = result.model.to_bytes()
        summary = {
            "format": folders.SUMMARY_FORMAT,
            "experiment": experiment,
            "folder": None,
            "findings": {name: plain(value) for name, value in result.findings.items()},
            "warnings": result.all_warnings + images.warnings,
            **images.for_summary(),
            "files": sorted(contents),
            "provenance": {},
        }
        return cls(summary, contents)


@dataclass(frozen=True)
class Run:
    result: Result
    summary: dict[str, Any] = field(repr=False)
    folder: Path

    def _repr_html_(self) -> str:
        """How a notebook shows the run."""
        return f"{self.result._repr_html_()}<p><code>{html.escape(str(self.folder))}</code></p>"


def compute(experiment: str, params: Common, how: How = HERE) -> Result:
    if how.scheduler:
        raise InputError("--scheduler spreads many studies. Give --by, or several targets.")
    module = catalog.load(experiment)
    with parallel.workers(params.jobs, how.progress):
        result = module.run(params)
    return result.presented(is_demonstration(getattr(params, "data", None)))


def files_of(experiment: str, params: Common, result: Result, began: float) -> Files:
    """began: by `time.perf_counter`, when the work on the result did."""
    computed = time.perf_counter()
    config = yaml_file.dump(resolve.saved_form(experiment, params)).encode()
    result = replace(result, attachments=result.attachments | {"config.yaml": config})
    files = Files.of(
        experiment, result, () if params.no_figures else params.formats, params.figures
    )
    drawn = time.perf_counter()

    source = result.source
    reading = source.seconds if source else 0.0
    main, table = next(iter(result.tables.items()))
    if result.model_seconds:
        table = dict(list(table.items())[: csv_tables.PREVIEW_COLUMNS - 2])
        table["seconds"] = [result.model_seconds.get(name) for name in table["model"]]
    summary = files.summary | {
        "question": catalog.load(experiment).QUESTION,
        "read": source.lines if source else [],
        "data": source.data if source else None,
        "answers": list(map(str, result.answers)),
        "leading": len(result.leading),
        "table": {"name": f"{main}.csv", **csv_tables.preview(table, result.highlight)},
        "provenance": {
            "versions": _versions(),
            "command": command_line(experiment, params),
            "data_checksum": source.checksum if source else None,
            "seconds": {
                "reading": reading,
                "computing": computed - began - reading,
                "drawing": drawn - computed,
            },
            **({"model_seconds": result.model_seconds} if result.model_seconds else {}),
        },
    }
    return Files(summary, files.contents)


def run(experiment: str, params: Common, how: How = HERE) -> Run:
    """Compute, and write a new run folder."""
    folders.check_writable(Path(params.out))
    began = time.perf_counter()
    result = compute(experiment, params, how)
    how.progress("Drawing and writing", 0, 0)
    files = files_of(experiment, params, result, began)
    names = folders.timestamped(Path(params.out), experiment)
    return Run(result, files.summary, folders.publish(files.contents, files.summary, names))


@cache
def _versions() -> dict[str, str]:
    from importlib.metadata import distributions

    found = {name: each.version for name in LIBRARIES for each in distributions(name=name)}
    return {"nlsp": __version__, "python": platform.python_version(), **found}


def plain(value: Finding) -> Finding:
    """As JSON can hold it."""
    own: Any = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(own, float) and not math.isfinite(own) else own
