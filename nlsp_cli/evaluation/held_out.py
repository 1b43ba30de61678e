"""Each row's out-of-fold outputs and proper score, for any model and for the baseline."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from nlsp_cli.config.uncertainty import DistributionName
from nlsp_cli.core import Array
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.evaluation.baselines import Baseline, BaselineModel, outputs_of
from nlsp_cli.models.base import Fit, Fitted, Model
from nlsp_cli.models.calibration import (
    HasDistribution,
    HasProbabilities,
    fit_chances,
    fit_noise,
    support_of,
)
from nlsp_cli.models.out_of_fold import Trial, out_of_fold

__all__ = ["BaselineModel", "calibrated_scores", "outputs_and_score"]


def outputs_and_score(fitted: Fitted | Baseline, held: Sample) -> dict[str, Array]:
    """`score` is each row's CRPS or Brier score; NaN for a fit that gives only a prediction."""
    outputs, score = outputs_of(fitted, held), np.full(len(held), np.nan)
    if isinstance(fitted, Baseline):
        score = (
            _brier(outputs, held) if held.classes else fitted.distribution(held).crps(held.targets)
        )
    elif held.classes and isinstance(fitted, HasProbabilities):
        score = _brier(fitted.probabilities(held.inputs), held)
    elif not held.classes and isinstance(fitted, HasDistribution):
        score = fitted.distribution(held.inputs).crps(held.targets)
    return {"outputs": outputs, "score": score}


def calibrated_scores(
    outputs: Array, sample: Sample, folds: Array, distribution: DistributionName, seed: int
) -> Array:
    """Each row's CRPS or Brier score, for a model that gave only these out-of-fold outputs.

    The noise around them is learnt on the odd folds to score the even ones, and the other way
    round, so that it too is scored on rows that it has not seen. (N, K) -> (N,).
    """
    rows = replace(sample, inputs=np.hstack([outputs, sample.inputs]))
    trial = Trial(_Calibration(distribution), rows, folds % 2, (seed,))
    return out_of_fold([trial], _score_calibration)[0].values["score"]


@dataclass(frozen=True)
class _Calibration(Model):
    """Of a sample whose first inputs are some model's outputs."""

    distribution: DistributionName
    takes_weights: ClassVar[bool] = True

    def fit(self, sample: Sample, rng: np.random.Generator) -> Fit[Any]:
        outputs, inputs = np.hsplit(sample.inputs, [sample.classes or 1])
        rows = replace(sample, inputs=inputs)
        if sample.classes:
            return Fit(fit_chances(rows, outputs, rng), 0)
        noise: Any = (
            fit_noise(rows, outputs, rng, self.distribution),
            support_of(rows, self.distribution),
        )
        return Fit(noise, 0)


def _score_calibration(fitted: Any, held: Sample) -> dict[str, Array]:
    if held.classes:
        return {"score": _brier(fitted.probabilities(held.inputs[:, : held.classes]), held)}
    noise, support = fitted
    return {"score": support.confine(noise.distribution(held.inputs)).crps(held.targets)}


def _brier(probabilities: Array, held: Sample) -> Array:
    """Halved, as `scores.brier` is. (N, K) -> (N,)."""
    return np.asarray(((probabilities - held.encoded) ** 2).sum(axis=1) / 2)
