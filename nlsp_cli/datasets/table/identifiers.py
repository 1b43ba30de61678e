"""Columns whose names say that they identify a subject or a site, or place it on a map."""

import re
from collections.abc import Sequence

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.reading.table import Column, folded

_SUFFIX = r"[ _.-]?(id|no|nr|num|number|code|name|key)"
IDENTIFIER = re.compile(
    r"(subj(ect)?|participant|patient|person|respondent|speaker|individual|animal|specimen|donor|"
    rf"site|plot|transect|station|stn|sta|wmo|wban|usaf|buoy|borehole|catchment)({_SUFFIX})?|"
    r"(.*[ _.-])?[psu]?id|nr"
)
CAMEL_CASE_ID = re.compile(r".*[a-z]I[dD]")
NORTH = re.compile(r"(.*[ _.-])?(lat|latitude|northing)")
EAST = re.compile(r"(.*[ _.-])?(lon|long|lng|longitude|easting)")


def identifiers(columns: Sequence[Column]) -> list[Column]:
    """Those that hold labels under a name such as `subject`, `station` or `…_id`."""
    return [
        column
        for column in columns
        if (IDENTIFIER.fullmatch(folded(column.name)) or CAMEL_CASE_ID.fullmatch(column.name))
        and holds_labels(column)
        and value_count(column) > 1
    ]


def coordinates(columns: Sequence[Column]) -> list[Column]:
    """The first column of latitudes and the first of longitudes, if there are both."""
    numbers = [column for column in columns if column.kind == "number" and not column.fault]
    found = [[c for c in numbers if axis.fullmatch(folded(c.name))] for axis in (NORTH, EAST)]
    return [each[0] for each in found] if all(found) else []


def holds_labels(column: Column) -> bool:
    """Whether it holds texts or whole numbers."""
    if column.fault or column.kind not in ("text", "number"):
        return False
    return not ((column.values[:100] % 1 > 0).any() or (column.values % 1 > 0).any())


def repeats(column: Column) -> bool:
    return bool(value_count(column) < column.present.sum())


def value_count(column: Column) -> int:
    return len(np.unique(column.values[column.present]))


def numbered(values: Array) -> Array:
    """One number for each distinct value, and one of its own for each gap. (N,) -> (N,)."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]
