import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeRegressor
from statsmodels.tsa.stattools import acf

from nlsp_cli.core import bootstrap, splits
from nlsp_cli.core.averaging import ensemble_errors
from nlsp_cli.core.boosting import StumpFinder
from nlsp_cli.core.series import serial, time_averaging
from nlsp_cli.core.simulation import LinearTruth
from nlsp_cli.datasets.time.windows import Windows
from nlsp_cli.models.base import Sample, predict
from nlsp_cli.models.boosting import boost
from nlsp_cli.models.boosting.stump import Stump


@pytest.mark.parametrize("coefficient", [0.3, 0.8, 0.95])
def test_memory_agrees_with_statsmodels(coefficient, autoregressive):
    series = autoregressive(3_000, coefficient)
    assert_allclose(serial.autocorrelation(series, 20), acf(series, nlags=20))


def test_time_scales_of_an_autoregression():
    correlations = 0.8 ** np.arange(500)
    assert_allclose(serial.integral_time_scale(correlations), 1.8 / 0.2)
    variance_of_mean = np.mean(0.8 ** np.abs(np.subtract.outer(np.arange(30), np.arange(30))))
    assert_allclose(serial.effective_observations(correlations, 30), 1 / variance_of_mean)


@given(st.integers(4, 200), st.integers(1, 20), st.integers(0, 5), st.integers(0, 99))
def test_out_of_bag_rows_keep_their_distance(rows, block, guard, seed):
    rng = np.random.default_rng(seed)
    counts = bootstrap.draw_counts(rows, block, rng)
    distance = np.abs(np.subtract.outer(np.arange(rows), np.flatnonzero(counts))).min(axis=1)
    mask = bootstrap.out_of_bag(counts, guard)
    first, second = bootstrap.halves(mask, rng)
    assert counts.sum() == rows
    assert_array_equal(mask, distance > guard)
    assert_array_equal(first.astype(int) + second, mask)
    assert not (first[1:] & second[:-1]).any()


@given(st.lists(st.integers(0, 3), min_size=5, max_size=80), st.floats(0.1, 0.9))
def test_a_random_split_trains_on_every_class(classes, fraction):
    classes = np.array(classes)
    held = splits.random_rows(classes, fraction, np.random.default_rng(0))
    assert set(classes[~held]) == set(classes)
    assert np.abs(np.bincount(classes, held) - fraction * np.bincount(classes)).max() <= 2


def test_drawn_factors_stand_for_drawn_rows(rng):
    designs, targets = LinearTruth(np.array([1, 2, 0.5]), 0.75).draw(6, 40_000, rng)
    rows = np.dstack([np.ones((40_000, 6)), rng.normal(size=(40_000, 6, 2))])
    values = rows @ [1, 2, 0.5] + 0.75 * rng.normal(size=(40_000, 6))
    shares = [0.1, 0.3, 0.5, 0.7, 0.9]
    drawn, literal = (
        np.quantile(np.matvec(np.linalg.pinv(x), t), shares, axis=0)
        for x, t in ((designs, targets), (rows, values))
    )
    assert_allclose(drawn, literal, atol=0.02)


def test_ensemble_errors_recover_a_planted_bias_and_correlation(rng):
    outputs = 0.5 + 0.6 * rng.normal(size=(6, 1, 8_000)) + 0.8 * rng.normal(size=(6, 10, 8_000))
    found = ensemble_errors(outputs, np.zeros(8_000))
    assert_allclose([found.bias2, found.correlation], [0.25, 0.36], atol=0.015)
    assert_allclose(found.variance, 0.36 + 0.64 / np.arange(1, 11), rtol=0.03)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("rate", [1, 0.5])
def test_adaboost_on_stumps_matches_scikit_learn(classes, rate, rng):
    inputs = rng.normal(size=(500, 4)).astype(np.float32).astype(float)
    score = inputs[:, 0] + inputs[:, 1] ** 2 + rng.normal(size=500)
    labels = score.argsort().argsort() * classes // 500
    run = boost(Sample(inputs[:300], labels[:300], classes), Stump(), 40, rate, rng)
    peer = AdaBoostClassifier(n_estimators=40, learning_rate=rate, random_state=0).fit(
        inputs[:300], labels[:300]
    )
    assert_allclose(run.member_weights, peer.estimator_weights_)
    assert_array_equal(predict(run.committee(), inputs[300:]), peer.predict(inputs[300:]))


def test_a_regression_stump_matches_scikit_learn(rng):
    inputs, targets, weights = (
        rng.integers(9, size=(99, 3)).astype(float),
        rng.normal(size=99),
        rng.dirichlet(np.ones(99)),
    )
    stump = StumpFinder(inputs, targets[:, None]).best(weights)
    peer = DecisionTreeRegressor(max_depth=1).fit(inputs, targets, weights)
    assert_allclose(stump.member_outputs(inputs)[0, :, 0], peer.predict(inputs))


@given(
    st.lists(st.tuples(st.integers(0, 4), st.floats(-1e6, 1e6)), min_size=1), st.integers(0, 100)
)
def test_percentiles_agree_with_numpy(pairs, percent):
    windows, values = map(np.array, zip(*pairs))
    expected = [
        np.percentile(values[windows == w], percent) if w in windows else np.nan for w in range(5)
    ]
    cut, present = Windows(windows, np.ones(5), np.arange(5)), np.ones(len(values), bool)
    assert_allclose(cut.reduce(values[:, None], present, f"p{percent}")[:, 0], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("persistence", "linear", "gain"),
    [(0, [0.308] * 3, [0.615, 0.088, 0.021]), (0.8, [0.308, 0.402, 0.468], [0.615, 0.522, 0.250])],
)
def test_time_averaging_theory(persistence, linear, gain):
    lines, curves = np.array(
        [time_averaging.expected_r2(days, persistence, 0.5) for days in (1, 7, 30)]
    ).T
    assert_allclose([lines, curves - lines], [linear, gain], atol=1e-3)
