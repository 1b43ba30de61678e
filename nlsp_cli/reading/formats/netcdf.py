"""The series at some points of a NetCDF file. Only those points are loaded."""

import math
import shlex
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nlsp_cli.core import Array
from nlsp_cli.errors import InputError, listed
from nlsp_cli.reading.formats.archives import limit_cells
from nlsp_cli.reading.formats.frames import RawTable
from nlsp_cli.reading.formats.grid_points import Dataset, axis_named, nearest_points
from nlsp_cli.reading.options import Reading
from nlsp_cli.reading.settled import Settled
from nlsp_cli.reading.table import folded

SIGNATURES = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")
CHUNK_CACHE_BYTES = 1_000_000  # each chunk is read once, so the usual cache would only fill memory
FILLED_TYPES = ("i2", "i4", "f4", "f8")  # any value of a byte may be meant


class NoPointChosen(InputError):
    """`contents` lists the file's dimensions and variables, which `inspect` shows."""

    def __init__(self, message: str, contents: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.contents = contents or {}


def is_netcdf(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(4) in SIGNATURES
    except OSError:
        return False


def read_netcdf(file: Path | bytes, name: str, options: Reading, settled: Settled) -> RawTable:
    """One row for each time, at each point that `--where` picks, and a column for each variable."""
    with _opened(file, name) as whole:
        along = _time_dimension(whole)
        asked = settled.flags.conditions() | options.conditions()
        axes = {key: axis for key in asked if (axis := axis_named(whole, key, along))}
        conditions = {axis: asked[key] for key, axis in axes.items()}
        points = nearest_points(whole, conditions, along, name)
        timed = [
            str(key) for key, variable in points[0].data_vars.items() if along in variable.dims
        ]
        series = [key for key in timed if points[0][key].ndim == 1]
        wider = [key for key in timed if key not in series and not _is_bounds(whole, key)]
        contents = _contents(whole)
        if not series:
            raise _no_point(name, contents, points[0], along, wider)
        limit_cells(len(points) * whole.sizes[along] * len(series), name)
        frames = [_frame(point, along, series, list(conditions)) for point in points]
        restamped = any(_stamped_at_ends(points[0], key) for key in points[0].coords)
        units = {key: str(whole[key].attrs.get("units", "")) for key in series}

    frame = pd.concat(frames, ignore_index=True)
    cells = RawTable.of_frame(frame, name, f"NetCDF, {_outline(contents)}", units)
    columns = [
        replace(c, aside="identifier") if c.name in conditions else c for c in cells.table.columns
    ]
    table = replace(cells.table, columns=columns, chosen=(*conditions, *axes))
    if conditions:
        places = (" ".join(f"{key}={part[key].iloc[0]}" for key in conditions) for part in frames)
        table = table.noting(f"Read at the nearest point: {listed(places, 4)}.")
    if restamped:
        table = table.noting("Each time is the end of its period, so the period's start is used.")
    if wider:
        table = table.noting(f"Not read, as --where leaves them a dimension: {listed(wider)}.")
    return replace(cells, table=table).summed()


@contextmanager
def _opened(file: Path | bytes, name: str) -> Iterator[Dataset]:
    try:
        import netCDF4
        import xarray
    except ImportError:
        raise InputError(f"{name} is NetCDF, which needs: pip install xarray netCDF4") from None
    memory = file if isinstance(file, bytes) else None
    size = len(file) if isinstance(file, bytes) else file.stat().st_size
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            netCDF4.Dataset(name if memory else str(file), memory=memory) as raw,
        ):
            # The library would read the missing end of a classic file as zeros.
            if raw.data_model.startswith("NETCDF3") and size < _classic_size(raw):
                raise OSError("it is cut short")
            for dimension in raw.dimensions.values():  # coordinates are loaded whole
                limit_cells(dimension.size, name)
            for variable in raw.variables.values() if raw.disk_format == "HDF5" else ():
                variable.set_var_chunk_cache(CHUNK_CACHE_BYTES)
            store = xarray.backends.NetCDF4DataStore(raw)
            dataset = xarray.open_dataset(store, decode_cf=False, cache=False)
            along = _time_dimension(dataset)
            for variable in dataset.data_vars.values():
                # What was never written holds its type's default, which xarray takes for a value.
                if along in variable.dims and variable.dtype.str[1:] in FILLED_TYPES:
                    default = variable.dtype.type(netCDF4.default_fillvals[variable.dtype.str[1:]])
                    variable.attrs.setdefault("_FillValue", default)
            dataset = xarray.decode_cf(dataset, decode_times=False, decode_timedelta=False)
            bare = (key for key in dataset.dims if key != along and key not in dataset.variables)
            yield dataset.assign_coords({key: range(dataset.sizes[key]) for key in bare})
    except (OSError, RuntimeError, ValueError, OverflowError) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0][:200]
        raise InputError(f"{name} is damaged, or cannot be read as NetCDF: {reason}.") from None


def _classic_size(raw: Any) -> int:
    """The fewest bytes that a classic file with this header can have."""

    def text(content: Any) -> int:  # its length, then its bytes, padded to a multiple of four
        count = len(content) if isinstance(content, str) else np.asarray(content).nbytes
        return 4 + 4 * math.ceil(count / 4)

    def attributes(holder: Any) -> int:
        return 8 + sum(text(key) + 4 + text(holder.getncattr(key)) for key in holder.ncattrs())

    size = 24 + attributes(raw) + sum(text(key) + 4 for key in raw.dimensions)
    for key, variable in raw.variables.items():
        size += text(key) + 16 + 4 * variable.ndim + attributes(variable)
        size += int(variable.size) * variable.dtype.itemsize
    return size


def _is_time(variable: Any) -> bool:
    return variable.ndim == 1 and " since " in str(variable.attrs.get("units", ""))


def _is_bounds(dataset: Dataset, key: str) -> bool:
    return any(variable.attrs.get("bounds") == key for variable in dataset.variables.values())


def _time_dimension(dataset: Dataset) -> str:
    """The dimension that rows run along: that of the times, or else the longest."""
    timed = [variable.dims[0] for variable in dataset.variables.values() if _is_time(variable)]
    named = [dimension for dimension in dataset.dims if folded(str(dimension)) == "time"]
    return str(max(timed or named or dataset.dims, key=dataset.sizes.__getitem__, default=""))


def _frame(point: Dataset, along: str, series: list[str], chosen: list[str]) -> pd.DataFrame:
    keys = [str(key) for key, coordinate in point.coords.items() if coordinate.dims == (along,)]
    columns = {}
    for key in (*keys, *chosen, *series):
        variable = point[key]
        if _stamped_at_ends(point, key):
            variable = variable.copy(data=point[variable.attrs["bounds"]].to_numpy()[:, 0])
        values = _times(variable) if _is_time(variable) else _valid(variable)
        values = values.astype(str) if values.dtype.kind == "S" else values
        columns[key] = values if values.ndim else values[()]
    return pd.DataFrame(columns)


def _stamped_at_ends(point: Dataset, key: str) -> bool:
    """Whether times end their periods, as where a model dates January's mean 1 February."""
    times = point[key]
    bounds = point.variables.get(times.attrs.get("bounds"))
    if not _is_time(times) or bounds is None or bounds.shape != (times.size, 2):
        return False
    starts, ends = bounds.to_numpy().T
    return bool((times.to_numpy() == ends).all() and (starts < ends).all())


def _valid(variable: Any) -> Array:
    """The values, less those outside the declared range, which xarray leaves in."""
    values, about, packing = variable.to_numpy(), variable.attrs, variable.encoding
    scale, offset = packing.get("scale_factor", 1), packing.get("add_offset", 0)
    if not values.ndim or "_Unsigned" in packing or scale <= 0:
        return np.asarray(values)
    bounds = about.get("valid_range")
    if np.shape(bounds) != (2,):
        bounds = about.get("valid_min"), about.get("valid_max")
    for bound, side in zip(bounds, (-1, 1)):
        # The range is in the stored type. Files that give it otherwise disagree on what it means.
        if isinstance(bound, np.number) and bound.dtype == packing.get("dtype"):
            edge = float(bound) + side / 2 * (bound.dtype.kind != "f")  # clear of rounding
            values = np.where(side * (values - (edge * scale + offset)) > 0, np.nan, values)
    return np.asarray(values)


def _times(variable: Any) -> Array:
    """As ISO text, which can hold a model calendar's 30 February."""
    import cftime

    units, calendar = variable.attrs["units"], variable.attrs.get("calendar", "standard").lower()
    counts = variable.to_numpy().astype(float)
    if units.startswith(("months", "years")):  # which only a calendar of equal months can count
        origin = units.partition(" since ")[2]
        counts = counts * (30 if units.startswith("months") else 360)
        units, calendar = f"days since {origin}", "360_day"
    if units.startswith("nanoseconds"):
        counts, units = counts / 1e9, units.removeprefix("nano")
    known = np.isfinite(counts)
    moments = cftime.num2date(counts[known], units, calendar)
    monthly = calendar == "360_day" and len({(m.year, m.month) for m in moments}) == len(moments)
    times = np.full(len(counts), None)
    times[known] = [m.isoformat()[:7] + "-01" if monthly else m.isoformat()[:19] for m in moments]
    return times


def _contents(dataset: Dataset) -> dict[str, Any]:
    variables = {
        str(key): {"dimensions": list(variable.dims), "unit": str(variable.attrs.get("units", ""))}
        for key, variable in dataset.data_vars.items()
    }
    return {"dimensions": dict(dataset.sizes), "variables": variables}


def _outline(contents: dict[str, Any]) -> str:
    sizes = (f"{key} ({size:,})" for key, size in contents["dimensions"].items())
    return f"dimensions {listed(sizes, 20)}"


def _no_point(
    name: str, contents: dict[str, Any], point: Dataset, along: str, wider: list[str]
) -> InputError:
    if not wider:
        return InputError(f"{name} is damaged, or has no variable that runs along a dimension.")
    fewest = min((point[key] for key in wider), key=lambda variable: variable.ndim)
    spans, flags = [], []
    for dimension in (d for d in fewest.dims if d != along):
        labels = (
            key
            for key, variable in point.variables.items()
            if variable.dims == (dimension,) and variable.dtype.kind in "OSU"
        )
        key = next(labels, dimension)  # a station's name says more than its place in the file
        values = np.char.strip(point[key].to_numpy().astype(str))
        spans.append(f"{key} runs from {values[0]} to {values[-1]}")
        flags.append(f"--where {shlex.quote(f'{key}={values[len(values) // 2]}')}")
    return NoPointChosen(
        f"{name} is a grid of {listed(wider)}, with {_outline(contents)}; {', '.join(spans)}. "
        f"Choose a point, as in {' '.join(flags)}.",
        contents,
    )
