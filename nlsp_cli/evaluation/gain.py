"""What a nonlinear fit gains over a linear one, on contiguous folds, with its uncertainty."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from nlsp_cli import parallel
from nlsp_cli.config.fields import Folds, Hidden, Level, Members, Parameters
from nlsp_cli.core import Array, bootstrap, serial
from nlsp_cli.core.intervals import central
from nlsp_cli.core.splits import contiguous_folds
from nlsp_cli.datasets.windowed import Prepare
from nlsp_cli.models.base import Sample, predict
from nlsp_cli.models.bayesian import fit_evidence
from nlsp_cli.models.linear import fit_linear

FEWEST_SAMPLES = 20
RESAMPLES = 1_000
MOST_BLOCKS = 300

Nonlinear = Callable[[Sample, Array, np.random.Generator], Array]


class GainParams(Parameters):
    folds: Folds = Field(description="Contiguous cross-validation folds.")
    hidden: Hidden
    members: Members
    level: Level

    def networks(self, sample: Sample, inputs: Array, rng: np.random.Generator) -> Array:
        return predict(fit_evidence(sample, self.hidden, self.members, rng).model, inputs)


@dataclass(frozen=True)
class Gain:
    """Each sample's squares out of fold, (N, 3): about the mean, the line and the nonlinear fit."""

    squares: Array

    def block_length(self) -> int:
        memory = serial.block_length(self.squares[:, 1] - self.squares[:, 2])
        return int(np.ceil(max(memory, len(self.squares) / MOST_BLOCKS, 1)))

    def resampled(self, block: int, seed: int) -> Array:
        """The gain in block-bootstrap samples. One seed gives paired samples of equal records."""
        sums = bootstrap.resampled_sums(
            self.squares, block, RESAMPLES, np.random.default_rng([seed, 4])
        )
        return (sums[:, 1] - sums[:, 2]) / np.where(sums[:, 0] > 0, sums[:, 0], np.nan)

    def row(self, level: float, seed: int) -> dict[str, float]:
        total, linear, nonlinear = self.squares.sum(axis=0)
        total = total or np.nan
        low, high = central(self.resampled(self.block_length(), seed), level)
        return {
            "samples": len(self.squares),
            "linear_r2": 1 - linear / total,
            "nonlinear_r2": 1 - nonlinear / total,
            "gain": (linear - nonlinear) / total,
            "gain_low": low,
            "gain_high": high,
        }


def measure_gains(
    records: list[tuple[int, Prepare]], nonlinear: Nonlinear, folds: int, seed: int
) -> list[Gain]:
    """Cross-validate both fits on each record, given as its length and how to prepare it."""

    def one_fold(task: tuple[int, int]) -> Array:
        fold, record = task
        length, prepare = records[record]
        held = contiguous_folds(length, min(folds, length)) == fold
        if not held.any():
            return np.empty((0, 3))
        samples = prepare(held)
        train, inputs = (
            Sample(samples[~held, :-1], samples[~held, -1], ordered=True),
            samples[held, :-1],
        )
        rng = np.random.default_rng([seed, length, fold])
        fits = predict(fit_linear(train).model, inputs), nonlinear(train, inputs, rng)
        return np.column_stack([samples[held, -1], *fits])

    tasks = [(fold, record) for fold in range(folds) for record in range(len(records))]
    outcomes = parallel.each(one_fold, tasks, "Cross-validating")
    gains = []
    for record in range(len(records)):
        values = np.concatenate(outcomes[record :: len(records)])
        observed = values[:, :1].copy()
        values[:, 0] = observed.mean()
        gains.append(Gain((values - observed) ** 2))
    return gains
