"""A user's own estimator, with `fit` and `predict` as in scikit-learn, as a model."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.datasets.sample import Sample, checked_numbers
from nlsp_cli.errors import InputError
from nlsp_cli.models.base import Fit, Model


@dataclass(frozen=True)
class ForeignFitted:
    name: str
    estimator: Any
    classes: int

    def outputs(self, inputs: Array) -> Array:
        if self.classes and hasattr(self.estimator, "predict_proba"):
            chances = np.zeros((len(inputs), self.classes))  # a fold may lack a class
            chances[:, self.estimator.classes_] = self.estimator.predict_proba(inputs)
            return chances
        source = f"estimators[{self.name!r}].predict(X)"
        predicted = checked_numbers(np.ravel(self.estimator.predict(inputs)), source, dimensions=1)
        if len(predicted) != len(inputs):
            raise InputError(f"{source} gave {len(predicted):,} values for {len(inputs):,} rows.")
        if not self.classes:
            return predicted[:, None]
        if not np.isin(predicted, np.arange(self.classes)).all():
            raise InputError(f"{source} gave no class numbers, and the target holds classes.")
        return np.eye(self.classes)[predicted.astype(int)]


@dataclass(frozen=True)
class Foreign(Model):
    """Each fit is of a fresh copy, so the user's object is never changed."""

    name: str
    estimator: Any

    def fit(self, sample: Sample, rng: np.random.Generator) -> Fit[ForeignFitted]:
        estimator = _fresh_copy(self.estimator, seed=int(rng.integers(2**31)))
        if hasattr(estimator, "predict_proba") and not sample.classes:
            raise InputError(
                f"estimators[{self.name!r}] is a classifier, and the target holds values. Give a "
                "regressor, or --task classification."
            )
        try:
            estimator.fit(sample.inputs, sample.targets)
        except Exception as error:
            error.add_note(
                f"Raised by estimators[{self.name!r}], which nlsp fits on NumPy arrays: the "
                f"predictors, and the target's {'class numbers' if sample.classes else 'values'}."
            )
            raise
        return Fit(ForeignFitted(self.name, estimator, sample.classes), 0)


def as_model(name: str, given: Any) -> Model:
    """One of nlsp's models as it is, and any other estimator wrapped."""
    if isinstance(given, Model):
        return given
    if isinstance(given, type) or not (hasattr(given, "fit") and hasattr(given, "predict")):
        raise InputError(
            f"estimators[{name!r}] must be an object with `fit` and `predict`, such as "
            "RandomForestRegressor()."
        )
    return Foreign(name, given)


def _fresh_copy(estimator: Any, seed: int) -> Any:
    """An unfitted copy. Any `random_state` left open follows the run's seed."""
    if not hasattr(estimator, "__sklearn_clone__"):
        return deepcopy(estimator)
    copy = estimator.__sklearn_clone__()
    unseeded = [
        name
        for name, value in copy.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return copy.set_params(**dict.fromkeys(unseeded, seed))
