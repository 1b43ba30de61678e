"""`CommitteeRegressor` and `BayesianNetworkRegressor` beside default CatBoost, on real tables.

Each table is fitted on one core, and times are the CPU time to fit and predict.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import sampled, spread
from benchmarks.tables import FOLDS, LONG, LONGEST, SMALL, Table
from nlsp_cli import estimators
from nlsp_cli.core import Array
from nlsp_cli.models import registry
from nlsp_cli.models.base import Sample, predict

WARM_UP_ROWS = 30


def estimator(name: str, inputs: Array, targets: Array, new: Array) -> Array:
    return getattr(estimators, name)(random_state=0).fit(inputs, targets).predict(new)


def model(name: str, inputs: Array, targets: Array, new: Array) -> Array:
    fit = registry.build(name).fit(Sample(inputs, targets), np.random.default_rng(0))
    return predict(fit.model, new)


def catboost(inputs: Array, targets: Array, new: Array) -> Array:
    from catboost import CatBoostRegressor

    fitted = CatBoostRegressor(verbose=0, thread_count=1, allow_writing_files=False)
    return fitted.fit(inputs, targets).predict(new, thread_count=1)


CONTESTANTS: dict[str, Callable[[Array, Array, Array], Array]] = {
    "committee": partial(estimator, "CommitteeRegressor"),
    "bnn": partial(estimator, "BayesianNetworkRegressor"),
    "CatBoost": catboost,
    "stacking": partial(model, "stacking"),
    "plain average": partial(model, "mlp"),
}


def ratios(names: list[str], peer: str, table: Table) -> dict[str, float]:
    inputs, targets, folds = table.load()
    errors, seconds = {}, {}
    for name in (*names, peer):
        contestant = CONTESTANTS[name]
        few = np.random.default_rng(0).random((WARM_UP_ROWS, 3))
        contestant(few[:, 1:], few[:, 0], few[:, 1:])  # so that imports are not timed
        began = time.process_time()
        misses = [
            contestant(inputs[~held], targets[~held], inputs[held]) - targets[held]
            for held in folds == np.arange(FOLDS)[:, None]
        ]
        seconds[name] = time.process_time() - began
        errors[name] = np.mean(np.concatenate(misses) ** 2)
    row = {"rows": len(targets), "columns": inputs.shape[1]}
    for name in names:
        row[f"{name} error"] = errors[name] / errors[peer]
        row[f"{name} speed"] = seconds[peer] / seconds[name]
    return row


def race(names: list[str], peer: str, tables: list[Table]) -> None:
    tables = sampled(tables)
    found = spread(ratios, tables, names, peer)
    frame = pd.DataFrame(found, [table.name for table in tables])
    wins = ", ".join(f"{name} {(frame[f'{name} error'] < 1).sum()}" for name in names)
    print(f"\nError over that of {peer}, and times its speed, over {FOLDS} folds")
    print(pd.concat([frame, frame.agg(["median", "min", "max"])]).round(2).to_string())
    print(f"Wins of {len(frame)}: {wins}")


def small_tables() -> None:
    race(["committee", "bnn"], "CatBoost", SMALL)


def medium_tables() -> None:
    race(["committee"], "CatBoost", LONG)


def long_tables() -> None:
    race(["committee"], "CatBoost", LONGEST)


def stacking() -> None:
    race(["stacking"], "plain average", SMALL)


PARTS = [small_tables, medium_tables, long_tables, stacking]
