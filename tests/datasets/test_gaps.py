"""Predictors that rows lack are filled from the training rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nlsp_cli import api
from nlsp_cli.datasets.gaps import Filling
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.datasets.table.dataset import load
from nlsp_cli.evaluation.accuracy import Accuracy
from nlsp_cli.evaluation.cross_validation import ModelFits
from nlsp_cli.models.base import Fit, Model


def gappy(rng, share, rows=400):
    a, extra, noise = rng.normal(size=(3, rows))
    table = pd.DataFrame({"a": a, "b": a + 0.3 * extra, "y": a + 0.1 * noise})
    table.loc[: int(share * rows) - 1, "a"] = np.nan
    return table


@pytest.mark.parametrize(
    ("share", "gaps", "used"),
    [(0.1, "auto", 360), (0.11, "auto", 400), (0.3, "drop", 280), (0.05, "fill", 400)],
)
def test_gaps_are_filled_where_over_a_tenth_of_the_rows_would_be_lost(
    write, rng, share, gaps, used
):
    data = load(TableParams(data=write(gappy(rng, share)), target="y", gaps=gaps))
    assert data.source.data["rows_used"] == len(data.train.rows) == used
    assert data.schema.terms == (["a", "b", "a (filled)"] if used == 400 else ["a", "b"])
    assert any("are filled from the training" in line for line in data.source.lines) == (
        used == 400
    )


def test_the_target_is_never_filled_and_the_model_is_told_what_was(write, rng):
    table = gappy(rng, 0.3)
    table.loc[::8, "y"] = np.nan
    data = load(TableParams(data=write(table), target="y"))
    assert data.source.data["rows_dropped"] == 50
    assert (data.train.sample.inputs[:, 2] == table.a.isna()[data.train.rows - 1]).all()


def test_a_predictor_that_starts_after_the_training_rows_is_left_out(write, rng):
    table = gappy(rng, 0.85).assign(date=np.datetime64("2001-01-01") + np.arange(400))
    data = load(
        TableParams(data=write(table), target="y", predictors=["a", "b"], test_fraction=0.2)
    )
    assert data.source.data["left_out"]["a"] == "empty in the training rows"


def test_a_gap_gets_its_conditional_mean(rng):
    covariance = np.array([[1, 0.8, 0.3], [0.8, 1, 0.5], [0.3, 0.5, 1]]) * 4
    inputs = rng.multivariate_normal([5, 0, 0], covariance, 40_000)
    inputs[rng.random(inputs.shape) < 0.2] = np.nan
    filled = Filling.of(inputs, np.arange(3)).apply(
        np.array([[np.nan, 2, -1], [np.nan, np.nan, 2]])
    )
    slopes = np.linalg.solve(covariance[1:, 1:], covariance[0, 1:])
    expected = [[5 + slopes @ [2, -1], 2, -1, 1, 0, 0], [5.6, 1, 2, 1, 1, 0]]
    assert filled == pytest.approx(np.array(expected), abs=0.1)


@given(st.integers(0, 1_000), st.integers(2, 12), st.integers(1, 5))
def test_filling_keeps_known_values_and_the_training_range(seed, rows, width):
    rng = np.random.default_rng(seed)
    inputs = rng.integers(4, size=(rows, width)) * 1e3
    known = rng.random(inputs.shape) < 0.6
    filled = Filling.of(np.where(known, inputs, np.nan), np.arange(width))
    filled = filled.apply(np.where(known, inputs, np.nan))[:, :width]
    assert (filled[known] == inputs[known]).all() and (filled >= 0).all() and (filled <= 3e3).all()


@dataclass(frozen=True)
class FirstInput(Model):
    def fit(self, sample, rng):
        return Fit(self, 0)

    def outputs(self, inputs):
        return inputs[:, :1]


def test_each_fold_is_filled_from_the_other_folds_alone(write):
    table = {"x": [1, 3, None, 100, 300, None, 9e3], "y": range(7), "train": [*"TTTTTTF"]}
    options = {"target": "y", "order": "time", "split_column": "train"}
    data = load(TableParams(data=write(table), **options))
    assert data.train.sample.inputs[2, 0] == 101
    data = data.in_folds(np.arange(6) // 3)
    found = Accuracy.of(ModelFits.of(FirstInput(), data, 0).folds, data.test.sample)
    assert found.decisions[[2, 5]].tolist() == [200, 2]


def test_predict_fills_as_the_run_did(write, rng):
    table = gappy(rng, 0.3).assign(kind=rng.choice(["p", "q", "r", None], 400))
    data = write(table)
    run = api.run(
        "ridge", data=data, target="y", predictors="a,b,kind", test_fraction=0.2, no_figures=True
    )
    trained = pd.DataFrame(run.result.tables["predictions"]).sort_values("row")
    again = api.compute("predict", run=str(run.folder), data=data)
    assert again.tables["predictions"]["predicted"] == pytest.approx(trained.predicted.to_numpy())
    assert "filled" in " ".join(again.answers)
