"""Reading a file once to hash, copy and scan it, and making the copies durable in batches."""

import hashlib
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from forensic_core.audio.info import AudioInfo, DecodeMode
from forensic_core.case.blob_store import StagedBlob, delete_partial_files, iter_chunks
from forensic_core.case.case import Case
from forensic_core.errors import EarmarkError
lazy from forensic_core.audio.scan import Fingerprinting, require_audio, scan_audio
lazy from forensic_core.pipeline.fingerprints import store_fingerprints

_MAX_BUFFERED_SIZE = 32 << 20  # bytes; a larger file is decoded from its copy instead of from memory


@dataclass(frozen=True, kw_only=True)
class IngestedFile:
    """A file's staged copy, and the description of exactly those bytes."""

    blob: StagedBlob
    info: AudioInfo
    md5: str  # empty unless requested


class Ingester:
    """Stages files on any thread or process. On exit it deletes the staged copies that were not committed."""

    def __init__(self, case: Case) -> None:
        self._recording_store = case.recording_store
        self._feature_store = case.feature_store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        delete_partial_files(self._recording_store.directory)

    def ingest_file(
        self, path: Path, mode: DecodeMode, *, is_background: bool, compute_md5: bool = False
    ) -> IngestedFile:
        """Stage and scan the file at `path`. An `EarmarkError` gives the cause of a refusal."""
        with translate_read_errors(path):
            before = path.stat()
            if not stat.S_ISREG(before.st_mode):
                raise FileNotFoundError
            if before.st_size > _MAX_BUFFERED_SIZE:
                require_audio(path, mode)  # before copying it
        file = self.ingest_chunks(
            _iter_source_chunks(path), before.st_size, mode, is_background=is_background, compute_md5=compute_md5
        )
        with translate_read_errors(path):
            after = path.stat()
        if (after.st_mtime_ns, after.st_size, file.blob.size) != (before.st_mtime_ns, before.st_size, before.st_size):
            raise EarmarkError("It changed while it was being read. Add it again once it is complete.")
        return file

    def ingest_chunks(
        self, chunks: Iterable[bytes], size: int, mode: DecodeMode, *, is_background: bool, compute_md5: bool = False
    ) -> IngestedFile:
        """Stage and scan `size` bytes of content. Training may use only part of a large background."""
        fingerprinting = Fingerprinting.IF_LOSSY if is_background else Fingerprinting.ALWAYS
        hasher = hashlib.md5(usedforsecurity=False)

        def iter_hashed_chunks() -> Iterator[bytes]:
            for chunk in chunks:
                if compute_md5:
                    hasher.update(chunk)
                yield chunk

        if size <= _MAX_BUFFERED_SIZE:
            content = b"".join(iter_hashed_chunks())
            scan = scan_audio(content, mode=mode, fingerprinting=fingerprinting)
            blob = self._recording_store.stage_blob([content])
        else:
            blob = self._recording_store.stage_blob(iter_hashed_chunks())
            scan = scan_audio(blob.path, mode=mode, fingerprinting=fingerprinting)
        store_fingerprints(self._feature_store, scan)
        return IngestedFile(blob=blob, info=scan.info, md5=hasher.hexdigest() if compute_md5 else "")

    def commit_files(self, files: Iterable[IngestedFile]) -> None:
        """Move the copies of `files` into the case, durably. Call it before storing records that refer to them."""
        self._recording_store.commit_blobs([file.blob for file in files])


@contextmanager
def translate_read_errors(path: Path) -> Iterator[None]:
    """Turn a failure to read `path` into a refusal of that file. A failure to write the case stays an OSError."""
    try:
        yield
    except (FileNotFoundError, NotADirectoryError) as error:
        raise EarmarkError(f"There is no file at {path}. Check the path.") from error
    except OSError as error:
        raise EarmarkError(f"It cannot be read ({error.strerror}). Check its permissions and its disk.") from error


def _iter_source_chunks(path: Path) -> Iterator[bytes]:
    with translate_read_errors(path):
        yield from iter_chunks(path)
