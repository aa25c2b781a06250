"""Summaries of a spectrogram that keep the detail which mel bands remove.

A curve is a function of frequency in natural logarithms of power, with zero mean so that gain has no effect.
"""

from functools import cache
from itertools import pairwise

import numpy as np
from scipy.fft import dct, idct

from forensic_core.arrays import Array, compute_means, smooth_rows
from forensic_core.features.spectrogram import Spectrogram

_MAX_DEVIATION = 1.2  # from the spectral envelope: 5 dB
_QUEFRENCY_SMOOTHING = 11  # cepstral coefficients over which a frame's variance is estimated
_VARIANCE_FLOOR = 0.07
_MODULATION_BAND_COUNT = 16
_MODULATION_LAGS = np.array([1, 3, 6])  # frames
_MODULATION_QUANTILES = np.array([0.03, 0.2, 0.8, 0.97])


def compute_envelope(spectrogram: Spectrogram, width: float) -> Array:
    """Return (T, B): the log power, averaged over `width` Hz."""
    return smooth_rows(spectrogram.log_power, round(width / spectrogram.bin_width) | 1)


def compute_inverse_envelope(spectrogram: Spectrogram, width: float) -> Array:
    """Return (T, B): the reciprocal of the power's geometric mean over `width` Hz."""
    exponents = -compute_envelope(spectrogram, width)
    return np.asarray(np.exp(exponents, out=exponents))


def compute_quantile_spectrum(spectrogram: Spectrogram) -> Array:
    """Return (3, B): each bin's mean over its lowest 15%, next 35% and highest 50% of values during speech."""
    ordered = spectrogram.log_power[spectrogram.is_speech].T.copy()
    ordered.sort()
    edges = [int(quantile * ordered.shape[1]) for quantile in (0, 0.15, 0.5, 1)]
    return remove_mean(np.array([compute_means(ordered[:, low : max(high, low + 1)]) for low, high in pairwise(edges)]))


def compute_fine_structure(spectrogram: Spectrogram, masks: Array, *, width: float, decimation: int = 1) -> Array:
    """Return (M, B / `decimation`): the peaks and notches narrower than `width` Hz in the frames of `masks` (M, T).

    Resonances and reflections add them to every frame. The voice's harmonics are far stronger, so deviations from the
    envelope are clipped, and each frame is weighted by its inverse variance at each quefrency.
    """
    deviations = spectrogram.log_power - compute_envelope(spectrogram, width)
    cepstra = dct(deviations.clip(-_MAX_DEVIATION, _MAX_DEVIATION, out=deviations), norm="ortho", overwrite_x=True)
    cepstra = cepstra[:, : cepstra.shape[1] // decimation]
    weights = 1 / (smooth_rows(np.square(cepstra), _QUEFRENCY_SMOOTHING) + np.float32(_VARIANCE_FLOOR))
    masks = masks.astype(np.float32)
    return remove_mean(idct(masks @ (cepstra * weights) / (masks @ weights), norm="ortho"))


def compute_noise_spectrum(spectrogram: Spectrogram) -> Array:
    """Return (1, B): the spectrum of the eighth of the frames with the lowest level."""
    order = np.argsort(spectrogram.levels, kind="stable")
    return remove_mean(np.log(spectrogram.power[order[: max(2, len(order) // 8)]].mean(axis=0, keepdims=True)))


def compute_stationary_spectrum(spectrogram: Spectrogram, width: float) -> Array:
    """Return (1, B): the spectrum in which each range of `width` Hz is taken mostly from its frames of lowest level."""
    return average_power(spectrogram.power, compute_inverse_envelope(spectrogram, width))


def average_power(power: Array, weights: Array) -> Array:
    """Return (1, B): the curve of the weighted mean of `power` (T, B).

    With the inverse envelope as `weights`, the smooth shape is that of the noise floor, and every frame contributes
    equally to the detail.
    """
    return remove_mean(np.log(_average_frames(power, weights)))


def average_curves(log_power: Array, weights: Array) -> Array:
    """Return (1, B): the curve of the weighted mean of `log_power` (T, B)."""
    return remove_mean(_average_frames(log_power, weights))


def compute_energy_modulation(spectrogram: Spectrogram) -> Array:
    """Return (12, 16): quantiles of the change in level of 16 mel bands, over 3 lags, during speech.

    Reverberation, noise gates and gain control change these quantiles, and a fixed filter does not.
    """
    levels = compute_mel_levels(spectrogram, _MODULATION_BAND_COUNT)
    frames = np.flatnonzero(spectrogram.is_speech)
    changes = np.sort(levels[frames] - levels[frames - _MODULATION_LAGS[:, None]], axis=1)
    quantiles: Array = changes[:, (_MODULATION_QUANTILES * len(frames)).astype(int)]
    return quantiles.reshape(-1, _MODULATION_BAND_COUNT)


def compute_mel_levels(spectrogram: Spectrogram, band_count: int) -> Array:
    """Return (T, `band_count`): the log energy in triangular mel bands that span the spectrogram's bins."""
    levels: Array = np.log(
        spectrogram.power @ _get_band_limited_filters(spectrogram.bins, spectrogram.bin_width, band_count)
    )
    return levels


def remove_mean(curves: Array) -> Array:
    """Subtract from each curve its mean over frequency."""
    centered: Array = curves - compute_means(curves)[..., None]
    return centered


@cache
def _get_band_limited_filters(bins: range, bin_width: float, band_count: int) -> Array:
    """Return (len(`bins`), `band_count`) filters of unit sum, evenly spaced on Slaney's mel scale."""
    frequencies = np.array(bins) * bin_width
    mels = np.minimum(frequencies, 1000) * 3 / 200 + 27 * np.log(np.maximum(frequencies, 1000) / 1000) / np.log(6.4)
    corners = np.interp(np.linspace(mels[0], mels[-1], band_count + 2), mels, frequencies)
    filters = np.array([np.interp(frequencies, corners[band : band + 3], [0, 1, 0]) for band in range(band_count)])
    normalized: Array = (filters.T / filters.sum(axis=1)).astype(np.float32)
    return normalized


def _average_frames(values: Array, weights: Array) -> Array:
    means: Array = np.einsum("tb,tb->b", values, weights) / weights.sum(axis=0)
    return means[None]
