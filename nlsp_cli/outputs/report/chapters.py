"""The folders of runs and batches as a report's chapters, with every file carried in the page."""

import base64
import io
import zipfile
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from nlsp_cli import catalog
from nlsp_cli.config import yaml_file
from nlsp_cli.errors import InputError, listed
from nlsp_cli.outputs import folders
from nlsp_cli.outputs.csv_tables import WHOLE_ROWS
from nlsp_cli.outputs.report import tables, wording
from nlsp_cli.outputs.report.folder import ReportFolder
from nlsp_cli.outputs.report.tables import ROWS_ON_REQUEST, Excerpt
from nlsp_cli.outputs.report.wording import Opening

MEDIA_TYPES = {
    ".csv": "text/csv",
    ".yaml": "application/yaml",
    ".zip": "application/zip",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".pdf": "application/pdf",
}
ZIPPED_FROM_BYTES = 5_000_000  # so that a page with a long table can still be mailed


@dataclass(frozen=True)
class Download:
    path: str  # from the report's folder
    saved_as: str
    address: str  # a data: address, so that the link works with no folder beside the page


@dataclass(frozen=True)
class Image:
    address: str
    title: str
    caption: str
    files: list[Download]  # one for each format


@dataclass
class Chapter:
    name: str
    opening: Opening
    summary: dict[str, Any] = field(default_factory=dict)
    reason: str | None = None  # why a batch's run failed
    images: list[Image] = field(default_factory=list)
    main_table: tuple[Excerpt, Download] | None = None
    terms: dict[str, str] = field(default_factory=dict)
    tables: list[tuple[Excerpt, Download]] = field(default_factory=list)
    config: Download | None = None
    config_text: str = ""
    settings: dict[str, Any] = field(default_factory=dict)


class Book:
    """Chapters in the order that their folders are added. Their files go to `destination`."""

    def __init__(self, destination: ReportFolder) -> None:
        self.title: str | None = None
        self.chapters: list[Chapter] = []
        self.appendix: list[Chapter] = []  # batches' own tables, where they have no figure
        self._destination = destination
        self._names: set[str] = set()

    @property
    def usual_title(self) -> str:
        """For a report that was given none."""
        files = list(
            dict.fromkeys(each.opening.file for each in self.chapters if each.opening.file)
        )
        if len(self.chapters) == 1:
            return self.chapters[0].opening.title
        return f"Studies of {listed(files, 3)}" if files else "Experiments on generalisation"

    def add(self, folder: Path) -> None:
        summary = _finished(folder)
        if summary["experiment"] == "batch":
            self._add_batch(folder, summary)
        else:
            name = catalog.slug(summary["experiment"])
            self.chapters.append(self._chapter(folder, name))

    def _add_batch(self, folder: Path, summary: dict[str, Any]) -> None:
        self.title = summary["title"] or self.title
        for run in summary["runs"]:
            name = Path(run["name"]).name
            if run["reason"]:
                chapter = Chapter(self._unique(name), Opening(name), reason=run["reason"])
            else:
                chapter = self._chapter(folder / name, name)
            title = run["title"] or chapter.opening.title
            if swept := ", ".join(f"{key} = {value}" for key, value in run["swept"].items()):
                title += f" ({swept})"
            question = run.get("question") or chapter.opening.question
            chapter.opening = replace(chapter.opening, title=title, question=question)
            self.chapters.append(chapter)
        sweeps = self._chapter(folder, "batch")
        (self.chapters if sweeps.images else self.appendix).append(sweeps)

    def _unique(self, name: str) -> str:
        names = (f"{name}-{n}" if n > 1 else name for n in count(1))
        unique = next(each for each in names if each not in self._names)
        self._names.add(unique)
        return unique

    def _chapter(self, folder: Path, name: str) -> Chapter:
        summary = _finished(folder)
        has_config = "config.yaml" in summary["files"]
        settings = yaml_file.read(folder / "config.yaml") if has_config else {}
        opening = wording.opening(summary, settings.get("data"))
        chapter = Chapter(self._unique(name), opening, summary, settings=settings)
        for figure in summary["figures"]:
            chapter.images.append(self._image(chapter, folder, figure))
        for file in summary["files"]:
            if file.endswith(".csv"):
                self._add_table(chapter, Path(file).name, _content(folder, file))
        main = chapter.main_table and chapter.main_table[0]
        chapter.terms = wording.terms(summary["experiment"], main, [t for t, _ in chapter.tables])
        if has_config:
            config = _content(folder, "config.yaml")
            chapter.config = self._download(f"configs/{chapter.name}.yaml", config)
            chapter.config_text = config.decode(errors="replace")
        return chapter

    def _image(self, chapter: Chapter, folder: Path, figure: str) -> Image:
        summary = chapter.summary
        saved = (form for form in (".png", ".svg", ".pdf") if figure + form in summary["files"])
        formats = {form: _content(folder, figure + form) for form in saved}
        files = [
            self._download(f"figures/{chapter.name}_{figure}{suffix}", content)
            for suffix, content in formats.items()
        ]
        shown, content = next(iter(formats.items()))
        if (preview := folder / folders.PREVIEWS / f"{Path(figure).name}.png").is_file():
            shown, content = ".png", preview.read_bytes()
        caption = summary.get("captions", {}).get(figure, "")
        return Image(_address(shown, content), summary["figures"][figure], caption, files)

    def _add_table(self, chapter: Chapter, file: str, content: bytes) -> None:
        download = self._download(f"tables/{chapter.name}_{file}", content)
        preview = chapter.summary.get("table")
        if not preview or preview["name"] != file:
            chapter.tables.append((tables.excerpt(content, ROWS_ON_REQUEST), download))
            return
        marked = tables.marked_rows(preview, content)
        in_view = tables.excerpt(content, WHOLE_ROWS, marked)
        chapter.main_table = in_view, download
        if not in_view.is_whole:
            longer = tables.excerpt(content, ROWS_ON_REQUEST, marked)
            chapter.tables.insert(0, (longer, download))

    def _download(self, wanted: str, content: bytes) -> Download:
        path = self._destination.add(wanted, content)
        name = Path(path).name
        if len(content) >= ZIPPED_FROM_BYTES:
            name, content = f"{name}.zip", _zipped(name, content)
        return Download(path, name, _address(Path(name).suffix, content))


def _finished(folder: Path) -> dict[str, Any]:
    if summary := folders.read_summary(folder):
        return summary
    if (folder / folders.PLAN).is_file():
        raise InputError(
            f"The batch in {folder} did not finish. First: {folders.to_resume(folder)}"
        )
    raise InputError(
        f"{folder} is not the folder of a finished run: its summary.json is missing or damaged."
    )


def _content(folder: Path, name: str) -> bytes:
    file = folder / Path(name).name
    if not file.is_file() or not file.stat().st_size:
        raise InputError(f"{folder} has lost its {file.name}. Run it again.")
    return file.read_bytes()


def _address(suffix: str, content: bytes) -> str:
    return f"data:{MEDIA_TYPES[suffix]};base64,{base64.b64encode(content).decode()}"


def _zipped(name: str, content: bytes) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(name, content)
    return stream.getvalue()
