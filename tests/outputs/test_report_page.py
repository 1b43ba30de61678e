"""What the report's page holds, and what a reader can get from it alone in a browser."""

import base64
import io
import re
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from nlsp_cli import api
from nlsp_cli.errors import InputError
from nlsp_cli.outputs.csv_tables import to_csv
from nlsp_cli.outputs.report import chapters, glossary, write_report
from nlsp_cli.outputs.report.tables import excerpt

STORED_BATCH = Path(__file__).parents[1] / "stored" / "batch-0.1"


def page_of(*runs, title=None):
    return write_report(list(runs), Path("outputs"), title=title).page


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs")
    return [
        api.run("checkpoint 4.1", repetitions=500, sizes="4:60", formats="pdf", out=out).folder,
        api.run("ridge", seed=41, no_figures=True, out=out).folder,
    ]


@pytest.fixture(scope="module")
def browser():
    found = list(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])))
    if not found:
        pytest.skip("no chromium on PATH, so the report was not tried in a browser")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found[0])


@pytest.fixture
def mailed(browser, runs):
    """The page open on a phone, with nothing beside it."""
    written = page_of(*runs, title="Rain & <shine>")
    alone = written.rename("mailed.html").absolute()
    shutil.rmtree(written.parent)
    with browser.new_context(viewport={"width": 375, "height": 700}, offline=True) as context:
        page = context.new_page()
        page.goto(alone.as_uri())
        yield page


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).first.click()
    return download.value.path().read_bytes()


def test_every_table_and_the_settings_come_out_of_the_page_alone(mailed, runs):
    assert mailed.title() == "Rain & <shine>"
    for name, run in zip(["checkpoint-4.1", "ridge"], runs):
        for table in run.glob("*.csv"):
            assert downloaded(mailed, f"tables/{name}_{table.name}") == table.read_bytes()
    assert downloaded(mailed, "configs/ridge.yaml") == (runs[1] / "config.yaml").read_bytes()
    ridge = mailed.locator("#ridge")
    assert "seed: 41" not in ridge.inner_text()
    ridge.get_by_text("Settings").click()
    assert "seed: 41" in ridge.inner_text()
    assert re.search("SHA-256 of the data: [0-9a-f]{64}", ridge.inner_text())

    whole = mailed.locator("details").first
    whole.get_by_text("114 rows").press("Enter")
    assert whole.locator("tbody tr:visible").count() == 114


def test_on_a_phone(mailed):
    assert mailed.evaluate("document.documentElement.scrollWidth") == 375
    table = mailed.locator(".table").first
    name, value = (table.locator(f"tbody {cell}").first for cell in ("th", "td"))
    before = name.bounding_box()["x"], value.bounding_box()["x"]
    table.evaluate("table => table.scrollLeft = 100")
    assert (name.bounding_box()["x"], value.bounding_box()["x"] + 100) == pytest.approx(before)

    mailed.locator("figure img").click()  # the run has it as a PDF only
    enlarged = mailed.locator("dialog img")
    assert enlarged.evaluate("image => image.decode().then(() => image.naturalWidth)") > 1000
    assert enlarged.bounding_box()["width"] > 2 * 375
    mailed.keyboard.press("Escape")

    mailed.locator("#ridge").get_by_text("Contents").click()
    assert 0 <= round(mailed.locator("nav").bounding_box()["y"]) < 700


def test_the_command_repeats_the_run_from_the_reports_folder(nlsp, runs):
    page = page_of(runs[1])
    text = re.sub("<[^>]*>", "", page.read_text("utf-8"))
    command = re.search(r"from the report's folder: nlsp (.*)\.", text)[1]
    repeat = Path(nlsp(*command.split(), "--quiet", cwd=page.parent).stdout.strip())
    assert (repeat / "errors.csv").read_bytes() == (runs[1] / "errors.csv").read_bytes()


def test_a_thinned_table_keeps_both_models_where_they_cross(runs):
    main = page_of(runs[0]).read_text("utf-8").partition("</table>")[0]
    marked = re.findall(r'class="marked[^>]*><th>(\d+)</th><td>(\d)', main)
    errors = pd.read_csv(runs[0] / "errors.csv").pivot(index="size", columns="inputs").test_error
    crossover = errors.index[errors[2] >= errors[1]].max() + 1
    assert {(str(crossover), "1"), (str(crossover), "2")} <= set(marked)
    assert main.count("<tr") < 30


def test_scores_and_models_are_explained(runs):
    text = page_of(runs[1]).read_text("utf-8")
    assert {"error", "ridge", "linear"} <= set(re.findall("<dfn>(.*?)</dfn>", text))
    assert re.findall("<span>(.*?) rows</span>", text)[:2] == ["training", "test"]


def test_a_batch_of_version_0_1_keeps_its_best_rows_and_its_results():
    text = page_of(STORED_BATCH).read_text("utf-8")
    best = pd.read_csv(STORED_BATCH / "results.csv").recommended_alpha
    assert set(re.findall(r'class="marked[^>]*><th>(.*?)<', text)) == {f"{a:.4g}" for a in best}
    assert "<title>Stored by version 0.1<" in text
    assert "tables/batch_results.csv" in text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("errors.csv", None, "has lost"),
        ("errors.csv", "", "has lost"),
        ("summary.json", "", "damaged"),
        ("summary.json", '{"format": 1, "experiment": "lasso", "provenance": {}}', "damaged"),
    ],
)
def test_a_damaged_run_gets_a_message(name, content, message):
    run = Path(shutil.copytree(STORED_BATCH / "decay_001", "run"))
    (run / name).unlink()
    if content is not None:
        (run / name).write_text(content)
    with pytest.raises(InputError, match=message):
        page_of(run)


def test_a_pdf_is_shown_by_its_preview_or_else_carried_whole(runs):
    assert not list(runs[0].glob("*.png"))
    assert "data:image/png" in page_of(runs[0]).read_text("utf-8")
    run = Path(shutil.copytree(runs[0], "run", ignore=shutil.ignore_patterns("previews")))
    carried = re.search('application/pdf;base64,(.*?)[#"]', page_of(run).read_text("utf-8"))[1]
    assert base64.b64decode(carried) == (run / "learning_curves.pdf").read_bytes()


def test_columns_of_any_table_are_explained():
    main = excerpt(to_csv({"model": ["bnn"], "skill": [0.1], "log_loss": [1], "bias2": [1]}), 9)
    terms = glossary.terms("bnn", main, [excerpt(to_csv({"fold": [1], "skill_se": [1]}), 9)])
    assert list(terms) == ["skill", "log_loss", "fold", "bnn"]
    assert "Brier" in terms["skill"]


def test_a_long_table_is_carried_zipped(monkeypatch):
    monkeypatch.setattr(chapters, "ZIPPED_FROM_BYTES", 2_000)
    run = STORED_BATCH / "decay_001"
    carried = re.search('zip;base64,(.*?)"', page_of(run).read_text("utf-8"))[1]
    archive = zipfile.ZipFile(io.BytesIO(base64.b64decode(carried)))
    assert archive.read("checkpoint-4.3_errors.csv") == (run / "errors.csv").read_bytes()


def test_cells_are_rounded_and_text_is_as_the_user_wrote_it():
    cells = [0.123456, 123456, "=1+1", "1_000", "1.10", "nan", "a\nb"]
    table = excerpt(to_csv({"name": cells[2:], "x": [*cells[:2], None, 1e-9, -2.0]}), 10)
    assert [row.cells[0] for row in table.rows] == cells[2:]
    assert [row.cells[1] for row in table.rows] == ["0.1235", "123456", "", "1e-09", "-2"]
