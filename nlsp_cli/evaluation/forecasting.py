"""Weighing forecasters by forward validation, and learning the size of their errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from nlsp_cli import parallel
from nlsp_cli.core import Array
from nlsp_cli.core.lead_errors import variances_by_lead, weights_by_lead
from nlsp_cli.core.scales import Scale, distinct_scales
from nlsp_cli.core.support import Support, spell_numbers
from nlsp_cli.datasets.history import History
from nlsp_cli.models.candidates import LONG_RECORD, Candidate, Settings, priors_of
from nlsp_cli.models.forecast_noise import Cases, DryOrWet, SeasonalErrors, likeliest_scale
from nlsp_cli.models.forecasters import OnScale, Training
from nlsp_cli.models.lag_regression import LagRegression
from nlsp_cli.models.outlook import Combination, Outlook

# Validated whatever the horizon, so that a saved run can forecast further than it was asked to.
LEADS = np.r_[1:13, 15, 18, 21, 24, 30, 45, 60, 90, 120, 180, 250, 365, 500, 700, 1_000]
STRETCHES, STRETCHES_OF_LONG_RECORD = 3, 2  # in a long one, a fit goes stale slowly
FEWEST_FITTED = 3  # values
MOST_ORIGINS = 3_000  # in each stretch
# A regression for each lead is costly, so only the leaders at one step have them, and only so far.
LEADERS, MOST_OWN_LEADS = 3, 12
REACH = 3.0  # a member is believed within this many of the best one's RMS errors from the median
ERRORS_FOR_A_SHAPE = 200  # independent ones, of which five lie in each tail of a 95% interval


@dataclass(frozen=True)
class Backtest:
    """C candidates' forecasts from O origins, each by a fit that ended at or before its origin."""

    history: History
    origins: Array  # (O,)
    leads: Array  # (L,)
    forecasts: Array  # (C, O, L)

    def until(self, end: int) -> "Backtest":
        """As it stood when the record ended here, at the leads that had an outcome by then."""
        history, origins = self.history.until(end), self.origins < end - 1
        leads = np.isfinite(history.observed(self.origins[origins], self.leads)).any(axis=0)
        forecasts = self.forecasts[:, origins][..., leads]
        return Backtest(history, self.origins[origins], self.leads[leads], forecasts)

    @property
    def observed(self) -> Array:
        return self.history.observed(self.origins, self.leads)

    @property
    def mean_squares(self) -> Array:
        """-> (C, L)."""
        return np.nanmean((self.forecasts - self.observed) ** 2, axis=1)

    def weights(self, field: list[Candidate], only_best: bool) -> Array:
        """The candidates' shares, or all to the best one step ahead. -> (C, L)."""
        mean_squares = self.mean_squares
        if only_best:
            best = np.arange(len(mean_squares)) == mean_squares[:, 0].argmin()
            return np.outer(best, np.ones(len(self.leads)))
        counts = np.isfinite(self.observed).sum(axis=0)
        return weights_by_lead(mean_squares, counts, self.leads, priors_of(field))


@dataclass(frozen=True)
class Choice:
    """What the training period chose, and what the same steps give on the whole record."""

    fits: list[OnScale]  # every candidate, on the training period
    errors: Array  # (C,), their mean square errors in validation, one step ahead
    weights: Array  # (C,), one step ahead
    error: float  # the combination's, likewise
    tested: Outlook
    refitted: Outlook


def choose(
    history: History,
    training: Training,
    field: list[Candidate],
    settings: Settings,
    horizon: int,
    only_best: bool,
) -> Choice:
    """Validate the field, and combine it. Only `refitted` depends on what follows `training`.

    horizon: the leads that may have regressions of their own.
    only_best: take the best candidate one step ahead, instead of a weighted average.
    """
    backtest, fits, own_leads = _backtest(history, training, field, settings, horizon)
    validation = backtest.until(len(training.history))
    weights = validation.weights(field, only_best)
    members = np.flatnonzero(weights.any(axis=1))
    tested, error = _outlook(training, [fits[n] for n in members], validation, weights, members)

    whole, everything = Training(history), backtest.until(len(history))
    last_weights = everything.weights(field, only_best)
    members = np.flatnonzero(last_weights.any(axis=1))

    def refit(n: int) -> OnScale:
        return field[n].extend(field[n].fit(whole, settings), whole, settings, own_leads.get(n, 1))

    refits = parallel.each(refit, members.tolist(), "Refitting")
    refitted = _outlook(whole, refits, everything, last_weights, members)[0]
    return Choice(fits, validation.mean_squares[:, 0], weights[:, 0], error, tested, refitted)


def _backtest(
    history: History, training: Training, field: list[Candidate], settings: Settings, horizon: int
) -> tuple[Backtest, list[OnScale], dict[int, int]]:
    """Forecasts of the later half of the training period, and of all that follows it.

    With them come the fits to the whole training period, and the leaders' numbers of own leads.
    """
    train_end = len(training.history)
    ends = [*_validation_ends(training.history, max(each.lags for each in field)), train_end]
    trainings = [*(Training(history.until(end)) for end in ends[:-1]), training]
    origins = [_origins(history, *edges) for edges in pairwise([*ends, len(history)])]
    leads = LEADS[len(history) - ends[0] >= LEADS]
    fits: dict[tuple[int, int], OnScale] = {}  # by candidate and stretch
    forecasts: dict[tuple[int, int], Array] = {}

    def advance(places: Sequence[int], own_leads: int) -> Backtest:
        def forecast(task: tuple[int, int]) -> tuple[OnScale, Array]:
            candidate, rows = field[task[0]], trainings[task[1]]
            fit = fits.get(task) or candidate.fit(rows, settings)
            fit = candidate.extend(fit, rows, settings, own_leads)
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
    count = STRETCHES_OF_LONG_RECORD if len(origins) >= LONG_RECORD else STRETCHES
    first = min(max(len(origins) // 2, FEWEST_FITTED - 1), len(origins) - 1)
    places = np.linspace(first, len(origins), count + 1)[:-1].astype(int)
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


def _outlook(
    training: Training, fits: list[OnScale], backtest: Backtest, weights: Array, members: Array
) -> tuple[Outlook, float]:
    """The members combined, and the combination's mean square error one step ahead."""
    history, leads, observed = training.history, backtest.leads, backtest.observed
    reaches = REACH * np.sqrt(backtest.mean_squares.min(axis=0))
    combination = Combination(
        tuple(fits), leads, weights[members], reaches, _floor(training), len(history.present)
    )
    predicted = combination.mean(backtest.forecasts[members], leads)

    def cases(at: int) -> Cases:
        known = np.isfinite(observed[:, at])
        steps = history.first_step + backtest.origins[known] + leads[at]
        return Cases(predicted[known, at], observed[known, at], steps, history.periods)

    scales = [Scale.of(name, history.values) for name in distinct_scales(history.values)]
    scale = likeliest_scale(cases(0), scales) if combination.floor is not None else Scale()
    errors = scale.apply(observed) - scale.apply(predicted)
    variances, freedom = variances_by_lead(errors, combination.growth(leads))
    values = history.values[history.present]
    support = Support.of(values, spell_numbers(values))
    outlook = Outlook(combination, scale, variances, freedom, (), support)

    has_zeros = combination.floor is not None and DryOrWet.suit(cases(0))
    learnt: list[SeasonalErrors | DryOrWet] = []
    for at in range(len(leads)):
        if has_zeros and DryOrWet.suit(cases(at)):
            learnt.append(DryOrWet.of(cases(at)))
        elif freedom[at] >= ERRORS_FOR_A_SHAPE:
            learnt.append(SeasonalErrors.of(cases(at), scale))
        else:
            break
    error = float(np.nanmean((predicted[:, 0] - observed[:, 0]) ** 2))
    return replace(outlook, learnt=tuple(learnt)), error


def _floor(training: Training) -> float | None:
    """Zero for a series that is never negative, unless it is falling straight towards it.

    A quantity that cannot be negative touches zero more than once, or slows as it nears it.
    """
    values = training.history.values
    if np.nanmin(values) < 0:
        return None
    if training.climate.slope >= 0 or np.count_nonzero(values == 0) > 1:
        return 0.0
    line = training.climate.at(training.steps)
    scale, roots = training.on("sqrt")
    curve = scale.mean(roots.climate.at(training.steps), np.zeros(1))
    straight = np.nanmean((values - line) ** 2) < np.nanmean((values - curve) ** 2)
    steps_from_middle = 1.5 * len(values)  # to the record's end, and as far again
    reaches_zero = line.mean() + training.climate.slope * steps_from_middle < 0
    return None if straight and reaches_zero else 0.0
