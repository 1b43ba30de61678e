import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from nlsp_cli.batch import workers
from nlsp_cli.errors import InputError
from nlsp_cli.outputs.folders import claimed
from nlsp_cli.outputs.report import write_report

BATCH = """
no_figures: true
runs:
  - experiment: bagging
    data: friedman
    rows: 1500  # long enough to be killed in the middle
    sweep: {seed: "1:4", hidden: [3, 6]}
  - experiment: checkpoint 4.3
    sweep: {size: [5, 10]}
"""


def tables(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*.csv")
    }


def start(*words):
    return subprocess.Popen(
        [sys.executable, "-m", "nlsp_cli", *words], stdout=subprocess.PIPE, text=True
    )


def first_finished_run(out):
    deadline = time.monotonic() + 120
    while not (found := list(Path(out).glob("*/0*/summary.json"))):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found[0]


def test_the_same_bytes_however_a_batch_is_run(nlsp, write):
    from distributed import LocalCluster

    batch = write(BATCH, "batch.yaml")
    expected = tables(nlsp("run", batch, "--jobs", 1, "--quiet").stdout.strip())
    assert len(expected) > 40
    assert tables(nlsp("run", batch, "--jobs", 2, "--quiet").stdout.strip()) == expected

    with start("run", batch, "--out", "killed") as run:
        finished = first_finished_run("killed")
        run.kill()
    folder, stamp = finished.parents[1], finished.stat().st_mtime_ns
    assert not (folder / "summary.json").exists()
    assert (
        0 < json.loads(nlsp("run", "--resume", folder, "--json").stdout)["findings"]["reused"] < 10
    )
    assert finished.stat().st_mtime_ns == stamp
    assert tables(folder) == expected

    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        start("run", batch, "--out", "dask", "--scheduler", cluster.scheduler_address) as run,
    ):
        folder = first_finished_run("dask").parents[1]
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert not (folder / "summary.json").exists()
        run.communicate(timeout=120)
    assert run.returncode == 0
    assert tables(folder) == expected


def test_failures_are_recorded_and_a_resume_follows_changes(nlsp, write, rng):
    good = {"x": rng.normal(size=30), "y": rng.normal(size=30)}
    for name, content in zip("abcd", [good, good | {"y": 1}, "x,y\n1,2\n", good]):
        write(content, f"{name}.csv")
    text = "runs:\n" + "".join(
        f"- {{experiment: ridge, data: {name}.csv, target: y}}\n" for name in "abcd"
    )
    flags = ["--no-figures", "--json", "--jobs", 1]
    folder = Path(
        json.loads(nlsp("run", write(text, "batch.yaml"), *flags, status=1).stdout)["folder"]
    )
    results = pd.read_csv(folder / "results.csv")
    assert results.status.tolist() == ["done", "failed", "failed", "done"]
    assert "constant" in results.reason[1]
    assert "Too few rows" in results.reason[2]

    for name in "bcd":
        write(good | {"y": 2 * good["y"]}, f"{name}.csv")
    assert (
        json.loads(nlsp("run", "batch.yaml", "--resume", folder, *flags).stdout)["findings"][
            "reused"
        ]
        == 1
    )
    assert pd.read_csv(folder / "results.csv").test_error[3] == pytest.approx(
        4 * results.test_error[3]
    )
    assert (
        json.loads(nlsp("run", "batch.yaml", "--resume", folder, "--seed", 1, *flags).stdout)[
            "findings"
        ]["reused"]
        == 0
    )
    assert len(list(folder.glob("superseded/*/errors.csv"))) == 5
    assert len(list(folder.glob("superseded/*/results.csv"))) == 1


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("{experiment: lasso, folds: 1}", "Entry 3"),
        ("{experiment: lasso, alpha_grid: 'log:1:9:9000', sweep: {seed: '1:5000'}}", "limit"),
        ("{experiment: lasso, sweep: {seed: '1:5000', folds: '2:500'}}", "limit is 10,000"),
    ],
)
def test_a_mistake_in_the_last_entry_starts_nothing(last, message, nlsp, write):
    assert message in nlsp("run", write(f"{BATCH}  - {last}\n", "batch.yaml"), status=2).stderr
    assert not Path("outputs").exists()


def test_a_running_batch_cannot_be_resumed(nlsp, write):
    folder = Path(write(BATCH, "running/batch.yaml")).parent
    with claimed(folder):
        assert "still running" in nlsp("run", "--resume", folder, status=2).stderr


def test_an_unreachable_scheduler_gets_a_message(monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.5)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(InputError, match="no Dask scheduler"), workers.on_cluster(address):
            pytest.fail("connected")


def test_without_dask_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match="pip install distributed"), workers.on_cluster("unused"):
        pytest.fail("connected")


def test_a_report_is_replaced_whole_or_not_at_all(nlsp, write):
    text = "experiment: checkpoint 4.3\nname: decay\nrepetitions: 200\nsweep: {size: [5, 20]}\n"
    folder = Path(
        nlsp("run", write(text, "batch.yaml"), "--report", "report", "--quiet").stdout.split()[0]
    )
    assert Path("report/figures/batch_sweep_decay.png").exists()
    write("mine", "report/figures/notes.txt")
    page = write_report([folder / "decay_001"], Path("outputs"), Path("report")).read_text()
    assert sorted(path.name for path in Path("report/figures").iterdir()) == [
        "checkpoint-4.3_bias_variance.png",
        "notes.txt",
    ]
    assert "data:image/png" in page

    (folder / "decay_002" / "errors.csv").unlink()
    with pytest.raises(InputError, match="lost"):
        write_report([folder], Path("outputs"), Path("report"))
    assert Path("report/index.html").read_text() == page
    with pytest.raises(InputError, match="something other than a report"):
        write_report([folder / "decay_001"], Path("outputs"), Path("outputs"))
