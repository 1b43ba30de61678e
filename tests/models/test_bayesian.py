import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, softmax

from benchmarks import intervals
from nlsp_cli import api
from nlsp_cli.errors import InputError
from nlsp_cli.experiments.bnn import members_in_folds
from nlsp_cli.models.base import Sample, predict
from nlsp_cli.models.bayesian import fit_bayesian, fit_evidence
from nlsp_cli.models.networks import fit_ensemble
from nlsp_cli.models.networks.trainer import Trainer


def fitted(inputs, targets, rng, distribution="auto", **kind):
    return fit_bayesian(Sample(inputs, targets, **kind), 8, 4, rng, distribution=distribution)


def covered(model, inputs, targets):
    low, high = model.interval(inputs, predict(model, inputs))
    return np.mean((low <= targets) & (targets <= high))


@pytest.mark.parametrize("noise", intervals.NOISES)
def test_intervals_hold_under_every_kind_of_noise(noise, rng):
    overall, *thirds = np.mean([intervals.coverage("bnn", noise, 600, rng) for _ in range(4)], 0)
    assert 0.93 <= overall <= 0.97
    assert min(thirds) >= 0.91


def test_the_default_chooses_the_noise_and_a_flag_overrules_it(rng):
    x, z = rng.uniform(-2, 2, (800, 1)), rng.normal(size=800)
    growing, rain = x[:, 0] + (0.6 + 0.25 * x[:, 0]) * z, np.maximum(x[:, 0] + z, 0) ** 2
    constant = [fitted(x, x[:, 0] + rng.normal(size=800), rng) for _ in range(10)]
    assert sum(fit.model.noise_name == "gaussian" for fit in constant) >= 7
    assert fitted(x, growing, rng, "gaussian").model.noise_name == "gaussian"
    assert fitted(x, rain, rng).model.noise_name == "censored"
    assert fitted(x, rain, rng, allow_negative=True).model.noise_name == "varying"
    assert fitted(x, growing - growing.min() + 0.01, rng).model.noise_name == "varying"
    with pytest.raises(InputError, match="never negative"):
        fitted(x, growing, rng, "censored")

    fit, at = fitted(x, growing, rng), np.array([[-1.5], [1.5]])
    assert fit.has_precisions
    assert np.argmax(fit.trainer.problem.observed[1]) in np.flatnonzero(x[:, 0] < -1)
    widths = np.diff(fit.model.interval(at, None), axis=0)[0]
    assert_allclose(widths, 2 * 1.96 * np.array([0.225, 0.975]), rtol=0.2)


def test_one_width_gives_the_classical_interval_of_a_line(rng):
    x = rng.uniform(-2, 2, (25, 1))
    y, at = 3 * x[:, 0] + rng.normal(size=25), np.array([[0.0], [x.max()]])
    line = stats.linregress(x[:, 0], y)
    deviation = line.stderr * 5 * x.std()
    spread = deviation * np.sqrt(1 + (1 + ((at[:, 0] - x.mean()) / x.std()) ** 2) / 25)
    low, high = fitted(x, y, rng, "gaussian").model.interval(at, None)
    assert_allclose(high - low, 2 * stats.t.ppf(0.975, 23) * spread, rtol=0.07)


def test_exact_zeros_get_their_chance_and_the_amounts_their_mean(rng):
    x = rng.uniform(-2, 2, (4_000, 1))
    y = (rng.random(4_000) < expit(2 * x[:, 0])) * (
        3 + x[:, 0] / 2 + rng.normal(size=4_000) / 2
    ) ** 3
    model, at = fitted(x, y, rng).model, np.array([-1.0, 0, 1.5])
    found, centre = model.distribution(at[:, None]), 3 + at / 2
    assert_allclose(found.above(0.0), expit(2 * at), atol=0.03)
    mean = expit(2 * at) * (centre**3 + 3 * centre / 4)
    assert_allclose(predict(model, at[:, None]), mean, rtol=0.15)
    assert_allclose(found.mean(), mean, rtol=0.15)
    assert predict(model, x).min() >= 0


def test_a_rare_class_gets_its_real_chance(rng):
    x = rng.normal(size=(3_000, 2))
    truth = softmax(np.column_stack([0 * x[:, 0], x[:, 0] ** 2 - 1, x[:, 1] - 3]), axis=1)
    classes = (truth.cumsum(axis=1) < rng.random((3_000, 1))).sum(axis=1)
    for targets, chances in (
        (classes, truth),
        (1 * (classes == 2), truth @ [[1, 0], [1, 0], [0, 1]]),
    ):
        found = fitted(x, targets, rng, classes=chances.shape[1]).model.probabilities(x)
        assert_allclose(found.mean(axis=0), np.bincount(targets) / 3_000, rtol=0.05)
        assert np.abs(found - chances).mean() < 0.02


def test_networks_follow_a_trend_out_of_the_range_and_plain_ones_do_not(rng):
    far, reached = np.array([[10.0]]), []
    for _ in range(6):
        x = rng.uniform(-2, 2, (200, 1))
        sample = Sample(x, x[:, 0] + 0.5 * rng.normal(size=200))
        fits = [fit_ensemble(sample, 8, 4, rng, alpha) for alpha in (None, 0.05)]
        fits.append(fit_bayesian(sample, 8, 4, rng))
        reached.append([predict(fit.model, far)[0] for fit in fits])
    stopped, plain, bayesian = np.median(reached, axis=0)
    assert_allclose([stopped, bayesian], 10, atol=1.5)
    assert plain < 5
    low, high = fits[-1].model.interval(np.array([[0.0], [10.0]]), None)
    assert low[1] < 10 < high[1]
    assert high[1] - low[1] > 3 * (high[0] - low[0])


@pytest.mark.parametrize("slope", [0, 1], ids=["beside nothing", "beside a line"])
def test_the_guard_keeps_the_evidence_from_settling_on_noise(slope, rng):
    """From a light start the updates find a fixed point with dozens of spurious parameters."""
    used = []
    for _ in range(4):
        x = rng.normal(size=(150, 6))
        sample = Sample(x, slope * x[:, 0] + rng.normal(size=150))
        used.append(fit_evidence(sample, 8, 4, rng, start=0.05).trained.last_gamma.mean())
    assert np.mean(used) < 6 + 6 * slope


def test_more_inputs_than_rows_do_not_give_an_exact_fit_and_no_width(rng):
    held = []
    for _ in range(16):
        x = rng.normal(size=(330, 100))
        y = x[:, 0] + 0.7 * rng.normal(size=330)
        fit = fitted(x[:30], y[:30], rng)
        assert fit.trained.last_gamma.max() < 27
        held.append(covered(fit.model, x[30:], y[30:]))
    assert 0.88 < np.mean(held) < 0.99


def test_copies_of_a_row_count_as_one_row(rng):
    x, y, units = rng.normal(size=(60, 4)), rng.normal(size=60), np.arange(60).repeat(5)
    with_own_input = np.column_stack([x[units], rng.normal(size=300)])
    assert_allclose(fitted(x[units], y[units], rng, groups=units).trainer.rows, 60)
    assert fitted(with_own_input, y[units], rng, groups=units).trainer.rows > 200
    used = [
        fitted(x[units], y[units], rng, groups=groups).trained.last_gamma.mean()
        for groups in (units, None)
    ]
    assert used[0] < 15 < 30 < used[1]


def test_an_input_that_never_varied_changes_nothing(rng):
    x = np.column_stack([rng.normal(size=100), np.zeros(100)])
    model = fitted(x, x[:, 0] ** 2 + rng.normal(size=100), rng).model
    quantiles = model.distribution(np.array([[1.0, 0], [1, 100]])).quantiles([0.1, 0.9])
    assert_allclose(quantiles[0], quantiles[1])


def test_the_linear_part_gives_way_to_the_limit_on_weights(rng):
    samples = [Sample(rng.normal(size=(5, inputs)), np.arange(5.0)) for inputs in (220, 221)]
    assert [Trainer(sample, 8).architecture.linear for sample in samples] == [True, False]


@settings(max_examples=25)
@given(st.integers(1, 50), st.integers(1, 4), st.integers(-12, 12), st.floats(0, 1), st.booleans())
def test_any_small_table_gives_finite_ordered_quantiles(rows, inputs, size, zeros, ordered):
    rng = np.random.default_rng(rows)
    x = rng.normal(size=(rows, inputs)).round()
    y = 10.0**size * rng.exponential(size=rows) * (rng.random(rows) >= zeros)
    model = fitted(x, y, rng, ordered=ordered).model
    quantiles = model.distribution(3 * x).quantiles([0.01, 0.5, 0.99])
    assert np.isfinite(quantiles).all()
    assert np.isfinite(predict(model, 3 * x)).all()
    assert (np.diff(quantiles) >= 0).all()


def test_relevance_is_ranked_by_held_out_importance(write, rng):
    for _ in range(3):
        x = rng.normal(size=(200, 5))
        columns = dict(zip("abcde", x.T)) | {
            "y": x[:, 3] + 0.4 * x[:, 1] + rng.normal(size=200) / 2
        }
        result = api.compute("bnn", data=write(columns), target="y", ard=True, members=4)
        relevance = result.tables["relevance"]
        assert list(relevance["predictor"][:2]) == ["d", "b"]
        assert_allclose(relevance["relevance"], result.tables["importance"]["importance"])
        assert any(each.startswith("With a penalty for each input") for each in result.leading)


def test_a_run_says_when_it_is_a_line_or_the_mean(write, rng):
    def times_said(signal):
        tables = ({"x": x, "y": signal(x) + noise} for x, noise in rng.normal(size=(5, 2, 200)))
        runs = (api.compute("bnn", data=write(each), target="y", members=3) for each in tables)
        said = " ".join(answer for run in runs for answer in run.answers)
        return said.count("are linear fits"), said.count("finds no signal")

    assert times_said(np.square) == (0, 0)
    lines, means = times_said(lambda x: x)
    assert lines >= 1  # a slight curve often has as much evidence as the line
    assert means == 0
    assert times_said(np.zeros_like)[1] >= 3


@pytest.mark.parametrize(
    ("data", "column"), [("penguins", "probability_Adelie"), ("seattle-weather", "high")]
)
def test_classes_and_rain_go_through_the_command_and_the_saved_model(data, column):
    run = api.run(
        "bnn",
        data=data,
        members=3,
        test_fraction=0.2,
        check_by_cv=data == "penguins",
        no_figures=True,
    )
    again = api.compute("predict", run=run.folder, data=data).tables["predictions"][column]
    own = api.compute("bnn", data=data, members=3, test_fraction=0.2).tables["predictions"][column]
    assert_allclose(np.sort(np.asarray(again)[np.isfinite(again)]), np.sort(own), rtol=1e-4)


def test_a_curve_in_one_of_many_inputs_is_found_when_rows_are_ample():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (1500, 36))
    y = x[:, 0] + x[:, 1] ** 2 + 0.5 * rng.standard_normal(1500)
    model = fit_evidence(Sample(x[:1200], y[:1200]), 8, 2, rng).model
    assert np.mean((model.outputs(x[1200:])[:, 0] - y[1200:]) ** 2) < 0.5  # a line leaves 1.67


def test_the_folds_of_a_large_ensemble_score_as_the_whole_would():
    assert [members_in_folds(count) for count in (1, 10, 11, 110)] == [1, 10, 11, 20]
    assert max(1 / members_in_folds(count) - 1 / count for count in range(1, 10_001)) < 1 / 20
    given = {"data": "diabetes", "members": 60, "hidden": 3}
    found, whole = api.compute("bnn", **given), api.compute("compare", models="bnn", **given)
    assert len(found.tables["members"]["member"]) == 60
    errors = dict(zip(whole.tables["errors"]["model"], whole.tables["errors"]["test_error"]))
    assert found.findings["test_error"] == pytest.approx(errors["bnn"], rel=0.005)
