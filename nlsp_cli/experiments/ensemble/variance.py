"""What averaging does to bias and variance, in words and figures."""

import numpy as np

from nlsp_cli.core.averaging import EnsembleErrors
from nlsp_cli.experiments.ensemble.against_truth import AgainstTruth
from nlsp_cli.outputs.plots import Figure, Line, Mark, Plot, Points, Rule
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import counted, rounded

EQUATION_9 = "1/M (eq. 9)"
AGAINST_TRUTH = "Mean square error against the truth"


def choice_sentence(measured: AgainstTruth) -> str:
    average = measured.errors.bias2 + measured.errors.variance[-1]
    return (
        "Against the true function, over fresh training sets, the average's error is "
        f"{rounded(average)}, and that of the member chosen by validation is "
        f"{rounded(measured.chosen_member_error)}."
    )


def choice_plot(measured: AgainstTruth) -> Plot:
    """The average against the member that validates best, without the luck of one training set."""
    errors = measured.errors.bias2 + measured.errors.variance
    marks: list[Mark] = [
        Line(np.arange(1, len(errors) + 1), errors, "Average"),
        Rule("Mean member", y=errors[0]),
        Rule("Best member by validation", y=measured.chosen_member_error, colour=1, dash="dotted"),
    ]
    return Plot("Over fresh training sets", "Members", AGAINST_TRUTH, marks)


def describe_variance(measured: AgainstTruth) -> Result:
    errors, result = measured.errors, Result()
    variance, over_starts = errors.variance, errors.over_starts
    result.tables["ensemble_size"] = {
        "variance": variance,
        "one_over_m": errors.uncorrelated,
        "bias2": np.full(len(variance), errors.bias2),
        "variance_over_starts": over_starts,
    }
    result.findings |= {
        "member_correlation": errors.correlation,
        "bias2": errors.bias2,
        "variance": variance[-1],
    }
    if (size := len(variance) // 2) > 1:
        result.answers.append(
            f"Over random starts on one training set, averaging {size} members takes the variance "
            f"from {rounded(over_starts[0])} to {rounded(over_starts[size - 1])}; eq. 9 gives "
            f"{rounded(over_starts[0] / size)}."
        )
    if len(variance) > 1:
        result.answers.append(
            f"Over fresh training sets, averaging {len(variance)} members takes the variance error "
            f"from {rounded(variance[0])} to {rounded(variance[-1])}, and leaves the bias error at "
            f"{rounded(errors.bias2)}. Eq. 9 would give {rounded(errors.uncorrelated[-1])} for "
            "uncorrelated members; these share their training rows, and correlate by "
            f"{errors.correlation:.2f}."
        )
        result.figures["variance"] = Figure(
            [_starts_plot(errors), _fresh_sets_plot(errors)],
            "Eq. 9 assumes that the members err independently. Over random starts on one training "
            "set they do. Over fresh training sets they share the noise in their rows, which no "
            "number of members averages away.",
        )
    return result


def _starts_plot(errors: EnsembleErrors) -> Plot:
    sizes = np.arange(1, len(errors.variance) + 1)
    marks: list[Mark] = [
        Points(sizes, errors.over_starts, "Variance, measured"),
        Line(sizes, errors.over_starts[0] / sizes, EQUATION_9, 1),
    ]
    title = "Over random starts"
    return Plot(title, "Members M", "Variance of the average", marks, log_x=True, log_y=True)


def _fresh_sets_plot(errors: EnsembleErrors) -> Plot:
    sizes = np.arange(1, len(errors.variance) + 1)
    marks: list[Mark] = [
        Points(sizes, errors.variance, "Variance, measured"),
        Line(sizes, errors.uncorrelated, EQUATION_9, 1),
    ]
    if errors.correlation > 0:
        label = f"Floor set by a correlation of {errors.correlation:.2f}"
        floor = errors.correlation * errors.variance[0]
        marks.append(Rule(label, y=floor, colour=0, dash="dotted"))
    if errors.bias2 > 0:
        marks.append(Line(sizes, np.full(len(sizes), errors.bias2), "Bias error", 2))
    return Plot(
        "Over fresh training sets", "Members M", AGAINST_TRUTH, marks, log_x=True, log_y=True
    )


def describe_sizes(hidden: list[int], measured: list[AgainstTruth]) -> Result:
    """Whether members that are too large alone make the better ensemble."""
    result = Result()
    bias = np.array([each.errors.bias2 for each in measured])
    single, averaged = np.array([each.errors.variance[[0, -1]] for each in measured]).T
    result.tables["hidden"] = {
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
        f"the ensemble with {together}: {verdict}.",
    )
    curves = {"Ensemble": bias + averaged, "Single member": bias + single, "Bias error": bias}
    marks: list[Mark] = []
    for colour, (label, values) in enumerate(curves.items()):
        shown = np.where(values > 0, values, np.nan)  # a bias too small to measure has no logarithm
        marks += [Line(hidden, shown, label, colour), Points(hidden, shown, "", colour)]
    result.figures["hidden"] = Figure(
        Plot(
            "Members and ensembles by network size",
            "Hidden units",
            AGAINST_TRUTH,
            marks,
            log_y=True,
        ),
        "Averaging removes variance and leaves bias. So it does little for members that are too "
        "small, and most for those that overfit.",
    )
    return result
