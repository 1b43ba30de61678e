"""What the experiments on lagged series share: the rows that lags leave, and their figure."""

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.lags import most_lags, unbroken_past, usable
from nlsp_cli.datasets.record import Series
from nlsp_cli.errors import InputError, limit_work
from nlsp_cli.outputs.plots import Line, Plot, Rule
from nlsp_cli.outputs.result import Columns
from nlsp_cli.phrases import counted

MOST_SHOWN = 400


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
    limit_work(len(places) * lags, 2e8, "Values × --lags")
    return places[places < series.train_end], places[places >= series.train_end]


def lost_to_gaps(series: Series, lags: int) -> int:
    values = series.values[: series.test_end]
    first = int(np.isfinite(values).argmax())
    return int(np.isfinite(values[first + lags :]).sum()) - len(usable(values, lags))


def gap_warning(series: Series, lags: int) -> list[str]:
    lost = lost_to_gaps(series, lags)
    return [
        f"With {counted(lags, 'lag')}, gaps cost {counted(lost, 'more row')}: lags never "
        "bridge one."
    ] * bool(lost)


def prediction_table(series: Series, places: Array, predicted: Array) -> Columns:
    return {
        "time": series.calendar.times[places],
        "set": np.where(places < series.train_end, "train", "test"),
        "observed": series.values[places],
        "predicted": predicted,
    }


def time_label(series: Series) -> str:
    return {"year": "Year", "step": "Step"}.get(series.calendar.step_name, "Time")


def series_plot(title: str, series: Series, places: Array, predicted: Array) -> Plot:
    """A long series is shown around its split, where single steps can still be seen."""
    end = min(series.test_end, series.train_end + MOST_SHOWN // 2)
    shown = slice(max(0, end - MOST_SHOWN), end)
    forecast = np.full(len(series.values), np.nan)
    forecast[places] = predicted
    times = series.calendar.times
    marks = [
        Line(times[shown], series.values[shown], "Measured", "grey", width=1.6),
        Line(times[shown], forecast[shown], "Predicted one step ahead", 0, width=1.1),
    ]
    return Plot(
        title,
        time_label(series),
        series.name,
        [*marks, Rule("Training | test", x=times[series.train_end])],
    )
