"""Nonlinear ensemble averaging against the simple average (notes, 8.7)."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import Field

from nlsp_cli.config.fields import Alpha, Choice, Hidden, Members
from nlsp_cli.config.uncertainty import Uncertainty
from nlsp_cli.core import Array
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.datasets.table.dataset import Dataset, load
from nlsp_cli.evaluation.assessment import Assessment
from nlsp_cli.evaluation.paired import LossDifference
from nlsp_cli.evaluation.predictions import scored_part
from nlsp_cli.models import registry
from nlsp_cli.models.base import decide
from nlsp_cli.models.calibration import WithNoise, require_possible
from nlsp_cli.models.networks import NetworkMembersFit
from nlsp_cli.models.stacking import Stacking, StackingFit, opinions_of
from nlsp_cli.outputs import assessment
from nlsp_cli.outputs.assessment.members import stop_warnings
from nlsp_cli.outputs.assessment.uncertainty import add_uncertainty
from nlsp_cli.outputs.plots import Figure, Line, Mark, Plot, Points, Quantity, Rule
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import counted, rounded

QUESTION = "Can a network that takes the members' outputs as its inputs beat their simple average?"
ROWS_PER_BIN, MOST_BINS = 15, 12  # of the figure of systematic error


class Params(Uncertainty, TableParams):
    members: Members
    hidden: Hidden
    alpha: Alpha | None = Field(
        description="A fixed penalty for the members; by default they stop early instead."
    )
    combiner_data: Choice[Literal["held-out", "training"]] = Field(
        description=(
            "What the combiner learns from: held-out (the members' out-of-fold predictions) or "
            "training (their outputs on their own rows, as in the notes)."
        )
    )
    model: registry.ModelName = Field(
        description="The members: mlp (networks), or any other model of `compare`."
    )


@dataclass(frozen=True)
class StackingStudy:
    fit: StackingFit
    found: Assessment
    advantage: LossDifference  # of the nonlinear average on the simple one, on the held-out rows
    predictions: Array  # (N, M + 2) on the scored rows: members, simple and nonlinear average
    bias: Array  # (M + 2,)
    error_sd: Array  # (M + 2,)


def run(params: Params) -> Result:
    return describe(compute(load(params, fewest=10, classification=False), params), params)


def compute(data: Dataset, params: Params) -> StackingStudy:
    sample, rng = data.train.sample, np.random.default_rng(params.seed)
    require_possible(params.distribution, sample)
    member = registry.build(params.model, hidden=params.hidden, alpha=params.alpha)
    fit = Stacking(member, params.members, params.combiner_data == "training").fit(sample, rng)
    model = fit.calibrated(rng, params.distribution)
    assert isinstance(model, WithNoise)
    average = replace(model, model=fit.model.average)  # the two then differ by the combiner alone
    found = Assessment.of(data, "stacking", model, {"average": average}, params.level, params.seed)

    rows = scored_part(data)[0].sample
    opinions = opinions_of(fit.model.average, rows.inputs)
    simple = decide(average.outputs(rows.inputs))
    predictions = np.column_stack([opinions, simple, found.scored.values])
    misses = predictions - rows.encoded
    advantage = found.advantage("stacking", "average")
    return StackingStudy(
        fit, found, advantage, predictions, misses.mean(axis=0), misses.std(axis=0)
    )


def describe(study: StackingStudy, params: Params) -> Result:
    found, members = study.found, study.fit.members
    result = assessment.describe(found)
    if isinstance(members, NetworkMembersFit):
        result.warnings += stop_warnings(members.trained)
    result.tables["members"] = {
        "member": [*range(1, params.members + 1), "average", "stacking"],
        "bias": study.bias,
        "error_sd": study.error_sd,
    }
    winner, verdict = _verdict(study)
    result.findings |= {
        "winner": winner,
        "average_error": study.bias[-2] ** 2 + study.error_sd[-2] ** 2,
        "correction_share": study.fit.model.share,
    }
    result.answers = [verdict, *_on_the_combiner(study), *result.answers]
    result.figures = {
        "bias_sd": _bias_figure(study),
        "systematic_error": _systematic_figure(study),
        **result.figures,
    }
    add_uncertainty(result, found.data, found.model, found.scored, params)
    return result


def _verdict(study: StackingStudy) -> tuple[str, str]:
    """The winner by the paired test, and a sentence that says so."""
    found, advantage = study.found, study.advantage
    if study.fit.model.combiner is None:
        return (
            "neither",
            "There are too few groups to train a combiner, so stacking gives the simple average.",
        )
    if not study.fit.model.share:
        return "neither", (
            "The combiner found no correction that holds up when it is validated, so "
            "stacking gives the simple average."
        )
    if not len(found.data.test.sample):
        return "neither", "With no held-out rows, the two averages cannot be compared."
    errors = (
        f"on {counted(len(found.data.test.sample), 'held-out row')}, the nonlinear average has an "
        f"error of {rounded(found.own.test_error)} and the simple one "
        f"{rounded(found.scores['average'].test_error)}"
    )
    if advantage.better or advantage.worse:
        winner = "nonlinear" if advantage.better else "simple"
        return winner, f"The {winner} average wins, by more than chance: {errors}."
    if np.isfinite(advantage.se):
        return "neither", f"Neither average wins by more than chance could give: {errors}."
    return "neither", f"Too few rows are held out to name a winner: {errors}."


def _on_the_combiner(study: StackingStudy) -> list[str]:
    fit, bias, spread = study.fit, study.bias, study.error_sd
    if fit.model.combiner is None:
        return []
    if fit.settings.same_rows:
        source = "the members' outputs on rows that they trained on"
    else:
        source = "copies of the members that had not seen the row that they predicted"
    sentence = f"The combiner learnt on {counted(fit.combiner_rows, 'row')}, from {source}."
    if not fit.model.share:
        return [sentence]
    return [
        f"{sentence} Validation supports {fit.model.share:.0%} of its correction, and that "
        "much is applied.",
        f"From the simple to the nonlinear average, on the {scored_part(study.found.data)[1]} "
        f"rows, the bias goes from {rounded(bias[-2])} to {rounded(bias[-1])} and the error SD "
        f"from {rounded(spread[-2])} to {rounded(spread[-1])}.",
    ]


def _bias_figure(study: StackingStudy) -> Figure:
    data, bias, spread = study.found.data, study.bias, study.error_sd
    marks: list[Mark] = [
        Rule(x=0, colour="grey"),
        Points(bias[:-2], spread[:-2], "Members", "ink", "*", 11),
        Points(bias[-1:], spread[-1:], "Nonlinear average", 0, "D", 9),
        Points(bias[-2:-1], spread[-2:-1], "Simple average", 1, "x", 12),
    ]
    plot = Plot(
        f"Bias and scatter on the {scored_part(data)[1]} rows",
        Quantity(data.schema.target, "Bias: mean error in {}"),
        "Standard deviation of the error",
        marks,
    )
    return Figure(
        plot,
        "Lower is better, and so is nearer the vertical line. Averaging removes the scatter that "
        "the members do not share; only a combiner can remove an error that they all make.",
    )


def _systematic_figure(study: StackingStudy) -> Figure:
    """An error that the members share need not show in the overall bias; it shows by level."""
    data, (simple, nonlinear) = study.found.data, study.predictions.T[-2:]
    observed = scored_part(data)[0].sample.targets
    count = int(np.clip(len(simple) // ROWS_PER_BIN, 1, MOST_BINS))
    bins = np.array_split(np.argsort(simple, kind="stable"), count)
    centres = [simple[rows].mean() for rows in bins]
    marks: list[Mark] = [Rule(y=0, colour="grey")]
    for name, values, colour in (
        ("Simple average", simple, 1),
        ("Nonlinear average", nonlinear, 0),
    ):
        misses = [(values - observed)[rows].mean() for rows in bins]
        marks += [Line(centres, misses, name, colour), Points(centres, misses, "", colour)]
    plot = Plot(
        "Systematic error at each level",
        Quantity(data.schema.target, "{}, as the simple average predicts it"),
        "Mean error",
        marks,
    )
    return Figure(
        plot,
        "The rows are binned by their prediction. A curve that stays on one side of zero over "
        "several bins shows an error that the members share.",
    )
