"""Tables with nothing to find, whose rows depend on each other in the ways that real ones do."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from nlsp_cli.core import Array

STRUCTURES = ("independent", "autocorrelated", "seasonal", "trending", "grouped")
GROUPS = 30
WARM_UP = 100  # rows thrown away, so that a series does not remember its start
TREND = 3.0  # the rise over a whole trending record, in standard deviations of its noise


def persistent(shape: tuple[int, int], persistence: float, rng: np.random.Generator) -> Array:
    """Independent AR(1) columns of unit variance."""
    shocks = rng.standard_normal((shape[0] + WARM_UP, shape[1])) * np.sqrt(1 - persistence**2)
    return np.asarray(lfilter([1], [1, -persistence], shocks, axis=0)[WARM_UP:])


def unrelated_columns(structure: str, years: Array, count: int, rng: np.random.Generator) -> Array:
    """Columns drawn apart from each other, at these times. (N,) -> (N, count)."""
    shape = (len(years), count)
    if structure == "independent":
        return rng.standard_normal(shape)
    if structure == "autocorrelated":
        return persistent(shape, 0.8, rng)
    if structure == "seasonal":
        cycles = np.sin(2 * np.pi * (years[:, None] + rng.random(count)))
        return 1.5 * cycles + persistent(shape, 0.5, rng)
    if structure == "trending":
        return TREND * (years / years[-1])[:, None] + persistent(shape, 0.5, rng)
    # The last column, the target's noise, varies more within a group than the predictors do.
    within = np.r_[np.full(count - 1, 0.05), 0.5] * rng.standard_normal(shape)
    return rng.standard_normal((GROUPS, count))[_group_numbers(len(years))] + within


def null_table(
    structure: str,
    rng: np.random.Generator,
    rows: int = 300,
    step: str = "7D",
    slopes: tuple[float, ...] = (1.0, 0.5, 0.0),
    dated: bool = False,
) -> pd.DataFrame:
    """y = Σ slope·x + noise, where the noise and x1, x2, … all have the structure.

    No relation is nonlinear, and a predictor whose slope is 0 has no effect.

    step: the time between rows, as a pandas frequency.
    dated: give independent and grouped rows a `date` too. Groups are then unmarked spells of
        time, as when an instrument is changed. Otherwise they have a text column, `subject`.
    """
    dates = pd.date_range("1980-01-01", periods=rows, freq=step)
    years = (dates - dates[0]).days.to_numpy() / 365.25
    columns = unrelated_columns(structure, years, len(slopes) + 1, rng)
    table = pd.DataFrame(columns[:, :-1], columns=[f"x{n + 1}" for n in range(len(slopes))])
    table["y"] = columns @ [*slopes, 1]
    if dated or structure not in ("independent", "grouped"):
        table.insert(0, "date", dates)
    elif structure == "grouped":
        table.insert(0, "subject", [f"s{number}" for number in _group_numbers(rows)])
    return table


def _group_numbers(rows: int) -> Array:
    return np.arange(rows) * GROUPS // rows
