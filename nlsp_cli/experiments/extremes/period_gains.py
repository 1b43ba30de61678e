"""Whether a period's extremes keep more nonlinearity than its means."""

from dataclasses import dataclass

from nlsp_cli.datasets.time.windowed import Study, Windowed
from nlsp_cli.evaluation.baselines import Baseline, fit_baseline
from nlsp_cli.evaluation.gain import GainParams, Losses, any_skill, measure_losses
from nlsp_cli.evaluation.paired import Gain, LossDifference


@dataclass(frozen=True)
class StatisticGain:
    name: str
    study: Study
    losses: Losses
    gain: Gain
    over_mean: (
        LossDifference  # this gain less the mean's; the intervals of all statistics hold at once
    )


@dataclass(frozen=True)
class PeriodGains:
    cut: Windowed
    statistics: list[StatisticGain]  # the mean first
    baseline: Baseline  # of the means
    level: float
    can_curve: bool  # False if the model that stands for the nonlinear fit is itself linear

    @property
    def more(self) -> list[str]:
        """The statistics that are nonlinear, and more so than the mean."""
        return [
            each.name
            for each in self.statistics[1:]
            if self.can_curve and each.gain.counts and each.over_mean.better
        ]

    @property
    def less(self) -> list[str]:
        """Those that are less nonlinear than the mean, which therefore has to be nonlinear."""
        if not (self.can_curve and self.statistics[0].gain.counts):
            return []
        return [each.name for each in self.statistics[1:] if each.over_mean.worse]

    @property
    def uncounted(self) -> list[str]:
        """Those for which the model beats a line, but not the baseline."""
        return [
            each.name
            for each in self.statistics
            if each.gain.on_linear.better and not each.gain.counts
        ]

    @property
    def has_skill(self) -> bool:
        """Whether any fit beats the baseline for any statistic."""
        counted = any(each.gain.counts for each in self.statistics)
        return counted or any_skill([each.losses for each in self.statistics], self.level)


def measure_period_gains(cut: Windowed, statistics: list[str], params: GainParams) -> PeriodGains:
    """Predict each statistic of the target from the same statistic of the predictors."""
    names = list(dict.fromkeys(["mean", *statistics]))
    studies = [_study(cut, name) for name in names]
    found = measure_losses(studies, params.built_model(), params.folds, params.seed)
    tests = max(len(names) - 1, 1)
    gains = [
        StatisticGain(
            name,
            study,
            losses,
            losses.gain(params.level),
            losses.gain_over(found[0], params.level, tests),
        )
        for name, study, losses in zip(names, studies, found)
    ]
    return PeriodGains(
        cut, gains, fit_baseline(studies[0].whole()), params.level, not params.model_is_linear
    )


def _study(cut: Windowed, statistic: str) -> Study:
    # A threshold is in the target's units, so its counts are predicted from the predictors' means.
    return cut.reduced("mean" if ":" in statistic else statistic, statistic)
