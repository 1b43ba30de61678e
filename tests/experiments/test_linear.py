import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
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
    result = compute(method, alpha_grid="log:0.1:5000:8", test_fraction=0.2)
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


def test_out_of_fold_predictions_are_scikit_learns_and_the_model_sees_every_row():
    result = compute("ridge", alpha_grid=30)
    inputs, targets = load_diabetes(return_X_y=True, scaled=False)
    made, peer = result.tables["predictions"], make_pipeline(StandardScaler(), Ridge(30))
    expected = cross_val_predict(peer, inputs, targets, cv=PredefinedSplit(made["fold"]))
    assert set(made["set"]) == {"test"} and set(made["fold"]) == {1, 2, 3, 4, 5}
    assert_allclose(made["predicted"], expected)
    saved = result.model.model.outputs(inputs)[:, 0]
    assert_allclose(saved, peer.fit(inputs, targets).predict(inputs))


@pytest.mark.parametrize("method", ["ridge", "lasso"])
def test_more_predictors_than_rows_get_a_penalised_rival(method, write, rng):
    table = pd.DataFrame(rng.normal(size=(50, 42))).add_prefix("x")
    table["y"] = table.x0 + table.x1 + rng.normal(size=50)
    result = compute(method, data=write(table), target="y")
    assert result.tables["errors"]["test_r2"][1] > -0.5
    assert "too few for least squares" in " ".join(result.answers)
