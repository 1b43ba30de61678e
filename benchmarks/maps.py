"""Maps against the same studies looped over xarray with scikit-learn, and a map's growth.

The error is the mean square out of fold, averaged over the grid. Both sides get the same
predictors and five contiguous folds. Times are for one point: they include reading the file, but
not starting up.
"""

import warnings
from functools import partial
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import xarray as xr
from joblib import Parallel, delayed
from scipy.signal import lfilter
from scipy.stats import false_discovery_control
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import NLSP, Race, Score, alone, best_of, cores, draws, printed_by, scratch
from nlsp_cli import api

MONTHS, DAYS, WINDOWS = 480, 1_461, (1, 7, 30)
SMALL_MAP, LARGE_MAP, CUT = 200, 2_000, 100  # points


def grid(points: int, steps: int = MONTHS, signal: float = 1.0) -> Path:
    """y is a curved function of three persistent fields, plus noise. It is chunked by time."""
    path, shape = scratch(f"grid-{points}-{steps}-{signal}.nc"), (points // 2, 2)
    if path.exists():
        return path
    rng = np.random.default_rng(0)
    a, b, c, noise = (
        lfilter([0.8], [1, -0.6], rng.normal(size=(steps, *shape)), axis=0) for _ in range(4)
    )
    y = signal * (a + np.tanh(2 * b) * c + 0.5 * b**2) + 0.5 * noise
    times = np.arange(steps).astype("datetime64[M]" if steps == MONTHS else "datetime64[D]")
    axes = {"time": times.astype("datetime64[D]").astype(int)}
    axes |= {"lat": np.arange(shape[0]) / 20, "lon": np.arange(shape[1]) / 4}
    with netCDF4.Dataset(path, "w") as file:
        for name, values in axes.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f8", name)[:] = values
        file["time"].units = "days since 1970-01-01"
        for name, values in {"a": a, "b": b, "c": c, "y": y}.items():
            file.createVariable(name, "f4", list(axes), "zlib", chunksizes=(1, *shape))[:] = values
    return path


def ours(experiment: str, points: int, steps: int) -> Score:
    path = grid(points, steps)
    study = partial(api.compute, experiment, target="y", by="lat,lon", jobs=cores())
    study(data=grid(2, steps))  # so that imports are not timed
    seconds, result = best_of(1, lambda: study(data=path))
    if experiment != "timeavg":
        return seconds / points, np.mean(result.tables["results"]["test_error"])
    daily = pd.DataFrame(result.tables["errors"]).query("window == '1'")
    variances = xr.load_dataset(path).y.var("time").to_numpy().ravel()
    return seconds / points, np.mean((1 - daily.nonlinear_r2) * variances)


def looped(model: str, experiment: str, points: int, steps: int) -> Score:
    path = grid(points, steps)

    def studies() -> list[float]:
        data = xr.load_dataset(path)[["a", "b", "c", "y"]]
        each = (data.sel(lat=lat, lon=lon) for lat in data.lat for lon in data.lon)
        rows = (point.to_dataarray().to_numpy().T for point in each)
        return Parallel(cores())(delayed(_study)(model, experiment, point) for point in rows)

    seconds, errors = best_of(1, studies)
    return seconds / points, np.mean(errors)


def _study(name: str, experiment: str, rows: np.ndarray) -> float:
    """The model, a line and the mean, out of fold; then the model on all rows, unless averaging."""
    warnings.simplefilter("ignore")
    alphas = np.geomspace(1e-2, 1e6, 100)
    models = {
        "leave-one-out": RidgeCV(alphas),
        "ten folds": RidgeCV(alphas, cv=KFold(10), scoring="neg_mean_squared_error"),
        "adam": MLPRegressor(max_iter=1_000, random_state=0),
        "lbfgs": MLPRegressor(
            hidden_layer_sizes=8, activation="tanh", solver="lbfgs", alpha=0.1, random_state=0
        ),
    }
    model, errors = make_pipeline(StandardScaler(), models[name]), []
    for window in WINDOWS if experiment == "timeavg" else (1,):
        means = rows[: len(rows) // window * window].reshape(-1, window, rows.shape[1]).mean(axis=1)
        x, y = means[:, :-1].astype(float), means[:, -1].astype(float)
        for each in (model, LinearRegression(), DummyRegressor()):
            errors.append(np.mean((cross_val_predict(each, x, y, cv=KFold(5)) - y) ** 2))
    if experiment != "timeavg":
        model.fit(x, y)
    return errors[0]


def ridge_leave_one_out(*arguments) -> Score:
    return looped("leave-one-out", *arguments)


def ridge_ten_folds(*arguments) -> Score:
    return looped("ten folds", *arguments)


def mlp_adam(*arguments) -> Score:
    return looped("adam", *arguments)


def mlp_lbfgs(*arguments) -> Score:
    return looped("lbfgs", *arguments)


def map_of_noise(path: str) -> tuple[float, str]:
    flags = ["--data", path, "--target", "y", "--by", "lat,lon", "--no-figures", "--quiet"]
    return best_of(1, lambda: printed_by(NLSP, "ridge", *flags).strip())


def large_maps() -> None:
    print(f"\nridge on {cores()} cores, by the command, where the target is autocorrelated noise")
    for size in (SMALL_MAP, LARGE_MAP):
        maps = len(draws(size // CUT))
        path = str(grid(maps * CUT, signal=0))
        (seconds, folder), megabytes = alone(map_of_noise, path, all_cores=True)
        results = pd.read_csv(scratch(f"{folder}/results.csv"))
        cut = false_discovery_control(results.skill_p_value.to_numpy().reshape(maps, CUT), axis=1)
        print(
            f"  {len(results):5,} points{seconds:7.1f} s{megabytes:6.0f} MB;"
            f" {results.skill_significant.sum()} marked;"
            f" cut into {maps} maps of {CUT}, marks in {(cut <= 0.05).any(axis=1).sum()}"
        )


NETWORKS = {"nlsp": ours, "MLPRegressor": mlp_adam, "one small, by L-BFGS": mlp_lbfgs}
PARTS = [large_maps]
RACES = [
    Race(
        "ridge at each of 4 points, α by ten folds on both sides",
        {"nlsp": ours, "RidgeCV(cv=10)": ridge_ten_folds},
        ["ridge", 4, MONTHS],
    ),
    Race(
        "ridge at each of 100 points, the peer's α by leave-one-out",
        {"nlsp": ours, "RidgeCV": ridge_leave_one_out},
        ["ridge", 100, MONTHS],
    ),
    Race("bnn at each of 10 points", NETWORKS, ["bnn", 10, MONTHS]),
    Race("timeavg at each of 6 points", NETWORKS, ["timeavg", 6, DAYS]),
]
