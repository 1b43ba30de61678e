"""Intervals, chances and probabilities of any model, by simulation and through the commands."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import Lasso as PeerLasso
from sklearn.linear_model import LogisticRegression
from sklearn.linear_model import Ridge as PeerRidge
from sklearn.model_selection import cross_val_predict

from benchmarks import intervals
from benchmarks.intervals import share_inside
from nlsp_cli import api
from nlsp_cli.core.distributions.additive import _fisher_scoring, fit_log_size, softened
from nlsp_cli.core.distributions.probability_calibration import ProbabilityCalibration
from nlsp_cli.evaluation import scores
from nlsp_cli.evaluation.predictions import Predictions
from nlsp_cli.models import registry
from nlsp_cli.models.base import Fit, Model, Sample, predict
from nlsp_cli.models.calibration import Calibrating, calibrated
from nlsp_cli.models.linear import LeastSquares, LinearModel
from nlsp_cli.models.penalised import Lasso, Ridge


@dataclass(frozen=True)
class Neighbours(Model):
    """A user's own model, which goes flat outside its rows, and with k = 1 learns them by heart."""

    k: int

    def fit(self, sample, rng):
        def outputs(inputs):
            nearest = np.argsort(np.abs(inputs[:, :1] - sample.inputs[:, 0]), axis=1)
            return sample.encoded[nearest[:, : self.k]].mean(axis=1)

        return Fit(type("Fitted", (), {"outputs": staticmethod(outputs)})(), 0)


def calibrate(model, sample, distribution="auto"):
    return Calibrating(model, distribution).fit(sample, np.random.default_rng(0)).model


def line(rng, rows=300):
    x = rng.uniform(-2, 2, (rows, 1))
    return Sample(x, x[:, 0] + 0.5 * rng.standard_normal(rows))


def rain(rng, rows=400):
    x = rng.standard_normal((rows, 2))
    return pd.DataFrame(
        {
            "a": x[:, 0],
            "b": x[:, 1],
            "y": np.maximum(x[:, 0] + 0.5 * rng.standard_normal(rows), 0) ** 2,
        }
    )


@pytest.mark.parametrize("noise", intervals.NOISES)
@pytest.mark.parametrize(("name", "rows", "tables"), [("linear", 100, 40), ("bagging", 1000, 2)])
def test_intervals_hold_what_they_say_at_every_level_of_noise(name, rows, tables, noise, rng):
    held = np.mean([intervals.coverage(name, noise, rows, rng) for _ in range(tables)], axis=0)
    assert 0.93 <= held[0] <= 0.97
    assert held[1:].min() >= 0.91


def test_bagging_covers_a_trending_series(rng):
    held = [intervals.trend_coverage("bagging", True, 500, rng) for _ in range(10)]
    assert 0.92 <= np.mean(held) <= 0.98


def test_the_noise_is_measured_on_rows_that_the_model_did_not_see(rng):
    model, new = calibrate(Neighbours(1), line(rng, 600)), line(rng, 2000)
    assert share_inside(model.distribution(new.inputs), new.targets, 0.9) == pytest.approx(
        0.9, abs=0.035
    )


@pytest.mark.parametrize("least", [-np.inf, 0])
def test_a_model_without_skill_does_not_leak_its_left_out_rows(least, rng):
    targets, new = np.maximum(rng.standard_normal((2, 200)), least)
    sample = Sample(rng.standard_normal((200, 1)), targets)
    mean_of_the_others = (targets.sum() - targets[:, None]) / 199
    fitted = LinearModel(np.array([targets.mean()]), np.zeros((1, 1)))
    model = calibrated(fitted, sample, mean_of_the_others, rng)
    assert 0.9 <= share_inside(model.distribution(sample.inputs), new, 0.95) < 1


def test_groups_are_held_out_whole(rng):
    rows, new = line(rng, 200), line(rng, 1000)
    copies = np.repeat(np.arange(200), 3)
    model = calibrate(
        Neighbours(1), Sample(rows.inputs[copies], rows.targets[copies], groups=copies)
    )
    assert share_inside(model.distribution(new.inputs), new.targets, 0.95) > 0.88


def test_weights_count_in_the_noise(rng):
    noisy = np.arange(2000) % 2 == 0
    targets = np.where(noisy, 3, 1) * rng.standard_normal(2000)
    sample = Sample(rng.random((2000, 1)), targets, weights=np.where(noisy, 0.01, 1))
    low, high = calibrate(LeastSquares(), sample).distribution(np.array([[0.5]])).interval(0.95)
    assert high - low == pytest.approx(2 * 1.96, rel=0.15)


def test_intervals_widen_outside_the_range_and_hold_the_trend_that_a_model_drops(rng):
    sample, at = line(rng), np.array([[0.0], [2.5], [4], [10]])
    for model, widest in (LeastSquares(), 10), (Neighbours(20), 50):
        low, high = calibrate(model, sample, "gaussian").distribution(at).interval(0.95)
        assert (np.diff(high - low) > 0).all()
        assert ((low < at[:, 0]) & (at[:, 0] < high)).all()
        assert 2 * (high - low)[0] < (high - low)[-1] < widest


def test_each_kind_of_noise_is_chosen_where_it_is_true_and_can_be_forced(rng):
    x = rng.uniform(-2, 2, (1000, 2))
    for noise, name in ("varying", "varying"), ("zero-inflated", "censored"):
        sample = Sample(x, intervals.NOISES[noise](x[:, 1], x[:, 0], rng))
        assert calibrate(LeastSquares(), sample).noise_name == name
        forced = calibrate(LeastSquares(), sample, "gaussian").distribution(x)
        assert np.ptp(np.subtract(*forced.interval(0.9))) < 1e-9
    names = [calibrate(LeastSquares(), line(rng)).noise_name for _ in range(40)]
    assert names.count("gaussian") >= 34


def test_the_width_follows_a_known_curve_among_many_inputs(rng):
    x = rng.uniform(-2, 2, (4000, 40))
    sizes = np.exp(0.5 * np.abs(x[:, 7])) * np.abs(rng.standard_normal(4000))
    miss = fit_log_size(x, sizes).at(x) - 0.5 * np.abs(x[:, 7]) - np.log(np.sqrt(2 / np.pi))
    assert np.abs(miss).mean() < 0.05


def test_class_chances_are_logistic_regression_on_the_scores(rng):
    share = rng.uniform(0.02, 0.98, 500)
    classes = (rng.random(500) < expit(4 * share - 3 + np.log(share / (1 - share)))).astype(int)
    terms, soft = np.c_[2 * share - 1, np.log(share / (1 - share))], softened(classes, 2)
    peer = LogisticRegression(C=1e9, tol=1e-9, max_iter=1000).fit(
        np.tile(terms, (2, 1)), np.repeat([0, 1], 500), soft.T.ravel()
    )
    both = np.c_[1 - share, share]
    assert ProbabilityCalibration.of(both, classes).probabilities(both) == pytest.approx(
        peer.predict_proba(terms), abs=1e-3
    )


def test_scores_that_barely_leave_one_half_can_still_mean_near_certainty(rng):
    share = 0.5 + 0.1 * np.tanh(rng.standard_normal(3000)) ** 3
    truth = expit(300 * (share - 0.5))
    chances = ProbabilityCalibration.of(
        np.c_[1 - share, share], (rng.random(3000) < truth).astype(int)
    )
    assert np.abs(chances.probabilities(np.c_[1 - share, share])[:, 1] - truth).max() < 0.06
    grid = np.linspace(0, 1, 101)
    assert (np.diff(chances.probabilities(np.c_[1 - grid, grid])[:, 1]) >= 0).all()


@pytest.mark.parametrize("name", ["bagging", "boosting"])
def test_a_rare_class_gets_its_real_chance(name, write, rng):
    x = rng.standard_normal((2500, 2))
    truth = expit(-3.6 + x @ [1.2, 0.5])
    event = rng.random(2500) < truth
    data = write({"a": x[:, 0], "b": x[:, 1], "y": np.where(event, "yes", "no")})
    result = api.compute(name, data=data, target="y", test_fraction=0.8)
    made = pd.DataFrame(result.tables["predictions"]).query("set == 'test'")
    assert made.probability_yes.mean() == pytest.approx(event.mean(), abs=0.012)
    assert result.findings["brier"] < 1.15 * scores.brier(truth, event)
    assert ((made.share_yes > 0.5) == (made.predicted == "yes"))[made.share_yes != 0.5].all()
    recall = dict(zip(result.tables["recall"]["class"], result.tables["recall"]["recall"]))
    assert recall["yes"] == (made.query("observed == 'yes'").predicted == "yes").mean()
    assert "reliability" in result.figures


@pytest.mark.parametrize("name", ["ridge", "mlp"])
def test_on_rain_a_line_stays_a_line_and_no_interval_passes_zero(name, rng):
    table = rain(rng, 150).to_numpy()
    model = calibrate(registry.build(name, members=8), Sample(table[:, :2], table[:, 2]))
    made = Predictions.of(model, 2 * table[:, :2])
    assert made.bounds[0].min() == 0
    assert (made.values.min() < 0) == registry.MODELS[name].linear
    assert stats.spearmanr(made.distribution.above(0.5), table[:, 0]).statistic > 0.8


def test_dry_rows_a_hair_below_zero_get_the_chances_of_exact_zeros(rng):
    x, y = np.hsplit(rain(rng).to_numpy(), [2])
    clean, packed = (calibrate(Ridge(), Sample(x, t[:, 0])) for t in (y, np.where(y, y, -1.7e-15)))
    assert packed.distribution(x).above(0.0) == pytest.approx(clean.distribution(x).above(0.0))


def test_ridge_holds_out_folds_at_its_chosen_penalty(rng):
    x, weights = rng.standard_normal((15, 4)), rng.uniform(1, 3, 15)
    y = x[:, 0] + rng.standard_normal(15)
    fit = Ridge([2.0], standardize=False).fit(Sample(x, y, ordered=True, weights=weights), rng)
    peer = cross_val_predict(PeerRidge(2.0), x, y, cv=5, params={"sample_weight": weights})
    assert fit.held_out_outputs(rng).outputs[:, 0] == pytest.approx(peer)


def test_a_line_in_one_predictor_gives_rain_its_real_chance(rng):
    x = rng.normal(size=400)
    table = pd.DataFrame({"x": x, "y": np.maximum(x + rng.normal(size=400) - 0.3, 0) ** 2})
    made = api.compute("ridge", data=table, target="y", threshold=0).tables["predictions"]
    assert np.abs(made["probability"] - stats.norm.cdf(x - 0.3)).mean() < 0.06


def test_the_lasso_holds_out_folds_at_its_chosen_penalty(rng):
    x = rng.standard_normal((40, 6))
    y = x[:, 0] + rng.standard_normal(40)
    fit = Lasso([6.0], standardize=False).fit(Sample(x, y, ordered=True), rng)
    peer = cross_val_predict(PeerLasso(6 / 40, tol=1e-12), x, y, cv=5)
    assert fit.held_out_outputs(rng).outputs[:, 0] == pytest.approx(peer)


@pytest.mark.parametrize("name", ["ridge", "bnn", "bagging"])
def test_a_record_whose_errors_grow_gets_intervals_for_its_later_rows(name, rng):
    held = np.zeros(2)
    for _ in range(10):
        x = rng.standard_normal((250, 1))
        y = x[:, 0] + np.exp(np.linspace(-2, 1, 250)) * rng.standard_normal(250)
        for ordered in (False, True):
            sample = Sample(x[:200], y[:200], ordered=ordered)
            model = calibrate(registry.build(name, hidden=2, members=8), sample)
            held[int(ordered)] += share_inside(model.distribution(x[200:]), y[200:], 0.95) / 10
    assert held[0] < 0.7 and held[1] > 0.85


def test_an_ensemble_of_rain_reports_its_average_and_beats_its_members(rng):
    rows = rain(rng, 600).to_numpy()
    train, new = (Sample(part[:, :2], part[:, 2]) for part in (rows[:300], rows[300:]))
    fit = Calibrating(registry.build("bagging", members=10)).fit(train, rng)
    members = fit.inner.ensemble.members.member_outputs(new.inputs)[..., 0]
    reported = predict(fit.model, new.inputs)
    assert reported == pytest.approx(np.maximum(members.mean(axis=0), 0))
    assert new.losses(reported).mean() < new.losses(members).mean()


@pytest.mark.parametrize("name", ["bagging", "boosting"])
def test_rain_is_never_negative_unless_that_is_allowed(name, write, rng):
    data = write(rain(rng))
    censored, free = (
        api.compute(name, data=data, target="y", allow_negative=each) for each in (False, True)
    )
    assert censored.findings["distribution"] == "censored" != free.findings["distribution"]
    for column in "predicted", "low":
        assert (
            censored.tables["predictions"][column].min()
            >= 0
            > free.tables["predictions"][column].min()
        )


@pytest.mark.parametrize(("rows", "ordered"), [(14, False), (400, True)])
def test_exact_zeros_cost_a_good_model_little_on_few_rows_or_smooth_ones(rows, ordered):
    x = np.sin(np.linspace(0, 20, rows))[:, None]
    sample = Sample(x, np.maximum(x[:, 0], 0), ordered=ordered)
    model = calibrate(Neighbours(2), sample)
    assert model.noise_name == "censored"
    assert sample.losses(predict(model, x)).mean() < 0.15 * sample.targets.var()


def test_a_few_wet_days_do_not_give_a_wild_mean(rng):
    for wet in [2, 3, 5, 8] * 5:
        x, targets = rng.standard_normal((100, 2)), np.zeros(100)
        targets[:wet] = rng.lognormal(0, 1.5, wet)
        model = calibrate(Neighbours(10), Sample(x, targets))
        assert predict(model, x).mean() < 5 * targets.mean()


def test_a_mild_autumn_is_not_floored(rng):
    x = rng.uniform(0, 8, (90, 1))
    targets = np.round(np.abs(x[:, 0] + 0.5 * rng.standard_normal(90)), 1)
    targets[np.argsort(targets)[:2]] = 0
    model = calibrate(registry.build("bagging"), Sample(x, targets))
    assert predict(model, [[-3.0]]) < -1


def test_the_flags_give_columns_that_predict_repeats_or_changes(write, rng):
    data, asked = write(rain(rng)), {"threshold": 0.5, "quantiles": "0.1,0.9"}
    run = api.run(
        "bagging",
        data=data,
        target="y",
        level=0.9,
        members=20,
        test_fraction=0.2,
        no_figures=True,
        **asked,
    )
    own = pd.read_csv(run.folder / "predictions.csv").sort_values("row")
    assert list(own)[-5:] == ["low", "high", "probability", "q0.1", "q0.9"]
    assert own.probability.mean() == pytest.approx((own.observed > 0.5).mean(), abs=0.04)
    assert (own.observed <= own["q0.9"]).mean() == pytest.approx(0.91, abs=0.04)
    same = api.compute("predict", run=run.folder, data=data, **asked).tables["predictions"]
    for column in list(own)[-6:]:
        assert same[column] == pytest.approx(own[column], rel=1e-5, abs=1e-9)
    wider = api.compute("predict", run=run.folder, data=data, level=0.99).tables["predictions"]
    assert wider["high"].mean() > 1.2 * same["high"].mean()


def test_predict_names_the_column_that_leaves_its_range(write, rng):
    train = pd.DataFrame({"t850": np.linspace(-5, 15, 60), "rh": rng.uniform(50, 90, 60)})
    train["y"] = train.t850 + rng.standard_normal(60)
    run = api.run("bagging", data=write(train), target="y", test_fraction=0, no_figures=True)
    new = write({"t850": [273.2, 4, None, 281.2], "rh": 70}, "new.csv")
    result = api.compute("predict", run=run.folder, data=new)
    assert list(result.tables["predictions"]["extrapolated"]) == [True, False, None, True]
    assert (
        "t850 is outside its training range, -5 to 15, in 2 rows (lines 2, 5)" in result.warnings[0]
    )
    assert not any("rh " in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"data": "penguins", "threshold": 1}, "holds classes"),
        ({"data": "penguins", "distribution": "varying"}, "holds classes"),
        ({"data": "sine", "distribution": "censored"}, "goes down to"),
        ({"distribution": "censored", "allow_negative": True}, "never censored"),
        ({"quantiles": "0.5,1"}, "quantiles"),
    ],
)
def test_a_flag_that_cannot_be_met_is_refused(settings, message):
    with pytest.raises(api.InputError, match=message):
        api.compute("bagging", **settings)


def test_odd_small_tables_still_give_ordered_finite_quantiles():
    rng = np.random.default_rng(3)
    makers = [
        lambda x: 2 * x[:, 0],
        lambda x: np.maximum(x[:, 0], 0),
        lambda x: (x[:, 0] > 0) * 1.0,
        lambda x: (np.arange(len(x)) == 1) * 7.0,
        lambda x: rng.standard_cauchy(len(x)),
        lambda x: rng.poisson(0.3, len(x)) * 1.0,
    ]
    for trial in range(120):
        x = np.round(rng.standard_normal((rng.choice([4, 9, 30, 80]), rng.choice([1, 3, 50]))), 1)
        unit = rng.choice([1e-12, 1, 1e12])
        model = calibrate(LeastSquares(), Sample(x, unit * makers[trial % len(makers)](x)))
        made = model.distribution(np.vstack([x, 50 * x]))
        quantiles = made.quantiles([0.01, 0.3, 0.5, 0.99])
        assert np.isfinite([*quantiles.T, made.mean(), made.crps(quantiles[:, 1])]).all()
        assert (np.diff(quantiles) >= 0).all()


def related_coverage(related, rng):
    """From 240 rows in `groups` of ten, or with AR(0.9) `neighbours`, on rows unrelated to them."""
    rows = 240
    table = rng.standard_normal((rows + intervals.TEST_ROWS, 4))
    if related == "groups":
        groups = np.arange(len(table)) // 10
        table = table[groups] + 0.2 * rng.standard_normal(table.shape)
    else:
        for row in range(1, rows):
            table[row] = 0.9 * table[row - 1] + np.sqrt(1 - 0.9**2) * table[row]
    inputs, targets = table[:, :3], table[:, 0] + table[:, 3]
    structure = {"groups": groups[:rows]} if related == "groups" else {"ordered": True}
    train = Sample(inputs[:rows], targets[:rows], **structure)
    made = intervals.predicted("linear", train, inputs[rows:], rng)
    return float(scores.covered(*made.bounds, targets[rows:]).mean())


@pytest.mark.parametrize("related", ["groups", "neighbours"])
def test_rows_that_share_their_noise_do_not_pass_for_independent(related, rng):
    held = [related_coverage(related, rng) for _ in range(60)]
    assert 0.925 <= np.mean(held) <= 0.975


@pytest.mark.parametrize("name", ["bnn", "bagging"])
def test_a_few_showers_do_not_give_a_mean_far_above_the_rain_that_fell(name):
    ratios = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x, rain = rng.standard_normal((60, 1)), np.zeros(60)
        rain[:4] = rng.permutation([0.1, 0.3, 0.8, 12.0])
        model = Calibrating(registry.build(name, members=10)).fit(Sample(x, rain), rng).model
        ratios.append(model.outputs(x).mean() / rain.mean())
    assert 0.7 < np.median(ratios) < 1.3


def test_scoring_converges_beside_wild_rows(rng):
    design = np.column_stack([np.ones(200), np.r_[rng.normal(size=198), 12, -12]])
    sizes = np.r_[rng.exponential(size=198), 40, 40]

    def gamma(fitted):
        return sizes / np.exp(fitted) - 1, np.ones(200)

    weights = _fisher_scoring(design, gamma, np.array([0, 0.05]))
    assert np.abs(gamma(design @ weights)[0] @ design / 200).max() < 0.02
