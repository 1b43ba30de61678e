"""What was saved in an earlier format still opens. The files under format-1/ are never remade."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nlsp_cli import api
from nlsp_cli.models.format1 import SUCCESSORS
from nlsp_cli.models.storage import load_model
from nlsp_cli.outputs.report import write_report

STORED = Path(__file__).with_name("format-1")
MODELS = sorted(STORED.glob("*.npz"))


@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_a_stored_model_predicts_what_it_did(model):
    folder = api.run("predict", run=model, data=STORED / "table.csv").folder
    expected = pd.read_csv(model.with_suffix(".expected.csv"))
    pd.testing.assert_frame_equal(pd.read_csv(folder / "predictions.csv"), expected, rtol=1e-4)


def test_every_storable_class_has_a_stored_example():
    descriptions = "".join(str(np.load(model)["description"]) for model in MODELS)
    assert [name for name in SUCCESSORS if f'"{name}"' not in descriptions] == []


def test_a_stored_run_repeats_and_goes_into_a_report():
    repeat = api.run("ridge", config=STORED / "run/config.yaml").folder
    before, after = (pd.read_csv(run / "errors.csv") for run in (STORED / "run", repeat))
    # The held-out rows are drawn anew, so only the stored rows and columns must come first.
    assert list(after.columns[: before.shape[1]]) == list(before.columns)
    assert after.model[: len(before)].tolist() == before.model.tolist()
    assert after.train_error[0] == pytest.approx(before.train_error[0], rel=0.1)
    assert "nlsp ridge" in write_report([STORED / "run"], Path("outputs")).page.read_text("utf-8")


def test_a_newer_or_damaged_model_gets_a_message(write):
    np.savez("newer.npz", format_version=3)
    with pytest.raises(api.InputError, match="newer nlsp"):
        load_model("newer.npz")
    with pytest.raises(api.InputError, match="damaged"):
        load_model(write(MODELS[0].read_bytes()[:200], "cut.npz"))
