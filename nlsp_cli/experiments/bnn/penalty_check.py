"""The evidence's weight penalty, beside the one that cross-validation finds."""

from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.splits import Curve
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.table.dataset import Dataset
from nlsp_cli.evaluation.accuracy import Accuracy
from nlsp_cli.evaluation.cross_validation import ModelFits, validation_curve
from nlsp_cli.models.base import Fit, Fitted, Model, decide
from nlsp_cli.models.bayesian import BayesianEnsemble, BayesianFit
from nlsp_cli.models.ensemble import Ensemble
from nlsp_cli.models.networks.trainer import NetworkFit, Trainer
from nlsp_cli.models.out_of_fold import Trial, out_of_fold

PENALTIES = np.geomspace(1e-3, 1e3, 13)
FOLDS, STARTS = 5, 2
TOLERANCE = 1e-3  # a coarser one stops networks before a light penalty lets them overfit


@dataclass(frozen=True)
class PenaltyChoice(Fit[Fitted]):
    """Networks trained under the penalty of least validation error."""

    curve: Curve  # of that error at each of `PENALTIES`
    penalty: float


@dataclass(frozen=True)
class ValidatedPenalty(Model):
    hidden: int
    members: int

    def fit(self, sample: Sample, rng: np.random.Generator) -> PenaltyChoice:
        folds, seed = sample.folds(FOLDS, rng), (int(rng.integers(2**32)),)
        trial = Trial(_EveryPenalty(self.hidden), sample.filled_without, folds, seed)
        (tried,) = out_of_fold([trial], _losses)
        curve = validation_curve(tried.values["losses"], folds)
        penalty = float(PENALTIES[curve.best])
        fit = Trainer(sample, self.hidden).fit(
            self.members, rng, penalty=penalty, tolerance=TOLERANCE
        )
        return PenaltyChoice(fit.model, tried.networks + self.members, curve, penalty)


@dataclass(frozen=True)
class PenaltyCheck:
    """Both penalties are on the hidden units, with the target standardised."""

    validated: ModelFits
    test_error: float  # NaN without held-out rows, as is the next
    evidence_test_error: float
    evidence_penalty: float
    refitted: bool  # whether the evidence's side was fitted anew, to match the other

    @classmethod
    def of(cls, fit: BayesianFit, tested: ModelFits, data: Dataset, seed: int) -> "PenaltyCheck":
        """Check the networks that the evidence chose: their fit to all rows, and their test."""
        hidden, members = fit.trainer.architecture.hidden, len(fit.trained.weights)
        validated = ModelFits.of(ValidatedPenalty(hidden, members), data, seed)
        # A penalty means the same on both sides only under the same likelihood and grouping.
        refitted = fit.has_precisions or fit.trainer.problem.each_input
        if refitted:
            tested = ModelFits.of(BayesianEnsemble(hidden, members, None), data, seed)
        penalties = tested.fit.trained.penalty if refitted else fit.evidence.penalty
        own, evidences = (
            Accuracy.of(each.folds, data.test.sample).error if data.has_test else np.nan
            for each in (validated, tested)
        )
        return cls(validated, own, evidences, float(np.median(penalties[:, -1])), refitted)

    @property
    def choice(self) -> PenaltyChoice:
        return self.validated.fit


@dataclass(frozen=True)
class _EveryPenalty(Model):
    """Networks from a few starts under each penalty, as the members of one fit."""

    hidden: int
    takes_weights: ClassVar[bool] = True

    def fit(self, sample: Sample, rng: np.random.Generator) -> NetworkFit:
        penalties = PENALTIES.repeat(STARTS)
        return Trainer(sample, self.hidden).fit(
            len(penalties), rng, penalty=penalties, tolerance=TOLERANCE
        )


def _losses(fitted: Fitted, held: Sample) -> dict[str, Array]:
    """Each row's loss under each penalty, averaged over the starts. -> (N, penalties)."""
    networks = cast(Ensemble, fitted)
    blocks = [held[block] for block in networks.blocks(len(held))]
    losses = np.hstack([rows.losses(decide(networks.ballots(rows.inputs))) for rows in blocks])
    return {"losses": losses.reshape(len(PENALTIES), STARTS, -1).mean(axis=1).T}
