import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from statsmodels.datasets import longley
from statsmodels.tsa.ar_model import AutoReg, ar_select_order

from nlsp_cli.core import ridge
from nlsp_cli.core.least_squares import (
    Spectrum,
    least_squares,
    stacked_weight_decay,
    with_intercept,
)
from nlsp_cli.core.scaling import is_constant
from nlsp_cli.core.series import lags
from nlsp_cli.core.triangular import inverted


def exact_solution(design, targets):
    """The normal equations in rational arithmetic, where they lose nothing."""
    table = np.vectorize(Fraction)(np.column_stack([design, targets]))
    system = table[:, :-1].T @ table
    for pivot in range(len(system)):
        system[pivot] /= system[pivot, pivot]
        for other in set(range(len(system))) - {pivot}:
            system[other] -= system[other, pivot] * system[pivot]
    return system[:, -1].astype(float)


@pytest.mark.parametrize(
    ("x", "degree", "digits"),
    [
        (np.linspace(-8.8, -3.1, 82), 10, 7),
        (np.linspace(1.5e5, 3e6, 40), 2, 11),
        (np.arange(21.0), 5, 9),
    ],
    ids=["like Filip", "like Pontius", "like Wampler"],
)
def test_ill_conditioned_polynomials_keep_their_digits(x, degree, digits):
    design, targets = x[:, None] ** np.arange(degree + 1), np.cos(7 * x / x.max() + 1)
    assert_allclose(
        least_squares(design, targets), exact_solution(design, targets), rtol=10.0**-digits
    )


def test_longley_has_ten_digits():
    data = longley.load_pandas()
    design, targets = with_intercept(data.exog.to_numpy()), data.endog.to_numpy()
    assert_allclose(least_squares(design, targets), exact_solution(design, targets), rtol=1e-10)


@given(st.integers(1, 25), st.integers(2, 25), st.integers(0, 999))
def test_the_solution_has_minimum_norm(rows, columns, seed):
    rng = np.random.default_rng(seed)
    design, targets = (
        rng.normal(size=(rows, columns)) * rng.uniform(0.1, 10, columns),
        rng.normal(size=rows),
    )
    design[:, 1] = 3 * design[:, 0]
    assert_allclose(
        least_squares(design, targets), np.linalg.pinv(design, 1e-12) @ targets, atol=1e-8
    )


@pytest.mark.parametrize("shape", [(50, 4), (6, 10)])
def test_weight_decay_agrees_with_scikit_learn(shape, rng):
    design, targets, alphas = (
        rng.normal(size=shape),
        rng.normal(size=shape[0]),
        np.array([0.01, 1, 50]),
    )
    expected = [Ridge(alpha, fit_intercept=False).fit(design, targets).coef_ for alpha in alphas]
    assert_allclose(Spectrum.of(design).weights(targets, alphas), expected, atol=1e-10)
    assert_allclose(
        stacked_weight_decay(design[None], targets[None], alphas)[0].T, expected, atol=1e-10
    )


@pytest.mark.parametrize("shape", [(30, 4), (8, 15)])
def test_leave_one_out_equals_leaving_each_row_out(shape, rng):
    inputs, targets, alphas = (
        rng.normal(size=shape),
        rng.normal(size=shape[0]),
        np.array([0, 0.5, 20]),
    )
    inputs, targets = inputs - inputs.mean(axis=0), targets - targets.mean()

    def miss(row, alpha):
        model = Ridge(max(alpha, 1e-9), solver="svd").fit(
            np.delete(inputs, row, 0), np.delete(targets, row)
        )
        return model.predict(inputs[[row]])[0] - targets[row]

    expected = [np.mean([miss(row, alpha) ** 2 for row in range(len(targets))]) for alpha in alphas]
    assert_allclose(
        ridge.leave_one_out(Spectrum.of(inputs), targets, alphas).error, expected, rtol=1e-6
    )


def test_constant_is_relative_to_scale(rng):
    columns = np.column_stack([np.full(30, 0.1), 1e-12 * rng.normal(size=30)])
    assert is_constant(columns).tolist() == [True, False]


def test_lagged_fits_and_aic_agree_with_statsmodels(autoregressive):
    series = autoregressive(300, 0.6)
    series[3:] += 0.5 * series[:-3]
    for order, factor, rows in lags.lag_factors(series, [1, 4, 9]):
        assert rows == 300 - order
        assert_allclose(
            least_squares(factor[:, :-1], factor[:, -1]), AutoReg(series, order).fit().params
        )
    assert lags.aic_order(series, range(1, 13)) == max(
        ar_select_order(series, 12, ic="aic").ar_lags
    )


@pytest.mark.parametrize("nearness", [0.0, 1e-7, 1.0])
@pytest.mark.parametrize("standardised", [False, True])
def test_a_wide_design_gets_the_weights_of_least_norm(nearness, standardised, rng):
    design, targets = rng.normal(size=(12, 60)), rng.normal(size=12)
    design[1] = design[0] + nearness * design[1]
    design -= design.mean(axis=0)
    design /= design.std(axis=0) if standardised else rng.uniform(1, 5, 60)
    expected = np.linalg.pinv(design, rtol=1e-13) @ targets
    assert_allclose(least_squares(design, targets), expected, atol=1e-6 * np.abs(expected).max())


@pytest.mark.parametrize("repeated", [False, True])
def test_a_tall_design_is_solved_without_a_copy(rng, monkeypatch, repeated):
    monkeypatch.setattr("nlsp_cli.core.least_squares.BLOCK_CELLS", 10_000)
    design, targets = rng.normal(size=(20_000, 40)), rng.normal(size=20_000)
    if repeated:  # which rules out the quick way, through XᵀX
        design[:, 0] = design[:, 1]
    tracemalloc.start()
    weights = least_squares(design, targets)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < design.nbytes / 4
    assert_allclose(weights, np.linalg.lstsq(design, targets)[0], atol=1e-13)


@pytest.mark.parametrize("blur", [0, 1e-5])
def test_only_a_truly_null_direction_is_dropped(rng, blur):
    marks = np.eye(4)[rng.integers(4, size=3_000)]
    design = np.c_[marks - marks.mean(axis=0), rng.standard_normal(3_000)]
    design[:, 0] += blur * rng.standard_normal(3_000)
    spectrum = Spectrum.of(design)
    values = np.linalg.svd(design, compute_uv=False)[: 5 if blur else 4]
    assert_allclose(np.sort(spectrum.values)[::-1], values, rtol=1e-9)
    assert (spectrum.to_left is not None) == (not blur)  # a category needs no U


@pytest.mark.parametrize("size", [1, 128, 129, 301])
def test_a_triangle_is_inverted_whatever_lies_above_it(rng, size):
    matrix = rng.standard_normal((size, size)) + size * np.eye(size)
    assert_allclose(inverted(matrix), np.linalg.inv(np.tril(matrix)), atol=1e-14)
