"""Choosing among forecasters by forward validation. Nothing here sees the test period."""

import zlib
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from nlsp_cli import parallel
from nlsp_cli.core import Array
from nlsp_cli.core.lags import aic_order, most_lags, past_values, usable
from nlsp_cli.models.base import Sample, predict
from nlsp_cli.models.forecasters import Blend, Forecaster, Size, Transform, fit_forecaster

ORIGINS = 4
FEWEST_ROWS = 12
GOOD_SHARE = 1 / 3


@dataclass(frozen=True)
class Candidate:
    model: str
    lags: int
    square_root: bool

    def __str__(self) -> str:
        if self.model == "persistence":
            return self.model
        return f"{self.model}-{self.lags}" + "-sqrt" * self.square_root

    def fit(self, values: Array, size: Size, seed: int) -> Forecaster:
        places = usable(values, self.lags)
        sample = Sample(past_values(values, places, self.lags), values[places], ordered=True)
        rng = np.random.default_rng([seed, zlib.crc32(str(self).encode())])
        return fit_forecaster(self.model, sample, Transform.of(self.square_root, values), size, rng)


def candidates(models: list[str], lags: list[int], roots: list[bool]) -> list[Candidate]:
    tuned = product(lags, roots, [model for model in models if model != "persistence"])
    plain = [Candidate("persistence", 1, False)] * ("persistence" in models)
    return plain + [Candidate(model, order, root) for order, root, model in tuned]


def suitable_lags(values: Array, season: int) -> list[int]:
    """A short memory, the order that AIC picks, and one that reaches past the seasonal cycle."""
    present = int(np.isfinite(values).sum())
    most = max(1, most_lags(values, max(FEWEST_ROWS, present // 2), rows_for_each_lag=4))
    longest = min(most, max(int(10 * np.log10(present)), min(season + 2, 60)))
    order = aic_order(values, range(1, longest + 1))
    seasonal = season + 1 if 1 < season < 60 else (order + 3) // 2
    return sorted({min(most, lags) for lags in (2, order, seasonal)})


@dataclass(frozen=True)
class Validation:
    """Forecasts (C, N) of the later half of a series, each from a fit that ended before it."""

    observed: Array
    forecasts: Array

    @property
    def errors(self) -> Array:
        return ((self.forecasts - self.observed) ** 2).mean(axis=1)

    def good(self) -> Array:
        """The best third of the candidates, less any far behind the leader."""
        errors = self.errors
        ranked = np.argsort(errors, kind="stable")[: max(1, round(GOOD_SHARE * len(errors)))]
        return ranked[errors[ranked] <= 1.5 * errors.min()]


def validate(values: Array, field: list[Candidate], size: Size, seed: int) -> Validation:
    longest = max(candidate.lags for candidate in field)
    places = usable(values, longest)
    edges = np.unique(np.linspace(len(places) // 2, len(places), ORIGINS + 1).astype(int))
    stretches = [places[first:end] for first, end in pairwise(edges)]

    def forecast(task: tuple[Candidate, Array]) -> Array:
        candidate, stretch = task
        return predict(
            candidate.fit(values[: stretch[0]], size, seed), past_values(values, stretch, longest)
        )

    forecasts = parallel.each(forecast, list(product(field, stretches)), "Validating")
    return Validation(values[places[edges[0] :]], np.concatenate(forecasts).reshape(len(field), -1))


def fit_all(values: Array, field: list[Candidate], size: Size, seed: int) -> list[Forecaster]:
    return parallel.each(lambda candidate: candidate.fit(values, size, seed), field, "Fitting")


def average(forecasters: list[Forecaster]) -> Blend:
    return Blend(tuple(forecasters), np.full(len(forecasters), 1 / len(forecasters)))
