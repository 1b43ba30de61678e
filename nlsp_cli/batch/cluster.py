"""A batch's runs on the workers of a Dask scheduler."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from nlsp_cli import __version__
from nlsp_cli.batch.workers import Reply, Spread, Task, attempt
from nlsp_cli.errors import InputError

CONNECT_SECONDS = 4  # a limit


@contextmanager
def on_cluster(address: str) -> Iterator[Spread]:
    client = _connect(address)
    import distributed

    def replies(tasks: list[Task]) -> Iterator[Reply]:
        if not client.nthreads():
            logging.getLogger("nlsp").warning("The scheduler has no workers yet. Waiting for one.")
        names = {
            client.submit(_on_dask_worker, task, __version__, pure=False): task.job.name
            for task in tasks
        }
        for future in distributed.as_completed(list(names), loop=client.loop):
            try:
                reply = future.result()
            except Exception as error:
                if client.status != "running":
                    raise
                reason = f"on the cluster: {type(error).__name__}: {error}"
                reply = Reply(names[future], reason=reason)
            yield reply
            future.release()

    def spread(tasks: list[Task]) -> Iterator[Reply]:
        try:
            yield from replies(tasks)
        except Exception as error:  # Dask has a different one for each call that was under way
            if client.status == "running" and not isinstance(error, OSError):
                raise
            message = f"The scheduler at {address} stopped answering."
            if theirs != distributed.__version__:
                message += (
                    f" It has Dask {theirs} and this machine has {distributed.__version__}: "
                    "install the same version on every machine."
                )
            raise ConnectionError(message) from None

    with client:
        theirs = client.get_versions()["scheduler"]["packages"]["distributed"]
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
            "`dask scheduler`, and give the address that it prints. Install the same version of "
            f"Dask on every machine: this one has {distributed.__version__}."
        ) from None


async def _greet(address: str) -> None:
    """Ask who is there. A client would wait for ever on a port that is open but silent."""
    import distributed

    security = distributed.Security().get_connection_args("client")
    async with distributed.rpc(address, timeout=CONNECT_SECONDS, connection_args=security) as peer:
        await peer.identity()


_one_at_a_time = threading.Lock()


def _on_dask_worker(task: Task, version: str) -> Reply:
    if version != __version__:
        return Reply(task.job.name, reason=f"the worker has nlsp {__version__}, not {version}")
    # matplotlib's settings and the BLAS limit belong to the process, not to a worker's thread.
    with _one_at_a_time:
        return attempt(task)
