"""Scores of intervals, chances and classes."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.distributions import without_rounding


def brier(probabilities: Array, outcomes: Array) -> float:
    """The mean of (p - outcome)², from 0 to 1.

    Takes an event's chances (N,) and whether it happened (N,), or class probabilities (N, K) and
    class numbers (N,). The sum over classes is halved, so that two classes score as one event.
    """
    if probabilities.ndim == 1:
        return float(np.mean((probabilities - outcomes) ** 2))
    happened = outcomes[:, None] == np.arange(probabilities.shape[1])
    return float(((probabilities - happened) ** 2).sum(axis=1).mean() / 2)


def recall(predicted: Array, observed: Array, classes: int) -> Array:
    """The share of each class's rows that were given it; NaN for an absent class. -> (K,)."""
    rows = np.bincount(observed, minlength=classes)
    found = np.bincount(observed[predicted == observed], minlength=classes)
    return np.where(rows > 0, found / np.maximum(rows, 1), np.nan)


def covered(low: Array, high: Array, observed: Array) -> Array:
    """Whether each interval holds its observation. All (N,)."""
    observed = without_rounding(observed)
    slack = 1e-9 * np.abs(observed)  # an exact fit has bounds of no width
    return (low - slack <= observed) & (observed <= high + slack)


@dataclass(frozen=True)
class Reliability:
    """How often an event happened, in bins of its stated chance. Each (B,), without empty bins."""

    stated: Array
    happened: Array
    rows: Array


def reliability(chances: Array, outcomes: Array, bins: int = 10) -> Reliability:
    """Bin an event's chances (N,) evenly between 0 and 1, beside whether it happened (N,)."""
    place = np.minimum((chances * bins).astype(int), bins - 1)
    rows = np.bincount(place)
    used = rows > 0
    stated, happened = (np.bincount(place, each)[used] / rows[used] for each in (chances, outcomes))
    return Reliability(stated, happened, rows[used])
