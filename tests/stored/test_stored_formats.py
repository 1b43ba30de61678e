"""What was saved in an earlier format still opens. The files under format-*/ are never remade."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nlsp_cli import api
from nlsp_cli.models.storage import format1, format2, load_model
from nlsp_cli.models.storage.kinds import all_kinds
from nlsp_cli.outputs.report import write_report
from nlsp_cli.reading.reader import data_path

STORED = Path(__file__).with_name("format-1")
FORMAT_2 = STORED.with_name("format-2")
MODELS = sorted(STORED.glob("*.npz"))
LATER_MODELS = sorted(STORED.parent.glob("format-[2-9]/*.npz"))


@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_a_stored_model_predicts_what_it_did(model):
    folder = api.run("predict", run=model, data=STORED / "table.csv").folder
    expected = pd.read_csv(model.with_suffix(".expected.csv"))
    pd.testing.assert_frame_equal(pd.read_csv(folder / "predictions.csv"), expected, rtol=1e-4)


@pytest.mark.parametrize(("folder", "format"), [(STORED, format1), (FORMAT_2, format2)])
def test_every_conversion_has_a_stored_example(folder, format):
    descriptions = "".join(str(np.load(model)["description"]) for model in folder.glob("*.npz"))
    assert [name for name in format.SUCCESSORS if f'"{name}"' not in descriptions] == []


def test_a_stored_run_repeats_on_the_rows_that_it_held_out(write):
    table = pd.read_csv(data_path("diabetes"))
    table["set"] = pd.read_csv(STORED / "run/predictions.csv").sort_values("row")["set"].to_numpy()
    same_rows = {"data": write(table), "target": "progression", "split_column": "set"}
    repeat = api.run("ridge", config=STORED / "run/config.yaml", **same_rows).folder
    before, after = (pd.read_csv(run / "errors.csv") for run in (STORED / "run", repeat))
    pd.testing.assert_frame_equal(after.iloc[: len(before), : before.shape[1]], before)


def test_a_stored_run_goes_into_a_report():
    assert "nlsp ridge" in write_report([STORED / "run"], Path("outputs")).page.read_text("utf-8")


@pytest.mark.parametrize("model", LATER_MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_model_of_a_later_format_predicts_what_it_did(model):
    ahead = {"horizon": 2} if model.stem.startswith("forecast") else {}
    own_data = model.with_suffix(".data.csv")
    data = own_data if own_data.exists() else FORMAT_2 / "table.csv"
    tables = api.compute("predict", run=model, data=data, **ahead).tables
    made = pd.DataFrame(tables["forecast" if ahead else "predictions"]).tail(10)
    expected = pd.read_csv(model.with_suffix(".expected.csv")).drop(columns="time", errors="ignore")
    made = made[expected.columns].reset_index(drop=True)
    pd.testing.assert_frame_equal(made, expected, check_dtype=False, rtol=1e-4, atol=1e-6)


def test_the_code_keeps_the_names_that_the_manual_gives_the_format():
    page = (Path(__file__).parents[2] / "docs/model-format.md").read_text("utf-8")
    stated = dict(re.findall(r"^\| `([a-z-]+)` \| (.*) \|$", page.split("## Kinds")[1], re.M))
    assert {name: ", ".join(kind.parts) for name, kind in all_kinds().items()} == stated


def test_a_newer_or_damaged_model_gets_a_message(write):
    np.savez("newer.npz", format_version=4)
    with pytest.raises(api.InputError, match="newer nlsp"):
        load_model("newer.npz")
    with pytest.raises(api.InputError, match="damaged"):
        load_model(write(MODELS[0].read_bytes()[:200], "cut.npz"))
