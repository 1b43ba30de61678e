"""A batch's folder: started, filled run by run, resumed, and summed up in `results.csv`."""

import shutil
import time
import uuid
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nlsp_cli import __version__, parallel, runner
from nlsp_cli.batch import workers
from nlsp_cli.batch.plan import Batch, Job, fingerprint
from nlsp_cli.batch.sweep_figures import sweep_figures
from nlsp_cli.config import yaml_file
from nlsp_cli.errors import InputError
from nlsp_cli.outputs import csv_tables, folders
from nlsp_cli.outputs.result import table_of

PLAN = "batch.yaml"
SUPERSEDED = "superseded"


@dataclass(frozen=True)
class Outcome:
    folder: Path
    rows: list[dict[str, Any]]
    leading_columns: list[str]
    failures: dict[str, str]
    summary: dict[str, Any]


def saved_plan(folder: Path) -> Path:
    if not (folder / PLAN).is_file():
        raise InputError(f"--resume: {folder} is not the folder of a batch: it has no {PLAN}.")
    return folder / PLAN


def run_batch(
    batch: Batch,
    resume: Path | None = None,
    scheduler: str | None = None,
    progress: parallel.Progress = parallel.no_progress,
) -> Outcome:
    began = time.perf_counter()
    folders.check_writable(saved_plan(resume).parent if resume else Path(batch.options.out))
    place = (
        workers.on_cluster(scheduler) if scheduler else workers.on_this_machine(batch.options.jobs)
    )
    with place as spread, ExitStack() as held:
        plan = yaml_file.dump(batch.expanded).encode()
        if resume:
            folder = resume.absolute()
            held.enter_context(folders.claimed(folder))
            summaries = _reopen(folder, batch.jobs, plan)
            folders.replace_file(folder / PLAN, plan)
        else:
            names = folders.timestamped(Path(batch.options.out), "batch")
            folder, summaries = folders.publish({PLAN: plan}, None, names), {}
            held.enter_context(folders.claimed(folder))
        reused, reasons = len(summaries), {}
        missing = [job for job in batch.jobs if job.name not in summaries]
        try:
            progress("Runs", reused, len(batch.jobs))
            for reply in spread(missing):
                if reply.files:
                    folders.publish(
                        reply.files.contents, reply.files.summary, iter([folder / reply.name])
                    )
                    summaries[reply.name] = reply.files.summary
                else:
                    reasons[reply.name] = reply.reason
                progress("Runs", len(summaries) + len(reasons), len(batch.jobs))
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"Interrupted. To go on: nlsp run --resume {folder}")
            raise
        return _sum_up(batch, folder, summaries, reasons, reused, time.perf_counter() - began)


def _reopen(folder: Path, jobs: list[Job], plan: bytes) -> dict[str, dict[str, Any]]:
    """The summaries of the runs that still hold. Others are moved aside, never deleted."""
    if (folder / PLAN).read_bytes() != plan:
        earlier = folder / SUPERSEDED / f"batch_{uuid.uuid4().hex[:6]}"
        earlier.mkdir(parents=True)
        for file in filter(Path.is_file, folder.iterdir()):
            shutil.copy2(file, earlier)
    previous = folders.read_summary(folder)
    for name in ("summary.json", "results.csv", *(previous["files"] if previous else ())):
        (folder / Path(name).name).unlink(missing_ok=True)
    checksums: dict[Path, str] = {}
    wanted = {job.name: fingerprint(job, checksums) for job in jobs}
    kept: dict[str, dict[str, Any]] = {}
    spare = {}
    for run in sorted(path for path in folder.iterdir() if path.is_dir()):
        if run.name.startswith(folders.UNFINISHED):
            shutil.rmtree(run, ignore_errors=True)
            continue
        summary = folders.read_summary(run)
        whole = summary is not None and all((run / name).is_file() for name in summary["files"])
        mark = summary["provenance"].get("fingerprint") if summary and whole else None
        if summary and mark and mark == wanted.get(run.name):
            kept[run.name] = summary
        elif summary or run.name in wanted:
            (folder / SUPERSEDED).mkdir(exist_ok=True)
            aside = run.rename(folder / SUPERSEDED / f"{run.name}_{uuid.uuid4().hex[:6]}")
            spare[mark] = aside, summary
    for name, mark in wanted.items():  # an entry that only moved within the file
        if name not in kept and mark in spare:
            aside, summary = spare.pop(mark)
            kept[name] = {**(summary or {}), "folder": str(folder / name)}
            folders.replace_file(aside / "summary.json", folders.to_json(kept[name]).encode())
            aside.rename(folder / name)
    return kept


def _sum_up(
    batch: Batch,
    folder: Path,
    summaries: dict[str, dict[str, Any]],
    reasons: dict[str, str],
    reused: int,
    seconds: float,
) -> Outcome:
    findings = {name: summary["findings"] for name, summary in summaries.items()}
    swept = list(dict.fromkeys(key for job in batch.jobs for key in job.swept))
    rows = [
        {
            "run": job.name,
            "experiment": job.experiment,
            "status": "failed" if job.name in reasons else "done",
        }
        | {key: job.swept.get(key) for key in swept}
        # A finding can share its name with a swept parameter, as `rounds` does.
        | {
            f"found_{key}" if key in swept else key: value
            for key, value in findings.get(job.name, {}).items()
        }
        for job in batch.jobs
    ]
    table = table_of(rows) | {"reason": [reasons.get(job.name) for job in batch.jobs]}
    figures = sweep_figures(batch.jobs, findings)
    contents = runner.draw(figures, batch.options.formats) | {
        "results.csv": csv_tables.to_csv(table)
    }
    failures = {job.name: reasons[job.name] for job in batch.jobs if job.name in reasons}
    summary = {
        "format": folders.SUMMARY_FORMAT,
        "experiment": "batch",
        "folder": str(folder),
        "findings": {
            "runs": len(rows),
            "done": len(summaries),
            "failed": len(reasons),
            "reused": reused,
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
        "figures": {name: figure.title for name, figure in figures.items()},
        "captions": {name: figure.caption for name, figure in figures.items()},
        "files": sorted(contents),
        "provenance": {"versions": {"nlsp": __version__}, "seconds": {"total": seconds}},
    }
    for name, content in (contents | {"summary.json": folders.to_json(summary).encode()}).items():
        folders.replace_file(folder / name, content)
    one_kind = len({job.experiment for job in batch.jobs}) == 1
    leading = (
        [key for key in table if key != "experiment"]
        if one_kind
        else ["run", "experiment", "status", *swept]
    )
    return Outcome(folder, rows, leading, failures, summary)
