"""The commands that are not experiments: `inspect`, `run`, `all-figures` and `report`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import Field

from nlsp_cli import catalog, runner
from nlsp_cli.batch import plan, resuming
from nlsp_cli.cli import flags, terminal
from nlsp_cli.cli.commands import Scheduler, run_one
from nlsp_cli.config import resolve, yaml_file
from nlsp_cli.config.command_line import command_line
from nlsp_cli.config.fields import Common, Repeated, Text
from nlsp_cli.errors import InputError
from nlsp_cli.outputs import folders
from nlsp_cli.reading.options import Reading

USUAL_OUT = Path(Common.model_fields["out"].default)
Json = Annotated[bool, typer.Option("--json", help="Print JSON only.")]
Title = Annotated[str | None, typer.Option(help="The report's title.")]


class Overrides(Common):
    """What `nlsp run` can change in a config."""

    data: Text | None = Field(None, description="Your copy of the config's data file.")
    test_data: Text | None = Field(None, description="Your copy of its file of held-out rows.")
    join: Repeated[Text] = Field([], description="Your copy of each file that it joins.")


def inspect_file(
    context: typer.Context,
    file: Annotated[
        str, typer.Argument(help="A file, or the name of a bundled set.", metavar="FILE")
    ],
    as_json: Json = False,
    **settings: Any,
) -> None:
    from nlsp_cli.datasets.inspection import inspect

    options = resolve.check(
        Reading, resolve.from_flags(flags.given(settings, Reading, context.args))
    )
    found = inspect(file, options)
    if as_json:
        print(folders.to_json(found), end="")
    else:
        terminal.show_inspection(found)


def run_file(
    context: typer.Context,
    file: Annotated[
        Path | None,
        typer.Argument(help="A config or a batch. Not needed with --resume.", metavar="FILE"),
    ] = None,
    resume: Annotated[
        Path | None,
        typer.Option(help="The folder of a batch, or of a run with --by: do only what it lacks."),
    ] = None,
    scheduler: Scheduler = None,
    report: Annotated[
        Path | None, typer.Option(help="Also build the batch's report in this folder.")
    ] = None,
    title: Title = None,
    **settings: Any,
) -> None:
    overrides = resolve.from_flags(flags.given(settings, Overrides, context.args))
    if file is None and resume is None:
        raise InputError("Name a config or a batch file, or give --resume FOLDER.")
    if title and not report:
        raise InputError("--title names a report. Give --report FOLDER as well.")
    if resume and not (resume / folders.PLAN).exists() and (done := folders.read_summary(resume)):
        if file or report or any(key not in plan.BATCH_ONLY for key in overrides):
            raise InputError(f"--resume: the run in {resume} is finished, and cannot be changed.")
        terminal.show_run(done, resolve.check(Common, overrides))
        return
    section = resuming.plan_for(resume, file) if resume else yaml_file.read(file or Path())
    # A plain config is a batch of one if a batch's flags are given, unless it holds many studies.
    many = resolve.may_be_many(section)
    if resume and report and many and not plan.is_batch(section):
        raise InputError("--report is for a batch. Resume this run, and then use `nlsp report`.")
    if plan.is_batch(section) or report or ((resume or scheduler) and not many):
        _run_batch(plan.read_batch(section, overrides), resume, scheduler, report, title)
    else:
        name = resolve.experiment_named(section)
        params = resolve.resolve(name, resolve.from_section(section), overrides)
        run_one(name, params, resume, scheduler)


def all_figures(
    context: typer.Context,
    to: Annotated[
        Path | None, typer.Option(help="The report's folder; `report` under --out by default.")
    ] = None,
    title: Title = None,
    **settings: Any,
) -> None:
    overrides = resolve.from_flags(flags.given(settings, Common, context.args))
    batch = plan.read_batch(yaml_file.read(catalog.config_path("all-figures")), overrides)
    _run_batch(batch, report=to or Path(batch.options.out, "report"), title=title)


def _run_batch(
    batch: plan.Batch,
    resume: Path | None = None,
    scheduler: str | None = None,
    report: Path | None = None,
    title: str | None = None,
) -> None:
    from nlsp_cli.batch.running import run_batch
    from nlsp_cli.outputs.report import write_report
    from nlsp_cli.outputs.report.folder import ReportFolder

    options = batch.options
    if options.dry_run:
        commands = {job.name: command_line(job.experiment, job.params) for job in batch.jobs}
        terminal.show_plan(commands, options)
        return
    if report:
        ReportFolder(report)  # fails now, and not after the runs, if no report can go there
    with terminal.progress_bar(not options.quiet) as progress:
        run = run_batch(batch, runner.How(resume, scheduler, progress))
    terminal.show_batch(run, options, batch.is_one_sweep)
    if report:
        written = write_report([run.folder], Path(options.out), report, title)
        terminal.show_warnings(written.warnings)
        if not options.as_json:
            print(written.page)
    if run.summary["findings"]["failed"]:
        raise typer.Exit(1)


def report(
    runs: Annotated[
        list[Path], typer.Argument(help="Folders of runs or batches.", metavar="FOLDER...")
    ],
    out: Annotated[Path, typer.Option(help="Parent of the report's folder.")] = USUAL_OUT,
    to: Annotated[
        Path | None, typer.Option(help="A fixed folder instead; its last report is replaced.")
    ] = None,
    title: Title = None,
    as_json: Json = False,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print the page's path only.")] = False,
) -> None:
    from nlsp_cli.outputs.report import write_report

    written = write_report(runs, out, to, title)
    terminal.show_warnings(written.warnings)
    page = written.page
    if as_json:
        print(folders.to_json({"folder": str(page.parent), "page": str(page)}), end="")
    else:
        print(page if quiet else f"The report, with its figures and tables beside it:\n{page}")


flags.add_flags(inspect_file, Reading, {})
flags.add_flags(run_file, Overrides, {})
flags.add_flags(all_figures, Common, {})
FUNCTIONS: dict[str, Callable[..., None]] = {
    "inspect": inspect_file,
    "run": run_file,
    "report": report,
    "all-figures": all_figures,
}
