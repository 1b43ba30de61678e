"""How alike neighbouring residuals are, and so how many rows count as one."""

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.series import serial


def design_effect(residuals: Array, units: Array | None = None, ordered: bool = False) -> float:
    """How many rows it takes to tell as much about a mean as one independent row (Kish).

    That is Σ s² / Σ r², for the residuals r and their sums s in each unit. If the units are in
    order, it is multiplied by the integral time scale of those sums. It is never below 1.

    residuals: (N,).
    units: (N,), each row's group, numbered from 0. By default each row is its own.
    """
    centred = residuals - residuals.mean()
    if not centred.any():
        return 1.0
    sums = centred if units is None else np.bincount(units, centred)[np.unique(units)]
    effect = sums @ sums / (centred @ centred)
    if ordered:
        effect *= serial.time_scale(sums)
    return max(float(effect), 1.0)
