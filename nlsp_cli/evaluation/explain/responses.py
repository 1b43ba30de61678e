"""How a model's prediction changes along one predictor."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.intervals import t_multiplier
from nlsp_cli.core.splits import some_rows
from nlsp_cli.datasets.table.dataset import Dataset
from nlsp_cli.evaluation.accuracy import expected
from nlsp_cli.models.base import Fitted, Members

MOST_ROWS, MOST_BINS, ROWS_PER_BIN = 600, 24, 5
MOST_LEVELS, ROWS_PER_LEVEL = 20, 100
TAIL = 0.005  # left off each end, so that one far value does not flatten the picture
WIDEST_GAP = 0.3  # a limit, in laps: a curve is not joined across more than this without a row

# From inputs (N, D), and values (N,) to give one predictor, to the outputs of M models (M, N, K).
Outputs = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Response:
    """The effect at V values or levels, on K outputs. Its mean over the rows is zero."""

    predictor: str
    values: Array  # (V,)
    effect: Array  # (V, K)
    low: Array  # (V, K); NaN for a model without members
    high: Array


def response_to(
    name: str,
    data: Dataset,
    model: Fitted,
    members: Members | None,
    level: float,
    rng: np.random.Generator,
) -> Response:
    """The response to a predictor over the training rows, ± t·SD of the members' responses."""
    inputs, columns = data.train.sample.inputs, data.schema.columns[name]
    predictor = data.schema.predictor(name)
    own, marks = np.split(columns, [len(predictor.terms)])
    observed = np.flatnonzero(~inputs[:, marks].any(axis=1))  # filled values show no response
    if not len(observed):
        observed = np.arange(len(inputs))
    rows = inputs[observed[some_rows(len(observed), MOST_ROWS, rng)]]

    def outputs_at(some: Array, values: Array) -> Array:
        moved = some.copy()
        moved[:, own] = predictor.moved(some[:, own], values)
        whole = expected(model, moved)[None]
        return np.concatenate([whole, members.member_outputs(moved)]) if members else whole

    known = predictor.values(rows[:, own])
    if predictor.choices:
        shown, effects = level_effects(outputs_at, rows, known)
        values = np.array(predictor.choices, object)[shown]
    else:
        values, effects = accumulated_local_effects(outputs_at, rows, known, predictor.lap)
    effect, each = effects[0], effects[1:]
    half_width = (
        t_multiplier(level, len(each) - 1) * each.std(axis=0, ddof=1) if len(each) > 1 else np.nan
    )
    return Response(name, values, effect, effect - half_width, effect + half_width)


def accumulated_local_effects(
    outputs: Outputs, rows: Array, values: Array, lap: float | None = None
) -> tuple[Array, Array]:
    """Sum the mean change in the outputs across each bin of a predictor, for the rows in that bin.

    No row is moved out of its own bin, so a model is not asked about mixes of correlated
    predictors that never occur. Round a whole `lap`, the changes are made to add up to nothing.
    rows (N, D), values (N,) -> the edges (V,), the effects there (M, V, K).
    """
    edges = np.unique(values)
    joined = lap and np.diff(edges, append=edges[0] + lap).max() < WIDEST_GAP * lap
    count = int(np.clip(len(rows) // ROWS_PER_BIN, 2, MOST_BINS))
    if len(edges) > count + 1:
        edges = np.unique(
            np.quantile(values, np.linspace(TAIL, 1 - TAIL, count + 1), method="nearest")
        )
    if lap and joined:
        values = np.where(values > 0, values, lap)
        edges = np.r_[0, edges[(edges > 0) & (edges < values.max())], lap]
    if len(edges) == 1:
        return edges, np.zeros_like(outputs(rows[:1], edges))
    bins = np.clip(np.searchsorted(edges, values) - 1, 0, len(edges) - 2)
    within = bins == np.arange(len(edges) - 1)[:, None]  # (V - 1, N)
    changes = outputs(rows, edges[bins + 1]) - outputs(rows, edges[bins])
    steps = (within / within.sum(axis=1, keepdims=True)) @ changes
    effects = np.pad(np.cumsum(steps, axis=1), ((0, 0), (1, 0), (0, 0)))
    if joined:
        effects -= effects[:, -1:] * (edges / edges[-1])[:, None]
    shares = np.array([np.interp(values, edges, edge).mean() for edge in np.eye(len(edges))])
    return edges, effects - (shares @ effects)[:, None]


def level_effects(outputs: Outputs, rows: Array, levels: Array) -> tuple[Array, Array]:
    """The mean outputs with every row given each of a category's commonest levels in turn.

    Levels have no neighbours to take a local step to.
    rows (N, D), their levels (N,) -> level numbers (V,), effects (M, V, K).
    """
    counts = np.bincount(levels)
    shown = np.sort(
        np.argsort(-counts, kind="stable")[: min(MOST_LEVELS, np.count_nonzero(counts))]
    )
    some = rows[:: -(-len(rows) // ROWS_PER_LEVEL)]
    means = [outputs(some, np.full(len(some), level)).mean(axis=1) for level in shown]
    effects = np.stack(means, axis=1)
    return shown, effects - np.average(effects, axis=1, weights=counts[shown], keepdims=True)
