"""A Gaussian process in the user's units, with its kernel set by the evidence."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from nlsp_cli.config.uncertainty import DistributionName
from nlsp_cli.core import Array
from nlsp_cli.core.kernels.kernel import Kernel, StepKernel
from nlsp_cli.core.kernels.posterior import Posterior, condition
from nlsp_cli.core.kernels.search import choose_kernel, optimism
from nlsp_cli.core.scaling import Scaler
from nlsp_cli.core.skew import RankedInputs, UnskewedInputs
from nlsp_cli.core.stored import stored
from nlsp_cli.errors import InputError
from nlsp_cli.models.base import Fit, Fitted, Model, Sample
from nlsp_cli.models.calibration import FOLDS, calibrated
from nlsp_cli.models.fold_ensemble import checked_for_folds

MOST_PREDICTORS = 5_000  # the local form holds a square of this side for each fold
# A row is wild if its squared error out of fold is this share of the total, and this many times
# the mean of the other rows'.
WILD_SHARE, WILD_RATIO = 0.1, 25
# It may be a real extreme, so it is discounted only if the others' error falls to this share.
CLEARLY_LESS = 0.6


@stored("gaussian-process", "view", "posterior", "level", "spread", "optimism")
@dataclass(frozen=True)
class Process:
    view: UnskewedInputs | RankedInputs
    posterior: Posterior
    level: float  # the target's mean
    spread: float  # and its standard deviation
    optimism: float  # the factor on errors, for a kernel that was chosen on the training rows

    def outputs(self, inputs: Array) -> Array:
        return self.level + self.spread * self.posterior.mean(self.view.apply(inputs))[:, None]

    def deviation(self, inputs: Array) -> Array:
        """Of new observations: the doubt about the function, and the noise. (N, D) -> (N,)."""
        variance = self.posterior.variance(self.view.apply(inputs))
        variance += self.posterior.kernel.row_noise(1.0)
        return self.optimism * self.spread * np.sqrt(variance)


@dataclass(frozen=True)
class ProcessFit(Fit[Process]):
    held_out: Array | None  # (N,), each row's prediction from the other folds


def fit_process(
    sample: Sample, rng: np.random.Generator, folds: Array | None = None, stepped: bool = False
) -> ProcessFit:
    """Choose the kernel, and condition on every row.

    sample: checked rows. A row that counts w times has 1/w of the noise variance.
    folds (N,): also predict each fold from the others, under the same kernel. Rows that are then
        missed wildly get a larger noise of their own, if that helps the others.
    stepped: use the kernel for thresholds, on the inputs' ranks, instead of the smooth one.
    """
    if sample.inputs.shape[1] > MOST_PREDICTORS:
        raise InputError(
            f"There are {sample.inputs.shape[1]:,} inputs; the limit for a Gaussian process is "
            f"{MOST_PREDICTORS:,}. Choose fewer --predictors, or use the lasso."
        )
    fit = _fit_once(sample, rng, folds, stepped)
    if fit.held_out is None:
        return fit
    squares = sample.counts * sample.losses(fit.held_out)
    shares = _shares_of_weight(squares)
    tame = shares == 1
    if tame.all():
        return fit
    again = _fit_once(replace(sample, weights=sample.counts * shares), rng, folds, stepped)
    assert again.held_out is not None
    misses = sample.targets - again.held_out
    if (sample.counts * misses**2)[tame].sum() > CLEARLY_LESS * squares[tame].sum():
        return fit
    # A wild value is not trusted to say where such values fall, but it counts in the mean.
    shift = float(np.average((1 - shares) * misses, weights=sample.counts))
    process = replace(again.model, level=again.model.level + shift)
    return ProcessFit(process, 0, again.held_out + shift)


def _shares_of_weight(squares: Array) -> Array:
    """1 for most rows; for a wild one, what makes its squared error a usual one. (N,) -> (N,)."""
    large = squares > WILD_SHARE * squares.sum()
    if large.mean() > WILD_SHARE or not squares[~large].any():  # too few rows show what is usual
        return np.ones(len(squares))
    usual = squares[~large].mean()
    wild = large & (squares > WILD_RATIO * usual)
    return np.divide(usual, squares, out=np.ones(len(squares)), where=wild)


def _fit_once(
    sample: Sample, rng: np.random.Generator, folds: Array | None, stepped: bool
) -> ProcessFit:
    view = (
        RankedInputs.of(sample.inputs, sample.ordered)
        if stepped
        else UnskewedInputs.of(sample.inputs)
    )
    scaler = Scaler.of(sample.encoded, counts=sample.weights)
    inputs, targets = view.apply(sample.inputs), scaler.apply(sample.encoded)[:, 0]
    groups = sample.units if sample.unit_count < len(sample) else None
    kernel = choose_kernel(
        StepKernel if stepped else Kernel, inputs, targets, sample.counts, groups, rng
    )
    noise = kernel.row_noise(sample.counts, np.bincount(sample.units)[sample.units])
    posterior, held_out = condition(kernel, inputs, targets, noise, folds, rng)
    level, spread = float(scaler.mean[0]), float(scaler.scale[0])
    process = Process(view, posterior, level, spread, optimism(kernel, len(sample)))
    if held_out is not None:
        held_out = level + spread * held_out
    return ProcessFit(process, 0, held_out)


@dataclass(frozen=True)
class GaussianProcess(Model):
    """distribution: the kind of noise, which is fitted to its out-of-fold residuals."""

    distribution: DistributionName = "auto"
    takes_weights: ClassVar[bool] = True

    def fit(self, sample: Sample, rng: np.random.Generator) -> Fit[Fitted]:
        sample = checked_for_folds(sample, "a Gaussian process", fewest=1)
        if sample.unit_count < 2:
            return fit_process(sample, rng)
        fit = fit_process(sample, rng, sample.folds(FOLDS, rng))
        assert fit.held_out is not None
        held_out = widened(fit.held_out, sample.targets, fit.model.optimism)
        return Fit(calibrated(fit.model, sample, held_out[:, None], rng, self.distribution), 0)


def widened(held_out: Array, targets: Array, optimism: float) -> Array:
    """Out-of-fold predictions (N,), moved as far from their targets as new ones would be."""
    return targets + optimism * (held_out - targets)
