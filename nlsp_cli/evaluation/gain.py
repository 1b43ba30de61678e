"""What a nonlinear fit gains over a linear one and the baseline, on contiguous folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from nlsp_cli.config.fields import Common, Folds, Hidden, Level, Members
from nlsp_cli.core import Array
from nlsp_cli.core.scaling import is_constant
from nlsp_cli.core.splits import contiguous_folds
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.datasets.time.windowed import Study
from nlsp_cli.evaluation.baselines import Baseline, BaselineModel, outputs_of, skill
from nlsp_cli.evaluation.paired import Gain, LossDifference, PairedTest
from nlsp_cli.models import registry
from nlsp_cli.models.base import Fitted, Model
from nlsp_cli.models.linear import LeastSquares
from nlsp_cli.models.logistic import needs_penalty
from nlsp_cli.models.out_of_fold import Trial, out_of_fold
from nlsp_cli.models.penalised import Ridge

FEWEST_SAMPLES = 20
USUAL_MODEL = "bnn"
# A line with this many times the variance as its error was thrown by a few far-out inputs.
RUN_WILD = 2.0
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
    def model_is_linear(self) -> bool:
        return registry.MODELS[self.model_name].linear

    def built_model(self) -> Model:
        size = {"hidden": self.hidden, "members": self.members}
        return registry.build(self.model_name, **size, distribution=None)  # only means are scored


@dataclass(frozen=True)
class Losses:
    """Each sample's squared error out of fold, as a share of the target's variance. Each (N,).

    So a mean is 1 - R². They are NaN where the target does not vary.
    """

    baseline: Array
    linear: Array
    nonlinear: Array
    variance: float

    @classmethod
    def averaged(cls, several: Sequence["Losses"]) -> "Losses":
        """Sample by sample, over several studies of the same windows.

        The squared errors are pooled before they are divided by the variance. Otherwise a study
        whose target happens to vary little would swamp the rest. So would one whose line has run
        wild, and that is left out unless they all have.
        """
        varying = [each for each in several if each.varies]
        varying = [each for each in varying if each.linear.mean() < RUN_WILD] or varying
        if not varying:
            return several[0]
        arrays = [[each.baseline, each.linear, each.nonlinear] for each in varying]
        variances = [each.variance for each in varying]
        baseline, linear, nonlinear = np.average(arrays, axis=0, weights=variances)
        return cls(baseline, linear, nonlinear, float(np.mean(variances)))

    @property
    def varies(self) -> bool:
        return self.variance > 0

    def gain(self, level: float, tests: int = 1) -> Gain:
        """In units of R²."""
        return IN_TIME.gain(self.nonlinear, self.linear, self.baseline, level, tests)

    def gain_over(self, other: "Losses", level: float, tests: int = 1) -> LossDifference:
        """How much larger the gain is here than in another study of the same windows."""
        return IN_TIME.test(
            other.linear - other.nonlinear, self.linear - self.nonlinear, level, tests
        )

    def gain_columns(self, gain: LossDifference) -> dict[str, float]:
        return {
            "samples": len(self.linear),
            "linear_r2": 1 - self.linear.mean(),
            "nonlinear_r2": 1 - self.nonlinear.mean(),
            **dict(zip(("gain", "gain_low", "gain_high"), gain.shown)),
        }

    def baseline_columns(self) -> dict[str, float]:
        return {"baseline_r2": 1 - self.baseline.mean(), "skill": self.skill}

    @property
    def skill(self) -> float:
        """Of the nonlinear fit."""
        return skill(self.nonlinear.mean(), self.baseline.mean())


def any_skill(studies: Sequence[Losses], level: float) -> bool:
    """Whether the better fit beats the baseline in some study.

    The first study is the main one. The tests of the others allow for their number.
    """
    return any(
        IN_TIME.test(
            min(each.linear, each.nonlinear, key=np.mean),
            each.baseline,
            level,
            tests=len(studies) if place else 1,
        ).better
        for place, each in enumerate(studies)
    )


def measure_losses(
    studies: Sequence[Study], nonlinear: Model, folds: int, seed: int
) -> list[Losses]:
    """Cross-validate the baseline, the nonlinear model and its linear rival on each study.

    The rival is least squares, or where samples are few, the better of that and ridge regression.
    """
    line_ups = [[BaselineModel(), nonlinear, *_lines(study)] for study in studies]
    trials = [
        Trial(model, study.rows, contiguous_folds(study.size, min(folds, study.size)), (seed,))
        for study, models in zip(studies, line_ups)
        for model in models
    ]
    measured = iter(out_of_fold(trials, _predicted_and_observed))
    return [_losses([next(measured).values for _ in models]) for models in line_ups]


def _lines(study: Study) -> list[Model]:
    return [LeastSquares(), Ridge()] if needs_penalty(study.whole()) else [LeastSquares()]


def _losses(fits: list[dict[str, Array]]) -> Losses:
    observed = fits[0]["observed"]
    variance = 0.0 if is_constant(observed) else float(observed.var())
    baseline, nonlinear, *lines = (
        (fit["predicted"] - observed) ** 2 / (variance or np.nan) for fit in fits
    )
    return Losses(baseline, min(lines, key=np.mean), nonlinear, variance)


def _predicted_and_observed(fitted: Fitted | Baseline, held: Sample) -> dict[str, Array]:
    return {"predicted": outputs_of(fitted, held)[:, 0], "observed": held.targets}
