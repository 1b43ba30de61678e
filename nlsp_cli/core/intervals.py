"""Intervals from a few estimates, such as those of an ensemble's members."""

import numpy as np
from scipy.special import stdtrit

from nlsp_cli.core import Array


def t_multiplier(level: float, freedom: float) -> float:
    """How many standard deviations a two-sided Student interval reaches to each side."""
    return float(stdtrit(max(freedom, 1), (1 + level) / 2))


def central(values: Array, level: float) -> tuple[float, float]:
    """The ends of the middle `level` of some values."""
    low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)
