"""How often each verdict fires when there is nothing to find, and how often a real one is found.

Every draw is read from a file and judged by the command, with default settings.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import draws, spread
from benchmarks.null_tables import STRUCTURES, TREND, null_table
from nlsp_cli import api
from nlsp_cli.config import resolve
from nlsp_cli.experiments import timeavg
from nlsp_cli.outputs.result import Result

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


# Each verdict's draws with nothing to find, and with something planted, for each structure.
VERDICTS: dict[str, tuple[Callable[..., bool], int, int]] = {
    "compare: nonlinear": (compare_fires, 100, 20),
    "compare: skill": (skill_fires, 100, 20),
    "bagging: effects": (effects_fire, 200, 40),
    "timeavg": (timeavg_fires, 100, 20),
    "extremes": (extremes_fires, 100, 20),
    "a trend's interval": (trend_fires, 400, 80),
}


def false_rates_and_power() -> None:
    print("\nThe false rate at 95%, and the power")
    print(f"  {'':20}{'draws':>10}" + "".join(f"{structure:>16}" for structure in STRUCTURES))
    for name, (fires, *counts) in VERDICTS.items():
        nulls, planted = map(draws, counts)
        line = f"  {name:20}{len(nulls):6},{len(planted):3}"
        for structure in STRUCTURES:
            false = np.mean(spread(fires, nulls, structure))
            power = np.mean(spread(partial(fires, planted=True), planted, structure))
            line += f"{false:10.1%},{power:5.0%}"
        print(line)


PARTS = [false_rates_and_power]
