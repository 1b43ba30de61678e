"""Direct forecasts: every lead is a regression on what is known at the origin.

Ridge regression fits all the leads together. Any model of the registry can then take over those up
to the horizon.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.splits import some_rows
from nlsp_cli.core.stored import stored
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.forecasting.history import History
from nlsp_cli.forecasting.lag_inputs import Design, LagInputs
from nlsp_cli.forecasting.lead_ridge import moments_by_lead, ridge_by_lead
from nlsp_cli.models.base import Fitted, Model

FEWEST_REGRESSION_ROWS = 12  # a limit
MOST_ORIGINS = 50_000  # a limit: the latest are used
MOST_BAND_ROWS = 10_000  # a limit, for a nonlinear model: they are drawn from those origins
# Tuned on stations: a band's last lead over that of the band before it. A correction changes less
# from lead to lead than a whole forecast does.
BAND_GROWTH, CORRECTING_GROWTH = 1.5, 6
SHORT_CYCLE = 7  # tuned on daily and hourly records, in steps
BLOCK_PAIRS = 20_000  # a limit on origins × leads whose inputs are held at once


@dataclass(frozen=True)
class Learner:
    """An unfitted model, and how it is used."""

    model: Model
    linear: bool
    corrects: bool = False  # whether it is fitted to what ridge regression leaves


@stored("direct-regression", "inputs", "leads", "weights", "errors", "bands", "linear", "corrects")
@dataclass(frozen=True)
class DirectRegression:
    """Between its L leads the weights are blended, and beyond them the last lead's serve."""

    inputs: LagInputs
    leads: Array  # (L,)
    weights: Array  # (L, D + E): of the shared inputs, and of each lead's own
    errors: Array  # (L,), the variances of its residuals
    bands: tuple[tuple[int, Fitted], ...] = ()  # a learner's fits, each after its last lead
    linear: bool = True  # with `corrects`, as the bands' learner had it
    corrects: bool = False

    @classmethod
    def fit(cls, training: History, inputs: LagInputs, leads: Array) -> "DirectRegression":
        """Ridge regression, at the first of these leads and at each other that has the rows."""
        design, origins = Design(inputs, training, leads[-1]), _origins(training, inputs)
        known = np.isfinite(training.observed(origins, leads)).T
        kept = (known.sum(axis=1) >= FEWEST_REGRESSION_ROWS) | (leads == 1)
        leads, known = leads[kept], known[kept]
        shared = design.shared(origins, linear=True)
        gram, moments = shared.T @ shared, []
        for block in _blocks(len(leads), len(origins)):
            own = design.by_lead(origins, leads[block, None], linear=True)
            rest = np.dstack([own, design.moves(origins, leads[block, None])])
            rest[~known[block]] = 0
            moments.append(moments_by_lead(shared, gram, rest, known[block]))
        pooled = inputs.context or bool(len(inputs.predictors.columns))
        fitted = ridge_by_lead(np.concatenate(moments), known.sum(axis=1), leads, pooled)
        return cls(inputs, leads, *fitted)

    def taken_over(
        self, training: History, learner: Learner, horizon: int, seed: Sequence[int]
    ) -> "DirectRegression":
        """With the learner's fits in place of ridge regression's, up to the horizon.

        A linear model fits each lead alone. Any other learns ever wider bands of leads at once.
        """
        end = min(horizon, self.leads[-1])
        design, origins = Design(self.inputs, training, end), _origins(training, self.inputs)
        # A long cycle's laps, and what is known ahead, count differently at each lead of a band.
        # Ridge regression has learnt how, so there a nonlinear model only corrects it.
        by_lead = self.inputs.predictors.known or max(self.inputs.cycles, default=0) > SHORT_CYCLE
        corrects = learner.corrects or bool(by_lead and not learner.linear)
        grown = replace(self, linear=learner.linear, corrects=corrects)
        if not learner.linear:
            origins = origins[some_rows(len(origins), MOST_BAND_ROWS, np.random.default_rng(seed))]
        growth = 1 if learner.linear else CORRECTING_GROWTH if grown.corrects else BAND_GROWTH
        shared, bands, first = design.shared(origins, learner.linear), [], 1
        while first <= end:
            last = int(np.clip(int(growth * (first - 1)), first, end))
            # Each origin gives one row, at a lead drawn from the band. More would be alike.
            rng = np.random.default_rng([*seed, first])
            leads = first + rng.integers(last + 1 - first, size=len(origins))
            ridge = self._by_ridge(design, origins, leads[:, None])[:, 0]
            targets = design.moves(origins, leads) - corrects * ridge
            known = np.isfinite(targets)
            if first > 1 and known.sum() < FEWEST_REGRESSION_ROWS:
                break
            rows = grown._rows(design, shared, origins, leads, ridge)[known]
            # Errors one step ahead do not overlap, so such rows may be validated one by one.
            sample = Sample(rows, targets[known], ordered=first > 1, allow_negative=True)
            if first > 1 and learner.model.takes_weights and not learner.linear:
                # Errors at a lead h overlap, so √h origins in a row count as one.
                worth = min(len(training.present) / len(origins) / np.sqrt((first + last) / 2), 1.0)
                sample = replace(sample, weights=np.full(len(sample), worth))
            bands.append((last, learner.model.fit(sample, rng).model))
            first = last + 1
        return replace(grown, bands=tuple(bands))

    @property
    def follows_dates(self) -> bool:
        return any(each.varies for each in (self.inputs.climate, *self.inputs.predictors.climates))

    def forecast(self, history: History, origins: Array, leads: Array) -> Array:
        design = Design(self.inputs, history, leads.max())
        blocks = _blocks(len(origins), len(leads))
        moves = np.concatenate([self._moves(design, origins[rows], leads) for rows in blocks])
        return design.start(origins[:, None], leads) + moves

    def variances(self, leads: Array) -> Array:
        """Past the last lead that was fitted, those of differences grow as a random walk's do."""
        variances = np.interp(leads, self.leads, np.maximum.accumulate(self.errors))
        if span := self.inputs.difference:
            return variances * np.maximum((-leads // span) / (-self.leads[-1] // span), 1)
        return variances

    def _moves(self, design: Design, origins: Array, leads: Array) -> Array:
        """What it adds to the design's start. (O,), (L,) increasing -> (O, L)."""
        moves = self._by_ridge(design, origins, leads)
        if not self.bands:
            return moves
        shared = design.shared(origins, self.linear)
        for at, lead in enumerate(leads[leads <= self.bands[-1][0]]):
            fit = next(fit for last, fit in self.bands if lead <= last)
            rows = self._rows(design, shared, origins, np.full(len(origins), lead), moves[:, at])
            moves[:, at] = self.corrects * moves[:, at] + fit.outputs(rows)[:, 0]
        return moves

    def _by_ridge(self, design: Design, origins: Array, leads: Array) -> Array:
        """(O,), and (L,) or each origin's own (O, L) -> (O, L)."""
        place = np.interp(leads, self.leads, np.arange(len(self.leads)))
        below, share = place.astype(int), (place % 1)[..., None]
        above = np.minimum(below + 1, len(self.leads) - 1)
        weights = (1 - share) * self.weights[below] + share * self.weights[above]
        shared = design.shared(origins, linear=True)[:, None]
        own, width = design.by_lead(origins[:, None], leads, linear=True), shared.shape[-1]
        return np.vecdot(shared, weights[..., :width]) + np.vecdot(own, weights[..., width:])

    def _rows(
        self, design: Design, shared: Array, origins: Array, leads: Array, ridge: Array
    ) -> Array:
        """A learner's inputs, given each origin's lead and ridge forecast, (O,). -> (O, D)."""
        further = [leads] if leads[0] > 1 and not self.linear else []
        further = [leads, ridge] if self.corrects else further
        return np.column_stack([shared, design.by_lead(origins, leads, self.linear), *further])


def _origins(training: History, inputs: LagInputs) -> Array:
    return training.origins(inputs.lags + inputs.difference)[-MOST_ORIGINS:]


def _blocks(count: int, pairs_each: int) -> list[slice]:
    length = max(1, BLOCK_PAIRS // max(pairs_each, 1))
    return [slice(first, first + length) for first in range(0, count, length)]
