"""How a chapter opens and what its terms mean, from the text in `wording.yaml`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from nlsp_cli.bundled import is_demonstration
from nlsp_cli.outputs.report.tables import Excerpt
from nlsp_cli.phrases import joined

OF_SERIES = ("checkpoint 4.2", "checkpoint challenge", "sunspots")  # their errors are normalised


@dataclass(frozen=True)
class Opening:
    """A demonstration's chapter is about its method, and any other about its data."""

    title: str
    question: str = ""
    formula: str = ""
    setting: str = ""  # sentences on the data or the model, and on the rows that were tested
    file: str = ""  # the name of the user's data
    key: dict[str, Any] = field(default_factory=dict)  # the meaning and unit of each column


@cache
def _wording() -> dict[str, Any]:
    return yaml.safe_load(Path(__file__).with_name("wording.yaml").read_bytes())


def opening(summary: dict[str, Any], data: str | None) -> Opening:
    """data: the run's --data. A run that was stored by an earlier version says less of them."""
    experiment, read = summary["experiment"], summary.get("data") or {}
    texts = _wording()["usual"] | _wording()["experiments"].get(experiment, {})
    if is_demonstration(data) or not read:
        name = data or ("quadratic" if experiment == "timeavg" else "")
        return Opening(
            texts.get("title", experiment),
            summary.get("question", ""),
            texts.get("formula", ""),
            _wording()["data"].get(name.lower(), ""),
        )
    return _about_data(summary, texts, PureWindowsPath(str(data)).name)  # takes either slash


def _about_data(summary: dict[str, Any], texts: dict[str, str], file: str) -> Opening:
    read = summary["data"]
    columns, cycles, by = read.get("columns", {}), read.get("calendar", []), read.get("by", [])
    meanings = {name: _wording()["calendar"].get(name, name) for name in cycles}
    meanings |= {name: each["meaning"] for name, each in columns.items()}
    targets = [read["target"]] if read["target"] else []
    if "target" in by:
        targets = read["target"].split(",")

    def named(names: list[str]) -> str:
        return joined([meanings.get(name, name) for name in names])

    words = {
        "file": file,
        "target": named(targets),
        "predictors": named(read["predictors"] + cycles),
        "columns": named(targets + read["predictors"]),
    }
    heading, question, tested = texts["heading"], texts["question"], read.get("tested")
    if by:
        words["by"] = joined(by)
        heading += ", for each {by}"
        question = texts["question_by"]
        tested = tested and f"{tested} Those are the first study's rows."
    skill = texts["skill"] if by or summary["findings"].get("skill") is not None else None
    said = " ".join(summary["answers"][: summary.get("leading")])
    baselines = [text for name, text in _wording()["baselines"].items() if name in said]
    return Opening(
        heading.format(**words),
        question.format(**words),
        setting=" ".join(filter(None, [texts.get("model"), tested, skill, *baselines])),
        file=file,
        key={
            name: each
            for name, each in sorted(columns.items(), key=lambda item: item[0] not in targets)
            if each["meaning"] != name or each["unit"]
        },
    )


def terms(experiment: str, main: Excerpt | None, others: list[Excerpt]) -> dict[str, str]:
    """The meanings of the main table's scores and models, and of any table's special columns."""
    columns, rows = (main.columns, list(main.rows.values())) if main else ([], [])
    wording = _wording()
    scores = wording["scores"] | (wording["scores_of_series"] if experiment in OF_SERIES else {})
    if "log_loss" in columns:
        scores |= wording["scores_of_classes"]
    names = set(columns).union(*(table.columns for table in others))
    special = {name: meaning for name, meaning in wording["columns"].items() if name in names}
    models = _found(wording["models"], (cells[0] for cells in rows))
    return _found(scores, columns) | special | models


def _found(meanings: dict[str, str], names: Iterable[str]) -> dict[str, str]:
    words = {word for name in names for word in re.split(r"[-_ ]", name)}
    return {word: meaning for word, meaning in meanings.items() if word in words}
