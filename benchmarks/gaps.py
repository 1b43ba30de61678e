"""`bnn` on a dated table with 15% of each predictor blanked, beside gradient boosting.

python -m benchmarks.gaps [FILE TARGET]     the file's first column is its time
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from nlsp_cli import api

SEATTLE = str(Path(__file__).parents[1] / "data" / "seattle-weather.csv")
BLANKED = 0.15
DRAWS = 3


def report(path: str = SEATTLE, target: str = "precipitation") -> None:
    from sklearn.ensemble import HistGradientBoostingRegressor

    whole = pd.read_csv(path)
    predictors = whole.select_dtypes("number").columns.drop(target)
    print(f"\n{BLANKED:.0%} of each predictor blanked  [error within 10%; coverage 93 to 97%]")
    for seed in range(DRAWS):
        blanks = np.random.default_rng(seed).random(whole[predictors].shape) < BLANKED
        table = whole.assign(**whole[predictors].mask(blanks))
        result = api.compute("bnn", data=table, target=target, seed=seed, test_fraction=0.2)
        held = result.tables["predictions"]["set"] == "test"
        inputs, targets = table[predictors], table[target]
        peer = HistGradientBoostingRegressor(random_state=seed).fit(inputs[~held], targets[~held])
        peer_error = np.mean((peer.predict(inputs[held]) - targets[held]) ** 2)
        print(
            f"  {len(held):,} of {len(whole):,} rows  bnn {result.findings['test_error']:.4g}  "
            f"boosting {peer_error:.4g}  coverage {result.findings['coverage']:.1%}"
        )


if __name__ == "__main__":
    report(*sys.argv[1:])
