"""One self-contained HTML page from runs, with their files beside it under stable names."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

from jinja2 import Environment, PackageLoader

from nlsp_cli import __version__
from nlsp_cli.config.command_line import FROM_CONFIG
from nlsp_cli.errors import listed, quoted
from nlsp_cli.outputs import folders
from nlsp_cli.outputs.report.chapters import Book
from nlsp_cli.outputs.report.folder import ReportFolder


@dataclass(frozen=True)
class Report:
    page: Path
    warnings: list[str]  # on files of the user's that had a name which the report wanted


def write_report(
    runs: list[Path], out: Path, destination: Path | None = None, title: str | None = None
) -> Report:
    """Build a report.

    Parameters
    ----------
    runs : folders of runs or batches, in the order of their chapters.
    out : the parent of a new folder for the report, if there is no `destination`.
    destination : a fixed folder, whose earlier report is replaced.
    title : by default the batch's, or else one from the chapters.
    """
    if destination is None:
        folders.check_writable(out)
    files = ReportFolder(destination)
    book = Book(files)
    for folder in runs:
        book.add(folder)
    page = files.add("index.html", _page(book, title or book.title or book.usual_title))
    if destination is None:
        names = folders.timestamped(out, "report")
        destination = folders.publish(files.with_manifest(), None, names)
    else:
        files.write()
    return Report(destination.absolute() / page, files.warnings)


def _page(book: Book, title: str) -> bytes:
    templates = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(quoted=quoted, listed=listed)
    html = templates.get_template("report.html").render(
        title=title, book=book, version=__version__, today=date.today(), from_config=FROM_CONFIG
    )
    return html.encode(errors="replace")
