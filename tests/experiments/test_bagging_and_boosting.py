"""What bagging and boosting compute, against their formulas, and what they say about it."""

from itertools import combinations

import numpy as np
import pytest

from nlsp_cli import api
from nlsp_cli.evaluation.ensemble_size import errors_by_size
from nlsp_cli.models.bagging import Bagging, bagged_networks, fit_bagging
from nlsp_cli.models.base import Sample, predict
from nlsp_cli.models.boosting import Boosting, boost, fit_boosting
from nlsp_cli.models.boosting.stump import Stump
from nlsp_cli.models.calibration import Calibrating
from nlsp_cli.models.linear import LeastSquares


def noisy(rng, rows=120, **more):
    x = rng.standard_normal((rows, 2))
    return Sample(x, x[:, 0] + rng.standard_normal(rows), **more)


def test_boosting_values_follows_adaboost_r2_with_the_linear_loss(rng):
    sample, weights = noisy(rng), np.full(120, 1 / 120)
    run = boost(sample, LeastSquares(), 3, 1.0, rng)
    design, fits, says = np.c_[np.ones(120), sample.inputs], [], []
    for _ in range(3):
        root = np.sqrt(weights)
        fits.append(design @ np.linalg.lstsq(design * root[:, None], sample.targets * root)[0])
        loss = np.abs(fits[-1] - sample.targets) / np.abs(fits[-1] - sample.targets).max()
        beta = weights @ loss / (1 - weights @ loss)
        says.append(-np.log(beta))
        weights = weights * beta ** (1 - loss) / (weights @ beta ** (1 - loss))
    assert run.member_weights == pytest.approx(says)
    assert run.row_weights == pytest.approx(weights)
    assert predict(run.committee(), sample.inputs) == pytest.approx(np.average(fits, 0, says))


def test_boosting_keeps_the_last_round_of_least_validation_error(rng):
    sample = noisy(rng, 200)
    sample = Sample(sample.inputs, (sample.targets > 0) * 1, classes=2)
    fit = Boosting(rounds=40, only_kept=False).fit(sample, rng)
    errors = fit.trial.committee().errors(sample[fit.validation])[1]
    assert fit.validation.sum() == 40 == len(sample) - len(fit.trial.row_weights)
    assert len(fit.model.member_weights) == np.flatnonzero(errors == errors.min())[-1] + 1


def test_a_good_fit_to_clean_rows_is_not_called_chance_nor_its_rows_suspect(write, rng):
    x = rng.standard_normal(200)
    data = write({"x": x, "y": x + rng.uniform(-1, 1, 200)})
    result = api.compute("boosting", data=data, target="y", model="linear", rounds=200)
    assert result.findings["stop_reason"] == "weighted loss reached one half"
    assert result.findings["test_r2"] > 0.6
    sentences = " ".join(result.answers)
    assert "too hard for another member" in sentences
    assert "no better than chance" not in sentences and "Check" not in sentences


def test_no_method_is_said_to_suffer_more_on_a_few_rows_of_noise(write, rng):
    verdicts = []
    for _ in range(6):
        data = write({"x": rng.standard_normal(60), "y": rng.choice(["a", "b"], 60)})
        result = api.compute("boosting", data=data, target="y", corrupt=0.1, rounds=10)
        (damage,) = (answer for answer in result.answers if "spoiled, the" in answer)
        verdicts.append("do not show" in damage)
    assert sum(verdicts) >= 5


def test_bagging_draws_groups_whole_and_scores_on_groups_that_it_never_saw(rng):
    fit = bagged_networks(2, 6).fit(noisy(rng, groups=np.arange(120) // 4), rng)
    for rows in fit.counts, fit.stopping, fit.scoring:
        assert not np.ptp(rows.reshape(6, 30, 4).astype(int), axis=2).any()
    assert ((fit.counts > 0).astype(int) + fit.stopping + fit.scoring == 1).all()


def test_out_of_bag_rows_keep_a_quarter_block_from_the_drawn_ones(rng):
    fit = Bagging(LeastSquares(), 20, block_length=12).fit(noisy(rng, 240, ordered=True), rng)
    gaps = [
        np.abs(np.flatnonzero(counts)[:, None] - np.flatnonzero(scoring)).min()
        for counts, scoring in zip(fit.counts, fit.scoring)
    ]
    assert min(gaps) == 12 // 4 + 1


def test_the_size_curve_is_the_mean_over_every_choice_of_members(rng):
    fit, new = Bagging(Stump(), 6).fit(noisy(rng), rng), noisy(rng)
    each = fit.ensemble.ballots(new.inputs)[..., 0]
    expected = [
        np.mean(
            [new.losses(each[list(some)].mean(axis=0)) for some in combinations(range(6), size)]
        )
        for size in range(1, 7)
    ]
    assert errors_by_size(fit.ensemble, new) == pytest.approx(expected)
    by_turns = errors_by_size(fit.ensemble, new, np.ones((6, 120), bool))
    assert by_turns[[0, 4, 5]] == pytest.approx(np.array(expected)[[0, 4, 5]])


def test_the_plain_functions_predict_no_negative_rain(rng):
    rows = noisy(rng, 200)
    sample = Sample(rows.inputs, np.maximum(rows.targets, 0))
    for fit in fit_bagging(sample, None, 20, rng), Calibrating(Boosting(hidden=2)).fit(sample, rng):
        assert predict(fit.model, 3 * sample.inputs).min() >= 0


@pytest.mark.parametrize("seed", [1, 2])
def test_the_bagging_demonstration_shows_what_members_gain_and_what_stopping_avoids(seed):
    result = api.compute("bagging", members=12, seed=seed)
    assert (np.diff(result.tables["ensemble_size"]["test_error"]) < 0).all()
    training, stopping, kept = result.figures["early_stopping"].panels[0].marks
    assert training.y[-1] < training.y[kept.x]
    assert stopping.y[-1] > 1.05 * stopping.y.min()


@pytest.mark.parametrize("seed", [1, 2])
def test_the_boosting_demonstration_keeps_gaining(seed):
    errors = api.compute("boosting", seed=seed).tables["rounds"]["test_error"]
    assert (np.diff(errors.reshape(4, -1).mean(axis=1)) < 0).all()
    assert np.abs(np.diff(errors[50:])).mean() < errors[0] / 100


def test_boosted_networks_follow_a_line_out_of_the_training_range():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (200, 1))
    model = fit_boosting(Sample(x, x[:, 0] + 0.5 * rng.standard_normal(200)), 4, rng).model
    assert model.outputs(np.array([[10.0]]))[0, 0] == pytest.approx(10, abs=2)


def test_bagged_linear_members_can_pick_a_class_between_two_others():
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, (300, 1))
    model = fit_bagging(Sample(x, np.digitize(x[:, 0], [-0.7, 0.7]), 3), None, 10, rng).model
    assert model.outputs(np.array([[-2.0], [0.0], [2.0]])).argmax(axis=1).tolist() == [0, 1, 2]
