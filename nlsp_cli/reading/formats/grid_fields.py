"""A joined grid with no point chosen: each variable as a column that has a map in every row."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd

from nlsp_cli.reading.formats.archives import limit_size
from nlsp_cli.reading.formats.frames import RawTable
from nlsp_cli.reading.formats.grid_points import WHOLE, Conditions, Grid, values_at
from nlsp_cli.reading.formats.grid_series import GridSeries, Spot
from nlsp_cli.reading.table import Column, Maps, Table
from nlsp_cli.reading.values import codes


def read_fields(grid: Grid, conditions: Conditions) -> RawTable | None:
    """The cells that the conditions leave on the map; None if they choose points."""
    latitude, longitude = map(grid.map_axes.get, ("latitude", "longitude"))
    if not latitude or not longitude:
        return None
    wanted, *others = grid.wanted({latitude.name: [WHOLE], longitude.name: [WHOLE], **conditions})
    cells, dims = grid.cells(wanted), sorted({*latitude.dims, *longitude.dims})
    if others or not any(np.ptp(cells[dim]) for dim in dims):
        return None
    # Any other range, such as one of levels, is averaged within each cell of the map.
    parts = list(pd.DataFrame(cells).groupby(dims).indices.values())
    # From the south and from 0°, so that a model can take the same cells from any file.
    north, east = values_at(latitude, cells), values_at(longitude, cells) % 360.0
    parts.sort(key=lambda rows: (north[rows[0]], east[rows[0]]))
    spots = [Spot({dim: at[rows] for dim, at in cells.items()}, {}, False) for rows in parts]
    series = GridSeries(grid, spots)
    on_map = {dim: cells[dim][[rows[0] for rows in parts]] for dim in dims}
    fields = [v for v in series.variables if {*dims} <= {*v.dims} and not v.is_time]
    if not fields:
        return None
    steps = grid.file.sizes[grid.file.along]
    size = len(fields) * len(spots) * steps * np.dtype(float).itemsize
    limit_size(size, f"{grid.file.name}, unless ranges in --where pick a region,")

    numbers = dict.fromkeys((field.name for field in fields), np.arange(steps))
    plain = {variable.name: values for variable, values in series.shared.items()}
    raw = series.cells(pd.DataFrame(plain | numbers), tuple(filter(grid.named, conditions)))
    place = values_at(latitude, on_map), values_at(longitude, on_map), grid.areas(on_map)
    maps = {field.name: Maps(series.at_spots(field).T, *place) for field in fields}
    digest = hashlib.sha256(str(raw.table.checksum).encode())
    for each in maps.values():
        digest.update(each.values.T.data)
    columns = [replace(column, maps=maps.get(column.name)) for column in raw.table.columns]
    return replace(raw, table=replace(raw.table, columns=columns, checksum=digest.hexdigest()))


def decoded_field(column: Column, table: Table) -> Column:
    """With the codes in its maps read as a column's are."""
    assert column.maps
    shape = column.maps.values.shape
    flat = replace(column, values=column.maps.values.astype(float).ravel())
    flat = codes.decoded(flat, replace(table, lines=table.lines.repeat(shape[1])), (), False)
    values = flat.values.reshape(shape)
    counts = np.sum(~np.isnan(values), axis=1)
    numbers = np.where(2 * counts > counts.max(), column.values, np.nan)  # not a map half blank
    return replace(flat, kind="field", values=numbers, maps=replace(column.maps, values=values))
