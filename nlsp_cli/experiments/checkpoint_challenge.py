"""Bias and variance on a real series, from resampled subsets of its training rows."""

import numpy as np
from pydantic import Field

from nlsp_cli import parallel
from nlsp_cli.config.fields import AlphaGrid, Grid, Lag, Repetitions, RowCount
from nlsp_cli.core.bias_variance import Decomposition, decompose
from nlsp_cli.core.lags import past_values
from nlsp_cli.core.least_squares import with_intercept
from nlsp_cli.core.simulation import chunk_sizes
from nlsp_cli.datasets.lagged import split_rows
from nlsp_cli.datasets.options import SeriesParams
from nlsp_cli.datasets.record import load_series
from nlsp_cli.errors import InputError, limit_work
from nlsp_cli.outputs import lagged
from nlsp_cli.outputs.decay import decay_plot, regimes
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import grid_edge, relative, rounded

QUESTION = (
    "Does the trade between bias and variance show on a real series, when the model is trained "
    "on small subsets of its training period?"
)
MOST_PANELS = 6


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


def run(params: Params) -> Result:
    series = load_series(params, sheet_split=True)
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
    bias, variance = (
        np.array([part.bias2 for part in parts]),
        np.array([part.variance for part in parts]),
    )
    total = bias + variance
    best = total.argmin(axis=1)
    answers = [
        f"With subsets of {size:,}, α = {rounded(alphas[at])} is best: a normalised test error of "
        f"{rounded(errors[at])}"
        + f", {relative(errors[at], errors[0])} that at α = {rounded(alphas[0])}" * bool(at)
        + "."
        + " There is little variance for decay to remove." * bool(scatter < 0.05 * errors[0])
        for size, errors, at, scatter in zip(sizes, total, best, variance[:, 0])
    ]
    if len(sizes) == 1:
        answers += regimes(alphas, total[0], bias[0], variance[0], "bias² plus noise")
    answers += grid_edge(best[0], alphas, "--alpha-grid")
    answers.append(
        f"α is for the series divided by {scale:.4g}. The true function is unknown, so bias² and "
        "noise stay together."
    )
    panels = [
        decay_plot(
            f"Subsets of {sizes[n]:,}; α = {rounded(alphas[best[n]])} is best",
            "Mean square error / variance",
            alphas,
            total[n],
            {"Bias² + noise": bias[n], "Variance": variance[n]},
        )
        for n in np.unique(np.linspace(0, len(sizes) - 1, MOST_PANELS).astype(int))
    ]
    return Result(
        tables={
            "errors": {
                "alpha": np.tile(alphas, len(sizes)),
                "test_error": total.ravel(),
                "bias2_plus_noise": bias.ravel(),
                "variance": variance.ravel(),
                "subset_size": np.repeat(sizes, len(alphas)),
            }
        },
        findings={
            "recommended_alpha": alphas[best[0]],
            "test_error": total[0, best[0]],
            "scale": scale,
        }
        | {
            f"recommended_alpha_{size}": alphas[at]
            for size, at in zip(sizes, best)
            if len(sizes) > 1
        },
        answers=answers,
        warnings=lagged.gap_warning(series, params.lags),
        figures={"bias_variance": panels},
        highlight=int(best[0]),
        source=series.source,
    )
