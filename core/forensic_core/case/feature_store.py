"""The feature cache. Deleting it changes no result. An entry is a safetensors file followed by its CRC-32."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

lazy import numpy as np
lazy from safetensors import numpy as safetensors_numpy

from forensic_core.case.blob_store import create_directory
lazy from forensic_core.arrays import Arrays

_CHECKSUM_SIZE = 4


@dataclass(frozen=True)
class FeatureStore:
    """A directory of entries, each with the features of some consecutive segments of one recording."""

    directory: Path
    read_only_directory: Path | None = None  # of further entries

    def get_features(self, key: str, segment_count: int) -> list[Arrays] | None:
        """Return the arrays of each segment, or None if the entry is missing or damaged. A damaged one is deleted."""
        body = _read_entry(self.directory / key, delete_damaged=True)
        if not body and self.read_only_directory:
            body = _read_entry(self.read_only_directory / key, delete_damaged=False)
        if not body:
            return None
        segments: list[Arrays] = [{} for _ in range(segment_count)]
        for tensor_name, array in sorted(safetensors_numpy.load(body).items()):
            index, _, name = tensor_name.partition("/")
            segments[int(index)][name] = array
        return segments

    def put_features(self, key: str, segments: Sequence[Arrays]) -> None:
        """Store the arrays of each of `segments`, unless `key` exists. The checksum detects an interrupted write."""
        create_directory(self.directory)
        body = safetensors_numpy.save(
            {
                f"{index}/{name}": np.asarray(array, order="C")
                for index, arrays in enumerate(segments)
                for name, array in arrays.items()
            }
        )
        with suppress(FileExistsError), (self.directory / key).open("xb") as stream:
            stream.write(body + _compute_checksum(body))


def _read_entry(path: Path, *, delete_damaged: bool) -> bytes | None:
    with suppress(OSError):
        content = path.read_bytes()
        body = content[:-_CHECKSUM_SIZE]
        if body and _compute_checksum(body) == content[-_CHECKSUM_SIZE:]:
            return body
        if delete_damaged:
            path.unlink()
    return None


def _compute_checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECKSUM_SIZE)
