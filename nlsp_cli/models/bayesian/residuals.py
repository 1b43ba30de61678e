"""What the training residuals of Bayesian networks say about the noise."""

from dataclasses import replace
from typing import cast

import numpy as np

from nlsp_cli.config.uncertainty import DistributionName
from nlsp_cli.core import Array
from nlsp_cli.core.distributions import Shape
from nlsp_cli.core.distributions.additive import Additive
from nlsp_cli.core.distributions.noise import Noise, balance_of, best_power
from nlsp_cli.core.networks.likelihoods import Varying, even_marks
from nlsp_cli.core.series import redundancy
from nlsp_cli.models.base import Sample
from nlsp_cli.models.bayesian.error_bars import ErrorBars
from nlsp_cli.models.bayesian.fitted import BayesianNetworks
from nlsp_cli.models.calibration import MOST_ROWS, fit_noise
from nlsp_cli.models.networks.trainer import NetworkFit, Trainer

# No row is taken to be quieter than this share of the mean noise variance. Precisions left free
# would let a few quiet rows decide the fit, at the cost of the noisy rows' larger errors.
QUIETEST = 0.2
FEWEST_FREE = 3  # degrees of freedom; with fewer, Student's t has no variance
FEWEST_TO_TELL = 30  # degrees of freedom, for residuals to tell more than their size
SLIGHT_LEVERAGE = 0.1  # a mean leverage, below which each row's own is not worth its cost
MOST_LEVERAGE = 0.9  # a row that the fit passes through says nothing of the noise


def persistence(sample: Sample, fit: NetworkFit) -> float:
    """How many neighbouring rows of a record count as one. Groups have been allowed for."""
    if not sample.ordered or sample.groups is not None:
        return 1.0
    residuals = sample.targets - fit.model.outputs(sample.inputs)[:, 0]
    return redundancy.in_time(residuals, sample.inputs)


def _residuals_tell(sample: Sample, fit: NetworkFit) -> bool:
    """Whether the fit has left its residuals enough freedom to show the noise's width and shape."""
    left = sample.counts.sum() - fit.trained.last_gamma.mean()
    return bool(left >= max(FEWEST_TO_TELL, sample.counts.sum() / 2))


def precisions_of(sample: Sample, fit: NetworkFit, rng: np.random.Generator) -> Array | None:
    """Each row's precision, with a geometric mean of 1; None if the noise has one width."""
    if not _residuals_tell(sample, fit):
        return None
    predictions = fit.model.outputs(sample.inputs)
    rows = _some_rows(sample)
    noise = cast(Noise, fit_noise(sample[rows], predictions[rows], rng, "varying"))
    if not len(noise.log_width.columns):
        return None
    log_widths = noise.log_width.at(np.column_stack([predictions, sample.inputs]))
    variances = np.exp(2 * (log_widths - log_widths.max()))
    variances += QUIETEST * np.average(variances, weights=sample.weights)
    return np.exp(np.average(np.log(variances), weights=sample.weights)) / variances


def noise_of(
    sample: Sample,
    trainer: Trainer,
    fit: NetworkFit,
    bars: ErrorBars,
    rng: np.random.Generator,
    distribution: DistributionName,
) -> Noise:
    """The width and shape of the noise, from residuals restored to its size.

    Fitting shrinks the variance of a row's residual by 1 - h, for a leverage h. Averaging the
    members shrinks it further, so the residuals are also scaled to the members' own 1/β.
    """
    width = Additive.constant(np.log(bars.noise_variance.mean()) / 2)
    notes = Noise(width, Shape.student(1.0, max(bars.freedom, FEWEST_FREE)), normal=True)
    if distribution == "gaussian" or not _residuals_tell(sample, fit):
        return notes
    rows = _some_rows(sample)
    some, observed = sample[rows], trainer.problem.observed
    precisions = observed[1, rows] if isinstance(trainer.problem.likelihood, Varying) else 1.0
    predictions = fit.model.outputs(some.inputs)
    residuals = some.targets - predictions[:, 0]
    if bars.freedom < (1 - SLIGHT_LEVERAGE) * trainer.rows:
        leverage = precisions * bars.leverage(some.inputs).mean(axis=0)
        residuals /= np.sqrt(1 - np.minimum(leverage, MOST_LEVERAGE))
    variance = np.average(precisions * residuals**2, weights=some.weights)
    if variance > 0:
        residuals *= np.sqrt(bars.noise_variance.mean() / variance)
    restored = replace(some, targets=predictions[:, 0] + residuals)
    noise = cast(Noise, fit_noise(restored, predictions, rng, "varying"))
    return notes if noise.normal and not len(noise.log_width.columns) else noise


def power_for(amounts: Sample) -> float:
    """The root of the amounts that the networks are to fit."""
    some = amounts[_some_rows(amounts)]
    few_rows = len(some) < 3 * some.inputs.shape[1]  # a line would fit any root
    terms = some.inputs[:, :0] if few_rows else some.inputs
    return best_power(some.targets, lambda power: terms, some.counts)


def balance_for(amounts: Sample, roots: BayesianNetworks, power: float) -> float:
    """The factor on the mean amount, as in `balance_of`."""
    some = amounts[_some_rows(amounts)]
    features = np.column_stack([roots.outputs(some.inputs), some.inputs])
    return balance_of(roots.noise.distribution(features), power, some.targets)


def _some_rows(sample: Sample) -> Array:
    """As many rows as the noise needs, evenly spread. In groups, no more than they are worth."""
    count = len(sample)
    if sample.groups is not None:
        count = min(count, max(int(sample.counts.sum()), sample.unit_count))
    return np.flatnonzero(even_marks(len(sample)) <= min(count, MOST_ROWS) / len(sample))
