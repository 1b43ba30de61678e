"""A batch file as a checked list of runs."""

import itertools
import json
import math
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from nlsp_cli import catalog
from nlsp_cli.config import grids, resolve
from nlsp_cli.config.fields import Common
from nlsp_cli.config.resolve import Layer
from nlsp_cli.config.yaml_file import Section
from nlsp_cli.errors import InputError

MOST_RUNS = 10_000  # a limit
MOST_GRID_POINTS = 3_000_000  # a limit
BATCH_ONLY = ("out", "jobs", "json", "quiet", "dry_run")
HEADINGS = ("name", "title", "question")  # of an entry, for its folder and its chapter

Sweep = dict[str, list[resolve.Setting]]  # each swept key, and its values


@dataclass(frozen=True)
class Job:
    name: str  # of its folder
    entry: str
    experiment: str
    params: Common
    swept: dict[str, Any]
    headings: dict[str, str | None]  # its chapter's title and question


@dataclass(frozen=True)
class Batch:
    jobs: list[Job]
    options: Common
    title: str | None
    expanded: dict[str, Any]  # the same batch with absolute paths, to resume from

    @property
    def swept(self) -> list[str]:
        return list(dict.fromkeys(key for job in self.jobs for key in job.swept))

    @property
    def is_one_sweep(self) -> bool:
        """Whether the runs are of one experiment and differ in swept values, as in one table."""
        experiments = {job.experiment for job in self.jobs}
        return len(experiments) == 1 and any(job.swept for job in self.jobs)


def is_batch(section: Section) -> bool:
    return "runs" in section or "sweep" in section


def read_batch(section: Section, flags: Layer) -> Batch:
    """Check every run of the file. Shared settings at its top hold for all, and flags over all.

    A file with no `runs` is a batch of one entry: the file itself.
    """
    has_runs = "runs" in section
    entries = _entries(section) if has_runs else [section]
    shared = resolve.from_section(section, skip=("runs", "title"))
    if not has_runs:
        for_all = (*resolve.fields_of(Common), "format")
        shared = {key: given for key, given in shared.items() if key in for_all}
    not_own = ("sweep", *HEADINGS, *(() if has_runs else shared))
    version = {"format": shared.pop("format")} if "format" in shared else {}
    options = resolve.check(
        Common, shared | {key: flags[key] for key in flags if key not in resolve.DATA_KEYS}
    )
    sweeps = [_sweep(entry) for entry in entries]
    total = sum(math.prod(map(len, sweep.values())) for sweep in sweeps)
    if total > MOST_RUNS:
        raise InputError(f"{section.path} sweeps over {total:,} runs; the limit is {MOST_RUNS:,}.")

    jobs: list[Job] = []
    saved = []
    for number, (entry, sweep) in enumerate(zip(entries, sweeps), 1):
        try:
            own = resolve.from_section(entry, skip=not_own)
            if misplaced := [key for key in own if key in BATCH_ONLY]:
                raise InputError(
                    f"{own[misplaced[0]].place}: this holds for a whole batch; put it at the top "
                    "of the file."
                )
            if both := [key for key in sweep if key in flags]:
                raise InputError(f"{flags[both[0]].place} cannot override a sweep over {both[0]}.")
            jobs += _jobs(entry, number, [version | shared, own, flags], sweep)
        except InputError as error:
            raise InputError(f"Entry {number}: {error.with_flags}") from None
        saved.append(_saved_entry(entry, shared | own | flags, sweep))
    name, count = Counter(job.name.lower() for job in jobs).most_common(1)[0]
    if count > 1:
        raise InputError(f"{section.path}: two entries have the name {name!r}.")
    title = _text(section, "title") if has_runs else None
    number = int(section.get("format") or resolve.CONFIG_FORMAT)
    return Batch(jobs, options, title, {"format": number, "title": title, "runs": saved})


def _entries(section: Section) -> list[Section]:
    entries = section["runs"]
    if entries and isinstance(entries, list) and all(isinstance(e, Section) for e in entries):
        return entries
    raise InputError(
        f"{section.place('runs')}: expected a list of entries, each `- experiment: NAME`."
    )


def _saved_entry(entry: Section, settings: Layer, sweep: Sweep) -> dict[str, Any]:
    """An entry with everything that holds for it, so that it can be resumed with no flags."""
    saved = {key: entry[key] for key in HEADINGS if key in entry}
    saved |= {
        key: given.value for key, given in settings.items() if key not in (*BATCH_ONLY, *sweep)
    }
    if sweep:
        saved["sweep"] = {key: [given.value for given in points] for key, points in sweep.items()}
    return json.loads(json.dumps(saved))  # as plain dicts, which YAML can write


def _text(section: Section, key: str) -> str | None:
    return None if section.get(key) is None else str(section[key])


def _sweep(entry: Section) -> Sweep:
    sweep = entry.get("sweep")
    if sweep is None:
        return {}
    if not isinstance(sweep, Section):
        raise InputError(f"{entry.place('sweep')}: expected `parameter: [values]` lines under it.")
    points = {}
    for key, value in sweep.items():
        try:
            values = value if isinstance(value, list) else grids.expand(value)
        except ValueError as error:
            raise InputError(f"{sweep.place(key)}: {error}.") from None
        if not values or key in (*BATCH_ONLY, "experiment"):
            raise InputError(
                f"{sweep.place(key)}: a sweep needs a parameter and at least one value."
            )
        points[key] = [
            resolve.setting(key, each, sweep.place(key), entry.path.parent) for each in values
        ]
    return points


def _jobs(entry: Section, number: int, layers: list[Layer], sweep: Sweep) -> list[Job]:
    experiment = resolve.experiment_named(entry)
    name = str(entry.get("name") or f"{number:02}_{catalog.slug(experiment)}")
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,79}", name) or re.match(
        r"(superseded|.*\.(csv|json|yaml|png|pdf|svg))$", name
    ):
        raise InputError(f"{entry.place('name')}: use letters, digits, - and _, and no file name.")
    jobs, headings = [], {key: _text(entry, key) for key in ("title", "question")}
    for place, point in enumerate(itertools.product(*sweep.values()), 1):
        params = resolve.resolve(experiment, *layers, dict(zip(sweep, point)))
        values = params.model_dump(mode="json")
        points = sum(len(value) for value in values.values() if isinstance(value, list))
        if points * math.prod(map(len, sweep.values())) > MOST_GRID_POINTS:
            raise InputError(
                f"its runs × their grids' points are past the limit of {MOST_GRID_POINTS:,}."
            )
        swept = {key: _cell(values[key]) for key in sweep}
        suffix = f"_{place:03}" if sweep else ""
        jobs.append(Job(name + suffix, name, experiment, params, swept, headings))
    return jobs


def _cell(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return value[0] if len(value) == 1 else ",".join(map(str, value))
