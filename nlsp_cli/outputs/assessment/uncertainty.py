"""How far a model's intervals and probabilities can be trusted: findings, sentences and figures."""

from dataclasses import replace

import numpy as np

from nlsp_cli.config.uncertainty import Chances
from nlsp_cli.core import Array
from nlsp_cli.core.distributions import Distribution
from nlsp_cli.core.distributions.extent import Extent
from nlsp_cli.datasets.table.dataset import Dataset
from nlsp_cli.errors import listed
from nlsp_cli.evaluation import scores
from nlsp_cli.evaluation.asked import asked_columns, asked_flag, require_values
from nlsp_cli.evaluation.baselines import fit_baseline
from nlsp_cli.evaluation.predictions import Predictions, scored_part
from nlsp_cli.models.base import Fitted
from nlsp_cli.models.calibration import HasDistribution
from nlsp_cli.outputs.assessment.calibration_figures import pit_figure, reliability_figure
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import counted, rounded

FEWEST_FOR_THIRDS = 30


def add_uncertainty(
    result: Result, data: Dataset, model: Fitted, scored: Predictions, asked: Chances
) -> None:
    """Add what the model says beyond its prediction to a result that has the model tables.

    scored: its predictions on the scored rows, at the level that was asked for.
    """
    require_values(asked, data.schema)
    if result.model:
        extent = Extent.of(data.train.sample.inputs)
        result.model = replace(result.model, extent=extent, level=asked.level)
    if data.schema.classes:
        _add_classes(result, data, scored)
    elif isinstance(model, HasDistribution) and scored.distribution:
        _add_noise(result, data, model, asked)
        _add_coverage(result, data, scored, asked.level)
        _add_asked(result, data, model, asked)
        part, which = scored_part(data)
        # A stream of its own, so that the figure changes nothing else in the run.
        pit = scored.distribution.pit(part.sample.targets, np.random.default_rng(0))
        result.figures["pit"] = pit_figure(pit, which)
        for threshold in asked.thresholds[:1]:
            _add_threshold(result, data, scored.distribution, threshold)


def _add_noise(result: Result, data: Dataset, model: Fitted, asked: Chances) -> None:
    name, phrase = getattr(model, "noise_name", None), getattr(model, "noise_phrase", None)
    if name:
        result.findings["distribution"] = name
    if phrase:
        chosen = getattr(asked, "distribution", "auto") == "auto"
        opening = "The noise, as chosen on the training rows" if chosen else "The noise"
        result.answers.append(f"{opening}: {phrase}.")
    if name == "censored" and (below := int(np.sum(data.test.sample.targets < 0))):
        result.warnings.append(
            f"{data.schema.target} is negative in {counted(below, 'held-out row')}, though in no "
            "training row. Give --allow-negative."
        )


def _add_coverage(result: Result, data: Dataset, scored: Predictions, level: float) -> None:
    """How many observations the intervals hold: overall, and in each third of the predictions."""
    part, which = scored_part(data)
    covered = scored.covers(part.sample.targets)
    result.findings["coverage"] = float(covered.mean()) if part is data.test else None
    sentence = (
        f"The {100 * level:g}% intervals hold {covered.mean():.1%} of the {which} observations"
    )
    if len(covered) >= FEWEST_FOR_THIRDS and part is data.test:
        in_order = covered[np.argsort(scored.values, kind="stable")]
        thirds = [float(third.mean()) for third in np.array_split(in_order, 3)]
        result.findings |= dict(zip(("coverage_low", "coverage_middle", "coverage_high"), thirds))
        sentence += (
            ": {:.0%}, {:.0%} and {:.0%} in the low, middle and high third of the predictions"
        ).format(*thirds)
    result.answers.append(sentence + ".")


def _add_asked(result: Result, data: Dataset, model: HasDistribution, asked: Chances) -> None:
    """The table of predictions holds the training rows, and then the held-out ones."""
    if asked_flag(asked) and "predictions" in result.tables:
        inputs = np.vstack([data.train.sample.inputs, data.test.sample.inputs])[data.listing]
        result.tables["predictions"] |= asked_columns(model.distribution(inputs), asked)


def _add_threshold(
    result: Result, data: Dataset, distribution: Distribution, threshold: float
) -> None:
    (part, which), event = scored_part(data), f"{data.schema.target} above {threshold:g}"
    chances, happened = distribution.above(threshold), part.sample.targets > threshold
    brier = scores.brier(chances, happened)
    train = data.train.sample
    events = replace(train, targets=(train.targets > threshold).astype(int), classes=2)
    usual = scores.brier(fit_baseline(events).outputs(part.sample)[:, 1], happened)
    if part is data.test:
        result.findings |= {"brier": brier, "baseline_brier": usual}
    result.answers.append(
        f"The chance of {event} averages {chances.mean():.1%} on the {which} rows, and it happens "
        f"in {happened.mean():.1%}. Its Brier score is {rounded(brier)}, and the baseline's "
        f"{rounded(usual)}."
    )
    result.figures["reliability"] = reliability_figure(event, chances, happened, which)


def _add_classes(result: Result, data: Dataset, scored: Predictions) -> None:
    (part, which), classes = scored_part(data), data.schema.classes
    observed = part.sample.targets
    recall = scores.recall(scored.values, observed, len(classes))
    table: dict[str, Array | tuple[str, ...]] = {
        "class": classes,
        "rows": np.bincount(observed, minlength=len(classes)),
        "recall": recall,
    }
    result.tables["recall"] = table
    present = [n for n in np.argsort(recall, kind="stable") if np.isfinite(recall[n])]
    sentence = (
        f"Recall, the share of each class's {which} rows that are given that class, the lowest "
        f"first: {listed(f'{classes[n]} {recall[n]:.0%}' for n in present)}."
    )
    if absent := [name for name, share in zip(classes, recall) if np.isnan(share)]:
        sentence += f" No {which} row is {listed(absent)}."
    result.answers.append(sentence)
    if scored.probabilities is not None:
        table["mean_probability"] = scored.probabilities.mean(axis=0)
        table["share_observed"] = np.bincount(observed, minlength=len(classes)) / len(observed)
        result.figures["reliability"] = reliability_figure(
            *_event(classes, scored.probabilities, observed), which
        )


def _event(
    classes: tuple[str, ...], probabilities: Array, observed: Array
) -> tuple[str, Array, Array]:
    """Of two classes the rarer, since the other's curve mirrors it; of more, all together."""
    happened = observed[:, None] == np.arange(len(classes))
    if len(classes) > 2:
        return "each class", probabilities.ravel(), happened.ravel()
    rarer = int(happened.sum(axis=0).argmin())
    return classes[rarer], probabilities[:, rarer], happened[:, rarer]
