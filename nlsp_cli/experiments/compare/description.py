"""The tables, sentences and figure of a comparison of models."""

from typing import Any

import numpy as np

from nlsp_cli.errors import listed
from nlsp_cli.evaluation.assessment import BASELINE, LINEAR
from nlsp_cli.evaluation.baselines import skill
from nlsp_cli.evaluation.cross_validation import fold_means, validation_curve
from nlsp_cli.evaluation.paired import FEWEST_UNITS
from nlsp_cli.experiments.compare.comparison import Comparison
from nlsp_cli.models.base import decide, r_squared
from nlsp_cli.outputs.assessment.skill_phrases import DRIFTING, seasonal_line, skill_phrase
from nlsp_cli.outputs.plots import Estimates, Figure, Plot, Rule
from nlsp_cli.outputs.result import NOTHING_BEATS, Columns, table_of
from nlsp_cli.phrases import counted, relative, rounded

ROUNDING = 1e-12  # as a share of the baseline's error


def error_table(found: Comparison) -> Columns:
    return table_of([_row(found, name) for name in found.tried])


def _row(found: Comparison, name: str) -> dict[str, Any]:
    sample, error = found.sample, found.error(name)
    se = found.advantage(name, LINEAR).se
    return {
        "model": name,
        "test_error": error,
        "test_se": _fold_se(found, name),
        "test_r2": None if sample.classes else r_squared(error, sample.targets),
        "difference": error - found.error(LINEAR),
        "difference_se": se if np.isfinite(se) else np.nan,
        "skill": skill(error, found.error(BASELINE)),
        "brier" if sample.classes else "crps": float(found.proper_scores[name].mean()),
    }


def _fold_se(found: Comparison, name: str) -> float:
    return float(validation_curve(found.losses[name][:, None], found.folds).se[0])


def fold_table(found: Comparison) -> Columns:
    sizes = np.unique(found.folds, return_counts=True)[1]
    errors = {name: fold_means(losses, found.folds) for name, losses in found.losses.items()}
    return {"fold": np.arange(1, len(sizes) + 1), "rows": sizes, **errors}


def sentences(found: Comparison, classes: tuple[str, ...]) -> list[str]:
    """Whether anything beats the baseline, which is best, and whether nonlinearity pays."""
    return [
        _winner(found),
        *(
            []
            if found.has_skill
            else seasonal_line(found.seasonal_line, found.baseline, found.level)
        ),
        _worth(found),
        *_ties(found),
        *_classes(found, classes),
        *_estimators(found),
    ]


def _winner(found: Comparison) -> str:
    best, baseline = found.best_of(found.models), found.baseline.phrase
    kind = "contiguous" if found.sample.ordered else "random"
    folds = f"{len(np.unique(found.folds))} {kind} folds"
    if found.sample.groups is not None:
        folds += f" of {counted(found.sample.unit_count, 'whole group')}"
    error, to_beat = _amount(found, found.error(best)), _amount(found, found.error(BASELINE))
    advantage = found.paired_test.skill(found.losses[best], found.losses[BASELINE], found.level)
    if not found.has_skill:
        opening = f"{NOTHING_BEATS} the baseline, {baseline}"
        ahead = found.error(best) < found.error(BASELINE)
        if found.sample.unit_count < FEWEST_UNITS:
            opening = f"There are too few groups to tell whether anything beats {baseline}"
        elif ahead and advantage.se == np.inf:
            opening += f", for certain, as {DRIFTING}"
        elif ahead:
            opening += ", by more than chance could give"
        return (
            f"{opening}. Over {folds} its error is {to_beat}, and that of the best model, {best}, "
            f"is {error}."
        )
    return (
        f"Over {folds}, {best} has the least error: {error} ± "
        f"{_amount(found, _fold_se(found, best))}, against {to_beat} for {baseline}. That is "
        f"{skill_phrase(skill(found.error(best), found.error(BASELINE)), advantage, found.level)}."
    )


def _worth(found: Comparison) -> str:
    nonlinear, linear = found.best_nonlinear, found.best_linear
    if nonlinear is None:
        return "No nonlinear model of nlsp's was tried."
    if found.error(linear) <= ROUNDING * found.error(BASELINE):
        return f"A nonlinear model is not worth it here: {linear} makes no error."
    opening = {"yes": "worth it", "unclear": "not clearly worth it", "no": "not worth it"}
    sentence = (
        f"A nonlinear model is {opening[found.worth_it]} here: {_against(found, nonlinear, linear)}"
    )
    if found.worth_it != "yes" and found.advantage(nonlinear, linear).better:
        sentence += f", but it does not clearly beat {found.baseline.phrase}"
    return sentence + "."


def _against(found: Comparison, name: str, rival: str) -> str:
    text = (
        f"the error of {name} is {relative(found.error(name), found.error(rival))} that of {rival}"
    )
    advantage = found.advantage(name, rival)
    if not np.isfinite(advantage.se):
        return text
    low, high = (rounded(0.0 - end) for end in (advantage.high, advantage.low))
    return f"{text} ({_level(found)} interval of the difference: {low} to {high})"


def _ties(found: Comparison) -> list[str]:
    best = found.best_of(found.models)
    tied = [n for n in found.models if n != best and not found.advantage(best, n).better]
    if not (tied and found.has_skill):
        return []
    return [f"The lead of {best} over {listed(tied, 12)} could be chance."]


def _classes(found: Comparison, classes: tuple[str, ...]) -> list[str]:
    """What the share misclassified hides when a class is rare."""
    if not classes:
        return []
    best, said = found.best_of(found.models), []
    predicted = set(decide(found.tried[best].outputs).tolist())
    if missed := [name for number, name in enumerate(classes) if number not in predicted]:
        said.append(f"No row is given the class {listed(missed)} by {best}.")
    scores = found.proper_scores
    sharpest = min(found.models, key=lambda name: scores[name].mean())
    better = found.paired_test.test(scores[sharpest], scores[BASELINE], found.level).better
    if better and not found.has_skill:
        said.append(
            f"The probabilities of {sharpest} do beat the baseline's, with a Brier score of "
            f"{rounded(scores[sharpest].mean())} against {rounded(scores[BASELINE].mean())}."
        )
    return said


def _estimators(found: Comparison) -> list[str]:
    rival, said = found.best_of(found.built_in), []
    own = [name for name in found.models if name not in found.built_in]
    for name in own:
        advantage = found.advantage(name, rival)
        standing = "cannot be told from"
        if advantage.better or advantage.worse:
            standing = "beats" if advantage.better else "loses to"
        said.append(f"Your {name} {standing} nlsp's best model: {_against(found, name, rival)}.")
    return said


def _amount(found: Comparison, error: float) -> str:
    return f"{error:.1%}" if found.sample.classes else rounded(error)


def _level(found: Comparison) -> str:
    return f"{100 * found.level:g}%"


def error_figure(found: Comparison, unit: str) -> Figure:
    names, rival = found.models, found.best_linear
    error, se = np.array([(found.error(name), _fold_se(found, name)) for name in names]).T
    paired = [found.advantage(name, rival) for name in names]
    difference, high, low = -np.array([each.shown for each in paired]).T
    baseline = Rule(f"Baseline: {found.baseline.phrase}", x=found.error(BASELINE))
    return Figure(
        [
            Plot(
                "Error ± 1 standard error",
                unit,
                "Model",
                [Estimates(names, error, error - se, error + se), baseline],
            ),
            Plot(
                f"Paired with {rival}, {_level(found)} interval",
                "Difference in error; below 0 is better",
                "Model",
                [Estimates(names, difference, low, high), Rule(x=0, colour="grey", dash="solid")],
            ),
        ],
        "Each model's error on rows that it was not fitted to; one with skill lies to the left of "
        f"the baseline. The second panel pairs each with {rival}, the best linear model, on the "
        "same rows: an interval wholly below 0 is a real gain on it.",
    )
