"""Each input's average effect on the target, and whether it is beyond chance (notes, 8.7)."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.dependence import MOST_BLOCKS, equal_units
from nlsp_cli.core.intervals import t_multiplier
from nlsp_cli.core.least_squares import least_squares, with_intercept
from nlsp_cli.core.scaling import Scaler, is_constant
from nlsp_cli.core.series.cycles import periods_of
from nlsp_cli.core.splits import some_rows
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.evaluation.baselines import time_terms
from nlsp_cli.evaluation.paired import PairedTest
from nlsp_cli.models.base import Members, row_blocks
from nlsp_cli.models.ensemble import TYPICAL_HIDDEN

DRAWN_SHARE = 0.6  # derived: a bootstrap sample holds little more than this share of the rows
COLUMNS_AT_ONCE = 16  # a limit, so that the inputs are copied once and no more
NEGLIGIBLE = 1e-10  # a limit, as a share of a variance: what rounding leaves
MOST_QUERIES, FEWEST_ROWS = 20_000, 200  # limits for the slopes: over all inputs, and for each
STEP = 0.1  # of a difference, in standard deviations of the input


@dataclass(frozen=True)
class Effects:
    """On K outputs, for each of D contrasts. All the intervals hold at once."""

    members: Array  # (M, K, D)
    low: Array  # (K, D); NaN where there can be no test
    high: Array
    significant: Array
    spread: Array  # (D,), the standard deviation of each one's first input
    follows_time: Array  # (D,): inputs that are nothing but season and trend
    allowed_for: tuple[str, ...]  # of "cycles" and "trend"
    blocks: float  # independent pieces of the record
    level: float

    @property
    def mean(self) -> Array:
        return np.asarray(self.members.mean(axis=0))


def measure_effects(
    sample: Sample,
    members: Members,
    counts: Array,
    block_length: int,
    level: float,
    seed: int = 0,
    contrasts: Array | None = None,
) -> Effects:
    """The mean effects over the members of a bagged ensemble, with the jackknife's intervals.

    The members' own scatter would not do. It holds the luck of each one's training, which their
    mean does not, and on few blocks it misses some of the luck of the rows.

    Parameters:
        members: two or more, fitted to bootstrap samples of `sample`.
        counts: (M, N), how often each member drew each row.
        block_length: of those samples, in rows or groups.
        level: the chance that no interval misses its effect (Bonferroni).
        contrasts: (E, D), the change in the inputs that each effect is for. By default, one unit
            of each input.
    """
    terms = with_intercept(time_terms(sample))
    scaler = Scaler.of(sample.inputs)
    contrasts = np.eye(len(scaler.scale)) if contrasts is None else contrasts
    first = np.abs(contrasts).argmax(axis=1)
    varies = ~is_constant(sample.inputs)[first]
    spread = scaler.scale[first] * varies
    design, free = _design(terms, sample.inputs, scaler)
    outputs, rng = sample.classes or 1, np.random.default_rng(seed)
    slopes, tested = _Slopes.of(sample, members, counts, rng), free[first]
    effects, half_width = slopes.of_members @ contrasts.T, np.full((outputs, len(first)), np.nan)
    # No member's rows can fix more slopes than that.
    if tested.any() and design.shape[1] <= DRAWN_SHARE * len(sample):
        lines, scale = _Lines.of(sample, members, counts, design), scaler.scale[free]
        straight = (lines.targets - lines.trust[:, None] * lines.outputs)[:, terms.shape[1] :].mT
        own = straight / scale + lines.trust[..., None] * slopes.of_members[..., free]
        effects = own @ contrasts[:, free].T
        trust = lines.trust.mean(axis=0)
        rest = sample.encoded - trust * lines.mean_outputs
        pulls, blocks = _pulls(sample, design, rest)
        pulls = (
            pulls[..., terms.shape[1] :] / scale + trust[:, None] * slopes.pulls(blocks)[..., free]
        ) @ contrasts[:, free].T
        variance = pulls.var(axis=0) * (len(pulls) - 1) + effects.var(axis=0, ddof=1) / len(own)
        tests = int(tested.sum()) * (outputs if outputs > 2 else 1)  # two classes mirror each other
        freedom = equal_units(np.bincount(blocks)) - 1
        multiplier = t_multiplier(1 - (1 - level) / tests, freedom)
        half_width[:, tested] = multiplier * np.sqrt(variance[:, tested])
    mean = effects.mean(axis=0)
    # An exact fit leaves effects of rounding size, with intervals narrower still.
    visible = (mean * spread) ** 2 > NEGLIGIBLE * sample.encoded.var()
    significant = (np.abs(mean) > half_width) & visible
    seasonal = sample.times is not None and periods_of(sample.times)
    allowed_for = ("cycles", "trend") if seasonal else ("trend",)
    return Effects(
        effects,
        mean - half_width,
        mean + half_width,
        significant,
        spread,
        ~tested & varies,
        allowed_for if terms.shape[1] > 1 else (),
        sample.unit_count / block_length,
        level,
    )


def _design(terms: Array, inputs: Array, scaler: Scaler) -> tuple[Array, Array]:
    """The time terms, then what they leave of each scaled input; and a mask of those inputs.

    An input of which they leave nothing has no column. -> (N, B + free), (D,).
    """
    width = terms.shape[1]
    design, free = np.empty((len(inputs), width + inputs.shape[1])), []
    design[:, :width] = terms
    for first in range(0, inputs.shape[1], COLUMNS_AT_ONCE):
        columns = slice(first, first + COLUMNS_AT_ONCE)
        scaled = (inputs[:, columns] - scaler.mean[columns]) / scaler.scale[columns]
        anomalies = scaled - terms @ least_squares(terms, scaled)
        free.append(anomalies.var(axis=0) > NEGLIGIBLE)
        start, width = width, width + free[-1].sum()
        design[:, start:width] = anomalies[:, free[-1]]
    return design[:, :width], np.concatenate(free)


@dataclass(frozen=True)
class _Lines:
    """Least squares on each member's own rows, of the targets t and of its outputs f.

    With b those slopes, a member's effect is b(t) + λ (mean slope of f - b(f)): the line through
    the data, which no early stopping has shrunk, corrected for the curvature that the member has
    found. λ is the slope of t on that curvature, kept within 0 and 1. It is near 0 where the
    curvature only stands in for the season.
    """

    targets: Array  # b(t), (M, P, K)
    outputs: Array  # b(f), (M, P, K)
    trust: Array  # λ, (M, K)
    mean_outputs: Array  # (N, K), over the members

    @classmethod
    def of(cls, sample: Sample, members: Members, counts: Array, design: Array) -> "_Lines":
        level = sample.encoded.mean(axis=0)
        targets = sample.encoded - level
        count, terms, outputs = len(counts), design.shape[1], targets.shape[1]
        on_targets, on_outputs = np.zeros((2, count, terms, outputs))
        products, squares = np.zeros((2, count, outputs))
        means = np.empty_like(targets)
        for block in row_blocks(len(sample), TYPICAL_HIDDEN * count):
            fitted = members.member_outputs(sample.inputs[block]) - level
            weights = counts[:, block, None].astype(float)
            on_targets += design[block].T @ (weights * targets[block])
            on_outputs += design[block].T @ (weights * fitted)
            products += (weights * fitted * targets[block]).sum(axis=1)
            squares += (weights * fitted**2).sum(axis=1)
            means[block] = fitted.mean(axis=0)

        of_targets, of_outputs = np.empty_like(on_targets), np.empty_like(on_outputs)
        for member, drawn in enumerate(counts):
            inverse = np.linalg.pinv(_gram(design, drawn), NEGLIGIBLE, hermitian=True)
            of_targets[member] = inverse @ on_targets[member]
            of_outputs[member] = inverse @ on_outputs[member]
        curvature = squares - (of_outputs * on_outputs).sum(axis=1)
        shared = products - (of_outputs * on_targets).sum(axis=1)
        curved = curvature > NEGLIGIBLE * squares
        trust = np.divide(shared, curvature, out=np.zeros_like(shared), where=curved)
        return cls(of_targets, of_outputs, np.clip(trust, 0, 1), means)


def _gram(design: Array, counts: Array) -> Array:
    """XᵀX, with each row as often as it was drawn. (N, P), (N,) -> (P, P)."""
    gram, drawn = np.zeros((design.shape[1],) * 2), np.flatnonzero(counts)
    for block in row_blocks(len(drawn), design.shape[1]):
        rows = design[drawn[block]] * np.sqrt(counts[drawn[block]], dtype=float)[:, None]
        gram += rows.T @ rows
    return gram


@dataclass(frozen=True)
class _Slopes:
    """The members' slopes, by differences, at some of the rows."""

    of_members: Array  # (M, K, D), averaged over the rows that each drew
    of_rows: Array  # (R, K, D), averaged over the members
    rows: Array  # (R,)

    @classmethod
    def of(
        cls, sample: Sample, members: Members, counts: Array, rng: np.random.Generator
    ) -> "_Slopes":
        width, outputs = sample.inputs.shape[1], sample.classes or 1
        rows = some_rows(len(sample), max(FEWEST_ROWS, MOST_QUERIES // width), rng)
        inputs, weights = sample.inputs[rows], counts[:, rows].astype(float)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1)
        steps = np.column_stack([_steps(column, rng) for column in inputs.T])
        of_members, of_rows = (np.zeros((len(each), outputs, width)) for each in (counts, rows))
        for block in row_blocks(len(rows), TYPICAL_HIDDEN * len(counts)):
            unmoved = members.member_outputs(inputs[block])
            for column in range(width):
                moved = inputs[block].copy()
                moved[:, column] += steps[block, column]
                slopes = (members.member_outputs(moved) - unmoved) / steps[block, column, None]
                of_members[..., column] += np.vecmat(weights[:, block], slopes)
                of_rows[block, :, column] = slopes.mean(axis=0)
        return cls(of_members, of_rows, rows)

    def pulls(self, blocks: Array) -> Array:
        """How far each block of the sample's rows (N,) moves the mean slope. -> (B, K, D)."""
        own = blocks[self.rows] == np.arange(blocks.max() + 1)[:, None]
        sums = np.tensordot(own, self.of_rows - self.of_rows.mean(axis=0), 1)
        return np.asarray(sums / np.maximum(np.sum(~own, axis=1), 1)[:, None, None])


def _steps(values: Array, rng: np.random.Generator) -> Array:
    """Up or down at random, within the range, and far enough to reach the next value. -> (N,)."""
    gaps = np.diff(np.unique(values))
    size = max(STEP * values.std(), gaps.min()) if len(gaps) else 1.0
    steps = size * rng.choice([-1, 1], len(values))
    outside = (values + steps < values.min()) | (values + steps > values.max())
    return np.where(outside, -steps, steps)


def _pulls(sample: Sample, design: Array, targets: Array) -> tuple[Array, Array]:
    """How far each block b of rows moves least-squares weights: (XᵀX - X_bᵀX_b)⁻¹ X_bᵀr_b.

    design (N, P), targets (N, K) -> the pulls (B, K, P), and each row's block (N,).
    """
    residuals = targets - design @ least_squares(design, targets)
    blocks = PairedTest.of(sample).units(residuals[:, 0]) % MOST_BLOCKS
    gram, pulls = design.T @ design, []
    for block in range(blocks.max() + 1):
        own = design[blocks == block]
        inverse = np.linalg.pinv(gram - own.T @ own, NEGLIGIBLE, hermitian=True)
        pulls.append(residuals[blocks == block].T @ own @ inverse)
    return np.array(pulls), blocks
