"""Does `bagging` find an effect among ten predictors that have none?"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.null_tables import null_table
from nlsp_cli import api

PREDICTORS = 10


def fires(structure: str, seed: int) -> bool:
    table = null_table(structure, np.random.default_rng(seed), slopes=(0.0,) * PREDICTORS)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        table.to_csv(path, index=False)
        result = api.compute("bagging", data=str(path), target="y", seed=seed, jobs=1)
    return bool(result.findings["significant_effects"])
