import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
import yaml

from nlsp_cli import runner
from nlsp_cli.batch import cluster
from nlsp_cli.batch.plan import read_batch
from nlsp_cli.batch.running import run_batch
from nlsp_cli.batch.working import claimed
from nlsp_cli.config import resolve, yaml_file
from nlsp_cli.errors import InputError

BATCH = """
no_figures: true
runs:
  - experiment: bagging
    data: friedman
    rows: 500  # long enough to be killed in the middle
    sweep: {seed: "1:4", hidden: [3, 6]}
  - experiment: checkpoint 4.3
    sweep: {size: [5, 10]}
"""


def tables(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*.csv")
    }


def start(*words, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "nlsp_cli", *words], stdout=subprocess.PIPE, text=True, **options
    )


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def text_of(name):
    return Path(name).read_text() if Path(name).exists() else ""


def first_finished_run(out):
    return wait_for(lambda: list(Path(out).glob("[!.]*/0*/summary.json")))[0]


def batch_of(path):
    return read_batch(yaml_file.read(Path(path)), resolve.from_flags({"jobs": 1}))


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
        ) as local,
        start("run", batch, "--out", "dask", "--scheduler", local.scheduler_address) as run,
    ):
        folder = first_finished_run("dask").parents[1]
        os.kill(local.workers[0].pid, signal.SIGKILL)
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


def test_a_file_that_is_one_sweep_can_say_where_it_goes(write):
    text = "{experiment: bootstrap-fraction, out: elsewhere, sweep: {seed: [1, 2]}}"
    assert Path(batch_of(write(text, "batch.yaml")).options.out).name == "elsewhere"


def test_a_running_batch_cannot_be_resumed(nlsp, write):
    folder = Path(write(BATCH, "running/batch.yaml")).parent
    with claimed(folder):
        assert "still running" in nlsp("run", "--resume", folder, status=2).stderr


def test_an_unreachable_scheduler_gets_a_message(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(InputError, match="no Dask scheduler"), cluster.on_cluster(address):
            pytest.fail("connected")


def test_without_dask_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match="pip install distributed"), cluster.on_cluster("unused"):
        pytest.fail("connected")


def test_a_listener_that_is_no_scheduler_gets_advice_on_versions(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        address = f"tcp://127.0.0.1:{stranger.getsockname()[1]}"
        with pytest.raises(InputError, match="same version of Dask"), cluster.on_cluster(address):
            pytest.fail("connected")


def test_a_scheduler_killed_mid_batch_gets_one_message(nlsp, write):
    options = ["--host", "127.0.0.1", "--port", "0", "--no-dashboard"]
    options += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "scheduler.json"]
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", *options]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as scheduler:
        try:
            found = wait_for(lambda: re.search(r"tcp://[\d.:]+(?=\")", text_of("scheduler.json")))
            batch = write("experiment: bootstrap-fraction\nno_figures: true\n", "batch.yaml")
            run = start("run", batch, "--scheduler", found[0], stderr=subprocess.PIPE)
            assert "no workers yet" in run.stderr.readline()
            time.sleep(0.3)
        finally:
            scheduler.kill()
    printed = run.communicate(timeout=60)[1]
    assert len(printed.splitlines()) == 1, printed
    assert run.returncode == 1
    assert "stopped answering" in printed
    nlsp(*printed.partition("To go on: nlsp ")[2].split())


def test_a_data_file_replaced_mid_batch_fails_the_runs_that_follow(write, rng):
    def table():
        return {"x": rng.normal(size=30), "y": rng.normal(size=30)}

    def replace_after_first(label, done, total):
        if done == 1:
            write(table())

    write(table())
    text = "{experiment: ridge, data: data.csv, target: y, no_figures: true, sweep: {seed: '1:3'}}"
    batch = batch_of(write(text, "batch.yaml"))
    outcome = run_batch(batch, runner.How(progress=replace_after_first))
    assert outcome.result.tables["results"]["status"] == ["done", "failed", "failed"]
    assert "data.csv has changed" in outcome.result.tables["results"]["reason"][1]
    resumed = run_batch(batch, runner.How(outcome.folder))
    assert not resumed.result.warnings
    assert "1 earlier run," in resumed.result.answers[-1]


def test_a_data_file_replaced_during_a_run_fails_that_run(write, rng, monkeypatch):
    def compute_on_another_file(*arguments, compute=runner.compute):
        write({"x": rng.normal(size=30), "y": rng.normal(size=30)})
        return compute(*arguments)

    write("x,y\n1,2\n")
    monkeypatch.setattr(runner, "compute", compute_on_another_file)
    text = "runs: [{experiment: ridge, data: data.csv, target: y, no_figures: true}]"
    assert "has changed" in run_batch(batch_of(write(text, "batch.yaml"))).result.warnings[0]


@pytest.mark.parametrize("grid", ["1:3", "lin:1:3:3", "[1, 2, 3]"])
def test_resuming_an_unchanged_sweep_sets_nothing_aside(grid, write):
    text = f"experiment: bootstrap-fraction\nsizes: 9\nno_figures: true\nsweep:\n  seed: {grid}\n"
    original = write(text, "batch.yaml")
    folder = run_batch(batch_of(original)).folder
    for plan in (folder / "batch.yaml", original):
        assert run_batch(batch_of(plan), runner.How(folder)).summary["findings"]["reused"] == 3
    assert not (folder / "superseded").exists()


def test_a_run_that_only_moved_within_the_file_is_kept(write):
    def batch(sizes):
        text = f"{{experiment: bootstrap-fraction, no_figures: true, sweep: {{sizes: {sizes}}}}}"
        return batch_of(write(text, "batch.yaml"))

    folder = run_batch(batch([5, 6])).folder
    assert run_batch(batch([4, 5, 6]), runner.How(folder)).summary["findings"]["reused"] == 2
    runs = sorted(folder.glob("0*/errors.csv"))
    assert [pd.read_csv(run)["size"][0] for run in runs] == [4, 5, 6]


def test_only_the_resume_that_sets_runs_aside_says_so(nlsp, write):
    text = "{experiment: bootstrap-fraction, no_figures: true, sweep: {sizes: [5]}}"
    folder = run_batch(batch_of(write(text, "batch.yaml"))).folder
    assert "superseded/: 1 earlier run," in nlsp("run", "--resume", folder, "--seed", 1).stdout
    assert "superseded" not in nlsp("run", "--resume", folder).stdout


def test_a_batch_stored_by_version_0_1_resumes():
    stored = Path(__file__).parents[1] / "stored" / "batch-0.1"
    folder = Path(shutil.copytree(stored, "batch"))
    shutil.rmtree(folder / "decay_002")
    outcome = run_batch(batch_of(folder / "batch.yaml"), runner.How(folder))
    assert outcome.result.tables["results"]["status"] == ["done", "done"]
    assert outcome.result.tables["results"]["test_error"] == pytest.approx(
        pd.read_csv(stored / "results.csv").test_error.tolist()
    )


@pytest.mark.parametrize(("heading", "fraction"), [("", 0.2), ("format: 2\n", None)])
@pytest.mark.parametrize("named", [[], ["edited.yaml"]])
def test_a_batch_resumes_in_the_format_that_it_began_with(heading, fraction, named, nlsp, write):
    write("{experiment: ridge, no_figures: true}", "edited.yaml")
    write(heading + "runs: [{experiment: ridge, no_figures: true}]", "batch/batch.yaml")
    for reused in (0, 1):
        summary = json.loads(nlsp("run", *named, "--resume", "batch", "--json").stdout)
        assert summary["findings"]["reused"] == reused
    config = yaml.safe_load(Path("batch/01_ridge/config.yaml").read_text())
    assert config["test_fraction"] == fraction


def test_a_failed_run_is_marked_in_the_report_and_the_others_answer(nlsp, write):
    write("x,y\n1,2\n")
    text = """
no_figures: true
runs:
  - {name: share, experiment: bootstrap-fraction}
  - {name: tiny, title: Too small, experiment: ridge, data: data.csv, target: y}
"""
    done = nlsp("run", write(text, "batch.yaml"), "--report", "report", "--jobs", 1, status=1)
    page = Path(done.stdout.splitlines()[-1]).read_text("utf-8")
    assert re.search(r"2\. Too small</h2>\s*<p class=.warning.>This run failed: \w", page)
    first, second = done.stdout.splitlines()[:2]
    assert first.startswith("share  ")
    assert "1 − 1/" in first
    assert second == "tiny   Failed."


def test_workers_do_not_outlive_a_killed_batch(write):
    with start("run", write(BATCH, "batch.yaml"), "--jobs", "2") as run:
        first_finished_run("outputs")
        children = psutil.Process(run.pid).children()
        run.kill()

    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert children
    wait_for(lambda: all(map(is_gone, children)), seconds=20)


def test_a_resumed_sweep_keeps_its_formats_and_shows_its_verdicts_first(nlsp, write):
    text = "{experiment: ridge, formats: svg, figures: path, jobs: 1, sweep: {folds: [3, 4]}}"
    folder = run_batch(batch_of(write(text, "batch.yaml"))).folder
    heading = nlsp("run", "--resume", folder).stdout.split()
    assert heading[:5] == ["run", "status", "folds", "beats_baseline", "skill"]
    assert [path.suffix for path in folder.glob("sweep_*")] == [".svg"]


@pytest.mark.parametrize("more", ["", ", sweep: {seed: [1]}"])
def test_a_colleague_names_their_own_copy_of_the_data(more, nlsp, write, rng):
    config = write(f"{{experiment: ridge, data: /sender/a.csv, target: y{more}}}", "config.yaml")
    assert "Name yours with --data" in nlsp("run", config, status=2).stderr
    mine = write({"x": rng.normal(size=30), "y": rng.normal(size=30)})
    nlsp("run", config, "--data", mine, "--no-figures")
