"""The line or two that tells users what was read."""

from collections import Counter
from dataclasses import dataclass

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
