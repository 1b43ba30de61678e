"""Nonlinear ensemble averaging against the simple average (notes, 8.7)."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from nlsp_cli.config.fields import Alpha, Choice, Hidden, Members
from nlsp_cli.core import Array
from nlsp_cli.datasets.table.dataset import Dataset
from nlsp_cli.evaluation.assessment import Assessment, ModelParams
from nlsp_cli.evaluation.cross_validation import in_row_order
from nlsp_cli.models import registry
from nlsp_cli.models.networks import NetworkMembersFit
from nlsp_cli.models.stacking import Stacking, StackingFit, opinions_of
from nlsp_cli.outputs import assessment
from nlsp_cli.outputs.answers import Answer, Priority
from nlsp_cli.outputs.assessment.members import stop_warnings
from nlsp_cli.outputs.assessment.names import target_name
from nlsp_cli.outputs.plots import Figure, Line, Mark, Plot, Points, Quantity, Rule
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import counted, rounded

QUESTION = "Can a network that takes the members' outputs as its inputs beat their simple average?"
ROWS_PER_BIN, MOST_BINS = 15, 12  # of the figure of systematic error


class Params(ModelParams):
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


def run(params: Params) -> Result:
    data = params.load_table(fewest=10, classification=False)
    member = registry.build(params.model, hidden=params.hidden, alpha=params.alpha)
    stacking = Stacking(member, params.members, params.combiner_data == "training")
    tested = params.fit_calibrated(stacking, data)
    # Under the same distribution, the two differ by the combiner alone.
    average = tested.part(lambda fit: replace(fit.model, model=fit.inner.model.average))
    return describe(Assessment.of(data, "stacking", tested, params, {"average": average}))


def describe(found: Assessment) -> Result:
    fit: StackingFit = found.tested.fit.inner
    members, misses = fit.members, _misses(found)
    bias, spread = misses.mean(axis=0), misses.std(axis=0)
    winner, verdict = _verdict(found)
    names = [*range(1, len(bias) - 1), "average", "stacking"]
    own = Result(
        tables={"members": {"member": names, "bias": bias, "error_sd": spread}},
        findings={
            "winner": winner,
            "average_error": found.accuracies["average"].error,
            "correction_share": fit.model.share,
        },
        answers=[Answer(verdict, Priority.POINT), *_on_the_combiner(found.data, fit, bias, spread)],
        figures={
            "bias_sd": _bias_figure(found.data, bias, spread),
            "systematic_error": _systematic_figure(found),
        },
        warnings=stop_warnings(members.trained if isinstance(members, NetworkMembersFit) else None),
    )
    return assessment.describe(found, own)


def _misses(found: Assessment) -> Array:
    """(N, M + 2) on the scored rows: of the members, the simple and the nonlinear average."""
    folds = found.tested.folds
    opinions = [opinions_of(fold.fit.inner.model.average, fold.rows.inputs) for fold in folds]
    averages = found.accuracies["average"].decisions, found.own.decisions
    return np.column_stack([in_row_order(folds, opinions), *averages]) - found.own.sample.encoded


def _verdict(found: Assessment) -> tuple[str, str]:
    """The winner by the paired test, and a sentence that says so."""
    difference = found.against("average")
    if not any(fold.fit.inner.model.share for fold in found.tested.folds):
        return "neither", "No correction could be validated, so stacking gives the simple average."
    if not found.data.has_test:
        return "neither", "With no held-out rows, the two averages cannot be compared."
    errors = (
        f"on {counted(len(found.data.test.sample), 'held-out row')}, the nonlinear average has a "
        f"mean square error of {rounded(found.own.error)} and the simple one "
        f"{rounded(found.accuracies['average'].error)}"
    )
    if difference.better or difference.worse:
        winner = "nonlinear" if difference.better else "simple"
        return winner, f"The {winner} average wins, by more than chance: {errors}."
    if np.isfinite(difference.se):
        return "neither", f"Neither average wins by more than chance could give: {errors}."
    return "neither", f"Too few rows are held out to name a winner: {errors}."


def _on_the_combiner(data: Dataset, fit: StackingFit, bias: Array, spread: Array) -> list[str]:
    if fit.model.combiner is None:
        return []
    if fit.settings.same_rows:
        source = "the members' outputs on rows that they trained on"
    else:
        source = "copies of the members that had not seen the row that they predicted"
    learnt = Answer(f"The combiner learnt on {counted(fit.combiner_rows, 'row')}, from {source}.")
    if not fit.model.share:
        return [learnt]
    before, after, scatter_before, scatter_after = (
        data.source.labels.amount(value, data.schema.target) for value in (*bias[-2:], *spread[-2:])
    )
    change = (
        f"From the simple to the nonlinear average, the bias goes from {before} to {after}, and "
        f"the SD of the error from {scatter_before} to {scatter_after}."
    )
    applied = (
        f"Validation supports {fit.model.share:.0%} of its correction, and that much is applied."
    )
    return [Answer(change, Priority.LESSON), learnt, Answer(applied)]


def _bias_figure(data: Dataset, bias: Array, spread: Array) -> Figure:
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
        f"The bias and the scatter of the errors in {target_name(data)}, for each member and both "
        "averages. Lower is better, and so is nearer the vertical line. Averaging removes the "
        "scatter that the members do not share; only a combiner can remove an error that all make.",
    )


def _systematic_figure(found: Assessment) -> Figure:
    """An error that the members share need not show in the overall bias; it shows by level."""
    simple, nonlinear = found.accuracies["average"].decisions, found.own.decisions
    data, observed = found.data, found.own.sample.targets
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
        "The mean error of both averages, in rows binned by their prediction. A curve that stays "
        "on one side of zero over several bins shows an error that the members share.",
    )
