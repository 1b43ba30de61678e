"""Forecasts at every lead from every origin of the test period, beside the two baselines."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.evaluation import scores
from nlsp_cli.evaluation.baselines import skill
from nlsp_cli.evaluation.paired import LossDifference, PairedTest
from nlsp_cli.forecasting.ensemble import ForecastEnsemble, Forecasts
from nlsp_cli.forecasting.forecasters import Climatology, DampedPersistence
from nlsp_cli.forecasting.history import History

# A limit. A loss below this share of the variance is none, or one exact fit would beat another.
LEAST_LOSS = 1e-12


@dataclass(frozen=True)
class Event:
    """Brier scores of the chance of passing a threshold."""

    brier: float
    climatology_brier: float  # of how often it was passed at that time of the cycle in training


@dataclass(frozen=True)
class LeadScore:
    """Errors are mean squares, in the user's units."""

    lead: int
    error: float
    climatology_error: float
    persistence_error: float
    covered: Array  # whether each forecast's interval held its outcome
    crps: float
    on_climatology: LossDifference  # the skill, with its interval
    on_persistence: LossDifference
    stands_alone: bool  # whether it beats both even allowing for the number of leads tested
    events: dict[float, Event]  # by threshold

    @property
    def baseline(self) -> str:
        """The better of the two."""
        return "climatology" if self.climatology_error <= self.persistence_error else "persistence"

    @property
    def baseline_error(self) -> float:
        return min(self.climatology_error, self.persistence_error)

    @property
    def skill(self) -> float:
        return skill(self.error, self.baseline_error)

    @property
    def skill_interval(self) -> tuple[float, float]:
        """Which baseline is the better is itself in doubt, so each bound is the lesser of two.

        No skill is above 1, which is that of a perfect forecast.
        """
        one, other = self.on_climatology, self.on_persistence
        return min(one.low, other.low), min(one.high, other.high, 1.0)

    @property
    def skilful(self) -> bool:
        """Whether the paired test finds it better than both baselines."""
        return self.on_climatology.better and self.on_persistence.better

    @property
    def testable(self) -> bool:
        return not (np.isinf(self.on_climatology.se) or np.isinf(self.on_persistence.se))


def verify(
    outlook: ForecastEnsemble,
    history: History,
    training: History,
    horizon: int,
    level: float,
    thresholds: tuple[float, ...],
) -> list[LeadScore]:
    """The scores at each lead up to `horizon` that has an outcome.

    history: the record, up to the end of the test period.
    training: the part of it that the outlook and the baselines are fitted to.
    level: the coverage of the intervals. Tests of skill are at 95% whatever it is.
    thresholds: values whose chances of being passed are scored too.
    """
    present = history.present
    origins = present[present >= training.present[-1]][:-1]
    leads = np.arange(1, min(horizon, present[-1] - origins[0]) + 1)
    baselines = Climatology.fit(training), DampedPersistence(training)
    usual_chances = {threshold: _usual_chance(training, threshold) for threshold in thresholds}
    rounding = LEAST_LOSS * np.nanvar(training.values)

    def score(lead: int, made: Forecasts) -> LeadScore | None:
        one = np.array([lead])
        outcomes = history.observed(origins, one)[:, 0]
        known = np.isfinite(outcomes)
        if not known.any():
            return None
        observed, outcomes = outcomes[known], np.where(known, outcomes, made.predicted)
        plain = (each.forecast(history, origins, one)[:, 0] for each in baselines)
        losses = ((each[known] - observed) ** 2 for each in (made.predicted, *plain))
        own, *rivals = (np.where(each < rounding, 0.0, each) for each in losses)
        low, high = made.interval(level)
        events = {}
        for threshold, usual_chance in usual_chances.items():
            usual = np.clip(usual_chance.forecast(history, origins[known], one)[:, 0], 0, 1)
            chances, passed = made.distribution.above(threshold)[known], observed > threshold
            events[threshold] = Event(scores.brier(chances, passed), scores.brier(usual, passed))
        paired_test = PairedTest(ordered=True, overlap=lead)
        skills = [paired_test.skill(own, rival) for rival in rivals]
        return LeadScore(
            lead=lead,
            error=float(own.mean()),
            climatology_error=float(rivals[0].mean()),
            persistence_error=float(rivals[1].mean()),
            covered=scores.covered(low[known], high[known], observed),
            crps=float(made.distribution.crps(outcomes)[known].mean()),
            on_climatology=skills[0],
            on_persistence=skills[1],
            stands_alone=all(each.better for each in skills)
            and all(paired_test.test(own, rival, tests=len(leads)).better for rival in rivals),
            events=events,
        )

    made = outlook.forecasts(history, origins, leads)
    return [found for lead, each in zip(leads.tolist(), made) if (found := score(lead, each))]


def unbroken_leads(leads: list[LeadScore], passes: list[bool]) -> int:
    """The last lead before the first that fails its test, or 0.

    Stopping at the first failure keeps the chance of any false claim at that of one test.
    """
    count = passes.index(False) if False in passes else len(passes)
    return leads[count - 1].lead if count else 0


def _usual_chance(history: History, threshold: float) -> Climatology:
    passed = np.where(np.isnan(history.values), np.nan, history.values > threshold)
    events = History(passed, history.predictors[:, :0], history.first_step, history.periods)
    return Climatology.fit(events)
