"""Transforms that draw in the long tail of a skewed input or target."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array, ridge
from nlsp_cli.core.least_squares import Spectrum, weighted_rows
from nlsp_cli.core.scaling import Scaler, is_constant, require_width
from nlsp_cli.core.stored import stored

# A column is left alone below this skewness. That of 100 normal values has an SD of 0.24.
CLEAR_SKEWNESS = 0.75
# In standard deviations from a column's short end: where asinh turns from a line to a logarithm.
KNEES = (0.1, 0.2, 0.4, 0.8, 1.6, 3.2)
# A column has wild values if its standard deviation is this many times the range of its bulk.
WILD_SPREAD, BULK = 3, (0.05, 0.95)
ROOTS = (1, 2, 4)  # the fourth root is nearly a logarithm, but takes zeros and cannot blow up
ROOT_SHIFT = 0.05  # in standard deviations; it keeps the root's slope finite at zero
# The log likelihood that a root must gain on the plain target. Chance gives 3 once in 70 times.
ROOT_MARGIN = 3.0
RESIDUAL_NODES = 30
RANK_KNOTS = 100
# Ranks alone would put a far value next to its neighbour, so a little of its size is kept.
PLAIN_SHARE = 0.2


def skewness(values: Array) -> Array:
    """Of each column; 0 for a constant. (N, D) -> (D,)."""
    scaled = (values - values.mean(axis=0)) / np.where(is_constant(values), np.inf, values.std(0))
    return np.asarray((scaled * scaled * scaled).mean(axis=0))


@stored("unskewed-inputs", "columns", "origins", "knees", "scaler")
@dataclass(frozen=True)
class UnskewedInputs:
    """asinh((x - origin) / knee) for the skewed columns, and then a common scale for all."""

    columns: Array  # (S,), the numbers of the skewed columns
    origins: Array  # (S,)
    knees: Array  # (S,)
    scaler: Scaler

    @classmethod
    def of(cls, inputs: Array) -> "UnskewedInputs":
        """Give each skewed column of (N, D) inputs the knee that leaves it least skewed.

        A column of two values is scaled to put them 2 apart. By its standard deviation, the rows
        of a rare category would lie far from all the others. A column with wild values is bent
        at both ends of its bulk, which they would otherwise squeeze into a point.
        """
        low, high, skew = inputs.min(axis=0), inputs.max(axis=0), skewness(inputs)
        two_valued = ((inputs == low) | (inputs == high)).all(axis=0)
        bottom, top = np.quantile(inputs, BULK, axis=0)
        wild = (bottom < top) & (inputs.std(axis=0) > WILD_SPREAD * (top - bottom))
        columns = np.flatnonzero(((np.abs(skew) > CLEAR_SKEWNESS) | wild) & ~two_valued)
        origins = np.where(skew > 0, low, high)[columns]
        offsets = inputs[:, columns] - origins
        spread = offsets.std(axis=0)
        left = [np.abs(skewness(np.arcsinh(offsets / (knee * spread)))) for knee in KNEES]
        knees = np.take(KNEES, np.argmin(left, axis=0)) * spread
        origins = np.where(wild[columns], (bottom + top)[columns] / 2, origins)
        knees = np.where(wild[columns], (top - bottom)[columns] / 2, knees)
        scaler = Scaler.of(_bent(inputs, columns, origins, knees))
        scale = np.where(two_valued, (high - low) / 2, scaler.scale)
        scale[is_constant(inputs)] = np.inf  # nothing is known of it, so new values are ignored
        return cls(columns, origins, knees, Scaler(scaler.mean, scale))

    def apply(self, inputs: Array) -> Array:
        """(N, D) -> (N, D)."""
        require_width(inputs, len(self.scaler.mean))
        return self.scaler.apply(_bent(inputs, self.columns, self.origins, self.knees))


@stored("ranked-inputs", "knots", "values", "slopes")
@dataclass(frozen=True)
class RankedInputs:
    """Each column by its rank among the training rows."""

    knots: Array  # (D, Q), increasing quantiles of each column
    values: Array  # (D, Q), what they become
    slopes: Array  # (D,), outside the training range

    @classmethod
    def of(cls, inputs: Array, drifting: bool = False) -> "RankedInputs":
        """From (N, D) inputs. The ranks are centred, and have a variance of at most 1.

        A new value outside the range is held at its end, as it may be wild. In a record that can
        be `drifting`, such values are to be expected, and the ranks go on in a line.
        """
        ordered = np.sort(inputs, axis=0).T
        knots = ordered[:, np.linspace(0, len(inputs) - 1, RANK_KNOTS).round().astype(int)]
        middles = [
            (column.searchsorted(own, "left") + column.searchsorted(own, "right")) / 2
            for column, own in zip(ordered, knots)
        ]
        ranks = np.sqrt(12) * (np.array(middles) / len(inputs) - 0.5)
        plain = Scaler.of(inputs).apply(knots.T).T
        values = (1 - PLAIN_SHARE) * ranks + PLAIN_SHARE * plain
        widths = np.where(is_constant(inputs), np.inf, np.ptp(knots, axis=1))
        return cls(
            knots, values, np.ptp(values, axis=1) / widths if drifting else np.zeros(len(knots))
        )

    def apply(self, inputs: Array) -> Array:
        """(N, D) -> (N, D)."""
        require_width(inputs, len(self.knots))
        within = np.column_stack(list(map(np.interp, inputs.T, self.knots, self.values)))
        return within + self.slopes * (inputs - np.clip(inputs, *self.knots.T[[0, -1]]))


def _bent(inputs: Array, columns: Array, origins: Array, knees: Array) -> Array:
    bent = inputs.astype(float)
    bent[:, columns] = np.arcsinh((inputs[:, columns] - origins) / knees)
    return bent


@stored("root", "degree", "shift", "largest")
@dataclass(frozen=True)
class Root:
    """z = (t + shift)^(1/degree), for a target that is never negative."""

    degree: int
    shift: float
    largest: float  # z in the training rows

    @classmethod
    def best(cls, inputs: Array, targets: Array, counts: Array | None) -> "Root":
        """The root under which ridge regression is likeliest (Box and Cox). (N, D), (N,), (N,).

        The log likelihood is -(N/2) log(leave-one-out error in z) + Σ log dz/dt.
        """
        shift = ROOT_SHIFT * float(targets.std())
        centred = inputs - np.average(inputs, axis=0, weights=counts)
        spectrum = Spectrum.of(weighted_rows(centred, counts))
        alphas = ridge.default_alphas(spectrum, 15)
        mean_log = np.average(np.log(targets + shift), weights=counts)

        def score(degree: int) -> float:
            rooted = (targets + shift) ** (1 / degree)
            rooted -= np.average(rooted, weights=counts)
            error = ridge.leave_one_out(spectrum, rooted, alphas, counts).error.min()
            each_row = (1 / degree - 1) * mean_log - np.log(degree * np.sqrt(error) + 1e-300)
            return float(len(targets) * each_row) - (ROOT_MARGIN if degree > 1 else 0)

        degree = max(ROOTS, key=score)
        return cls(degree, shift, float(targets.max() + shift) ** (1 / degree))

    def apply(self, targets: Array) -> Array:
        return (targets + self.shift) ** (1 / self.degree)

    def undo(self, rooted: Array) -> Array:
        """Past the largest training value it goes on along its tangent, not as a power."""
        within = np.clip(rooted, 0, self.largest)
        slope = self.degree * self.largest ** (self.degree - 1)
        beyond = slope * np.maximum(rooted - self.largest, 0)
        return np.maximum(within**self.degree + beyond - self.shift, 0)

    def mean(self, rooted: Array, residuals: Array) -> Array:
        """E[t] for predictions (N,) of z with typical residuals (R,): Duan's smearing. -> (N,)."""
        return np.asarray(self.undo(rooted[:, None] + residuals).mean(axis=1))


def typical_residuals(residuals: Array) -> Array:
    """Means of equal shares of the sorted (N,) residuals, which stand in for them all."""
    shares = np.array_split(np.sort(residuals), min(RESIDUAL_NODES, len(residuals)))
    return np.array([share.mean() for share in shares])
