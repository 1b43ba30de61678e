"""From any classifier's held-out scores, to the probabilities of the classes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from nlsp_cli.core import Array
from nlsp_cli.core.distributions.additive import softened
from nlsp_cli.core.stored import stored

LEAST_SCORE = 0.01  # a share of 0 among some dozens of members means no less than this
PENALTY = 1e-6  # only to keep Newton's method solvable when scores do not vary
MOST_STEPS = 100
SETTLED = 1e-6  # twice the fall in the loss that another step would bring


@stored("class-chances", "slopes", "offsets")
@dataclass(frozen=True)
class ProbabilityCalibration:
    """p = softmax(a·s + b·log s + c), for scores s, with a and b shared by the classes.

    The first term suits the margins of boosting, and the second scores that are already chances.
    """

    slopes: Array  # a and b
    offsets: Array  # c, (K,)

    @classmethod
    def of(cls, scores: Array, classes: Array) -> "ProbabilityCalibration":
        """From held-out scores (N, K) and the true class numbers (N,).

        Neither slope may be negative, so that a higher score never means a lower chance.
        """
        terms, targets = _terms(scores), softened(classes, scores.shape[1])
        weights = _newton(terms, targets)
        if weights[:2].min() < 0:
            fits = [_newton(terms * used, targets) for used in ([1, 0], [0, 1], [0, 0])]
            allowed = [each for each in fits if each[:2].min() >= 0]
            weights = min(allowed, key=lambda each: _loss(each, terms, targets))
        return cls(weights[:2], weights[2:])

    def probabilities(self, scores: Array) -> Array:
        """(N, K) -> (N, K)."""
        return softmax(_terms(scores) @ self.slopes + self.offsets, axis=1)


def _terms(scores: Array) -> Array:
    return np.stack([scores, np.log(np.clip(scores, LEAST_SCORE, 1))], axis=-1)


def _loss(weights: Array, terms: Array, targets: Array) -> float:
    logs = log_softmax(terms @ weights[:2] + weights[2:], axis=1)
    return float(PENALTY * weights @ weights / 2 - np.vdot(targets, logs))


def _newton(terms: Array, targets: Array) -> Array:
    """The slopes and offsets of least loss. terms (N, K, 2), targets (N, K) -> (2 + K,)."""
    weights = np.zeros(2 + targets.shape[1])
    for _ in range(MOST_STEPS):
        chances = softmax(terms @ weights[:2] + weights[2:], axis=1)
        misses = targets - chances
        descent = np.r_[np.tensordot(misses, terms, 2), misses.sum(axis=0)] - PENALTY * weights
        # The Hessian is the covariance, under each row's chances, of a class's terms.
        centred = terms - chances[:, None] @ terms
        weighted = centred * chances[..., None]
        across = weighted.sum(axis=0)
        hessian = np.block(
            [
                [np.tensordot(weighted, centred, ([0, 1], [0, 1])), across.T],
                [across, np.diag(chances.sum(axis=0)) - chances.T @ chances],
            ]
        )
        step = np.linalg.solve(hessian + PENALTY * np.eye(len(weights)), descent)
        if step @ descent < SETTLED:
            break
        before = _loss(weights, terms, targets)
        while _loss(weights + step, terms, targets) > before:
            step /= 2
        weights += step
    return weights
