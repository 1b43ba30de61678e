"""From any classifier's held-out scores, to the probabilities of the classes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from nlsp_cli.core import Array
from nlsp_cli.core.distributions.additive import softened
from nlsp_cli.core.stored import stored

LEAST_SCORE = 0.01  # a limit: a share of 0 among some dozens of members means no less than this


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
        from scipy.optimize import minimize

        count, terms = scores.shape[1], _terms(scores)
        targets, centres = softened(classes, count), terms.mean(axis=0)
        # Standardised terms let the search converge, even where the scores barely differ.
        spreads = np.maximum((terms - centres).std(axis=(0, 1)), np.sqrt(np.finfo(float).eps))
        terms = (terms - centres) / spreads

        def loss_and_slope(weights: Array) -> tuple[float, Array]:
            logs = log_softmax(terms @ weights[:2] + weights[2:], axis=1)
            misses = np.exp(logs) - targets
            return -np.vdot(targets, logs), np.r_[np.tensordot(misses, terms, 2), misses.sum(0)]

        bounds = [(0, None)] * 2 + [(None, None)] * count
        found = minimize(loss_and_slope, np.zeros(2 + count), jac=True, bounds=bounds).x
        slopes = found[:2] / spreads
        return cls(slopes, found[2:] - centres @ slopes)

    def probabilities(self, scores: Array) -> Array:
        """(N, K) -> (N, K)."""
        return softmax(_terms(scores) @ self.slopes + self.offsets, axis=1)


def _terms(scores: Array) -> Array:
    return np.stack([scores, np.log(np.clip(scores, LEAST_SCORE, 1))], axis=-1)
