"""Tables and warnings about an ensemble's members."""

from collections import Counter

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.training import Stop, Trained
from nlsp_cli.outputs.result import Columns


def member_table(columns: dict[str, Array], trained: Trained | None) -> Columns:
    table: Columns = {"member": np.arange(1, len(next(iter(columns.values()))) + 1), **columns}
    if trained:
        table |= {
            "iterations": trained.iterations,
            "stop_reason": [str(Stop(stop)) for stop in trained.stop],
        }
    return table


def stop_warnings(trained: Trained | None) -> list[str]:
    stops = Counter(trained.stop.tolist() if trained else ())
    advice = {
        Stop.ITERATION_LIMIT: "were still improving at the iteration limit",
        Stop.NUMERICAL_TROUBLE: "met numerical trouble, and predict the mean",
    }
    return [
        f"{stops[stop]} of {stops.total()} members {text}."
        for stop, text in advice.items()
        if stops[stop]
    ]
