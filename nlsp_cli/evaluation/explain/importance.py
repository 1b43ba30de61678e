"""What a model learned: which predictors it needs, alone and in pairs, and how it responds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nlsp_cli import parallel
from nlsp_cli.core import Array
from nlsp_cli.core.splits import some_rows
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.table.dataset import Dataset
from nlsp_cli.evaluation.accuracy import squared_losses
from nlsp_cli.evaluation.cross_validation import ModelFits
from nlsp_cli.evaluation.explain.interactions import interaction_rises
from nlsp_cli.evaluation.explain.permutation import Permutation, line_of, uncalibrated
from nlsp_cli.evaluation.explain.responses import Response, response_to
from nlsp_cli.evaluation.paired import LossDifference, PairedTest
from nlsp_cli.inputs.calendar import ElapsedTime
from nlsp_cli.models.base import Members
from nlsp_cli.models.ensemble import Ensemble

LEADING = 6  # predictors that get a response curve
# Limits on the cost: the rows that a model is asked about, over all predictors and draws. A line
# needs no draws, and is a hundred times as quick.
MOST_QUERIES, MOST_OF_A_LINE = 100_000, 4_000_000
FEWEST_ROWS, FEWEST_DRAWS, MOST_DRAWS = 100, 2, 10
NEARLY_ALL = 0.9  # by definition: the share of the gain that dominant predictors give
# Rises below these shares of the target's variance are not worth naming, however certain.
LEAST_IMPORTANCE, LEAST_INTERACTION = 1e-4, 0.005
NO_RISE = LossDifference(0.0, 0.0, 0.0, 0.0)
STREAM = 7  # of random numbers, apart from those that split and fit


@dataclass(frozen=True)
class Importance:
    """The rise in error without a predictor, or without the interaction of two."""

    predictors: tuple[str, ...]
    rise: LossDifference  # its interval allows for the number of tests
    clear: bool  # of some size, and above zero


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
    data: Dataset, tested: ModelFits, seed: int, level: float, members: Members | None = None
) -> Learned:
    """Importance is pooled over each fold's fit. Responses are those of the fit that is saved.

    Parameters:
        seed: for the background rows.
        level: of the intervals and the bands.
        members: fits whose scatter gives the bands; by default the model's own members.
    """
    parallel.announce("Explaining the model")
    rng, training = np.random.default_rng([seed, STREAM]), data.train.sample
    columns, is_line = data.schema.columns, line_of(tested.fit) is not None
    # The trend is the baseline's part, and is not ranked.
    ranked = [each.name for each in data.schema.predictors if not isinstance(each, ElapsedTime)]
    queries = (MOST_OF_A_LINE if is_line else MOST_QUERIES) // len(columns)
    rows = len(data.scored.rows)
    share = max(queries // FEWEST_DRAWS, FEWEST_ROWS) / rows
    draws = int(np.clip(queries // rows, FEWEST_DRAWS, MOST_DRAWS))
    permutations = []
    for fold in tested.folds:
        some = fold.rows[some_rows(len(fold.rows), int(np.ceil(share * len(fold.rows))), rng)]
        permutations.append(
            Permutation(fold.fit.model, line_of(fold.fit), some, training.inputs, draws, rng)
        )
    pooled = _Pooled(permutations, training, columns, level)
    importances = _largest_first([pooled.importance(name) for name in ranked])
    ranking = [each.predictors[0] for each in importances]
    model, members = tested.fit.model, members or _members_of(tested.fit)
    return Learned(
        importances,
        [response_to(name, data, model, members, level, rng) for name in ranking[:LEADING]],
        None if is_line or len(ranking) < 2 else pooled.strongest_interaction(ranking),
        pooled.dominance(ranking),
        level,
    )


def _members_of(fit: Any) -> Members | None:
    """Those of an ensemble in which each is a fit of its own, with an equal weight."""
    model: Any = uncalibrated(fit)
    if isinstance(model, Ensemble):
        return None if np.ptp(model.member_weights) else model.members
    return model if hasattr(model, "member_outputs") else None


def _largest_first(importances: list[Importance]) -> list[Importance]:
    return sorted(importances, key=lambda each: -each.rise.mean)


@dataclass(frozen=True)
class _Pooled:
    """The folds' fits are asked the same questions, and their rows' answers are pooled."""

    permutations: list[Permutation]
    training: Sample
    columns: dict[str, Array]  # each predictor's inputs
    level: float

    def importance(self, name: str) -> Importance:
        return self._tested((name,), self._without([name]), len(self.columns), LEAST_IMPORTANCE)

    def strongest_interaction(self, ranking: list[str]) -> Importance:
        ranked = {name: self.columns[name] for name in ranking}
        answers = [interaction_rises(each, ranked) for each in self.permutations]
        pooled = {pair: np.concatenate([each[pair] for each in answers]) for pair in answers[0]}
        return _largest_first(
            [self._tested(*each, len(pooled), LEAST_INTERACTION) for each in pooled.items()]
        )[0]

    def dominance(self, ranking: list[str]) -> Dominance | None:
        """The first predictor, or the first two, if the model does nearly as well on them alone."""
        gain = self._error_of_mean - self._losses.mean()
        for count in (1, 2):
            if count < len(ranking) and gain > 0:
                others = [name for name in self.columns if name not in ranking[:count]]
                share = 1 - self._without(others).mean() / gain
                if share >= NEARLY_ALL:
                    return Dominance(tuple(ranking[:count]), float(share))
        return None

    @cached_property
    def _losses(self) -> Array:
        return np.concatenate([each.losses for each in self.permutations])

    @cached_property
    def _error_of_mean(self) -> float:
        mean = self.training.encoded.mean(axis=0)
        losses = [squared_losses(each.rows.encoded - mean) for each in self.permutations]
        return float(np.concatenate(losses).mean())

    @cached_property
    def _paired_test(self) -> PairedTest:
        return PairedTest.joined([each.rows for each in self.permutations])

    def _without(self, names: list[str]) -> Array:
        columns = np.concatenate([self.columns[name] for name in names])
        return np.concatenate([each.rises_without(columns) for each in self.permutations])

    def _tested(self, names: tuple[str, ...], rises: Array, tests: int, least: float) -> Importance:
        if not rises.any():
            return Importance(names, NO_RISE, clear=False)
        # A rise is an estimate, and so may take a row's loss a little below zero.
        losses = np.maximum(self._losses, -rises)
        one_sided = 1 - 2 * (1 - self.level) / max(tests, 2)  # Bonferroni; only a rise is sought
        rise = self._paired_test.test(losses, losses + rises, one_sided)
        return Importance(names, rise, rise.better and rise.mean > least * self._error_of_mean)
