"""Folds, held-out rows and validation curves."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array

# Enough that the stretches taken come from all over a record, and few enough that each is long.
STRETCHES = 20
MOST_BALANCED = 1_000  # a limit: so many groups fill the folds evenly by chance


def contiguous_folds(rows: int, count: int) -> Array:
    """The fold of each row, in unbroken runs. -> (N,)."""
    return np.arange(rows) * count // rows


def some_rows(count: int, most: int, rng: np.random.Generator | None = None) -> Array:
    """At most `most` of `count` rows, in order. At random, as a stride could follow a cycle."""
    if count <= most:
        return np.arange(count)
    return np.sort((rng or np.random.default_rng(0)).choice(count, most, replace=False))


def _dealing_order(strata: Array, rng: np.random.Generator) -> Array:
    shuffled = rng.permutation(len(strata))
    return shuffled[np.argsort(strata[shuffled], kind="stable")]


def shuffled_folds(strata: Array, count: int, rng: np.random.Generator) -> Array:
    """Random folds that share out each stratum evenly. (N,) -> (N,)."""
    folds = np.empty(len(strata), int)
    folds[_dealing_order(strata, rng)] = np.arange(len(strata)) % count
    return folds


def even_folds(sizes: Array, strata: Array, count: int, rng: np.random.Generator) -> Array:
    """Folds of groups, as even as their sizes allow. (G,), (G,) -> (G,).

    The largest group goes first, and each to the fold that has least of its stratum.
    """
    folds = shuffled_folds(strata, count, rng)
    if len(sizes) > MOST_BALANCED:
        return folds
    loads = np.zeros((strata.max() + 1, count))
    for group in _dealing_order(-sizes, rng):
        own = loads[strata[group]]
        folds[group] = np.lexsort((loads.sum(axis=0), own))[0]
        own[folds[group]] += sizes[group]
    return folds


def last_rows(rows: int, fraction: float) -> Array:
    """A mask of the last `fraction` of the rows. -> (N,)."""
    return np.arange(rows) >= rows - round(rows * fraction)


def random_rows(strata: Array, fraction: float, rng: np.random.Generator) -> Array:
    """A mask of `fraction` of each stratum; a stratum's first drawn row is never in it."""
    order = _dealing_order(strata, rng)
    taken = np.diff(np.floor(np.arange(len(strata) + 1) * fraction + 0.5)) > 0
    taken[np.unique(strata[order], return_index=True)[1]] = False
    mask = np.empty(len(strata), bool)
    mask[order] = taken
    return mask


def random_stretches(rows: int, ordered: bool, fraction: float, rng: np.random.Generator) -> Array:
    """A mask of `fraction` of the rows: single ones, or if they are ordered, stretches. -> (N,)."""
    pieces = min(STRETCHES, rows) if ordered else rows
    taken = rng.permutation(pieces) < int(pieces * fraction)
    return taken[contiguous_folds(rows, pieces)]


@dataclass(frozen=True)
class Curve:
    """Validation error and its standard error along increasing penalties, each (A,)."""

    error: Array
    se: Array

    @classmethod
    def of_folds(cls, errors: Array, sizes: Array) -> "Curve":
        """Pool (F, A) fold errors, each fold counting by its (F,) rows."""
        mean = np.average(errors, axis=0, weights=sizes)
        spread = np.average((errors - mean) ** 2, axis=0, weights=sizes)
        return cls(mean, np.sqrt(spread / (len(sizes) - 1)))

    @property
    def best(self) -> int:
        return int(np.argmin(self.error))

    @property
    def within_one_se(self) -> int:
        """The largest penalty whose error is within one standard error of the least."""
        return int(np.flatnonzero(self.error <= self.error[self.best] + self.se[self.best])[-1])
