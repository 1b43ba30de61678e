import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from nlsp_cli import catalog
from nlsp_cli.api import InputError, compute


def daily(start, days, **columns):
    return pd.DataFrame({"date": pd.date_range(start, periods=days), **columns})


@pytest.mark.parametrize("autocorrelation", [0, 0.8])
def test_time_averaging_meets_its_theory(autocorrelation):
    table = pd.DataFrame(
        compute("timeavg", autocorrelation=autocorrelation, level=0.999).tables["errors"]
    )
    assert table.gain_theory.between(table.gain_low, table.gain_high).all()


def test_visibility_at_jfk_matches_the_reference():
    result = compute("timeavg", config=catalog.CONFIGS / "timeavg-jfk.yaml")
    table = pd.DataFrame(result.tables["errors"])
    assert (result.findings["verdict"], result.findings["beats_baseline"]) == ("fades", "yes")
    assert_allclose(table.linear_r2, [0.405, 0.594, 0.578], atol=0.003)
    assert pd.Series([0.230, 0.152, -0.058]).between(table.gain_low, table.gain_high).all()


def test_incomplete_windows_are_left_out_and_counted(write, rng):
    frame = daily("2001-01-10", 1_000, x=rng.normal(size=1_000), y=rng.normal(size=1_000)).drop(
        index=100
    )
    table = compute(
        "timeavg", data=write(frame), target="y", windows="10,week,month", members=1
    ).tables["errors"]
    weeks, months = frame.resample("W", on="date").size(), frame.resample("MS", on="date").size()
    assert table["samples"] == [
        (weeks == 7).sum(),
        99,
        (months == months.index.days_in_month).sum(),
    ]
    assert table["incomplete"] == [3, 1, 3]


def test_a_target_that_averages_to_a_constant_is_refused(write, rng):
    data = write(daily("2000", 100, x=rng.normal(size=100), y=[1, -1] * 50))
    with pytest.raises(InputError, match="`windows` 2"):
        compute("timeavg", data=data, target="y", windows="1,2")


def test_deseasonalizing_removes_a_shared_cycle(write, rng):
    cycle = 5 * np.sin(2 * np.pi * np.arange(2_000) / 365.25)
    data = write(
        daily("2000", 2_000, x=cycle + rng.normal(size=2_000), y=cycle + rng.normal(size=2_000))
    )
    raw, anomalies = (
        compute("timeavg", data=data, target="y", windows=7, members=1, deseasonalize=flag).tables[
            "errors"
        ]["linear_r2"][0]
        for flag in (False, True)
    )
    assert raw > 0.9
    assert abs(anomalies) < 0.05


@pytest.mark.parametrize(
    ("period", "rule"), [("year", "YS"), ("season", "QS-DEC"), ("month", "MS")]
)
def test_indices_agree_with_pandas(period, rule, write, rng):
    frame = daily("2001-01-01", 820, t=rng.normal(size=820))  # ends on 31 March
    result = compute("extremes", data=write(frame), period=period, statistics="p10,max")
    table, groups = pd.DataFrame(result.tables["indices"]), frame.resample(rule, on="date").t
    whole = groups.size() >= {"year": 365, "season": 90, "month": 28}[period]
    assert_allclose(table.value[::2], groups.quantile(0.1).where(whole))
    assert_allclose(table.value[1::2], groups.max().where(whole))
    assert table["count"][::2].tolist() == groups.size().tolist()
    assert table.period[0] == {"year": "2001", "season": "2001-DJF", "month": "2001-01"}[period]


def test_extremes_of_the_notes_series_keep_little_more_than_means():
    table = pd.DataFrame(
        compute("extremes", data="quadratic", period="month", statistics="p90,max").tables["errors"]
    )
    assert pd.Series([0.020, 0.025, 0.034]).between(table.gain_low, table.gain_high).all()


@pytest.mark.parametrize(
    ("experiment", "settings", "message"),
    [
        ("timeavg", {"data": "seattle-weather", "windows": "1,365"}, "at most 73 steps"),
        ("timeavg", {"data": "seattle-weather", "windows": "hour"}, "shorter than"),
        ("timeavg", {"data": "diabetes"}, "`time`"),
        ("timeavg", {"windows": "fortnight"}, "`windows`"),
        ("extremes", {"statistics": "p101"}, "`statistics`"),
        ("extremes", {"period": "year", "target": "wind"}, "shorter `period`"),
        ("sunspots", {"lags": 250}, "or fewer"),
        (
            "sunspots",
            {"data": "seattle-weather", "target": "temp_min", "transform": "sqrt"},
            "negative",
        ),
    ],
)
def test_mistakes_say_what_would_work(experiment, settings, message):
    with pytest.raises(InputError, match=message):
        compute(experiment, **settings)
