"""The line or two that tells users what was read."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.errors import listed
from nlsp_cli.reading.table import Column, Table


@dataclass(frozen=True)
class Source:
    """What a run read, for the terminal and the provenance."""

    lines: list[str]
    checksum: str | None
    seconds: float
    warnings: list[str]
    data: dict[str, Any] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)


def source_of(
    table: Table,
    lines: list[str],
    *,
    target: str | None,
    predictors: Sequence[str],
    rows_used: int,
    left_out: Mapping[str, str] | None = None,
    group: str | None = None,
    warnings: Sequence[str] = (),
) -> Source:
    data = {
        "target": target,
        "predictors": list(predictors),
        "left_out": dict(left_out or {}),
        "group": group,
        "rows_used": rows_used,
        "rows_dropped": len(table) - rows_used,
    }
    units = {column.name: column.unit for column in table.columns if column.unit}
    return Source(lines, table.checksum, table.seconds, list(warnings), data, units)


def complete_rows(table: Table, columns: list[Column], timed: Array | None) -> tuple[Array, str]:
    """A mask of the rows with a time and every value, and a phrase on those without."""
    gaps = {column.name: ~column.present for column in columns}
    if timed is not None:
        gaps["the time"] = ~timed
    complete = ~np.logical_or.reduce(list(gaps.values()))
    phrase = f"{table.name}: {complete.sum():,} rows used"
    if not complete.all():
        counts = Counter({name: int(gap.sum()) for name, gap in gaps.items()})
        causes = listed((f"{count:,} in {name}" for name, count in (+counts).most_common()), 4)
        phrase += f", {len(table) - complete.sum():,} dropped for missing values ({causes})"
    return complete, phrase + coded_missing(columns)


def coded_missing(columns: list[Column]) -> str:
    found = [
        f"{code} in {column.name} ({count:,}×)"
        for column in columns
        for code, count in column.missing_codes.items()
    ]
    return f"; read as missing: {listed(found, 4)}" if found else ""
