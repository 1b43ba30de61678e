"""Bagging, Q4's 750 networks, stump boosting and the time-averaging study."""

import os
from functools import partial

import numpy as np

from benchmarks.harness import Race, Score, best_of, cores
from benchmarks.networks import nnet, ours, over_splits, sklearn, sklearn_networks
from benchmarks.problems import splits

STATION, TARGET = "seattle-weather", "precipitation"
WINDOWS, MEMBERS, ROUNDS = (1, 7, 30), 5, 200


def our_bagging(name: str, count: int, rows: int, hidden: int, members: int) -> Score:
    from nlsp_cli.models.bagging import fit_bagging

    return over_splits(ours(fit_bagging, hidden, members, name != "friedman"), name, count, rows)


def sklearn_bagging(name: str, count: int, rows: int, hidden: int, members: int) -> Score:
    return sklearn(name, count, rows, hidden, members, bootstrap=True)


def our_mlp(name: str, count: int, rows: int, hidden: int, members: int) -> Score:
    from nlsp_cli.models.networks import fit_ensemble

    like_nnet = partial(fit_ensemble, alpha=0.05)
    return over_splits(ours(like_nnet, hidden, members, ordered=True), name, count, rows)


def three_classes(rows: int) -> tuple[np.ndarray, ...]:
    split = next(splits("friedman", 1, rows))
    classes = (np.digitize(targets, [-0.5, 0.5]) for targets in (split.targets, split.test_targets))
    return split.inputs, split.test_inputs, *classes


def our_stumps(rows: int) -> Score:
    from nlsp_cli.models.base import Sample, error
    from nlsp_cli.models.boosting import boost
    from nlsp_cli.models.boosting.stump import Stump

    inputs, test_inputs, classes, test_classes = three_classes(rows)
    seconds, run = best_of(
        2, lambda: boost(Sample(inputs, classes, 3), Stump(), ROUNDS, 1, np.random.default_rng(0))
    )
    return seconds, error(run.committee(), Sample(test_inputs, test_classes, 3))


def sklearn_stumps(rows: int) -> Score:
    from sklearn.ensemble import AdaBoostClassifier

    inputs, test_inputs, classes, test_classes = three_classes(rows)
    seconds, model = best_of(
        2, lambda: AdaBoostClassifier(n_estimators=ROUNDS, random_state=0).fit(inputs, classes)
    )
    return seconds, 1 - model.score(test_inputs, test_classes)


def our_study() -> Score:
    """The error is 1 - R² of the networks, averaged over the windows."""
    from nlsp_cli import api

    settings = {
        "data": STATION,
        "target": TARGET,
        "windows": WINDOWS,
        "members": MEMBERS,
        "jobs": cores(),
    }
    seconds, result = best_of(2, lambda: api.compute("timeavg", **settings))
    return seconds, 1 - np.mean(result.tables["errors"]["nonlinear_r2"])


def sklearn_study() -> Score:
    """The same windows, folds, ensemble size and thinned control; it leaves out the intervals."""
    import pandas as pd
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.linear_model import LinearRegression
    from sklearn.metrics import r2_score
    from sklearn.model_selection import cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from nlsp_cli.reading.reader import data_path

    os.environ["PYTHONWARNINGS"] = "ignore"
    networks = make_pipeline(StandardScaler(), sklearn_networks(8, MEMBERS, bootstrap=False))
    models = LinearRegression(), TransformedTargetRegressor(networks, transformer=StandardScaler())

    def skill(frame: pd.DataFrame) -> float:
        inputs, targets = frame.drop(columns=TARGET), frame[TARGET]
        scores = [
            r2_score(targets, cross_val_predict(model, inputs, targets, cv=5)) for model in models
        ]
        return scores[1]

    def study() -> list[float]:
        days = pd.read_csv(data_path(STATION)).select_dtypes("number")
        scores = []
        for window in WINDOWS:
            groups = days.dropna().groupby(lambda day, window=window: day // window)
            scores.append(skill(groups.mean()[groups.size() == window]))
            if window > 1:
                skill(groups.nth(window // 2))
        return scores

    seconds, scores = best_of(2, study)
    return seconds, 1 - np.mean(scores)


BAGGERS = {"nlsp": our_bagging, "scikit-learn": sklearn_bagging}
STUMPS = {"nlsp": our_stumps, "scikit-learn": sklearn_stumps}
RACES = [
    Race("bagging 30 networks, Friedman, 2,000 rows", BAGGERS, ["friedman", 2, 2_000, 8, 30]),
    Race("bagging 30 networks, JFK visibility, 3 folds", BAGGERS, ["jfk-weather", 3, 0, 8, 30]),
    Race(
        "Q4: 25 folds of 30 networks", {"nlsp": our_mlp, "R nnet": nnet}, ["el-nino", 25, 0, 8, 30]
    ),
    Race("200 stumps, 300 rows", STUMPS, [300]),
    Race("200 stumps, 20,000 rows", STUMPS, [20_000]),
    Race("timeavg at 1, 7 and 30 days", {"nlsp": our_study, "scikit-learn": sklearn_study}),
]
