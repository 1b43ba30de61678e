"""Which scales a series can be modelled on: as it is, as square roots or as logarithms."""

import numpy as np

from nlsp_cli.core import Array

# A limit. Where the largest value is under this times the least, every scale is nearly straight.
STRAIGHT_RATIO = 1.25


def possible_scales(values: Array) -> list[str]:
    """Those that every value has a place on. (T,), NaN in the gaps."""
    least = np.nanmin(values)
    return ["none", "sqrt", "log"] if least > 0 else ["none", "sqrt"] if least == 0 else ["none"]


def distinct_scales(values: Array) -> list[str]:
    """The possible scales, unless the values span too little for them to differ."""
    if np.nanmax(values) < STRAIGHT_RATIO * np.nanmin(values):
        return ["none"]
    return possible_scales(values)
