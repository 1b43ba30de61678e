"""Data sets drawn from a known function, so that errors can be measured against the truth."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.series import time_averaging
from nlsp_cli.datasets.options import DataParams
from nlsp_cli.reading.table import Column, Table

FIRST_DAY = float(np.datetime64("1901-01-01", "s").astype(int))


@dataclass(frozen=True)
class Generator:
    names: tuple[str, ...]
    draw_inputs: Callable[[int, np.random.Generator], Array]
    truth: Callable[[Array], Array]
    rows: int
    noise: float
    daily: bool = False
    sides: tuple[str, str] | None = None  # classes for y: where it is at most 0, and above

    def draw(self, rows: int, rng: np.random.Generator) -> tuple[Array, Array]:
        inputs = self.draw_inputs(rows, rng)
        return inputs, self.truth(inputs) + self.noise * rng.standard_normal(rows)

    def table(self, name: str, rows: int, rng: np.random.Generator) -> Table:
        inputs, targets = self.draw(rows, rng)
        columns = [Column(n, "number", v) for n, v in zip((*self.names, "y"), (*inputs.T, targets))]
        if self.sides:
            columns[-1] = Column("y", "text", (targets > 0).astype(float), self.sides)
        if self.daily:
            columns.append(Column("date", "date", FIRST_DAY + 86400.0 * np.arange(rows)))
        return Table(name, columns, np.arange(1, rows + 1))


def _friedman(inputs: Array) -> Array:
    """Friedman's (1991) first function. Only five of its ten inputs matter."""
    x = inputs.T
    return 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


GENERATORS = {
    "sine": Generator(
        ("x",),
        lambda rows, rng: 4 * np.pi * (rng.permutation(rows) + rng.random(rows))[:, None] / rows,
        lambda inputs: np.sin(inputs[:, 0]),
        rows=60,
        noise=0.5**0.5,  # the standard deviation of the signal
    ),
    "friedman": Generator(
        tuple(f"x{number}" for number in range(1, 11)),
        lambda rows, rng: rng.random((rows, 10)),
        _friedman,
        rows=2000,
        noise=1.0,
    ),
    "circle": Generator(
        ("x1", "x2"),
        lambda rows, rng: rng.standard_normal((rows, 2)),
        lambda inputs: np.hypot(*inputs.T) - np.sqrt(2 * np.log(2)),  # the median distance
        rows=1000,
        noise=0.0,
        sides=("inside", "outside"),
    ),
    "quadratic": Generator(
        ("x",),
        lambda rows, rng: rng.standard_normal((rows, 1)),
        lambda inputs: inputs[:, 0] + inputs[:, 0] ** 2,
        rows=36_525,
        noise=time_averaging.NOISE,
        daily=True,
    ),
    # Like a river that floods: y answers only to an x that is high even for a month's highest.
    "threshold": Generator(
        ("x",),
        lambda rows, rng: rng.standard_normal((rows, 1)),
        lambda inputs: np.maximum(inputs[:, 0] - 2, 0),
        rows=10_957,  # thirty years
        noise=0.05,
        daily=True,
    ),
}


def generator_of(params: DataParams) -> Generator | None:
    """The generator that `--data` names, with the rows and the noise that were asked for."""
    usual = GENERATORS.get(params.data.lower())
    if usual is None:
        return None
    noise = usual.noise if params.noise is None else params.noise
    return replace(usual, rows=params.rows or usual.rows, noise=noise)
