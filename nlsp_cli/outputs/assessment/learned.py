"""What a model learned, as tables, sentences and figures."""

import numpy as np

from nlsp_cli.datasets.table.dataset import Dataset
from nlsp_cli.errors import listed
from nlsp_cli.evaluation.explain.importance import Importance, Learned
from nlsp_cli.evaluation.explain.responses import Response
from nlsp_cli.outputs.assessment.skill_phrases import loss_name
from nlsp_cli.outputs.plots import Band, Estimates, Figure, Line, Mark, Plot, Quantity, Rule
from nlsp_cli.outputs.result import Columns, Result, stacked
from nlsp_cli.phrases import rounded

MOST_NAMED, MOST_SHOWN, MOST_PANELS, MOST_CLASSES_SHOWN = 5, 20, 4, 8
SIZEABLE = 0.25  # an unproven interaction, as a share of the leading predictor's importance


def describe_learned(data: Dataset, learned: Learned, has_skill: bool) -> Result:
    """Importance and the response curves. Without skill, no sentence draws on them."""
    rises = np.array([each.rise.shown for each in learned.importances])
    table = {"predictor": learned.ranking, **dict(zip(("importance", "low", "high"), rises.T))}
    paired = learned.interaction if has_skill else None
    dominance = learned.dominance if has_skill else None
    ranked = {"importance": _importance_figure(data, learned)} if len(rises) > 1 else {}
    return Result(
        tables={"importance": table, "response": _response_table(data, learned.responses)},
        findings={
            "interaction": " × ".join(paired.predictors) if paired and paired.clear else None,
            "dominant": ", ".join(dominance.predictors) if dominance else None,
        },
        answers=_sentences(data, learned) if has_skill else [],
        figures=ranked | {"response": _response_figure(data, learned)},
    )


def _loss(data: Dataset) -> str:
    return f"{data.scored_name} {loss_name(data.train.sample)}"


def _sentences(data: Dataset, learned: Learned) -> list[str]:
    if len(learned.importances) < 2:
        return []
    sentences = [_ranking_sentence(learned.importances, _loss(data))]
    if dominance := learned.dominance:
        verb = "alone gives" if len(dominance.predictors) == 1 else "alone give"
        share = "all" if dominance.share > 0.995 else f"{dominance.share:.0%}"
        sentences.append(
            f"{' and '.join(dominance.predictors)} {verb} nearly the whole score: {share} of the "
            "model's gain over the mean."
        )
    if learned.interaction:
        sentences.append(
            _interaction_sentence(learned.interaction, learned.importances[0], _loss(data))
        )
    return sentences


def _ranking_sentence(importances: list[Importance], loss: str) -> str:
    """The first predictor, and those after it down to the last whose rise is beyond chance."""
    count = max((place + 1 for place, each in enumerate(importances) if each.clear), default=0)
    if not count:
        return (
            f"The {loss} rises most without {importances[0].predictors[0]}, but for no single "
            "predictor is the rise beyond chance."
        )
    named = importances[:count]
    sizes = (f"{each.predictors[0]} ({rounded(each.rise.mean)})" for each in named)
    sentence = (
        f"By the rise in {loss} without each, the model relies on {listed(sizes, MOST_NAMED)}."
    )
    if doubtful := [each.predictors[0] for each in named[:MOST_NAMED] if not each.clear]:
        sentence += f" For {listed(doubtful)}, the rise could be chance."
    return sentence


def _interaction_sentence(pair: Importance, leading: Importance, loss: str) -> str:
    names = " with ".join(pair.predictors)
    if not pair.clear and not pair.rise.mean > SIZEABLE * abs(leading.rise.mean):
        return (
            f"No interaction stands out: the strongest, of {names}, is slight or could be chance."
        )
    return (
        f"The strongest interaction is of {names}: without it the {loss} rises by "
        f"{rounded(pair.rise.mean)}{'' if pair.clear else ', which could be chance'}."
    )


def _response_table(data: Dataset, responses: list[Response]) -> Columns:
    """One row for each value of each predictor; for classes, once for each class."""
    classes = data.schema.classes
    pieces = [
        {
            "predictor": np.full(len(each.values), each.predictor, object),
            "value": each.values,
            "effect": each.effect[:, output],
            "low": each.low[:, output],
            "high": each.high[:, output],
        }
        | ({"class": np.full(len(each.values), classes[output], object)} if classes else {})
        for each in responses
        for output in range(len(classes) or 1)
    ]
    return stacked(pieces)


def importance_plot(title: str, data: Dataset, learned: Learned) -> Plot:
    rises = np.array([each.rise.shown for each in learned.importances[:MOST_SHOWN]])
    marks: list[Mark] = [Estimates(learned.ranking[:MOST_SHOWN], *rises.T), Rule(x=0)]
    return Plot(title, f"Rise in {_loss(data)} without the predictor", "Predictor", marks)


def _importance_figure(data: Dataset, learned: Learned) -> Figure:
    return Figure(
        importance_plot("Importance of the predictors", data, learned),
        "How much worse the model does when its prediction is averaged over a predictor, with "
        f"{100 * learned.level:g}% intervals. This is what the model relies on, not what causes "
        f"{data.schema.target}.",
    )


def _response_figure(data: Dataset, learned: Learned) -> Figure:
    shown = learned.responses[:MOST_PANELS]
    ends = np.concatenate([np.r_[each.effect, each.low, each.high] for each in shown])
    low, high = float(np.nanmin(ends)), float(np.nanmax(ends))
    margin = 0.05 * (high - low) or 1.0
    panels = [_response_plot(data, each, (low - margin, high + margin)) for each in shown]
    caption = (
        "How the prediction changes along each leading predictor, about its average (accumulated "
        "local effects)."
    )
    if np.isfinite(shown[0].low).any():
        caption += f" The {100 * learned.level:g}% bands come from the scatter of separate fits."
    return Figure(panels, caption)


def _response_plot(data: Dataset, response: Response, limits: tuple[float, float]) -> Plot:
    classes, values = data.schema.classes, response.values
    title = f"Response to {response.predictor}"
    unit = "Change in probability" if classes else Quantity(data.schema.target, "Change in {}")
    outputs = [1] if len(classes) == 2 else list(range(min(len(classes), MOST_CLASSES_SHOWN) or 1))
    if values.dtype == object:
        names = [
            f"{value} → {classes[k]}" if classes else value for k in outputs for value in values
        ]
        effect, low, high = (
            each[:, outputs].T.ravel()[:MOST_SHOWN]
            for each in (response.effect, response.low, response.high)
        )
        estimates = Estimates(names[:MOST_SHOWN], effect, low, high)
        return Plot(title, unit, response.predictor, [estimates, Rule(x=0)], x_limits=limits)
    marks: list[Mark] = []
    for colour, k in enumerate(outputs):
        if np.isfinite(response.low).all():
            marks.append(Band(values, response.low[:, k], response.high[:, k], colour=colour))
        marks.append(Line(values, response.effect[:, k], classes[k] if classes else "", colour))
    return Plot(title, response.predictor, unit, marks, y_limits=limits)
