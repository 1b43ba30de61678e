"""Figures of a relation at several averaging windows."""

from typing import TYPE_CHECKING

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.scaling import Scaler
from nlsp_cli.core.series import time_averaging
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.time.windowed import Relation, Windowed
from nlsp_cli.evaluation.paired import LossDifference
from nlsp_cli.experiments.timeavg.averaging import Averaging
from nlsp_cli.models.base import Model
from nlsp_cli.models.linear import LeastSquares
from nlsp_cli.outputs.plots import Band, Figure, Line, Mark, Plot, Points, Quantity, Rule

if TYPE_CHECKING:
    from nlsp_cli.experiments.extremes.period_gains import PeriodGains

MOST_PANELS = 3
MOST_POINTS = 2_000
CURVE_SPAN = (0.005, 0.995)  # quantiles of x: beyond them a curve rests on a few points
DENSITY_SPAN = (0.001, 0.99)  # quantiles of the target: a long tail would squash the rest
FEWEST_BINS, MOST_BINS = 5, 60


def averages_figure(record: Relation, cuts: list[Windowed], model: Model, seed: int) -> Figure:
    """The target against its closest predictor at each window, and its density."""
    places = np.unique(np.linspace(0, len(cuts) - 1, MOST_PANELS).round().astype(int))
    cuts = [cuts[place] for place in places]
    closest = _closest_predictor(cuts[0])
    x_name, y_name = record.names[closest], record.names[-1]
    span = np.quantile(cuts[0].averaged[:, -1], DENSITY_SPAN)
    panels, densities = [], list[Mark]()
    for place, cut in enumerate(cuts):
        x, y = cut.averaged[:, closest], cut.averaged[:, -1]
        marks = _scatter(x, y, place, model, np.random.default_rng(seed))
        panels.append(Plot(f"({'abc'[place]}) Means over {cut.phrase}", x_name, y_name, marks))
        densities.append(Line(*_density(y, span), cut.phrase, place))
    title = f"({'abcd'[len(panels)]}) Density of {y_name}"
    return Figure(
        [*panels, Plot(title, y_name, "Probability density", densities)],
        f"Means of {y_name} against those of {x_name}. {_reading(record, x_name)}",
    )


def relation_figure(gains: "PeriodGains", period: str, model: Model, seed: int) -> Figure:
    """Statistics of the target against those of its closest predictor, the mean first."""
    record, closest = gains.cut.relation, _closest_predictor(gains.cut)
    x_name, y_name = record.names[closest], record.names[-1]
    varying = [each for each in gains.statistics if each.losses.varies]
    panels = []
    for place, each in enumerate(varying[: MOST_PANELS + 1]):
        rows, is_count = each.study.whole(), ":" in each.name
        x_axis = Quantity(x_name, f"{'mean' if is_count else each.name} of {{}}")
        y_axis = "Count" if is_count else Quantity(y_name, f"{each.name} of {{}}")
        rng = np.random.default_rng(seed)
        marks = _scatter(rows.inputs[:, closest], rows.targets, place, model, rng)
        panels.append(Plot(f"{y_name}: {each.name}", x_axis, y_axis, marks))
    return Figure(panels, f"Each point is one {period}. {_reading(record, x_name)}")


def _closest_predictor(cut: Windowed) -> int:
    standard = Scaler.of(cut.averaged).apply(cut.averaged)
    return int(np.argmax(np.abs(standard[:, -1] @ standard[:, :-1])))


def _reading(record: Relation, shown: str) -> str:
    """How to read a scatter plot with its line and its curve."""
    advice = (
        "The line and the curve are fitted to the points shown: where they part, the relation is "
        "nonlinear or the points are few."
    )
    *predictors, target = record.names
    if len(predictors) > 1:
        advice += f" They use only {shown}, the predictor most correlated with {target}."
    return advice


def _scatter(x: Array, y: Array, colour: int, model: Model, rng: np.random.Generator) -> list[Mark]:
    # At random, since every nth point could fall in step with a daily or weekly cycle.
    shown = np.sort(rng.permutation(len(x))[:MOST_POINTS])
    sample = Sample(x[shown, None], y[shown], ordered=True)
    low, high = np.quantile(x[shown], CURVE_SPAN)
    grid = np.linspace(low, high, 100)
    line, curve = (
        each.fit(sample, rng).model.outputs(grid[:, None])[:, 0] for each in (LeastSquares(), model)
    )
    labels = ("Line", "Curve") if colour == 0 else ("", "")
    return [
        Points(x[shown], y[shown], "", colour),
        Line(grid, line, labels[0], "ink", "dashed", 1.4),
        Line(grid, curve, labels[1], "ink"),
    ]


def _density(values: Array, span: Array) -> tuple[Array, Array]:
    """The centres and heights of a histogram of those values that lie within the span."""
    bins = int(np.clip(np.sqrt(len(values)) / 3, FEWEST_BINS, MOST_BINS))
    counts, edges = np.histogram(values, bins, tuple(np.clip(span, values.min(), values.max())))
    return (edges[1:] + edges[:-1]) / 2, counts / len(values) / np.diff(edges)


def gain_figure(averaging: Averaging, persistence: float, noise: float | None) -> Figure:
    """The gain at each window: beside its control, or with a `noise`, beside the theory."""
    windows, interval = averaging.windows, f"{100 * averaging.level:g}% interval"
    steps = np.array([window.cut.length for window in windows])
    gain, low, high = _columns([window.gain.on_linear for window in windows])
    marks: list[Mark] = [Rule(y=0, colour="grey")]
    if noise is None:
        control, control_low, control_high = _columns(
            [window.control.gain(averaging.level).on_linear for window in windows if window.control]
        )
        marks += [
            Points(steps, gain, "Averaged", size=7),
            Band(steps, low, high, interval),
            Line(steps, gain),
            Line(steps, control, "Thinned to the same count", 1, "dashed"),
            Band(steps, control_low, control_high, "", 1),
        ]
        beside = (
            "The dashed line is the gain on as many unaveraged rows: a fall that it shares may be "
            "due to having fewer samples."
        )
    else:
        marks.append(Points(steps, gain, f"Measured, with {interval}", size=6, errors=high - gain))
        lengths = np.unique(np.geomspace(1, steps[-1], 60).round().astype(int))
        for phi in sorted({0.0, persistence}):
            theory = [np.diff(time_averaging.expected_r2(n, phi, noise))[0] for n in lengths]
            label = f"Theory, autocorrelation {phi:g}"
            marks.append(
                Line(
                    lengths, theory, label, "ink", "solid" if phi == persistence else "dotted", 1.2
                )
            )
        beside = "The curve is the exact gain of a parabola on the notes' series."
    plot = Plot(
        "What a nonlinear fit gains over a linear one",
        f"Window, in steps of one {windows[0].cut.relation.calendar.step_name}",
        "Gain in R², out of fold",
        marks,
        log_x=True,
    )
    return Figure(plot, f"Above 0, a nonlinear fit predicts the means better than a line. {beside}")


def _columns(gains: list[LossDifference]) -> Array:
    return np.array([gain.shown for gain in gains]).T
