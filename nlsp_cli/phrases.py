"""Pieces of the sentences in which experiments answer."""

from collections.abc import Sized


def rounded(value: float) -> str:
    """Three significant digits."""
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.3g}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def relative(value: float, reference: float) -> str:
    """`12% below`, to be followed by what the reference is."""
    if value == reference or (reference > 0 and round(value / reference, 2) == 1):
        return "level with"  # and not "0% below"
    if value > 3 * reference:
        return f"{rounded(value / reference)} times" if reference > 0 else "above"
    return f"{abs(value / reference - 1):.0%} {'below' if value < reference else 'above'}"


def grid_edge(best: int, grid: Sized, flag: str) -> list[str]:
    """A sentence, if the best value lies at an end of its grid."""
    if len(grid) < 2 or 0 < best < len(grid) - 1:
        return []
    end = "lower" if best == 0 else "upper"
    return [
        f"The best value is at the {end} end of the grid, so a better one may lie beyond it: "
        f"widen {flag}."
    ]
