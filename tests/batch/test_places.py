import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from nlsp_cli import api, runner
from nlsp_cli.batch import cluster, places
from nlsp_cli.batch.workers import Task
from nlsp_cli.config import resolve
from nlsp_cli.core.false_discovery import discoveries
from nlsp_cli.errors import InputError

QUICK = {"jobs": 1, "no_figures": True}
SLOPES = {"Up": 2.0, "Down, north": -2.0, "Flat": 0.0}


@pytest.fixture
def stations(rng):
    """Their days interleaved, and one more station with a single row."""
    days = pd.date_range("2020-01-01", periods=120)
    table = pd.DataFrame({"date": days.repeat(3), "station": list(SLOPES) * 120})
    table["x"] = rng.normal(size=360)
    table["y"] = table.station.map(SLOPES) * table.x + rng.normal(0, 0.3, 360)
    table["z"] = table.x + rng.normal(0, 0.3, 360)
    table.loc[360] = [days[0], "Brief", 0.0, 0.0, 0.0]
    return table


def grid(rng, slopes, months=96, name="grid.nc"):
    x, noise = rng.normal(size=(2, months, *slopes.shape))
    axes = {"time": pd.date_range("2000", periods=months, freq="MS")}
    axes |= {"lat": 10.0 - 5 * np.arange(len(slopes)), "lon": 100.0 + 5 * np.arange(len(slopes.T))}
    xr.Dataset({"x": (list(axes), x), "y": (list(axes), slopes * x + noise)}, axes).to_netcdf(name)
    return name


def results_of(result):
    return pd.DataFrame(result.tables["results"])


@given(st.lists(st.integers(0, 200).map(lambda n: n / 997), min_size=1, max_size=30))
def test_discoveries_are_benjamini_and_hochbergs(p_values):
    found = discoveries(np.array([np.nan, *p_values]), 0.05)
    assert found.tolist() == [False, *(stats.false_discovery_control(p_values) <= 0.05)]


@pytest.mark.parametrize(
    ("experiment", "settings"),
    [
        ("ridge", {}),
        ("bnn", {"members": 2, "hidden": 2}),
        ("timeavg", {"windows": "1,3", "members": 2, "hidden": 2}),
        ("forecast", {"models": "persistence,ridge", "horizon": 2}),
        ("compare", {"models": "linear,ridge"}),
    ],
)
def test_a_place_has_the_findings_of_a_run_on_it_alone(experiment, settings, stations):
    settings = settings | QUICK | {"data": stations, "target": "y", "predictors": "x"}
    many = api.compute(experiment, by="station", **settings)
    alone = api.compute(experiment, where='station="Down, north"', **settings)
    results = results_of(many).set_index("station")
    assert results.status.tolist() == ["done", "done", "done", "skipped"]
    if experiment != "forecast":
        assert results.skill_significant.tolist() == [True, True, False, None]
    row = results.loc["Down, north"].dropna()
    expected = pd.Series(alone.findings).dropna().drop(["dominant", "interaction"], errors="ignore")
    assert "skill_p_value" in expected
    assert row[expected.index].to_dict() == expected.to_dict()
    if "forecast" in alone.tables:
        issued = pd.DataFrame(many.tables["forecast"]).query("station == 'Down, north'")
        assert issued.predicted.tolist() == list(alone.tables["forecast"]["predicted"])


def test_a_grid_gives_a_map_and_says_where_the_skill_lies(rng):
    slopes = np.zeros((4, 5))
    slopes[:2, 1:4], slopes[3, 4] = 1.5, np.nan
    run = api.run("ridge", data=grid(rng, slopes), target="y", by="lat,lon", jobs=1)
    names = {path.name for path in run.folder.iterdir()} - {".lock"}
    assert names == {*run.summary["files"], "summary.json"} >= {"map.png", "models.zip"}
    table = pd.read_csv(run.folder / "results.csv")
    with xr.open_dataset(run.folder / "results.nc") as field:
        field = field.sortby("lat", ascending=False)
        assert np.array_equal(field.skill_significant == 1, slopes > 0)
        assert np.allclose(field.skill.to_numpy().ravel(), table.skill, equal_nan=True)
        assert field.status.sel(lat=-5, lon=120) == "skipped"
    assert "6 of 19 places" in run.result.answers[0]
    assert "lat 5 to 10 and lon 105 to 115" in run.result.answers[0]


def test_gains_and_trends_are_marked_where_they_are(rng):
    x, noise = rng.normal(size=(2, 2, 480))
    y = [x[0] ** 2, x[1] - np.arange(480) / 120] + 0.3 * noise
    months = np.tile(pd.date_range("1980", periods=480, freq="MS"), 2)
    data = pd.DataFrame({"date": months, "site": np.repeat(["curved", "falling"], 480)})
    settings = {"data": data.assign(x=x.ravel(), y=y.ravel()), "by": "site", "jobs": 1}
    gains = api.compute("timeavg", target="y", windows=1, members=2, **settings)
    assert results_of(gains).shortest_gain_significant.tolist() == [True, False]
    trends = api.compute("extremes", columns="y", statistics="mean", **settings)
    assert results_of(trends).trend_y_mean[1] == pytest.approx(-0.1, abs=0.02)
    assert "a trend in y_mean for 1 of 2 places" in trends.answers[0]
    assert "falling" in trends.answers[0]
    assert trends.figures["results"].render(["svg"])


def test_a_region_across_the_seam_is_drawn_in_one_piece(stations):
    data = stations.assign(lat=50, lon=stations.station.map(dict(zip(SLOPES, [355, 5, 10]))))
    result = api.compute("ridge", data=data.head(360), target="y", by="station", jobs=1)
    assert result.figures["map"].panels[0].marks[0].x.tolist() == [-5, 5, 10]


def test_on_noise_the_places_that_pass_alone_are_not_marked(rng):
    settings = {"data": grid(rng, np.zeros((8, 8)), 40), "target": "y", "level": 0.8, **QUICK}
    results = results_of(api.compute("ridge", by=["lat", "lon"], **settings))
    assert (results.beats_baseline == "yes").any()
    assert not results.skill_significant.any()


def test_no_target_predicts_another_unless_it_is_named(stations):
    settings = {"data": stations, "where": "station=Up", **QUICK}
    for flags, own in (({}, "x"), ({"predictors": "x,y,z"}, "x,z")):
        results = results_of(api.compute("ridge", target=["y", "z"], **settings, **flags))
        alone = api.compute("ridge", target="y", predictors=own, **settings)
        assert results.target.tolist() == ["y", "z"]
        assert results.test_error[0] == alone.findings["test_error"]


def test_a_name_with_a_comma_is_one_target(stations):
    data = stations.rename(columns={"y": "rain, mm"})
    assert "errors" in api.compute("ridge", data=data, target="rain, mm", **QUICK).tables


def test_a_mistake_at_every_place_is_one_error_and_leaves_no_folder(stations):
    with pytest.raises(InputError, match="no column 'rain'"):
        api.run("ridge", data=stations, target="rain", by="station", **QUICK)
    assert not list(Path().glob("outputs/*"))


@pytest.mark.parametrize("targets", [["y"], ["y", "z"]])
def test_predict_gives_each_row_its_own_places_model(targets, stations):
    settings = {"data": stations, "predictors": "x", **QUICK}
    run = api.run("ridge", target=targets, by="station", **settings)
    new = pd.DataFrame({"station": ["Flat", "up", None, "Other", "Down, north", "Up"], "x": 1.0})
    result = api.compute("predict", run=run.folder, data=new)
    made = pd.DataFrame(result.tables["predictions"])
    assert made.row.tolist() == [1, 2, 3, 4, 5, 6] * len(targets)
    expected = [0, 2, np.nan, np.nan, -2, 2, 1, 1, np.nan, np.nan, 1, 1][: len(made)]
    assert made.predicted.tolist() == pytest.approx(expected, abs=0.15, nan_ok=True)
    assert any("Other" in warning for warning in result.warnings)
    alone = api.run("ridge", target="y", where="station=Flat", **settings)
    own = api.compute("predict", run=alone.folder, data=new).tables["predictions"]
    assert made.predicted[0] == own["predicted"][0]


def test_new_rows_are_not_judged_by_the_first_places_range(stations):
    stations.loc[stations.station == "Flat", "x"] += 1000
    run = api.run("ridge", data=stations, target="z", predictors="x", by="station", **QUICK)
    new = pd.DataFrame({"station": ["Up", "Flat"], "x": [1, 999]})
    made = api.compute("predict", run=run.folder, data=new).tables["predictions"]
    assert made["predicted"] == pytest.approx([1, -1], abs=0.2)


def test_rows_that_name_no_place_are_reported(stations):
    stations.loc[stations.station == "Flat", "station"] = None
    run = api.run("ridge", data=stations, target="y", predictors="x", by="station", **QUICK)
    again = api.compute("predict", run=run.folder, data=stations, where="month=1")
    assert "120 rows without station" in run.result.warnings[0]
    assert "31 rows without station" in again.warnings[0]
    assert again.findings == {"rows": 3 * 31 + 1, "predicted": 2 * 31}


@pytest.mark.parametrize("name", ["status", "target", "row", "term"])
def test_a_column_of_places_may_have_a_name_that_the_outputs_use(name, stations):
    data = stations.head(360).rename(columns={"station": name})
    run = api.run("ridge", data=data, target="y", predictors="x", by=name, **QUICK)
    tables = run.result.tables | api.compute("predict", run=run.folder, data=data).tables
    for table in tables.values():
        assert set(next(iter(table.values()))) == set(SLOPES)
    assert set(tables["results"]["status"]) == {"done"}
    assert set(tables["coefficients"]["term"]) == {"intercept", "x"}
    assert tables["predictions"]["observed"].tolist() == data.y.tolist()


def test_levels_get_an_axis_in_the_file_and_do_not_hide_each_other_on_a_map(rng):
    levels = [xr.load_dataset(grid(rng, np.full((2, 2), slope))) for slope in (0, 2)]
    xr.concat(levels, pd.Index([500, 850], name="level")).to_netcdf("levels.nc")
    run = api.run("ridge", data="levels.nc", target="y", by="level,lat,lon", **QUICK)
    assert list(run.result.figures) == ["results"]
    marked = xr.load_dataset(run.folder / "results.nc").skill_significant
    assert marked.sum(["lat", "lon"]).values.tolist() == [0, 4]


def test_a_table_without_its_land_is_still_a_grid(rng):
    sea = xr.load_dataset(grid(rng, np.array([[2, 2], [2, np.nan]]))).to_dataframe().dropna()
    run = api.run("ridge", data=sea.reset_index(), target="y", by="lat,lon", **QUICK)
    skill = xr.load_dataset(run.folder / "results.nc").skill
    assert skill.isnull().sum() == skill.sel(lat=5, lon=105).isnull() == 1


def test_each_place_is_tested_on_its_own_rows_of_another_file(stations, write):
    settings = {"data": stations[:270], "test_data": write(stations[270:360]), "target": "y"}
    many = api.compute("ridge", by="station", where="station=Up,Flat", **settings, **QUICK)
    alone = api.compute("ridge", where="station=Flat", **settings, **QUICK)
    assert many.tables["results"]["test_error"][1] == alone.findings["test_error"]


def test_predict_on_a_grid_has_rows_only_where_there_is_a_model(rng):
    data = grid(rng, np.ones((2, 2)))
    run = api.run("ridge", data=data, target="y", by="lat,lon", where="lat=5", **QUICK)
    made = api.compute("predict", run=run.folder / "models.zip", data=data).tables["predictions"]
    assert made["observed"].tolist() == xr.load_dataset(data).y.sel(lat=5).T.values.ravel().tolist()


def test_predict_forecasts_for_each_point_of_a_grid(rng):
    settings = {"data": grid(rng, np.zeros((2, 2))), "horizon": 2, **QUICK}
    run = api.run("forecast", target="y", by="lat,lon", models="ridge", **settings)
    again = api.compute("predict", run=run.folder, **settings).tables["forecast"]
    for name in ("lat", "lon", "predicted"):
        assert list(again[name]) == pytest.approx(run.result.tables["forecast"][name])


def test_the_same_bytes_on_cores_on_a_cluster_and_after_a_kill(nlsp, rng):
    from distributed import LocalCluster

    words = ["ridge", "--data", grid(rng, np.eye(6)), "--target", "y", "--by", "lat,lon"]
    words += ["--no-figures", "--quiet"]

    def results(*words):
        return Path(nlsp(*words).stdout.strip(), "results.csv").read_bytes()

    expected = results(*words, "--jobs", 1)
    assert results(*words, "--jobs", 2) == expected
    options = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as local:
        assert results(*words, "--scheduler", local.scheduler_address) == expected

    with subprocess.Popen([sys.executable, "-m", "nlsp_cli", *words, "--out", "killed"]) as run:
        while not (kept := list(Path().glob("killed/[!.]*/study_2"))) and run.poll() is None:
            time.sleep(0.005)
        run.kill()
    assert not (kept[0].parent / "summary.json").exists()
    for _ in range(2):
        assert results("run", "--resume", kept[0].parent, "--quiet") == expected


def test_a_resume_does_only_what_failed(stations, write, monkeypatch):
    studied = []

    def failing_once(experiment, params, compute=runner.compute):
        studied.append(params.place.options.where[0])
        if studied == ["station=Up"]:
            raise MemoryError
        return compute(experiment, params)

    monkeypatch.setattr(runner, "compute", failing_once)
    settings = {"data": write(stations.head(360)), "target": "y", "by": "station", **QUICK}
    params = resolve.from_user("ridge", None, settings)
    run = places.run("ridge", params)
    assert run.result.tables["results"]["status"] == ["failed", "done", "done"]
    assert places.run("ridge", params, runner.How(run.folder)).summary["findings"]["done"] == 3
    assert studied[3:] == ["station=Up"]


def test_a_batch_can_sweep_over_maps(stations, write, nlsp):
    write(stations)
    text = (
        "{experiment: ridge, data: data.csv, target: y, by: station, sweep: {predictors: [x, z]}}"
    )
    done = nlsp("run", write(text, "batch.yaml"), "--jobs", 1, "--no-figures", "--json")
    results = pd.read_csv(Path(json.loads(done.stdout)["folder"], "results.csv"))
    assert results.skill_significant.tolist() == [2, 2]


def test_the_loss_of_the_last_worker_is_reported(caplog):
    from distributed import LocalCluster

    options = {"processes": False, "host": "127.0.0.1", "dashboard_address": None}
    tasks = [Task(str(n), lambda cores: runner.Files({}, {})) for n in range(20)]
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, protocol="tcp", **options) as local,
        cluster.on_cluster(local.scheduler_address) as spread,
    ):
        replies = spread(tasks)
        next(replies)
        local.sync(local.workers[0].close)
        threading.Timer(2, local.scale, [2]).start()
        assert len(list(replies)) == 19
    assert "lost its last worker" in caplog.text
