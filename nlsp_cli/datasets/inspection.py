"""How a file was read, in full."""

from typing import Any

import numpy as np

from nlsp_cli.datasets.options import DataParams
from nlsp_cli.datasets.readout import changes, skipped_lines
from nlsp_cli.datasets.selection import why_not_predictor
from nlsp_cli.datasets.sources import open_data
from nlsp_cli.datasets.time.columns import find_time
from nlsp_cli.datasets.time.laying import FoundTime
from nlsp_cli.datasets.time.timeline import Timeline, label
from nlsp_cli.errors import InputError, listed
from nlsp_cli.reading.formats.grid_series import NoPointChosen
from nlsp_cli.reading.options import Reading
from nlsp_cli.reading.table import Column


def inspect(data: str, options: Reading) -> dict[str, Any]:
    """Every line and column of a file. A fault in a column is shown, and stops nothing."""
    try:
        table = open_data(DataParams.model_validate({"data": data, **dict(options)}))
    except NoPointChosen as grid:
        return {"file": data, "notes": [grid.with_flags], **grid.contents}
    try:
        found = find_time(table, table.options)
    except InputError as error:
        if options.time:
            raise
        found = FoundTime(table, rejection=error.with_flags)
    timeline, time = found.timeline, found.timeline.columns
    about_time = [f"Time: {listed(time)}, {timeline.span()}." if timeline else "No time column."]
    if timeline.padding:
        about_time.append(f"Skipped, as dates that do not exist: {timeline.padding:,}.")
    question = found.rejection or found.doubt or found.repeat or found.uneven
    return {
        "file": table.name,
        "rows": len(table),
        "layout": table.layout,
        "time": " ".join(filter(None, [*about_time, *found.notes, *found.series_notes, question])),
        "time_columns": list(time),
        "checksum": table.checksum,
        "columns": [
            {"position": position, **_describe(column, column.name in time)}
            for position, column in enumerate(table.columns, 1)
        ],
        "notes": list(table.notes),
        "skipped_lines": skipped_lines(table),
    }


def _describe(column: Column, is_time: bool) -> dict[str, Any]:
    values = column.values[np.isfinite(column.values)]
    low: Any = None
    high: Any = None
    mean = None
    notes = [column.meaning, *changes(column), column.fault, column.warning]
    if column.kind == "text":
        levels = listed((level[:30] for level in column.levels), 5)
        notes.append(f"{len(column.levels):,} different: {levels}")
    elif column.maps:
        notes.append(f"a field of {len(column.maps.areas):,} cells, whose modes are predictors")
    elif column.kind == "number" and len(values):
        low, high, mean = float(values.min()), float(values.max()), float(values.mean())
        if not is_time and (why := why_not_predictor(column)):
            notes.append(f"{why}, so not a predictor unless asked for")
    elif len(values):
        moments = Timeline.of(column, ()).values
        low, high = label(np.nanmin(moments)), label(np.nanmax(moments))
    return {
        "name": column.name,
        "kind": column.kind,
        "missing": len(column.values) - len(values),
        "min": low,
        "max": high,
        "mean": mean,
        "note": "; ".join(filter(None, notes)),
        "unit": column.unit,
    }
