"""The commands as Python functions. Settings have the names of the YAML keys."""

from pathlib import Path
from typing import Any

from nlsp_cli import catalog, runner
from nlsp_cli.config import resolve
from nlsp_cli.config.fields import Common
from nlsp_cli.errors import InputError
from nlsp_cli.outputs.result import Result
from nlsp_cli.runner import Run

__all__ = ["InputError", "Result", "Run", "compute", "run"]


def compute(experiment: str, /, config: str | Path | None = None, **settings: Any) -> Result:
    """An experiment's tables, findings and model, with nothing drawn or written."""
    return runner.compute(*_prepare(experiment, config, settings))


def run(experiment: str, /, config: str | Path | None = None, **settings: Any) -> Run:
    """Run an experiment and write its folder, as the command does."""
    return runner.run(*_prepare(experiment, config, settings))


def _prepare(name: str, config: str | Path | None, settings: dict[str, Any]) -> tuple[str, Common]:
    experiment = catalog.known(name)
    return experiment, resolve.from_user(experiment, config, settings)
