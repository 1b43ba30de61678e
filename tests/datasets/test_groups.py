"""Rows that belong together stay on one side of the split."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from benchmarks.dependence import pupils, smooth_fields
from nlsp_cli import api
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.datasets.table.copies import content_ranks
from nlsp_cli.datasets.table.dataset import load
from nlsp_cli.errors import InputError
from nlsp_cli.reading.table import Column


@pytest.fixture
def loaded(write):
    return lambda table, **options: load(
        TableParams(data=write(table), **{"target": "y"} | options)
    )


def subjects(rng, count=30, visits=10):
    who = np.arange(count).repeat(visits)
    table = pd.DataFrame(rng.normal(size=(count, 5))[who], columns=["a", "b", "c", "d", "y"])
    table += rng.normal(size=table.shape) * [0.05, 0.05, 0.05, 0.05, 0.5]
    return table, who


def stations(rng, days=200):
    day, station = np.tile(np.arange(days), 6), np.arange(6).repeat(days)
    x = rng.normal(size=(days, 2))[day] + 0.1 * rng.normal(size=(6 * days, 2))
    y = x[:, 0] + rng.normal(size=days)[day] + 0.1 * rng.normal(size=6 * days)
    number = np.array([260, 235, 280, 310, 344, 380])[station]
    dates = np.datetime64("2001-01-01") + day
    return pd.DataFrame({"station": number, "date": dates, "a": x[:, 0], "b": x[:, 1], "y": y})


def straddling(data, labels):
    labels = np.asarray(labels)
    folds = pd.Series(data.folds).groupby(labels[data.train.rows - 1]).nunique()
    assert len(data.test.rows) == len(labels)
    return (folds > 1).sum()


@pytest.mark.parametrize(("name", "label"), [("subject", "s{}"), ("Patient ID", "{}7")])
def test_an_identifier_is_a_group_and_no_predictor(loaded, rng, name, label):
    table, who = subjects(rng)
    table.insert(0, name, [label.format(number) for number in who])
    data = loaded(table)
    assert straddling(data, who) == 0
    assert data.schema.terms == ["a", "b", "c", "d"]
    assert (data.source.data["group"], data.source.data["left_out"]) == (name, {name: "identifier"})
    assert f"share their {name} stay on one side" in data.source.lines[2]


@pytest.mark.parametrize("name", ["classroom", "school", "k"])
@pytest.mark.parametrize("label", ["c{}", "{}"])
def test_labels_whose_rows_err_alike_are_groups_whatever_their_name(loaded, rng, name, label):
    table = pupils(rng)
    labels = [label.format(each[1:]) for each in table.pop("classroom")]
    data = loaded(table.assign(**{name: labels}))
    assert straddling(data, labels) == 0
    assert (data.source.data["group"], data.source.data["held_out_by"]) == (name, "group")
    assert loaded(table.assign(**{name: rng.permutation(labels)})).source.data["group"] is None


def test_a_few_labels_are_groups_only_if_a_predictor_is_given_to_each_whole(loaded, rng):
    room = rng.integers(7, size=200)
    table = {"room": [f"r{n}" for n in room], "y": rng.normal(size=7)[room] + rng.normal(size=200)}
    assert straddling(loaded(table | {"a": room % 2}), room) == 0
    assert loaded(table | {"a": rng.integers(2, size=200)}).source.data["group"] is None


def test_the_calendar_and_a_stated_order_leave_no_room_for_other_groups(loaded, rng):
    dates = pd.date_range("2000", periods=240, freq="MS")
    table = {"mon": dates.month_name(), "a": rng.normal(size=240)}
    table["y"] = 5.0 * (dates.month == 12) + rng.normal(size=240)
    for data in (loaded(table | {"date": dates}), loaded(table, order="time")):
        assert data.folds[np.argsort(data.train.rows)].tolist() == (np.arange(240) // 48).tolist()


def test_a_curve_in_whole_numbers_makes_no_groups(loaded, rng):
    hour = rng.integers(24, size=1_000)
    data = loaded({"hour of day": hour, "y": np.sin(hour / 2) + 0.2 * rng.normal(size=1_000)})
    assert data.source.data["held_out_by"] == "row"


def test_alike_neighbours_stay_together_in_blocks_all_through_the_file(loaded, autoregressive):
    data = loaded(dict(zip("aby", autoregressive((1_000, 3), 0.8).T)))
    assert data.source.data["held_out_by"] == "block" and not data.train.sample.ordered
    folds = data.folds[np.argsort(data.train.rows)]
    assert 9 <= np.count_nonzero(np.diff(folds)) < 40
    assert set(folds[:500]) == set(folds[500:]) == {0, 1, 2, 3, 4}


def test_nearby_places_stay_together(loaded, rng):
    table = smooth_fields(rng.uniform(0, 20, (600, 2)), 3, rng)
    data = loaded(table)
    assert data.source.data["held_out_by"] == "place"
    sites = table[["lat", "long"]].to_numpy()[data.train.rows - 1]
    nearest = KDTree(sites).query(sites, 2)[1][:, 1]
    assert np.mean(data.folds[nearest] == data.folds) > 0.85
    assert loaded(table.assign(y=rng.normal(size=600))).source.data["held_out_by"] == "row"


def test_smooth_changes_are_skill_only_along_a_predictor(write, rng):
    def verdict(table):
        return api.compute("bnn", data=write(table), target="y", members=2).findings[
            "beats_baseline"
        ]

    x = np.linspace(0, 6, 300)
    wave = {"y": np.sin(x) + 0.3 * rng.normal(size=300)}
    assert verdict(wave | {"x": x}) == "yes"
    assert verdict(wave | {"x": np.sin(x) + 0.3 * rng.normal(size=300)}) == "not shown"
    assert verdict(smooth_fields(rng.uniform(0, 20, (600, 2)), 5, rng)) == "not shown"


def test_independent_rows_are_seldom_taken_for_anything_else(loaded, rng):
    def table():
        labels = {name: rng.integers(15, size=150) for name in "km"}
        return pd.DataFrame(rng.normal(size=(150, 4)), columns=["lat", "lon", "a", "y"]).assign(
            **labels
        )

    assert sum(loaded(table()).source.data["held_out_by"] != "row" for _ in range(100)) <= 6


def test_folds_are_as_even_as_the_groups_allow(loaded, rng):
    site = np.repeat(np.arange(6), [900, 20, 20, 20, 20, 20])
    data = loaded({"site": site, "a": rng.normal(size=1_000), "y": rng.normal(size=1_000)})
    assert sorted(np.bincount(data.folds)) == [20, 20, 20, 40, 900]
    assert "uneven" in data.source.warnings[0]


def test_repeated_subjects_give_no_skill(write, rng):
    table, who = subjects(rng)
    table = table.assign(subject=[f"s{number}" for number in who]).sample(frac=1, random_state=0)
    options = {"data": write(table), "target": "y", "members": 10}
    assert api.compute("bagging", group="none", **options).findings["test_r2"] > 0.4
    honest = api.compute("bagging", **options)
    assert honest.findings["test_r2"] < 0.15
    assert honest.findings["beats_baseline"] != "yes"


@pytest.mark.parametrize(("columns", "decimals"), [(4, 8), (4, 1), (1, 8)])
def test_duplicates_stay_together(loaded, rng, columns, decimals):
    which = rng.permutation(np.arange(100).repeat(3))
    values = rng.normal(size=(100, columns + 1)).round(decimals)[which]
    data = loaded(pd.DataFrame(values, columns=[*"abcd"[:columns], "y"]))
    assert straddling(data, which) == 0
    assert data.source.data["group"] == "duplicates"


def test_rows_that_are_equal_by_chance_or_design_are_not_groups(loaded, rng):
    dice = {name: rng.integers(3, size=400) for name in "abcy"}
    design = {"a": np.arange(400) % 20 * 0.5, "b": np.arange(400) // 80, "y": rng.normal(size=400)}
    smooth = {name: rng.normal(size=400) for name in "aby"}
    for table in (dice, design, smooth):
        assert loaded(table).train.sample.groups is None


def test_a_category_is_not_a_group(loaded, rng):
    assert load(TableParams(data="penguins", target="body_mass_g")).source.data["group"] is None
    kind = rng.integers(12, size=300)
    table = {"kind": [f"k{n}" for n in kind], "y": rng.normal(size=12)[kind] + rng.normal(size=300)}
    assert loaded(table, predictors="kind").source.data["group"] is None


def test_stations_have_whole_dates_held_out(loaded, rng):
    data = loaded(stations(rng), test_fraction=0.2)
    assert data.train.times.max() < data.test.times.min() and len(data.test.rows) == 240
    assert data.schema.terms == ["a", "b"]
    assert data.source.data["group"] == "date"


def test_subjects_seen_on_the_same_dates_are_held_out_whole(loaded, rng):
    table, who = subjects(rng)
    table = table.assign(subject=who, date=np.datetime64("2001-01-01") + np.arange(300) % 10)
    assert straddling(loaded(table), who) == 0


def test_the_flag_overrides_what_is_found(loaded, rng):
    table = stations(rng)
    by_station = loaded(table, group="station")
    assert straddling(by_station, table.station) == 0 and not by_station.train.sample.ordered
    assert loaded(table, group="none").train.sample.groups is None
    assert loaded(table, predictors=["station", "a"]).schema.terms == ["station", "a"]
    with pytest.raises(InputError, match="no two rows"):
        loaded(table, group="a")
    with pytest.raises(InputError, match="Too few groups"):
        loaded(table.assign(half=table.station > 300), group="half")


def test_a_split_column_that_cuts_groups_is_obeyed_with_a_warning(loaded, rng):
    table, who = subjects(rng)
    data = loaded(table.assign(subject=who, train=np.arange(300) % 2), split_column="train")
    assert "150 held-out rows may flatter" in data.source.warnings[0]


@pytest.mark.parametrize("kind", ["plain", "subjects", "stations"])
def test_the_order_of_the_file_changes_nothing(write, rng, kind):
    table, who = subjects(rng)
    table = {
        "plain": pd.DataFrame(rng.normal(size=(80, 3)).round(1), columns=[*"aby"]),
        "subjects": table.assign(subject=who),
        "stations": stations(rng),
    }[kind]
    first, second = (
        api.compute("ridge", data=write(rows), target="y")
        for rows in (table.sort_values("y"), table.sample(frac=1, random_state=1))
    )
    assert first.answers == second.answers
    assert first.findings["test_error"] == second.findings["test_error"]


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=1, max_size=30))
def test_a_rank_counts_the_rows_that_sort_before(rows):
    columns = [Column("", "number", values) for values in np.array(rows, float).T]
    expected = [sum(other < row for other in rows) for row in rows]
    assert content_ranks(columns, np.arange(len(rows))).tolist() == expected


def test_rounding_squares_counts_and_species_make_no_groups(loaded, rng):
    noise = {name: rng.normal(size=600) for name in "aby"}
    age, kind = rng.integers(50, size=600), rng.integers(12, size=600)
    apart = {name: 20 * rng.normal(size=12)[kind] + noise[name] for name in "ab"}
    for table in (
        {name: (5 * values).round() for name, values in noise.items()},
        noise | {"c": age, "square": (age - 20) ** 2},
        noise | {"c": age, "wage": rng.integers(40, size=600) * (rng.random(600) < 0.2)},
        noise | {"bird": rng.poisson(5, 600), "school": rng.integers(8, 18, 600)},
        noise | apart | {"species": [f"k{number}" for number in kind]},
        noise | {"hospital": rng.poisson(0.4, 600)},
    ):
        data = loaded(table)
        assert data.source.data["group"] is None
        assert "identifier" not in data.source.data["left_out"].values()


@pytest.mark.parametrize(("name", "label"), [("Chick", "{}"), ("land", "c{}"), ("SampleID", "{}3")])
def test_a_panel_is_found_though_its_predictors_are_not_alike(loaded, rng, name, label):
    who, time = np.divmod(np.arange(200), 10)
    table = {name: [label.format(number) for number in who], "Time": time}
    data = loaded(table | {"a": rng.normal(size=200), "y": time + rng.normal(size=20)[who]})
    assert straddling(data, who) == 0


def test_stations_under_the_same_weather_have_whole_years_held_out(loaded, rng):
    table = stations(rng, days=50).drop(columns="date").assign(year=1950 + np.arange(300) % 50)
    assert straddling(loaded(table), table.year) == 0
