"""How often each verdict fires when there is nothing to find, and how often a real one is found.

Every draw is read from a file and judged by the command, on a small table. To save time, the rows
for `compare` and `extremes` try fewer models, members or statistics than the defaults.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import calibration_effects
from benchmarks.null_tables import STRUCTURES, TREND, null_table
from nlsp_cli import api
from nlsp_cli.config import resolve
from nlsp_cli.experiments import timeavg
from nlsp_cli.outputs.result import Result

DRAWS = 200
FEWER_MODELS = {"models": "lasso,mlp,bnn", "members": 3}
FOUR_YEARS = 1_461  # days
FORTY_YEARS = 480  # months


@contextmanager
def saved(table: pd.DataFrame) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        table.to_csv(path, index=False, float_format="%.5f")
        yield path


def computed(experiment: str, table: pd.DataFrame, seed: int, **settings: Any) -> Result:
    with saved(table) as path:
        return api.compute(experiment, data=path, seed=seed, jobs=1, **settings)


def stream(structure: str, seed: int) -> np.random.Generator:
    return np.random.default_rng([STRUCTURES.index(structure), seed])


def compare_fires(structure: str, seed: int, **settings: Any) -> bool:
    """A nonlinear model is called worth it, on 150 weeks or subjects' rows that follow a line."""
    table = null_table(structure, stream(structure, seed), rows=150)
    result = computed("compare", table, seed, target="y", **settings)
    return result.findings["nonlinear_worth_it"] == "yes"


def skill_fires(structure: str, seed: int, **settings: Any) -> bool:
    """Something is said to beat the baseline, though the predictors are unrelated to the target."""
    table = null_table(structure, stream(structure, seed), rows=150, slopes=(0, 0, 0))
    result = computed("compare", table, seed, target="y", **settings)
    return result.findings["beats_baseline"] == "yes"


def timeavg_fires(structure: str, seed: int, **settings: Any) -> bool:
    """Any verdict but `none`, on four years of days that follow a line."""
    table = null_table(structure, stream(structure, seed), FOUR_YEARS, "D", dated=True)
    with saved(table) as path:
        flags = resolve.from_flags({"data": path, "target": "y", "seed": seed, **settings})
        params = resolve.resolve("timeavg", flags)
        assert isinstance(params, timeavg.Params)
        # The control costs most of the time, and has no part in the verdict.
        return timeavg.compute(params, controls=False).verdict != "none"


def extremes_fires(structure: str, seed: int, **settings: Any) -> bool:
    """Some monthly extreme is said to keep more, or less, nonlinearity than the mean."""
    table = null_table(structure, stream(structure, seed), FOUR_YEARS, "D", dated=True)
    findings = computed("extremes", table, seed, target="y", period="month", **settings).findings
    return bool(findings["more_than_mean"] or findings["less_than_mean"])


def trend_fires(structure: str, seed: int) -> bool:
    """The interval for the trend of forty yearly means misses the true slope, which may be 0."""
    table = null_table(structure, stream(structure, seed), FORTY_YEARS, "MS", (), dated=True)
    truth = TREND / ((FORTY_YEARS - 1) / 12) if structure == "trending" else 0.0
    trends = computed("extremes", table, seed, statistics="mean").tables["trends"]
    return not trends["low"][0] <= truth <= trends["high"][0]


def parabola_is_found(seed: int, **settings: Any) -> bool:
    """On 100 rows of y = x1 + x2/2 + (x1² - 1)/√2 + noise."""
    table = null_table("independent", np.random.default_rng([len(STRUCTURES), seed]), rows=100)
    table["y"] += (table["x1"] ** 2 - 1) / np.sqrt(2)
    result = computed("compare", table, seed, target="y", **settings)
    return result.findings["nonlinear_worth_it"] == "yes"


VERDICTS: dict[str, Callable[[str, int], bool]] = {
    "compare: nonlinear": partial(compare_fires, **FEWER_MODELS),
    "compare: skill": partial(skill_fires, **FEWER_MODELS),
    "effects": calibration_effects.fires,
    "timeavg": timeavg_fires,
    "extremes": partial(extremes_fires, statistics="p90,max", members=2),
    "trends": trend_fires,
}


def report() -> None:
    print(f"\nfalse positives at 95%, in {DRAWS} draws for each cell  [at most 8%]")
    print(f"  {'':20}" + "".join(f"{structure:>16}" for structure in STRUCTURES))
    for name, fires in VERDICTS.items():
        rates = (np.mean([fires(each, seed) for seed in range(DRAWS)]) for each in STRUCTURES)
        print(f"  {name:20}" + "".join(f"{rate:16.1%}" for rate in rates), flush=True)
    found = np.mean([parabola_is_found(seed) for seed in range(DRAWS)])
    print(f"\ncompare finds a parabola in 100 rows: {found:.1%}  [at least 80%]")
