import shlex
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nlsp_cli import catalog
from nlsp_cli.batch.plan import read_batch
from nlsp_cli.config import resolve, yaml_file
from nlsp_cli.errors import InputError


def params(experiment, config=None, **flags):
    return resolve.from_user(experiment, config, flags)


def test_yaml_scalars_mean_what_they_say(write):
    found = params(
        "checkpoint 4.2", write("alpha: 1e-3\nlags: 1:12\nseed: 010\ntarget: NO\n", "c.yaml")
    )
    assert (found.alpha, found.lags, found.seed, found.target) == (
        0.001,
        list(range(1, 13)),
        10,
        "NO",
    )


def test_flags_beat_the_file_and_paths_are_relative_to_it(write):
    data = write("x,y\n", "project/station.csv")
    found = params(
        "bagging",
        write("data: station.csv\nmembers: 7\nhidden: 3\n", "project/c.yaml"),
        members="9",
    )
    assert (found.data, found.members, found.hidden) == (data, 9, 3)


def test_demonstration_settings_stay_off_a_users_file(write):
    assert (params("ensemble").alpha, params("ensemble", data=write("x,y\n")).alpha) == (0, None)


@given(
    st.floats(1e-9, 1e9), st.floats(1e-9, 1e9), st.integers(2, 40), st.sampled_from(["log", "lin"])
)
def test_grids_agree_with_numpy(low, high, count, kind):
    expected = np.sort((np.geomspace if kind == "log" else np.linspace)(low, high, count))
    found = np.array(params("checkpoint 4.3", alpha_grid=f"{kind}:{low}:{high}:{count}").alpha_grid)
    assert_allclose(
        found[np.abs(found - expected[:, None]).argmin(axis=1)],
        expected,
        rtol=1e-10,
        atol=1e-14 * expected[-1] * (kind == "lin"),
    )


@given(
    st.lists(
        st.sampled_from([*'0159:,.-e "\n', "log:", "lin:", "nan", "inf", "1e400", "99999999999"]),
        max_size=10,
    )
)
def test_any_grid_gives_points_or_one_message(pieces):
    try:
        grid = params("checkpoint 4.3", alpha_grid="".join(pieces)).alpha_grid
    except InputError as error:
        assert error.with_flags.startswith("--alpha-grid")
    else:
        assert grid and np.isfinite(grid).all() and min(grid) >= 0


KEYS = [
    "runs",
    "sweep",
    "experiment",
    "seed",
    "data",
    "name",
    "title",
    "demonstration",
    "hidden",
    "missing",
    "out",
    "format",
]
VALUES = st.recursive(
    st.sampled_from([None, "bnn", "1", "1:3", "sine", "", "-1", "x"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3)
    ),
    max_leaves=8,
)
ENTRIES = st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=3).map(
    lambda entry: {"experiment": "bnn"} | entry
)


@given(
    ENTRIES.map(yaml_file.dump)
    | ENTRIES.map(lambda entry: yaml_file.dump({"runs": [entry]}))
    | st.text("ab:-[]{}&*!|\n ,'\"?")
)
def test_any_yaml_gives_runs_or_one_message(write, text):
    try:
        batch = read_batch(yaml_file.read(Path(write(text, "c.yaml"))), {})
    except InputError as error:
        assert "c.yaml" in str(error) or "--data" in error.with_flags
    else:
        assert {job.experiment for job in batch.jobs} == {"bnn"}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nseed: 2\n", "line 2.*twice"),
        ("seed: 1\nrepetitons: 5\n", "line 2.*Did you mean 'repetitions'"),
        ("size: [1\n", "line 2"),
        ("size: five\n", "line 1, key 'size'"),
        ("experiment: lasso\n", "is for 'lasso'"),
        ("format: 3\n", "Upgrade"),
        (BOMB, "limit"),
        ("a: &a [*a]\n", "limit"),
    ],
)
def test_faults_in_a_config_are_named(text, message, write):
    with pytest.raises(InputError, match=message):
        params("checkpoint 4.3", write(text, "c.yaml"))


@pytest.mark.parametrize("experiment", sorted(set(catalog.experiments()) - {"predict"}))
def test_a_saved_config_resolves_to_itself(experiment, write):
    first = params(experiment, seed=5)
    assert (
        params(experiment, write(yaml_file.dump(resolve.saved_form(experiment, first)), "c.yaml"))
        == first
    )


def test_the_recorded_command_gives_the_same_config(nlsp, write):
    from nlsp_cli.config.command_line import command_line

    settings = {
        "data": write("", "my file.csv"),
        "predictors": ["a, b", "c"],
        "missing": ["-1", "c=0"],
        "ard": True,
    }
    wanted = params("bnn", hidden="2:4", **settings)
    printed = nlsp(*shlex.split(command_line("bnn", wanted))[1:], "--dry-run").stdout
    assert params("bnn", write(printed, "c.yaml")) == wanted
