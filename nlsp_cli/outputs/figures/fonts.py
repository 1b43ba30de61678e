"""Fonts for the letters in a figure, since a column can be named in any script."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from matplotlib import font_manager

USUAL = "DejaVu Sans"  # comes with matplotlib, so figures look the same everywhere


def choose(texts: Iterable[str]) -> tuple[list[str], str]:
    """The families that draw these texts, in the order to try, and the letters that none has."""
    letters = "".join(sorted(filter(str.isprintable, set().union(*texts))))
    return _with_fallbacks(_lacking(font_manager.findfont(USUAL), letters))


def _lacking(path: str, letters: str) -> str:
    font = font_manager.get_font(path)
    return "".join(letter for letter in letters if not font.get_char_index(ord(letter)))


@cache
def _with_fallbacks(lacking: str) -> tuple[list[str], str]:
    families = [USUAL]
    # The system is asked, since matplotlib's own list misses fonts installed after its first use.
    for path in sorted(font_manager.findSystemFonts()) if lacking else ():
        with suppress(OSError, RuntimeError):  # a font that matplotlib cannot draw with
            # macOS's LastResort has every letter, each drawn as a box.
            if (rest := _lacking(path, lacking)) != lacking and "LastResort" not in path:
                font_manager.fontManager.addfont(path)
                families.append(font_manager.get_font(path).family_name)
                lacking = rest
    return families, lacking
