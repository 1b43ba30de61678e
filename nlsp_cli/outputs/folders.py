"""Run folders. Each is filled under a hidden name and then renamed, so it is whole or absent."""

import hashlib
import json
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from nlsp_cli import catalog
from nlsp_cli.errors import InputError, quoted

UNFINISHED = ".unfinished-"
PLAN = "batch.yaml"  # in the folder of many runs or studies, to resume from
PREVIEWS = "previews"  # a subfolder, with a PNG of each figure that is otherwise only a PDF
SUMMARY_FORMAT = 1
SUMMARY_PARTS = {"findings": dict, "figures": dict, "files": list, "provenance": dict}

Summary = dict[str, Any]  # what summary.json holds


def check_writable(folder: Path, flag: str = "--out") -> None:
    """Fail now, rather than after the computing. Nothing is left behind."""
    try:
        existing = next(
            path for path in (folder.absolute(), *folder.absolute().parents) if path.exists()
        )
        with staged(existing, {}):  # `tempfile` would retry for hours where Windows denies it
            pass
    except OSError as error:
        raise InputError(f"{flag}: cannot write in {folder}: {error.strerror}.") from None


@contextmanager
def staged(parent: Path, files: Mapping[str, bytes]) -> Iterator[Path]:
    """A hidden folder with these files, removed unless the caller renames it."""
    staging = parent / f"{UNFINISHED}{uuid.uuid4().hex}"
    staging.mkdir(parents=True)
    try:
        for name, content in files.items():
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_bytes(content)
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def timestamped(parent: Path, name: str) -> Iterator[Path]:
    """Names for a new folder: the time and `name`, then the same with a number."""
    stem = f"{datetime.now():%Y-%m-%d_%H%M%S}_{catalog.slug(name)}"
    return (parent.absolute() / (f"{stem}_{n}" if n > 1 else stem) for n in count(1))


def publish(files: Mapping[str, bytes], summary: Summary | None, names: Iterator[Path]) -> Path:
    """Write a folder under the first of `names` that no one else has taken."""
    folder = next(names)
    with staged(folder.parent, files) as staging:
        while True:
            if summary is not None:
                summary["folder"] = str(folder)
                (staging / "summary.json").write_text(to_json(summary), "utf-8")
            try:
                return staging.rename(folder)  # refused if the name holds anything
            except OSError:
                if not folder.exists() or (following := next(names, None)) is None:
                    raise
                folder = following


def put(folder: Path, files: Mapping[str, bytes]) -> None:
    """Add or replace files, in order. None changes until every byte is on disk."""
    with staged(folder, files) as staging:
        for name in files:
            (folder / name).parent.mkdir(exist_ok=True)
            (staging / name).replace(folder / name)


def to_resume(folder: Path) -> str:
    return f"nlsp run --resume {quoted(str(folder))}"


def to_json(value: object) -> str:
    return json.dumps(value, indent=2, allow_nan=False) + "\n"


def read_summary(folder: Path) -> Summary:
    """A finished run's summary, which is empty if the folder is not one."""
    try:
        summary = json.loads((folder / "summary.json").read_bytes())
    except (OSError, ValueError):
        return {}
    if not isinstance(summary, dict) or not {"format", "experiment"} <= summary.keys():
        return {}
    if summary["format"] != SUMMARY_FORMAT:
        raise InputError(f"{folder} was written by a newer nlsp. Upgrade to open it.")
    whole = all(isinstance(summary.get(key), kind) for key, kind in SUMMARY_PARTS.items())
    return summary if whole else {}
