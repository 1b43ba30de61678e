import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nlsp_cli.core.series.climate import Climate
from nlsp_cli.core.series.cycles import DAY, YEAR, harmonic_counts, periods_of, seconds_of

WEEK = 7 * DAY


def steps(unit, count, step=1):
    return np.datetime64("2001", unit) + step * np.arange(count)


@pytest.mark.parametrize(
    ("times", "counts"),
    [
        (steps("D", 800), {WEEK: 3, YEAR: 6}),
        (steps("D", 290), {WEEK: 3, YEAR: 1}),
        (steps("D", 180), {WEEK: 3}),
        (np.r_[steps("D", 20), steps("D", 20) + 3_000], {WEEK: 3}),
        (steps("h", 100), {DAY: 6}),
        (steps("h", 4_000, 6), {DAY: 2, WEEK: 6, YEAR: 6}),
        (steps("M", 12, 3), {YEAR: 2}),
        (steps("M", 40).astype("datetime64[D]"), {YEAR: 6}),
        (steps("Y", 50), {}),
        (np.arange(5_000.0), {}),
    ],
)
def test_harmonics_need_fine_steps_and_most_of_a_lap(times, counts):
    assert harmonic_counts(seconds_of(times), periods_of(times)) == counts


def test_a_cycle_and_a_trend_carry_on_past_uneven_times(rng):
    def truth(days):
        return 3 + 0.01 * days + np.sin(4 * np.pi * days / 365.25 + 1)

    days, later = rng.uniform(0, 1_000, 500), np.arange(1_000.0, 2_000)
    assert_allclose(Climate.fit(days, truth(days), (365.25,)).at(later), truth(later), atol=1e-4)


@given(st.sampled_from([2, 3, 4, 12]), st.integers(0, 100))
def test_coarse_steps_give_each_season_its_own_value(period, seed):
    times = np.arange(60.0)
    values = np.random.default_rng(seed).normal(size=period)[np.arange(60) % period]
    assert_allclose(Climate.fit(times, values, (period,)).at(times), values, atol=1e-4)


@given(st.integers(0, 100))
def test_rows_that_share_a_time_count_as_their_mean_in_any_order(seed):
    rng, times = np.random.default_rng(seed), np.arange(120.0)
    stations = np.sin(times * np.pi / 6) + 3 * (times > 90) + rng.normal(size=(3, 120))
    order = rng.permutation(360)
    together = Climate.fit(np.tile(times, 3)[order], stations.ravel()[order], (12.0,))
    assert_allclose(
        together.at(times), Climate.fit(times, stations.mean(axis=0), (12.0,)).at(times)
    )


def test_the_level_is_the_local_level_models(rng):
    from statsmodels.tsa.statespace.structural import UnobservedComponents

    values, times = np.cumsum(rng.normal(size=20)) + 4 * (np.arange(20) > 9), np.arange(20.0)
    climate = Climate.fit(times, values, (), trend=False)
    peer = UnobservedComponents(values, "local level", use_exact_diffuse=True)
    levels = [peer.smooth([1, growth / 19]).smoothed_state[0] for growth in (3, 30, 300)]
    assert any(np.allclose(climate.at(times), level) for level in levels)


def test_the_level_runs_straight_across_a_gap_and_stays_beyond_the_ends(rng):
    years = np.r_[1900:1940, 1960:2000].astype(float)
    climate = Climate.fit(years, 5.0 * (years > 1950) + 0.1 * rng.normal(size=80), (), trend=False)
    assert_allclose(climate.at(np.array([1800, 1949.5, 2100])), [0, 2.5, 5], atol=0.3)


def test_slow_swings_under_fast_noise_seldom_pass_for_a_cycle(rng):
    series = rng.normal(size=(60, 100)).repeat(30, axis=1) + rng.normal(size=(60, 3_000))
    found = [Climate.fit(np.arange(3_000.0), values, (365.25,)).periods for values in series]
    assert np.mean([bool(periods) for periods in found]) < 0.1


@pytest.mark.parametrize("count", [1, 2, 3, 5, 50])
def test_few_or_equal_values_give_their_mean(count):
    times = np.arange(count, dtype=float)
    assert not Climate.fit(times, np.full(count, 0.1), (4.0,)).varies
    assert np.isfinite(Climate.fit(times, times % 2, (4.0,)).at(times)).all()
