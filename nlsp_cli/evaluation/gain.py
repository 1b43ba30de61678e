"""What a nonlinear fit gains over a linear one and the baseline, on contiguous folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np
from pydantic import Field

from nlsp_cli.config.fields import Common, Folds, Hidden, Level, Members
from nlsp_cli.core import Array
from nlsp_cli.core.scaling import is_constant
from nlsp_cli.core.splits import contiguous_folds
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.time.windowed import Windowed
from nlsp_cli.evaluation.baselines import Baseline, BaselineModel, outputs_of, skill
from nlsp_cli.evaluation.paired import LossDifference, PairedTest, Verdict
from nlsp_cli.models import registry
from nlsp_cli.models.base import Fitted, Model
from nlsp_cli.models.linear import LeastSquares
from nlsp_cli.models.logistic import LinearRival
from nlsp_cli.models.out_of_fold import Trial, out_of_fold

FEWEST_SAMPLES = 20  # a limit: four in each of five folds
USUAL_MODEL = "bnn"
IN_TIME = PairedTest(ordered=True)


class GainParams(Common):
    folds: Folds = Field(description="Contiguous cross-validation folds.")
    hidden: Hidden
    members: Members
    level: Level
    model: registry.ModelName | None = Field(
        None, description=f"The nonlinear fit: any model of compare; by default {USUAL_MODEL}."
    )

    @property
    def model_name(self) -> str:
        return self.model or USUAL_MODEL

    @property
    def can_curve(self) -> bool:
        return not registry.MODELS[self.model_name].linear

    def built_model(self) -> Model:
        size = {"hidden": self.hidden, "members": self.members}
        return registry.build(self.model_name, **size, distribution=None)  # only means are scored


@dataclass(frozen=True)
class Gain:
    """Three fits' errors out of fold, each (N,), in standard deviations of the target.

    So a mean square is 1 - R². They are NaN where the target does not vary.
    """

    baseline: Array
    linear: Array
    nonlinear: Array
    variance: float
    params: GainParams

    @classmethod
    def pooled(cls, several: Sequence["Gain"]) -> "Gain":
        """Each window's root mean square errors, over several samples of the same windows.

        The squares are pooled before they are divided by the variance. Otherwise a sample whose
        target happens to vary little would swamp the rest.
        """
        varying = [each for each in several if each.variance]
        if not varying:
            return several[0]
        squares = np.square([[each.baseline, each.linear, each.nonlinear] for each in varying])
        variances = [each.variance for each in varying]
        baseline, linear, nonlinear = np.sqrt(np.average(squares, axis=0, weights=variances))
        return cls(baseline, linear, nonlinear, float(np.mean(variances)), several[0].params)

    def on_linear(self, tests: int = 1) -> LossDifference:
        """In units of R². tests: how many such intervals must hold at once."""
        tested = self._test(tests=tests)
        # The test cuts down a wild row. The gain does not, and so is the difference of the two R².
        gain = float(np.mean(self.linear**2 - self.nonlinear**2))
        low, high = min(tested.low, gain), max(tested.high, gain)
        return LossDifference(gain, tested.se, low, high, tested.p_value if gain > 0 else 1.0)

    def over(self, other: "Gain", tests: int = 1) -> LossDifference:
        """How much larger it is than another on the same windows."""
        own, others = (each.linear**2 - each.nonlinear**2 for each in (self, other))
        return IN_TIME.test(others, own, self.params.level, tests)

    def verdict(self, tests: int = 1) -> Verdict:
        """Whether the better of the two fits beats the baseline."""
        alone = self._against_baseline(tests=1)
        if alone.p_value * tests < 1 - self.params.level:
            return replace(alone, p_value=alone.p_value * tests)
        return self._against_baseline(tests=tests)

    def counts(self, tests: int = 1) -> bool:
        """Beating a line that overfits shows nothing, so the baseline must be beaten too."""
        if not (self.params.can_curve and self.on_linear(tests).better):
            return False
        verdict = self.verdict(tests)
        return verdict.has_skill or verdict.only_in_level

    @property
    def p_value(self) -> float:
        """Of the gain. Taken alone, it `counts` at the levels below 1 - p."""
        verdict = self.verdict()
        over_baseline = min(verdict.p_value, verdict.interval.p_value if verdict.skill > 0 else 1)
        return max(self.on_linear().p_value, over_baseline) if self.params.can_curve else 1.0

    @property
    def skill_p_value(self) -> float:
        """Of the nonlinear fit's skill."""
        return IN_TIME.against_baseline(self.nonlinear[:, None], self.baseline[:, None]).p_value

    def columns(self) -> dict[str, float]:
        return {
            "samples": len(self.linear),
            "linear_r2": 1 - np.mean(self.linear**2),
            "nonlinear_r2": 1 - np.mean(self.nonlinear**2),
            **dict(zip(("gain", "gain_low", "gain_high"), self.on_linear().shown)),
        }

    def baseline_columns(self) -> dict[str, float]:
        """The skill is the nonlinear fit's."""
        own, usual = np.mean(self.nonlinear**2), np.mean(self.baseline**2)
        return {"baseline_r2": 1 - usual, "skill": skill(own, usual)}

    # The tables, sentences and figures ask for the same tests, which are slow on a long record.
    @cached_property
    def _test(self) -> Callable[..., LossDifference]:
        return cache(partial(IN_TIME.test, self.nonlinear**2, self.linear**2, self.params.level))

    @cached_property
    def _against_baseline(self) -> Callable[..., Verdict]:
        errors = min(self.linear, self.nonlinear, key=np.linalg.norm)[:, None]
        rival, level = self.baseline[:, None], self.params.level
        return cache(partial(IN_TIME.against_baseline, errors, rival, level))


def joint_verdict(gains: Sequence[Gain]) -> Verdict:
    """Whether some fit beats the baseline somewhere. It is "no" only if it is so everywhere.

    The tests allow for their number, and for the choice between each gain's two fits.
    """
    verdicts = [gain.verdict(2 * len(gains)) for gain in gains]
    return min(verdicts, key=lambda each: ("yes", "not shown", "no").index(each.beats_baseline))


def measure_gains(
    cut: Windowed, samples_of: Callable[[Array], list[Sample]], model: Model, params: GainParams
) -> list[Gain]:
    """Cross-validate the baseline, a nonlinear model and its linear rival on several samples.

    The rival is least squares, or where rows are few, the better of that and ridge regression.

    samples_of: makes them, each with a row for each window, from the values that a fold sees.
    """
    folds, relation = contiguous_folds(len(cut), min(params.folds, len(cut))), cut.relation
    if relation.fills or relation.periods:
        seen = [samples_of(relation.prepared(cut.steps_of(folds != n))) for n in np.unique(folds)]
    else:
        seen = [samples_of(relation.values)] * params.folds

    def rows(place: int) -> Callable[[Array], Sample]:
        return lambda held: seen[folds[held][0]][place]

    models, places = (BaselineModel(), model, LeastSquares(), LinearRival()), range(len(seen[0]))
    trials = [Trial(each, rows(n), folds, (params.seed,)) for n in places for each in models]
    fits = iter(out_of_fold(trials, _errors_and_observed))
    gains = []
    for _ in places:
        measured = [next(fits).values for _ in models]
        observed = measured[0]["observed"]
        variance = 0.0 if is_constant(observed) else float(observed.var())
        baseline, curved, *lines = (fit["errors"] / np.sqrt(variance or np.nan) for fit in measured)
        gains.append(Gain(baseline, min(lines, key=np.linalg.norm), curved, variance, params))
    return gains


def _errors_and_observed(fitted: Fitted | Baseline, held: Sample) -> dict[str, Array]:
    return {"errors": held.targets - outputs_of(fitted, held)[:, 0], "observed": held.targets}
