"""What the tests of verdicts share: small networks, and tables in and out."""

import pandas as pd

QUICK = {"members": 2, "hidden": 3}


def daily(days, **columns):
    return pd.DataFrame({"date": pd.date_range("2000-01-01", periods=days), **columns})


def table_of(result, name="errors"):
    table = pd.DataFrame(result.tables[name])
    return table.set_index(table.columns[0])
