"""The lasso (notes, eq. 15)."""

from nlsp_cli.errors import listed
from nlsp_cli.experiments.penalty_path import PathParams, compute, describe
from nlsp_cli.outputs.result import Result

QUESTION = (
    "Which predictors does the lasso keep, and does it predict better than least squares or "
    "stepwise selection?"
)
MOST_LISTED = 15

Params = PathParams


def run(params: Params) -> Result:
    study = compute("lasso", params)
    result, terms = describe(study, params), study.found.data.schema.terms
    kept = [term for term, weight in zip(terms, study.fit.model.coefficients[:, 0]) if weight]
    result.findings |= {"kept_count": len(kept), "kept": ", ".join(kept)}
    if kept:
        result.answers.append(f"The lasso keeps {len(kept)}: {listed(kept, MOST_LISTED)}.")
    else:
        result.answers.append("The lasso keeps no predictor.")
    return result
