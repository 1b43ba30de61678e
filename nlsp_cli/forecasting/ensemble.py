"""Forecasters combined lead by lead, with the distributions that go with their forecasts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.distributions import Censored, Distribution, StudentT
from nlsp_cli.core.distributions.hurdle import Hurdle
from nlsp_cli.core.distributions.support import UNLIMITED, Support
from nlsp_cli.core.stored import stored
from nlsp_cli.errors import InputError
from nlsp_cli.forecasting.forecasters import OnScale
from nlsp_cli.forecasting.history import History
from nlsp_cli.forecasting.lead_errors import guarded_mean, with_doubt
from nlsp_cli.forecasting.noise import DryOrWet, SeasonalErrors
from nlsp_cli.forecasting.scales import Scale

BLOCK_FORECASTS = 2_000_000  # members × origins × leads that are held at once
MOST_DISSENT = 3.0  # standard deviations: a member that has run away adds no more doubt than this


@stored("forecast-combination", "members", "leads", "weights", "reaches", "floor", "values")
@dataclass(frozen=True)
class Combination:
    """C forecasters, weighted at each of L leads. Between those leads the weights are blended."""

    members: tuple[OnScale, ...]
    leads: Array  # (L,)
    weights: Array  # (C, L)
    reaches: Array  # (L,), how far from the median a member is believed
    floor: float | None
    values: int  # how many the members were fitted to

    def weights_at(self, leads: Array) -> Array:
        return np.array([np.interp(leads, self.leads, shares) for shares in self.weights])

    def mean(self, forecasts: Array, leads: Array) -> Array:
        """From the members' forecasts. (C, O, L), (L,) -> (O, L)."""
        reaches = np.interp(leads, self.leads, self.reaches)
        mean = guarded_mean(forecasts, self.weights_at(leads), reaches)
        return mean if self.floor is None else np.maximum(mean, self.floor)

    def growth(self, leads: Array) -> Array:
        """The variance of its errors over that of one step, as the members expect it. -> (L,)."""
        growths = [member.growth(leads) for member in self.members]
        return with_doubt(self.weights[:, 0] @ growths, self.values)


@dataclass(frozen=True)
class Either(Distribution):
    """One distribution in the rows of a mask, and another in the rest."""

    chosen: Array  # (N,)
    one: Distribution
    other: Distribution

    def cdf(self, values: Array | float) -> Array:
        return np.where(self.chosen, self.one.cdf(values), self.other.cdf(values))

    def quantile(self, probability: float) -> Array:
        return np.where(
            self.chosen, self.one.quantile(probability), self.other.quantile(probability)
        )

    def interval(self, level: float) -> tuple[Array, Array]:
        low, high = np.where(self.chosen, self.one.interval(level), self.other.interval(level))
        return low, high


@dataclass(frozen=True)
class Forecasts:
    """Those at one lead, from O origins."""

    predicted: Array  # (O,), the means
    distribution: Distribution

    def interval(self, level: float) -> tuple[Array, Array]:
        """The middle `level`, stretched to the mean where that lies outside, as on a dry day."""
        low, high = self.distribution.interval(level)
        return np.minimum(low, self.predicted), np.maximum(high, self.predicted)

    def where(self, chosen: Array, other: "Forecasts") -> "Forecasts":
        """These at the origins of a mask (O,), and the other's at the rest."""
        predicted = np.where(chosen, self.predicted, other.predicted)
        return Forecasts(predicted, Either(chosen, self.distribution, other.distribution))


@stored(
    "outlook", "combination", "scale", "variances", "freedom", "learnt", "support", "below_zero"
)
@dataclass(frozen=True)
class ForecastEnsemble:
    """A combination, and what its validation errors were like at each of its L leads.

    The first few leads may have had errors enough to learn their shape from. The others have
    Student's distribution on `scale`, widened by as much as the members disagree.
    """

    combination: Combination
    scale: Scale
    variances: Array  # (L,), on the scale
    freedom: Array  # (L,)
    learnt: tuple[SeasonalErrors | DryOrWet, ...]
    support: Support = UNLIMITED
    below_zero: "ForecastEnsemble | None" = (
        None  # takes over once a series that was never negative has been
    )

    @property
    def follows_dates(self) -> bool:
        """Whether it has a cycle or a trend, and so must know which step it is."""
        own = any(member.forecaster.follows_dates for member in self.combination.members)
        return own or bool(self.below_zero and self.below_zero.follows_dates)

    def forecasts(self, history: History, origins: Array, leads: Array) -> Iterator[Forecasts]:
        """For each lead in turn. The origins must have values. (O,), (L,)."""
        crossed = np.fmin.accumulate(history.values)[origins] < 0
        usual = self._own_forecasts(history, origins, leads)
        if not (self.below_zero and crossed.any()):
            return usual
        signed = self.below_zero.forecasts(history, origins, leads)
        return (after.where(crossed, before) for after, before in zip(signed, usual))

    def _own_forecasts(self, history: History, origins: Array, leads: Array) -> Iterator[Forecasts]:
        combination, known = self.combination, self.combination.leads
        length = max(1, BLOCK_FORECASTS // (len(combination.members) * len(origins)))
        for block in np.split(leads, np.arange(length, len(leads), length)):
            each = np.array([one.forecast(history, origins, block) for one in combination.members])
            means, variances = combination.mean(each, block), self._variances(block)
            centres = self.scale.apply(means)
            dissent = np.minimum(
                (self.scale.apply(each) - centres) ** 2, MOST_DISSENT**2 * variances
            )
            sizes = np.sqrt(
                variances + (combination.weights_at(block)[:, None] * dissent).sum(axis=0)
            )
            for at, lead in enumerate(block):
                nearest = int(np.searchsorted(known, lead, side="right")) - 1
                if nearest < len(self.learnt):
                    stretch = np.sqrt((variances[at] + 1e-300) / (self.variances[nearest] + 1e-300))
                    steps = history.first_step + origins + lead
                    spread = self.learnt[nearest].distribution(means[:, at], steps, stretch)
                else:
                    latent = StudentT(centres[:, at], sizes[:, at], self.freedom[nearest])
                    spread = self.scale.undo(latent)
                yield Forecasts(self.support.clip(means[:, at]), self._confined(spread))

    def _variances(self, leads: Array) -> Array:
        """Between the validated leads, and beyond them as the members expect them to grow."""
        known = self.combination.leads
        variances = np.interp(leads, known, self.variances)
        if leads.max() <= known[-1]:
            return variances
        growth = self.combination.growth(np.maximum(np.r_[0, leads], known[-1]))
        return variances * growth[1:] / growth[0]

    def _confined(self, distribution: Distribution) -> Distribution:
        """To the values that the series can take. Roots, logarithms and rain keep above 0."""
        floored = self.combination.floor is not None
        if floored and self.scale.name == "none" and not isinstance(distribution, Hurdle):
            distribution = Censored(distribution)
        return self.support.confine(distribution)


@stored(
    "saved-forecaster",
    "tested",
    "refitted",
    "takes_predictors",
    "weekdays",
    "lacking",
    "horizon",
    "thresholds",
    "quantiles",
    "drops_gaps",
    "last_step",
    "untimed_values",
)
@dataclass(frozen=True)
class SavedForecaster:
    """What a forecasting run keeps."""

    tested: ForecastEnsemble  # chosen and fitted on the training period
    refitted: ForecastEnsemble  # on the whole record
    takes_predictors: bool
    weekdays: str  # with `lacking`, the days of its calendar
    lacking: tuple[str, ...]
    horizon: int  # the leads that were verified
    thresholds: tuple[float, ...]
    quantiles: tuple[float, ...]
    drops_gaps: bool = False  # steps that lack a predictor are left out, and not filled
    last_step: float = -np.inf  # of the last value that `refitted` saw
    # A record with no time column, where a cycle or a trend makes it matter where a file lies.
    untimed_values: Array | None = None

    def outputs(self, inputs: Array) -> Array:
        """The next value after each row of past values, the latest first. (N, lags) -> (N, 1)."""
        if self.takes_predictors or self.tested.follows_dates:
            raise InputError(
                "This forecaster has a cycle, a trend or predictors, so past values alone will not "
                "do. Give it a file, with `predict`."
            )
        origin, lead = np.array([inputs.shape[1] - 1]), np.array([1])
        pasts = (History(past[::-1], np.empty((len(past), 0))) for past in inputs)
        made = (next(self.tested.forecasts(past, origin, lead)) for past in pasts)
        return np.array([each.predicted for each in made])
