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
from nlsp_cli.evaluation.accuracy import Accuracy
from nlsp_cli.evaluation.assessment import Assessment, require_answerable
from nlsp_cli.evaluation.cross_validation import ModelFits
from nlsp_cli.evaluation.paired import LossDifference
from nlsp_cli.evaluation.predictions import error_unit
from nlsp_cli.models.calibration import Calibrating
from nlsp_cli.models.committee import Committee, CommitteeFit
from nlsp_cli.outputs import assessment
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
    """Arrays and lists have an entry for each of the committee's components."""

    fit: CommitteeFit
    found: Assessment
    validation_errors: Array  # out of fold, on the training rows
    test_errors: Array  # NaN without held-out rows
    differences: list[LossDifference]  # of the committee from each, on the held-out rows


def run(params: Params) -> Result:
    return describe(compute(load(params, fewest=5, classification=False), params))


def compute(data: Dataset, params: Params) -> CommitteeStudy:
    require_answerable(data, params)
    committee = Calibrating(Committee(params.hidden, params.members), params.distribution)
    tested = ModelFits.of(committee, data, params.seed)
    found = Assessment.of(data, "committee", tested, params, params.seed)
    fit: CommitteeFit = tested.fit.inner
    held_out = np.array([each.held_out for each in fit.components.values()])
    validation_errors = data.train.sample.losses(held_out).mean(axis=1)
    if not data.has_test:
        return CommitteeStudy(fit, found, validation_errors, np.full(len(held_out), np.nan), [])

    def alone(name: str) -> Accuracy:
        component = tested.part(lambda each: each.inner.components[name].model)
        return Accuracy.of(component.folds, data.test.sample)

    each = [alone(name) for name in fit.components]
    differences = [found.own.against(own, params.level, tests=len(each)) for own in each]
    test_errors = np.array([own.error for own in each])
    return CommitteeStudy(fit, found, validation_errors, test_errors, differences)


def describe(study: CommitteeStudy) -> Result:
    components, weights = study.fit.components, study.fit.weights
    members = {
        "member": list(components),
        "weight": weights,
        "validation_error": study.validation_errors,
        "test_error": study.test_errors,
        "description": [each.description for each in components.values()],
    }
    shares = [
        f"{name} {weight:.0%} ({each.description})"
        for (name, each), weight in zip(components.items(), weights)
    ]
    details = Result(
        tables={"members": members},
        findings={f"weight_{name}": weight for name, weight in zip(components, weights)},
        answers=[
            f"The weights, from out-of-fold predictions: {'; '.join(shares)}.",
            *([_against_members(study)] if study.differences else []),
        ],
    )
    lead = Result(figures={"members": _members_figure(study)})
    return assessment.describe(study.found, lead, details)


def _against_members(study: CommitteeStudy) -> str:
    names, best = list(study.fit.components), int(study.test_errors.argmin())
    sentence = (
        f"On the held-out rows the committee's error is {rounded(study.found.own.error)}, "
        f"and the least of its members' is {rounded(study.test_errors[best])}, for {names[best]}."
    )
    beaten = [name for name, each in zip(names, study.differences) if each.better]
    better = [name for name, each in zip(names, study.differences) if each.worse]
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
    if study.differences:
        errors: list[Mark] = [
            Estimates(names, study.test_errors),
            Rule("Committee", x=found.own.error),
        ]
        plots.append(Plot("Held-out error", error_unit(found.data), "Member", errors))
        caption += " A member that is worse alone can still help, if its errors are different."
    return Figure(plots, caption)
