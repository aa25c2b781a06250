"""Decoded audio that the views of a case share, so that a recording is decoded once however many pages show it."""

import threading
from collections.abc import Hashable
from weakref import WeakValueDictionary

from forensic_core.case.case import Case
from forensic_core.case.recording import Recording
from forensic_core.pipeline.playback import DecodedAudio
from forensic_core.progress import Progress

_POLL_INTERVAL_SECONDS = 0.05


def get_samples_key(recording: Recording | None) -> Hashable:
    """Return a value that changes whenever the decoded samples of `recording` do."""
    return recording and (recording.id, recording.sha256, recording.channel, recording.audio_info.decode_mode)


class AudioCache:
    """An entry lasts while any view or clip refers to it. Jobs may use the cache from several threads."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._entries: WeakValueDictionary[Hashable, DecodedAudio] = WeakValueDictionary()
        self._locks: dict[Hashable, threading.Lock] = {}

    def load_audio(self, recording: Recording, progress: Progress) -> DecodedAudio:
        """Return the audio of `recording`. If another job is decoding it, wait for that job's result."""
        key = get_samples_key(recording)
        lock = self._locks.setdefault(key, threading.Lock())
        while not lock.acquire(timeout=_POLL_INTERVAL_SECONDS):
            progress("Decoding", 0, 0)
        try:
            audio = self._entries.get(key) or DecodedAudio(self._case, recording, progress)
            self._entries[key] = audio
            return audio
        finally:
            lock.release()
