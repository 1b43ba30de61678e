"""What compare, timeavg and extremes conclude, on tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmarks import calibration
from benchmarks.null_tables import STRUCTURES, null_table
from nlsp_cli import api
from nlsp_cli.api import InputError, compute
from nlsp_cli.datasets.time.windowed import Relation, Windowed
from nlsp_cli.evaluation.gain import Losses

QUICK = {"members": 2, "hidden": 3}


def daily(days, **columns):
    return pd.DataFrame({"date": pd.date_range("2000-01-01", periods=days), **columns})


def table_of(result, name="errors"):
    table = pd.DataFrame(result.tables[name])
    return table.set_index(table.columns[0])


@pytest.mark.parametrize("structure", STRUCTURES)
def test_a_line_is_seldom_called_nonlinear(structure):
    fired = [calibration.compare_fires(structure, seed, models="bnn", **QUICK) for seed in range(6)]
    fired += [
        calibration.timeavg_fires(structure, seed, windows="1,30", **QUICK) for seed in (0, 1)
    ]
    fired += [calibration.extremes_fires(structure, seed, **QUICK) for seed in (0, 1)]
    assert sum(fired) <= 1


@pytest.mark.parametrize("structure", STRUCTURES)
def test_unrelated_predictors_seldom_show_skill_or_false_trends(structure):
    fired = [calibration.skill_fires(structure, seed, models="bnn", **QUICK) for seed in range(6)]
    fired += [calibration.trend_fires(structure, seed) for seed in range(6)]
    assert sum(fired) <= 2


def test_compare_finds_a_parabola_in_100_rows():
    assert sum(calibration.parabola_is_found(seed, models="bnn") for seed in range(15)) >= 11


def test_on_noise_the_first_sentence_is_that_nothing_beats_the_mean(write, rng):
    data = write(null_table("independent", rng, rows=48, slopes=(0,) * 12))
    result = compute("compare", data=data, target="y", models="bnn", **QUICK)
    table = table_of(result)
    assert result.answers[0].startswith("Nothing beats the baseline, the mean")
    assert result.findings["nonlinear_worth_it"] == "no"
    assert table.index.tolist() == ["linear", "bnn", "ridge", "baseline"]
    assert_allclose(table.skill, 1 - table.test_error / table.test_error["baseline"])
    assert not any("relies on" in sentence for sentence in result.answers)


def test_the_seasons_are_credited_to_climatology(write, rng):
    cycle = 3 * np.sin(2 * np.pi * np.arange(1_500) / 365.25)
    noise = rng.normal(size=(2, 1_500))
    data = write(daily(1_500, x=cycle + noise[0], y=cycle + noise[1]))
    result = compute("compare", data=data, target="y", models="linear")
    assert table_of(result).test_r2["linear"] > 0.6
    assert result.findings["baseline"] == "climatology"
    assert result.answers[0].startswith("Nothing beats")


def test_classes_in_a_row_need_no_network(write, rng):
    classes = rng.integers(3, size=300)
    data = write({"x": 4 * classes + rng.normal(size=300), "c": np.array(list("abc"))[classes]})
    result = compute("compare", data=data, target="c", models="mlp", **QUICK)
    assert table_of(result).test_error["linear"] < 0.07
    assert table_of(result).brier["linear"] < 0.05
    assert result.findings["nonlinear_worth_it"] != "yes"


def test_a_rare_class_that_is_never_predicted_is_said(write, rng):
    x = rng.uniform(-1, 1, 1_500)
    rare = rng.random(1_500) < 0.16 * (x > 0)
    data = write({"x": x, "c": np.where(rare, "yes", "no")})
    said = " ".join(compute("compare", data=data, target="c", models="linear").answers)
    assert said.startswith("Nothing beats the baseline, the commonest class")
    assert "No row is given the class yes" in said
    assert "The probabilities of linear do beat" in said


def test_the_saved_model_has_intervals_and_crps_meets_its_closed_form(write, rng):
    old, new = (null_table("independent", rng, rows=rows) for rows in (1_000, 2_000))
    run = api.run(
        "compare", data=write(old), target="y", models="ridge", level=0.8, no_figures=True
    )
    made = pd.DataFrame(compute("predict", run=run.folder, data=write(new)).tables["predictions"])
    assert 0.75 < new.y.between(made.low, made.high).mean() < 0.85
    crps = table_of(run.result).crps
    assert_allclose(crps[["linear", "baseline"]], np.array([1, 1.5]) / np.sqrt(np.pi), rtol=0.07)
    assert run.result.tables["importance"]["predictor"] == ["x1", "x2", "x3"]


def test_importance_is_not_measured_on_rows_that_the_model_saw(write, rng):
    data = write(null_table("independent", rng, rows=60, slopes=(0,) * 30))
    importance = compute("compare", data=data, target="y", models="linear").tables["importance"]
    assert min(importance["importance"]) < -0.01  # on its own rows, least squares needs them all


def test_importance_on_a_small_table_uses_every_row(write, rng):
    data = write(null_table("independent", rng, rows=300))
    table = table_of(compute("compare", data=data, target="y", models="linear"), "importance")
    # The rise x² + 2xε has a variance of 6, so 300 rows reach 0.28 to each side, and 75 reach 0.56.
    assert table.high["x1"] - table.importance["x1"] < 0.4


def test_timeavg_finds_nothing_in_noise(write, rng):
    data = write(null_table("independent", rng, 1_461, "D", (0,) * 5, dated=True))
    result = compute("timeavg", data=data, target="y", windows="month", **QUICK)
    assert result.findings["verdict"] == "none"
    assert result.answers[0].startswith("Nothing beats the baseline")


def test_few_windows_face_a_penalised_line(write, rng):
    data = write(null_table("independent", rng, 900, "D", (0,) * 15, dated=True))
    table = table_of(compute("timeavg", data=data, target="y", windows=30, **QUICK))
    assert table.linear_r2.iloc[0] > -0.6


@pytest.mark.parametrize(
    ("verdict", "spell", "blur", "noise"),
    [("fades", 1, 0, 0.5), ("persists", 30, 0, 0.1), ("emerges", 30, 6, 3)],
)
def test_timeavg_says_what_becomes_of_a_parabola(verdict, spell, blur, noise, write, rng):
    x = rng.uniform(-3, 3, 6_000 // spell).repeat(spell)
    jitter = rng.normal(size=(2, 6_000))
    # The blur averages to exactly 0 over a window, and hides the parabola from single days.
    blurred = x + blur * (rng.uniform(1, 9, 3_000).repeat(2) * np.tile([1, -1], 3_000))
    data = write(daily(6_000, x=blurred, y=x**2 + noise * jitter[1]))
    result = compute("timeavg", data=data, target="y", windows="1,30", **QUICK)
    assert result.findings["verdict"] == verdict


def test_a_linear_model_shows_no_nonlinearity():
    result = compute("timeavg", days=3_000, model="lasso")
    assert result.findings["verdict"] == "none"
    assert compute("timeavg", days=3_000, model="mlp", **QUICK).findings["verdict"] == "fades"


def test_the_control_does_not_depend_on_the_first_day(write, rng):
    x = rng.normal(size=1_300)
    frame = daily(1_300, x=x, y=x + x**2 + 2 * rng.normal(size=1_300))
    controls = [
        compute("timeavg", data=write(frame[late:]), target="y", windows=8, **QUICK).tables[
            "errors"
        ]["control_gain"][0]
        for late in (0, 3, 7)
    ]
    assert np.ptp(controls) < 0.02


def test_a_start_whose_line_runs_wild_is_left_out_of_the_control():
    tame, wild = (Losses(np.ones(9), np.full(9, loss), np.ones(9), 1.0) for loss in (0.8, 50))
    assert_allclose(Losses.averaged([tame, wild, tame]).linear, 0.8)


def test_the_seasonal_cycle_is_fitted_without_the_held_out_windows():
    record = Relation.notes_series(1_500, 0, 0.5, seed=0)
    held = np.arange(50) >= 40
    changed = Relation(record.names, record.values.copy(), record.calendar)
    changed.values[1_200:] += 100

    def training_rows(relation):
        cut, terms = Windowed.of(relation, "30", 1), relation.seasonal_terms()
        samples = [study.rows(held)[~held] for study in (cut.means(terms), *cut.thinned(terms))]
        return [np.column_stack([sample.inputs, sample.targets]) for sample in samples]

    assert_allclose(training_rows(record), training_rows(changed))


def test_the_scatter_plots_show_the_line_and_the_parabola():
    _, line, curve = compute("timeavg", days=3_000).figures["averages"].panels[0].marks
    assert_allclose(curve.y, curve.x + curve.x**2, atol=0.15)
    assert_allclose(line.y, 1 + line.x, atol=0.5)


def test_sums_and_counts_agree_with_pandas(write, rng):
    frame = daily(1_096, t=rng.integers(-5, 6, 1_096))
    result = compute("extremes", data=write(frame), statistics="sum,above:2,below:-1.5")
    years = frame.groupby(frame.date.dt.year).t
    expected = [
        years.sum(),
        years.agg(lambda t: (t > 2).sum()),
        years.agg(lambda t: (t < -1.5).sum()),
    ]
    assert_allclose(result.tables["indices"]["value"], np.column_stack(expected).ravel())


@pytest.mark.parametrize("statistic", ["above", "above:", "above:nan", "below:1e999", "sum:3"])
def test_a_count_needs_a_threshold(statistic):
    with pytest.raises(InputError, match="above:25"):
        compute("extremes", statistics=statistic)


@pytest.mark.parametrize("period", ["year", "season", "month"])
def test_trends_are_per_year(period, write, rng):
    years = np.arange(5_479) / 365.25
    values = 0.2 * years + 8 * np.cos(2 * np.pi * years) + rng.normal(size=5_479)
    result = compute(
        "extremes", data=write(daily(5_479, t=values)), period=period, statistics="mean"
    )
    trends = table_of(result, "trends")
    assert trends.columns.tolist() == ["statistic", "slope", "low", "high"]
    assert_allclose(trends.slope, 0.2, atol=0.01)
    assert result.findings["clear_trends"] == 1


def test_a_few_years_get_a_slope_but_no_claim(write, rng):
    data = write(daily(1_461, t=np.arange(1_461) / 365.25 + rng.normal(size=1_461)))
    result = compute("extremes", data=data, period="month", statistics="mean")
    assert result.tables["trends"]["low"][0] > 0.8
    assert result.findings["clear_trends"] == 0


def test_many_indices_of_noise_show_no_clear_trend(write, rng):
    columns = {f"c{n}": rng.normal(size=720) for n in range(40)}
    data = write({"date": pd.date_range("1950", periods=720, freq="MS"), **columns})
    result = compute("extremes", data=data, statistics="min,max,mean")
    trends = table_of(result, "trends")
    assert ((trends.low > 0) | (trends.high < 0)).any()
    assert result.answers[0].startswith("No trend is clear")


def test_fort_collins_has_fewer_frosts_than_it_had():
    result = compute("extremes", data="fort-collins", columns="temp_min", statistics="below:32")
    assert result.findings["periods"] == 100
    assert result.tables["trends"]["high"][0] < 0


def test_extremes_that_are_more_nonlinear_than_means_are_named(write, rng):
    frame = daily(5_844, x=rng.uniform(-2, 2, 5_844))
    month = frame.date.dt.to_period("M")
    frame["x"] = frame.groupby(month).x.transform("first")
    frame["y"] = frame.x + (1 + frame.x**2) * rng.normal(size=5_844)
    result = compute(
        "extremes", data=write(frame), target="y", period="month", statistics="max", **QUICK
    )
    assert result.findings["more_than_mean"] == "max"


def test_a_long_table_goes_without_the_costly_models_unless_they_are_named(monkeypatch):
    monkeypatch.setattr("nlsp_cli.experiments.compare.LONG_TABLE", 40)
    usual = compute("compare", data="el-nino", folds=2, **QUICK)
    assert {"bnn", "gp", "committee"} & set(usual.tables["errors"]["model"]) == {"bnn"}
    assert any("Not tried" in answer and "gp, committee" in answer for answer in usual.answers)
    named = compute("compare", data="el-nino", folds=2, models="gp")
    assert "gp" in named.tables["errors"]["model"]


@pytest.mark.parametrize(
    ("command", "settings"),
    [("ensemble", {"hidden": "2,3"}), ("stacking", {}), ("bnn", {"hidden": "2,3", "ard": True})],
)
def test_no_skill_is_the_first_sentence_of_every_command(command, settings, rng):
    noise = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b", "y"])
    result = compute(command, data=noise, target="y", **(QUICK | settings))
    assert result.answers[0].startswith("Nothing beats")


def test_a_mistyped_model_gets_a_plain_question():
    with pytest.raises(InputError, match=r"Did you mean 'bnn'\?$"):
        compute("compare", models="bnm")
