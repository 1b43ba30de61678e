"""The evidence's weight penalty, beside the one that cross-validation finds."""

from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.splits import Curve
from nlsp_cli.evaluation.cross_validation import cross_validate, validation_curve
from nlsp_cli.models.base import Fitted, Model, Sample, decide, error
from nlsp_cli.models.bayesian import BayesianFit, fit_evidence
from nlsp_cli.models.bayesian.fitted import BayesianAmounts
from nlsp_cli.models.ensemble import Ensemble
from nlsp_cli.models.networks.trainer import NetworkFit, Trainer

PENALTIES = np.geomspace(1e-3, 1e3, 13)
FOLDS, STARTS = 5, 2
TOLERANCE = 1e-3  # a coarser one stops networks before a light penalty lets them overfit


@dataclass(frozen=True)
class PenaltyCheck:
    """Both penalties are on the hidden units, with the target standardised."""

    curve: Curve  # of the validation error at each of `PENALTIES`
    penalty: float
    validated: Fitted  # networks trained under that penalty
    test_error: float
    fits: int
    evidence_penalty: float
    evidence_test_error: float
    refitted: bool  # whether the evidence's side was fitted anew, to match the other

    @classmethod
    def of(
        cls, fit: BayesianFit, train: Sample, test: Sample, rng: np.random.Generator
    ) -> "PenaltyCheck":
        """Check networks that were fitted to `train`. The test errors are NaN without rows."""
        hidden, members = fit.trainer.architecture.hidden, len(fit.trained.weights)
        folds = train.folds(FOLDS, rng)
        models = {"grid": _EveryPenalty(hidden)}
        tried = cross_validate(models, train, folds, int(rng.integers(2**32)), _losses)["grid"]
        curve = validation_curve(tried.values["losses"], folds)
        penalty = float(PENALTIES[curve.best])
        validated = (
            Trainer(train, hidden).fit(members, rng, penalty=penalty, tolerance=TOLERANCE).model
        )

        # A penalty means the same on both sides only under the same likelihood and grouping.
        censored = isinstance(fit.model, BayesianAmounts)
        refitted = censored or fit.has_precisions or fit.trainer.problem.each_input
        rival = fit_evidence(train, hidden, members, rng) if refitted else fit
        penalties = rival.trained.penalty if refitted else fit.evidence.penalty
        return cls(
            curve,
            penalty,
            validated,
            error(validated, test),
            tried.networks + members,
            float(np.median(penalties[:, -1])),
            error(rival.model, test),
            refitted,
        )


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
