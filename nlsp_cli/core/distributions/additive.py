"""Small additive models, whose terms are added one at a time while the data call for them.

`design_effect` is how many rows it takes to tell as much as one independent row.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from nlsp_cli.core import Array
from nlsp_cli.core.scaling import is_constant
from nlsp_cli.core.stored import stored

# Where a column's terms bend, as quantiles. The first is its lower end, so that term is a line.
PIVOTS = (0.01, 0.25, 0.5, 0.75)
ROWS_PER_TERM = 15  # independent ones. Tuned on the corpus, whose dated tables need the limit
# The log likelihood that one more parameter must gain. Derived: that is two standard errors.
TERM_COST = 2.0
MOST_COLUMNS = 30  # a limit: of a wide table, those most correlated with the errors are tried
MOST_ITERATIONS = 100  # a limit, on Fisher scoring

# From the fitted values η (N,), to the log likelihood's slope and curvature in each. (N,), (N,).
Family = Callable[[Array], tuple[Array, Array]]


@stored("additive", "intercept", "columns", "pivots", "lows", "highs", "weights")
@dataclass(frozen=True)
class Additive:
    """η = intercept + Σ weight·|x - pivot|, each x being a column held between its low and high."""

    intercept: float
    columns: Array  # (T,), as are the rest
    pivots: Array
    lows: Array
    highs: Array
    weights: Array

    @classmethod
    def constant(cls, value: float) -> "Additive":
        return cls(value, np.zeros(0, int), *np.zeros((4, 0)))

    def terms(self, features: Array) -> Array:
        """(N, D) -> (N, T)."""
        return np.abs(np.clip(features[:, self.columns], self.lows, self.highs) - self.pivots)

    def at(self, features: Array) -> Array:
        """(N, D) -> (N,)."""
        return self.intercept + self.terms(features) @ self.weights


def fit_log_size(features: Array, sizes: Array, design_effect: float = 1.0) -> Additive:
    """The logarithm of the typical size (N,), by a gamma regression."""
    sizes = np.maximum(sizes, 1e-6 * sizes.mean())  # exact rows would pull it down without end
    return _select(
        features,
        lambda fitted: (sizes / np.exp(fitted) - 1, np.ones(len(sizes))),
        float(np.log(sizes.mean())),
        design_effect,
    )


def fit_logit(features: Array, happened: Array, design_effect: float = 1.0) -> Additive:
    """The logit of an event's chance, from a mask (N,) of the rows where it happened."""
    targets = softened(happened.astype(int), 2)[:, 1]

    def family(fitted: Array) -> tuple[Array, Array]:
        chances = expit(fitted)
        return targets - chances, chances * (1 - chances) + 1e-9

    return _select(features, family, 0.0, design_effect, with_line=True)


def fit_mean(features: Array, values: Array, design_effect: float = 1.0) -> Additive:
    """The mean of values (N,) by least squares."""
    unit = float(np.abs(values).max()) or 1.0
    found = _select(
        features,
        lambda fitted: (values / unit - fitted, np.ones(len(values))),
        0.0,
        design_effect,
        with_line=True,
    )
    return replace(found, intercept=unit * found.intercept, weights=unit * found.weights)


def softened(classes: Array, count: int) -> Array:
    """One-hot targets, with (n + 1)/(n + 2) in place of 1 for a class of n rows (Platt 1999).

    Classes that never overlap in the rows at hand then do not give certainty. (N,) -> (N, K).
    """
    doubt = 1 / (np.bincount(classes, minlength=count)[classes, None] + 2)
    return np.where(classes[:, None] == np.arange(count), 1 - doubt, doubt / (count - 1))


def _select(
    features: Array, family: Family, start: float, design_effect: float, with_line: bool = False
) -> Additive:
    """Add the term with the largest score statistic, while that exceeds 3 + 2 log D.

    The best of D useless columns reaches about 2 log D by chance. `with_line` starts from a line
    in the first column if its slope is clear, however few the independent rows.
    """
    rows = len(features)
    design = np.ones((rows, 1))
    weights = _fisher_scoring(design, family, np.array([start]))
    offered = _candidates(features, family(design @ weights)[0])
    terms = offered.terms(features)
    centres, spreads = terms.mean(axis=0), terms.std(axis=0)
    spreads[spreads <= 1e-12 * np.abs(offered.highs)] = np.inf  # a constant is never chosen
    terms = (terms - centres) / spreads
    squares = terms**2

    chosen: list[int] = []
    first = family(design @ weights)[0]
    if with_line and abs(first @ terms[:, 0]) > np.sqrt(2 * TERM_COST * first @ first):
        chosen, design = [0], np.column_stack([design, terms[:, 0]])
        weights = _fisher_scoring(design, family, np.r_[weights, 0])
    while len(chosen) < rows / design_effect // ROWS_PER_TERM:
        slope, curvature = family(design @ weights)
        shared = (design.T * curvature) @ terms
        whole = curvature @ squares
        on_design = np.linalg.solve((design.T * curvature) @ design, shared)
        unexplained = whole - (shared * on_design).sum(axis=0)
        dispersion = slope @ slope / curvature.sum() + 1e-20
        information = np.where(unexplained > 1e-4 * whole, unexplained, np.inf)
        statistics = (slope @ terms) ** 2 / (design_effect * dispersion * information)
        if statistics.max() <= 3 + 2 * np.log(features.shape[1]):
            break
        chosen.append(int(statistics.argmax()))
        design = np.column_stack([design, terms[:, chosen[-1]]])
        weights = _fisher_scoring(design, family, np.r_[weights, 0])

    slopes = weights[1:] / spreads[chosen]
    places = (offered.columns, offered.pivots, offered.lows, offered.highs)
    columns, pivots, lows, highs = (each[chosen] for each in places)
    return Additive(
        float(weights[0] - centres[chosen] @ slopes), columns, pivots, lows, highs, slopes
    )


def _candidates(features: Array, errors: Array) -> Additive:
    """Every term that may be chosen, with no weight yet."""
    columns = np.arange(features.shape[1])
    if len(columns) > MOST_COLUMNS:
        spreads = np.where(is_constant(features), np.inf, features.std(axis=0))
        relevance = np.abs((errors - errors.mean()) @ features) / spreads
        relevance[0] = np.inf  # the first column is the prediction, which is always tried
        columns = np.argsort(-relevance, kind="stable")[:MOST_COLUMNS]
    places = np.quantile(features[:, columns], [*PIVOTS, 1 - PIVOTS[0]], axis=0)
    columns, lows, highs = (np.tile(each, len(PIVOTS)) for each in (columns, places[0], places[-1]))
    return Additive(0.0, columns, places[:-1].ravel(), lows, highs, np.zeros(len(columns)))


def _fisher_scoring(design: Array, family: Family, weights: Array) -> Array:
    stride, last_move = 1.0, np.zeros(len(design))
    for _ in range(MOST_ITERATIONS):
        slope, curvature = family(design @ weights)
        step = np.linalg.solve((design.T * curvature) @ design, slope @ design)
        move = design @ step
        if move @ last_move < -(last_move @ last_move) / 2:  # a wild row can keep it swinging
            stride /= 2
        # No row's logarithm or logit moves by more than 1, or the step could overshoot.
        weights = weights + step / max(1 / stride, np.abs(move).max())
        last_move = move
        if np.abs(step).max() < 1e-3:
            break
    return weights
