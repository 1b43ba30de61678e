import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso, lasso_path
from sklearn.preprocessing import StandardScaler

from nlsp_cli.core import lasso
from nlsp_cli.core.lasso import path as lasso_path_module
from nlsp_cli.core.lasso.stepwise import stepwise


def centred(*arrays):
    return [array - array.mean(axis=0) for array in arrays]


def path(inputs, targets, alphas):
    return lasso.cross_validate(inputs, targets, alphas, np.arange(len(targets)) % 2, True)[0]


@given(
    st.integers(4, 40),
    st.integers(3, 60),
    st.sampled_from(["plain", "correlated", "duplicated", "summed", "binary", "scaled"]),
    st.integers(0, 10_000),
)
def test_the_optimality_conditions_hold_along_the_path(rows, columns, kind, seed):
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(rows, columns))
    if kind == "correlated":
        inputs += 30 * rng.normal(size=(rows, 1))
    elif kind == "duplicated":
        inputs[:, 1], inputs[:, 2] = inputs[:, 0], -inputs[:, 0]
    elif kind == "summed":
        inputs[:, 2] = (inputs[:, 0] + inputs[:, 1]) / 2
    elif kind == "binary":
        inputs = (inputs > 0.5).astype(float)
    elif kind == "scaled":
        inputs *= 10 ** rng.uniform(-2, 2, columns)
    inputs, targets = centred(inputs, np.round(inputs[:, :3] @ [1, -2, 3] + rng.normal(size=rows)))
    alphas = max(np.abs(targets @ inputs).max(), 1) * np.geomspace(1e-5, 1.1, 30)
    weights = path(inputs, targets, alphas)
    slopes = (targets - weights @ inputs.T) @ inputs / alphas[:, None]
    active = np.abs(weights) > 1e-9
    assert np.abs(slopes).max() <= 1 + 1e-5
    assert_allclose(slopes[active], np.sign(weights[active]), atol=1e-5)


@pytest.mark.parametrize("shape", [(80, 10), (20, 50)])
def test_path_and_folds_agree_with_scikit_learn(shape, rng):
    inputs = rng.normal(size=shape) * rng.uniform(0.5, 2, shape[1])
    inputs, targets = centred(inputs, inputs[:, :3].sum(axis=1) + rng.normal(size=shape[0]))
    alphas, folds, exact = (
        np.geomspace(0.5, 40, 6),
        np.arange(shape[0]) % 4,
        {"tol": 1e-14, "max_iter": 10**6},
    )
    weights, curve = lasso.cross_validate(inputs, targets, alphas, folds, True)
    assert_allclose(
        weights[::-1].T,
        lasso_path(inputs, targets, alphas=alphas / shape[0], **exact)[1],
        atol=1e-6,
    )

    def fold_error(alpha, held):
        scaled = StandardScaler().fit(inputs[~held]).transform(inputs)
        model = Lasso(alpha / shape[0], **exact).fit(scaled[~held], targets[~held])
        return np.mean((model.predict(scaled[held]) - targets[held]) ** 2)

    expected = [
        np.mean([fold_error(alpha, folds == fold) for fold in range(4)]) for alpha in alphas
    ]
    assert_allclose(curve.error, expected, rtol=1e-6)


def test_a_tiny_penalty_recovers_sparse_weights_from_few_rows(rng):
    (inputs,) = centred(rng.normal(size=(20, 40)))
    truth = np.pad([1.0, -2, 3], (0, 37))
    assert_allclose(path(inputs, inputs @ truth, np.array([2e-4]))[0], truth, atol=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_stepwise_ends_where_no_test_asks_for_a_change(seed):
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(60, 12))
    inputs[:, 0] = inputs[:, 1] + inputs[:, 2] + 0.7 * inputs[:, 0]  # enters first, then must leave
    inputs, targets = centred(inputs, inputs[:, 1] + inputs[:, 2] + 0.3 * rng.normal(size=60))
    kept = stepwise(inputs, targets).tolist()

    def p_values(columns):
        return sm.OLS(targets, sm.add_constant(inputs[:, columns])).fit().pvalues[1:]

    assert {1, 2} <= set(kept)
    assert p_values(kept).max() <= 0.10
    assert all(p_values([*kept, other])[-1] >= 0.05 for other in set(range(12)) - set(kept))


def very_wide(kind, rng, rows=30, columns=2_000):
    inputs = rng.normal(size=(rows, columns))
    if kind == "correlated":
        inputs += 3 * rng.normal(size=(rows, 1))
    elif kind == "duplicated":
        inputs = np.tile(inputs[:, : columns // 200], 200)
    elif kind == "binary":
        inputs = (inputs > 1.5).astype(float)
    elif kind == "scaled":
        inputs *= 1e40 * 10 ** rng.uniform(-2, 2, columns)
    signal = inputs[:, :3].sum(axis=1)
    return centred(inputs, signal / signal.std() + rng.normal(size=rows))


@pytest.mark.parametrize("kind", ["plain", "correlated", "duplicated", "binary", "scaled"])
def test_the_path_of_a_very_wide_table_is_optimal(kind, rng):
    inputs, targets = very_wide(kind, rng)
    alphas = lasso.default_alphas(inputs, targets, 30)
    weights = lasso_path_module.lasso_path(inputs, targets, alphas)
    slopes = (targets - weights @ inputs.T) @ inputs / alphas[:, None]
    assert np.abs(slopes).max() <= 1 + 1e-6
    assert_allclose(slopes[weights != 0], np.sign(weights[weights != 0]), atol=1e-6)


@pytest.mark.parametrize("columns", [5, 100, 2_000])
@pytest.mark.parametrize("standardize", [True, False])
def test_a_row_that_counts_twice_is_a_row_given_twice(columns, standardize, rng):
    inputs, targets = very_wide("plain", rng, columns=columns)
    counts, folds = rng.integers(1, 4, 30), np.arange(30) % 4
    inputs, targets = (each - np.average(each, 0, counts) for each in (inputs, targets))
    copies = np.repeat(np.arange(30), counts)
    alphas = lasso.default_alphas(inputs, targets, 12, counts)
    assert_allclose(alphas, lasso.default_alphas(inputs[copies], targets[copies], 12))
    weights, curve = lasso.cross_validate(inputs, targets, alphas, folds, standardize, counts)
    expected = lasso.cross_validate(
        inputs[copies], targets[copies], alphas, folds[copies], standardize
    )
    assert_allclose(weights, expected[0], atol=1e-7)
    assert_allclose([curve.error, curve.se], [expected[1].error, expected[1].se], rtol=1e-6)
