"""Bayesian networks: the weight penalty from the evidence, without validation data (notes, 8.6)."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import Field

from nlsp_cli.config.fields import Grid, HiddenSize, Members
from nlsp_cli.core import Array
from nlsp_cli.core.networks.architecture import Architecture
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.table.dataset import Dataset
from nlsp_cli.errors import listed
from nlsp_cli.evaluation.assessment import Assessment, ModelParams
from nlsp_cli.evaluation.cross_validation import ModelFits
from nlsp_cli.experiments.bnn import evidence_figures
from nlsp_cli.experiments.bnn.penalty_check import VALIDATED, ValidatedPenalty, check_penalty
from nlsp_cli.models.base import Fit, Fitted, Model
from nlsp_cli.models.bayesian import BayesianEnsemble, BayesianFit, fit_bayesian
from nlsp_cli.models.networks import NetworkEnsemble
from nlsp_cli.models.networks.trainer import check_size
from nlsp_cli.outputs import assessment
from nlsp_cli.outputs.answers import Answer, Priority
from nlsp_cli.outputs.assessment.learned import importance_figure
from nlsp_cli.outputs.assessment.members import member_table, stop_warnings
from nlsp_cli.outputs.assessment.model_figures import fit_figure
from nlsp_cli.outputs.result import Result, table_of
from nlsp_cli.phrases import rounded

QUESTION = (
    "Can a network's weight penalty be set from the training data alone, and how sure are its "
    "predictions?"
)
NO_SIGNAL = 0.5  # effective parameters, below which the networks have learnt nothing
MOST_NAMED = 12


class Params(ModelParams):
    hidden: Grid[HiddenSize] = Field(
        description="Hidden units; several sizes are ranked by evidence."
    )
    members: Members
    ard: bool = Field(description="Give each input its own penalty, and rank the inputs.")
    check_by_cv: bool = Field(description="Also find the penalty by cross-validation, and compare.")


@dataclass(frozen=True)
class Size:
    """The networks of one size.

    β and the evidence are in the target's units, α and the penalty for the standardised network.
    """

    hidden: int
    fit: BayesianFit

    @cached_property
    def members(self) -> dict[str, Array]:
        """Each (M,)."""
        fit = self.fit
        evidence, scale = fit.evidence, fit.target_scale
        members = {
            "log_evidence": evidence.log_evidence - fit.trainer.rows * np.log(scale),
            "alpha": evidence.alpha[:, -1],
            "beta": evidence.beta / scale**2,
            "penalty": evidence.penalty[:, -1],
            "effective_parameters": evidence.gamma.sum(axis=1),
            "noise_sd": scale / np.sqrt(evidence.beta),
        }
        if not fit.trainer.problem.likelihood.has_noise_level:
            del members["beta"], members["noise_sd"]
        return members

    @property
    def summary(self) -> dict[str, float]:
        """The size, and the medians over its members."""
        medians = {name: float(np.median(values)) for name, values in self.members.items()}
        return {"hidden": self.hidden, "weights": self.fit.trainer.architecture.size, **medians}


@dataclass(frozen=True)
class SizesFit(Fit[Fitted]):
    sizes: list[Size]
    best: Size


@dataclass(frozen=True)
class BestSize(Model):
    """Bayesian networks of each size, of which the one with the most evidence is kept."""

    params: Params

    def fit(self, sample: Sample, rng: np.random.Generator) -> SizesFit:
        params = self.params
        settings = (params.members, rng, params.ard, params.level, params.distribution)
        sizes = [Size(hidden, fit_bayesian(sample, hidden, *settings)) for hidden in params.hidden]
        best = max(sizes, key=lambda size: size.summary["log_evidence"]) if sizes[1:] else sizes[0]
        return SizesFit(best.fit.model, sum(size.fit.networks for size in sizes), sizes, best)


def members_in_folds(members: int) -> int:
    """Past the usual number, further members hardly change the error, so the folds train few.

    k of M members overstate it by V(1/k - 1/M), where V is the variance among them. Here that is
    under V/20, and on real tables V is typically under 1% of the error.
    """
    usual = min(members, BayesianEnsemble.members)
    return usual + math.ceil(math.sqrt(members - usual))


def run(params: Params) -> Result:
    data = params.load_table(fewest=5)
    sample = data.train.sample
    check_size(Architecture.for_classes(sample.inputs.shape[1], params.hidden[-1], sample.classes))
    fewer = params.model_copy(update={"members": members_in_folds(params.members)})
    tested = ModelFits.of(BestSize(params), data, params.seed, BestSize(fewer))
    others = {}
    if params.check_by_cv:
        hidden = tested.fit.best.hidden
        rivals = {
            VALIDATED: ValidatedPenalty(hidden, params.members),
            "unpenalised": NetworkEnsemble(hidden, 1, alpha=0),
        }
        others = {name: ModelFits.of(model, data, params.seed) for name, model in rivals.items()}
    return describe(Assessment.of(data, "bnn", tested, params, others), params)


def describe(found: Assessment, params: Params) -> Result:
    sizes, best = found.tested.fit.sizes, found.tested.fit.best
    summary = best.summary
    own = Result(
        tables={
            "evidence": table_of([size.summary for size in sizes]),
            "members": member_table(best.members, best.fit.trained),
        },
        findings=dict(summary),
        answers=[Answer(_hyperparameters_in_words(found.data, best), Priority.LESSON)],
        warnings=stop_warnings(best.fit.trained),
    )
    has_signal = summary["effective_parameters"] >= NO_SIGNAL
    if not has_signal:
        own.answers.append("The evidence finds no signal, so all rows are predicted alike.")
    elif not params.ard and np.median(best.fit.evidence.gamma[:, -1]) < NO_SIGNAL:
        own.answers.append("Most members switch their hidden units off, and are linear fits.")
    own |= _settling(best)
    if params.ard and (has_signal or found.has_skill):
        own |= _relevance(found, best)
    if len(sizes) > 1:
        own |= _ranking(sizes)
    if params.check_by_cv:
        own |= check_penalty(found, best.fit, params.members * len(sizes))
        if not found.data.schema.classes:
            beside = {"One unpenalised network": found.models["unpenalised"].fit.model}
            own.figures["fit"] = fit_figure(found, beside)
    return assessment.describe(found, own)


def _hyperparameters_in_words(data: Dataset, size: Size) -> str:
    found, noise = size.summary, ""
    if "beta" in found:
        usual = "typical " if size.fit.has_precisions else ""
        noise_sd = data.source.labels.amount(found["noise_sd"], data.schema.target)
        noise = f" and β = {rounded(found['beta'])} (a {usual}noise SD of {noise_sd})"
    return (
        f"With no validation data, the evidence sets α = {rounded(found['alpha'])}{noise}, which "
        f"leaves {rounded(found['effective_parameters'])} effective parameters among "
        f"{found['weights']} weights, at a log evidence of {found['log_evidence']:,.1f}."
    )


def _settling(size: Size) -> Result:
    trained, result = size.fit.trained, Result()
    member, iteration = measured = np.nonzero(np.isfinite(trained.alpha))
    beta = trained.beta[measured] / size.fit.target_scale**2
    histories = {
        "alpha": trained.alpha[measured],
        "beta": beta,
        "effective_parameters": trained.gamma[measured],
        "noise_sd": beta**-0.5,
    }
    # The estimates that are reported are made once more after training, and end each history.
    histories = {
        name: np.r_[values, size.members[name]]
        for name, values in histories.items()
        if name in size.members
    }
    member = np.r_[member, np.arange(len(trained.iterations))]
    iteration = np.r_[iteration, trained.iterations + 1]
    order = np.argsort(member, kind="stable")
    member, iteration = member[order], iteration[order]
    histories = {name: values[order] for name, values in histories.items()}
    result.tables["settling"] = {"member": member + 1, "iteration": iteration, **histories}
    result.figures["settling"] = evidence_figures.settling(
        member, iteration, histories, size.summary
    )
    return result


def _ranking(sizes: list[Size]) -> Result:
    hidden = np.array([size.hidden for size in sizes])
    evidence = np.array([size.summary["log_evidence"] for size in sizes])
    order = np.argsort(-evidence, kind="stable")
    ranked = listed(f"{hidden[each]} ({evidence[each]:,.1f})" for each in order)
    return Result(
        tables={"evidence": {"rank": np.argsort(order) + 1}},
        answers=[
            Answer(f"Hidden units by log evidence, the best first: {ranked}.", Priority.POINT)
        ],
        figures={"evidence": evidence_figures.by_size(hidden, evidence)},
    )


def _relevance(found: Assessment, best: Size) -> Result:
    """Ranked by importance: α measures the weights, and an input's large weights can do nothing."""
    data, learned = found.data, found.learned
    names, alpha = learned.ranking, np.median(best.fit.evidence.alpha, axis=0)
    table = {
        "predictor": names,
        "relevance": [each.rise.mean for each in learned.importances],
        "alpha": [alpha[data.schema.columns[name]].min() for name in names],
        "rank": np.arange(len(names)) + 1,
    }
    clear = [
        data.source.labels.name(name)
        for name, each in zip(names, learned.importances)
        if each.clear
    ]
    sentence = (
        f"With a penalty for each input, {len(clear)} of the {len(names)} matter beyond chance"
        f"{': ' + listed(clear, MOST_NAMED) if clear else ''}."
    )
    return Result(
        tables={"relevance": table},
        findings={"ranking": ", ".join(names)},
        answers=[Answer(sentence, Priority.POINT)] if found.has_skill else [],
        figures={"relevance": importance_figure(data, learned)},
    )
