"""Each input's average effect on the target, and whether it is beyond chance (notes, 8.7)."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.intervals import t_multiplier
from nlsp_cli.core.least_squares import least_squares
from nlsp_cli.core.scaling import Scaler, is_constant
from nlsp_cli.core.series import serial
from nlsp_cli.core.series.seasons import USUAL_HARMONICS, TimeTerms, cycles_in
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.evaluation.explain.permutation import some_rows
from nlsp_cli.models.base import Members, row_blocks
from nlsp_cli.models.ensemble import TYPICAL_HIDDEN

# A record with this many different times can spare the terms for a curved trend and a full cycle.
LONG_RECORD, SHORT_RECORD = 60, 12
CURVED_TREND = 3
DRAWN_SHARE = 0.6  # a bootstrap sample holds little more than this share of the rows
COLUMNS_AT_ONCE = 16  # so that the inputs are copied once, and no more
NEGLIGIBLE = 1e-10  # as a share of a variance: what rounding leaves
MOST_QUERIES, FEWEST_ROWS = 20_000, 200  # for the slopes, over all inputs and for each
STEP = 0.1  # of a difference, in standard deviations of the input
OVERLAP_GAIN = 1.5  # overlapping blocks fix a variance as well as this many times more apart
LONGEST_MEMORY = 0.99  # as a lag-one correlation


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
    time_terms, allowed_for = _time_terms(sample)
    scaler = Scaler.of(sample.inputs)
    varies = ~is_constant(sample.inputs)
    spread = scaler.scale * varies
    design, free = _design(time_terms, sample.inputs, scaler)
    blocks, outputs = sample.unit_count / block_length, sample.classes or 1
    effects = np.zeros((len(counts), outputs, len(free)))
    reach = np.full(effects.shape[1:], np.nan)

    rng = np.random.default_rng(seed)
    if design.shape[1] > DRAWN_SHARE * len(sample):  # no member's rows can fix so many slopes
        effects = _mean_slopes(sample, members, counts, rng)
    elif free.any():
        lines = _Lines.of(sample, members, counts, design)
        own = slice(time_terms.shape[1], None)
        scaled = (lines.targets - lines.trust[:, None] * lines.outputs)[:, own].mT
        if lines.trust.any():
            slopes = _mean_slopes(sample, members, counts, rng) * scaler.scale
            scaled = scaled + lines.trust[..., None] * slopes[..., free]
        tests = int(free.sum()) * (outputs if outputs > 2 else 1)  # two classes mirror each other
        rest = sample.encoded - lines.trust.mean(axis=0) * lines.mean_outputs
        scaled_reach = _reach(sample, scaled, design, rest, blocks, 1 - (1 - level) / tests)
        effects[..., free] = scaled / scaler.scale[free]
        reach[:, free] = scaled_reach / scaler.scale[free]

    mean = effects.mean(axis=0)
    # An exact fit leaves effects of rounding size, with intervals narrower still.
    visible = (mean * spread) ** 2 > NEGLIGIBLE * sample.encoded.var()
    significant = (np.abs(mean) > reach) & visible
    follows_time = ~free & varies
    return Effects(
        effects,
        mean - reach,
        mean + reach,
        significant,
        spread,
        follows_time,
        allowed_for,
        blocks,
        level,
    )


def _design(time_terms: Array, inputs: Array, scaler: Scaler) -> tuple[Array, Array]:
    """The time terms, then what they leave of each scaled input; and a mask of those inputs.

    An input of which they leave nothing has no column. -> (N, B + free), (D,).
    """
    width = time_terms.shape[1]
    design, free = np.empty((len(inputs), width + inputs.shape[1])), []
    design[:, :width] = time_terms
    for first in range(0, inputs.shape[1], COLUMNS_AT_ONCE):
        columns = slice(first, first + COLUMNS_AT_ONCE)
        scaled = (inputs[:, columns] - scaler.mean[columns]) / scaler.scale[columns]
        anomalies = scaled - time_terms @ least_squares(time_terms, scaled)
        free.append(anomalies.var(axis=0) > NEGLIGIBLE)
        start, width = width, width + free[-1].sum()
        design[:, start:width] = anomalies[:, free[-1]]
    return design[:, :width], np.concatenate(free)


def _time_terms(sample: Sample) -> tuple[Array, tuple[str, ...]]:
    """A constant; for rows in time, a trend; and for dated ones, the seasons. -> (N, B), names."""
    times = sample.units if sample.times is None and sample.ordered else sample.times
    if times is None or (count := len(np.unique(times))) < SHORT_RECORD:
        return np.ones((len(sample), 1)), ()
    harmonics, trend = (USUAL_HARMONICS, CURVED_TREND) if count >= LONG_RECORD else (1, 1)
    terms = TimeTerms.of(times, harmonics, trend, cycles_in(times, laps=1))
    return terms.at(times), ("season", "trend") if terms.seasonal else ("trend",)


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


def _reach(
    sample: Sample, effects: Array, design: Array, rest: Array, blocks: float, level: float
) -> Array:
    """How far each interval reaches: t times the members' SD. (M, K, D) -> (K, D).

    The SD is known no better than the members and the record's independent pieces allow, which
    sets t's degrees of freedom.
    """
    members = len(effects)
    variance = effects.var(axis=0, ddof=1) * (1 + 1 / members)
    pieces = np.full(variance.shape, float(sample.unit_count))
    if sample.ordered:
        serial_variance, pieces = _serial_variance(sample, design, rest, effects.shape[2])
        variance = np.maximum(variance, serial_variance)
        pieces = np.minimum(pieces, OVERLAP_GAIN * blocks)
    freedom = 1 / (1 / (members - 1) + 1 / np.maximum(pieces - 1, 1))
    return np.sqrt(variance) * np.vectorize(t_multiplier)(level, freedom)


def _serial_variance(sample: Sample, design: Array, rest: Array, count: int) -> tuple[Array, Array]:
    """The variance of the last `count` slopes of a regression on serially correlated rows.

    Bootstrap blocks cut off the memory between them, and so understate it. Here it is the variance
    for independent rows times τ = 1 + 2 Σ ρ_k(input) ρ_k(residual), after Bartlett.
    -> the variances (K, D), and the independent values that they rest on.
    """
    influence = design @ np.linalg.pinv(design.T @ design, NEGLIGIBLE, hermitian=True)[:, -count:]
    residuals = rest - design @ least_squares(design, rest)
    units, slow_terms = sample.unit_count, design.shape[1] - count
    of_inputs, of_residuals = (
        np.array([_memory(np.bincount(sample.units, column)) for column in each.T])
        for each in (influence, residuals)
    )
    scale = np.maximum(2 * of_residuals @ of_inputs.T - 1, 1)
    plain = [
        [np.sum(np.bincount(sample.units, weight * residual) ** 2) for weight in influence.T]
        for residual in residuals.T
    ]
    # The residuals have lost one independent value to each input, and a whole time scale of their
    # own to each slow term of the season and the trend.
    own_scale = 2 * of_residuals.sum(axis=1, keepdims=True) - 1
    left = np.maximum(units - count * scale - slow_terms * own_scale, scale)
    return plain * scale * units / left, left / scale


def _memory(series: Array) -> Array:
    """Autocorrelations up to a quarter of the record, and none below those of an AR(1) series."""
    measured = serial.autocorrelation(series, len(series) // 4 + 1)
    measured = np.where(np.logical_and.accumulate(measured > 0), measured, 0)
    first = min(serial.lag_one(series), LONGEST_MEMORY)
    return np.maximum(measured, first ** np.arange(len(measured)))
