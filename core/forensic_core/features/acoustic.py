"""The features of the `auto` recipe: fixed-shape summaries of one segment, which pool into those of a recording."""

import math
from functools import cache
from statistics import median

import numpy as np

from forensic_core.arrays import Array, Arrays, average_rows
from forensic_core.audio.vad import analyze_voice_activity
from forensic_core.features import spectral
from forensic_core.features.cepstral import compute_cepstral_frames, compute_ubm_statistics, get_ubm_name
from forensic_core.features.population import load_statistics
from forensic_core.features.spectrogram import MIN_NON_SPEECH_FRACTION, Band, Spectrogram, compute_spectrogram
from forensic_core.features.speech import summarize_voice_activity

LOW_FREQUENCY_LIMIT = 375  # Hz, of "low_frequency_spectrum"
SESSION_FREQUENCY_LIMIT = 7500  # Hz, of the session's spectra
ECHO_FREQUENCY_LIMIT = 4000  # Hz, of "echo_structure"
FINE_STRUCTURE_FREQUENCY_LIMIT = 2000  # Hz, of a session's "fine_structure"
HUM_FREQUENCY_LIMIT = 1000  # Hz, of "low_frequency_noise"

_MIN_DURATION = 0.3  # seconds; longer than every frame
_ENVELOPE_WIDTH = 600  # Hz
_DC_LEVELS_DB = np.arange(-20, 31, 10)  # of the DC offset, relative to the noise floor
_MIN_DC_RATIO = 3.0  # the offset has half its weight at this multiple of its own variation
_DURATION_KEYS = ("speech_duration", "non_speech_duration")
# The stationary spectra are not among these, since they take their detail from every frame, and so mostly from speech.
_NON_SPEECH_KEYS = ("noise_fine_structure", "noise_floor", "noise_spectrum", "dc_offset")
_MIN_POOLING_WEIGHT = 1e-4  # seconds; a group without speech gets the plain mean of its segments


def extract_acoustic_features(
    samples: Array, *, sample_rate: int, low_frequency: int, high_frequency: int, target: str
) -> Arrays:
    """Return the float32 features of one segment of mono `samples`, which need no filtering or gain normalization.

    `target` is "device", "speaker", or any other label, which is treated as a session. The scalars "speech_duration",
    "non_speech_duration" and "speech_score" are always present.
    """
    band = Band(sample_rate=sample_rate, low_frequency=low_frequency, high_frequency=high_frequency)
    duration = len(samples) / sample_rate
    if duration < _MIN_DURATION:
        raise ValueError(f"samples must last at least {_MIN_DURATION} s, got {duration:g} s.")
    scaled = (samples / max(float(np.abs(samples).max()), 1e-30)).astype(np.float32, copy=False)
    centered = scaled - scaled.mean()
    activity = analyze_voice_activity(centered, sample_rate)
    speech_duration, speech_score = summarize_voice_activity(activity)
    short = compute_spectrogram(centered, activity.is_speech, band, frame_ms=32)
    features: dict[str, Array | float] = {
        "speech_duration": speech_duration,
        "non_speech_duration": max(duration - speech_duration, MIN_NON_SPEECH_FRACTION * duration),
        "speech_score": speech_score,
    }
    if target == "speaker":
        ubm = load_statistics(get_ubm_name(band))
        features["supervector"] = compute_ubm_statistics(compute_cepstral_frames(short, band), ubm)
    else:
        extract = _extract_device_features if target == "device" else _extract_session_features
        features |= extract(centered, activity.is_speech, band, short)
        features["energy_modulation"] = spectral.compute_energy_modulation(short)
        if not low_frequency:
            features["dc_offset"] = _encode_dc_offset(scaled, sample_rate)
    return {name: np.asarray(value, np.float32) for name, value in features.items()}


def get_profile(target: str) -> str:
    """Return the target whose features serve `target`. A user's own label, such as a room, is treated as a session."""
    return target if target in ("device", "speaker") else "session"


def pool_features(features: Arrays, group_indices: Array) -> Arrays:
    """Pool segment rows into one row for each group from 0 to the largest of `group_indices`.

    Durations are summed. Features of the noise are averaged by non-speech duration and the others by speech duration,
    so a segment of pauses does not move the speech statistics.
    """
    pooled = {name: np.bincount(group_indices, features[name]).astype(np.float32) for name in _DURATION_KEYS}
    for name in features.keys() - _DURATION_KEYS:
        weights = features[_DURATION_KEYS[name in _NON_SPEECH_KEYS]] + _MIN_POOLING_WEIGHT
        pooled[name] = average_groups(features[name], group_indices, weights)
    return {name: pooled[name] for name in features}


def average_groups(rows: Array, group_indices: Array, weights: Array | None = None) -> Array:
    """Return the weighted mean of each group's `rows`, which may have any shape."""
    if not len(rows):
        return rows
    return average_rows(rows.reshape(len(rows), -1), group_indices, weights).reshape(-1, *rows.shape[1:])


def _extract_device_features(samples: Array, is_speech: Array, band: Band, short: Spectrogram) -> Arrays:
    long = compute_spectrogram(samples, is_speech, band, frame_ms=128)
    masks = np.array([long.is_speech, long.is_non_speech])
    fine_structure = spectral.compute_fine_structure(long, masks, width=_ENVELOPE_WIDTH, decimation=4)
    low_frequencies = long.limit_frequency(LOW_FREQUENCY_LIMIT).log_power
    weights = spectral.compute_inverse_envelope(short, _ENVELOPE_WIDTH)
    return {
        "fine_structure": fine_structure[:1],
        "noise_fine_structure": fine_structure[1:],
        "weighted_spectrum": spectral.average_power(short.power[short.is_speech], weights[short.is_speech]),
        "noise_floor": spectral.average_curves(short.log_power, weights),
        "quantile_spectrum": spectral.compute_quantile_spectrum(short),
        "low_frequency_spectrum": spectral.average_curves(low_frequencies, long.is_speech[:, None]),
        "noise_spectrum": spectral.compute_noise_spectrum(short),
        "low_frequency_noise": spectral.compute_stationary_spectrum(long.limit_frequency(HUM_FREQUENCY_LIMIT), 40),
    }


def _extract_session_features(samples: Array, is_speech: Array, band: Band, short: Spectrogram) -> Arrays:
    long = compute_spectrogram(samples, is_speech, band, frame_ms=128, max_frequency=SESSION_FREQUENCY_LIMIT)
    longest = compute_spectrogram(samples, is_speech, band, frame_ms=256, max_frequency=ECHO_FREQUENCY_LIMIT)
    low = long.limit_frequency(FINE_STRUCTURE_FREQUENCY_LIMIT)
    short = short.limit_frequency(SESSION_FREQUENCY_LIMIT)
    return {
        "fine_structure": spectral.compute_fine_structure(low, low.is_speech[None], width=_ENVELOPE_WIDTH),
        "echo_structure": spectral.compute_fine_structure(longest, longest.is_speech[None], width=200),
        "quantile_spectrum": spectral.compute_quantile_spectrum(short),
        "stationary_spectrum": spectral.compute_stationary_spectrum(long, 160),
        "noise_spectrum": spectral.compute_noise_spectrum(short),
        "low_frequency_noise": spectral.compute_stationary_spectrum(longest.limit_frequency(HUM_FREQUENCY_LIMIT), 60),
    }


def _encode_dc_offset(samples: Array, sample_rate: int) -> Array:
    """Return (2, 6): the sign and level of the DC offset, as a vector whose norm falls from 1 to 0 as it fades out."""
    block_length = sample_rate // 10
    blocks = samples[: len(samples) // block_length * block_length].reshape(-1, block_length)
    means = (blocks @ _get_averaging_window(block_length)).tolist()
    offset = median(means)
    variation = _MIN_DC_RATIO * median(abs(mean - offset) for mean in means)
    deviations = spectral.remove_mean(blocks)
    noise_floor = math.sqrt(np.vecdot(deviations, deviations).min() / block_length)
    level_db = 20 * math.log10((abs(offset) + 1e-12) / (noise_floor + 1e-12))
    code = np.zeros((2, len(_DC_LEVELS_DB)))
    code[int(offset > 0)] = np.exp(
        -(((_DC_LEVELS_DB - min(max(level_db, _DC_LEVELS_DB[0]), _DC_LEVELS_DB[-1])) / 12) ** 2)
    )
    encoded: Array = code / np.linalg.norm(code) * offset**2 / (offset**2 + variation**2 + 1e-14)
    return encoded


@cache
def _get_averaging_window(length: int) -> Array:
    window = np.hanning(length)
    return np.asarray(window / window.sum())
