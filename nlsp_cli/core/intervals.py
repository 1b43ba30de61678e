"""Intervals from a few estimates, such as those of an ensemble's members."""

from scipy.special import stdtrit


def t_multiplier(level: float, freedom: float) -> float:
    """How many standard deviations a two-sided Student interval reaches to each side."""
    return float(stdtrit(max(freedom, 1), (1 + level) / 2))
