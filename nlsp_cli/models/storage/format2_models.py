"""The Gaussian process, the committee and stacking of format 2. See `format2`."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.models.storage.kinds import make


def _process(optimism: float, **parts: Any) -> Any:
    """Its `deviation` held the noise too, and was widened by a factor."""
    process = make("gaussian-process", **parts)
    noise = process.spread**2 * process.posterior.kernel.row_noise(1.0)
    return SimpleNamespace(
        outputs=process.outputs, deviation=lambda x: optimism * np.sqrt(process.variance(x) + noise)
    )


def _on_root(model: Any, root: dict[str, float], residuals: Array, balance: float) -> Any:
    """A model of (t + shift)^(1/degree), undone along its tangent past the largest value."""
    degree, largest = root["degree"], root["largest"]

    def outputs(inputs: Array) -> Array:
        rooted = model.outputs(inputs) + residuals
        beyond = degree * largest ** (degree - 1) * np.maximum(rooted - largest, 0)
        values = np.clip(rooted, 0, largest) ** degree + beyond - root["shift"]
        return balance * np.maximum(values, 0).mean(axis=1, keepdims=True)

    return SimpleNamespace(outputs=outputs)


def _stacked(least: float, **parts: Any) -> Any:
    """No correction could take the average below `least`."""
    stacked = make("stacked", **parts)
    if least == -np.inf or not stacked.share:
        return stacked
    return SimpleNamespace(outputs=lambda x: np.maximum(stacked.outputs(x), least))


SUCCESSORS: dict[str, Callable[..., Any]] = {
    "gaussian-process": _process,
    "on-root": _on_root,
    "root": dict,
    "stacked": _stacked,
}
