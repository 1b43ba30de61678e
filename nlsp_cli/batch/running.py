"""A batch's folder: started, filled run by run, and summed up in `results.csv`."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nlsp_cli import __version__, parallel
from nlsp_cli.batch import cluster, resuming, workers
from nlsp_cli.batch.fingerprints import checksums_of, fingerprint, input_files
from nlsp_cli.batch.plan import Batch
from nlsp_cli.batch.resuming import PLAN, Reopened, Summary
from nlsp_cli.batch.sweep_figures import sweep_figures
from nlsp_cli.config import yaml_file
from nlsp_cli.outputs import csv_tables, folders
from nlsp_cli.outputs.figures.run_figures import draw_figures
from nlsp_cli.outputs.result import Columns, table_of


@dataclass(frozen=True)
class FinishedBatch:
    folder: Path
    summary: Summary
    table: Columns  # what results.csv holds
    failures: dict[str, str]  # the reason, for each run that failed
    superseded: int  # how many earlier runs this resume set aside


def run_batch(
    batch: Batch,
    resume: Path | None = None,
    scheduler: str | None = None,
    progress: parallel.Progress = parallel.no_progress,
) -> FinishedBatch:
    """Do a batch's runs, in a new folder or in the folder `resume`, here or on a cluster.

    If the batch is cut short, the exception carries a note that says how to go on.
    """
    began = time.perf_counter()
    out = Path(batch.options.out)
    folders.check_writable(resuming.saved_plan(resume).parent if resume else out)
    checksums = checksums_of(path for job in batch.jobs for path in input_files(job))
    fingerprints = {job.name: fingerprint(job, checksums) for job in batch.jobs}
    plan = yaml_file.dump(batch.expanded).encode()
    place = (
        cluster.on_cluster(scheduler) if scheduler else workers.on_this_machine(batch.options.jobs)
    )
    with place as spread:
        names = folders.timestamped(out, "batch")
        folder = resume.absolute() if resume else folders.publish({PLAN: plan}, None, names)
        with folders.claimed(folder):
            earlier = resuming.reopen(folder, fingerprints, plan) if resume else Reopened({}, 0)
            summaries, reasons = dict(earlier.kept), {}
            missing = [
                workers.Task(job, {path: checksums[path] for path in input_files(job)})
                for job in batch.jobs
                if job.name not in summaries
            ]
            try:
                progress("Runs", len(summaries), len(batch.jobs))
                for reply in spread(missing):
                    if reply.files:
                        summary = summaries[reply.name] = reply.files.summary
                        summary["provenance"]["fingerprint"] = fingerprints[reply.name]
                        folders.publish(reply.files.contents, summary, iter([folder / reply.name]))
                    else:
                        reasons[reply.name] = reply.reason
                    progress("Runs", len(summaries) + len(reasons), len(batch.jobs))
            except (KeyboardInterrupt, OSError) as stop:
                stop.add_note(f"The finished runs are kept. To go on: nlsp run --resume {folder}")
                raise
            return _sum_up(batch, folder, summaries, reasons, earlier, time.perf_counter() - began)


def _results_table(batch: Batch, summaries: dict[str, Summary], reasons: dict[str, str]) -> Columns:
    """One row for each run: its status, its swept values, its findings and its first answer."""
    swept = list(dict.fromkeys(key for job in batch.jobs for key in job.swept))
    rows, answers = [], []
    for job in batch.jobs:
        summary = summaries.get(job.name, {})
        status = "failed" if job.name in reasons else "done"
        row: dict[str, Any] = {"run": job.name, "experiment": job.experiment, "status": status}
        row |= {key: job.swept.get(key) for key in swept}
        for key, value in summary.get("findings", {}).items():
            # A finding can share its name with a swept parameter, as `rounds` does.
            row[f"found_{key}" if key in swept else key] = value
        rows.append(row)
        answers.append(next(iter(summary.get("answers", [])), None))
    return table_of(rows) | {
        "reason": [reasons.get(job.name) for job in batch.jobs],
        "answer": answers,
    }


def _sum_up(
    batch: Batch,
    folder: Path,
    summaries: dict[str, Summary],
    reasons: dict[str, str],
    earlier: Reopened,
    seconds: float,
) -> FinishedBatch:
    findings = {name: summary["findings"] for name, summary in summaries.items()}
    table = _results_table(batch, summaries, reasons)
    images = draw_figures(sweep_figures(batch.jobs, findings), batch.options.formats)
    contents = images.files | {"results.csv": csv_tables.to_csv(table)}
    failures = {job.name: reasons[job.name] for job in batch.jobs if job.name in reasons}
    summary = {
        "format": folders.SUMMARY_FORMAT,
        "experiment": "batch",
        "folder": str(folder),
        "findings": {
            "runs": len(batch.jobs),
            "done": len(summaries),
            "failed": len(reasons),
            "reused": len(earlier.kept),
        },
        "warnings": [f"{name} failed: {reason}" for name, reason in failures.items()],
        "title": batch.title,
        "runs": [
            {
                "name": job.name,
                "title": job.title,
                "swept": job.swept,
                "reason": reasons.get(job.name),
            }
            for job in batch.jobs
        ],
        **images.for_summary(),
        "files": sorted(contents),
        "provenance": {"versions": {"nlsp": __version__}, "seconds": {"total": seconds}},
    }
    for name, content in (contents | {"summary.json": folders.to_json(summary).encode()}).items():
        folders.replace_file(folder / name, content)
    return FinishedBatch(folder, summary, table, failures, earlier.superseded)
