"""Any model of the registry as a forecaster: a regression for each lead, on the recent past."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.autoregression import Autoregression
from nlsp_cli.core.least_squares import with_intercept
from nlsp_cli.core.stored import stored
from nlsp_cli.datasets.history import History
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.models.base import Fitted, Model, row_blocks
from nlsp_cli.models.forecasters import Training
from nlsp_cli.models.lag_inputs import LagInputs

FEWEST_ROWS = 5
MOST_ROWS = 50_000  # the latest
STEPS_PER_OWN_LEAD = 8  # a lead has a regression of its own only if the record is this many of it


@dataclass(frozen=True)
class Stage:
    """A model, fitted to what the stages before it leave."""

    model: Model
    linear: bool


@stored("lag-regression", "inputs", "linear", "fits", "own_variances", "onward", "onward_variance")
@dataclass(frozen=True)
class LagRegression:
    """Each of the first K leads has its own fit. Later ones continue those, linearly.

    The continuation is the autoregression nearest to the one-step fit, so for a linear model of
    the lags alone it is that model itself. It lets anomalies fade, which leaves the climate.
    """

    inputs: LagInputs
    linear: tuple[bool, ...]  # for each stage
    fits: tuple[tuple[Fitted, ...], ...]  # for each of the K leads, each stage's
    own_variances: Array  # (K,)
    onward: Autoregression
    onward_variance: float

    @classmethod
    def fit(
        cls,
        training: Training,
        inputs: LagInputs,
        stages: tuple[Stage, ...],
        leads: int,
        rng: np.random.Generator,
    ) -> "LagRegression":
        """Fit up to `leads` leads. With nothing to see but the lags, one is enough."""
        history = training.history
        series = inputs.series(history)
        origins = history.origins(inputs.lags + inputs.changes)[-MOST_ROWS:]
        designs = [
            inputs.design(series, origins, history.first_step, stage.linear) for stage in stages
        ]
        leads = 1 if inputs.only_lags else max(1, min(leads, len(origins) // STEPS_PER_OWN_LEAD))
        own_leads = np.arange(1, leads + 1)
        wanted = history.observed(origins, own_leads) - _start(inputs, history, origins, own_leads)

        fits, variances = [], []
        for lead, targets, stream in zip(own_leads, wanted.T, rng.spawn(leads)):
            rows = np.isfinite(targets)
            if lead > 1 and rows.sum() < FEWEST_ROWS:
                break
            fitted, left = _fit_stages(stages, designs, targets, rows, lead, stream)
            fits.append(fitted)
            variances.append(np.mean(left**2))
            if lead == 1:
                past = inputs.own_past(series, origins[rows])
                onward = Autoregression.fit(past, targets[rows] - left)
                misses = targets[rows] - with_intercept(past) @ onward.weights
        linear = tuple(stage.linear for stage in stages)
        return cls(
            inputs, linear, tuple(fits), np.array(variances), onward, float(np.mean(misses**2))
        )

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
        echoes = np.r_[1.0, self._ahead(leads.max())[:-1, 1]]
        if self.inputs.changes:
            echoes = np.cumsum(echoes)
        variances = self.onward_variance * np.cumsum(echoes**2)
        own = min(len(self.fits), len(variances))
        variances[:own] = self.own_variances[:own]
        return variances[leads - 1]

    def _moves(self, series: Array, origins: Array, first_step: int, leads: Array) -> Array:
        """The anomaly at each lead, or its change since the origin. -> (O, L)."""
        inputs, own = self.inputs, min(len(self.fits), leads.max())
        designs = [inputs.design(series, origins, first_step, linear) for linear in self.linear]
        first = np.column_stack(
            [
                sum(fit.outputs(design)[:, 0] for fit, design in zip(stages, designs))
                for stages in self.fits[:own]
            ]
        )
        moves, later = first[:, np.minimum(leads, own) - 1], leads > own
        if not later.any():
            return moves
        by_step = np.diff(first, axis=1, prepend=0) if inputs.changes else first
        past = np.column_stack([by_step[:, ::-1], inputs.own_past(series, origins)])
        past, ahead = with_intercept(past[:, : inputs.lags]), self._ahead(leads.max() - own)
        if inputs.changes:
            moves[:, later] += past @ np.cumsum(ahead, axis=0)[leads[later] - own - 1].T
        else:
            moves[:, later] = past @ ahead[leads[later] - own - 1].T
        return moves

    def _ahead(self, steps: int) -> Array:
        if len(self._longest_ahead[0]) < steps:
            self._longest_ahead[0] = self.onward.ahead(steps)
        return self._longest_ahead[0][:steps]

    @cached_property
    def _longest_ahead(self) -> list[Array]:
        return [np.empty(0)]


def _start(inputs: LagInputs, history: History, origins: Array, leads: Array) -> Array:
    """What the regression adds to: the climate, and for changes the last anomaly. -> (O, L)."""
    climate, steps = inputs.climates[0], history.first_step + origins[:, None]
    if inputs.changes:
        return climate.at(steps + leads) + history.values[origins, None] - climate.at(steps)
    return climate.at(steps + leads)


def _fit_stages(
    stages: tuple[Stage, ...],
    designs: list[Array],
    targets: Array,
    rows: Array,
    lead: int,
    rng: np.random.Generator,
) -> tuple[tuple[Fitted, ...], Array]:
    """Each stage's fit to these rows, and the residuals of them all."""
    fits, left = [], targets[rows]
    for stage, design in zip(stages, designs):
        # Errors one step ahead do not overlap, so such rows may be validated one by one.
        sample = Sample(design[rows], left, ordered=bool(lead > 1), allow_negative=True)
        fits.append(stage.model.fit(sample, rng).model)
        left = left - fits[-1].outputs(sample.inputs)[:, 0]
    return tuple(fits), left
