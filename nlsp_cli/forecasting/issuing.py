"""The forecasts that a run writes out: one step ahead through the record, and past its end."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.errors import limit_work
from nlsp_cli.forecasting.ensemble import ForecastEnsemble, Forecasts
from nlsp_cli.forecasting.history import History
from nlsp_cli.forecasting.lead_errors import LEADS
from nlsp_cli.forecasting.validation import Selection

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
    def of(cls, choice: Selection, history: History) -> "OneStep":
        origins = history.one_step_origins(max(1, *(each.lags for each in choice.field)))
        each = np.array([fit.forecast(history, origins, ONE_STEP)[:, 0] for fit in choice.fits])
        return cls(origins + 1, next(choice.tested.forecasts(history, origins, ONE_STEP)), each)


@dataclass(frozen=True)
class Issued:
    """Forecasts of the steps after a place in the record."""

    place: int
    stale_steps: int  # from the series' last value to that place
    leads: dict[int, Forecasts]  # by the steps from that place
    lacking: Array  # the other leads up to the horizon, which lack what is known ahead

    @classmethod
    def of(cls, outlook: ForecastEnsemble, history: History, horizon: int) -> "Issued":
        """Rows after the series' last value hold what is known ahead, if anything is.

        If not, the forecast is of the steps after those rows, from that value at longer leads.
        """
        origin, place = int(history.present[-1]), len(history) - 1
        leads = wanted = np.arange(1, horizon + 1)
        if history.known:
            future = history.predictors[origin + 1 : origin + 1 + horizon, history.known]
            place, leads = origin, 1 + np.flatnonzero(np.isfinite(future).all(axis=1))
        stale = place - origin
        limit_work(stale, MOST_STALE_STEPS, "The gap at the end of the series")
        made = outlook.forecasts(history, np.array([origin]), stale + leads) if len(leads) else ()
        return cls(place, stale, dict(zip(leads.tolist(), made)), np.setdiff1d(wanted, leads))
