"""Text and codes are predictors, unless they identify rows or groups."""

import unicodedata

import numpy as np
import pandas as pd
import pytest

from nlsp_cli.errors import InputError

LEVELS = {"north": 0.0, "south": 3.0, "west": -2.0}


@pytest.fixture
def regions(rng):
    table = pd.DataFrame({"region": [*LEVELS] * 40, "x": rng.normal(size=120)})
    return table.assign(y=table.region.map(LEVELS) + table.x + 0.1 * rng.normal(size=120))


def coefficients(fitted):
    table = fitted.result.tables["coefficients"]
    return dict(zip(table["term"], table["linear"]))


def test_a_category_is_a_predictor_by_default(run, regions):
    fitted = run(regions)
    design = pd.get_dummies(regions[["region", "x"]], drop_first=True).assign(intercept=1)
    expected = np.linalg.lstsq(design.to_numpy(float), regions.y)[0]
    found = [coefficients(fitted)[term] for term in ("x", "region=south", "region=west")]
    assert found == pytest.approx(expected[:3])
    assert fitted.result.tables["importance"]["predictor"] == ["region", "x"]


def test_spellings_of_a_label_are_one_level(run, regions):
    regions = regions.replace("west", "väst")
    typed = regions.copy()
    typed.loc[[1, 2], "region"] = ["SOUTH", unicodedata.normalize("NFD", "väst")]
    fitted = run(typed)
    assert coefficients(fitted) == pytest.approx(coefficients(run(regions)))
    assert "read as south: SOUTH in region (1×)" in fitted.result.source.lines[0]


def test_spellings_of_a_class_are_one_class(loaded, regions):
    answers = np.where(regions.y > 0, "yes", "no")
    answers[answers.tolist().index("yes")] = "Yes"
    assert sorted(loaded(regions.assign(y=answers)).schema.classes) == ["no", "yes"]


def test_case_is_kept_where_it_is_all_that_differs(loaded, regions):
    schema = loaded(regions.assign(region=["AA", "Aa", "aa"] * 40)).schema
    assert schema.terms == ["region=Aa", "region=aa", "x"]


@pytest.mark.parametrize("label", ["east", None])
def test_an_unseen_level_gets_the_average(run, predict, regions, label):
    new = predict(run(regions), {"region": [*LEVELS, label], "x": 0.0})
    *known, unseen = new.tables["predictions"]["predicted"]
    assert unseen == pytest.approx(np.mean(known))
    assert "region has a label that training saw seldom or never" in new.warnings[0]


def test_rare_levels_are_pooled_and_an_unseen_one_joins_them(run, predict, regions):
    regions.loc[:5, ["region", "y"]] = [[f"isle {n}", 20 + regions.x[n]] for n in range(6)]
    new = predict(run(regions), {"region": ["isle 1", "isle 99"], "x": 0.0})
    assert new.tables["predictions"]["predicted"] == pytest.approx([20, 20], abs=0.3)


def test_a_level_that_only_the_held_out_rows_have_is_unseen_in_their_fold(loaded, regions):
    data = loaded(regions)
    west = data.train.sample.inputs[:, 1] == 1
    assert np.unique(data.fitted_without(west).inputs[west, :2], axis=0).tolist() == [[0.5, 0]]


def test_codes_are_categories_and_a_blank_one_drops_no_row(loaded, regions):
    codes = np.tile([40060.0, 12060, 145, 145], 30)
    codes[:6] = np.nan
    data = loaded(regions.assign(**{"County Code": codes, "lines of code": np.arange(120) % 9}))
    assert len(data.train.rows) == 120
    assert data.schema.predictor("County Code").levels == ("(blank)", "145", "40060", "12060")
    assert "lines of code" in data.schema.terms


def test_labels_of_single_rows_are_left_out(loaded, regions):
    data = loaded(regions.assign(name=[f"farm {n // 2}" for n in range(120)]))
    assert data.source.data["left_out"] == {"name": "identifier"}


def test_the_marks_of_a_split_are_left_out_though_no_flag_names_them(loaded, regions):
    data = loaded(regions.assign(Train=["T", "T", "F", "T"] * 30))
    assert data.source.data["left_out"] == {"Train": "marks a split"}


@pytest.fixture
def classes(rng):
    room = rng.integers(20, size=600)
    table = pd.DataFrame({"room": [f"r{n}x" for n in room], "x": rng.normal(size=600)})
    return table.assign(treated=room % 2, y=rng.normal(size=20)[room] + rng.normal(size=600))


def test_many_levels_are_a_group_only_if_a_predictor_gives_them_away(loaded, classes):
    assert loaded(classes).source.data["left_out"] == {"room": "group"}
    assert loaded(classes, exclude="treated").source.data["predictors"] == ["room", "x"]


def test_a_users_split_says_whether_levels_will_be_new(loaded, classes):
    mixed = classes.assign(train=np.arange(600) < 450)
    assert "room" in loaded(mixed, split_column="train").schema.columns
    apart = classes.assign(train=classes.room.str.len() == 4)
    assert "room" not in loaded(apart, split_column="train").schema.columns


def test_patterns_choose_and_exclude_columns(loaded, rng):
    table = dict(zip(["soil_a", "Soil_b", "soil_y", "air"], rng.normal(size=(4, 30))))
    assert loaded(table, target="soil_y", predictors="soil_*").schema.terms == ["soil_a", "Soil_b"]
    assert loaded(table, target="soil_y", exclude="soil_?").schema.terms == ["air"]
    with pytest.raises(InputError, match=r"no column .* matches 'sol_"):
        loaded(table, target="air", exclude="sol_*")


def test_one_label_beside_blanks_is_no_constant(loaded, rng):
    table = {
        "x": rng.normal(size=60),
        "y": rng.normal(size=60),
        "irrigated": ["yes", "yes", ""] * 20,
    }
    assert loaded(table).schema.terms == ["x", "irrigated=(blank)"]
