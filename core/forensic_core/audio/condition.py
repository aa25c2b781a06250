"""The condition under which references and a questioned recording are compared."""

from functools import cache

from msgspec import Struct
lazy import numpy as np
lazy from scipy.fft import irfft, next_fast_len, rfft

lazy from forensic_core.arrays import Array
lazy from forensic_core.audio.stft import compute_frame_extrema

_MASK_GAIN = 1e-2  # the amplitude of the out-of-band noise, relative to the in-band spectrum
_SILENCE_THRESHOLD = 1e-5  # peak-to-peak amplitude, relative to the loudest frame


class Condition(Struct, frozen=True):
    """An analysis sample rate and band, and the processing that is applied to the references."""

    sample_rate: int
    low_frequency: int  # Hz
    high_frequency: int
    codec: str = ""  # the codec family that is simulated, if any
    bit_rate: int = 0
    codec_sample_rate: int = 0
    max_duration: float = 0  # of a segment, in seconds; 0 for the recipe's default

    @property
    def is_band_limited(self) -> bool:
        """Whether the band is narrower than 0 Hz to the Nyquist frequency."""
        return self.low_frequency > 0 or self.high_frequency < self.sample_rate // 2


def remove_digital_silence(samples: Array, rate: int) -> Array:
    """Return `samples` without the 20 ms frames whose value is constant."""
    frame_length = rate // 50
    frames = samples[: len(samples) // frame_length * frame_length].reshape(-1, frame_length)
    minima, maxima = compute_frame_extrema(frames)
    ranges = maxima - minima
    is_active = ranges > max(_SILENCE_THRESHOLD * ranges.max(initial=0), 1e-12)
    return samples if is_active.all() and len(frames) else frames[is_active].ravel()


def normalize_band(samples: Array, condition: Condition) -> Array:
    """Return `samples` at zero mean and unit RMS, with the spectrum outside the band replaced by a fixed noise."""
    samples = samples - samples.mean()
    samples /= max(float(samples.max()), 1e-30)  # before squaring, to prevent overflow
    if condition.is_band_limited:
        fft_length = next_fast_len(len(samples), real=True)
        spectrum = rfft(samples, fft_length)
        band = slice(
            -(-condition.low_frequency * fft_length // condition.sample_rate),
            condition.high_frequency * fft_length // condition.sample_rate + 1,
        )
        noise = _get_noise_spectrum(len(spectrum).bit_length())[: len(spectrum)]
        masked = noise * np.float32(_MASK_GAIN * _compute_rms(spectrum[band]))
        masked[band] = spectrum[band]
        samples = irfft(masked, fft_length, overwrite_x=True)[: len(samples)]
    samples /= max(_compute_rms(samples), 1e-30)
    return samples


def _compute_rms(values: Array) -> float:
    return float(np.sqrt(np.vdot(values, values).real / len(values)))


@cache
def _get_noise_spectrum(log2_length: int) -> Array:
    """Return 2**`log2_length` bins of unit magnitude and seeded random phase."""
    spectrum: Array = np.exp(2j * np.pi * np.random.default_rng(0).random(1 << log2_length)).astype(np.complex64)
    return spectrum
