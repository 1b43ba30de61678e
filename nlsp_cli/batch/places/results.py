"""Many studies as one result: a row for each, and where each claim holds."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from nlsp_cli.batch.places import maps
from nlsp_cli.batch.places.arrangement import Arrangement
from nlsp_cli.batch.places.claims import Claim
from nlsp_cli.batch.places.studies import KEPT_TABLES, Studies, Study
from nlsp_cli.batch.workers import Outcome
from nlsp_cli.config.uncertainty import USUAL_LEVEL
from nlsp_cli.datasets.readout import Source
from nlsp_cli.errors import InputError
from nlsp_cli.labels import Labels
from nlsp_cli.models.storage import place_models
from nlsp_cli.outputs.result import Columns, Result, keyed, table_of
from nlsp_cli.phrases import counted


def describe(
    studies: Studies, by_name: dict[str, Outcome], model: Callable[[str], bytes | None]
) -> Result:
    """model: gives the content of a study's model file by the study's name, if it has one."""
    outcomes = [by_name[study.name] for study in studies.each]
    done = [study for study in studies.each if by_name[study.name].summary]
    if not done:
        reasons = Counter(each.reason for each in outcomes).most_common(2)
        raise InputError(" ".join(["No study could be done.", *(str(why) for why, _ in reasons)]))
    found = [each.summary for each in outcomes]
    findings = table_of([each.get("findings", {}) for each in found])
    claims = Claim.all_of(findings, rate=1 - getattr(studies.params, "level", USUAL_LEVEL))
    statuses = [each.status for each in outcomes]

    results: Columns = {"status": statuses}
    for claim in claims:
        marks = [bool(holds) if each else None for holds, each in zip(claim.holds, found)]
        results |= {claim.finding: findings[claim.finding], f"{claim.finding}_significant": marks}
    results |= findings
    results["reason"] = [each.reason for each in outcomes]
    results["warnings"] = [" ".join(each.get("warnings", ())) or None for each in found]

    keys = table_of([study.key for study in studies.each])
    arrangement, noun = Arrangement(studies), studies.noun
    counts = {status: statuses.count(status) for status in ("done", "skipped", "failed")}
    marked = {f"{claim.finding}_significant": int(claim.holds.sum()) for claim in claims}
    answers: list[str] = [claim.where(arrangement) for claim in claims]
    saved = place_models.packed(list(done[0].place.key), ((s.key, model(s.name)) for s in done))
    return Result(
        tables={"results": keyed(keys, results)} | _stacked_tables(done, by_name),
        findings={"studies": len(found), **counts, **marked},
        answers=answers or [f"results.csv has the findings for {counted(len(done), noun)}."],
        figures=maps.figures(claims, arrangement),
        warnings=studies.warnings + _warnings(studies.each, results, noun),
        highlight=[int(claim.ranking[0]) for claim in claims[:1]],
        source=_source(studies, done[0], by_name[done[0].name].summary),
        attachments=maps.netcdf(results, arrangement) | saved,
    ).presented(demonstration=False)


def _stacked_tables(done: list[Study], outcomes: dict[str, Outcome]) -> dict[str, Columns]:
    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in KEPT_TABLES}
    for study in done:
        for name, own in outcomes[study.name].summary["tables"].items():
            rows[name] += (keyed(study.key, row) for row in own)
    return {name: table_of(each) for name, each in rows.items() if each}


def _warnings(studies: list[Study], results: Columns, noun: str) -> list[str]:
    """One for each kind of trouble, with its first case."""
    cases: dict[str, list[str]] = {"failed": [], "skipped": [], "with warnings": []}
    for row, study in enumerate(studies):
        if reason := results["reason"][row]:
            cases[results["status"][row]].append(f"{study}: {reason}")
        elif warnings := results["warnings"][row]:
            cases["with warnings"].append(f"{study}: {warnings}")
    return [
        f"{counted(len(each), noun)} {what}; see results.csv. For {each[0]}"
        for what, each in cases.items()
        if each
    ]


def _source(studies: Studies, first: Study, summary: dict[str, Any]) -> Source:
    """The first study's account of its rows stands for the others'."""
    opening = f"{counted(len(studies.each), studies.noun)}. What follows is for {first}."
    data = summary["data"] | {"by": list(first.key)}
    if studies.targets:
        data["target"] = ",".join(studies.targets)
    return Source([opening, *summary["read"]], None, 0.0, [], data, Labels(**summary["labels"]))
