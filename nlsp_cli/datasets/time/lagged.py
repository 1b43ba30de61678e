"""The rows of a series that have an unbroken past, as the checkpoints need them."""

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.series.lags import most_lags, unbroken_past, usable
from nlsp_cli.datasets.time.record import Series
from nlsp_cli.errors import InputError, limit_work

MOST_LAGGED_VALUES = 2e8


def most_testable_lags(series: Series, share: float = 0) -> int:
    """The most lags that leave this share of the test values, or at least one, usable."""
    tested = slice(series.train_end, series.test_end)
    past = np.sort(unbroken_past(series.values)[tested][np.isfinite(series.values[tested])])[::-1]
    return int(past[int(share * len(past))])


def split_rows(series: Series, lags: int, fewest: int) -> tuple[Array, Array]:
    """The training and test steps that have this many lags."""
    most = min(most_lags(series.values[: series.train_end], fewest), most_testable_lags(series))
    if lags > most:
        remedy = f"Use --lags {most} or fewer" if most else "Give a longer or less broken series"
        raise InputError(
            f"--lags {lags}: {series.name!r} is too short for that. It must leave {fewest} "
            f"training values and one test value with an unbroken past. {remedy}."
        )
    places = usable(series.values[: series.test_end], lags)
    limit_work(len(places) * lags, MOST_LAGGED_VALUES, "Values × --lags")
    return places[places < series.train_end], places[places >= series.train_end]


def lost_to_gaps(series: Series, lags: int) -> int:
    values = series.values[: series.test_end]
    first = int(np.isfinite(values).argmax())
    return int(np.isfinite(values[first + lags :]).sum()) - len(usable(values, lags))
