"""Ridge and the lasso are one study with two solvers."""

from collections.abc import Callable

import numpy as np
from pydantic import Field

from nlsp_cli.config.fields import Alpha, Folds, Grid
from nlsp_cli.datasets.dataset import Dataset, load
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.errors import limit_work
from nlsp_cli.evaluation.predictions import error_unit
from nlsp_cli.models.base import Fitted
from nlsp_cli.models.linear import fit_linear
from nlsp_cli.models.penalised import PathFit, fit_stepwise
from nlsp_cli.outputs.model_tables import assess
from nlsp_cli.outputs.plots import Band, Line, Mark, Plot, Rule
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import counted, grid_edge, rounded

MOST_NAMED = 8


class PathParams(TableParams):
    alpha_grid: Grid[Alpha] | None = Field(
        description="Penalties to try; by default 100, scaled to the data."
    )
    folds: Folds | None = Field(
        description=(
            "Cross-validation folds; by default 10, or leave-one-out for ridge on shuffled rows."
        )
    )
    no_standardize: bool = Field(description="Penalise the coefficients in the file's own units.")


def study_path(
    name: str, solver: Callable[..., PathFit], params: PathParams
) -> tuple[Result, Dataset, PathFit]:
    data = load(params, fewest=2, classification=False)
    sample, terms, standardize = data.train.sample, data.schema.terms, not params.no_standardize
    limit_work(len(params.alpha_grid or ()) * len(terms), 2e7, "--alpha-grid × predictors")
    grid = None if params.alpha_grid is None else np.array(params.alpha_grid)
    fit = solver(sample, np.random.default_rng(params.seed), grid, params.folds, standardize)
    best, cautious = fit.curve.best, fit.curve.within_one_se

    fits = {
        "linear": fit_linear(sample, standardize).model,
        "stepwise": fit_stepwise(sample).model,
        f"{name}_1se": fit.at(cautious),
    }
    result, _ = assess(data, name, fit.model, dict[str, Fitted](fits))
    result.tables["coefficients"] = {"term": ["intercept", *terms]} | {
        column: np.r_[model.intercept, model.coefficients[:, 0]]
        for column, model in {"value": fit.model, **fits}.items()
    }
    result.tables["path"] = {
        "alpha": fit.alphas,
        "validation_error": fit.curve.error,
        "validation_se": fit.curve.se,
        "degrees_of_freedom": fit.freedom,
    } | {
        f"coefficient_{term}": path for term, path in zip(terms, (fit.weights / fit.scaler.scale).T)
    }
    result.findings = {
        "recommended_alpha": fit.alphas[best],
        "one_se_alpha": fit.alphas[cautious],
        "degrees_of_freedom": fit.freedom[best],
        "validation_error": fit.curve.error[best],
        **result.findings,
    }
    result.answers += [
        f"Validation ({fit.validation}) chooses α = {rounded(fit.alphas[best])}, with "
        f"{rounded(fit.freedom[best])} effective degrees of freedom. The largest α within one "
        f"standard error of it is {rounded(fit.alphas[cautious])}, with "
        f"{rounded(fit.freedom[cautious])}.",
        *_edge(fit, given=grid is not None),
        f"Stepwise regression keeps {np.count_nonzero(fits['stepwise'].coefficients)} of "
        f"{counted(len(terms), 'predictor')}.",
    ]
    rules: list[Mark] = [
        Rule("Chosen α", x=fit.alphas[best]),
        Rule("One standard error", x=fit.alphas[cautious], dash="dotted"),
    ]
    result.figures = {
        "path": _path_plot(name, fit, terms, standardize, rules),
        "validation": _validation_plot(name, fit, error_unit(data), rules),
        **result.figures,
    }
    return result, data, fit


def _edge(fit: PathFit, given: bool) -> list[str]:
    sentences = grid_edge(fit.curve.best, fit.alphas, "--alpha-grid")
    if given or not sentences:
        return sentences
    meaning = (
        "the data ask for next to no penalty"
        if fit.curve.best == 0
        else "no predictor helps on unseen rows"
    )
    return [f"The best α is at an end of the grid: {meaning}."]


def _path_plot(
    name: str, fit: PathFit, terms: list[str], standardized: bool, rules: list[Mark]
) -> Plot:
    ranked = np.argsort(-np.abs(fit.weights).mean(axis=0), kind="stable")
    unnamed = ranked[MOST_NAMED:100]
    label = counted(len(terms) - MOST_NAMED, "other")
    lines = [
        Line(fit.alphas, fit.weights[:, column], label, "grey", width=0.8) for column in unnamed
    ]
    lines += [
        Line(fit.alphas, fit.weights[:, c], terms[c], colour)
        for colour, c in enumerate(ranked[:MOST_NAMED])
    ]
    unit = "Coefficient, per SD of the predictor" if standardized else "Coefficient"
    return Plot(f"{name}: coefficient paths", "Penalty α", unit, [*lines, *rules], log_x=True)


def _validation_plot(name: str, fit: PathFit, unit: str, rules: list[Mark]) -> Plot:
    error, se = fit.curve.error, fit.curve.se
    marks: list[Mark] = [
        Line(fit.alphas, error, "Validation error"),
        Band(fit.alphas, error - se, error + se, "± 1 standard error"),
    ]
    return Plot(
        f"{name}: validation by {fit.validation}", "Penalty α", unit, [*marks, *rules], log_x=True
    )
