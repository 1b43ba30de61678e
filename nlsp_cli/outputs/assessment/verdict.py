"""The first sentences of a model's answer: does it beat the baseline, and the linear fit?"""

import numpy as np

from nlsp_cli.errors import listed
from nlsp_cli.evaluation.assessment import BASELINE, LINEAR, Assessment
from nlsp_cli.outputs.assessment.skill_phrases import (
    calendar_sentences,
    loss_name,
    no_skill,
    skill_phrase,
)
from nlsp_cli.phrases import counted, relative, rounded

EXACT_R2 = 1 - 1e-12  # a limit: what rounding leaves


def verdict_sentences(found: Assessment) -> list[str]:
    """The verdict against the baseline, and then what qualifies it."""
    data, test = found.data, found.data.test.sample
    if not data.has_test:
        return [
            f"No held-out rows were scored. The training error, {rounded(found.own.error)}, "
            "flatters the model."
        ]
    rows = counted(len(test), "held-out row")
    if data.folds is not None:
        rows = f"{counted(len(test), 'row')}, each predicted by a fit that did not see it"
    if min(found.own.r2, found.accuracies[LINEAR].r2) > EXACT_R2:
        return [f"On {rows}, {found.name} is exact, and so is the linear fit."]
    if test.classes and np.ptp(test.targets) == 0:
        return [
            f"The {rows} hold only the class {data.schema.classes[test.targets[0]]}, so they "
            f"cannot show whether {found.name} tells the classes apart."
        ]
    return [*_against_baseline(found, rows), *_against_linear(found)]


def _against_baseline(found: Assessment, rows: str) -> list[str]:
    baseline, verdict = found.baseline.phrase, found.verdicts[found.name]
    own, usual = found.own, found.accuracies[BASELINE]
    classes = found.data.schema.classes
    scored = (
        f"On {rows}, {found.name} has {'a Brier score' if classes else 'an error'} of "
        f"{rounded(own.loss)}, against {rounded(usual.loss)} for {baseline}"
        f"{': ' + skill_phrase(verdict, found.level) if np.isfinite(verdict.skill) else ''}."
    )
    if classes:
        scored += f" It misclassifies {own.error:.1%}, and the baseline {usual.error:.1%}."
    if verdict.has_skill:
        return [scored]
    if winners := [name for name, each in found.verdicts.items() if each.has_skill]:
        return [f"Only {listed(winners)} can be shown to beat {baseline}. {scored}"]
    return [
        f"{no_skill(verdict, baseline)} {scored}",
        *calendar_sentences(found.models[BASELINE].folds, usual, found.level),
    ]


def _against_linear(found: Assessment) -> list[str]:
    difference, own, linear = found.against(LINEAR), found.own, found.accuracies[LINEAR]
    if not np.isfinite(difference.se):
        return []
    comparison = (
        f"Its {loss_name(own.sample)} is {relative(own.loss, linear.loss)} the linear fit's"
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
