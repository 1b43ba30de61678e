"""Which points of a NetCDF grid, or which of its stations, `--where` picks."""

import itertools
import math
import re
from typing import Any

import numpy as np
import pandas as pd

from nlsp_cli.core import Array
from nlsp_cli.errors import InputError, listed
from nlsp_cli.reading.table import folded

MOST_POINTS = 10_000  # a limit
SYNONYMS = {"lat": "latitude", "lon": "longitude", "long": "longitude"}
# Station 261 is no nearer to station 260 than any other is.
IDENTIFIER = re.compile(r".*(station|site|member|realization|ensemble).*|(.*_)?(id|number)")
Dataset = Any  # xarray's, which is imported only when a file needs it


def axis_named(dataset: Dataset, key: str, along: str) -> str | None:
    """The variable that a condition names, unless it runs along the rows."""
    names = [
        str(name) for name, variable in dataset.variables.items() if along not in variable.dims
    ]
    for same in (folded, _full_name):
        if found := [name for name in names if same(name) == same(key)]:
            return found[0]
    return None


def _full_name(key: str) -> str:
    return SYNONYMS.get(folded(key), folded(key))


def nearest_points(
    dataset: Dataset, conditions: dict[str, list[str]], along: str, name: str
) -> list[Dataset]:
    """The nearest point to each combination of the values, each once, and not yet loaded."""
    if math.prod(map(len, conditions.values())) > MOST_POINTS:
        raise InputError(f"--where picks more than the limit of {MOST_POINTS:,} points.")
    wanted = (dict(zip(conditions, values)) for values in itertools.product(*conditions.values()))
    places = dict.fromkeys(tuple(_nearest(dataset, each, name).items()) for each in wanted)
    points = (dataset.isel(dict(place)) for place in places)
    return [p.squeeze([d for d, n in p.sizes.items() if n == 1 and d != along]) for p in points]


def _nearest(dataset: Dataset, point: dict[str, str], name: str) -> dict[str, int]:
    """Indices of the nearest point. Coordinates on the same dimensions are judged together."""
    apart = {key: _offsets(dataset[key].to_numpy(), key, point[key], name) for key in point}
    latitude = next((float(point[key]) for key in point if _full_name(key) == "latitude"), 0.0)
    distances: dict[tuple[str, ...], Array] = {}
    for key, offsets in apart.items():
        length = math.cos(math.radians(latitude)) if _is_longitude(key) else 1.0  # of a degree
        dimensions = dataset[key].dims
        distances[dimensions] = distances.get(dimensions, 0) + (length * offsets) ** 2
    if any(np.isinf(np.nanmin(squares)) for squares in distances.values()):
        wanted = " and ".join(f"{key}={value}" for key, value in point.items())
        raise InputError(f"--where: no point of {name} has {wanted}.")
    return {
        dimension: int(index)
        for dimensions, squares in distances.items()
        for dimension, index in zip(
            dimensions, np.unravel_index(np.nanargmin(squares), squares.shape)
        )
    }


def _is_longitude(key: str) -> bool:
    return "lon" in key.lower()


def _offsets(values: Array, key: str, wanted: str, name: str) -> Array:
    """How far each value is from the wanted one; infinitely far, for another name or identifier."""
    number, numeric = pd.to_numeric(wanted, errors="coerce"), values.dtype.kind in "iuf"
    if not numeric or (IDENTIFIER.fullmatch(folded(key)) and (values % 1 == 0).all()):
        labels = np.char.strip(values.astype(str))
        if (same := values == number if numeric else np.char.lower(labels) == wanted.lower()).any():
            return np.where(same, 0.0, np.inf)
        raise InputError(f"--where: {name} has no {key} {wanted!r}. It has {listed(labels.flat)}.")
    apart, levels = values.astype(float) - number, np.unique(values[np.isfinite(values)])
    steps = np.diff(levels)
    if _is_longitude(key):  # -10 is 350, and the widest step round the circle is off the grid
        apart, levels = (apart + 180) % 360 - 180, np.unique(levels % 360)
        steps = np.sort(np.diff(levels, append=levels[:1] + 360))[:-1]
    # Beyond the widest step of the grid, a point is off it. A lone level must be about right.
    if not np.fmin.reduce(np.abs(apart), axis=None) <= (steps.max(initial=0) or 1.0):
        span = f"{np.nanmin(values):g} to {np.nanmax(values):g}"
        raise InputError(f"--where {key}={wanted}: in {name}, {key} runs from {span}.")
    return np.asarray(apart)
