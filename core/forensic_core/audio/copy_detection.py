"""Testing whether two aligned excerpts are copies of one recording.

Between copies the transfer function is a gain and a delay, plus a codec's noise. Between simultaneous recordings it
also holds the difference of two microphones and positions, so its magnitude and phase vary with frequency.
"""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from scipy.fft import irfft, rfft

from forensic_core.arrays import Array, l2_normalize
from forensic_core.audio.codecs import get_codec_family
from forensic_core.audio.fingerprint import HOP_LENGTH, LEVEL_STEP, SAMPLE_RATE
from forensic_core.audio.info import AudioInfo


class Tolerance(NamedTuple):
    """The largest deviations from a flat response that a copy can have, over frequency bands."""

    magnitude: float  # standard deviation in dB
    magnitude_ratio: float  # relative to the deviation that the response does not explain
    phase: float  # RMS in radians
    phase_ratio: float  # relative to the amplitude that the response does not explain


class LevelResult(Enum):
    """The outcome of `compare_levels`."""

    DIFFERENT = auto()
    AMBIGUOUS = auto()  # `is_waveform_copy` decides
    COPY = auto()


WAVEFORM_TOLERANCE = Tolerance(magnitude=0.8, magnitude_ratio=0.8, phase=0.115, phase_ratio=0.28)
SPEECH_CODEC_TOLERANCE = Tolerance(magnitude=2.0, magnitude_ratio=1.6, phase=0.25, phase_ratio=1.0)

_SPEECH_CODEC_FAMILIES = ("amr-nb", "amr-wb", "evrc", "g723.1", "g729", "gsm", "qcelp", "ra_144", "speex", "wma-voice")
_MIN_WAVEFORM_BIT_RATE = 10_000  # per channel; below it, any codec distorts the response as a speech codec does
_POWERS = 10 ** (np.arange(256, dtype=np.float32) * np.float32(LEVEL_STEP / 10))
_DB_PER_NEPER = 10 / math.log(10)
_MAX_RESIDUAL_DB = 3.5
_MAX_EXACT_MAGNITUDE_DB = 0.1
_MAX_EXACT_RESIDUAL_DB = 0.5
_MIN_PHASE_TOLERANCE = 0.01
_MIN_RIPPLE_TOLERANCE_DB = 0.1
_MAX_RIPPLE_RATIO = 4.3  # dB per unit of incoherent amplitude
_MIN_COHERENCE = 0.55
_LOW_FREQUENCY = 500  # Hz; above the phase shift of a codec's high-pass filter
_BAND_WIDTH = 125  # Hz
_BAND_COUNT = 20
_SUBBAND_COUNT = 16
_MAX_DELAY = 5 * HOP_LENGTH // 2  # samples
_DELAY_OVERSAMPLING = 4


def get_tolerance(*infos: AudioInfo) -> Tolerance:
    """Return the tolerance for comparing files. Speech codecs filter the signal, so they need a wider one."""
    for info in infos:
        family = get_codec_family(info.codec)
        if family in _SPEECH_CODEC_FAMILIES or (family and info.bit_rate < _MIN_WAVEFORM_BIT_RATE * len(info.channels)):
            return SPEECH_CODEC_TOLERANCE
    return WAVEFORM_TOLERANCE


def compare_levels(first: Array, second: Array, tolerance: Tolerance) -> LevelResult:
    """Compare two (frames, bands) slices of `Fingerprint.levels`."""
    powers = _POWERS.take(np.array([first.T, second.T]))  # (2, bands, frames), since NumPy is slow along a short axis
    powers = powers[..., :-1] + powers[..., 1:]
    powers = powers[..., :-2] + powers[..., 2:]  # four frames, which reduces the effect of an offset within a hop
    weights = np.sqrt(np.sqrt(powers[0] * powers[1]))
    weights /= weights.sum(axis=1, keepdims=True)
    differences = _DB_PER_NEPER * np.log(powers[1] / powers[0])
    gains = np.vecdot(weights, differences)
    deviations = gains - gains.sum() / len(gains)
    magnitude = math.sqrt(deviations @ deviations / len(gains))
    if magnitude > tolerance.magnitude:
        return LevelResult.DIFFERENT
    first_db = _DB_PER_NEPER * np.log(powers[0])
    slopes = np.gradient(2 * first_db + differences, axis=1)  # the remaining offset adds a multiple of these
    differences -= gains[:, None]
    weighted_slopes = weights * slopes
    differences -= slopes * (np.vdot(weighted_slopes, differences) / (np.vdot(weighted_slopes, slopes) + 1e-9))
    residual = np.sqrt(np.vecdot(weights, np.square(differences))).sum() / len(gains)
    is_exact = magnitude <= _MAX_EXACT_MAGNITUDE_DB and residual <= _MAX_EXACT_RESIDUAL_DB
    if is_exact and residual <= first_db.std(axis=1).min() / 4:
        return LevelResult.COPY
    if residual > _MAX_RESIDUAL_DB or magnitude > max(_MAX_EXACT_MAGNITUDE_DB, tolerance.magnitude_ratio * residual):
        return LevelResult.DIFFERENT
    return LevelResult.AMBIGUOUS


def is_waveform_copy(first: Array, second: Array, tolerance: Tolerance) -> bool:
    """Return whether two excerpts at `SAMPLE_RATE` differ only by a gain, a delay and uncorrelated noise."""
    fft_length = 2 ** max(10, (max(len(first), len(second)) + _MAX_DELAY).bit_length())
    band_size = _BAND_WIDTH * fft_length // SAMPLE_RATE
    bins = _LOW_FREQUENCY * fft_length // SAMPLE_RATE + np.arange(_BAND_COUNT * band_size).reshape(_BAND_COUNT, -1)
    spectra = l2_normalize(rfft([first, second], fft_length)[:, bins])
    coherences = _compute_aligned_coherences(spectra[0].conj() * spectra[1], bins, fft_length)
    powers = np.minimum(np.square(np.abs(coherences)), 1)
    if np.sqrt(powers).mean() < _MIN_COHERENCE:
        return False
    weights = powers / (1.02 - powers)  # inversely proportional to the variance of a phase estimate
    phase = math.sqrt(np.average(np.square(np.angle(coherences)), weights=weights))
    noise = math.sqrt(1 - np.average(powers, weights=weights))
    is_phase_flat = phase <= min(tolerance.phase, _MIN_PHASE_TOLERANCE + tolerance.phase_ratio * noise)
    return is_phase_flat and _measure_ripple(spectra) <= _MIN_RIPPLE_TOLERANCE_DB + _MAX_RIPPLE_RATIO * math.sqrt(
        1 - np.median(powers)
    )


def _measure_ripple(spectra: Array) -> float:
    """Return the deviation in dB of the magnitude response within a band, for (2, bands, bins) `spectra`.

    Reverberation is as incoherent as codec noise, but it causes ripple that does not average out over time.
    """
    powers = np.square(np.abs(spectra)).reshape(2, _BAND_COUNT, _SUBBAND_COUNT, -1).sum(axis=-1) + 1e-12
    return float(np.median(10 * np.log10(powers[0] / powers[1]).std(axis=1)))


def _compute_aligned_coherences(cross_spectrum: Array, bins: Array, fft_length: int) -> Array:
    """Return the complex coherence of each band, after removing the delay and polarity that maximize their sum."""
    spectrum = np.zeros(bins.max() + 1, np.complex64)
    spectrum[bins] = cross_spectrum
    lags = np.arange(-_MAX_DELAY * _DELAY_OVERSAMPLING, _MAX_DELAY * _DELAY_OVERSAMPLING + 1)
    correlations = irfft(spectrum, _DELAY_OVERSAMPLING * fft_length)[lags]
    peak = 1 + int(np.abs(correlations[1:-1]).argmax())
    before, center, after = correlations[peak - 1 : peak + 2].tolist()
    fraction = (before - after) / (2 * (before - 2 * center + after) or 1)
    delay = (lags[peak] + fraction) / _DELAY_OVERSAMPLING
    angles = (bins * (2 * np.pi * delay / fft_length)).astype(np.float32)
    return np.asarray(np.sign(center) * (cross_spectrum * (np.cos(angles) + 1j * np.sin(angles))).sum(axis=1))
