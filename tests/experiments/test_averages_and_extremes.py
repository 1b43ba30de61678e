"""What timeavg and extremes conclude, on records whose truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmarks.null_tables import null_table
from nlsp_cli.api import InputError, compute
from nlsp_cli.datasets.time.windowed import Relation, Windowed
from tests.experiments.frames import QUICK, daily, table_of


def test_timeavg_finds_nothing_in_noise(write, rng):
    data = write(null_table("independent", rng, 1_461, "D", (0,) * 5, dated=True))
    result = compute("timeavg", data=data, target="y", windows="month", **QUICK)
    assert result.findings["verdict"] == "none"
    assert result.findings["beats_baseline"] == "not shown"  # 48 months cannot rule skill out
    assert result.answers[0].startswith("Skill over the mean is not shown")
    daily_result = compute("timeavg", data=data, target="y", windows=1, **QUICK)
    assert daily_result.findings["beats_baseline"] == "no"
    assert daily_result.answers[0].startswith("Nothing beats the mean")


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


def test_too_few_periods_stop_a_test_that_was_asked_for_and_not_the_indices(write, rng):
    data = write(daily(400, x=rng.normal(size=400), y=rng.normal(size=400)))
    for command, flags in (("timeavg", {"windows": "month"}), ("extremes", {"period": "month"})):
        with pytest.raises(InputError, match="needs 20 complete periods, and the record has 13"):
            compute(command, data=data, target="y", **flags)
    assert compute("extremes", data=data, period="month").findings["periods"] == 14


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


def test_the_seasonal_cycle_is_fitted_without_the_held_out_windows():
    record = Relation.notes_series(1_500, 0, 0.5, seed=0).deseasonalized()
    record.values[:] += np.sin(np.arange(1_500) * 2 * np.pi / 365.25)[:, None]
    changed = replace(record, values=record.values + 100 * (np.arange(1_500) >= 1_200)[:, None])
    training = Windowed.of(record, "30", 1).steps_of(np.arange(50) < 40)
    assert_allclose(record.prepared(training)[:1_200], changed.prepared(training)[:1_200])
    assert record.prepared(training)[:, 0].var() < record.values[:, 0].var() - 0.4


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


def test_a_step_is_named_with_its_year(write, rng):
    years = pd.date_range("1940", periods=80, freq="YS")
    data = write({"date": years, "t": 3.0 * (years.year >= 1985) + 0.5 * rng.normal(size=80)})
    result = compute("extremes", data=data, statistics="mean")
    assert result.findings["better_steps"] == 1
    assert "A step fits better than a line" in result.leading[1]
    assert "from 1985" in result.leading[1]


@pytest.mark.parametrize(("slope", "verdict"), [(0, "not shown"), (1, "yes")])
def test_extremes_puts_a_lack_of_skill_before_a_trend(slope, verdict, write, rng):
    x, y, other = rng.normal(size=(3, 60))
    dates = pd.date_range("1950", periods=60, freq="YS")
    table = {"date": dates, "other": other + np.arange(60), "x": x, "y": 0.3 * y + slope * x}
    result = compute("extremes", data=write(table), statistics="mean", target="y", **QUICK)
    assert result.findings["beats_baseline"] == verdict
    assert result.answers[0].startswith("Skill over") == (verdict != "yes")
