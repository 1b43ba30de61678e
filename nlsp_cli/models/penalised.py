"""Ridge, the lasso and stepwise regression: linear models that hold their predictors back."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array, lasso, ridge
from nlsp_cli.core.least_squares import Spectrum, least_squares
from nlsp_cli.core.scaling import Scaler
from nlsp_cli.core.splits import Curve
from nlsp_cli.core.stepwise import stepwise
from nlsp_cli.models.base import Fit, Sample
from nlsp_cli.models.linear import LinearModel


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

    def at(self, place: int) -> LinearModel:
        return LinearModel.unscaled(self.scaler, self.level, self.weights[place])


def fit_stepwise(sample: Sample) -> Fit[LinearModel]:
    scaler, inputs, level, targets = _centred(sample, True)
    kept, weights = stepwise(inputs, targets), np.zeros(inputs.shape[1])
    if len(kept):
        weights[kept] = least_squares(inputs[:, kept], targets)
    return Fit(LinearModel.unscaled(scaler, level, weights), 0)


def fit_ridge(
    sample: Sample,
    rng: np.random.Generator,
    alphas: Array | None = None,
    folds: int | None = None,
    standardize: bool = True,
) -> PathFit:
    """Validated by exact leave-one-out, unless the rows are ordered or `folds` is given."""
    scaler, inputs, level, targets = _centred(sample, standardize)
    spectrum = Spectrum.of(inputs)
    alphas = ridge.default_alphas(spectrum) if alphas is None else np.unique(alphas)
    if folds is None and not sample.ordered:
        curve, validation = ridge.leave_one_out(spectrum, targets, alphas), "leave-one-out"
    else:
        fold = sample.folds(folds or 10, rng)
        curve = ridge.cross_validate(inputs, targets, alphas, fold, standardize)
        validation = _describe(sample, fold)
    weights, freedom = spectrum.weights(targets, alphas), spectrum.degrees_of_freedom(alphas)
    model = LinearModel.unscaled(scaler, level, weights[curve.best])
    return PathFit(model, 0, alphas, weights, freedom, curve, validation, scaler, level)


def fit_lasso(
    sample: Sample,
    rng: np.random.Generator,
    alphas: Array | None = None,
    folds: int | None = None,
    standardize: bool = True,
) -> PathFit:
    scaler, inputs, level, targets = _centred(sample, standardize)
    alphas = lasso.default_alphas(inputs, targets) if alphas is None else np.unique(alphas)
    fold = sample.folds(folds or 10, rng)
    weights, curve = lasso.cross_validate(inputs, targets, alphas, fold, standardize)
    freedom = np.minimum(np.count_nonzero(weights, axis=1), len(sample) - 1)
    model = LinearModel.unscaled(scaler, level, weights[curve.best])
    return PathFit(
        model, 0, alphas, weights, freedom, curve, _describe(sample, fold), scaler, level
    )


def _centred(sample: Sample, standardize: bool) -> tuple[Scaler, Array, float, Array]:
    scaler, level = Scaler.of(sample.inputs, standardize), float(sample.targets.mean())
    return scaler, scaler.apply(sample.inputs), level, sample.targets - level


def _describe(sample: Sample, fold: Array) -> str:
    return f"{fold.max() + 1} {'contiguous' if sample.ordered else 'random'} folds"
