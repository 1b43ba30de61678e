"""Training and test sets from the sheet's linear model, t = w₀ + w·x + noise, with x ~ N(0, I).

A linear fit sees its N rows only through the triangular factor R of the QR decomposition of
the columns (1, x, noise), and for Gaussian columns the law of R is known (Bartlett, 1933):
R₀₀ = √N, R_ii² ~ χ²(N - i), and N(0, 1) above the diagonal. Drawing R is therefore the same
experiment as drawing the rows, at a cost that does not grow with N.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array


@dataclass(frozen=True)
class LinearTruth:
    weights: Array  # (D + 1,), the intercept first
    noise: float  # standard deviation

    def draw(self, size: int, sets: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Designs (R, L, D + 1) and targets (R, L) that stand for `size` rows each, L ≤ D + 2.

        For any w, ‖Xw - t‖² on them has the law that it has on the rows.
        """
        columns = len(self.weights) + 1
        rows = min(size, columns)
        factor = np.zeros((rows, columns, sets))
        for row in range(rows):
            factor[row, row] = np.sqrt(rng.chisquare(size - row, sets) if row else size)
            rng.standard_normal(out=factor[row, row + 1 :])
        targets = np.append(self.weights, self.noise) @ factor
        return np.moveaxis(factor[:, :-1], 2, 0), targets.T

    def noise_floor(self, inputs: int) -> float:
        """s²: the noise variance plus the squared weights of the inputs left out."""
        return float(self.noise**2 + np.sum(self.weights[inputs + 1 :] ** 2))

    def expected_errors(self, sizes: Array, inputs: int) -> tuple[Array, Array]:
        """E[train] = s²(1 - (k+1)/N) and E[test] = s²(1 + 1/N)(N-2)/(N-k-2), for k inputs.

        The test error has no finite mean for N ≤ k + 2, and is NaN there. (S,) -> (S,), (S,).
        """
        floor, spare = self.noise_floor(inputs), sizes - inputs - 2.0
        train = floor * np.maximum(1 - (inputs + 1) / sizes, 0)
        return train, floor * (1 + 1 / sizes) * (sizes - 2) / np.where(spare > 0, spare, np.nan)


def chunk_sizes(total: int, numbers_each: int) -> Iterator[int]:
    """Split `total` repetitions so that a chunk's arrays stay in the cache."""
    most = max(1, 300_000 // numbers_each)
    return (min(most, total - done) for done in range(0, total, most))


def _fit_first_inputs(designs: Array, targets: Array, inputs: int) -> Array:
    """Least squares on the intercept and the first inputs, from triangular designs."""
    count = inputs + 1
    if designs.shape[1] < count:
        return np.matvec(np.linalg.pinv(designs[..., :count]), targets)
    weights = np.zeros((count, len(designs))).T
    for row in reversed(range(count)):
        known = np.einsum("rd,rd->r", designs[:, row, :count], weights)
        weights[:, row] = (targets[:, row] - known) / designs[:, row, row]
    return weights


def _squared_error(designs: Array, targets: Array, weights: Array) -> Array:
    residuals = np.einsum("rld,rd->rl", designs[..., : weights.shape[1]], weights) - targets
    return np.einsum("rl,rl->r", residuals, residuals)


def learning_errors(
    truth: LinearTruth, sizes: Array, test_size: int, sets: int, rng: np.random.Generator
) -> Array:
    """Errors per example, summed over R repetitions; each has its own training and test sets.

    -> (2, S, D, 2): sums and sums of squares; sizes; models with 1 … D inputs; training and test.
    """
    models = len(truth.weights) - 1
    sums = np.empty((2, len(sizes), models, 2))
    test = truth.draw(test_size, sets, rng)
    for place, size in enumerate(sizes):
        designs, targets = truth.draw(size, sets, rng)
        for inputs in range(1, models + 1):
            weights = _fit_first_inputs(designs, targets, inputs)
            unfitted = targets[:, inputs + 1 :]  # the rows above are fitted exactly
            train_errors = np.einsum("rl,rl->r", unfitted, unfitted) / size
            for side, errors in enumerate(
                (train_errors, _squared_error(*test, weights) / test_size)
            ):
                sums[:, place, inputs - 1, side] = errors.sum(), errors @ errors
    return sums
