import os
import subprocess
import sys

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # test workers already fill the cores

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def write(tmp_path):
    """Writes text, bytes or a dict of columns to a file, and returns its path."""

    def write_file(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            pd.DataFrame(content).to_csv(path, index=False)
        return str(path)

    return write_file


@pytest.fixture
def nlsp():
    """Runs the command as a user would, and checks its exit status."""

    def run(*words, status=0, **options):
        command = [sys.executable, "-m", "nlsp_cli", *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def autoregressive(rng):
    def draw(shape, coefficient):
        from scipy.signal import lfilter

        rows, *rest = np.atleast_1d(shape)
        return lfilter([1], [1, -coefficient], rng.normal(size=(rows + 200, *rest)), axis=0)[200:]

    return draw
