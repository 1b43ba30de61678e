"""Each input's average effect on the target, and whether it is beyond chance (notes, 8.7)."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.dependence import MOST_BLOCKS, equal_units
from nlsp_cli.core.intervals import t_multiplier
from nlsp_cli.core.least_squares import least_squares, with_intercept
from nlsp_cli.core.scaling import Scaler, is_constant
from nlsp_cli.core.series.cycles import periods_of
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.evaluation.baselines import time_terms
from nlsp_cli.evaluation.explain.permutation import some_rows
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
    """On K outputs, for one unit of each of D inputs. All the intervals hold at once."""

    members: Array  # (M, K, D)
    low: Array  # (K, D); NaN where there can be no test
    high: Array
    significant: Array
    spread: Array  # (D,), each input's standard deviation
    follows_time: Array  # (D,): inputs that are nothing but season and trend
    allowed_for: tuple[str, ...]  # of "season" and "trend"
    blocks: float  # independent pieces of the record
    level: float

    @property
    def mean(self) -> Array:
        return np.asarray(self.members.mean(axis=0))


def measure_effects(
    sample: Sample, members: Members, counts: Array, block_length: int, level: float, seed: int = 0
) -> Effects:
    """Test the effects by their scatter over the members of a bagged ensemble.

    Parameters:
        members: two or more, fitted to bootstrap samples of `sample`.
        counts: (M, N), how often each member drew each row.
        block_length: of those samples, in rows or groups.
        level: the chance that no interval misses its effect (Bonferroni).
    """
    terms = with_intercept(time_terms(sample))
    scaler = Scaler.of(sample.inputs)
    varies = ~is_constant(sample.inputs)
    spread = scaler.scale * varies
    design, free = _design(terms, sample.inputs, scaler)
    blocks, outputs = sample.unit_count / block_length, sample.classes or 1
    effects = np.zeros((len(counts), outputs, len(free)))
    half_width = np.full(effects.shape[1:], np.nan)

    rng = np.random.default_rng(seed)
    if design.shape[1] > DRAWN_SHARE * len(sample):  # no member's rows can fix so many slopes
        effects = _mean_slopes(sample, members, counts, rng)
    elif free.any():
        lines = _Lines.of(sample, members, counts, design)
        own = slice(terms.shape[1], None)
        scaled = (lines.targets - lines.trust[:, None] * lines.outputs)[:, own].mT
        if lines.trust.any():
            slopes = _mean_slopes(sample, members, counts, rng) * scaler.scale
            scaled = scaled + lines.trust[..., None] * slopes[..., free]
        tests = int(free.sum()) * (outputs if outputs > 2 else 1)  # two classes mirror each other
        rest = sample.encoded - lines.trust.mean(axis=0) * lines.mean_outputs
        scaled_half_width = _half_widths(sample, scaled, design, rest, 1 - (1 - level) / tests)
        effects[..., free] = scaled / scaler.scale[free]
        half_width[:, free] = scaled_half_width / scaler.scale[free]

    mean = effects.mean(axis=0)
    # An exact fit leaves effects of rounding size, with intervals narrower still.
    visible = (mean * spread) ** 2 > NEGLIGIBLE * sample.encoded.var()
    significant = (np.abs(mean) > half_width) & visible
    follows_time = ~free & varies
    return Effects(
        effects,
        mean - half_width,
        mean + half_width,
        significant,
        spread,
        follows_time,
        _allowed_for(sample) if terms.shape[1] > 1 else (),
        blocks,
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


def _allowed_for(sample: Sample) -> tuple[str, ...]:
    seasonal = sample.times is not None and periods_of(sample.times)
    return ("season", "trend") if seasonal else ("trend",)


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


def _mean_slopes(
    sample: Sample, members: Members, counts: Array, rng: np.random.Generator
) -> Array:
    """Each member's slopes, by differences, averaged over the rows that it drew. -> (M, K, D)."""
    width = sample.inputs.shape[1]
    rows = some_rows(len(sample), max(FEWEST_ROWS, MOST_QUERIES // width), rng)
    inputs, weights = sample.inputs[rows], counts[:, rows].astype(float)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1)
    steps = np.column_stack([_steps(column, rng) for column in inputs.T])
    slopes = np.zeros((len(counts), sample.classes or 1, width))
    for block in row_blocks(len(rows), TYPICAL_HIDDEN * len(counts)):
        unmoved = members.member_outputs(inputs[block])
        for column in range(width):
            moved = inputs[block].copy()
            moved[:, column] += steps[block, column]
            rises = members.member_outputs(moved) - unmoved
            slopes[..., column] += np.vecmat(weights[:, block] / steps[block, column], rises)
    return slopes


def _steps(values: Array, rng: np.random.Generator) -> Array:
    """Up or down at random, within the range, and far enough to reach the next value. -> (N,)."""
    gaps = np.diff(np.unique(values))
    size = max(STEP * values.std(), gaps.min()) if len(gaps) else 1.0
    steps = size * rng.choice([-1, 1], len(values))
    outside = (values + steps < values.min()) | (values + steps > values.max())
    return np.where(outside, -steps, steps)


def _half_widths(sample: Sample, effects: Array, design: Array, rest: Array, level: float) -> Array:
    """Student's t times the members' SD. (M, K, D) -> (K, D).

    A bootstrap of few or serially correlated blocks understates the SD. There it is at least that
    of the jackknife, for the regression of `rest` (N, K) on the design (N, P).
    """
    members, count = len(effects), effects.shape[2]
    variance = effects.var(axis=0, ddof=1) * (1 + 1 / members)
    units = sample.units
    if sample.ordered or sample.unit_count <= min(MOST_BLOCKS, len(sample) - 1):
        terms, inputs = design[:, :-count], design[:, -count:]
        anomalies = rest - terms @ least_squares(terms, rest)
        residuals = anomalies - inputs @ least_squares(inputs, anomalies)
        units = PairedTest.of(sample).units(residuals[:, 0])
        variance = np.maximum(variance, _jackknife_variance(inputs, residuals, units))
    freedom = 1 / (1 / (members - 1) + 1 / max(equal_units(np.bincount(units)) - 1, 1))
    return np.sqrt(variance) * t_multiplier(level, freedom)


def _jackknife_variance(inputs: Array, residuals: Array, units: Array) -> Array:
    """Of least-squares slopes. Leaving out the unit u moves them by (XᵀX - XᵤᵀXᵤ)⁻¹ Xᵤᵀrᵤ.

    (N, D), (N, K), (N,) -> (K, D).
    """
    gram, pulls = inputs.T @ inputs, []
    for unit in range(units.max() + 1):
        own = inputs[units == unit]
        inverse = np.linalg.pinv(gram - own.T @ own, NEGLIGIBLE, hermitian=True)
        pulls.append(residuals[units == unit].T @ own @ inverse)
    return np.asarray(np.var(pulls, axis=0) * (len(pulls) - 1))
