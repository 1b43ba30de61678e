"""Averages of networks from random starts, stopped early or under a fixed penalty."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.training import Trained
from nlsp_cli.errors import InputError
from nlsp_cli.models.arguments import checks_arguments
from nlsp_cli.models.base import MembersFit, Model, Sample
from nlsp_cli.models.networks.trainer import LIGHT_PENALTY, NetworkFit, Networks, Trainer

__all__ = ["NetworkEnsemble", "fit_ensemble"]

MOST_MEMBER_ROWS = 500_000_000  # a limit on memory
STOPPING_SHARE = 0.2  # of the rows, set aside to stop on


@dataclass(frozen=True)
class NetworkMembersFit(MembersFit):
    trained: Trained


def member_rows(members: int, rows: int, dtype: type) -> Array:
    """An empty (M, N) table of row weights or masks."""
    if members * rows > MOST_MEMBER_ROWS:
        raise InputError(
            f"--members {members:,} on {rows:,} rows is past the limit of {MOST_MEMBER_ROWS:,} "
            f"members × rows. Use --members {MOST_MEMBER_ROWS // rows:,} or less."
        )
    return np.zeros((members, rows), dtype)


def spare_rows(sample: Sample, members: int, rng: np.random.Generator) -> Array:
    """Masks of the rows that each member does not train on. -> (M, N)."""
    spare = member_rows(members, len(sample), bool)
    for mask in spare:
        mask[:] = sample.scattered_hold_out(STOPPING_SHARE, rng)
    return spare


@dataclass(frozen=True)
class NetworkEnsemble(Model):
    """Networks from random starts, averaged. As a member of another ensemble, it is one network.

    hidden, members: the units in each network, and how many networks.
    alpha: a fixed penalty, for the notes' plain networks, trained until they converge. Without
        one, each has a linear part, and stops early on its own random fifth of the rows, taken in
        stretches if they are ordered.
    """

    hidden: int = 8
    members: int = 10
    alpha: float | None = None
    takes_weights: ClassVar[bool] = True

    @checks_arguments
    def fit(self, sample: Sample, rng: np.random.Generator) -> NetworkFit:
        sample = sample.checked()
        trainer = Trainer(sample, self.hidden, self.linear)
        if self.alpha is not None:
            tolerance = None if self.alpha else 1e-4
            return trainer.fit(
                self.members, rng, penalty=self.alpha, tolerance=tolerance, steep=True
            )
        validation = spare_rows(sample, self.members, rng)
        return trainer.fit(self.members, rng, row_weights=~validation, validation=validation)

    @property
    def linear(self) -> bool:
        """Whether the networks have a linear part."""
        return self.alpha is None

    @property
    def stops_early(self) -> bool:
        return self.alpha is None

    def fit_members(
        self, sample: Sample, counts: Array, rng: np.random.Generator, stopping: Array | None = None
    ) -> NetworkMembersFit:
        fit = Trainer(sample, self.hidden, self.linear).fit(
            len(counts), rng, row_weights=counts, penalty=self._penalty, validation=stopping
        )
        return NetworkMembersFit(fit.model.members, fit.networks, fit.trained)

    def reweighted(self, sample: Sample) -> Callable[[Array, np.random.Generator], NetworkFit]:
        trainer = Trainer(sample, self.hidden, self.linear)
        return lambda counts, rng: trainer.fit(
            1, rng, row_weights=counts[None], penalty=self._penalty
        )

    def join(self, fitted: Sequence[Any]) -> Networks:
        weights = np.concatenate([ensemble.members.weights for ensemble in fitted])
        return replace(fitted[0].members, weights=weights)

    @property
    def _penalty(self) -> float:
        return LIGHT_PENALTY if self.alpha is None else self.alpha


def fit_ensemble(
    sample: Sample, hidden: int, members: int, rng: np.random.Generator, alpha: float | None = None
) -> NetworkFit:
    """Fit a `NetworkEnsemble` with these settings."""
    return NetworkEnsemble(hidden, members, alpha).fit(sample, rng)
