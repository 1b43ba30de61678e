"""Serial correlation: autocorrelations and time scales."""

import numpy as np

from nlsp_cli.core import Array

FEW_LAGS = 64  # tuned for speed: up to here, plain products beat the Fourier transform


def autocorrelation(series: Array, lags: int) -> Array:
    """ρ₀ … ρ_lags, with the usual divisor N. Missing values add nothing. (N,) -> (lags + 1,)."""
    present = ~np.isnan(series)
    centred = np.where(present, series - series[present].mean(), 0.0)
    if lags <= FEW_LAGS:
        covariance = np.correlate(np.r_[centred, np.zeros(lags)], centred)
    else:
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
    correlations = autocorrelation(series, min(len(series) // 4, FEW_LAGS))
    if (correlations > 0).all():  # most memories end sooner
        correlations = autocorrelation(series, len(series) // 4)
    return integral_time_scale(correlations)


def effective_observations(correlations: Array, window: int) -> float:
    """n / (1 + 2 Σ (1 - k/n) ρ_k): the independent values that a mean of n steps is worth."""
    lags = np.arange(1, min(window, len(correlations)))
    return float(window / max(1 + 2 * np.sum((1 - lags / window) * correlations[lags]), 1e-9))
