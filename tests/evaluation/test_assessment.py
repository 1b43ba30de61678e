"""Scores beside the baseline, and the sentences that rest on them."""

import numpy as np
import pandas as pd
import pytest

from nlsp_cli import api


@pytest.fixture
def run(write):
    def compute(table, experiment="ridge", **options):
        return api.compute(experiment, data=write(table), target="y", **options)

    return compute


def test_the_baseline_is_the_mean_of_the_training_rows(run, rng):
    x = rng.normal(size=200)
    result = run({"x": x, "y": x + rng.normal(size=200)})
    rows = pd.DataFrame(result.tables["predictions"])
    train, test = (rows[rows.set == name] for name in ("train", "test"))
    to_beat = np.mean((test.observed - train.observed.mean()) ** 2)
    errors = pd.DataFrame(result.tables["errors"]).set_index("model")
    assert errors.index[-1] == "baseline" and result.findings["baseline"] == "mean"
    assert errors.test_error["baseline"] == pytest.approx(to_beat)
    assert errors.skill.tolist() == pytest.approx(1 - errors.test_error / to_beat)
    assert result.findings["skill"] == errors.skill["ridge"]
    assert errors.crps["ridge"] < errors.crps["baseline"]
    assert train.row.is_monotonic_increasing


def test_noise_is_said_to_beat_nothing(run, rng):
    tables = (pd.DataFrame(rng.normal(size=(100, 4)), columns=[*"abcy"]) for _ in range(30))
    results = [run(table) for table in tables]
    silent = [r for r in results if r.answers[0].startswith("Nothing beats the mean")]
    assert len(silent) >= 27
    assert not any("relies on" in " ".join(r.answers) for r in silent)


def test_the_seasons_are_not_credited_to_the_model(run, rng):
    days = np.arange(1_500)
    x, y = 3 * np.sin(2 * np.pi * days / 365.25) + rng.normal(size=(2, 1_500))
    result = run({"date": np.datetime64("2001-01-01") + days, "x": x, "y": y})
    assert result.findings["test_r2"] > 0.5 and result.findings["skill"] < 0
    assert result.findings["baseline"] == "climatology"
    assert result.answers[0].startswith("Nothing beats climatology")


def test_two_rows_name_no_winner(run, rng):
    x = rng.normal(size=10)
    answers = run({"x": x, "y": 5 * x + 0.1 * rng.normal(size=10)}).answers
    assert answers[0].startswith("Too few rows are held out")
    assert "better" not in " ".join(answers)


def test_an_absent_class_gives_no_rate_of_error(run, rng):
    x = rng.normal(size=100)
    table = {"x": x, "y": np.where(np.arange(100) % 20 == 1, "rare", "usual")}
    table["train"] = (table["y"] == "rare") | (np.arange(100) < 70)
    answers = run(table, "bagging", split_column="train", members=5).answers
    assert "hold only the class usual" in answers[0]
    assert "misclassifies" not in " ".join(answers)


def test_the_rival_of_a_classifier_is_logistic(run, rng):
    kind = rng.integers(3, size=600)
    table = {"x": 4 * kind + rng.normal(size=600), "y": np.array([*"abc"])[kind]}
    result = run(table, "bagging", members=10)
    assert result.findings["linear_test_error"] < 0.07
    assert "the difference could be chance" in result.answers[1]
    assert result.findings["baseline"] == "majority"
    assert result.tables["errors"]["brier"][-1] == pytest.approx(1 / 3, abs=0.01)


@pytest.mark.parametrize("experiment", ["ridge", "bagging", "bnn", "ensemble", "stacking"])
def test_a_predictor_that_is_constant_in_training_is_ignored(run, rng, experiment):
    x, train = rng.normal(size=200), np.arange(200) < 150
    table = {"x": x, "z": 100.0 * ~train, "y": x + 0.2 * rng.normal(size=200), "train": train}
    result = run(table, experiment, split_column="train")
    assert result.findings["test_r2"] > 0.92
    assert "constant in training: z" in " ".join(result.source.warnings)


@pytest.mark.parametrize(("command", "options"), [("ridge", {}), ("compare", {"models": "ridge"})])
def test_predictors_that_add_to_climatology_are_credited(run, rng, command, options):
    days, x = np.arange(1500), rng.normal(size=1500)
    table = {"date": np.datetime64("2000-01-01") + days, "x": x}
    seasonal = 4 * np.sin(2 * np.pi * days / 365.25) + rng.normal(size=1500)
    first, second = run(table | {"y": seasonal + x}, command, **options).answers[:2]
    assert first.startswith("Nothing beats") and second.startswith("The predictors do add")
    assert 0.4 < float(second.split("a skill of ")[1][:4]) < 0.6
    assert "do add" not in run(table | {"y": seasonal}, command, **options).answers[1]


def test_one_far_out_row_is_no_curvature_and_hides_in_no_skill(run, rng):
    a, b, noise = rng.normal(size=(3, 200))
    table = {"a": np.r_[37.3, a[1:]], "b": b, "y": a + b / 2 + noise}
    result = run(table, "compare", models="bnn")
    assert result.findings["nonlinear_worth_it"] != "yes"
    assert f"a skill of {result.findings['skill']:.2f}, or " in result.answers[0]


def test_unrelated_random_walks_seldom_have_skill(run, rng):
    dates = np.datetime64("2000-01-01") + np.arange(300)
    tables = (dict(zip("aby", rng.normal(size=(3, 300)).cumsum(axis=1))) for _ in range(30))
    firsts = [run(table | {"date": dates}, "ridge").answers[0] for table in tables]
    assert sum(first.startswith(("On ", "Only")) for first in firsts) <= 3
    assert any("errors drift" in first for first in firsts)


def test_probabilities_are_praised_only_beyond_chance(run, rng):
    x, draw = rng.normal(size=3000), rng.random(3000)
    for chance, praised in ((np.where(x > 0.7, 0.35, 0.01), True), (0.1, False)):
        answers = run({"x": x, "y": np.where(draw < chance, "rare", "usual")}, "bnn").answers
        assert answers[0].startswith("Nothing beats the commonest class")
        assert ("Brier" in answers[1]) == praised
