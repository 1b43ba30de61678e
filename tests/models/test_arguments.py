"""What the functions on arrays do with arguments that are senseless, or easily misread."""

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

from nlsp_cli import api, estimators
from nlsp_cli.models import registry
from nlsp_cli.models.bagging import Bagging, fit_bagging
from nlsp_cli.models.base import Sample, predict
from nlsp_cli.models.bayesian import fit_bayesian
from nlsp_cli.models.boosting import fit_boosting
from nlsp_cli.models.calibration import Calibrating
from nlsp_cli.models.linear import LeastSquares, fit_linear
from nlsp_cli.models.networks import fit_ensemble
from nlsp_cli.models.penalised import fit_lasso
from nlsp_cli.models.storage import load_model

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 2))
Y = 2 * X[:, 0] + 0.1 * RNG.normal(size=80)
SAMPLE = Sample(X, Y)
FRAME = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": Y})

MISTAKES = {
    "sample must be a Sample": lambda: fit_linear(X),
    "rng must be a generator": lambda: fit_lasso(SAMPLE, 0),
    "rng must be .* a RandomState": lambda: LeastSquares().fit(SAMPLE, np.random.RandomState()),
    "hidden must be .* 0": lambda: fit_ensemble(SAMPLE, 0, 2, RNG),
    "hidden must be .* None": lambda: fit_bayesian(SAMPLE, None, 2, RNG),
    "members must be": lambda: Bagging(LeastSquares(), members=0),
    "member must be": lambda: Bagging(LeastSquares),
    "alpha must be": lambda: fit_ensemble(SAMPLE, 2, 2, RNG, alpha=-1),
    "folds must be": lambda: fit_lasso(SAMPLE, RNG, folds=2.5),
    "learning_rate must be": lambda: fit_boosting(SAMPLE, None, RNG, learning_rate=np.nan),
    "distribution must be": lambda: fit_bayesian(SAMPLE, 2, 2, RNG, distribution="poisson"),
    "Bagging needs": lambda: fit_bagging(Sample(X, Y, groups=np.zeros(80)), 2, 5, RNG),
    "Boosting needs": lambda: fit_boosting(SAMPLE[:1], None, RNG),
    "inputs has masked": lambda: Sample(np.ma.masked_greater(X, 1), Y),
    "inputs must not hold complex": lambda: Sample(X + 1j, Y),
    "inputs has rows of different": lambda: Sample([[1, 2], [3]], [1, 2]),
    "classes must be": lambda: fit_linear(Sample(X, Y, Y)),
    "ordered must be": lambda: fit_linear(Sample(X, Y, ordered="no")),
    "groups must be": lambda: fit_linear(Sample(X, Y, groups=[np.nan, *range(79)])),
    "groups must be all": lambda: fit_linear(Sample(X, Y, groups=[None, *"a" * 79])),
    "weights' sum": lambda: Sample(X, Y, weights=np.full(80, 1e9)).repeated(RNG),
    "Did you mean 'ridge'": lambda: registry.build("rigde"),
    "Did you mean 'hidden'": lambda: registry.build("bnn", hiden=3),
    "A table goes in `data`": lambda: api.compute("ridge", FRAME),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises(api.InputError, match=message):
        MISTAKES[message]()


@pytest.mark.parametrize("name", registry.MODELS)
def test_every_model_can_be_asked_for_its_mean_alone(name, rng):
    model = registry.build(name, hidden=2, members=5, distribution=None)
    shares = Sample(X, Y, weights=np.full(80, 1 / 80))  # which must not count as one row in all
    assert np.abs(predict(model.fit_weighted(shares, rng).model, X) - Y).mean() < 0.3


@pytest.mark.parametrize("name", ["ridge", "bnn"])
def test_a_distribution_checks_its_inputs(name, rng):
    model = Calibrating(registry.build(name, hidden=2, members=2)).fit(SAMPLE, rng).model
    for message, inputs in {"is nan": [[np.nan, 0]], "1 column": X[:, :1], "shape": X[0]}.items():
        with pytest.raises(api.InputError, match=message):
            model.interval(inputs, Y)
    with pytest.raises(ValueError, match="level must be between 0 and 1"):
        model.distribution(X).interval(90)


def test_an_estimator_does_not_look_under_a_mask():
    with pytest.raises(ValueError, match="y has masked values"):
        estimators.RidgeRegressor().fit(X, np.ma.masked_greater(Y, 1))


def test_an_error_in_a_users_estimator_says_whose_it_is():
    with pytest.raises(ValueError, match=r"estimators\['machine'\]"):
        api.compute(
            "compare", data=FRAME, target="y", models="ridge", estimators={"machine": SVC()}
        )


def test_a_saved_model_gives_the_runs_interval_and_coefficients():
    run = api.run("ridge", data=FRAME, target="y", level=0.5, no_figures=True)
    model = load_model(run.folder).model
    table = api.compute("predict", run=run.folder, data=FRAME).tables["predictions"]
    assert model.interval(X, predict(model, X))[0] == pytest.approx(table["low"])
    assert X @ model.coefficients[:, 0] + model.intercept == pytest.approx(table["predicted"])


@pytest.mark.parametrize("dtype", [bool, "boolean"])
def test_a_frames_booleans_are_predictors_or_classes(dtype):
    flag = pd.array(X[:, 1] < X[0, 1] + 0.01, dtype)  # True comes first
    frame = FRAME.assign(b=flag, y=Y + 3 * flag.to_numpy(float))
    table = api.compute("ridge", data=frame, target="y").tables["coefficients"]
    assert dict(zip(table["term"], table["value"]))["b=True"] == pytest.approx(3, abs=0.1)
    classified = api.compute("bagging", data=frame, target="b", model="linear", members=5)
    assert "probability_True" in classified.tables["predictions"]
    daily = frame.set_axis(pd.date_range("2020", periods=80))
    averaged = api.compute("timeavg", data=daily, target="y", windows=[1], hidden=2, members=2)
    assert "Predictors: a, b." in " ".join(averaged.source.lines)


@pytest.mark.parametrize("name", registry.MODELS)
def test_every_model_checks_the_arguments_of_its_fit(name):
    for model in registry.build(name), Calibrating(registry.build(name)):
        with pytest.raises(api.InputError, match="sample must be a Sample"):
            model.fit(X, RNG)
        with pytest.raises(api.InputError, match="rng must be a generator"):
            model.fit(SAMPLE, 0)
