"""An ensemble's error against its size, without the luck of the order of its members."""

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.models.base import Members, decide
from nlsp_cli.models.ensemble import Ensemble

MOST_NUMBERS = 1_500_000  # ballots times orders: about a fiftieth of a second of work


def errors_by_size(
    ensemble: Ensemble[Members], sample: Sample, scoring: Array | None = None
) -> Array:
    """The error of m = 1 … M members with an equal say, averaged over choices of them. -> (M,).

    scoring (M, N): a mask of the members that may predict each row; by default all.

    Each member comes first in turn, as far as the size of the table allows. A few members can
    score only some rows, so what is averaged is how much more each loses than with all members.
    """
    members = len(ensemble.member_weights)
    if not len(sample):
        return np.full(members, np.nan)
    if scoring is None and not sample.classes:
        return _over_all_choices(ensemble, sample)
    orders = int(np.clip(MOST_NUMBERS // (members * sample.encoded.size), 1, members))
    excess, scored = np.zeros((2, members))
    total = 0.0
    for block in ensemble.blocks(len(sample)):
        rows = sample[block]
        mask = np.ones((members, len(rows)), bool) if scoring is None else scoring[:, block]
        ballots = ensemble.ballots(rows.inputs) * mask[..., None]
        for first in np.arange(orders) * members // orders:
            voters = np.roll(mask, -first, axis=0).cumsum(axis=0)
            sums = np.roll(ballots, -first, axis=0).cumsum(axis=0)
            losses = rows.losses(decide(sums / np.maximum(voters, 1)[..., None]))
            excess += np.einsum("mn,mn->m", losses - losses[-1], voters > 0)
            scored += np.count_nonzero(voters, axis=1)
            total += losses[-1] @ (voters[-1] > 0)
    scored[scored == 0] = np.nan
    return total / scored[-1] + excess / scored


def _over_all_choices(ensemble: Ensemble[Members], sample: Sample) -> Array:
    """E(m) = E(M) + (E(1) - E(M))·(M - m) / (m (M - 1)), the variance of a mean of m out of M."""
    alone, together = ensemble.errors(sample)
    members, sizes = len(alone), np.arange(1, len(alone) + 1)
    share = (members - sizes) / (sizes * max(members - 1, 1))
    return together[-1] + (alone.mean() - together[-1]) * share
