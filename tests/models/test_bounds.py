import numpy as np
import pandas as pd
import pytest

from nlsp_cli import api


def predicted(x, y, **flags):
    table = pd.DataFrame({"x": x, "y": y})
    return pd.DataFrame(api.compute("ridge", data=table, target="y", **flags).tables["predictions"])


def test_a_loose_lower_bound_keeps_the_exact_zeros(rng):
    x = rng.normal(size=400)
    rain = np.maximum(x + rng.normal(size=400) - 0.3, 0) ** 2
    made = predicted(x, rain, bounds="-1:", threshold=0)
    assert made.probability.mean() == pytest.approx(np.mean(rain > 0), abs=0.03)


def test_whole_numbers_stay_whole_within_any_bounds(rng):
    x = rng.normal(size=200)
    ratings = np.clip(np.round(3 + x + rng.normal(size=200)), 1, 5)
    made = predicted(x, ratings, bounds="0.5:5.5", quantiles=[0.01, 0.99], threshold=5)
    assert (made["q0.01"].min(), made["q0.99"].max(), made.probability.max()) == (1, 5, 0)


def test_held_out_rows_outside_the_bounds_are_refused(rng):
    x, train = rng.normal(size=50), np.arange(50) < 40
    table = pd.DataFrame({"x": x, "y": x + 20 * ~train, "train": train})
    with pytest.raises(api.InputError, match="leaves out 10 values"):
        api.compute("ridge", data=table, target="y", split_column="train", bounds=":10")


@pytest.mark.parametrize("split", [{}, {"test_fraction": 0.2}])
def test_the_rivals_are_scored_within_the_same_bounds(split, rng):
    x = rng.normal(size=1_000)
    table = pd.DataFrame({"x": x, "y": np.maximum(x + 0.3 * rng.normal(size=1_000), 0)})
    errors = api.compute("ridge", data=table, target="y", bounds="0:", **split).tables["errors"]
    by_model = dict(zip(errors["model"], errors["test_error"]))
    assert by_model["linear"] == pytest.approx(by_model["ridge"], rel=0.02)
