"""What the terminal shows. Users' text is printed as text: no markup, no control codes."""

import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from nlsp_cli import parallel
from nlsp_cli.config.fields import Common
from nlsp_cli.errors import printable
from nlsp_cli.outputs import folders
from nlsp_cli.outputs.csv_tables import preview
from nlsp_cli.outputs.result import Columns
from nlsp_cli.runner import Run


def _console(stderr: bool = False) -> Any:
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else 120
    return Console(file=stream, markup=False, emoji=False, highlight=False, width=width)


def _say(text: str, style: str = "", stderr: bool = False) -> None:
    console = _console(stderr)
    console.print(printable(text), style=style, soft_wrap=not console.is_terminal)


def _show_table(shown: dict[str, Any]) -> None:
    """As many of the columns as fit, so that no number is cut short. Blank ones are left out."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    console, used = _console(), 0
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 1, 0, 0))
    columns: list[list[Text]] = []
    for name, *cells in zip(shown["columns"], *shown["rows"]):
        if not any(cells):
            continue
        used += min(40, max(map(len, [name, *cells]))) + 2
        if used > console.width - 1 and len(columns) > 1:
            break
        side: Any = "left" if any(cell[:1].isalpha() for cell in cells) else "right"
        table.add_column(Text(printable(name)), justify=side, max_width=40, overflow="fold")
        columns.append([Text(printable(cell)) for cell in cells])
    for number, *row in zip(shown["shown"], *columns):
        table.add_row(*row, style="bold cyan" if number in shown["marked"] else None)
    console.print(table)
    if shown["length"] > len(shown["rows"]):
        _say(f"{len(shown['rows'])} of the {shown['length']:,} rows of {shown['name']}", "dim")
        print()


def show_run(summary: folders.Summary, options: Common) -> None:
    if options.as_json or options.quiet:
        print(folders.to_json(summary) if options.as_json else f"{summary['folder']}\n", end="")
        return
    _say(f"nlsp {summary['experiment']}", "bold")
    for line in summary["read"]:
        _say(line)
    _show_table(summary["table"])
    for answer in summary["answers"][: summary["leading"]]:
        _say(f"• {answer}")
    show_warnings(summary["warnings"], stderr=False)
    print(f"\n{summary['folder']}")


def show_inspection(found: dict[str, Any]) -> None:
    if "variables" in found:  # a grid, of which no point was chosen
        _say(found["notes"][0], "bold")
        for name, variable in found["variables"].items():
            _say(f"{name} ({', '.join(variable['dimensions'])}) {variable['unit']}")
        return
    _say(f"{found['file']}: {found['rows']:,} rows; {found['layout']}.", "bold")
    for sentence in (found["time"], *found["notes"]):
        _say(sentence)
    if skipped := [f"{each['lines']} ({why})" for why, each in found["skipped_lines"].items()]:
        _say(f"Lines that are not rows: {'; '.join(skipped)}.")
    keys = ["name", "kind", "missing", "min", "max", "mean", "unit"]
    count = len(found["columns"])
    table = {"#": range(1, count + 1)} | {key: [c[key] for c in found["columns"]] for key in keys}
    _show_table(preview(table, most_rows=count))
    for column in found["columns"]:
        if column["note"]:
            _say(f"{column['name']}: {column['note']}")


def show_plan(commands: dict[str, str], options: Common) -> None:
    """The command of each run of a batch, by its name."""
    if options.as_json:
        print(folders.to_json(commands), end="")
        return
    for name, command in commands.items():
        print(printable(f"{name}: {command}"))
    print(f"Runs: {len(commands):,}")


def show_batch(batch: Run, options: Common, as_table: bool) -> None:
    show_warnings(batch.result.warnings)
    if options.as_json or options.quiet:
        show_run(batch.summary, options)
        return
    if as_table:
        _show_table(batch.summary["table"])
    else:
        _show_answers(batch.result.tables["results"])
    print(*batch.result.answers, batch.folder, sep="\n")


def _show_answers(results: Columns) -> None:
    """A line for each run of a batch: its name, and its first answer."""
    console, indent = _console(), max(map(len, results["run"])) + 2
    for name, answer, reason in zip(results["run"], results["answer"], results["reason"]):
        line = printable(name.ljust(indent) + ("Failed." if reason else answer or "Done."))
        if console.is_terminal:
            line = textwrap.fill(line, console.width, subsequent_indent=" " * indent)
        print(line)
    print()


def show_warnings(warnings: list[str], stderr: bool = True) -> None:
    for warning in warnings:
        _say(f"Warning: {warning}", "yellow", stderr)


@contextmanager
def progress_bar(wanted: bool) -> Iterator[parallel.Progress]:
    """A bar on standard error, which goes when the work ends. Ctrl-C may leave a word of advice."""

    def advance(label: str, done: int, total: int) -> None:
        if not done:  # a new step, whose time left is estimated afresh
            bar.remove_task(bar.task_ids[0])
            bar.add_task(label, total=total or None)
        else:
            bar.update(bar.task_ids[0], description=label, completed=done, total=total)

    try:
        if wanted and sys.stderr.isatty():
            from rich.progress import Progress

            with Progress(console=_console(stderr=True), transient=True) as bar:
                bar.add_task("Reading", total=None)
                yield advance
        else:
            yield parallel.no_progress
    except KeyboardInterrupt as interrupt:
        if notes := getattr(interrupt, "__notes__", ()):
            print("Interrupted.", *notes, file=sys.stderr)
        raise
