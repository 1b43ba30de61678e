"""How averaging over time makes a nonlinear relation look linear (notes, 8.8)."""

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
from nlsp_cli.errors import InputError
from nlsp_cli.evaluation.baselines import fit_baseline
from nlsp_cli.evaluation.gain import FEWEST_SAMPLES, GainParams
from nlsp_cli.experiments.timeavg.averaging import Averaging, shortage
from nlsp_cli.experiments.timeavg.figures import averages_figure, gain_figure
from nlsp_cli.experiments.timeavg.sentences import against_baseline, gain_sentences, names_of
from nlsp_cli.models.parabola import Parabola
from nlsp_cli.outputs.answers import Answer
from nlsp_cli.outputs.result import Result, table_of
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

    @property
    def series_noise(self) -> float:
        """That of the notes' series."""
        return time_averaging.NOISE if self.noise is None else self.noise


def run(params: Params) -> Result:
    return describe(compute(params, controls=not params.findings_only), params)


def compute(params: Params, controls: bool = True) -> Averaging:
    if params.data:
        record = Relation.load(params)
    else:
        persistence, noise = params.autocorrelation, params.series_noise
        record = Relation.notes_series(params.days, persistence, noise, params.seed)
    cuts = _cut(record.deseasonalized() if params.deseasonalize else record, params)
    for cut in cuts:
        if is_constant(cut.means.targets):
            raise InputError(
                f"--windows {cut.name}: {record.names[-1]!r} has the same mean in every window, "
                "so there is nothing to predict."
            )
    # With the truth known there is no call for a control, and a parabola is the exact model.
    model = params.built_model() if params.data or params.model else Parabola()
    return Averaging.of(cuts, model, params, controls and bool(params.data))


def _cut(record: Relation, params: Params) -> list[Windowed]:
    names = params.windows or [
        str(n) for n in USUAL_WINDOWS.get(record.calendar.step_name, (1, 3, 10))
    ]
    cuts = sorted(
        (Windowed.of(record, name, params.min_coverage) for name in names),
        key=lambda cut: cut.length,
    )
    enough = [cut for cut in cuts if len(cut) >= FEWEST_SAMPLES]
    if len(enough) == len(cuts) or (enough and not params.windows):
        return enough
    short = next(cut for cut in cuts if len(cut) < FEWEST_SAMPLES)
    longest = counted(max(int(record.present.sum()) // FEWEST_SAMPLES, 1), "step")
    raise InputError(f"--windows {short.name}: {shortage(short, f'windows of at most {longest}')}.")


def describe(averaging: Averaging, params: Params) -> Result:
    cuts, record = averaging.cuts, averaging.cuts[0].relation
    values, shown = record.prepared(record.present), -1 if params.data else 0  # the target, or x
    correlations = serial.until_zero(serial.autocorrelation(values[:, shown], len(values) // 4))
    time_scale = serial.integral_time_scale(correlations)
    rows = [_row(averaging, place, correlations, params) for place in range(len(cuts))]
    first, last = rows[0], rows[-1]
    skill = against_baseline(averaging.gains, fit_baseline(cuts[0].reduced(values)), record)
    answers = skill.answers + gain_sentences(averaging)
    if not params.data:
        exact = dict.fromkeys(f"{row['gain_theory']:.3f}" for row in (first, last))
        answers.append(f"For y = x + x² + ε, theory gives gains of {' and '.join(exact)}.")
    if len(rows) > 1:
        answers.append(
            f"The integral time scale of {names_of(record)[shown]} is {rounded(time_scale)} in "
            f"steps of one {record.calendar.step_name}, so a mean over {cuts[-1].phrase} is worth "
            f"{rounded(last['effective_observations'])} independent values."
        )
    left_out = {cut.phrase: row["incomplete"] for cut, row in zip(cuts, rows)}
    if counts := ", ".join(f"{count:,} of {name}" for name, count in left_out.items() if count):
        answers.append(Answer(f"Incomplete windows left out: {counts}."))
    result = Result(
        tables={"errors": table_of(rows)},
        findings={
            "shortest_gain": first["gain"],
            "longest_gain": last["gain"],
            "integral_time_scale": time_scale,
            "effective_observations": last["effective_observations"],
            "incomplete_windows": sum(row["incomplete"] for row in rows),
            "verdict": averaging.verdict,
            **skill.findings,
            "shortest_gain_p_value": averaging.gains[0].p_value,
            "longest_gain_p_value": averaging.gains[-1].p_value,
        },
        answers=answers,
        highlight=sorted({0, len(rows) - 1}),
        source=record.source,
    )
    if not params.findings_only:
        result.figures = {
            "averages": averages_figure(cuts, averaging.model, params.seed),
            "gain": gain_figure(averaging, params.autocorrelation, params.series_noise),
        }
    return result


def _row(averaging: Averaging, place: int, correlations: Array, params: Params) -> dict[str, Any]:
    cut, gain = averaging.cuts[place], averaging.gains[place]
    row: dict[str, Any] = {"window": cut.name, **gain.columns()}
    steps, noise = round(cut.length), params.series_noise
    if not params.data:
        linear, curved = time_averaging.expected_r2(steps, params.autocorrelation, noise)
        row |= {"gain_theory": curved - linear, "linear_theory": linear, "nonlinear_theory": curved}
    if averaging.controls:
        names = "control_gain", "control_gain_low", "control_gain_high"
        row |= zip(names, averaging.controls[place].on_linear().shown)
    return row | {
        "steps": cut.length,
        "incomplete": len(cut.kept) - len(cut),
        "effective_observations": serial.effective_observations(correlations, steps),
        "skewness": time_averaging.skewness(cut.means.targets),
        **gain.baseline_columns(),
    }
