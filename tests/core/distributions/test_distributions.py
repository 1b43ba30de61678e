"""Predictive distributions and their scores, against scoringrules, SciPy and simulation."""

import numpy as np
import pytest
import scoringrules
from scipy import stats

from benchmarks.draws import Draws
from benchmarks.intervals import share_inside
from nlsp_cli.core.distributions import Hurdle, LocationScale, Shape, Student, without_rounding
from nlsp_cli.core.distributions.additive import fit_log_size
from nlsp_cli.core.distributions.scale import Amounts
from nlsp_cli.evaluation import scores


def normal(location, scale):
    return LocationScale(location, scale, Student(np.inf))


RNG = np.random.default_rng(0)
LOCATION, SCALE = RNG.normal(size=40), RNG.uniform(0.2, 3, 40)
OBSERVED = 3 * RNG.normal(size=40)
FAMILIES = {
    "normal": normal(LOCATION, SCALE),
    "student": LocationScale(LOCATION, SCALE, Student(5.0)),
    "shaped": LocationScale(LOCATION, SCALE, Shape.of(RNG.exponential(size=300))),
    "censored": Amounts(normal(LOCATION, SCALE), 0.5),
    "hurdle": Hurdle(
        RNG.uniform(0.3, 1, 40), Amounts(LocationScale(LOCATION, SCALE / 4, Student(50)), 1 / 3)
    ),
}


def test_crps_agrees_with_scoringrules():
    draws, amounts = RNG.normal(size=(200, 40)), np.maximum(OBSERVED, 0)
    exact = [
        (FAMILIES["normal"], scoringrules.crps_normal(OBSERVED, LOCATION, SCALE)),
        (FAMILIES["student"], scoringrules.crps_t(OBSERVED, 5.0, LOCATION, SCALE)),
        (Draws(draws), scoringrules.crps_ensemble(OBSERVED, draws.T, estimator="nrg")),
    ]
    for distribution, expected in exact:
        assert distribution.crps(OBSERVED) == pytest.approx(expected, rel=1e-4)
    assert Amounts(normal(LOCATION, SCALE)).crps(amounts) == pytest.approx(
        scoringrules.crps_cnormal(amounts, LOCATION, SCALE, lower=0.0), abs=1e-5
    )


def test_brier_agrees_with_scoringrules_and_two_classes_score_as_one_event():
    chances, outcomes = RNG.random(50), RNG.integers(0, 2, 50)
    expected = scoringrules.brier_score(outcomes, chances).mean()
    assert scores.brier(chances, outcomes) == pytest.approx(expected)
    assert scores.brier(np.c_[1 - chances, chances], outcomes) == pytest.approx(expected)


@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_agrees_with_its_own_quantiles(name):
    distribution, probabilities = FAMILIES[name], (np.arange(300) + 0.5) / 300
    values = distribution.quantiles(probabilities).T
    assert (np.diff(values, axis=0) >= 0).all()
    gap = distribution.cdf(values) - probabilities[:, None]
    assert np.abs(gap[values != 0]).max() < 1e-8
    assert distribution.mean() == pytest.approx(values.mean(axis=0), rel=0.02, abs=0.01)
    assert distribution.crps(OBSERVED) == pytest.approx(
        Draws(values).crps(OBSERVED), rel=0.01, abs=1e-3
    )


def test_the_pit_is_uniform_even_with_exact_zeros():
    rng = np.random.default_rng(1)
    location = rng.normal(size=4000)
    rain = np.maximum(location + rng.normal(size=4000), 0) ** 2
    right, wrong = (Amounts(normal(location, scale), 0.5).pit(rain, rng) for scale in (1.0, 0.7))
    assert stats.kstest(right, "uniform").pvalue > 0.01 > stats.kstest(wrong, "uniform").pvalue


def test_an_interval_from_an_exact_zero_holds_its_level():
    rain = Amounts(normal(np.array([0.0, 5.0]), 1.0), 0.5)
    low, high = rain.interval(0.95)
    assert low[0] == 0 < low[1]
    assert rain.cdf(high) - rain.cdf(low - 1e-9) == pytest.approx([0.95, 0.95])


@pytest.mark.parametrize("power", [1, 1 / 2, 1 / 3])
def test_the_mean_amount_agrees_with_scipys_integral(power):
    locations = np.array([-1.0, 0.3, 4.0])
    expected = [stats.norm(mu, 0.8).expect(lambda z: z ** (1 / power), lb=0) for mu in locations]
    assert Amounts(normal(locations, 0.8), power).mean() == pytest.approx(expected, rel=2e-3)


def test_a_shape_from_few_residuals_covers_as_often_as_it_says():
    rng, held = np.random.default_rng(2), []
    for _ in range(400):
        low, high = LocationScale(np.zeros(1), 1.0, Shape.of(rng.exponential(size=60))).interval(
            0.9
        )
        held.append(stats.expon.cdf(high) - stats.expon.cdf(low))
    assert np.mean(held) == pytest.approx(0.9, abs=0.01)


def test_an_exact_fit_is_a_point():
    point = np.array([1.0, 2.0])
    for exact in (
        normal(point, 0.0),
        LocationScale(point, 0.0, Student(4.0)),
        LocationScale(point, 1.0, Shape.of(np.zeros(5))),
    ):
        assert exact.crps(np.array([1.0, 5.0])) == pytest.approx([0, 3])
        assert exact.above(1.0) == pytest.approx([0, 1])
        assert share_inside(exact, point, 0.95) == 1


def test_dry_values_a_hair_from_zero_are_zeros_and_a_light_frost_is_not(rng):
    rain = np.array([-1.7e-15, 1e-15, 0.1, 8.0])
    assert without_rounding(rain).tolist() == [0, 0, 0.1, 8]
    assert without_rounding(np.array([-0.1, 0.1, 30]))[0] == -0.1
    stated = Hurdle(np.full(4, 0.5), Amounts(normal(np.full(4, 2.0), 0.5), 0.5))
    assert share_inside(stated, rain, 0.99) == 1
    assert (stated.pit(rain, rng) > 0).all()


def test_recall_and_reliability_by_counting():
    found = scores.recall(np.array([0, 0, 1, 0]), np.array([0, 1, 1, 0]), 3)
    np.testing.assert_array_equal(found, [1, 0.5, np.nan])
    binned = scores.reliability(np.array([0.02, 0.04, 1.0]), np.array([False, True, True]))
    assert np.r_[binned.stated, binned.happened, binned.rows] == pytest.approx(
        [0.03, 1, 0.5, 1, 2, 1]
    )


def test_rows_that_are_predicted_exactly_get_a_small_finite_width(rng):
    x = rng.integers(0, 6, (600, 3)).astype(float)
    sizes = np.where(x[:, 0] == 5, rng.exponential(size=600), 0.0)
    widths = np.exp(fit_log_size(x, sizes).at(x))
    assert widths[sizes > 0].mean() == pytest.approx(1, abs=0.3)
    assert 1e-9 < widths[sizes == 0].min() < widths[sizes == 0].max() < 1e-3


def test_constant_columns_of_a_wide_table_do_not_crowd_out_the_one_that_matters(rng):
    x = np.c_[rng.standard_normal((500, 2)), np.full((500, 40), 3.0)]
    sizes = np.exp(np.abs(x[:, 1])) * rng.exponential(size=500)
    assert 1 in fit_log_size(x, sizes).columns
