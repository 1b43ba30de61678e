"""The predictors now in a model, with the inverse of their Gram matrix kept up to date."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import dger

from nlsp_cli.core import Array

# A column with less than this share of its length² outside the active ones adds nothing.
COLLINEAR = 1e-10


class ActiveSet:
    """Columns A of a Gram matrix G = XᵀX, which is only ever asked for one row at a time.

    Adding or dropping a column changes (G_AA)⁻¹ by rank one, at a cost of k² for k columns.
    """

    def __init__(self, gram_row: Callable[[int], Array], columns: int, capacity: int) -> None:
        self.size = 0
        self._gram_row = gram_row
        self._members = np.zeros(capacity, int)
        self._rows = np.empty((capacity, columns))
        self._inverse = np.zeros((capacity, capacity))

    @property
    def members(self) -> Array:
        return self._members[: self.size]

    @property
    def rows(self) -> Array:
        """G_A·, (k, D)."""
        return self._rows[: self.size]

    @property
    def inverse(self) -> Array:
        """(G_AA)⁻¹, (k, k)."""
        return self._inverse[: self.size, : self.size]

    def add(self, column: int) -> bool:
        """Add a column as the last member, unless the members already span it."""
        size = self.size
        if size == len(self._members):
            return False
        row = self._gram_row(column)
        overlap = row[self.members]
        regression = self.inverse @ overlap
        remainder = row[column] - overlap @ regression
        if remainder < 1e-4 * row[column]:
            # So near the span, rounding in the inverse could pass for a new direction.
            regression += self.inverse @ (overlap - self.rows[:, self.members] @ regression)
            remainder = row[column] - overlap @ regression
        if remainder <= COLLINEAR * row[column]:
            return False
        change = np.zeros(len(self._members))
        change[:size], change[size] = regression, -1.0
        self._members[size], self._rows[size] = column, row
        self.size += 1
        self._update(change, 1 / remainder)
        return True

    def drop(self, place: int) -> None:
        """Drop the member at `place`; the last member moves there."""
        inverse, last = self._inverse, self.size - 1
        self._update(inverse[place].copy(), -1 / inverse[place, place])
        inverse[place] = inverse[last]
        inverse[:, place] = inverse[:, last]
        inverse[last] = inverse[:, last] = 0
        self._members[place], self._rows[place] = self._members[last], self._rows[last]
        self.size = last

    def refresh(self) -> None:
        """Invert afresh, to shed the rounding that updates have gathered."""
        self.inverse[:] = np.linalg.inv(self.rows[:, self.members])

    def _update(self, vector: Array, factor: float) -> None:
        dger(factor, vector, vector[: self.size], a=self._inverse[: self.size].T, overwrite_a=True)


def gram_rows(inputs: Array) -> Callable[[int], Array]:
    """Rows of XᵀX: formed at once for a tall X, and as they are asked for when X is wide."""
    if len(inputs) >= inputs.shape[1]:
        return (inputs.T @ inputs).__getitem__
    return lambda column: inputs[:, column] @ inputs
