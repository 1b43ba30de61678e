"""What the report's page holds, and what a reader can get from it alone in a browser."""

import base64
import io
import re
import shutil
import subprocess
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from nlsp_cli import api
from nlsp_cli.errors import InputError
from nlsp_cli.outputs.csv_tables import to_csv
from nlsp_cli.outputs.report import chapters, wording, write_report
from nlsp_cli.outputs.report.tables import excerpt
from tests.outputs.browsers import QUIET, Chromium, in_firefox, program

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
    path = program("chromium", "chromium-browser", "google-chrome")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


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
    return Chromium(page).download(name)[1]


@pytest.fixture(params=["chromium", "firefox"])
def on_a_desk(request, tmp_path_factory):
    """A study with a wide table and figures in three formats, and its page alone in a browser."""
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(60, 12))).add_prefix("a_predictor_with_a_long_name_")
    table["y"] = table.sum(axis=1)
    study = api.run("ridge", data=table, target="y", seed=41, formats="png,pdf,svg", figures="fit")
    lesson = api.run("timeavg", days=900, no_figures=True)
    page = page_of(study.folder, lesson.folder).rename("mailed.html").absolute()
    if request.param == "firefox":
        with in_firefox(page, tmp_path_factory.mktemp("firefox")) as firefox:
            yield firefox, study
    else:
        with request.getfixturevalue("browser").new_context(offline=True) as context:
            tab = context.new_page()
            tab.goto(page.as_uri())
            yield Chromium(tab), study


def test_figures_download_by_name_and_the_whole_report_prints_legibly(on_a_desk):
    browser, study = on_a_desk
    for form in ("png", "svg", "pdf"):
        expected = f"ridge_fit.{form}", (study.folder / f"fit.{form}").read_bytes()
        assert browser.download(f"figures/ridge_fit.{form}") == expected

    Path("printed.pdf").write_bytes(browser.printed())
    words = [program("pdftohtml"), "-xml", "-stdout", "-i", "-zoom", "3", "printed.pdf"]
    printed = ElementTree.fromstring(subprocess.run(words, capture_output=True, check=True).stdout)
    assert min(float(font.get("size")) / 3 for font in printed.iter("fontspec")) >= 9
    text = " ".join(" ".join(printed.itertext()).split())
    assert "seed: 41" in text and "kge" in text  # the settings, and the table's last column
    if isinstance(browser, Chromium):  # Firefox puts page numbers in a footer of its own
        assert f"2 of {len(printed.findall('page'))}" in text


def test_a_chapter_on_a_users_data_is_about_them(write, rng):
    days = pd.date_range("2001-01-01", periods=200).strftime("%Y%m%d")
    humidity, cloud = rng.integers(50, 100, 200), rng.integers(9, size=200)
    table = {"# STN": 260, "YYYYMMDD": days, "UG": humidity, "NG": cloud}
    data = write(table | {"RH": humidity + rng.poisson(9, 200)}, "De Bilt.txt")
    run = api.run("ridge", data=data, target="RH", label="RH=rain", no_figures=True)
    text = " ".join(re.sub("<[^>]*>", " ", page_of(run.folder).read_text("utf-8")).split())
    for expected in (
        "Predicting rain in De Bilt.txt by ridge regression",
        "How well can rain be predicted from mean relative humidity",
        "The model is linear",
        "tested on 200 rows, from 2001-01-01 to 2001-07-19",
        "NG mean cloud cover, in oktas",
    ):
        assert expected in text
    assert "Climatology is" not in text  # this baseline is the mean
    assert "shrinking every coefficient" not in text and "Hsieh" not in text


def test_a_chapter_on_many_places_asks_where(write, rng):
    table = {"town": np.repeat(["a", "b"], 40), "x": rng.normal(size=80), "y": rng.normal(size=80)}
    run = api.run("ridge", data=write(table), target="y", by="town", no_figures=True)
    text = page_of(run.folder).read_text("utf-8")
    assert "by ridge regression, for each town</h1>" in text
    assert "For which town can y be predicted from x" in text


def test_a_demonstration_gives_its_formula_and_names_its_text():
    text = page_of(api.run("timeavg", days=900, no_figures=True).folder).read_text("utf-8")
    assert "daily draws from y = x + x² + ε" in text
    assert "W. W. Hsieh" in text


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

    whole = mailed.locator("details", has_text="114 rows")
    whole.locator("summary").press("Enter")
    assert whole.locator("tbody tr:visible").count() == 114


def test_on_a_phone(mailed):
    assert mailed.evaluate("document.documentElement.scrollWidth") == 375
    table = mailed.locator(".table").first
    name, value = (table.locator(f"tbody {cell}").first for cell in ("th", "td"))
    before = name.bounding_box()["x"], value.bounding_box()["x"]
    table.evaluate("table => table.scrollLeft = 100")
    assert (name.bounding_box()["x"], value.bounding_box()["x"] + 100) == pytest.approx(before)

    name.locator("span").evaluate("name => name.textContent = 'a_long_name_'.repeat(6)")
    assert name.evaluate("cell => cell.scrollWidth <= cell.clientWidth && cell.clientWidth < 200")

    mailed.locator("figure img").click()  # the run has it as a PDF only
    enlarged = mailed.locator("dialog img")
    assert enlarged.evaluate("image => image.decode().then(() => image.naturalWidth)") > 1000
    assert enlarged.bounding_box()["width"] > 2 * 375
    dialog = mailed.locator("dialog")
    dialog.evaluate("dialog => dialog.scrollLeft = 200")
    mailed.get_by_role("button", name="Close").click()
    mailed.locator("figure img").click()
    assert dialog.evaluate("dialog => dialog.open && dialog.scrollLeft === 0")
    mailed.keyboard.press("Escape")

    mailed.locator("#ridge summary", has_text="coefficients").click(position={"x": 60, "y": 10})
    assert mailed.locator("#ridge details[open] table").is_visible()

    mailed.locator("#ridge").get_by_text("Contents").click()
    assert 0 <= round(mailed.locator("nav").bounding_box()["y"]) < 700


def test_the_command_repeats_the_run_from_the_reports_folder(nlsp, runs):
    page = page_of(runs[1])
    text = re.sub("<[^>]*>", "", page.read_text("utf-8"))
    command = re.search(r"from the report's folder: nlsp (.*)\.", text)[1]
    repeat = Path(nlsp(*command.split(), "--quiet", cwd=page.parent).stdout.strip())
    assert (repeat / "errors.csv").read_bytes() == (runs[1] / "errors.csv").read_bytes()


def test_the_challenges_table_has_every_row_that_its_answers_quote():
    run = api.run("checkpoint challenge", subset_size="15,30,60", repetitions=20, no_figures=True)
    main = page_of(run.folder).read_text("utf-8").partition("</table>")[0]
    assert re.findall(r'class="marked[^>]*><th><span>(.*?)<', main).count("1e-05") == 3


def test_a_thinned_table_keeps_both_models_where_they_cross(runs):
    main = page_of(runs[0]).read_text("utf-8").partition("</table>")[0]
    marked = re.findall(r'class="marked[^>]*><th><span>(\d+)</span></th><td>(\d)', main)
    errors = pd.read_csv(runs[0] / "errors.csv").pivot(index="size", columns="inputs").test_error
    crossover = errors.index[errors[2] >= errors[1]].max() + 1
    assert {(str(crossover), "1"), (str(crossover), "2")} <= set(marked)
    assert main.count("<tr") < 30


def test_scores_and_models_are_explained(runs):
    text = page_of(runs[1]).read_text("utf-8")
    assert {"error", "ridge", "linear"} <= set(re.findall("<dfn>(.*?)</dfn>", text))
    assert re.findall(r"<span>(\w+) rows</span>", text)[:2] == ["training", "test"]


def test_a_batch_of_version_0_1_keeps_its_best_rows_and_its_results():
    text = page_of(STORED_BATCH).read_text("utf-8")
    best = pd.read_csv(STORED_BATCH / "results.csv").recommended_alpha
    assert set(re.findall(r'class="marked[^>]*><th><span>(.*?)<', text)) == {
        f"{a:.4g}" for a in best
    }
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
    terms = wording.terms("bnn", main, [excerpt(to_csv({"fold": [1], "skill_se": [1]}), 9)])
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
    assert [row[0] for row in table.rows.values()] == cells[2:]
    assert [row[1] for row in table.rows.values()] == ["0.1235", "123456", "", "1e-09", "-2"]
