"""An ensemble whose members each leave out a fold, so that one fit also cross-validates it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.errors import InputError
from nlsp_cli.models.base import Fit, Members, Model, Sample, SomeFitted
from nlsp_cli.models.calibration import HeldOut
from nlsp_cli.models.ensemble import Ensemble
from nlsp_cli.models.networks import member_rows


@dataclass(frozen=True)
class OutOfFoldFit(Fit[SomeFitted]):
    """A fit of values that has cross-validated itself on the way."""

    held_out: Array  # (N,), each training row's prediction by what was fitted without it

    def held_out_outputs(self, rng: np.random.Generator) -> HeldOut:
        return HeldOut(self.held_out[:, None])


def fit_fold_ensemble(
    member: Model, sample: Sample, dealings: Sequence[Array], rng: np.random.Generator
) -> OutOfFoldFit[Ensemble[Members]]:
    """One member for each fold of each dealing (N,) of the rows into folds."""
    tasks = [(folds, fold) for folds in dealings for fold in range(folds.max() + 1)]
    left_out = member_rows(len(tasks), len(sample), bool)
    for mask, (folds, fold) in zip(left_out, tasks):
        mask[:] = folds == fold
    fit = member.fit_members(sample, ~left_out, rng)
    ensemble = Ensemble(fit.members, np.ones(len(tasks)))
    sums = [
        (ensemble.ballots(sample.inputs[block])[..., 0] * left_out[:, block]).sum(axis=0)
        for block in ensemble.blocks(len(sample))
    ]
    return OutOfFoldFit(ensemble, fit.networks, np.concatenate(sums) / len(dealings))


def checked_for_folds(sample: Sample, name: str, fewest: int) -> Sample:
    """The checked rows of a regression, with at least `fewest` rows or groups to deal out."""
    if sample.classes:
        raise InputError(f"sample holds classes, and {name} is for regression.")
    sample = sample.checked()
    if sample.unit_count < fewest:
        raise InputError(
            f"There are too few training rows, or groups of rows, for {name}: it needs {fewest}, "
            f"and has {sample.unit_count}."
        )
    return sample
