"""nlsp's models as scikit-learn estimators. The command line never imports this module.

Every estimator takes these parameters, after its own:

ordered: the rows are in order of time. Validation then holds out whole stretches of them, and
    bootstrap samples draw blocks.
random_state: a seed, a `RandomState`, or None for new random numbers in each fit.
n_jobs: the cores to use. None is one, and -1 is all. It changes no result.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike

from nlsp_cli import parallel
from nlsp_cli.config.uncertainty import DistributionName
from nlsp_cli.core import Array
from nlsp_cli.core.distributions import Distribution
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.errors import InputError
from nlsp_cli.models.bagging import Bagging
from nlsp_cli.models.base import Fitted, Model
from nlsp_cli.models.bayesian import BayesianEnsemble
from nlsp_cli.models.calibration import Calibrating, calibrated
from nlsp_cli.models.committee import Committee
from nlsp_cli.models.networks import NetworkEnsemble
from nlsp_cli.models.penalised import Lasso, PathFit, Penalised, Ridge

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_regressor
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as missing:
    raise ImportError(
        "nlsp's estimators need scikit-learn 1.6 or later: pip install 'scikit-learn>=1.6'"
    ) from missing

__all__ = [
    "BaggedNetworkClassifier",
    "BaggedNetworkRegressor",
    "BayesianNetworkClassifier",
    "BayesianNetworkRegressor",
    "CommitteeRegressor",
    "LassoRegressor",
    "RidgeRegressor",
]


FEWEST_ROWS = 3  # one to hold out, and two to validate on
FEWEST_DISTINCT = 8  # a limit: fewer distinct rows are a design, and no split could spare one
# `Sample.checked` looks for NaN, and to look twice would slow the linear models by a tenth.
TRAINING_CHECKS = {"dtype": float, "ensure_min_samples": FEWEST_ROWS, "ensure_all_finite": False}


def _refuse_masked(**arrays: ArrayLike) -> None:
    """scikit-learn would drop the mask, and use the values under it."""
    for name, values in arrays.items():
        if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
            raise ValueError(f"{name} has masked values. Drop or fill those rows first.")


def _merged_copies(sample: Sample) -> Sample:
    """Equal rows as one row with their total weight, so that no split separates them.

    A row given twice and a row of weight 2 then come to the same sample, in the same order. Rows
    are left alone if they are ordered or grouped, or if they are the cells of a design: a few
    sets of inputs, or inputs that recur with different targets.
    """
    if sample.ordered or sample.groups is not None:
        return sample
    if sample.weights is None and len(np.unique(sample.inputs[:, 0])) == len(sample):
        return sample  # the usual case, found quickly
    rows = np.ascontiguousarray(sample.inputs)
    as_bytes = rows.view(np.dtype((np.void, rows[0].nbytes))).ravel()
    _, first, same = np.unique(as_bytes, return_index=True, return_inverse=True)
    nothing_to_merge = sample.weights is None and len(first) == len(sample)
    is_design = (
        len(first) < FEWEST_DISTINCT or (sample.targets != sample.targets[first][same]).any()
    )
    if nothing_to_merge or is_design:
        return sample
    return replace(sample[first], weights=np.bincount(same, sample.counts))


@dataclass_transform(eq_default=False)
def _parameters(estimator: Any) -> Any:
    """Write `__init__` from the fields. scikit-learn supplies the `repr`."""
    return dataclass(estimator, repr=False, eq=False)


@_parameters
class _Estimator(BaseEstimator, ABC):
    _: KW_ONLY
    ordered: bool = False
    random_state: int | np.random.RandomState | None = None
    n_jobs: int | None = None

    # Networks take a weight of 100 for 100 observations, so theirs are scaled to a mean of 1.
    _relative_weights: ClassVar[bool] = True

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit to inputs X (N, D), and to values or class labels y (N,).

        sample_weight (N,): how much each row counts.
        groups (N,): labels. Rows that share one are held out, and resampled, together.
        """
        _refuse_masked(X=X, y=y)
        sample = self._sample(
            *validate_data(self, X, y, y_numeric=is_regressor(self), **TRAINING_CHECKS)
        )
        given: dict[str, Any] = {"weights": sample_weight, "groups": groups}
        with self._working():
            model = self._model()
            if getattr(self, "distribution", "auto") is None:
                raise ValueError("distribution must be a name, such as 'auto', and is None.")
            sample = replace(sample, ordered=self.ordered, **given)
            sample = _merged_copies(sample.checked("sample_weight", keep_scale=True))
            if sample.classes and not np.ptp(sample.targets):
                raise ValueError("sample_weight leaves only one class.")
            if self._relative_weights and sample.weights is not None:
                sample = replace(sample, weights=sample.weights / sample.weights.mean())
            self._keep(model.fit(sample, self._generator()))
        return self

    @abstractmethod
    def _model(self) -> Model:
        """The unfitted model that the parameters describe."""

    def _sample(self, inputs: Array, targets: Array) -> Sample:
        return Sample(inputs, targets)

    @contextmanager
    def _working(self) -> Iterator[None]:
        """On `n_jobs` cores. A mistake raises ValueError, as scikit-learn's tools expect."""
        try:
            with parallel.workers(effective_n_jobs(self.n_jobs)):
                yield
        except InputError as error:
            raise ValueError(str(error)) from None

    def _keep(self, fit: Any) -> None:
        self.model_ = fit.model

    def _generator(self) -> np.random.Generator:
        if isinstance(self.random_state, Integral):
            return np.random.default_rng(int(self.random_state))
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31))

    def _inputs(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        _refuse_masked(X=X)
        return validate_data(self, X, reset=False, dtype=float)


class _Regressor(RegressorMixin, _Estimator):
    def predict(self, X: ArrayLike) -> Array:
        """The mean of y at each row. -> (N,)."""
        inputs = self._inputs(X)
        return self.model_.outputs(inputs)[:, 0]

    def predict_distribution(self, X: ArrayLike) -> Distribution:
        """Of a new y at each row. It has `interval(level)`, `above(threshold)` and `crps(y)`."""
        inputs = self._inputs(X)
        return self._with_noise().distribution(inputs)

    def predict_quantiles(self, X: ArrayLike, quantiles: ArrayLike) -> Array:
        """The quantiles of a new y at each row, for Q probabilities. -> (N, Q)."""
        probabilities = np.atleast_1d(np.asarray(quantiles, float))
        inside = (probabilities > 0) & (probabilities < 1)
        if inside.ndim > 1 or not (inside.size and inside.all()):
            raise ValueError(f"quantiles must be a list of numbers between 0 and 1: {quantiles!r}.")
        return self.predict_distribution(X).quantiles(probabilities)

    def _with_noise(self) -> Any:
        return self.model_


class _Classifier(ClassifierMixin, _Estimator):
    def _sample(self, inputs: Array, targets: Array) -> Sample:
        check_classification_targets(targets)
        self.classes_, numbers = np.unique(targets, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y holds only one class, so there is nothing to tell apart.")
        return Sample(inputs, numbers, len(self.classes_))

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each of `classes_`. -> (N, K)."""
        inputs = self._inputs(X)
        return self.model_.probabilities(inputs)

    def predict(self, X: ArrayLike) -> Array:
        """The most probable class. -> (N,)."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


@_parameters
class BayesianNetworkRegressor(_Regressor):
    """An average of networks whose weight penalty is set by the evidence.

    hidden: hidden units in each network.
    members: how many networks.
    distribution: the noise: `auto`, `gaussian`, `varying` or `censored`.
    """

    hidden: int = BayesianEnsemble.hidden
    members: int = BayesianEnsemble.members
    distribution: DistributionName = "auto"

    def _model(self) -> Model:
        return BayesianEnsemble(self.hidden, self.members, self.distribution)


@_parameters
class BayesianNetworkClassifier(_Classifier):
    """`BayesianNetworkRegressor` for classes, with a softmax output."""

    hidden: int = BayesianEnsemble.hidden
    members: int = BayesianEnsemble.members

    def _model(self) -> Model:
        return BayesianEnsemble(self.hidden, self.members)


@_parameters
class BaggedNetworkRegressor(_Regressor):
    """An average of early-stopped networks, each trained on a bootstrap sample.

    hidden, members, distribution: as for `BayesianNetworkRegressor`.
    block_length: rows that are drawn together; by default from the autocorrelation, if `ordered`.
    """

    hidden: int = NetworkEnsemble.hidden
    members: int = Bagging.members
    block_length: int | None = None
    distribution: DistributionName = "auto"

    def _model(self) -> Model:
        bagging = Bagging(NetworkEnsemble(self.hidden), self.members, self.block_length)
        return Calibrating(bagging, self.distribution)


@_parameters
class BaggedNetworkClassifier(_Classifier):
    """`BaggedNetworkRegressor` for classes, with probabilities calibrated out of the bag."""

    hidden: int = NetworkEnsemble.hidden
    members: int = Bagging.members
    block_length: int | None = None

    def _model(self) -> Model:
        return Calibrating(Bagging(NetworkEnsemble(self.hidden), self.members, self.block_length))


@_parameters
class CommitteeRegressor(_Regressor):
    """Networks, Gaussian processes and ridge, mixed by how they do out of fold.

    hidden: hidden units in each network; by default from the numbers of rows and inputs.
    members: how many networks; at least five are trained.
    distribution: as for `BayesianNetworkRegressor`.
    """

    hidden: int | None = None
    members: int = Committee.members
    distribution: DistributionName = "auto"

    def _model(self) -> Model:
        return Calibrating(Committee(self.hidden, self.members), self.distribution)


@_parameters
class _PenalisedLine(_Regressor):
    alphas: ArrayLike | None = None
    folds: int | None = None
    standardize: bool = True

    _relative_weights: ClassVar[bool] = False  # so that α means what the formula says

    @abstractmethod
    def _model(self) -> Penalised: ...

    def _keep(self, fit: PathFit) -> None:
        self.model_, self._path = fit.model, deepcopy(fit)  # the caller may change its arrays
        self._calibrated: Fitted | None = None
        self.alpha_ = float(fit.alphas[fit.curve.best])
        self.coef_, self.intercept_ = fit.model.coefficients[:, 0], float(fit.model.intercept[0])

    def _with_noise(self) -> Any:
        """Found only when asked for, as it costs more than the fit."""
        if self._calibrated is None:
            if self._path.sample.unit_count < FEWEST_ROWS:
                raise ValueError(f"A distribution needs {FEWEST_ROWS} groups, or distinct rows.")
            rng = np.random.default_rng(0)
            with self._working():
                held_out = self._path.held_out_outputs(rng).outputs
                self._calibrated = calibrated(self.model_, self._path.sample, held_out, rng)
        return self._calibrated


class RidgeRegressor(_PenalisedLine):
    """Minimises RSS + α‖w‖², with α chosen by validation. It has `alpha_`, `coef_`, `intercept_`.

    alphas: the penalties to try; by default 100, scaled to the data.
    folds: by default exact leave-one-out, or ten folds where the rows are ordered or grouped.
    standardize: penalise the coefficients of standardised inputs. `coef_` is in your units.
    """

    def _model(self) -> Ridge:
        return Ridge(self.alphas, self.folds, self.standardize)


class LassoRegressor(_PenalisedLine):
    """Minimises ½RSS + α‖w‖₁, so scikit-learn's `alpha` is α/N. The rest is as in ridge."""

    def _model(self) -> Lasso:
        return Lasso(self.alphas, self.folds, self.standardize)
