"""One self-contained HTML page from runs, with their figures and tables under stable names."""

import base64
import json
import shutil
from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from nlsp_cli import __version__, catalog
from nlsp_cli.errors import InputError
from nlsp_cli.outputs import folders

MANIFEST = ".nlsp-report.json"
IMAGE_TYPES = {"png": "image/png", "svg": "image/svg+xml"}


@dataclass
class Chapter:
    name: str
    title: str
    summary: dict[str, Any] | None = None
    reason: str | None = None  # why a batch's run failed
    images: list[tuple[str, str, str]] = field(default_factory=list)  # source, caption, file


def check_destination(folder: Path) -> None:
    """A report replaces only an earlier report."""
    folders.check_writable(folder.absolute().parent, "The report")
    if (
        folder.exists()
        and not (folder / MANIFEST).is_file()
        and (folder.is_file() or any(folder.iterdir()))
    ):
        raise InputError(
            f"{folder} holds something other than a report. Name a new or empty folder."
        )


def write_report(runs: list[Path], out: Path, destination: Path | None = None) -> Path:
    """Build the report in a new folder under `out`, or at `destination`. Returns the page."""
    if destination:
        check_destination(destination)
    else:
        folders.check_writable(out)
    book = _Book()
    for folder in runs:
        book.add(folder)
    page = Environment(loader=PackageLoader("nlsp_cli.outputs", "."), autoescape=True).get_template(
        "report.html"
    )
    html = page.render(
        title=book.title, chapters=book.chapters, version=__version__, today=date.today()
    )
    files = book.files | {"index.html": html.encode()}
    files[MANIFEST] = json.dumps(sorted(files)).encode()
    if destination is None:
        return folders.publish(files, None, folders.timestamped(out, "report")) / "index.html"
    _replace(destination.resolve(), files)
    return destination.absolute() / "index.html"


def _replace(folder: Path, files: dict[str, bytes]) -> None:
    """Swap the new report in whole. Files that the user put beside the old one come along."""
    with (
        folders.staged(folder.parent, files) as staging,
        folders.staged(folder.parent, {}) as aside,
    ):
        if (folder / MANIFEST).is_file():
            ours = {
                folder / name for name in [*json.loads((folder / MANIFEST).read_bytes()), *files]
            }
            shutil.copytree(
                folder,
                staging,
                symlinks=True,
                ignore=lambda parent, names: [name for name in names if Path(parent, name) in ours],
                dirs_exist_ok=True,
            )
            folder.rename(aside / "previous")
        try:
            staging.rename(folder)
        except BaseException:
            if (aside / "previous").exists() and not folder.exists():
                (aside / "previous").rename(folder)
            raise


class _Book:
    def __init__(self) -> None:
        self.title = "Experiments on generalisation"
        self.chapters: list[Chapter] = []
        self.files: dict[str, bytes] = {}
        self._names: Counter[str] = Counter()

    def add(self, folder: Path) -> None:
        summary = _finished(folder)
        if summary["experiment"] != "batch":
            self._add(folder, summary, catalog.slug(summary["experiment"]), None)
            return
        self.title = summary["title"] or self.title
        for run in summary["runs"]:
            swept = ", ".join(f"{key} = {value}" for key, value in run["swept"].items())
            if run["reason"]:
                self.chapters.append(
                    Chapter(self._unique(run["name"]), run["name"], reason=run["reason"])
                )
            else:
                self._add(
                    folder / run["name"],
                    _finished(folder / run["name"]),
                    run["name"],
                    run["title"],
                    swept,
                )
        overview = self._add(folder, summary, "batch", "Sweeps")
        if not overview.images:
            self.chapters.remove(overview)

    def _unique(self, name: str) -> str:
        self._names[name] += 1
        return name if self._names[name] == 1 else f"{name}-{self._names[name]}"

    def _add(
        self, folder: Path, summary: dict[str, Any], name: str, title: str | None, swept: str = ""
    ) -> Chapter:
        heading = (title or summary["experiment"]) + f" ({swept})" * bool(swept)
        chapter = Chapter(self._unique(Path(name).name), heading, summary)
        for file in (folder / Path(each).name for each in summary["files"]):
            if file.suffix in (".yaml", ".npz"):
                continue
            if not file.is_file():
                raise InputError(f"{folder} has lost its {file.name}. Run it again.")
            stored = (
                f"{'tables' if file.suffix == '.csv' else 'figures'}/{chapter.name}_{file.name}"
            )
            self.files[stored] = file.read_bytes()
        for figure, caption in summary["figures"].items():
            stem = f"figures/{chapter.name}_{figure}"
            form = next((form for form in IMAGE_TYPES if f"{stem}.{form}" in self.files), "pdf")
            encoded = base64.b64encode(self.files[f"{stem}.{form}"]).decode()
            source = f"data:{IMAGE_TYPES[form]};base64,{encoded}" if form in IMAGE_TYPES else ""
            chapter.images.append((source, caption, f"{stem}.{form}"))
        self.chapters.append(chapter)
        return chapter


def _finished(folder: Path) -> dict[str, Any]:
    if summary := folders.read_summary(folder):
        return summary
    if (folder / "batch.yaml").is_file():
        raise InputError(f"The batch in {folder} did not finish. First: nlsp run --resume {folder}")
    raise InputError(f"{folder} is not the folder of a finished run: it has no summary.json.")
