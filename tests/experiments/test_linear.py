import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Lasso, Ridge
from sklearn.preprocessing import StandardScaler

from nlsp_cli.api import compute


@pytest.mark.parametrize(("method", "slope"), [("ridge", 4 / 3), ("lasso", 1.5)])
def test_the_penalty_is_the_notes_p(method, slope, write):
    data = write("x,y\n-1,-2\n0,0\n1,2\n")
    result = compute(
        method, data=data, target="y", alpha_grid=1, no_standardize=True, test_fraction=0
    )
    assert result.tables["coefficients"]["term"] == ["intercept", "x"]
    assert_allclose(result.tables["coefficients"]["value"], [0, slope], atol=1e-12)


@pytest.mark.parametrize("method", ["ridge", "lasso"])
def test_path_and_test_error_agree_with_scikit_learn(method):
    result = compute(method, alpha_grid="log:0.1:5000:8")
    inputs, targets = load_diabetes(return_X_y=True, scaled=False)
    held = np.zeros(442, bool)
    held[pd.DataFrame(result.tables["predictions"]).query("set == 'test'").row - 1] = True
    scaler = StandardScaler().fit(inputs[~held])
    for _, row in pd.DataFrame(result.tables["path"]).iterrows():
        peer = (
            Ridge(row.alpha)
            if method == "ridge"
            else Lasso(row.alpha / (~held).sum(), tol=1e-14, max_iter=10**6)
        )
        peer.fit(scaler.transform(inputs[~held]), targets[~held])
        assert_allclose(row.filter(like="coefficient_"), peer.coef_ / scaler.scale_, atol=1e-6)
        if row.alpha == result.findings["recommended_alpha"]:
            expected = np.mean((peer.predict(scaler.transform(inputs[held])) - targets[held]) ** 2)
    assert_allclose(result.findings["test_error"], expected)


@pytest.mark.parametrize("method", ["ridge", "lasso"])
def test_no_penalty_shares_a_duplicated_predictor_evenly(method, write, rng):
    x = rng.normal(size=20)
    result = compute(method, data=write({"a": x, "b": x, "y": 4 * x + 1}), target="y", alpha_grid=0)
    assert_allclose(result.tables["coefficients"]["value"], [1, 2, 2])
