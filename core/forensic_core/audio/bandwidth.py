"""Estimating the cutoff frequency that resampling, a codec or a telephone line leaves in a spectrum.

The thresholds lie between the steepest roll-off of wideband speech, including through low-pass microphones, and the
shallowest of quiet telephone speech that was upsampled and quantized to 16 bits. They are differences in dB, so they do
not depend on gain.
"""

import math
from functools import cache

import numpy as np

from forensic_core.arrays import Array
from forensic_core.audio.stft import compute_power_spectrum

_FRAME_DURATION = 0.032
_MIN_FRAME_COUNT = 12
_MAX_FRAME_COUNT = 256
_MIN_CUTOFF = 1_800  # Hz
_NARROW_RATIO = 1.09  # an eighth of an octave
_NARROW_DROP_DB = 22.0
_WIDE_RATIO = 1.25  # a third of an octave
_WIDE_DROP_DB = 37.0
_MAX_IMAGE_DB = 10.0  # the rise far above a cutoff that the images of a poor resampler cause
_CUTOFF_DROP_DB = 15.0
_MEDIAN_BIN_COUNT = 15  # twice the width of a tone's main lobe
_STANDARD_BANDWIDTHS = (4_000, 8_000)  # narrowband and wideband speech
_OPUS_BANDWIDTHS = (  # Hz, by the top five bits of a packet (RFC 6716, table 2)
    *[4_000] * 4, *[6_000] * 4, *[8_000] * 4, *[12_000] * 2, *[20_000] * 2,
    *[4_000] * 4, *[8_000] * 4, *[12_000] * 4, *[20_000] * 4,
)  # fmt: skip


class FrameSampler:
    """A uniform sample of bounded size from the frames of a channel that are not digital silence."""

    def __init__(self, sample_rate: int) -> None:
        self.sample_rate = sample_rate
        self._frame_length = 1 << round(math.log2(sample_rate * _FRAME_DURATION))
        self._batches: list[Array] = [np.empty((0, self._frame_length), np.float32)]
        self._frame_count = 0
        self._stride = 1

    def add_samples(self, samples: Array) -> None:
        length = self._frame_length
        frames = samples[: len(samples) - len(samples) % length].reshape(-1, length)
        indices = np.flatnonzero((frames[:, :: length // 16 - 1] != frames[:, :1]).any(axis=1))
        previous_count = self._frame_count
        self._frame_count += len(indices)
        while self._frame_count > _MAX_FRAME_COUNT * self._stride:
            self._batches = [np.concatenate(self._batches)[::2]]
            self._stride *= 2
        self._batches.append(frames[indices[-previous_count % self._stride :: self._stride]])

    def compute_power_spectra(self) -> Array:
        """Return positive (frames, bins) powers on an arbitrary scale; no frames if there are too few to analyze."""
        length = self._frame_length
        frames = np.concatenate(self._batches)
        if len(frames) < _MIN_FRAME_COUNT:
            return np.empty((0, length // 2 + 1), np.float32)
        window = _get_window(length) / max(frames.max(), -frames.min(), 1e-30)
        powers = compute_power_spectrum(frames.ravel(), window, length)
        powers += 1e-20
        return powers


def estimate_bandwidth(powers: Array, sample_rate: int) -> float:
    """Return the lowest cutoff frequency of (frames, bins) `powers` in Hz, or else the Nyquist frequency."""
    nyquist = sample_rate / 2
    if not len(powers):
        return nyquist
    levels = _compute_average_levels(powers)
    bin_width = nyquist / (len(levels) - 1)
    far_maxima = np.maximum.accumulate(levels[::-1])[::-1] - _MAX_IMAGE_DB

    def compute_drops(ratio: float) -> Array:
        """Return the drop in dB from each bin to the maximum at `ratio` times its frequency and above."""
        bounds = _get_stopband_bounds(len(levels), ratio)
        return np.asarray(levels - np.maximum(np.maximum.reduceat(levels, bounds)[::2], far_maxima[bounds[::2]]))

    is_cutoff = (compute_drops(_NARROW_RATIO) >= _NARROW_DROP_DB) | (compute_drops(_WIDE_RATIO) >= _WIDE_DROP_DB)
    is_cutoff[: round(_MIN_CUTOFF / bin_width)] = False
    if not is_cutoff.any():
        return nyquist
    first = int(is_cutoff.argmax())
    passband_level = np.median(levels[first : round(first * _NARROW_RATIO)])
    transition_levels = levels[first : round(first * _WIDE_RATIO) + 1]
    cutoff_bin = first + int(np.count_nonzero(transition_levels > passband_level - _CUTOFF_DROP_DB))
    return min(_round_cutoff(cutoff_bin * bin_width, nyquist), nyquist)


def get_opus_bandwidth(packet: memoryview) -> int:
    """Return the bandwidth that an Opus packet declares. The decoder's images above it would mask the cutoff."""
    return _OPUS_BANDWIDTHS[packet[0] >> 3]


def _compute_average_levels(powers: Array) -> Array:
    """Return the spectrum in dB, median-filtered to remove tones.

    It is the average of the mean power, which exceeds the quantization noise of a quiet recording, and the mean level,
    which is robust to clicks.
    """
    levels = 5 / math.log(10) * (np.log(powers.mean(axis=0)) + np.log(powers).mean(axis=0))  # faster than log10
    return np.sort(levels[_get_median_indices(len(levels))])[:, _MEDIAN_BIN_COUNT // 2]


def _round_cutoff(cutoff: float, nyquist: float) -> float:
    """Round to a standard bandwidth if one is near, since resamplers cut slightly below or above it."""
    standard = min((nyquist, *_STANDARD_BANDWIDTHS), key=lambda bandwidth: abs(bandwidth - cutoff))
    return float(standard if 0.92 <= cutoff / standard <= 1.16 else 50 * round(cutoff / 50))


@cache
def _get_window(length: int) -> Array:
    return np.kaiser(length, 9).astype(np.float32)


@cache
def _get_median_indices(bin_count: int) -> Array:
    offsets = np.arange(_MEDIAN_BIN_COUNT) - _MEDIAN_BIN_COUNT // 2
    return np.asarray(np.clip(np.arange(bin_count)[:, None] + offsets, 0, bin_count - 1))


@cache
def _get_stopband_bounds(bin_count: int, ratio: float) -> Array:
    """Return interleaved start and stop bins of the third of an octave from `ratio` times each bin."""
    bounds = np.outer(np.arange(bin_count), (ratio, ratio * _WIDE_RATIO))
    return np.asarray(np.minimum(bounds, bin_count - 1), int).ravel()
