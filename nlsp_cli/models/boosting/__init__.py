"""AdaBoost on any model, its rounds chosen on validation rows (notes, 8.7)."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np

from nlsp_cli import parallel
from nlsp_cli.core import Array
from nlsp_cli.core.boosting import reweight
from nlsp_cli.errors import InputError
from nlsp_cli.models.arguments import checks_arguments
from nlsp_cli.models.base import Fit, Fitted, Members, Model, Sample, SeparateMembers, decide
from nlsp_cli.models.boosting.stump import Stump
from nlsp_cli.models.calibration import FOLDS, HeldOut
from nlsp_cli.models.ensemble import Ensemble
from nlsp_cli.models.networks import STOPPING_SHARE, NetworkEnsemble
from nlsp_cli.models.out_of_fold import Trial, out_of_fold

__all__ = ["Boosting", "fit_boosting"]

PATIENCE = 5  # rounds without a lower validation error
STUMP_ROUNDS, NETWORK_ROUNDS = 200, 20
# Boosted members chase a few heavy rows. On real tables a light penalty doubles their time.
MEMBER_PENALTY = 1.0
WEAK_HIDDEN = 4
ENOUGH_TO_CALIBRATE = 1_000  # derived: these rows fix a 95% interval's coverage to 0.7 points


class Ending(StrEnum):
    """Why a run of AdaBoost ended."""

    ROUND_LIMIT = "round limit"
    PERFECT_FIT = "perfect fit"
    NO_PROGRESS = "validation error stopped falling"
    CHANCE = "no better than chance"  # said of the next member, on the reweighted rows
    HALF_LOSS = "weighted loss reached one half"  # the same for values, where chance means nothing


class WeakNetwork(NetworkEnsemble):
    """A network with a linear part, under a firm penalty."""

    @property
    def linear(self) -> bool:
        return True


@dataclass
class Rounds:
    """Every round of one run of AdaBoost."""

    member: Model
    voting: bool
    row_weights: Array  # (N,), after the last round
    members: list[Fitted] = field(default_factory=list)
    member_weights: list[float] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)  # weighted
    stop_reason: Ending = Ending.ROUND_LIMIT
    networks: int = 0

    def committee(self, rounds: int | None = None) -> Ensemble[Members]:
        """The first `rounds` members, or all of them."""
        members = self.member.join(self.members[:rounds])
        return Ensemble(members, np.array(self.member_weights[:rounds]), self.voting)


def boost(
    sample: Sample,
    member: Model,
    rounds: int,
    learning_rate: float,
    rng: np.random.Generator,
    watched: Sample | None = None,
) -> Rounds:
    """Run AdaBoost: SAMME for classes, and for values AdaBoost.R2 with the linear loss.

    With `watched` rows, give up once some rounds in a row have not lowered the error on them.
    """
    fit_member = member.reweighted(sample)
    run = Rounds(member, bool(sample.classes), np.full(len(sample), 1 / len(sample)))
    for _ in parallel.counting(rounds, "Boosting"):
        fit = fit_member(len(sample) * run.row_weights, rng)
        run.networks += fit.networks
        misses = np.sqrt(sample.losses(decide(fit.model.outputs(sample.inputs))))
        losses = misses / (misses.max() or 1)
        outcome = reweight(run.row_weights, losses, sample.classes or 2, learning_rate)
        useless = outcome.member_weight < 1e-12
        if not useless or not run.members:  # even a useless first member must stand as the model
            run.members.append(fit.model)
            run.member_weights.append(1.0 if useless else outcome.member_weight)
            run.losses.append(outcome.loss)
            run.row_weights = outcome.row_weights
        if useless:
            return replace(run, stop_reason=Ending.CHANCE if sample.classes else Ending.HALF_LOSS)
        if outcome.loss == 0:
            return replace(run, stop_reason=Ending.PERFECT_FIT)
        if (
            watched
            and run.committee().errors(watched)[1].argmin() < len(run.member_weights) - PATIENCE
        ):
            return replace(run, stop_reason=Ending.NO_PROGRESS)
    return run


@dataclass(frozen=True)
class FixedRounds(Model):
    """Boosting whose rounds have been chosen already."""

    member: Model
    rounds: int
    learning_rate: float

    def fit(self, sample: Sample, rng: np.random.Generator) -> Fit[Fitted]:
        run = boost(sample, self.member, self.rounds, self.learning_rate, rng)
        return Fit(run.committee(), run.networks)


@dataclass(frozen=True)
class BoostingFit(Fit[Fitted]):
    sample: Sample
    chosen: FixedRounds
    sequence: Rounds  # the run on all the rows
    trial: Rounds  # the run without the validation rows
    validation: Array  # (N,), a mask of those
    validation_errors: Array  # one for each round of the sequence; NaN where unknown

    def held_out_outputs(self, rng: np.random.Generator) -> HeldOut:
        """At the chosen rounds: on the validation rows if they are many, and else on folds."""
        sample, held = self.sample, self.validation
        if held.sum() >= ENOUGH_TO_CALIBRATE:
            outputs = np.full((len(sample), sample.classes or 1), np.nan)
            outputs[held] = self.trial.committee(self.chosen.rounds).outputs(sample.inputs[held])
            return HeldOut(outputs)
        trial = Trial(self.chosen, sample, sample.folds(FOLDS, rng), (int(rng.integers(2**32)),))
        (found,) = out_of_fold([trial], keep_fits=True)
        # For classes, the folds' runs together give steadier probabilities than one run does.
        runs = SeparateMembers(tuple(fit.model for fit in found.fits))
        return HeldOut(found.outputs, Ensemble(runs, np.ones(len(found.fits))))


@dataclass(frozen=True)
class Boosting(Model):
    """Choose the rounds on a fifth of the rows, then keep that many of a run on all of them.

    member: any model. Without one, classes get stumps, and values get networks of at most four of
        the `hidden` units, as boosting wants weak members.
    rounds: the most to try; by default 200 of stumps, or 20 of anything else.
    learning_rate: scales each member's weight, and so its reweighting of the rows.
    only_kept: end the second run at the rounds kept. Otherwise it goes as far as the first did.
    """

    member: Model | None = None
    hidden: int = WEAK_HIDDEN
    rounds: int | None = None
    learning_rate: float = 1.0
    only_kept: bool = True

    @checks_arguments
    def fit(self, sample: Sample, rng: np.random.Generator) -> BoostingFit:
        sample = sample.checked().repeated(rng)
        if sample.unit_count < 2:
            raise InputError("Boosting needs at least two rows, or groups of rows, to validate on.")
        usual = Stump() if sample.classes else weak_network(min(self.hidden, WEAK_HIDDEN))
        member = self.member or usual
        stumps = isinstance(member, Stump)
        most = self.rounds or (STUMP_ROUNDS if stumps else NETWORK_ROUNDS)

        held = sample.hold_out(STOPPING_SHARE, rng)
        watched = None if stumps or self.rounds else sample[held]
        trial = boost(sample[~held], member, most, self.learning_rate, rng, watched)
        errors = trial.committee().errors(sample[held])[1]
        gave_up = trial.stop_reason == Ending.NO_PROGRESS
        length = len(errors) if gave_up else most
        if self.only_kept:
            length = _last_least(errors)

        final = boost(sample, member, length, self.learning_rate, rng)
        trained = len(final.members)
        if gave_up and trained == length:
            final.stop_reason = Ending.NO_PROGRESS
        errors = errors[:trained]
        chosen = FixedRounds(member, _last_least(errors), self.learning_rate)
        padded = np.pad(errors, (0, trained - len(errors)), constant_values=np.nan)
        model, networks = final.committee(chosen.rounds), trial.networks + final.networks
        return BoostingFit(model, networks, sample, chosen, final, trial, held, padded)


def weak_network(hidden: int) -> NetworkEnsemble:
    return WeakNetwork(hidden, members=1, alpha=MEMBER_PENALTY)


def fit_boosting(
    sample: Sample,
    hidden: int | None,
    rng: np.random.Generator,
    rounds: int | None = None,
    learning_rate: float = Boosting.learning_rate,
    only_kept: bool = Boosting.only_kept,
) -> BoostingFit:
    """`Boosting` of networks with `hidden` units, or of stumps for None."""
    member = Stump() if hidden is None else weak_network(hidden)
    boosting = Boosting(member, rounds=rounds, learning_rate=learning_rate, only_kept=only_kept)
    return boosting.fit(sample, rng)


def _last_least(errors: Array) -> int:
    """Shares misclassified tie often, and among equals more rounds mean wider margins."""
    return len(errors) - int(np.argmin(errors[::-1]))
