"""Fonts for the letters in a figure, since a column can be named in any script."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from nlsp_cli.outputs.plots import Figure

USUAL = "DejaVu Sans"  # comes with matplotlib, so figures look the same everywhere


@dataclass(frozen=True)
class Fonts:
    families: list[str]  # each letter is drawn in the first of these that has it
    lacking: str  # the letters that no installed font has


def choose(figures: Iterable[Figure]) -> Fonts:
    letters = {letter for figure in figures for text in _texts(figure) for letter in text}
    unusual = (letter for letter in letters if letter.isprintable() and not letter.isascii())
    usual = font_manager.get_font(font_manager.findfont(USUAL))
    return _with_fallbacks(_lacking(usual, "".join(sorted(unusual))))


def _texts(figure: Figure) -> Iterator[str]:
    for panel in figure.panels:
        yield from (panel.title, figure.axis_text(panel.x), figure.axis_text(panel.y))
        for mark in panel.marks:
            yield from map(figure.label, [getattr(mark, "label", ""), *getattr(mark, "names", ())])


def _lacking(font: FT2Font, letters: str) -> str:
    return "".join(letter for letter in letters if not font.get_char_index(ord(letter)))


@cache
def _with_fallbacks(lacking: str) -> Fonts:
    families = [USUAL]
    # The system is asked, since matplotlib's own list misses fonts installed after its first use.
    for path in sorted(font_manager.findSystemFonts()) if lacking else ():
        try:
            font = FT2Font(path)
            still_lacking = _lacking(font, lacking)
            # macOS's LastResort has every letter, each drawn as a box.
            if still_lacking == lacking or "lastresort" in font.family_name.lower().replace(
                " ", ""
            ):
                continue
            font_manager.fontManager.addfont(path)
        except (OSError, RuntimeError):  # a font that matplotlib cannot draw with
            continue
        families.append(font.family_name)
        lacking = still_lacking
        if not lacking:
            break
    return Fonts(families, lacking)
