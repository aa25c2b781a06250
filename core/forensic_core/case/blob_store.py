"""Atomic, durable file writes, and a content-addressed store of read-only files."""

import errno
import hashlib
import os
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO
lazy from concurrent.futures import ThreadPoolExecutor

from forensic_core.progress import raise_if_cancelled

if sys.platform == "darwin":
    import fcntl

PARTIAL_SUFFIX = ".partial"
CHUNK_SIZE = 1 << 20

_SYNC_THREAD_COUNT = 16  # concurrent fsync calls share one commit of the file system's journal
_RENAME_LOCK = threading.Lock()  # two threads may store equal content


@contextmanager
def open_atomic(path: Path) -> Iterator[BinaryIO]:
    """Write a temporary file, and rename it to `path` on success. The result survives a power loss."""
    temporary_path = get_temporary_path(path.parent)
    try:
        with temporary_path.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        temporary_path.replace(path)
    except BaseException as error:
        if isinstance(error, OSError) and error.filename == str(temporary_path):
            error.filename = str(path)
        temporary_path.unlink(missing_ok=True)
        raise
    sync_directory(path.parent)


def get_temporary_path(directory: Path) -> Path:
    """Return an unused path in `directory`. Opening a case for writing deletes files with such names."""
    return directory / f".{os.urandom(16).hex()}{PARTIAL_SUFFIX}"


def delete_partial_files(directory: Path) -> None:
    """Delete the temporary files in `directory`. Nothing may be writing there."""
    for path in directory.glob(f".*{PARTIAL_SUFFIX}"):
        path.unlink()


def sync_directory(directory: Path) -> None:
    """Make the renames in `directory`, and every earlier fsync on its device, durable."""
    if sys.platform == "win32":  # cannot open a directory; NTFS journals renames
        return
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":  # where fsync does not flush the drive's cache
            with suppress(OSError):  # unsupported on network shares
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some network file systems cannot sync a directory
            raise
    finally:
        os.close(descriptor)


def create_directory(directory: Path) -> None:
    """Create `directory` and its missing parents, durably."""
    if not directory.is_dir() and directory != directory.parent:
        create_directory(directory.parent)
        directory.mkdir(exist_ok=True)
        sync_directory(directory.parent)


def iter_chunks(path: Path) -> Iterator[bytes]:
    """Yield the bytes of `path`, with a cancellation point after each chunk."""
    with path.open("rb", buffering=0) as stream:
        while chunk := stream.read(CHUNK_SIZE):
            raise_if_cancelled()
            yield chunk


def compute_file_digest(path: Path, algorithm: str = "sha256") -> str:
    """Return the hexadecimal digest of `path`."""
    hasher = hashlib.new(algorithm, usedforsecurity=False)
    for chunk in iter_chunks(path):
        hasher.update(chunk)
    return hasher.hexdigest()


@dataclass(frozen=True)
class StagedBlob:
    """Content in a temporary file that is not yet synced or visible in its store."""

    sha256: str
    size: int
    path: Path

    def discard(self) -> None:
        """Delete the temporary file, if it has not been committed."""
        self.path.unlink(missing_ok=True)


@dataclass(frozen=True)
class BlobStore:
    """A directory of read-only files, each named by its SHA-256."""

    directory: Path

    def get_path(self, sha256: str) -> Path:
        """Return the path of a blob. A `sha256` that is not hexadecimal, such as "../x", raises ValueError."""
        return self.directory / bytes.fromhex(sha256).hex()

    def get_integrity_error(self, sha256: str) -> str:
        """Return "is missing", "has been changed", or "" for an intact blob."""
        try:
            return "" if compute_file_digest(self.get_path(sha256)) == sha256 else "has been changed"
        except FileNotFoundError:
            return "is missing"

    def put_blob(self, chunks: Iterable[bytes]) -> str:
        """Store `chunks` durably, and return their SHA-256."""
        blob = self.stage_blob(chunks)
        self.commit_blobs([blob])
        return blob.sha256

    def stage_blob(self, chunks: Iterable[bytes]) -> StagedBlob:
        """Hash `chunks` while writing them to a temporary file. The caller commits or discards the result."""
        create_directory(self.directory)
        hasher = hashlib.sha256()
        path = get_temporary_path(self.directory)
        try:
            with path.open("xb") as stream:
                for chunk in chunks:
                    hasher.update(chunk)
                    stream.write(chunk)
                return StagedBlob(sha256=hasher.hexdigest(), size=stream.tell(), path=path)
        except BaseException:
            path.unlink(missing_ok=True)
            raise

    def commit_blobs(self, blobs: Sequence[StagedBlob]) -> None:
        """Sync `blobs` as one batch and move them into the store, which also repairs a missing or changed copy."""
        if not blobs:
            return
        try:
            with ThreadPoolExecutor(_SYNC_THREAD_COUNT) as pool:
                list(pool.map(_sync_file, [blob.path for blob in blobs]))
            with _RENAME_LOCK:
                for blob in blobs:
                    self._rename_blob(blob)
            sync_directory(self.directory)
        except BaseException:
            for blob in blobs:
                blob.discard()
            raise

    def _rename_blob(self, blob: StagedBlob) -> None:
        path = self.get_path(blob.sha256)
        if not path.exists():
            blob.path.replace(path)
        elif self.get_integrity_error(blob.sha256):
            path.chmod(0o644)  # Windows does not replace a read-only file
            blob.path.replace(path)
        else:
            blob.discard()
        path.chmod(0o444)


def _sync_file(path: Path) -> None:
    with path.open("r+b", buffering=0) as stream:  # Windows syncs only a handle that is open for writing
        os.fsync(stream.fileno())
