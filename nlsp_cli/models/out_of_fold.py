"""The one loop over folds. Models use it to tune themselves, and the evaluation to score them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nlsp_cli import parallel
from nlsp_cli.core import Array
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.models.base import Fit, Fitted, Model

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
    scored: the folds to predict; by default all. The rows of the others get NaN.
    forward: fit to the earlier folds only, so that the first cannot be predicted.
    """

    model: Model
    rows: Sample | Callable[[Array], Sample]
    folds: Array
    seed: tuple[int, ...]
    scored: Sequence[int] | None = None
    forward: bool = False

    @property
    def fold_numbers(self) -> list[int]:
        """Of the folds that are predicted."""
        present = np.unique(self.folds).tolist()[self.forward :]
        return [fold for fold in present if self.scored is None or fold in self.scored]


@dataclass(frozen=True)
class OutOfFold:
    """What was measured on each row, by a fit that did not see it."""

    values: dict[str, Array]  # each (N, …), in the order of the rows
    networks: int
    seconds: float
    fits: list[Fit[Fitted]]  # fold by fold, if they were kept

    @property
    def outputs(self) -> Array:
        return self.values["outputs"]


def out_of_fold(
    trials: Sequence[Trial], measure: Measure = outputs_only, keep_fits: bool = False
) -> list[OutOfFold]:
    """Fit each trial's model without each fold in turn, and measure it on that fold."""

    def one_fold(task: tuple[int, int]) -> OutOfFold:
        began = time.perf_counter()
        fold, number = task
        trial = trials[number]
        unseen = trial.folds >= fold if trial.forward else trial.folds == fold
        sample = trial.rows(unseen) if callable(trial.rows) else trial.rows
        fit = trial.model.fit_weighted(sample[~unseen], np.random.default_rng([*trial.seed, fold]))
        values = measure(fit.model, sample[trial.folds == fold])
        seconds = time.perf_counter() - began
        return OutOfFold(values, fit.networks, seconds, [fit] if keep_fits else [])

    # Fold by fold, so that the pace of the first few tasks is typical of the rest.
    tasks = sorted(
        (fold, number) for number, trial in enumerate(trials) for fold in trial.fold_numbers
    )
    parts: list[list[OutOfFold]] = [[] for _ in trials]
    for (_, number), part in zip(tasks, parallel.each(one_fold, tasks, "Cross-validating")):
        parts[number].append(part)
    return [_in_row_order(own, trial) for own, trial in zip(parts, trials)]


def _in_row_order(parts: list[OutOfFold], trial: Trial) -> OutOfFold:
    rows = np.concatenate([np.flatnonzero(trial.folds == fold) for fold in trial.fold_numbers])
    values = {}
    for name, first in parts[0].values.items():
        values[name] = np.full((len(trial.folds), *first.shape[1:]), np.nan)
        values[name][rows] = np.concatenate([part.values[name] for part in parts])
    return OutOfFold(
        values,
        sum(part.networks for part in parts),
        sum(part.seconds for part in parts),
        [fit for part in parts for fit in part.fits],
    )
