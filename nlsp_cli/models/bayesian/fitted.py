"""What fitted Bayesian networks predict: values, amounts beside exact zeros, or classes."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.distributions import Censored, Distribution, Shaped
from nlsp_cli.core.distributions.extent import Extent
from nlsp_cli.core.distributions.hurdle import Hurdle
from nlsp_cli.core.distributions.noise import Noise, ZerosAndAmounts
from nlsp_cli.core.distributions.support import UNLIMITED, Support
from nlsp_cli.core.stored import stored
from nlsp_cli.models.arguments import checks_arguments
from nlsp_cli.models.base import row_blocks
from nlsp_cli.models.bayesian.error_bars import ErrorBars
from nlsp_cli.models.calibration import NUMBERS_FOR_A_MEAN, WithNoise
from nlsp_cli.models.ensemble import Ensemble
from nlsp_cli.models.networks.trainer import Networks


@stored("bayesian-networks", "committee", "error_bars", "noise", "extent", "level", "support")
@dataclass(frozen=True)
class BayesianNetworks:
    """The members' mean. Around it lie the noise, their own error bars, and their spread."""

    committee: Ensemble[Networks]
    error_bars: ErrorBars
    noise: Noise
    extent: Extent
    level: float  # of `interval`
    support: Support = UNLIMITED

    def outputs(self, inputs: Array) -> Array:
        return self.support.clip(self.committee.outputs(inputs))

    def member_outputs(self, inputs: Array) -> Array:
        return self.committee.members.member_outputs(inputs)

    @checks_arguments
    def distribution(self, inputs: Array) -> Distribution:
        noise = cast(
            Shaped, WithNoise(self.committee, self.noise, self.extent).distribution(inputs)
        )
        blocks = self.committee.blocks(len(inputs))
        spread = np.concatenate(
            [self.member_outputs(inputs[b])[..., 0].var(axis=0) for b in blocks]
        )
        doubt = spread + self.error_bars.variance(inputs)
        values, chances = noise.shape.points()
        unit = chances @ values**2
        if self.noise.normal:  # Student's tails then come from doubt about β, which scales both
            unit = np.interp(1, noise.shape.scores, noise.shape.values) ** 2
        scale = np.sqrt(noise.scale**2 + doubt / (unit or 1.0))
        return self.support.confine(replace(noise, scale=scale))

    def interval(self, inputs: Array, predictions: Array) -> tuple[Array, Array]:
        return self.distribution(inputs).interval(self.level)

    @property
    def noise_name(self) -> str:
        return self.noise.name

    @property
    def noise_phrase(self) -> str:
        return self.noise.phrase + self.support.phrase


@stored("bayesian-amounts", "whether", "roots", "power", "balance", "support")
@dataclass(frozen=True)
class BayesianAmounts:
    """Exact zeros beside amounts: networks for the chance of an amount, and others for its size."""

    whether: Ensemble[Networks]  # of two classes, the second being an amount
    roots: BayesianNetworks  # of the amount to this power
    power: float
    balance: float  # on the mean, so that the training rows' amounts are not overstated
    support: Support

    noise_name = ZerosAndAmounts.name

    def outputs(self, inputs: Array) -> Array:
        """The mean amount, zeros included.

        It allows for the noise alone: undoing the root would turn doubt into a larger prediction.
        """
        means = [
            self._mean(inputs[b], self.whether.outputs(inputs[b]), self.roots.outputs(inputs[b]))
            for b in row_blocks(len(inputs), inputs.shape[1] + NUMBERS_FOR_A_MEAN)
        ]
        return self.support.clip(np.concatenate(means))

    def member_outputs(self, inputs: Array) -> Array:
        pairs = zip(self.whether.members.member_outputs(inputs), self.roots.member_outputs(inputs))
        return np.array([self._mean(inputs, chances, centres) for chances, centres in pairs])

    @checks_arguments
    def distribution(self, inputs: Array) -> Distribution:
        chance = self.whether.outputs(inputs)[:, 1]
        amounts = Censored(self.roots.distribution(inputs), self.power)
        return self.support.confine(Hurdle(chance, amounts))

    def interval(self, inputs: Array, predictions: Array) -> tuple[Array, Array]:
        return self.distribution(inputs).interval(self.roots.level)

    @property
    def roots_phrase(self) -> str:
        root = {1: "", 2: "the square roots of ", 3: "the cube roots of "}[round(1 / self.power)]
        return f"{root}the amounts"

    @property
    def noise_phrase(self) -> str:
        within = f"in {self.roots_phrase} it is {self.roots.noise_phrase}"
        return f"{ZerosAndAmounts.phrase}; {within}{self.support.phrase}"

    def _mean(self, inputs: Array, chances: Array, centres: Array) -> Array:
        """(N, D), (N, 2), (N, 1) -> (N, 1)."""
        roots = self.roots.noise.distribution(np.column_stack([centres, inputs]))
        return self.balance * Hurdle(chances[:, 1], Censored(roots, self.power)).mean()[:, None]


@stored("bayesian-classes", "committee")
@dataclass(frozen=True)
class BayesianClasses:
    """The mean of the members' probabilities."""

    committee: Ensemble[Networks]

    def outputs(self, inputs: Array) -> Array:
        return self.committee.outputs(inputs)

    def member_outputs(self, inputs: Array) -> Array:
        return self.committee.members.member_outputs(inputs)

    @checks_arguments
    def probabilities(self, inputs: Array) -> Array:
        return self.outputs(inputs)
