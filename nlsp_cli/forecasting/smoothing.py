"""Exponential smoothing with a level l, a slope b and a seasonal index s (Holt and Winters).

With e the error of the last one-step forecast, l + b + s:

    l ← l + b + α·e        b ← φ·b + β·e        s ← s + γ·e

The forecast h steps on is l + (1 + φ + … + φ^(h-1))·b + s. A gap has e = 0.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.stored import stored

LEVEL_GAINS = (0.02, 0.08, 0.15, 0.25, 0.35, 0.5, 0.65, 0.8, 0.92, 1.0)
SLOPE_SHARES = (0.0, 0.05, 0.15, 0.4)  # β/α
SEASON_SHARES = (0.0, 0.1, 0.25, 0.5)  # γ/(1 - α)
OWN_SEASON_SHARES = (*SEASON_SHARES, 0.75, 1.0)  # where no fixed cycle does part of the work
DAMPINGS = (0.85, 0.93, 0.98)
MOST_FITTED_STEPS = 1_000  # the latest; three gains need no more


@stored("smoother", "alpha", "beta", "gamma", "damping", "slope", "period", "own_season")
@dataclass(frozen=True)
class Smoother:
    """The gains are numbers, or arrays (G,) to run G smoothers at once."""

    alpha: Any
    beta: Any
    gamma: Any
    damping: Any
    slope: float  # at the start
    period: int  # 1 without a season
    own_season: bool = False  # whether the first lap sets the seasonal index; if not, it is 0

    @classmethod
    def fit(
        cls, values: Array, period: int, slope: float, damped: bool, own_season: bool = False
    ) -> "Smoother":
        """Average the gains over a grid, each point weighted by its likelihood, RSS^(-N/2).

        values: (T,), NaN in the gaps.
        period: steps in the season, or 1.
        slope: the slope at the start.
        damped: whether the slope learns and fades. If not, it is a constant drift.
        own_season: whether to learn the season from nothing, lap by lap.
        """
        fitted = np.flatnonzero(np.isfinite(values))[-MOST_FITTED_STEPS:]
        own_season = own_season and 1 < period < len(fitted) - 1  # a lap, and errors after it
        slopes = list(product(SLOPE_SHARES, DAMPINGS)) if damped else [(0.0, 1.0)]
        seasons = (0.0,) if period == 1 else OWN_SEASON_SHARES if own_season else SEASON_SHARES
        grid = np.array(
            [
                (alpha, alpha * slope_share, (1 - alpha) * season_share, damping)
                for alpha, (slope_share, damping), season_share in product(
                    LEVEL_GAINS, slopes, seasons
                )
            ]
        )
        alpha, beta, gamma, damping = np.ascontiguousarray(grid.T)
        every = cls(alpha, beta, gamma, damping, slope, period, own_season)
        errors = np.array(every.run(values[fitted[0] :])[0])
        squares = np.log((errors**2).sum(axis=0) + 1e-300)
        likelihood = np.exp(len(errors) / 2 * (squares.min() - squares))
        alpha, beta, gamma, damping = (likelihood @ grid / likelihood.sum()).tolist()
        return cls(alpha, beta, gamma, damping, slope, period, own_season)

    def run(self, values: Array) -> tuple[list[Any], list[tuple[Any, Any, Any]]]:
        """The one-step errors, and (l, b, s) after each step. (T,), NaN in the gaps.

        The level starts at the first value. The n-th moves it by at least 1/n of its error, as a
        mean would, so that a slow smoother does not cling to its start. With `own_season`, so
        does the n-th lap move the seasonal index, by 1/n of what the level leaves.
        """
        alpha, beta, gamma, damping = self.alpha, self.beta, self.gamma, self.damping
        zero = 0.0 * alpha
        level, slope, seasons = zero, zero + self.slope, [zero] * self.period
        errors, states, seen, settled = [], [], 0, 1 / np.min(alpha)
        laps = [0] * self.period  # the values seen at each phase
        for step, value in enumerate(values.tolist()):
            phase = step % self.period
            if value != value:  # NaN
                if seen:
                    level, slope = level + slope, damping * slope
            elif not seen:
                level, seen, laps[phase] = zero + value, 1, 1
            elif self.own_season and not laps[phase]:
                level, seen, laps[phase] = level + slope, seen + 1, 1
                seasons[phase] = value - level
            else:
                seen, laps[phase] = seen + 1, laps[phase] + 1
                gain = alpha if seen > settled else alpha + (alpha < 1 / seen) * (1 / seen - alpha)
                level = level + slope
                error = value - level - seasons[phase]
                level, slope = level + gain * error, damping * slope + beta * error
                share = np.maximum(gamma, (1 - gain) / laps[phase]) if self.own_season else gamma
                seasons[phase] = seasons[phase] + share * error
                errors.append(error)
            states.append((level, slope, seasons[phase]))
        return errors, states

    def forecast(self, values: Array, origins: Array, leads: Array) -> Array:
        """(T,), (O,), (L,) -> (O, L)."""
        level, slope, season = np.array(self.run(values[: origins.max() + 1])[1]).T
        season = np.r_[np.zeros(self.period), season]
        same_phase = origins[:, None] + self.period - (-leads % self.period)
        reach = np.cumsum(self.damping ** np.arange(leads.max()))[leads - 1]
        return level[origins, None] + slope[origins, None] * reach + season[same_phase]

    def growth(self, leads: Array) -> Array:
        """The error's variance over that of one step, 1 + Σψ². (L,) -> (L,)."""
        later = np.arange(1, leads.max())
        echoes = self.alpha + self.beta * np.cumsum(self.damping ** (later - 1.0))
        echoes = echoes + self.gamma * (later % self.period == 0)
        return np.cumsum(np.r_[1.0, echoes**2])[leads - 1]
