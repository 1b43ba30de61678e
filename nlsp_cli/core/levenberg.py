"""Levenberg-Marquardt steps for a whole stack of networks at once.

Each member minimises S = Σ r_n (y_n - t_n)² + Σ λw², with its own row weights r, by steps

    Δw = -(JᵀJ + diag λ + μI)⁻¹ (Jᵀe + λw)

that are kept only if S falls. The damping μ shrinks after a kept step and grows after a
refused one. On long tables JᵀJ comes from a sample of the rows: it only shapes the step, while
the gradient and the test of each step use every row, so the minima are those of the full table.
"""

import numpy as np
from scipy.linalg import get_lapack_funcs

from nlsp_cli.core import Array
from nlsp_cli.core.evidence import with_diagonal
from nlsp_cli.core.network import Architecture

BLOCK_ROWS = 8192
# Steps of this size round a circle spread evenly, and never fall in with a daily or yearly cycle.
GOLDEN_RATIO = (np.sqrt(5) - 1) / 2


def curvature_rows(architecture: Architecture, rows: int, weighted: bool = False) -> int:
    """How many rows JᵀJ is formed from."""
    wanted = max(
        400, min((8 if weighted else 12) * architecture.size, 2000 + 2 * architecture.size)
    )
    return rows if rows < 1.4 * wanted else wanted


class Stack:
    """The members that are still training; arrays of their own have them along the first axis."""

    OWN = (
        *(
            "member",
            "weights",
            "damping",
            "rows",
            "rss",
            "gradient",
            "curvature",
            "validation_error",
        ),
        *("_row_weights", "_validation", "_sample_columns", "_sample_scale"),
    )

    def __init__(
        self,
        architecture: Architecture,
        start: Array,
        columns: Array,
        targets: Array,
        row_weights: Array | None,
        validation: Array | None,
        damping: float,
    ) -> None:
        """Shapes as in `training.train`; `damping` is the first μ for each row."""
        dtype, members, length = columns.dtype, len(start), columns.shape[1]
        self._network, self._columns, self._targets = (
            architecture,
            columns,
            targets.astype(dtype, copy=False),
        )
        counts = (
            np.ones((members, length), dtype) if row_weights is None else row_weights.astype(dtype)
        )
        self._row_weights = counts[:, None]
        self.rows = np.maximum(counts.sum(axis=1, dtype=float), 1e-30)
        self._validation = (
            np.zeros((members, 1, 0), dtype)
            if validation is None
            else validation.astype(dtype)[:, None]
        )
        self._validation /= np.maximum(self._validation.sum(axis=2, keepdims=True), 1)

        sampled = curvature_rows(architecture, length, row_weights is not None)
        if sampled == length:
            self._sample_columns, self._sample_scale = (
                np.empty((members, 0), dtype),
                np.sqrt(self._row_weights),
            )
        else:  # rows are drawn in proportion to their weights, and then count alike
            marks = np.sort(np.arange(sampled) * GOLDEN_RATIO % 1)
            picks = [
                np.searchsorted(total, marks * total[-1], "right")
                for total in counts.cumsum(axis=1, dtype=float)
            ]
            self._sample_columns = np.array(
                [columns.take(rows, axis=1, mode="clip") for rows in picks]
            )
            self._sample_scale = np.sqrt(self.rows / sampled).astype(dtype)[:, None, None]

        self.member, self.weights, self.damping = (
            np.arange(members),
            start.astype(dtype),
            damping * self.rows,
        )
        self.rss, self.gradient, self.validation_error, activity = self._measure(self.weights)
        self.curvature = self._curvature(slice(None), activity)

    def keep(self, members: Array) -> None:
        """Retire all but these members."""
        for name in self.OWN:
            setattr(self, name, getattr(self, name)[members])

    def step(self, penalties: Array) -> tuple[Array, Array]:
        """Try one step under λ (M, W). Returns who kept it, and the share by which S fell."""
        decay = penalties * self.weights
        downhill = (-decay - self.gradient).astype(self.weights.dtype)
        steps = _solve_each(
            with_diagonal(self.curvature, penalties + self.damping[:, None]), downhill
        )
        trial = self.weights + steps
        rss, gradient, validation_error, activity = self._measure(trial)
        before = self.rss + np.vecdot(decay, self.weights)
        fall = before - rss - np.vecdot(penalties * trial, trial)

        kept = fall > 0
        if kept.any():
            moved = slice(None) if kept.all() else kept
            self.weights[moved], self.rss[moved] = trial[moved], rss[moved]
            self.gradient[moved], self.validation_error[moved] = (
                gradient[moved],
                validation_error[moved],
            )
            self.curvature[moved] = self._curvature(moved, activity)
        # Nielsen's rule: the closer the fall came to the quadratic's promise, the less damping.
        promised = np.vecdot(steps, downhill + self.damping[:, None] * steps)
        easing = np.maximum(0.3, 1 - (2 * np.minimum(fall / promised, 1) - 1) ** 3)
        self.damping = np.maximum(self.damping * np.where(kept, easing, 5.0), 1e-7 * self.rows)
        return kept, fall / before

    def _measure(self, weights: Array) -> tuple[Array, Array, Array, Array]:
        """RSS, Jᵀe and the validation error at `weights`, and the last block's hidden activity."""
        rss, validation_error = np.zeros((2, len(weights)))
        gradient = np.zeros_like(weights)
        length = self._columns.shape[1]
        block_rows = BLOCK_ROWS if self._sample_columns.size else length
        for first in range(0, length, block_rows):
            block = slice(first, first + block_rows)
            activity, errors = self._network.forward(weights, self._columns[:, block])
            errors -= self._targets[:, block]
            if self._validation.size:
                validation_error += np.vecdot(errors * self._validation[..., block], errors).sum(
                    axis=1
                )
            weighted = errors * self._row_weights[..., block]
            rss += np.vecdot(weighted, errors).sum(axis=1)
            gradient += self._network.gradient(weights, self._columns[:, block], activity, weighted)
        return rss, gradient, validation_error, activity

    def _curvature(self, members: Array | slice, activity: Array) -> Array:
        weights, scale = self.weights[members], self._sample_scale[members]
        if not self._sample_columns.size:
            return self._network.curvature(weights, self._columns, activity[members], scale)
        columns = self._sample_columns[members]
        return self._network.curvature(
            weights, columns, self._network.activity(weights, columns), scale
        )


def _solve_each(matrices: Array, right_sides: Array) -> Array:
    """Cholesky solutions, 0 where a matrix is not positive definite. The matrices are overwritten.

    One LAPACK call each is twice as fast as NumPy's stacked LU, and one failure stays its own.
    """
    solutions, solve = right_sides.copy(), get_lapack_funcs("posv", (matrices,))
    for matrix, solution in zip(matrices.mT, solutions):
        if solve(matrix, solution, 1, 1, 1)[2]:  # lower triangle, both in place
            solution[:] = 0
    return solutions
