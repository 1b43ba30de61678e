"""Forecasts' chances, quantiles and bounds, beside what followed."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import distributions
from nlsp_cli import api


@pytest.mark.parametrize("kind", ["lognormal", "intermittent"])
@pytest.mark.parametrize("command", ["forecast", "ridge"])
def test_sixty_skewed_values_give_the_right_chances_and_median(command, kind, rng):
    found = distributions.outcomes(
        distributions.simulated(kind, 3_000, rng), command, 60, 40
    ).mean()
    assert found.stated == pytest.approx(found.happened, abs=0.05)
    assert found.under_median < 0.56 and found.at_or_under > 0.44


def test_an_hour_that_is_always_dark_is_forecast_as_nothing(rng):
    times = pd.date_range("2020-03-01", periods=24 * 40, freq="h")
    sun = np.maximum(np.sin((times.hour - 6) / 12 * np.pi), 0) * rng.uniform(0, 60, len(times))
    data = pd.DataFrame({"time": times, "sun": np.round(sun)})
    settings = {"models": "ridge", "transform": "sqrt", "threshold": 0, "horizon": 13}
    made = pd.DataFrame(api.compute("forecast", data=data, **settings).tables["forecast"])
    assert not made.loc[0, ["predicted", "low", "high", "probability"]].any()
    assert made.predicted[12] == pytest.approx(30, abs=8)


def test_a_dark_hour_that_has_had_sun_is_not_closed_again_by_one_cloudy_morning(rng):
    times = pd.date_range("2020-03-01", periods=24 * 40, freq="h")
    sun = np.maximum(np.sin((times.hour - 6) / 12 * np.pi), 0) * rng.uniform(0, 60, len(times))
    data = pd.DataFrame({"time": times, "sun": np.round(sun)})
    run = api.run("forecast", data=data, models="ridge", horizon=7, no_figures=True)
    data.loc[(times.hour == 6) & (times.day < 9) & (times.month == 4), "sun"] = 5
    later = api.compute("predict", run=run.folder, data=data, horizon=7).tables["forecast"]
    assert later["high"][5] == 0 < later["high"][6]


def test_intervals_that_a_new_regime_escapes_bring_a_warning_here_and_in_predict(write, rng):
    values = rng.standard_normal(200) * np.where(np.arange(200) < 160, 1, 5)
    for rows, warned in (150, False), (200, True):
        data = write({"value": values[:rows]})
        run = api.run("forecast", data=data, models="climatology", no_figures=True)
        for result in (
            api.compute("forecast", data=data),
            api.compute("predict", run=run.folder, data=data),
        ):
            assert any("too narrow" in warning for warning in result.warnings) == warned


def test_dry_days_a_hair_below_zero_are_dry(rng):
    rain = np.maximum(rng.standard_normal(200), 0) ** 2
    frames = (pd.DataFrame({"rain": each}) for each in (rain, np.where(rain, rain, -1.7e-15)))
    clean, packed = (api.compute("forecast", data=each, threshold=0).tables for each in frames)
    assert packed["forecast"]["probability"] == pytest.approx(clean["forecast"]["probability"])


def test_bounds_and_thresholds_hold_in_the_run_and_in_predict(write, rng):
    rising = 100 - 60 * 0.97 ** np.arange(80) * rng.uniform(0.8, 1, 80)
    data = write({"year": 1900 + np.arange(80), "share": rising})
    asked = {"threshold": "95,100", "quantiles": 0.999, "horizon": 40}
    run = api.run("forecast", data=data, bounds="0:100", no_figures=True, **asked)
    again = api.compute("predict", run=run.folder, data=data, horizon=40).tables["forecast"]
    for table in pd.read_csv(run.folder / "forecast.csv"), pd.DataFrame(again):
        assert table[["predicted", "high", "q0.999"]].to_numpy().max() == 100
        assert table.probability_95.any() and not table.probability_100.any()
    assert {"brier_95", "climatology_brier_100"} < set(pd.read_csv(run.folder / "skill.csv"))
    with pytest.raises(api.InputError, match="leaves out"):
        api.compute("forecast", data=data, bounds=":90")


def daily(values):
    return pd.DataFrame({"date": pd.date_range("2020-01-06", periods=len(values)), "y": values})


def test_the_noise_of_a_short_record_of_rain_follows_no_week(rng):
    rain = daily((rng.random(90) < 0.4) * rng.gamma(0.8, 6, 90))
    assert api.compute("forecast", data=rain).model.model.refitted.periods == ()


def test_a_day_that_was_always_closed_is_forecast_once_it_has_opened(rng):
    days = np.arange(200)
    sales = np.where((days % 7 == 6) & (days < 140), 0, rng.normal(100, 10, 200))
    run = api.run("forecast", data=daily(sales[:140]), models="persistence", no_figures=True)
    closed, opened = (
        api.compute("predict", run=run.folder, data=daily(sales[:end]), horizon=1).tables[
            "forecast"
        ]
        for end in (139, 195)
    )
    assert closed["predicted"][0] == 0 and opened["predicted"][0] > 50
