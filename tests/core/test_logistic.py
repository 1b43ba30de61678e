import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from nlsp_cli.datasets.sample import Sample
from nlsp_cli.models.base import error
from nlsp_cli.models.linear import fit_linear
from nlsp_cli.models.logistic import LinearRival, Logistic


@pytest.mark.parametrize(("rows", "columns", "classes"), [(200, 4, 3), (90, 2, 5), (20, 50, 3)])
def test_a_fixed_penalty_agrees_with_scikit_learn(rows, columns, classes, rng):
    from sklearn.linear_model import LogisticRegression

    targets = np.arange(rows) % classes
    inputs = rng.normal(size=(rows, columns)) + 0.5 * targets[:, None]
    inputs = (inputs - inputs.mean(axis=0)) / inputs.std(axis=0)
    ours = Logistic(penalty=2.0).fit(Sample(inputs, targets, classes), rng).model
    peer = LogisticRegression(C=0.5, tol=1e-10, max_iter=1_000).fit(inputs, targets)
    assert_allclose(ours.probabilities(inputs), peer.predict_proba(inputs), atol=1e-4)


def test_weights_are_repeated_rows(rng):
    inputs, weights = rng.normal(size=(80, 3)), rng.integers(0, 4, 80)
    targets = (inputs[:, 0] + rng.normal(size=80) > 0).astype(int)
    weighted = Logistic().fit(Sample(inputs, targets, 2, weights=weights), rng).model
    repeated = Sample(inputs.repeat(weights, axis=0), targets.repeat(weights), 2)
    assert_allclose(weighted.outputs(inputs), Logistic().fit(repeated, rng).model.outputs(inputs))


def test_the_evidence_frees_real_weights_and_shrinks_useless_ones(rng):
    inputs = rng.normal(size=(3_000, 2))
    truth = expit(-2 + inputs @ [1.2, 0.5])
    real = Logistic().fit(Sample(inputs, rng.random(3_000) < truth, 2), rng).model
    assert np.abs(real.probabilities(inputs)[:, 1] - truth).mean() < 0.015

    noise = Sample(rng.normal(size=(60, 30)), np.arange(60) % 2, 2)
    fresh = rng.normal(size=(500, 30))
    assert Logistic().fit(noise, rng).model.probabilities(fresh).std() < 0.15
    assert Logistic(penalty=1e-3).fit(noise, rng).model.probabilities(fresh).std() > 0.4


def test_separable_and_absent_classes_stay_finite(rng):
    inputs = np.r_[-2, -1.5, -1, 1, 1.5, 2][:, None]
    chances = Logistic().fit(Sample(inputs, [0, 0, 0, 2, 2, 2], 3), rng).model.probabilities(inputs)
    assert chances.argmax(axis=1).tolist() == [0, 0, 0, 2, 2, 2]
    assert 0 < chances[:, 1].max() < 0.01


def test_the_rival_finds_the_middle_class(rng):
    targets = np.arange(300) % 3
    sample = Sample((4 * targets + rng.normal(size=300))[:, None], targets, 3)
    assert error(LinearRival().fit(sample, rng).model, sample) < 0.06
    assert error(fit_linear(sample).model, sample) > 0.2


def test_the_rival_is_penalised_where_rows_are_few(rng):
    train, test = (Sample(rng.normal(size=(n, 20)), rng.normal(size=n)) for n in (30, 1_000))
    assert error(LinearRival().fit(train, rng).model, test) < 1.4
    assert error(fit_linear(train).model, test) > 2
