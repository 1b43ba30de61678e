"""How often each verdict fires when there is nothing to find, and how often a real one is found.

Every draw is read from a file and judged by the command, with default settings.

python -m benchmarks.calibration [DRAWS [TEXT]] runs the verdicts with TEXT in their name.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.null_tables import STRUCTURES, TREND, null_table
from nlsp_cli import api
from nlsp_cli.config import resolve
from nlsp_cli.experiments import timeavg
from nlsp_cli.outputs.result import Result

DRAWS = 200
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


def with_parabola(table: pd.DataFrame, planted: bool) -> pd.DataFrame:
    """If it is planted, y gains (z² - 1)/√2, for the standardised x1."""
    scores = (table["x1"] - table["x1"].mean()) / table["x1"].std()
    return table.assign(y=table["y"] + planted * (scores**2 - 1) / np.sqrt(2))


def compare_fires(structure: str, seed: int, planted: bool = False, **settings: Any) -> bool:
    """A nonlinear model is called worth it, on 150 weeks or subjects' rows that follow a line."""
    table = with_parabola(null_table(structure, stream(structure, seed), rows=150), planted)
    result = computed("compare", table, seed, target="y", **settings)
    return result.findings["nonlinear_worth_it"] == "yes"


def skill_fires(structure: str, seed: int, planted: bool = False, **settings: Any) -> bool:
    """Something is said to beat the baseline. A planted x1 has a slope of 1."""
    table = null_table(structure, stream(structure, seed), rows=150, slopes=(planted, 0, 0))
    result = computed("compare", table, seed, target="y", **settings)
    return result.findings["beats_baseline"] == "yes"


def effects_fire(structure: str, seed: int, planted: bool = False) -> bool:
    """`bagging` finds an effect among ten predictors on 300 rows; or the planted slope of 0.5."""
    table = null_table(structure, stream(structure, seed), slopes=(planted / 2, *[0] * 9))
    # Effects come from the fit to all the rows, so the folds can be spared.
    result = computed("bagging", table, seed, target="y", test_fraction=0, no_figures=True)
    significant = result.tables["significance"]["significant"]
    return bool(significant[0] if planted else significant.any())


def timeavg_fires(structure: str, seed: int, planted: bool = False, **settings: Any) -> bool:
    """Any verdict but `none`, on four years of days that follow a line."""
    table = null_table(structure, stream(structure, seed), FOUR_YEARS, "D", dated=True)
    with saved(with_parabola(table, planted)) as path:
        flags = resolve.from_flags({"data": path, "target": "y", "seed": seed, **settings})
        params = resolve.resolve("timeavg", flags)
        assert isinstance(params, timeavg.Params)
        # The control costs most of the time, and has no part in the verdict.
        return timeavg.compute(params, controls=False).verdict != "none"


def extremes_fires(structure: str, seed: int, planted: bool = False, **settings: Any) -> bool:
    """Some monthly extreme is said to keep more, or less, nonlinearity than the mean."""
    table = null_table(structure, stream(structure, seed), FOUR_YEARS, "D", dated=True)
    table["y"] += planted * 20 * np.maximum(table["x1"] - table["x1"].quantile(0.98), 0)
    findings = computed("extremes", table, seed, target="y", period="month", **settings).findings
    return bool(findings["more_than_mean"] or findings["less_than_mean"])


def trend_fires(structure: str, seed: int, planted: bool = False) -> bool:
    """The interval for the trend of forty yearly means misses the slope, but for a planted rise."""
    table = null_table(structure, stream(structure, seed), FORTY_YEARS, "MS", (), dated=True)
    table["y"] += planted * np.linspace(0, 1, FORTY_YEARS)
    truth = TREND / ((FORTY_YEARS - 1) / 12) if structure == "trending" else 0.0
    trends = computed("extremes", table, seed, statistics="mean").tables["trends"]
    return not trends["low"][0] <= truth <= trends["high"][0]


VERDICTS: dict[str, Callable[[str, int, bool], bool]] = {
    "compare: nonlinear": compare_fires,
    "compare: skill": skill_fires,
    "effects": effects_fire,
    "timeavg": timeavg_fires,
    "extremes": extremes_fires,
    "trends": trend_fires,
}


def report(draws: int = DRAWS, match: str = "") -> None:
    print(f"\nFalse rate at 95% in {draws} draws [at most 8%] / power in {draws // 5}")
    print(f"  {'':20}" + "".join(f"{structure:>16}" for structure in STRUCTURES))
    for name, fires in VERDICTS.items():
        if match in name:
            print(f"  {name:20}", end="")
            for structure in STRUCTURES:
                false = np.mean([fires(structure, seed, False) for seed in range(draws)])
                power = np.mean([fires(structure, seed, True) for seed in range(draws // 5)])
                print(f"{false:9.1%} / {power:4.0%}", end="", flush=True)
            print()


if __name__ == "__main__":
    report(*map(int, sys.argv[1:2]), *sys.argv[2:])
