"""Bias and variance of a linear model under weight decay."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from nlsp_cli.config.fields import AlphaGrid, RowCount, Simulated
from nlsp_cli.core import Array
from nlsp_cli.core.bias_variance import Decomposition, decompose
from nlsp_cli.core.simulation import LinearTruth, chunk_sizes
from nlsp_cli.errors import limit_work
from nlsp_cli.outputs.decay import decay_plot, decay_table, regimes
from nlsp_cli.outputs.plots import Figure
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import grid_edge, rounded

QUESTION = (
    "How does weight decay trade variance for bias in a linear model fitted to few examples, "
    "and which decay is best?"
)


class Params(Simulated):
    alpha_grid: AlphaGrid
    size: RowCount = Field(description="Examples in each training set.")


def run(params: Params) -> Result:
    return describe(compute(params), params.size)


def compute(params: Params) -> Decomposition:
    truth, alphas = LinearTruth(np.array(params.weights), params.noise), np.array(params.alpha_grid)
    numbers_each = len(params.weights) * (len(alphas) + len(params.weights))
    limit_work(params.repetitions * numbers_each, 1e10, "--repetitions × --alpha-grid × weights")
    rng = np.random.default_rng(params.seed)
    test_designs, _ = truth.draw(params.test_size, 1, rng)
    test_design = test_designs[0] / np.sqrt(params.test_size)  # sums of squares are then means
    training_sets = (
        truth.draw(params.size, sets, rng) for sets in chunk_sizes(params.repetitions, numbers_each)
    )
    parts = decompose(training_sets, alphas, test_design, test_design @ truth.weights)
    return replace(parts, noise=params.noise**2)


def describe(found: Decomposition, size: int) -> Result:
    alphas, errors, best = found.alphas, found.test_error, found.best
    noise = np.full(len(alphas), found.noise)
    return Result(
        tables={"errors": decay_table(found, "bias2") | {"noise": noise}},
        findings={"recommended_alpha": alphas[best], "test_error": errors[best]},
        answers=[
            f"Recommended: α = {rounded(alphas[best])}, where the test error is "
            f"{rounded(errors[best])}: bias² {rounded(found.bias2[best])}, variance "
            f"{rounded(found.variance[best])} and noise {rounded(found.noise)}.",
            *regimes(found, "bias²"),
            *grid_edge(best, alphas, "--alpha-grid"),
        ],
        figures={"bias_variance": _figure(found, noise, size)},
        highlight=list(dict.fromkeys([best, 0, len(alphas) - 1])),
    )


def _figure(found: Decomposition, noise: Array, size: int) -> Figure:
    best = rounded(found.alphas[found.best])
    parts = {"Bias²": found.bias2, "Variance": found.variance, "Noise": noise}
    title = f"Bias and variance with N = {size:,}"
    plot = decay_plot(title, "Mean square error per example", found, parts)
    return Figure(
        plot,
        "The test error, in black, is the sum of the other three curves. More decay lowers the "
        f"variance and adds bias; on this grid their sum is least at α = {best}, the dashed line.",
    )
