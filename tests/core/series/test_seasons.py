import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nlsp_cli.core.least_squares import least_squares
from nlsp_cli.core.series.seasons import DAY, YEAR, TimeTerms, cycles_in


def steps(unit, count, step=1):
    return np.datetime64("2001", unit) + step * np.arange(count)


@pytest.mark.parametrize(
    ("times", "cycles"),
    [
        (steps("D", 800), (YEAR,)),
        (steps("D", 400), ()),
        (steps("h", 200), (DAY,)),
        (steps("h", 4_000, 6), (YEAR, DAY)),
        (steps("M", 12, 3), (YEAR,)),
        (steps("Y", 50), ()),
        (np.arange(5_000.0), ()),
        (steps("D", 800).repeat(6), (YEAR,)),
    ],
)
def test_a_cycle_needs_two_laps_of_finer_steps(times, cycles):
    assert cycles_in(times) == cycles


def test_a_cycle_and_a_trend_carry_on_past_the_training_rows():
    times, days = steps("D", 2_000), np.arange(2_000)
    values = 3 + 0.01 * days + np.sin(4 * np.pi * days / 365.2425 + 1)
    terms = TimeTerms.of(times[:1_000], trend=1)
    weights = least_squares(terms.at(times[:1_000]), values[:1_000])
    assert terms.at(times) @ weights == pytest.approx(values)


@given(st.sampled_from([3, 4, 6]), st.integers(0, 100))
def test_coarse_steps_give_each_season_its_own_mean(months, seed):
    times, seasons = steps("M", 60, months), 12 // months
    values = np.random.default_rng(seed).normal(size=60)
    design = TimeTerms.of(times).at(times)
    assert design.shape[1] == seasons
    fitted = design @ least_squares(design, values)
    assert fitted[:seasons] == pytest.approx(values.reshape(-1, seasons).mean(axis=0))
