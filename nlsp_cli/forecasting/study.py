"""The numbers of a forecasting run: the choice, its test, and the forecast past the record."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.series.climate import Climate
from nlsp_cli.errors import limit_work
from nlsp_cli.forecasting.candidates import Candidate
from nlsp_cli.forecasting.ensemble import ForecastEnsemble, Forecasts
from nlsp_cli.forecasting.history import History
from nlsp_cli.forecasting.validation import LEADS, Choice, one_step_pairs
from nlsp_cli.forecasting.verification import LeadScore

ONE_STEP = np.array([1])
LONGEST_LEAD = int(LEADS[-1])  # derived: none beyond it is validated
MOST_STALE_STEPS = 100_000  # a limit on the work


@dataclass(frozen=True)
class OneStep:
    """Forecasts of N steps, each from the step before it, up to the end of the test period."""

    places: Array  # (N,)
    combined: Forecasts
    by_candidate: Array  # (C, N)

    @classmethod
    def of(cls, choice: Choice, history: History, lags: int) -> "OneStep":
        origins = one_step_pairs(history, lags)
        each = np.array([fit.forecast(history, origins, ONE_STEP)[:, 0] for fit in choice.fits])
        return cls(origins + 1, next(choice.tested.forecasts(history, origins, ONE_STEP)), each)


@dataclass(frozen=True)
class Issued:
    """Forecasts of the steps after a place in the record."""

    place: int
    stale_steps: int  # from the series' last value to that place
    leads: list[Forecasts]

    @classmethod
    def of(cls, outlook: ForecastEnsemble, history: History, place: int, horizon: int) -> "Issued":
        """Where the series' last values are missing, from the last that it has, at longer leads."""
        origin = history.present[-1:]
        stale_steps = place - int(origin[0])
        limit_work(stale_steps, MOST_STALE_STEPS, "The gap at the end of the series")
        leads = stale_steps + np.arange(1, horizon + 1)
        return cls(place, stale_steps, list(outlook.forecasts(history, origin, leads)))


@dataclass(frozen=True)
class Study:
    field: list[Candidate]
    climate: Climate  # of the training period
    choice: Choice
    one_step: OneStep
    scores: list[LeadScore]
    issued: Issued | None

    @property
    def ranking(self) -> list[int]:
        """The candidates' places, the best in validation first."""
        return np.argsort(self.choice.errors, kind="stable").tolist()

    @property
    def members(self) -> list[int]:
        """The places of those that have a share in the one-step forecast, likewise."""
        return [place for place in self.ranking if self.choice.weights[place]]

    @property
    def name(self) -> str:
        return "average" if len(self.members) > 1 else str(self.field[self.members[0]])
