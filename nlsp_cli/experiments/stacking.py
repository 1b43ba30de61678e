"""Nonlinear ensemble averaging against the simple average (notes, 8.7)."""

from typing import Literal

import numpy as np
from pydantic import Field

from nlsp_cli.config.fields import Alpha, Choice, Hidden, Members
from nlsp_cli.core import Array
from nlsp_cli.datasets.dataset import load
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.evaluation.predictions import scored_part
from nlsp_cli.models.base import predict
from nlsp_cli.models.stacking import fit_stacking, opinions_of
from nlsp_cli.outputs.members import stop_warnings
from nlsp_cli.outputs.model_tables import assess
from nlsp_cli.outputs.plots import Line, Mark, Plot, Points, Rule
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import relative, rounded

QUESTION = "Can a network that takes the members' outputs as its inputs beat their simple average?"


class Params(TableParams):
    members: Members
    hidden: Hidden
    alpha: Alpha | None = Field(
        description="A fixed penalty for the members; by default they stop early instead."
    )
    combiner_data: Choice[Literal["held-out", "training"]] = Field(
        description=(
            "The combiner's rows: held-out (kept from the members) or training (theirs, as in "
            "the notes)."
        )
    )


def run(params: Params) -> Result:
    data = load(params, fewest=10, classification=False)
    same_rows = params.combiner_data == "training"
    rng = np.random.default_rng(params.seed)
    fit = fit_stacking(
        data.train.sample, params.hidden, params.members, rng, params.alpha, same_rows
    )
    result, scored = assess(data, "stacking", fit.model, {"average": fit.model.average})
    result.warnings += stop_warnings(fit.members.trained)

    part, which = scored_part(data)
    inputs, observed, target = part.sample.inputs, part.sample.targets, data.schema.target
    averages = {
        "Simple average": predict(fit.model.average, inputs),
        "Nonlinear average": scored.values,
    }
    misses = (
        np.column_stack([opinions_of(fit.model.average, inputs), *averages.values()])
        - observed[:, None]
    )
    bias, spread = misses.mean(axis=0), misses.std(axis=0)
    simple, nonlinear = (bias**2 + spread**2)[-2:]
    result.tables["members"] = {
        "member": [*range(1, params.members + 1), "average", "stacking"],
        "bias": bias,
        "error_sd": spread,
    }
    winner = "nonlinear" if nonlinear < simple else "simple"
    result.findings |= {"winner": winner, "average_error": simple}
    result.answers += [
        f"The {winner} average wins on the {which} rows: the nonlinear one's error, "
        f"{rounded(nonlinear)}, is {relative(nonlinear, simple)} the simple one's, "
        f"{rounded(simple)}.",
        f"From the simple to the nonlinear average, the bias goes from {rounded(bias[-2])} to "
        f"{rounded(bias[-1])} and the error SD from "
        f"{rounded(spread[-2])} to {rounded(spread[-1])}. "
        f"The combiner learnt on {fit.combiner_rows:,} rows that the members "
        f"{'also trained on' if same_rows else 'never saw'}.",
    ]
    marks: list[Mark] = [
        Rule(x=0, colour="grey"),
        Points(bias[:-2], spread[:-2], "Members", "ink", "*", 11),
        Points(bias[-2:-1], spread[-2:-1], "Simple average", 1, "x", 12),
        Points(bias[-1:], spread[-1:], "Nonlinear average", 0, "D", 9),
    ]
    result.figures = {
        "bias_sd": Plot(
            f"Bias and scatter on the {which} rows",
            f"Bias (mean error in {target})",
            "Standard deviation of the error",
            marks,
        ),
        "systematic_error": _systematic_plot(target, averages, observed),
        **result.figures,
    }
    return result


def _systematic_plot(target: str, averages: dict[str, Array], observed: Array) -> Plot:
    """An error that the members share need not show in the overall bias; it shows by level."""
    level = averages["Simple average"]
    bins = np.array_split(np.argsort(level, kind="stable"), int(np.clip(len(level) // 15, 1, 12)))
    centres = [level[rows].mean() for rows in bins]
    marks: list[Mark] = [Rule(y=0, colour="grey")]
    for colour, (name, values) in zip((1, 0), averages.items()):
        misses = [(values - observed)[rows].mean() for rows in bins]
        marks += [Line(centres, misses, name, colour), Points(centres, misses, "", colour)]
    return Plot(
        "Systematic error at each level",
        f"{target}, as the simple average predicts it",
        "Mean error",
        marks,
    )
