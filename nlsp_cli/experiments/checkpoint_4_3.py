"""Bias and variance of a linear model under weight decay."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from nlsp_cli.config.fields import AlphaGrid, RowCount, Simulated
from nlsp_cli.core import Array
from nlsp_cli.core.bias_variance import decompose
from nlsp_cli.core.simulation import LinearTruth, chunk_sizes
from nlsp_cli.errors import limit_work
from nlsp_cli.outputs.decay import decay_plot, regimes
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


@dataclass(frozen=True)
class TradeOff:
    """The parts of the test error at each weight decay in `alphas`, for training sets of `size`."""

    size: int
    alphas: Array
    bias2: Array
    variance: Array
    noise: Array

    @property
    def test_error(self) -> Array:
        return self.bias2 + self.variance + self.noise

    @property
    def best(self) -> int:
        return int(self.test_error.argmin())


def run(params: Params) -> Result:
    return describe(compute(params))


def compute(params: Params) -> TradeOff:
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
    noise = np.full(len(alphas), params.noise**2)
    return TradeOff(params.size, alphas, parts.bias2, parts.variance, noise)


def describe(found: TradeOff) -> Result:
    alphas, errors, best = found.alphas, found.test_error, found.best
    return Result(
        tables={
            "errors": {
                "alpha": alphas,
                "test_error": errors,
                "bias2": found.bias2,
                "variance": found.variance,
                "noise": found.noise,
            }
        },
        findings={"recommended_alpha": alphas[best], "test_error": errors[best]},
        answers=[
            f"Recommended: α = {rounded(alphas[best])}, where the test error is "
            f"{rounded(errors[best])}: bias² {rounded(found.bias2[best])}, variance "
            f"{rounded(found.variance[best])} and noise {rounded(found.noise[best])}.",
            *regimes(alphas, errors, found.bias2, found.variance, "bias²"),
            *grid_edge(best, alphas, "--alpha-grid"),
        ],
        figures={"bias_variance": _figure(found)},
        highlight=list(dict.fromkeys([best, 0, len(alphas) - 1])),
    )


def _figure(found: TradeOff) -> Figure:
    best = rounded(found.alphas[found.best])
    plot = decay_plot(
        f"Bias and variance with N = {found.size:,}; α = {best} is best",
        "Mean square error per example",
        found.alphas,
        found.test_error,
        {"Bias²": found.bias2, "Variance": found.variance, "Noise": found.noise},
    )
    return Figure(
        plot,
        "The test error, in black, is the sum of the other three curves. More decay lowers the "
        f"variance and adds bias; on this grid their sum is least at α = {best}, the dashed line.",
    )
