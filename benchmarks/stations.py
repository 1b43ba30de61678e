"""Real records, each by one command with the last fifth held out, beside the usual tools.

The files are in the folder that NLSP_RECORDS names.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.draws import LEVELS, Draws, quantile_forest
from benchmarks.harness import record, sampled, spread
from nlsp_cli import api
from nlsp_cli.core import Array
from nlsp_cli.core.distributions import Distribution
from nlsp_cli.core.series.cycles import harmonics_of
from nlsp_cli.models.base import Sample
from nlsp_cli.models.bayesian import fit_bayesian

DE_BILT = "debilt_daily.csv"
BLANKED, BLANKINGS = 0.15, 3
# Each job's command, file, target and other settings.
JOBS = [
    ("committee", "marylebone_hourly.csv", "no2", {}),
    ("committee", "durance_daily.csv", "flow", {"memory": 365}),
    ("bnn", DE_BILT, "tmax_c", {"predictors": "sun_h,slp_hpa,wind_ms,cloud_okta"}),
    ("bnn", "innsbruck_rain.csv", "rain", {"ensemble": "rainfc.*"}),
    ("bnn", "innsbruck_temp.csv", "temp", {"ensemble": "tempfc.*"}),
]


def on_last_fifth(command: str, data: Any, target: str, **settings: Any) -> api.Result:
    return api.compute(command, data=data, target=target, test_fraction=0.2, jobs=1, **settings)


def emos_crps(table: pd.DataFrame, held: Array) -> float:
    """Censored logistic regression of the rain's square root, by maximum likelihood.

    The location is linear in the mean of the members' roots, and the log scale in their standard
    deviation. Both have the season.
    """
    from scipy import optimize, stats

    members, roots = np.sqrt(table.filter(like="rainfc")), np.sqrt(table.rain.to_numpy())
    season = harmonics_of(pd.to_datetime(table.date).dt.day_of_year.to_numpy() / 365.25, 2)
    terms = [
        np.column_stack([np.ones(len(table)), summary, season])
        for summary in (members.mean(axis=1), members.std(axis=1))
    ]

    def fitted(weights: Array, rows: Array) -> Any:
        location, log_scale = (x[rows] @ w for x, w in zip(terms, np.split(weights, 2)))
        return stats.logistic(location, np.exp(log_scale))

    def loss(weights: Array) -> float:
        made, observed = fitted(weights, ~held), roots[~held]
        return -np.where(observed > 0, made.logpdf(observed), made.logcdf(0)).mean()

    best = optimize.minimize(loss, np.zeros(2 * terms[0].shape[1])).x
    amounts = fitted(best, held).ppf(LEVELS[:, None]).clip(0) ** 2
    return Draws(amounts).crps(roots[held] ** 2).mean()


def scores_of(job: tuple[str, str, str, dict[str, Any]]) -> str:
    command, name, target, settings = job
    result = on_last_fifth(command, record(name), target, **settings)
    errors = pd.DataFrame(result.tables["errors"]).set_index("model").rename_axis(None)
    scores = errors[["test_error", "test_r2", "skill", "crps"]]
    if target == "rain":
        held = result.tables["predictions"]["set"] == "test"
        scores = scores.reindex([*scores.index, "EMOS"])
        scores.loc["EMOS", "crps"] = emos_crps(pd.read_csv(record(name)), held)
    flags = "".join(f" --{key} {value}" for key, value in settings.items())
    title = f"{command} --data {name} --target {target}{flags}"
    return f"\n{title}\n{scores.round(3).to_string(na_rep='')}"


def one_command_each() -> None:
    print(*spread(scores_of, sampled(JOBS)), sep="\n")


def bnn(inputs: Array, targets: Array, new: Array) -> Distribution:
    train = Sample(inputs, targets, ordered=True)
    return fit_bayesian(train, 8, 10, np.random.default_rng(0)).model.distribution(new)


def ngboost(inputs: Array, targets: Array, new: Array) -> Draws:
    from ngboost import NGBRegressor

    model = NGBRegressor(verbose=False, random_state=0).fit(inputs, targets)
    return Draws(model.pred_dist(new).dist.ppf(LEVELS[:, None]))


TUNED_FOREST = {"min_samples_leaf": 10, "max_samples_leaf": None, "max_features": 1 / 3}
RAIN_MODELS: dict[str, Callable[[Array, Array, Array], Distribution | Draws]] = {
    "bnn": bnn,
    "quantile forest, tuned": partial(quantile_forest, **TUNED_FOREST),
    "quantile forest, defaults": quantile_forest,
    "NGBoost, defaults": ngboost,
}


def rain_scores(name: str) -> dict[str, float]:
    table = pd.read_csv(record(DE_BILT), index_col="date").dropna()
    inputs, targets = table.drop(columns="precip_mm").to_numpy(), table.precip_mm.to_numpy()
    end = len(table) * 4 // 5
    RAIN_MODELS[name](inputs[:50], targets[:50], inputs[:5])  # so that imports are not timed
    began = time.process_time()
    made, observed = RAIN_MODELS[name](inputs[:end], targets[:end], inputs[end:]), targets[end:]
    return {
        "seconds": time.process_time() - began,
        "CRPS": made.crps(observed).mean(),
        "Brier, wet day": np.mean((made.above(0.0) - (observed > 0)) ** 2),
        "mean square error": np.mean((made.mean() - observed) ** 2),
    }


def rain() -> None:
    scores = pd.DataFrame(spread(rain_scores, RAIN_MODELS), list(RAIN_MODELS))
    print(f"\nDe Bilt's rain from seven columns\n{scores.round(3).to_string()}")


def scores_with_gaps(seed: int) -> dict[str, float]:
    from sklearn.ensemble import HistGradientBoostingRegressor

    whole = pd.read_csv(record(DE_BILT))
    inputs, targets = whole.drop(columns=["date", "precip_mm"]), whole.precip_mm
    inputs = inputs.mask(np.random.default_rng(seed).random(inputs.shape) < BLANKED)
    result = on_last_fifth("bnn", whole.assign(**inputs), "precip_mm", seed=seed)
    held = result.tables["predictions"]["set"] == "test"
    peer = HistGradientBoostingRegressor(random_state=seed).fit(inputs[~held], targets[~held])
    return {
        "rows used": len(held),
        "bnn's error": result.findings["test_error"],
        "coverage": result.findings["coverage"],
        "HistGradientBoosting's": np.mean((peer.predict(inputs[held]) - targets[held]) ** 2),
    }


def gaps() -> None:
    scores = pd.DataFrame(spread(scores_with_gaps, sampled(range(BLANKINGS))))
    print(f"\nThe same with {BLANKED:.0%} of each predictor blanked\n{scores.round(3).to_string()}")


PARTS = [one_command_each, rain, gaps]
