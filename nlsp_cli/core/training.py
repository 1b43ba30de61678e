"""Levenberg-Marquardt training of a whole stack of networks at once.

Each member minimises S = Σ r_n (y_n - t_n)² + Σ λw², with its own row weights r, by steps

    Δw = -(JᵀJ + diag λ + μI)⁻¹ (Jᵀe + λw)

that are kept only if S falls. The damping μ shrinks after a kept step and grows after a
refused one. On long tables JᵀJ comes from evenly spaced rows: it only shapes the step, while
the gradient and the test of each step use every row, so the minima are those of the full table.
"""

from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Self

import numpy as np
from scipy.linalg import get_lapack_funcs

from nlsp_cli.core import Array
from nlsp_cli.core.evidence import (
    LARGEST_PENALTY,
    evidence_over_mean,
    inverse_roots,
    reestimate,
    with_diagonal,
)
from nlsp_cli.core.network import Architecture

BLOCK_ROWS = 8192
FIRST_DAMPING = 0.01  # for each row
# Early stopping needs a path of short steps to stop on.
CAUTIOUS_DAMPING = 0.3
PATIENCE = 4  # kept steps without a new least validation error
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
    """A trained stack. The histories are (M, iterations + 1), NaN after a member stops."""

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


@dataclass
class _Stack:
    """The members that are still training. Every field has them along its first axis."""

    member: Array
    weights: Array
    penalty: Array
    damping: Array
    rows: Array
    row_weights: Array
    sample_scale: Array
    validation: Array
    rss: Array
    gradient: Array
    curvature: Array
    validation_error: Array
    setbacks: Array
    settled: Array
    least_penalty: Array
    variance: Array  # of the targets

    def only(self, kept: Array) -> "_Stack":
        return _Stack(*(value[kept] for value in vars(self).values()))


def curvature_rows(architecture: Architecture, rows: int) -> Array:
    """The rows that JᵀJ is formed from."""
    wanted = max(500, min(12 * architecture.size, 2000 + 2 * architecture.size))
    if rows < 1.5 * wanted:
        return np.arange(rows)
    # Golden-ratio spacing is even, yet never falls in step with a daily or yearly cycle.
    return np.unique((np.arange(wanted) * (np.sqrt(5) - 1) / 2 % 1 * rows).astype(int))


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
    validation (M, N): stop early, and return the weights that did best on these rows.
    tolerance: a member has converged when a step lowers S by less than this share. The
        default is half of one row's share, a change that the data cannot tell from noise.
    """
    dtype, members, length = columns.dtype, len(start), columns.shape[1]
    groups = np.zeros(architecture.size, int) if evidence_groups is None else evidence_groups
    sample = curvature_rows(architecture, length)
    problem = _Problem(architecture, columns, targets.astype(dtype, copy=False), columns[:, sample])
    stack = _first_stack(problem, start, sample, groups, row_weights, penalty, validation)
    result = Trained(
        stack.weights.copy(),
        stack.penalty.copy(),
        np.zeros(members, int),
        np.zeros(members, int),
        *np.full((5, members, iterations + 1), np.nan),
    )
    least_validation_error = stack.validation_error.copy()
    result.training_error[:, 0] = stack.rss / stack.rows
    result.validation_error[:, 0] = stack.validation_error

    for iteration in range(1, iterations + 1):
        with np.errstate(all="ignore"):  # a wild trial step is refused, not reported
            kept, gain = _step(problem, stack, stack.penalty[:, groups])
        member = stack.member
        result.training_error[member, iteration] = stack.rss / stack.rows
        result.validation_error[member, iteration] = stack.validation_error
        enough = tolerance or np.clip(0.5 / stack.rows, 2e-4, 1e-2)
        stop = np.where(kept & (gain < enough), Stop.CONVERGED, Stop.RUNNING)
        stop[stack.damping > 1e4 * stack.rows] = Stop.NO_STEP_HELPS
        if evidence_groups is not None:
            _follow_evidence(problem, stack, groups, stop, result, iteration)

        best = ~(stack.validation_error >= least_validation_error[member])  # true without any
        result.weights[member[best]] = stack.weights[best]
        result.iterations[member[best]] = iteration
        if validation is not None:
            least_validation_error[member[best]] = stack.validation_error[best]
            stack.setbacks = np.where(best, 0, stack.setbacks + kept)
            stop[stack.setbacks >= PATIENCE] = Stop.VALIDATION_ERROR_ROSE
        stop[~np.isfinite(stack.rss)] = Stop.NUMERICAL_TROUBLE
        if stop.any():
            result.stop[member] = stop
            stack = stack.only(stop == Stop.RUNNING)
            if not len(stack.member):
                break
    result.stop[stack.member] = Stop.ITERATION_LIMIT
    result.weights[result.stop == Stop.NUMERICAL_TROUBLE] = 0
    return result


@dataclass(frozen=True)
class _Problem:
    architecture: Architecture
    columns: Array
    targets: Array
    sample_columns: Array

    def measure(self, stack: _Stack, weights: Array) -> tuple[Array, Array, Array, Array]:
        """RSS, Jᵀe, JᵀJ and the validation error of the stack's members at `weights`."""
        network, length = self.architecture, self.columns.shape[1]
        rss, validation_error = np.zeros((2, len(weights)))
        gradient = np.zeros_like(weights)
        for first in range(0, length, BLOCK_ROWS):
            block = slice(first, first + BLOCK_ROWS)
            activity, errors = network.forward(weights, self.columns[:, block])
            errors -= self.targets[:, block]
            if stack.validation.size:
                validation_error += np.vecdot(errors * stack.validation[..., block], errors).sum(1)
            else:
                validation_error[:] = np.nan
            weighted = errors * stack.row_weights[..., block]
            rss += np.vecdot(weighted, errors).sum(axis=1)
            gradient += network.gradient(weights, self.columns[:, block], activity, weighted)
        if self.sample_columns.shape[1] != activity.shape[2] or length > BLOCK_ROWS:
            activity = network.forward(weights, self.sample_columns)[0]
        curvature = network.curvature(weights, self.sample_columns, activity, stack.sample_scale)
        return rss, gradient, curvature, validation_error


def _first_stack(
    problem: _Problem,
    start: Array,
    sample: Array,
    groups: Array,
    row_weights: Array | None,
    penalty: Array | float,
    validation: Array | None,
) -> _Stack:
    dtype, members, length = problem.columns.dtype, len(start), problem.columns.shape[1]
    counts = np.ones((members, length), dtype) if row_weights is None else row_weights.astype(dtype)
    rows = np.maximum(counts.sum(axis=1, dtype=float), 1e-30)
    sampled = counts[:, sample]
    sampled *= (rows / np.maximum(sampled.sum(axis=1, dtype=float), 1e-30))[:, None]
    shares = np.zeros((members, 0), dtype) if validation is None else validation.astype(dtype)
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1)
    shares[~shares.any(axis=1)] = np.nan  # a member without validation rows never stops early
    unmeasured = np.empty(0)
    stack = _Stack(
        member=np.arange(members),
        weights=start.astype(dtype),
        penalty=np.ones((members, groups.max() + 1)) * np.reshape(penalty, (-1, 1)),
        damping=rows * (FIRST_DAMPING if validation is None else CAUTIOUS_DAMPING),
        rows=rows,
        row_weights=counts[:, None],
        sample_scale=np.sqrt(sampled)[:, None],
        validation=shares[:, None],
        rss=unmeasured,
        gradient=unmeasured,
        curvature=unmeasured,
        validation_error=unmeasured,
        setbacks=np.zeros(members, int),
        settled=np.zeros(members, bool),
        least_penalty=1e-7 * rows,  # below this, λ is lost in single-precision JᵀJ
        variance=counts @ problem.targets[0] ** 2 / rows
        - (counts @ problem.targets[0] / rows) ** 2,
    )
    with np.errstate(all="ignore"):
        measured = problem.measure(stack, stack.weights)
    stack.rss, stack.gradient, stack.curvature, stack.validation_error = measured
    return stack


def _step(problem: _Problem, stack: _Stack, penalties: Array) -> tuple[Array, Array]:
    """Try one step for every member. Returns who kept it, and the share by which S fell."""
    decay = penalties * stack.weights
    downhill = (-decay - stack.gradient).astype(stack.weights.dtype)
    matrices = with_diagonal(stack.curvature, penalties + stack.damping[:, None])
    steps = downhill.copy()
    solve = get_lapack_funcs("posv", (matrices,))
    # One LAPACK call each is twice as fast as NumPy's stacked LU, and one failure stays its own.
    for matrix, step in zip(matrices.mT, steps):
        if solve(matrix, step, 1, 1, 1)[2]:  # lower triangle, both in place
            step[:] = 0

    trial = stack.weights + steps
    measured = (trial, *problem.measure(stack, trial))
    before = stack.rss + np.vecdot(decay, stack.weights)
    fall = before - measured[1] - np.vecdot(penalties * trial, trial)
    kept = (fall > 0) & np.isfinite(np.einsum("mii->m", measured[3]))
    refused = np.flatnonzero(~kept)
    previous = (stack.weights, stack.rss, stack.gradient, stack.curvature, stack.validation_error)
    if len(refused):
        for new, old in zip(measured, previous):
            new[refused] = old[refused]
    stack.weights, stack.rss, stack.gradient, stack.curvature, stack.validation_error = measured

    # Nielsen's rule: the closer the fall came to the quadratic's promise, the less damping.
    promised = np.vecdot(steps, downhill + stack.damping[:, None] * steps)
    easing = np.maximum(0.3, 1 - (2 * np.minimum(fall / promised, 1) - 1) ** 3)
    stack.damping = np.maximum(stack.damping * np.where(kept, easing, 5.0), 1e-7 * stack.rows)
    return kept, fall / before


def _follow_evidence(
    problem: _Problem, stack: _Stack, groups: Array, stop: Array, result: Trained, iteration: int
) -> None:
    """Re-estimate the penalties now and then, and let no member stop before they settle."""
    if iteration >= WARM_UP and (iteration - WARM_UP) % EVIDENCE_EVERY == 0:
        penalties = stack.penalty[:, groups]
        with np.errstate(all="ignore"):
            roots = inverse_roots(stack.curvature, penalties)
            found = reestimate(roots, stack.weights, penalties, groups, stack.rss, stack.rows)
        gamma = found.gamma.sum(axis=1)
        wanted = np.fmax(found.penalty, stack.least_penalty[:, None])
        change = np.clip(wanted / stack.penalty, 0.1, 3.0)
        # A group that the data no longer determine is off, however its penalty still climbs.
        moving = (np.abs(np.log(change)) > 0.25) & ((found.gamma > 0.02) | (change < 1))
        stack.settled[:] = ~moving.any(axis=1)
        # The updates can also settle on a network that has learnt the noise. Such a member has
        # less evidence than the mean alone, and is sent on with a heavier penalty.
        ahead = evidence_over_mean(found, problem.architecture, stack.rows, stack.variance)
        spurious = stack.settled & (stop != Stop.RUNNING) & (ahead < 0) & (gamma > 2)
        stack.least_penalty[spurious] = 3 * stack.penalty[spurious].min(axis=1)
        stack.settled[spurious], change[spurious] = False, 3.0

        stack.penalty = np.minimum(stack.penalty * change, LARGEST_PENALTY)
        result.penalty[stack.member] = stack.penalty
        result.alpha[stack.member, iteration] = found.alpha[:, -1]
        result.beta[stack.member, iteration] = found.beta
        result.gamma[stack.member, iteration] = gamma
        stop[gamma < 0.02] = Stop.NO_SIGNAL
        stack.settled &= (ahead >= 0) | (gamma <= 2)
    waiting = ~stack.settled & (stop != Stop.NO_SIGNAL)
    stack.damping[waiting & (stop == Stop.NO_STEP_HELPS)] *= 1e-6
    stop[waiting] = Stop.RUNNING
