"""What averaging M members does to their error (notes, eqs. 5 to 9)."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from nlsp_cli.core import Array

# The weights of a mixture are drawn towards equality as firmly as by this many rows, on which the
# members made independent errors of one size.
EQUAL_WEIGHT_ROWS = 40


@dataclass(frozen=True)
class EnsembleErrors:
    bias2: float
    variance: Array  # (M,), of the average of 1 … M members
    correlation: float  # between the deviations δ of two members trained on the same data

    @property
    def uncorrelated(self) -> Array:
        """Eq. 9: one member's variance over M."""
        return self.variance[0] / np.arange(1, len(self.variance) + 1)


def ensemble_errors(outputs: Array, truth: Array) -> EnsembleErrors:
    """Bias² and variance from R training sets of M members each. (R, M, N), (N,).

    With δ = y - ȳ about the mean ȳ of all outputs, the variance at size m is the mean square of
    δ averaged over m members, taken over all disjoint groups. It follows σ²(ρ + (1 - ρ)/m).
    """
    sets, members, rows = outputs.shape
    mean = outputs.mean(axis=(0, 1))
    running = np.concatenate([np.zeros((sets, 1, rows)), (outputs - mean).cumsum(axis=1)], axis=1)
    variance = np.array(
        [
            np.mean((np.diff(running[:, ::size], axis=1) / size) ** 2)
            for size in range(1, members + 1)
        ]
    )
    # ȳ is itself a mean of R ensembles, so some of their variance would pass for bias.
    unseen = variance[-1] / (sets - 1)
    variance += unseen
    bias2 = max(float(np.mean((mean - truth) ** 2) - unseen), 0.0)
    shared = (members * variance[-1] / variance[0] - 1) / (members - 1) if members > 1 else 1.0
    return EnsembleErrors(bias2, variance, float(shared))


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
    weighted = counts * corrections
    agreement, size = weighted @ misses, weighted @ corrections
    if agreement <= 0:
        return 0.0
    scatter = np.bincount(units, weighted * (misses - agreement / size * corrections))
    return float(np.clip(agreement / size * (1 - 4 * (scatter @ scatter) / agreement**2), 0, 1))
