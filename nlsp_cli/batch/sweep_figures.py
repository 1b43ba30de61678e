"""A figure for each sweep over one or two parameters."""

from itertools import groupby
from typing import Any

from nlsp_cli.batch.plan import Job
from nlsp_cli.outputs.plots import MOST_PANELS, PALETTE, Estimates, Figure, Line, Mark, Plot, Points


def sweep_figures(jobs: list[Job], findings: dict[str, dict[str, Any]]) -> dict[str, Figure]:
    figures: dict[str, Figure] = {}
    for entry, group in groupby(jobs, lambda job: job.entry):
        done = [job for job in group if job.name in findings]
        if len(done) < 2 or len(done[0].swept) > 2 or done[0].params.no_figures:
            continue
        results = [findings[job.name] for job in done]
        numeric = [
            name for name in results[0] if all(_is_number(each.get(name)) for each in results)
        ]
        varying = [name for name in numeric if len({each[name] for each in results}) > 1]
        panels = [
            _panel(done, [each[name] for each in results], name)
            for name in (varying or numeric)[:MOST_PANELS]
        ]
        if panels:
            swept = " and ".join(done[0].swept)
            caption = f"How the findings of {entry} change with {swept}. Each point is one run."
            figures[f"sweep_{entry}"] = Figure(panels, caption)
    return figures


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _panel(jobs: list[Job], values: list[float], finding: str) -> Plot:
    keys = list(jobs[0].swept)
    along = next((key for key in keys if all(_is_number(job.swept[key]) for job in jobs)), None)
    title = f"{jobs[0].experiment}: {finding}"
    if along is None:
        names = [", ".join(str(value)[-28:] for value in job.swept.values()) for job in jobs]
        return Plot(title, finding, ", ".join(keys), [Estimates(names[:30], values[:30])])
    curves: dict[str, list[tuple[float, float]]] = {}
    for job, value in zip(jobs, values):
        label = "".join(f"{key} = {job.swept[key]}" for key in keys if key != along)
        curves.setdefault(label, []).append((job.swept[along], value))
    marks: list[Mark] = []
    for colour, (label, points) in enumerate(curves.items()):
        x, y = zip(*sorted(points))
        marks.append(Points(x, y, label if len(curves) <= len(PALETTE) else "", colour))
        if along != "seed":  # seeds have no order for a line to follow
            marks.append(Line(x, y, "", colour, width=1.2))
    places = [job.swept[along] for job in jobs]
    return Plot(
        title, along, finding, marks, log_x=along != "seed" and max(places) > 50 * min(places) > 0
    )
