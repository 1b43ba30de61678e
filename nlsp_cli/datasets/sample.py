"""Rows to fit or score."""

from dataclasses import dataclass, replace

import numpy as np

from nlsp_cli.core import Array, splits


@dataclass(frozen=True)
class Sample:
    """Rows to fit or score, in the user's units."""

    inputs: Array  # (N, D)
    targets: Array  # (N,): values, or class numbers from 0
    classes: int = 0  # 0 for regression
    ordered: bool = False  # in time
    allow_negative: bool = False

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: Array | slice) -> "Sample":
        return replace(self, inputs=self.inputs[rows], targets=self.targets[rows])

    @property
    def encoded(self) -> Array:
        """The targets as (N, K): one column of values, or one-hot classes."""
        return np.eye(self.classes)[self.targets] if self.classes else self.targets[:, None]

    @property
    def floor(self) -> float:
        """The least prediction that makes sense: 0 for a target that nears it and never passes.

        One that stays well above 0, as a summer's temperatures do, shows no sign of a bound.
        """
        bounded = (
            not (self.classes or self.allow_negative)
            and 0 <= self.targets.min() <= self.targets.std()
        )
        return 0.0 if bounded else -np.inf

    def folds(self, count: int, rng: np.random.Generator) -> Array:
        """Each row's fold: contiguous in time, or else random and stratified by class."""
        count = min(count, len(self))
        if self.ordered:
            return splits.contiguous_folds(len(self), count)
        return splits.shuffled_folds(self._strata, count, rng)

    def hold_out(self, fraction: float, rng: np.random.Generator) -> Array:
        """A mask of rows to set aside: the last in time, or else random and stratified."""
        if self.ordered:
            return splits.last_rows(len(self), fraction)
        return splits.random_rows(self._strata, fraction, rng)

    def losses(self, predictions: Array) -> Array:
        """Squared errors, or 1 for each wrong class. (…, N) -> (…, N)."""
        if self.classes:
            return (predictions != self.targets).astype(float)
        return (predictions - self.targets) ** 2

    @property
    def _strata(self) -> Array:
        return self.targets if self.classes else np.zeros(len(self), int)
