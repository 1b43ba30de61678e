"""Bayesian networks: the weight penalty from the evidence, without validation data (notes, 8.6)."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from nlsp_cli.config.fields import Grid, HiddenSize, Members
from nlsp_cli.config.uncertainty import Uncertainty
from nlsp_cli.core import Array
from nlsp_cli.core.networks.architecture import Architecture
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.datasets.table.dataset import Dataset, load
from nlsp_cli.errors import listed
from nlsp_cli.evaluation.asked import require_values
from nlsp_cli.evaluation.assessment import Assessment
from nlsp_cli.experiments.bnn import evidence_figures
from nlsp_cli.experiments.bnn.penalty_check import PenaltyCheck
from nlsp_cli.models.base import Fitted
from nlsp_cli.models.bayesian import BayesianFit, fit_bayesian
from nlsp_cli.models.bayesian.fitted import BayesianAmounts
from nlsp_cli.models.networks import fit_ensemble
from nlsp_cli.models.networks.trainer import check_size
from nlsp_cli.outputs import assessment
from nlsp_cli.outputs.assessment.members import member_table, stop_warnings
from nlsp_cli.outputs.assessment.model_figures import fit_plot
from nlsp_cli.outputs.assessment.uncertainty import add_uncertainty
from nlsp_cli.outputs.result import Result, table_of
from nlsp_cli.phrases import counted, rounded

QUESTION = (
    "Can a network's weight penalty be set from the training data alone, and how sure are its "
    "predictions?"
)
NO_SIGNAL = 0.5  # effective parameters, below which the networks have learnt nothing
MOST_NAMED = 12


class Params(Uncertainty, TableParams):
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
    members: dict[str, Array]  # each (M,)

    @classmethod
    def of(cls, hidden: int, fit: BayesianFit) -> "Size":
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
        return cls(hidden, fit, members)

    @property
    def summary(self) -> dict[str, float]:
        """The size, and the medians over its members."""
        medians = {name: float(np.median(values)) for name, values in self.members.items()}
        return {"hidden": self.hidden, "weights": self.fit.trainer.architecture.size, **medians}


@dataclass(frozen=True)
class BayesianStudy:
    sizes: list[Size]
    best: Size
    found: Assessment
    check: PenaltyCheck | None
    unpenalised: Fitted | None


def run(params: Params) -> Result:
    data = load(params, fewest=5)
    return describe(compute(data, params), data, params)


def compute(data: Dataset, params: Params) -> BayesianStudy:
    sample, rng = data.train.sample, np.random.default_rng(params.seed)
    require_values(params, data.schema)
    check_size(Architecture.for_classes(sample.inputs.shape[1], params.hidden[-1], sample.classes))
    settings = (params.members, rng, params.ard, params.level, params.distribution)
    sizes = [Size.of(hidden, fit_bayesian(sample, hidden, *settings)) for hidden in params.hidden]
    best = max(sizes, key=lambda size: size.summary["log_evidence"])
    check, unpenalised, others = None, None, {}
    if params.check_by_cv:
        check = PenaltyCheck.of(best.fit, sample, data.test.sample, rng)
        unpenalised = fit_ensemble(sample, best.hidden, 1, rng, alpha=0).model
        others = {"cross-validated": check.validated, "unpenalised": unpenalised}
    found = Assessment.of(data, "bnn", best.fit.model, others, params.level, params.seed)
    return BayesianStudy(sizes, best, found, check, unpenalised)


def describe(study: BayesianStudy, data: Dataset, params: Params) -> Result:
    best, found, summary = study.best, study.found, study.best.summary
    result = assessment.describe(found)
    result.tables["evidence"] = table_of([size.summary for size in study.sizes])
    result.tables["members"] = member_table(best.members, best.fit.trained)
    result.findings = {**summary, **result.findings}
    result.warnings += stop_warnings(best.fit.trained)
    result.answers.append(_hyperparameters_in_words(best))
    has_signal = summary["effective_parameters"] >= NO_SIGNAL
    if not has_signal and not isinstance(found.model, BayesianAmounts):
        result.answers.append("The evidence finds no signal, so all rows get about one prediction.")
    elif not params.ard and np.median(best.fit.evidence.gamma[:, -1]) < NO_SIGNAL and has_signal:
        result.answers.append("Most members switch their hidden units off, and are linear fits.")
    add_uncertainty(result, data, found.model, found.scored, params)
    _add_settling(result, best)
    if len(study.sizes) > 1:
        _add_ranking(result, study.sizes)
    if params.ard and (has_signal or found.has_skill):
        _add_relevance(result, data, study)
    if study.check and study.unpenalised:
        _add_check(result, data, study.check, params.members * len(study.sizes))
        beside = {"One unpenalised network": study.unpenalised}
        if shown := fit_plot(data, "bnn", found.model, found.scored, beside, params.level):
            result.figures["fit"] = shown
    return result


def _hyperparameters_in_words(size: Size) -> str:
    found, model = size.summary, size.fit.model
    opening = "The evidence"
    if isinstance(model, BayesianAmounts):
        opening = f"For {model.roots_phrase} above zero, the evidence"
    noise = ": "
    if "beta" in found:
        usual = "typical " if size.fit.has_precisions else ""
        noise = (
            f" and β = {rounded(found['beta'])}: a {usual}noise SD of "
            f"{rounded(found['noise_sd'])}, and "
        )
    return (
        f"{opening} sets α = {rounded(found['alpha'])}{noise}"
        f"{rounded(found['effective_parameters'])} effective parameters among {found['weights']} "
        f"weights. The log evidence is {found['log_evidence']:,.1f}."
    )


def _add_settling(result: Result, size: Size) -> None:
    trained = size.fit.trained
    member, iteration = measured = np.nonzero(np.isfinite(trained.alpha))
    beta = trained.beta[measured] / size.fit.target_scale**2
    histories = {
        "alpha": trained.alpha[measured],
        "beta": beta,
        "effective_parameters": trained.gamma[measured],
        "noise_sd": beta**-0.5,
    }
    histories = {name: values for name, values in histories.items() if name in size.members}
    result.tables["settling"] = {"member": member + 1, "iteration": iteration, **histories}
    if len(member):
        figure = evidence_figures.settling(member, iteration, histories, size.summary)
        result.figures["settling"] = figure


def _add_ranking(result: Result, sizes: list[Size]) -> None:
    hidden = np.array([size.hidden for size in sizes])
    evidence = np.array([size.summary["log_evidence"] for size in sizes])
    order = np.argsort(-evidence, kind="stable")
    result.tables["evidence"]["rank"] = np.argsort(order) + 1
    ranked = listed(f"{hidden[each]} ({evidence[each]:,.1f})" for each in order)
    result.answers.insert(0, f"Hidden units by log evidence, the best first: {ranked}.")
    result.figures["evidence"] = evidence_figures.by_size(hidden, evidence)


def _add_relevance(result: Result, data: Dataset, study: BayesianStudy) -> None:
    """Ranked by importance: α measures the weights, and an input's large weights can do nothing."""
    learned = study.found.learned
    names, alpha = learned.ranking, np.median(study.best.fit.evidence.alpha, axis=0)
    result.tables["relevance"] = {
        "predictor": names,
        "relevance": [each.rise.mean for each in learned.importances],
        "alpha": [alpha[data.schema.columns[name]].min() for name in names],
        "rank": np.arange(len(names)) + 1,
    }
    result.findings["ranking"] = ", ".join(names)
    rows = "held-out" if len(data.test.rows) else "training"
    clear = sum(each.clear for each in learned.importances)
    result.answers.insert(
        0,
        f"Inputs by the rise in {rows} error without them, the strongest first: "
        f"{listed(names, MOST_NAMED)}. The rise is beyond chance for {clear} of the {len(names)}.",
    )
    result.figures["relevance"] = evidence_figures.relevance(learned.importances, rows)


def _add_check(result: Result, data: Dataset, check: PenaltyCheck, evidence_fits: int) -> None:
    result.tables["cv_check"] = {
        "method": ["evidence", "cross-validation"],
        "penalty": [check.evidence_penalty, check.penalty],
        "test_error": [check.evidence_test_error, check.test_error],
        "fits": [evidence_fits, check.fits],
    }
    result.findings |= {
        "cv_penalty": check.penalty,
        "cv_test_error": check.test_error,
        "evidence_fits": evidence_fits,
        "cv_fits": check.fits,
    }
    opening = "With one noise level and one penalty, the" if check.refitted else "The"
    sentence = (
        f"{opening} evidence's penalty (α/β with the target standardised) is "
        f"{rounded(check.evidence_penalty)}, from {counted(evidence_fits, 'fit')}. "
        f"Cross-validation picks {rounded(check.penalty)}, from {check.fits}."
    )
    if len(data.test.rows):
        errors = rounded(check.evidence_test_error), rounded(check.test_error)
        sentence += f" Their test errors are {errors[0]} and {errors[1]}."
    result.answers.append(sentence)
    result.figures["cv_check"] = evidence_figures.two_penalties(check, data)
