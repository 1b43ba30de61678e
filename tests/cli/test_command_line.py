import csv
import errno
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import yaml

from nlsp_cli import __version__, api, parallel
from nlsp_cli.outputs import folders
from nlsp_cli.outputs.csv_tables import to_csv


def tables(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.csv")}


def test_a_run_folder_and_its_repeat(nlsp, tmp_path):
    environment = os.environ | {"MPLBACKEND": "TkAgg", "DISPLAY": ""}
    summary = json.loads(
        nlsp(
            "checkpoint", "4.2", "--lags", "1:12", "--json", "--formats", "png,svg", env=environment
        ).stdout
    )
    folder = Path(summary["folder"])
    assert summary == json.loads((folder / "summary.json").read_text())
    assert set(summary["provenance"]["seconds"]) == {"reading", "computing", "drawing"}
    assert (folder / "errors.png").read_bytes().startswith(b"\x89PNG")
    (tmp_path / "elsewhere").mkdir()
    repeat = nlsp("run", folder / "config.yaml", cwd=tmp_path / "elsewhere").stdout.splitlines()[-1]
    assert tables(repeat) == tables(folder) != {}
    assert Path(repeat).parent == tmp_path / "elsewhere" / "outputs"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("checkpoint 4.2 --alpha nan", "--alpha"),
        ("bagging --members 0", "--members"),
        ("checkpoint 4.3 --repetitions 1e15", "10000000"),
        ("bnn --hidden 1000000", "limit"),
        ("checkpoint 4.3 --alpha-grid 0.1 1 10", "0.1,1,10"),
        ("checkpoint 4.4", "Did you mean"),
        ("lasso --data penguins", "classes"),
        ("lasso --data nowhere.csv", "--data"),
        ("lasso --out /dev/null/runs", "--out"),
        ("predict . --data diabetes", "no saved model"),
        ("report .", "not the folder of a finished run"),
    ],
)
def test_a_mistake_gets_one_message_and_no_folder(words, message, nlsp):
    done = nlsp(*words.split(), status=2)
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert not list(Path().iterdir())


def test_help_version_and_completion(nlsp):
    assert nlsp("--version").stdout == f"nlsp {__version__}\n"
    asked = {
        "_NLSP_COMPLETE": "complete_bash",
        "COMP_WORDS": "nlsp checkpoint 4.3 --alp",
        "COMP_CWORD": "3",
    }
    assert nlsp(env=os.environ | asked).stdout.split() == ["--alpha-grid"]
    imports = nlsp("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "typer" in imports
    assert "numpy" not in imports
    assert "pydantic" not in imports


def test_runs_in_the_same_second_get_their_own_folders(tmp_path):
    def publish(number):
        return folders.publish({"n.csv": b"%d" % number}, {}, folders.timestamped(tmp_path, "run"))

    with ThreadPoolExecutor(8) as pool:
        made = list(pool.map(publish, range(8)))
    assert [int((folder / "n.csv").read_text()) for folder in made] == list(range(8))
    assert all(
        json.loads((folder / "summary.json").read_text())["folder"] == str(folder)
        for folder in made
    )


def test_a_full_disk_leaves_nothing(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", full)
    with pytest.raises(OSError, match="No space"):
        api.run("bootstrap-fraction", no_figures=True)
    assert not list(Path("outputs").iterdir())


def test_ctrl_c_leaves_nothing():
    words = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "nlsp_cli",
        "checkpoint",
        "4.3",
        "--repetitions",
        "1e7",
    ]
    with subprocess.Popen(
        words,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        next(line for line in run.stderr if "outputs.decay" in line)
        time.sleep(0.5)
        run.send_signal(signal.SIGINT)
        assert "Traceback" not in run.stderr.read()
    assert run.returncode == 130
    assert not list(Path().iterdir())


def test_tables_do_not_depend_on_jobs(monkeypatch):
    monkeypatch.setattr(parallel, "WORTH_STARTING", 0)
    monkeypatch.setattr(parallel, "WORTH_SENDING", 0)
    one, two = (
        api.run("bagging", data="friedman", jobs=jobs, no_figures=True).folder for jobs in (1, 2)
    )
    assert tables(one) == tables(two) != {}


def test_users_text_stays_text(nlsp, write, rng):
    names = ["rain [mm]", "rate [/day]", "cost_$ / price_$", "_x", "<b>", "=1+1"]
    inputs = rng.normal(size=(60, 6))
    data = write(dict(zip(names, inputs.T)) | {"<i>y": inputs.sum(axis=1)}, "<u>.csv")
    printed = nlsp("lasso", "--data", data, "--target", "7", "--formats", "svg").stdout
    folder = Path(printed.splitlines()[-1])
    assert all(name in printed for name in names)
    figure = (folder / "path.svg").read_text()
    assert "cost_$ / price_$" in figure
    assert "<!-- _x -->" in figure
    terms = [
        row["term"]
        for row in csv.DictReader((folder / "coefficients.csv").read_text().splitlines())
    ]
    assert terms[1:] == [*names[:-1], "'=1+1"]
    page = Path(nlsp("report", folder, "--quiet").stdout.strip()).read_text()
    assert "&lt;b&gt;" in page
    assert not any(tag in page for tag in ("<b>", "<i>", "<u>"))


def test_csv_keeps_every_digit(rng):
    numbers = np.r_[rng.normal(size=99) * 10.0 ** rng.integers(-30, 30, 99), np.nan]
    rows = list(
        csv.reader(
            to_csv({"x": numbers, 'a,"b"': ["c\nd"] * 100}).decode().splitlines(keepends=True)
        )
    )
    assert rows[0] == ["x", 'a,"b"']
    assert [float(row[0]) for row in rows[1:-1]] == numbers[:-1].tolist()
    assert rows[-1] == ["", "c\nd"]


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_pipe_that_lacks_letters_gets_them_escaped(encoding, nlsp, write):
    options = {"env": os.environ | {"PYTHONIOENCODING": encoding}, "encoding": encoding}
    assert r"\u03b1 = " in nlsp("checkpoint", "4.3", "--no-figures", **options).stdout
    data = write("é気,y\n1,2\n")
    config = nlsp("ridge", "--data", data, "--target", "é気", "--dry-run", **options).stdout
    assert yaml.safe_load(config.encode(encoding))["target"] == "é気"
