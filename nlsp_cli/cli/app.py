"""The `nlsp` command. A subcommand is built only when it is used, so that help is instant."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from nlsp_cli import __version__, catalog
from nlsp_cli.errors import InputError, printable, suggestion

TOOLS = {
    "inspect": "Show how a file is read.",
    "run": "Repeat a saved config, or run a batch.",
    "report": "Make one HTML page from runs or a batch.",
    "all-figures": "Run every demonstration, and build the report on the two texts.",
}
# One for each BLAS that NumPy comes with: from PyPI, from conda, and Apple's Accelerate.
BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
CHECKPOINT = "checkpoint"
PLAIN: dict[str, Any] = {
    "rich_markup_mode": None,  # rich would triple the time that help takes
    "no_args_is_help": True,
    "context_settings": {"help_option_names": ["-h", "--help"], "max_content_width": 100},
}


class LazyGroup(TyperGroup):
    """Lists its commands from their summaries, and imports only the one that is called."""

    prefix = ""

    def summaries(self) -> dict[str, str]:
        named = {name: text for name, text in catalog.experiments().items() if " " not in name}
        return {CHECKPOINT: "The exercise sheet: 4.1, 4.2, 4.3 and challenge.", **named, **TOOLS}

    def list_commands(self, ctx: Any) -> list[str]:
        return list(self.summaries())

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        summary = self.summaries().get(cmd_name)
        return TyperCommand(cmd_name, help=summary, rich_markup_mode=None) if summary else None

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, *rest = args
        if name not in self.summaries():
            if ctx.resilient_parsing:
                return None, None, rest
            raise InputError(
                f"There is no command {self.prefix + name!r}. {suggestion(name, self.summaries())}"
            )
        if name == CHECKPOINT:
            return name, Checkpoints(name=name, help=self.summaries()[name], **PLAIN), rest
        from nlsp_cli.cli import commands

        return name, commands.build(self.prefix + name, self.summaries()[name]), rest


class Checkpoints(LazyGroup):
    prefix = f"{CHECKPOINT} "

    def summaries(self) -> dict[str, str]:
        every = catalog.experiments().items()
        return {name.removeprefix(self.prefix): text for name, text in every if " " in name}


app = typer.Typer(cls=LazyGroup, pretty_exceptions_enable=False, **PLAIN)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"nlsp {__version__}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Experiments on generalisation. Each runs with no arguments; most take --data FILE."""


def main() -> None:
    # Set before NumPy loads: it saves starting idle threads, and Accelerate has no later way.
    os.environ.update(dict.fromkeys(BLAS_THREADS, "1"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows lacks α. UTF-8 lacks only the stray bytes of a file's name.
        is_utf8 = sys.stdout.encoding.lower() == "utf-8"
        sys.stdout.reconfigure(errors="surrogateescape" if is_utf8 else "backslashreplace")
    # Imports make many objects and no garbage; searching them costs a tenth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="nlsp")
    except InputError as error:
        _fail(error.with_flags, 2)
    except MemoryError:
        _fail("Out of memory. Use fewer rows, columns or members.", 1)
    except OSError as error:
        cause = f"{error.strerror}: {error.filename}" if error.filename else error.strerror or error
        _fail(" ".join([str(cause), *getattr(error, "__notes__", ())]), 1)
    except KeyboardInterrupt:
        sys.exit(130)


def _fail(message: str, status: int) -> None:
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(status)
