import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from nlsp_cli.api import InputError, compute


def errors(result):
    return pd.DataFrame(result.tables["errors"])


def test_learning_curves_meet_their_theory():
    result = compute("checkpoint 4.1")
    table = errors(result).set_index(["inputs", "size"])
    assert_allclose(table.loc[2].test_theory[[5, 8, 14]], [2.025, 0.9492, 0.7232], atol=1e-4)
    assert (abs(table.train_error - table.train_theory) < 4 * table.train_se).all()
    steady = table.query("size > 7")
    assert (abs(steady.test_error - steady.test_theory) < 4 * steady.test_se).all()
    assert_allclose(
        table.xs(1000, level="size")[["train_error", "test_error"]],
        [[0.8125] * 2, [0.5625] * 2],
        rtol=0.005,
    )
    assert result.findings["crossover_size"] == 7


def test_fewer_examples_than_weights_are_fitted_exactly():
    table = errors(compute("checkpoint 4.1", sizes="1,2", repetitions=50))
    assert (table.train_error == 0).all()
    assert table.test_theory.isna().all()


def test_sunspot_errors_match_the_course():
    result = compute("checkpoint 4.2")
    table = errors(result).set_index("lags")
    lags = [1, 2, 3, 8, 9, 10, 12, 20]
    assert_allclose(
        table.train_error[lags],
        [0.26172, 0.14974, 0.14829, 0.13332, 0.13219, 0.13235, 0.13142, 0.12455],
        atol=3e-4,
    )
    assert_allclose(
        table.test_error[lags],
        [0.609, 0.29482, 0.29282, 0.23588, 0.217, 0.21872, 0.22577, 0.24687],
        atol=3e-4,
    )
    assert_allclose(table.loc[100], [0.031, 0.676], atol=2e-3)
    assert (result.findings["recommended_lags"], result.findings["training_choice_lags"]) == (9, 8)


@pytest.mark.parametrize(
    "gaps", ["blank cells", "absent rows", "blank lines", "empty rows", "steps"]
)
def test_lags_never_bridge_a_gap(gaps, write):
    frame = pd.DataFrame({"year": range(1900, 1930), "y": [1.0, -1.0] * 15})
    frame.loc[[4, 11, 18], "y"] = np.nan
    lone_column = frame.y.to_csv(index=False).replace('""', "")
    content = {
        "blank cells": frame,
        "absent rows": frame.dropna(),
        "blank lines": lone_column,
        "empty rows": frame.assign(year=frame.y),
        "steps": frame.assign(year=range(30)).dropna(),
    }[gaps]
    result = compute("checkpoint 4.2", data=write(content), target="y", lags=1)
    assert_allclose(result.tables["weights"]["value"], [0, -1], atol=1e-12)
    assert result.findings["rows_lost_to_gaps"] == 3


def test_bias_and_variance_match_the_reference():
    grid = "0.181963,0.44814,1.10369,2.71817,16.4869,100"
    table = errors(compute("checkpoint 4.3", alpha_grid=grid, repetitions=300_000, test_size=10**7))
    assert_allclose(table.bias2, [0.0468, 0.1641, 0.4773, 1.1312, 3.3097, 4.7769], rtol=0.02)
    assert_allclose(table.variance, [1.1868, 0.9061, 0.6880, 0.4970, 0.1263, 0.0085], rtol=0.015)
    assert_allclose(table.test_error, table.bias2 + table.variance + 1)


def test_the_recommended_decay_is_stable():
    assert all(
        0.4 <= compute("checkpoint 4.3", seed=seed).findings["recommended_alpha"] <= 0.8
        for seed in range(20)
    )


def test_a_best_decay_at_the_end_of_the_grid_is_flagged():
    assert "lower end of the grid" in compute("checkpoint 4.3", alpha_grid="5,10,20").answers[-1]


def test_decay_helps_small_subsets_only():
    table = errors(compute("checkpoint challenge", subset_size="15,200", repetitions=1_000))
    small, large = (group.test_error.to_numpy() for _, group in table.groupby("subset_size"))
    assert small[0] > 0.85
    assert_allclose(small.min(), 0.44, atol=0.015)
    assert large.min() > 0.99 * large[0]


def test_bootstrap_share():
    result = compute("bootstrap-fraction", sizes="2,3,100")
    table = errors(result)
    assert_allclose(table.exact[:2], [3 / 4, 19 / 27])
    assert (abs(table.simulated - table.exact) < 4 * table.simulated_se).all()
    assert_allclose(result.findings["limit"], 0.63212, atol=1e-5)


@pytest.mark.parametrize(
    ("experiment", "settings", "message"),
    [
        ("checkpoint 4.2", {"lags": 300}, "`lags` 219 or fewer"),
        ("checkpoint 4.2", {"train_end": 2050}, "1700 to 2008"),
        ("checkpoint 4.2", {"train_end": "soon"}, "`train_end`"),
        ("checkpoint challenge", {"subset_size": 500}, "212 training rows"),
    ],
)
def test_mistakes_say_what_would_work(experiment, settings, message):
    with pytest.raises(InputError, match=message):
        compute(experiment, **settings)
