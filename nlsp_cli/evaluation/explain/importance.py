"""What a model learned: which predictors it needs, alone and in pairs, and how it responds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nlsp_cli.config.uncertainty import USUAL_LEVEL
from nlsp_cli.core import Array
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.table.dataset import Dataset
from nlsp_cli.evaluation.explain.interactions import interaction_rises
from nlsp_cli.evaluation.explain.permutation import Probe, line_of, members_of
from nlsp_cli.evaluation.explain.responses import Response, response_to
from nlsp_cli.evaluation.paired import LossDifference, PairedTest
from nlsp_cli.evaluation.predictions import scored_part
from nlsp_cli.models.base import Fitted, Members

LEADING = 6  # predictors that get a response curve
REMEASURED = 10  # of many predictors, so many are measured again on more rows
NEARLY_ALL = 0.9
# Rises below these shares of the target's variance are not worth naming, however certain.
LEAST_IMPORTANCE, LEAST_INTERACTION = 1e-4, 0.005
NO_RISE = LossDifference(0.0, 0.0, 0.0, 0.0)
STREAM = 7  # of random numbers, apart from those that split and fit


@dataclass(frozen=True)
class Importance:
    """The rise in error without a predictor, or without the interaction of two."""

    predictors: tuple[str, ...]
    rise: LossDifference
    clear: bool  # of some size, and above zero even allowing for the number of tests


@dataclass(frozen=True)
class Dominance:
    """One or two predictors, and the share of the model's gain over the mean that they give."""

    predictors: tuple[str, ...]
    share: float


@dataclass(frozen=True)
class Learned:
    importances: list[Importance]  # the largest first
    responses: list[Response]  # of the leading predictors
    interaction: Importance | None  # the strongest; None for a line, or a lone predictor
    dominance: Dominance | None
    level: float

    @property
    def ranking(self) -> list[str]:
        """The predictors' names, the most important first."""
        return [each.predictors[0] for each in self.importances]


def learn(
    data: Dataset,
    model: Fitted,
    seed: int = 0,
    level: float = USUAL_LEVEL,
    members: Members | None = None,
    twins: Sequence[tuple[Fitted, Sample]] = (),
) -> Learned:
    """Question a fitted model on the held-out rows, or on the training rows if there are none.

    Parameters:
        seed: for the rows that lend their values.
        level: of the intervals and the bands.
        members: fits whose scatter gives the bands; by default the model's own members.
        twins: more fits of the same model, each with held-out rows of its own, which are pooled.
    """
    rng, training = np.random.default_rng([seed, STREAM]), data.train.sample
    columns, fits = data.schema.columns, [(model, scored_part(data)[0].sample), *twins]

    def panel_for(predictors: int) -> _Panel:
        probes = [Probe.of(*fit, training.inputs, predictors, rng) for fit in fits]
        return _Panel(probes, training, columns, level)

    panel = panel_for(len(columns))
    importances = panel.importances(list(columns))
    if len(columns) > REMEASURED and len(panel.probes[0].rows) < len(fits[0][1]):
        panel = panel_for(REMEASURED)
        again = panel.importances([each.predictors[0] for each in importances[:REMEASURED]])
        importances = _largest_first(again + importances[REMEASURED:])
    ranking = [each.predictors[0] for each in importances]
    members = members or members_of(model)
    return Learned(
        importances,
        [response_to(name, data, model, members, level, rng) for name in ranking[:LEADING]],
        None if line_of(model) or len(ranking) < 2 else panel.strongest_interaction(ranking),
        panel.dominance(ranking),
        level,
    )


def _largest_first(importances: list[Importance]) -> list[Importance]:
    return sorted(importances, key=lambda each: -each.rise.mean)


@dataclass(frozen=True)
class _Panel:
    """Probes that are asked the same questions, and whose rows' answers are pooled."""

    probes: list[Probe]
    training: Sample
    columns: dict[str, Array]  # each predictor's inputs
    level: float

    def importances(self, names: list[str]) -> list[Importance]:
        return _largest_first([self._importance(name) for name in names])

    def strongest_interaction(self, ranking: list[str]) -> Importance:
        ranked = {name: self.columns[name] for name in ranking}
        answers = [interaction_rises(probe, ranked) for probe in self.probes]
        pooled = {pair: np.concatenate([each[pair] for each in answers]) for pair in answers[0]}
        return _largest_first(
            [self._tested(*each, len(pooled), LEAST_INTERACTION) for each in pooled.items()]
        )[0]

    def dominance(self, ranking: list[str]) -> Dominance | None:
        """The first predictor, or the first two, if the model does nearly as well on them alone."""
        gain = self._error_of_mean - self._losses.mean()
        for count in (1, 2):
            if count < len(ranking) and gain > 0:
                share = 1 - self._without(ranking[count:]).mean() / gain
                if share >= NEARLY_ALL:
                    return Dominance(tuple(ranking[:count]), float(share))
        return None

    @cached_property
    def _losses(self) -> Array:
        return np.concatenate([each.losses for each in self.probes])

    @cached_property
    def _error_of_mean(self) -> float:
        mean = self.training.encoded.mean(axis=0)
        losses = [each.over_classes((each.rows.encoded - mean) ** 2) for each in self.probes]
        return float(np.concatenate(losses).mean())

    @cached_property
    def _pairing(self) -> PairedTest:
        return PairedTest.joined([probe.rows for probe in self.probes])

    @cached_property
    def _unused(self) -> set[int]:
        """The inputs that no fit reads, as with most of a lasso's thousands."""
        return set.intersection(*(probe.unused_inputs() for probe in self.probes))

    def _importance(self, name: str) -> Importance:
        if self._unused.issuperset(self.columns[name].tolist()):
            return Importance((name,), NO_RISE, clear=False)
        return self._tested((name,), self._without([name]), len(self.columns), LEAST_IMPORTANCE)

    def _without(self, names: list[str]) -> Array:
        columns = np.concatenate([self.columns[name] for name in names])
        return np.concatenate([probe.rises_without(columns) for probe in self.probes])

    def _tested(self, names: tuple[str, ...], rises: Array, tests: int, least: float) -> Importance:
        if not rises.any():
            return Importance(names, NO_RISE, clear=False)
        # A rise is an estimate, and so may take a row's loss a little below zero.
        losses = np.maximum(self._losses, -rises)
        rise = self._pairing.test(losses, losses + rises, self.level)
        clear = (
            rise.better
            and rise.mean > least * self._error_of_mean
            and self._pairing.test(losses, losses + rises, self.level, tests).better
        )
        return Importance(names, rise, clear)
