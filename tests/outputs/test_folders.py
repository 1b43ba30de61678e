"""Folders that are denied or cannot be locked, and commands that can be pasted."""

import errno
import os
import shlex
from pathlib import Path

import filelock
import pytest

from nlsp_cli.batch.working import claimed
from nlsp_cli.errors import InputError, quoted
from nlsp_cli.outputs.folders import check_writable


def test_a_denied_folder_is_tried_once(tmp_path, monkeypatch):
    attempts = []

    def denied(path, *_):
        attempts.append(path)
        raise PermissionError(errno.EACCES, "Access is denied")

    before = set(tmp_path.iterdir())
    check_writable(tmp_path / "new" / "runs")
    assert set(tmp_path.iterdir()) == before
    monkeypatch.setattr(os, "mkdir", denied)
    with pytest.raises(InputError, match="Access is denied"):
        check_writable(tmp_path / "runs")
    assert len(attempts) == 1


def test_a_batch_runs_where_there_are_no_locks(monkeypatch):
    def unlockable(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(filelock.FileLock, "acquire", unlockable)
    with claimed(Path()):
        Path("result").touch()
    assert Path("result").exists()


@pytest.mark.parametrize(
    ("word", "in_cmd"),
    [
        (r"C:\runs\a", r"C:\runs\a"),
        ("R&D", '"R&D"'),
        ("x=<0.1:0", '"x=<0.1:0"'),
        ("my runs\\", '"my runs\\\\"'),
        ('5" pipe', '"5"" pipe"'),
        ("", '""'),
    ],
)
def test_a_word_is_quoted_for_its_shell(word, in_cmd):
    assert quoted(word, "nt") == in_cmd
    assert shlex.split(quoted(word, "posix")) == [word]
