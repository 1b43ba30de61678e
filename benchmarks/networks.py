"""Ensembles of Bayesian networks against R's nnet and scikit-learn, and how they scale."""

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.harness import Race, Score, best_of, cores, rscript, scratch
from benchmarks.linear import on_a_million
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


def our_gigaflop() -> Score:
    """Seconds for each 10⁹ operations of the products and factorisations that training needs."""
    from nlsp_cli.core.networks.levenberg import GUIDE_STEPS, GUIDED_ROUNDS
    from nlsp_cli.models.base import Sample
    from nlsp_cli.models.networks.trainer import Trainer

    split, began = next(splits("friedman", 1, 5_000)), time.perf_counter()
    trainer = Trainer(Sample(split.inputs, split.targets), 8)
    fit = trainer.fit_by_evidence(30, np.random.default_rng(0))
    seconds, problem, size = time.perf_counter() - began, trainer.problem, trainer.architecture.size
    each_guide = problem.guide_rows * size * (size + 1) + 5 * size**3 / 3
    each_round = 4 * size * problem.step_rows + 2 * size**2
    passes = 2 * size * (2 * problem.rows + problem.step_rows)
    each_step = passes + GUIDED_ROUNDS * each_round + each_guide / GUIDE_STEPS
    return seconds / (each_step * (fit.trained.iterations + 1).sum() / 1e9), None


def matrix_gigaflop() -> Score:
    matrix = np.ones((2_000, 2_000), np.float32)
    other = matrix.copy()
    return best_of(5, lambda: matrix @ other)[0] / 16, None


PEERS = {"nlsp": our_bayesian, "R nnet": nnet, "scikit-learn": sklearn}
RACES = [
    Race(
        "sine, 60 rows, 30 × 1-10-1, 20 draws",
        "4 times nnet; the aim is 10",
        PEERS,
        ["sine", 20, 60, 10, 30],
    ),
    Race(
        "sunspots 1700-1920, 30 × 12-8-1, 5 folds",
        "6 times nnet; the aim is 10",
        PEERS,
        ["sunspots", 5, 0, 8, 30],
    ),
    Race(
        "Friedman, 5,000 rows, 10 × 10-8-1, 2 draws",
        "20 times nnet",
        PEERS,
        ["friedman", 2, 5_000, 8, 10],
    ),
    Race("quakes, 10 × 4-8-1, 5 folds", "not used in development", PEERS, ["quakes", 5, 0, 8, 10]),
    Race(
        "concrete, 10 × 8-8-1, 5 folds", "not used in development", PEERS, ["concrete", 5, 0, 8, 10]
    ),
    Race(
        "scaling from 30 members on 5,000 rows",
        "at most 12 times as long",
        {
            "nlsp": usual,
            "10 × the rows": ten_times_the_rows,
            "10 × the members": ten_times_the_members,
        },
    ),
    Race(
        "one GFLOP of training on Friedman",
        "near the peer",
        {"nlsp": our_gigaflop, "matrix multiply": matrix_gigaflop},
        cores=("one",),
    ),
    Race(
        "nlsp bnn, 30 members, a million rows",
        "under 2 GB",
        {"nlsp": on_a_million},
        ["bnn", "--members", "30"],
        ("all",),
    ),
]
