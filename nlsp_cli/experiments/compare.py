"""Every model on the same folds, with all tuning inside each fold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from nlsp_cli.config.fields import Alpha, Folds, Hidden, Members, Several
from nlsp_cli.core import Array
from nlsp_cli.core.intervals import t_multiplier
from nlsp_cli.core.network import Architecture
from nlsp_cli.core.splits import Curve
from nlsp_cli.datasets.dataset import load
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.errors import InputError
from nlsp_cli.evaluation.cross_validation import cross_validate, fold_means, named_seed
from nlsp_cli.evaluation.predictions import error_unit
from nlsp_cli.models import registry
from nlsp_cli.models.base import Sample, decide, error, r_squared
from nlsp_cli.models.networks import check_size
from nlsp_cli.models.registry import MODELS, ModelName
from nlsp_cli.models.storage import SavedModel
from nlsp_cli.outputs.model_tables import note_floor
from nlsp_cli.outputs.plots import Estimates, Plot, Rule
from nlsp_cli.outputs.result import Result, table_of
from nlsp_cli.phrases import counted, relative, rounded

QUESTION = (
    "Which model predicts best on rows that it has not seen, and is a nonlinear one worth it?"
)
LEVEL = 0.95


class Params(TableParams):
    models: Several[ModelName] | None = Field(
        description=f"Any of {', '.join(MODELS)}; by default all that suit the target."
    )
    folds: Folds = Field(description="Cross-validation folds.")
    members: Members
    hidden: Hidden
    alpha: Alpha | None = Field(
        description="A fixed penalty for mlp; by default it stops early instead."
    )


@dataclass(frozen=True)
class Scores:
    """Each model's error on each fold."""

    errors: dict[str, Array]
    sizes: Array

    def mean_and_se(self, name: str, against: str | None = None) -> tuple[float, float]:
        values = self.errors[name] - (self.errors[against] if against else 0)
        curve = Curve.of_folds(values[:, None], self.sizes)
        return float(curve.error[0]), float(curve.se[0])

    def reach(self, se: float) -> float:
        """Half an interval, widened because folds share training rows (Nadeau and Bengio 2003)."""
        folds = len(self.sizes)
        return se * t_multiplier(LEVEL, folds - 1) * float(np.sqrt(1 + folds / (folds - 1)))


def run(params: Params) -> Result:
    data = load(params, fewest=10, usual_fraction=0)
    sample = data.train.sample
    names = _model_names(params, sample)
    folds = sample.folds(params.folds, np.random.default_rng(params.seed))

    settings = {"hidden": params.hidden, "members": params.members, "alpha": params.alpha}
    models = {name: registry.build(name, **settings) for name in names}
    tried = cross_validate(models, sample, folds, params.seed)
    errors = {name: fold_means(sample.losses(decide(tried[name].outputs)), folds) for name in names}
    networks = np.array([each.networks for each in tried.values()])
    scores = Scores(errors, np.bincount(folds))
    table = table_of([_row(scores, name, sample) for name in names])
    best = int(np.argmin(table["test_error"]))
    final = (
        models[names[best]]
        .fit(sample, np.random.default_rng(named_seed(params.seed, names[best])))
        .model
    )

    worth_it, verdict = _verdict(scores)
    result = Result(
        tables={
            "errors": table,
            "folds": {
                "fold": np.arange(1, params.folds + 1),
                "rows": scores.sizes,
                **scores.errors,
            },
        },
        findings={
            "best_model": names[best],
            "networks_trained": int(networks.sum()),
            "test_error": table["test_error"][best],
            "nonlinear_worth_it": worth_it,
        },
        answers=[
            f"Over {params.folds} {'contiguous' if sample.ordered else 'random'} folds, "
            f"{names[best]} has the least error: {rounded(table['test_error'][best])} ± "
            f"{rounded(table['test_se'][best])}. It is refitted on all those rows and saved.",
            verdict,
        ],
        figures={"errors": _plots(scores, table, error_unit(data))},
        highlight=best,
        source=data.source,
        model=SavedModel(data.schema, final),
        model_seconds={name: each.seconds for name, each in tried.items()},
    )
    if not all(MODELS[name].linear for name in names):
        note_floor(result, data)
    if total := int(networks.sum()):
        product = f": {params.folds} folds × {counted(params.members, 'member')}" * (
            total == params.folds * params.members
        )
        result.answers.append(f"The cross-validation trained {total:,} networks{product}.")
    if len(data.test.rows):
        result.findings["held_out_error"] = held_out = error(final, data.test.sample)
        result.answers.append(
            f"On the {len(data.test.rows):,} rows kept out of every fold, its error is "
            f"{rounded(held_out)}."
        )
    return result


def _model_names(params: Params, sample: Sample) -> list[str]:
    names = list(
        dict.fromkeys(["linear", *(params.models or registry.names(bool(sample.classes)))])
    )
    registry.require_suitable(names, bool(sample.classes), "--models")
    if params.folds > len(sample):
        raise InputError(
            f"--folds {params.folds} is more than the {len(sample)} rows. Use that or fewer."
        )
    if not all(MODELS[name].linear for name in names):
        check_size(Architecture(sample.inputs.shape[1], params.hidden, sample.classes or 1))
    return names


def _row(scores: Scores, name: str, sample: Sample) -> dict[str, Any]:
    mean, se = scores.mean_and_se(name)
    difference, difference_se = scores.mean_and_se(name, "linear")
    return {
        "model": name,
        "test_error": mean,
        "test_se": se,
        "test_r2": None if sample.classes else r_squared(mean, sample.targets),
        "difference": difference,
        "difference_se": difference_se,
    }


def _verdict(scores: Scores) -> tuple[str, str]:
    """The best nonlinear model against the best linear one, fold by fold."""
    errors = {name: scores.mean_and_se(name)[0] for name in scores.errors}
    ranked = sorted(errors, key=errors.__getitem__)
    linear = next(name for name in ranked if MODELS[name].linear)
    nonlinear = next((name for name in ranked if not MODELS[name].linear), None)
    if nonlinear is None:
        return "not tested", "No nonlinear model was tried."
    difference, se = scores.mean_and_se(nonlinear, linear)
    comparison = (
        f"the error of {nonlinear} is {relative(errors[nonlinear], errors[linear])} that of "
        f"{linear}"
    )
    low, high = difference - scores.reach(se), difference + scores.reach(se)
    comparison += f" ({LEVEL:.0%} interval of the difference: {rounded(low)} to {rounded(high)})"
    if high < 0:
        return (
            "yes",
            f"A nonlinear model is worth it here: {comparison}.",
        )
    if difference < 0 and errors[nonlinear] < 0.98 * errors[linear]:
        return "unclear", f"A nonlinear model is not clearly worth it here: {comparison}."
    return "no", f"A nonlinear model is not worth it here: {comparison}."


def _plots(scores: Scores, table: dict[str, Any], unit: str) -> list[Plot]:
    names = table["model"]
    mean, se, difference, difference_se = (
        np.array(table[key]) for key in ("test_error", "test_se", "difference", "difference_se")
    )
    reach = np.array([scores.reach(each) for each in difference_se])
    return [
        Plot(
            "Error ± 1 standard error",
            unit,
            "Model",
            [Estimates(names, mean, mean - se, mean + se)],
        ),
        Plot(
            f"Paired with linear, {LEVEL:.0%} interval",
            "Difference in error; below 0 is better",
            "Model",
            [Estimates(names, difference, difference - reach, difference + reach), Rule(x=0)],
        ),
    ]
