"""Forward validation of a field of forecasters, and the choice that follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nlsp_cli import parallel
from nlsp_cli.core import Array
from nlsp_cli.forecasting.candidates import Candidate
from nlsp_cli.forecasting.combining import Backtest, combine
from nlsp_cli.forecasting.ensemble import ForecastEnsemble
from nlsp_cli.forecasting.forecasters import OnScale
from nlsp_cli.forecasting.history import History
from nlsp_cli.forecasting.lag_regression import LagRegression

# Validated whatever the horizon, so that a saved run can forecast further than it was asked to.
LEADS = np.r_[1:13, 15, 18, 21, 24, 30, 45, 60, 90, 120, 180, 250, 365, 500, 700, 1_000]
STRETCHES = 2  # tuned on M1, Tourism and stations: a third fit gains nothing
FEWEST_FITTED = 3  # a limit, in values
MOST_ORIGINS = 3_000  # a limit, in each stretch
# Limits. A regression for each lead is costly, so only the leaders at one step have them.
LEADERS, MOST_OWN_LEADS = 3, 12


@dataclass(frozen=True)
class Choice:
    """What the training period chose, and what the same steps give on the whole record."""

    fits: list[OnScale]  # every candidate, on the training period
    errors: Array  # (C,), their mean square errors in validation, one step ahead
    weights: Array  # (C,), one step ahead
    error: float  # the combination's, likewise
    tested: ForecastEnsemble
    refitted: ForecastEnsemble


def choose(
    history: History, training: History, field: list[Candidate], horizon: int, only_best: bool
) -> Choice:
    """Validate the field, and combine it. Only `refitted` depends on what follows `training`.

    horizon: the leads that may have regressions of their own.
    only_best: take the best candidate one step ahead, instead of a weighted average.
    """
    backtest, fits, own_leads = _backtest(history, training, field, horizon)
    validation = backtest.until(len(training))
    weights = validation.weights(field, only_best)
    tested, error = combine(
        training, field, validation, weights, lambda places: [fits[n] for n in places]
    )

    everything = backtest.until(len(history))

    def refit(n: int) -> OnScale:
        return field[n].extend(field[n].fit(history), history, own_leads.get(n, 1))

    def refits(places: list[int]) -> list[OnScale]:
        return parallel.each(refit, places, "Refitting")

    last_weights = everything.weights(field, only_best)
    refitted = combine(history, field, everything, last_weights, refits)[0]
    return Choice(fits, validation.mean_squares[:, 0], weights[:, 0], error, tested, refitted)


def _backtest(
    history: History, training: History, field: list[Candidate], horizon: int
) -> tuple[Backtest, list[OnScale], dict[int, int]]:
    """Forecasts of the later half of the training period, and of all that follows it.

    With them come the fits to the whole training period, and the leaders' numbers of own leads.
    """
    train_end = len(training)
    ends = [*_validation_ends(training, max(each.lags for each in field)), train_end]
    trainings = [*(history.until(end) for end in ends[:-1]), training]
    origins = [_origins(history, *edges) for edges in pairwise([*ends, len(history)])]
    leads = LEADS[len(history) - ends[0] >= LEADS]
    fits: dict[tuple[int, int], OnScale] = {}  # by candidate and stretch
    forecasts: dict[tuple[int, int], Array] = {}

    def advance(places: Sequence[int], own_leads: int) -> Backtest:
        def forecast(task: tuple[int, int]) -> tuple[OnScale, Array]:
            candidate, rows = field[task[0]], trainings[task[1]]
            fit = fits.get(task) or candidate.fit(rows)
            fit = candidate.extend(fit, rows, own_leads)
            return fit, fit.forecast(history, origins[task[1]], leads)

        tasks = [(n, stretch) for stretch in range(len(ends)) for n in places]
        for task, (fit, made) in zip(tasks, parallel.each(forecast, tasks, "Validating")):
            fits[task], forecasts[task] = fit, made
        joined = [np.vstack([forecasts[n, at] for at in range(len(ends))]) for n in everyone]
        return Backtest(history, np.concatenate(origins), leads, np.array(joined))

    everyone, last = range(len(field)), len(ends) - 1
    backtest, own_leads = advance(everyone, 1), min(horizon, MOST_OWN_LEADS)
    leaders = _leaders([fits[n, last] for n in everyone], backtest.until(train_end))
    if leaders and own_leads > 1:
        backtest = advance(leaders, own_leads)
    return backtest, [fits[n, last] for n in everyone], dict.fromkeys(leaders, own_leads)


def one_step_pairs(history: History, lags: int) -> Array:
    """The origins with this many steps of record, and a value at the next step."""
    origins = history.origins(lags)
    return origins[np.isfinite(history.observed(origins, np.array([1]))[:, 0])]


def _validation_ends(history: History, lags: int) -> list[int]:
    """Where the fits end that forecast the later half of the training period, in stretches."""
    origins = one_step_pairs(history, lags + 1)
    first = min(max(len(origins) // 2, FEWEST_FITTED - 1), len(origins) - 1)
    places = np.linspace(first, len(origins), STRETCHES + 1)[:-1].astype(int)
    return (np.unique(origins[places]) + 1).tolist()


def _origins(history: History, end: int, following: int) -> Array:
    """From the last value that a fit saw, until the next fit takes over."""
    present = history.present
    origins = present[(present >= end - 1) & (present < following - 1)]
    if not len(origins):  # a gap fills the stretch; an origin with no outcome stands in
        return present[-1:]
    if len(origins) <= MOST_ORIGINS:
        return origins
    return np.sort(np.random.default_rng(0).choice(origins, MOST_ORIGINS, replace=False))


def _leaders(fits: list[OnScale], validation: Backtest) -> list[int]:
    """The best of the regressions that see more than the lags, and gain by a fit at each lead."""
    ranked = np.argsort(validation.mean_squares[:, 0], kind="stable").tolist()
    regressions = [(n, fits[n].forecaster) for n in ranked]
    gaining = [
        n for n, fit in regressions if isinstance(fit, LagRegression) and not fit.inputs.only_lags
    ]
    return gaining[:LEADERS]
