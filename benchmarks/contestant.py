"""The new process in which `harness.alone` calls a function."""

import json
import os
import re
import resource
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.harness import SKIPPED, Skipped

module, name, arguments, all_cores = json.loads(sys.argv[1])
if not all_cores:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
try:
    outcome = getattr(import_module(module), name)(*arguments)
except Skipped as reason:
    print(reason)
    sys.exit(SKIPPED)
# This process's own ru_maxrss would start from its parent's.
own = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
kilobytes = max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
print(json.dumps([outcome, kilobytes / 1024], default=float))
