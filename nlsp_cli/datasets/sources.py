"""The table behind `--data`: a file with its `--where` and `--join`, or a generated set."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nlsp_cli.bundled import is_named
from nlsp_cli.datasets.generated import GENERATORS, generator_of
from nlsp_cli.datasets.joining import join
from nlsp_cli.datasets.options import DataParams, RelationParams
from nlsp_cli.datasets.schema import Schema
from nlsp_cli.datasets.subsets import Condition
from nlsp_cli.datasets.time.averaging import stepped
from nlsp_cli.datasets.time.columns import find_time, why_undated
from nlsp_cli.errors import FLAG, InputError, listed
from nlsp_cli.reading.options import Reading
from nlsp_cli.reading.reader import Opened
from nlsp_cli.reading.settled import LASTING_FLAGS, Settled
from nlsp_cli.reading.table import Table, folded


def open_data(params: DataParams) -> Table:
    """The table that `--data` names."""
    if params.place is not None:
        return params.place
    if generator := generator_of(params):
        if params.where or params.join:
            raise InputError(f"--where and --join are for files, and {params.data} is generated.")
        rng = np.random.default_rng([params.seed, 1])
        table = generator.table(params.data.lower(), generator.rows, rng)
        return replace(table, label_flags=params.label)
    if params.rows is not None or params.noise is not None:
        raise InputError(f"--rows and --noise are for the generated sets: {listed(GENERATORS)}.")
    return open_whole(opened(params.data, params))


def open_like(data: str, options: Reading, schema: Schema) -> Table:
    """New rows for a model, read as its training rows were, unless `options` say otherwise."""
    return open_whole(opened(data, options, schema))


def opened(data: str, options: Reading, schema: Schema | None = None) -> Opened:
    """A file for a run; or with a `schema`, for the model that has it.

    A flag of layout that a joined file asks for is that file's, and this one's only if it asks too.
    """
    main = _opened(data, options, schema)
    given, answers = main.options.layout(), main.settled.answers
    for path in main.options.join if given else ():
        answers = answers.model_copy(update=_other(path, main, given).options.layout())
    taken = {flag: value for flag, value in given.items() if getattr(answers, flag) == value}
    options = main.options.model_copy(update=dict.fromkeys(taken))
    settled = main.settled.model_copy(update={"answers": answers})
    return _answered(replace(main, options=options, settled=settled), taken)


def _opened(data: str, options: Reading, schema: Schema | None) -> Opened:
    if schema is None:
        return Opened.of(data, options)
    if not schema.reading:
        wanted = [schema.target, *schema.needs]
        return Opened.of(data, options, Settled.of_codes(schema.missing), wanted)
    if isinstance(options, DataParams):  # `--test-data`, where the flags are those of training
        options = options.model_copy(update=Reading().model_dump(include=LASTING_FLAGS))
    return Opened.of(data, options, Settled.model_validate_json(schema.reading), [])


def joined_files(main: Opened, table: Table | None) -> list[tuple[str, Opened]]:
    """The files of `--join`, each with the prefix for its columns."""
    paths = main.options.join or _remembered_joins(table, main.settled)
    offered = main.settled.answers.layout()
    return [(Path(path).stem, _other(path, main, offered)) for path in paths]


def _other(path: str, main: Opened, offered: dict[str, Any]) -> Opened:
    return _answered(Opened.of(path, main.options.shared(), main.settled.of_joined(), ()), offered)


def _answered(file: Opened, offered: dict[str, Any]) -> Opened:
    """With those of the offered flags that the messages about it name."""
    if not offered or file.is_netcdf:
        return file
    named = {flag.replace("-", "_") for flag in FLAG.findall(" ".join(_messages(file)))}
    taken = {flag: value for flag, value in offered.items() if flag in named}
    rest = {flag: value for flag, value in offered.items() if flag not in named}
    answered = replace(file, options=file.options.model_copy(update=taken))
    return _answered(answered, rest) if taken else file


def _messages(file: Opened) -> Iterator[str]:
    """What a join would say or ask about the file."""
    try:
        table = file.table()
        yield from table.notes
        yield from (column.fault or column.warning or "" for column in table.columns)
        found = find_time(table, table.options)
        if not found.timeline.dated:
            yield why_undated(found)
    except InputError as error:
        yield error.with_flags


def open_whole(main: Opened) -> Table:
    table = main.table()
    joined = [(prefix, file.joined()) for prefix, file in joined_files(main, table)]
    table = assembled(table, joined, main.options, main.settled.flags)
    return replace(table, seconds=time.perf_counter() - main.began)


def assembled(
    table: Table, joined: list[tuple[str, Table]], options: Reading, training: Reading
) -> Table:
    """The table with the other files' columns, and only the rows that `--where` keeps."""
    labels = options.label if isinstance(options, DataParams) else []
    table = replace(table, options=options, label_flags=labels)
    others = [other for _, other in joined]
    remembered = training.time or ()
    if options.time or all(table.named(name) or folded(name) == "none" for name in remembered):
        table = replace(table, time=options.time or remembered)
    for name, flag in options.named_columns().items():
        if not any(each.find(name) for each in (table, *others)):
            table.column(name, flag)
    conditions, step = Condition.all_of(options, training), options.step or training.step
    # Keeping one month of each year before a join would make the record look yearly.
    months = next((each for each in conditions if folded(each.name) == "month"), None)
    for condition in conditions:
        if others and condition is not months:
            table, *others = _before_joining(condition, [table, *others])
    for (prefix, _), other in zip(joined, others):
        table = join(table, other, prefix, months, step)
    for condition in conditions:
        table = condition.applied(table)
        if not condition.remembered and not condition.holds_in(table):
            table.column(condition.name, "--where")
    if isinstance(options, RelationParams) and options.modes:
        table = _with_modes(table, options.modes)
    coverage = getattr(options, "min_coverage", None)  # a flag of `timeavg` and `extremes`
    return stepped(table, step, coverage, bool(options.step and not others)) if step else table


def _with_modes(table: Table, modes: int) -> Table:
    if not any(column.maps for column in table.columns):
        raise InputError("--modes is for a field: --join a NetCDF grid, and choose no point of it.")
    columns = [
        replace(c, maps=replace(c.maps, modes=modes)) if c.maps else c for c in table.columns
    ]
    return replace(table, columns=columns)


def _before_joining(condition: Condition, tables: list[Table]) -> list[Table]:
    """Apply a condition in the files where it has a choice to make, such as that of an hour.

    One on a joined file's values, such as an index's phase, waits for the joined rows.
    """
    choosing = [condition.tells_apart(table) for table in tables]
    if not any(choosing):
        return [condition.applied(table) for table in tables]
    if condition.column(tables[0]) is None:
        for place, other in enumerate(tables):
            if choosing[place] and other.find(condition.name):
                choosing[place] = bool(find_time(other, other.options).repeat)
    return [condition.applied(t) if chooses else t for t, chooses in zip(tables, choosing)]


def _remembered_joins(table: Table | None, settled: Settled) -> list[str]:
    """Training's other files, unless the new one has their columns already."""
    joined = (name for name, column in settled.columns.items() if column.joined)
    if table is not None and all(map(table.named, joined)):
        return []
    for path in settled.flags.join:
        if not is_named(path) and not Path(path).is_file():
            raise InputError(
                f"The model was trained with --join {path}, which is gone. Give --join."
            )
    return settled.flags.join
