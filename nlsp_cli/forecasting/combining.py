"""From candidates' past forecasts: their weights, and the outlook that combines them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.dependence import design_effect
from nlsp_cli.core.distributions.additive import Additive
from nlsp_cli.core.distributions.noise import FEWEST_FOR_SHAPE, Noise
from nlsp_cli.core.distributions.scale import Scale, distinct_scales
from nlsp_cli.core.distributions.support import MISSING_BEYOND, UNLIMITED, Support, spell_numbers
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.forecasting.candidates import Candidate, priors_of
from nlsp_cli.forecasting.ensemble import Combination, ForecastEnsemble, noise_features
from nlsp_cli.forecasting.forecasters import OnScale
from nlsp_cli.forecasting.history import History
from nlsp_cli.forecasting.lead_errors import RUNAWAY, variances_by_lead, weights_by_lead


@dataclass(frozen=True)
class Backtest:
    """C candidates' forecasts from O origins, each by a fit that ended at or before its origin."""

    field: list[Candidate]
    only_best: bool  # whether all the weight goes to the best one step ahead
    history: History
    origins: Array  # (O,)
    leads: Array  # (L,)
    forecasts: Array  # (C, O, L)

    def until(self, history: History) -> "Backtest":
        """As it stood at the end of this part of the record, at the leads that had an outcome."""
        rows = self.origins < len(history) - 1
        leads = np.isfinite(history.observed(self.origins[rows], self.leads)).any(axis=0)
        part = self.origins[rows], self.leads[leads], self.forecasts[:, rows][..., leads]
        return Backtest(self.field, self.only_best, history, *part)

    @cached_property
    def observed(self) -> Array:
        return self.history.observed(self.origins, self.leads)

    @cached_property
    def mean_squares(self) -> Array:
        """-> (C, L)."""
        known = np.isfinite(self.observed)
        squares = np.where(known, self.forecasts - self.observed, 0) ** 2
        return squares.sum(axis=1) / known.sum(axis=0)

    @cached_property
    def weights(self) -> Array:
        """The candidates' shares. -> (C, L)."""
        if self.only_best:
            best = np.arange(len(self.field)) == self.mean_squares[:, 0].argmin()
            return np.outer(best, np.ones(len(self.leads)))
        counts = np.isfinite(self.observed).sum(axis=0)
        return weights_by_lead(self.mean_squares, counts, self.leads, priors_of(self.field))


def combine(
    backtest: Backtest, bounds: tuple[float, float], fits_of: Callable[[list[int]], list[OnScale]]
) -> tuple[ForecastEnsemble, float]:
    """The weighted candidates' outlook, and its mean square error one step ahead.

    A series that has stayed above zero may yet cross it, as a temperature does in its first frost.
    The best candidate without roots or logarithms stands by for that.

    fits_of: the candidates at some places of the field, fitted to the backtest's history.
    """
    history, leads = backtest.history, backtest.leads
    values, floor = history.values[history.present], _floor(history)
    members = np.flatnonzero(backtest.weights.any(axis=1)).tolist()
    ranked = np.argsort(backtest.mean_squares[:, 0], kind="stable").tolist()
    plain = [n for n in ranked if backtest.field[n].scale == "none"]
    standby = plain[:1] if values.min() >= 0 and not _rests_at_zero(values) else []
    needed = sorted({*members, *standby})
    fits = dict(zip(needed, fits_of(needed)))
    reaches = RUNAWAY * np.sqrt(backtest.mean_squares.min(axis=0))

    def combined(places: list[int], weights: Array, floor: float | None) -> Combination:
        chosen = tuple(fits[n] for n in places)
        return Combination(chosen, leads, weights, reaches, floor, len(values))

    combination = combined(members, backtest.weights[members], floor)
    predicted = combination.mean(backtest.forecasts[members], leads)
    has_zeros = Sample(values[:, None], values).has_exact_zeros
    idle = _idle_steps(history) if has_zeros else ()
    names = ["none"] if floor is None else distinct_scales(values)
    scales = [] if has_zeros else [Scale.of(name, values) for name in names]
    learnt = _learnt_noises(backtest, predicted, scales, idle)
    support = Support.of(values, spell_numbers(values)).declared(bounds)
    outlook = replace(_outlook(backtest, combination, predicted, learnt, support), idle=idle)
    if standby:
        alone, own = combined(standby, np.ones((1, len(leads))), None), backtest.forecasts[plain[0]]
        signed = _outlook(backtest, alone, own, [], UNLIMITED.declared(bounds))
        outlook = replace(outlook, below_zero=signed)
    return outlook, float(np.nanmean((predicted - backtest.observed)[:, 0] ** 2))


def _learnt_noises(
    backtest: Backtest, predicted: Array, scales: list[Scale], idle: tuple[int, ...]
) -> list[Noise]:
    """At the first lead, and the next ones that have the errors for it. `predicted` is (O, L).

    scales: those that the noise may be on. With none, it is of exact zeros beside amounts.
    """
    history, observed = backtest.history, backtest.observed
    periods = history.climate.periods  # the noise follows no cycle that the values do not
    steps = history.first_step + backtest.origins[:, None] + backtest.leads
    usable = np.isfinite(observed) & ~np.isin(steps % (periods or (1,))[0], idle)
    noises: list[Noise] = []
    for at, rows in enumerate(usable.T):
        if not (outcomes := observed[rows, at]).any():
            break
        effect = design_effect(outcomes - predicted[rows, at], ordered=True)
        # Forecasts at a lead h share their errors over h steps, whatever those errors' correlation.
        if noises and len(outcomes) / max(effect, backtest.leads[at]) < FEWEST_FOR_SHAPE:
            break
        features = noise_features(predicted[rows, at], steps[rows, at], periods)
        if scales:
            noises.append(Noise.fit(features, outcomes, scales, effect))
            scales = [noises[0].scale]
        else:
            noises.append(Noise.fit_with_zeros(features, outcomes, effect))
    return noises


def _outlook(
    backtest: Backtest,
    combination: Combination,
    predicted: Array,
    learnt: list[Noise],
    support: Support,
) -> ForecastEnsemble:
    """The leads after those `learnt` lean on the first: by Student's t, unless it has zeros."""
    scale = learnt[0].scale if learnt else Scale()
    errors = scale.apply(backtest.observed) - scale.apply(predicted)
    bias = 0.0 if scale.power == 1 else float(np.nanmean(errors[:, 0]))
    variances, freedom = variances_by_lead(errors - bias, combination.growth(backtest.leads))
    noises, shift = list(learnt), Additive.constant(bias)
    if not (learnt and learnt[0].logit):
        for variance, degrees in list(zip(variances.tolist(), freedom.tolist()))[len(learnt) :]:
            normal = Noise.normal(variance**0.5, degrees)
            noises.append(Noise(normal.log_width, normal.shape, scale, shift))
    periods = backtest.history.climate.periods
    return ForecastEnsemble(combination, variances, tuple(noises), periods, support)


def _idle_steps(history: History) -> tuple[int, ...]:
    """The steps of the shortest cycle that were 0 in every lap, though many amounts were due."""
    periods = history.climate.periods
    if not periods or periods[0] % 1:
        return ()
    phases = (history.first_step + history.present) % int(periods[0])
    wet = history.values[history.present] > 0
    due, met = np.bincount(phases) * wet.mean(), np.bincount(phases, wet)
    return tuple(np.flatnonzero((met == 0) & (due >= MISSING_BEYOND)).tolist())


def _rests_at_zero(values: Array) -> bool:
    return bool(np.count_nonzero(values == 0) > 1)


def _floor(training: History) -> float | None:
    """Zero for a series that is never negative, unless it is falling straight towards it.

    A quantity that cannot be negative touches zero more than once, or slows as it nears it.
    """
    values = training.values
    if np.nanmin(values) < 0:
        return None
    if training.climate.slope >= 0 or _rests_at_zero(values):
        return 0.0
    line = training.climate.at(training.steps)
    scale = Scale.of("sqrt", values)
    curve = scale.mean(training.on(scale).climate.at(training.steps), np.zeros(1))
    straight = np.nanmean((values - line) ** 2) < np.nanmean((values - curve) ** 2)
    steps_from_middle = 1.5 * len(values)  # to the record's end, and as far again
    reaches_zero = line.mean() + training.climate.slope * steps_from_middle < 0
    return None if straight and reaches_zero else 0.0
