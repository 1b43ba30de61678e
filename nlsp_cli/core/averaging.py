"""What averaging does to the members' error (notes, eqs. 5 to 9), and how to weigh them."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from nlsp_cli.core import Array

# The weights of a mixture are drawn towards equality as firmly as by this many rows, on which the
# members made independent errors of one size. Tuned: from 10 to 100 does as well on real tables.
EQUAL_WEIGHT_ROWS = 40


@dataclass(frozen=True)
class EnsembleErrors:
    bias2: float
    variance: Array  # (M,), of the average of 1 … M members, over fresh training sets
    correlation: float  # between the deviations δ of two members trained on the same data
    over_starts: Array  # (M,), the variance over random starts alone, on one training set

    @property
    def uncorrelated(self) -> Array:
        """Eq. 9: one member's variance over M."""
        return self.variance[0] / np.arange(1, len(self.variance) + 1)


def ensemble_errors(outputs: Array, truth: Array) -> EnsembleErrors:
    """Bias² and variance from R training sets of M members each. (R, M, N), (N,).

    Over fresh training sets the variance of an average of m members is σ²(ρ + (1 - ρ)/m): the
    members share the part ρσ² that comes from their rows, and only the rest is averaged away.
    """
    sets, members, _ = outputs.shape
    of_all = float(outputs.mean(axis=1).var(axis=0, ddof=1).mean())
    own = float(outputs.var(axis=1, ddof=1).mean()) if members > 1 else 0.0
    variance = of_all + own * (1 / np.arange(1, members + 1) - 1 / members)
    # The mean of all outputs is itself a mean of R ensembles, whose variance would pass for bias.
    bias2 = max(float(np.mean((outputs.mean(axis=(0, 1)) - truth) ** 2)) - of_all / sets, 0.0)
    correlation = 1 - own / variance[0] if variance[0] else 1.0
    return EnsembleErrors(bias2, variance, float(correlation), _variance_over_starts(outputs))


def _variance_over_starts(outputs: Array) -> Array:
    """The variance among separate averages of m members that have the same training set.

    It is measured, with no formula assumed. That takes two such averages, so m ≤ M/2.
    (R, M, N) -> (M,), with NaN for the larger m.
    """
    sets, members, rows = outputs.shape
    running = np.concatenate([np.zeros((sets, 1, rows)), outputs.cumsum(axis=1)], axis=1)
    variance = np.full(members, np.nan)
    for size in range(1, members // 2 + 1):
        averages = np.diff(running[:, ::size], axis=1) / size
        variance[size - 1] = averages.var(axis=1, ddof=1).mean()
    return variance


def mixing_weights(errors: Array, counts: Array) -> Array:
    """The weights w ≥ 0, summing to 1, of least Σ (w·e)² + λ‖w‖² for a few members' errors e.

    λ is EQUAL_WEIGHT_ROWS times the best member's mean square. Among the members that it uses,
    the minimum is w ∝ (EᵀE + λI)⁻¹1, so each set of members is tried. (N, M), (N,) -> (M,).
    """
    members = errors.shape[1]
    products = (errors.T * counts) @ errors / counts.mean()
    products /= products.max() or 1.0
    pull = max(EQUAL_WEIGHT_ROWS * products.diagonal().min() / len(errors), 1e-14)
    products += pull * np.eye(members)
    candidates = []
    for size in range(1, members + 1):
        for used in map(list, combinations(range(members), size)):
            weights = np.zeros(members)
            weights[used] = np.linalg.solve(products[np.ix_(used, used)], np.ones(size))
            if weights.min() >= 0:
                candidates.append(weights / weights.sum())
    return min(candidates, key=lambda weights: weights @ products @ weights)


def trusted_share(corrections: Array, misses: Array, counts: Array, units: Array) -> float:
    """How much of a correction to apply, from 0 to 1, judged on rows that it was not fitted to.

    It is the slope b of the misses on the corrections, times 1 - (2·se/b)², and so 0 unless b is
    two standard errors above 0. Rows of one unit count as one piece of evidence. All are (N,).
    """
    size = counts @ corrections**2
    if not size:
        return 0.0
    leverage = counts * corrections / size
    slope = leverage @ misses
    margin = 2 * np.linalg.norm(np.bincount(units, leverage * (misses - slope * corrections)))
    return float(min(slope * (1 - (margin / slope) ** 2), 1)) if slope > margin else 0.0
