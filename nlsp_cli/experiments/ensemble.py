"""Averaging networks from random starts (notes, 8.7, eqs. 1 to 9)."""

import numpy as np
from pydantic import Field

from nlsp_cli import parallel
from nlsp_cli.config.fields import Alpha, Grid, HiddenSize, Members, Whole
from nlsp_cli.core import Array
from nlsp_cli.core.averaging import EnsembleErrors, ensemble_errors
from nlsp_cli.core.network import Architecture
from nlsp_cli.datasets.dataset import Dataset, load
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.errors import limit_work
from nlsp_cli.evaluation.predictions import error_unit, scored_part
from nlsp_cli.models.base import Sample, error
from nlsp_cli.models.networks import NetworkFit, check_size, fit_ensemble
from nlsp_cli.outputs.members import member_table, size_plot, stop_warnings
from nlsp_cli.outputs.model_figures import curve_grid, curve_plot
from nlsp_cli.outputs.model_tables import assess
from nlsp_cli.outputs.plots import Line, Mark, Plot, Points, Rule
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import counted, relative, rounded

QUESTION = (
    "Is the average of many networks better than a typical one, or than the one that validates "
    "best, and why?"
)
VALIDATION_SHARE = 0.2
TRUTH_ROWS = 300


class Params(TableParams):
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


def run(params: Params) -> Result:
    data, rng = load(params, fewest=5), np.random.default_rng(params.seed)
    check_size(
        Architecture(len(data.schema.terms), params.hidden[-1], len(data.schema.classes) or 1)
    )
    if data.generator:
        limit_work(
            params.repetitions * params.members * len(params.hidden),
            2e5,
            "--repetitions × --members × sizes",
        )
    training, validation = _set_validation_aside(data, rng)
    fits = [
        fit_ensemble(training, size, params.members, rng, params.alpha) for size in params.hidden
    ]
    validated = [error(fit.model, validation) for fit in fits]
    chosen = int(np.argmin(validated))
    fit = fits[chosen]

    result, _ = assess(data, "ensemble", fit.model)
    result.findings["hidden"] = params.hidden[chosen]
    _add_members(result, data, fit, training, validation)
    if params.alpha != 0:  # without a penalty there is no minimum to reach
        result.warnings += stop_warnings(fit.trained)
    if (grid := curve_grid(data)) is not None:
        curves: list[Mark] = [
            Line(grid[:, 0], outputs[:, 0], "Single members", 1, width=0.8)
            for outputs in fit.model.ballots(grid)[:4]
        ]
        curves.append(
            Line(
                grid[:, 0],
                fit.model.outputs(grid)[:, 0],
                f"Average of {params.members}",
                0,
                width=3,
            )
        )
        result.figures = {
            "fit": curve_plot(data, "Single networks and their average", grid, curves)
        } | {name: shown for name, shown in result.figures.items() if name != "fit"}
    if len(fits) > 1:
        part = scored_part(data)[0].sample
        result.tables["hidden"] = {
            "hidden": params.hidden,
            "validation_error": validated,
            "ensemble_error": [error(each.model, part) for each in fits],
            "mean_member_error": [each.model.errors(part)[0].mean() for each in fits],
        }
        result.answers.append(
            "Of the sizes tried, the ensemble with "
            f"{counted(params.hidden[chosen], 'hidden unit')} validates best."
        )
    if data.generator:
        against_truth = [_against_truth(data, params, size, rng) for size in params.hidden]
        _add_variance(result, *against_truth[chosen])
        if len(fits) > 1:
            _add_advice(result, params.hidden, [errors for errors, _ in against_truth])
    return result


def _set_validation_aside(data: Dataset, rng: np.random.Generator) -> tuple[Sample, Sample]:
    sample = data.train.sample
    if data.generator:
        return sample, Sample(*data.generator.draw(round(VALIDATION_SHARE * len(sample)), rng))
    held = sample.hold_out(VALIDATION_SHARE, rng)
    return sample[~held], sample[held]


def _add_members(
    result: Result, data: Dataset, fit: NetworkFit, training: Sample, validation: Sample
) -> None:
    part, which = scored_part(data)
    alone, together = fit.model.errors(part.sample)
    validated = fit.model.errors(validation)[0]
    best, count = int(validated.argmin()), len(alone)
    columns = {"train_error": fit.model.errors(training)[0], "validation_error": validated}
    result.tables["members"] = member_table(
        columns | {"test_error": alone if part is data.test else alone * np.nan}, fit.trained
    )
    result.tables["ensemble_size"] = {
        "members": np.arange(1, count + 1),
        "ensemble_error": together,
        "mean_member_error": alone.cumsum() / np.arange(1, count + 1),
    }
    result.findings |= {
        "ensemble_error": together[-1],
        "mean_member_error": alone.mean(),
        "best_member": best + 1,
        "best_member_error": alone[best],
    }
    sentence = (
        f"The average's {which} error is {rounded(together[-1])}; its members' mean error is "
        f"{rounded(alone.mean())}."
    )
    if not data.schema.classes and count > 1:
        sentence += (
            f" The gap, {rounded(abs(alone.mean() - together[-1]))}, is their spread, which cannot "
            "be negative (eq. 4). For the first two alone (Q3), it is the mean of (ε₁ − ε₂)²/4: "
            f"{rounded(together[1])} against {rounded(alone[:2].mean())}."
        )
    result.answers += [
        sentence,
        f"Member {best + 1} validates best, and ranks {np.sum(alone < alone[best]) + 1} of "
        f"{count} on the {which} rows. Its error, {rounded(alone[best])}, is "
        f"{relative(alone[best], together[-1])} the average's.",
    ]
    rules: list[Mark] = [
        Rule("Mean member", y=alone.mean()),
        Rule("Best member by validation", y=alone[best], colour=1, dash="dotted"),
    ]
    result.figures["ensemble_size"] = size_plot(
        error_unit(data), {f"Average, {which} rows": together}, rules
    )


def _against_truth(
    data: Dataset, params: Params, hidden: int, rng: np.random.Generator
) -> tuple[EnsembleErrors, float]:
    """The ensemble on fresh training sets, against the true function; and its chosen member."""
    generator, rows = data.generator, len(data.train.rows)
    assert generator
    inputs = generator.draw_inputs(TRUTH_ROWS, rng)
    truth = generator.truth(inputs)

    def repeat(stream: np.random.Generator) -> tuple[Array, float]:
        sample, validation = (
            Sample(*generator.draw(round(share * rows), stream)) for share in (1, VALIDATION_SHARE)
        )
        committee = fit_ensemble(sample, hidden, params.members, stream, params.alpha).model
        outputs = committee.ballots(inputs)[..., 0]
        return outputs, np.mean((outputs[committee.errors(validation)[0].argmin()] - truth) ** 2)

    outputs, chosen = zip(
        *parallel.each(repeat, rng.spawn(params.repetitions), "Fresh training sets")
    )
    return ensemble_errors(np.array(outputs), truth), float(np.mean(chosen))


def _add_variance(result: Result, errors: EnsembleErrors, chosen: float) -> None:
    sizes, variance = np.arange(1, len(errors.variance) + 1), errors.variance
    result.tables["ensemble_size"] |= {
        "variance": variance,
        "one_over_m": errors.uncorrelated,
        "bias2": np.full(len(sizes), errors.bias2),
    }
    result.findings |= {
        "member_correlation": errors.correlation,
        "bias2": errors.bias2,
        "variance": variance[-1],
    }
    result.answers.append(
        f"Over fresh training sets, averaging takes the variance error from {rounded(variance[0])} "
        f"to {rounded(variance[-1])}, and leaves the bias error at {rounded(errors.bias2)}. Eq. 9 "
        f"would give {rounded(errors.uncorrelated[-1])} for uncorrelated members; these share "
        f"their training rows, and correlate by {errors.correlation:.2f}."
    )
    result.answers.append(
        "Over those sets, the average's error against the truth is "
        f"{rounded(errors.bias2 + variance[-1])}, and that of the member chosen by validation is "
        f"{rounded(chosen)}."
    )
    marks: list[Mark] = [
        Points(sizes, variance, "Variance error, measured"),
        Line(sizes, errors.uncorrelated, "1/M, for uncorrelated members (eq. 9)", 1),
        Rule(
            f"Floor set by a correlation of {errors.correlation:.2f}",
            y=errors.correlation * variance[0],
            colour=0,
            dash="dotted",
        ),
        Line(sizes, np.full(len(sizes), errors.bias2), "Bias error", 2),
    ]
    result.figures["variance"] = Plot(
        "Variance and bias against ensemble size",
        "Members M",
        "Mean square error against the truth",
        marks,
        log_x=True,
        log_y=True,
    )


def _add_advice(result: Result, hidden: list[int], errors: list[EnsembleErrors]) -> None:
    bias, single, averaged = np.array(
        [(each.bias2, each.variance[0], each.variance[-1]) for each in errors]
    ).T
    result.tables["hidden"] |= {
        "bias2": bias,
        "member_variance": single,
        "ensemble_variance": averaged,
    }
    alone, together = hidden[np.argmin(bias + single)], hidden[np.argmin(bias + averaged)]
    result.findings |= {"best_member_hidden": alone, "best_ensemble_hidden": together}
    verdict = (
        "larger members, which overfit alone, make the better ensemble, as the notes advise"
        if together > alone
        else "here members that overfit more do not make a better ensemble"
    )
    result.answers.append(
        f"Against the truth, a single network is best with {counted(alone, 'hidden unit')} and "
        f"the ensemble with {together}: {verdict}."
    )
    marks: list[Mark] = []
    for colour, (label, values) in enumerate(
        {"Ensemble": bias + averaged, "Single member": bias + single, "Bias error": bias}.items()
    ):
        marks += [Line(hidden, values, label, colour), Points(hidden, values, "", colour)]
    result.figures["hidden"] = Plot(
        "Members and ensembles by network size",
        "Hidden units",
        "Mean square error against the truth",
        marks,
        log_y=True,
    )
