"""Configs of format 1 repeat their runs. The folders under format-1/ are never remade."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nlsp_cli import api

RUNS = Path(__file__).with_name("format-1")


@pytest.mark.parametrize("kind", ["plain", "serial", "batches", "dated"])
def test_a_saved_config_keeps_its_split_and_its_predictors(kind):
    before = pd.read_csv(RUNS / kind / "predictions.csv")
    run = api.run("ridge", RUNS / kind / "config.yaml")
    for result in (run.result, api.compute("ridge", run.folder / "config.yaml")):
        after = result.tables["predictions"]
        assert after["set"].tolist() == before["set"].tolist()
        np.testing.assert_allclose(after["predicted"], before["predicted"])


def test_a_config_alone_or_on_other_data_keeps_a_single_split(write):
    alone = write("experiment: ridge\nformat: 1\ntest_fraction: null\n", "alone.yaml")
    other = api.compute("ridge", RUNS / "serial/config.yaml", data="diabetes", target=None)
    for result in (api.compute("ridge", alone), other):
        assert np.sum(result.tables["predictions"]["set"] == "test") == 88
        assert "not ordered" in result.source.lines[0]


def test_generated_data_keep_their_fresh_rows(write):
    config = write("experiment: ridge\nformat: 1\ndata: sine\n", "sine.yaml")
    assert np.sum(api.compute("ridge", config).tables["predictions"]["set"] == "test") == 2_000
