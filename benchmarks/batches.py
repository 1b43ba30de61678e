"""Batches against shell loops and against one core, and the whole report."""

from benchmarks.harness import NLSP, Race, Score, command, scratch
from benchmarks.runner import one_plot
from nlsp_cli.catalog import CONFIGS

SMALL = """
experiment: checkpoint 4.3
repetitions: 200
sweep: {seed: "1:200"}
"""
HEAVY = """
experiment: bnn
data: friedman
rows: 5000
members: 40
sweep: {seed: "1:48"}
"""


def batch(text: str, *flags: str) -> Score:
    scratch("batch.yaml").write_text(text)
    return command(*NLSP, "run", "batch.yaml", "--no-figures", *flags), None


def small_batch() -> Score:
    return batch(SMALL)


def shell_loop() -> Score:
    loop = (
        f"for seed in $(seq 200); do {NLSP[0]} checkpoint 4.3 --repetitions 200 --no-figures "
        "--seed $seed; done"
    )
    return command("sh", "-c", loop), None


def two_jobs() -> Score:
    return batch(HEAVY, "--jobs", "2")


def one_job() -> Score:
    return batch(HEAVY, "--jobs", "1")


def all_figures() -> Score:
    return command(*NLSP, "run", CONFIGS / "all-figures.yaml", "--report", "report"), None


RACES = [
    Race(
        "200 small runs",
        "20 times as fast",
        {"a batch": small_batch, "a shell loop": shell_loop},
        cores=("all",),
    ),
    Race(
        "48 heavy runs",
        "1.7 times as fast",
        {"two jobs": two_jobs, "one job": one_job},
        cores=("all",),
    ),
    Race(
        "make all-figures", "at most 40 times the peer", {"nlsp": all_figures, "one plot": one_plot}
    ),
]
