"""From any classifier's held-out scores, to the probabilities of the classes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from nlsp_cli.core import Array
from nlsp_cli.core.additive import MOST_STEPS, damped, softened
from nlsp_cli.core.stored import stored

LEAST_SCORE = 0.01  # a share of 0 among some dozens of members means no less than this
PENALTY = 1e-6  # only to keep Newton's method solvable when scores do not vary


@stored("class-chances", "slopes", "offsets")
@dataclass(frozen=True)
class ClassChances:
    """p = softmax(a·s + b·log s + c), for scores s, with a and b shared by the classes.

    The first term suits the margins of boosting, and the second scores that are already chances.
    """

    slopes: Array  # a and b
    offsets: Array  # c, (K,)

    @classmethod
    def of(cls, scores: Array, classes: Array) -> "ClassChances":
        """By Newton's method, from held-out scores (N, K) and the true class numbers (N,)."""
        terms, targets = _terms(scores), softened(classes, scores.shape[1])
        weights = np.zeros(2 + scores.shape[1])
        for _ in range(MOST_STEPS):
            chances = softmax(terms @ weights[:2] + weights[2:], axis=1)
            misses = targets - chances
            gradient = np.r_[np.tensordot(misses, terms, 2), misses.sum(axis=0)] - PENALTY * weights
            # The Hessian is the covariance, under each row's chances, of a class's terms.
            centred = terms - (chances[:, None] @ terms)
            weighted = centred * chances[..., None]
            across = weighted.sum(axis=0)
            hessian = np.block(
                [
                    [np.tensordot(weighted, centred, ([0, 1], [0, 1])), across.T],
                    [across, np.diag(chances.sum(axis=0)) - chances.T @ chances],
                ]
            )
            step = np.linalg.solve(hessian + PENALTY * np.eye(len(weights)), gradient)
            weights += damped(step, terms @ step[:2] + step[2:])
            if np.abs(step).max() < 1e-4:
                break
        return cls(weights[:2], weights[2:])

    def probabilities(self, scores: Array) -> Array:
        """(N, K) -> (N, K)."""
        return softmax(_terms(scores) @ self.slopes + self.offsets, axis=1)


def _terms(scores: Array) -> Array:
    return np.stack([scores, np.log(np.clip(scores, LEAST_SCORE, 1))], axis=-1)
