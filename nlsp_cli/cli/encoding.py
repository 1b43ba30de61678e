"""Printing to a stream that lacks some letters, as a pipe on Windows lacks α and −."""

import codecs
import io
import sys
import unicodedata

PLAIN = {
    "−": "-",
    "–": "-",
    "•": "*",
    "×": "x",
    "±": "+/-",
    "≤": "<=",
    "≥": ">=",
    "≈": "~",
    "→": "->",
    "√": "sqrt",
    "²": "^2",
    "…": "...",
    "α": "alpha",
    "β": "beta",
    "γ": "gamma",
    "σ": "sigma",
}


def spell_out_unencodable() -> None:
    """Make standard output and error write such letters in ASCII, where they would raise."""
    codecs.register_error("nlsp.spell_out", _spelled)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="nlsp.spell_out")


def _spelled(error: UnicodeError) -> tuple[bytes, int]:
    assert isinstance(error, UnicodeEncodeError)
    letter = error.object[error.start]
    # A surrogate stands for a byte of a file's name, and goes out as that byte.
    way = "surrogateescape" if unicodedata.category(letter) == "Cs" else "backslashreplace"
    return PLAIN.get(letter, letter).encode("ascii", way), error.start + 1
