"""Whole commands beside those of earlier versions, and the cost of a further network.

NLSP_RELEASED names the `nlsp` program of the last release, and NLSP_FIRST that of 0.1.0.
The error is that of the saved model on 2,000 fresh rows, which are the same for both sides.
A command with no file has its own held-out error, and versions differ in the rows they hold out.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import NLSP, Race, Score, best_of, given, printed_by, rscript, scratch
from nlsp_cli.core import Array

FRESH_ROWS = 2_000
LONG_SECONDS = 5  # a command that takes longer is timed once
FEW, MANY, NNETS = 10, 210, 30  # members


def table(rows: int, columns: int) -> tuple[Array, Array]:
    """Training and fresh rows of Friedman's function, with the target last. The noise has SD 1."""
    rng = np.random.default_rng(rows)
    x = rng.random((columns, rows + FRESH_ROWS))
    y = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    whole = np.column_stack([*x, y + rng.standard_normal(len(y))])
    return whole[:rows], whole[rows:]


def timed(program: Path | str, words: str, rows: int, columns: int) -> Score:
    flags = [*words.split(), "--quiet"]
    if rows:
        header = ",".join([*(f"x{number}" for number in range(columns)), "y"])
        for name, part in zip(("train.csv", "fresh.csv"), table(rows, columns)):
            np.savetxt(scratch(name), part, "%.6f", ",", header=header, comments="")
        flags += ["--data", "train.csv", "--target", "y"]
    seconds, folder = best_of(1, lambda: printed_by(program, *flags).strip())
    if seconds < LONG_SECONDS:
        seconds = min(seconds, best_of(2, lambda: printed_by(program, *flags))[0])
    if not rows:
        summary = json.loads(scratch(f"{folder}/summary.json").read_text())
        return seconds, summary["findings"]["test_error"]
    folder = printed_by(program, "predict", folder, "--data", "fresh.csv", "--quiet").strip()
    predicted = pd.read_csv(scratch(f"{folder}/predictions.csv"))["predicted"]
    return seconds, np.mean((predicted - table(rows, columns)[1][:, -1]) ** 2)


def ours(*arguments) -> Score:
    return timed(NLSP, *arguments)


def released(*arguments) -> Score:
    return timed(given("NLSP_RELEASED"), *arguments)


def first(*arguments) -> Score:
    return timed(given("NLSP_FIRST"), *arguments)


def further_network(words: str, rows: int, columns: int) -> Score:
    (few, error), (many, _) = (
        ours(f"{words} --no-figures --members {members}", rows, columns) for members in (FEW, MANY)
    )
    return (many - few) / (MANY - FEW), error


def one_nnet(words: str, rows: int, columns: int) -> Score:
    train, fresh = table(rows, columns)
    mean, deviation = train.mean(axis=0), train.std(axis=0)
    np.savetxt(scratch("train.txt"), (train - mean) / deviation)
    np.savetxt(scratch("test.txt"), ((fresh - mean) / deviation)[:, :-1])
    seconds, *made = rscript("nnet.R", "train.txt", "test.txt", 8, NNETS, 1)
    return seconds / NNETS, np.mean((mean[-1] + deviation[-1] * np.array(made) - fresh[:, -1]) ** 2)


RELEASES = {"nlsp": ours, "the last release": released}
NETWORKS = {"nlsp": further_network, "R nnet": one_nnet}
RACES = [
    *(
        Race(f"{name}, 2,500 × 8", RELEASES, [name, 2_500, 8])
        for name in ("ridge", "bnn", "bagging")
    ),
    Race("bare bagging", RELEASES, ["bagging", 0, 0]),
    Race("compare, 2,000 × 8", RELEASES, ["compare", 2_000, 8]),
    Race("compare, 2,000 × 80", RELEASES, ["compare", 2_000, 80]),
    Race("bnn, 140 × 120", {"nlsp": ours, "0.1.0": first}, ["bnn", 140, 120]),
    Race("each further member of bnn, 300 × 8, with its folds", NETWORKS, ["bnn", 300, 8]),
    Race(
        "each further member of bnn, 300 × 8, with no folds",
        NETWORKS,
        ["bnn --test-fraction 0", 300, 8],
    ),
]
