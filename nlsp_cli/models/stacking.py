"""Nonlinear ensemble averaging: a network on the members' outputs (notes, 8.7)."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.stored import stored
from nlsp_cli.errors import InputError
from nlsp_cli.models.base import Fit, Model, Sample
from nlsp_cli.models.ensemble import Ensemble
from nlsp_cli.models.networks import NetworkFit, Networks, fit_ensemble

COMBINER_HIDDEN = 4
COMBINER_STARTS = 10
COMBINER_SHARE = 0.3
MOST_MEMBERS = 200


@stored("stacked", "average", "combiner")
@dataclass(frozen=True)
class Stacked:
    """The simple average, plus a correction from networks that see all M outputs.

    They stop early, so where there is nothing to correct the correction stays small.
    """

    average: Ensemble[Networks]
    combiner: Ensemble[Networks]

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
    sample = sample.checked()
    held = sample.hold_out(COMBINER_SHARE, rng)
    for_members, for_combiner = (sample, sample) if same_rows else (sample[~held], sample[held])
    ensemble = fit_ensemble(for_members, hidden, members, rng, alpha)
    opinions = opinions_of(ensemble.model, for_combiner.inputs)
    misses = Sample(opinions, for_combiner.targets - opinions.mean(axis=1), allow_negative=True)
    combiner = fit_ensemble(misses, COMBINER_HIDDEN, COMBINER_STARTS, rng)
    model = Stacked(ensemble.model, combiner.model)
    return StackingFit(model, members + COMBINER_STARTS, ensemble, len(for_combiner))


@dataclass(frozen=True)
class Stacking(Model):
    """The settings of `fit_stacking`."""

    hidden: int = 8
    members: int = 10

    def fit(self, sample: Sample, rng: np.random.Generator) -> StackingFit:
        return fit_stacking(sample, self.hidden, self.members, rng)


def opinions_of(committee: Ensemble[Networks], inputs: Array) -> Array:
    """(N, D) -> (N, M)."""
    blocks = committee.blocks(len(inputs))
    return np.concatenate([committee.ballots(inputs[block])[..., 0].T for block in blocks])
