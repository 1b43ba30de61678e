"""The first sentences of a model's answer: does it beat the baseline, and the linear fit?"""

import numpy as np

from nlsp_cli.datasets.table.dataset import Dataset
from nlsp_cli.evaluation.accuracy import Accuracy
from nlsp_cli.evaluation.assessment import BASELINE, LINEAR, Assessment
from nlsp_cli.evaluation.paired import Verdict
from nlsp_cli.outputs.answers import Answer, Priority
from nlsp_cli.outputs.assessment.names import loss_name, target_name
from nlsp_cli.outputs.assessment.skill_phrases import (
    no_skill,
    no_skill_reason,
    skill_phrase,
)
from nlsp_cli.phrases import counted, joined, relative

EXACT_R2 = 1 - 1e-12  # a limit: what rounding leaves


def verdict_sentences(found: Assessment) -> list[str]:
    """The verdict against the baseline, and then what qualifies it."""
    if reason := _no_verdict(found):
        return [Answer(reason, Priority.VERDICT)]
    own, usual, baseline = found.own, found.accuracies[BASELINE], found.baseline.phrase
    sentences = against_baseline(
        found.data, found.name, own, usual, baseline, found.verdicts[found.name], found.level
    )
    winners = [name for name, each in found.verdicts.items() if each.has_skill]
    if winners and not found.has_skill:
        scored = _scored(found.data, found.name, own, usual, "that baseline")
        only = f"Only {joined(winners)} can be shown to beat {baseline}: on {scored}."
        sentences = [Answer(only, Priority.VERDICT)]
    return sentences + _against_linear(found)


def _no_verdict(found: Assessment) -> str | None:
    data, test = found.data, found.data.test.sample
    rows = counted(len(test), "held-out row")
    if not data.has_test:
        return (
            f"No held-out rows were scored: on its training rows, which flatter it, {found.name} "
            f"{_predicts(data, found.own)}."
        )
    if min(found.own.r2, found.accuracies[LINEAR].r2) > EXACT_R2:
        return f"On {rows}, {found.name} is exact, and so is the linear fit."
    if test.classes and np.ptp(test.targets) == 0:
        return (
            f"The {rows} hold only the class {data.schema.classes[test.targets[0]]}, so they "
            f"cannot show whether {found.name} tells the classes apart."
        )
    return None


def against_baseline(
    data: Dataset,
    model: str,
    own: Accuracy,
    usual: Accuracy,
    baseline: str,
    verdict: Verdict,
    level: float,
) -> list[str]:
    """model, baseline: their names in a sentence. own, usual: their accuracies."""
    scored = _scored(data, model, own, usual, baseline if verdict.has_skill else "that baseline")
    skill = skill_phrase(verdict, level)
    if data.schema.classes:
        skill += " for its probabilities"
    if verdict.has_skill:
        return [Answer(f"On {scored}: {skill}.", Priority.VERDICT)]
    sentences = [f"{no_skill(verdict, baseline)}: on {scored}."]
    if np.isfinite(verdict.skill):
        sentences.append(f"That is {skill}: {no_skill_reason(verdict)}.")
    return [Answer(sentence, Priority.VERDICT) for sentence in sentences]


def _scored(data: Dataset, model: str, own: Accuracy, usual: Accuracy, baseline: str) -> str:
    return (
        f"{counted(len(own.sample), 'held-out row')}, {model} {_predicts(data, own)}, against "
        f"{_typical_error(data, usual)} for {baseline}"
    )


def _predicts(data: Dataset, accuracy: Accuracy) -> str:
    error = _typical_error(data, accuracy)
    if data.schema.classes:
        return f"misclassifies {target_name(data)} in {error}"
    return f"predicts {target_name(data)} with a typical error (RMSE) of {error}"


def _typical_error(data: Dataset, accuracy: Accuracy) -> str:
    if data.schema.classes:
        return f"{accuracy.error:.1%}"
    return data.source.labels.amount(accuracy.error**0.5, data.schema.target)


def _against_linear(found: Assessment) -> list[str]:
    difference, own, linear = found.against(LINEAR), found.own, found.accuracies[LINEAR]
    if not np.isfinite(difference.se):
        return []
    comparison = (
        f"The {loss_name(found.data)} of {found.name} is {relative(own.loss, linear.loss)} the "
        "linear fit's"
    )
    if np.isfinite(own.r2):
        comparison += f" (R² {own.r2:.3f} against {linear.r2:.3f})"
    if (difference.better or difference.worse) and difference.better != (own.loss < linear.loss):
        return [f"{comparison}, but one wild row decides that."]
    if difference.worse:
        return [f"{comparison}: the linear fit is better, by more than chance."]
    if not difference.better:
        return [f"{comparison}: the difference could be chance."]
    if found.has_skill:
        return [f"{comparison}: {found.name} is better, by more than chance."]
    return [f"{comparison}, but that is no gain without skill over {found.baseline.phrase}."]
