"""Ridge, the lasso and stepwise regression: linear models that hold their predictors back."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nlsp_cli.core import Array, lasso, ridge
from nlsp_cli.core.lasso.path import lasso_path
from nlsp_cli.core.lasso.stepwise import stepwise
from nlsp_cli.core.least_squares import Spectrum, least_squares, weighted_rows
from nlsp_cli.core.scaling import Scaler
from nlsp_cli.core.splits import Curve
from nlsp_cli.datasets.sample import checked_numbers
from nlsp_cli.errors import InputError
from nlsp_cli.models.arguments import checks_arguments
from nlsp_cli.models.base import Fit, Sample
from nlsp_cli.models.calibration import HeldOut, held_out_outputs
from nlsp_cli.models.linear import Linear, LinearModel

__all__ = ["Lasso", "PathFit", "Ridge", "Stepwise", "fit_lasso", "fit_ridge", "fit_stepwise"]

USUAL_FOLDS = 10  # as in glmnet


@dataclass(frozen=True)
class PathFit(Fit[LinearModel]):
    """The model at the penalty of least validation error, and the whole path."""

    alphas: Array  # (A,), increasing
    weights: Array  # (A, D), on the scaled inputs
    freedom: Array  # (A,)
    curve: Curve
    validation: str
    scaler: Scaler
    level: float
    sample: Sample
    chosen: "_AtPenalty"

    def at(self, place: int) -> LinearModel:
        return LinearModel.unscaled(self.scaler, self.level, self.weights[place])

    def held_out_outputs(self, rng: np.random.Generator) -> HeldOut:
        """By folds, at the chosen penalty.

        Leave-one-out would not do: beside the row's inputs, its prediction betrays its residual.
        """
        return HeldOut(held_out_outputs(self.chosen, self.sample, rng))


@dataclass(frozen=True)
class _AtPenalty(Linear):
    """Ridge or the lasso, with a penalty that has been chosen already."""

    alpha: float  # the lasso's is for each row, as in its validation
    lasso: bool
    standardize: bool
    takes_weights: ClassVar[bool] = True

    def fit(self, sample: Sample, rng: np.random.Generator) -> Fit[LinearModel]:
        scaler, level, targets = _centred(sample, self.standardize)
        inputs = scaler.weighted(sample.inputs, sample.weights)
        targets = weighted_rows(targets, sample.weights)
        if self.lasso and self.alpha > 0:
            weights = lasso_path(inputs, targets, np.array([self.alpha * sample.counts.sum()]))
        else:
            weights = Spectrum.of(inputs).weights(targets, np.array([self.alpha]))
        return Fit(LinearModel.unscaled(scaler, level, weights[0]), 0)


@checks_arguments
def fit_stepwise(sample: Sample) -> Fit[LinearModel]:
    """Least squares on the predictors that partial F tests add, and do not remove again."""
    sample = _checked(sample).repeated(np.random.default_rng(0))
    scaler, level, targets = _centred(sample, True)
    kept, weights = stepwise(scaler.apply(sample.inputs), targets), np.zeros(len(scaler.mean))
    if len(kept):
        inputs, own = sample.inputs[:, kept], Scaler(scaler.mean[kept], scaler.scale[kept])
        weights[kept] = least_squares(own.weighted(inputs, None, out=inputs), targets)
    return Fit(LinearModel.unscaled(scaler, level, weights), 0)


@checks_arguments
def fit_ridge(
    sample: Sample,
    rng: np.random.Generator,
    alphas: Array | None = None,
    folds: int | None = None,
    standardize: bool = True,
) -> PathFit:
    """Minimise RSS + α‖w‖², with α chosen by validation.

    alphas: the penalties to try; by default 100, scaled to the data.
    folds: by default exact leave-one-out, or ten folds where the rows are ordered or grouped.
    standardize: penalise the coefficients of standardised inputs, not of the given ones.
    """
    sample = _checked(sample)
    counts = sample.weights
    scaler, level, targets = _centred(sample, standardize)
    spectrum = Spectrum.of(scaler.weighted(sample.inputs, counts))
    alphas = ridge.default_alphas(spectrum) if alphas is None else _checked_alphas(alphas)
    weights = spectrum.weights(weighted_rows(targets, counts), alphas)
    freedom = spectrum.degrees_of_freedom(alphas)
    if folds is None and not sample.ordered and sample.groups is None:
        curve = ridge.leave_one_out(spectrum, targets, alphas, counts)
        validation = "leave-one-out"
    else:
        del spectrum  # which holds a copy of the inputs, as each fold will
        fold = sample.folds(folds or USUAL_FOLDS, rng)
        curve = ridge.cross_validate(sample.inputs, targets, alphas, fold, standardize, counts)
        validation = _describe(sample, fold)
    model = LinearModel.unscaled(scaler, level, weights[curve.best])
    chosen = _AtPenalty(alphas[curve.best], False, standardize)
    return PathFit(
        model, 0, alphas, weights, freedom, curve, validation, scaler, level, sample, chosen
    )


@checks_arguments
def fit_lasso(
    sample: Sample,
    rng: np.random.Generator,
    alphas: Array | None = None,
    folds: int | None = None,
    standardize: bool = True,
) -> PathFit:
    """Minimise ½RSS + α‖w‖₁, with α chosen on ten folds. The options are those of `fit_ridge`."""
    sample = _checked(sample)
    counts = sample.weights
    scaler, level, targets = _centred(sample, standardize)
    inputs = scaler.apply(sample.inputs)
    if alphas is None:
        alphas = lasso.default_alphas(inputs, targets, counts=counts)
    alphas = _checked_alphas(alphas)
    fold = sample.folds(folds or USUAL_FOLDS, rng)
    weights, curve = lasso.cross_validate(inputs, targets, alphas, fold, standardize, counts)
    freedom = np.minimum(np.count_nonzero(weights, axis=1), len(sample) - 1)
    model = LinearModel.unscaled(scaler, level, weights[curve.best])
    chosen = _AtPenalty(alphas[curve.best] / sample.counts.sum(), True, standardize)
    validation = _describe(sample, fold)
    return PathFit(
        model, 0, alphas, weights, freedom, curve, validation, scaler, level, sample, chosen
    )


@dataclass(frozen=True)
class Stepwise(Linear):
    @checks_arguments
    def fit(self, sample: Sample, rng: np.random.Generator) -> Fit[LinearModel]:
        return fit_stepwise(sample)


@dataclass(frozen=True)
class Penalised(Linear):
    """The settings of `fit_ridge` and `fit_lasso`."""

    alphas: Any = None
    folds: int | None = None
    standardize: bool = True
    takes_weights: ClassVar[bool] = True


class Ridge(Penalised):
    def fit(self, sample: Sample, rng: np.random.Generator) -> PathFit:
        return fit_ridge(sample, rng, self.alphas, self.folds, self.standardize)


class Lasso(Penalised):
    def fit(self, sample: Sample, rng: np.random.Generator) -> PathFit:
        return fit_lasso(sample, rng, self.alphas, self.folds, self.standardize)


def _checked(sample: Sample) -> Sample:
    if sample.classes:
        raise InputError("sample holds classes, and this model is for regression.")
    sample = sample.checked(keep_scale=True)  # so that α means what the formula says
    if sample.unit_count < 2:
        raise InputError("sample has one row, or one group, and validation needs two or more.")
    return sample


def _checked_alphas(alphas: Array) -> Array:
    alphas = np.unique(checked_numbers(np.atleast_1d(alphas), "alphas", dimensions=1))
    if not len(alphas) or alphas[0] < 0:
        raise InputError("alphas must hold one or more penalties, none of them negative.")
    return alphas


def _centred(sample: Sample, standardize: bool) -> tuple[Scaler, float, Array]:
    """The inputs' scaler, the targets' mean, and the targets less that."""
    scaler = Scaler.of(sample.inputs, standardize, sample.weights)
    level = float(np.average(sample.targets, weights=sample.weights))
    return scaler, level, sample.targets - level


def _describe(sample: Sample, fold: Array) -> str:
    return f"{fold.max() + 1} {'contiguous' if sample.ordered else 'random'} folds"
