"""The commands: one for each experiment, made from its parameters, and the tools."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from nlsp_cli import api, catalog, runner
from nlsp_cli.cli import flags, terminal
from nlsp_cli.config import resolve, yaml_file
from nlsp_cli.config.fields import Common
from nlsp_cli.outputs import folders

Scheduler = Annotated[str | None, typer.Option(help="The address of a Dask scheduler.")]


def build(name: str, summary: str) -> Any:
    """The command for an experiment or a tool."""
    if name in catalog.experiments():
        function, summary = _experiment(name), f"{summary}\n\n{catalog.load(name).QUESTION}"
    else:
        from nlsp_cli.cli.tools import FUNCTIONS

        function = FUNCTIONS[name]
    single = typer.Typer(add_completion=False, rich_markup_mode=None)
    settings = {"allow_extra_args": True}
    single.command(name.split()[-1], help=summary, context_settings=settings)(function)
    return typer.main.get_command(single)


def _experiment(experiment: str) -> Callable[..., None]:
    model = catalog.load(experiment).Params

    def command(
        context: typer.Context,
        config: Annotated[
            Path | None, typer.Option(help="A YAML file of settings; flags override it.")
        ] = None,
        scheduler: Scheduler = None,
        **settings: Any,
    ) -> None:
        given = flags.given(settings, model, context.args)
        run_one(experiment, resolve.from_user(experiment, config, given), None, scheduler)

    unused = () if "by" in model.model_fields else ("scheduler",)
    flags.add_flags(command, model, resolve.defaults(experiment), unused)
    return command


def run_one(experiment: str, params: Common, resume: Path | None, scheduler: str | None) -> None:
    if params.dry_run:
        saved = resolve.saved_form(experiment, params)
        # YAML files are UTF-8. Escapes keep the output a valid one in any other encoding.
        as_yaml = yaml_file.dump(saved, ascii_only=sys.stdout.encoding.lower() != "utf-8")
        print(folders.to_json(saved) if params.as_json else as_yaml, end="")
        return
    with terminal.progress_bar(not params.quiet) as progress:
        run = api.runner_for(params).run(
            experiment, params, runner.How(resume, scheduler, progress)
        )
    terminal.show_run(run.summary, params)
    if run.summary["findings"].get("failed"):
        raise typer.Exit(1)
