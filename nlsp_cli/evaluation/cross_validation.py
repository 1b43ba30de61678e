"""A model's fit to the training rows, beside the fits that predict the rows it is tested on."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nlsp_cli import parallel
from nlsp_cli.core import Array
from nlsp_cli.core.splits import Curve
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.table.dataset import Dataset
from nlsp_cli.models.base import Fit, Fitted, Model
from nlsp_cli.models.out_of_fold import OutOfFold, Trial, out_of_fold


@dataclass(frozen=True)
class Fold:
    """Held-out rows, and a fit that did not see them. A single split has one such fold."""

    fit: Any
    rows: Sample
    places: Array  # of the rows, among all those that are tested


@dataclass(frozen=True)
class ModelFits:
    """`fit` is to all the training rows, and is what a run saves and explains."""

    fit: Any
    folds: list[Fold]  # if no row is held out, one of the training rows themselves

    @classmethod
    def of(
        cls, model: Model, data: Dataset, seed: int, stand_in: Model | None = None
    ) -> "ModelFits":
        """stand_in: a quicker model, and no better one, to fit in the folds."""
        parallel.announce("Fitting")
        fit = model.fit(data.train.sample, np.random.default_rng(seed))
        fits = [fit] if data.folds is None else _tried([(stand_in or model, (seed,))], data)[0].fits
        return cls(fit, folds_of(fits, data))

    def part(self, fitted: Callable[[Any], Fitted]) -> "ModelFits":
        """Another model that each of the fits holds, such as one of its members."""
        folds = [replace(fold, fit=Fit(fitted(fold.fit), 0)) for fold in self.folds]
        return ModelFits(Fit(fitted(self.fit), 0), folds)

    def mean(self, measure: Callable[[Any, Sample], Any]) -> Array:
        """What is measured of a fit on some rows, averaged over the folds by their sizes."""
        sizes = [len(fold.rows) for fold in self.folds]
        found = [measure(fold.fit, fold.rows) for fold in self.folds]
        return np.asarray(np.average(found, axis=0, weights=sizes))


def folds_of(fits: list[Any], data: Dataset) -> list[Fold]:
    return [Fold(fit, rows, places) for fit, (places, rows) in zip(fits, data.held_out)]


def in_row_order(folds: list[Fold], parts: list[Array]) -> Array:
    """One array (N, …) from each fold's."""
    return np.concatenate(parts)[np.argsort(np.concatenate([fold.places for fold in folds]))]


def named_seed(seed: int, name: str) -> tuple[int, int]:
    """A model's random numbers follow its name, so that the models beside it change nothing."""
    return seed, zlib.crc32(name.encode())


def cross_validate(models: Mapping[str, Model], data: Dataset, seed: int) -> dict[str, OutOfFold]:
    """Each model's fits without each of the data's tested folds."""
    seeded = [(model, named_seed(seed, name)) for name, model in models.items()]
    return dict(zip(models, _tried(seeded, data)))


def _tried(seeded: Sequence[tuple[Model, tuple[int, ...]]], data: Dataset) -> list[OutOfFold]:
    assert data.folds is not None
    rows = data.fitted_without
    trials = [Trial(model, rows, data.folds, seed, data.tested_folds) for model, seed in seeded]
    return out_of_fold(trials, lambda fitted, held: {}, keep_fits=True)


def fold_means(losses: Array, folds: Array) -> Array:
    """The mean loss in each fold. (N, …), (N,) -> (F, …)."""
    return np.array([losses[folds == fold].mean(axis=0) for fold in np.unique(folds)])


def validation_curve(losses: Array, folds: Array) -> Curve:
    """The mean of A columns of out-of-fold losses, with its standard error over the folds."""
    return Curve.of_folds(fold_means(losses, folds), np.unique(folds, return_counts=True)[1])
