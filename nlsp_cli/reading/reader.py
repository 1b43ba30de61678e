"""A file, a bundled set or a DataFrame as a `Table`."""

import hashlib
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib.resources import files
from itertools import count
from pathlib import Path

import pandas as pd

from nlsp_cli.bundled import BUNDLED, LENT, LENT_PREFIX
from nlsp_cli.errors import InputError
from nlsp_cli.reading import reshape
from nlsp_cli.reading.formats import archives, netcdf, parquet
from nlsp_cli.reading.formats.delimited import read_text
from nlsp_cli.reading.formats.frames import RawTable
from nlsp_cli.reading.formats.grid_fields import decoded_field, read_fields
from nlsp_cli.reading.formats.grid_points import Conditions, Grid
from nlsp_cli.reading.formats.grid_series import read_places
from nlsp_cli.reading.formats.workbook import read_workbook
from nlsp_cli.reading.options import Reading
from nlsp_cli.reading.providers import Provider
from nlsp_cli.reading.settled import Settled
from nlsp_cli.reading.table import Column, Table, folded
from nlsp_cli.reading.text import lines
from nlsp_cli.reading.values import angles, codes, conventions
from nlsp_cli.reading.values.columns import ColumnReader

COLUMN_FLAGS = {"target", "predictors", "columns"}


@contextmanager
def lent(frame: pd.DataFrame) -> Iterator[str]:
    """A name by which a DataFrame can be given wherever a file can, inside the block."""
    own = frame.copy(deep=False)  # tells this loan from another thread's loan of the same frame
    names = (f"{LENT_PREFIX} {number}>" for number in count(1))
    name = next(name for name in names if LENT.setdefault(name, own) is own)
    try:
        yield name
    finally:
        del LENT[name]


def data_path(data: str) -> Path:
    if data.lower() not in BUNDLED:
        return Path(data)
    if BUNDLED[data.lower()].generated:
        raise InputError(f"{data} is generated for a run, and is not a file that can be read here.")
    return Path(str(files("nlsp_cli.data") / f"{data.lower()}.csv"))


def read_table(data: str, options: Reading | None = None) -> Table:
    """Read one file. `datasets.sources` adds `--where` and `--join`."""
    return Opened.of(data, options or Reading()).table()


def _named_columns(data: str, options: Reading) -> list[str]:
    """Those that a run's flags name, or that a bundled set has for its target."""
    named = options.model_dump(include=COLUMN_FLAGS, exclude_none=True)
    if data.lower() in BUNDLED:
        named.setdefault("target", BUNDLED[data.lower()].target)
    lists = (each.split(",") if isinstance(each, str) else each for each in named.values())
    return [name for names in lists for name in names]


@dataclass(frozen=True)
class Opened:
    """A file that is ready to be read: whole, or if it is NetCDF, at any places."""

    name: str
    content: pd.DataFrame | Path | bytes  # a path for NetCDF, which may be far larger than memory
    checksum: str | None
    options: Reading
    settled: Settled  # how a model's training file was read
    wanted: Collection[str]  # the columns that a run names. A grid keeps its shape for its own
    began: float

    @classmethod
    def of(
        cls,
        data: str,
        options: Reading,
        settled: Settled | None = None,
        wanted: Collection[str] | None = None,
    ) -> "Opened":
        """data: a path, the name of a bundled set, or a name from `lent`."""
        began, settled = time.perf_counter(), settled or Settled.of_codes()
        wanted = _named_columns(data, options) if wanted is None else wanted
        if data in LENT:
            return cls(data.strip("<>"), LENT[data], None, options, settled, wanted, began)
        path = data_path(data)
        name = data.lower() if data.lower() in BUNDLED else path.name
        if netcdf.is_netcdf(path):
            return cls(name, path, None, options, settled, wanted, began)
        raw = archives.read_file(path, name)
        content, name = archives.unpacked(raw, name, options.sheet)
        return cls(name, content, hashlib.sha256(raw).hexdigest(), options, settled, wanted, began)

    @property
    def is_netcdf(self) -> bool:
        if isinstance(self.content, bytes):
            return self.content.startswith(netcdf.SIGNATURES)
        return isinstance(self.content, Path)

    @property
    def conditions(self) -> Conditions:
        return self.settled.flags.conditions() | self.options.conditions()

    @contextmanager
    def grid(self) -> Iterator[Grid]:
        group = self.options.sheet if isinstance(self.content, Path) else None
        with netcdf.opened(self.content, self.name, group) as file:
            grid = Grid(file)
            grid.check_pressures(self.options.conditions())
            yield grid

    def at(self, places: Sequence[Conditions]) -> Iterator[Callable[[], Table]]:
        """For each place of a NetCDF file, a small call that gives its table or its error."""
        with self.grid() as grid:
            found = read_places(grid, [{**self.conditions, **place} for place in places])
        emptied = replace(self, content=b"")  # the calls are sent to other processes
        return (partial(emptied._finished, cells) for cells in found)

    def table(self) -> Table:
        table = next(self.at([{}]))() if self.is_netcdf else self._finished(*self._cells())
        seconds = time.perf_counter() - self.began
        return replace(table, checksum=self.checksum or table.checksum, seconds=seconds)

    def joined(self) -> Table:
        """As `--join` has it: a grid gives fields, unless a point is chosen."""
        if self.is_netcdf:
            with self.grid() as grid:
                fields = read_fields(grid, self.conditions)
            if fields:
                return self._finished(fields)
        return self.table()

    def _cells(self) -> tuple[RawTable, Provider | None]:
        """The cells, and whose conventions they follow, if the text says."""
        raw, name, options, settled = self.content, self.name, self.options, self.settled
        if not isinstance(raw, bytes):
            return RawTable.of_frame(raw, name, "pandas").summed(), None
        if raw.startswith(parquet.SIGNATURE):
            return parquet.read_parquet(raw, name), None
        known = [*options.given_codes(), *settled.flags.given_codes()]
        marks = {cell for _, cell, _ in known}.union(*(c.codes for c in settled.columns.values()))
        if raw.startswith(archives.WORKBOOK_SIGNATURES):
            read = partial(read_text, marks=marks, as_written=self._as_written)
            return read_workbook(raw, name, options, read), None
        cells, provider = self._from_text(raw, marks)
        return cells, replace(provider, units=BUNDLED[name].units) if name in BUNDLED else provider

    def _from_text(self, raw: bytes, marks: set[str]) -> tuple[RawTable, Provider]:
        name, options = self.name, self.options
        raw, encoding = lines.to_utf8(raw, name, options.encoding or self.settled.flags.encoding)
        raw, provider = conventions.edited(raw, conventions.recognise(raw))
        if provider.month_a_line:
            return conventions.read_months(raw, name, provider), provider
        marks = marks.union(*provider.codes.values())
        cells = read_text(raw, name, options, marks, self._as_written, provider.ragged)
        table = replace(cells.table, layout=f"{encoding}, {cells.table.layout}")
        if encoding != "UTF-8":
            advice = "" if options.encoding else "; if its letters look wrong, give --encoding"
            table = table.noting(f"The text was read as {encoding}{advice}.")
        return replace(cells, table=table), provider

    def _as_written(self, headings: list[str]) -> list[int]:
        """The columns that pandas must not make numbers of, by training or `--date-format`."""
        names = [folded(name) for name in self.options.names or headings]
        places = {name: place for place, name in enumerate(names)}
        written = [folded(name) for name, each in self.settled.columns.items() if each.as_written]
        if self.options.date_format:
            places = {str(place + 1): place for place in range(len(names))} | places
            dated = self.options.time or [n for n in names if "date" in n or "time" in n]
            written.append(folded(dated[0]) if dated else "1")
        return [places[name] for name in written if name in places]

    def _finished(self, cells: RawTable | InputError, provider: Provider | None = None) -> Table:
        """The cells typed, put in shape, and with their codes read."""
        if isinstance(cells, InputError):
            raise cells
        names, settled = ",".join(column.name for column in cells.table.columns), self.settled
        provider = provider or conventions.recognise(names.encode())
        table = self._typed(self._named(cells, provider), provider)
        table = conventions.obeyed(reshape.without_summaries(table), provider)
        wanted = [*self.wanted, *settled.columns, *self.options.conditions()]
        grid = reshape.by_month(table, wanted)
        shaped = reshape.by_element(grid, wanted)
        columns = [
            decoded_field(c, shaped)
            if c.maps
            else codes.decoded(c, shaped, settled.column(c.name).extremes, bool(provider.name))
            for c in (table.columns if shaped is table else self._coded(shaped, provider))
        ]
        shaped = replace(shaped, columns=columns, options=self.options, answers=settled.answers)
        shaped = angles.marked(shaped, settled)
        return shaped if grid is table else reshape.trimmed(shaped)

    def _named(self, cells: RawTable, provider: Provider) -> RawTable:
        """By `--names`; or without a header, as in training or by the provider."""
        given, width = self.options.names, len(cells.table.columns)
        if given and len(given) != width:
            raise InputError(f"--names: {cells.table.name} has {width} columns, not {len(given)}.")
        known = () if cells.table.has_header else (self.settled.flags.names, provider.names[:width])
        names = next((each for each in (given, *known) if each and len(each) == width), None)
        return cells.renamed(names) if names else cells

    def _typed(self, cells: RawTable, provider: Provider) -> Table:
        table = cells.table
        named = [column.name for column in map(table.find, self.wanted) if column]
        reader = ColumnReader(table, self.options, cells.decimal, named)
        pairs = zip(self._coded(table, provider), cells.frame.items())
        columns = [reader.read(c, series, self.settled.column(c.name)) for c, (_, series) in pairs]
        if provider.name:
            remark = f": {provider.remark}" if provider.remark else ""
            table = table.noting(f"Read by the conventions of {provider.name}{remark}.")
        return replace(table, columns=columns)

    def _coded(self, table: Table, provider: Provider) -> list[Column]:
        """The columns with their codes: the provider's, under training's, under the user's."""
        own = {c.name: dict(self.settled.column(c.name).codes) for c in table.columns}
        for name, cell, number in [*self.settled.flags.given_codes(), *self.options.given_codes()]:
            # A name may be that of a joined file's column.
            for column in filter(None, [table.find(name)] if name else table.columns):
                own[column.name][cell] = number
        coded = (replace(c, codes=own[c.name]) if own[c.name] else c for c in table.columns)
        return [conventions.described(column, provider) for column in coded]
