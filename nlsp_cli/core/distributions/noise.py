"""From any model's held-out predictions, to the distribution of a new observation.

`features` are (N, 1 + D): the prediction, and then the inputs. `design_effect` is how many rows
it takes to tell as much as one independent row.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit, ndtr

from nlsp_cli.core import Array
from nlsp_cli.core.distributions import Distribution, Hurdle, LocationScale, Shape, Student
from nlsp_cli.core.distributions.additive import (
    TERM_COST,
    Additive,
    fit_log_size,
    fit_logit,
    fit_mean,
)
from nlsp_cli.core.distributions.scale import Amounts, Scale
from nlsp_cli.core.stored import stored

FEWEST_FOR_SHAPE = 39  # derived: the extremes of fewer residuals do not reach to a 95% interval
CUBE_ROOT = Scale(1 / 3)  # makes amounts of rain, which are about gamma, nearly normal


@stored("noise", "log_width", "shape", "scale", "bias", "offset", "logit")
@dataclass(frozen=True)
class Noise:
    """scale(Y) = r + bias(r) + width·Z, where r = scale(prediction + offset).

    Z has one shape for all rows. The bias is there because the mean of roots is not the root of
    the mean. With a `logit`, that is the law of the amounts, and Y is otherwise exactly 0.
    """

    log_width: Additive  # of the features
    shape: Shape | Student
    scale: Scale = field(default_factory=Scale)
    bias: Additive = field(default_factory=lambda: Additive.constant(0.0))
    offset: float = 0.0  # a root is steep at 0, where many predictions of rain lie
    logit: Additive | None = None  # of the chance of an amount, from the features

    @classmethod
    def normal(cls, deviation: float, freedom: float) -> "Noise":
        """Of one width, which was estimated with this many degrees of freedom."""
        log_width = np.log(deviation) if deviation else -np.inf
        return cls(Additive.constant(log_width), Student(max(freedom, 2)))

    @classmethod
    def fit(
        cls,
        features: Array,
        observed: Array,
        scales: Sequence[Scale],
        design_effect: float = 1.0,
        margin: float = 0.0,
    ) -> "Noise":
        """On the one of these scales that makes the observations (N,) likeliest.

        margin: the log likelihood that the others must gain on the first.
        """
        noises, scores = zip(*(cls._on(each, features, observed, design_effect) for each in scales))
        return noises[np.argmax([scores[0] + margin, *scores[1:]])]

    @classmethod
    def fit_with_zeros(
        cls, features: Array, observed: Array, design_effect: float = 1.0
    ) -> "Noise":
        """From observations (N,) that are never negative, and not all 0."""
        wet = observed > 0
        logit = fit_logit(features, wet, design_effect)
        features, amounts = features[wet], observed[wet]
        among_amounts = 1 + (design_effect - 1) * float(wet.mean())
        offset = float(np.abs(amounts - features[:, 0]).mean())
        return replace(cls._on(CUBE_ROOT, features, amounts, among_amounts, offset)[0], logit=logit)

    @classmethod
    def _on(
        cls, scale: Scale, features: Array, observed: Array, effect: float, offset: float = 0.0
    ) -> tuple["Noise", float]:
        """The noise on one scale, and its log likelihood less the cost of its terms.

        That likelihood is Laplace's, so that a few wild residuals do not choose the scale.
        """
        roots, independent = scale.apply(features[:, :1] + offset), max(len(observed) / effect, 1)
        residuals = scale.apply(observed) - roots[:, 0]
        noise = replace(cls.normal(0, independent), scale=scale, offset=offset)
        if scale.power != 1:
            noise = replace(noise, bias=fit_mean(roots, residuals, effect))
            residuals = residuals - noise.bias.at(roots)
        if not residuals.any():
            return noise, np.inf
        noise = replace(noise, log_width=fit_log_size(features, np.abs(residuals), effect))
        log_widths, terms = noise.log_width.at(features), len(noise.log_width.columns)
        scaled = residuals / np.exp(log_widths)
        if len(observed) < FEWEST_FOR_SHAPE:
            noise = noise.widened(float(np.sqrt(np.mean(scaled**2))))
        else:
            noise = replace(noise, shape=Shape.of(scaled, effect))
        # The terms were fitted to these rows, and will miss new ones by more (Akaike's FPE).
        # Each has a weight, and a place that was chosen.
        fitted = 2 * (terms + len(noise.bias.columns))
        noise = noise.widened(np.sqrt((independent + fitted) / max(independent - fitted, 1)))
        each = scale.mean_log_slope(observed) - log_widths.mean() - np.log(np.abs(scaled).mean())
        return noise, float(independent * each - TERM_COST * terms)

    def widened(self, factor: float) -> "Noise":
        """This many times as wide, about the same median."""
        if isinstance(self.shape, Shape):
            median = self.shape.quantile(0.5)
            values = median + factor * (self.shape.values - median)
            return replace(self, shape=replace(self.shape, values=values))
        intercept = self.log_width.intercept + np.log(factor)
        return replace(self, log_width=replace(self.log_width, intercept=intercept))

    @property
    def name(self) -> str:
        """The value of --distribution that describes it."""
        if self.logit:
            return "censored"
        return "varying" if len(self.log_width.columns) or self.scale.power != 1 else "gaussian"

    @property
    def phrase(self) -> str:
        shape = "normal" if isinstance(self.shape, Student) else "shaped like the residuals"
        width = "a width that varies by row" if len(self.log_width.columns) else "one width"
        if self.logit:
            return f"exact zeros beside amounts, whose roots are {shape}, with {width}"
        return f"{shape}{'' if self.scale.power == 1 else ' on the scale of roots'}, with {width}"

    @property
    def deviation(self) -> float:
        """Half the middle 68% of Z, which for a normal is its standard deviation."""
        return float(np.ptp(self.shape.quantile(ndtr([-1, 1])))) / 2 or 1.0

    def distribution(
        self, features: Array, widening: Array | float = 1.0, rivals: Sequence[Array] = ()
    ) -> Distribution:
        """Of a new observation at each row.

        widening (N,): multiplies the width.
        rivals: other predictions (N,) that are as plausible. The distance to each is a further
            standard deviation.
        """
        centres, widths = self._centres(features[:, 0]), np.exp(self.log_width.at(features))
        widths = widths * widening
        for rival in rivals:
            widths = np.hypot(widths, (self._centres(rival) - centres) / self.deviation)
        latent = LocationScale(centres, widths, self.shape)
        if self.logit:
            return Hurdle(expit(self.logit.at(features)), Amounts(latent, self.scale.power))
        return latent if self.scale.power == 1 else Amounts(latent, self.scale.power)

    def _centres(self, predictions: Array) -> Array:
        roots = self.scale.apply(predictions + self.offset)
        return roots + self.bias.at(roots[:, None])
