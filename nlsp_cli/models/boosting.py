"""AdaBoost on stumps or small networks, its rounds chosen on validation rows (notes, 8.7)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nlsp_cli import parallel
from nlsp_cli.core import Array
from nlsp_cli.core.boosting import StumpFinder, Stumps, reweight
from nlsp_cli.models.base import Fit, Sample, predict
from nlsp_cli.models.committee import Committee
from nlsp_cli.models.networks import Networks, Trainer

VALIDATION_SHARE = 0.2
STUMP_ROUNDS, NETWORK_ROUNDS = 200, 20
# Boosted members chase a few heavy rows, and need a firmer hand than those of other ensembles.
MEMBER_PENALTY = 1.0


@dataclass(frozen=True)
class Sequence:
    """Every round of one run of AdaBoost."""

    members: list[Stumps] | list[Networks]
    say: Array  # (M,)
    losses: Array  # (M,), weighted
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
        return Committee(replace(first, **joined), self.say[:rounds], self.voting)


@dataclass(frozen=True)
class BoostingFit(Fit[Committee[Stumps | Networks]]):
    sequence: Sequence
    validation_errors: Array  # one for each round of the sequence; NaN where unknown


def boost(
    sample: Sample, hidden: int | None, rounds: int, learning_rate: float, rng: np.random.Generator
) -> Sequence:
    """Run AdaBoost on networks of `hidden` units, or on stumps for None."""
    learner = Trainer(sample, hidden) if hidden else StumpFinder(sample.inputs, sample.encoded)
    row_weights = np.full(len(sample), 1 / len(sample))
    members: list = []
    says, losses, reason = [], [], "round limit"
    for _ in range(rounds):
        member: Stumps | Networks
        if isinstance(learner, Trainer):
            counts = len(sample) * row_weights[None]
            member = learner.fit(1, rng, row_weights=counts, penalty=MEMBER_PENALTY).model.members
        else:
            member = learner.best(row_weights)
        misses = np.sqrt(sample.losses(predict(Committee(member, np.ones(1)), sample.inputs)))
        outcome = reweight(
            row_weights, misses / (misses.max() or 1), sample.classes or 2, learning_rate
        )
        useless = outcome.say < 1e-12
        if not (useless and members):
            members.append(member)
            says.append(1.0 if useless else outcome.say)
            losses.append(outcome.loss)
            row_weights = outcome.row_weights
        if useless or outcome.loss == 0:
            reason = "no better than chance" if useless else "perfect fit"
            break
    return Sequence(
        members, np.array(says), np.array(losses), row_weights, reason, bool(sample.classes)
    )


def fit_boosting(
    sample: Sample,
    hidden: int | None,
    rng: np.random.Generator,
    rounds: int | None = None,
    learning_rate: float = 1.0,
) -> BoostingFit:
    """Choose the rounds on a fifth of the rows, then keep that many of a run on all of them."""
    most = rounds or (NETWORK_ROUNDS if hidden else STUMP_ROUNDS)
    held = sample.hold_out(VALIDATION_SHARE, rng)
    trial, final = parallel.each(
        lambda job: boost(job[0], hidden, most, learning_rate, job[1]),
        list(zip([sample[~held], sample], rng.spawn(2))),
        "Boosting",
    )
    errors = trial.committee().errors(sample[held])[1][: len(final.say)]
    # Shares misclassified tie often, and among equals more rounds mean wider margins.
    chosen = len(errors) - int(np.argmin(errors[::-1]))
    networks = len(trial.say) + len(final.say) if hidden else 0
    padded = np.pad(errors, (0, len(final.say) - len(errors)), constant_values=np.nan)
    return BoostingFit(final.committee(chosen), networks, final, padded)
