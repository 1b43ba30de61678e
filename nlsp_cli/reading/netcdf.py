"""The series at some points of a NetCDF file. Only those points are loaded."""

import itertools
import math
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
from nlsp_cli.reading.archives import limit_size
from nlsp_cli.reading.frames import Cells
from nlsp_cli.reading.options import Reading
from nlsp_cli.reading.settled import Settled
from nlsp_cli.reading.table import folded

SIGNATURES = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")
CHUNK_CACHE_BYTES = 1_000_000  # each chunk is read once, so the usual cache would only fill memory
MOST_POINTS = 10_000
Dataset = Any  # xarray's, which is imported only when a file needs it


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


def read_netcdf(file: Path | bytes, name: str, options: Reading, settled: Settled) -> Cells:
    """One row for each time, at each point that `--where` picks, and a column for each variable."""
    with _opened(file, name) as whole:
        axes = {folded(str(axis)): str(axis) for axis in whole.variables}
        along = _time_dimension(whole)
        conditions = {
            axes[folded(key)]: values
            for key, values in (settled.flags.conditions() | options.conditions()).items()
            if folded(key) in axes and along not in whole[axes[folded(key)]].dims
        }
        if math.prod(map(len, conditions.values())) > MOST_POINTS:
            raise InputError(f"--where picks more than the limit of {MOST_POINTS:,} points.")
        points = [
            whole.isel(_nearest(whole, dict(zip(conditions, values)), name))
            for values in itertools.product(*conditions.values())
        ]
        points = [
            point.squeeze([d for d, n in point.sizes.items() if n == 1 and d != along])
            for point in points
        ]
        timed = [
            str(key) for key, variable in points[0].data_vars.items() if along in variable.dims
        ]
        series = [key for key in timed if points[0][key].ndim == 1]
        wider = [key for key in timed if key not in series and not _is_bounds(whole, key)]
        contents = _contents(whole)
        if not series:
            raise _no_point(name, contents, points[0], along, wider)
        limit_size(8 * len(points) * whole.sizes[along] * len(series), f"{name}, unpacked,")
        frames = [_frame(point, along, series, list(conditions)) for point in points]
        units = {key: str(whole[key].attrs.get("units", "")) for key in series}

    frame = pd.concat(frames, ignore_index=True)
    cells = Cells.of_frame(frame, name, f"NetCDF, {_outline(contents)}", units)
    columns = [
        replace(c, aside="identifier") if c.name in conditions else c for c in cells.table.columns
    ]
    table = replace(cells.table, columns=columns, chosen=tuple(conditions))
    if conditions:
        places = (" ".join(f"{key}={part[key].iloc[0]}" for key in conditions) for part in frames)
        table = table.noting(f"Read at the nearest point: {listed(places, 4)}.")
    if wider:
        table = table.noting(f"Not read, as --where leaves them a dimension: {listed(wider)}.")
    return replace(cells, table=table).summed()


@contextmanager
def _opened(file: Path | bytes, name: str) -> Iterator[Dataset]:
    try:
        import netCDF4
        import xarray
    except ImportError:
        raise InputError(f"{name} is NetCDF, which needs: pip install 'nlsp[netcdf]'") from None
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
                limit_size(8 * dimension.size, f"{name}, unpacked,")
            for variable in raw.variables.values() if raw.disk_format == "HDF5" else ():
                variable.set_var_chunk_cache(CHUNK_CACHE_BYTES)
            store = xarray.backends.NetCDF4DataStore(raw)
            dataset = xarray.open_dataset(store, decode_times=False, cache=False)
            along = _time_dimension(dataset)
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


def _nearest(dataset: Dataset, point: dict[str, str], name: str) -> dict[str, int]:
    """Indices of the nearest point. Coordinates on the same dimensions are judged together."""
    distances: dict[tuple[str, ...], Array] = {}
    for key, wanted in point.items():
        coordinate = dataset[key]
        squares = _distances(coordinate.to_numpy(), key, wanted, name) ** 2
        distances[coordinate.dims] = distances.get(coordinate.dims, 0) + squares
    return {
        dimension: int(index)
        for dimensions, squares in distances.items()
        for dimension, index in zip(
            dimensions, np.unravel_index(np.nanargmin(squares), squares.shape)
        )
    }


def _distances(values: Array, key: str, wanted: str, name: str) -> Array:
    if values.dtype.kind not in "iuf":
        labels = np.char.strip(values.astype(str))
        if (same := np.char.lower(labels) == wanted.lower()).any():
            return np.where(same, 0.0, np.inf)
        raise InputError(f"--where: {name} has no {key} {wanted!r}. It has {listed(labels.flat)}.")
    apart = values.astype(float) - pd.to_numeric(wanted, errors="coerce")
    if "lon" in key.lower():  # -10 is 350
        apart = (apart + 180) % 360 - 180
    # Beyond the widest step of the grid, a point is off it. A lone level must be about right.
    reach = np.diff(np.unique(values)).max(initial=0) or 1.0
    if not np.fmin.reduce(np.abs(apart), axis=None) <= reach:
        span = f"{np.nanmin(values):g} to {np.nanmax(values):g}"
        raise InputError(f"--where {key}={wanted}: in {name}, {key} runs from {span}.")
    return np.asarray(apart)


def _frame(point: Dataset, along: str, series: list[str], chosen: list[str]) -> pd.DataFrame:
    keys = [str(key) for key, coordinate in point.coords.items() if coordinate.dims == (along,)]
    columns = {}
    for key in (*keys, *chosen, *series):
        variable = point[key]
        values = _times(variable) if _is_time(variable) else variable.to_numpy()
        values = values.astype(str) if values.dtype.kind == "S" else values
        columns[key] = values if values.ndim else values[()]
    return pd.DataFrame(columns)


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
        values = point[dimension].to_numpy()
        spans.append(f"{dimension} runs from {values[0]} to {values[-1]}")
        flags.append(f"--where {dimension}={values[len(values) // 2]}")
    return NoPointChosen(
        f"{name} is a grid of {listed(wider)}, with {_outline(contents)}; {', '.join(spans)}. "
        f"Choose a point, as in {' '.join(flags)}.",
        contents,
    )
