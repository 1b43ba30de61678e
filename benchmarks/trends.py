"""How often `extremes` finds a trend or a step, where there is one and where there is none."""

import numpy as np
import pandas as pd
from scipy import linalg, stats

from benchmarks.harness import draws, spread
from nlsp_cli import api
from nlsp_cli.core import Array

DRAWS = 400
SHORT_SLOPE = 0.203  # a year, in standard deviations: Mann and Kendall's test finds it in 82%
HURST = 0.8


def short_trends(count: int, rng: np.random.Generator) -> Array:
    """Fifteen years of a line and independent noise. -> (count, 15)."""
    return SHORT_SLOPE * np.arange(15) + rng.normal(size=(count, 15))


def long_memory(count: int, rng: np.random.Generator) -> Array:
    """Eighty years of fractional Gaussian noise. -> (count, 80)."""
    powers = np.abs(np.arange(-1, 81)) ** (2 * HURST)
    covariance = linalg.toeplitz(np.diff(powers, 2) / 2)
    return rng.normal(size=(count, 80)) @ np.linalg.cholesky(covariance).T


def findings_on(values: Array) -> dict:
    table = pd.DataFrame({"date": pd.date_range("1900", periods=len(values), freq="YS")})
    return api.compute("extremes", data=table.assign(t=values), statistics="mean", jobs=1).findings


def trends_and_steps() -> None:
    rng, years, count = np.random.default_rng(0), np.arange(80), len(draws(DRAWS))
    short = short_trends(count, rng)
    peer = np.mean([stats.kendalltau(years[:15], values).pvalue < 0.05 for values in short])
    cases = {
        f"a trend in 15 years, which Mann-Kendall's test finds in {peer:.1%}": short,
        "80 years of long memory": long_memory(count, rng),
        "80 years of independent noise": rng.normal(size=(count, 80)),
        "a step of 1.5 SD after 40 of 80 years": 1.5 * (years >= 40) + rng.normal(size=(count, 80)),
        "a steady rise of 3 SD in 80 years": 3 * years / 80 + rng.normal(size=(count, 80)),
    }
    print(f"\nextremes, {count} draws each: a clear trend; a step that fits better")
    for name, records in cases.items():
        found = pd.DataFrame(spread(findings_on, records))
        print(f"  {found.clear_trends.mean():6.1%} {found.better_steps.mean():6.1%}  {name}")


PARTS = [trends_and_steps]
