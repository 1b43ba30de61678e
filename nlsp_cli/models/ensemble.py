"""Members combined by a weighted average or a weighted vote."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.boosting import Stumps
from nlsp_cli.core.stored import stored
from nlsp_cli.models.base import Members, Sample, decide, row_blocks

TYPICAL_HIDDEN = 8  # the numbers that a member holds for each row while it works
Kind = TypeVar("Kind", bound=Members, covariant=True)


@stored("ensemble", "members", say="member_weights", voting="voting")
@dataclass(frozen=True)
class Ensemble(Generic[Kind]):
    members: Kind
    member_weights: Array  # (M,), each member's weight in the average or the vote
    voting: bool = False

    def ballots(self, inputs: Array) -> Array:
        """What each member puts in: its outputs, or a one-hot vote. (N, D) -> (M, N, K)."""
        outputs = self.members.member_outputs(inputs)
        return np.eye(outputs.shape[2])[outputs.argmax(axis=2)] if self.voting else outputs

    def blocks(self, rows: int) -> list[slice]:
        """Slices of the rows that the members can answer together in little memory."""
        return list(row_blocks(rows, TYPICAL_HIDDEN * len(self.member_weights)))

    def outputs(self, inputs: Array) -> Array:
        sums = [self._total(inputs[block]) for block in self.blocks(len(inputs))]
        return np.concatenate(sums) / self.member_weights.sum()

    def _total(self, inputs: Array) -> Array:
        if isinstance(self.members, Stumps):
            return self.members.total(inputs, self.member_weights, self.voting)
        return np.tensordot(self.member_weights, self.ballots(inputs), 1)

    def errors(self, sample: Sample) -> tuple[Array, Array]:
        """The error of each member alone, and of the first 1 … M together. -> (M,), (M,)."""
        alone, together = np.zeros((2, len(self.member_weights)))
        if not len(sample):
            return alone + np.nan, together + np.nan
        member_weights = self.member_weights[:, None, None]
        for block in self.blocks(len(sample)):
            rows = sample[block]
            ballots = self.ballots(rows.inputs)
            running = (member_weights * ballots).cumsum(axis=0) / member_weights.cumsum(axis=0)
            alone += rows.losses(decide(ballots)) @ rows.counts
            together += rows.losses(decide(running)) @ rows.counts
        total = sample.counts.sum()
        return alone / total, together / total
