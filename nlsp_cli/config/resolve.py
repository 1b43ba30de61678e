"""Parameters from layers: the experiment's own YAML, then the user's, then flags."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from nlsp_cli import catalog
from nlsp_cli.bundled import BUNDLED, LENT_PREFIX, is_named
from nlsp_cli.config import format1, yaml_file
from nlsp_cli.config.fields import REPEATED, Common, Parameters
from nlsp_cli.config.yaml_file import Section
from nlsp_cli.errors import InputError, suggestion

CONFIG_FORMAT = 2
DATA_KEYS = ("data", "test_data", "join")  # each names files, or bundled sets
HOLD_OUT_KEYS = {"test_data", "test_fraction", "split_column"}
Checked = TypeVar("Checked", bound=Parameters)


@dataclass(frozen=True)
class Setting:
    """A value as the user gave it, and where, for messages."""

    value: Any
    place: str
    file: Path | None = None  # that gave it


Layer = dict[str, Setting]


def flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def opposite_flag(key: str) -> str:
    return flag(key.removeprefix("no_") if key.startswith("no_") else f"no_{key}")


def fields_of(model: type[Parameters]) -> dict[str, FieldInfo]:
    """The fields by their YAML key."""
    return {field.alias or name: field for name, field in model.model_fields.items()}


def is_repeated(field: FieldInfo) -> bool:
    return REPEATED in field.metadata


def may_be_many(settings: Mapping[str, Any]) -> bool:
    """Whether there may be many studies. A comma can also be part of one target's name."""
    return bool(settings.get("by")) or "," in str(settings.get("target"))


def data_files(params: Parameters) -> list[tuple[str, Path]]:
    """The user's data files that these parameters name, each with its key."""
    files = []
    for key in DATA_KEYS:
        value = getattr(params, key, None)
        for name in value if isinstance(value, list) else [value]:
            if isinstance(name, str) and not is_named(name):
                files.append((key, Path(name)))
    return files


def setting(key: str, value: Any, place: str, folder: Path) -> Setting:
    """A setting, with any path made absolute from `folder`."""
    if key == "join" and isinstance(value, list | tuple):
        return Setting([setting(key, each, place, folder).value for each in value], place)
    is_path = key in ("out", "run") or (key in DATA_KEYS and not is_named(value))
    if is_path and isinstance(value, str | os.PathLike):
        if "\0" in str(value) or not str(value):
            raise InputError(f"{place}: {str(value)!r} is not a path.")
        value = os.path.normpath(folder.absolute() / os.path.expanduser(value))  # noqa: PTH111
    return Setting(value, place)


def from_flags(values: Mapping[str, Any]) -> Layer:
    return {key: setting(key, value, flag(key), Path()) for key, value in values.items()}


def from_section(section: Section, skip: tuple[str, ...] = ()) -> Layer:
    return {
        key: replace(
            setting(key, value, section.place(key), section.path.parent), file=section.path
        )
        for key, value in section.items()
        if key not in skip
    }


@cache
def defaults(experiment: str) -> Section:
    return yaml_file.read(catalog.config_path(experiment))


def default_data(experiment: str) -> str | None:
    return defaults(experiment).get("demonstration", {}).get("data")


def experiment_named(section: Section) -> str:
    """The experiment that a config or a batch entry is for."""
    if not isinstance(section.get("experiment"), str):
        line = min(section.lines.values(), default=1)
        raise InputError(
            f"{section.path}, line {line}: name the experiment, as in `experiment: lasso`."
        )
    return catalog.known(section["experiment"], section.place("experiment"))


def resolve(experiment: str, *layers: Layer) -> Common:
    """Checked parameters from the experiment's defaults and the layers over them.

    A file's `demonstration` section counts only on the data that it names, so that its settings
    never carry over to a user's file.
    """
    stack = [from_section(defaults(experiment)), *layers]
    data = next((layer["data"].value for layer in reversed(stack) if "data" in layer), None)
    merged: Layer = {}
    for layer in stack:
        own = dict(layer)
        _check_heading(own.pop("experiment", None), own.pop("format", None), experiment)
        if shown := own.pop("demonstration", None):
            if not isinstance(shown.value, Section):
                raise InputError(f"{shown.place}: expected `key: value` lines under it.")
            if data is None or str(data).lower() == shown.value.get("data"):
                own |= from_section(shown.value)
        if own.keys() & HOLD_OUT_KEYS:  # a later way to hold rows out replaces an earlier one
            merged = {key: given for key, given in merged.items() if key not in HOLD_OUT_KEYS}
        merged |= own
    model = catalog.load(experiment).Params
    old = next((each["format"] for each in layers if str(_values(each).get("format")) == "1"), None)
    if old and "test_fraction" in model.model_fields:
        merged |= _migrated(old, experiment, merged)
    return check(model, merged)


def _values(layer: Layer) -> dict[str, Any]:
    return {key: given.value for key, given in layer.items()}


def _migrated(version: Setting, experiment: str, merged: Layer) -> Layer:
    """What a config of format 1 left unsaid. Its run's guesses hold only for its own columns."""
    values = {"calendar": "none"} if "calendar" not in merged else {}
    values |= format1.split_of(experiment, _values(merged))
    columns = (merged.get(key) for key in ("data", "target", "exclude"))
    if version.file and all(each and each.file == version.file for each in columns):
        values |= format1.guesses_in(version.file.parent, _values(merged))
    return {key: Setting(value, version.place) for key, value in values.items()}


def from_user(experiment: str, config: str | Path | None, flags: Mapping[str, Any]) -> Common:
    from_file = from_section(yaml_file.read(Path(config))) if config else {}
    return resolve(experiment, from_file, from_flags(flags))


def _check_heading(named: Setting | None, version: Setting | None, experiment: str) -> None:
    if named and named.value and catalog.known(str(named.value), named.place) != experiment:
        raise InputError(f"{named.place}: this config is for {named.value!r}, not {experiment!r}.")
    if version and str(version.value) not in ("1", str(CONFIG_FORMAT)):
        raise InputError(
            f"{version.place}: this nlsp reads formats up to {CONFIG_FORMAT}. Upgrade it."
        )


def check(model: type[Checked], settings: Layer) -> Checked:
    """Validate, and turn the first fault into one message that names its flag or key."""
    keys = fields_of(model)
    for key, given in settings.items():
        if key not in keys:
            raise InputError(f"{given.place}: no such setting. {suggestion(key, keys)}")
    try:
        params = model.model_validate(_values(settings))
    except ValidationError as error:
        fault = error.errors()[0]
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if not fault["loc"]:
            raise InputError(f"{reason}.") from None
        key = str(fault["loc"][0])
        if key not in settings:
            raise InputError(f"{flag(key)} is needed.") from None
        if fault["type"].startswith(("less_than", "greater_than", "too_")):
            reason += " (the limit)"
        shown = "an empty value" if fault["input"] is None else repr(fault["input"])[:60]
        reason = reason if fault["type"] == "value_error" else f"{shown} will not do: {reason}"
        stop = "" if reason.endswith(("?", ".")) else "."
        raise InputError(f"{settings[key].place}: {reason}{stop}") from None
    for key, path in data_files(params):
        given = settings[key]
        if path.name.startswith(LENT_PREFIX):
            raise InputError(
                f"{given.place}: this run was given a DataFrame. Repeat it from Python, "
                f"with the DataFrame as `{key}`, or give a file."
            )
        if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
            advice = (
                f"Name yours with {flag(key)}." if given.file else suggestion(path.name, BUNDLED)
            )
            raise InputError(
                f"{given.place}: there is no file {path}, and no bundled set of that name. {advice}"
            )
    return params


def saved_form(experiment: str, params: Common) -> dict[str, Any]:
    """What `config.yaml` holds."""
    return {"experiment": experiment, "format": CONFIG_FORMAT, **params.model_dump(mode="json")}
