"""Waveforms, spectrograms and playback samples of a recording of any length. Nothing here enters an analysis."""

import math
import os
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

import numpy as np
import soxr

from forensic_core.arrays import Array
from forensic_core.audio.stft import compute_power_spectrum
from forensic_core.case.case import Case
from forensic_core.case.recording import Recording
from forensic_core.concurrency import iter_batches
from forensic_core.errors import EarmarkError
from forensic_core.progress import Progress, no_progress

MAX_SAMPLE_RATE = 48_000
_MAX_PEAK_COUNT = 2**18
_DEFAULT_FRAME_SECONDS = 0.032
_MAX_FRAMES_PER_COLUMN = 4
_MAX_SPECTRUM_FRAME_COUNT = 2000
_BATCH_SAMPLE_COUNT = 2**17
_MAX_PLAYBACK_GAIN = 100
_POWER_FLOOR = 1e-20
_SAMPLE_BYTES = 4
_TRUNCATION_STEP = 1 << 24  # bytes
_DELETION_LOCK = threading.Lock()  # a deletion occupies a core, so several at once would starve the window


@dataclass(frozen=True, kw_only=True)
class Waveform:
    """The extreme samples in equal columns from `start` to `stop` seconds."""

    start: float
    stop: float
    minima: Array  # (columns,)
    maxima: Array  # (columns,)


@dataclass(frozen=True, kw_only=True)
class Spectrogram:
    """Levels on a uniform grid, whose outer edges are the given seconds and hertz."""

    start: float
    stop: float
    low_frequency: float
    high_frequency: float
    levels: Array  # (columns, rows) in dBFS: a full-scale sine wave has 0


class DecodedAudio:
    """A recording decoded once into a temporary file, for random access from any thread. Times are in seconds."""

    def __init__(self, case: Case, recording: Recording, progress: Progress = no_progress) -> None:
        if not case.get_original_path(recording).is_file():
            raise EarmarkError(f"The case's copy of {recording.path} is missing. Add the original again to restore it.")
        self.sample_rate = min(recording.audio_info.sample_rate, MAX_SAMPLE_RATE)
        self.default_fft_size: int = 2 ** round(math.log2(_DEFAULT_FRAME_SECONDS * self.sample_rate))
        case.feature_store.directory.mkdir(exist_ok=True)
        self._file = tempfile.TemporaryFile(dir=case.feature_store.directory)  # noqa: SIM115
        # Deleting the file of an hour's audio takes most of a second, and the last reference may be the window's.
        weakref.finalize(self, threading.Thread(target=_delete_file, args=(self._file,)).start)
        self._lock = threading.Lock()
        self._peak_stride = max(64, math.ceil(recording.audio_info.duration * self.sample_rate / _MAX_PEAK_COUNT))
        self._minima, self._maxima = np.hstack(list(self._write_blocks(case, recording, progress)))
        self._sample_count = self._file.tell() // _SAMPLE_BYTES
        self.duration = self._sample_count / self.sample_rate
        self.peak = float(max(-self._minima.min(), self._maxima.max()))

    def compute_waveform(self, start: float, stop: float, column_count: int) -> Waveform:
        """Return at most `column_count` columns. No peak is missed at any zoom."""
        edges = self._get_column_edges(start, stop, column_count)
        if edges[1] - edges[0] >= 2 * self._peak_stride:
            end = math.ceil(edges[-1] / self._peak_stride)
            minima, maxima = _reduce_extremes(self._minima[:end], self._maxima[:end], edges[:-1] // self._peak_stride)
        else:
            samples = self._read_samples(edges[0], edges[-1])
            minima, maxima = _reduce_extremes(samples, samples, edges[:-1] - edges[0])
        start, stop = (edges[[0, -1]] / self.sample_rate).tolist()
        return Waveform(start=start, stop=stop, minima=minima, maxima=maxima)

    def compute_spectrogram(
        self,
        start: float,
        stop: float,
        max_shape: tuple[int, int],
        frequency_range: tuple[float, float] = (0, math.inf),
        fft_size: int | None = None,
        progress: Progress = no_progress,
    ) -> Spectrogram:
        """Return a spectrogram of at most `max_shape` (columns, rows).

        A column is the mean power of up to four evenly spaced Hann frames. A row is the maximum of its frequency bins,
        so that a tone keeps its level.
        """
        fft_size = fft_size or self.default_fft_size
        edges = self._get_column_edges(start, stop, max_shape[0])
        frame_count = int(np.clip((edges[1] - edges[0]) // fft_size, 1, _MAX_FRAMES_PER_COLUMN))
        centers = edges[:-1, None] + np.diff(edges)[:, None] * (np.arange(frame_count) + 0.5) / frame_count
        bin_width = self.sample_rate / fft_size
        first_bin, last_bin = np.clip(np.round(np.divide(frequency_range, bin_width)), 0, fft_size // 2).astype(int)
        bins_per_row = math.ceil((last_bin + 1 - first_bin) / max_shape[1])
        row_starts = np.arange(first_bin, last_bin + 1, bins_per_row)
        columns = []
        for batch in iter_batches(len(centers), max(1, _BATCH_SAMPLE_COUNT // (frame_count * fft_size))):
            progress("Computing the spectrogram", batch.start, len(centers))
            power = self._compute_power(centers[batch], fft_size).mean(axis=1)
            columns.append(np.maximum.reduceat(power[:, : last_bin + 1], row_starts, axis=1))
        return Spectrogram(
            start=float(edges[0] / self.sample_rate),
            stop=float(edges[-1] / self.sample_rate),
            low_frequency=float((first_bin - 0.5) * bin_width),
            high_frequency=float((row_starts[-1] + bins_per_row - 0.5) * bin_width),
            levels=10 * np.log10(np.concatenate(columns) + _POWER_FLOOR),
        )

    def compute_spectrum(self, start: float, stop: float, fft_size: int | None = None) -> tuple[Array, Array]:
        """Return the frequencies in Hz and the mean levels in dBFS of an interval, by Welch's method.

        An interval shorter than `fft_size` is one zero-padded frame, so that no audio outside it contributes.
        """
        fft_size = fft_size or self.default_fft_size
        first, last = self._get_sample_range(start, stop)
        frame_length = min(fft_size, last - first)
        frame_count = min(_MAX_SPECTRUM_FRAME_COUNT, 1 + 2 * (last - first - frame_length) // frame_length)
        centers = np.linspace(first + frame_length / 2, last - frame_length / 2, frame_count)
        batches = iter_batches(frame_count, max(1, _BATCH_SAMPLE_COUNT // fft_size))
        power = sum(self._compute_power(centers[batch], fft_size, frame_length).sum(axis=0) for batch in batches)
        return np.fft.rfftfreq(fft_size, 1 / self.sample_rate), 10 * np.log10(power / frame_count + _POWER_FLOOR)

    def iter_playback_blocks(self, start: float, stop: float, sample_rate: int) -> Iterator[Array]:
        """Yield an interval as 100 ms blocks of int16 samples at `sample_rate`, normalized by the recording's peak."""
        first, last = self._get_sample_range(start, stop)
        resampler = soxr.ResampleStream(self.sample_rate, sample_rate, 1)
        block_length = self.sample_rate // 10
        gain = 0.7 / max(self.peak, 1 / _MAX_PLAYBACK_GAIN)
        for offset in range(first, last, block_length):
            end = min(offset + block_length, last)
            block = resampler.resample_chunk(self._read_samples(offset, end), last=end == last)
            yield (np.clip(block * gain, -1, 1) * 32767).astype(np.int16)

    def _write_blocks(self, case: Case, recording: Recording, progress: Progress) -> Iterator[Array]:
        """Decode into the temporary file, and yield the (2, n) extremes of each run of `_peak_stride` samples."""
        pending = np.empty(0, np.float32)
        for block in case.iter_blocks(recording, self.sample_rate, progress):
            self._file.write(block.tobytes())
            pending = np.concatenate([pending, block])
            end = len(pending) - len(pending) % self._peak_stride
            yield _reduce_extremes(pending[:end], pending[:end], np.arange(0, end, self._peak_stride))
            pending = pending[end:]
        yield _reduce_extremes(pending, pending, np.arange(0, len(pending), self._peak_stride))

    def _compute_power(self, centers: Array, fft_size: int, frame_length: int | None = None) -> Array:
        """Return the power of the frames around the sample indices `centers`, as (*centers.shape, bins)."""
        frame_length = frame_length or fft_size
        window = np.hanning(frame_length + 2)[1:-1]
        offsets = np.round(centers.ravel() - frame_length / 2).astype(int)
        samples = np.concatenate([self._read_samples(offset, offset + frame_length) for offset in offsets])
        power = compute_power_spectrum(samples, 2 * window / window.sum(), frame_length, fft_length=fft_size)
        return power.reshape(*centers.shape, -1)

    def _get_column_edges(self, start: float, stop: float, max_count: int) -> Array:
        first, last = self._get_sample_range(start, stop)
        return np.linspace(first, last, min(max_count, last - first) + 1).astype(int)

    def _get_sample_range(self, start: float, stop: float) -> tuple[int, int]:
        """Return a non-empty range of sample indices within the recording."""
        first = min(max(0, round(start * self.sample_rate)), self._sample_count - 1)
        return first, min(max(first + 1, round(stop * self.sample_rate)), self._sample_count)

    def _read_samples(self, first: int, last: int) -> Array:
        """Return the samples from index `first` up to `last`, zero-padded outside the recording."""
        samples = np.zeros(last - first, np.float32)
        with self._lock:
            self._file.seek(_SAMPLE_BYTES * max(0, first))
            self._file.readinto(samples[max(0, -first) :].data)
        return samples


def _delete_file(temporary_file: IO[bytes]) -> None:
    """Truncate in steps, since freeing a large file in one system call delays the process's other threads."""
    with _DELETION_LOCK, suppress(OSError), temporary_file:
        for size in reversed(range(0, temporary_file.seek(0, os.SEEK_END), _TRUNCATION_STEP)):
            temporary_file.truncate(size)


def _reduce_extremes(minima: Array, maxima: Array, starts: Array) -> Array:
    """Return (2, len(starts)): the minimum of `minima` and the maximum of `maxima` from each start to the next."""
    return np.array([np.minimum.reduceat(minima, starts), np.maximum.reduceat(maxima, starts)])
