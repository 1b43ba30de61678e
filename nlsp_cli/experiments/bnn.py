"""Bayesian networks: the weight penalty from the evidence, without validation data (notes, 8.6)."""

import numpy as np
from pydantic import Field

from nlsp_cli import parallel
from nlsp_cli.config.fields import Grid, HiddenSize, Level, Members
from nlsp_cli.core import Array
from nlsp_cli.core.network import Architecture
from nlsp_cli.core.splits import Curve
from nlsp_cli.datasets.dataset import Dataset, load
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.errors import listed
from nlsp_cli.evaluation.predictions import error_unit
from nlsp_cli.models.base import Fitted, Sample, error
from nlsp_cli.models.bayesian import BayesianFit, fit_bayesian
from nlsp_cli.models.networks import Trainer, check_size, fit_ensemble
from nlsp_cli.outputs.members import member_table, stop_warnings
from nlsp_cli.outputs.model_figures import fit_plot
from nlsp_cli.outputs.model_tables import add_coverage, assess
from nlsp_cli.outputs.plots import Band, Estimates, Line, Mark, Plot, Points, Rule
from nlsp_cli.outputs.result import Result, table_of
from nlsp_cli.phrases import counted, rounded

QUESTION = (
    "Can a network's weight penalty be set from the training data alone, and how sure are its "
    "predictions?"
)
CV_PENALTIES = np.geomspace(1e-3, 1e3, 13)
CV_FOLDS, CV_STARTS = 5, 2


class Params(TableParams):
    hidden: Grid[HiddenSize] = Field(
        description="Hidden units; several sizes are ranked by evidence."
    )
    members: Members
    ard: bool = Field(description="Give each input its own penalty, and rank the inputs.")
    check_by_cv: bool = Field(description="Also find the penalty by cross-validation, and compare.")
    level: Level


def run(params: Params) -> Result:
    data = load(params, fewest=5, classification=False)
    sample, rng = data.train.sample, np.random.default_rng(params.seed)
    check_size(Architecture(sample.inputs.shape[1], params.hidden[-1]))
    fits = [
        fit_bayesian(sample, size, params.members, rng, params.ard, params.level)
        for size in params.hidden
    ]
    members = [_member_columns(fit, len(sample)) for fit in fits]
    sizes = [
        {"hidden": size, "weights": fit.trained.weights.shape[1]}
        | {key: np.median(values) for key, values in each.items()}
        for size, fit, each in zip(params.hidden, fits, members)
    ]
    best = int(np.argmax([row["log_evidence"] for row in sizes]))
    fit, found, hidden = fits[best], sizes[best], params.hidden[best]

    others: dict[str, Fitted] = {}
    if params.check_by_cv:
        curve = _cross_validate(sample, hidden, rng)
        others["cross-validated"] = (
            Trainer(sample, hidden).fit(params.members, rng, penalty=CV_PENALTIES[curve.best]).model
        )
        others["unpenalised"] = fit_ensemble(sample, hidden, 1, rng, alpha=0).model
    result, scored = assess(data, "bnn", fit.model, others)
    result.tables |= {
        "evidence": table_of(sizes),
        "members": member_table(members[best], fit.trained),
    }
    result.findings = {**found, **result.findings}
    result.warnings += stop_warnings(fit.trained)
    result.answers.append(
        f"The evidence sets α = {rounded(found['alpha'])} and β = {rounded(found['beta'])}: "
        f"a noise SD of {rounded(found['noise_sd'])}, and "
        f"{rounded(found['effective_parameters'])} "
        f"effective parameters among {found['weights']} weights. The log evidence is "
        f"{found['log_evidence']:,.1f}."
    )
    if found["effective_parameters"] < 0.5:
        result.answers.append("The evidence finds no signal, so the prediction is about the mean.")
    add_coverage(result, data, scored, params.level)
    _add_settling(result, fit)
    if len(sizes) > 1:
        _add_ranking(result, sizes)
    if params.ard and found["effective_parameters"] >= 0.5:
        _add_relevance(result, data, fit)
    if params.check_by_cv:
        _add_check(result, data, curve, others["cross-validated"], params.members, len(fits))
        if shown := fit_plot(
            data, "bnn", fit.model, scored, {"One unpenalised network": others["unpenalised"]}
        ):
            result.figures["fit"] = shown
    return result


def _member_columns(fit: BayesianFit, rows: int) -> dict[str, Array]:
    """β and the evidence in the target's units; α and the penalty for the standardised network."""
    scale = fit.model.committee.members.target_scaler.scale[0]
    return {
        "log_evidence": fit.evidence.log_evidence - rows * np.log(scale),
        "alpha": fit.evidence.alpha[:, -1],
        "beta": 1 / fit.model.noise_variance,
        "penalty": fit.evidence.penalty[:, -1],
        "effective_parameters": fit.evidence.gamma.sum(axis=1),
        "noise_sd": np.sqrt(fit.model.noise_variance),
    }


def _add_settling(result: Result, fit: BayesianFit) -> None:
    trained, scale = fit.trained, fit.model.committee.members.target_scaler.scale[0]
    member, iteration = np.nonzero(np.isfinite(trained.alpha))
    histories = {
        "alpha": trained.alpha,
        "beta": trained.beta / scale**2,
        "effective_parameters": trained.gamma,
    }
    table = {name: history[member, iteration] for name, history in histories.items()}
    table["noise_sd"] = table["beta"] ** -0.5
    result.tables["settling"] = {"member": member + 1, "iteration": iteration, **table}
    titles = ("Weight precision α", "Noise precision β", "Effective parameters γ", "Noise SD")
    result.figures["settling"] = [
        Plot(
            title,
            "Iteration",
            title.split()[-1],
            [
                Line(iteration[member == m], values[member == m], "Each member", width=1)
                for m in range(min(10, len(trained.stop)))
            ]
            + [Rule("Reported value", y=float(result.findings[name] or 0))],
            log_y=name == "alpha" and values.max() > 8 * values.min(),
            y_limits=None if values.max() > 8 * values.min() else (0, 1.1 * values.max()),
        )
        for title, (name, values) in zip(titles, table.items())
    ]


def _add_ranking(result: Result, sizes: list[dict]) -> None:
    ranked = sorted(sizes, key=lambda row: -row["log_evidence"])
    result.tables["evidence"]["rank"] = [ranked.index(row) + 1 for row in sizes]
    order = listed(f"{row['hidden']} ({row['log_evidence']:,.1f})" for row in ranked)
    result.answers.append(f"Hidden units by log evidence, the best first: {order}.")
    hidden, evidence = (result.tables["evidence"][key] for key in ("hidden", "log_evidence"))
    marks: list[Mark] = [
        Line(hidden, evidence),
        Points(hidden, evidence, "Median member"),
        Rule("Chosen", x=ranked[0]["hidden"]),
    ]
    result.figures["evidence"] = Plot(
        "Evidence against network size", "Hidden units", "Log evidence", marks
    )


def _add_relevance(result: Result, data: Dataset, fit: BayesianFit) -> None:
    alpha = np.median(fit.evidence.alpha[:, :-1], axis=0)
    order = np.argsort(alpha, kind="stable")
    names, relevance = [data.schema.terms[column] for column in order], alpha[order] ** -0.5
    result.tables["relevance"] = {
        "predictor": names,
        "relevance": relevance,
        "alpha": alpha[order],
        "rank": np.arange(len(names)) + 1,
    }
    result.findings["ranking"] = ", ".join(names)
    result.answers.append(f"Inputs by relevance, the strongest first: {listed(names, 12)}.")
    unit = "Typical size of the input's weights, 1/√α"
    result.figures["relevance"] = Plot(
        "Relevance of the inputs", unit, "Input", [Estimates(names[:30], relevance[:30])]
    )


def _cross_validate(sample: Sample, hidden: int, rng: np.random.Generator) -> Curve:
    folds = sample.folds(CV_FOLDS, rng)
    penalties = CV_PENALTIES.repeat(CV_STARTS)

    def one_fold(task: tuple[int, np.random.Generator]) -> Array:
        held = folds == task[0]
        fit = Trainer(sample[~held], hidden).fit(len(penalties), task[1], penalty=penalties)
        return fit.model.errors(sample[held])[0].reshape(-1, CV_STARTS).mean(axis=1)

    errors = parallel.each(one_fold, list(enumerate(rng.spawn(CV_FOLDS))), "Cross-validating")
    return Curve.of_folds(np.array(errors), np.bincount(folds))


def _add_check(
    result: Result, data: Dataset, curve: Curve, validated: Fitted, members: int, sizes: int
) -> None:
    penalties = [float(result.findings["penalty"] or 0), CV_PENALTIES[curve.best]]
    errors = [result.tables["errors"]["test_error"][0], error(validated, data.test.sample)]
    fits = [members * sizes, CV_FOLDS * CV_STARTS * len(CV_PENALTIES) + members]
    result.tables["cv_check"] = {
        "method": ["evidence", "cross-validation"],
        "penalty": penalties,
        "test_error": errors,
        "fits": fits,
    }
    result.findings |= {
        "cv_penalty": penalties[1],
        "cv_test_error": errors[1],
        "evidence_fits": fits[0],
        "cv_fits": fits[1],
    }
    result.answers.append(
        f"The evidence's penalty (α/β with the target standardised) is {rounded(penalties[0])}, "
        f"from {counted(fits[0], 'fit')}. Cross-validation picks {rounded(penalties[1])}, from "
        f"{fits[1]}."
        + f" Their test errors are {rounded(errors[0])} and {rounded(errors[1])}."
        * bool(len(data.test.rows))
    )
    marks: list[Mark] = [
        Line(CV_PENALTIES, curve.error, "Cross-validated error"),
        Band(CV_PENALTIES, curve.error - curve.se, curve.error + curve.se, "± 1 standard error"),
        Rule("Chosen by cross-validation", x=penalties[1]),
        Rule("Chosen by the evidence", x=penalties[0], colour=1, dash="solid"),
    ]
    result.figures["cv_check"] = Plot(
        "Two ways to set the penalty",
        "Penalty α/β, target standardised",
        error_unit(data),
        marks,
        log_x=True,
    )
