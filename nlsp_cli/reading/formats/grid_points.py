"""Which cells of a NetCDF grid, or which of its stations, `--where` and `--by` pick."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from nlsp_cli.core import Array
from nlsp_cli.errors import InputError, limit_work, listed
from nlsp_cli.reading.formats.netcdf import Contents, Variable
from nlsp_cli.reading.ranges import PERIODS, ends_of, full_name, within
from nlsp_cli.reading.table import folded

MOST_POINTS = 100_000  # a limit
# Station 261 is no nearer to station 260 than any other is.
IDENTIFIER = re.compile(r".*(station|site|member|realization|ensemble).*|(.*_)?(id|number)|expver")
MAP_UNITS = {"latitude": r"degrees?_?n(orth)?", "longitude": r"degrees?_?e(ast)?"}
VERSION = "expver"  # ERA5 has each time in just one of its versions, the final or the early
WHOLE = ":"
Conditions = Mapping[str, Sequence[str]]
Wanted = dict[Variable, str]  # a value or a range of each coordinate
Cells = dict[str, Array]  # for each dimension, (n,) indices


@dataclass(frozen=True)
class Grid:
    """The dimensions of a file other than its time."""

    file: Contents

    @cached_property
    def coordinates(self) -> list[Variable]:
        """The variables that do not run along the rows. A bare dimension counts from 0."""
        variables, along = self.file.variables, self.file.along
        bare = (dim for dim in self.file.sizes if dim not in variables)
        counted = (Variable(dim, (dim,), np.arange(self.file.sizes[dim])) for dim in bare)
        every = (*variables.values(), *counted)
        return [v for v in every if along not in v.dims and v.name not in self.file.bounds]

    @cached_property
    def map_axes(self) -> dict[str, Variable]:
        """The latitude and the longitude, known by name or by unit."""
        return {
            role: variable
            for variable in sorted(self.coordinates, key=lambda v: full_name(v.name) in MAP_UNITS)
            for role, unit in MAP_UNITS.items()
            if full_name(variable.name) == role or re.fullmatch(unit, variable.unit.lower())
        }

    def named(self, key: str) -> Variable | None:
        found = (each for each in self.coordinates if folded(each.name) == folded(key))
        return next(found, None) or self.map_axes.get(full_name(key))

    def wanted(self, conditions: Conditions) -> list[Wanted]:
        """Each combination of the values. A band of latitudes goes all the way round."""
        asked = {axis: values for key, values in conditions.items() if (axis := self.named(key))}
        banded = any(ends_of(v) for axis in self.map_axes.values() for v in asked.get(axis, ()))
        for axis in (self.named(VERSION), *(self.map_axes.values() if banded else ())):
            if axis and not any(set(axis.dims) <= set(other.dims) for other in asked):
                asked[axis] = [WHOLE]
        limit_work(math.prod(map(len, asked.values())), MOST_POINTS, "The points of --where")
        return [dict(zip(asked, values)) for values in itertools.product(*asked.values())]

    def cells(self, wanted: Wanted) -> Cells:
        """Those inside every range, and nearest to every value."""
        cells: Cells = {}
        for dims in dict.fromkeys(axis.dims for axis in wanted):
            if shared := cells.keys() & dims:
                raise InputError(f"--where chooses the {listed(shared)} of {self.file.name} twice.")
            own = self._among({axis: text for axis, text in wanted.items() if axis.dims == dims})
            count = count_of(cells)
            cells = {dim: index.repeat(len(own)) for dim, index in cells.items()}
            cells |= {dim: np.tile(index, count) for dim, index in zip(dims, own.T)}
        return cells

    def places(self, conditions: Conditions, by: Sequence[Variable]) -> pd.DataFrame:
        """The values of `by` that the conditions leave, with the map's coordinates if fixed."""
        dims = {dim for axis in by for dim in axis.dims}
        frames = []
        for wanted in self.wanted({axis.name: [WHOLE] for axis in by} | dict(conditions)):
            cells = self.cells({axis: text for axis, text in wanted.items() if dims & {*axis.dims}})
            limit_work(count_of(cells), MOST_POINTS, "The places of --by")
            axes = (*by, *(axis for axis in self.map_axes.values() if dims >= {*axis.dims}))
            frames.append(pd.DataFrame({axis.name: values_at(axis, cells) for axis in axes}))
        names = [axis.name for axis in by]
        return pd.concat(frames).dropna(subset=names).drop_duplicates(names, ignore_index=True)

    def areas(self, cells: Cells) -> Array:
        """In proportion to the cells' areas. Stations, levels and members count alike."""
        if self._areas and cells.keys() >= {*self._areas.dims}:
            return values_at(self._areas, cells)
        return np.ones(count_of(cells))

    @cached_property
    def _areas(self) -> Variable | None:
        """Those of the map's cells, along the dimensions on which they depend."""
        axes = {k: v for k, v in self.map_axes.items() if min(v.values.shape, default=1) > 1}
        angles = {role: np.radians(axis.values.astype(float)) for role, axis in axes.items()}
        if len(axes) == 2 and (dims := axes["latitude"].dims) == axes["longitude"].dims:
            if len(dims) != 2:
                return None
            lat, lon = angles["latitude"], angles["longitude"]
            points = np.dstack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
            sides = np.gradient(points, axis=(0, 1))
            return Variable("area", dims, np.linalg.norm(np.cross(*sides), axis=-1))
        if "latitude" not in axes or angles["latitude"].ndim > 1:
            return None
        heights = np.abs(np.gradient(angles["latitude"]) * np.cos(angles["latitude"]))
        return Variable("area", axes["latitude"].dims, heights)

    def check_pressures(self, conditions: Conditions) -> None:
        """Ask about a level in pascals that may be meant in hectopascals."""
        for key, texts in conditions.items():
            axis = self.named(key)
            for text in texts if axis and axis.unit == "Pa" else ():
                ends = pd.to_numeric(text.split(":"), errors="coerce")
                if axis and any(_may_be_hectopascals(end, axis.values) for end in ends):
                    meant = ":".join(f"{100 * end:g}" for end in ends).replace("nan", "")
                    raise InputError(
                        f"--where {key}={text}: in {self.file.name}, {axis.name} is in Pa. For "
                        f"hPa, give --where {key}={meant}; otherwise --where {key}={text}Pa."
                    )

    def _among(self, wanted: Wanted) -> Array:
        """(n, dimensions) indices, from coordinates that share their dimensions."""
        inside, points = np.ones(next(iter(wanted)).values.shape, bool), {}
        for axis, written in wanted.items():
            text = written.removesuffix(axis.unit)
            if axis.is_numeric and (ends := ends_of(text)):
                inside &= within(axis.values, *ends, self._period(axis))
            elif not axis.is_numeric or IDENTIFIER.fullmatch(folded(axis.name)):
                inside &= text == WHOLE or self._same(axis, text)
            else:
                points[axis] = pd.to_numeric(text, errors="coerce")
        found = self._nearest(points, inside) if points else np.argwhere(inside)
        if not len(found):
            asked = " and ".join(f"{axis.name}={t}" for axis, t in wanted.items() if t != WHOLE)
            spans = ", ".join(map(span, wanted))
            raise InputError(f"--where: {self.file.name} has no point at {asked}; {spans}.")
        return found

    def _same(self, axis: Variable, text: str) -> Array:
        if axis.is_numeric:
            same = axis.values == pd.to_numeric(text, errors="coerce")
        elif not (same := axis.values == text).any():
            same = np.vectorize(folded)(axis.values) == folded(text)
        if not same.any():
            has = listed(axis.values.flat)
            raise InputError(
                f"--where: {self.file.name} has no {axis.name} {text!r}. It has {has}."
            )
        return np.asarray(same)

    def _nearest(self, point: dict[Variable, float], inside: Array) -> Array:
        """The nearest cell, unless the point is farther from it than all its neighbours are."""
        distances = np.where(inside, self._distances(point), np.nan)
        if np.isnan(distances).all():
            return np.empty(0)
        index = np.unravel_index(np.nanargmin(distances), distances.shape)
        if distances[index]:
            around = self._distances({axis: axis.values[index] for axis in point})
            reach = np.nanmax(around[tuple(slice(max(at - 1, 0), at + 2) for at in index)])
            if not reach or len(point) > len(index):  # a lone level, or a list of stations
                reach = max(reach, 1.0)
            if distances[index] > reach:
                return np.empty(0)
        return np.array([index], int)

    def _distances(self, point: dict[Variable, float]) -> Array:
        latitude = next((point[v] for v in point if v is self.map_axes.get("latitude")), 0.0)
        squares = []
        for axis, value in point.items():
            apart = axis.values.astype(float) - value
            if self._period(axis):  # -10 is 350, and a degree shrinks towards the poles
                apart = ((apart + 180) % 360 - 180) * np.cos(np.radians(latitude))
            squares.append(apart**2)
        return np.asarray(np.sqrt(sum(squares)))

    def _period(self, axis: Variable) -> float | None:
        return PERIODS["longitude"] if axis is self.map_axes.get("longitude") else None


def _may_be_hectopascals(level: float, pascals: Array) -> bool:
    if np.isclose(level, pascals).any():
        return bool(np.isclose(100 * level, pascals).any())
    return bool(0 < 100 * level <= pascals.max())


def count_of(cells: Cells) -> int:
    return max(map(len, cells.values()), default=1)


def values_at(axis: Variable, cells: Cells) -> Array:
    return np.atleast_1d(axis.values[tuple(cells[dim] for dim in axis.dims)])


def span(axis: Variable) -> str:
    values = axis.values.ravel()
    ends = (f"{np.nanmin(values):g}", f"{np.nanmax(values):g}") if axis.is_numeric else values
    return f"{axis.name} runs from {ends[0]} to {ends[-1]} {axis.unit}".strip()
