"""AdaBoost on stumps or small networks, its rounds chosen on validation rows (notes, 8.7)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nlsp_cli import parallel
from nlsp_cli.core import Array
from nlsp_cli.core.boosting import StumpFinder, Stumps, reweight
from nlsp_cli.models.base import Fit, Sample, predict
from nlsp_cli.models.ensemble import Committee
from nlsp_cli.models.networks import Networks, Trainer

VALIDATION_SHARE = 0.2
PATIENCE, NO_PROGRESS = 5, "validation error stopped falling"
STUMP_ROUNDS, NETWORK_ROUNDS = 200, 20
# Boosted members chase a few heavy rows, and need a firmer hand than those of other ensembles.
MEMBER_PENALTY = 1.0


@dataclass
class Sequence:
    """Every round of one run of AdaBoost."""

    members: list[Stumps | Networks]
    say: list[float]
    losses: list[float]  # weighted
    row_weights: Array  # (N,), after the last round
    stop_reason: str
    voting: bool

    def committee(self, rounds: int | None = None) -> Committee[Stumps | Networks]:
        """The first `rounds` members, or all of them."""
        first: Any = self.members[0]
        stacked = ("weights",) if isinstance(first, Networks) else tuple(vars(first))
        joined = {
            name: np.concatenate([getattr(member, name) for member in self.members[:rounds]])
            for name in stacked
        }
        return Committee(replace(first, **joined), np.array(self.say[:rounds]), self.voting)


@dataclass(frozen=True)
class BoostingFit(Fit[Committee[Stumps | Networks]]):
    sequence: Sequence
    validation_errors: Array  # one for each round of the sequence; NaN where unknown


def boost(
    sample: Sample,
    hidden: int | None,
    rounds: int,
    learning_rate: float,
    rng: np.random.Generator,
    watched: Sample | None = None,
) -> Sequence:
    """Run AdaBoost on networks of `hidden` units, or on stumps for None.

    With `watched` rows, give up once some rounds in a row have not lowered the error on them.
    """
    fit_member = _learner(sample, hidden, rng)
    run = Sequence(
        [], [], [], np.full(len(sample), 1 / len(sample)), "round limit", bool(sample.classes)
    )
    for _ in parallel.counting(rounds, "Boosting"):
        member = fit_member(run.row_weights)
        misses = np.sqrt(sample.losses(predict(Committee(member, np.ones(1)), sample.inputs)))
        outcome = reweight(
            run.row_weights, misses / (misses.max() or 1), sample.classes or 2, learning_rate
        )
        useless = outcome.say < 1e-12
        if not (useless and run.members):  # even a useless first member must stand as the model
            run.members.append(member)
            run.say.append(1.0 if useless else outcome.say)
            run.losses.append(outcome.loss)
            run.row_weights = outcome.row_weights
        if useless or outcome.loss == 0:
            return replace(run, stop_reason="no better than chance" if useless else "perfect fit")
        if watched and run.committee().errors(watched)[1].argmin() < len(run.say) - PATIENCE:
            return replace(run, stop_reason=NO_PROGRESS)
    return run


def _learner(
    sample: Sample, hidden: int | None, rng: np.random.Generator
) -> Callable[[Array], Stumps | Networks]:
    """From row weights that sum to 1, to a member."""
    if hidden is None:
        return StumpFinder(sample.inputs, sample.encoded).best
    trainer = Trainer(sample, hidden)
    return lambda shares: (
        trainer.fit(
            1, rng, row_weights=len(sample) * shares[None], penalty=MEMBER_PENALTY
        ).model.members
    )


def fit_boosting(
    sample: Sample,
    hidden: int | None,
    rng: np.random.Generator,
    rounds: int | None = None,
    learning_rate: float = 1.0,
    only_kept: bool = False,
) -> BoostingFit:
    """Choose the rounds on a fifth of the rows, then keep that many of a run on all of them.

    That run goes on as far as the first did, to show its hard rows, unless `only_kept`.
    """
    most = rounds or (NETWORK_ROUNDS if hidden else STUMP_ROUNDS)
    held = sample.hold_out(VALIDATION_SHARE, rng)
    validation = sample[held]
    trial = boost(
        sample[~held],
        hidden,
        most,
        learning_rate,
        rng,
        validation if hidden and not rounds else None,
    )
    errors = trial.committee().errors(validation)[1]
    gave_up = trial.stop_reason == NO_PROGRESS
    length = _last_least(errors) if only_kept else len(errors) if gave_up else most
    final = boost(sample, hidden, length, learning_rate, rng)
    if gave_up and len(final.say) == length:
        final.stop_reason = NO_PROGRESS
    errors = errors[: len(final.say)]
    networks = len(trial.say) + len(final.say) if hidden else 0
    padded = np.pad(errors, (0, len(final.say) - len(errors)), constant_values=np.nan)
    return BoostingFit(final.committee(_last_least(errors)), networks, final, padded)


def _last_least(errors: Array) -> int:
    """Shares misclassified tie often, and among equals more rounds mean wider margins."""
    return len(errors) - int(np.argmin(errors[::-1]))
