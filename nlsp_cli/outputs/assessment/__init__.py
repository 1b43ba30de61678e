"""An assessment in words: the tables, findings and figures that every model command starts from."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nlsp_cli.datasets.table.dataset import Dataset, Part
from nlsp_cli.evaluation.assessment import BASELINE, LINEAR, Assessment
from nlsp_cli.evaluation.predictions import Predictions, in_words, scored_part
from nlsp_cli.models.storage import SavedModel
from nlsp_cli.outputs.assessment.learned import add_learned
from nlsp_cli.outputs.assessment.model_figures import against_observed, fit_plot
from nlsp_cli.outputs.assessment.verdict import verdict
from nlsp_cli.outputs.plots import Counts, Figure, Plot
from nlsp_cli.outputs.result import Columns, Result, table_of


def describe(found: Assessment, own_errors: Mapping[str, float] | None = None) -> Result:
    """The scores, the predictions, the first sentences and what was learned.

    own_errors: more columns of the errors table that only the model has, such as `oob_error`.
    """
    data, rows = found.data, _error_rows(found, own_errors or {})
    result = Result(
        tables={"errors": table_of(rows), "predictions": _prediction_table(found)},
        findings={key: value for key, value in rows[0].items() if key != "model"}
        | {"linear_test_error": found.scores[LINEAR].test_error, BASELINE: found.baseline.name},
        answers=verdict(found),
        highlight=0,
        source=data.source,
        model=SavedModel(data.schema, found.model),
    )
    if data.schema.classes:
        _add_confusion(result, data, found.scored)
    else:
        result.figures["predicted"] = against_observed(data, found.name, found.scored)
        if shown := fit_plot(data, found.name, found.model, found.scored, level=found.level):
            result.figures["fit"] = shown
    add_learned(result, data, found.learned, found.has_skill)
    return result


def _error_rows(found: Assessment, own_errors: Mapping[str, float]) -> list[dict[str, Any]]:
    classes, rows = bool(found.data.schema.classes), []
    for name, score in found.scores.items():
        row = {"model": name, "train_error": score.train_error, "test_error": score.test_error}
        if not classes:
            row["test_r2"] = score.test_r2
        if name == found.name:
            row |= own_errors
        row["skill"] = score.skill
        if np.isfinite(found.own.proper_score):
            row["brier" if classes else "crps"] = score.proper_score
        rows.append(row)
    return rows


def _prediction_table(found: Assessment) -> Columns:
    schema, voting = found.data.schema, getattr(found.model, "voting", False)
    parts: dict[str, Part] = {key: getattr(found.data, key) for key in found.predictions}
    kinds = {None if part.times is None else part.times.dtype.kind for part in parts.values()}
    timed = len(kinds) == 1 and None not in kinds
    pieces = [
        {
            "time" if timed else "row": part.times if timed else part.rows,
            "set": np.full(len(part.rows), key),
            "observed": in_words(schema, part.sample.targets),
            **found.predictions[key].columns(schema, voting),
        }
        for key, part in parts.items()
    ]
    if timed and found.data.train.sample.groups is not None:  # a time may not tell the row
        pieces = [piece | {"row": part.rows} for piece, part in zip(pieces, parts.values())]
    listing = found.data.listing
    return {name: np.concatenate([piece[name] for piece in pieces])[listing] for name in pieces[0]}


def _add_confusion(result: Result, data: Dataset, scored: Predictions) -> None:
    (part, which), classes = scored_part(data), data.schema.classes
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (part.sample.targets, scored.values), 1)
    result.tables["confusion"] = {"observed": classes} | {
        f"predicted_{name}": column for name, column in zip(classes, counts.T)
    }
    title = f"Classes of the {which} rows"
    result.figures["confusion"] = Figure(
        Plot(title, "Predicted", "Observed", [Counts(classes, counts)]),
        "How many rows of each class were given each class. Those on the diagonal are right.",
    )
