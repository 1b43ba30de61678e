"""What `timeavg` says of the gains that it measured."""

import math

from nlsp_cli.evaluation.baselines import Baseline
from nlsp_cli.evaluation.paired import LossDifference
from nlsp_cli.experiments.timeavg.averaging import Averaging, WindowGain
from nlsp_cli.outputs.result import NOTHING_BEATS

LINEAR_MODEL = "The chosen --model is linear, so it cannot show nonlinearity."


def stated(gain: LossDifference) -> str:
    """A gain in R² and its interval."""
    if math.isinf(gain.se):
        return f"{gain.mean:z.3f} (no interval: too few independent samples)"
    return f"{gain.mean:z.3f} ({gain.low:z.3f} to {gain.high:z.3f})"


def no_skill(baseline: Baseline) -> str:
    return f"{NOTHING_BEATS} the baseline, {baseline.phrase}, by more than chance could give."


def verdict(averaging: Averaging) -> list[str]:
    """The gains at the shortest and longest windows, what they show, and what the control adds."""
    first, last = averaging.windows[0], averaging.windows[-1]
    sentences = [] if averaging.has_skill else [no_skill(averaging.baseline)]
    gains = (
        f"Over {first.cut.phrase}, a nonlinear fit gains {stated(first.gain.on_linear)} in R² on "
        "a linear one"
    )
    if last is not first:
        gains += f"; over {last.cut.phrase}, {stated(last.gain.on_linear)}"
    sentences.append(f"{gains}: {_meaning(averaging)}.")
    if not averaging.can_curve:
        sentences.append(LINEAR_MODEL)
    if hollow := [
        window.cut.phrase
        for window in averaging.windows
        if window.gain.on_linear.better and not window.gain.on_baseline.better
    ]:
        sentences.append(
            f"The gain over {' and '.join(hollow)} does not count, as there the nonlinear fit does "
            "not clearly beat the baseline."
        )
    if averaging.verdict == "fades":
        sentences += _control(last, averaging.level)
    return sentences


def _meaning(averaging: Averaging) -> str:
    if averaging.verdict == "none":
        return "this record shows no nonlinearity"
    if len(averaging.windows) == 1:
        return "the relation is nonlinear"
    if averaging.verdict == "emerges":
        shortest = averaging.nonlinear[0].cut.phrase
        return f"nonlinearity shows only after averaging, first over {shortest}"
    if averaging.clearly_falls:
        return "less nonlinearity shows after averaging"
    if averaging.verdict == "fades":
        return "the nonlinearity no longer shows after averaging, though the fall could be chance"
    if averaging.counts(averaging.windows[-1]):
        return "the nonlinearity persists after averaging"
    return "no fall is shown, though the longest window alone does not prove nonlinearity"


def _control(window: WindowGain, level: float) -> list[str]:
    if not window.control or not window.control.varies:
        return []
    clear = window.control.gain_over(window.losses, level).better
    return [
        f"Unaveraged data thinned to the same {len(window.losses.linear):,} samples gain "
        f"{stated(window.control.gain(level).on_linear)}, so having fewer samples "
        + ("does not explain all of the fall." if clear else "may explain the fall.")
    ]
