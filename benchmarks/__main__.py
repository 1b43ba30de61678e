"""python -m benchmarks [GROUP...] [--cores one|all] [--match TEXT] [--share FRACTION]"""

import argparse
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from functools import partial
from importlib import import_module

from benchmarks.harness import Skipped, run_race

# A group has PARTS, which are functions that print a table, or RACES. The timed ones come last.
GROUPS = (
    *("corpus", "dependence", "calibration", "trends", "distributions", "intervals", "quality"),
    *("stations", "forecasts", "committee", "estimators", "growth"),
    *("networks", "linear", "ensembles", "maps", "batches", "commands", "releases"),
)


def parts_of(group: str) -> dict[str, Callable[[], None]]:
    module = import_module(f"benchmarks.{group}")
    parts = {part.__name__: part for part in getattr(module, "PARTS", ())}
    for race in getattr(module, "RACES", ()):
        parts[race.name] = partial(run_race, race, options.cores == "all")
    return parts


def attempt(name: str, work: Callable[[], None]) -> None:
    try:
        work()
    except Skipped as reason:
        print(f"\n{name}: skipped, as {reason}")
    except Exception:
        print(f"\n{name}: FAILED\n{traceback.format_exc()}")
        failed.append(name)


def run_group(group: str) -> None:
    for name, part in parts_of(group).items():
        if options.match in name:
            attempt(f"{group}, {name}", part)


parser = argparse.ArgumentParser(description="Run nlsp beside its peers.")
parser.add_argument("groups", nargs="*", default=GROUPS, help=f"any of {', '.join(GROUPS)}")
parser.add_argument("--cores", choices=["one", "all"], default="one", help="for the races")
parser.add_argument("--match", default="", help="only the parts and races with this in their name")
parser.add_argument("--share", default="1", help="take this share of the draws and tables")
options = parser.parse_args()

sys.stdout.reconfigure(line_buffering=True)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every command would compile its modules
failed: list[str] = []
with tempfile.TemporaryDirectory() as folder:
    os.environ |= {"BENCH_SCRATCH": folder, "BENCH_SHARE": options.share}
    for group in options.groups:
        print(f"\n=== {group}")
        began = time.perf_counter()
        attempt(group, partial(run_group, group))
        print(f"\n=== {group} took {(time.perf_counter() - began) / 60:.1f} minutes")
if failed:
    sys.exit(f"Failed: {'; '.join(failed)}")
