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
    contrasts = _contrasts(targets.shape[1])
    weights = np.zeros((len(contrasts), design.shape[1]))
    alpha = 1.0 if penalty is None else penalty

    def loss(trial: Array, decay: Array) -> float:
        logs = log_softmax(design @ trial.T @ contrasts, axis=1)
        return float((decay * trial**2).sum() / 2 - counts @ (targets * logs).sum(axis=1))

    for _ in range(MOST_STEPS):
        decay = np.full(weights.shape, alpha)
        decay[:, 0] = INTERCEPT_PENALTY
        chances = softmax(design @ weights.T @ contrasts, axis=1)
        gradient = contrasts @ ((chances - targets).T * counts) @ design + decay * weights
        hessian = _curvature(design, chances, counts, contrasts) + np.diag(decay.ravel())
        covariance = np.linalg.inv(hessian)
        step = (covariance @ gradient.ravel()).reshape(weights.shape)
        settled = (step * gradient).sum() < SETTLED_LOSS * counts.sum()
        before = loss(weights, decay)
        for _ in range(MOST_HALVINGS):
            if settled or loss(weights - step, decay) <= before:
                break
            step /= 2
        weights = weights - step
        wanted = alpha if penalty is not None else _reestimated(alpha, weights, covariance)
        if abs(np.log(wanted / alpha)) > SETTLED_PENALTY:
            alpha = wanted
        elif settled:
            break
    logits = weights.T @ contrasts
    return LogisticWeights(logits[0], span @ logits[1:], alpha)


def _contrasts(classes: int) -> Array:
    """Orthonormal rows that sum to 0, as adding to every logit changes nothing. -> (K - 1, K)."""
    return np.asarray(np.linalg.svd(np.ones((1, classes)))[2][1:])


def _curvature(design: Array, chances: Array, counts: Array, contrasts: Array) -> Array:
    """Σ c · C(diag p - ppᵀ)Cᵀ ⊗ xxᵀ, the Hessian of the loss. -> (W, W)."""
    size, width = len(contrasts), design.shape[1]
    blocks = np.empty((size, width, size, width))
    means = chances @ contrasts.T
    for one in range(size):
        for other in range(one + 1):
            spread = chances @ (contrasts[one] * contrasts[other]) - means[:, one] * means[:, other]
            blocks[one, :, other] = blocks[other, :, one] = (design.T * (counts * spread)) @ design
    return blocks.reshape(size * width, size * width)


def _reestimated(alpha: float, weights: Array, covariance: Array) -> float:
    """γ/‖W‖², with γ = Σ (1 - α·A⁻¹ᵢᵢ) over all the weights but the intercepts."""
    variances = covariance.diagonal().reshape(weights.shape)[:, 1:]
    determined, size = (1 - alpha * variances).sum(), (weights[:, 1:] ** 2).sum()
    if determined >= MOST_PENALTY * size:
        return MOST_PENALTY
    return float(max(determined / size, LEAST_PENALTY))
