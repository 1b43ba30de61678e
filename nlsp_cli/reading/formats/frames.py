"""Cells before they are typed. Every format comes to this, as does a user's DataFrame."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nlsp_cli.core import Array
from nlsp_cli.errors import InputError
from nlsp_cli.reading.table import Column, Table
from nlsp_cli.reading.text.layout import Layout


@dataclass(frozen=True)
class Cells:
    """`table` describes the file, and has a column without values for each column of `frame`."""

    frame: pd.DataFrame
    table: Table
    decimal: str | None = None

    @classmethod
    def of_frame(
        cls, frame: pd.DataFrame, name: str, form: str, units: dict[str, str] | None = None
    ) -> "Cells":
        """An index is kept as columns if it has names or holds times. Lines are rows, from 1."""
        if frame.empty:
            raise InputError(f"{name} is empty: it has no rows or no columns.")
        if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex) and not frame.index.name:
            frame = frame.rename_axis("time" if "time" not in frame else "index")
        if index := [level for level in frame.index.names if level and level not in frame]:
            frame = frame.reset_index(index)
        parts = (label if isinstance(label, tuple) else (label,) for label in frame.columns)
        headings = [" ".join(map(str, label)).strip() for label in parts]
        columns = _columns(headings, [(units or {}).get(heading, "") for heading in headings])
        for place, dtype in enumerate(frame.dtypes):
            if dtype.kind == "b":
                columns[place] = replace(columns[place], boolean=True)
        return cls(frame, Table(name, columns, np.arange(1, len(frame) + 1), layout=form))

    @classmethod
    def laid_out(
        cls, frame: pd.DataFrame, layout: Layout, others: dict[str, Array], name: str, form: str
    ) -> "Cells":
        """From a row for each of the layout's lines, less `others` and any blank margins."""
        lines = np.arange(layout.first, layout.end) + 1
        kept = ~np.isin(lines, np.concatenate(list(others.values())))
        frame, skipped = frame if kept.all() else frame[kept], layout.skipped() | others
        filled = [place for place in frame if layout.names[place] or frame[place].notna().any()]
        if not filled or not len(frame):
            raise InputError(f"{name} has a header but no rows.")
        inside = slice(filled[0], filled[-1] + 1)
        columns = _columns(layout.names[inside], layout.units[inside])
        has_header = layout.header is not None
        table = Table(name, columns, lines[kept], has_header, f"{form}, {layout}", skipped)
        return cls(frame if len(columns) == frame.shape[1] else frame.iloc[:, inside], table)

    def summed(self) -> "Cells":
        """With a checksum of the names and values, where there are no bytes to take one of."""
        digest = hashlib.sha256(repr(list(self.frame.columns)).encode())
        for _, series in self.frame.items():
            hashable = series.astype("str") if series.dtype == object else series
            digest.update(pd.util.hash_pandas_object(hashable, index=False).to_numpy())
        return replace(self, table=replace(self.table, checksum=digest.hexdigest()))

    def renamed(self, names: Sequence[str]) -> "Cells":
        columns = _columns(names, [column.unit for column in self.table.columns])
        return replace(self, table=replace(self.table, columns=columns, has_header=True))


def _columns(headings: Sequence[str], units: Sequence[str]) -> list[Column]:
    counts, columns = Counter(headings), []
    for position, (heading, unit) in enumerate(zip(headings, units), 1):
        name = heading or f"column {position}"
        if heading and counts[heading] > 1:
            name += f" (column {position})"
        columns.append(Column(name, "empty", np.empty(0), unit=unit))
    if any(headings) and (not headings[0] or headings[0].startswith("Unnamed: ")):
        columns[0] = replace(columns[0], aside="row counter")  # as R and pandas write it
    return columns
