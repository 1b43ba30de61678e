"""The data flags."""

from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from nlsp_cli.config.fields import (
    Choice,
    Common,
    Label,
    Names,
    Noise,
    Repeated,
    Several,
    Text,
    Whole,
)
from nlsp_cli.config.uncertainty import Bounds
from nlsp_cli.reading.options import Reading

if TYPE_CHECKING:
    from nlsp_cli.reading.table import Table

Gaps = Choice[Literal["auto", "drop", "fill"]]


class DataParams(Reading, Common):
    data: Text = Field(description="A file, or the name of a bundled set.")
    target: Names | None = Field(
        None, description="The column to predict: name, or position from 1. A,B studies each."
    )
    by: Several[Text] | None = Field(
        None, description="Repeat the study for each station or grid point, as in lat,lon."
    )
    rows: Whole | None = Field(None, ge=10, le=10_000_000, description="Rows of a generated set.")
    noise: Noise | None = Field(None, description="Noise SD of a generated set.")
    label: Repeated[Label] = Field(
        [], description="A column's name and unit, as in 'RH=rain (mm)'. Repeatable."
    )
    _place: "Table | None" = None

    @property
    def place(self) -> "Table | None":
        """The rows, read already, if this study is one of many."""
        return self._place

    @property
    def findings_only(self) -> bool:
        """Whether nobody will see this study's sentences and figures, as it is one of many."""
        return self._place is not None

    def at(self, place: "Table") -> Self:
        own = self.model_copy()
        own._place = place
        return own


class SeriesParams(DataParams):
    train_end: Text | None = Field(
        None, description="The last year, date or step whose value is a training target."
    )
    test_end: Text | None = Field(None, description="The last year, date or step that is tested.")


class RelationParams(DataParams):
    predictors: Several[Text] | None = Field(
        None,
        description="Columns, or patterns such as 'soil_*'. By default, all that suit.",
    )
    exclude: Several[Text] | None = Field(None, description="Columns or patterns to leave out.")
    modes: Whole | None = Field(
        None, ge=1, le=500, description="How many leading modes a joined grid gives; by default 10."
    )
    gaps: Gaps = Field(
        "auto",
        description="Steps that lack a predictor: fill, or drop. auto drops, since filled values "
        "can make a line look curved.",
    )


class TableParams(RelationParams):
    calendar: Choice[Literal["auto", "none"]] = Field(
        "auto", description="Give the model the cycles that a dated record shows: auto or none."
    )
    memory: Whole = Field(
        0, ge=0, le=100_000, description="Each predictor also brings its past, up to so many steps."
    )
    ensemble: Several[Text] | None = Field(
        None,
        description="Columns that are exchangeable forecasts of the target, such as 'member_*'. "
        "The raw forecast is scored beside the model.",
    )
    order: Choice[Literal["auto", "time", "shuffled"]] = Field(
        "auto", description="Whether rows are ordered in time: auto, time or shuffled."
    )
    test_data: Text | None = Field(None, description="A file of held-out rows.")
    test_fraction: float | None = Field(
        None,
        ge=0,
        le=0.9,
        description="Hold out this share of the rows, or 0 for none. By default every row is "
        "tested out of fold.",
    )
    split_column: Text | None = Field(
        None, description="A column where T, true, 1 or train marks the training rows."
    )
    task: Choice[Literal["regression", "classification"]] | None = Field(
        None, description="regression or classification. A text target means classification."
    )
    group: Text | None = Field(
        None,
        description="A column whose rows stay on one side of every split, or none. By default, "
        "rows that share an identifier or a date, duplicates, and rows that err alike.",
    )
    gaps: Gaps = Field(
        "auto",
        description="Rows that lack a predictor: drop, fill, or auto to fill if over a tenth do.",
    )
    allow_negative: bool = Field(
        False,
        description="Never take the target's exact zeros for a bound: let predictions go below 0.",
    )
    bounds: Bounds = None

    @model_validator(mode="after")
    def _one_way_to_hold_out(self) -> Self:
        ways = (self.test_data, self.test_fraction, self.split_column)
        if sum(way is not None for way in ways) > 1:
            raise ValueError("Give only one of --test-data, --test-fraction and --split-column")
        return self
