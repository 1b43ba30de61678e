"""AdaBoost, the rows that it finds hard, and what wrong rows do to it (notes, 8.7)."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from nlsp_cli.config.fields import Choice, Hidden, Whole
from nlsp_cli.config.uncertainty import Uncertainty
from nlsp_cli.core import Array
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.datasets.table.dataset import Dataset, load
from nlsp_cli.evaluation.asked import require_values
from nlsp_cli.evaluation.assessment import Assessment
from nlsp_cli.evaluation.paired import PairedTest
from nlsp_cli.evaluation.predictions import scored_part
from nlsp_cli.experiments.boosting.rounds import Damage, add_damage, add_hard_rows, add_rounds
from nlsp_cli.models import registry
from nlsp_cli.models.bagging import fit_bagging
from nlsp_cli.models.base import Fitted, Model, Sample, decide
from nlsp_cli.models.boosting import Boosting, BoostingFit, weak_network
from nlsp_cli.models.boosting.stump import Stump
from nlsp_cli.models.calibration import require_possible
from nlsp_cli.outputs import assessment
from nlsp_cli.outputs.assessment.uncertainty import add_uncertainty
from nlsp_cli.outputs.result import Result

QUESTION = (
    "Does training each member on what the last ones got wrong help, and what if those rows are "
    "simply wrong?"
)
BAGGED_MEMBERS = 30
SPOILING_STREAM = 5  # with the seed, it picks the rows to spoil
SPOILED_BY = (3, 5)  # standard deviations of the target
MEMBER_NOUNS = {"stump": "stump", "mlp": "network"}


def _member_name(name: str) -> str:
    return name if name == "stump" else registry.known(name)


class Params(Uncertainty, TableParams):
    model: Choice[Annotated[str, AfterValidator(_member_name)]] | None = Field(
        description=(
            "The members: stump, mlp (small networks), or any other model of `compare`. By "
            "default stumps for classes, networks for values."
        )
    )
    rounds: Whole | None = Field(
        ge=1, le=10_000, description="Most rounds to try; by default 200 stumps or 20 networks."
    )
    learning_rate: float = Field(
        ge=1e-6, le=2, description="Scales each member's say and its reweighting."
    )
    hidden: Hidden
    corrupt: float = Field(
        ge=0, le=0.5, description="Also train with this share of the targets spoiled."
    )


@dataclass(frozen=True)
class Corruption:
    """The same training again, with some targets spoiled, and bagging beside it."""

    wrong: Array  # (N,), a mask of the spoiled rows
    fit: BoostingFit
    others: dict[str, Fitted]
    damage: Damage


@dataclass(frozen=True)
class BoostingStudy:
    member: str
    fit: BoostingFit
    found: Assessment  # of the calibrated model
    corruption: Corruption | None


def run(params: Params) -> Result:
    data = load(params, fewest=10)
    return describe(compute(data, params), data, params)


def compute(data: Dataset, params: Params) -> BoostingStudy:
    sample = data.train.sample
    name = params.model or ("stump" if sample.classes else "mlp")
    registry.require_suitable([name], bool(sample.classes), "--model")
    require_possible(params.distribution, sample)
    require_values(params, data.schema)
    boosting = Boosting(
        _member(name, params.hidden),
        rounds=params.rounds,
        learning_rate=params.learning_rate,
        only_kept=False,
    )
    rng = np.random.default_rng(params.seed)
    fit = boosting.fit(sample, rng)
    model = fit.calibrated(rng, params.distribution)
    corruption = _corrupt(data, params, boosting, model) if params.corrupt else None
    others = corruption.others if corruption else None
    found = Assessment.of(data, "boosting", model, others, params.level, params.seed)
    return BoostingStudy(name, fit, found, corruption)


def describe(study: BoostingStudy, data: Dataset, params: Params) -> Result:
    corruption, found = study.corruption, study.found
    result = assessment.describe(found)
    add_rounds(result, data, study.fit, MEMBER_NOUNS.get(study.member, f"{study.member} member"))
    if corruption:
        add_damage(result, data, corruption.damage)
        add_hard_rows(result, data, corruption.fit, corruption.wrong)
    else:
        add_hard_rows(result, data, study.fit, None)
    add_uncertainty(result, data, found.model, found.scored, params)
    return result


def _member(name: str, hidden: int) -> Model:
    if name == "stump":
        return Stump()
    return weak_network(hidden) if name == "mlp" else registry.build(name, hidden=hidden)


def _corrupt(data: Dataset, params: Params, boosting: Boosting, clean: Fitted) -> Corruption:
    """Clean and spoiled runs draw the same random numbers, so only the targets differ."""
    sample, scored = data.train.sample, scored_part(data)[0].sample
    spoiling = np.random.default_rng([params.seed, SPOILING_STREAM])
    spoiled, wrong = _spoil(sample, params.corrupt, spoiling)

    def bag(rows: Sample) -> Fitted:
        rng = np.random.default_rng(params.seed)
        return fit_bagging(rows, params.hidden, BAGGED_MEMBERS, rng).model

    rng = np.random.default_rng(params.seed)
    fit = boosting.fit(spoiled, rng)
    # Only for values can calibration change the predictions.
    damaged = fit.model if sample.classes else fit.calibrated(rng, params.distribution)
    others = {
        "boosting_corrupted": damaged,
        "bagging": bag(sample),
        "bagging_corrupted": bag(spoiled),
    }
    losses = {
        name: scored.losses(decide(model.outputs(scored.inputs)))
        for name, model in {"boosting": clean, **others}.items()
    }
    harm = {name: losses[f"{name}_corrupted"] - losses[name] for name in ("boosting", "bagging")}
    paired_test = PairedTest.of(scored)
    damage = Damage(
        int(wrong.sum()),
        {name: float(each.mean()) for name, each in losses.items()},
        {name: paired_test.interval(each, params.level) for name, each in harm.items()},
        paired_test.test(harm["bagging"], harm["boosting"], params.level),
    )
    return Corruption(wrong, fit, others, damage)


def _spoil(sample: Sample, share: float, rng: np.random.Generator) -> tuple[Sample, Array]:
    """Give some rows another class, or move their value by three to five standard deviations."""
    rows, targets = len(sample), sample.targets
    wrong = rng.permutation(rows) < max(1, round(share * rows))
    if sample.classes:
        changed = (targets + rng.integers(1, sample.classes, rows)) % sample.classes
    else:
        shift = rng.choice([-1, 1], rows) * rng.uniform(*SPOILED_BY, rows) * targets.std()
        impossible = (targets + shift < 0) & (targets.min() >= 0)  # a slip that would be noticed
        changed = targets + np.where(impossible, -shift, shift)
    return replace(sample, targets=np.where(wrong, changed, targets)), wrong
