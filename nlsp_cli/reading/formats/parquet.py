"""The cells of a Parquet file."""

import io
from dataclasses import replace
from typing import Any

from nlsp_cli.errors import InputError, listed
from nlsp_cli.reading.formats.archives import limit_cells, limit_size
from nlsp_cli.reading.formats.frames import RawTable

SIGNATURE = b"PAR1"


def read_parquet(raw: bytes, name: str) -> RawTable:
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise InputError(f"{name} is Parquet, which needs: pip install pyarrow") from None
    try:
        file = ParquetFile(io.BytesIO(raw))
        schema, about = file.schema_arrow, file.metadata
        flat = [field.name for field in schema if not field.type.num_fields]
        nested = [field.name for field in schema if field.type.num_fields]
        stored = sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
        limit_size(stored, f"{name}, unpacked,")
        limit_cells(about.num_rows * len(flat), name)
        # A text is stored once however many rows have it, so it is measured before it is repeated.
        file = ParquetFile(io.BytesIO(raw), read_dictionary=flat, page_checksum_verification=True)
        table = file.read(flat)
        limit_size(sum(map(_text_bytes, table.columns)), f"{name}, unpacked,")
        table, binary = _as_declared(table, schema)
        frame = table.to_pandas(date_as_object=False)
    except (pyarrow.ArrowException, OSError, ValueError):
        raise InputError(f"{name} is damaged: it cannot be opened as Parquet.") from None
    cells = RawTable.of_frame(frame, name, "Parquet")
    if unread := nested + binary:
        note = f"Not read, as they hold lists, records or bytes: {listed(unread)}."
        cells = replace(cells, table=cells.table.noting(note))
    return cells


def _text_bytes(column: Any) -> int:
    """What a column of texts comes to when each row has its own copy."""
    from pyarrow import compute, types

    if not types.is_dictionary(column.type):
        return 0
    lengths = (compute.binary_length(part.dictionary).take(part.indices) for part in column.chunks)
    return sum(compute.sum(each).as_py() or 0 for each in lengths)


def _as_declared(table: Any, schema: Any) -> tuple[Any, list[str]]:
    """With texts as the file declares them. Bytes are UTF-8 text, or else named and left out."""
    import pyarrow

    binary = []
    for field in filter(lambda each: pyarrow.types.is_dictionary(each.type), table.schema):
        declared = schema.field(field.name).type
        if pyarrow.types.is_dictionary(declared):  # categories
            continue
        try:
            texts = table[field.name].cast(pyarrow.large_string())
            table = table.set_column(table.schema.get_field_index(field.name), field.name, texts)
        except pyarrow.ArrowInvalid:
            binary.append(field.name)
    return table.drop_columns(binary), binary
