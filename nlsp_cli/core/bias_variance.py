"""The bias-variance decomposition of linear models under weight decay."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.least_squares import stacked_weight_decay, triangular_factor


@dataclass(frozen=True)
class Decomposition:
    """The parts of the test error at each weight decay, each (A,).

    Where the noise is unknown it is 0 here, and part of `bias2`.
    """

    alphas: Array
    bias2: Array
    variance: Array
    noise: float = 0.0

    @property
    def test_error(self) -> Array:
        return self.bias2 + self.variance + self.noise

    @property
    def best(self) -> int:
        return int(self.test_error.argmin())


def decompose(
    training_sets: Iterable[tuple[Array, Array]],
    alphas: Array,
    test_design: Array,
    test_targets: Array,
) -> Decomposition:
    """bias² = ‖X w̄ - t‖² and variance = mean ‖X(w - w̄)‖², over training sets, for each decay.

    `training_sets` yields chunks of designs (R, N, D) and targets (R, N). The test design
    (T, D) and targets (T,) come divided by the root of the number of test rows. They enter
    through their triangular factor, so no cost grows as test rows × training sets.
    """
    factor = triangular_factor(np.column_stack([test_design, test_targets]))
    design, targets = factor[:, :-1], factor[:, -1:]
    count, mean, scatter = 0, np.zeros((len(factor), len(alphas))), np.zeros(len(alphas))
    for chunk in training_sets:
        outputs = design @ stacked_weight_decay(*chunk, alphas)
        chunk_mean = outputs.mean(axis=0)
        outputs -= chunk_mean
        shift, share = chunk_mean - mean, len(outputs) / (count + len(outputs))
        between = count * share * (shift**2).sum(axis=0)
        scatter += np.einsum("rda,rda->a", outputs, outputs) + between
        mean += share * shift
        count += len(outputs)
    return Decomposition(alphas, ((mean - targets) ** 2).sum(axis=0), scatter / count)
