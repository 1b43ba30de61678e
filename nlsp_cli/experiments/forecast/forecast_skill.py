"""The table, the sentences and the figure of skill against lead."""

import numpy as np
from numpy.typing import ArrayLike

from nlsp_cli.datasets.time.record import Series
from nlsp_cli.errors import listed
from nlsp_cli.evaluation.asked import by_threshold
from nlsp_cli.evaluation.paired import USEFUL_SKILL
from nlsp_cli.forecasting.verification import LeadScore, unbroken_leads
from nlsp_cli.outputs.answers import Answer, Priority
from nlsp_cli.outputs.assessment.uncertainty import coverage_warnings
from nlsp_cli.outputs.plots import Band, Colour, Figure, Line, Mark, Plot, Points, Quantity, Rule
from nlsp_cli.outputs.result import Columns, Finding, Result, table_of
from nlsp_cli.phrases import counted, joined, relative, rounded

MOST_MARKED_LEADS = 30  # a limit: more markers would run together
CURVES = {
    "error": "Forecast",
    "climatology_error": "Climatology",
    "persistence_error": "Persistence, plain or damped",
    "level_error": "Recent level",
}


def describe_skill(
    scores: list[LeadScore], series: Series, level: float, known: list[str], horizon: int
) -> Result:
    first, step, labels = scores[0], series.calendar.step_name, series.source.labels
    skilful = unbroken_leads(scores, [score.skilful for score in scores])
    predictable = unbroken_leads(scores, [score.beats_climatology for score in scores])
    table = table_of([_row(score) for score in scores])
    findings: dict[str, Finding] = {
        "baseline": first.baseline.removeprefix("the "),
        "skill": first.skill,
        "skilful_leads": skilful,
        "leads_beating_climatology": predictable,
        "coverage": float(first.covered.mean()),
        "skill_p_value": max((each.p_value for each in first.skills.values()), default=1.0),
    }
    # Leads near the length of the test period have too few forecasts to be quoted.
    last = max(n for n, each in enumerate(scores) if 2 * len(each.covered) > len(first.covered))
    errors = " and ".join(
        f"{labels.amount(np.sqrt(score.error), series.name)} at {_span(score.lead, step)}"
        for score in (scores[n] for n in sorted({0, last}))
    )
    verdict = (
        f"Forecasts of {labels.name(series.name)} have a typical error (RMSE) of {errors}, and "
        f"{_verdict(scores, skilful, step)}."
    )
    answers: list[str] = [Answer(verdict, Priority.VERDICT), *_calibration(scores, step, level)]
    if known:
        sentence = (
            f"The test used the true values of {listed(map(labels.name, known))}, so real "
            "forecasts will be somewhat worse where those are forecasts themselves."
        )
        answers.append(Answer(sentence, Priority.TRUST))
    if first.testable:
        measured = "; ".join(_measured(score, step) for score in _quoted_leads(scores))
        answers.append(f"Skill, with its 95% interval: {measured}.")
        answers += _over_climatology(scores, skilful, predictable, step)
    warnings = coverage_warnings(first.covered, level)  # later leads share their errors
    if scores[-1].lead < horizon:
        verified = f"{counted(scores[-1].lead, 'lead')} of the {horizon:,}"
        warnings.insert(0, f"The test period is too short to verify more than {verified}.")
    return Result(
        tables={"skill": table},
        findings=findings,
        answers=answers,
        figures={"skill": _figure(table, series.name, labels.name(series.name), step)},
        warnings=warnings,
        highlight=[table["lead"].index(score.lead) for score in _quoted_leads(scores)],
    )


def _quoted_leads(scores: list[LeadScore]) -> list[LeadScore]:
    """The first, the first without skill, and the last."""
    failed = [score for score in scores if not score.skilful]
    return list({score.lead: score for score in (scores[0], *failed[:1], scores[-1])}.values())


def _row(score: LeadScore) -> dict[str, float | None]:
    low, high = score.skill_interval if score.testable else (None, None)
    climatology, persistence, level = score.baseline_errors.values()
    row = {
        "lead": score.lead,
        "error": score.error,
        "climatology_error": climatology,
        "persistence_error": persistence,
        "skill": score.skill,
        "coverage": score.covered.mean(),
        "crps": score.crps,
        "skill_low": low,
        "skill_high": high,
        "forecasts": len(score.covered),
    }
    for name, threshold in by_threshold("brier", tuple(score.briers)).items():
        row[name], row[f"climatology_{name}"] = score.briers[threshold]
    return row | {"level_error": level}


def _span(lead: int, step: str) -> str:
    """`3 days`; for steps of 6 hours, `18 hours`."""
    size, _, unit = step.rpartition(" ")
    return counted(lead * int(size or 1), unit.removesuffix("s"))


def _spans(leads: list[int], step: str) -> str:
    """`1 day and 3 to 9 days`."""
    runs = np.split(leads, np.flatnonzero(np.diff(leads) > 1) + 1)
    starts = (f"{_span(run[0], step).split()[0]} to " * (len(run) > 1) for run in runs)
    return joined([start + _span(run[-1], step) for start, run in zip(starts, runs)])


def _measured(score: LeadScore, step: str) -> str:
    if not np.isfinite(score.skill):
        return f"none at {_span(score.lead, step)}"
    bounds = "{:z.2f} to {:z.2f}".format(*score.skill_interval) if score.testable else "untested"
    return f"{score.skill:z.2f} over {score.baseline} at {_span(score.lead, step)} ({bounds})"


def _verdict(scores: list[LeadScore], skilful: int, step: str) -> str:
    """It names the leads whose interval lies above zero in the figure."""
    first, passed = scores[0], [score.lead for score in scores if score.skilful]
    failed = next((score for score in scores if not score.skilful), None)
    if first.stuck:
        return "there is no verdict on their skill, as its value never changes in the test period"
    if not first.testable:
        return f"can show no skill, with only {counted(len(first.covered), 'forecast')} to test"
    if not passed and first.skill >= USEFUL_SKILL:
        usual = first.baseline_errors[first.baseline]
        return (
            f"show no skill that the test can confirm: at {_span(first.lead, step)} their mean "
            f"square error is {relative(first.error, usual)} that of {first.baseline}, the best "
            "baseline, but the test period is too short to tell"
        )
    if not passed:
        return f"show no skill over {first.baseline}"
    claim = f"beat every baseline at {_spans(passed, step)}"
    if passed[-1] > skilful:
        return claim + ("" if skilful else ", though among many leads a few may do so by chance")
    if not failed:
        return claim
    unsure = not failed.testable or failed.skill >= USEFUL_SKILL
    end = "the test period is too short to tell" if unsure else "the skill runs out"
    return f"{claim}, but {end} at {_span(failed.lead, step)}"


def _over_climatology(scores: list[LeadScore], skilful: int, last: int, step: str) -> list[str]:
    """How far it beats the calendar alone, and whether the next lead was too thinly tested."""
    clauses = [f"They beat climatology alone up to {_span(last, step)} ahead"] * (last > skilful)
    after = next((score for score in scores if score.lead > last), None)
    if after and after.error < (1 - USEFUL_SKILL) * (usual := after.baseline_errors["climatology"]):
        clauses.append(
            f"{'at' if clauses else 'At'} {_span(after.lead, step)} their error is "
            f"{relative(after.error, usual)} climatology's, but the test period is too short "
            "to tell"
        )
    return [f"{', and '.join(clauses)}."] if clauses else []


def _calibration(scores: list[LeadScore], step: str, level: float) -> list[str]:
    covered = np.concatenate([score.covered for score in scores])
    held = (
        f"In the test period the {100 * level:g}% intervals held {covered.mean():.0%} of "
        f"{counted(len(covered), 'outcome')}."
    )
    briers = (
        f"The chance of more than {threshold:.15g}, {_span(scores[0].lead, step)} ahead, had a "
        f"Brier score of {rounded(brier)}, against climatology's {rounded(usual)}."
        for threshold, (brier, usual) in scores[0].briers.items()
    )
    return [Answer(held, Priority.TRUST), *(Answer(each, Priority.ASKED) for each in briers)]


def _figure(table: Columns, target: str, label: str, step: str) -> Figure:
    leads = table["lead"]
    axis = f"Lead, {step}s" if step.isalpha() else f"Lead, in steps of {step}"

    def curve(values: ArrayLike, name: str, colour: Colour) -> list[Mark]:
        points = [Points(leads, values, "", colour)] if len(leads) <= MOST_MARKED_LEADS else []
        return [Line(leads, values, name, colour), *points]

    errors = [
        mark
        for colour, (column, name) in enumerate(CURVES.items())
        for mark in curve(np.sqrt(table[column]), name, colour)
    ]
    low, high = (np.array(table[name], float) for name in ("skill_low", "skill_high"))
    skill = [Rule(y=0.0), *curve(table["skill"], "Skill", "ink")]
    # An interval can reach far below zero, and would flatten the curve.
    bottom = np.fmin.reduce([-1, *table["skill"]]) - 0.1
    limits = (bottom, 1.0) if np.fmin.reduce(low) < bottom else None
    if len(leads) == 1:
        skill.append(Line(leads * 2, np.r_[low, high], "95% interval", "grey", width=1.0))
    else:
        skill.append(Band(leads, low, high, "95% interval", "grey"))
    return Figure(
        [
            Plot(
                "Skill against lead",
                axis,
                "1 − error / the best baseline's",
                skill,
                y_limits=limits,
            ),
            Plot("Error against lead", axis, Quantity(target, "RMSE of {}"), errors),
        ],
        f"Skill and typical error (RMSE) for {label} at each lead, over the test period. The "
        "forecast beats every baseline where the interval lies above zero.",
    )
