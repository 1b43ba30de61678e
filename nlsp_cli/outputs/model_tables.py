"""Scoring a fitted model: the tables, findings and figures that every model command starts from."""

from typing import Any

import numpy as np

from nlsp_cli.datasets.dataset import Dataset
from nlsp_cli.evaluation.predictions import Predictions, in_words, scored_part
from nlsp_cli.models.base import Fitted, error, r_squared
from nlsp_cli.models.linear import LinearModel, fit_linear
from nlsp_cli.models.storage import SavedModel
from nlsp_cli.outputs.model_figures import against_observed, fit_plot
from nlsp_cli.outputs.plots import Counts, Plot
from nlsp_cli.outputs.result import Columns, Result, table_of
from nlsp_cli.phrases import counted, relative, rounded


def assess(
    data: Dataset, name: str, model: Fitted, others: dict[str, Fitted] | None = None
) -> tuple[Result, Predictions]:
    """The model tables, with the linear baseline, and the predictions on the scored rows."""
    others = others or {}
    others = (
        others if "linear" in others else {"linear": fit_linear(data.train.sample).model, **others}
    )
    parts = {"train": data.train, "test": data.test}
    made = {
        key: Predictions.of(model, part.sample.inputs)
        for key, part in parts.items()
        if len(part.rows)
    }
    own = {key: float(parts[key].sample.losses(made[key].values).mean()) for key in made}
    rows = [_error_row(data, name, own["train"], own.get("test", np.nan))] + [
        _error_row(data, other, error(fit, data.train.sample), error(fit, data.test.sample))
        for other, fit in others.items()
    ]
    baseline = next(row for row in rows[1:] if row["model"] == "linear")
    result = Result(
        tables={"errors": table_of(rows), "predictions": _prediction_table(data, model, made)},
        findings={key: value for key, value in rows[0].items() if key != "model"}
        | {"linear_test_error": baseline["test_error"]},
        answers=[_verdict(data, rows[0], baseline)],
        highlight=0,
        source=data.source,
        model=SavedModel(data.schema, model),
    )
    scored = made.get("test", made["train"])
    if data.schema.classes:
        _add_confusion(result, data, scored)
    else:
        if not isinstance(model, LinearModel):
            note_floor(result, data)
        result.figures["predicted"] = against_observed(data, name, scored)
        if shown := fit_plot(data, name, model, scored):
            result.figures["fit"] = shown
    return result, scored


def note_floor(result: Result, data: Dataset) -> None:
    if data.train.sample.floor < 0:
        return
    result.answers.append(
        f"Predictions are kept from going below 0, as {data.schema.target} never does in training."
    )
    if below := int(np.sum(data.test.sample.targets < 0)):
        result.warnings.append(
            f"{data.schema.target} is negative in {counted(below, 'held-out row')}. Give "
            "--allow-negative."
        )


def _error_row(data: Dataset, name: str, train: float, test: float) -> dict[str, Any]:
    r2 = {} if data.schema.classes else {"test_r2": r_squared(test, data.test.sample.targets)}
    return {"model": name, "train_error": train, "test_error": test, **r2}


def _verdict(data: Dataset, own: dict[str, Any], linear: dict[str, Any]) -> str:
    if not len(data.test.rows):
        return (
            f"No held-out rows were scored. The training error, {rounded(own['train_error'])}, "
            "flatters the model."
        )
    opening = f"On {counted(len(data.test.rows), 'held-out row')}, {own['model']}"
    if data.schema.classes:
        return (
            f"{opening} misclassifies {own['test_error']:.1%}, and the linear baseline "
            f"{linear['test_error']:.1%}."
        )
    if min(own["test_r2"], linear["test_r2"]) > 1 - 1e-12:
        return f"{opening} is exact, and so is the linear baseline."
    skill = f" (R² {own['test_r2']:.3f} against {linear['test_r2']:.3f})" * bool(
        np.isfinite(own["test_r2"])
    )
    comparison = relative(own["test_error"], linear["test_error"])
    return (
        f"{opening} has an error of {rounded(own['test_error'])}, {comparison} the linear "
        f"baseline's{skill}."
    )


def _prediction_table(data: Dataset, model: Fitted, made: dict[str, Predictions]) -> Columns:
    parts = {key: getattr(data, key) for key in made}
    kinds = {None if part.times is None else part.times.dtype.kind for part in parts.values()}
    timed = len(kinds) == 1 and None not in kinds
    pieces = [
        {
            "time" if timed else "row": part.times if timed else part.rows,
            "set": np.full(len(part.rows), key),
            "observed": in_words(data.schema, part.sample.targets),
            **made[key].columns(data.schema, getattr(model, "voting", False)),
        }
        for key, part in parts.items()
    ]
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def _add_confusion(result: Result, data: Dataset, scored: Predictions) -> None:
    (part, which), classes = scored_part(data), data.schema.classes
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (part.sample.targets, scored.values), 1)
    result.tables["confusion"] = {"observed": classes} | {
        f"predicted_{name}": column for name, column in zip(classes, counts.T)
    }
    title = f"{data.schema.target} of the {which} rows"
    result.figures["confusion"] = Plot(title, "Predicted", "Observed", [Counts(classes, counts)])


def add_coverage(result: Result, data: Dataset, scored: Predictions, level: float) -> None:
    """How many observations the intervals hold: overall, and in each third of the predictions."""
    part, which = scored_part(data)
    covered = scored.covers(part.sample.targets)
    result.findings["coverage"] = float(covered.mean()) if part is data.test else None
    sentence = (
        f"The {100 * level:g}% intervals hold {covered.mean():.1%} of the {which} observations"
    )
    if len(covered) >= 30 and part is data.test:
        thirds = [
            float(covered[rows].mean())
            for rows in np.array_split(np.argsort(scored.values, kind="stable"), 3)
        ]
        result.findings |= dict(zip(("coverage_low", "coverage_middle", "coverage_high"), thirds))
        sentence += (
            ": {:.0%}, {:.0%} and {:.0%} in the low, middle and high third of the predictions"
        ).format(*thirds)
    result.answers.append(sentence + ".")
