"""The gain of a nonlinear fit at each averaging window, and what becomes of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.time.windowed import Windowed
from nlsp_cli.evaluation.baselines import Baseline, fit_baseline
from nlsp_cli.evaluation.gain import GainParams, Losses, any_skill, measure_losses
from nlsp_cli.evaluation.paired import Gain
from nlsp_cli.models.base import Model

# A gain that no longer counts has faded only if it is also down to this share of the first.
# Otherwise it is just as likely to be there still, and the samples too few to show it.
FADED_SHARE = 0.5


@dataclass(frozen=True)
class WindowGain:
    cut: Windowed
    losses: Losses
    gain: Gain
    control: Losses | None  # on as many unaveraged samples


@dataclass(frozen=True)
class Averaging:
    windows: list[WindowGain]  # the shortest first
    baseline: Baseline  # of the shortest window
    level: float
    can_curve: bool  # False if the model that stands for the nonlinear fit is itself linear

    @cached_property
    def nonlinear(self) -> list[WindowGain]:
        """The windows whose gain counts. Those between the ends allow for their number."""
        tests = len(self.windows)
        return [
            window
            for place, window in enumerate(self.windows)
            if self.can_curve
            and window.gain.counts
            and (place in (0, tests - 1) or window.losses.gain(self.level, tests).counts)
        ]

    def counts(self, window: WindowGain) -> bool:
        return any(window is each for each in self.nonlinear)

    @property
    def has_skill(self) -> bool:
        """Whether any fit beats the baseline at any window."""
        return bool(self.nonlinear) or any_skill([w.losses for w in self.windows], self.level)

    @property
    def clearly_falls(self) -> bool:
        """Whether the longest window's gain is below the shortest's by more than their errors.

        The two are taken as independent. They come from one record, so that errs on the safe side.
        """
        first, last = self.windows[0].gain.on_linear, self.windows[-1].gain.on_linear
        reach = np.hypot(first.mean - first.low, last.high - last.mean)
        return bool(first.mean - last.mean > reach)

    @property
    def verdict(self) -> Literal["none", "fades", "persists", "emerges"]:
        first, last = self.windows[0], self.windows[-1]
        if not self.counts(first):
            return "emerges" if self.nonlinear else "none"
        shrunk = last.gain.on_linear.mean < FADED_SHARE * first.gain.on_linear.mean
        return "fades" if self.clearly_falls or (shrunk and not self.counts(last)) else "persists"


def measure_averaging(
    cuts: list[Windowed], cycle: Array | None, model: Model, params: GainParams, controls: bool
) -> Averaging:
    """Cross-validate on each cut's means, and with `controls` on its thinned rows too.

    cycle: (T, B) terms of a seasonal cycle to remove, or None.
    """
    means = [cut.means(cycle) for cut in cuts]
    thinned = [cut.thinned(cycle) if controls and cut.length > 1 else [] for cut in cuts]
    studies = means + [study for starts in thinned for study in starts]
    found = iter(measure_losses(studies, model, params.folds, params.seed))
    windows = []
    for cut, starts, losses in zip(cuts, thinned, [next(found) for _ in cuts]):
        control = Losses.averaged([next(found) for _ in starts] or [losses]) if controls else None
        windows.append(WindowGain(cut, losses, losses.gain(params.level), control))
    return Averaging(
        windows, fit_baseline(means[0].whole()), params.level, not params.model_is_linear
    )
