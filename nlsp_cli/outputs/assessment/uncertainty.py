"""How far a model's intervals and probabilities can be trusted: findings, sentences and figures."""

from collections.abc import Callable

import numpy as np
from scipy.special import bdtr

from nlsp_cli.core import Array
from nlsp_cli.core.distributions import Distribution, without_rounding
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.evaluation import scores
from nlsp_cli.evaluation.accuracy import Accuracy
from nlsp_cli.evaluation.asked import by_threshold
from nlsp_cli.evaluation.assessment import BASELINE, Assessment
from nlsp_cli.evaluation.cross_validation import in_row_order
from nlsp_cli.outputs.answers import Answer, Priority
from nlsp_cli.outputs.assessment.calibration_figures import pit_figure, reliability_figure
from nlsp_cli.outputs.assessment.names import target_name
from nlsp_cli.outputs.plots import Counts, Figure, Plot
from nlsp_cli.outputs.result import Result
from nlsp_cli.phrases import counted, joined, rounded

FEWEST_FOR_THIRDS = 30  # a limit: ten rows in each
# By definition, coverage is clearly too low if the odds of a miss are this many times those stated,
# and right intervals would miss as often with less than this chance.
MISS_ODDS, MISS_CHANCE = 2, 0.01


def describe_uncertainty(found: Assessment) -> Result:
    """What the model says beyond its prediction, on the scored rows."""
    if found.data.schema.classes:
        return _classes(found)
    result = _noise(found) | _coverage(found)
    if not found.params.findings_only:
        rng = np.random.default_rng(0)  # its own stream, so that the figure changes nothing else
        pit = _over_folds(found, lambda distribution, rows: distribution.pit(rows.targets, rng))
        result.figures["pit"] = pit_figure(pit, found.data.scored_name, target_name(found.data))
    for name, threshold in by_threshold("brier", found.params.thresholds).items():
        result |= _threshold(found, name.removeprefix("brier"), threshold)
    return result


def coverage_warnings(covered: Array, level: float) -> list[str]:
    """A warning, if intervals hold clearly too few of the held-out observations. covered (N,)."""
    hits, misses = int(covered.sum()), int(np.sum(~covered))
    often = misses * level >= MISS_ODDS * (1 - level) * hits
    if not (often and bdtr(hits, len(covered), level) < MISS_CHANCE):
        return []
    return [
        f"The {100 * level:g}% intervals are too narrow: they hold only {covered.mean():.1%} of "
        "the held-out observations. Expect new ones to fall outside more often than stated."
    ]


def _over_folds(found: Assessment, measure: Callable[[Distribution, Sample], Array]) -> Array:
    folds, distributions = found.tested.folds, (made.distribution for made in found.predictions)
    parts = [measure(each, fold.rows) for each, fold in zip(distributions, folds) if each]
    return in_row_order(folds, parts)


def _noise(found: Assessment) -> Result:
    name, phrase = (getattr(found.model, key) for key in ("noise_name", "noise_phrase"))
    chosen = ", as chosen on the training rows" * (found.params.distribution == "auto")
    result = Result(
        findings={"distribution": name}, answers=[Answer(f"The noise{chosen}: {phrase}.")]
    )
    if name == "censored" and (
        below := int(np.sum(without_rounding(found.data.scored.sample.targets) < 0))
    ):
        result.warnings.append(
            f"The target, {target_name(found.data)}, is negative in "
            f"{counted(below, 'held-out row')}, though in no training row. Give --allow-negative."
        )
    return result


def _coverage(found: Assessment) -> Result:
    """How many observations the intervals hold: overall, and in each third of the predictions."""
    data, (low, high) = found.data, found.bounds.T
    covered = scores.covered(low, high, data.scored.sample.targets)
    width = data.source.labels.amount(float(np.median(high - low)), data.schema.target)
    sentence = (
        f"The {100 * found.level:g}% prediction intervals hold {covered.mean():.1%} of the "
        f"{data.scored_name} observations, and are typically {width} wide."
    )
    result = Result(findings={"coverage": None}, answers=[Answer(sentence, Priority.TRUST)])
    if not data.has_test:
        return result
    result.findings["coverage"] = float(covered.mean())
    result.warnings += coverage_warnings(covered, found.level)
    if len(covered) >= FEWEST_FOR_THIRDS:
        in_order = covered[np.argsort(found.own.decisions, kind="stable")]
        thirds = [float(third.mean()) for third in np.array_split(in_order, 3)]
        result.findings |= dict(zip(("coverage_low", "coverage_middle", "coverage_high"), thirds))
        shares = joined([f"{share:.0%}" for share in thirds])
        result.answers.append(
            Answer(
                "In the low, middle and high third of the predictions, the intervals hold "
                f"{shares}."
            )
        )
    return result


def _threshold(found: Assessment, suffix: str, threshold: float) -> Result:
    """suffix: ends the names of its findings and its figure, where there are several."""
    data, usual_folds = found.data, found.models[BASELINE].folds
    event = f"{target_name(data)} above {data.source.labels.amount(threshold, data.schema.target)}"
    happened = data.scored.sample.targets > threshold
    chances = _over_folds(found, lambda distribution, _: distribution.above(threshold))
    usual = [fold.fit.model.distribution(fold.rows).above(threshold) for fold in usual_folds]
    brier, baseline_brier = (
        scores.brier(each, happened) for each in (chances, in_row_order(usual_folds, usual))
    )
    findings = {f"brier{suffix}": brier, f"baseline_brier{suffix}": baseline_brier}
    scored = (
        f"The chance of {event} is given with a mean square error (Brier score) of "
        f"{rounded(brier)}, against {rounded(baseline_brier)} for {found.baseline.phrase}."
    )
    averaged = (
        f"The chance of {event} averages {chances.mean():.1%} on the {data.scored_name} rows, and "
        f"it happens in {happened.mean():.1%}."
    )
    figure = reliability_figure(event, chances, happened, data.scored_name)
    return Result(
        findings=dict(findings) if data.has_test else {},
        answers=[Answer(scored, Priority.ASKED), Answer(averaged)],
        figures={f"reliability{suffix}": figure},
    )


def _classes(found: Assessment) -> Result:
    which, classes = found.data.scored_name, found.data.schema.classes
    observed, own = found.data.scored.sample.targets, found.own
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (observed, own.decisions), 1)
    recall = scores.recall(own.decisions, observed, len(classes))
    present = [n for n in np.argsort(recall, kind="stable") if np.isfinite(recall[n])]
    shares = joined([f"{recall[n]:.0%} of the class {classes[n]}" for n in present])
    confusion = Figure(
        Plot(f"Classes of the {which} rows", "Predicted", "Observed", [Counts(classes, counts)]),
        f"How many {which} rows with each class of {target_name(found.data)} were given each "
        f"class by {found.name}. Those on the diagonal are right.",
    )
    return Result(
        tables={
            "confusion": {"observed": classes}
            | {f"predicted_{name}": column for name, column in zip(classes, counts.T)},
            "recall": {
                "class": classes,
                "rows": counts.sum(axis=1),
                "recall": recall,
                "mean_probability": own.expected.mean(axis=0),
                "share_observed": counts.sum(axis=1) / len(observed),
            },
        },
        answers=[Answer(f"Among the {which} rows it recognises {shares}.", Priority.TRUST)],
        figures={
            "confusion": confusion,
            "reliability": _class_reliability(own, classes, which),
        },
    )


def _class_reliability(own: Accuracy, classes: tuple[str, ...], which: str) -> Figure:
    """Of two classes the rarer, since the other's curve mirrors it; of more, all together."""
    happened = own.sample.encoded
    if len(classes) > 2:
        return reliability_figure("each class", own.expected.ravel(), happened.ravel(), which)
    rarer = int(happened.sum(axis=0).argmin())
    return reliability_figure(classes[rarer], own.expected[:, rarer], happened[:, rarer], which)
