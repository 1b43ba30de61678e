"""Models and the baseline on the same folds, and what the paired test says of them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from nlsp_cli.config.uncertainty import DistributionName
from nlsp_cli.core import Array
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.evaluation.assessment import BASELINE
from nlsp_cli.evaluation.baselines import Baseline, fit_baseline, seasonal_line_losses
from nlsp_cli.evaluation.cross_validation import cross_validate
from nlsp_cli.evaluation.held_out import BaselineModel, calibrated_scores, outputs_and_score
from nlsp_cli.evaluation.paired import LossDifference, PairedTest
from nlsp_cli.models.base import Model, decide
from nlsp_cli.models.out_of_fold import OutOfFold
from nlsp_cli.models.registry import MODELS

# An unproven gain smaller than this share of the linear error is not worth more data to settle.
WORTH_SETTLING = 0.02


@dataclass(frozen=True)
class Comparison:
    sample: Sample
    folds: Array  # (N,)
    tried: dict[str, OutOfFold]  # the baseline last
    proper_scores: dict[str, Array]  # each (N,): CRPS, or Brier for classes
    baseline: Baseline  # of all the rows, to name it by; each fold is scored with its own
    level: float

    @classmethod
    def of(
        cls,
        models: Mapping[str, Model],
        sample: Sample,
        folds: Array,
        seed: int,
        level: float,
        distribution: DistributionName = "auto",
    ) -> "Comparison":
        """Cross-validate the models and the baseline. Names outside the registry are the user's."""
        entrants = {**models, BASELINE: BaselineModel()}
        tried = cross_validate(entrants, sample, folds, seed, outputs_and_score)
        scores = {
            name: calibrated_scores(each.outputs, sample, folds, distribution, seed)
            if np.isnan(each.values["score"]).any()
            else each.values["score"]
            for name, each in tried.items()
        }
        return cls(sample, folds, tried, scores, fit_baseline(sample), level)

    @cached_property
    def losses(self) -> dict[str, Array]:
        return {name: self.sample.losses(decide(each.outputs)) for name, each in self.tried.items()}

    @cached_property
    def paired_test(self) -> PairedTest:
        return PairedTest.of(self.sample)

    @property
    def models(self) -> list[str]:
        return [name for name in self.tried if name != BASELINE]

    @property
    def built_in(self) -> list[str]:
        return [name for name in self.models if name in MODELS]

    def error(self, name: str) -> float:
        return float(self.losses[name].mean())

    def best_of(self, names: Collection[str]) -> str:
        """The one with the least error. Of equals, the first, which is the simpler."""
        return min(names, key=self.error)

    def advantage(self, name: str, rival: str, tests: int = 1) -> LossDifference:
        return self.paired_test.test(self.losses[name], self.losses[rival], self.level, tests)

    def beats_baseline(self, name: str) -> bool:
        return self.advantage(name, BASELINE).better

    @property
    def has_skill(self) -> bool:
        """Whether one of the two finalists, or the user's best estimator, beats the baseline."""
        finalists = {self.best_of(self.models), self.best_linear, self.best_nonlinear}
        return any(self.beats_baseline(name) for name in finalists if name)

    @property
    def seasonal_line(self) -> LossDifference:
        """The skill of a line that is given the baseline's season and trend too."""
        losses = self.losses[BASELINE].copy()
        for fold in np.unique(self.folds) if self.baseline.terms else ():
            held = self.folds == fold
            rows = self.sample.filled_without(held)
            losses[held] = seasonal_line_losses(fit_baseline(rows[~held]), rows[held])
        return self.paired_test.skill(losses, self.losses[BASELINE], self.level)

    @property
    def best_linear(self) -> str:
        return self.best_of([name for name in self.built_in if MODELS[name].linear])

    @property
    def best_nonlinear(self) -> str | None:
        names = [name for name in self.built_in if not MODELS[name].linear]
        return self.best_of(names) if names else None

    @property
    def worth_it(self) -> Literal["yes", "no", "unclear", "not tested"]:
        """The best nonlinear model against the best linear one."""
        if self.best_nonlinear is None:
            return "not tested"
        finalists = (self.best_nonlinear, self.best_linear, BASELINE)
        nonlinear, linear, baseline = (self.losses[name] for name in finalists)
        gain = self.paired_test.gain(nonlinear, linear, baseline, self.level)
        if gain.counts:
            return "yes"
        sizeable = gain.on_linear.mean > WORTH_SETTLING * linear.mean()
        return "unclear" if sizeable and self.has_skill else "no"
