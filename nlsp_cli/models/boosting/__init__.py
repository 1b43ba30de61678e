"""AdaBoost on any model, its rounds chosen on validation rows (notes, 8.7)."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache

import numpy as np

from nlsp_cli import parallel
from nlsp_cli.config.uncertainty import DistributionName
from nlsp_cli.core import Array
from nlsp_cli.core.boosting import reweight
from nlsp_cli.core.distributions.probability_calibration import ProbabilityCalibration
from nlsp_cli.errors import InputError
from nlsp_cli.models.arguments import checks_arguments
from nlsp_cli.models.base import Fit, Fitted, Members, Model, Sample, decide
from nlsp_cli.models.boosting.stump import Stump
from nlsp_cli.models.calibration import FOLDS, calibrated, held_out_outputs
from nlsp_cli.models.ensemble import Ensemble
from nlsp_cli.models.networks import NetworkEnsemble
from nlsp_cli.models.networks.trainer import NetworkFit, Trainer

VALIDATION_SHARE = 0.2
PATIENCE = 5  # rounds without a lower validation error
STUMP_ROUNDS, NETWORK_ROUNDS = 200, 20
# Boosted members chase a few heavy rows, and need a firmer hand than those of other ensembles.
MEMBER_PENALTY = 1.0
MEMBER_TOLERANCE = 2e-3  # the next member mends what this one leaves
WEAK_HIDDEN = 4
ENOUGH_TO_CALIBRATE = 1_000  # validation rows; with fewer, every row is held out in turn
CUTS = (1, 2, 4, 8, 16)  # the probabilities use the chosen rounds divided by one of these


class Ending(StrEnum):
    """Why a run of AdaBoost ended."""

    ROUND_LIMIT = "round limit"
    PERFECT_FIT = "perfect fit"
    NO_PROGRESS = "validation error stopped falling"
    CHANCE = "no better than chance"  # said of the next member, on the reweighted rows
    HALF_LOSS = "weighted loss reached one half"  # the same for values, where chance means nothing


class WeakNetwork(NetworkEnsemble):
    """A network with a linear part, under a firm penalty, and trained only roughly."""

    def reweighted(self, sample: Sample) -> Callable[[Array, np.random.Generator], NetworkFit]:
        trainer = Trainer(sample, self.hidden)
        return lambda counts, rng: trainer.fit(
            1, rng, row_weights=counts[None], penalty=self._penalty, tolerance=MEMBER_TOLERANCE
        )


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

    def calibrated(self, rng: np.random.Generator, distribution: DistributionName) -> Fitted:
        """The ensemble with a distribution or probabilities."""
        sample, rounds = self.sample, self.chosen.rounds
        scorer = None
        if self.validation.sum() >= ENOUGH_TO_CALIBRATE:
            outputs = np.full((len(sample), sample.classes or 1), np.nan)
            inputs = sample.inputs[self.validation]
            outputs[self.validation] = self.trial.committee(rounds).outputs(inputs)
        elif sample.classes and sample.unit_count > 1:
            scorer, outputs = _pooled_folds(self.chosen, sample, rng)
        else:
            outputs = held_out_outputs(self.chosen, sample, rng)
        model = self.sequence.committee(rounds)
        return calibrated(model, sample, outputs, rng, distribution, scorer)


def _pooled_folds(
    chosen: FixedRounds, sample: Sample, rng: np.random.Generator
) -> tuple[Fitted, Array]:
    """The runs without each fold as one vote, and each row's held-out shares of a vote (N, K).

    Late rounds widen margins but blur chances, so the runs are cut where the Brier score is least.
    """
    folds, member = sample.folds(FOLDS, rng), chosen.member
    held = [folds == fold for fold in np.unique(folds)]
    runs = parallel.each(
        lambda task: boost(sample[~task[0]], member, chosen.rounds, chosen.learning_rate, task[1]),
        list(zip(held, rng.spawn(len(held)))),
        "Cross-validating",
    )

    @cache
    def shares(rounds: int) -> Array:
        found = np.empty((len(sample), sample.classes))
        for run, rows in zip(runs, held):
            found[rows] = run.committee(rounds).outputs(sample.inputs[rows])
        return found

    def brier(rounds: int) -> float:
        chances = ProbabilityCalibration.of(shares(rounds), sample.targets).probabilities(
            shares(rounds)
        )
        return float(np.square(chances - sample.encoded).sum())

    best = min({max(chosen.rounds // part, 1) for part in CUTS}, key=brier)
    members = member.join([each for run in runs for each in run.members[:best]])
    member_weights = np.concatenate(
        [np.divide(run.member_weights[:best], sum(run.member_weights[:best])) for run in runs]
    )
    return Ensemble(members, member_weights, voting=True), shares(best)


@dataclass(frozen=True)
class Boosting(Model):
    """Choose the rounds on a fifth of the rows, then keep that many of a run on all of them.

    member: any model. By default a stump for classes, and for values a small network.
    hidden: that network's units, of which it uses at most four, as boosting wants weak members.
    rounds: the most to try; by default 200 of stumps, or 20 of anything else.
    learning_rate: scales each member's say, and so its reweighting of the rows.
    only_kept: end the second run at the rounds kept. Otherwise it goes as far as the first did.
    """

    member: Model | None = None
    hidden: int = WEAK_HIDDEN
    rounds: int | None = None
    learning_rate: float = 1.0
    only_kept: bool = True

    def fit(self, sample: Sample, rng: np.random.Generator) -> BoostingFit:
        sample = sample.checked().repeated(rng)
        if sample.unit_count < 2:
            raise InputError("Boosting needs at least two rows, or groups of rows, to validate on.")
        usual = Stump() if sample.classes else weak_network(min(self.hidden, WEAK_HIDDEN))
        member = self.member or usual
        stumps = isinstance(member, Stump)
        most = self.rounds or (STUMP_ROUNDS if stumps else NETWORK_ROUNDS)

        held = sample.hold_out(VALIDATION_SHARE, rng)
        watched = None if stumps or self.rounds else sample[held]
        trial = boost(sample[~held], member, most, self.learning_rate, rng, watched)
        errors = trial.committee().errors(sample[held])[1]
        gave_up = trial.stop_reason == Ending.NO_PROGRESS
        length = len(errors) if gave_up else most
        if self.only_kept:
            length = _last_least(errors)

        final = boost(sample, member, length, self.learning_rate, rng)
        if gave_up and len(final.member_weights) == length:
            final.stop_reason = Ending.NO_PROGRESS
        errors = errors[: len(final.member_weights)]
        chosen = FixedRounds(member, _last_least(errors), self.learning_rate)
        padded = np.pad(
            errors, (0, len(final.member_weights) - len(errors)), constant_values=np.nan
        )
        model, networks = final.committee(chosen.rounds), trial.networks + final.networks
        return BoostingFit(model, networks, sample, chosen, final, trial, held, padded)


def weak_network(hidden: int) -> NetworkEnsemble:
    return WeakNetwork(hidden, members=1, alpha=MEMBER_PENALTY)


@checks_arguments
def fit_boosting(
    sample: Sample,
    hidden: int | None,
    rng: np.random.Generator,
    rounds: int | None = None,
    learning_rate: float = 1.0,
    only_kept: bool = False,
) -> BoostingFit:
    """Boost networks of `hidden` units, or stumps for None. The rest is as in `Boosting`.

    A target with exact zeros is calibrated too, so that no prediction is negative.
    """
    member = Stump() if hidden is None else weak_network(hidden)
    model = Boosting(member, rounds=rounds, learning_rate=learning_rate, only_kept=only_kept)
    fit = model.fit(sample, rng)
    return replace(fit, model=fit.calibrated(rng, "auto")) if fit.sample.has_exact_zeros else fit


def _last_least(errors: Array) -> int:
    """Shares misclassified tie often, and among equals more rounds mean wider margins."""
    return len(errors) - int(np.argmin(errors[::-1]))
