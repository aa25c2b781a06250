"""The quality measures of one channel, accumulated block by block."""

import hashlib
import math
from dataclasses import dataclass

import numpy as np

from forensic_core.arrays import Array, compute_means
from forensic_core.audio.bandwidth import FrameSampler, estimate_bandwidth
from forensic_core.audio.compression import has_spectral_holes
from forensic_core.audio.info import SPEECH_FRAME_RATE, ChannelQuality
from forensic_core.audio.stft import compute_frame_extrema

SILENCE_LEVEL = -200.0  # dBFS, in place of minus infinity

_LEVEL_STEP = 0.25  # dB; frame levels are quantized to this
_LEVEL_POWERS = 10 ** (np.arange(SILENCE_LEVEL, -SILENCE_LEVEL, _LEVEL_STEP) / 10)
_NOISE_AND_PEAK_QUANTILES = np.array([0.1, 0.95])
_MIN_DB_ABOVE_NOISE = 6.0
_MAX_DB_BELOW_PEAK = 40.0
_CLIPPING_THRESHOLD = 0.995  # relative to the peak
_MAX_UNCLIPPED_COUNT = 4  # samples above the threshold that any recording can have
_MIN_DISTINCT_VALUE_COUNT = 8  # near-silence has fewer values, so it reaches its peak often without clipping


class QualityAccumulator:
    """Measures a channel in 20 ms frames, and keeps two bytes for each frame."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self._runs: list[tuple[Array, float]] = []  # (level indices, frame duration); index 0 is digital silence
        self._duration = 0.0
        self._silence_duration = 0.0
        self._energy = 0.0
        self._clipping_counters = (_ClippingCounter(sign=1), _ClippingCounter(sign=-1))
        self._sample_rate = 0
        self._remainder = np.empty(0, np.float32)
        self._sampler: FrameSampler | None = None

    def add_samples(self, samples: Array, sample_rate: int) -> None:
        self._hash.update((samples + np.float32(0)).astype("<f4", copy=False).data)  # adding 0 turns -0.0 into 0.0
        if self._sampler is None or sample_rate < self._sampler.sample_rate:
            self._sampler = FrameSampler(sample_rate)
        if sample_rate == self._sampler.sample_rate:
            self._sampler.add_samples(samples)
        if sample_rate == self._sample_rate and len(self._remainder):
            samples = np.concatenate([self._remainder, samples])
        frame_length = round(sample_rate / SPEECH_FRAME_RATE)
        framed_length = len(samples) - len(samples) % frame_length
        self._sample_rate = sample_rate
        self._remainder = samples[framed_length:].copy()
        if framed_length:
            self._add_frames(samples[:framed_length].reshape(-1, frame_length))

    def compute_quality(self, coded_bandwidth: float = math.inf, *, is_lossless: bool = True) -> ChannelQuality:
        """Return the measures of the samples so far. The bandwidth is at most `coded_bandwidth` Hz."""
        assert self._sampler is not None
        if not self._runs:  # shorter than one frame
            self._add_frames(self._remainder[None])
        speech_frame_counts, speech_duration, snr = self._measure_speech()
        clipped_duration = sum(counter.clipped_duration for counter in self._clipping_counters)
        loud_duration = max(speech_duration, *(counter.frame_duration for counter in self._clipping_counters))
        powers = self._sampler.compute_power_spectra()
        bandwidth = min(coded_bandwidth, estimate_bandwidth(powers, self._sampler.sample_rate))
        return ChannelQuality(
            sha256=self._hash.hexdigest(),
            bandwidth=bandwidth,
            level=round(10 * math.log10(max(self._energy / self._duration, _LEVEL_POWERS[0])), 2),
            clipping=round(min(1.0, clipped_duration / loud_duration), 4) if clipped_duration else 0.0,
            snr=round(snr, 1),
            speech_seconds=round(speech_duration, 2),
            silence_seconds=round(self._silence_duration, 2),
            is_heavily_compressed=is_lossless and has_spectral_holes(powers, self._sampler.sample_rate, bandwidth),
            speech_frame_counts=speech_frame_counts,
        )

    def _add_frames(self, frames: Array) -> None:
        frame_duration = frames.shape[1] / self._sample_rate
        minima, maxima = compute_frame_extrema(frames)
        is_active = maxima > minima
        centered = frames - compute_means(frames)[:, None]
        powers = np.vecdot(centered, centered) * is_active / frames.shape[1]
        self._runs.append((np.searchsorted(_LEVEL_POWERS[:-1], powers).astype(np.uint16), frame_duration))
        self._duration += len(frames) * frame_duration
        self._silence_duration += (len(frames) - int(np.count_nonzero(is_active))) * frame_duration
        self._energy += float(powers.sum(dtype=np.float64)) * frame_duration
        for counter, peaks in zip(self._clipping_counters, (maxima, -minima), strict=True):
            counter.add_frames(frames, peaks * is_active, self._sample_rate)

    def _measure_speech(self) -> tuple[bytes, float, float]:
        """Return the speech frames in each second, their total duration, and their ratio to the noise in dB."""
        histogram = np.zeros(len(_LEVEL_POWERS))
        for levels, duration in self._runs:
            histogram += np.bincount(levels, minlength=len(histogram)) * duration
        histogram[0] = 0
        cumulative = np.cumsum(histogram)
        noise_index, peak_index = np.searchsorted(cumulative, _NOISE_AND_PEAK_QUANTILES * cumulative[-1]).tolist()
        threshold = max(
            noise_index + round(_MIN_DB_ABOVE_NOISE / _LEVEL_STEP), peak_index - round(_MAX_DB_BELOW_PEAK / _LEVEL_STEP)
        )
        if not (speech_duration := float(histogram[threshold:].sum())):
            return b"", 0.0, 0.0
        counts = np.zeros(int(self._duration + 0.5 / SPEECH_FRAME_RATE) + 1, np.uint8)
        start_time = 0.0
        for levels, duration in self._runs:
            np.add.at(counts, (start_time + (np.flatnonzero(levels >= threshold) + 0.5) * duration).astype(int), 1)
            start_time += len(levels) * duration
        speech_power = float(histogram[threshold:] @ _LEVEL_POWERS[threshold:]) / speech_duration
        snr = 10 * math.log10(speech_power / _LEVEL_POWERS[noise_index] - 1)
        return counts.tobytes().rstrip(b"\0"), speech_duration, snr


@dataclass
class _ClippingCounter:
    """The time spent near the peak of one sign. The peak need not be full scale, so later attenuation has no effect."""

    sign: int
    peak: float = 0.0
    clipped_duration: float = 0.0
    frame_duration: float = 0.0  # of the frames that contain clipped samples

    def add_frames(self, frames: Array, frame_peaks: Array, sample_rate: int) -> None:
        peak = float(frame_peaks.max())
        if peak * _CLIPPING_THRESHOLD > self.peak:
            self.peak = peak
            self.clipped_duration = 0.0
            self.frame_duration = 0.0
        threshold = self.peak * _CLIPPING_THRESHOLD
        peak_frames = self.sign * frames[frame_peaks > threshold]
        count = int(np.count_nonzero(peak_frames > threshold))
        if count > _MAX_UNCLIPPED_COUNT and len(np.unique(peak_frames[:8])) >= _MIN_DISTINCT_VALUE_COUNT:
            self.clipped_duration += count / sample_rate
            self.frame_duration += peak_frames.size / sample_rate
