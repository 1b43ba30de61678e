"""Figures of a relation at several averaging windows."""

from typing import Any

import numpy as np

from nlsp_cli.core import time_averaging
from nlsp_cli.datasets.windowed import Relation, Windowed
from nlsp_cli.outputs.plots import Band, Line, Mark, Plot, Points, Rule
from nlsp_cli.outputs.result import table_of

MOST_PANELS = 3


def average_panels(record: Relation, cuts: list[Windowed]) -> list[Plot]:
    """The target against its closest predictor at each window, and its density."""
    cuts = [
        cuts[n] for n in np.unique(np.linspace(0, len(cuts) - 1, MOST_PANELS).round().astype(int))
    ]
    finest = cuts[0].averaged - cuts[0].averaged.mean(axis=0)
    closest = int(
        np.argmax(
            np.abs(finest[:, -1] @ finest[:, :-1])
            / (np.linalg.norm(finest[:, :-1], axis=0) + 1e-300)
        )
    )
    x_name, y_name = record.names[closest], record.names[-1]
    panels, densities = [], list[Mark]()
    span = tuple(np.quantile(cuts[0].averaged[:, -1], [0.001, 0.99]))
    for place, cut in enumerate(cuts):
        x, y = cut.averaged[:, closest], cut.averaged[:, -1]
        shown = slice(None, None, -(-len(x) // 2_000))
        panels.append(
            Plot(
                f"({'abc'[place]}) Means over {cut.phrase}",
                x_name,
                y_name,
                [Points(x[shown], y[shown], "", place)],
            )
        )
        counts, edges = np.histogram(
            y,
            int(np.clip(np.sqrt(len(y)) / 3, 5, 60)),
            (max(span[0], y.min()), max(min(span[1], y.max()), span[0], y.min())),
        )
        densities.append(
            Line((edges[1:] + edges[:-1]) / 2, counts / len(y) / np.diff(edges), cut.phrase, place)
        )
    return [
        *panels,
        Plot(
            f"({'abcd'[len(panels)]}) Density of {y_name}", y_name, "Probability density", densities
        ),
    ]


def gain_plot(
    record: Relation,
    rows: list[dict[str, Any]],
    level: float,
    persistence: float,
    noise: float | None,
) -> Plot:
    table = {key: np.array(values) for key, values in table_of(rows).items()}
    steps = table["steps"]
    marks: list[Mark] = [Rule(y=0, colour="grey")]
    if noise is None:
        marks += [
            Points(steps, table["gain"], "Averaged", size=7),
            Band(steps, table["gain_low"], table["gain_high"], f"{100 * level:g}% interval"),
            Line(steps, table["gain"]),
            Line(steps, table["control_gain"], "Thinned to the same count", 1, "dashed"),
            Band(steps, table["control_gain_low"], table["control_gain_high"], "", 1),
        ]
    else:
        every = np.unique(np.geomspace(1, steps[-1], 60).round().astype(int))
        marks += [
            Points(
                steps,
                table["gain"],
                f"Measured, with {100 * level:g}% interval",
                size=6,
                errors=(table["gain_high"] - table["gain_low"]) / 2,
            )
        ]
        for phi in sorted({0.0, persistence}):
            theory = [np.diff(time_averaging.expected_r2(n, phi, noise))[0] for n in every]
            marks.append(
                Line(
                    every,
                    theory,
                    f"Theory, autocorrelation {phi:g}",
                    "ink",
                    "solid" if phi == persistence else "dotted",
                    1.2,
                )
            )
    unit = f"Window, in steps of one {record.calendar.step_name}"
    return Plot(
        "What a nonlinear fit gains over a linear one",
        unit,
        "Gain in R², out of fold",
        marks,
        log_x=True,
    )
