"""Start-up, the checkpoints, and the rate of fits in checkpoint 4.3."""

import sys

import numpy as np

from benchmarks.harness import NLSP, Race, Score, best_of, command

ONE_PLOT = "import matplotlib.pyplot as p; p.plot([0, 1]); p.savefig('plot.png')"
DECAYS, REPETITIONS = 200, 100_000


def nlsp(*words: str) -> Score:
    return command(*NLSP, *words, repeats=5), None


def import_typer(*words: str) -> Score:
    return command(sys.executable, "-c", "import typer", repeats=5), None


def one_plot(*words: str) -> Score:
    return command(sys.executable, "-c", ONE_PLOT, repeats=5), None


def our_fit() -> Score:
    flags = [
        "--alpha-grid",
        f"log:1e-3:1e3:{DECAYS}",
        "--repetitions",
        REPETITIONS,
        "--test-size",
        10_000,
    ]
    return command(*NLSP, "checkpoint", "4.3", *flags, repeats=2) / (DECAYS * REPETITIONS), None


def mlxtend_fit() -> Score:
    from mlxtend.evaluate import bias_variance_decomp
    from sklearn.linear_model import Ridge

    rng, rounds = np.random.default_rng(0), 1_000
    inputs = np.column_stack([np.ones(10_005), rng.standard_normal((10_005, 2))])
    targets = inputs @ [1, 2, 0.5] + rng.standard_normal(10_005)
    sets = inputs[:5], targets[:5], inputs[5:], targets[5:]
    model = Ridge(0.5, fit_intercept=False)
    return best_of(2, lambda: bias_variance_decomp(model, *sets, "mse", rounds))[0] / rounds, None


RACES = [
    Race(
        "nlsp --help",
        "at most 3 times the peer",
        {"nlsp": nlsp, "import typer": import_typer},
        ["--help"],
    ),
    *(
        Race(
            f"checkpoint {name}",
            "at most 2.5 times the peer",
            {"nlsp": nlsp, "one plot": one_plot},
            ["checkpoint", name],
        )
        for name in ("4.1", "4.2", "4.3", "challenge")
    ),
    Race(
        "checkpoint 4.3, for each fit",
        "10,000 times as fast, under 500 MB",
        {"nlsp": our_fit, "mlxtend": mlxtend_fit},
    ),
]
