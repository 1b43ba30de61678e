"""What the scikit-learn face costs, over the functions under it."""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from nlsp_cli import estimators
from nlsp_cli.models.bagging import bagged_networks
from nlsp_cli.models.base import Sample
from nlsp_cli.models.bayesian import fit_bayesian
from nlsp_cli.models.calibration import Calibrating
from nlsp_cli.models.committee import Committee
from nlsp_cli.models.penalised import fit_lasso, fit_ridge

REPEATS = 7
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


def report() -> None:
    print("\nAn estimator's fit, over the function's  [at most 1.1]")
    for name, (function, rows, columns) in PAIRS.items():
        rng = np.random.default_rng(0)
        inputs = rng.normal(size=(rows, columns))
        targets = np.sin(2 * inputs[:, 0]) + inputs[:, 1] + 0.5 * rng.normal(size=rows)
        sample = Sample(inputs, targets)
        if name.endswith("Classifier"):
            sample = Sample(inputs, (targets > 0).astype(int), classes=2)
        estimator = getattr(estimators, name)(random_state=0)
        with threadpool_limits(1):
            plain, wrapped = np.min(
                [
                    (
                        seconds(function, sample, np.random.default_rng(0)),
                        seconds(estimator.fit, inputs, sample.targets),
                    )
                    for _ in range(REPEATS)
                ],
                axis=0,
            )
        print(f"  {name:28}{rows:7,} × {columns:<4}{plain:8.3f} s{wrapped / plain:7.2f}×")
