"""The fingerprints of a case's recordings, which are cached at import or at first use."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from forensic_core.audio.fingerprint import (
    FINGERPRINT_VERSION,
    HOP_LENGTH,
    PATCH_LENGTH,
    SAMPLE_RATE,
    Fingerprint,
)
from forensic_core.audio.info import ChannelQuality
from forensic_core.audio.scan import ScanResult, fingerprint_channel
from forensic_core.case.case import Case
from forensic_core.case.feature_store import FeatureStore
from forensic_core.case.recording import Recording
from forensic_core.case.recording_store import RecordingStore, estimate_decoding_seconds
from forensic_core.concurrency import parallel_map
from forensic_core.progress import Progress


def store_fingerprints(feature_store: FeatureStore, scan: ScanResult) -> None:
    """Cache the fingerprints that `scan` has. Any thread may call this."""
    for quality, fingerprint in zip(scan.info.channels, scan.fingerprints, strict=False):
        feature_store.put_features(_get_cache_key(quality), [fingerprint._asdict()])


def load_fingerprints(case: Case, recordings: Sequence[Recording], progress: Progress) -> list[Fingerprint]:
    """Return the fingerprint of each of `recordings`, without the keys of excluded audio."""
    by_key: dict[str, Fingerprint] = {}
    missing: dict[str, Recording] = {}
    for count, recording in enumerate(recordings):
        if (key := _get_cache_key(recording.quality)) in by_key or key in missing:
            continue
        progress("Loading fingerprints", count, len(recordings))
        if cached := case.feature_store.get_features(key, 1):
            by_key[key] = Fingerprint(**cached[0])
        else:
            missing[key] = recording
    if missing:
        compute = partial(_compute_fingerprint, case.recording_store, case.feature_store)
        computed = parallel_map(
            compute,
            missing.values(),
            "Fingerprinting",
            progress,
            expected_seconds=estimate_decoding_seconds(missing.values()),
        )
        by_key.update(zip(missing, computed, strict=True))
    return [_remove_excluded_keys(by_key[_get_cache_key(recording.quality)], recording) for recording in recordings]


def _get_cache_key(quality: ChannelQuality) -> str:
    return f"fingerprint-{FINGERPRINT_VERSION}-{quality.sha256}"


def _compute_fingerprint(
    recording_store: RecordingStore, feature_store: FeatureStore, recording: Recording
) -> Fingerprint:
    recording_store.require_intact(recording)
    path = recording_store.get_path(recording.sha256)
    fingerprint = fingerprint_channel(path, recording.channel, recording.audio_info.decode_mode)
    feature_store.put_features(_get_cache_key(recording.quality), [fingerprint._asdict()])
    return fingerprint


def _remove_excluded_keys(fingerprint: Fingerprint, recording: Recording) -> Fingerprint:
    if not recording.exclusions:
        return fingerprint
    starts = fingerprint.key_frames * (HOP_LENGTH / SAMPLE_RATE)
    stops = starts + PATCH_LENGTH * HOP_LENGTH / SAMPLE_RATE
    is_included = np.zeros(len(starts), bool)
    for start, stop in recording.intervals:
        is_included[np.searchsorted(starts, start) : np.searchsorted(stops, stop, "right")] = True
    return Fingerprint(fingerprint.levels, *(column[is_included] for column in fingerprint[1:]))
