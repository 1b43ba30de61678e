"""A fitted model's scores, beside the baseline's and the linear rival's, and what it learned."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nlsp_cli.config.uncertainty import USUAL_LEVEL
from nlsp_cli.core import Array
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.table.dataset import Dataset
from nlsp_cli.evaluation import scores
from nlsp_cli.evaluation.baselines import Baseline, fit_baseline, seasonal_line_losses, skill
from nlsp_cli.evaluation.explain.importance import Learned, learn
from nlsp_cli.evaluation.explain.permutation import some_rows
from nlsp_cli.evaluation.paired import LossDifference, PairedTest
from nlsp_cli.evaluation.predictions import Predictions
from nlsp_cli.models.base import Fitted, Members, decide, r_squared
from nlsp_cli.models.calibration import Calibrating, HasDistribution, HasProbabilities
from nlsp_cli.models.logistic import LinearRival

LINEAR, BASELINE = "linear", "baseline"  # their rows in the table of errors
MOST_CRPS_ROWS = 20_000


@dataclass(frozen=True)
class Score:
    """Errors are mean squares or shares misclassified. Held-out figures are NaN without rows."""

    train_error: float
    test_error: float
    test_r2: float
    skill: float
    proper_score: float  # CRPS, or Brier for classes; NaN for a model with no distribution
    losses: Array  # (N,), on the held-out rows

    @classmethod
    def of(
        cls, train_losses: Array, losses: Array, proper: float, to_beat: Array, test: Sample
    ) -> "Score":
        train_error = float(train_losses.mean())
        if not len(test):
            return cls(train_error, np.nan, np.nan, np.nan, np.nan, losses)
        error = float(losses.mean())
        r2 = np.nan if test.classes else r_squared(error, test.targets)
        return cls(train_error, error, r2, skill(error, float(to_beat.mean())), proper, losses)


@dataclass(frozen=True)
class Assessment:
    data: Dataset
    name: str
    model: Fitted
    baseline: Baseline
    scores: dict[str, Score]  # the model first, and the baseline last
    predictions: dict[str, Predictions]  # on the "train" rows, and on any "test" rows
    learned: Learned
    level: float

    @classmethod
    def of(
        cls,
        data: Dataset,
        name: str,
        model: Fitted,
        others: Mapping[str, Fitted] | None = None,
        level: float = USUAL_LEVEL,
        seed: int = 0,
        members: Members | None = None,
    ) -> "Assessment":
        """Score a model that was fitted to `data.train`.

        Parameters:
            others: more fitted models to score beside it. One called "linear" is its rival;
                without that, the rival is fitted here.
            level: of the prediction intervals, the tests and the bands.
            seed: for the rival's validation, and for importance.
            members: fits whose scatter gives the response bands, if the model has none of its own.
        """
        train, test = data.train.sample, data.test.sample
        rng, others = np.random.default_rng(seed), dict(others or {})
        if LINEAR not in others:
            with_noise = isinstance(model, HasDistribution) and train.unit_count > 1
            rival = Calibrating(LinearRival()) if with_noise else LinearRival()
            others = {LINEAR: rival.fit(train, rng).model, **others}
        parts = {"train": train, "test": test} if len(test) else {"train": train}
        predictions = {
            key: Predictions.of(model, rows.inputs, level) for key, rows in parts.items()
        }
        baseline = fit_baseline(train)
        some = test[some_rows(len(test), MOST_CRPS_ROWS, rng)]

        def losses(fitted: Fitted, key: str) -> Array:
            if key not in parts:
                return np.empty(0)
            made = (
                predictions[key].outputs if fitted is model else fitted.outputs(parts[key].inputs)
            )
            return parts[key].losses(decide(made))

        measured = {
            key: (losses(fitted, "train"), losses(fitted, "test"), _proper_score(fitted, some))
            for key, fitted in {name: model, **others}.items()
        }
        to_beat = baseline.losses(test)
        measured[BASELINE] = (baseline.losses(train), to_beat, _proper_score(baseline, some))
        table = {key: Score.of(*each, to_beat, test) for key, each in measured.items()}
        learned = learn(data, model, seed, level, members)
        return cls(data, name, model, baseline, table, predictions, learned, level)

    @property
    def scored(self) -> Predictions:
        """On the held-out rows, or on the training rows if there are none."""
        return self.predictions.get("test", self.predictions["train"])

    @property
    def own(self) -> Score:
        return self.scores[self.name]

    def advantage(self, name: str, rival: str) -> LossDifference:
        """The paired test of two rows of `scores`: the skill of one over the other."""
        ours, theirs = self.scores[name].losses, self.scores[rival].losses
        return PairedTest.of(self.data.test.sample).skill(ours, theirs, self.level)

    @property
    def seasonal_line(self) -> LossDifference:
        """The skill of a line that is given the baseline's season and trend too."""
        test = self.data.test.sample
        losses = seasonal_line_losses(self.baseline, test)
        return PairedTest.of(test).skill(losses, self.scores[BASELINE].losses, self.level)

    @property
    def has_better_probabilities(self) -> bool:
        """Whether a classifier's Brier score beats the baseline's, by more than chance."""
        test = self.data.test.sample
        if not (test.classes and isinstance(self.model, HasProbabilities)):
            return False
        own, usual = (
            np.sum((chances - test.encoded) ** 2, axis=1)
            for chances in (self.model.probabilities(test.inputs), self.baseline.outputs(test))
        )
        return PairedTest.of(test).test(own, usual, self.level).better

    @property
    def has_skill(self) -> bool:
        """Whether the model beats the baseline on the held-out rows, by more than chance."""
        return self.advantage(self.name, BASELINE).better


def _proper_score(predictor: Fitted | Baseline, rows: Sample) -> float:
    """The CRPS or the Brier score; NaN without rows, or for a model that gives only values."""
    if not len(rows):
        return np.nan
    if isinstance(predictor, Baseline):
        if rows.classes:
            return scores.brier(predictor.outputs(rows), rows.targets)
        return scores.crps(predictor.distribution(rows), rows.targets)
    if rows.classes and isinstance(predictor, HasProbabilities):
        return scores.brier(predictor.probabilities(rows.inputs), rows.targets)
    if not rows.classes and isinstance(predictor, HasDistribution):
        return scores.crps(predictor.distribution(rows.inputs), rows.targets)
    return np.nan
