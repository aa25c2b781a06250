"""The short-time power spectrum, which audio measurements and feature extractors share."""

import numpy as np
lazy from scipy.fft import rfft

from forensic_core.arrays import Array
from forensic_core.concurrency import iter_batches

_BATCH_SAMPLE_COUNT = 2**17  # windowed samples per FFT call: bounds temporary memory, and amortizes call overhead


def split_into_frames(samples: Array, frame_length: int, hop_length: int) -> Array:
    """Return overlapping frames of `samples`, which fill at least one. It is a faster `sliding_window_view`."""
    shape = 1 + (len(samples) - frame_length) // hop_length, frame_length
    strides = hop_length * samples.itemsize, samples.itemsize
    return np.ndarray(shape, samples.dtype, np.ascontiguousarray(samples), strides=strides)


def compute_frame_extrema(frames: Array) -> tuple[Array, Array]:
    """Return the minimum and the maximum of each row. On short rows, finding an index is twice as fast as `max`."""
    rows = np.arange(len(frames))
    return frames[rows, frames.argmin(axis=1)], frames[rows, frames.argmax(axis=1)]


def compute_power_spectrum(samples: Array, window: Array, hop_length: int, *, fft_length: int | None = None) -> Array:
    """Return |STFT|^2 of `samples` (n,) as (frames, 1 + fft_length // 2), without scaling or a floor.

    Frames have `len(window)` samples and are not centered, so a signal shorter than `window` has no frames. Each frame
    is zero-padded to `fft_length`, if given. The result is float32 for float32 `samples`, and otherwise float64.
    """
    dtype = np.float32 if samples.dtype == np.float32 else np.float64
    fft_length = fft_length or len(window)
    if len(samples) < len(window):
        return np.empty((0, 1 + fft_length // 2), dtype)
    window = window.astype(dtype, copy=False)
    frames = split_into_frames(samples, len(window), hop_length)
    power = np.empty((len(frames), 1 + fft_length // 2), dtype)
    for batch in iter_batches(len(frames), max(1, _BATCH_SAMPLE_COUNT // fft_length)):
        windowed = np.einsum("fn,n->fn", frames[batch], window)  # twice as fast as `*` on overlapping frames
        squares = rfft(windowed, fft_length).view(dtype)  # interleaved real and imaginary parts
        np.square(squares, out=squares)
        np.add(squares[:, ::2], squares[:, 1::2], out=power[batch])
    return power
