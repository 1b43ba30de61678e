"""Bagging: bootstrap ensembles, out-of-bag errors, significance and intervals (notes, 8.7)."""

from typing import Literal

import numpy as np
from pydantic import Field

from nlsp_cli.config.fields import Choice, Hidden, Level, Members, RowCount
from nlsp_cli.core.intervals import member_interval
from nlsp_cli.core.training import Trained
from nlsp_cli.datasets.dataset import Dataset, load
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.errors import listed
from nlsp_cli.evaluation.predictions import error_unit
from nlsp_cli.models import bagging
from nlsp_cli.models.bagging import BaggingFit, OutOfBag
from nlsp_cli.models.base import Fitted, r_squared
from nlsp_cli.outputs.members import member_table, size_plot, stop_warnings
from nlsp_cli.outputs.model_tables import add_coverage, assess
from nlsp_cli.outputs.plots import Estimates, Line, Mark, Plot, Rule
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import counted, rounded

QUESTION = (
    "What does an ensemble trained on bootstrap samples predict, how sure is it, and which "
    "predictors have an effect?"
)
FEWEST_BLOCKS = 25
FEWEST_RESIDUALS = 5
MOST_SHOWN = 25


class Params(TableParams):
    model: Choice[Literal["mlp", "linear"]] = Field(
        description="The members: mlp (networks) or linear."
    )
    members: Members
    hidden: Hidden
    block_length: RowCount | None = Field(
        description=(
            "Rows drawn together; by default from the autocorrelation, or 1 for shuffled rows."
        )
    )
    level: Level


def run(params: Params) -> Result:
    data, rng = load(params, fewest=5), np.random.default_rng(params.seed)
    sample = data.train.sample
    hidden = params.hidden if params.model == "mlp" else None
    fit = bagging.fit_bagging(sample, hidden, params.members, rng, params.block_length)
    out_of_bag = bagging.score_out_of_bag(fit, sample)
    with_intervals = not sample.classes and out_of_bag.rows.sum() >= FEWEST_RESIDUALS
    model: Fitted = (
        bagging.add_intervals(fit, sample, out_of_bag, params.level, rng)
        if with_intervals
        else fit.model
    )

    result, scored = assess(data, "bagging", model)
    result.findings |= {"block_length": fit.block_length, "coverage": None}
    result.warnings += stop_warnings(fit.trained)
    _add_out_of_bag(result, data, fit, out_of_bag)
    if with_intervals:
        add_coverage(result, data, scored, params.level)
        if (reachable := 1 - 2 / (out_of_bag.rows.sum() + 1)) < params.level:
            result.warnings.append(
                f"{out_of_bag.rows.sum()} out-of-bag rows support intervals of {reachable:.1%} at "
                "most, so these are too narrow."
            )
    elif not sample.classes:
        result.warnings.append(
            "Too few rows were out of the bag to give intervals. Use more members or rows."
        )
    if params.members > 1:
        _add_significance(result, data, fit, params.level)
    if fit.trained:
        result.figures["early_stopping"] = _stopping_plot(data, fit.trained)
    return result


def _add_out_of_bag(result: Result, data: Dataset, fit: BaggingFit, out_of_bag: OutOfBag) -> None:
    sample, error = data.train.sample, float(out_of_bag.running_errors[-1])
    alone, together = fit.model.errors(data.test.sample)
    unscored = int((~out_of_bag.rows).sum())
    result.findings |= {"oob_error": error, "never_out_of_bag": unscored}
    result.tables["errors"]["oob_error"] = [error, None, None]
    result.tables["members"] = member_table(
        {"oob_error": out_of_bag.member_errors, "test_error": alone}, fit.trained
    )
    curves = {"test_error": together, "oob_error": out_of_bag.running_errors}
    result.tables["ensemble_size"] = {"members": np.arange(1, len(alone) + 1), **curves}
    result.figures["ensemble_size"] = size_plot(
        error_unit(data), dict(zip(("Held out", "Out of bag"), curves.values())), []
    )
    if fit.block_length > 1:
        result.answers.append(
            f"Rows are drawn in circular blocks of {fit.block_length:,}, so that neighbours stay "
            "together."
        )
    if not out_of_bag.rows.any():
        return
    skill = ""
    if not sample.classes:
        result.findings["oob_r2"] = r2 = r_squared(error, sample.targets[out_of_bag.rows])
        skill = f" (R² {r2:.3f})" if np.isfinite(r2) else ""
    result.answers.append(
        f"The out-of-bag error is {rounded(error)}{skill}, from members that neither drew a row "
        "nor stopped on it."
        + f" {counted(unscored, 'row')} had no such member, and are left out of it."
        * bool(unscored)
    )


def _add_significance(result: Result, data: Dataset, fit: BaggingFit, level: float) -> None:
    sample, schema = data.train.sample, data.schema
    effects = bagging.member_effects(fit, sample).reshape(len(fit.model.say), -1)
    blocks = len(sample) / fit.block_length
    low, high = member_interval(effects, level, blocks)
    outputs = len(schema.classes) or 1
    spread = np.tile(sample.inputs.std(axis=0), outputs)
    mean = effects.mean(axis=0)
    # An exact fit leaves effects of rounding size, with intervals narrower still.
    significant = ((low > 0) | (high < 0)) & (np.abs(mean) * spread > 1e-9 * sample.encoded.std())
    predictors, classes = (
        schema.terms * outputs,
        [name for name in schema.classes for _ in schema.terms],
    )
    result.tables["significance"] = {
        "predictor": predictors,
        **({"class": classes} if classes else {}),
        "effect": mean,
        "share_above_zero": (effects > 0).mean(axis=0),
        "low": low,
        "high": high,
        "significant": significant,
    }
    names = [f"{term} → {name}" for term, name in zip(predictors, classes)] or predictors
    strongest = np.argsort(-np.abs(mean) * spread, kind="stable")
    found = [f"{names[n]} ({'+' if mean[n] > 0 else '−'})" for n in strongest if significant[n]]
    result.findings |= {"significant_effects": len(found), "independent_blocks": blocks}
    result.answers.append(
        f"The {100 * level:g}% interval excludes zero for {len(found)} of "
        f"{counted(len(names), 'average effect')}" + f": {listed(found)}" * bool(found) + "."
    )
    if blocks < FEWEST_BLOCKS:
        caution = (
            f"The record holds only about {blocks:.0f} independent blocks, too few for the "
            "significance test to be trusted: it will fire more often than its level says."
        )
        result.warnings.append(caution)
        result.findings["significance_caution"] = caution
    shown = strongest[:MOST_SHOWN]
    estimates = Estimates(
        [names[n] for n in shown], *((values * spread)[shown] for values in (mean, low, high))
    )
    unit = (
        f"Change in {'the class score' if classes else schema.target} for one SD of the predictor"
    )
    result.figures["effects"] = Plot(
        f"Average effects, with {100 * level:g}% intervals",
        unit,
        "Predictor",
        [estimates, Rule(x=0)],
    )


def _stopping_plot(data: Dataset, trained: Trained) -> Plot:
    """The member whose stopping point is the median."""
    member = int(np.argsort(trained.iterations, kind="stable")[len(trained.iterations) // 2])
    steps = np.flatnonzero(np.isfinite(trained.training_error[member]))
    scale = 0.25 if data.schema.classes else data.train.sample.targets.var()
    marks: list[Mark] = [
        Line(steps, scale * trained.training_error[member, steps], "Its bootstrap sample", 0),
        Line(
            steps,
            scale * trained.validation_error[member, steps],
            "Its out-of-bag stopping rows",
            1,
        ),
        Rule("Weights kept", x=trained.iterations[member]),
    ]
    unit = "Squared error of the class scores" if data.schema.classes else error_unit(data)
    return Plot(
        f"Early stopping of a typical member, number {member + 1}", "Iteration", unit, marks
    )
