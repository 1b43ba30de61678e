"""A file's bytes, unpacked if it is gzip, bzip2, xz or zip, within the limit on size."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from pathlib import Path

import numpy as np

from nlsp_cli.errors import InputError, suggestion
from nlsp_cli.reading.table import folded

MOST_BYTES = 1_000_000_000  # a limit
ZIP, EMPTY_ZIP = b"PK\x03\x04", b"PK\x05\x06"
TAR, TAR_AT = (b"ustar\0", b"ustar  \0"), 257  # a tar's marks, and where they stand
WORKBOOK_SIGNATURES = (ZIP, b"\xd0\xcf\x11\xe0")
WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
PACKERS = {b"\x1f\x8b": gzip, b"\xfd7zXZ": lzma, **{b"BZh%d1AY" % n: bz2 for n in range(1, 10)}}
# RuntimeError is how zipfile refuses a password or an unknown method.
DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def limit_size(size: int, name: str) -> None:
    if size > MOST_BYTES:
        raise InputError(f"{name} comes to more than the limit of {MOST_BYTES:,} bytes.")


def limit_cells(count: int, name: str) -> None:
    """Refuse more numbers than would fit in that limit."""
    limit_size(count * np.dtype(float).itemsize, f"{name}, unpacked,")


def read_file(path: Path, name: str) -> bytes:
    try:
        limit_size(path.stat().st_size, name)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def unpacked(raw: bytes, name: str, member: str | None) -> tuple[bytes, str]:
    """The content and its name. Of a zip's files, that is `member` or else the largest."""
    packer = next((module for start, module in PACKERS.items() if raw.startswith(start)), None)
    try:
        if packer:
            with packer.open(io.BytesIO(raw)) as stream:
                # Seeking unpacks without keeping anything, so the size is known before it is held.
                limit_size(stream.seek(MOST_BYTES + 1), f"{name}, unpacked,")
                stream.seek(0)
                raw = stream.read()
        elif raw.startswith((ZIP, EMPTY_ZIP)):
            return _from_zip(raw, name, member)
    except DAMAGE:
        raise InputError(f"{name} is damaged: the archive or workbook cannot be opened.") from None
    if raw.startswith(TAR, TAR_AT):
        raise InputError(f"{name} is a tar archive. Unpack it, and give one of its files.")
    return raw, name


def _from_zip(raw: bytes, name: str, member: str | None) -> tuple[bytes, str]:
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        sizes = {
            entry.filename: entry.file_size
            for entry in archive.infolist()
            if not entry.is_dir() and not entry.filename.startswith("__MACOSX")
        }
        if WORKBOOK_PARTS & sizes.keys():
            limit_size(sum(sizes.values()), f"{name}, unpacked,")
            return raw, name
        if not sizes:
            raise InputError(f"{name} is empty: it holds no file.")
        inner = chosen(list(sizes), member, name) if member else max(sizes, key=sizes.__getitem__)
        limit_size(sizes[inner], f"{name}, unpacked,")
        if len(sizes) > 1:
            name += (
                f", {inner}" if member else f", {inner} (the largest of {len(sizes)}; see --sheet)"
            )
        with archive.open(inner) as stream:
            return stream.read(sizes[inner] + 1), name


def chosen(titles: list[str], wanted: str, file: str) -> str:
    """The title that `--sheet` gives, by name or by position from 1."""
    known = {str(position): title for position, title in enumerate(titles, 1)}
    if found := (known | {folded(title): title for title in titles}).get(folded(wanted)):
        return found
    raise InputError(f"--sheet: {file} has no sheet {wanted!r}. {suggestion(wanted, titles)}")
