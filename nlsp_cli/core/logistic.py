"""Multinomial logistic regression by Newton's method, with its penalty set by the evidence."""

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


def fit(
    inputs: Array, targets: Array, counts: Array, penalty: float | None = None
) -> tuple[Array, Array]:
    """Minimise -Σ c·log p(t) + α‖W‖²/2, with p = softmax(b + xW).

    Without a `penalty`, α = γ/‖W‖² is re-estimated after each step, where γ is the number of
    weights that the data determine (MacKay 1992). That keeps separable classes from giving
    certainty, and shrinks useless inputs to the classes' shares.

    inputs: (N, D), standardised. targets: (N, K), one-hot. counts: (N,), each row's weight c.
    Returns b (K,) and W (D, K).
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
        inverses = _inverse_blocks(design, chances, counts, decay)
        step = np.matvec(inverses, gradient)
        step -= step.mean(axis=0)  # adding to every logit changes nothing
        settled = (step * gradient).sum() < SETTLED_LOSS * counts.sum()
        before = loss(weights, decay)
        for _ in range(MOST_HALVINGS):
            if settled or loss(weights - step, decay) <= before:
                break
            step /= 2
        weights = weights - step
        wanted = alpha if penalty is not None else _reestimated(inverses, weights, alpha)
        if abs(np.log(wanted / alpha)) > SETTLED_PENALTY:
            alpha = wanted
        elif settled:
            break
    return weights[:, 0], span @ weights[:, 1:].T


def _inverse_blocks(design: Array, chances: Array, counts: Array, decay: Array) -> Array:
    """The inverse of each class's block of the Hessian. -> (K, D + 1, D + 1).

    The Hessian is Σ c·(diag p - ppᵀ) ⊗ xxᵀ + diag(decay). On weights that sum to 0 over the
    classes it is close to K/(K - 1) Σ c·p(1 - p)·xxᵀ + diag(decay), and for two classes equal.
    """
    classes = chances.shape[1]
    spreads = chances.T * (1 - chances.T) * counts * classes / (classes - 1)
    blocks = np.array([(design.T * spread) @ design for spread in spreads])
    return np.linalg.inv(blocks + np.diag(decay))


def _reestimated(inverses: Array, weights: Array, alpha: float) -> float:
    """γ/‖W‖² within the bounds, with γ = Σ (1 - α·A⁻¹ᵢᵢ) over the free slopes."""
    variances = inverses.diagonal(axis1=1, axis2=2)[:, 1:]
    determined = (1 - 1 / len(weights)) * (1 - alpha * variances).sum()
    size = (weights[:, 1:] ** 2).sum()
    if determined >= MOST_PENALTY * size or not size:
        return MOST_PENALTY
    return float(max(determined / size, LEAST_PENALTY))
