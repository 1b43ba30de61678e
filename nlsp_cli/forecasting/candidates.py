"""The forecasters that can be asked for by name, and the field of them that suits a series."""

import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import ClassVar

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.distributions.scale import Scale, distinct_scales
from nlsp_cli.core.networks.architecture import Architecture
from nlsp_cli.core.series.lags import aic_order, most_lags
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.errors import suggestion
from nlsp_cli.forecasting.direct import FEWEST_REGRESSION_ROWS, DirectRegression, Learner
from nlsp_cli.forecasting.forecasters import (
    Climatology,
    Forecaster,
    OnScale,
    Persistence,
    Smoothing,
)
from nlsp_cli.forecasting.history import History
from nlsp_cli.forecasting.lag_inputs import ROWS_FOR_CONTEXT, LagInputs
from nlsp_cli.forecasting.lead_errors import leads_for
from nlsp_cli.forecasting.predictors import LAGS_FOR_PREDICTORS, Predictors
from nlsp_cli.forecasting.smoothing import DRIFT_SHARES
from nlsp_cli.models import registry
from nlsp_cli.models.base import Fit, Fitted, Model
from nlsp_cli.models.networks.trainer import LIGHT_PENALTY, Trainer, check_size

WITHOUT_LAGS: dict[str, Callable[[History], Forecaster]] = {
    "persistence": Persistence.fit,
    "climatology": Climatology.fit,
    **{method: partial(Smoothing.fit, method=method) for method in DRIFT_SHARES},
}
RIDGES = ("ridge", "alone", "differenced", "seasonal")
OWN_REGRESSIONS = (*RIDGES[1:], "hybrid", "ard")  # beside the models of the registry
# Most methods rest on the same fixed cycles, and would outvote the two whose season may change.
PRIORS = {"winters": 2.0, "seasonal": 2.0}

MOST_ITERATIONS = 40  # tuned on stations: more of training take longer, and gain nothing
MOST_SEASONAL_LAGS = 60  # a limit: the weeks of a year, but not its days
# The usual field, tuned on M1 and Tourism. Regressions need a few dozen values, and networks a
# hundred and predictors. A long record has no use for smoothing, which regressions can imitate.
VALUES_FOR_REGRESSION, VALUES_FOR_NETWORKS, LONG_RECORD = 24, 100, 2_000
# Tuned on hourly records. Fits to more values are slow, and agree so closely that fewer do as well.
MANY_VALUES = 10_000


@dataclass(frozen=True)
class EvidenceNetworks(Model):
    """Bayesian networks with the options of `Trainer`, and of its `fit_by_evidence`."""

    hidden: int
    members: int
    linear: bool = True
    ard: bool = False
    penalty: float | None = None
    takes_weights: ClassVar[bool] = True

    def fit(self, sample: Sample, rng: np.random.Generator) -> Fit[Fitted]:
        trainer = Trainer(sample, self.hidden, self.linear, self.ard)
        return trainer.fit_by_evidence(self.members, rng, self.penalty, iterations=MOST_ITERATIONS)


def _learner(method: str, hidden: int, members: int) -> Learner:
    if method == "hybrid":  # under the usual first penalty, its networks would shrink to nothing
        networks = EvidenceNetworks(hidden, members, linear=False, penalty=LIGHT_PENALTY)
        return Learner(networks, linear=False, corrects=True)
    if method == "ard":  # most of a station's lagged columns say little, and penalties mute them
        return Learner(EvidenceNetworks(hidden, members, ard=True), linear=False)
    model = registry.build(method, hidden=hidden, members=members, distribution=None)
    return Learner(model, registry.MODELS[method].linear)


@dataclass(frozen=True)
class Candidate:
    method: str
    lags: int = 0  # 0 for a method without them
    scale: str = "none"
    learner: Learner | None = None  # of a regression other than ridge, once it is `built`
    seed: tuple[int, ...] = ()

    def __str__(self) -> str:
        parts = (self.method, self.lags or None, None if self.scale == "none" else self.scale)
        return "-".join(str(part) for part in parts if part)

    def built(self, hidden: int, members: int, seed: int) -> "Candidate":
        """With its models, since a worker's registry lacks those that were added at run time.

        It is seeded by name, so that its fit does not depend on the rest of the field.
        """
        has_learner = self.lags and self.method not in RIDGES
        learner = _learner(self.method, hidden, members) if has_learner else None
        if learner and not learner.linear:
            check_size(Architecture(self.lags, hidden, linear=True))
        return replace(self, learner=learner, seed=(seed, zlib.crc32(str(self).encode())))

    def fit(self, training: History, horizon: int) -> OnScale:
        """It can forecast any lead, but only ridge regression is fitted beyond the horizon."""
        scale = training.shared(_scale, self.scale)
        scaled = training.on(scale)
        if not self.lags:
            return OnScale(scale, WITHOUT_LAGS[self.method](scaled))
        difference = int(self.method in ("differenced", "seasonal"))
        if self.method == "seasonal":  # it is told of no cycle, and takes the last lap instead
            season = round(min(scaled.climate.periods or scaled.periods, default=1))
            difference, scaled = season if season < self.lags else 1, replace(scaled, periods=())
        predictors = training.shared(Predictors.of, self.method == "alone")
        fit = scaled.shared(_ridge, predictors, self.lags, difference, horizon)
        if self.learner:
            fit = fit.taken_over(scaled, self.learner, horizon, self.seed)
        return OnScale(scale, fit)


def _scale(training: History, name: str) -> Scale:
    return Scale.of(name, training.values)


def _ridge(
    training: History, predictors: Predictors, lags: int, difference: int, horizon: int
) -> DirectRegression:
    inputs = LagInputs.of(training, predictors, lags, difference)
    return DirectRegression.fit(training, inputs, leads_for(horizon, len(training)))


def known_method(name: str) -> str:
    """The name itself, if a candidate can have it."""
    methods = [*WITHOUT_LAGS, *OWN_REGRESSIONS, *registry.names()]
    if name not in methods:
        raise ValueError(f"there is no model {name!r}. {suggestion(name, methods).rstrip('.')}")
    return name


def field_of(methods: Sequence[str], lags: Sequence[int], scales: Sequence[str]) -> list[Candidate]:
    """Each method on each scale, and each regression with each number of lags."""
    plain = [
        Candidate(method, 0, scale)
        for method in methods
        if method in WITHOUT_LAGS
        for scale in (["none"] if method == "persistence" else scales)
    ]
    regressions = [method for method in methods if method not in WITHOUT_LAGS]
    return plain + [
        Candidate(method, order, scale)
        for order, scale, method in product(lags, scales, regressions)
    ]


def priors_of(field: Sequence[Candidate]) -> Array:
    """The candidates' weights before any error is seen, in proportion. -> (C,).

    A method's candidates share its prior, so that many lags and scales do not outvote another.
    """
    variants = Counter(candidate.method for candidate in field)
    return np.array([PRIORS.get(each.method, 1.0) / variants[each.method] for each in field])


def usual_field(
    training: History, lags: Sequence[int] | None, scales: Sequence[str]
) -> list[Candidate]:
    """The candidates that a record of this length can bear, with these lags or suitable ones."""
    count = len(training.present)
    methods = ["persistence", "climatology"]
    if count < LONG_RECORD:
        methods += ["smoothing", "theta", "damped"]
        if any(period % 1 == 0 for period in training.climate.periods):
            methods.append("winters")
    field = field_of(methods, [], scales)
    if not (lags or training.known) and count < VALUES_FOR_REGRESSION:
        return field
    orders, season = lags or suitable_lags(training)[-1:], min(training.climate.periods, default=0)
    for_changes = scales if count < LONG_RECORD else scales[-1:] if count <= MANY_VALUES else []
    has_predictors = bool(training.predictors.size)
    for order in orders:
        field += field_of(["ridge"], [order], scales)
        field += field_of(["differenced"], [order], for_changes)
        # Differences that reach past the season can follow it by themselves.
        if count < LONG_RECORD and 0 < season < order:
            field += field_of(["seasonal"], [order], scales)
    if has_predictors and count < LONG_RECORD:  # they may cost more than they tell
        field += field_of(["alone"], orders[:1], scales[:1])
    if has_predictors and count >= LONG_RECORD:
        field += field_of(["bnn"], orders[:1], ["log"] if "log" in scales else scales[:1])
        field += field_of(["ard"], orders[:1], scales[:1])
    elif count >= (VALUES_FOR_NETWORKS if has_predictors else ROWS_FOR_CONTEXT):
        field += field_of(["bnn"], orders[:1], scales[:1])
    return field


def usual_scales(history: History) -> list[str]:
    """The series as it is, and the strongest transformation that it allows."""
    scales = distinct_scales(history.values)
    return list(dict.fromkeys([scales[0], scales[-1]]))


def suitable_lags(training: History) -> list[int]:
    """A short memory, the order that AIC picks, and one that reaches past the shortest cycle.

    There are none if the record is too short or too broken for a regression.
    """
    anomalies, count = training.anomalies, len(training.present)
    most = most_lags(anomalies, max(FEWEST_REGRESSION_ROWS, count // 4))
    if not most:
        return []
    season = round(min(training.climate.periods, default=0))
    season = season if season < MOST_SEASONAL_LAGS else 0
    order = aic_order(
        anomalies, range(1, min(most, max(int(10 * np.log10(count)), season + 2)) + 1)
    )
    wanted = {2, order, season + 1 if season else order}
    if training.predictors.size and max(wanted) < LAGS_FOR_PREDICTORS:
        wanted.add(LAGS_FOR_PREDICTORS)
    return sorted({min(most, lags) for lags in wanted})
