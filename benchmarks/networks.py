"""Ensembles of Bayesian networks against R's nnet and scikit-learn, and how they scale."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.harness import Race, Score, best_of, cores, rscript, scratch
from benchmarks.problems import Split, splits
from nlsp_cli.core import Array


def over_splits(
    fit: Callable[[Split], tuple[float, Array]], name: str, count: int, rows: int
) -> Score:
    """The total time and the mean error."""
    scores = [
        (seconds, split.error(made))
        for split in splits(name, count, rows)
        for seconds, made in [fit(split)]
    ]
    return sum(seconds for seconds, _ in scores), np.mean([error for _, error in scores])


def ours(
    fitter: Callable[..., Any], hidden: int, members: int, ordered: bool = False
) -> Callable[[Split], tuple[float, Array]]:
    from threadpoolctl import threadpool_limits

    from nlsp_cli import parallel
    from nlsp_cli.models.base import Sample, predict

    threadpool_limits(1)
    rng = np.random.default_rng(0)

    def fit(split: Split) -> tuple[float, Array]:
        sample = Sample(split.inputs, split.targets, ordered=ordered)
        with parallel.workers(cores()):
            seconds, fitted = best_of(1, lambda: fitter(sample, hidden, members, rng))
        return seconds, predict(fitted.model, split.test_inputs)

    return fit


def our_bayesian(name: str, count: int, rows: int, hidden: int, members: int) -> Score:
    from nlsp_cli.models.bayesian import fit_evidence

    return over_splits(ours(fit_evidence, hidden, members), name, count, rows)


def nnet(name: str, count: int, rows: int, hidden: int, members: int) -> Score:
    def fit(split: Split) -> tuple[float, Array]:
        np.savetxt(scratch("train.txt"), np.column_stack([split.inputs, split.targets]))
        np.savetxt(scratch("test.txt"), split.test_inputs)
        seconds, *made = rscript(
            "nnet.R", scratch("train.txt"), scratch("test.txt"), hidden, members, cores()
        )
        return seconds, np.array(made)

    return over_splits(fit, name, count, rows)


def sklearn_networks(hidden: int, members: int, bootstrap: bool) -> Any:
    from sklearn.ensemble import BaggingRegressor
    from sklearn.neural_network import MLPRegressor

    warnings.simplefilter("ignore")
    member = MLPRegressor(
        hidden_layer_sizes=(hidden,), activation="tanh", solver="lbfgs", alpha=0.05
    )
    return BaggingRegressor(member, members, bootstrap=bootstrap, n_jobs=cores(), random_state=0)


def sklearn(
    name: str, count: int, rows: int, hidden: int, members: int, bootstrap: bool = False
) -> Score:
    import os

    os.environ["PYTHONWARNINGS"] = "ignore"  # for its worker processes
    model = sklearn_networks(hidden, members, bootstrap)

    def fit(split: Split) -> tuple[float, Array]:
        return best_of(1, lambda: model.fit(split.inputs, split.targets))[0], model.predict(
            split.test_inputs
        )

    return over_splits(fit, name, count, rows)


def usual() -> Score:
    return our_bayesian("friedman", 2, 5_000, 8, 30)


def ten_times_the_rows() -> Score:
    return our_bayesian("friedman", 2, 50_000, 8, 30)


def ten_times_the_members() -> Score:
    return our_bayesian("friedman", 2, 5_000, 8, 300)


PEERS = {"nlsp": our_bayesian, "R nnet": nnet, "scikit-learn": sklearn}
RACES = [
    Race("sine, 60 rows, 30 × 1-10-1, 20 draws", PEERS, ["sine", 20, 60, 10, 30]),
    Race("sunspots 1700-1920, 30 × 12-8-1, 5 folds", PEERS, ["sunspots", 5, 0, 8, 30]),
    Race("Friedman, 5,000 rows, 10 × 10-8-1, 2 draws", PEERS, ["friedman", 2, 5_000, 8, 10]),
    Race("quakes, 10 × 4-8-1, 5 folds", PEERS, ["quakes", 5, 0, 8, 10]),
    Race("concrete, 10 × 8-8-1, 5 folds", PEERS, ["concrete", 5, 0, 8, 10]),
    Race(
        "scaling from 30 members on 5,000 rows",
        {
            "nlsp": usual,
            "10 × the rows": ten_times_the_rows,
            "10 × the members": ten_times_the_members,
        },
    ),
]
