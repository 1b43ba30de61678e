"""The linear trend of a series, with an interval that allows for serial correlation."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax, stdtr

from nlsp_cli.core import Array

FEWEST_FREEDOM = 3  # values beyond the fitted terms; fewer say nothing about their correlation
ENOUGH_YEARS = 10  # to judge the noise from yearly means
# The lag-one correlations that are weighed. They crowd towards 1, where the interval grows fast.
CORRELATIONS = np.sin(np.linspace(-1.1, 1.45, 60))
BISECTIONS = 50
ROUNDING = 1e-14  # of the values' size; a slope below this is arithmetic, not a trend


@dataclass(frozen=True)
class Trend:
    """A change per year. The bounds are NaN where the values are too few."""

    slope: float
    low: float
    high: float

    @property
    def clear(self) -> bool:
        return self.low > 0 or self.high < 0


def trend(values: Array, per_year: int = 1, level: float = 0.95) -> Trend:
    """The least-squares slope, with a level of its own for each month or season.

    Weather has slow swings that the correlation of one month with the next does not show. So a
    long record's interval comes from its yearly means.

    values: (N,), evenly spaced, NaN where missing.
    per_year: how many values make a year.
    level: the two-sided level of the interval.
    """
    steps = np.flatnonzero(np.isfinite(values))
    _, season = np.unique(steps % per_year, return_inverse=True)
    levels = np.eye(season.max(initial=0) + 1)[season]
    if len(steps) <= levels.shape[1]:
        return Trend(np.nan, np.nan, np.nan)
    series = np.column_stack([steps / per_year, values[steps] - values[steps[0]]])
    series -= (levels.T @ series / levels.sum(axis=0)[:, None])[season]
    time, anomaly = series.T
    slope = float(time @ anomaly / (time @ time))

    years, year = np.unique((steps - steps[0]) // per_year, return_inverse=True)
    residuals = anomaly - slope * time
    if len(years) >= ENOUGH_YEARS:
        residuals = np.bincount(year, residuals) / np.bincount(year)
        reach = _reach(years, residuals, np.ones((len(years), 1)), level)
    else:
        reach = per_year * _reach(steps, residuals, levels, level)
    reach += ROUNDING * np.abs(values[steps]).max()
    return Trend(slope, slope - reach, slope + reach)


def _reach(steps: Array, residuals: Array, levels: Array, level: float) -> float:
    """Half the interval of a slope per step, under AR(1) noise whose correlation ρ is unknown.

    Given ρ, the slope cᵀy has a Student error of scale σ√(cᵀRc), with Rᵢⱼ = ρ^|i-j|. A short
    record says little about ρ, and plugging in an estimate gives intervals far too narrow. So the
    Student laws are mixed, each ρ by its restricted likelihood. (N,), (N,), (N, S) -> a number.
    """
    time = steps - levels @ np.linalg.lstsq(levels, steps)[0]
    terms = np.column_stack([levels, time, residuals])
    freedom = len(steps) - levels.shape[1] - 1
    if freedom < FEWEST_FREEDOM:
        return np.nan

    # Whiten for every ρ at once: each value less what the one before foretells, gaps allowed for.
    carried = CORRELATIONS[:, None] ** np.diff(steps)
    fresh = np.sqrt(1 - carried**2)
    whitened = np.tile(terms, (len(CORRELATIONS), 1, 1))
    whitened[:, 1:] = (terms[1:] - carried[..., None] * terms[:-1]) / fresh[..., None]
    triangles = np.asarray(np.linalg.qr(whitened, mode="r"))
    diagonal = np.abs(triangles.diagonal(axis1=1, axis2=2))
    noise = diagonal[:, -1] / np.sqrt(freedom)
    if not noise.all():
        return 0.0
    log_determinants = np.log(fresh).sum(axis=1) + np.log(diagonal[:, :-1]).sum(axis=1)
    shares = softmax(-log_determinants - freedom * np.log(noise))

    contrast = np.bincount(steps, time / (time @ time))
    products = np.correlate(contrast, contrast, "full")
    lags = np.abs(np.arange(len(products)) - len(contrast) + 1)
    scales = noise * np.sqrt(CORRELATIONS[:, None] ** lags @ products)

    low, high = np.log(scales.min()) - 10, np.log(scales.max()) + 10
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        if shares @ stdtr(freedom, np.exp(middle) / scales) < (1 + level) / 2:
            low = middle
        else:
            high = middle
    return float(np.exp(high))
