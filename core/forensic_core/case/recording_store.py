"""The case's read-only copies of its recordings."""

import math
from collections.abc import Generator, Iterable
from contextlib import closing
from functools import partial

from forensic_core.case.blob_store import BlobStore
from forensic_core.case.database import IntegrityError
from forensic_core.case.recording import Recording
from forensic_core.processes import iter_in_process
from forensic_core.progress import Progress, no_progress
lazy from forensic_core.arrays import Array
lazy from forensic_core.audio import decode

_MAX_DECODING_SPEED = 3000  # relative to real time, with hashing and resampling
_MIN_STREAMED_DURATION = 30  # seconds of compressed audio that are worth decoding in a running worker process
_MIN_DURATION_TO_START_PROCESS = 600


def estimate_decoding_seconds(recordings: Iterable[Recording]) -> float:
    """Return a low estimate of the time that one core takes to read `recordings`."""
    return sum(item.audio_info.duration for item in recordings) / _MAX_DECODING_SPEED


class RecordingStore(BlobStore):
    """Checks and decodes recordings without the database, so a worker process can use it."""

    def require_intact(self, recording: Recording) -> None:
        """Raise `IntegrityError` if the copy of `recording` is missing or fails its hash."""
        if error := self.get_integrity_error(recording.sha256):
            raise IntegrityError(f"The case's copy of {recording.path} {error}. Add the original again to repair it.")

    def iter_blocks(self, recording: Recording, rate: int, progress: Progress = no_progress) -> Generator[Array]:
        """Yield the whole of `recording`'s channel, exclusions included, as float32 blocks at `rate` Hz."""
        info = recording.audio_info
        path = self.get_path(recording.sha256)
        decode_file = partial(decode.iter_blocks, path, channel=recording.channel, rate=rate, mode=info.decode_mode)
        if info.duration < _MIN_STREAMED_DURATION or info.codec.startswith("pcm_"):
            yield from decode_file(progress=progress)
            return
        # FFmpeg releases the GIL for each packet, too briefly for a waiting thread to acquire it.
        sample_count = 0

        def report_progress() -> None:
            progress("Decoding", sample_count // rate, math.ceil(info.duration))

        may_start = info.duration >= _MIN_DURATION_TO_START_PROCESS
        with closing(iter_in_process(decode_file, report_progress, may_start=may_start)) as blocks:
            for block in blocks:
                sample_count += len(block)
                report_progress()
                yield block
