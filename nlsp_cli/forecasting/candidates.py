"""The forecasters that can be asked for by name, and the field of them that suits a series."""

import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.distributions.scale import distinct_scales
from nlsp_cli.core.series.lags import aic_order, most_lags
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.errors import suggestion
from nlsp_cli.forecasting.forecasters import (
    Climatology,
    Forecaster,
    OnScale,
    Persistence,
    Smoothing,
)
from nlsp_cli.forecasting.history import History
from nlsp_cli.forecasting.lag_inputs import LagInputs
from nlsp_cli.forecasting.lag_regression import FEWEST_REGRESSION_ROWS, LagRegression, Stage
from nlsp_cli.models import registry
from nlsp_cli.models.base import Fit, Fitted, Model
from nlsp_cli.models.networks.trainer import LIGHT_PENALTY, Trainer
from nlsp_cli.models.penalised import Ridge

WITHOUT_LAGS: dict[str, Callable[[History], Forecaster]] = {
    "persistence": Persistence.fit,
    "climatology": Climatology.fit,
    "smoothing": Smoothing.fit,
    "theta": partial(Smoothing.fit, drift_share=0.5),
    "damped": partial(Smoothing.fit, damped=True),
    "winters": partial(Smoothing.fit, own_season=True),
}
OWN_REGRESSIONS = ("differenced", "seasonal", "hybrid", "ard")  # beside the models of the registry
# Most methods rest on the same fixed cycles, and would outvote the two whose season may change.
PRIORS = {"winters": 2.0, "seasonal": 2.0}

MOST_SEASONAL_LAGS = 60  # a limit: the weeks of a year, but not its days
# Tuned on stations: a predictor may act with a delay that the series' own memory hides.
LAGS_FOR_PREDICTORS = 8
# The usual field, tuned on M1 and Tourism. Regressions need a few dozen values, and networks a
# hundred. A long record has no use for smoothing, which regressions can imitate.
VALUES_FOR_REGRESSION, VALUES_FOR_NETWORKS, LONG_RECORD = 24, 100, 2_000


@dataclass(frozen=True)
class EvidenceNetworks(Model):
    """Bayesian networks with the options of `Trainer`, and of its `fit_by_evidence`."""

    hidden: int
    members: int
    linear: bool = True
    ard: bool = False
    penalty: float | None = None

    def fit(self, sample: Sample, rng: np.random.Generator) -> Fit[Fitted]:
        trainer = Trainer(sample, self.hidden, self.linear, self.ard)
        return trainer.fit_by_evidence(self.members, rng, self.penalty)


def _stages(method: str, hidden: int, members: int) -> tuple[Stage, ...]:
    ridge = Stage(Ridge(), linear=True)
    match method:
        case "differenced" | "seasonal":
            return (ridge,)
        case "hybrid":  # under the usual first penalty, its networks would shrink to nothing
            networks = EvidenceNetworks(hidden, members, linear=False, penalty=LIGHT_PENALTY)
            return ridge, Stage(networks, linear=False)
        case "ard":  # most of a station's lagged columns say little, and their penalties mute them
            return (Stage(EvidenceNetworks(hidden, members, ard=True), linear=False),)
    model = registry.build(method, hidden=hidden, members=members, distribution=None)
    return (Stage(model, registry.MODELS[method].linear),)


@dataclass(frozen=True)
class Candidate:
    method: str
    lags: int = 0  # 0 for a method without them
    scale: str = "none"
    stages: tuple[Stage, ...] = ()  # of a regression, once it is `built`
    seed: tuple[int, ...] = ()

    def __str__(self) -> str:
        parts = (self.method, self.lags or None, None if self.scale == "none" else self.scale)
        return "-".join(str(part) for part in parts if part)

    def built(self, hidden: int, members: int, seed: int) -> "Candidate":
        """With its models, since a worker's registry lacks those that were added at run time.

        It is seeded by name, so that its fit does not depend on the rest of the field.
        """
        stages = _stages(self.method, hidden, members) if self.lags else ()
        return replace(self, stages=stages, seed=(seed, zlib.crc32(str(self).encode())))

    def fit(self, training: History) -> OnScale:
        """A regression is fitted at the first lead only."""
        rows = self._rows(training)
        scale, scaled = rows.on(self.scale)
        if not self.lags:
            return OnScale(scale, WITHOUT_LAGS[self.method](scaled))
        changes = self.method in ("differenced", "seasonal")
        inputs = LagInputs.of(scaled, rows.predictor_climates, self.lags, changes)
        return OnScale(scale, LagRegression.fit(scaled, inputs, self.stages, self.seed))

    def extend(self, fit: OnScale, training: History, leads: int) -> OnScale:
        """Its `fit` to these rows, with a regression of its own at each of the first `leads`."""
        if leads == 1 or not isinstance(fit.forecaster, LagRegression):
            return fit
        scale, scaled = self._rows(training).on(self.scale)
        return OnScale(scale, fit.forecaster.extended(scaled, self.stages, leads, self.seed))

    def _rows(self, training: History) -> History:
        """`seasonal` is told of no cycle, and finds the season in its lags."""
        return replace(training, periods=()) if self.method == "seasonal" else training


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
    if lags or count >= VALUES_FOR_REGRESSION:
        methods += ["ridge", "differenced"]
    orders = lags or suitable_lags(training)
    field = field_of(methods, orders, scales)
    season = min(training.climate.periods, default=np.inf)
    if count < LONG_RECORD:  # changes that reach past the season can follow it by themselves
        field = [
            replace(each, method="seasonal")
            if each.method == "differenced" and each.lags > season
            else each
            for each in field
        ]
    if count >= VALUES_FOR_NETWORKS:
        networks = ["bnn", "ard"] if training.predictors.size and count >= LONG_RECORD else ["bnn"]
        field += field_of(networks, orders[:1], scales[:1])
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
