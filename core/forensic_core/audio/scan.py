"""One decoding pass over a file, which yields its description and its fingerprints."""

from contextlib import closing
from enum import Enum, auto
from typing import NamedTuple

from forensic_core.audio.codecs import get_codec_family, get_max_padding
from forensic_core.audio.decode_log import DecodeLog
from forensic_core.audio.fingerprint import Fingerprint, FingerprintAccumulator
from forensic_core.audio.info import AudioInfo, DecodeMode, DecodeWarning, WarningCode
from forensic_core.audio.quality import QualityAccumulator
from forensic_core.audio.reader import AudioReader
from forensic_core.audio.source import Source, open_source
from forensic_core.progress import Progress, no_progress


class Fingerprinting(Enum):
    """Which files a scan fingerprints."""

    NEVER = auto()
    IF_LOSSY = auto()  # for a file that may never be used: a lossless one is cheap to decode again
    ALWAYS = auto()


class ScanResult(NamedTuple):
    """The description of a file, and either a fingerprint for each of its channels or none."""

    info: AudioInfo
    fingerprints: tuple[Fingerprint, ...]


def scan_audio(
    source: Source,
    progress: Progress = no_progress,
    *,
    mode: DecodeMode = DecodeMode.STANDARD,
    fingerprinting: Fingerprinting = Fingerprinting.NEVER,
) -> ScanResult:
    """Decode and measure a file. An `EarmarkError` gives the cause of a refusal, without the file's name."""
    qualities: list[QualityAccumulator] = []
    fingerprints: list[FingerprintAccumulator] = []
    with open_source(source) as file:
        reader = AudioReader(file, mode, progress)
        for block in reader.iter_blocks():
            if not qualities:
                qualities = [QualityAccumulator() for _ in block.samples]
                is_lossy = any(get_codec_family(codec) for _, codec in reader.log.totals)
                if fingerprinting is Fingerprinting.ALWAYS or (fingerprinting is Fingerprinting.IF_LOSSY and is_lossy):
                    fingerprints = [FingerprintAccumulator() for _ in block.samples]
            for channel, samples in enumerate(block.samples):
                qualities[channel].add_samples(samples, block.sample_rate)
                if fingerprints:
                    fingerprints[channel].add_samples(samples, block.sample_rate)
    log = reader.log
    # Of concatenated files in several codecs, the first lossy one limits the analysis.
    container, codec = min(log.totals, key=lambda key: get_codec_family(key[1]) is None)
    totals = log.totals[container, codec]
    if hidden_duration := _measure_hidden_duration(source, mode, log, codec, progress):
        is_included = mode is DecodeMode.INCLUDE_HIDDEN
        code = WarningCode.HIDDEN_AUDIO_INCLUDED if is_included else WarningCode.HIDDEN_AUDIO_EXCLUDED
        log.add_warnings(DecodeWarning(code=code, duration=hidden_duration))
    is_lossless = get_codec_family(codec) is None
    info = AudioInfo(
        container=container,
        codec=codec,
        bit_rate=totals.bit_rate,
        sample_rate=min(log.sample_rates),
        duration=round(log.duration, 6),
        warnings=tuple(log.iter_warnings()),
        channels=tuple(item.compute_quality(totals.coded_bandwidth, is_lossless=is_lossless) for item in qualities),
        decode_mode=mode,
        hidden_duration=hidden_duration,
    )
    return ScanResult(info, tuple(fingerprint.compute_fingerprint() for fingerprint in fingerprints))


def fingerprint_channel(source: Source, channel: int, mode: DecodeMode) -> Fingerprint:
    """Return the fingerprint that `scan_audio` computes for `channel`."""
    accumulator = FingerprintAccumulator()
    with open_source(source) as file:
        for block in AudioReader(file, mode, no_progress).iter_blocks():
            accumulator.add_samples(block.samples[channel], block.sample_rate)
    return accumulator.compute_fingerprint()


def require_audio(source: Source, mode: DecodeMode = DecodeMode.STANDARD) -> None:
    """Decode the first block only, to raise quickly the `EarmarkError` that `scan_audio` would begin with."""
    with open_source(source) as file, closing(AudioReader(file, mode, no_progress).iter_blocks(search=False)) as blocks:
        next(blocks)


def _measure_hidden_duration(source: Source, mode: DecodeMode, log: DecodeLog, codec: str, progress: Progress) -> float:
    """Return the difference in duration between the two modes, or 0 if encoder padding explains it.

    This decodes `source` again, so it is skipped where the first pass shows that nothing is hidden.
    """
    is_included = mode is DecodeMode.INCLUDE_HIDDEN
    if not (is_included or log.may_hide_audio):
        return 0.0
    with open_source(source) as file:
        reader = AudioReader(file, DecodeMode.STANDARD if is_included else DecodeMode.INCLUDE_HIDDEN, progress)
        for _ in reader.iter_blocks():
            pass
    difference = (log.duration - reader.log.duration) * (1 if is_included else -1)
    max_padding = get_max_padding(codec, min(log.sample_rates)) * len(log.part_start_times)
    return round(difference, 6) if difference > max_padding else 0.0
