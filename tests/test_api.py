"""DataFrames, users' own estimators, notebooks, and the checks on arrays."""

import json

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression

from nlsp_cli import api
from nlsp_cli.models.bagging import fit_bagging
from nlsp_cli.models.base import Sample, predict
from nlsp_cli.models.bayesian import fit_bayesian, fit_evidence
from nlsp_cli.models.boosting import fit_boosting
from nlsp_cli.models.linear import fit_linear
from nlsp_cli.models.networks import fit_ensemble
from nlsp_cli.models.penalised import fit_lasso, fit_ridge, fit_stepwise
from nlsp_cli.models.stacking import fit_stacking


@pytest.fixture
def frame(rng):
    x = rng.normal(size=(200, 2))
    columns = {"a": x[:, 0], "b": x[:, 1], "y": x[:, 0] ** 2 + x[:, 1] + 0.3 * rng.normal(size=200)}
    return pd.DataFrame(columns, pd.date_range("2020-01-01", periods=200, name="date"))


def test_a_frame_gives_what_its_file_gives_and_is_left_alone(frame):
    frame.iloc[5, 0] = np.nan
    frame.to_csv("table.csv")
    before = frame.copy()
    from_frame, from_file = (
        pd.DataFrame(api.compute("ridge", data=data, target="y").tables["errors"])
        for data in (frame, "table.csv")
    )
    pd.testing.assert_frame_equal(from_frame, from_file)
    pd.testing.assert_frame_equal(frame, before)


def test_a_run_on_a_frame_predicts_and_repeats(frame):
    run = api.run("ridge", data=frame, target="y", no_figures=True)
    assert api.compute("predict", run=run.folder, data=frame.head(3)).findings["predicted"] == 3
    config = run.folder / "config.yaml"
    again = api.run("ridge", config, data=frame)
    assert again.result.findings == run.result.findings
    other = api.run("ridge", config, data=frame + 1)
    checksums = [each.summary["provenance"]["data_checksum"] for each in (run, again, other)]
    assert checksums[0] == checksums[1] != checksums[2]
    with pytest.raises(api.InputError, match="DataFrame"):
        api.compute("ridge", config)


def test_an_array_is_no_table():
    with pytest.raises(api.InputError, match="DataFrame"):
        api.compute("ridge", data=np.ones((9, 3)))


def test_a_users_estimator_meets_the_same_folds(frame):
    forest = RandomForestRegressor(20)
    settings = {"data": frame, "target": "y", "models": ["linear"]}
    settings["estimators"] = {"theirs": LinearRegression(), "forest": forest}
    result = api.compute("compare", **settings)
    assert result.tables["folds"]["theirs"] == pytest.approx(result.tables["folds"]["linear"])
    assert result.findings["best_model"] == "forest"
    assert not hasattr(forest, "estimators_")
    run = api.run("compare", **settings, no_figures=True)
    assert run.result.findings == result.findings  # the forest's seed follows the run's
    assert api.compute("predict", run=run.folder, data=frame).findings["predicted"] == 200


def test_a_users_classifier_is_compared_and_refused_for_values(frame):
    forest = {"models": ["linear"], "estimators": {"forest": RandomForestClassifier(20)}}
    classes = frame.assign(y=np.where(frame.a.abs() > 0.7, "far", "near"))
    result = api.compute("compare", data=classes, target="y", **forest)
    assert result.findings["best_model"] == "forest"
    with pytest.raises(api.InputError, match="is a classifier"):
        api.compute("compare", data=frame, target="y", **forest)


def test_errors_name_arguments_and_not_flags(frame, nlsp):
    with pytest.raises(api.InputError, match="test_fraction") as raised:
        api.compute("ridge", data=frame, target="y", test_fraction=2)
    assert "--" not in str(raised.value)
    assert "--test-fraction" in nlsp("ridge", "--test-fraction", 2, status=2).stderr


def test_a_notebook_shows_answers_table_and_figures(frame):
    frame.rename(columns={"y": "<b>y"}).to_csv("table.csv")
    cells = [
        "from nlsp_cli import api\nresult = api.compute('ridge', data='table.csv', target='<b>y')",
        "result",
        "result.figures['path']",
        "type(result.figures['path'].draw()).__module__",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(c) for c in cells])
    NotebookClient(notebook, timeout=120).execute()
    whole, figure, drawn = (cell.outputs[-1].data for cell in notebook.cells[1:])
    page = whole["text/html"]
    assert all(part in page for part in ("held-out rows", "test_error", "data:image/png", "&lt;b"))
    assert "<b>y" not in page
    assert figure["image/png"].startswith("iVBOR")
    assert "matplotlib.figure" in json.dumps(drawn)


FITS = {
    "linear": lambda sample, rng: fit_linear(sample),
    "stepwise": lambda sample, rng: fit_stepwise(sample),
    "ridge": fit_ridge,
    "lasso": fit_lasso,
    "ensemble": lambda sample, rng: fit_ensemble(sample, 2, 2, rng),
    "evidence": lambda sample, rng: fit_evidence(sample, 2, 2, rng),
    "bayesian": lambda sample, rng: fit_bayesian(sample, 2, 2, rng),
    "bagging": lambda sample, rng: fit_bagging(sample, 2, 2, rng),
    "stacking": lambda sample, rng: fit_stacking(sample, 2, 2, rng),
    "boosting": lambda sample, rng: fit_boosting(sample, 2, rng, rounds=2),
    "stumps": lambda sample, rng: fit_boosting(sample, None, rng, rounds=2),
}


@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
def test_every_function_checks_its_arrays(fit, frame, rng):
    x, y = frame[["a", "b"]].to_numpy(), frame.y.to_numpy()
    holed = x.copy()
    holed[7, 1] = np.nan
    mistakes = {
        r"inputs\[7, 1\] is nan": Sample(holed, y),
        r"targets\[7\] is nan": Sample(x, holed[:, 1]),
        "inputs must have the shape": Sample(x[:, 0], y),
        "there are 199 targets": Sample(x, y[1:]),
        "classes": Sample(x, y, classes=2),
    }
    for message, sample in mistakes.items():
        with pytest.raises(api.InputError, match=message):
            fit(sample, rng)

    model = fit(Sample(frame[["a", "b"]], frame.y), rng).model
    assert predict(model, frame[["a", "b"]]).shape == (200,)
    for message, inputs in {"is nan": holed, "1 column": x[:, :1], "shape": x[0]}.items():
        with pytest.raises(api.InputError, match=message):
            predict(model, inputs)
