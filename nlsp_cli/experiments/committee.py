"""Averaging across different kinds of model (notes, 8.7)."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from nlsp_cli.config.fields import HiddenSize, Members
from nlsp_cli.config.uncertainty import Uncertainty
from nlsp_cli.core import Array
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.datasets.table.dataset import Dataset, load
from nlsp_cli.errors import listed
from nlsp_cli.evaluation.assessment import Assessment
from nlsp_cli.evaluation.paired import LossDifference, PairedTest
from nlsp_cli.evaluation.predictions import error_unit
from nlsp_cli.models.base import decide
from nlsp_cli.models.committee import Committee, CommitteeFit
from nlsp_cli.outputs import assessment
from nlsp_cli.outputs.assessment.uncertainty import add_uncertainty
from nlsp_cli.outputs.plots import Estimates, Figure, Mark, Plot, Rule
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import rounded

QUESTION = "How well does a mixture of different kinds of model predict, and which does it trust?"


class Params(Uncertainty, TableParams):
    hidden: HiddenSize | None = Field(
        description="Hidden units in each network; by default from the numbers of rows and inputs."
    )
    members: Members = Field(description="Networks, rounded up to a multiple of five.")


@dataclass(frozen=True)
class CommitteeStudy:
    """Arrays and lists have an entry for each of the committee's seats."""

    fit: CommitteeFit
    found: Assessment
    validation_errors: Array  # out of fold, on the training rows
    test_errors: Array  # NaN without held-out rows
    advantages: list[LossDifference]  # of the committee on the seat, on the held-out rows


def run(params: Params) -> Result:
    return describe(compute(load(params, fewest=5, classification=False), params), params)


def compute(data: Dataset, params: Params) -> CommitteeStudy:
    train, test = data.train.sample, data.test.sample
    committee = Committee(params.hidden, params.members, params.distribution)
    fit = committee.fit(train, np.random.default_rng(params.seed))
    found = Assessment.of(data, "committee", fit.model, level=params.level, seed=params.seed)
    components = fit.components.values()
    validation_errors = np.array([train.losses(seat.held_out).mean() for seat in components])
    if not len(test):
        return CommitteeStudy(fit, found, validation_errors, np.full(len(components), np.nan), [])
    losses = [test.losses(decide(seat.model.outputs(test.inputs))) for seat in components]
    advantages = [
        PairedTest.of(test).test(found.own.losses, own, params.level, tests=len(components))
        for own in losses
    ]
    return CommitteeStudy(fit, found, validation_errors, np.mean(losses, axis=1), advantages)


def describe(study: CommitteeStudy, params: Params) -> Result:
    fit, found = study.fit, study.found
    result = assessment.describe(found)
    result.tables["members"] = {
        "member": list(fit.components),
        "weight": fit.weights,
        "validation_error": study.validation_errors,
        "test_error": study.test_errors,
        "description": [seat.description for seat in fit.components.values()],
    }
    result.findings |= {
        f"weight_{name}": weight for name, weight in zip(fit.components, fit.weights)
    }
    shares = [
        f"{name} {weight:.0%} ({seat.description})"
        for (name, seat), weight in zip(fit.components.items(), fit.weights)
    ]
    result.answers.append(f"The weights, from out-of-fold predictions: {'; '.join(shares)}.")
    if study.advantages:
        result.answers.append(_against_members(study))
    result.figures = {"members": _members_figure(study), **result.figures}
    add_uncertainty(result, found.data, found.model, found.scored, params)
    return result


def _against_members(study: CommitteeStudy) -> str:
    names, best = list(study.fit.components), int(study.test_errors.argmin())
    sentence = (
        f"On the held-out rows the committee's error is {rounded(study.found.own.test_error)}, "
        f"and the least of its members' is {rounded(study.test_errors[best])}, for {names[best]}."
    )
    beaten = [name for name, advantage in zip(names, study.advantages) if advantage.better]
    better = [name for name, advantage in zip(names, study.advantages) if advantage.worse]
    if beaten:
        sentence += f" It beats {listed(beaten)} by more than chance."
    if better:
        sentence += f" It loses to {listed(better)} by more than chance."
    if not beaten and not better:
        sentence += " Its differences from them could all be chance."
    return sentence


def _members_figure(study: CommitteeStudy) -> Figure:
    names, found = list(study.fit.components), study.found
    weights: list[Mark] = [Estimates(names, study.fit.weights), Rule(x=0, colour="grey")]
    plots = [Plot("Weights in the committee", "Weight", "Member", weights)]
    caption = "The weights were set on the training rows, from out-of-fold predictions."
    if study.advantages:
        errors: list[Mark] = [
            Estimates(names, study.test_errors),
            Rule("Committee", x=found.own.test_error),
        ]
        plots.append(Plot("Held-out error", error_unit(found.data), "Member", errors))
        caption += " A member that is worse alone can still help, if its errors are different."
    return Figure(plots, caption)
