"""Where a batch's runs are computed. Workers send files back as bytes, and write nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from nlsp_cli import parallel, runner
from nlsp_cli.batch.fingerprints import Checksums, checksums_of
from nlsp_cli.batch.plan import Job
from nlsp_cli.errors import InputError


@dataclass(frozen=True)
class Reply:
    name: str
    files: runner.Files | None = None
    reason: str = ""


@dataclass(frozen=True)
class Task:
    """A run, and the checksums that its files had when the batch began."""

    job: Job
    checksums: Checksums


Spread = Callable[[list[Task]], Iterator[Reply]]


def attempt(task: Task, cores: int | None = 1) -> Reply:
    """Never raises, so that one run's failure leaves the others alone."""
    job = task.job
    try:
        _, files = runner.execute(job.experiment, job.params.model_copy(update={"jobs": cores}))
        reply = Reply(job.name, files)
    except InputError as error:
        reply = Reply(job.name, reason=error.with_flags)
    except Exception as error:
        reply = Reply(job.name, reason=f"{type(error).__name__}: {error}")
    # The data are checked afterwards, since a file can change while it is being read.
    for path, checksum in checksums_of(task.checksums).items():
        if checksum != task.checksums[path]:
            what = "has changed since the batch began" if checksum else "can no longer be read here"
            advice = "--resume redoes every run that uses it, on the file as it then is"
            return Reply(job.name, reason=f"{path} {what}. {advice}.")
    return reply


@contextmanager
def on_this_machine(cores: int | None) -> Iterator[Spread]:
    def spread(tasks: list[Task]) -> Iterator[Reply]:
        if cores == 1 or len(tasks) <= 1:
            yield from (attempt(task, cores) for task in tasks)
            return
        from joblib.externals.loky.process_executor import TerminatedWorkerError

        waiting = {task.job.name: task for task in tasks}
        try:
            for reply in parallel.on_workers(attempt, tasks, cores, ordered=False):
                del waiting[reply.name]
                yield reply
        except TerminatedWorkerError:
            # The pool cannot say which run killed it. Taken singly, only that one fails again.
            for name, task in waiting.items():
                try:
                    yield from parallel.on_workers(attempt, [task], cores)
                except TerminatedWorkerError:
                    yield Reply(name, reason="its process was killed, perhaps for lack of memory")

    yield spread
