"""Races between nlsp and its peers. Each contestant runs in a process of its own."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

Score = tuple[float, float | None]  # seconds, and the held-out error if there is one
NLSP = [str(Path(sys.executable).with_name("nlsp"))]
NOT_INSTALLED = 3


@dataclass(frozen=True)
class Race:
    """The first contestant is ours. All take the same arguments."""

    name: str
    goal: str
    contestants: dict[str, Callable[..., Score]]
    arguments: list[Any] = field(default_factory=list)
    cores: tuple[str, ...] = ("one", "all")


def cores() -> int:
    return len(os.sched_getaffinity(0))


def scratch(name: str) -> Path:
    return Path(os.environ["BENCH_SCRATCH"]) / name


def best_of(repeats: int, work: Callable[[], Any]) -> tuple[float, Any]:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        outcome = work()
        times.append(time.perf_counter() - began)
    return min(times), outcome


def command(*words: Any, repeats: int = 1) -> float:
    def once() -> None:
        subprocess.run(
            list(map(str, words)), check=True, stdout=subprocess.DEVNULL, cwd=scratch("")
        )

    return best_of(repeats, once)[0]


def rscript(script: str, *arguments: Any) -> list[float]:
    """The numbers that one of the R scripts prints."""
    if not shutil.which("Rscript"):
        sys.exit(NOT_INSTALLED)
    words = ["Rscript", str(Path(__file__).with_name(script)), *map(str, arguments)]
    done = subprocess.run(words, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(done.returncode)
    return [float(word) for word in done.stdout.split()]


def _enter(
    function: Callable[..., Score], arguments: list[Any], cores: str
) -> tuple[Score, float] | None:
    """A contestant's score and its largest process in MB; None if it is not installed."""
    call = json.dumps([function.__module__, function.__name__, arguments, cores])
    environment = {
        key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"
    }
    with subprocess.Popen(
        [sys.executable, "-m", __name__, call], stdout=subprocess.PIPE, env=environment
    ) as child:
        assert child.stdout
        printed = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) == NOT_INSTALLED:
        return None
    if status:
        raise SystemExit(f"{function.__name__}{arguments} failed")
    return json.loads(printed), usage.ru_maxrss / 1024


def run_races(races: list[Race], wanted_cores: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["BENCH_SCRATCH"] = folder
        for race in races:
            print(f"\n{race.name}  [{race.goal}]")
            for setting in (each for each in race.cores if each in wanted_cores):
                ours = None
                for name, function in race.contestants.items():
                    entry = _enter(function, race.arguments, setting)
                    line = f"  {setting + ' core' + 's' * (setting == 'all'):10}{name:22}"
                    if entry is None:
                        print(f"{line}skipped: not installed")
                        continue
                    (seconds, error), megabytes = entry
                    line += f"{seconds:10.4g} s {megabytes:6.0f} MB  "
                    line += f"{'' if error is None else f'error {error:.5g}':18}"
                    print(line + (f"{seconds / ours:,.2f}× our time" if ours else ""), flush=True)
                    ours = ours or seconds


if __name__ == "__main__":
    module, name, arguments, setting = json.loads(sys.argv[1])
    if setting == "one":
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    try:
        seconds, error = getattr(import_module(module), name)(*arguments)
    except ModuleNotFoundError:
        sys.exit(NOT_INSTALLED)
    print(json.dumps([seconds, None if error is None else float(error)]))
