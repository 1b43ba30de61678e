import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from benchmarks import trends
from nlsp_cli.core.series.trends import better_step, trend


def test_the_slope_is_least_squares_across_gaps(rng):
    values = 0.1 * np.arange(60) + rng.normal(size=60)
    values[[0, 7, 8, 30]] = np.nan
    known = np.isfinite(values)
    peer = stats.linregress(np.arange(60)[known], values[known])
    found = trend(values)
    assert_allclose(found.slope, peer.slope)


def test_without_serial_correlation_the_interval_is_students(rng):
    values = 0.1 * np.arange(30) + np.tile([1, -1], 15) * rng.uniform(1, 2, 30)
    peer, found = stats.linregress(np.arange(30), values), trend(values)
    assert_allclose([found.low, found.high], stats.t.interval(0.95, 28, peer.slope, peer.stderr))


@pytest.mark.parametrize("months", [42, 250])
def test_the_seasons_are_no_trend(months):
    years = np.arange(months) / 12
    found = trend(10 * np.sin(2 * np.pi * years) + 0.3 * years, per_year=12)
    assert_allclose([found.low, found.slope, found.high], 0.3)


@pytest.mark.parametrize(("count", "per_year", "persistence"), [(40, 1, 0.7), (48, 12, 0.7)])
def test_serial_correlation_is_allowed_for(count, per_year, persistence, autoregressive):
    series = autoregressive((count, 200), persistence).T
    assert np.mean([trend(values, per_year).clear for values in series]) < 0.08
    assert np.mean([stats.linregress(np.arange(count), v).pvalue < 0.05 for v in series]) > 0.25


def test_slow_swings_under_monthly_noise_are_allowed_for(autoregressive, rng):
    series = 0.1 * autoregressive((480, 150), 0.95).T + rng.normal(size=(150, 480))
    assert np.mean([trend(values, 12).clear for values in series]) < 0.1


def test_a_real_trend_is_found(rng):
    series = 0.04 * np.arange(50) + rng.normal(size=(60, 50))
    assert np.mean([trend(values).clear for values in series]) > 0.8


def test_a_short_record_has_power_and_long_memory_is_allowed_for(rng):
    assert np.mean([trend(values).clear for values in trends.short_trends(300, rng)]) > 0.7
    assert np.mean([trend(values).clear for values in trends.long_memory(600, rng)]) < 0.1


def test_a_trend_that_bends_is_still_clear():
    assert trend(np.exp(np.arange(60) / 60)).clear


@pytest.mark.parametrize("per_year", [1, 12])
def test_a_step_is_found_where_it_is(per_year, rng):
    places = np.arange(40 * per_year)
    values = 5 * (places >= 25 * per_year) + 9 * (places % per_year) + rng.normal(size=len(places))
    values[3] = np.nan
    step = better_step(values, per_year)
    assert (step.place, step.size) == (25 * per_year, pytest.approx(5, abs=1))


def test_lines_and_noise_are_seldom_called_steps(rng):
    noise = rng.normal(size=(200, 80))
    assert np.mean([bool(better_step(values)) for values in noise]) < 0.05
    assert np.mean([bool(better_step(values + np.arange(80) / 20)) for values in noise]) < 0.05
    assert better_step(np.full(20, 0.1)) is None


def test_too_few_values_give_no_interval():
    found = trend(np.array([1.0, 2, 4, 5]))
    assert_allclose(found.slope, 1.4)
    assert np.isnan(found.low)
    assert np.isnan(trend(np.full(5, np.nan)).slope)


@pytest.mark.parametrize("value", [0, 0.1, 1e9 / 3])
def test_a_constant_has_no_trend(value):
    assert not any(trend(np.full(count, value), 12).clear for count in range(20, 200, 7))


@given(st.integers(0, 99), st.floats(0.01, 100), st.floats(-5, 5), st.sampled_from([1, 4]))
def test_scale_and_added_slope_carry_through(seed, scale, added, per_year):
    values = np.random.default_rng(seed).normal(size=30)
    plain = trend(values, per_year)
    moved = trend(scale * values + added * np.arange(30) / per_year, per_year)
    assert_allclose(
        [moved.low, moved.high], scale * np.array([plain.low, plain.high]) + added, atol=1e-6
    )
