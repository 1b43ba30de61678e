"""Figures about the evidence: how it settles, what it ranks, and how it compares."""

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.table.dataset import Dataset
from nlsp_cli.evaluation.explain.importance import Importance
from nlsp_cli.evaluation.predictions import error_unit
from nlsp_cli.experiments.bnn.penalty_check import PENALTIES, PenaltyCheck
from nlsp_cli.outputs.plots import Band, Estimates, Figure, Line, Mark, Plot, Points, Rule

TITLES = {
    "alpha": "Weight precision α",
    "beta": "Noise precision β",
    "effective_parameters": "Effective parameters γ",
    "noise_sd": "Noise SD",
}
MOST_MEMBERS, MOST_INPUTS = 10, 30
WIDE_RANGE = 8  # a ratio of greatest to least, past which an axis need not start at 0


def settling(
    member: Array, iteration: Array, histories: dict[str, Array], reported: dict[str, float]
) -> Figure:
    """The arrays have one entry for each re-estimate of each member."""
    plots = []
    for name, values in histories.items():
        marks: list[Mark] = [
            Line(iteration[member == each], values[member == each], "Each member", width=1)
            for each in np.unique(member)[:MOST_MEMBERS]
        ]
        wide = values.max() > WIDE_RANGE * values.min()
        plot = Plot(
            TITLES[name],
            "Iteration",
            TITLES[name].split()[-1],
            [*marks, Rule("Reported value", y=reported[name])],
            log_y=wide and name == "alpha",
            y_limits=None if wide else (0, 1.1 * values.max()),
        )
        plots.append(plot)
    return Figure(
        plots,
        "What the evidence gave each time it was consulted during training. A member stops once "
        "its penalty has settled. The reported value is the members' median.",
    )


def by_size(hidden: Array, log_evidence: Array) -> Figure:
    marks: list[Mark] = [
        Line(hidden, log_evidence),
        Points(hidden, log_evidence, "Median member"),
        Rule("Chosen", x=hidden[log_evidence.argmax()]),
    ]
    return Figure(
        Plot("Evidence against network size", "Hidden units", "Log evidence", marks),
        "The higher the evidence, the better the training rows support that size.",
    )


def relevance(importances: list[Importance], rows: str) -> Figure:
    shown = importances[:MOST_INPUTS]
    rises = np.array([(each.rise.mean, each.rise.low, each.rise.high) for each in shown])
    means, lows, highs = np.where(np.isfinite(rises), rises, np.nan).T
    names = [each.predictors[0] for each in shown]
    marks: list[Mark] = [Estimates(names, means, lows, highs), Rule("No rise", x=0)]
    return Figure(
        Plot("Relevance of the inputs", f"Rise in {rows} error without it", "Input", marks),
        "Each input has a penalty of its own, so that the evidence can switch it off. One near 0 "
        "adds nothing to what the others say.",
    )


def two_penalties(check: PenaltyCheck, data: Dataset) -> Figure:
    curve = check.choice.curve
    marks: list[Mark] = [
        Line(PENALTIES, curve.error, "Cross-validated error"),
        Band(PENALTIES, curve.error - curve.se, curve.error + curve.se, "± 1 standard error"),
        Rule("Chosen by cross-validation", x=check.choice.penalty),
        Rule("Chosen by the evidence", x=check.evidence_penalty, colour=1, dash="solid"),
    ]
    axis = "Penalty α/β, target standardised"
    return Figure(
        Plot("Two ways to set the penalty", axis, error_unit(data), marks, log_x=True),
        "The cross-validated error of single networks under each penalty. The evidence makes its "
        "choice without holding out any rows.",
    )
