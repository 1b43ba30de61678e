"""The rows and likelihood that networks train on, and the cheapest way to their JᵀJ."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.networks.architecture import Architecture, Jacobian
from nlsp_cli.core.networks.curvature import Curvature, InRows, InWeights
from nlsp_cli.core.networks.likelihoods import Likelihood, even_marks

# These are tuned for speed, and move no minimum.
BLOCK_ROWS = 8192
COSTLY_PRODUCTS = 2e6  # past this many in JᵀJ, a step by conjugate gradients is the faster
GUIDE_ROWS = 2.0  # for each weight: enough for a matrix that only guides conjugate gradients
FEWEST_SAMPLED = 400
GUIDE_STEPS, WIDE_GUIDE_STEPS, WIDE = 6, 9, 500  # past so many weights, a guide is dearer still


class Rows(NamedTuple):
    """Some of the rows: the same for all members, or with members along a first axis."""

    columns: Array  # (D + 1, P)
    observed: Array  # (T, P)
    scale: Array  # (M, 1, P) or (M, 1, 1), the root of how many times each row counts

    def thinned(self, count: int) -> "Rows":
        """About `count` of them, evenly spread, that stand for all."""
        total = self.columns.shape[-1]
        if total <= count:
            return self
        picks = (np.sort(even_marks(count)) * total).astype(int)
        columns, observed, scale = (part.take(picks, axis=-1, mode="clip") for part in self)
        return Rows(columns, observed, scale * (total / count) ** 0.5)


@dataclass(frozen=True)
class Problem:
    architecture: Architecture
    likelihood: Likelihood
    columns: Array  # (D + 1, N)
    observed: Array  # (T, N), as the likelihood describes
    each_input: bool = False  # whether each input's weights have a penalty of their own

    @cached_property
    def groups(self) -> Array:
        return self.architecture.groups(self.each_input)

    @cached_property
    def rows(self) -> int:
        return int(self.columns.shape[1])

    @cached_property
    def rows_wanted(self) -> int:
        """How many rows give JᵀJ well enough to step by."""
        size = self.architecture.size
        return max(FEWEST_SAMPLED, min(10 * size, 1000 + 2 * size))

    @cached_property
    def step_rows(self) -> int:
        """How many rows shape a step."""
        return min(self.rows, self.rows_wanted)

    @cached_property
    def guide_rows(self) -> int:
        """How many of those JᵀJ is formed from."""
        wanted = max(FEWEST_SAMPLED, int(GUIDE_ROWS * self.architecture.size / self.roots_each))
        return min(wanted, self.step_rows) if self.guided else self.step_rows

    @cached_property
    def roots_each(self) -> int:
        """How many rows of J each row of the table gives."""
        return min(self.architecture.outputs, -(-self.rows_wanted // self.step_rows))

    @cached_property
    def in_rows(self) -> bool:
        """Whether N × N matrices in double precision cost less than W × W in single."""
        size = self.architecture.size
        return not self.each_input and self.rows * self.roots_each < min(0.8 * size, size - 50)

    @cached_property
    def guided(self) -> bool:
        """Whether steps come from conjugate gradients, which a rough and rare JᵀJ guides."""
        products = self.step_rows * self.roots_each * self.architecture.size**2
        return not self.in_rows and products > COSTLY_PRODUCTS

    @cached_property
    def guide_steps(self) -> int:
        """How many steps pass before a costly JᵀJ is formed again."""
        return WIDE_GUIDE_STEPS if self.guided and self.architecture.size > WIDE else GUIDE_STEPS

    def jacobian(self, weights: Array, rows: Rows) -> Jacobian:
        """J at these rows, each times its scale and the roots of its information."""
        columns = rows.columns
        activity, outputs = self.architecture.forward(weights, columns)
        roots = self.likelihood.information_roots(outputs, rows.observed, self.roots_each)
        directions = roots[0] * rows.scale
        if len(roots) > 1:
            directions = np.concatenate([root * rows.scale for root in roots], axis=2)
            columns, activity = np.tile(columns, len(roots)), np.tile(activity, len(roots))
        return Jacobian.of(self.architecture, weights, columns, activity, directions)

    def curvature(self, weights: Array, rows: Rows) -> Curvature:
        """JᵀJ over these rows. If it is held in the rows, they must be all of them."""
        jacobian = self.jacobian(weights, rows)
        if self.in_rows:
            return InRows(jacobian, self._input_products)
        return InWeights.of(jacobian)

    @cached_property
    def _input_products(self) -> Array:
        inputs = np.tile(self.columns[:-1].astype(float), self.roots_each)
        return inputs.T @ inputs
