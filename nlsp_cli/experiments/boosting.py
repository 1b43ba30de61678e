"""AdaBoost, the rows that it finds hard, and what wrong rows do to it (notes, 8.7)."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from nlsp_cli.config.fields import Choice, Hidden, Whole
from nlsp_cli.core import Array
from nlsp_cli.datasets.dataset import Dataset, load
from nlsp_cli.datasets.options import TableParams
from nlsp_cli.errors import listed
from nlsp_cli.evaluation.predictions import error_unit, in_words, scored_part
from nlsp_cli.models.bagging import fit_bagging
from nlsp_cli.models.base import Fitted, Sample, predict
from nlsp_cli.models.boosting import BoostingFit, fit_boosting
from nlsp_cli.outputs.model_tables import assess
from nlsp_cli.outputs.plots import Estimates, Line, Mark, Plot, Points, Rule
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import counted, rounded

QUESTION = (
    "Does training each member on what the last ones got wrong help, and what if those rows are "
    "simply wrong?"
)
HARD_ROWS = 20
BAGGED_MEMBERS = 30


class Params(TableParams):
    model: Choice[Literal["stump", "mlp"]] | None = Field(
        description=(
            "The members: stump or mlp (small networks). By default stumps for classes, networks "
            "for values."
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


def run(params: Params) -> Result:
    data = load(params, fewest=10)
    sample = data.train.sample
    stumps = params.model == "stump" or (params.model is None and sample.classes > 0)

    # Clean and spoiled runs draw the same random numbers, so only the targets differ.
    def boost(rows: Sample) -> BoostingFit:
        rng = np.random.default_rng(params.seed)
        return fit_boosting(
            rows, None if stumps else params.hidden, rng, params.rounds, params.learning_rate
        )

    def bag(rows: Sample) -> Fitted:
        return fit_bagging(
            rows, params.hidden, BAGGED_MEMBERS, np.random.default_rng(params.seed)
        ).model

    fit = boost(sample)
    if params.corrupt:
        spoiled, wrong = _spoil(sample, params.corrupt, np.random.default_rng([params.seed, 5]))
        damaged = boost(spoiled)
        others = {
            "boosting_corrupted": damaged.model,
            "bagging": bag(sample),
            "bagging_corrupted": bag(spoiled),
        }
        result, _ = assess(data, "boosting", fit.model, others)
        _add_rounds(result, data, fit, "stump" if stumps else "network")
        _add_damage(result, data, int(wrong.sum()))
        _add_hard_rows(result, data, damaged, spoiled, wrong)
    else:
        result, _ = assess(data, "boosting", fit.model)
        _add_rounds(result, data, fit, "stump" if stumps else "network")
        _add_hard_rows(result, data, fit, sample, None)
    return result


def _spoil(sample: Sample, share: float, rng: np.random.Generator) -> tuple[Sample, Array]:
    """Give some rows another class, or move their value by three to five standard deviations."""
    wrong = rng.permutation(len(sample)) < max(1, round(share * len(sample)))
    if sample.classes:
        changed = (sample.targets + rng.integers(1, sample.classes, len(sample))) % sample.classes
    else:
        shift = (
            rng.choice([-1, 1], len(sample)) * rng.uniform(3, 5, len(sample)) * sample.targets.std()
        )
        changed = sample.targets + np.where(sample.targets + shift < sample.floor, -shift, shift)
    return replace(sample, targets=np.where(wrong, changed, sample.targets)), wrong


def _add_rounds(result: Result, data: Dataset, fit: BoostingFit, member: str) -> None:
    sequence, kept = fit.sequence, len(fit.model.say)
    rounds, whole = np.arange(1, len(sequence.say) + 1), sequence.committee()
    curves = {
        "train_error": whole.errors(data.train.sample)[1],
        "validation_error": fit.validation_errors,
        "test_error": whole.errors(data.test.sample)[1],
    }
    result.tables["rounds"] = {
        "round": rounds,
        **curves,
        "member_loss": sequence.losses,
        "member_weight": sequence.say,
    }
    result.findings |= {
        "rounds": kept,
        "rounds_run": len(rounds),
        "stop_reason": sequence.stop_reason,
    }
    result.answers.append(
        f"Boosting trained {counted(len(rounds), member)} and then stopped: "
        f"{sequence.stop_reason}. It keeps {kept}, the last round of least validation error."
    )
    marks: list[Mark] = [
        Line(rounds, errors, name, colour, width=1.4)
        for colour, (name, errors) in enumerate(
            zip(("Training", "Validation", "Held out"), curves.values())
        )
        if np.isfinite(errors).any()
    ]
    plot = Plot(
        "Error against rounds", "Round", error_unit(data), [*marks, Rule("Rounds kept", x=kept)]
    )
    result.figures = {"rounds": plot, **result.figures}


def _add_damage(result: Result, data: Dataset, count: int) -> None:
    table, (part, which) = result.tables["errors"], scored_part(data)
    errors = dict(zip(table["model"], table["test_error" if part is data.test else "train_error"]))
    damage = {name: errors[f"{name}_corrupted"] - errors[name] for name in ("boosting", "bagging")}
    result.findings |= {f"{name}_damage": change for name, change in damage.items()}
    changes = " and ".join(
        f"{name}'s from {rounded(errors[name])} to {rounded(errors[f'{name}_corrupted'])}"
        for name in damage
    )
    worse = max(damage, key=damage.__getitem__)
    verdict = (
        f"{worse} suffers more"
        if damage[worse] > max(0, min(damage.values()))
        else "neither suffers more"
    )
    result.answers.append(
        f"With {counted(count, 'training target')} spoiled, the {which} error changes, {changes}: "
        f"{verdict}."
    )
    names = [name + suffix for name in damage for suffix in ("", "_corrupted")]
    shown = Estimates([name.replace("_", ", ") for name in names], [errors[name] for name in names])
    result.figures["corruption"] = Plot(
        f"The damage from {counted(count, 'wrong target')}",
        error_unit(data),
        "Model",
        [shown, Rule(x=0, colour="grey")],
    )


def _add_hard_rows(
    result: Result, data: Dataset, fit: BoostingFit, sample: Sample, wrong: Array | None
) -> None:
    weights, lines = fit.sequence.row_weights, data.train.lines
    heavy = np.argsort(-weights, kind="stable")[:1_000]
    hard = heavy[:HARD_ROWS]
    result.tables["hard_rows"] = {
        "line": lines[hard],
        **({} if data.train.times is None else {"time": data.train.times[hard]}),
        "weight": weights[hard],
        "observed": in_words(data.schema, sample.targets[hard]),
        "predicted": in_words(data.schema, predict(fit.model, sample.inputs[hard])),
        **({} if wrong is None else {"corrupted": wrong[hard]}),
    }
    if np.ptp(weights) == 0:
        result.answers.append("No row ends with more weight than another.")
        return
    advice = (
        "Check that they are right"
        if wrong is None
        else f"{wrong[hard].sum()} of them are spoiled ones"
    )
    result.answers.append(
        f"The {len(hard)} hardest rows end with {weights[hard].sum():.0%} of the weight (lines "
        f"{listed(lines[hard], 6)}). {advice}."
    )
    marks: list[Mark] = [
        Points(lines[heavy], len(sample) * weights[heavy], "Training rows", "grey")
    ]
    if wrong is not None:
        marks.append(
            Points(
                lines[heavy[wrong[heavy]]],
                len(sample) * weights[heavy[wrong[heavy]]],
                "Spoiled rows",
                1,
                "D",
            )
        )
    result.figures["hard_rows"] = Plot(
        "The heaviest rows after the last round",
        "Line in the file",
        "Weight, in multiples of its start",
        marks,
    )
