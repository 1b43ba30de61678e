"""Multinomial logistic regression by Newton's method, with its penalty set by the evidence."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from nlsp_cli.core import Array

# On standardised inputs: from nearly free weights, to none that could be told from 0.
LEAST_PENALTY, MOST_PENALTY = 1e-3, 1e6
# Keeps the intercept of a class with no rows finite, and is too small to move the others.
INTERCEPT_PENALTY = 1e-4
MOST_STEPS, MOST_HALVINGS = 200, 30
MOST_DIRECTIONS, SOLVED = 100, 1e-4  # conjugate gradients stop at this share of their residual
SETTLED_LOSS = 1e-9  # the fall, per row, that another Newton step would bring
SETTLED_PENALTY = 0.02  # the change in log α


@dataclass(frozen=True)
class LogisticWeights:
    intercept: Array  # (K,)
    coefficients: Array  # (D, K)
    penalty: float


def fit(
    inputs: Array, targets: Array, counts: Array, penalty: float | None = None
) -> LogisticWeights:
    """Minimise -Σ c·log p(t) + α‖W‖²/2, with p = softmax(b + xW).

    Without a `penalty`, α = γ/‖W‖² is re-estimated after each step, where γ is the number of
    weights that the data determine (MacKay 1992). That keeps separable classes from giving
    certainty, and shrinks useless inputs to the classes' shares.

    inputs: (N, D), standardised. targets: (N, K), one-hot. counts: (N,), each row's weight c.
    """
    # The best weights lie in the span of the rows, which is the smaller space on a wide table.
    wide = inputs.shape[1] > len(inputs)
    span = np.linalg.qr(inputs.T)[0] if wide else np.eye(inputs.shape[1])
    design = np.column_stack([np.ones(len(inputs)), inputs @ span if wide else inputs])
    weights = np.zeros((targets.shape[1], design.shape[1]))
    alpha = 1.0 if penalty is None else penalty

    def loss(trial: Array, decay: Array) -> float:
        logs = log_softmax(design @ trial.T, axis=1)
        return float((decay * trial**2).sum() / 2 - counts @ (targets * logs).sum(axis=1))

    for _ in range(MOST_STEPS):
        decay = np.r_[INTERCEPT_PENALTY, np.full(design.shape[1] - 1, alpha)]
        chances = softmax(design @ weights.T, axis=1)
        gradient = ((chances - targets).T * counts) @ design + decay * weights
        hessian = _Hessian(design, chances, counts, decay)
        step = hessian.solve(gradient)
        settled = (step * gradient).sum() < SETTLED_LOSS * counts.sum()
        before = loss(weights, decay)
        for _ in range(MOST_HALVINGS):
            if settled or loss(weights - step, decay) <= before:
                break
            step /= 2
        weights = weights - step
        wanted = alpha if penalty is not None else _reestimated(hessian.determined(), weights)
        if abs(np.log(wanted / alpha)) > SETTLED_PENALTY:
            alpha = wanted
        elif settled:
            break
    return LogisticWeights(weights[:, 0], span @ weights[:, 1:].T, alpha)


class _Hessian:
    """A = Σ c·(diag p - ppᵀ) ⊗ xxᵀ + diag(decay), on (K, D + 1) weights that sum to 0 over classes.

    Forming it would cost K² products. It is close to one block for each class,
    K/(K - 1) Σ c·p(1 - p)·xxᵀ + diag(decay), and for two classes equal to that.
    """

    def __init__(self, design: Array, chances: Array, counts: Array, decay: Array) -> None:
        self.design, self.chances, self.counts, self.decay = design, chances, counts, decay
        self.free_share = 1 - 1 / chances.shape[1]  # adding to every logit changes nothing
        spreads = chances.T * (1 - chances.T) * counts / self.free_share
        blocks = np.array([(design.T * spread) @ design for spread in spreads])
        self.inverses = np.linalg.inv(blocks + np.diag(decay))

    def times(self, direction: Array) -> Array:
        shifts = self.design @ direction.T
        shifts -= (self.chances * shifts).sum(axis=1, keepdims=True)
        return ((self.chances * shifts).T * self.counts) @ self.design + self.decay * direction

    def solve(self, gradient: Array) -> Array:
        """A⁻¹g by conjugate gradients, with the blocks as their preconditioner."""
        step, residual = np.zeros_like(gradient), gradient.copy()
        direction = self._by_blocks(residual)
        size = first_size = (residual * direction).sum()
        for _ in range(MOST_DIRECTIONS):
            if size <= SOLVED * first_size:
                break
            pushed = self.times(direction)
            length = size / (direction * pushed).sum()
            step += length * direction
            residual -= length * pushed
            guess, last_size = self._by_blocks(residual), size
            size = (residual * guess).sum()
            direction = guess + size / last_size * direction
        return step

    def determined(self) -> float:
        """γ = Σ (1 - α·A⁻¹ᵢᵢ) over the free weights but the intercepts, from the blocks."""
        variances = self.inverses.diagonal(axis1=1, axis2=2)
        return float(self.free_share * (1 - self.decay * variances)[:, 1:].sum())

    def _by_blocks(self, values: Array) -> Array:
        solved = (self.inverses @ (values - values.mean(axis=0))[..., None])[..., 0]
        return np.asarray(solved - solved.mean(axis=0))


def _reestimated(determined: float, weights: Array) -> float:
    """γ/‖W‖², kept within the bounds."""
    size = (weights[:, 1:] ** 2).sum()
    if determined >= MOST_PENALTY * size or not size:
        return MOST_PENALTY
    return float(max(determined / size, LEAST_PENALTY))
