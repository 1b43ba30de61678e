"""A command at many places, or for many targets, as one result and one run folder."""

import shutil
import time

from nlsp_cli import runner
from nlsp_cli.batch.places.results import describe
from nlsp_cli.batch.places.studies import MODEL, Studies
from nlsp_cli.batch.resuming import checksums_of, fingerprint
from nlsp_cli.batch.working import worked, workers
from nlsp_cli.config import resolve
from nlsp_cli.config.fields import Common
from nlsp_cli.errors import InputError
from nlsp_cli.outputs import folders
from nlsp_cli.outputs.result import Result


def compute(experiment: str, params: Common, how: runner.How = runner.HERE) -> Result:
    """As `runner.compute`, which does the work if there is only one study."""
    if not (studies := Studies.of(experiment, params)):
        return runner.compute(experiment, params, how)
    with workers(how.scheduler, params.jobs) as spread:
        outcomes = {each.name: each for each in spread(studies.tasks())}
    return describe(studies, outcomes, lambda name: outcomes[name].contents.get(MODEL))


def run(experiment: str, params: Common, how: runner.How = runner.HERE) -> runner.Run:
    """As `runner.run`. Until every study is over, the folder holds a plan and a folder for each."""
    began = time.perf_counter()
    if not (studies := Studies.of(experiment, params)):
        return runner.run(experiment, params, how)
    whole = fingerprint(experiment, params, checksums_of(params))
    prints = {study.name: f"{whole} {study.name}" for study in studies.each}
    plan = resolve.saved_form(experiment, params)

    def model(name: str) -> bytes | None:
        file = done.folder / name / MODEL
        return file.read_bytes() if file.exists() else None

    with worked(studies.tasks(), prints, plan, params, how) as done:
        how.progress("Drawing and writing", 0, 0)
        try:
            result = describe(studies, done.outcomes, model)
        except InputError:  # no study could be done
            if not how.resume:
                shutil.rmtree(done.folder, ignore_errors=True)
            raise
        if result.findings["failed"]:
            result.warnings.append(
                f"To try the failed ones again: {folders.to_resume(done.folder)}"
            )
        files = runner.files_of(experiment, params, result, began)
        done.conclude(files)
        if not result.findings["failed"]:
            (done.folder / folders.PLAN).unlink()
            for name in done.outcomes:
                shutil.rmtree(done.folder / name, ignore_errors=True)
    return runner.Run(result, files.summary, done.folder)
