"""Ridge regression (notes, eqs. 13 and 14)."""

from nlsp_cli.experiments.penalty_path import PathParams, run_path
from nlsp_cli.outputs.result import Result

QUESTION = (
    "Does shrinking every coefficient predict better than least squares or stepwise selection?"
)

Params = PathParams


def run(params: Params) -> Result:
    return run_path("ridge", params)
