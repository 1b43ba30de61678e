"""Counts, bounds and amounts: the values that a target can take."""

import numpy as np
import pytest
from scipy import stats

from nlsp_cli.core.distributions import LocationScale, Student
from nlsp_cli.core.distributions.support import UNLIMITED, Support
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.models import registry
from nlsp_cli.models.calibration import Calibrating


def fitted(name, x, y, **more):
    model = Calibrating(registry.build(name, members=10))
    return model.fit(Sample(x, y, **more), np.random.default_rng(0)).model


@pytest.mark.parametrize("name", ["bnn", "bagging", "linear"])
def test_counts_get_whole_quantiles_and_the_right_chance_of_passing_a_whole_number(name):
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, (1500, 1))
    rate = 1.6 + x[:, 0]
    predicted = fitted(name, x, rng.poisson(rate)).distribution(x)
    for count in (0, 1, 2, 3):
        truth = stats.poisson.sf(count, rate).mean()
        assert predicted.above(count).mean() == pytest.approx(truth, abs=0.04)
        assert np.array_equal(predicted.above(count), predicted.above(count + 0.9))
    median = predicted.quantile(0.5)
    assert not (median % 1).any()
    assert (predicted.cdf(median) >= 0.5).all() and (predicted.cdf(median - 1) < 0.5).all()


@pytest.mark.parametrize("name", ["bnn", "bagging"])
def test_nothing_is_predicted_past_an_end_where_the_values_pile_up(name):
    rng = np.random.default_rng(2)
    x = rng.standard_normal((300, 1))
    model = fitted(name, x, np.minimum(88 + 9 * x[:, 0] + 4 * rng.standard_normal(300), 100))
    far = np.vstack([x, [[8.0]]])
    predicted = model.distribution(far)
    assert model.outputs(far).max() <= 100 == predicted.interval(0.95)[1].max()
    assert not predicted.above(100.0).any()
    assert model.noise_phrase.endswith("never above 100")


@pytest.mark.parametrize("name", ["bnn", "bagging"])
def test_skewed_amounts_without_zeros_are_never_negative_unless_that_is_allowed(name):
    rng = np.random.default_rng(3)
    x = rng.standard_normal((120, 2))
    y, new = np.exp(x[:, 0] + 0.5 * rng.standard_normal(120)), 2 * rng.standard_normal((200, 2))
    model = fitted(name, x, y)
    assert min(model.outputs(new).min(), model.distribution(new).quantile(0.01).min()) == 0
    assert fitted(name, x, y, allow_negative=True).distribution(new).quantile(0.01).min() < 0


def test_temperatures_that_come_near_zero_and_a_last_plateau_show_no_bound():
    rng = np.random.default_rng(4)
    autumns = np.linspace(12, 4, 90) + 2 * rng.standard_normal((200, 90))
    autumns = (autumns - autumns.min(axis=1, keepdims=True) + 0.2).round(1)
    found = [Support.of(autumn, np.arange(90)) for autumn in autumns]
    assert sum(each != UNLIMITED for each in found) <= 2
    rising = np.minimum(np.linspace(5, 9, 100), 8.5)
    assert fitted("linear", rising[:, None] ** 2, rising, ordered=True).support.high == np.inf
    assert fitted("linear", rising[:, None] ** 2, rising).support.high == 8.5


@pytest.mark.parametrize(("deviation", "tolerance"), [(0.7, 1e-6), (8.0, 0.02)])
def test_the_crps_of_whole_numbers_is_the_sum_over_them(deviation, tolerance):
    centres, observed = np.array([0.3, 2.0, 4.6]), np.array([1.0, 2.0, 3.0])
    steps = np.arange(-100, 100)[:, None]
    exact = ((stats.norm.cdf(steps + 0.5, centres, deviation) - (steps >= observed)) ** 2).sum(0)
    rounded = Support(whole=True).confine(LocationScale(centres, deviation, Student(np.inf)))
    assert rounded.crps(observed) == pytest.approx(exact, rel=tolerance)


def test_a_scale_that_ends_abruptly_is_bounded_and_a_tail_of_counts_is_not():
    rng, rows = np.random.default_rng(5), np.arange(600)
    assert Support.of(rng.integers(1, 9, 600), rows) == Support(1, 8, whole=True)
    tails = [Support.of(rng.poisson(rate, 600), rows) for rate in np.geomspace(0.3, 20, 200)]
    assert sum(np.isfinite(each.high) for each in tails) == 0
