"""What the scikit-learn face costs, over the functions under it."""

import time

import numpy as np

from benchmarks.harness import sampled, spread
from nlsp_cli import estimators
from nlsp_cli.models.bagging import bagged_networks
from nlsp_cli.models.base import Sample
from nlsp_cli.models.bayesian import fit_bayesian
from nlsp_cli.models.calibration import Calibrating
from nlsp_cli.models.committee import Committee
from nlsp_cli.models.penalised import fit_lasso, fit_ridge

REPEATS = 3
BAGGING = Calibrating(bagged_networks())
# Each estimator, the function under it, and the rows and columns that both are fitted to.
PAIRS = {
    "BayesianNetworkRegressor": (lambda rows, rng: fit_bayesian(rows, 8, 10, rng), 2_000, 10),
    "BayesianNetworkClassifier": (lambda rows, rng: fit_bayesian(rows, 8, 10, rng), 2_000, 10),
    "BaggedNetworkRegressor": (BAGGING.fit, 2_000, 10),
    "BaggedNetworkClassifier": (BAGGING.fit, 2_000, 10),
    "CommitteeRegressor": (Committee().fit, 2_000, 10),
    "RidgeRegressor": (fit_ridge, 10_000, 100),
    "LassoRegressor": (fit_lasso, 10_000, 100),
}


def seconds(function, *arguments) -> float:
    began = time.process_time()
    function(*arguments)
    return time.process_time() - began


def timed(name: str) -> str:
    (function, rows, columns), rng = PAIRS[name], np.random.default_rng(0)
    inputs = rng.normal(size=(rows, columns))
    targets = np.sin(2 * inputs[:, 0]) + inputs[:, 1] + 0.5 * rng.normal(size=rows)
    sample = Sample(inputs, targets)
    if name.endswith("Classifier"):
        sample = Sample(inputs, (targets > 0).astype(int), classes=2)
    estimator = getattr(estimators, name)(random_state=0)
    times = [
        (
            seconds(function, sample, np.random.default_rng(0)),
            seconds(estimator.fit, inputs, sample.targets),
        )
        for _ in range(REPEATS)
    ]
    plain, wrapped = np.min(times, axis=0)
    return f"  {name:28}{rows:7,} × {columns:<4}{plain:8.3f} s{wrapped / plain:7.2f}"


def overhead() -> None:
    print("\nThe function's CPU time, and the estimator's over that")
    print(*spread(timed, sampled(list(PAIRS))), sep="\n")


PARTS = [overhead]
