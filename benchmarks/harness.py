"""What the groups share: work over the cores, users' files, and races between nlsp and its peers.

Each contestant of a race runs in a process of its own.
"""

import json
import math
import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Score = tuple[float, float | None]  # seconds, and the held-out error if there is one
NLSP = str(Path(sys.executable).with_name("nlsp"))
SKIPPED = 3  # the exit status of a contestant that lacks something


class Skipped(Exception):
    """A file or a program that the project does not ship was not given."""


@dataclass(frozen=True)
class Race:
    """The first contestant is ours. All take the same arguments."""

    name: str
    contestants: dict[str, Callable[..., Score]]
    arguments: list[Any] = field(default_factory=list)
    all_cores: bool = False


def given(variable: str) -> Path:
    if not os.environ.get(variable):
        raise Skipped(f"{variable} is not set")
    return Path(os.environ[variable]).absolute()


def record(name: str) -> str:
    """One of the real records that the project may not ship."""
    return str(given("NLSP_RECORDS") / name)


def cores() -> int:
    return len(os.sched_getaffinity(0))


def spread(function: Callable[..., Any], items: Iterable[Any], *first: Any) -> list[Any]:
    """`function(*first, item)` for each item, over all the cores, with one BLAS thread each."""
    from joblib import Parallel, delayed, parallel_config

    with parallel_config("loky", inner_max_num_threads=1):
        return Parallel(cores(), batch_size=1)(delayed(function)(*first, item) for item in items)


def draws(count: int) -> range:
    """The seeds of so many draws, or of the share that `--share` asks for."""
    return range(math.ceil(count * float(os.environ["BENCH_SHARE"])))


def sampled(tables: Sequence[Any]) -> Sequence[Any]:
    """All of them, or the share that `--share` asks for, evenly spaced."""
    return tables[:: round(1 / min(float(os.environ["BENCH_SHARE"]), 1))]


def scratch(name: str) -> Path:
    return Path(os.environ["BENCH_SCRATCH"]) / name


def clock() -> float:
    """On one core, the CPU time of this process and its children. On several, the wall's time."""
    if cores() > 1:
        return time.perf_counter()
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def best_of(repeats: int, work: Callable[[], Any]) -> tuple[float, Any]:
    times = []
    for _ in range(repeats):
        began = clock()
        outcome = work()
        times.append(clock() - began)
    return min(times), outcome


def printed_by(*words: Any) -> str:
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, cwd=scratch(""))
    if done.returncode:
        raise RuntimeError(f"{done.args} failed: {done.stderr}")
    return done.stdout


def command(*words: Any, repeats: int = 1) -> float:
    return best_of(repeats, lambda: printed_by(*words))[0]


def rscript(script: str, *arguments: Any) -> list[float]:
    """The numbers that one of the R scripts prints."""
    if not shutil.which("Rscript"):
        raise Skipped("R is not installed")
    printed = printed_by("Rscript", Path(__file__).with_name(script), *arguments)
    return [float(word) for word in printed.split()]


def alone(function: Callable[..., Any], *arguments: Any, all_cores: bool = False) -> Any:
    """What the function returns in a new process, by default on one core, and its peak in MB."""
    call = json.dumps([function.__module__, function.__name__, arguments, all_cores])
    words = [sys.executable, "-m", "benchmarks.contestant", call]
    done = subprocess.run(words, stdout=subprocess.PIPE, text=True)
    if done.returncode == SKIPPED:
        raise Skipped(done.stdout.strip())
    done.check_returncode()
    return json.loads(done.stdout)


def run_race(race: Race, all_cores: bool) -> None:
    all_cores = all_cores or race.all_cores
    print(f"\n{race.name}, on {'all cores' if all_cores else 'one core'}")
    ours = None
    for name, function in race.contestants.items():
        try:
            (seconds, error), megabytes = alone(function, *race.arguments, all_cores=all_cores)
        except Skipped as reason:
            print(f"  {name:26}skipped: {reason}")
            continue
        line = f"  {name:26}{seconds:10.4g} s {megabytes:6.0f} MB  "
        line += f"{'' if error is None else f'error {error:.5g}':18}"
        print(
            line + (f"our speed {seconds / ours:,.2f}, time {ours / seconds:.3g}" if ours else "")
        )
        ours = ours or seconds
