"""From any model's held-out predictions, to the distribution of a new observation.

`features` are (N, 1 + D): the prediction, and then the inputs. `redundancy` is how many rows it
takes to tell as much as one independent row.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

from nlsp_cli.core import Array
from nlsp_cli.core.distributions import Censored, Distribution, Shape, Shaped
from nlsp_cli.core.distributions.additive import PIVOTS, Additive, fit_log_size, fit_logit, fit_mean
from nlsp_cli.core.distributions.hurdle import Hurdle
from nlsp_cli.core.least_squares import least_squares, with_intercept
from nlsp_cli.core.stored import stored

FEWEST_FOR_SHAPE = 39  # the extremes of fewer residuals do not reach to a 95% interval
NOT_NORMAL = 6.0  # the 5% point of Jarque and Bera's statistic
# With fewer amounts, the square or cube of Student's t has a mean that is wild, or infinite.
FEWEST_FOR_ROOT = 15
POWERS = (1.0, 1 / 2, 1 / 3)


@dataclass(frozen=True)
class Doubt:
    """What is added to the noise on rows outside the training range. Each (N,) or a scalar."""

    widening: Array | float  # multiplies the width
    rival: Array  # another prediction that is as plausible; its distance adds to the width


@stored("noise", "log_width", "shape", "normal")
@dataclass(frozen=True)
class Noise:
    """Y = prediction + width·Z, where Z has one shape for all rows."""

    log_width: Additive
    shape: Shape
    normal: bool

    @classmethod
    def gaussian(cls, residuals: Array, redundancy: float = 1.0) -> "Noise":
        """One normal width, from held-out residuals (N,)."""
        deviation = float(np.sqrt(np.mean(residuals**2)))
        if deviation == 0:
            return cls(Additive.constant(-np.inf), Shape.student(1.0, np.inf), True)
        shape = Shape.student(1.0, max(len(residuals) / redundancy, 2))
        return cls(Additive.constant(np.log(deviation)), shape, True)

    @classmethod
    def of(cls, features: Array, residuals: Array, redundancy: float = 1.0) -> "Noise":
        """A width that varies, and a shape other than the normal, where the residuals show them."""
        if not residuals.any():
            return cls.gaussian(residuals)
        log_width = fit_log_size(features, np.abs(residuals), redundancy)
        scaled = residuals / np.exp(log_width.at(features))
        independent = len(scaled) / redundancy
        if independent >= FEWEST_FOR_SHAPE and _jarque_bera(scaled) > NOT_NORMAL * redundancy:
            return cls(log_width, Shape.of(scaled), False)
        # A width fitted with T terms errs by about √(T/N), as if it had rested on N/(T + 1) rows.
        freedom = max(independent / (len(log_width.columns) + 1), 2)
        return cls(log_width, Shape.student(float(np.sqrt(np.mean(scaled**2))), freedom), True)

    @property
    def name(self) -> str:
        return "varying" if len(self.log_width.columns) else "gaussian"

    @property
    def phrase(self) -> str:
        width = "a width that varies by row" if self.name == "varying" else "one width"
        return f"{'normal' if self.normal else 'shaped like the residuals'}, with {width}"

    def distribution(self, features: Array, doubt: Doubt | None = None) -> Distribution:
        centres = features[:, 0].copy()  # a view would keep all the features in memory
        return self.around(centres, features, doubt)

    def around(self, centres: Array, features: Array, doubt: Doubt | None) -> Shaped:
        width = np.exp(self.log_width.at(features))
        if doubt:
            deviation = np.ptp(np.interp([-1, 1], self.shape.scores, self.shape.values)) / 2 or 1.0
            width = np.hypot(width * doubt.widening, (doubt.rival - centres) / deviation)
        return Shaped(centres, width, self.shape)


@stored("zeros-and-amounts", "logit", "power", "offset", "top", "centre", "noise", "balance")
@dataclass(frozen=True)
class ZerosAndAmounts:
    """Y is 0, or else an amount with Y^power = centre + noise.

    The centre is a curve in the prediction. The chance of an amount, and the width of the noise,
    may depend on the inputs too.
    """

    logit: Additive
    power: float
    offset: float  # added to the prediction before its root is taken, as a root is steep at 0
    top: float  # the root at which the curve ends
    centre: Additive
    noise: Noise
    balance: float = 1.0  # scales the roots, so that the mean amount is no more than was seen

    name = "censored"
    phrase = "exact zeros beside amounts"

    @classmethod
    def of(cls, features: Array, targets: Array, redundancy: float = 1.0) -> "ZerosAndAmounts":
        """From targets (N,) that are never negative, and not all 0."""
        positive, offset = targets > 0, float(targets.mean())
        logit = fit_logit(features, positive, redundancy)
        features, amounts = features[positive], targets[positive]
        redundancy = 1 + (redundancy - 1) * float(positive.mean())  # only amounts are left
        power = 1.0
        if len(amounts) / redundancy >= FEWEST_FOR_ROOT:
            terms = partial(_roots, features[:, 0], offset)
            power = best_power(amounts, terms, np.ones(len(amounts)))
        roots = _roots(features[:, 0], offset, power)
        top = float(np.quantile(roots, 1 - PIVOTS[0]))
        centre = fit_mean(roots, amounts**power)
        # The curve was fitted to these rows, and will miss new ones by more (Akaike's FPE).
        fitted = 1 + len(centre.columns)
        optimism = np.sqrt((len(amounts) + fitted) / max(len(amounts) - fitted, 1))
        noise = Noise.of(features, optimism * (amounts**power - centre.at(roots)), redundancy)
        balance = balance_of(noise.around(centre.at(roots), features, None), power, amounts)
        return cls(logit, power, offset, top, centre, noise, balance**power)

    def distribution(self, features: Array, doubt: Doubt | None = None) -> Distribution:
        if doubt:
            doubt = Doubt(doubt.widening, self._centres(doubt.rival))
        latent = self.noise.around(self._centres(features[:, 0]), features, doubt)
        latent = Shaped(self.balance * latent.location, self.balance * latent.scale, latent.shape)
        return Hurdle(expit(self.logit.at(features)), Censored(latent, self.power))

    def _centres(self, predictions: Array) -> Array:
        roots = _roots(predictions, self.offset, self.power)
        curve, past_end = self.centre.at(roots), np.maximum(roots[:, 0] - self.top, 0)
        # Past the curve's end, rise with the prediction once that has caught up with the curve.
        return np.clip(roots[:, 0], curve, curve + past_end)


def best_power(amounts: Array, terms: Callable[[float], Array], counts: Array) -> float:
    """The root of the amounts (N,) that is most nearly a line plus normal noise (Box and Cox).

    terms: from a power, to what the line is in. -> (N, D).
    counts (N,): the rows' weights.
    """
    relative = amounts / np.exp(np.average(np.log(amounts), weights=counts))
    scale = np.sqrt(counts)

    def misfit(power: float) -> float:
        design = scale[:, None] * with_intercept(terms(power))
        roots = scale * relative**power / power
        return float(np.linalg.norm(roots - design @ least_squares(design, roots)))

    return min(POWERS, key=misfit)


def balance_of(roots: Distribution, power: float, amounts: Array) -> float:
    """The factor, at most 1, that brings the mean of these roots' amounts down to those seen (N,).

    Few amounts give wide tails, of which only the upper one counts towards the mean.
    """
    return float(amounts.sum() / max(Censored(roots, power).mean().sum(), amounts.sum()))


def _roots(predictions: Array, offset: float, power: float) -> Array:
    return np.maximum(predictions + offset, 0)[:, None] ** power


def _jarque_bera(values: Array) -> float:
    """N (skewness² / 6 + excess kurtosis² / 24), which is about χ²₂ for normal values."""
    z = (values - values.mean()) / (values.std() or 1.0)
    squares = z * z
    return len(z) * float(np.mean(squares * z) ** 2 / 6 + (np.mean(squares**2) - 3) ** 2 / 24)
