"""Grids and lists as users type them: `0,0.1,1`, `log:1e-3:1e3:25`, `lin:0:1:11`, `5:14`."""

import csv
import math
from collections.abc import Iterable

MOST_POINTS = 10_000  # a limit
FORMS = "0,0.1,1 or log:LO:HI:COUNT or lin:LO:HI:COUNT or 5:14"


def split_list(value: object) -> object:
    """Text with commas as a list, and a lone value as a list of one. Quotes protect a comma."""
    if isinstance(value, str):
        cells = next(
            csv.reader([value.replace("\n", " ").replace("\r", " ")], skipinitialspace=True), []
        )
        return [cell.strip() for cell in cells if cell.strip()]
    return list(value) if isinstance(value, Iterable) and not isinstance(value, dict) else [value]


def expand(value: object) -> list[object]:
    """Every point of a grid. Parts that are not ranges pass through, for pydantic to convert."""
    points: list[object] = []
    parts = split_list(value)
    assert isinstance(parts, list)
    for part in parts:
        points += _range(part) if isinstance(part, str) and ":" in part else [part]
        if len(points) > MOST_POINTS:
            raise ValueError(f"a grid is limited to {MOST_POINTS:,} points")
    return points


def _range(text: str) -> list[float]:
    kind, *rest = (piece.strip() for piece in text.lower().split(":"))
    try:
        if kind in ("log", "lin"):
            low, high, count = map(float, rest)
        else:
            (high,) = map(int, rest)
            low, count = int(kind), high - int(kind) + 1
    except ValueError:
        raise ValueError(f"{text!r} is not a grid; write {FORMS}") from None
    if not (abs(low) < 1e300 and abs(high) < 1e300):
        raise ValueError(f"the ends of {text!r} must be finite")
    if not 1 <= count <= MOST_POINTS or count != int(count):
        raise ValueError(f"{text!r} must run upwards over 1 to {MOST_POINTS:,} points (the limit)")
    if kind not in ("log", "lin"):
        return list(range(int(low), int(high) + 1))
    if kind == "log" and min(low, high) <= 0:
        raise ValueError(f"the ends of the logarithmic grid {text!r} must be above 0")
    ends = (math.log10(low), math.log10(high)) if kind == "log" else (low, high)
    even = [ends[0] + (ends[1] - ends[0]) * i / max(count - 1, 1) for i in range(int(count))]
    # Twelve digits turn 0.30000000000000004 back into what was meant.
    return [float(f"{10**point if kind == 'log' else point:.12g}") for point in even]
