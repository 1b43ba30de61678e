"""The gain of a nonlinear fit at each averaging window, and what becomes of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.time.windowed import Windowed
from nlsp_cli.evaluation.gain import FEWEST_SAMPLES, Gain, GainParams, measure_gains
from nlsp_cli.models.base import Model
from nlsp_cli.phrases import joined

# By definition, a gain that no longer counts has faded only if it is down to this share of the
# first. Otherwise it is just as likely to be there still, and the samples too few to show it.
FADED_SHARE = 0.5


@dataclass(frozen=True)
class Averaging:
    """The lists have an entry for each window, the shortest first."""

    cuts: list[Windowed]
    gains: list[Gain]
    controls: list[Gain]  # on as many unaveraged rows; empty if they were not measured
    model: Model

    @classmethod
    def of(
        cls, cuts: list[Windowed], model: Model, params: GainParams, controls: bool
    ) -> "Averaging":
        """Cross-validate on each cut's means, and with `controls` on its thinned rows too."""

        def measure(cut: Windowed) -> list[Gain]:
            def samples_of(values: Array) -> list[Sample]:
                thinned = cut.thinned(values) if controls and cut.length > 1 else []
                return [cut.reduced(values), *thinned]

            return measure_gains(cut, samples_of, model, params)

        found = [measure(cut) for cut in cuts]
        pooled = [Gain.pooled(each[1:] or each) for each in found if controls]
        return cls(cuts, [each[0] for each in found], pooled, model)

    @cached_property
    def nonlinear(self) -> list[bool]:
        """Whether each gain counts, allowing for their number."""
        return [gain.counts(len(self.gains)) for gain in self.gains]

    @property
    def clearly_falls(self) -> bool:
        """Whether the longest window's gain is below the shortest's by more than their errors.

        The two are taken as independent. They come from one record, so that errs on the safe side.
        """
        first, last = self.gains[0].on_linear(), self.gains[-1].on_linear()
        return bool(
            first.mean - last.mean > np.hypot(first.mean - first.low, last.high - last.mean)
        )

    @cached_property
    def verdict(self) -> Literal["none", "fades", "persists", "emerges"]:
        if not self.nonlinear[0]:
            return "emerges" if any(self.nonlinear) else "none"
        shrunk = self.gains[-1].on_linear().mean < FADED_SHARE * self.gains[0].on_linear().mean
        return "fades" if self.clearly_falls or (shrunk and not self.nonlinear[-1]) else "persists"


def shortage(cut: Windowed, shorter: str) -> str:
    """What to say of a cut that has too few windows to measure a gain on."""
    remedies = [shorter, "a longer record"]
    remedies += ["a lower --min-coverage"] if len(cut.kept) > FEWEST_SAMPLES else []
    remedies += ["--gaps fill"] if cut.relation.fillable else []
    return (
        f"testing for nonlinearity needs {FEWEST_SAMPLES} complete periods, and the record has "
        f"{len(cut):,}. Use {joined(remedies, ' or ')}"
    )
