"""How outcomes scatter about the forecasts at one lead, learnt from forward validation."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.distributions import Distribution, Shape, Shaped
from nlsp_cli.core.distributions.noise import ZerosAndAmounts
from nlsp_cli.core.series.climate import Climate
from nlsp_cli.core.series.seasons import harmonics_of
from nlsp_cli.core.stored import stored
from nlsp_cli.forecasting.scales import Scale

NARROWEST_SEASON = 0.2  # of the mean size of an error
FEWEST_OF_EACH = 20  # zeros and amounts, for the zeros to have a chance of their own


@dataclass(frozen=True)
class Cases:
    """Forecasts at one lead beside what followed, each (N,), in order of time."""

    predicted: Array
    observed: Array
    steps: Array  # that were forecast
    periods: tuple[float, ...]


@stored("seasonal-errors", "scale", "sizes", "shape")
@dataclass(frozen=True)
class SeasonalErrors:
    """Errors in the shape that they had, with a size that follows the calendar's cycles."""

    scale: Scale
    sizes: Climate
    shape: Shape

    @classmethod
    def of(cls, cases: Cases, scale: Scale) -> "SeasonalErrors":
        errors = scale.apply(cases.observed) - scale.apply(cases.predicted)
        on_calendar = np.full(np.ptp(cases.steps) + 1, np.nan)
        on_calendar[cases.steps - cases.steps[0]] = np.abs(errors)
        sizes = Climate.of(on_calendar, int(cases.steps[0]), cases.periods, trend=False)
        return cls(scale, sizes, Shape.of(errors / _size(sizes, cases.steps)))

    def distribution(self, predicted: Array, steps: Array, stretch: float) -> Distribution:
        """`stretch` widens it, for a lead a little longer than the one that it was learnt at."""
        sizes = stretch * _size(self.sizes, steps)
        return self.scale.undo(Shaped(self.scale.apply(predicted), sizes, self.shape))


@stored("forecast-zeros", "periods", "noise")
@dataclass(frozen=True)
class DryOrWet:
    """For rain: the chance of any, and the amount, from the forecast and the season."""

    periods: tuple[float, ...]
    noise: ZerosAndAmounts

    @staticmethod
    def suit(cases: Cases) -> bool:
        zeros = np.count_nonzero(cases.observed == 0)
        return bool(min(zeros, len(cases.observed) - zeros) >= FEWEST_OF_EACH)

    @classmethod
    def of(cls, cases: Cases) -> "DryOrWet":
        features = _features(cases.predicted, cases.steps, cases.periods)
        return cls(cases.periods, ZerosAndAmounts.of(features, cases.observed))

    def distribution(self, predicted: Array, steps: Array, stretch: float) -> Distribution:
        """An amount's spread hardly grows from one lead to the next, so `stretch` is not used."""
        return self.noise.distribution(_features(predicted, steps, self.periods))


def likeliest_scale(cases: Cases, scales: list[Scale]) -> Scale:
    """The scale on which normal errors of one size are likeliest to give the outcomes."""

    def log_likelihood(scale: Scale) -> float:
        errors = scale.apply(cases.observed) - scale.apply(cases.predicted)
        fit = -len(errors) / 2 * np.log(np.mean(errors**2) + 1e-300)
        return float(fit + scale.log_slopes(cases.observed).sum())

    return max(scales, key=log_likelihood)


def _size(sizes: Climate, steps: Array) -> Array:
    return np.maximum(sizes.at(steps), NARROWEST_SEASON * sizes.level + 1e-300)


def _features(predicted: Array, steps: Array, periods: tuple[float, ...]) -> Array:
    seasons = (harmonics_of(steps % period / period, 1) for period in periods)
    return np.column_stack([predicted, *seasons])
