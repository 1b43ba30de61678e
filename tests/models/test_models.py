"""What every model command must do, and what each adds."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from nlsp_cli import api, catalog
from nlsp_cli.api import InputError, compute

MODELS = ["ridge", "lasso", "bnn", "ensemble", "bagging", "stacking", "boosting"]


@pytest.fixture
def curved(rng):
    a, b = rng.normal(size=(2, 200))
    return pd.DataFrame({"a": a, "b": b, "y": a + np.abs(b) + 0.3 * rng.normal(size=200)})


@pytest.mark.parametrize("model", MODELS)
def test_units_do_not_matter(model, curved, write):
    plain = compute(model, data=write(curved), target="y").findings
    rescaled = curved.assign(a=100 * curved.a + 101_300, y=1e-5 * curved.y)
    other = compute(model, data=write(rescaled), target="y").findings
    assert_allclose(
        [other["test_r2"], 1e10 * other["test_error"]],
        [plain["test_r2"], plain["test_error"]],
        rtol=1e-4,
    )


@pytest.mark.parametrize("model", MODELS)
def test_held_out_targets_change_no_prediction(model, curved, write):
    curved["train"] = np.arange(200) < 150
    changed = curved.assign(y=np.where(curved.train, curved.y, 50 - curved.y.cumsum()))
    first, second = (
        compute(model, data=write(frame), target="y", split_column="train").tables["predictions"]
        for frame in (curved, changed)
    )
    assert all((first[column] == second[column]).all() for column in first if column != "observed")


@pytest.mark.parametrize("model", MODELS)
def test_noise_gives_about_the_mean_and_a_line_a_close_fit(model, write, rng):
    frame = pd.DataFrame(rng.normal(size=(1_300, 6)), columns=list("abcdey")).assign(
        train=np.arange(1_300) < 300
    )
    assert (
        compute(model, data=write(frame), target="y", split_column="train").findings["test_r2"]
        > -0.1
    )
    line = frame.assign(y=3 * frame.a - 1)
    assert (
        compute(model, data=write(line), target="y", split_column="train").findings["test_r2"]
        > 0.995
    )


@pytest.mark.parametrize("model", MODELS)
def test_predict_repeats_the_runs_predictions(model, curved, write):
    run = api.run(model, data=write(curved), target="y", test_fraction=0.2, no_figures=True)
    new = curved[["b", "a"]].rename(columns=str.upper)
    new.loc[3, "A"] = np.nan
    made = pd.DataFrame(
        compute("predict", run=run.folder, data=write(new, "new.csv")).tables["predictions"]
    ).set_index("row")
    made = made.drop(columns="extrapolated", errors="ignore")
    own = pd.read_csv(run.folder / "predictions.csv", index_col="row").sort_index()[made.columns]
    own.loc[4] = np.nan
    assert_allclose(made, own, rtol=1e-5, atol=1e-6)
    with pytest.raises(InputError, match="lacks the column 'b'"):
        compute("predict", run=run.folder, data=write(curved[["a", "y"]], "new.csv"))


def test_the_evidence_finds_the_noise_and_the_real_inputs():
    result = compute("bnn", data="friedman", hidden="2,8", members=3, ard=True)
    assert result.findings["hidden"] == 8
    assert_allclose(result.findings["noise_sd"], 1, rtol=0.1)
    assert 0.92 <= result.findings["coverage"] <= 0.98
    assert set(result.tables["relevance"]["predictor"][:5]) == {"x1", "x2", "x3", "x4", "x5"}


def test_the_evidence_matches_cross_validation_in_fewer_fits():
    result = compute("bnn")
    errors = dict(zip(*(result.tables["errors"][key] for key in ("model", "test_error"))))
    assert errors["bnn"] < 1.1 * errors["cross-validated"]
    assert errors["bnn"] < errors["unpenalised"]
    assert "cv_check" not in compute("bnn", data="diabetes", members=1).tables


def test_a_network_too_large_is_refused_with_a_size_that_would_do():
    with pytest.raises(InputError, match=r"limit.*2,000.*`hidden` 166"):
        compute("bnn", data="friedman", hidden=500)


def test_the_average_beats_the_mean_member_by_their_spread():
    result = compute("ensemble", repetitions=3)
    x = np.random.default_rng(0).uniform(0, 4 * np.pi, (20_000, 1))
    spread = result.model.model.model.ballots(x).var(axis=0).mean()
    assert_allclose(
        result.findings["mean_member_error"] - result.findings["ensemble_error"], spread, rtol=0.25
    )
    assert 0 < result.findings["member_correlation"] < 1


def test_bagged_lines_on_an_exact_line(write, rng):
    x = rng.normal(size=40)
    result = compute(
        "bagging", data=write({"x": x, "y": 100 + x}), target="y", model="linear", members=3
    )
    assert result.findings["oob_error"] < 1e-20
    assert result.findings["never_out_of_bag"] > 0
    assert_allclose(result.tables["significance"]["effect"], [1])


def test_blocks_keep_neighbours_from_flattering_the_out_of_bag_error(write, autoregressive):
    skill = []
    for _ in range(3):
        data = write(dict(zip("abcy", autoregressive((600, 4), 0.95).T)))
        skill.append(
            [
                compute("bagging", data=data, target="y", order="time", block_length=b).findings[
                    "oob_r2"
                ]
                for b in (None, 1)
            ]
        )
    blocks, single_rows = np.mean(skill, axis=0)
    assert blocks < 0.05
    assert single_rows > 0.2
    assert "independent blocks" in " ".join(
        compute("bagging", data=data, target="y", order="time").warnings
    )
    with pytest.raises(InputError, match="`block_length`"):
        compute("bagging", data=data, target="y", order="time", block_length=480)


def test_intervals_widen_with_the_noise_and_effects_are_found(write, rng):
    a, b = rng.uniform(-1, 1, (2, 4_000))
    frame = pd.DataFrame({"a": a, "b": b, "y": 2 * a + (1.2 + b) * rng.normal(size=4_000)})
    result = compute("bagging", data=write(frame), target="y", test_fraction=0.5, members=30)
    made = pd.DataFrame(result.tables["predictions"]).query("set == 'test'")
    covered = made.observed.between(made.low, made.high).groupby(b[made.row - 1] > 0).mean()
    assert covered.between(0.92, 0.98).all()
    effects = pd.DataFrame(result.tables["significance"])
    assert effects.significant.tolist() == [True, False]
    assert effects.low[0] < 2 < effects.high[0]


def test_a_target_that_merely_stayed_positive_has_no_floor(write, rng):
    x = np.r_[rng.uniform(10, 20, 80), rng.uniform(-10, 0, 20)]
    data = write({"x": x, "y": x + rng.normal(size=100)})
    assert (
        compute("bagging", data=data, target="y", model="linear", order="time").findings["test_r2"]
        > 0.8
    )


def test_rain_is_never_negative():
    assert compute("bagging", members=20).tables["predictions"]["low"].min() == 0


@pytest.mark.parametrize("model", ["bagging", "boosting"])
def test_penguins_are_classified(model):
    assert (
        np.mean(
            [
                compute(model, data="penguins", seed=seed).findings["test_error"]
                for seed in range(10)
            ]
        )
        <= 0.05
    )


def test_a_tied_vote_does_not_depend_on_class_names(write, rng):
    frame = pd.DataFrame({"x": rng.normal(size=80), "y": rng.choice(["a", "b"], 80)})
    swap = {"a": "z", "b": "c"}
    first, second = (
        pd.DataFrame(
            compute("bagging", data=write(each), target="y", members=2).tables["predictions"]
        )
        for each in (frame, frame.replace(swap))
    )
    assert (first.share_a == 0.5).any()
    assert first.predicted.replace(swap).tolist() == second.predicted.tolist()


def test_stacking_mends_what_small_members_share():
    result = compute("stacking")
    members = pd.DataFrame(result.tables["members"]).set_index("member")
    assert result.findings["winner"] == "nonlinear"
    assert_allclose(members.bias["average"], members.bias.iloc[:-2].mean())
    assert_allclose((members.loc["stacking"] ** 2).sum(), result.findings["test_error"])


def test_boosting_that_ends_early_says_why(write, rng):
    x = rng.normal(size=40)
    result = compute(
        "boosting", data=write({"x": x, "y": np.where(x > 0, "up", "down")}), target="y"
    )
    assert (result.findings["stop_reason"], len(result.tables["rounds"]["round"])) == (
        "perfect fit",
        1,
    )


def test_hard_rows_are_given_by_their_line_in_the_file(write, rng):
    x = rng.normal(size=100)
    x[40] = 2
    frame = pd.DataFrame({"x": x, "y": np.where((x > 0) ^ (np.arange(100) == 40), "up", "down")})
    result = compute(
        "boosting",
        data=write("A title\n\n" + frame.to_csv(index=False)),
        target="y",
        test_fraction=0,
        rounds=1,
    )
    assert result.tables["hard_rows"]["line"][0] == 44


def test_spoiled_rows_gather_weight():
    assert np.mean(compute("boosting", corrupt=0.05).tables["hard_rows"]["corrupted"]) > 0.3


def test_compare_says_when_a_nonlinear_model_is_worth_it(curved, write, rng):
    assert (
        compute("compare", data=write(curved), target="y").findings["nonlinear_worth_it"] == "yes"
    )
    straight = curved.assign(y=curved.a + 0.3 * rng.normal(size=200))
    assert (
        compute("compare", data=write(straight), target="y", models="bnn,mlp").findings[
            "nonlinear_worth_it"
        ]
        == "no"
    )


def test_compare_agrees_with_scikit_learn_on_contiguous_folds(curved, write):
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import cross_val_score

    table = compute(
        "compare", data=write(curved), target="y", models="linear", order="time"
    ).tables["errors"]
    folds = -cross_val_score(
        LinearRegression(), curved[["a", "b"]], curved.y, scoring="neg_mean_squared_error"
    )
    assert_allclose(
        [table["test_error"][0], table["test_se"][0]], [folds.mean(), folds.std(ddof=1) / 5**0.5]
    )


def test_q4_trains_750_networks():
    assert (
        compute("compare", config=catalog.CONFIGS / "q4.yaml").findings["networks_trained"] == 750
    )
