"""Several models on the same folds."""

import zlib
from collections.abc import Mapping

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.splits import Curve
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.models.base import Model
from nlsp_cli.models.out_of_fold import Measure, OutOfFold, Trial, out_of_fold, outputs_only


def named_seed(seed: int, name: str) -> tuple[int, int]:
    """A model's random numbers follow its name, so that the models beside it change nothing."""
    return seed, zlib.crc32(name.encode())


def cross_validate(
    models: Mapping[str, Model],
    sample: Sample,
    folds: Array,
    seed: int,
    measure: Measure = outputs_only,
) -> dict[str, OutOfFold]:
    """What `measure` finds on each row, for each model fitted without that row's fold."""
    trials = [
        Trial(model, sample.filled_without, folds, named_seed(seed, name))
        for name, model in models.items()
    ]
    return dict(zip(models, out_of_fold(trials, measure)))


def fold_means(losses: Array, folds: Array) -> Array:
    """The mean loss in each fold. (N, …), (N,) -> (F, …)."""
    return np.array([losses[folds == fold].mean(axis=0) for fold in np.unique(folds)])


def validation_curve(losses: Array, folds: Array) -> Curve:
    """The mean of A columns of out-of-fold losses, with its standard error over the folds."""
    return Curve.of_folds(fold_means(losses, folds), np.unique(folds, return_counts=True)[1])
