"""Batches against a shell loop, and against one job."""

from benchmarks.harness import NLSP, Race, Score, command, scratch

LOOPED = 10  # of the 200 small runs; each costs the shell the same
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
    return command(NLSP, "run", "batch.yaml", "--no-figures", *flags), None


def small_batch() -> Score:
    return batch(SMALL)


def shell_loop() -> Score:
    loop = (
        f"for seed in $(seq {LOOPED}); do {NLSP} checkpoint 4.3 --repetitions 200 --no-figures "
        "--seed $seed; done"
    )
    return command("sh", "-ec", loop) * 200 / LOOPED, None


def two_jobs() -> Score:
    return batch(HEAVY, "--jobs", "2")


def one_job() -> Score:
    return batch(HEAVY, "--jobs", "1")


RACES = [
    Race("200 small runs", {"a batch": small_batch, "a shell loop": shell_loop}, all_cores=True),
    Race("48 heavy runs", {"two jobs": two_jobs, "one job": one_job}, all_cores=True),
]
