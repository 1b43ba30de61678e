"""Bootstrap samples as row weights, and the rows that they leave out (notes, 8.7)."""

import numpy as np

from nlsp_cli.core import Array


def share_drawn(sizes: Array) -> Array:
    """1 - (1 - 1/N)^N, the expected share of distinct rows in a sample (Q2). (S,) -> (S,)."""
    return 1 - (1 - 1 / sizes) ** sizes


def simulate_share_drawn(size: int, samples: int, rng: np.random.Generator) -> Array:
    """The share of distinct rows in each of some bootstrap samples. -> (samples,)."""
    drawn = np.zeros((samples, size), bool)
    np.put_along_axis(drawn, rng.integers(size, size=drawn.shape), True, axis=1)
    return drawn.mean(axis=1)


def draw_counts(rows: int, block: int, rng: np.random.Generator) -> Array:
    """How often each row is drawn into one sample of circular blocks. -> (N,), summing to N."""
    starts = rng.integers(rows, size=-(-rows // block))
    return np.bincount((starts[:, None] + np.arange(block)).ravel()[:rows] % rows, minlength=rows)


def out_of_bag(counts: Array, guard: int) -> Array:
    """The rows with no drawn row within `guard` rows of them. (N,) -> (N,) mask."""
    drawn_so_far = np.cumsum(np.pad(counts > 0, (guard + 1, guard)))
    return drawn_so_far[2 * guard + 1 :] == drawn_so_far[: len(counts)]


def halves(mask: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Deal a mask's unbroken stretches alternately into two masks. (N,) -> (N,), (N,)."""
    stretch = np.cumsum(np.diff(mask, prepend=False) & mask)
    first = stretch % 2 == rng.integers(2)
    return mask & first, mask & ~first
