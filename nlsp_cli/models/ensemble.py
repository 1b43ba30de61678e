"""Members combined by a weighted average or a weighted vote."""

from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.models.base import Sample, decide, row_blocks


class Members(Protocol):
    def member_outputs(self, inputs: Array) -> Array:
        """(N, D) -> (M, N, K)."""


Kind = TypeVar("Kind", bound=Members, covariant=True)


@dataclass(frozen=True)
class Committee(Generic[Kind]):
    members: Kind
    say: Array  # (M,), each member's weight
    voting: bool = False

    def ballots(self, inputs: Array) -> Array:
        """What each member puts in: its outputs, or a one-hot vote. (N, D) -> (M, N, K)."""
        outputs = self.members.member_outputs(inputs)
        return np.eye(outputs.shape[2])[outputs.argmax(axis=2)] if self.voting else outputs

    def blocks(self, rows: int) -> list[slice]:
        return list(row_blocks(rows, 8 * len(self.say)))

    def outputs(self, inputs: Array) -> Array:
        sums = [
            np.tensordot(self.say, self.ballots(inputs[b]), 1) for b in self.blocks(len(inputs))
        ]
        return np.concatenate(sums) / self.say.sum()

    def errors(self, sample: Sample) -> tuple[Array, Array]:
        """The error of each member alone, and of the first 1 … M together. -> (M,), (M,)."""
        alone, together = np.zeros((2, len(self.say)))
        if not len(sample):
            return alone + np.nan, together + np.nan
        say = self.say[:, None, None]
        for block in self.blocks(len(sample)):
            rows = sample[block]
            ballots = self.ballots(rows.inputs)
            running = np.cumsum(say * ballots, axis=0) / np.cumsum(say, axis=0)
            alone += rows.losses(decide(ballots)).sum(axis=1)
            together += rows.losses(decide(running)).sum(axis=1)
        return alone / len(sample), together / len(sample)
