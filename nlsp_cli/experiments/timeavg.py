"""How averaging over time makes a nonlinear relation look linear (notes, 8.8)."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from nlsp_cli.config.fields import Several, Text, Whole
from nlsp_cli.config.grids import expand
from nlsp_cli.core import Array, serial, time_averaging
from nlsp_cli.errors import InputError
from nlsp_cli.models.base import Sample, predict
from nlsp_cli.models.linear import fit_linear
from nlsp_cli.outputs.plots import Band, Line, Mark, Plot, Points, Rule
from nlsp_cli.outputs.result import Result, table_of
from nlsp_cli.studies import gain
from nlsp_cli.studies.gain import FEWEST_SAMPLES, GainParams
from nlsp_cli.studies.phrases import counted, figure, limit_work
from nlsp_cli.studies.windowed import Relation, Windowed
from nlsp_cli.tables.options import RelationParams
from nlsp_cli.tables.windows import parse_window

QUESTION = (
    "How much of a nonlinear relation is left after averaging over longer and longer windows?"
)
USUAL_WINDOWS = {"hour": (1, 24, 168), "day": (1, 7, 30), "month": (1, 3, 12)}
MOST_PANELS = 3


def _window(text: str) -> str:
    parse_window(text)
    return text.strip().lower()


class Params(GainParams, RelationParams):
    data: Text | None = Field(
        None, description="A file or a bundled set; by default the notes' series."
    )  # type: ignore[assignment]
    windows: (
        Annotated[Several[Annotated[Text, AfterValidator(_window)]], BeforeValidator(expand)] | None
    ) = Field(
        description=(
            "Numbers of steps, or day, week, month, season, year; by default three that suit "
            "the record."
        )
    )
    autocorrelation: float = Field(
        ge=0, le=0.999, description="Day-to-day correlation of x in the notes' series."
    )
    days: Whole = Field(
        ge=FEWEST_SAMPLES, le=10_000_000, description="Length of the notes' series."
    )
    deseasonalize: bool = Field(
        description="Remove the seasonal cycle, fitted on each fold's training rows."
    )
    min_coverage: float = Field(
        gt=0, le=1, description="Share of its steps that a window must have."
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.data and self.autocorrelation:
            raise ValueError(
                "--autocorrelation shapes the notes' series; with --data it is measured instead"
            )
        if not self.data and (self.target or self.predictors):
            raise ValueError("--target and --predictors need --data")
        return self


def run(params: Params) -> Result:
    synthetic = params.data is None
    noise = time_averaging.NOISE if params.noise is None else params.noise
    record = (
        Relation.notes_series(params.days, params.autocorrelation, noise, params.seed)
        if synthetic
        else Relation.load(params)
    )
    cuts = _cut(record, params)
    cycle = record.seasonal_terms() if params.deseasonalize else None
    studies = [cut.means(cycle) for cut in cuts]
    # With the truth known there is no call for a control, and a parabola is the exact model.
    controls = [] if synthetic else [cut.thinned(cycle) for cut in cuts if cut.length > 1]
    gains = iter(
        gain.measure_gains(
            studies + controls,
            _parabola if synthetic else params.networks,
            params.folds,
            params.seed,
        )
    )

    memory = serial.autocorrelation(
        record.anomalies(cycle)[:, 0 if synthetic else -1], min(len(record.values) // 4, 20_000)
    )
    rows: list[dict[str, Any]] = [
        {"window": cut.name, **next(gains).row(params.level, params.seed)} for cut in cuts
    ]
    for cut, row in zip(cuts, rows):
        if synthetic:
            linear, curved = time_averaging.expected_r2(
                round(cut.length), params.autocorrelation, noise
            )
            row |= {
                "gain_theory": curved - linear,
                "linear_theory": linear,
                "nonlinear_theory": curved,
            }
        else:
            control = next(gains).row(params.level, params.seed) if cut.length > 1 else row
            row |= {f"control_{key}": control[key] for key in ("gain", "gain_low", "gain_high")}
        row |= {
            "steps": cut.length,
            "incomplete": int((~cut.kept).sum()),
            "effective_observations": serial.effective_observations(memory, round(cut.length)),
            "skewness": time_averaging.skewness(cut.averaged[:, -1]),
        }

    time_scale = serial.integral_time_scale(memory)
    panels = [
        cuts[n] for n in np.unique(np.linspace(0, len(cuts) - 1, MOST_PANELS).round().astype(int))
    ]
    return Result(
        tables={"errors": table_of(rows)},
        findings={
            "shortest_gain": rows[0]["gain"],
            "longest_gain": rows[-1]["gain"],
            "integral_time_scale": time_scale,
            "effective_observations": rows[-1]["effective_observations"],
            "incomplete_windows": sum(row["incomplete"] for row in rows),
        },
        answers=_answers(record, cuts, rows, time_scale, "x" if synthetic else record.names[-1]),
        figures={
            "averages": _panels(record, panels),
            "gain": _gain_plot(record, rows, params, noise if synthetic else None),
        },
        source=record.source,
    )


def _parabola(sample: Sample, inputs: Array, rng: np.random.Generator) -> Array:
    squared = Sample(np.hstack([sample.inputs, sample.inputs**2]), sample.targets)
    return predict(fit_linear(squared).model, np.hstack([inputs, inputs**2]))


def _cut(record: Relation, params: Params) -> list[Windowed]:
    names = params.windows or [
        str(n) for n in USUAL_WINDOWS.get(record.calendar.step_name, (1, 3, 10))
    ]
    limit_work(len(names), 100, "The number of --windows")
    cuts = sorted(
        (Windowed.of(record, name, params.min_coverage) for name in names),
        key=lambda cut: cut.length,
    )
    enough = [cut for cut in cuts if cut.kept.sum() >= FEWEST_SAMPLES]
    if len(enough) == len(cuts) or (enough and not params.windows):
        return enough
    short = next(cut for cut in cuts if cut.kept.sum() < FEWEST_SAMPLES)
    longest = int(record.present.sum()) // FEWEST_SAMPLES
    remedy = (
        f"Use windows of at most {counted(longest, 'step')}" if longest else "Give a longer record"
    )
    raise InputError(
        f"--windows {short.name} leaves {counted(int(short.kept.sum()), 'complete window')}, and "
        f"{FEWEST_SAMPLES} are needed. {remedy}"
        + ", or a lower --min-coverage" * (len(short.kept) > FEWEST_SAMPLES)
        + "."
    )


def _answers(
    record: Relation, cuts: list[Windowed], rows: list[dict[str, Any]], time_scale: float, name: str
) -> list[str]:
    def stated(row: dict[str, Any], prefix: str = "") -> str:
        value, low, high = (row[prefix + key] for key in ("gain", "gain_low", "gain_high"))
        return f"{value:.3f} ({low:.3f} to {high:.3f})"

    first, last = rows[0], rows[-1]
    answer = f"Over {cuts[0].phrase}, a nonlinear fit gains {stated(first)} in R² on a linear one"
    if len(rows) == 1:
        return [answer + "."]
    if last["gain_high"] < first["gain_low"]:
        verdict = "less nonlinearity shows after averaging"
    elif last["gain_low"] > first["gain_high"]:
        verdict = "here averaging brings the nonlinearity out of the noise"
    else:
        verdict = "the intervals overlap, so this record does not show a change"
    answers = [f"{answer}; over {cuts[-1].phrase}, {stated(last)}: {verdict}."]
    if "gain_theory" in last:
        answers.append(f"Theory gives {first['gain_theory']:.3f} and {last['gain_theory']:.3f}.")
    elif last["gain"] < first["gain"]:
        clear = last["control_gain_low"] > last["gain_high"]
        answers.append(
            f"Unaveraged data thinned to the same {last['samples']:,} samples gain "
            f"{stated(last, 'control_')}, so "
            + (
                "having fewer samples does not explain the fall."
                if clear
                else "having fewer samples may explain some of the fall."
            )
        )
    answers.append(
        f"The integral time scale of {name} is {figure(time_scale)} in steps of one "
        f"{record.calendar.step_name}, so a mean over {cuts[-1].phrase} is "
        f"worth {figure(last['effective_observations'])} independent values. The skewness of "
        f"{record.names[-1]} goes from {first['skewness']:.2f} to {last['skewness']:.2f}."
    )
    if left_out := [
        f"{row['incomplete']:,} of {cut.phrase}"
        for cut, row in zip(cuts, rows)
        if row["incomplete"]
    ]:
        answers.append(f"Incomplete windows left out: {', '.join(left_out)}.")
    return answers


def _panels(record: Relation, cuts: list[Windowed]) -> list[Plot]:
    """The target against its closest predictor at each window, and its density."""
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


def _gain_plot(
    record: Relation, rows: list[dict[str, Any]], params: Params, noise: float | None
) -> Plot:
    table = {key: np.array(values) for key, values in table_of(rows).items()}
    steps = table["steps"]
    marks: list[Mark] = [
        Rule(y=0, colour="grey"),
        Points(steps, table["gain"], "Averaged", size=7),
        Band(steps, table["gain_low"], table["gain_high"], f"{100 * params.level:g}% interval"),
    ]
    if noise is None:
        marks += [
            Line(steps, table["gain"]),
            Line(steps, table["control_gain"], "Thinned to the same count", 1, "dashed"),
            Band(steps, table["control_gain_low"], table["control_gain_high"], "", 1),
        ]
    else:
        every = np.unique(np.geomspace(1, steps[-1], 60).round().astype(int))
        marks[1:] = [
            Points(
                steps,
                table["gain"],
                f"Measured, with {100 * params.level:g}% interval",
                size=6,
                errors=(table["gain_high"] - table["gain_low"]) / 2,
            )
        ]
        for phi in sorted({0.0, params.autocorrelation}):
            theory = [np.diff(time_averaging.expected_r2(n, phi, noise))[0] for n in every]
            marks.append(
                Line(
                    every,
                    theory,
                    f"Theory, autocorrelation {phi:g}",
                    "ink",
                    "solid" if phi == params.autocorrelation else "dotted",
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
