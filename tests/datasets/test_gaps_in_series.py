"""`--gaps` in the commands that follow a calendar."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from nlsp_cli import api
from nlsp_cli.datasets.options import RelationParams
from nlsp_cli.datasets.time.windowed import Relation, Windowed
from nlsp_cli.errors import InputError

DAYS = 900


@pytest.fixture
def record(rng):
    """y is linear in b, and b is curved in a. Every fifth b is missing, and one y."""
    a, scatter, noise = rng.normal(size=(3, DAYS))
    b = a + a**2 + 0.3 * scatter
    dates = pd.date_range("2001-01-01", periods=DAYS)
    table = pd.DataFrame({"date": dates, "a": a, "b": b, "y": b + 0.5 * noise})
    table.loc[2::5, "b"] = np.nan
    table.loc[1, "y"] = np.nan
    return table


def test_timeavg_drops_unasked_since_filling_would_show_a_curve_that_is_not_there(write, record):
    flags = {"data": write(record), "target": "y", "windows": [1], "folds": 3}
    dropped, filled = (api.compute("timeavg", gaps=gaps, **flags) for gaps in ("auto", "fill"))
    assert (dropped.source.data["rows_used"], filled.source.data["rows_used"]) == (719, 899)
    assert dropped.findings["shortest_gain"] < 0.01 < 0.05 < filled.findings["shortest_gain"]
    assert "--gaps fill would keep the 180 rows that lack a predictor." in dropped.source.lines


def test_filling_saves_the_periods_of_extremes_and_leaves_its_indices_alone(write, record):
    flags = {"data": write(record), "period": "month", "statistics": ["max"], "model": "linear"}
    with pytest.raises(InputError, match="gaps"):
        api.compute("extremes", target="y", **flags)
    filled = api.compute("extremes", target="y", gaps="fill", **flags)
    assert list(filled.tables["errors"]["samples"]) == [29, 29]
    measured = api.compute("extremes", **flags)
    assert measured.source.data["rows_used"] == DAYS  # each index has its own column's values
    assert_allclose(filled.tables["indices"]["value"], measured.tables["indices"]["value"])


@pytest.mark.parametrize("deseasonalize", [False, True])
def test_training_windows_are_filled_without_the_held_out_ones(write, record, deseasonalize):
    def samples(table):
        relation = Relation.load(RelationParams(data=write(table), target="y", gaps="fill"))
        cut = Windowed.of(relation.deseasonalized() if deseasonalize else relation, "10", 0.9)
        values = cut.relation.prepared(cut.steps_of(~held))
        return [cut.reduced(values), *cut.thinned(values)]

    changed, held = record.copy(), np.arange(90) >= 60
    changed.loc[600:, ["a", "b"]] += 3
    for one, other in zip(samples(record), samples(changed)):
        assert_allclose(one.inputs[~held], other.inputs[~held])
    if not deseasonalize:
        assert_allclose(samples(record)[0].inputs[1:, 2], 0.2)  # the share filled


@pytest.mark.parametrize(("gaps", "used", "last"), [("auto", 897, 898), ("drop", 717, 897)])
def test_a_forecast_fills_or_drops_and_predict_does_the_same(write, record, gaps, used, last):
    data = write(record[:898])  # whose last row lacks b
    flags = {"data": data, "horizon": 1}
    run = api.run("forecast", target="y", gaps=gaps, models=["ridge"], lags=[2], **flags)
    assert run.result.source.data["rows_used"] == used
    again = api.compute("predict", run=run.folder, **flags)
    for result in (run.result, again):
        assert str(result.tables["forecast"]["time"][0]) == str(record.date[last].date())
