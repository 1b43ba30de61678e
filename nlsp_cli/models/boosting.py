"""AdaBoost on stumps or small networks, its rounds chosen on validation rows (notes, 8.7)."""

from dataclasses import dataclass, replace

import numpy as np

from nlsp_cli import parallel
from nlsp_cli.core import Array
from nlsp_cli.core.boosting import reweight
from nlsp_cli.models.base import Fit, Fitted, Members, Model, Sample, decide
from nlsp_cli.models.ensemble import Ensemble
from nlsp_cli.models.networks import NetworkEnsemble
from nlsp_cli.models.stump import Stump

VALIDATION_SHARE = 0.2
PATIENCE, NO_PROGRESS = 5, "validation error stopped falling"
STUMP_ROUNDS, NETWORK_ROUNDS = 200, 20
# Boosted members chase a few heavy rows, and need a firmer hand than those of other ensembles.
MEMBER_PENALTY = 1.0
WEAK_HIDDEN = 4


@dataclass
class Rounds:
    """Every round of one run of AdaBoost."""

    member: Model
    members: list[Fitted]
    say: list[float]
    losses: list[float]  # weighted
    row_weights: Array  # (N,), after the last round
    stop_reason: str
    voting: bool
    networks: int = 0

    def committee(self, rounds: int | None = None) -> Ensemble[Members]:
        """The first `rounds` members, or all of them."""
        members = self.member.join(self.members[:rounds])
        return Ensemble(members, np.array(self.say[:rounds]), self.voting)


@dataclass(frozen=True)
class BoostingFit(Fit[Ensemble[Members]]):
    sequence: Rounds
    validation_errors: Array  # one for each round of the sequence; NaN where unknown


def boost(
    sample: Sample,
    member: Model,
    rounds: int,
    learning_rate: float,
    rng: np.random.Generator,
    watched: Sample | None = None,
) -> Rounds:
    """Run AdaBoost on any model.

    With `watched` rows, give up once some rounds in a row have not lowered the error on them.
    """
    fit_member = member.reweighted(sample)
    run = Rounds(
        member,
        [],
        [],
        [],
        np.full(len(sample), 1 / len(sample)),
        "round limit",
        bool(sample.classes),
    )
    for _ in parallel.counting(rounds, "Boosting"):
        fit = fit_member(len(sample) * run.row_weights, rng)
        run.networks += fit.networks
        misses = np.sqrt(sample.losses(decide(fit.model.outputs(sample.inputs))))
        outcome = reweight(
            run.row_weights, misses / (misses.max() or 1), sample.classes or 2, learning_rate
        )
        useless = outcome.say < 1e-12
        if not (useless and run.members):  # even a useless first member must stand as the model
            run.members.append(fit.model)
            run.say.append(1.0 if useless else outcome.say)
            run.losses.append(outcome.loss)
            run.row_weights = outcome.row_weights
        if useless or outcome.loss == 0:
            return replace(run, stop_reason="no better than chance" if useless else "perfect fit")
        if watched and run.committee().errors(watched)[1].argmin() < len(run.say) - PATIENCE:
            return replace(run, stop_reason=NO_PROGRESS)
    return run


@dataclass(frozen=True)
class Boosting(Model):
    """Choose the rounds on a fifth of the rows, then keep that many of a run on all of them.

    member: any model. By default a stump for classes, and for values a small network.
    hidden: that network's units, of which it uses at most four, as boosting wants weak members.
    only_kept: end the second run at the rounds kept. Otherwise it goes as far as the first did.
    """

    member: Model | None = None
    hidden: int = WEAK_HIDDEN
    rounds: int | None = None
    learning_rate: float = 1.0
    only_kept: bool = True

    def fit(self, sample: Sample, rng: np.random.Generator) -> BoostingFit:
        sample = sample.checked()
        usual = Stump() if sample.classes else weak_network(min(self.hidden, WEAK_HIDDEN))
        member = self.member or usual
        stumps = isinstance(member, Stump)
        most = self.rounds or (STUMP_ROUNDS if stumps else NETWORK_ROUNDS)
        held = sample.hold_out(VALIDATION_SHARE, rng)
        validation = sample[held]
        watched = None if stumps or self.rounds else validation
        trial = boost(sample[~held], member, most, self.learning_rate, rng, watched)
        errors = trial.committee().errors(validation)[1]
        gave_up = trial.stop_reason == NO_PROGRESS
        length = _last_least(errors) if self.only_kept else len(errors) if gave_up else most
        final = boost(sample, member, length, self.learning_rate, rng)
        if gave_up and len(final.say) == length:
            final.stop_reason = NO_PROGRESS
        errors = errors[: len(final.say)]
        padded = np.pad(errors, (0, len(final.say) - len(errors)), constant_values=np.nan)
        networks = trial.networks + final.networks
        return BoostingFit(final.committee(_last_least(errors)), networks, final, padded)


def weak_network(hidden: int) -> NetworkEnsemble:
    return NetworkEnsemble(hidden, members=1, alpha=MEMBER_PENALTY)


def fit_boosting(
    sample: Sample,
    hidden: int | None,
    rng: np.random.Generator,
    rounds: int | None = None,
    learning_rate: float = 1.0,
    only_kept: bool = False,
) -> BoostingFit:
    """Boost networks of `hidden` units, or stumps for None. The rest is as in `Boosting`."""
    member = Stump() if hidden is None else weak_network(hidden)
    model = Boosting(member, rounds=rounds, learning_rate=learning_rate, only_kept=only_kept)
    return model.fit(sample.checked().repeated(rng), rng)


def _last_least(errors: Array) -> int:
    """Shares misclassified tie often, and among equals more rounds mean wider margins."""
    return len(errors) - int(np.argmin(errors[::-1]))
