"""Averaging networks from random starts (notes, 8.7, eqs. 1 to 9)."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from nlsp_cli.config.fields import Alpha, Grid, HiddenSize, Members, Whole
from nlsp_cli.config.uncertainty import Uncertainty
from nlsp_cli.core import Array
from nlsp_cli.core.networks.architecture import Architecture
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.table.dataset import Dataset, load
from nlsp_cli.errors import limit_work
from nlsp_cli.evaluation.asked import require_values
from nlsp_cli.evaluation.assessment import Assessment
from nlsp_cli.evaluation.ensemble_size import errors_by_size
from nlsp_cli.evaluation.predictions import error_unit, scored_part
from nlsp_cli.experiments.ensemble.against_truth import AgainstTruth, against_truth
from nlsp_cli.experiments.ensemble.variance import (
    add_size_advice,
    add_variance,
    choice_plot,
    choice_sentence,
)
from nlsp_cli.models.base import Fitted, error
from nlsp_cli.models.calibration import calibrated, require_possible
from nlsp_cli.models.networks import NetworkEnsemble
from nlsp_cli.models.networks.trainer import NetworkFit, check_size
from nlsp_cli.outputs import assessment
from nlsp_cli.outputs.assessment.members import member_table, size_plot, stop_warnings
from nlsp_cli.outputs.assessment.model_figures import curve_grid, curve_plot
from nlsp_cli.outputs.assessment.uncertainty import add_uncertainty
from nlsp_cli.outputs.plots import Figure, Line, Mark, Rule
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import counted, relative, rounded

QUESTION = (
    "Is the average of many networks better than a typical one, or than the one that validates "
    "best, and why?"
)
VALIDATION_SHARE = 0.2
MOST_NETWORKS = 200_000
MEMBERS_DRAWN = 4


class Params(Uncertainty, TableParams):
    hidden: Grid[HiddenSize] = Field(
        description="Hidden units; of several sizes, the best by validation is kept."
    )
    members: Members
    alpha: Alpha | None = Field(
        description="A fixed weight penalty; by default members stop early instead."
    )
    repetitions: Whole = Field(
        ge=2, le=1_000, description="Training sets for bias and variance, on generated data."
    )


@dataclass(frozen=True)
class Size:
    """The ensemble with one number of hidden units. Errors are on the scored rows unless named."""

    hidden: int
    fit: NetworkFit
    validation_error: float
    member_errors: Array  # (M,)
    running_errors: Array  # (M,), of the first 1 … M members together
    truth: AgainstTruth | None  # for generated data


@dataclass(frozen=True)
class EnsembleStudy:
    sizes: list[Size]
    chosen: Size  # the one that validates best, which the rest is about
    found: Assessment
    train_errors: Array  # (M,), of each member
    validation_errors: Array
    errors_by_size: Array  # (M,), of 1 … M members, averaged over choices of them


def run(params: Params) -> Result:
    return describe(compute(load(params, fewest=5), params), params)


def compute(data: Dataset, params: Params) -> EnsembleStudy:
    _check(data, params)
    rng, scored = np.random.default_rng(params.seed), scored_part(data)[0].sample
    rows, held = _with_validation_rows(data, rng)
    training, validation = rows[~held], rows[held]
    models = [NetworkEnsemble(hidden, params.members, params.alpha) for hidden in params.hidden]
    fits = [model.fit(training, rng) for model in models]
    sizes = []
    for model, fit in zip(models, fits):
        truth = None
        if data.generator:
            counts = len(training), len(validation)
            truth = against_truth(model, data.generator, counts, params.repetitions, rng)
        validated = error(fit.model, validation)
        sizes.append(Size(model.hidden, fit, validated, *fit.model.errors(scored), truth))
    chosen = min(sizes, key=lambda size: size.validation_error)

    ensemble = chosen.fit.model
    held_out = np.where(held[:, None], ensemble.outputs(rows.inputs), np.nan)
    fitted: Fitted = calibrated(ensemble, rows, held_out, rng, params.distribution)
    return EnsembleStudy(
        sizes,
        chosen,
        Assessment.of(data, "ensemble", fitted, level=params.level, seed=params.seed),
        ensemble.errors(training)[0],
        ensemble.errors(validation)[0],
        errors_by_size(ensemble, scored),
    )


def _check(data: Dataset, params: Params) -> None:
    require_possible(params.distribution, data.train.sample)
    require_values(params, data.schema)
    outputs = len(data.schema.classes) or 1
    check_size(Architecture(len(data.schema.terms), params.hidden[-1], outputs))
    if data.generator:
        networks = params.repetitions * params.members * len(params.hidden)
        limit_work(networks, MOST_NETWORKS, "--repetitions × --members × sizes")


def _with_validation_rows(data: Dataset, rng: np.random.Generator) -> tuple[Sample, Array]:
    """The rows, and a mask of those that validate: fresh ones if they can be generated."""
    sample = data.train.sample
    if not data.generator:
        return sample, sample.hold_out(VALIDATION_SHARE, rng)
    inputs, targets = data.generator.draw(round(VALIDATION_SHARE * len(sample)), rng)
    both = Sample(np.vstack([sample.inputs, inputs]), np.r_[sample.targets, targets])
    both = replace(both, ordered=sample.ordered, allow_negative=sample.allow_negative)
    return both, np.arange(len(both)) >= len(sample)


def describe(study: EnsembleStudy, params: Params) -> Result:
    found, chosen = study.found, study.chosen
    result = assessment.describe(found)
    verdict, result.answers = result.answers, []
    result.findings["hidden"] = chosen.hidden
    if params.alpha != 0:  # without a penalty there is no minimum to reach
        result.warnings += stop_warnings(chosen.fit.trained)
    _add_members(result, study)
    if (grid := curve_grid(found.data)) is not None:
        result.figures.pop("fit", None)
        result.figures = {"fit": _curves_figure(study, grid), **result.figures}
    if chosen.truth:
        add_variance(result, chosen.truth)
    if len(study.sizes) > 1:
        _add_sizes(result, study)
    result.answers += verdict
    add_uncertainty(result, found.data, found.model, found.scored, params)
    return result


def _add_members(result: Result, study: EnsembleStudy) -> None:
    data, alone, running = study.found.data, study.chosen.member_errors, study.chosen.running_errors
    (part, which), together = scored_part(data), running[-1]
    best, count = int(study.validation_errors.argmin()), len(alone)
    errors = {
        "train_error": study.train_errors,
        "validation_error": study.validation_errors,
        "test_error": alone if part is data.test else np.full(count, np.nan),
    }
    result.tables["members"] = member_table(errors, study.chosen.fit.trained)
    result.tables["ensemble_size"] = {
        "members": np.arange(1, count + 1),
        "ensemble_error": study.errors_by_size,
        "mean_member_error": np.full(count, alone.mean()),
    }
    result.findings |= {
        "ensemble_error": together,
        "mean_member_error": alone.mean(),
        "best_member": best + 1,
        "best_member_error": alone[best],
    }
    sentence = (
        f"The average's {which} error is {rounded(together)}; its members' mean error is "
        f"{rounded(alone.mean())}."
    )
    if not data.schema.classes and count > 1:
        sentence += (
            f" The gap, {rounded(abs(alone.mean() - together))}, is their spread, which cannot "
            "be negative (eq. 4). For the first two members (Q3), the two errors are "
            f"{rounded(running[1])} and {rounded(alone[:2].mean())}, and the gap is the mean of "
            "(ε₁ − ε₂)²/4."
        )
    result.answers += [
        sentence,
        f"Member {best + 1} validates best, and ranks {np.sum(alone < alone[best]) + 1} of "
        f"{count} on the {which} rows. Its error, {rounded(alone[best])}, is "
        f"{relative(alone[best], together)} the average's.",
    ]
    if truth := study.chosen.truth:
        result.answers.append(choice_sentence(truth))
    rules: list[Mark] = [
        Rule("Mean member", y=alone.mean()),
        Rule("Best member by validation", y=alone[best], colour=1, dash="dotted"),
    ]
    panels = [size_plot(error_unit(data), {"Average": study.errors_by_size}, rules)]
    caption = (
        "Each point is averaged over choices of that many members. Where the curve is below the "
        "dotted line, averaging beats keeping the member that validates best."
    )
    if truth:
        panels = [choice_plot(truth), replace(panels[0], title=f"This training set, {which} rows")]
        caption += " On one training set that member can be lucky; the first panel shows the rule."
    result.figures["ensemble_size"] = Figure(panels, caption)


def _curves_figure(study: EnsembleStudy, grid: Array) -> Figure:
    ensemble, x = study.chosen.fit.model, grid[:, 0]
    curves: list[Mark] = [
        Line(x, outputs[:, 0], "Single members", 1, width=0.8)
        for outputs in ensemble.ballots(grid)[:MEMBERS_DRAWN]
    ]
    label = f"Average of {len(ensemble.member_weights)}"
    curves.append(Line(x, ensemble.outputs(grid)[:, 0], label, 0, width=3))
    return Figure(
        curve_plot(study.found.data, "Single networks and their average", grid, curves),
        "Networks from different starts fit the same rows differently. Where they disagree, their "
        "average lies between them.",
    )


def _add_sizes(result: Result, study: EnsembleStudy) -> None:
    hidden = [size.hidden for size in study.sizes]
    result.tables["hidden"] = {
        "hidden": hidden,
        "validation_error": [size.validation_error for size in study.sizes],
        "ensemble_error": [size.running_errors[-1] for size in study.sizes],
        "mean_member_error": [size.member_errors.mean() for size in study.sizes],
    }
    best = counted(study.chosen.hidden, "hidden unit")
    result.answers.insert(0, f"Of the sizes tried, the ensemble with {best} validates best.")
    if measured := [size.truth for size in study.sizes if size.truth]:
        add_size_advice(result, hidden, measured)
