"""Bootstrap ensembles, with honest out-of-bag errors and prediction intervals (notes, 8.7)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from nlsp_cli import parallel
from nlsp_cli.core import Array, bootstrap, serial
from nlsp_cli.core.intervals import ResidualQuantiles
from nlsp_cli.core.least_squares import least_squares
from nlsp_cli.core.scaling import Scaler
from nlsp_cli.core.stored import stored
from nlsp_cli.core.training import Trained
from nlsp_cli.errors import InputError
from nlsp_cli.models.base import Fit, Members, Model, Sample, decide, predict
from nlsp_cli.models.bayesian import fit_evidence
from nlsp_cli.models.ensemble import Ensemble
from nlsp_cli.models.linear import LeastSquares, LinearMembers
from nlsp_cli.models.networks import (
    MOST_WEIGHTS,
    NetworkEnsemble,
    NetworkMembersFit,
    Networks,
    member_rows,
)


@dataclass(frozen=True)
class BaggingFit(Fit[Ensemble[Members]]):
    block_length: int
    counts: Array  # (M, N): how often each member drew each row
    scoring: Array  # (M, N): the out-of-bag rows that each member neither drew nor stopped on
    trained: Trained | None


@dataclass(frozen=True)
class OutOfBag:
    rows: Array  # (N,) mask of the rows that some member can score
    predictions: Array  # for those rows
    member_errors: Array  # (M,)
    running_errors: Array  # (M,), of the first 1 … M members together


def automatic_block(sample: Sample) -> int:
    """One row for independent rows; else the length that the target's memory calls for."""
    if not sample.ordered:
        return 1
    sizes = np.bincount(sample.units)
    means = (np.bincount(sample.units, column) / sizes for column in sample.encoded.T)
    longest = max(serial.block_length(series) for series in means)
    return int(np.clip(np.ceil(longest), 1, max(1, len(sizes) // 6)))


@dataclass(frozen=True)
class Bagging(Model):
    """Any model, fitted to bootstrap samples and averaged; for classes, the members vote.

    Out-of-bag rows within a quarter block of a drawn row are not used, since they share its
    noise. A member that stops early does so on half of the rest, and the other half score it.
    """

    member: Model
    members: int = 50
    block_length: int | None = None  # from the target's memory by default
    takes_weights: ClassVar[bool] = True

    def fit(self, sample: Sample, rng: np.random.Generator) -> BaggingFit:
        sample = sample.checked()
        units, block = sample.unit_count, self.block_length or automatic_block(sample)
        if block > units // 2:
            raise InputError(
                f"--block-length {block:,} leaves nothing to resample in {units:,} training rows. "
                f"Use {units // 2:,} or less, or leave it out to have it taken from the data."
            )
        counts = member_rows(self.members, len(sample), np.uint8)
        stopping, scoring = np.zeros((2, *counts.shape), bool)
        drawn = np.empty(units, int)
        for member in range(self.members):
            counts[member] = drawn[sample.units] = sample.draw_counts(block, rng)
            spare = bootstrap.out_of_bag(drawn, (block + 2) // 4)
            if self.member.stops_early:
                for_stopping, spare = bootstrap.halves(spare, rng)
                stopping[member] = for_stopping[sample.units]
            scoring[member] = spare[sample.units]

        fit = self.member.fit_members(
            sample, counts, rng, stopping if self.member.stops_early else None
        )
        ensemble = Ensemble(fit.members, np.ones(self.members), voting=bool(sample.classes))
        trained = fit.trained if isinstance(fit, NetworkMembersFit) else None
        return BaggingFit(ensemble, fit.networks, block, counts, scoring, trained)


def bagged_networks(hidden: int = 8, members: int = 50) -> Bagging:
    return Bagging(NetworkEnsemble(hidden), members)


def fit_bagging(
    sample: Sample,
    hidden: int | None,
    members: int,
    rng: np.random.Generator,
    block_length: int | None = None,
) -> BaggingFit:
    """Bag networks of `hidden` units, or linear members for None."""
    member = LeastSquares() if hidden is None else NetworkEnsemble(hidden)
    return Bagging(member, members, block_length).fit(sample, rng)


def _regress_each(inputs: Array, targets: Callable[[int, Array], Array], counts: Array) -> Array:
    """Least squares on each member's sample, of `targets(member, rows)`. -> (M, D + 1, K)."""

    def regress(member: int) -> Array:
        drawn = np.flatnonzero(counts[member])
        share = counts[member, drawn] / len(inputs)
        x, y, root = inputs[drawn], targets(member, drawn), np.sqrt(share)[:, None]
        centre, level = x[0] + share @ (x - x[0]), share @ y  # exact for a constant column
        slopes = least_squares((x - centre) * root, (y - level) * root)
        return np.vstack([level - centre @ slopes, slopes])

    return np.array(parallel.each(regress, range(len(counts)), "Regressing"))


def member_effects(fit: BaggingFit, sample: Sample) -> Array:
    """Each input's average effect on each output, for each member. -> (M, K, D).

    Early stopping shrinks each network by a different amount, which would pass for uncertainty.
    So the slope left in a member's residuals, on its own sample, is added to its mean slope.
    """
    members, targets = fit.model.members, sample.encoded
    if isinstance(members, LinearMembers):
        return members.coefficients.mT
    assert isinstance(members, Networks)
    scaler = members.input_scaler

    def residuals(member: int, rows: Array) -> Array:
        alone = replace(members, weights=members.weights[[member]], floor=-np.inf)
        return targets[rows] - Ensemble(alone, np.ones(1)).outputs(sample.inputs[rows])

    left_over = _regress_each(scaler.apply(sample.inputs), residuals, fit.counts)
    return members.mean_slopes(sample.inputs) + left_over[:, 1:].mT / scaler.scale


def score_out_of_bag(fit: BaggingFit, sample: Sample) -> OutOfBag:
    """Predict each training row from the members for which it is a scoring row."""
    committee = fit.model
    alone, together, scored = np.zeros((3, len(committee.say)))
    predictions = []
    for block in committee.blocks(len(sample)):
        rows, mask = sample[block], fit.scoring[:, block]
        ballots, voters = committee.ballots(rows.inputs), np.cumsum(mask, axis=0)
        running = decide(
            np.cumsum(ballots * mask[..., None], axis=0) / np.maximum(voters, 1)[..., None]
        )
        alone += (rows.losses(decide(ballots)) * mask).sum(axis=1)
        together += (rows.losses(running) * (voters > 0)).sum(axis=1)
        scored += np.count_nonzero(voters, axis=1)
        predictions.append(running[-1][voters[-1] > 0])
    with np.errstate(invalid="ignore"):  # a member may have no scoring rows
        # While few rows have a member, the error says more about those rows than the ensemble.
        errors = (
            alone / fit.scoring.sum(axis=1),
            together / np.where(scored >= 0.8 * scored[-1], scored, np.nan),
        )
    return OutOfBag(fit.scoring.sum(axis=0) > 0, np.concatenate(predictions), *errors)


@stored(
    "bagged-with-intervals",
    "committee",
    "error_size",
    "size_columns",
    "least_size",
    "quantiles",
    "floor",
)
@dataclass(frozen=True)
class BaggedWithIntervals:
    """Bounds are the prediction plus a modelled error size times quantiles of residual / size."""

    committee: Ensemble[Members]
    error_size: Ensemble[Networks]
    size_columns: Array  # the inputs that the error size depends on, beside the prediction
    least_size: float
    quantiles: ResidualQuantiles
    floor: float

    def outputs(self, inputs: Array) -> Array:
        return self.committee.outputs(inputs)

    def interval(self, inputs: Array, predictions: Array) -> tuple[Array, Array]:
        features = np.column_stack([predictions, inputs[:, self.size_columns]])
        size = np.maximum(predict(self.error_size, features), self.least_size)
        lower, upper = self.quantiles.at(predictions)
        low = predictions + size * np.minimum(lower, 0)
        return np.maximum(low, self.floor), predictions + size * np.maximum(upper, 0)


def add_intervals(
    fit: BaggingFit, sample: Sample, out_of_bag: OutOfBag, level: float, rng: np.random.Generator
) -> BaggedWithIntervals:
    """Calibrate prediction intervals on the out-of-bag residuals of a regression."""
    rows, predictions = sample[out_of_bag.rows], out_of_bag.predictions
    residuals = rows.targets - predictions
    sizes = np.abs(residuals)
    # One input for each hundred rows keeps the size model from learning the residuals by heart.
    relevance = np.abs((sizes - sizes.mean()) @ Scaler.of(rows.inputs).apply(rows.inputs))
    columns = np.argsort(-relevance, kind="stable")[: min(len(rows) // 100, MOST_WEIGHTS // 100)]
    features = np.column_stack([predictions, rows.inputs[:, columns]])
    error_size = fit_evidence(Sample(features, sizes), 3, 3, rng).model
    least = max(0.25 * float(sizes.mean()), 1e-300)
    scaled = residuals / np.maximum(predict(error_size, features), least)
    quantiles = ResidualQuantiles.of(predictions, scaled, level)
    return BaggedWithIntervals(fit.model, error_size, columns, least, quantiles, sample.floor)
