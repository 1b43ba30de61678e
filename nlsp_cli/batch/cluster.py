"""Tasks on the workers of a Dask scheduler."""

import asyncio
import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

from nlsp_cli import __version__
from nlsp_cli.batch.workers import Outcome, Spread, Task, attempt
from nlsp_cli.errors import InputError

CONNECT_SECONDS = 4  # a limit
WATCH_SECONDS = 1  # how often to look whether any worker is left
TASKS_AHEAD = 4  # a limit, for each worker: enough to keep it busy
SAME_VERSION = "Every machine needs the same version of Dask."

_one_at_a_time = threading.Lock()


@contextmanager
def on_cluster(address: str) -> Iterator[Spread]:
    def spread(tasks: Iterable[Task]) -> Iterator[Outcome]:
        try:
            yield from _outcomes(client, iter(tasks))
        except Exception as error:  # Dask has a different one for each call that was under way
            if client.status == "running" and not isinstance(error, OSError):
                raise
            message = f"The scheduler at {address} stopped answering. {SAME_VERSION}"
            raise ConnectionError(message) from None

    with _connect(address) as client:
        yield spread


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError(
            "--scheduler needs dask.distributed. Install it with `pip install distributed`, "
            "or with `pip install '.[cluster]'` in the nlsp checkout."
        ) from None
    for logger in ("distributed", "distributed.client"):  # each failure gets a message of ours
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    try:
        asyncio.run(asyncio.wait_for(_greet(address), 2 * CONNECT_SECONDS))
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # versions of Dask that differ fail in ways of their own
        raise InputError(
            f"--scheduler: no Dask scheduler answers at {address} ({error!r}). Start one with "
            f"`dask scheduler`, and give the address that it prints. {SAME_VERSION}"
        ) from None


async def _greet(address: str) -> None:
    """Ask who is there. A client would wait for ever on another port, such as the dashboard's."""
    import distributed

    security = distributed.Security().get_connection_args("client")
    async with distributed.rpc(address, timeout=CONNECT_SECONDS, connection_args=security) as peer:
        await peer.identity()


def _outcomes(client: Any, tasks: Iterator[Task]) -> Iterator[Outcome]:
    names: dict[Any, str] = {}  # of the futures that are under way
    finished: SimpleQueue[Any] = SimpleQueue()
    before = None
    while True:
        threads = sum(client.nthreads().values())
        if not threads and before != 0:
            state = "has lost its last worker" if before else "has no workers yet"
            logging.getLogger("nlsp").warning(f"The scheduler {state}. Waiting for one.")
        before = threads
        for task in islice(tasks, max(TASKS_AHEAD * max(threads, 1) - len(names), 0)):
            future = client.submit(_on_dask_worker, task, __version__, pure=False)
            names[future] = task.name
            future.add_done_callback(finished.put)
        if not names:
            return
        try:
            future = finished.get(timeout=WATCH_SECONDS)
        except Empty:
            continue
        name = names.pop(future)
        try:
            outcome = future.result()
        except Exception as error:
            if client.status != "running":
                raise
            outcome = Outcome(name, "failed", reason=f"on the cluster: {error!r}")
        future.release()
        yield outcome


def _on_dask_worker(task: Task, version: str) -> Outcome:
    if version != __version__:
        raise RuntimeError(f"the worker has nlsp {__version__}, not {version}")
    # matplotlib's settings and the BLAS limit belong to the process, not to a worker's thread.
    with _one_at_a_time:
        return attempt(task)
