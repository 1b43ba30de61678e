import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from nlsp_cli.core.dependence import Likeness, design_effect, neighbourhoods, ranks


def test_the_design_effect_is_kishs(rng, autoregressive):
    units = np.arange(5_000).repeat(10)
    residuals = rng.normal(size=5_000)[units] + 2 * rng.normal(size=50_000)
    assert_allclose(design_effect(residuals, units), 1 + 9 * 0.2, rtol=0.06)
    assert_allclose(Likeness.of(residuals, units).correlation, 0.2, atol=0.015)
    assert_allclose(design_effect(autoregressive(50_000, 0.5), ordered=True), 3, rtol=0.1)


def test_likeness_is_the_analysis_of_variance(rng):
    residuals, units = rng.normal(size=60), rng.integers(6, size=60)
    expected = stats.f_oneway(*(residuals[units == each] for each in range(6))).pvalue
    assert_allclose(Likeness.of(residuals, units).chance, expected)


@given(st.lists(st.integers(0, 5), min_size=1, max_size=20))
def test_ranks_are_scipys(values):
    assert_allclose(ranks(np.array(values)), stats.rankdata(values))


@given(st.lists(st.tuples(*[st.integers(0, 6)] * 2), min_size=1, max_size=60), st.integers(1, 12))
def test_neighbourhoods_are_boxes_that_do_not_overlap(points, count):
    places = np.array(points, float)
    blocks = neighbourhoods(places, count)
    assert set(blocks) == set(range(blocks.max() + 1)) and blocks.max() < count
    for block in set(blocks):
        own = places[blocks == block]
        inside = ((own.min(axis=0) <= places) & (places <= own.max(axis=0))).all(axis=1)
        assert (inside == (blocks == block)).all()
