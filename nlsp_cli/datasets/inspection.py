"""How a file was read, in full."""

from typing import Any

import numpy as np

from nlsp_cli.datasets.generated import GENERATORS
from nlsp_cli.datasets.options import DataParams
from nlsp_cli.datasets.selection import why_not_predictor
from nlsp_cli.datasets.sources import open_data
from nlsp_cli.datasets.time_columns import find_time
from nlsp_cli.datasets.timeline import Timeline, label
from nlsp_cli.errors import listed
from nlsp_cli.reading.options import Reading
from nlsp_cli.reading.reader import read_table
from nlsp_cli.reading.table import Column


def inspect(data: str, options: Reading) -> dict[str, Any]:
    table = (
        open_data(DataParams.model_validate({"data": data}))
        if data.lower() in GENERATORS
        else read_table(data, options)
    )
    columns = [column.checked() for column in table.columns]
    found = find_time(table, options)
    time = found.timeline.columns if found.timeline else ()
    if found.timeline:
        about_time = f"Time: {listed(time)}, {found.timeline.span()}."
    else:
        about_time = f"No time column. {found.rejection or ''}".strip()
    return {
        "file": table.name,
        "rows": len(table),
        "layout": table.layout,
        "time": about_time,
        "time_columns": list(time),
        "checksum": table.checksum,
        "columns": [
            {"position": position, **_describe(column, column.name in time)}
            for position, column in enumerate(columns, 1)
        ],
    }


def _describe(column: Column, is_time: bool) -> dict[str, Any]:
    values = column.values[column.present]
    low: Any = None
    high: Any = None
    mean = None
    notes = [f"{code} read as missing ({count:,}×)" for code, count in column.missing_codes.items()]
    if column.kind == "number":
        low, high, mean = float(values.min()), float(values.max()), float(values.mean())
        if not is_time and (why := why_not_predictor(column)):
            notes.append(f"{why}, so not a predictor unless asked for")
    elif column.kind == "date":
        moments = Timeline.of_seconds(values, ()).values
        low, high = label(np.min(moments)), label(np.max(moments))
    elif column.kind == "text":
        notes.append(
            f"{len(column.levels):,} different: "
            f"{listed((level[:30] for level in column.levels), 5)}"
        )
    return {
        "name": column.name,
        "kind": column.kind,
        "missing": len(column.values) - len(values),
        "min": low,
        "max": high,
        "mean": mean,
        "note": "; ".join(notes),
    }
