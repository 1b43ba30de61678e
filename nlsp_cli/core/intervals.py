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


def member_interval(values: Array, level: float, blocks: float) -> tuple[Array, Array]:
    """mean ± t·SD over bootstrap members. (M, …) -> low, high.

    Percentiles of a few dozen members are too narrow. The SD is known no better than the
    members and the record's independent `blocks` allow, which sets t's degrees of freedom.
    """
    freedom = 1 / (1 / (len(values) - 1) + 1.5 / max(blocks - 1, 1))
    reach = t_multiplier(level, freedom) * values.std(axis=0, ddof=1)
    return values.mean(axis=0) - reach, values.mean(axis=0) + reach
