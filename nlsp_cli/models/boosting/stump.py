"""The decision stump: one threshold on one input. It is the usual member of a boosted vote."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.boosting import StumpFinder, Stumps
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.models.base import Fit, Model
from nlsp_cli.models.ensemble import Ensemble


@dataclass(frozen=True)
class Stump(Model):
    takes_weights: ClassVar[bool] = True

    def fit(self, sample: Sample, rng: np.random.Generator) -> Fit[Ensemble[Stumps]]:
        return self.reweighted(sample)(np.ones(len(sample)), rng)

    def reweighted(
        self, sample: Sample
    ) -> Callable[[Array, np.random.Generator], Fit[Ensemble[Stumps]]]:
        finder = StumpFinder(sample.inputs, sample.encoded)  # sorts the inputs once for all fits

        def fit_one(counts: Array, rng: np.random.Generator) -> Fit[Ensemble[Stumps]]:
            weights = counts * sample.counts
            return Fit(Ensemble(finder.best(weights / weights.sum()), np.ones(1)), 0)

        return fit_one

    def join(self, fitted: Sequence[Any]) -> Stumps:
        joined = {
            name: np.concatenate([getattr(each.members, name) for each in fitted])
            for name in ("column", "threshold", "below", "above")
        }
        return replace(fitted[0].members, **joined)
