"""Nonlinear ensemble averaging: a network on the members' outputs (notes, 8.7)."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.averaging import trusted_share
from nlsp_cli.core.stored import stored
from nlsp_cli.errors import InputError
from nlsp_cli.models.arguments import checks_arguments
from nlsp_cli.models.base import Fit, Fitted, Members, MembersFit, Model, Sample
from nlsp_cli.models.bayesian import BayesianEnsemble
from nlsp_cli.models.calibration import HeldOut
from nlsp_cli.models.ensemble import Ensemble
from nlsp_cli.models.fold_ensemble import checked_for_folds, fit_fold_ensemble
from nlsp_cli.models.networks import NetworkEnsemble, spare_rows
from nlsp_cli.models.out_of_fold import Trial, out_of_fold

__all__ = ["Stacking", "fit_stacking"]

FOLDS = 3  # few, as every member is trained again for each
COMBINER_HIDDEN = 3
MOST_MEMBERS = 200  # a limit: each is an input of the combiner
FEWEST_UNITS = 5  # a limit: with fewer rows or groups, no correction could be told from chance


@stored("stacked", "average", "combiner", "share")
@dataclass(frozen=True)
class Stacked:
    """The simple average, plus a share of the correction from networks that see all M outputs."""

    average: Ensemble[Members]
    combiner: Fitted | None = None
    share: float = 0.0

    def outputs(self, inputs: Array) -> Array:
        if self.combiner is None or not self.share:
            return self.average.outputs(inputs)
        features = _mean_and_deviations(opinions_of(self.average, inputs))
        return features[:, :1] + self.share * self.combiner.outputs(features)


@dataclass(frozen=True)
class StackingFit(Fit[Stacked]):
    settings: "Stacking"
    members: MembersFit
    combiner_rows: int = 0
    held_out: HeldOut | None = None  # where the members' copies have given it

    def held_out_outputs(self, rng: np.random.Generator) -> HeldOut | None:
        return self.held_out


@dataclass(frozen=True)
class Stacking(Model):
    """Members that are each fitted to their own four fifths of the rows, and a combiner.

    member, members: any model of values, and how many of it.
    same_rows: the notes' form, in which the combiner learns from the members' outputs on their
        own training rows. By default it learns from copies of the members that left those out.
    """

    member: Model
    members: int = 10
    same_rows: bool = False
    takes_weights: ClassVar[bool] = True

    @checks_arguments
    def fit(self, sample: Sample, rng: np.random.Generator) -> StackingFit:
        if self.members > MOST_MEMBERS:
            raise InputError(
                f"--members {self.members:,}: the limit for stacking is {MOST_MEMBERS}."
            )
        sample = checked_for_folds(sample, "stacking", fewest=1)
        spare = spare_rows(sample, self.members, rng)
        panel = _Panel(self.member, self.members, deepcopy(rng))
        fit = panel.fit_without(spare, sample)
        average, networks = Ensemble(fit.members, np.ones(self.members)), fit.networks
        if sample.unit_count < FEWEST_UNITS:
            return StackingFit(Stacked(average), networks, self, fit)

        folds = sample.folds(FOLDS, rng)
        features = own = _mean_and_deviations(opinions_of(average, sample.inputs))
        if not self.same_rows:
            (copies,) = out_of_fold([Trial(panel, sample, folds, (0,))], _held_out_opinions)
            features, networks = _mean_and_deviations(copies.outputs), networks + copies.networks
        misses = sample.targets - features[:, 0]
        to_mend = replace(sample, inputs=features, targets=misses)
        combiner = fit_fold_ensemble(BayesianEnsemble(COMBINER_HIDDEN), to_mend, [folds], rng)

        share = trusted_share(combiner.held_out, misses, sample.counts, sample.units)
        held_out = None
        if not self.same_rows:
            # A member can settle on another fit than its copies did, and is then corrected wrongly.
            corrections, misses = combiner.model.outputs(own)[:, 0], sample.targets - own[:, 0]
            share = min(share, trusted_share(corrections, misses, sample.counts, sample.units))
            held_out = HeldOut(features[:, :1] + share * combiner.held_out[:, None])
        model = Stacked(average, combiner.model, share)
        return StackingFit(model, networks + combiner.networks, self, fit, len(sample), held_out)


def stacked_networks(
    hidden: int = NetworkEnsemble.hidden, members: int = Stacking.members
) -> Stacking:
    return Stacking(NetworkEnsemble(hidden), members)


def fit_stacking(
    sample: Sample,
    hidden: int,
    members: int,
    rng: np.random.Generator,
    alpha: float | None = None,
    same_rows: bool = Stacking.same_rows,
) -> StackingFit:
    """`Stacking` of networks with `hidden` units, which stop early or have a penalty `alpha`."""
    return Stacking(NetworkEnsemble(hidden, alpha=alpha), members, same_rows).fit(sample, rng)


@dataclass(frozen=True)
class _Panel(Model):
    """The members. Every fit has the same random starts, so a member's copies resemble it."""

    member: Model
    members: int
    starts: np.random.Generator
    takes_weights: ClassVar[bool] = True

    def fit(self, sample: Sample, rng: np.random.Generator) -> Fit[Ensemble[Members]]:
        fit = self.fit_without(spare_rows(sample, self.members, rng), sample)
        return Fit(Ensemble(fit.members, np.ones(self.members)), fit.networks)

    def fit_without(self, spare: Array, sample: Sample) -> MembersFit:
        stopping = spare if self.member.stops_early else None
        return self.member.fit_members(sample, ~spare, deepcopy(self.starts), stopping)


def opinions_of(ensemble: Ensemble[Members], inputs: Array) -> Array:
    """Each member's prediction. (N, D) -> (N, M)."""
    blocks = ensemble.blocks(len(inputs))
    return np.concatenate([ensemble.ballots(inputs[block])[..., 0].T for block in blocks])


def _held_out_opinions(fitted: Fitted, held: Sample) -> dict[str, Array]:
    assert isinstance(fitted, Ensemble)
    return {"outputs": opinions_of(fitted, held.inputs)}


def _mean_and_deviations(opinions: Array) -> Array:
    """The members' mean, and how far each is from it. (N, M) -> (N, M + 1).

    As they stand, the opinions are so alike that a network would hardly see their differences.
    """
    mean = opinions.mean(axis=1, keepdims=True)
    return np.hstack([mean, opinions - mean])
