"""How averaging over time makes a nonlinear relation look linear (notes, 8.8)."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from nlsp_cli.config.fields import Several, Text, Whole
from nlsp_cli.config.grids import expand
from nlsp_cli.core import Array, serial, time_averaging
from nlsp_cli.core.scaling import is_constant
from nlsp_cli.datasets.options import RelationParams
from nlsp_cli.datasets.windowed import Relation, Windowed
from nlsp_cli.datasets.windows import parse_window
from nlsp_cli.errors import InputError, limit_work
from nlsp_cli.evaluation import gain
from nlsp_cli.evaluation.gain import FEWEST_SAMPLES, GainParams
from nlsp_cli.models.base import Sample, predict
from nlsp_cli.models.linear import fit_linear
from nlsp_cli.outputs.result import Result, table_of
from nlsp_cli.outputs.window_figures import average_panels, gain_plot
from nlsp_cli.phrases import counted, rounded

QUESTION = (
    "How much of a nonlinear relation is left after averaging over longer and longer windows?"
)
USUAL_WINDOWS = {"hour": (1, 24, 168), "day": (1, 7, 30), "month": (1, 3, 12)}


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
    for cut in cuts:
        if is_constant(cut.averaged[:, -1]):
            raise InputError(
                f"--windows {cut.name}: {record.names[-1]!r} has the same mean in every window, "
                "so there is nothing to predict."
            )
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
            "averages": average_panels(record, cuts),
            "gain": gain_plot(
                record, rows, params.level, params.autocorrelation, noise if synthetic else None
            ),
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
        f"The integral time scale of {name} is {rounded(time_scale)} in steps of one "
        f"{record.calendar.step_name}, so a mean over {cuts[-1].phrase} is "
        f"worth {rounded(last['effective_observations'])} independent values. The skewness of "
        f"{record.names[-1]} goes from {first['skewness']:.2f} to {last['skewness']:.2f}."
    )
    if left_out := [
        f"{row['incomplete']:,} of {cut.phrase}"
        for cut, row in zip(cuts, rows)
        if row["incomplete"]
    ]:
        answers.append(f"Incomplete windows left out: {', '.join(left_out)}.")
    return answers
