"""Where a batch's runs are computed. Workers send files back as bytes, and write nothing."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from nlsp_cli import __version__, parallel, runner
from nlsp_cli.batch.plan import Job, fingerprint
from nlsp_cli.errors import InputError

CONNECT_SECONDS = 4


@dataclass(frozen=True)
class Reply:
    name: str
    files: runner.Files | None = None
    reason: str = ""


Spread = Callable[[list[Job]], Iterator[Reply]]


def attempt(job: Job, cores: int | None = 1) -> Reply:
    """Never raises, so that one run's failure leaves the others alone."""
    try:
        mark = fingerprint(job, {})  # here, since this is where the data are read
        files = runner.execute(job.experiment, job.params.model_copy(update={"jobs": cores}))[1]
    except InputError as error:
        return Reply(job.name, reason=str(error))
    except Exception as error:
        return Reply(job.name, reason=f"{type(error).__name__}: {error}")
    files.summary["provenance"]["fingerprint"] = mark
    return Reply(job.name, files)


@contextmanager
def on_this_machine(cores: int | None) -> Iterator[Spread]:
    def spread(jobs: list[Job]) -> Iterator[Reply]:
        from joblib.externals.loky.process_executor import TerminatedWorkerError

        if cores == 1 or len(jobs) <= 1:
            yield from (attempt(job, cores) for job in jobs)
            return
        waiting = {job.name: job for job in jobs}
        try:
            for reply in parallel.on_workers(attempt, jobs, cores, ordered=False):
                del waiting[reply.name]
                yield reply
        except TerminatedWorkerError:
            # The pool cannot say which run killed it. Taken singly, only that one fails again.
            for job in waiting.values():
                try:
                    yield from parallel.on_workers(attempt, [job], cores)
                except TerminatedWorkerError:
                    yield Reply(
                        job.name, reason="its process was killed, perhaps for lack of memory"
                    )

    yield spread


@contextmanager
def on_cluster(address: str) -> Iterator[Spread]:
    try:
        import distributed
    except ImportError:
        raise InputError(
            "--scheduler needs dask.distributed. Install it with `pip install distributed`, "
            "or with `pip install '.[cluster]'` in the nlsp checkout."
        ) from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"--scheduler: no Dask scheduler answers at {address} ({error}). "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from None

    def spread(jobs: list[Job]) -> Iterator[Reply]:
        if not client.nthreads():
            logging.getLogger("nlsp").warning("The scheduler has no workers yet. Waiting for one.")
        names = {
            client.submit(_on_dask_worker, job, __version__, pure=False): job.name for job in jobs
        }
        for future in distributed.as_completed(list(names), loop=client.loop):
            try:
                yield future.result()
            except Exception as error:
                yield Reply(
                    names[future], reason=f"on the cluster: {type(error).__name__}: {error}"
                )
            future.release()

    with client:
        yield spread


_one_at_a_time = threading.Lock()


def _on_dask_worker(job: Job, version: str) -> Reply:
    if version != __version__:
        return Reply(job.name, reason=f"the worker has nlsp {__version__}, not {version}")
    # matplotlib's settings and the BLAS limit belong to the process, not to a worker's thread.
    with _one_at_a_time:
        return attempt(job)
