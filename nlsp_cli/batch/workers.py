"""Where tasks are computed. Workers send files back as bytes, and write nothing."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Literal

from nlsp_cli import parallel, runner
from nlsp_cli.errors import InputError
from nlsp_cli.outputs.folders import Summary


@dataclass(frozen=True)
class Task:
    """A batch's run, or one place's study."""

    name: str  # of its folder
    work: Callable[[int | None], runner.Files]  # is told how many cores it may use


@dataclass(frozen=True)
class Outcome:
    name: str
    status: Literal["done", "skipped", "failed"]  # skipped: the data or settings do not allow it
    summary: Summary = field(default_factory=dict)
    contents: dict[str, bytes] = field(default_factory=dict)  # until they are written
    reason: str | None = None


# Takes tasks only as workers become free, since each may carry its data.
Spread = Callable[[Iterable[Task]], Iterator[Outcome]]


def attempt(task: Task, cores: int | None = 1) -> Outcome:
    """Never raises, so that one task's failure leaves the others alone."""
    try:
        return Outcome(task.name, "done", *task.work(cores))
    except InputError as error:
        return Outcome(task.name, "skipped", reason=error.with_flags)
    except Exception as error:
        return Outcome(task.name, "failed", reason=f"{type(error).__name__}: {error}")


def on_this_machine(tasks: Iterable[Task], cores: int | None) -> Iterator[Outcome]:
    """One task on each core. A lone task gets them all."""
    rest = iter(tasks)
    while first := list(islice(rest, 2)):
        if cores == 1 or len(first) == 1:
            yield from (attempt(task, cores) for task in first)
        else:
            yield from _until_a_worker_dies(chain(first, rest), cores)


def _until_a_worker_dies(tasks: Iterator[Task], cores: int | None) -> Iterator[Outcome]:
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    waiting: dict[str, Task] = {}
    sent = (waiting.setdefault(task.name, task) for task in tasks)
    try:
        for outcome in parallel.on_workers(attempt, sent, cores, ordered=False):
            del waiting[outcome.name]
            yield outcome
    except TerminatedWorkerError:
        # The pool cannot say which task killed it. Taken singly, only that one fails again.
        for name, task in waiting.items():
            try:
                yield from parallel.on_workers(attempt, [task], cores)
            except TerminatedWorkerError:
                reason = "its process was killed, perhaps for lack of memory"
                yield Outcome(name, "failed", reason=reason)
