"""AdaBoost's reweighting, and decision stumps (notes, 8.7)."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.scaling import require_width
from nlsp_cli.core.stored import stored


@dataclass(frozen=True)
class Round:
    """One member's weighted loss, its weight a_m in the output, and the next row weights (N,)."""

    loss: float
    member_weight: float
    row_weights: Array


def reweight(row_weights: Array, losses: Array, choices: int, learning_rate: float) -> Round:
    """a = ν (log((1 - ε)/ε) + log(K - 1)) and w ← w·exp(a·loss), where ε = Σ w·loss.

    With losses of 0 or 1 and K classes this is SAMME (Zhu et al. 2009). With absolute errors
    over the largest and K = 2 it is AdaBoost.R2 (Drucker 1997). A member no better than chance
    gets a ≤ 0. Row weights and losses are (N,), and the weights sum to 1.
    """
    loss = float(row_weights @ losses)
    bounded = min(max(loss, 1e-12), 1 - 1e-12)
    member_weight = learning_rate * float(np.log((1 - bounded) / bounded * (choices - 1)))
    grown = row_weights * np.exp(max(member_weight, 0) * (losses - losses.max()))
    return Round(loss, member_weight, grown / grown.sum())


@stored("stumps", "column", "threshold", "below", "above", "width")
@dataclass(frozen=True)
class Stumps:
    """M rules: `below` where one input is at most a threshold, and `above` elsewhere."""

    column: Array  # (M,)
    threshold: Array  # (M,)
    below: Array  # (M, K)
    above: Array  # (M, K)
    width: int | None = None  # D, where it is known

    def member_outputs(self, inputs: Array) -> Array:
        """(N, D) -> (M, N, K)."""
        return np.where(self._low(inputs)[..., None], self.below[:, None], self.above[:, None])

    def total(self, inputs: Array, member_weights: Array, voting: bool) -> Array:
        """Σ_m a_m · (output or one-hot vote)_m, without forming each one. (N, D) -> (N, K)."""
        sides = np.stack([self.below, self.above])
        if voting:
            sides = np.eye(sides.shape[2])[sides.argmax(axis=2)]
        below, above = sides * member_weights[:, None]
        low = self._low(inputs).T.astype(float)
        return low @ below + (1 - low) @ above

    def _low(self, inputs: Array) -> Array:
        require_width(inputs, self.width or inputs.shape[1])
        return inputs.T[self.column] <= self.threshold[:, None]


class StumpFinder:
    """Finds the stump of least weighted squared error; the inputs are sorted once for all rounds.

    That stump maximises Σ_k S_k²/W over its two sides, with S the weighted sum of a target and W
    the weight. On one-hot targets this is the Gini criterion. inputs (N, D), targets (N, K).
    """

    def __init__(self, inputs: Array, targets: Array) -> None:
        self._level = targets.mean(axis=0)
        self._terms = np.vstack([np.ones(len(targets)), (targets - self._level).T])
        self._order = np.argsort(inputs.T, axis=1, kind="stable")
        self._sorted = np.take_along_axis(inputs.T, self._order, axis=1)
        self._splittable = np.diff(self._sorted, axis=1) > 0

    def best(self, row_weights: Array) -> Stumps:
        terms = self._terms * row_weights
        total = terms.sum(axis=1)
        best_score, column, threshold, low, high = 0.0, 0, np.inf, total, total
        columns_at_once = max(1, 100_000 // terms.size)
        for first in range(0, len(self._order), columns_at_once):
            block = slice(first, first + columns_at_once)
            below = terms.take(self._order[block, :-1], axis=1).cumsum(axis=2)
            above = total[:, None, None] - below
            scores = (_explained(below) + _explained(above)) * self._splittable[block]
            offset, place = np.unravel_index(scores.argmax(), scores.shape)
            if scores[offset, place] > best_score:
                best_score, column = scores[offset, place], first + int(offset)
                threshold = self._sorted[column, place : place + 2].mean()
                low, high = below[:, offset, place], above[:, offset, place]
        below, above = (self._level + side[None, 1:] / max(side[0], 1e-14) for side in (low, high))
        return Stumps(np.array([column]), np.array([threshold]), below, above, len(self._order))


def _explained(sums: Array) -> Array:
    return np.einsum("kdn,kdn->dn", sums[1:], sums[1:]) / np.maximum(sums[0], 1e-14)
