"""The cells of a Parquet file."""

import io

from nlsp_cli.errors import InputError
from nlsp_cli.reading.archives import limit_size
from nlsp_cli.reading.frames import Cells

SIGNATURE = b"PAR1"
BYTES_A_CELL = 8


def read_parquet(raw: bytes, name: str) -> Cells:
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise InputError(f"{name} is Parquet, which needs: pip install 'nlsp[parquet]'") from None
    try:
        file = ParquetFile(io.BytesIO(raw))
        about = file.metadata
        stored = sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
        held = about.num_rows * about.num_columns * BYTES_A_CELL
        limit_size(max(stored, held), f"{name}, unpacked,")
        frame = file.read().to_pandas(date_as_object=False)
    except (pyarrow.ArrowException, OSError, ValueError):
        raise InputError(f"{name} is damaged: it cannot be opened as Parquet.") from None
    return Cells.of_frame(frame, name, "Parquet")
