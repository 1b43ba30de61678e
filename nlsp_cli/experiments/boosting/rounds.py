"""Tables, sentences and figures about a run of AdaBoost."""

from typing import cast

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.table.dataset import Dataset
from nlsp_cli.errors import listed
from nlsp_cli.evaluation.assessment import Assessment
from nlsp_cli.evaluation.cross_validation import ModelFits
from nlsp_cli.evaluation.paired import PairedTest
from nlsp_cli.evaluation.predictions import in_words
from nlsp_cli.models.base import decide
from nlsp_cli.models.boosting import BoostingFit, Ending
from nlsp_cli.models.calibration import CalibratedFit
from nlsp_cli.outputs.answers import Answer, Priority
from nlsp_cli.outputs.assessment.names import error_unit, target_name
from nlsp_cli.outputs.plots import Estimates, Figure, Line, Mark, Plot, Points, Rule
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import counted, rounded

HARD_ROWS, MOST_DRAWN = 20, 1_000
ENDINGS = {
    Ending.ROUND_LIMIT: "it reached its limit of rounds",
    Ending.PERFECT_FIT: "the last member fitted every training row",
    Ending.NO_PROGRESS: "the validation error had ceased to fall",
    Ending.CHANCE: "the reweighted rows were too hard for another member",
    Ending.HALF_LOSS: "the reweighted rows were too hard for another member",
}


def describe_rounds(data: Dataset, tested: ModelFits, noun: str) -> Result:
    """noun: what one member is called."""
    fit: BoostingFit = tested.fit.inner
    result = Result()
    sequence, kept = fit.sequence, fit.chosen.rounds
    rounds, whole = np.arange(1, len(sequence.member_weights) + 1), sequence.committee()

    def held_out_errors(fold_fit: CalibratedFit, rows: Sample) -> Array:
        """A fold whose run ended sooner keeps its last error."""
        errors = cast(BoostingFit, fold_fit.inner).sequence.committee().errors(rows)[1]
        return errors[np.minimum(rounds, len(errors)) - 1]

    curves = {
        "train_error": whole.errors(data.train.sample)[1],
        "validation_error": fit.validation_errors,
        "test_error": tested.mean(held_out_errors) if data.has_test else rounds * np.nan,
    }
    result.tables["rounds"] = {
        "round": rounds,
        **curves,
        "member_loss": sequence.losses,
        "member_weight": sequence.member_weights,
    }
    result.findings |= {
        "rounds": kept,
        "rounds_run": len(rounds),
        "stop_reason": str(sequence.stop_reason),
    }
    sentence = (
        f"Boosting keeps {kept} of the {counted(len(rounds), noun)} that it trained, up to the "
        "last round of least validation error."
    )
    ending = f"Boosting stopped as {ENDINGS[sequence.stop_reason]}."
    result.answers += [Answer(sentence, Priority.LESSON), Answer(ending)]
    labels = ("Training", "Validation", "Held out")
    marks: list[Mark] = [
        Line(rounds, errors, label, colour, width=1.4)
        for colour, (label, errors) in enumerate(zip(labels, curves.values()))
        if np.isfinite(errors).any()
    ]
    marks.append(Rule("Rounds kept", x=kept))
    figure = Figure(
        Plot("Error against rounds", "Round", error_unit(data), marks),
        f"The error in {target_name(data)} after each round. A round adds a member, trained with "
        "more weight on the rows that the earlier ones missed. The validation curve comes from a "
        "separate run that holds some training rows back, and chooses the rounds to keep.",
    )
    return result | Result(figures={"rounds": figure})


def describe_damage(found: Assessment, spoiled: int) -> Result:
    """What so many spoiled training targets did to boosting and to bagging."""
    data, methods = found.data, ("boosting", "bagging")
    accuracies, paired_test = found.accuracies, PairedTest.of(data.scored.sample)
    errors = {name: each.error for name, each in accuracies.items()}
    harms = [accuracies[f"{n}_corrupted"].row_errors - accuracies[n].row_errors for n in methods]
    rises = [paired_test.interval(harm, found.level) for harm in harms]
    difference = paired_test.test(harms[1], harms[0], found.level)
    changes = " and ".join(
        f"{name}'s from {rounded(errors[name])} to {rounded(errors[f'{name}_corrupted'])}"
        for name in methods
    )
    if difference.better and rises[0].mean > 0:
        verdict = "boosting suffers more"
    elif difference.worse and rises[1].mean > 0:
        verdict = "bagging suffers more"
    else:
        verdict = "these rows do not show that either suffers more"
    sentence = (
        f"With {counted(spoiled, 'training target')} spoiled, the {data.scored_name} "
        f"errors change, {changes}: {verdict}."
    )
    shown = Estimates(methods, *np.transpose([rise.shown for rise in rises]))
    title = f"The damage from {counted(spoiled, 'wrong target')}"
    figure = Figure(
        Plot(title, f"{error_unit(data)}: the rise", "Method", [shown, Rule(x=0, colour="grey")]),
        "How much each method's error rises when it is trained with some targets spoiled. The "
        "intervals allow for the luck of the scored rows, but not for which targets were spoiled.",
    )
    damages = {f"{name}_damage": rise.mean for name, rise in zip(methods, rises)}
    return Result(
        findings=dict(damages),
        answers=[Answer(sentence, Priority.POINT)],
        figures={"corruption": figure},
    )


def describe_hard_rows(data: Dataset, fit: BoostingFit, wrong: Array | None) -> Result:
    """wrong (N,): a mask of the rows whose targets were spoiled for this fit, if any were."""
    weights, lines, sample = fit.sequence.row_weights, data.train.lines, fit.sample
    heavy = np.argsort(-weights, kind="stable")[:MOST_DRAWN]
    hard, result = heavy[:HARD_ROWS], Result()
    result.tables["hard_rows"] = {
        "line": lines[hard],
        **({} if data.train.times is None else {"time": data.train.times[hard]}),
        "weight": weights[hard],
        "observed": in_words(data.schema, sample.targets[hard]),
        "predicted": in_words(data.schema, decide(fit.model.outputs(sample.inputs[hard]))),
        **({} if wrong is None else {"corrupted": wrong[hard]}),
    }
    sentence = (
        f"The {len(hard)} hardest rows (lines {listed(lines[hard], 6)}) start with "
        f"{len(hard) / len(sample):.1%} of the weight, and end with {weights[hard].sum():.1%}"
    )
    if wrong is not None:
        sentence += f" ({wrong[hard].sum()} of them are spoiled)"
    result.answers.append(Answer(f"{sentence}.", Priority.LESSON))

    growth = len(sample) * weights
    marks: list[Mark] = [Points(lines[heavy], growth[heavy], "Training rows", "grey")]
    if wrong is not None:
        spoiled = heavy[wrong[heavy]]
        marks.append(Points(lines[spoiled], growth[spoiled], "Spoiled rows", 1, "D"))
    title = "The heaviest rows after the last round"
    result.figures["hard_rows"] = Figure(
        Plot(title, "Line in the file", "Weight, in multiples of its start", marks),
        "Each training row's weight after the last round. Boosting piles weight on the rows that "
        "it keeps missing, and cannot tell a wrong value from a right one that is hard to predict.",
    )
    return result
