"""How alike related residuals are, and so how many rows count as one."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from nlsp_cli.core import Array
from nlsp_cli.core.least_squares import least_squares
from nlsp_cli.core.scaling import Scaler
from nlsp_cli.core.series import serial

# Derived: blocks of five time scales hide a tenth of the variance in the correlation between them.
TIME_SCALES_PER_BLOCK = 5
# Limits. Fewer blocks leave no power. More add almost none, and miss slow swings.
FEWEST_BLOCKS, MOST_BLOCKS = 5, 40
MOST_LINE_ROWS = 20_000  # a limit: more would hardly change the residuals


def design_effect(residuals: Array, units: Array | None = None, ordered: bool = False) -> float:
    """How many rows it takes to tell as much about a mean as one independent row (Kish).

    That is Σ s² / Σ r², for the residuals r and their sums s in each unit. If the units are in
    order, it is multiplied by the integral time scale of those sums. It is never below 1.

    residuals: (N,).
    units: (N,), each row's group, numbered from 0. By default each row is its own.
    """
    centred = residuals - residuals.mean()
    if not centred.any():
        return 1.0
    sums = centred if units is None else np.bincount(units, centred)[np.unique(units)]
    effect = sums @ sums / (centred @ centred)
    if ordered:
        effect *= serial.time_scale(sums)
    return max(float(effect), 1.0)


def block_count(rows: int, effect: float) -> int:
    """How many nearly independent blocks some rows make, given their design effect."""
    return int(np.clip(rows / (TIME_SCALES_PER_BLOCK * effect), FEWEST_BLOCKS, MOST_BLOCKS))


def equal_units(sizes: Array) -> float:
    """(Σ n)² / Σ n²: how many units of one size are worth as much as these. sizes (U,)."""
    return float(sizes.sum() ** 2 / (sizes @ sizes))


@dataclass(frozen=True)
class Likeness:
    """How alike the residuals of one unit are, by the analysis of variance."""

    correlation: float  # intraclass: 1 - variance within units / variance of all rows
    chance: float  # of the F test: that independent rows would be as alike

    @classmethod
    def of(cls, residuals: Array, units: Array) -> "Likeness":
        """residuals (N,); units (N,), numbered from 0."""
        sizes, centred = np.bincount(units), residuals - residuals.mean()
        count, total = np.count_nonzero(sizes), centred @ centred
        if not (total and 1 < count < len(units)):
            return cls(0.0, 1.0)
        between = np.sum(np.bincount(units, centred) ** 2 / np.maximum(sizes, 1))
        within = max(total - between, np.finfo(float).eps * total) / (len(units) - count)
        chance = fdtrc(count - 1, len(units) - count, between / (count - 1) / within)
        return cls(float(1 - within * (len(units) - 1) / total), float(chance))


def line_residuals(inputs: Array, targets: Array) -> Array:
    """What least squares leaves of the targets, or with over N/2 inputs, what their mean leaves.

    Dependence is measured on these, since a flexible model can hide it by learning each group.
    inputs (N, D), targets (N, K) -> (N,), of the target that has the largest residuals.
    """
    residuals = targets - targets.mean(axis=0)
    if 0 < 2 * inputs.shape[1] < len(inputs):
        some = slice(None, None, -(-len(inputs) // MOST_LINE_ROWS))
        scaler = Scaler.of(inputs[some])
        slopes = least_squares(scaler.apply(inputs[some]), residuals[some]) / scaler.scale[:, None]
        left = residuals - inputs @ slopes
        left -= left.mean(axis=0)
        # An exact fit leaves only rounding, which would be alike in rows that are alike.
        residuals = left * (left.var(axis=0) > np.finfo(float).eps * residuals.var(axis=0))
    return np.asarray(residuals[:, residuals.var(axis=0).argmax()])


def ranks(values: Array) -> Array:
    """From 1. Equal values share their mean rank. (N,) -> (N,)."""
    _, level, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(sizes) - (sizes - 1) / 2)[level])


def neighbourhoods(places: Array, count: int) -> Array:
    """Cut places into up to `count` compact blocks of about equal size. (N, C) -> (N,), from 0.

    Each cut is across the widest coordinate, and never parts rows that are in one place.
    """
    values = places[:, np.ptp(places, axis=0).argmax()]
    first = count // 2
    if not first or not np.ptp(values):
        return np.zeros(len(places), int)
    cut = np.quantile(values, first / count, method="higher")
    lower = values < cut if cut > values.min() else values == cut
    blocks = np.empty(len(places), int)
    blocks[lower] = neighbourhoods(places[lower], first)
    blocks[~lower] = blocks[lower].max() + 1 + neighbourhoods(places[~lower], count - first)
    return blocks


def nearest_others(places: Array) -> Array:
    """The row that is nearest to each; on a line, the next one along it. (N, C) -> (N,)."""
    if places.shape[1] == 1:
        order = np.argsort(places[:, 0])
        return np.asarray(np.r_[order[1:], order[-2]][np.argsort(order)])
    from scipy.spatial import KDTree  # slow to import, and seldom needed

    near = KDTree(places).query(places, 2)[1]
    # Among rows in one place, a row need not be its own nearest.
    return np.where(near[:, 0] == np.arange(len(near)), near[:, 1], near[:, 0])
