"""The spectrograms of one segment, limited to an analysis band, which the acoustic features share."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import msgspec
import numpy as np

from forensic_core.arrays import Array, compute_means
from forensic_core.audio.stft import compute_power_spectrum
from forensic_core.audio.vad import FRAME_RATE

_POWER_FLOOR = 1e-9  # relative to the mean power in the band; keeps the logarithm of an empty bin finite
_USABLE_FRACTION = 15 / 16  # of the Nyquist frequency; above it, the spectrum shows the resampler and not the source
_MIN_SPEECH_FRAME_COUNT = 3
HOP_FRACTION = 3 / 8
"""The hop as a fraction of the frame. With a Hann window, a shorter hop adds almost no information."""
MIN_NON_SPEECH_FRACTION = 0.15
"""This fraction of frames, the lowest in level, counts as non-speech even within continuous speech."""


class Band(msgspec.Struct, frozen=True, kw_only=True):
    """An analysis band in Hz."""

    sample_rate: int
    low_frequency: int
    high_frequency: int

    def __post_init__(self) -> None:
        if not (0 <= self.low_frequency <= 300 and 2000 <= self.high_frequency <= self.sample_rate / 2):
            raise ValueError(f"The band must include 300 to 2000 Hz and end by the Nyquist frequency, got {self!r}.")

    def get_bins(self, frame_ms: int, max_frequency: float = np.inf) -> range:
        """Return the FFT bins in the band and below `max_frequency`, for frames of a multiple of 32 ms."""
        high_frequency = min(self.high_frequency, max_frequency, _USABLE_FRACTION * self.sample_rate / 2)
        scale = frame_ms // 32  # the edges are bins of 32 ms frames, so that every resolution covers the same range
        return range(int(np.ceil(self.low_frequency * 0.032)) * scale, int(high_frequency * 32 // 1000) * scale)


@dataclass(frozen=True, kw_only=True)
class Spectrogram:
    """Hann-windowed power spectra of T frames and B bins, with a mean of 1."""

    power: Array  # (T, B)
    bins: range  # of the FFT
    bin_width: float  # Hz
    is_speech: Array  # (T,); all frames if the segment has no speech

    @cached_property
    def log_power(self) -> Array:
        """(T, B) natural logarithms."""
        log_power: Array = np.log(self.power)
        return log_power

    @cached_property
    def levels(self) -> Array:
        """(T,) the mean log power of each frame."""
        return compute_means(self.log_power)

    @property
    def is_non_speech(self) -> Array:
        """(T,) the frames without speech, and those of the lowest level."""
        threshold = np.sort(self.levels)[int(MIN_NON_SPEECH_FRACTION * len(self.levels))]
        is_non_speech: Array = ~self.is_speech | (self.levels <= threshold)
        return is_non_speech

    def limit_frequency(self, max_frequency: float) -> Spectrogram:
        """Return the bins below `max_frequency`."""
        bins = self.bins[: round(max_frequency / self.bin_width) - self.bins.start]
        return self if bins == self.bins else replace(self, power=self.power[:, : len(bins)], bins=bins)


def compute_spectrogram(
    samples: Array, is_speech: Array, band: Band, *, frame_ms: int, max_frequency: float = np.inf
) -> Spectrogram:
    """Analyze zero-mean float32 `samples`. `is_speech` has one element for each frame of voice activity detection."""
    frame_length = band.sample_rate * frame_ms // 1000
    hop_length = round(HOP_FRACTION * frame_length)
    bins = band.get_bins(frame_ms, max_frequency)
    power = compute_power_spectrum(samples, _get_window(frame_length), hop_length)[:, bins.start : bins.stop]
    power = power.copy()
    power *= 1 / max(float(compute_means(power).mean()), 1e-30)
    power += np.float32(_POWER_FLOOR)
    is_speech = is_speech[(np.arange(len(power)) * hop_length + frame_length // 2) * FRAME_RATE // band.sample_rate]
    return Spectrogram(
        power=power,
        bins=bins,
        bin_width=1000 / frame_ms,
        is_speech=is_speech | (is_speech.sum() < _MIN_SPEECH_FRAME_COUNT),
    )


@cache
def _get_window(length: int) -> Array:
    return np.hanning(length + 1)[:-1].astype(np.float32)
