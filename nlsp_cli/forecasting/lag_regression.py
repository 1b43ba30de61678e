"""Any model of the registry as a forecaster: a regression for each lead, on the recent past."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.least_squares import with_intercept
from nlsp_cli.core.series.cycles import carried_over
from nlsp_cli.core.stored import stored
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.forecasting.autoregression import Autoregression
from nlsp_cli.forecasting.history import History
from nlsp_cli.forecasting.lag_inputs import LagInputs
from nlsp_cli.models.base import Fitted, Model, row_blocks

FEWEST_REGRESSION_ROWS = 12  # a limit
MOST_ROWS = 50_000  # a limit: the latest are used
STEPS_PER_OWN_LEAD = 8  # a limit: a lead has its own regression only in a record this many long


@dataclass(frozen=True)
class Stage:
    """A model, fitted to what the stages before it leave."""

    model: Model
    linear: bool


@stored("own-lead", "carry", "fits", "variance")
@dataclass(frozen=True)
class OwnLead:
    """A share of the forecast one lead earlier, plus each stage's fit to what that leaves.

    The first lead is the easiest to learn, and the later ones inherit what it found.
    """

    carry: float
    fits: tuple[Fitted, ...]
    variance: float  # of its residuals

    def after(self, earlier: Array, designs: list[Array]) -> Array:
        own = sum(fit.outputs(design)[:, 0] for fit, design in zip(self.fits, designs))
        return self.carry * earlier + own


@stored("lag-regression", "inputs", "linear", "leads", "onward", "onward_variance")
@dataclass(frozen=True)
class LagRegression:
    """Each of the first K leads has its own fit. Later ones continue those, linearly.

    The continuation is the autoregression nearest to the one-step fit, so for a linear model of
    the lags alone it is that model itself. It lets anomalies fade, which leaves the climate.
    """

    inputs: LagInputs
    linear: tuple[bool, ...]  # for each stage
    leads: tuple[OwnLead, ...]
    onward: Autoregression
    onward_variance: float

    @classmethod
    def fit(
        cls, training: History, inputs: LagInputs, stages: Sequence[Stage], seed: Sequence[int]
    ) -> "LagRegression":
        """The first lead, and the continuation."""
        rows = _Rows.of(training, inputs, stages)
        targets = rows.targets(1)
        first, predicted = rows.fit(targets, np.zeros(len(targets)), 1, seed)
        known = np.isfinite(targets)
        past = inputs.own_past(rows.series, rows.origins[known])
        onward = Autoregression.fit(past, predicted[known])
        misses = targets[known] - with_intercept(past) @ onward.weights
        linear = tuple(stage.linear for stage in stages)
        return cls(inputs, linear, (first,), onward, float(np.mean(misses**2)))

    def extended(
        self, training: History, stages: Sequence[Stage], leads: int, seed: Sequence[int]
    ) -> "LagRegression":
        """With a fit for each further lead up to `leads`, as far as the rows allow."""
        rows = _Rows.of(training, self.inputs, stages)
        own, predicted = list(self.leads), _chained(self.leads, rows.designs)[:, -1]
        for lead in range(len(own) + 1, min(leads, len(rows.origins) // STEPS_PER_OWN_LEAD) + 1):
            targets = rows.targets(lead)
            if np.isfinite(targets).sum() < FEWEST_REGRESSION_ROWS:
                break
            fitted, predicted = rows.fit(targets, predicted, lead, seed)
            own.append(fitted)
        return replace(self, leads=tuple(own))

    @property
    def follows_dates(self) -> bool:
        return any(climate.varies for climate in self.inputs.climates)

    def forecast(self, history: History, origins: Array, leads: Array) -> Array:
        history = history.until(origins.max() + 1)
        series = self.inputs.series(history)
        blocks = row_blocks(len(origins), self.inputs.lags + series.shape[1])
        moves = [self._moves(series, origins[rows], history.first_step, leads) for rows in blocks]
        return _start(self.inputs, history, origins, leads) + np.concatenate(moves)

    def variances(self, leads: Array) -> Array:
        echoes = np.r_[1.0, self.onward.ahead(leads.max())[:-1, 1]]
        if self.inputs.changes:
            echoes = np.cumsum(echoes)
        variances = self.onward_variance * np.cumsum(echoes**2)
        own = [lead.variance for lead in self.leads[: len(variances)]]
        variances[: len(own)] = own
        return variances[leads - 1]

    def _moves(self, series: Array, origins: Array, first_step: int, leads: Array) -> Array:
        """The anomaly at each lead, or its change since the origin. -> (O, L)."""
        inputs, own = self.inputs, min(len(self.leads), leads.max())
        designs = [inputs.design(series, origins, first_step, linear) for linear in self.linear]
        first = _chained(self.leads[:own], designs)
        moves, later = first[:, np.minimum(leads, own) - 1], leads > own
        if not later.any():
            return moves
        by_step = np.diff(first, axis=1, prepend=0) if inputs.changes else first
        past = np.column_stack([by_step[:, ::-1], inputs.own_past(series, origins)])
        past, ahead = with_intercept(past[:, : inputs.lags]), self.onward.ahead(leads.max() - own)
        if inputs.changes:
            moves[:, later] += past @ np.cumsum(ahead, axis=0)[leads[later] - own - 1].T
        else:
            moves[:, later] = past @ ahead[leads[later] - own - 1].T
        return moves


def _chained(leads: Sequence[OwnLead], designs: list[Array]) -> Array:
    """The forecasts of the first K leads. -> (O, K)."""
    forecasts = [np.zeros(len(designs[0]))]
    for lead in leads:
        forecasts.append(lead.after(forecasts[-1], designs))
    return np.column_stack(forecasts[1:])


def _start(inputs: LagInputs, history: History, origins: Array, leads: Array) -> Array:
    """What the regression adds to: the climate, and for changes the last anomaly. -> (O, L)."""
    climate, steps = inputs.climates[0], history.first_step + origins[:, None]
    if inputs.changes:
        return climate.at(steps + leads) + history.values[origins, None] - climate.at(steps)
    return climate.at(steps + leads)


@dataclass(frozen=True)
class _Rows:
    """The training origins, and what each stage sees at them."""

    history: History
    inputs: LagInputs
    stages: Sequence[Stage]
    series: Array
    origins: Array
    designs: list[Array]

    @classmethod
    def of(cls, history: History, inputs: LagInputs, stages: Sequence[Stage]) -> "_Rows":
        series = inputs.series(history)
        origins = history.origins(inputs.lags + inputs.changes)[-MOST_ROWS:]
        designs = [inputs.design(series, origins, history.first_step, s.linear) for s in stages]
        return cls(history, inputs, stages, series, origins, designs)

    def targets(self, lead: int) -> Array:
        """NaN where the outcome is not known. -> (O,)."""
        leads = np.array([lead])
        start = _start(self.inputs, self.history, self.origins, leads)
        return (self.history.observed(self.origins, leads) - start)[:, 0]

    def fit(
        self, targets: Array, earlier: Array, lead: int, seed: Sequence[int]
    ) -> tuple[OwnLead, Array]:
        """From the forecasts (O,) one lead earlier. With the fit come its own, (O,)."""
        known, rng = np.isfinite(targets), np.random.default_rng([*seed, lead])
        carry = carried_over(earlier, targets)
        fits, predicted = [], carry * earlier
        for stage, design in zip(self.stages, self.designs):
            # Errors one step ahead do not overlap, so such rows may be validated one by one.
            left = (targets - predicted)[known]
            sample = Sample(design[known], left, ordered=lead > 1, allow_negative=True)
            fits.append(stage.model.fit(sample, rng).model)
            predicted = predicted + fits[-1].outputs(design)[:, 0]
        variance = float(np.nanmean((targets - predicted) ** 2))
        return OwnLead(carry, tuple(fits), variance), predicted
