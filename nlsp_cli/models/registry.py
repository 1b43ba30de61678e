"""Every model by name, with its usual settings, for the commands that try several."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nlsp_cli.models import linear, penalised
from nlsp_cli.models.bagging import fit_bagging
from nlsp_cli.models.base import Fit, Model, Sample
from nlsp_cli.models.bayesian import fit_evidence
from nlsp_cli.models.boosting import fit_boosting
from nlsp_cli.models.networks import fit_ensemble
from nlsp_cli.models.stacking import fit_stacking

BOOSTED_HIDDEN = 4  # boosting wants weak members
LINEAR = ("linear", "stepwise", "ridge", "lasso")
CLASSIFIERS = ("linear", "mlp", "bagging", "boosting")


@dataclass(frozen=True)
class Size:
    hidden: int
    members: int
    alpha: float | None = None  # for `mlp`, which stops early without it


FITTERS: dict[str, Callable[[Sample, Size, np.random.Generator], Fit[Model]]] = {
    "linear": lambda sample, size, rng: linear.fit_linear(sample),
    "stepwise": lambda sample, size, rng: penalised.fit_stepwise(sample),
    "ridge": lambda sample, size, rng: penalised.fit_ridge(sample, rng),
    "lasso": lambda sample, size, rng: penalised.fit_lasso(sample, rng),
    "mlp": lambda sample, size, rng: fit_ensemble(
        sample, size.hidden, size.members, rng, size.alpha
    ),
    "bnn": lambda sample, size, rng: fit_evidence(sample, size.hidden, size.members, rng),
    "bagging": lambda sample, size, rng: fit_bagging(sample, size.hidden, size.members, rng),
    "stacking": lambda sample, size, rng: fit_stacking(sample, size.hidden, size.members, rng),
    "boosting": lambda sample, size, rng: fit_boosting(
        sample, None if sample.classes else min(size.hidden, BOOSTED_HIDDEN), rng, only_kept=True
    ),
}
