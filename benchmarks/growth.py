"""Every command, estimator and kind of input, at one and ten times the rows.

Times are CPU time on one core, in process, after the imports and without figures. The memory is
the peak of the whole process.
"""

import io
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.harness import alone, sampled, spread
from nlsp_cli.cli.app import app

ROWS = 4_000
ON_CLASSES = ["bnn", "ensemble", "bagging", "boosting", "compare"]
ON_TABLES = ["ridge", "lasso", "stacking", "committee", *ON_CLASSES]
ON_RECORDS = ["sunspots", "forecast", "timeavg", "extremes --period month"]


def daily(rows: int, columns: int = 7) -> pd.DataFrame:
    """Predictors with a memory, and a nonlinear target y."""
    rng = np.random.default_rng(7)
    x = lfilter([0.7], [1, -0.7], rng.standard_normal((rows, columns)), axis=0)
    y = np.abs(x[:, 0]) + np.tanh(x[:, 1] * x[:, 2]) + x[:, 3] + 0.5 * rng.standard_normal(rows)
    return pd.DataFrame(x).add_prefix("x").assign(y=y, date=pd.date_range("1900", periods=rows))


def labels(numbers: Any) -> Any:
    return pd.Series(numbers).map("n{}".format)


def noise(table: pd.DataFrame, *shape: int) -> Any:
    return np.random.default_rng(8).random((len(table), *shape))


def undated(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns="date").sample(frac=1, random_state=0, ignore_index=True)


# Each kind of table, from the daily one.
KINDS: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "daily": lambda t: t,
    "hourly": lambda t: t.assign(date=pd.date_range("2000", periods=len(t), freq="h")),
    "undated": undated,
    "gaps": lambda t: t.assign(x0=t.x0.mask(noise(t) < 0.2)).sample(frac=0.99, random_state=0),
    "rain": lambda t: t.assign(y=t.y.clip(lower=1) - 1),
    "5 classes": lambda t: t.assign(y=labels(pd.qcut(t.y, 5, labels=False))),
    "30 labels": lambda t: t.assign(x3=labels(pd.qcut(t.x3, 30, labels=False))),
    "an angle": lambda t: t.assign(x6=360 * noise(t)),
    "11 members": lambda t: t.join(pd.DataFrame(noise(t, 11)).add(t.y, axis=0).add_prefix("m")),
    "subjects of 10 rows": lambda t: t.drop(columns="date").assign(subject=labels(t.index // 10)),
    "places": lambda t: undated(t.assign(lat=10 * np.tanh(t.x0), lon=10 * np.tanh(t.x3))),
    "4 stations": lambda t: t.assign(station=labels(t.index * 4 // len(t))),
    "stations of 1,000 rows": lambda t: t.assign(station=labels(t.index // 1_000)),
}
# A command's words, and its kind of table. Flags go to a fast command, so that their cost shows.
CASES = [
    *((words, "daily") for words in (*ON_TABLES, *ON_RECORDS)),
    ("checkpoint 4.2", "daily"),
    ("checkpoint challenge", "daily"),
    ("checkpoint 4.1", "repetitions"),
    ("checkpoint 4.3", "repetitions"),
    ("inspect", "daily"),
    *((f"predict {name}", "daily") for name in ("ridge", "bnn", "committee", "forecast")),
    *((name, "5 classes") for name in ON_CLASSES),
    *(("ridge", kind) for kind in ("undated", "hourly", "gaps", "30 labels", "places")),
    ("ridge --step day", "hourly"),
    ("ridge --circular x6", "an angle"),
    ("ridge --memory 365", "daily"),
    ("ridge --ensemble m*", "11 members"),
    ("ridge --group subject", "subjects of 10 rows"),
    ("ridge --by station", "4 stations"),
    ("ridge --by station", "stations of 1,000 rows"),
    ("ridge --target y,x0", "daily"),
    ("ridge --join {grid}", "daily"),
    ("ridge --bounds=-6:10", "daily"),
    ("ridge --threshold 0,2", "daily"),
    ("bnn --threshold 0,2", "rain"),
    ("forecast --known x3 --horizon 6", "hourly"),
]
ESTIMATORS = [
    "RidgeRegressor",
    "LassoRegressor",
    "BayesianNetworkRegressor",
    "BayesianNetworkClassifier",
    "BaggedNetworkRegressor",
    "BaggedNetworkClassifier",
    "CommitteeRegressor",
]


def nlsp(*words: Any) -> str:
    with redirect_stdout(io.StringIO()) as printed:
        if status := app(list(map(str, words)), standalone_mode=False):
            raise RuntimeError(f"{words} ended with the status {status}")
    return printed.getvalue().strip()


def write_grid(table: pd.DataFrame, path: Path) -> None:
    import xarray as xr

    axes = {"time": table.date.to_numpy(), "lat": np.arange(10.0), "lon": np.arange(10.0)}
    field = noise(table, 10, 10) + table.x3.to_numpy()[:, None, None] * axes["lat"]
    xr.DataArray(field.astype("f4"), axes, name="field").to_netcdf(path)


def command_on(words: str, kind: str, rows: int, folder: Path) -> Callable[[], Any]:
    """Writes the files, and returns the work to time. `predict` has one model for every size."""
    path, grid, model = (folder / name for name in ("table.csv", "grid.nc", "model"))
    common = ["--no-figures", "--quiet", "--jobs", 1, "--out", folder]
    name, *flags = words.format(grid=grid).split()
    if kind == "repetitions":
        return lambda: nlsp(name, *flags, "--repetitions", rows, *common)
    table = KINDS[kind](daily(rows))
    table.to_csv(path, index=False, float_format="%.4f")
    if "{grid}" in words:
        write_grid(table, grid)
    if name == "inspect":
        return lambda: nlsp(name, path, "--json")
    if name == "predict":
        if not model.exists():
            Path(nlsp(*flags, "--data", path, "--target", "y", *common)).rename(model)
        return lambda: nlsp(name, model, "--data", path, *common)
    target = [] if "--target" in flags else ["--target", "y"]
    return lambda: nlsp(name, *flags, "--data", path, *target, *common)


def estimator_on(name: str, rows: int) -> Callable[[], Any]:
    from nlsp_cli import estimators

    table = undated(daily(rows))
    inputs, targets = table.drop(columns="y"), table.y > 1 if "Classifier" in name else table.y
    return lambda: getattr(estimators, name)(random_state=0).fit(inputs, targets).predict(inputs)


def seconds(words: str, kind: str) -> list[float]:
    """At each size. The first run imports what the others need, and is not counted."""
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for rows in (ROWS, ROWS, 10 * ROWS):
            if words in ESTIMATORS:
                work = estimator_on(words, rows)
            else:
                work = command_on(words, kind, rows, Path(folder))
            began = time.process_time()
            work()
            times.append(time.process_time() - began)
    return times[1:]


def measured(case: tuple[str, str]) -> bool:
    """Prints the case's line at once, and returns whether it ran."""
    line = f"  {case[0]:33}{case[1]:24}"
    try:
        (small, large), megabytes = alone(seconds, *case, all_cores=True)
    except CalledProcessError:
        print(f"{line}FAILED", flush=True)
        return False
    print(f"{line}{small:7.3f}{large:8.2f}{large / small:7.1f}{megabytes:7.0f}", flush=True)
    return True


def ten_times_the_rows() -> None:
    print(f"\nCPU seconds at {ROWS:,} and {10 * ROWS:,} rows of 7 predictors; their ratio; peak MB")
    cases = sampled([*CASES, *((name, "undated") for name in ESTIMATORS)])
    if not all(spread(measured, cases)):
        raise RuntimeError("Some cases failed.")


PARTS = [ten_times_the_rows]
