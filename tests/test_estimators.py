"""The scikit-learn face of the models."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info, threadpool_limits

from nlsp_cli import estimators, parallel
from nlsp_cli.core.training import train
from nlsp_cli.estimators import (
    BaggedNetworkClassifier,
    BaggedNetworkRegressor,
    BayesianNetworkClassifier,
    BayesianNetworkRegressor,
    CommitteeRegressor,
    LassoRegressor,
    RidgeRegressor,
)
from nlsp_cli.models.base import Sample, predict
from nlsp_cli.models.bayesian import fit_bayesian
from nlsp_cli.models.networks import trainer

REGRESSORS = [
    BayesianNetworkRegressor(hidden=3, members=2, random_state=0),
    BaggedNetworkRegressor(hidden=3, members=8, random_state=0),
    CommitteeRegressor(hidden=2, random_state=0),
    RidgeRegressor(random_state=0),
    LassoRegressor(random_state=0),
]
CLASSIFIERS = [
    BayesianNetworkClassifier(hidden=3, members=2, random_state=0),
    BaggedNetworkClassifier(hidden=3, members=8, random_state=0),
]


def each(models):
    return pytest.mark.parametrize("model", models, ids=lambda model: type(model).__name__)


@parametrize_with_checks(REGRESSORS + CLASSIFIERS)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_every_estimator_is_checked():
    assert sorted(type(model).__name__ for model in REGRESSORS + CLASSIFIERS) == estimators.__all__


def line(rng, rows):
    x = rng.normal(size=(rows, 2))
    return x, 1 + 2 * x[:, 0] + 0.5 * rng.normal(size=rows)


def test_an_estimator_is_the_function_under_it(rng):
    x, y = line(rng, 100)
    plain = fit_bayesian(Sample(x, y), 3, 2, np.random.default_rng(0)).model
    assert np.array_equal(REGRESSORS[0].fit(x, y).predict(x), predict(plain, x))


def test_they_work_in_a_pipeline_and_a_search(rng):
    x = pd.DataFrame(rng.uniform(-4, 4, (200, 1)), columns=["angle"])
    y = np.sin(2 * x.angle) + 0.1 * rng.normal(size=200)
    pipeline = make_pipeline(StandardScaler(), BayesianNetworkRegressor(members=3, random_state=0))
    search = GridSearchCV(pipeline, {"bayesiannetworkregressor__hidden": [1, 8]}, cv=3).fit(x, y)
    assert search.best_params_ == {"bayesiannetworkregressor__hidden": 8}
    assert cross_val_score(search.best_estimator_, x, y, cv=3).min() > 0.9


@each(REGRESSORS)
def test_quantiles_hold_their_share_and_survive_a_pickle(model, rng):
    model = pickle.loads(pickle.dumps(model.fit(*line(rng, 3_000))))
    x, y = line(rng, 4_000)
    below = (y[:, None] <= model.predict_quantiles(x, [0.05, 0.5, 0.95])).mean(axis=0)
    assert below == pytest.approx([0.05, 0.5, 0.95], abs=0.04)


@each(CLASSIFIERS)
def test_probabilities_are_near_the_true_ones(model, rng):
    x = rng.normal(size=(1_500, 2))
    chance = expit(1.2 * x[:, 0] - 1)
    model.fit(x, np.where(rng.random(len(x)) < chance, "wet", "dry"))
    assert list(model.classes_) == ["dry", "wet"]
    assert np.abs(model.predict_proba(x)[:, 1] - chance).mean() < 0.04


@each(REGRESSORS)
def test_heavy_rows_decide_the_fit_whatever_the_scale_of_the_weights(model, rng):
    x, y = line(rng, 400)
    trusted = np.arange(400) % 2 == 0
    weights = np.where(trusted, 1, 1e-3)
    model.fit(x, y + 3 * ~trusted, sample_weight=weights / weights.sum())
    assert np.abs(model.predict(x) - 1 - 2 * x[:, 0]).mean() < 0.2


def test_weighted_ridge_and_lasso_agree_with_scikit_learn(rng):
    (x, y), weights = line(rng, 60), rng.uniform(0.1, 3, 60)
    pairs = [
        (RidgeRegressor([9.0], standardize=False), linear_model.Ridge(9.0)),
        (
            LassoRegressor([9.0], standardize=False),
            linear_model.Lasso(9 / weights.sum(), tol=1e-12),
        ),
    ]
    for ours, theirs in pairs:
        ours.fit(x, y, sample_weight=weights)
        theirs.fit(x, y, sample_weight=weights)
        assert [ours.intercept_, *ours.coef_] == pytest.approx([theirs.intercept_, *theirs.coef_])


def test_groups_neighbours_in_time_and_copies_are_held_out_together(rng):
    subject = np.arange(40).repeat(5)
    x, y = rng.normal(size=(40, 30))[subject], rng.normal(size=40)[subject]
    near = x + 0.01 * rng.normal(size=x.shape)
    leaking = RidgeRegressor().fit(near, y).alpha_
    assert RidgeRegressor(random_state=0).fit(near, y, groups=subject).alpha_ > 20 * leaking
    assert RidgeRegressor(ordered=True).fit(near, y).alpha_ > 20 * leaking
    assert RidgeRegressor().fit(x, y).alpha_ > 20 * leaking


def test_the_cells_of_a_design_are_not_taken_for_copies(rng):
    x = rng.integers(3, size=(900, 2)).astype(float)
    y = rng.random(900) < np.where(x[:, 0] == 1, 0.8, 0.2)
    chances = BaggedNetworkClassifier(members=10, random_state=0).fit(x, y).predict_proba(x)
    assert chances[x[:, 0] == 1, 1].mean() == pytest.approx(0.8, abs=0.07)


@pytest.mark.parametrize(
    ("settings", "weights", "message"),
    [
        ({"hidden": 0}, None, "hidden must be"),
        ({"members": 2.5}, None, "members must be"),
        ({"hidden": 5_000}, None, "^`?hidden"),
        ({"distribution": "normal"}, None, "distribution must be"),
        ({}, -np.ones(30), "sample_weight must not be negative"),
        ({}, np.ones(7), "sample_weight has the shape"),
    ],
)
def test_a_mistake_names_its_argument(settings, weights, message, rng):
    with pytest.raises(ValueError, match=message):
        BayesianNetworkRegressor(**settings).fit(*line(rng, 30), sample_weight=weights)


def test_a_fit_has_one_blas_thread_whatever_the_jobs(monkeypatch, rng):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def watched(*arguments, **options):
        seen.append(threads())
        return train(*arguments, **options)

    seen, inputs = [], rng.normal(size=(50, 2))
    monkeypatch.setattr(trainer, "train", watched)
    with threadpool_limits(2):
        estimators.BayesianNetworkRegressor(2, 2).fit(inputs, inputs[:, 0])
        assert threads() == {2}
    assert seen
    assert all(each == {1} for each in seen)


def test_the_jobs_change_no_result(monkeypatch, rng):
    monkeypatch.setattr(parallel, "WORTH_STARTING", 0)
    monkeypatch.setattr(parallel, "WORTH_SENDING", 0)
    monkeypatch.setattr(trainer, "CHUNK_NUMBERS", 1)  # each network is a task of its own
    inputs = rng.normal(size=(1_500, 30))
    targets = np.sin(inputs[:, 0]) + rng.normal(size=1_500)
    with threadpool_limits(2):
        fits = [
            estimators.BayesianNetworkRegressor(8, 3, random_state=0, n_jobs=jobs).fit(
                inputs, targets
            )
            for jobs in (1, 2)
        ]
    assert np.array_equal(*(fit.predict(inputs) for fit in fits))


@pytest.mark.parametrize("seed", range(6))
def test_a_small_bag_gives_quantiles(seed):
    inputs = np.random.default_rng(seed).normal(size=(12, 2))
    model = BaggedNetworkRegressor(members=2, random_state=seed).fit(inputs, inputs[:, 0])
    assert (np.diff(model.predict_quantiles(inputs, [0.1, 0.9])) > 0).all()
