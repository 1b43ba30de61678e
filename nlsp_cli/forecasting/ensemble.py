"""Forecasters combined lead by lead, with the distributions that go with their forecasts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.distributions import Distribution, LocationScale, Student
from nlsp_cli.core.distributions.noise import Noise
from nlsp_cli.core.distributions.scale import Amounts
from nlsp_cli.core.distributions.support import UNLIMITED, Support
from nlsp_cli.core.series.cycles import harmonic_columns
from nlsp_cli.core.stored import stored
from nlsp_cli.errors import InputError
from nlsp_cli.forecasting.forecasters import OnScale
from nlsp_cli.forecasting.history import History
from nlsp_cli.forecasting.lead_errors import RUNAWAY, guarded_mean, with_doubt

BLOCK_FORECASTS = 2_000_000  # a limit on members × origins × leads that are held at once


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

    def quantile(self, probability: Array | float) -> Array:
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


@stored("outlook", "combination", "variances", "noises", "periods", "support", "idle", "below_zero")
@dataclass(frozen=True)
class ForecastEnsemble:
    """A combination, and what its validation errors were like at each of its L leads.

    variances (L,): of those errors, on the noise's scale.
    noises: from the first lead on. A lead that has none of its own stretches the one before it.
    periods: the cycles that the noise may follow.
    idle: the steps of the shortest cycle at which the series is always 0, as sunshine is at night.
    below_zero: takes over once a series that was never negative has been.
    """

    combination: Combination
    variances: Array
    noises: tuple[Noise, ...]
    periods: tuple[float, ...] = ()
    support: Support = UNLIMITED
    idle: tuple[int, ...] = ()
    below_zero: "ForecastEnsemble | None" = None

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
        combination, scale = self.combination, self.noises[-1].scale
        length = max(1, BLOCK_FORECASTS // (len(combination.members) * len(origins)))
        for block in np.split(leads, np.arange(length, len(leads), length)):
            each = np.array([one.forecast(history, origins, block) for one in combination.members])
            means, variances = combination.mean(each, block), self._variances(block)
            squares = np.minimum(
                (scale.apply(each) - scale.apply(means)) ** 2, RUNAWAY**2 * variances
            )
            dissent = (combination.weights_at(block)[:, None] * squares).sum(axis=0)
            for at, lead in enumerate(block):
                steps = history.first_step + origins + lead
                features = noise_features(means[:, at], steps, self.periods)
                spread = self._distribution(lead, features, variances[at], dissent[:, at])
                made = Forecasts(self.support.clip(means[:, at]), spread)
                if self.idle:
                    zeros = np.zeros(len(steps))
                    nothing = Forecasts(zeros, LocationScale(zeros, 0.0, Student(np.inf)))
                    made = nothing.where(self._still_idle(history, origins, steps), made)
                yield made

    def _still_idle(self, history: History, origins: Array, steps: Array) -> Array:
        """Whether each step (O,) is idle, and no step like it has had an amount by its origin."""
        period, wet = int(self.periods[0]), np.flatnonzero(history.values > 0)
        first_amounts = np.full(period, len(history))
        np.minimum.at(first_amounts, (history.first_step + wet) % period, wet)
        return np.isin(steps % period, self.idle) & (origins < first_amounts[steps % period])

    def _distribution(
        self, lead: int, features: Array, variance: float, dissent: Array
    ) -> Distribution:
        """`variance` is the errors' at this lead, and `dissent` (O,) that among the members."""
        known = self.combination.leads[: len(self.noises)]
        nearest = int(np.searchsorted(known, lead, side="right")) - 1
        noise = self.noises[nearest]
        # Few errors cannot show how wrong the members may be, so their dissent is added.
        wanted = variance + dissent * isinstance(noise.shape, Student)
        widening = np.sqrt((wanted + 1e-300) / (self.variances[nearest] + 1e-300))
        # An amount's spread hardly grows from one lead to the next.
        spread = noise.distribution(features, 1.0 if noise.logit else widening)
        if self.combination.floor is not None and isinstance(spread, LocationScale):
            spread = Amounts(spread)
        return self.support.confine(spread)

    def _variances(self, leads: Array) -> Array:
        """Between the validated leads, and beyond them as the members expect them to grow."""
        known = self.combination.leads
        variances = np.interp(leads, known, self.variances)
        if leads.max() <= known[-1]:
            return variances
        growth = self.combination.growth(np.maximum(np.r_[0, leads], known[-1]))
        return variances * growth[1:] / growth[0]


def noise_features(predicted: Array, steps: Array, periods: tuple[float, ...]) -> Array:
    """The forecasts (N,), beside their steps' (N,) phase in each cycle. -> (N, 1 + 2 · cycles)."""
    return np.column_stack([predicted, harmonic_columns(steps, dict.fromkeys(periods, 1))])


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
    *("known", "past", "ranges"),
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
    known: tuple[str, ...] = ()  # the predictors that are known ahead
    past: int = 0  # the steps back that it reads one by one, where that is more than its lags
    ranges: Array | None = None  # of the run's record, as `History.ranges` gives them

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
