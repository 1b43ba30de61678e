"""Levenberg-Marquardt steps for a whole stack of networks at once.

Each member minimises S = Σ r_n d_n + Σ λ(w - a)², the deviances d with its own row weights r, and
an anchor a that is 0 but for the slopes of a linear part. Its steps are

    Δw = -(JᵀJ + diag λ + μI)⁻¹ (Jᵀe + λ(w - a))

and are kept only if S falls. JᵀJ weighs each row by its Fisher information. The damping μ shrinks
after a kept step and grows after a refused one.

JᵀJ only shapes the step, while the gradient and the test of each step use every row. So it can
come from a sample of the rows, and the step can be solved roughly, and no minimum moves.
"""

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.networks.conjugate import conjugate_gradients
from nlsp_cli.core.networks.curvature import Curvature, InWeights
from nlsp_cli.core.networks.likelihoods import even_marks
from nlsp_cli.core.networks.problem import BLOCK_ROWS, Problem, Rows

MOST_EASING, SETBACK = 0.3, 5.0  # μ's factor after the best of kept steps, and after a refused one
LEAST_DAMPING = 1e-7  # for each row; less is lost in single precision
GUIDED_ROUNDS = 3  # of conjugate gradients in a step


class Stack:
    """The members that are still training; arrays of their own have them along the first axis."""

    OWN = ("member", "weights", "damping", "rows", "deviance", "gradient", "validation_error")

    def __init__(
        self,
        problem: Problem,
        start: Array,
        row_weights: Array | None,
        validation: Array | None,
        damping: float,
        anchor: Array | float,
    ) -> None:
        """Shapes as in `training.train`; `damping` is the first μ for each row."""
        self.problem, dtype, members = problem, problem.columns.dtype, len(start)
        shape = (members, problem.rows)
        self._counts = np.ones(shape, dtype) if row_weights is None else row_weights.astype(dtype)
        self.rows = np.maximum(self._counts.sum(axis=1, dtype=float), 1e-30)
        self._validation = np.zeros((members, 0), dtype)
        if validation is not None:
            shares = validation / np.maximum(validation.sum(axis=1, keepdims=True), 1e-30)
            self._validation = shares.astype(dtype)
        self._sample = self._sample_rows(alike=row_weights is None)
        self._curvature: Curvature | None = None  # at the present weights, if it was asked for
        self._guide, self._guide_age = np.empty((members, 0)), problem.guide_steps
        self.member, self.weights = np.arange(members), start.astype(dtype)
        self._anchor = np.broadcast_to(anchor, start.shape).astype(dtype)
        self.damping = damping * self.rows
        self.deviance, self.gradient, self.validation_error = self.measure(self.weights)

    def keep(self, members: Array) -> None:
        """Retire all but these members."""
        for name in (*self.OWN, "_counts", "_validation", "_guide", "_anchor"):
            setattr(self, name, getattr(self, name)[members])
        self._sample = Rows(*(part[members] if part.ndim == 3 else part for part in self._sample))
        formed = self._curvature
        self._curvature = formed[members] if isinstance(formed, InWeights) else None

    def curvature(self) -> Curvature:
        """JᵀJ at the present weights."""
        if self._curvature is None:
            rows = self._sample.thinned(self.problem.guide_rows)
            self._curvature = self.problem.curvature(self.weights, rows)
        return self._curvature

    def step(self, penalties: Array) -> tuple[Array, Array]:
        """Try one step under λ (M, W). Returns who kept it, and the share by which S fell.

        For a refused step, that is the share that it promised.
        """
        away = self.weights - self._anchor
        decay = penalties * away
        downhill = (-decay - self.gradient).astype(self.weights.dtype)
        steps = self._solve(penalties, downhill)
        trial = self.weights + steps
        deviance, gradient, validation_error = self.measure(trial)
        before = self.deviance + np.vecdot(decay, away)
        fall = before - deviance - np.vecdot(penalties, (away + steps) ** 2)
        kept = fall > 0

        self._curvature = None
        moved = slice(None) if kept.all() else kept
        self.weights[moved], self.deviance[moved] = trial[moved], deviance[moved]
        self.gradient[moved] = gradient[moved]
        self.validation_error[moved] = validation_error[moved]
        # Nielsen's rule: the closer the fall came to the quadratic's promise, the less damping.
        promised = np.vecdot(steps, downhill + self.damping[:, None] * steps)
        easing = np.maximum(MOST_EASING, 1 - (2 * np.minimum(fall / promised, 1) - 1) ** 3)
        self.damping *= np.where(kept, easing, SETBACK)
        self.damping = np.maximum(self.damping, LEAST_DAMPING * self.rows)
        return kept, np.where(kept, fall, promised) / before

    def measure(self, weights: Array) -> tuple[Array, Array, Array]:
        """The deviance, Jᵀe and the mean validation deviance at `weights`."""
        problem, network = self.problem, self.problem.architecture
        deviance, validation_error = np.zeros((2, len(weights)))
        gradient = np.zeros_like(weights)
        for first in range(0, problem.rows, BLOCK_ROWS):
            block = slice(first, first + BLOCK_ROWS)
            columns, counts = problem.columns[:, block], self._counts[:, block]
            activity, outputs = network.forward(weights, columns)
            deviances, errors = problem.likelihood.measure(outputs, problem.observed[:, block])
            deviance += np.vecdot(deviances, counts)
            if self._validation.size:
                validation_error += np.vecdot(deviances, self._validation[:, block])
            errors *= counts[:, None]
            gradient += network.gradient(weights, columns, activity, errors)
        return deviance, gradient, validation_error

    def _solve(self, penalties: Array, downhill: Array) -> Array:
        damping = self.damping[:, None]
        if not self.problem.guided:
            return self.curvature().solve(penalties + damping, downhill)
        if self._curvature is not None or self._guide_age == self.problem.guide_steps:
            self._guide, self._guide_age = self.curvature().covariance(penalties + damping).roots, 0
        self._guide_age += 1
        jacobian = self.problem.jacobian(self.weights, self._sample)
        return conjugate_gradients(
            jacobian, penalties + damping, downhill, self._guide, GUIDED_ROUNDS
        )

    def _sample_rows(self, alike: bool) -> Rows:
        """The rows that shape each member's steps."""
        problem, count = self.problem, self.problem.step_rows
        if alike:
            every_row = Rows(
                problem.columns, problem.observed, np.ones_like(self._counts[:, None, :1])
            )
            return every_row.thinned(count)
        if count == problem.rows:
            return Rows(problem.columns, problem.observed, np.sqrt(self._counts[:, None]))
        # Rows are drawn in proportion to their weights, and then count alike.
        marks = np.sort(even_marks(count))
        picks = [
            np.searchsorted(total, marks * total[-1], "right")
            for total in self._counts.cumsum(axis=1, dtype=float)
        ]
        columns, observed = (
            np.array([values.take(rows, axis=1, mode="clip") for rows in picks])
            for values in (problem.columns, problem.observed)
        )
        scale = np.sqrt(self.rows / count).astype(columns.dtype)
        return Rows(columns, observed, scale[:, None, None])
