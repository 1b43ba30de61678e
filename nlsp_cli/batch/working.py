"""Many tasks, done side by side, each kept in a folder of its own so that they can be resumed."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import filelock

from nlsp_cli import runner
from nlsp_cli.batch import resuming
from nlsp_cli.batch.cluster import on_cluster
from nlsp_cli.batch.workers import Outcome, Spread, Task, on_this_machine
from nlsp_cli.config import yaml_file
from nlsp_cli.config.fields import Common
from nlsp_cli.errors import InputError
from nlsp_cli.outputs import folders


@dataclass(frozen=True)
class Worked:
    folder: Path
    outcomes: dict[str, Outcome]  # by the tasks' names
    reused: int  # how many were kept from before
    superseded: int  # how many earlier ones were moved aside

    def conclude(self, files: runner.Files) -> None:
        """Write what sums the work up. The summary comes last, as it marks the folder finished."""
        files.summary["folder"] = str(self.folder)
        summary = {"summary.json": folders.to_json(files.summary).encode()}
        folders.put(self.folder, files.contents | summary)


def workers(scheduler: str | None, cores: int | None) -> AbstractContextManager[Spread]:
    if scheduler:
        return on_cluster(scheduler)
    return nullcontext(partial(on_this_machine, cores=cores))


@contextmanager
def worked(
    tasks: Iterable[Task],
    fingerprints: dict[str, str],
    plan: dict[str, Any],
    options: Common,
    how: runner.How,
) -> Iterator[Worked]:
    """Do what a new or an earlier folder lacks. No other process may use it until the block ends.

    fingerprints: of every task, by name. plan: the config or batch, which is saved to resume from.
    If the work is cut short, the exception carries a note that says how to go on.
    """
    name, label = (plan["experiment"], "Studies") if "experiment" in plan else ("batch", "Runs")
    folders.check_writable(how.resume or Path(options.out))
    saved = yaml_file.dump(plan).encode()
    with workers(how.scheduler, options.jobs) as spread:
        names = folders.timestamped(Path(options.out), name)
        folder = (how.resume or folders.publish({folders.PLAN: saved}, None, names)).absolute()
        with claimed(folder):
            kept, superseded = (
                resuming.reopen(folder, fingerprints, saved) if how.resume else ({}, 0)
            )
            outcomes = {name: Outcome(name, "done", summary) for name, summary in kept.items()}
            try:
                how.progress(label, len(outcomes), len(fingerprints))
                for each in spread(task for task in tasks if task.name not in kept):
                    if each.status == "done":
                        each.summary["provenance"]["fingerprint"] = fingerprints[each.name]
                        folders.publish(each.contents, each.summary, iter([folder / each.name]))
                    outcomes[each.name] = replace(each, contents={})
                    how.progress(label, len(outcomes), len(fingerprints))
                yield Worked(folder, outcomes, len(kept), superseded)
            except (KeyboardInterrupt, OSError) as stop:
                stop.add_note(f"What is finished is kept. To go on: {folders.to_resume(folder)}")
                raise


def claimed(folder: Path) -> AbstractContextManager[Any]:
    """Keep other processes out of a folder. The claim ends with this one, however it ends."""
    try:
        return filelock.FileLock(folder / ".lock", timeout=0).acquire()
    except filelock.Timeout:
        raise InputError(f"The batch in {folder} is still running. Let it end first.") from None
    except (NotImplementedError, OSError):  # some network file systems have no locks
        return nullcontext()
