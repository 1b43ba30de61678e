"""Models as values: splitting, weights, the loop over folds, and the manual's new model."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import LeaveOneOut, PredefinedSplit, cross_val_predict

from nlsp_cli import api
from nlsp_cli.core.stored import KINDS
from nlsp_cli.models import registry
from nlsp_cli.models.base import Fit, Model, Sample, predict
from nlsp_cli.models.linear import LeastSquares, fit_linear
from nlsp_cli.models.out_of_fold import Trial, out_of_fold
from nlsp_cli.models.penalised import fit_ridge


@given(st.lists(st.integers(0, 15), min_size=2, max_size=80), st.booleans(), st.integers(0, 99))
def test_no_split_or_resample_parts_a_group(groups, ordered, seed):
    rows, rng = len(groups), np.random.default_rng(seed)
    sample = Sample(np.zeros((rows, 1)), np.zeros(rows), ordered=ordered, groups=groups)
    for by_row in (
        sample.folds(5, rng),
        sample.hold_out(0.3, rng),
        sample.scattered_hold_out(0.3, rng),
        sample.draw_counts(2, rng),
    ):
        assert pd.Series(by_row).groupby(sample.groups).nunique().max() == 1


def test_ordered_groups_are_held_out_from_the_end(rng):
    sample = Sample(np.zeros((10, 1)), np.zeros(10), ordered=True, groups=list("zzyyxxwwvv"))
    assert sample.hold_out(0.2, rng).tolist() == [False] * 8 + [True] * 2
    assert sample.folds(5, rng).tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]


def test_whole_weights_are_repeated_rows(rng):
    x, y, counts = rng.normal(size=(30, 3)), rng.normal(size=30), rng.integers(4, size=30)
    weighted = Sample(x, y, weights=counts)
    assert np.array_equal(weighted.repeated(rng).targets, y.repeat(counts))
    peer = LinearRegression().fit(x.repeat(counts, axis=0), y.repeat(counts))
    assert predict(fit_linear(weighted).model, x) == pytest.approx(peer.predict(x))


@pytest.mark.parametrize("folds", [None, 25])
def test_weighted_ridge_leaves_out_a_row_with_all_its_weight(folds, rng):
    x, y, weights = rng.normal(size=(25, 3)), rng.normal(size=25), rng.uniform(0.2, 3, 25)
    peer = cross_val_predict(Ridge(2.0), x, y, cv=LeaveOneOut(), params={"sample_weight": weights})
    fit = fit_ridge(Sample(x, y, weights=weights), rng, [2.0], folds, standardize=False)
    assert fit.curve.error[0] == pytest.approx(np.average((peer - y) ** 2, weights=weights))


def test_out_of_fold_predictions_are_scikit_learns(rng):
    sample = Sample(rng.normal(size=(43, 3)), rng.normal(size=43))
    folds = sample.folds(4, rng)
    ours = out_of_fold([Trial(LeastSquares(), sample, folds, (0,))])[0].outputs
    cv = PredefinedSplit(folds)
    peer = cross_val_predict(LinearRegression(), sample.inputs, sample.targets, cv=cv)
    assert ours[:, 0] == pytest.approx(peer)


def test_a_models_result_does_not_depend_on_those_beside_it(rng):
    sample = Sample(rng.normal(size=(40, 2)), rng.normal(size=40))
    folds, networks = sample.folds(2, rng), registry.build("mlp", hidden=2, members=2)
    trial, other = (Trial(networks, sample, folds, (seed,)) for seed in (0, 1))
    assert np.array_equal(out_of_fold([trial])[0].outputs, out_of_fold([other, trial])[1].outputs)


@pytest.mark.parametrize("name", registry.MODELS)
def test_every_model_honours_weights(name, rng):
    x = rng.normal(size=(300, 2))
    trusted = np.arange(300) % 2 == 0
    sample = Sample(x, x[:, 0] + 5 * ~trusted + 0.1 * rng.normal(size=300))
    sample = replace(sample, weights=np.where(trusted, 2, 1e-9))
    model = registry.build(name, hidden=2, members=5).fit_weighted(sample, rng).model
    assert np.abs(predict(model, x) - x[:, 0]).mean() < 0.3


@pytest.fixture
def manuals_model():
    """Runs the example of docs/architecture.md, and takes its entry out again afterwards."""
    page = (Path(__file__).parents[2] / "docs/architecture.md").read_text("utf-8")
    section = page.split("## Adding a model")[1].split("\n## ")[0]
    exec("\n".join(re.findall(r"```python\n(.*?)```", section, re.DOTALL)), {"__name__": __name__})
    yield "neighbours"
    del registry.MODELS["neighbours"], KINDS["neighbours"]


@pytest.fixture
def parabola(rng):
    x = rng.normal(size=600)
    columns = {"x": x, "y": x**2 + 0.3 * rng.normal(size=600)}
    return {"data": pd.DataFrame(columns, pd.date_range("2020", periods=600)), "target": "y"}


def test_the_manuals_model_works_in_every_command(manuals_model, parabola):
    compared = api.compute("compare", models=[manuals_model], **parabola).findings
    assert (compared["best_model"], compared["nonlinear_worth_it"]) == (manuals_model, "yes")
    for command in ("bagging", "boosting", "stacking"):
        run = api.run(command, model=manuals_model, no_figures=True, **parabola)
        assert run.result.findings["test_r2"] > 0.8
        new = api.compute("predict", run=run.folder, data=pd.DataFrame({"x": [1.0]}))
        assert new.tables["predictions"]["predicted"] == pytest.approx([1], abs=0.3)
    averaged = api.compute("timeavg", model=manuals_model, windows=[1, 7], **parabola)
    assert averaged.findings["shortest_gain"] > 0.7
    forecast = api.compute("forecast", models=[manuals_model], **parabola)
    assert any(manuals_model in name for name in forecast.tables["errors"]["model"])


@dataclass(frozen=True)
class Unsavable(Model):
    def fit(self, sample, rng):
        return Fit(self, 0)

    def outputs(self, inputs):
        return inputs[:, :1] ** 2


def test_a_model_that_could_not_be_loaded_is_not_saved(parabola, monkeypatch):
    monkeypatch.setitem(registry.MODELS, "odd", registry.Entry(Unsavable, "not marked as stored"))
    with pytest.raises(api.InputError, match="cannot be saved, as it holds a Unsavable"):
        api.run("bagging", model="odd", members=5, no_figures=True, **parabola)
    assert not list(Path().glob("outputs/*"))
