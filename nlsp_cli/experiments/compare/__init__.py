"""Every model on the same folds, with all tuning inside each fold."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from nlsp_cli.config.fields import (
    PYTHON_ONLY,
    Alpha,
    Choice,
    Folds,
    Hidden,
    Level,
    Members,
    Several,
)
from nlsp_cli.config.uncertainty import USUAL_LEVEL, DistributionName, Uncertainty
from nlsp_cli.core import Array
from nlsp_cli.core.distributions.extent import Extent
from nlsp_cli.core.networks.architecture import Architecture
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.table.dataset import Dataset, Part, load
from nlsp_cli.errors import InputError, listed
from nlsp_cli.evaluation.assessment import BASELINE, LINEAR
from nlsp_cli.evaluation.baselines import skill
from nlsp_cli.evaluation.cross_validation import named_seed
from nlsp_cli.evaluation.explain.importance import Learned, learn
from nlsp_cli.evaluation.predictions import error_unit
from nlsp_cli.experiments.compare import description
from nlsp_cli.experiments.compare.comparison import Comparison
from nlsp_cli.models import registry
from nlsp_cli.models.base import Fitted, Model, error
from nlsp_cli.models.calibration import CalibratesItself, calibrated, require_possible
from nlsp_cli.models.foreign import as_model
from nlsp_cli.models.logistic import needs_penalty
from nlsp_cli.models.networks.trainer import check_size
from nlsp_cli.models.registry import MODELS, ModelName
from nlsp_cli.models.storage import SavedModel
from nlsp_cli.outputs.assessment.learned import add_learned
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import counted, rounded

QUESTION = (
    "Which model predicts best on rows that it has not seen, and is a nonlinear one worth it?"
)
# For importance the best model is fitted again, without each quarter of the rows in turn, until
# this many rows have been held out.
TWINS, ENOUGH_QUESTIONED = 4, 350
# Past this many rows, the costly models would take several times as long as all the rest.
LONG_TABLE = 20_000
TAKEN_NAMES = (BASELINE, "fold", "rows")  # by the other columns of folds.csv


class Params(TableParams):
    models: Several[ModelName] | None = Field(
        description=f"Any of {', '.join(MODELS)}; by default all that suit the table."
    )
    folds: Folds = Field(description="Cross-validation folds.")
    members: Members
    hidden: Hidden
    alpha: Alpha | None = Field(
        description="A fixed penalty for mlp; by default it stops early instead."
    )
    level: Level = USUAL_LEVEL
    distribution: Choice[DistributionName] = Field(
        "auto", description=Uncertainty.model_fields["distribution"].description
    )
    estimators: Annotated[dict[str, Any], PYTHON_ONLY] = Field(
        {},
        exclude=True,
        description="Your own estimators by name, each with `fit` and `predict`.",
    )


@dataclass(frozen=True)
class Outcome:
    comparison: Comparison
    saved_name: str  # the best of nlsp's own models
    saved: Fitted  # on all the rows, with intervals or probabilities
    learned: Learned
    questioned: Dataset  # its held-out rows are those on which importance was measured


def run(params: Params) -> Result:
    data = load(params, fewest=10, usual_fraction=0)
    return describe(compute(data, params), data, params)


def compute(data: Dataset, params: Params) -> Outcome:
    sample = data.train.sample
    require_possible(params.distribution, sample)
    models = _models(params, sample)
    folds = _folds(params, sample)
    found = Comparison.of(models, sample, folds, params.seed, params.level, params.distribution)

    name = found.best_of(found.built_in)
    rng = np.random.default_rng(named_seed(params.seed, name))
    fit = models[name].fit_weighted(sample, rng)
    if isinstance(fit, CalibratesItself):
        saved = fit.calibrated(rng, params.distribution)
    else:
        saved = calibrated(fit.model, sample, found.tried[name].outputs, rng, params.distribution)

    if len(data.test.rows):
        return Outcome(found, name, saved, learn(data, saved, params.seed, params.level), data)
    return Outcome(found, name, saved, *_question_twins(models[name], data, params, rng))


def _question_twins(
    model: Model, data: Dataset, params: Params, rng: np.random.Generator
) -> tuple[Learned, Dataset]:
    """The saved model has seen every row, so importance is measured on fits that have not."""
    folds = data.train.sample.folds(TWINS, rng)
    twins: list[tuple[Fitted, Dataset]] = []
    for fold in np.unique(folds)[::-1]:
        split = _split(data, folds == fold)
        twins.append((model.fit_weighted(split.train.sample, rng).model, split))
        if np.count_nonzero(folds >= fold) >= ENOUGH_QUESTIONED:
            break
    first, split = twins[0]
    others = [(fitted, own.test.sample) for fitted, own in twins[1:]]
    return learn(split, first, params.seed, params.level, twins=others), split


def _split(data: Dataset, held: Array) -> Dataset:
    whole, sample = data.train, data.train.sample.filled_without(held)
    train, test = (
        Part(
            sample[rows],
            whole.rows[rows],
            whole.lines[rows],
            None if whole.times is None else whole.times[rows],
        )
        for rows in (~held, held)
    )
    return replace(data, train=train, test=test)


def _models(params: Params, sample: Sample) -> dict[str, Model]:
    """The models that were asked for, the linear rivals, and the user's own."""
    classes = bool(sample.classes)
    wanted = params.models or registry.names(classes)
    skipped = _too_costly(params, sample)
    names = [name for name in dict.fromkeys([LINEAR, *wanted]) if name not in skipped]
    registry.require_suitable(names, classes, "--models")
    if not all(MODELS[name].linear for name in names):
        check_size(Architecture.for_classes(sample.inputs.shape[1], params.hidden, sample.classes))
        if needs_penalty(sample):
            names.append("ridge")
    settings = params.model_dump(include={"hidden", "members", "alpha", "distribution"})
    models = {name: registry.build(name, **settings) for name in names}
    for name, estimator in params.estimators.items():
        if name in (*MODELS, *TAKEN_NAMES):
            raise InputError(f"estimators: the name {name!r} is nlsp's own. Choose another.")
        models[name] = as_model(name, estimator)
    return models


def _too_costly(params: Params, sample: Sample) -> list[str]:
    """The usual models that a long table goes without."""
    if params.models or len(sample) <= LONG_TABLE:
        return []
    return [name for name in registry.names(bool(sample.classes)) if MODELS[name].costly]


def _folds(params: Params, sample: Sample) -> Array:
    if params.folds > len(sample):
        raise InputError(
            f"--folds {params.folds} is more than the {len(sample)} rows. Use that or fewer."
        )
    return sample.folds(params.folds, np.random.default_rng(params.seed))


def describe(outcome: Outcome, data: Dataset, params: Params) -> Result:
    found, sample = outcome.comparison, data.train.sample
    best, rows = found.best_of(found.models), list(found.tried)
    networks = sum(each.networks for each in found.tried.values())
    result = Result(
        tables={"errors": description.error_table(found), "folds": description.fold_table(found)},
        findings={
            "best_model": best,
            "networks_trained": networks,
            "test_error": found.error(best),
            "nonlinear_worth_it": found.worth_it,
        },
        answers=description.sentences(found, data.schema.classes),
        figures={"errors": description.error_figure(found, error_unit(data))},
        highlight=rows.index(best),
        source=data.source,
        model=SavedModel(
            data.schema, outcome.saved, extent=Extent.of(sample.inputs), level=params.level
        ),
        model_seconds={name: each.seconds for name, each in found.tried.items()},
    )
    if networks:
        sentence, folds = (
            f"The cross-validation trained {networks:,} networks",
            found.folds.max() + 1,
        )
        if networks == folds * params.members:
            sentence += f": {folds} folds × {counted(params.members, 'member')}"
        result.answers.append(sentence + ".")
    if skipped := _too_costly(params, sample):
        result.answers.append(
            f"Not tried, as they are slow on over {LONG_TABLE:,} rows: {listed(skipped)}. Name "
            "them in --models to try them."
        )
    _add_saved(result, outcome, data)
    result.findings |= {
        "baseline": found.baseline.name,
        "skill": skill(found.error(best), found.error(BASELINE)),
        "saved_model": outcome.saved_name,
    }
    has_skill = found.beats_baseline(outcome.saved_name)
    add_learned(result, outcome.questioned, outcome.learned, has_skill)
    return result


def _add_saved(result: Result, outcome: Outcome, data: Dataset) -> None:
    found, name, test = outcome.comparison, outcome.saved_name, data.test.sample
    extras = "probabilities" if test.classes else "intervals"
    sentence = f"Refitted on all those rows, {name} is saved with its {extras}"
    if name != found.best_of(found.models):
        sentence += ", since a model file cannot hold your own estimator"
    result.answers.append(sentence + ".")
    if len(test):
        result.findings["held_out_error"] = held_out = error(outcome.saved, test)
        result.answers.append(
            f"On the {counted(len(test), 'row')} kept out of every fold, its error is "
            f"{rounded(held_out)}, against {rounded(found.baseline.losses(test).mean())} for "
            f"{found.baseline.phrase}."
        )
