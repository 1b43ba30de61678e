"""The commands as Python functions. Settings have the names of the YAML keys."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any

from nlsp_cli import catalog, runner
from nlsp_cli.config import resolve
from nlsp_cli.config.fields import Common
from nlsp_cli.config.resolve import DATA_KEYS
from nlsp_cli.errors import InputError
from nlsp_cli.outputs.result import Result
from nlsp_cli.runner import How, Run

__all__ = ["InputError", "Result", "Run", "compute", "run"]


def compute(
    experiment: str,
    /,
    config: str | Path | None = None,
    *,
    scheduler: str | None = None,
    **settings: Any,
) -> Result:
    """An experiment's answers, tables, findings, figures and model, with nothing written.

    experiment: a command's name, such as "bagging" or "checkpoint 4.3".
    config: a YAML file of settings.
    scheduler: the address of a Dask scheduler, for the studies of `by` or of several targets.
    settings: the command's flags, with underscores. They override the file's. `data`,
        `test_data` and `join` take a DataFrame as well as a path.
    """
    with _prepared(experiment, config, settings) as (name, params):
        return runner_for(params).compute(name, params, How(scheduler=scheduler))


def run(
    experiment: str,
    /,
    config: str | Path | None = None,
    *,
    scheduler: str | None = None,
    **settings: Any,
) -> Run:
    """`compute`, and write a run folder as the command does."""
    with _prepared(experiment, config, settings) as (name, params):
        return runner_for(params).run(name, params, How(scheduler=scheduler))


def runner_for(params: Common) -> ModuleType:
    """The module whose `compute` and `run` take these parameters. One study needs no batch."""
    if not resolve.may_be_many(vars(params)):
        return runner
    from nlsp_cli.batch import places

    return places


@contextmanager
def _prepared(
    name: str, config: str | Path | None, settings: dict[str, Any]
) -> Iterator[tuple[str, Common]]:
    """The experiment and its parameters, in which DataFrames have names until the block ends."""
    if not isinstance(config, str | PathLike | None):
        raise InputError("config must be the path of a YAML file. A table goes in `data`.")
    experiment = catalog.known(str(name))
    with ExitStack() as loans:
        named = {key: _named(settings[key], loans) for key in DATA_KEYS if key in settings}
        yield experiment, resolve.from_user(experiment, config, settings | named)


def _named(table: Any, loans: ExitStack) -> Any:
    if isinstance(table, list | tuple):
        return [_named(each, loans) for each in table]
    pandas = sys.modules.get("pandas")  # whoever has a DataFrame has imported it
    if pandas and isinstance(table, pandas.DataFrame | pandas.Series):
        from nlsp_cli.reading.reader import lent

        return loans.enter_context(lent(pandas.DataFrame(table)))
    if hasattr(table, "shape") or isinstance(table, dict):
        raise InputError(
            f"A table must be a path or a pandas DataFrame, and this is a {type(table).__name__}."
        )
    return table
