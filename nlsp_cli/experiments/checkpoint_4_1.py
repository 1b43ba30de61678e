"""Training and test error against the size of the training set, without weight decay."""

import numpy as np
from pydantic import Field

from nlsp_cli import parallel
from nlsp_cli.config.fields import Grid, RowCount, Simulated
from nlsp_cli.core import Array
from nlsp_cli.core.simulation import LinearTruth, chunk_sizes, learning_errors
from nlsp_cli.errors import limit_work
from nlsp_cli.outputs.plots import Line, Mark, Plot, Points, Rule
from nlsp_cli.outputs.result import Columns, Result
from nlsp_cli.phrases import counted, rounded

QUESTION = (
    "How do the training and test errors of a linear model change as its training set grows, "
    "when does a second input pay, and where do the errors end up?"
)


class Params(Simulated):
    sizes: Grid[RowCount] = Field(description="Training set sizes.")


def run(params: Params) -> Result:
    truth, sizes = LinearTruth(np.array(params.weights), params.noise), np.array(params.sizes)
    models = len(params.weights) - 1
    limit_work(
        params.repetitions * len(sizes) * models**3, 1e10, "--repetitions × --sizes × inputs³"
    )

    chunks = list(chunk_sizes(params.repetitions, 2 * (models + 2) ** 2))

    def simulate(chunk: int) -> Array:
        rng = np.random.default_rng([params.seed, chunk])
        return learning_errors(truth, sizes, params.test_size, chunks[chunk], rng)

    # Each is (sizes, models, 2), for training and test.
    errors, squares = (
        np.sum(parallel.each(simulate, range(len(chunks)), "Simulating"), axis=0)
        / params.repetitions
    )
    ses = np.sqrt(np.maximum(squares - errors**2, 0) / (params.repetitions - 1))
    theory = np.array([truth.expected_errors(sizes, k + 1) for k in range(models)]).transpose(
        2, 0, 1
    )
    table: Columns = {
        "size": sizes.repeat(models),
        "inputs": np.tile(np.arange(1, models + 1), len(sizes)),
    }
    for suffix, values in (("error", errors), ("se", ses), ("theory", theory)):
        table |= {
            f"train_{suffix}": values[..., 0].ravel(),
            f"test_{suffix}": values[..., 1].ravel(),
        }

    shown = sorted({0, models - 1})  # the smallest model and the full one
    crossover, expected = _crossover(sizes, errors[..., 1]), _crossover(sizes, theory[..., 1])
    answers = [_who_wins(models, sizes, crossover, expected)] if models > 1 else []
    answers += [
        f"With {counted(k + 1, 'input')}, training and test error go from "
        f"{rounded(errors[0, k, 0])} and {rounded(errors[0, k, 1])} at N = {sizes[0]:,} to "
        f"{rounded(errors[-1, k, 0])} and {rounded(errors[-1, k, 1])} at N = {sizes[-1]:,}. Their "
        f"common limit is {rounded(truth.noise_floor(k + 1))}, "
        + (
            "the noise variance."
            if k + 1 == models
            else "the noise variance plus what the omitted inputs explain."
        )
        for k in shown
    ]
    heavy_tails = (
        f"For N ≤ {models + 4} the full model's test error has infinite variance, so its standard "
        "error there understates the scatter."
    )
    return Result(
        tables={"errors": table},
        findings={
            "crossover_size": crossover,
            "theory_crossover_size": expected,
            "noise_variance": params.noise**2,
        },
        answers=answers,
        warnings=[heavy_tails] * bool(sizes[0] <= models + 4),
        figures={"learning_curves": _plot(truth, sizes, errors, ses, theory, shown)},
        highlight=None
        if crossover is None
        else params.sizes.index(crossover) * models + models - 1,
    )


def _crossover(sizes: Array, test_errors: Array) -> int | None:
    """The least size from which the model with every input has the least test error."""
    if test_errors.shape[1] < 2:
        return None
    errors = np.nan_to_num(test_errors, nan=np.inf)
    from_here_on = np.logical_and.accumulate((errors[:, -1] < errors[:, :-1].min(axis=1))[::-1])[
        ::-1
    ]
    return int(sizes[from_here_on.argmax()]) if from_here_on.any() else None


def _who_wins(models: int, sizes: Array, crossover: int | None, expected: int | None) -> str:
    theory = f"theory: N = {expected:,}" if expected else "in theory it does not win here"
    if crossover is None:
        return (
            f"At N = {sizes[-1]:,} the model with {models} inputs still tests no better than a "
            f"smaller one ({theory})."
        )
    below = " Below that, its extra weight costs more in variance than it saves in bias." * bool(
        crossover > sizes[0]
    )
    return (
        f"The model with {models} inputs has the least test error from N = {crossover:,} on "
        f"({theory}).{below}"
    )


def _plot(
    truth: LinearTruth, sizes: Array, errors: Array, ses: Array, theory: Array, shown: list[int]
) -> Plot:
    marks: list[Mark] = []
    for colour, k in enumerate(shown):
        name = counted(k + 1, "input")
        for side, label, marker in ((1, "test", "o"), (0, "training", "^")):
            marks.append(
                Points(
                    sizes,
                    errors[:, k, side],
                    f"{name}: {label} ± 2 SE",
                    colour,
                    marker,
                    5.5,
                    2 * ses[:, k, side],
                )
            )
            marks.append(Line(sizes, theory[:, k, side], f"{name}: theory", colour, width=1))
        marks.append(Rule(f"{name}: noise floor", y=truth.noise_floor(k + 1), colour=colour))
    top = 1.1 * min(errors[:, shown].max(), 5 * truth.noise_floor(1))
    title = "Error against the size of the training set"
    return Plot(
        title,
        "Training examples N",
        "Mean square error per example",
        marks,
        log_x=True,
        y_limits=(0, top),
    )
