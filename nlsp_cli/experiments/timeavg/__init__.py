"""How averaging over time makes a nonlinear relation look linear (notes, 8.8)."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from nlsp_cli.config.fields import Several, Text, Whole
from nlsp_cli.config.grids import expand
from nlsp_cli.core import Array
from nlsp_cli.core.scaling import is_constant
from nlsp_cli.core.series import serial, time_averaging
from nlsp_cli.datasets.options import RelationParams
from nlsp_cli.datasets.time.windowed import Relation, Windowed
from nlsp_cli.datasets.time.windows import parse_window
from nlsp_cli.errors import InputError, limit_work
from nlsp_cli.evaluation.gain import FEWEST_SAMPLES, GainParams
from nlsp_cli.experiments.timeavg import sentences
from nlsp_cli.experiments.timeavg.averaging import Averaging, WindowGain, measure_averaging
from nlsp_cli.experiments.timeavg.figures import averages_figure, gain_figure
from nlsp_cli.models.base import Model
from nlsp_cli.models.parabola import Parabola
from nlsp_cli.outputs.result import Result, table_of
from nlsp_cli.phrases import counted, rounded

QUESTION = (
    "How much of a nonlinear relation is left after averaging over longer and longer windows?"
)
USUAL_WINDOWS = {"hour": (1, 24, 168), "day": (1, 7, 30), "month": (1, 3, 12)}
MOST_WINDOWS = 100
MOST_LAGS = 20_000  # of the autocorrelation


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


@dataclass(frozen=True)
class Outcome:
    record: Relation
    model: Model
    averaging: Averaging
    noise: float | None  # of the notes' series; None for a record
    correlations: Array  # over lags: of x in the notes' series, and of a record's target

    @property
    def time_scale(self) -> float:
        return serial.integral_time_scale(self.correlations)


def run(params: Params) -> Result:
    return describe(compute(params), params)


def compute(params: Params, controls: bool = True) -> Outcome:
    if params.data is None:
        noise = time_averaging.NOISE if params.noise is None else params.noise
        record = Relation.notes_series(params.days, params.autocorrelation, noise, params.seed)
    else:
        noise, record = None, Relation.load(params)
    synthetic = noise is not None
    cuts = _cut(record, params)
    for cut in cuts:
        if is_constant(cut.averaged[:, -1]):
            raise InputError(
                f"--windows {cut.name}: {record.names[-1]!r} has the same mean in every window, "
                "so there is nothing to predict."
            )
    cycle = record.seasonal_terms() if params.deseasonalize else None
    # With the truth known there is no call for a control, and a parabola is the exact model.
    model = Parabola() if synthetic and not params.model else params.built_model()
    averaging = measure_averaging(cuts, cycle, model, params, controls and not synthetic)
    series = record.anomalies(cycle)[:, 0 if synthetic else -1]
    correlations = serial.autocorrelation(series, min(len(series) // 4, MOST_LAGS))
    return Outcome(record, model, averaging, noise, serial.until_zero(correlations))


def _cut(record: Relation, params: Params) -> list[Windowed]:
    names = params.windows or [
        str(n) for n in USUAL_WINDOWS.get(record.calendar.step_name, (1, 3, 10))
    ]
    limit_work(len(names), MOST_WINDOWS, "The number of --windows")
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
    if len(short.kept) > FEWEST_SAMPLES:
        remedy += ", or a lower --min-coverage"
    if record.fillable:
        remedy += ", or --gaps fill"
    raise InputError(
        f"--windows {short.name} leaves {counted(int(short.kept.sum()), 'complete window')}, and "
        f"{FEWEST_SAMPLES} are needed. {remedy}."
    )


def describe(outcome: Outcome, params: Params) -> Result:
    averaging, record = outcome.averaging, outcome.record
    rows = [_row(window, outcome, params) for window in averaging.windows]
    first, last = rows[0], rows[-1]
    answers = sentences.verdict(averaging)
    if outcome.noise is not None:
        exact = dict.fromkeys(f"{row['gain_theory']:.3f}" for row in (first, last))
        answers.append(f"Theory gives {' and '.join(exact)}.")
    if len(rows) > 1:
        answers.append(
            f"The integral time scale of {record.names[-1] if outcome.noise is None else 'x'} is "
            f"{rounded(outcome.time_scale)} in steps of one {record.calendar.step_name}, so a mean "
            f"over {averaging.windows[-1].cut.phrase} is worth "
            f"{rounded(last['effective_observations'])} independent values. The skewness of "
            f"{record.names[-1]} goes from {first['skewness']:.2f} to {last['skewness']:.2f}."
        )
    if left_out := [
        f"{row['incomplete']:,} of {window.cut.phrase}"
        for window, row in zip(averaging.windows, rows)
        if row["incomplete"]
    ]:
        answers.append(f"Incomplete windows left out: {', '.join(left_out)}.")
    cuts = [window.cut for window in averaging.windows]
    return Result(
        tables={"errors": table_of(rows)},
        findings={
            "shortest_gain": first["gain"],
            "longest_gain": last["gain"],
            "integral_time_scale": outcome.time_scale,
            "effective_observations": last["effective_observations"],
            "incomplete_windows": sum(row["incomplete"] for row in rows),
            "verdict": averaging.verdict,
            "baseline": averaging.baseline.name,
            "skill": first["skill"],
        },
        answers=answers,
        figures={
            "averages": averages_figure(record, cuts, outcome.model, params.seed),
            "gain": gain_figure(averaging, params.autocorrelation, outcome.noise),
        },
        highlight=sorted({0, len(rows) - 1}),
        source=record.source,
    )


def _row(window: WindowGain, outcome: Outcome, params: Params) -> dict[str, Any]:
    cut, steps = window.cut, round(window.cut.length)
    row: dict[str, Any] = {"window": cut.name, **window.losses.gain_columns(window.gain.on_linear)}
    if outcome.noise is not None:
        linear, curved = time_averaging.expected_r2(steps, params.autocorrelation, outcome.noise)
        row |= {"gain_theory": curved - linear, "linear_theory": linear, "nonlinear_theory": curved}
    if window.control:
        control = window.control.gain(params.level).on_linear
        row |= {
            "control_gain": control.mean,
            "control_gain_low": control.shown[1],
            "control_gain_high": control.shown[2],
        }
    return row | {
        "steps": cut.length,
        "incomplete": int((~cut.kept).sum()),
        "effective_observations": serial.effective_observations(outcome.correlations, steps),
        "skewness": time_averaging.skewness(cut.averaged[:, -1]),
        **window.losses.baseline_columns(),
    }
