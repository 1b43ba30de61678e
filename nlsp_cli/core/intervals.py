"""Intervals from the members of an ensemble, and from residuals."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from nlsp_cli.core import Array
from nlsp_cli.core.stored import stored


def t_multiplier(level: float, freedom: float) -> float:
    """How many standard deviations a two-sided Student interval reaches to each side."""
    return float(stdtrit(max(freedom, 1), (1 + level) / 2))


def central(values: Array, level: float) -> tuple[float, float]:
    """The ends of the middle `level` of some values."""
    low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)


def member_interval(values: Array, level: float, blocks: float) -> tuple[Array, Array]:
    """mean ± t·SD over bootstrap members. (M, …) -> low, high.

    Percentiles of a few dozen members are too narrow. The SD is known no better than the
    members and the record's independent `blocks` allow, which sets t's degrees of freedom.
    """
    freedom = 1 / (1 / (len(values) - 1) + 1.5 / max(blocks - 1, 1))
    reach = t_multiplier(level, freedom) * values.std(axis=0, ddof=1)
    return values.mean(axis=0) - reach, values.mean(axis=0) + reach


@stored("residual-quantiles", "centres", "lower", "upper")
@dataclass(frozen=True)
class ResidualQuantiles:
    """Lower and upper quantiles of residuals, as they change with the prediction. Each (B,)."""

    centres: Array
    lower: Array
    upper: Array

    @classmethod
    def of(cls, predictions: Array, residuals: Array, level: float) -> "ResidualQuantiles":
        """Take them in up to ten equal bins of the prediction, with ten rows in each tail.

        Quantiles at rank p(n + 1) hold a new residual with probability p. (N,), (N,).
        """
        tail = (1 - level) / 2
        count = int(np.clip(len(residuals) * tail / 10, 1, 10))
        bins = np.array_split(np.argsort(predictions, kind="stable"), count)
        bounds = [np.quantile(residuals[rows], [tail, 1 - tail], method="weibull") for rows in bins]
        return cls(np.array([np.median(predictions[rows]) for rows in bins]), *np.array(bounds).T)

    def at(self, predictions: Array) -> tuple[Array, Array]:
        return (
            np.interp(predictions, self.centres, self.lower),
            np.interp(predictions, self.centres, self.upper),
        )
