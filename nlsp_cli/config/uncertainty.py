"""The flags for intervals, quantiles and chances, which every command with a model shares."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from nlsp_cli.config.fields import Choice, Level, Parameters, Several

DistributionName = Literal["auto", "gaussian", "varying", "censored"]
USUAL_LEVEL = 0.95


def bounds_of(text: str | None) -> tuple[float, float]:
    """The ends of `LOW:HIGH`. One that is left out is infinite."""
    try:
        first, last = (text or ":").split(":")
        low, high = float(first.strip() or "-inf"), float(last.strip() or "inf")
    except ValueError:
        raise ValueError(f"{text!r} will not do: write LOW:HIGH, as in 0:100 or 0:") from None
    if not low < high:
        raise ValueError(f"{text!r} will not do: LOW must be below HIGH")
    return low, high


def _bounds_text(given: object) -> str:
    """From the text, or from a pair in which None leaves an end out."""
    if isinstance(given, list | tuple):
        given = ":".join("" if end is None else str(end) for end in given)
    bounds_of(str(given))
    return str(given)


Bounds = Annotated[
    Annotated[str, BeforeValidator(_bounds_text)] | None,
    Field(description="The values that the target can take: LOW:HIGH. Either may be left out."),
]


class Asked(Parameters):
    """What is wanted of each row's distribution, beside its mean and its interval."""

    quantiles: Several[Annotated[float, Field(gt=0, lt=1)]] | None = Field(
        None, max_length=99, description="Quantiles to add to the predictions, such as 0.1,0.5."
    )
    threshold: Several[float] | None = Field(
        None,
        max_length=99,
        description="Add the probability of a value above each of these to the predictions.",
    )

    @property
    def thresholds(self) -> tuple[float, ...]:
        return tuple(self.threshold or ())


class Chances(Asked):
    level: Level = USUAL_LEVEL


class Uncertainty(Chances):
    distribution: Choice[DistributionName] = Field(
        "auto",
        description=(
            "The noise: gaussian (one width), varying (a width that depends on the inputs), "
            "censored (exact zeros beside skewed amounts), or auto to choose on the training rows."
        ),
    )
