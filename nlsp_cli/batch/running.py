"""A batch's runs, summed up in `results.csv`."""

import time
from functools import cache, partial
from typing import Any

from nlsp_cli import __version__, runner
from nlsp_cli.batch import places
from nlsp_cli.batch.plan import Batch, Job
from nlsp_cli.batch.resuming import Checksums, checksums_of, fingerprint
from nlsp_cli.batch.sweep_figures import sweep_figures
from nlsp_cli.batch.workers import Outcome, Task
from nlsp_cli.batch.working import Worked, worked
from nlsp_cli.errors import InputError
from nlsp_cli.outputs import csv_tables, folders
from nlsp_cli.outputs.result import Columns, Result, table_of
from nlsp_cli.phrases import counted

VERDICT_COLUMNS = ("beats_baseline", "skill")
WORDY_COLUMNS = ("experiment", "reason", "answer")


def run_batch(batch: Batch, how: runner.How = runner.HERE) -> runner.Run:
    """Do a batch's runs, in a new folder or an earlier one, here or on a cluster."""
    began, checksum = time.perf_counter(), cache(folders.checksum)
    tasks, prints = [], {}
    for job in batch.jobs:
        checksums = checksums_of(job.params, checksum)
        tasks.append(Task(job.name, partial(_files_of, job, checksums)))
        prints[job.name] = fingerprint(job.experiment, job.params, checksums)
    with worked(tasks, prints, batch.expanded, batch.options, how) as done:
        result = _describe(batch, done)
        formats = [form for job in batch.jobs if job.swept for form in job.params.formats]
        files = runner.Files.of("batch", result, list(dict.fromkeys(formats)))
        files.summary.update(
            title=batch.title,
            runs=[_chapter(job, done.outcomes[job.name]) for job in batch.jobs],
            table=_preview(batch, result.tables["results"]),
            provenance={
                "versions": {"nlsp": __version__},
                "seconds": {"total": time.perf_counter() - began},
            },
        )
        done.conclude(files)
    return runner.Run(result, files.summary, done.folder)


def _files_of(job: Job, checksums: Checksums, cores: int | None) -> runner.Files:
    """checksums: of what the run reads, when the batch began."""
    began, params = time.perf_counter(), job.params.model_copy(update={"jobs": cores})
    result = places.compute(job.experiment, params)
    # The data are checked afterwards, since a file can change while it is being read.
    now = checksums_of(params)
    if changed := [path for path in checksums if now.get(path) != checksums[path]]:
        raise InputError(
            f"{changed[0]} has changed since the batch began. --resume redoes every run that uses "
            "it, on the file as it then is."
        )
    return runner.files_of(job.experiment, params, result, began)


def _describe(batch: Batch, done: Worked) -> Result:
    outcomes, runs = done.outcomes, len(batch.jobs)
    findings = {name: each.summary["findings"] for name, each in outcomes.items() if each.summary}
    kept = f", {done.reused:,} of them kept from before" if done.reused else ""
    answers = [f"{len(findings):,} of {runs:,} runs done{kept}."]
    if done.superseded:
        answers.append(
            f"Moved to superseded/: {counted(done.superseded, 'earlier run')}, whose settings, "
            "data or version of nlsp have changed since."
        )
    table = _results_table(batch, [outcomes[job.name] for job in batch.jobs])
    failures = [f"{run} failed: {why}" for run, why in zip(table["run"], table["reason"]) if why]
    return Result(
        tables={"results": table},
        findings={
            "runs": runs,
            "done": len(findings),
            "failed": len(failures),
            "reused": done.reused,
        },
        answers=answers,
        figures=sweep_figures(batch.jobs, findings),
        warnings=failures,
    )


def _results_table(batch: Batch, outcomes: list[Outcome]) -> Columns:
    """One row for each run: its status, its swept values, its findings and its first answer."""
    swept, rows = batch.swept, []
    for job, outcome in zip(batch.jobs, outcomes):
        status = "done" if outcome.summary else "failed"
        row: dict[str, Any] = {"run": job.name, "experiment": job.experiment, "status": status}
        row |= {key: job.swept.get(key) for key in swept}
        for key, value in outcome.summary.get("findings", {}).items():
            # A finding can share its name with a swept parameter, as `rounds` does.
            row[f"found_{key}" if key in swept else key] = value
        rows.append(row)
    return table_of(rows) | {
        "reason": [each.reason for each in outcomes],
        "answer": [next(iter(each.summary.get("answers", [])), None) for each in outcomes],
    }


def _preview(batch: Batch, table: Columns) -> dict[str, Any]:
    """The verdicts come before the other findings, which mean little without them."""
    names = ["run", "status", *batch.swept, *VERDICT_COLUMNS, *table]
    shown = {name: table[name] for name in names if name in table and name not in WORDY_COLUMNS}
    return {"name": "results.csv", **csv_tables.preview(shown)}


def _chapter(job: Job, outcome: Outcome) -> dict[str, Any]:
    """What a report needs to know of a run."""
    return {"name": job.name, **job.headings, "swept": job.swept, "reason": outcome.reason}
