"""The experiments: each is a module and a YAML file of the same name.

Nothing heavy is imported here, so that help and completion are instant.
"""

from functools import cache
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from types import ModuleType

from nlsp_cli.errors import InputError, suggestion

CONFIGS = Path(str(files("nlsp_cli.configs")))


def slug(experiment: str) -> str:
    return experiment.replace(" ", "-")


def config_path(experiment: str) -> Path:
    return CONFIGS / f"{slug(experiment)}.yaml"


def _module_name(name: str) -> str:
    return name.replace("-", "_").replace(".", "_")


@cache
def experiments() -> dict[str, str]:
    """Each experiment's name, and the comment that opens its YAML file."""
    modules = {each.stem for each in (Path(__file__).parent / "experiments").iterdir()}
    return {
        path.stem.replace("checkpoint-", "checkpoint "): (
            path.read_text("utf-8").partition("\n")[0].removeprefix("# ")
        )
        for path in sorted(CONFIGS.glob("*.yaml"))
        if _module_name(path.stem) in modules
    }


def known(name: str, place: str = "experiment") -> str:
    """The experiment's proper name, from it or its slug."""
    for experiment in experiments():
        if slug(name.strip().lower()) == slug(experiment):
            return experiment
    raise InputError(f"{place}: there is no experiment {name!r}. {suggestion(name, experiments())}")


def load(experiment: str) -> ModuleType:
    return import_module(f"nlsp_cli.experiments.{_module_name(slug(experiment))}")
