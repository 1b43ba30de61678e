"""How a skill over the baseline is put into words, for one model or for a comparison."""

import numpy as np

from nlsp_cli.evaluation.baselines import Baseline
from nlsp_cli.evaluation.paired import LossDifference
from nlsp_cli.phrases import rounded

DRIFTING = "the errors drift too slowly for a record of this length"
SHOWN = 0.005  # the least difference that two decimals show


def skill_phrase(skill: float, tested: LossDifference, level: float) -> str:
    """`a skill of 0.70 (95% interval 0.64 to 0.74)`.

    tested: the paired test's view of that skill, in which a wild row is cut down.
    """
    phrase = f"a skill of {_figure(skill)}"
    if not 0 < tested.se < np.inf:
        return phrase
    if abs(tested.mean - skill) > SHOWN:
        phrase += f", or {_figure(tested.mean)} with one wild row cut down"
    high = min(tested.high, 1)  # no model has a skill above 1, whatever the scatter
    return f"{phrase} ({100 * level:g}% interval {_figure(tested.low)} to {_figure(high)})"


def seasonal_line(found: LossDifference, baseline: Baseline, level: float) -> list[str]:
    """A sentence, if the predictors add to a climatology that the models lose to."""
    if not found.better:
        return []
    columns = "a column that counts the time"
    if baseline.terms and baseline.terms.seasonal:
        columns = "columns for the time, such as the sine and cosine of the day of the year"
    return [
        f"The predictors do add to {baseline.phrase}, which no model is given: a line that has "
        f"both reaches {skill_phrase(found.mean, found, level)}. To give it to the models, add "
        f"{columns}."
    ]


def _figure(skill: float) -> str:
    return f"{skill:z.2f}" if skill > -10 else rounded(skill)
