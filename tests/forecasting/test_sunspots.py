import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from nlsp_cli import api
from nlsp_cli.api import compute
from nlsp_cli.reading.reader import data_path


def daily(start, days, **columns):
    return pd.DataFrame({"date": pd.date_range(start, periods=days), **columns})


def test_the_years_after_1920_change_no_choice(write, rng):
    record = pd.read_csv(data_path("sunspots"))
    changed = record.assign(
        sunspots=record.sunspots.where(record.year <= 1920, rng.normal(0, 300, len(record)))
    )
    first, second = (
        compute("sunspots", data=write(each), train_end=1920, test_end=1979)
        for each in (record, changed)
    )
    assert first.findings["averaged"] == second.findings["averaged"]
    forecasts = [
        pd.DataFrame(r.tables["predictions"]).query("set == 'test'").predicted.iloc[0]
        for r in (first, second)
    ]
    assert forecasts[0] == forecasts[1]


def test_linear_candidates_match_the_reference():
    result = compute("sunspots", models="persistence,linear", lags=9, horizon=30)
    table = pd.DataFrame(result.tables["errors"]).set_index("model")
    # Roots squared back with no correction for their variance score 0.169.
    assert_allclose(
        table.test_error[["persistence", "linear-9", "linear-9-sqrt"]],
        [0.644, 0.217, 0.163],
        atol=1e-3,
    )
    assert_allclose(table.test_error, (35 * table.test_1921_1955 + 24 * table.test_1956_1979) / 59)
    assert str(result.tables["forecast"]["time"][0]) == "2009"
    assert result.tables["forecast"]["low"].min() >= 0


def test_forecast_intervals_of_an_autoregression(write, autoregressive):
    series = autoregressive(6_000, 0.8)
    result = compute(
        "sunspots", data=write(daily("2000", 6_000, y=series)), models="linear", lags=1, horizon=12
    )
    forecast, steps = pd.DataFrame(result.tables["forecast"]), np.arange(1, 13)
    assert_allclose(forecast.predicted, series[-1] * 0.8**steps, atol=0.25)
    assert_allclose(
        forecast.high - forecast.low, 2 * 1.96 * np.sqrt((1 - 0.64**steps) / 0.36), rtol=0.1
    )


def test_a_saved_forecaster_predicts_each_year_from_those_before():
    run = api.run("sunspots", models="linear,hybrid", lags="3,6", no_figures=True)
    made = pd.DataFrame(compute("predict", run=run.folder, data="sunspots").tables["predictions"])
    assert_allclose(made.predicted[6:280], run.result.tables["predictions"]["predicted"])
    assert made.predicted[:3].isna().all()


def test_the_sentence_on_hindsight_is_true_of_its_run():
    agreed = compute("sunspots", models="persistence,linear", lags=9, transform="none")
    assert agreed.findings["hindsight_model"] == agreed.findings["best_single_model"]
    assert "is the best on the test period too" in agreed.answers[1]
    differed = compute("sunspots", models="linear", lags="1:12", choose="best")
    rank = differed.tables["errors"]["model"].index(differed.findings["hindsight_model"]) + 1
    assert rank > 1
    assert f"validation ranked it number {rank}." in differed.answers[1]


def test_a_far_leads_interval_is_not_learnt_from_errors_that_overlap():
    result = compute("sunspots", models="ridge", lags=9, horizon=15)
    last = {name: column[-1] for name, column in result.tables["forecast"].items()}
    error = np.sqrt(result.tables["skill"]["error"][-1])
    assert last["low"] < last["predicted"] - error / 2
    assert last["high"] < last["predicted"] + 4 * error
