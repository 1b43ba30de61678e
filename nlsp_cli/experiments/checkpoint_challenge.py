"""Bias and variance on a real series, from resampled subsets of its training rows."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from nlsp_cli import parallel
from nlsp_cli.config.fields import AlphaGrid, Grid, Lag, Repetitions, RowCount
from nlsp_cli.core import Array
from nlsp_cli.core.bias_variance import Decomposition, decompose
from nlsp_cli.core.least_squares import with_intercept
from nlsp_cli.core.series.lags import past_values
from nlsp_cli.core.simulation import chunk_sizes
from nlsp_cli.datasets.options import SeriesParams
from nlsp_cli.datasets.time.lagged import split_rows
from nlsp_cli.datasets.time.record import Series, load_series
from nlsp_cli.errors import InputError, limit_work
from nlsp_cli.outputs import lagged
from nlsp_cli.outputs.decay import decay_plot, regimes
from nlsp_cli.outputs.plots import Figure
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import grid_edge, relative, rounded

QUESTION = (
    "Does the trade between bias and variance show on a real series, when the model is trained "
    "on small subsets of its training period?"
)
MOST_PANELS = 6
LITTLE_VARIANCE = 0.05  # of the error with the least decay


class Params(SeriesParams):
    alpha_grid: AlphaGrid
    subset_size: Grid[RowCount] = Field(description="Rows in each subset: one size or several.")
    lags: Lag = Field(description="Past values that the model uses.")
    repetitions: Repetitions
    scale: float | None = Field(
        gt=0,
        description=(
            "The series is divided by this, which α depends on; by default its largest "
            "training value."
        ),
    )


@dataclass(frozen=True)
class TradeOff:
    """Parts of the normalised test error, for S subset sizes and A decays."""

    sizes: list[int]
    alphas: Array  # (A,)
    bias: Array  # (S, A), bias² and noise together
    variance: Array  # (S, A)
    scale: float

    @property
    def total(self) -> Array:
        return self.bias + self.variance

    @property
    def best(self) -> Array:
        """For each size, the place of the best decay."""
        return self.total.argmin(axis=1)


def run(params: Params) -> Result:
    series = load_series(params, sheet_split=True)
    return describe(compute(series, params), series, params.lags)


def compute(series: Series, params: Params) -> TradeOff:
    trained, tested = split_rows(series, params.lags, fewest=2)
    sizes, alphas = params.subset_size, np.array(params.alpha_grid)
    if sizes[-1] > len(trained):
        raise InputError(
            f"--subset-size {sizes[-1]:,} is more than the {len(trained):,} training rows. Use "
            "that or fewer."
        )
    work = params.repetitions * (sum(sizes) + len(sizes) * len(alphas)) * (params.lags + 1) ** 2
    limit_work(work, 1e12, "--repetitions × (--subset-size + --alpha-grid) × --lags²")
    scale = params.scale or float(np.nanmax(np.abs(series.values[: series.train_end])))
    values = series.values / scale
    design, test_design = (
        with_intercept(past_values(values, rows, params.lags)) for rows in (trained, tested)
    )
    targets, normaliser = values[trained], np.sqrt(len(tested) * series.variance) / scale

    def resample(size: int) -> Decomposition:
        rng = np.random.default_rng([params.seed, size])
        subsets = (
            np.array([rng.choice(len(trained), size, replace=False) for _ in range(sets)])
            for sets in chunk_sizes(params.repetitions, (params.lags + 1) * (size + len(alphas)))
        )
        training_sets = ((design[rows], targets[rows]) for rows in subsets)
        return decompose(
            training_sets, alphas, test_design / normaliser, values[tested] / normaliser
        )

    parts = parallel.each(resample, sizes, "Resampling")
    bias, variance = np.array([(part.bias2, part.variance) for part in parts]).swapaxes(0, 1)
    return TradeOff(sizes, alphas, bias, variance, scale)


def describe(found: TradeOff, series: Series, lags: int) -> Result:
    sizes, alphas, best = found.sizes, found.alphas, found.best
    findings = {
        "recommended_alpha": alphas[best[0]],
        "test_error": found.total[0, best[0]],
        "scale": found.scale,
    }
    if len(sizes) > 1:
        findings |= {f"recommended_alpha_{size}": alphas[at] for size, at in zip(sizes, best)}
    return Result(
        tables={
            "errors": {
                "alpha": np.tile(alphas, len(sizes)),
                "test_error": found.total.ravel(),
                "bias2_plus_noise": found.bias.ravel(),
                "variance": found.variance.ravel(),
                "subset_size": np.repeat(sizes, len(alphas)),
            }
        },
        findings=findings,
        answers=_answers(found),
        warnings=lagged.gap_warning(series, lags),
        figures={"bias_variance": _figure(found)},
        highlight=[row * len(alphas) + int(at) for row, at in enumerate(best)],
        source=series.source,
    )


def _answers(found: TradeOff) -> list[str]:
    alphas, answers = found.alphas, []
    for size, errors, at, variance in zip(found.sizes, found.total, found.best, found.variance):
        answer = (
            f"With subsets of {size:,}, α = {rounded(alphas[at])} is best: a normalised test error "
            f"of {rounded(errors[at])}"
        )
        if at:
            answer += f", {relative(errors[at], errors[0])} that at α = {rounded(alphas[0])}"
        if variance[0] < LITTLE_VARIANCE * errors[0]:
            answer += ". There is little variance for decay to remove"
        answers.append(f"{answer}.")
    if len(found.sizes) == 1:
        parts = (found.total[0], found.bias[0], found.variance[0])
        answers += regimes(alphas, *parts, "bias² plus noise")
    return [
        *answers,
        *grid_edge(found.best[0], alphas, "--alpha-grid"),
        f"α is for the series divided by {found.scale:.4g}. The true function is unknown, so bias² "
        "and noise stay together.",
    ]


def _figure(found: TradeOff) -> Figure:
    chosen = found.alphas[found.best].tolist()
    panels = [
        decay_plot(
            f"Subsets of {found.sizes[n]:,}; α = {rounded(chosen[n])} is best",
            "Mean square error / variance",
            found.alphas,
            found.total[n],
            {"Bias² + noise": found.bias[n], "Variance": found.variance[n]},
        )
        for n in np.unique(np.linspace(0, len(found.sizes) - 1, MOST_PANELS).astype(int))
    ]
    return Figure(
        panels,
        "The test error is the sum of the two other curves. Decay trades the variance between "
        "subsets for bias, and the dashed line marks the best trade.",
    )
