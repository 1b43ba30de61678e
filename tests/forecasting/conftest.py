import numpy as np
import pandas as pd
import pytest

from nlsp_cli import api


@pytest.fixture
def station(rng, autoregressive):
    """Eight years in which a high pressure warms the next day, and summer scatters the most."""
    days = pd.date_range("2001-01-01", periods=2_922)
    season = -np.cos(2 * np.pi * np.arange(len(days)) / 365.25)
    pressure = rng.normal(size=len(days))
    weather = autoregressive(len(days), 0.6) * (1 + 0.5 * season) + 1.5 * np.roll(pressure, 1)
    return pd.DataFrame({"date": days, "t": 10 + 8 * season + weather, "p": 1013 + pressure})


@pytest.fixture
def forecast(write):
    """Runs `forecast` on columns, or on one yearly series."""

    def run(columns, **settings):
        if isinstance(columns, np.ndarray):
            columns = {"year": 1800 + np.arange(len(columns)), "t": columns}
        return api.compute("forecast", data=write(columns), **{"target": "t", "jobs": 1} | settings)

    return run
