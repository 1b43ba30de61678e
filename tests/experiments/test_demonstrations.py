"""The demonstrations show what their chapters say, whatever the seed."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nlsp_cli.api import compute
from nlsp_cli.core.boosting import Stumps
from nlsp_cli.models.ensemble import Ensemble


@pytest.mark.parametrize("seed", [11, 12])
def test_maxima_keep_the_threshold_that_means_lose(seed):
    result = compute("extremes", data="threshold", period="month", statistics="max", seed=seed)
    assert result.findings["more_than_mean"] == "max"
    means, maxima = result.figures["relation"].panels
    points, _, curve = maxima.marks
    assert len(points.x) == len(means.marks[0].x) == 360
    # The daily relation is monotonic, so it holds between the months' maxima too.
    assert_allclose(curve.y, np.maximum(curve.x - 2, 0), atol=0.2)


def test_a_gain_that_does_not_beat_the_baseline_is_explained():
    result = compute(
        "extremes",
        data="fort-collins",
        target="temp_min",
        predictors=["temp_max", "precipitation"],
        period="month",
        statistics="below:32",
        members=2,
        no_figures=True,
    )
    assert result.findings["gain_below:32"] > 0.03
    assert result.findings["more_than_mean"] == ""
    assert any("below:32 does not count" in answer for answer in result.answers)


def test_over_fresh_training_sets_the_average_beats_the_chosen_member():
    result = compute("ensemble", seed=11, repetitions=20)
    average, mean_member, chosen = result.figures["ensemble_size"].panels[0].marks
    assert average.y[-1] == pytest.approx(result.findings["bias2"] + result.findings["variance"])
    assert average.y[-1] < chosen.y < mean_member.y


@pytest.mark.parametrize("voting", [False, True])
def test_stumps_summed_at_once_give_the_weighted_mean_of_their_ballots(voting, rng):
    stumps = Stumps(rng.integers(4, size=30), rng.normal(size=30), *rng.normal(size=(2, 30, 3)))
    ensemble, inputs = Ensemble(stumps, rng.random(30), voting), rng.normal(size=(50, 4))
    expected = np.average(ensemble.ballots(inputs), axis=0, weights=ensemble.member_weights)
    assert_allclose(ensemble.outputs(inputs), expected)
