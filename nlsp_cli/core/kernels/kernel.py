"""The covariance of a Gaussian process, and the evidence for it.

    k(x, x′) = s² (1 + c·r) e⁻ʳ + v² x·x′ + 1,    r² = Σ ((x - x′) / ℓ)²

The first term blends Matérn's kernels of order ½ (c = 0, rough) and 3/2 (c = 1, smooth). The
second is a linear model, which carries a trend beyond the rows, and the third its intercept.
Inputs and targets are standardised.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import lapack

from nlsp_cli.core import Array
from nlsp_cli.core.stored import stored

# Added to every noise variance, so that repeated rows and exact targets can still be factorised.
LEAST_NOISE = 1e-6
# Below this distance, r is mostly rounding, and is not divided by.
LEAST_DISTANCE = 1e-6
PARTS = ("lengths", "signal", "smoothness", "slope", "noise", "group_noise")


@stored("kernel", *PARTS)
@dataclass(frozen=True)
class Kernel:
    lengths: Array  # ℓ, (D,)
    signal: float  # s
    smoothness: float  # c
    slope: float  # v
    noise: float  # the standard deviation of each row's own noise
    group_noise: float  # and of the noise that the rows of a group share

    @classmethod
    def at(cls, point: Array) -> Self:
        """From D + 5 free numbers, in the order of the fields: logarithms, and atanh(2c - 1)."""
        signal, _, slope, noise, group_noise = np.exp(point[-5:]).tolist()
        smoothness = float(1 + np.tanh(point[-4])) / 2
        return cls(np.exp(point[:-5]), signal, smoothness, slope, noise, group_noise)

    @staticmethod
    def usual_length(columns: int) -> float:
        """The ℓ at which standardised rows lie at an r of about 1 from each other."""
        return float(np.sqrt(columns))

    def distances(self, left: Array, right: Array) -> Array:
        """r. (N, D), (P, D) -> (N, P)."""
        left, right = left / self.lengths, right / self.lengths
        squares = (-2 * left) @ right.T
        squares += np.vecdot(left, left)[:, None]
        squares += np.vecdot(right, right)
        return np.sqrt(np.abs(squares, out=squares), out=squares)

    def length_slopes(self, inputs: Array, distance: Array, weighted_decay: Array) -> Array:
        """½ Σ Q ∘ ∂k/∂log ℓ, from r and Q ∘ s²e⁻ʳ. (N, D), (N, N), (N, N) -> (D,).

        ∂k/∂log ℓ = s² e⁻ʳ (c + (1 - c)/r) ((x - x′)/ℓ)², summed over the pairs by two products.
        """
        pull = (1 - self.smoothness) / np.maximum(distance, LEAST_DISTANCE)
        pull += self.smoothness
        pull *= weighted_decay
        scaled = inputs / self.lengths
        return pull.sum(axis=1) @ scaled**2 - (pull @ scaled * scaled).sum(axis=0)

    def curved(self, left: Array, right: Array) -> Array:
        """The Matérn term. (N, D), (P, D) -> (N, P)."""
        values = self.distances(left, right)
        decay = np.exp(-values)
        values *= self.signal**2 * self.smoothness
        values += self.signal**2
        values *= decay
        return values

    def linear_features(self, inputs: Array) -> Array:
        """(v·x, 1), whose products are the other two terms. (N, D) -> (N, D + 1)."""
        return np.column_stack([self.slope * inputs, np.ones(len(inputs))])

    def covariance(self, left: Array, right: Array) -> Array:
        """k. (N, D), (P, D) -> (N, P)."""
        values = self.curved(left, right)
        values += self.linear_features(left) @ self.linear_features(right).T
        return values

    def prior_variance(self, inputs: Array) -> Array:
        """k(x, x). (N, D) -> (N,)."""
        return self.signal**2 + self.slope**2 * np.vecdot(inputs, inputs) + 1

    def row_noise(self, counts: Array | float, group_sizes: Array | float = 1.0) -> Array:
        """The noise variance of rows that count `counts` times, in groups of `group_sizes` rows.

        A group's rows cannot average away the noise that they share, so each bears it in full.
        """
        return np.asarray(self.noise**2 / counts + self.group_noise**2 * group_sizes + LEAST_NOISE)


@stored("step-kernel", *PARTS)
@dataclass(frozen=True)
class StepKernel(Kernel):
    """r = Σ |x - x′| / ℓ, and c = 0: the chance that random cuts across the axes miss two rows.

    Like a forest of trees, it suits thresholds, and effects that add up input by input.
    """

    @classmethod
    def at(cls, point: Array) -> Self:
        return replace(super().at(point), smoothness=0.0)

    @staticmethod
    def usual_length(columns: int) -> float:
        return 2.0 * columns

    def distances(self, left: Array, right: Array) -> Array:
        from scipy.spatial.distance import cdist  # slow to import

        return np.asarray(cdist(left / self.lengths, right / self.lengths, "cityblock"))

    def length_slopes(self, inputs: Array, distance: Array, weighted_decay: Array) -> Array:
        """∂k/∂log ℓ = s² e⁻ʳ |x - x′| / ℓ. Single precision is enough to steer by."""
        pull, slopes = weighted_decay.astype(np.float32), []
        gaps = np.empty_like(pull)
        for column in (inputs / self.lengths).T.astype(np.float32, order="C"):
            np.subtract.outer(column, column, out=gaps)
            slopes.append(np.vdot(pull, np.abs(gaps, out=gaps)) / 2)
        return np.array(slopes, float)


def log_evidence(
    kernel: Kernel, inputs: Array, targets: Array, counts: Array, groups: Array | None = None
) -> tuple[float, Array]:
    """log p(t) = -½ tᵀC⁻¹t - ½ log det C - (N/2) log 2π, and its gradient in `Kernel.at`'s numbers.

    C is k plus the noise. The slope in a parameter θ is ½ Σ Q ∘ ∂C/∂θ, where Q = aaᵀ - C⁻¹ and
    a = C⁻¹t. inputs (N, D); targets, counts and groups (N,) -> a number, and (D + 5,).
    """
    rows, height, blend = len(targets), kernel.signal**2, kernel.smoothness
    distance = kernel.distances(inputs, inputs)
    decay = height * np.exp(-distance)
    features = kernel.linear_features(inputs)
    covariance = decay * (1 + blend * distance) + features @ features.T
    covariance.flat[:: rows + 1] += kernel.row_noise(counts, 0.0)
    if groups is not None:
        together = np.equal.outer(groups, groups)
        covariance[together] += kernel.group_noise**2

    factor = cholesky(covariance)
    dual = lapack.dpotrs(factor, targets, lower=True)[0]
    value = -targets @ dual / 2 - np.log(factor.diagonal()).sum() - rows / 2 * np.log(2 * np.pi)
    surprise = np.outer(dual, dual) - inverse_from(factor)  # Q

    decay *= surprise
    rough, smooth = decay.sum(), np.vdot(decay, distance)
    others = [
        rough + blend * smooth,
        smooth * blend * (1 - blend),
        kernel.slope**2 * np.vdot(surprise @ inputs, inputs),
        kernel.noise**2 * (surprise.diagonal() / counts).sum(),
        0.0 if groups is None else kernel.group_noise**2 * surprise[together].sum(),
    ]
    return float(value), np.r_[kernel.length_slopes(inputs, distance, decay), others]


def cholesky(matrix: Array) -> Array:
    """The lower L with LLᵀ = a symmetric (N, N) matrix, which is overwritten."""
    factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("the covariance is not positive definite")
    return np.asarray(factor)


def inverse_from(factor: Array) -> Array:
    """(LLᵀ)⁻¹ from the lower L, which is overwritten. (N, N) -> (N, N)."""
    lower = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse = lower + lower.T
    inverse.flat[:: len(inverse) + 1] /= 2
    return np.asarray(inverse)
