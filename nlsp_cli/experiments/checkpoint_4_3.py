"""Bias and variance of a linear model under weight decay."""

import numpy as np
from pydantic import Field

from nlsp_cli.config.fields import AlphaGrid, RowCount, Simulated
from nlsp_cli.core.bias_variance import decompose
from nlsp_cli.core.simulation import LinearTruth, chunk_sizes
from nlsp_cli.errors import limit_work
from nlsp_cli.outputs.decay import decay_plot, regimes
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
    truth, alphas = LinearTruth(np.array(params.weights), params.noise), np.array(params.alpha_grid)
    numbers_each = len(params.weights) * (len(alphas) + len(params.weights))
    limit_work(params.repetitions * numbers_each, 1e10, "--repetitions × --alpha-grid × weights")
    rng = np.random.default_rng(params.seed)
    test_design = truth.draw(params.test_size, 1, rng)[0][0] / np.sqrt(params.test_size)
    training_sets = (
        truth.draw(params.size, sets, rng) for sets in chunk_sizes(params.repetitions, numbers_each)
    )
    parts = decompose(training_sets, alphas, test_design, test_design @ truth.weights)
    noise = np.full(len(alphas), params.noise**2)
    total = parts.bias2 + parts.variance + noise
    best = int(total.argmin())
    return Result(
        tables={
            "errors": {
                "alpha": alphas,
                "test_error": total,
                "bias2": parts.bias2,
                "variance": parts.variance,
                "noise": noise,
            }
        },
        findings={"recommended_alpha": alphas[best], "test_error": total[best]},
        answers=[
            f"Recommended: α = {rounded(alphas[best])}. The test error there is "
            f"{rounded(total[best])}: bias² {rounded(parts.bias2[best])}, variance "
            f"{rounded(parts.variance[best])} and noise {rounded(noise[best])}.",
            *regimes(alphas, total, parts.bias2, parts.variance, "bias²"),
            *grid_edge(best, alphas, "--alpha-grid"),
        ],
        figures={
            "bias_variance": decay_plot(
                f"Bias and variance with N = {params.size:,}; α = {rounded(alphas[best])} is best",
                "Mean square error per example",
                alphas,
                total,
                {"Bias²": parts.bias2, "Variance": parts.variance, "Noise": noise},
            )
        },
        highlight=best,
    )
