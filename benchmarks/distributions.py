"""Stated chances and medians beside what happened, on short stretches of skewed records."""

import numpy as np
import pandas as pd

from benchmarks.harness import draws, record, spread
from nlsp_cli import api
from nlsp_cli.reading.reader import data_path

COMMANDS, LENGTHS = ("ridge", "forecast"), (60, 250)
WINDOWS, LEADS = 80, 12


def simulated(kind: str, rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """A `lognormal` or `intermittent` series y, beside an input that tells something of it."""
    x, noise = rng.standard_normal((2, rows))
    amounts = np.exp(0.6 * x + 0.8 * noise)
    if kind == "intermittent":
        amounts = np.ceil(2 * amounts) * (x + rng.standard_normal(rows) > 0.5)
    return pd.DataFrame({"date": pd.date_range("1990", periods=rows), "x": x, "y": amounts})


def outcomes(series: pd.DataFrame, command: str, length: int, windows: int) -> pd.DataFrame:
    """For stretches of a record with the columns date and y: what was stated, and what happened.

    A table command predicts each row out of fold, and `forecast` the steps after the stretch. The
    threshold is the whole record's upper tercile.
    """
    threshold = float(series.y.quantile(2 / 3))
    asked = {"target": "y", "threshold": threshold, "quantiles": 0.5, "jobs": 1}
    parts = []
    for start in np.linspace(0, len(series) - length - LEADS, windows).astype(int):
        rows, later = series[start : start + length], series.y[start + length :][:LEADS]
        if command == "forecast":
            made = api.compute(command, data=rows[["date", "y"]], horizon=LEADS, **asked)
            parts.append(pd.DataFrame(made.tables["forecast"]).assign(observed=later.to_numpy()))
        else:
            made = api.compute(command, data=rows, **asked)
            parts.append(pd.DataFrame(made.tables["predictions"]))
    table = pd.concat(parts)
    return pd.DataFrame(
        {
            "stated": table.probability,
            "happened": table.observed > threshold,
            "under_median": table.observed < table["q0.5"],
            "at_or_under": table.observed <= table["q0.5"],
            "coverage": table.observed.between(table.low, table.high),
        }
    )


def mean_outcomes(windows: int, case: tuple[pd.DataFrame, str, int]) -> pd.Series:
    return outcomes(*case, windows).mean()


def print_chances(records: dict[str, pd.DataFrame]) -> None:
    windows = len(draws(WINDOWS))
    cases = {
        (name, command, length): (series, command, length)
        for name, series in records.items()
        for command in COMMANDS
        for length in LENGTHS
    }
    means = pd.DataFrame(dict(zip(cases, spread(mean_outcomes, cases.values(), windows)))).T
    print(f"\nThe chance of passing the upper tercile, on {windows} stretches of each length")
    print(means.round(3).to_string())


def station(path: str, target: str) -> pd.DataFrame:
    return pd.read_csv(path).rename(columns={target: "y"}).ffill(limit_area="inside").dropna()


def bundled_series() -> None:
    rng, rows = np.random.default_rng(0), WINDOWS * max(LENGTHS)
    records = {kind: simulated(kind, rows, rng) for kind in ("lognormal", "intermittent")}
    seattle = station(str(data_path("seattle-weather")), "precipitation")
    print_chances(records | {"Seattle's rain": seattle[["date", *seattle.select_dtypes("number")]]})


def real_records() -> None:
    rain = station(record("debilt_daily.csv"), "precip_mm")
    flow = station(record("durance_daily.csv"), "flow")
    print_chances({"De Bilt's rain": rain, "the Durance's flow": flow})


PARTS = [bundled_series, real_records]
