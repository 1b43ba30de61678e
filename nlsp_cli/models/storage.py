"""`model.npz`: a model's arrays, with a JSON description of how they fit together. No pickle."""

import io
import json
import zipfile
from dataclasses import dataclass, fields, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from nlsp_cli.datasets.selection import Schema
from nlsp_cli.errors import InputError
from nlsp_cli.models.base import Model

MODEL_FORMAT = 1
# The only classes that a file can name. Their names and fields are part of the format.
HOMES = {
    "SavedModel": "models.storage",
    "Schema": "datasets.selection",
    "Predictor": "datasets.selection",
    "Scaler": "core.scaling",
    "Stumps": "core.boosting",
    "ResidualQuantiles": "core.intervals",
    "LinearModel": "models.linear",
    "Committee": "models.ensemble",
    "Networks": "models.networks",
    "BayesianNetworks": "models.bayesian",
    "LinearMembers": "models.bagging",
    "BaggedWithIntervals": "models.bagging",
    "Stacked": "models.stacking",
    "Forecaster": "models.forecasters",
    "Transform": "models.forecasters",
    "Blend": "models.forecasters",
}


@dataclass(frozen=True)
class SavedModel:
    """A forecaster has `lags`: its inputs are that many past values of the target, `step` apart."""

    schema: Schema
    model: Model
    lags: int = 0
    step: str = ""

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {}

        def describe(value: Any) -> Any:
            if is_dataclass(value):
                parts = {
                    field.name: describe(getattr(value, field.name)) for field in fields(value)
                }
                return {"class": type(value).__name__, "fields": parts}
            if isinstance(value, np.ndarray):
                arrays[name := f"array_{len(arrays)}"] = value
                return {"array": name}
            if isinstance(value, tuple):
                return [describe(item) for item in value]
            return value.item() if isinstance(value, np.generic) else value

        stream, description = io.BytesIO(), json.dumps(describe(self))
        np.savez(stream, format_version=MODEL_FORMAT, description=description, **arrays)
        return stream.getvalue()


def load_model(run: str | Path) -> SavedModel:
    """From a run folder, or from its `model.npz`."""
    path = Path(run) / "model.npz" if Path(run).is_dir() else Path(run)
    if not path.is_file():
        raise InputError(
            f"There is no saved model at {path}. Give the folder of a run that fitted one."
        )

    def build(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(build, value))
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return archive[value["array"]]
        kind = getattr(import_module(f"nlsp_cli.{HOMES[value['class']]}"), value["class"])
        return kind(**{name: build(part) for name, part in value["fields"].items()})

    try:
        with np.load(path, allow_pickle=False) as archive:
            if archive["format_version"] > MODEL_FORMAT:
                raise InputError(f"{path} was saved by a newer nlsp. Upgrade to open it.")
            return build(json.loads(str(archive["description"])))
    except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile):
        raise InputError(f"{path} is damaged, or is not an nlsp model.") from None
