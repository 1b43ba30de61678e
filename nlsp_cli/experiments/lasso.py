"""The lasso (notes, eq. 15)."""

from nlsp_cli.errors import listed
from nlsp_cli.experiments.penalty_path import PathParams, study_path
from nlsp_cli.models.penalised import fit_lasso
from nlsp_cli.outputs.result import Result

QUESTION = (
    "Which predictors does the lasso keep, and does it predict better than least squares or "
    "stepwise selection?"
)

Params = PathParams


def run(params: Params) -> Result:
    result, data, fit = study_path("lasso", fit_lasso, params)
    terms = data.schema.terms
    kept = [term for term, weight in zip(terms, fit.weights[fit.curve.best]) if weight]
    result.findings |= {"kept_count": len(kept), "kept": ", ".join(kept)}
    result.answers.append(
        f"The lasso keeps {len(kept)}" + f": {listed(kept, 15)}" * bool(kept) + "."
    )
    return result
