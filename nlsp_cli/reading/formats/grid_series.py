"""The series at places of a NetCDF file: points, stations, or means over regions.

One pass over the file serves any number of places, and loads nothing but their series.
"""

import math
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nlsp_cli.core import Array
from nlsp_cli.errors import InputError, listed, quoted
from nlsp_cli.reading.formats.archives import limit_cells
from nlsp_cli.reading.formats.frames import RawTable
from nlsp_cli.reading.formats.grid_points import (
    VERSION,
    WHOLE,
    Cells,
    Conditions,
    Grid,
    Wanted,
    count_of,
    span,
    values_at,
)
from nlsp_cli.reading.formats.netcdf import Contents, Variable, decoded_times
from nlsp_cli.reading.providers import FLAG
from nlsp_cli.reading.table import folded
from nlsp_cli.reading.values.angles import DIRECTION

PIECE_CELLS = 10_000_000  # a limit on what is read at once, and on what is kept in memory


class NoPointChosen(InputError):
    """`contents` lists the file's dimensions and variables, which `inspect` shows."""

    def __init__(self, message: str, contents: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.contents = contents or {}


@dataclass(frozen=True)
class Spot:
    """The cells that give one series, and the value or range of each coordinate that chose them."""

    cells: Cells
    labels: dict[Variable, Any]
    averaged: bool

    @classmethod
    def of(cls, grid: Grid, wanted: Wanted) -> "Spot":
        cells, labels, averaged = grid.cells(wanted), {}, False
        for axis, text in wanted.items():
            values = values_at(axis, cells)
            if (values == values[0]).all():
                labels[axis] = values[0]
            elif axis.name != VERSION:
                labels[axis], averaged = text.replace(":", " to ") if text != WHOLE else "all", True
        return cls(cells, labels, averaged)

    @property
    def size(self) -> int:
        return count_of(self.cells)

    def __str__(self) -> str:
        units = {axis: "" if "degree" in axis.unit else axis.unit for axis in self.labels}
        return " ".join(f"{a.name}={v!s} {units[a]}".strip() for a, v in self.labels.items())


def read_places(grid: Grid, places: Sequence[Conditions]) -> Iterator[RawTable | InputError]:
    """For each place, a row for each time and a column for each variable; or why it has none.

    The file is read now, and the tables are made as they are asked for.
    """
    found: list[list[Spot] | InputError] = []
    for conditions in places:
        try:
            spots = (Spot.of(grid, wanted) for wanted in grid.wanted(conditions))
            found.append(list({str(spot): spot for spot in spots}.values()))
        except InputError as error:
            found.append(error)
    known = [each for each in found if isinstance(each, list)]
    if not known:
        return (each for each in found if isinstance(each, InputError))
    series = GridSeries(grid, [spot for each in known for spot in each])
    rows = max(map(len, known)) * grid.file.sizes.get(grid.file.along, 0)
    limit_cells(rows * len(series.variables), grid.file.name)
    columns, chosen = series.loaded(), tuple(filter(grid.named, places[0]))
    return (
        each if isinstance(each, InputError) else series.table(each, columns, chosen)
        for each in found
    )


@dataclass(frozen=True)
class GridSeries:
    """The variables that have one value for each time at these spots."""

    grid: Grid
    spots: list[Spot]

    @property
    def file(self) -> Contents:
        return self.grid.file

    def free_dims(self, dims: Sequence[str]) -> list[str]:
        fixed = {self.file.along, *self.spots[0].cells}
        return [dim for dim in dims if dim not in fixed and self.file.sizes[dim] > 1]

    @cached_property
    def timed(self) -> list[Variable]:
        """Those along the rows, times first."""
        file = self.file
        timed = (v for v in file.variables.values() if file.along in v.dims)
        own = (v for v in timed if v.name not in file.bounds)
        measured = (v for v in own if "instance_dimension" not in v.about)
        return sorted(measured, key=lambda variable: not variable.is_time)

    @cached_property
    def variables(self) -> list[Variable]:
        plain = (
            v
            for v in self.timed
            if v.is_numeric or (v.stored.dtype in (str, "S1") and len(v.dims) == 1)
        )
        variables = [variable for variable in plain if not self.free_dims(variable.dims)]
        coordinates = {self.file.along, VERSION, *(v.name for v in variables if v.is_time)}
        if self.stations and self.free_dims([self.stations[0]]):
            raise self._no_point([self.stations[0]])
        if all(v.name in coordinates or not v.is_numeric for v in variables):
            free = filter(None, (self.free_dims(variable.dims) for variable in self.timed))
            raise self._no_point(min(free, key=len, default=[]))
        return variables

    @cached_property
    def stations(self) -> tuple[str, list[Array]] | None:
        """Where stations share one list of rows: their dimension, and the rows of each."""
        for variable in self.file.variables.values():
            if "sample_dimension" in variable.about:
                dim, counts = variable.dims[0], np.nan_to_num(variable.values).astype(int)
                owners = np.arange(len(counts)).repeat(counts)
            elif "instance_dimension" in variable.about:
                dim, owners = variable.about["instance_dimension"], variable.values
            else:
                continue
            rows = pd.Series(owners).groupby(owners).indices
            return dim, [rows.get(at, np.empty(0, int)) for at in range(self.file.sizes[dim])]
        return None

    @cached_property
    def notes(self) -> list[str]:
        file, notes = self.file, []
        if any(file.period_starts(variable) is not None for variable in self.variables):
            notes.append("Each time is the end of its period, so the period's start is used.")
        if unread := [variable.name for variable in self.timed if variable not in self.variables]:
            notes.append(f"Not read, as they have several values at a time: {listed(unread)}.")
        clocks = {v.name for v in self.grid.coordinates if v.is_time and v.dims == (v.name,)}
        if apart := [v.name for v in self.grid.coordinates if clocks & {*v.dims} - {v.name}]:
            notes.append(f"Not read, as they run along another time: {listed(apart)}.")
        return notes

    @cached_property
    def shared(self) -> dict[Variable, Array]:
        """The values of the variables that are the same at every spot."""
        shared = {v: v.values for v in self.variables if len(v.dims) == 1}
        for times in filter(lambda variable: variable.is_time, shared):
            starts = self.file.period_starts(times)
            counts = times.values if starts is None else starts
            shared[times] = decoded_times(counts, times, self.file.name)
        return shared

    def loaded(self) -> Iterator[dict[str, Array]]:
        """Each spot's columns in turn. All that needs the open file is done now."""
        shared, stations, _ = self.shared, self.stations, self.notes
        own = {v: self.at_spots(v) for v in self.variables if v not in shared}
        times = [variable for variable in own if variable.is_time]

        def columns(number: int, spot: Spot) -> dict[str, Array]:
            values = shared | {variable: np.array(rows[number]) for variable, rows in own.items()}
            values |= {v: decoded_times(values[v], v, self.file.name) for v in times}
            rows: Array | slice = slice(None)
            if stations and stations[0] in spot.cells:
                dim, rows_of = stations
                rows = np.concatenate([rows_of[at] for at in np.unique(spot.cells[dim])])
            elif times:  # each station's own times, padded to the longest record
                rows = pd.notna(values[times[0]])
            return {variable.name: values[variable][rows] for variable in self.variables}

        return map(columns, range(len(self.spots)), self.spots)

    def at_spots(self, variable: Variable) -> Array:
        """(spots, times), read in pieces. A spot of several cells is the mean of those present."""
        along, sizes = self.file.along, np.array([spot.size for spot in self.spots])
        cells = {
            dim: np.concatenate([s.cells.get(dim, np.zeros(s.size, int)) for s in self.spots])
            for dim in {*variable.dims, *self.spots[0].cells} - {along}
        }
        averaged, areas = sizes.max() > 1, self.grid.areas(cells)[:, None]
        dims = [dim for dim in variable.dims if dim != along]
        whole = {dim: slice(cells[dim].min(), cells[dim].max() + 1) for dim in dims}
        whole[along] = slice(0, self.file.sizes[along])
        series = None
        for box in _pieces(variable, whole, along if averaged else None):
            inside = np.logical_and.reduce(
                [(box[d].start <= cells[d]) & (cells[d] < box[d].stop) for d in dims]
            )
            block = np.moveaxis(variable.read(box), variable.dims.index(along), -1)
            values = block[tuple(cells[dim][inside] - box[dim].start for dim in dims)]
            if averaged:
                values = _means(values, areas, np.cumsum(sizes) - sizes, variable)
            if series is None:
                kind = np.float32 if values.dtype == np.float32 else float
                series = _room((len(sizes), self.file.sizes[along]), kind)
            series[slice(None) if averaged else inside, box[along]] = values
        assert series is not None
        return series

    def table(
        self, spots: list[Spot], columns: Iterator[dict[str, Array]], chosen: tuple[str, ...]
    ) -> RawTable | InputError:
        """The next `columns`, which are those of these spots, one under another."""
        frames, first, name = [], self.variables[0].name, self.file.name
        for spot, own in zip(spots, columns):
            labels = {axis.name: label for axis, label in spot.labels.items()}
            frames.append(pd.DataFrame({first: own[first], **labels, **own}))
        frame = pd.concat(frames, ignore_index=True) if len(frames) > 1 else frames[0]
        if frame.empty:
            return InputError(f"{name} has no rows at {spots[0]}.")
        note = f"Averaged over {listed(spots, 4)}, by area."
        if not spots[0].averaged:
            note = f"Read at the nearest point: {listed(spots, 4)}."
        cells = self.cells(frame, (*labels, *chosen))
        return replace(cells, table=cells.table.noting(note)) if labels else cells

    def cells(self, frame: pd.DataFrame, chosen: tuple[str, ...]) -> RawTable:
        """A frame of these variables, with what the file says about them."""
        cells = RawTable.of_frame(frame, self.file.name, f"NetCDF, {self.file.outline}")
        about = {variable.name: _described(variable) for variable in self.variables}
        label: dict[str, Any] = {"aside": "identifier"}
        columns = [
            replace(column, **about.get(column.name, label)) for column in cells.table.columns
        ]
        table = replace(cells.table, columns=columns, chosen=chosen, notes=tuple(self.notes))
        return replace(cells, table=table).summed()

    def _no_point(self, dims: list[str]) -> InputError:
        file, axes = self.file, []
        if not dims:
            return InputError(f"{file.name} has no series to read: it has {file.outline}.")
        for dim in dims:
            own = [axis for axis in self.grid.coordinates if axis.dims == (dim,)]
            # A station's name says more than its place in the file.
            axes.append(min(own, key=lambda axis: (axis.is_numeric, axis.name != dim)))
        middles = (f"{axis.name}={axis.values[len(axis.values) // 2]!s}" for axis in axes)
        flags = " ".join(f"--where {quoted(middle)}" for middle in middles)
        series = [v for v in self.timed if not v.is_time and v.name not in (file.along, VERSION)]
        variables = {v.name: {"dimensions": list(v.dims), "unit": v.unit} for v in series}
        return NoPointChosen(
            f"{file.name} is a grid of {listed(variables)}, with {file.outline}; "
            f"{', '.join(map(span, axes))}. Choose a point, as in {flags}.",
            {"dimensions": file.sizes, "variables": variables},
        )


def _described(variable: Variable) -> dict[str, Any]:
    """The parts of its `Column`."""
    about = variable.about
    aside = "identifier" if variable.name == VERSION else FLAG if "flag_meanings" in about else None
    meaning = str(about.get("long_name", about.get("standard_name", ""))).replace("_", " ")
    return {} if variable.is_time else {"unit": variable.unit, "meaning": meaning, "aside": aside}


def _pieces(
    variable: Variable, box: dict[str, slice], across: str | None
) -> Iterator[dict[str, slice]]:
    """The box, cut between the file's chunks: `across` a dimension, or the one with the most."""
    lengths = {dim: int(part.stop - part.start) for dim, part in box.items()}
    stored = variable.stored.chunking()
    chunks = dict(zip(variable.dims, stored if isinstance(stored, list) else [1] * len(box)))
    dim = across or max(variable.dims, key=lambda each: lengths[each] / chunks[each])
    step = max(1, PIECE_CELLS * lengths[dim] // max(1, math.prod(lengths.values())))
    step -= step % chunks[dim] if step > chunks[dim] else 0
    first, stop = box[dim].start, box[dim].stop
    for start in range(first - first % step, max(stop, 1), step):
        yield box | {dim: slice(max(start, first), min(start + step, stop))}


def _means(values: Array, areas: Array, starts: Array, variable: Variable) -> Array:
    """Weighted means of the rows from each start to the next. Directions are averaged as such."""
    names = folded(f"{variable.name} {variable.about.get('standard_name')}")
    if DIRECTION.search(names) and variable.unit.lower().startswith("deg"):
        vectors = np.nan_to_num(np.exp(1j * np.radians(values))) * areas
        sums = np.add.reduceat(vectors, starts)
        return np.where(sums == 0, np.nan, np.angle(sums, deg=True) % 360)
    weights = np.where(np.isnan(values), 0, areas)
    sums = np.add.reduceat(np.where(weights > 0, values, 0) * weights, starts)
    with np.errstate(invalid="ignore"):
        return np.asarray(sums / np.add.reduceat(weights, starts))


def _room(shape: tuple[int, int], kind: type) -> Array:
    """An empty array, which is kept on disk if it is large."""
    if math.prod(shape) <= PIECE_CELLS:
        return np.empty(shape, kind)
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, kind, "w+", shape=shape)
