"""The one loop over folds. Models use it to tune themselves, and the evaluation to score them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nlsp_cli import parallel
from nlsp_cli.core import Array
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.models.base import Fitted, Model

# From a fold's fitted model and its held-out rows, to named arrays with one entry for each row.
Measure = Callable[[Fitted, Sample], dict[str, Array]]


def outputs_only(fitted: Fitted, held: Sample) -> dict[str, Array]:
    return {"outputs": fitted.outputs(held.inputs)}


@dataclass(frozen=True)
class Trial:
    """One model to be tried on one set of rows.

    rows: a sample, or a function from a mask of the held-out rows to the whole sample. The
        function can fit something of its own, such as a seasonal cycle, without those rows.
    folds (N,): each row's fold, from `Sample.folds`.
    seed: numbers that, with the fold's, seed each fit.
    """

    model: Model
    rows: Sample | Callable[[Array], Sample]
    folds: Array
    seed: tuple[int, ...]


@dataclass(frozen=True)
class OutOfFold:
    """What was measured on each row, by a fit that did not see it."""

    values: dict[str, Array]  # each (N, …), in the order of the rows
    networks: int
    seconds: float

    @property
    def outputs(self) -> Array:
        return self.values["outputs"]


def out_of_fold(trials: Sequence[Trial], measure: Measure = outputs_only) -> list[OutOfFold]:
    """Fit each trial's model without each fold in turn, and measure it on that fold."""

    def one_fold(task: tuple[int, int]) -> OutOfFold:
        began = time.perf_counter()
        fold, number = task
        trial = trials[number]
        held = trial.folds == fold
        sample = trial.rows(held) if callable(trial.rows) else trial.rows
        fit = trial.model.fit_weighted(sample[~held], np.random.default_rng([*trial.seed, fold]))
        values = measure(fit.model, sample[held])
        return OutOfFold(values, fit.networks, time.perf_counter() - began)

    # Fold by fold, so that the pace of the first few tasks is typical of the rest.
    tasks = sorted(
        (int(fold), number)
        for number, trial in enumerate(trials)
        for fold in np.unique(trial.folds)
    )
    parts: list[list[OutOfFold]] = [[] for _ in trials]
    for (_, number), part in zip(tasks, parallel.each(one_fold, tasks, "Cross-validating")):
        parts[number].append(part)
    return [_in_row_order(own, trial.folds) for own, trial in zip(parts, trials)]


def _in_row_order(parts: list[OutOfFold], folds: Array) -> OutOfFold:
    places = np.argsort(np.argsort(folds, kind="stable"))
    values = {
        name: np.concatenate([part.values[name] for part in parts])[places]
        for name in parts[0].values
    }
    return OutOfFold(
        values, sum(part.networks for part in parts), sum(part.seconds for part in parts)
    )
