"""The flags for intervals, quantiles and chances, which every command with a model shares."""

from typing import Annotated, Literal

from pydantic import Field

from nlsp_cli.config.fields import Choice, Level, Parameters, Several

DistributionName = Literal["auto", "gaussian", "varying", "censored"]
USUAL_LEVEL = 0.95


class Asked(Parameters):
    """What is wanted of each row's distribution, beside its mean and its interval."""

    quantiles: Several[Annotated[float, Field(gt=0, lt=1)]] | None = Field(
        None, max_length=99, description="Quantiles to add to the predictions, such as 0.1,0.5."
    )
    threshold: float | None = Field(
        None, description="Add the probability of a value above this to the predictions."
    )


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
