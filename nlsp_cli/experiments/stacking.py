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
from nlsp_cli.evaluation.assessment import Assessment, require_answerable
from nlsp_cli.evaluation.cross_validation import ModelFits, in_row_order
from nlsp_cli.models import registry
from nlsp_cli.models.calibration import Calibrating
from nlsp_cli.models.networks import NetworkMembersFit
from nlsp_cli.models.stacking import Stacking, StackingFit, opinions_of
from nlsp_cli.outputs import assessment
from nlsp_cli.outputs.assessment.members import stop_warnings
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
    predictions: Array  # (N, M + 2) on the scored rows: members, simple and nonlinear average
    bias: Array  # (M + 2,)
    error_sd: Array  # (M + 2,)


def run(params: Params) -> Result:
    return describe(compute(load(params, fewest=10, classification=False), params), params)


def compute(data: Dataset, params: Params) -> StackingStudy:
    require_answerable(data, params)
    member = registry.build(params.model, hidden=params.hidden, alpha=params.alpha)
    stacking = Stacking(member, params.members, params.combiner_data == "training")
    tested = ModelFits.of(Calibrating(stacking, params.distribution), data, params.seed)
    # Under the same distribution, the two differ by the combiner alone.
    average = tested.part(lambda fit: replace(fit.model, model=fit.inner.model.average))
    found = Assessment.of(data, "stacking", tested, params, params.seed, {"average": average})
    opinions = [
        opinions_of(fold.fit.inner.model.average, fold.rows.inputs) for fold in tested.folds
    ]
    averages = found.accuracies["average"].decisions, found.own.decisions
    predictions = np.column_stack([in_row_order(tested.folds, opinions), *averages])
    misses = predictions - data.scored.sample.encoded
    bias, error_sd = misses.mean(axis=0), misses.std(axis=0)
    return StackingStudy(tested.fit.inner, found, predictions, bias, error_sd)


def describe(study: StackingStudy, params: Params) -> Result:
    members = study.fit.members
    winner, verdict = _verdict(study)
    table = {
        "member": [*range(1, params.members + 1), "average", "stacking"],
        "bias": study.bias,
        "error_sd": study.error_sd,
    }
    lead = Result(
        tables={"members": table},
        findings={
            "winner": winner,
            "average_error": study.found.accuracies["average"].error,
            "correction_share": study.fit.model.share,
        },
        answers=[verdict, *_on_the_combiner(study)],
        figures={"bias_sd": _bias_figure(study), "systematic_error": _systematic_figure(study)},
        warnings=stop_warnings(members.trained if isinstance(members, NetworkMembersFit) else None),
    )
    return assessment.describe(study.found, lead)


def _verdict(study: StackingStudy) -> tuple[str, str]:
    """The winner by the paired test, and a sentence that says so."""
    found, difference = study.found, study.found.against("average")
    if study.fit.model.combiner is None:
        return (
            "neither",
            "There are too few groups to train a combiner, so stacking gives the simple average.",
        )
    if not any(fold.fit.inner.model.share for fold in found.tested.folds):
        return "neither", (
            "The combiner found no correction that holds up when it is validated, so "
            "stacking gives the simple average."
        )
    if not found.data.has_test:
        return "neither", "With no held-out rows, the two averages cannot be compared."
    errors = (
        f"on {counted(len(found.data.test.sample), 'held-out row')}, the nonlinear average has an "
        f"error of {rounded(found.own.error)} and the simple one "
        f"{rounded(found.accuracies['average'].error)}"
    )
    if difference.better or difference.worse:
        winner = "nonlinear" if difference.better else "simple"
        return winner, f"The {winner} average wins, by more than chance: {errors}."
    if np.isfinite(difference.se):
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
        f"From the simple to the nonlinear average, on the {study.found.data.scored_name} "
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
        f"Bias and scatter on the {data.scored_name} rows",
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
    observed = data.scored.sample.targets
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
