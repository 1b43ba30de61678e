"""How often `extremes` finds a trend or a step, where there is one and where there is none."""

import numpy as np
import pandas as pd
from scipy import linalg, stats

from benchmarks.null_tables import STRUCTURES
from nlsp_cli import api
from nlsp_cli.core import Array
from nlsp_cli.outputs.result import Result

DRAWS = 400
SHORT_SLOPE = 0.203  # a year, in standard deviations: Mann and Kendall's test finds it in 82%
HURST = 0.8


def short_trends(draws: int, rng: np.random.Generator) -> Array:
    """Fifteen years of a line and independent noise. -> (draws, 15)."""
    return SHORT_SLOPE * np.arange(15) + rng.normal(size=(draws, 15))


def long_memory(draws: int, rng: np.random.Generator) -> Array:
    """Eighty years of fractional Gaussian noise. -> (draws, 80)."""
    powers = np.abs(np.arange(-1, 81)) ** (2 * HURST)
    covariance = linalg.toeplitz(np.diff(powers, 2) / 2)
    return rng.normal(size=(draws, 80)) @ np.linalg.cholesky(covariance).T


def run_on(values: Array) -> Result:
    table = pd.DataFrame({"date": pd.date_range("1900", periods=len(values), freq="YS")})
    return api.compute("extremes", data=table.assign(t=values), statistics="mean", jobs=1)


def report() -> None:
    from benchmarks.calibration import trend_fires

    rng, years = np.random.default_rng(0), np.arange(80)
    short = short_trends(DRAWS, rng)
    peer = np.mean([stats.kendalltau(years[:15], values).pvalue < 0.05 for values in short])
    cases = {
        f"a trend in 15 years; Mann-Kendall {peer:.1%}  [a trend in 70%]": short,
        "80 years of long memory  [a trend in at most 10%]": long_memory(DRAWS, rng),
        "80 years of independent noise": rng.normal(size=(DRAWS, 80)),
        "a step of 1.5 SD after 40 of 80 years": 1.5 * (years >= 40) + rng.normal(size=(DRAWS, 80)),
        "a steady rise of 3 SD in 80 years": 3 * years / 80 + rng.normal(size=(DRAWS, 80)),
    }
    print(f"\nextremes, {DRAWS} draws each: a clear trend; a step that fits better")
    for name, draws in cases.items():
        found = pd.DataFrame([run_on(values).findings for values in draws])
        print(f"  {found.clear_trends.mean():6.1%} {found.better_steps.mean():6.1%}  {name}")
    print("the interval misses the slope of 40 yearly means  [at most 8%]")
    for structure in STRUCTURES:
        missed = np.mean([trend_fires(structure, seed) for seed in range(DRAWS)])
        print(f"  {missed:6.1%}  {structure}")


if __name__ == "__main__":
    report()
