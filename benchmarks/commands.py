"""Every command on tables of several shapes, by the command line and the API, figures included."""

import numpy as np

from benchmarks.harness import NLSP, Race, Score, best_of, command, scratch

# Rows and predictors. A usual station record has 8,000 rows of eight columns.
SHAPES = {
    "small": (800, 4),
    "usual": (8_000, 7),
    "tall": (80_000, 7),
    "gappy": (80_000, 7),
    "wide": (2_000, 70),
    "classes": (8_000, 7),
}
ON_CLASSES = ["bnn", "ensemble", "bagging", "boosting", "compare"]
ON_TABLES = ["ridge", "lasso", "stacking", "committee", *ON_CLASSES]
ON_RECORDS = [
    "checkpoint 4.2",
    "checkpoint challenge",
    "sunspots",
    "forecast",
    "timeavg",
    "extremes",
]
APPLIED = ["ridge", "bnn", "committee"]  # the saved models that `predict` is timed on


def settings(experiment: str, shape: str) -> dict[str, str]:
    """Daily rows with memory, a nonlinear target, and gaps or twenty classes if asked."""
    path = scratch(f"{shape}.csv")
    if not path.exists():
        import pandas as pd
        from scipy.signal import lfilter

        (rows, columns), rng = SHAPES[shape], np.random.default_rng(7)
        x = lfilter([0.7], [1, -0.7], rng.standard_normal((rows, columns)), axis=0)
        y = np.abs(x[:, 0]) + np.tanh(x[:, 1] * x[:, 2]) + x[:, 3] + 0.5 * rng.standard_normal(rows)
        frame = pd.DataFrame(x, pd.date_range("1800-01-01", periods=rows)).add_prefix("x")
        frame["y"] = pd.qcut(y, 20, [f"class {n}" for n in range(20)]) if shape == "classes" else y
        if shape == "gappy":
            frame = frame.mask(rng.random(frame.shape) < 0.002).sample(frac=0.99, random_state=0)
        frame.to_csv(path, index_label="date", float_format="%.4f")
    monthly = {"period": "month"} if experiment == "extremes" else {}
    return {"data": str(path), "target": "y", **monthly}


def command_line(experiment: str, shape: str) -> Score:
    flags = (f"--{key}={value}" for key, value in settings(experiment, shape).items())
    return command(*NLSP, *experiment.split(), *flags), None


def python_api(experiment: str, shape: str) -> Score:
    from nlsp_cli import api

    given = settings(experiment, shape)
    return best_of(1, lambda: api.run(experiment, out=scratch("outputs"), **given))[0], None


def inspect(shape: str) -> Score:
    return command(*NLSP, "inspect", settings("inspect", shape)["data"]), None


def predict(experiment: str, shape: str) -> Score:
    """A model of the usual table, applied to every row of another."""
    from nlsp_cli import api

    run = api.run(experiment, out=scratch("outputs"), **settings(experiment, "usual"))
    return command(*NLSP, "predict", run.folder, "--data", settings("predict", shape)["data"]), None


def size(shape: str) -> str:
    return "{:,} × {}".format(*SHAPES[shape])


RACES = [
    Race(
        f"{experiment}, {shape}",
        size(shape),
        {"command line": command_line, "Python API": python_api},
        [experiment, shape],
        ("all",),
    )
    for shape in SHAPES
    for experiment in (ON_CLASSES if shape == "classes" else ON_TABLES + ON_RECORDS)
]
RACES += [
    Race(f"inspect, {shape}", size(shape), {"command line": inspect}, [shape], ("all",))
    for shape in SHAPES
]
RACES += [
    Race(
        f"predict by {name}, {shape}",
        size(shape),
        {"command line": predict},
        [name, shape],
        ("all",),
    )
    for shape in ("usual", "tall")
    for name in APPLIED
]
