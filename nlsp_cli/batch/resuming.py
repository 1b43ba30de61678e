"""Opening a batch's folder again. Runs that no longer hold are moved aside, never deleted."""

import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nlsp_cli.config import yaml_file
from nlsp_cli.errors import InputError
from nlsp_cli.outputs import folders

PLAN = "batch.yaml"
SUPERSEDED = "superseded"

Summary = dict[str, Any]


@dataclass(frozen=True)
class Reopened:
    kept: dict[str, Summary]  # the runs that still hold, by name
    superseded: int  # how many were moved aside


def saved_plan(folder: Path) -> Path:
    if not (folder / PLAN).is_file():
        raise InputError(f"--resume: {folder} is not the folder of a batch: it has no {PLAN}.")
    return folder / PLAN


def plan_for(folder: Path, edited: Path | None) -> yaml_file.Section:
    """The batch's own plan or an edited one, in the format that the batch began with."""
    saved = yaml_file.read(saved_plan(folder))
    plan = yaml_file.read(edited) if edited else saved
    plan.setdefault("format", saved.get("format", "1"))  # the first format was not written down
    plan.lines.setdefault("format", 1)
    return plan


def reopen(folder: Path, wanted: dict[str, str], plan: bytes) -> Reopened:
    """Make the folder ready for `plan`, whose runs have the names and fingerprints in `wanted`."""
    kept: dict[str, Summary] = {}
    aside: list[tuple[Path, Summary | None]] = []
    for run in sorted(path for path in folder.iterdir() if path.is_dir()):
        if run.name.startswith(folders.UNFINISHED):
            shutil.rmtree(run, ignore_errors=True)
            continue
        summary = folders.read_summary(run)
        if summary and run.name in wanted and _fingerprint(run, summary) == wanted[run.name]:
            kept[run.name] = summary
        elif summary or run.name in wanted:
            aside.append((run.rename(_place_aside(folder, run.name)), summary))

    # An entry that only moved within the file has a new name, and its run still holds.
    spare = {_fingerprint(run, summary): (run, summary) for run, summary in aside if summary}
    superseded = len(aside)
    for name, fingerprint in wanted.items():
        if name not in kept and fingerprint in spare:
            run, summary = spare.pop(fingerprint)
            kept[name] = summary | {"folder": str(folder / name)}
            folders.replace_file(run / "summary.json", folders.to_json(kept[name]).encode())
            run.rename(folder / name)
            superseded -= 1

    changed = not yaml_file.same_values((folder / PLAN).read_bytes(), plan)
    _clear_results(folder, keep_copy=changed)
    folders.replace_file(folder / PLAN, plan)
    return Reopened(kept, superseded)


def _fingerprint(run: Path, summary: Summary) -> str | None:
    """The fingerprint of a run that still has all its files."""
    whole = all((run / name).is_file() for name in summary["files"])
    return summary["provenance"].get("fingerprint") if whole else None


def _place_aside(folder: Path, name: str) -> Path:
    (folder / SUPERSEDED).mkdir(exist_ok=True)
    return folder / SUPERSEDED / f"{name}_{uuid.uuid4().hex[:6]}"


def _clear_results(folder: Path, keep_copy: bool) -> None:
    """Remove what summed the batch up, so that it does not pass for finished."""
    summary = folders.read_summary(folder)
    names = {"summary.json", "results.csv", *(summary["files"] if summary else ())}
    found = (*folder.iterdir(), *folder.glob(f"{folders.PREVIEWS}/*"))
    results = [path for path in found if path.relative_to(folder).as_posix() in names]
    if keep_copy:
        copy = _place_aside(folder, "batch")
        copy.mkdir()
        for file in (folder / PLAN, *results):
            shutil.copy2(file, copy)
    for file in results:
        file.unlink()
