"""What averaging M members does to their error (notes, eqs. 5 to 9)."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array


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
