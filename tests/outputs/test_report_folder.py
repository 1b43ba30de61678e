"""A report replaces what nlsp wrote, and leaves everything else in its folder alone."""

import errno
import hashlib
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nlsp_cli.errors import InputError
from nlsp_cli.outputs.report import write_report
from nlsp_cli.outputs.report.folder import MANIFEST, ReportFolder

STORED = Path(__file__).parents[1] / "stored"
RIDGE, DECAY = STORED / "format-1" / "run", STORED / "batch-0.1" / "decay_001"
FOLDER = Path("report")


def report(*runs):
    return write_report(list(runs), Path("outputs"), FOLDER)


def contents(folder=FOLDER):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_the_earlier_report_goes_and_the_folder_stays(write):
    report(RIDGE)
    write("mine", "report/tables/notes.txt")
    identity = FOLDER.stat().st_ino
    with (FOLDER / "log.txt").open("w", buffering=1) as log:
        print("before", file=log)
        assert report(DECAY).warnings == []
        print("after", file=log)
    assert FOLDER.stat().st_ino == identity
    assert (FOLDER / "log.txt").read_text().split() == ["before", "after"]
    assert set(contents()) == {
        MANIFEST,
        "index.html",
        "log.txt",
        "configs/checkpoint-4.3.yaml",
        "tables/checkpoint-4.3_errors.csv",
        "tables/notes.txt",
    }


@pytest.mark.parametrize("name", ["tables/ridge_errors.csv", "index.html", "configs/ridge.yaml"])
@pytest.mark.parametrize("earlier", [None, DECAY, RIDGE], ids=["no report", "another", "edited"])
def test_a_file_of_the_users_keeps_its_name(name, earlier, write):
    FOLDER.mkdir()
    if earlier:
        report(earlier)
    write("mine", f"report/{name}")
    ours = name.replace(".", "-2.")
    for _ in range(2):
        written = report(RIDGE)
        assert contents()[name] == b"mine"
        assert [each for each in contents() if "-2." in each or "-3." in each] == [ours]
        assert name in written.warnings[0]
    assert ours in written.page.name + written.page.read_text("utf-8")
    report(DECAY)
    assert contents()[name] == b"mine"


def test_a_file_saved_while_the_report_is_built_is_kept(write):
    report(RIDGE)
    files = ReportFolder(FOLDER)
    names = ["tables/new.csv", "tables/ridge_errors.csv", "tables/ridge_path.csv"]
    for name in names[:2]:
        files.add(name, b"nlsp's")
    for name in names:
        write("mine", f"report/{name}")
    files.write()
    assert [contents()[name] for name in names] == [b"mine"] * 3


def test_a_link_is_the_users_even_if_it_leads_to_what_nlsp_wrote():
    report(RIDGE)
    table = FOLDER / "tables/ridge_errors.csv"
    table.symlink_to(table.rename("moved.csv").absolute())
    report(DECAY)
    assert table.is_symlink()


def test_files_that_are_listed_without_checksums_are_the_users(write):
    names = ["index.html", "tables/old_errors.csv", "tables/ridge_errors.csv"]
    for name in names:
        write("old", f"report/{name}")
    write(json.dumps(names), f"report/{MANIFEST}")
    for _ in range(2):
        assert report(RIDGE).page.name == "index-2.html"
        assert {name for name, text in contents().items() if text == b"old"} == set(names)


def test_a_manifest_cannot_name_files_outside_the_folder(write):
    outside = [write("mine", "thesis.txt"), "../thesis.txt", "tables/../../thesis.txt"]
    listed = {name: [hashlib.sha256(b"mine").hexdigest()] for name in outside}
    write(json.dumps(listed), f"report/{MANIFEST}")
    report(RIDGE)
    assert Path("thesis.txt").read_text() == "mine"


def test_from_inside_the_folder(nlsp):
    report(DECAY)
    page = nlsp("report", RIDGE, "--to", ".", "--quiet", cwd=FOLDER).stdout.strip()
    assert Path(page).samefile(FOLDER / "index.html")
    assert "tables/ridge_errors.csv" in contents()


@pytest.mark.parametrize("damage", [b"", b"null", b"[1]", b'{"index.html": 3}', b"\xff\xfe"])
def test_a_damaged_manifest_leaves_every_file_to_the_user(damage, write):
    report(RIDGE)
    write(damage, f"report/{MANIFEST}")
    before = contents()
    del before[MANIFEST]
    assert report(DECAY).page.name == "index-2.html"
    assert before.items() < contents().items()


@pytest.mark.parametrize("name", ["report", "report/tables"])
def test_a_file_where_a_folder_is_needed(name, write):
    write("mine", name)
    with pytest.raises(InputError, match="Not a directory"):
        report(RIDGE)
    assert Path(name).read_text() == "mine"


def test_a_full_disk_changes_nothing(monkeypatch):
    def fill_on_the_page(path, content, write_bytes=Path.write_bytes):
        if b"<html" in content:
            raise OSError(errno.ENOSPC, "No space left on device")
        write_bytes(path, content)

    report(RIDGE)
    before = contents()
    monkeypatch.setattr(Path, "write_bytes", fill_on_the_page)
    with pytest.raises(OSError, match="No space"):
        report(DECAY)
    assert contents() == before


def test_an_interrupted_report_is_still_known_as_nlsps(monkeypatch):
    def stop_at_the_page(path, target, move=shutil.move):
        if target.name == "index.html":
            raise KeyboardInterrupt
        return move(path, target)

    report(RIDGE)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "move", stop_at_the_page)
        report(DECAY)
    assert report(RIDGE).warnings == []
    assert not [name for name in contents() if "checkpoint" in name]


NAMES = st.sampled_from(["index.html", "index-2.html", "tables/a.csv", "tables/a-2.csv"])


@given(st.lists(st.tuples(st.booleans(), st.sets(NAMES, min_size=1)), max_size=6))
def test_any_order_of_reports_and_edits_leaves_the_edits_and_the_last_report(
    tmp_path_factory, steps
):
    folder, users, latest = tmp_path_factory.mktemp("report"), {}, {}
    (folder / "tables").mkdir()
    for number, (is_edit, names) in enumerate(steps):
        content = b"step %d" % number
        if is_edit:
            for name in names:
                users[name] = content
                (folder / name).write_bytes(content)
        else:
            files = ReportFolder(folder)
            latest = {files.add(name, content): content for name in sorted(names)}
            files.write()
            assert len(latest.keys() - users.keys()) == len(names)
        found = {name: text for name, text in contents(folder).items() if name != MANIFEST}
        assert found == latest | users
