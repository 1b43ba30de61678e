"""Forecasts at every lead from the origins of the test period, beside the baselines."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, softmax

from nlsp_cli.core import Array
from nlsp_cli.core.distributions import Distribution
from nlsp_cli.core.series.climate import Climate
from nlsp_cli.evaluation import scores
from nlsp_cli.evaluation.baselines import skill
from nlsp_cli.evaluation.paired import LossDifference, PairedTest
from nlsp_cli.forecasting.baselines import Baselines
from nlsp_cli.forecasting.ensemble import ForecastEnsemble, Forecasts
from nlsp_cli.forecasting.history import History

# A limit. A loss below this share of the variance is none, or one exact fit would beat another.
LEAST_LOSS = 1e-12
SCORES = np.linspace(-4, 4, 41)[:, None]  # of the normal, at whose chances the CRPS is summed
CHANCES, CHANCE_WEIGHTS = ndtr(SCORES), softmax(-(SCORES[:, 0] ** 2) / 2)


@dataclass(frozen=True)
class LeadScore:
    """Errors are mean squares, in the user's units."""

    lead: int
    error: float
    baseline_errors: dict[str, float]  # by name: climatology, a persistence and the recent level
    skills: dict[str, LossDifference]  # over each baseline that was tested, with its interval
    covered: Array  # whether each forecast's interval held its outcome
    crps: float
    briers: dict[float, tuple[float, float]]  # by threshold: its Brier score, and climatology's
    stuck: bool  # whether the outcomes were all the same, which can show no skill

    @property
    def baseline(self) -> str:
        """The best of them."""
        return min(self.baseline_errors, key=self.baseline_errors.__getitem__)

    @property
    def skill(self) -> float:
        return np.nan if self.stuck else skill(self.error, self.baseline_errors[self.baseline])

    @property
    def skill_interval(self) -> tuple[float, float]:
        """Which baseline is the best is itself in doubt, so each bound is the least of theirs.

        No skill is above 1, which is that of a perfect forecast.
        """
        tests = self.skills.values()
        return min(each.low for each in tests), min(*(each.high for each in tests), 1.0)

    @property
    def skilful(self) -> bool:
        return self.testable and all(each.better for each in self.skills.values())

    @property
    def beats_climatology(self) -> bool:
        return "climatology" in self.skills and self.skills["climatology"].better

    @property
    def testable(self) -> bool:
        return bool(self.skills) and not any(np.isinf(each.se) for each in self.skills.values())


def verify(
    outlook: ForecastEnsemble,
    history: History,
    training: History,
    horizon: int,
    level: float,
    thresholds: tuple[float, ...],
) -> list[LeadScore]:
    """The scores at each lead up to `horizon` that has an outcome.

    All leads are scored on the same steps: those that the longest reaches from the end of
    training. But no more than half of the test period is given up for that.

    history: the record, up to the end of the test period.
    training: the part of it that the outlook and the baselines are fitted to.
    level: the coverage of the intervals. Tests of skill are at 95% whatever it is.
    thresholds: values whose chances of being passed are scored too.
    """
    present = history.present[history.present >= training.present[-1]]
    origins = present[:-1]
    leads = np.arange(1, min(horizon, present[-1] - origins[0]) + 1)
    paired = origins[np.diff(present) == 1] + 1
    first_scored = min(origins[0] + horizon, paired[len(paired) // 2])
    baselines = Baselines(training, history)
    usual_chances = {threshold: _usual_chance(training, threshold) for threshold in thresholds}
    rounding = LEAST_LOSS * np.var(training.values[training.present])
    found: list[LeadScore] = []

    def score(lead: int, made: Forecasts, outcomes: Array, known: Array) -> LeadScore:
        observed, steps = outcomes[known], history.first_step + origins[known] + lead
        errors = {"": observed - made.predicted[known]} | baselines.errors(origins[known], lead)
        losses = {name: np.where(each**2 < rounding, 0.0, each**2) for name, each in errors.items()}
        own, stuck = losses.pop(""), len(observed) > 1 and not np.ptp(observed)
        briers = {}
        for threshold, usual_chance in usual_chances.items():
            chances, passed = made.distribution.above(threshold)[known], observed > threshold
            usual = np.clip(usual_chance.at(steps), 0, 1)
            briers[threshold] = scores.brier(chances, passed), scores.brier(usual, passed)
        low, high = made.interval(level)
        unbroken = all(each.beats_climatology for each in found)
        return LeadScore(
            lead=lead,
            error=float(own.mean()),
            baseline_errors={name: float(each.mean()) for name, each in losses.items()},
            skills={} if stuck else _skills(own, losses, lead, unbroken),
            covered=scores.covered(low[known], high[known], observed),
            crps=float(crps_from_quantiles(made.distribution, outcomes)[known].mean()),
            briers=briers,
            stuck=stuck,
        )

    for lead, made in zip(leads.tolist(), outlook.forecasts(history, origins, leads)):
        outcomes = history.observed(origins, np.array([lead]))[:, 0]
        if (known := np.isfinite(outcomes) & (origins + lead >= first_scored)).any():
            found.append(score(lead, made, outcomes, known))
    return found


def crps_from_quantiles(distribution: Distribution, observed: Array) -> Array:
    """2 ∫ (q(τ) - y)([y < q(τ)] - τ) dτ. It is far quicker than by Student's cdf. (N,) -> (N,)."""
    misses = distribution.quantile(CHANCES) - observed
    return 2 * CHANCE_WEIGHTS @ (misses * ((misses > 0) - CHANCES))


def unbroken_leads(leads: list[LeadScore], passes: list[bool]) -> int:
    """The last lead before the first that fails its test, or 0.

    Stopping at the first failure keeps the chance of any false claim at that of one test.
    """
    count = passes.index(False) if False in passes else len(passes)
    return leads[count - 1].lead if count else 0


def _skills(
    losses: Array, rivals: dict[str, Array], lead: int, with_climatology: bool
) -> dict[str, LossDifference]:
    """Over each baseline, the best first. After the first lead, one failure settles the matter."""
    paired_test = PairedTest(ordered=True, overlap=lead)
    skills: dict[str, LossDifference] = {}
    for name in sorted(rivals, key=lambda name: rivals[name].sum()):
        wanted = lead == 1 or (with_climatology and name == "climatology")
        if wanted or all(each.better for each in skills.values()):
            skills[name] = paired_test.skill(losses, rivals[name])
    return skills


def _usual_chance(history: History, threshold: float) -> Climate:
    """How often it was passed at each time of the cycles."""
    passed = np.where(np.isnan(history.values), np.nan, history.values > threshold)
    return Climate.of(passed, history.first_step, history.periods)
