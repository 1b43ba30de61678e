"""Bootstrap ensembles, with honest out-of-bag errors and prediction intervals (notes, 8.7)."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from nlsp_cli import parallel
from nlsp_cli.core import Array, bootstrap, serial
from nlsp_cli.core.intervals import ResidualQuantiles
from nlsp_cli.core.least_squares import least_squares, with_intercept
from nlsp_cli.core.scaling import Scaler
from nlsp_cli.core.training import Trained
from nlsp_cli.errors import InputError
from nlsp_cli.models.base import Fit, Sample, decide, predict
from nlsp_cli.models.bayesian import fit_evidence
from nlsp_cli.models.ensemble import Committee
from nlsp_cli.models.networks import MOST_WEIGHTS, Networks, Trainer, member_rows


@dataclass(frozen=True)
class LinearMembers:
    weights: Array  # (M, D + 1, K), the intercept first, on scaled inputs
    input_scaler: Scaler
    floor: float

    def member_outputs(self, inputs: Array) -> Array:
        return np.maximum(
            with_intercept(self.input_scaler.apply(inputs)) @ self.weights, self.floor
        )


@dataclass(frozen=True)
class BaggingFit(Fit[Committee[Networks | LinearMembers]]):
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
    longest = max(serial.block_length(column) for column in sample.encoded.T)
    return int(np.clip(np.ceil(longest), 1, max(1, len(sample) // 6)))


def fit_bagging(
    sample: Sample,
    hidden: int | None,
    members: int,
    rng: np.random.Generator,
    block_length: int | None = None,
) -> BaggingFit:
    """Bag networks of `hidden` units, or linear members for None.

    Out-of-bag rows within a quarter block of a drawn row are not used, since they share its
    noise. A network stops early on half of the rest, which leaves the other half to score it.
    """
    rows, block = len(sample), block_length or automatic_block(sample)
    if block > rows // 2:
        raise InputError(
            f"--block-length {block:,} leaves nothing to resample in {rows:,} training rows. "
            f"Use {rows // 2:,} or less, or leave it out to have it taken from the data."
        )
    counts = member_rows(members, rows, np.uint8)
    stopping, scoring = np.zeros((2, members, rows), bool)
    for member in range(members):
        counts[member] = bootstrap.draw_counts(rows, block, rng)
        scoring[member] = bootstrap.out_of_bag(counts[member], (block + 2) // 4)
        if hidden:
            stopping[member], scoring[member] = bootstrap.halves(scoring[member], rng)

    say, voting = np.ones(members), bool(sample.classes)
    if hidden is None:
        return BaggingFit(
            Committee(_linear_members(sample, counts), say, voting), 0, block, counts, scoring, None
        )
    fit = Trainer(sample, hidden).fit(members, rng, row_weights=counts, validation=stopping)
    return BaggingFit(
        Committee(fit.model.members, say, voting), members, block, counts, scoring, fit.trained
    )


def _linear_members(sample: Sample, counts: Array) -> LinearMembers:
    scaler, targets = Scaler.of(sample.inputs), sample.encoded
    weights = _regress_each(scaler.apply(sample.inputs), lambda _, rows: targets[rows], counts)
    return LinearMembers(weights, scaler, sample.floor)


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
    scaler = members.input_scaler
    if isinstance(members, LinearMembers):
        return members.weights[:, 1:].mT / scaler.scale

    def residuals(member: int, rows: Array) -> Array:
        alone = replace(members, weights=members.weights[[member]], floor=-np.inf)
        return targets[rows] - Committee(alone, np.ones(1)).outputs(sample.inputs[rows])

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


@dataclass(frozen=True)
class BaggedWithIntervals:
    """Bounds are the prediction plus a modelled error size times quantiles of residual / size."""

    committee: Committee[Networks | LinearMembers]
    error_size: Committee[Networks]
    size_columns: Array  # the inputs that the error size depends on, beside the prediction
    least_size: float
    quantiles: ResidualQuantiles

    def outputs(self, inputs: Array) -> Array:
        return self.committee.outputs(inputs)

    def interval(self, inputs: Array, predictions: Array) -> tuple[Array, Array]:
        features = np.column_stack([predictions, inputs[:, self.size_columns]])
        size = np.maximum(predict(self.error_size, features), self.least_size)
        lower, upper = self.quantiles.at(predictions)
        low = predictions + size * np.minimum(lower, 0)
        return np.maximum(low, self.committee.members.floor), predictions + size * np.maximum(
            upper, 0
        )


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
    return BaggedWithIntervals(fit.model, error_size, columns, least, quantiles)
