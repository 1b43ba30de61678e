"""The first sentences of a model's answer: does it beat the baseline, and the linear fit?"""

import numpy as np

from nlsp_cli.errors import listed
from nlsp_cli.evaluation.assessment import BASELINE, LINEAR, Assessment
from nlsp_cli.evaluation.paired import FEWEST_UNITS
from nlsp_cli.outputs.assessment.skill_phrases import DRIFTING, seasonal_line, skill_phrase
from nlsp_cli.outputs.result import NOTHING_BEATS
from nlsp_cli.phrases import counted, relative, rounded

EXACT_R2 = 1 - 1e-12
# A skill this large that could still be chance says more of the rows than of the model.
LARGE_SKILL = 0.25


def verdict(found: Assessment) -> list[str]:
    test = found.data.test.sample
    if not len(test):
        return [
            f"No held-out rows were scored. The training error, {rounded(found.own.train_error)}, "
            "flatters the model."
        ]
    rows = counted(len(test), "held-out row")
    if test.groups is not None:
        rows += f" in {counted(test.unit_count, 'group')}"
    if not test.classes and min(found.own.test_r2, found.scores[LINEAR].test_r2) > EXACT_R2:
        return [f"On {rows}, {found.name} is exact, and so is the linear fit."]
    if test.classes and np.ptp(test.targets) == 0:
        only = found.data.schema.classes[test.targets[0]]
        return [
            f"The {rows} hold only the class {only}, so they cannot show whether {found.name} "
            "tells the classes apart. Hold out more rows, or cross-validate with compare."
        ]
    return [*_against_baseline(found, rows), *_absent_classes(found), *_against_linear(found)]


def _against_baseline(found: Assessment, rows: str) -> list[str]:
    baseline, advantage = found.baseline.phrase, found.advantage(found.name, BASELINE)
    test = found.data.test.sample
    scored = (
        f"On {rows}, {found.name} {_errs(found, found.name)}, against "
        f"{_amount(found, BASELINE)} for {baseline}"
    )
    pieces = "rows" if test.groups is None else "groups"
    too_few = f"Too few {pieces} are held out to tell whether anything beats {baseline}"
    if test.unit_count < FEWEST_UNITS:
        return [f"{too_few}. {scored}."]
    if np.isfinite(found.own.skill):
        scored += f": {skill_phrase(found.own.skill, advantage, found.level)}"
    if advantage.better:
        return [f"{scored}."]
    winners = [name for name in found.scores if found.advantage(name, BASELINE).better]
    if winners:
        return [f"Only {listed(winners)} can be shown to beat {baseline}. {scored}."]
    if found.own.skill > 0 and advantage.se == np.inf:
        return [f"{NOTHING_BEATS} {baseline} for certain, as {DRIFTING}. {scored}."]
    if found.own.skill > LARGE_SKILL:
        return [f"{too_few}. {scored}. compare scores every row, and so can tell more."]
    opening = f"{NOTHING_BEATS} {baseline}"
    if any(score.skill > 0 for score in found.scores.values()):
        opening += " by more than chance could give"
    sentences = [
        f"{opening}. {scored}.",
        *seasonal_line(found.seasonal_line, found.baseline, found.level),
    ]
    if found.has_better_probabilities:
        sentences.append(
            f"Its probabilities do beat the baseline's, with a Brier score of "
            f"{rounded(found.own.proper_score)} against "
            f"{rounded(found.scores[BASELINE].proper_score)}."
        )
    return sentences


def _against_linear(found: Assessment) -> list[str]:
    advantage = found.advantage(found.name, LINEAR)
    if not np.isfinite(advantage.se):
        return []
    own, linear = found.own, found.scores[LINEAR]
    if found.data.schema.classes:
        comparison = f"The linear fit {_errs(found, LINEAR)}"
    else:
        comparison = f"Its error is {relative(own.test_error, linear.test_error)} the linear fit's"
        if np.isfinite(own.test_r2):
            comparison += f" (R² {own.test_r2:.3f} against {linear.test_r2:.3f})"
    if (advantage.better or advantage.worse) and advantage.better != (
        own.test_error < linear.test_error
    ):
        return [f"{comparison}, but one wild row decides that."]
    if advantage.worse:
        return [f"{comparison}: the linear fit is better, by more than chance."]
    if not advantage.better:
        return [f"{comparison}: the difference could be chance."]
    if found.has_skill:
        return [f"{comparison}: {found.name} is better, by more than chance."]
    return [f"{comparison}, but that is no gain without skill over {found.baseline.phrase}."]


def _absent_classes(found: Assessment) -> list[str]:
    classes = found.data.schema.classes
    if not classes:
        return []
    held = np.bincount(found.data.test.sample.targets, minlength=len(classes))
    absent = [name for name, count in zip(classes, held) if not count]
    if not absent:
        return []
    return [f"No held-out row has the class {listed(absent)}, so these errors say nothing of it."]


def _amount(found: Assessment, name: str) -> str:
    error = found.scores[name].test_error
    return f"{error:.1%}" if found.data.schema.classes else rounded(error)


def _errs(found: Assessment, name: str) -> str:
    verb = "misclassifies" if found.data.schema.classes else "has an error of"
    return f"{verb} {_amount(found, name)}"
