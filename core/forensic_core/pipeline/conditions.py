"""Choosing the condition: one band for all candidates, and references prepared to match a questioned recording."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from copy import replace
from statistics import median
from typing import NamedTuple

from msgspec import Struct

from forensic_core.audio.codecs import can_encode, get_codec_family
from forensic_core.audio.condition import Condition
from forensic_core.case.recording import Recording
from forensic_core.evaluation.codes import Message, NoteCode, ReasonCode
from forensic_core.pipeline.segments import split_into_segments

# The analysis rate for each upper band limit, in Hz. There are few, since each needs a variant of the model.
_SAMPLE_RATES = {2000: 8000, 3400: 8000, 4000: 8000, 5000: 16000, 7000: 16000, 8000: 16000, 11000: 32000, 16000: 32000}
_MAX_SPEAKER_FREQUENCY = 7000  # Hz; as accurate as 8,000, and most wideband recordings then share one variant
_BIT_RATES = (8_000, 12_000, 16_000, 24_000, 32_000, 64_000, 128_000)  # closer where a codec alters scores most
_HEAVY_BIT_RATE = 48_000  # bits per second and channel, below which a codec alters the fine structure of a spectrum


class Coding(NamedTuple):
    """A codec family, empty if it is lossless, and the nearest of `_BIT_RATES` to its bit rate per channel."""

    family: str
    bit_rate: int

    @property
    def is_heavy(self) -> bool:
        """Whether it alters the fine structure of a spectrum."""
        return 0 < self.bit_rate < _HEAVY_BIT_RATE


class ConditionMatch(Struct, frozen=True, kw_only=True):
    """How one questioned recording is compared."""

    condition: Condition
    mismatch_reason: Message[ReasonCode] | None = None  # if the references cannot be matched to it
    note: Message[NoteCode] | None = None


def get_band_limit(recording: Recording) -> int:
    """Return the upper limit of the widest band that `recording` fills, allowing for a resampler's transition band."""
    return max(
        (limit for limit in _SAMPLE_RATES if 0.92 * limit <= recording.quality.bandwidth), default=min(_SAMPLE_RATES)
    )


def get_coding(recording: Recording) -> Coding:
    """Return the coding of `recording`'s file."""
    info = recording.audio_info
    family = get_codec_family(info.codec) or ""
    if family in ("", "mulaw", "alaw"):
        return Coding(family, 0)
    bit_rate = max(1, info.bit_rate / len(info.channels))
    return Coding(family, min(_BIT_RATES, key=lambda step: abs(math.log(bit_rate / step))))


def needs_transcoding(recording: Recording, condition: Condition) -> bool:
    """Return whether `condition` has a codec that `recording` has not passed through at a similar or lower bit rate."""
    if not condition.codec:
        return False
    info = recording.audio_info
    is_as_compressed = not condition.bit_rate or info.bit_rate / len(info.channels) < 1.5 * condition.bit_rate
    return not (get_codec_family(info.codec) == condition.codec and is_as_compressed)


def choose_base_condition(references: Sequence[Recording], target: str) -> Condition:
    """Return the widest band that most of every candidate's references fill, so that bandwidth is not a clue."""
    limits = defaultdict(list)
    for reference in references:
        limits[reference.get_label(target)].append(get_band_limit(reference))
    typical_limits = [sorted(values)[len(values) // 3] for values in limits.values()]
    limit = min(*typical_limits, _MAX_SPEAKER_FREQUENCY if target == "speaker" else max(_SAMPLE_RATES))
    return _build_condition(limit, max(typical_limits))


class ConditionMatcher:
    """Chooses a condition from a questioned recording's format alone: codec, bit rate, bandwidth and length."""

    def __init__(self, references: Sequence[Recording], base: Condition, segment_duration: float) -> None:
        self._base = base
        self._codings = Counter(map(get_coding, references))
        self._has_compression_artifacts = 2 * sum(item.quality.is_heavily_compressed for item in references) > len(
            references
        )
        segments = (*split_into_segments(item.intervals, segment_duration) for item in references)
        durations = sorted(stop - start for start, stop in segments) or [0]
        # A shorter recording is outside the range of lengths that the base variant was calibrated on.
        self._min_duration = min(median(durations) / 2, 0.8 * durations[len(durations) // 20])

    def match_recording(self, recording: Recording) -> ConditionMatch:
        """Return the condition for `recording`."""
        condition = self._base
        limit = get_band_limit(recording)
        if limit < condition.high_frequency:
            condition = _build_condition(limit, condition.high_frequency)
        if 1 <= recording.duration < self._min_duration:
            condition = replace(condition, max_duration=2 ** int(math.log2(recording.duration)))
        coding = get_coding(recording)
        if recording.quality.is_heavily_compressed and not coding.is_heavy and not self._has_compression_artifacts:
            return ConditionMatch(condition=condition, mismatch_reason=Message(ReasonCode.PRIOR_COMPRESSION))
        if self._get_fraction(lambda other: _are_similar(other, coding)) >= 0.5:
            return ConditionMatch(condition=condition)
        if self._get_fraction(lambda other: other.is_heavy and other.bit_rate < (coding.bit_rate or math.inf)) > 0.5:
            return ConditionMatch(condition=condition, mismatch_reason=Message(ReasonCode.REFERENCES_COMPRESSED))
        if not coding.family:
            return ConditionMatch(condition=condition, note=Message(NoteCode.LIGHT_COMPRESSION))
        if can_encode(coding.family):
            sample_rate = recording.audio_info.sample_rate
            if coding.family == "opus" and limit < max(_SAMPLE_RATES):  # Opus decodes at 48 kHz whatever its input was
                sample_rate = min(rate for rate in (8000, 16000, 24000) if rate >= 2 * limit)
            condition = replace(condition, codec=coding.family, bit_rate=coding.bit_rate, codec_sample_rate=sample_rate)
            return ConditionMatch(condition=condition)
        if coding.is_heavy:
            return ConditionMatch(
                condition=condition, mismatch_reason=Message(ReasonCode.CODEC_UNAVAILABLE, (coding.family,))
            )
        return ConditionMatch(condition=condition, note=Message(NoteCode.CODEC_NOT_SIMULATED, (coding.family,)))

    def _get_fraction(self, predicate: Callable[[Coding], bool]) -> float:
        return sum(count for coding, count in self._codings.items() if predicate(coding)) / self._codings.total()


def _are_similar(first: Coding, second: Coding) -> bool:
    bit_rates = sorted((first.bit_rate, second.bit_rate))
    return first.family == second.family and bit_rates[1] <= 2 * bit_rates[0]


def _build_condition(limit: int, widest_limit: int) -> Condition:
    """Telephone audio also lacks the bass, so narrowband audio is compared with wider audio in the telephone band."""
    if limit <= 4000 and limit < widest_limit:
        return Condition(sample_rate=8000, low_frequency=300, high_frequency=min(limit, 3400))
    return Condition(sample_rate=_SAMPLE_RATES[limit], low_frequency=0, high_frequency=limit)
