"""Serial correlation: time scales and block lengths."""

import numpy as np

from nlsp_cli.core import Array


def autocorrelation(series: Array, lags: int) -> Array:
    """ρ₀ … ρ_lags, with the usual divisor N. Missing values add nothing. (N,) -> (lags + 1,)."""
    centred = np.nan_to_num(series - np.nanmean(series))
    length = 1 << (len(series) + lags).bit_length()
    covariance = np.fft.irfft(np.abs(np.fft.rfft(centred, length)) ** 2)[: lags + 1]
    return covariance / covariance[0] if covariance[0] > 0 else np.eye(1, lags + 1)[0]


def lag_one(series: Array) -> float:
    """ρ₁, with the (1 + 3ρ)/N that is lost to fitting the mean put back."""
    measured = autocorrelation(series, 1)[1]
    return float(min(measured + (1 + 3 * measured) / len(series), 1))


def until_zero(correlations: Array) -> Array:
    """ρ₀, ρ₁, … for as long as they stay positive. Estimates past that are mostly noise."""
    return np.asarray(correlations[np.logical_and.accumulate(correlations > 0)])


def integral_time_scale(correlations: Array) -> float:
    """τ = 1 + 2 Σ ρ_k, summed until ρ first reaches zero: the steps between independent values."""
    return float(2 * until_zero(correlations).sum() - 1)


def time_scale(series: Array) -> float:
    """A series' integral time scale, from lags of up to a quarter of its length. (N,)."""
    return integral_time_scale(autocorrelation(series, len(series) // 4))


def effective_observations(correlations: Array, window: int) -> float:
    """n / (1 + 2 Σ (1 - k/n) ρ_k): the independent values that a mean of n steps is worth."""
    lags = np.arange(1, min(window, len(correlations)))
    return float(window / max(1 + 2 * np.sum((1 - lags / window) * correlations[lags]), 1e-9))


def block_length(series: Array) -> float:
    """The circular bootstrap's block, (3N/2 · (G/S)²)^⅓ (Politis and White 2004; Patton 2009).

    G = Σ|k|ρ_k and S = Σρ_k under a flat-top window, twice as wide as the lag from which five
    correlations in a row are insignificant. At most 3√N and N/3.
    """
    rows = len(series)
    run = max(5, int(np.log10(rows)))
    widest = int(np.ceil(np.sqrt(rows))) + run
    correlations = autocorrelation(series, widest)
    quiet = np.abs(correlations[:-1]) < 2 * np.sqrt(np.log10(rows) / rows)
    starts = np.flatnonzero(np.lib.stride_tricks.sliding_window_view(quiet, run).all(axis=1))
    width = min(2 * int(starts[0]), widest) if len(starts) else widest
    lags = np.arange(1, width + 1)
    tapered = 2 * np.minimum(1, 2 * (1 - lags / width)) * correlations[lags]
    ratio = (lags @ tapered) / max(abs(1 + tapered.sum()), 1e-9)
    return float(min(np.cbrt(1.5 * rows * ratio**2), np.ceil(min(3 * np.sqrt(rows), rows / 3))))
