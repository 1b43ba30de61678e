"""Nonlinear ensemble averaging: a network on the members' outputs (notes, 8.7)."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from nlsp_cli.config.uncertainty import DistributionName
from nlsp_cli.core import Array
from nlsp_cli.core.averaging import trusted_share
from nlsp_cli.core.stored import stored
from nlsp_cli.errors import InputError
from nlsp_cli.models.arguments import checks_arguments
from nlsp_cli.models.base import Fit, Fitted, Members, MembersFit, Model, Sample
from nlsp_cli.models.bayesian import BayesianEnsemble
from nlsp_cli.models.calibration import calibrated, held_out_outputs
from nlsp_cli.models.ensemble import Ensemble
from nlsp_cli.models.fold_ensemble import checked_for_folds, fit_fold_ensemble
from nlsp_cli.models.networks import NetworkEnsemble, spare_rows
from nlsp_cli.models.out_of_fold import Trial, out_of_fold

FOLDS = 3  # every member is trained again for each
# In time, a fold is several stretches. Copies that lacked a whole end of the record would have to
# extrapolate, and the combiner would mend errors that the members themselves do not make.
STRETCHES = 4
ONE_FOLD_ENOUGH = 3_000  # past this many rows, one fold of them is plenty for the combiner
HARDLY_OVERFITTED = 0.7  # the training error, as a share of the out-of-fold error
COMBINER_HIDDEN = 3
MOST_MEMBERS = 200
FEWEST_UNITS = 5  # with fewer rows or groups, no correction could be told from chance


@stored("stacked", "average", "combiner", "share", "least")
@dataclass(frozen=True)
class Stacked:
    """The simple average, plus a share of the correction from networks that see all M outputs."""

    average: Ensemble[Members]
    combiner: Fitted | None = None
    share: float = 0.0
    least: float = -np.inf  # 0 for a target with exact zeros, which no correction may take below it

    def outputs(self, inputs: Array) -> Array:
        if self.combiner is None or not self.share:
            return self.average.outputs(inputs)
        evidence = _mean_and_dissent(opinions_of(self.average, inputs))
        return np.maximum(
            evidence[:, :1] + self.share * self.combiner.outputs(evidence), self.least
        )


@dataclass(frozen=True)
class StackingFit(Fit[Stacked]):
    settings: "Stacking"
    sample: Sample
    members: MembersFit
    held_out: Array | None  # (N, 1), out of fold; NaN for a row that no copy left out
    combiner_rows: int = 0

    def calibrated(self, rng: np.random.Generator, distribution: DistributionName) -> Fitted:
        """The model with a distribution, from its out-of-fold residuals."""
        held_out = self.held_out
        if held_out is None:
            held_out = held_out_outputs(self.settings, self.sample, rng)
        targets = self.sample.encoded
        own = self.model.outputs(self.sample.inputs) - targets
        own_error, held_out_error = np.mean(own**2), np.nanmean((held_out - targets) ** 2)
        if own_error > HARDLY_OVERFITTED * held_out_error:
            # Small members can miss in other places than their copies, so use their own misses.
            held_out = targets + own * np.sqrt(max(held_out_error / own_error, 1))
        return calibrated(self.model, self.sample, held_out, rng, distribution)


@dataclass(frozen=True)
class Stacking(Model):
    """Members of any model, each fitted to its own four fifths of the rows, and a combiner.

    same_rows: the notes' form, in which the combiner learns from the members' outputs on their
        own training rows. By default it learns from copies of the members that left those out.
    """

    member: Model
    members: int = 10
    same_rows: bool = False
    takes_weights: ClassVar[bool] = True

    def fit(self, sample: Sample, rng: np.random.Generator) -> StackingFit:
        sample = self._checked(sample)
        spare = spare_rows(sample, self.members, rng)
        panel = _Panel(self.member, self.members, deepcopy(rng))
        members = panel.fit_without(spare, sample)
        average = Ensemble(members.members, np.ones(self.members))
        if sample.unit_count < FEWEST_UNITS:
            return StackingFit(Stacked(average), members.networks, self, sample, members, None)
        folds, networks = sample.folds(FOLDS * STRETCHES, rng) % FOLDS, members.networks
        rows = np.ones(len(sample), bool)  # that the combiner learns on
        if self.same_rows:
            opinions = opinions_of(average, sample.inputs)
        elif sample.unit_count > ONE_FOLD_ENOUGH:
            rows = folds == 0
            copy = panel.fit(sample[~rows], rng)
            opinions, networks = (
                opinions_of(copy.model, sample.inputs[rows]),
                networks + copy.networks,
            )
            folds = sample[rows].folds(FOLDS, rng)
        else:
            (copies,) = out_of_fold([Trial(panel, sample, folds, (0,))], _held_out_opinions)
            opinions, networks = copies.outputs, networks + copies.networks

        evidence, part = _mean_and_dissent(opinions), sample[rows]
        misses = part.targets - evidence[:, 0]
        to_mend = replace(part, inputs=evidence, targets=misses, allow_negative=True)
        combiner = fit_fold_ensemble(BayesianEnsemble(COMBINER_HIDDEN), to_mend, [folds], rng)
        share = trusted_share(combiner.held_out, misses, part.counts, part.units)
        if share and not self.same_rows:
            share = min(share, _share_for_members(average, combiner.model, sample))
        least, held_out = (
            0.0 if sample.has_exact_zeros else -np.inf,
            np.full((len(sample), 1), np.nan),
        )
        held_out[rows, 0] = np.maximum(evidence[:, 0] + share * combiner.held_out, least)
        return StackingFit(
            Stacked(average, combiner.model, share, least),
            networks + combiner.networks,
            self,
            sample,
            members,
            None if self.same_rows else held_out,
            len(part),
        )

    def _checked(self, sample: Sample) -> Sample:
        if self.members > MOST_MEMBERS:
            raise InputError(
                f"--members {self.members:,}: the limit for stacking is {MOST_MEMBERS}."
            )
        return checked_for_folds(sample, "stacking", fewest=1)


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


def stacked_networks(hidden: int = 8, members: int = 10) -> Stacking:
    return Stacking(NetworkEnsemble(hidden), members)


@checks_arguments
def fit_stacking(
    sample: Sample,
    hidden: int,
    members: int,
    rng: np.random.Generator,
    alpha: float | None = None,
    same_rows: bool = False,
) -> StackingFit:
    """Stack networks of `hidden` units, which stop early unless they have a penalty `alpha`."""
    return Stacking(NetworkEnsemble(hidden, alpha=alpha), members, same_rows).fit(sample, rng)


def opinions_of(ensemble: Ensemble[Members], inputs: Array) -> Array:
    """Each member's prediction. (N, D) -> (N, M)."""
    blocks = ensemble.blocks(len(inputs))
    return np.concatenate([ensemble.ballots(inputs[block])[..., 0].T for block in blocks])


def _share_for_members(average: Ensemble[Members], combiner: Fitted, sample: Sample) -> float:
    """How much of a correction learnt on the copies also helps the members, on their own rows.

    A member can settle on another fit than its copies did, and is then corrected wrongly.
    """
    evidence = _mean_and_dissent(opinions_of(average, sample.inputs))
    corrections, misses = combiner.outputs(evidence)[:, 0], sample.targets - evidence[:, 0]
    return trusted_share(corrections, misses, sample.counts, sample.units)


def _held_out_opinions(fitted: Fitted, held: Sample) -> dict[str, Array]:
    assert isinstance(fitted, Ensemble)
    return {"outputs": opinions_of(fitted, held.inputs)}


def _mean_and_dissent(opinions: Array) -> Array:
    """The members' mean, and how far each is from it. (N, M) -> (N, M + 1).

    As they stand, the opinions are so alike that a network would hardly see their differences.
    """
    mean = opinions.mean(axis=1, keepdims=True)
    return np.hstack([mean, opinions - mean])
