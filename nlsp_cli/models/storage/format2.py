"""Models saved in format 2: each kind that has since changed or gone, as today's kinds.

A successor is given the old parts by name, each of them already converted. The result predicts as
the old model did.
"""

from collections.abc import Callable
from typing import Any

from nlsp_cli.models.storage.kinds import make


def _saved_forecaster(threshold: float | None, **parts: Any) -> Any:
    return make("saved-forecaster", thresholds=() if threshold is None else (threshold,), **parts)


SUCCESSORS: dict[str, Callable[..., Any]] = {
    "saved-forecaster": _saved_forecaster,
}
