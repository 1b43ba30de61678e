"""Training a stack of networks: no penalty, a fixed one, the evidence, or early stopping."""

from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Self

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.networks import evidence
from nlsp_cli.core.networks.levenberg import Stack
from nlsp_cli.core.networks.problem import Problem

MOST_STEPS = 100  # a limit
FINEST_TOLERANCE = 1e-3  # tuned on real tables, where a finer one costs time and gains nothing
# Dampings are for each row. Early stopping needs a path of short steps to stop on.
FIRST_DAMPING, CAUTIOUS_DAMPING, HOPELESS_DAMPING = 0.01, 0.3, 1e4
PATIENCE = 3  # kept steps in a row with a validation error clearly above the least

# Re-estimating λ from the random start would collapse the network to a constant.
WARM_UP = 5
EVIDENCE_EVERY = 3  # steps; where JᵀJ is costly, only as often as it is formed anyway
LEAST_PENALTY = 1e-7  # a limit for each row; below this, λ is lost in single-precision JᵀJ
RISE = 3.0  # the factor on λ for a member that has learnt the noise
SETTLED = 0.25  # a smaller change in log λ does not change the fit
IDLE = 2.0  # effective parameters, too few for the output's bias and one hidden unit
MOST_USED = 0.8  # effective parameters for each row, past which nothing tells noise from signal
OFF = 0.05  # effective parameters of a group that counts as switched off


class Stop(IntEnum):
    """Why a member stopped."""

    RUNNING = 0
    CONVERGED = 1
    VALIDATION_ERROR_ROSE = 2
    NO_STEP_HELPS = 3
    ITERATION_LIMIT = 4
    NO_SIGNAL = 5
    NUMERICAL_TROUBLE = 6

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass(frozen=True)
class Trained:
    """A trained stack. The histories are (M, iterations + 1), NaN where nothing was measured."""

    weights: Array  # (M, W)
    penalty: Array  # (M, G)
    stop: Array  # (M,) of Stop
    iterations: Array  # (M,), at which the weights were taken
    training_error: Array
    validation_error: Array
    alpha: Array
    beta: Array
    gamma: Array

    @property
    def last_gamma(self) -> Array:
        """(M,): the effective number of parameters when the evidence was last consulted."""
        last = np.isfinite(self.gamma).cumsum(axis=1).argmax(axis=1)
        return self.gamma[np.arange(len(last)), last]

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def followed_by(self, later: "Trained") -> "Trained":
        """This training and its continuation, as one. Its short limit is no reason to report."""
        members = np.arange(len(self.weights))[:, None]
        places = self.iterations[:, None] + np.arange(1, later.gamma.shape[1])
        histories = {}
        for name in ("training_error", "validation_error", "alpha", "beta", "gamma"):
            room = np.full(places.shape, np.nan)
            histories[name] = np.hstack([getattr(self, name), room])
            histories[name][members, places] = getattr(later, name)[:, 1:]
        stop = np.where(later.stop == Stop.ITERATION_LIMIT, self.stop, later.stop)
        return replace(later, stop=stop, iterations=self.iterations + later.iterations, **histories)


@np.errstate(all="ignore")  # a wild trial step is refused, not reported
def train(
    problem: Problem,
    start: Array,
    *,
    row_weights: Array | None = None,
    penalty: Array | float = 0.0,
    anchor: Array | float = 0.0,
    evidence_to_beat: Array | float | None = None,
    validation: Array | None = None,
    iterations: int = MOST_STEPS,
    tolerance: float | None = None,
    patience: int = PATIENCE,
) -> Trained:
    """Train M members from `start` (M, W).

    row_weights (M, N): a bootstrap sample, a fold or a boosting round. 2 is a row given twice.
    penalty: λ, for all or (M, G) for each group of weights; under the evidence, its first value.
    anchor: the weights that the penalty pulls towards, (W,) or (M, W).
    evidence_to_beat: if given, the evidence sets λ. This is a simpler model's log evidence less
        the mean's, for all or (M,). A member that falls short of it has learnt the noise.
    validation (M, N): the rows that each member stops early on, as a mask or as weights.
    iterations: the most steps to take.
    tolerance: a member has converged when a step lowers S by less than this share, or is
        refused and promised less. The default is half of one row's share, which is mere noise.
    patience: how many kept steps in a row may raise the validation error.
    """
    members, groups = len(start), problem.groups
    damping = FIRST_DAMPING if validation is None else CAUTIOUS_DAMPING
    stack = Stack(problem, start, row_weights, validation, damping, anchor)
    usual = np.clip(0.5 / stack.rows, FINEST_TOLERANCE, 1e-2)
    enough = np.broadcast_to(tolerance or usual, members)
    result = Trained(
        stack.weights.copy(),
        np.ones((members, groups.max() + 1)) * np.minimum(penalty, evidence.LARGEST_PENALTY),
        *np.zeros((2, members), int),
        *np.full((5, members, iterations + 1), np.nan),
    )
    result.training_error[:, 0] = stack.deviance / stack.rows
    watch = None if validation is None else _EarlyStopping(stack, validation, result, patience)
    schedule = None
    if evidence_to_beat is not None:
        schedule = _EvidenceSchedule(stack, evidence_to_beat, result)

    for iteration in range(1, iterations + 1):
        member = stack.member
        kept, gain = stack.step(result.penalty[member][:, groups])
        result.training_error[member, iteration] = stack.deviance / stack.rows
        stop = np.where(gain < enough[member], Stop.CONVERGED, Stop.RUNNING)
        stop[stack.damping > HOPELESS_DAMPING * stack.rows] = Stop.NO_STEP_HELPS
        if schedule:
            schedule.follow(stop, iteration)
        taken = watch.follow(stop, kept, iteration) if watch else slice(None)
        result.weights[member[taken]] = stack.weights[taken]
        result.iterations[member[taken]] = iteration
        stop[~np.isfinite(stack.deviance)] = Stop.NUMERICAL_TROUBLE
        if stop.any():
            result.stop[member] = stop
            stack.keep(stop == Stop.RUNNING)
            if not len(stack.member):
                break
    result.stop[stack.member] = Stop.ITERATION_LIMIT
    result.weights[result.stop == Stop.NUMERICAL_TROUBLE] = 0
    return result


class _EarlyStopping:
    """Takes the last weights whose validation error is within a standard error of the least.

    The least itself comes too soon as often as too late, and averaging cures only the latter.
    A member gives back at most a quarter of what it has gained, so on pure noise it stays put.
    """

    def __init__(self, stack: Stack, validation: Array, result: Trained, patience: int) -> None:
        self.stack, self.history, self.patience = stack, result.validation_error, patience
        rows = np.count_nonzero(validation, axis=1)
        self.watched, self.relative_se = rows > 0, np.sqrt(2 / np.maximum(rows, 1))
        self.least, self.setbacks = stack.validation_error.copy(), np.zeros(len(rows), int)
        self.history[self.watched, 0] = self.least[self.watched]
        # A linear part begins with something learnt, so gains count from the mean's error.
        self.unlearnt = np.fmax(self.least, stack.measure(np.zeros_like(stack.weights))[2])

    def follow(self, stop: Array, kept: Array, iteration: int) -> Array:
        """Updates `stop`, and returns a mask of the members whose weights are to be taken."""
        member, error = self.stack.member, self.stack.validation_error
        self.history[member, iteration] = np.where(self.watched[member], error, np.nan)
        self.least[member] = np.fmin(self.least[member], error)
        least = self.least[member]
        learnt = self.unlearnt[member] - least
        good = ~(error > least + np.minimum(least * self.relative_se[member], learnt / 4))
        self.setbacks[member] = np.where(good, 0, self.setbacks[member] + kept)
        stop[self.setbacks[member] >= self.patience] = Stop.VALIDATION_ERROR_ROSE
        return good


class _EvidenceSchedule:
    """Re-estimates the penalties now and then, and lets no member stop before they settle."""

    def __init__(self, stack: Stack, to_beat: Array | float, result: Trained) -> None:
        self.stack, self.result, problem = stack, result, stack.problem
        self.every = problem.guide_steps if problem.in_rows or problem.guided else EVIDENCE_EVERY
        self.settled, self.caught = np.zeros((2, len(stack.rows)), bool)
        of_mean = stack.measure(np.zeros_like(stack.weights))[0]
        self.rival = evidence.log_fit(problem.likelihood, of_mean, stack.rows) + to_beat
        self.least = LEAST_PENALTY * stack.rows[:, None] * np.ones_like(result.penalty)
        self.most = np.full_like(result.penalty, evidence.LARGEST_PENALTY)
        self.nonlinear = slice(None)  # the groups that hold the hidden units' weights
        if problem.architecture.linear and not problem.each_input:
            # Left to rise, the linear part's penalty hands the trend to the hidden units.
            self.most[:, 0], self.nonlinear = result.penalty[:, 0], slice(1, None)
            if problem.likelihood.has_noise_level:  # then ridge regression has found it already
                self.least[:, 0] = self.most[:, 0]

    def follow(self, stop: Array, iteration: int) -> None:
        """Updates the result's penalties and `stop`."""
        if iteration >= WARM_UP and (iteration - WARM_UP) % self.every == 0:
            self._reestimate(stop, iteration)
        waiting = ~self.settled[self.stack.member] & (stop != Stop.NO_SIGNAL)
        self.stack.damping[waiting & (stop == Stop.NO_STEP_HELPS)] *= 1e-6  # try afresh
        stop[waiting] = Stop.RUNNING

    def _reestimate(self, stop: Array, iteration: int) -> None:
        stack, result, member = self.stack, self.result, self.stack.member
        problem, penalty = stack.problem, result.penalty[member]
        for_weights = penalty[:, problem.groups]
        found = evidence.reestimate(
            problem,
            stack.curvature().determined(for_weights),
            stack.weights,
            for_weights,
            stack.deviance,
            stack.rows,
        )
        wanted = np.minimum(np.fmax(found.penalty, self.least[member]), self.most[member])
        change = wanted / penalty
        # A group that the data no longer determine is off, however its penalty still climbs.
        moving = (np.abs(np.log(change)) > SETTLED) & ((found.gamma > OFF) | (change < 1))
        steady = ~moving[:, self.nonlinear].any(axis=1)
        doubtful = self._guard(found, change, converged=steady & (stop != Stop.RUNNING))
        self.settled[member] = steady & ~doubtful

        gamma = found.gamma.sum(axis=1)
        result.penalty[member] = np.minimum(penalty * change, evidence.LARGEST_PENALTY)
        result.alpha[member, iteration] = found.alpha[:, -1]
        result.beta[member, iteration] = found.beta
        result.gamma[member, iteration] = gamma
        stop[gamma < OFF] = Stop.NO_SIGNAL

    def _guard(self, found: evidence.Evidence, change: Array, converged: Array) -> Array:
        """A mask of the members that may have learnt the noise. Updates `change` (M, G) in λ.

        The updates can settle on such a network. It has less evidence than the simpler model, and
        once it has converged so, its penalty is raised until that is no longer true.
        """
        stack, member = self.stack, self.stack.member
        in_use = found.gamma[:, self.nonlinear].sum(axis=1)
        copies = evidence.log_copies(stack.problem.architecture, in_use)
        behind = found.log_evidence + copies < self.rival[member]
        memorising = found.gamma.sum(axis=1) > MOST_USED * stack.rows  # then β runs off
        doubtful = (behind | memorising) & (in_use > IDLE)
        self.caught[member] |= doubtful & (memorising | converged)
        spurious = doubtful & self.caught[member]
        change[spurious, self.nonlinear] = RISE
        lightest = self.result.penalty[member[spurious], self.nonlinear].min(axis=1, keepdims=True)
        self.least[member[spurious], self.nonlinear] = RISE * lightest
        return doubtful
