"""Opening a batch's folder again. Runs that no longer hold are moved aside, never deleted."""

import hashlib
import json
import shutil
import uuid
from collections.abc import Callable
from pathlib import Path

from nlsp_cli import __version__
from nlsp_cli.config import resolve, yaml_file
from nlsp_cli.config.fields import Common
from nlsp_cli.errors import InputError
from nlsp_cli.outputs import folders
from nlsp_cli.outputs.folders import PLAN, Summary

Checksums = dict[Path, str]


def checksums_of(params: Common, checksum: Callable[[Path], str] = folders.checksum) -> Checksums:
    """Of the data files that a run reads, and of the saved model if it predicts with one."""
    files = [path for _, path in resolve.data_files(params)]
    if run := getattr(params, "run", None):
        files += [Path(run), *sorted(Path(run).glob("model*"))]
    return {path: checksum(path) for path in files if path.is_file()}


def fingerprint(experiment: str, params: Common, checksums: Checksums) -> str:
    """Changes with the parameters, the bytes of any file that they name, and nlsp's version."""
    values = params.model_dump(mode="json", exclude={"jobs"})
    identity = [__version__, experiment, values, list(checksums.values())]
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()


def plan_for(folder: Path, edited: Path | None) -> yaml_file.Section:
    """The batch's own plan or an edited one, in the format that the batch began with."""
    if not (folder / PLAN).is_file():
        raise InputError(f"--resume: {folder} is not the folder of a batch: it has no {PLAN}.")
    saved = yaml_file.read(folder / PLAN)
    plan = yaml_file.read(edited) if edited else saved
    plan.setdefault("format", saved.get("format", "1"))  # the first format was not written down
    plan.lines.setdefault("format", 1)
    return plan


def reopen(folder: Path, wanted: dict[str, str], plan: bytes) -> tuple[dict[str, Summary], int]:
    """Make the folder ready for `plan`, whose runs have the names and fingerprints in `wanted`.

    Returns the runs that still hold, by name, and how many others were moved aside.
    """
    kept: dict[str, Summary] = {}
    aside: dict[str, tuple[Path, Summary]] = {}
    for run in sorted(path for path in folder.iterdir() if path.is_dir()):
        summary = folders.read_summary(run)
        whole = all((run / name).is_file() for name in summary.get("files", ()))
        found = summary["provenance"].get("fingerprint") if summary and whole else None
        if run.name.startswith(folders.UNFINISHED):
            shutil.rmtree(run, ignore_errors=True)
        elif found and found == wanted.get(run.name):
            kept[run.name] = summary
        elif summary or run.name in wanted:
            aside[found or run.name] = run.rename(_place_aside(folder, run.name)), summary

    # An entry that only moved within the file has a new name, and its run still holds.
    for name in wanted:
        if name not in kept and wanted[name] in aside:
            run, summary = aside.pop(wanted[name])
            kept[name] = summary | {"folder": str(folder / name)}
            folders.put(run, {"summary.json": folders.to_json(kept[name]).encode()})
            run.rename(folder / name)

    _clear_results(folder, keep_copy=not yaml_file.same_values((folder / PLAN).read_bytes(), plan))
    folders.put(folder, {PLAN: plan})
    return kept, len(aside)


def _place_aside(folder: Path, name: str) -> Path:
    (folder / "superseded").mkdir(exist_ok=True)
    return folder / "superseded" / f"{name}_{uuid.uuid4().hex[:6]}"


def _clear_results(folder: Path, keep_copy: bool) -> None:
    """Remove what summed the batch up, so that it does not pass for finished."""
    names = {"summary.json", "results.csv", *folders.read_summary(folder).get("files", ())}
    found = (*folder.iterdir(), *folder.glob(f"{folders.PREVIEWS}/*"))
    results = [path for path in found if path.relative_to(folder).as_posix() in names]
    if keep_copy:
        copy = _place_aside(folder, "batch")
        copy.mkdir()
        for file in (folder / PLAN, *results):
            shutil.copy2(file, copy)
    for file in results:
        file.unlink()
