"""One run, from checked parameters to the bytes of its files."""

import html
import math
import platform
import shlex
import time
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from nlsp_cli import __version__, catalog, parallel
from nlsp_cli.config import resolve, yaml_file
from nlsp_cli.config.fields import Common
from nlsp_cli.errors import listed
from nlsp_cli.outputs import csv_tables, folders
from nlsp_cli.outputs.plots import Figure
from nlsp_cli.outputs.result import Finding, Result

LIBRARIES = ("numpy", "scipy", "pandas", "matplotlib")


@dataclass(frozen=True)
class Files:
    """A run that is not yet on disk. Small enough to send back from a worker."""

    summary: dict[str, Any]
    contents: dict[str, bytes]


@dataclass(frozen=True)
class Run:
    result: Result
    summary: dict[str, Any] = field(repr=False)
    folder: Path

    def _repr_html_(self) -> str:
        """How a notebook shows the run."""
        return f"{self.result._repr_html_()}<p><code>{html.escape(str(self.folder))}</code></p>"


def compute(
    experiment: str, params: Common, progress: parallel.Progress = parallel.no_progress
) -> Result:
    module = catalog.load(experiment)
    with _blas(experiment).limit(limits=1), parallel.workers(params.jobs, progress):
        result = module.run(params)
    _label_axes(result, getattr(params, "label", []))
    return result


def _label_axes(result: Result, given: list[str]) -> None:
    """Tell each figure what to call the user's columns: `--label`, or else the name and unit."""
    units = getattr(result.source, "units", {})
    chosen = {name.strip(): text.strip() for name, text in (each.split("=", 1) for each in given)}
    labels = {name: f"{name} ({unit})" for name, unit in units.items() if unit} | chosen
    result.figures = {
        name: replace(figure if isinstance(figure, Figure) else Figure(figure, ""), labels=labels)
        for name, figure in result.figures.items()
    }


def execute(
    experiment: str, params: Common, progress: parallel.Progress = parallel.no_progress
) -> tuple[Result, Files]:
    began = time.perf_counter()
    result = compute(experiment, params, progress)
    computed = time.perf_counter()
    figures = {} if params.no_figures else result.figures
    contents = draw(figures, params.formats)
    drawn = time.perf_counter()

    contents |= {f"{name}.csv": csv_tables.to_csv(table) for name, table in result.tables.items()}
    contents["config.yaml"] = yaml_file.dump(resolve.saved_form(experiment, params)).encode()
    if result.model:
        contents["model.npz"] = result.model.to_bytes()
    source = result.source
    reading = source.seconds if source else 0.0
    main, table = next(iter(result.tables.items()))
    if result.model_seconds:
        table = dict(list(table.items())[: csv_tables.PREVIEW_COLUMNS - 2])
        table["seconds"] = list(result.model_seconds.values())
    summary = {
        "format": folders.SUMMARY_FORMAT,
        "experiment": experiment,
        "folder": None,
        "findings": {name: _plain(value) for name, value in result.findings.items()},
        "warnings": (source.warnings if source else []) + result.warnings + _font_warnings(figures),
        "question": catalog.load(experiment).QUESTION,
        "read": source.lines if source else [],
        "data": source.data if source else None,
        "answers": result.answers,
        "table": {"name": f"{main}.csv", **csv_tables.preview(table, result.highlight)},
        "figures": {name: figure.title for name, figure in figures.items()},
        "captions": {name: figure.caption for name, figure in figures.items()},
        "files": sorted(contents),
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
    return result, Files(summary, contents)


def run(experiment: str, params: Common, progress: parallel.Progress = parallel.no_progress) -> Run:
    """Execute, and write a new run folder."""
    folders.check_writable(Path(params.out))
    result, files = execute(experiment, params, progress)
    names = folders.timestamped(Path(params.out), catalog.slug(experiment))
    return Run(result, files.summary, folders.publish(files.contents, files.summary, names))


def draw(figures: dict[str, Figure], formats: list[Any]) -> dict[str, bytes]:
    return {
        f"{name}.{form}": image
        for name, figure in figures.items()
        for form, image in figure.render(formats).items()
    }


def _font_warnings(figures: dict[str, Figure]) -> list[str]:
    if not figures:
        return []
    from nlsp_cli.outputs import fonts  # imports matplotlib

    lacking = fonts.choose(figures.values()).lacking
    if not lacking:
        return []
    return [
        f"No installed font has the letters {listed(lacking)}, so the figures show boxes for them. "
        "Install one that does, such as a Noto font, or rename the columns with --label."
    ]


def command_line(experiment: str, params: Common) -> str:
    """The shortest command that gives these parameters."""
    values = params.model_dump(mode="json", exclude={"jobs"})
    needed = {key: values[key] for key in ("run", "data") if key in values}
    usual = _usual(experiment, tuple(needed.items()))
    if needed.get("data") == resolve.default_data(experiment):
        needed.pop("data", None)
    words = ["nlsp", *experiment.split(), *([needed.pop("run")] if "run" in needed else [])]
    for key, value in (needed | {k: v for k, v in values.items() if v != usual[k]}).items():
        if value is None:  # no flag can unset a value
            return "nlsp run config.yaml"
        if isinstance(value, bool):
            words.append(resolve.flag(key) if value else resolve.opposite_flag(key))
        elif resolve.is_repeated(type(params).model_fields[key]):
            words += [f"{resolve.flag(key)}={each}" for each in value]
        else:
            items = value if isinstance(value, list) else [value]
            quoted = (
                f'"{item}"' if items is value and "," in str(item) else str(item) for item in items
            )
            words += [resolve.flag(key), ",".join(quoted)]
    return shlex.join(words)


@cache
def _usual(experiment: str, needed: tuple[tuple[str, str], ...]) -> dict[str, Any]:
    return resolve.resolve(experiment, resolve.from_flags(dict(needed))).model_dump(mode="json")


@cache
def _blas(experiment: str) -> ThreadpoolController:
    """The BLAS libraries that are loaded once this experiment has been imported."""
    return ThreadpoolController()


@cache
def _versions() -> dict[str, str]:
    from importlib.metadata import distributions

    found = {name: each.version for name in LIBRARIES for each in distributions(name=name)}
    return {"nlsp": __version__, "python": platform.python_version(), **found}


def _plain(value: Finding) -> Finding:
    plain: Any = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(plain, float) and not math.isfinite(plain) else plain
