"""Forward validation of a field of forecasters, and the choice that follows from it."""

from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from nlsp_cli import parallel
from nlsp_cli.core import Array
from nlsp_cli.core.splits import some_rows
from nlsp_cli.forecasting.candidates import MANY_VALUES, Candidate
from nlsp_cli.forecasting.combining import Backtest, combine
from nlsp_cli.forecasting.ensemble import ForecastEnsemble
from nlsp_cli.forecasting.forecasters import OnScale
from nlsp_cli.forecasting.history import History
from nlsp_cli.forecasting.lead_errors import leads_for

ONE_STRETCH = 0.4  # its share of a training period of many values; tuned on hourly records
VALUES_FOR_SECOND_FIT = 100  # it pays on stations, but not on the short series of M1 and Tourism
FEWEST_FITTED = 3  # a limit, in values
MOST_ORIGINS = 4_000  # a limit, for each fit


@dataclass(frozen=True)
class Selection:
    """What the training period chose, and what the same steps give on the whole record."""

    field: list[Candidate]
    fits: tuple[OnScale, ...]  # every candidate, on the training period
    errors: Array  # (C,), their mean square errors in validation, one step ahead
    weights: Array  # (C,), one step ahead
    error: float  # the combination's, likewise
    tested: ForecastEnsemble
    refitted: ForecastEnsemble

    @property
    def ranking(self) -> list[int]:
        """The candidates' places, the best in validation first."""
        return np.argsort(self.errors, kind="stable").tolist()

    @property
    def members(self) -> list[Candidate]:
        """Those that have a share in the one-step forecast, likewise."""
        return [self.field[place] for place in self.ranking if self.weights[place]]

    @property
    def used_columns(self) -> set[int]:
        """The places of the predictors that any regression was given."""
        fits = (*self.fits, *self.refitted.combination.members)
        inputs = (fit.forecaster.inputs for fit in fits if hasattr(fit.forecaster, "inputs"))
        return {int(column) for each in inputs for column in each.predictors.columns}


def choose(
    history: History,
    training: History,
    field: list[Candidate],
    horizon: int,
    only_best: bool,
    bounds: tuple[float, float],
) -> Selection:
    """Validate the field, and combine it. Only `refitted` depends on what follows `training`.

    horizon: the leads that matter most.
    only_best: take the best candidate one step ahead, instead of a weighted average.
    bounds: the least and the greatest value that the series can take.
    """
    ends = _validation_ends(training, max(each.lags for each in field))
    trainings, count = [*map(history.until, ends), training], len(field)
    origins = [_origins(*pair) for pair in pairwise([*trainings, history])]
    leads = leads_for(horizon, len(history) - ends[0])

    def validate(task: tuple[int, Candidate]) -> tuple[OnScale, Array]:
        stretch, candidate = task
        fit = candidate.fit(trainings[stretch], horizon)
        return fit, fit.forecast(history, origins[stretch], leads)

    def refits(places: list[int]) -> list[OnScale]:
        return parallel.each(lambda n: field[n].fit(history, horizon), places, "Refitting")

    tasks = list(product(range(len(trainings)), field))
    every_fit, made = zip(*parallel.each(validate, tasks, "Validating"))
    fits = every_fit[-count:]
    forecasts = np.array([np.vstack(made[n::count]) for n in range(count)])
    backtest = Backtest(field, only_best, history, np.concatenate(origins), leads, forecasts)
    validation = backtest.until(training)
    tested, error = combine(validation, bounds, lambda places: [fits[n] for n in places])
    refitted = combine(backtest.until(history), bounds, refits)[0]
    errors, weights = validation.mean_squares[:, 0], validation.weights[:, 0]
    return Selection(field, fits, errors, weights, error, tested, refitted)


def _validation_ends(training: History, lags: int) -> list[int]:
    """Where the fits end that forecast the later half of the training period, in stretches."""
    origins = training.one_step_origins(lags + 1)
    count = len(origins)
    halves = [1 / 2] if count < VALUES_FOR_SECOND_FIT else [1 / 2, 3 / 4]
    shares = [1 - ONE_STRETCH] if count > MANY_VALUES else halves
    places = [min(max(int(share * count), FEWEST_FITTED - 1), count - 1) for share in shares]
    return (origins[places] + 1).tolist()


def _origins(seen: History, longer: History) -> Array:
    """From the last value that a fit has seen, through a longer history."""
    origins = longer.present[(longer.present >= len(seen) - 1) & (longer.present < len(longer) - 1)]
    return origins[some_rows(len(origins), MOST_ORIGINS)]
