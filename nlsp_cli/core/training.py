"""Training a stack of networks: no penalty, a fixed one, the evidence, or early stopping."""

from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Self

import numpy as np

from nlsp_cli.core import Array, evidence
from nlsp_cli.core.levenberg import Stack
from nlsp_cli.core.network import Architecture

FIRST_DAMPING = 0.01
# Early stopping needs a path of short steps to stop on.
CAUTIOUS_DAMPING = 0.3
PATIENCE = 3  # kept steps in a row with a validation error clearly above the least
# Re-estimating λ from the random start would collapse the network to a constant.
WARM_UP = 5
EVIDENCE_EVERY = 3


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

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


@np.errstate(all="ignore")  # a wild trial step is refused, not reported
def train(
    architecture: Architecture,
    start: Array,
    columns: Array,
    targets: Array,
    *,
    row_weights: Array | None = None,
    penalty: Array | float = 0.0,
    evidence_groups: Array | None = None,
    validation: Array | None = None,
    iterations: int = 100,
    tolerance: float | None = None,
) -> Trained:
    """Train M members from `start` (M, W) on columns (D + 1, N) and targets (K, N).

    row_weights (M, N): a bootstrap sample, a fold or a boosting round. 2 is a row given twice.
    penalty: λ, for all or for each member; where the evidence sets it, its first value.
    evidence_groups (W,): re-estimate a λ for each of these groups of weights by the evidence.
    validation (M, N): a mask of the rows that each member stops early on.
    tolerance: a member has converged when a step lowers S by less than this share. The
        default is half of one row's share, a change that the data cannot tell from noise.
    """
    members = len(start)
    groups = np.zeros(architecture.size, int) if evidence_groups is None else evidence_groups
    damping = FIRST_DAMPING if validation is None else CAUTIOUS_DAMPING
    stack = Stack(architecture, start, columns, targets, row_weights, validation, damping)
    finest = 2e-4 if validation is None else 5e-4
    enough = np.broadcast_to(tolerance or np.clip(0.5 / stack.rows, finest, 1e-2), members)
    result = Trained(
        stack.weights.copy(),
        np.ones((members, groups.max() + 1))
        * np.minimum(np.reshape(penalty, (-1, 1)), evidence.LARGEST_PENALTY),
        *np.zeros((2, members), int),
        *np.full((5, members, iterations + 1), np.nan),
    )
    result.training_error[:, 0] = stack.rss / stack.rows
    watch = None if validation is None else _EarlyStopping(stack, validation, result)
    schedule = (
        None
        if evidence_groups is None
        else _EvidenceSchedule(architecture, stack, groups, targets, row_weights, result)
    )

    for iteration in range(1, iterations + 1):
        member = stack.member
        kept, gain = stack.step(result.penalty[member][:, groups])
        result.training_error[member, iteration] = stack.rss / stack.rows
        stop = np.where(kept & (gain < enough[member]), Stop.CONVERGED, Stop.RUNNING)
        stop[stack.damping > 1e4 * stack.rows] = Stop.NO_STEP_HELPS
        if schedule:
            schedule.follow(stop, iteration)
        taken = watch.follow(stop, kept, iteration) if watch else slice(None)
        result.weights[member[taken]], result.iterations[member[taken]] = (
            stack.weights[taken],
            iteration,
        )
        stop[~np.isfinite(stack.rss)] = Stop.NUMERICAL_TROUBLE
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

    def __init__(self, stack: Stack, validation: Array, result: Trained) -> None:
        self.stack, self.history = stack, result.validation_error
        rows = np.count_nonzero(validation, axis=1)
        self.watched, self.relative_se = rows > 0, np.sqrt(2 / np.maximum(rows, 1))
        self.least, self.setbacks = stack.validation_error.copy(), np.zeros(len(rows), int)
        self.history[self.watched, 0] = self.least[self.watched]

    def follow(self, stop: Array, kept: Array, iteration: int) -> Array:
        """Updates `stop`, and returns a mask of the members whose weights are to be taken."""
        member, error = self.stack.member, self.stack.validation_error
        self.history[member, iteration] = np.where(self.watched[member], error, np.nan)
        self.least[member] = np.fmin(self.least[member], error)
        least = self.least[member]
        learnt = self.history[member, 0] - least
        good = ~(error > least + np.minimum(least * self.relative_se[member], learnt / 4))
        self.setbacks[member] = np.where(good, 0, self.setbacks[member] + kept)
        stop[self.setbacks[member] >= PATIENCE] = Stop.VALIDATION_ERROR_ROSE
        return good


class _EvidenceSchedule:
    """Re-estimates the penalties now and then, and lets no member stop before they settle."""

    def __init__(
        self,
        architecture: Architecture,
        stack: Stack,
        groups: Array,
        targets: Array,
        row_weights: Array | None,
        result: Trained,
    ) -> None:
        self.architecture, self.stack, self.groups, self.result = (
            architecture,
            stack,
            groups,
            result,
        )
        self.settled = np.zeros(len(stack.rows), bool)
        self.least_penalty = 1e-7 * stack.rows  # below this, λ is lost in single-precision JᵀJ
        counts = np.ones((1, targets.shape[1])) if row_weights is None else row_weights
        self.variance = (
            counts @ targets[0] ** 2 / stack.rows - (counts @ targets[0] / stack.rows) ** 2
        )

    def follow(self, stop: Array, iteration: int) -> None:
        """Updates the result's penalties, and `stop`."""
        if iteration >= WARM_UP and (iteration - WARM_UP) % EVIDENCE_EVERY == 0:
            self._reestimate(stop, iteration)
        waiting = ~self.settled[self.stack.member] & (stop != Stop.NO_SIGNAL)
        self.stack.damping[waiting & (stop == Stop.NO_STEP_HELPS)] *= 1e-6
        stop[waiting] = Stop.RUNNING

    def _reestimate(self, stop: Array, iteration: int) -> None:
        stack, result, member = self.stack, self.result, self.stack.member
        penalty = result.penalty[member]
        for_weights = penalty[:, self.groups]
        roots = evidence.inverse_roots(stack.curvature, for_weights)
        found = evidence.reestimate(
            roots, stack.weights, for_weights, self.groups, stack.rss, stack.rows
        )
        gamma = found.gamma.sum(axis=1)
        change = np.clip(
            np.fmax(found.penalty, self.least_penalty[member, None]) / penalty, 0.1, 3.0
        )
        # A group that the data no longer determine is off, however its penalty still climbs.
        moving = (np.abs(np.log(change)) > 0.25) & ((found.gamma > 0.02) | (change < 1))
        steady = ~moving.any(axis=1)

        # The updates can also settle on a network that has learnt the noise. Such a member has
        # less evidence than the mean alone, and is sent on with a heavier penalty.
        ahead = evidence.evidence_over_mean(
            found, self.architecture, stack.rows, self.variance[member]
        )
        doubtful = (ahead < 0) & (gamma > 2)
        spurious = steady & doubtful & (stop != Stop.RUNNING)
        self.least_penalty[member[spurious]], change[spurious] = (
            3 * penalty[spurious].min(axis=1),
            3.0,
        )

        self.settled[member] = steady & ~doubtful
        result.penalty[member] = np.minimum(penalty * change, evidence.LARGEST_PENALTY)
        result.alpha[member, iteration], result.beta[member, iteration] = (
            found.alpha[:, -1],
            found.beta,
        )
        result.gamma[member, iteration] = gamma
        stop[gamma < 0.02] = Stop.NO_SIGNAL
