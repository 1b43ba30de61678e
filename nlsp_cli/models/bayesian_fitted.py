"""What fitted Bayesian networks predict: values, amounts beside exact zeros, or classes."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.distributions import Censored, Shaped
from nlsp_cli.core.extent import Extent
from nlsp_cli.core.hurdle import Hurdle
from nlsp_cli.core.noise import Noise
from nlsp_cli.core.stored import stored
from nlsp_cli.models.base import row_blocks
from nlsp_cli.models.calibration import WithNoise
from nlsp_cli.models.ensemble import Ensemble
from nlsp_cli.models.error_bars import ErrorBars
from nlsp_cli.models.trainer import Networks


@stored("bayesian-networks", "committee", "error_bars", "noise", "extent", "level")
@dataclass(frozen=True)
class BayesianNetworks:
    """The members' mean. Around it lie the noise, their own error bars, and their spread."""

    committee: Ensemble[Networks]
    error_bars: ErrorBars
    noise: Noise
    extent: Extent
    level: float  # of `interval`

    def outputs(self, inputs: Array) -> Array:
        return self.committee.outputs(inputs)

    def member_outputs(self, inputs: Array) -> Array:
        return self.committee.members.member_outputs(inputs)

    def distribution(self, inputs: Array) -> Shaped:
        inputs = np.asarray(inputs, float)
        noise = cast(Shaped, self._without_doubt.distribution(inputs))
        blocks = self.committee.blocks(len(inputs))
        spread = np.concatenate(
            [self.member_outputs(inputs[b])[..., 0].var(axis=0) for b in blocks]
        )
        doubt = spread + self.error_bars.variance(inputs)
        values, chances = noise.shape.points()
        unit = chances @ values**2
        if self.noise.normal:  # Student's tails then come from doubt about β, which scales both
            unit = np.interp(1, noise.shape.scores, noise.shape.values) ** 2
        return replace(noise, scale=np.sqrt(noise.scale**2 + doubt / (unit or 1.0)))

    def interval(self, inputs: Array, predictions: Array) -> tuple[Array, Array]:
        return self.distribution(inputs).interval(self.level)

    @property
    def noise_name(self) -> str:
        return self._without_doubt.noise_name

    @property
    def noise_phrase(self) -> str:
        width = "a width that varies by row" if self.noise_name == "varying" else "one width"
        return f"{'normal' if self.noise.normal else 'shaped like the residuals'}, with {width}"

    @property
    def _without_doubt(self) -> WithNoise:
        return WithNoise(self.committee, self.noise, self.extent)


@stored("bayesian-amounts", "whether", "roots", "power")
@dataclass(frozen=True)
class BayesianAmounts:
    """Exact zeros beside amounts: networks for the chance of an amount, and others for its size."""

    whether: Ensemble[Networks]  # of two classes, the second being an amount
    roots: BayesianNetworks  # of the amount to this power
    power: float

    noise_name = "censored"

    def outputs(self, inputs: Array) -> Array:
        """The mean amount, zeros included.

        It allows for the noise alone: undoing the root would turn doubt into a larger prediction.
        """
        means = [
            self._mean(inputs[b], self.whether.outputs(inputs[b]), self.roots.outputs(inputs[b]))
            for b in row_blocks(len(inputs), inputs.shape[1] + 32)
        ]
        return np.concatenate(means)

    def member_outputs(self, inputs: Array) -> Array:
        pairs = zip(self.whether.members.member_outputs(inputs), self.roots.member_outputs(inputs))
        return np.array([self._mean(inputs, chances, centres) for chances, centres in pairs])

    def distribution(self, inputs: Array) -> Hurdle:
        chance = self.whether.outputs(np.asarray(inputs, float))[:, 1]
        return Hurdle(chance, Censored(self.roots.distribution(inputs), self.power))

    def interval(self, inputs: Array, predictions: Array) -> tuple[Array, Array]:
        return self.distribution(inputs).interval(self.roots.level)

    @property
    def roots_phrase(self) -> str:
        root = {1: "", 2: "the square roots of ", 3: "the cube roots of "}[round(1 / self.power)]
        return f"{root}the amounts"

    @property
    def noise_phrase(self) -> str:
        return f"exact zeros beside amounts; in {self.roots_phrase} it is {self.roots.noise_phrase}"

    def _mean(self, inputs: Array, chances: Array, centres: Array) -> Array:
        """(N, D), (N, 2), (N, 1) -> (N, 1)."""
        roots = self.roots.noise.distribution(np.column_stack([centres, inputs]))
        return Hurdle(chances[:, 1], Censored(roots, self.power)).mean()[:, None]


@stored("bayesian-classes", "committee")
@dataclass(frozen=True)
class BayesianClasses:
    """The mean of the members' probabilities."""

    committee: Ensemble[Networks]

    def outputs(self, inputs: Array) -> Array:
        return self.committee.outputs(inputs)

    def member_outputs(self, inputs: Array) -> Array:
        return self.committee.members.member_outputs(inputs)

    def probabilities(self, inputs: Array) -> Array:
        return self.outputs(np.asarray(inputs, float))
