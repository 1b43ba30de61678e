"""Nonlinear ensemble averaging: a network on the members' outputs (notes, 8.7)."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.errors import InputError
from nlsp_cli.models.base import Fit, Sample
from nlsp_cli.models.ensemble import Committee
from nlsp_cli.models.networks import NetworkFit, Networks, fit_ensemble

COMBINER_HIDDEN = 4
COMBINER_STARTS = 10
COMBINER_SHARE = 0.3
MOST_MEMBERS = 200


@dataclass(frozen=True)
class Stacked:
    """The simple average, plus a correction from networks that see all M outputs.

    They stop early, so where there is nothing to correct the correction stays small.
    """

    average: Committee[Networks]
    combiner: Committee[Networks]

    def outputs(self, inputs: Array) -> Array:
        opinions = opinions_of(self.average, inputs)
        corrected = opinions.mean(axis=1, keepdims=True) + self.combiner.outputs(opinions)
        return np.maximum(corrected, self.average.members.floor)


@dataclass(frozen=True)
class StackingFit(Fit[Stacked]):
    members: NetworkFit
    combiner_rows: int


def fit_stacking(
    sample: Sample,
    hidden: int,
    members: int,
    rng: np.random.Generator,
    alpha: float | None = None,
    same_rows: bool = False,
) -> StackingFit:
    """The combiner learns on rows kept from the members, or with `same_rows` on theirs."""
    if members > MOST_MEMBERS:
        raise InputError(f"--members {members:,}: the limit for stacking is {MOST_MEMBERS}.")
    held = sample.hold_out(COMBINER_SHARE, rng)
    for_members, for_combiner = (sample, sample) if same_rows else (sample[~held], sample[held])
    ensemble = fit_ensemble(for_members, hidden, members, rng, alpha)
    opinions = opinions_of(ensemble.model, for_combiner.inputs)
    misses = Sample(opinions, for_combiner.targets - opinions.mean(axis=1), allow_negative=True)
    combiner = fit_ensemble(misses, COMBINER_HIDDEN, COMBINER_STARTS, rng)
    model = Stacked(ensemble.model, combiner.model)
    return StackingFit(model, members + COMBINER_STARTS, ensemble, len(for_combiner))


def opinions_of(committee: Committee[Networks], inputs: Array) -> Array:
    """(N, D) -> (N, M)."""
    blocks = committee.blocks(len(inputs))
    return np.concatenate([committee.ballots(inputs[block])[..., 0].T for block in blocks])
