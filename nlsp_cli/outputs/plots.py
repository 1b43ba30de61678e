"""Figures as plain descriptions. Experiments say what to show; `drawing` decides how."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from numpy.typing import ArrayLike

Colour = int | Literal["ink", "grey"]  # a number is a place in the palette
Dash = Literal["solid", "dashed", "dotted"]


@dataclass(frozen=True)
class Line:
    x: ArrayLike
    y: ArrayLike
    label: str = ""
    colour: Colour = 0
    dash: Dash = "solid"
    width: float = 1.8


@dataclass(frozen=True)
class Points:
    """Drawn as a density once there are too many to tell apart."""

    x: ArrayLike
    y: ArrayLike
    label: str = ""
    colour: Colour = 0
    marker: str = "o"
    size: float = 4.5
    errors: ArrayLike | None = None


@dataclass(frozen=True)
class Band:
    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    label: str = ""
    colour: Colour = 0


@dataclass(frozen=True)
class Rule:
    """A line right across the plot, at an x or at a y."""

    label: str = ""
    x: ArrayLike | None = None
    y: float | None = None
    colour: Colour = "ink"
    dash: Dash = "dashed"


@dataclass(frozen=True)
class Region:
    """A shaded range of x."""

    start: float
    end: float
    label: str
    colour: Colour


@dataclass(frozen=True)
class Estimates:
    """Named values, one to a row, with intervals where they have them."""

    names: Sequence[str]
    values: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    label: str = ""


@dataclass(frozen=True)
class Counts:
    """A square table of counts, shaded."""

    names: Sequence[str]
    counts: ArrayLike


Mark = Line | Points | Band | Rule | Region | Estimates | Counts


@dataclass(frozen=True)
class Plot:
    title: str
    x: str
    y: str
    marks: Sequence[Mark]
    log_x: bool = False
    log_y: bool = False
    x_limits: tuple[float, float] | None = None
    y_limits: tuple[float, float] | None = None


Figure = Plot | list[Plot]  # a list is a figure of several panels
