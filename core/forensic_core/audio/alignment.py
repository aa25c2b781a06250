"""Finding the time offsets at which fingerprints share keys, through a sorted index."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from forensic_core.arrays import Array
from forensic_core.audio.fingerprint import PATCH_LENGTH, Fingerprint

_MAX_COMPARISON_COUNT = 24  # per key occurrence, which keeps the work linear in the number of keys
_MATCH_BUDGET = 2**25  # within one set; beyond it a key occurrence keeps fewer matches, and the later ones form a chain
_MIN_MATCH_COUNT = 4
_MAX_SIGNATURE_DISTANCE = 14  # bits of 64
_MAX_OFFSET_COUNT = 3  # per pair of fingerprints
_MIN_RADIUS = 125  # frames on each side of the matching keys
_MAX_RADIUS = 188


class Alignment(NamedTuple):
    """`length` frames of two fingerprints that may hold the same audio."""

    first_index: int
    second_index: int
    first_start: int  # frame
    second_start: int
    length: int


class _KeyTable(NamedTuple):
    """Key occurrences, sorted by key. A position counts frames through all the fingerprints."""

    keys: Array
    positions: Array
    signatures: Array
    ends: Array  # of the fingerprint that holds each occurrence


def find_alignments(fingerprints: Sequence[Fingerprint]) -> Array:
    """Return rows of `Alignment`'s fields among `fingerprints`, those with the most matching keys first."""
    table = _build_table(fingerprints)
    rows = np.flatnonzero(table.keys[:-1] == table.keys[1:]).astype(np.int32)
    return _select_alignments(*_match_rows(table, rows, table, rows + 1), fingerprints, fingerprints)


def find_cross_alignments(probes: Sequence[Fingerprint], known: Sequence[Fingerprint]) -> Array:
    """Likewise for `probes` (first) and `known` (second). A probe's rows do not depend on the other probes."""
    first = _build_table(probes)
    second = _build_table(known)
    matches = _match_rows(first, np.arange(len(first.keys)), second, np.searchsorted(second.keys, first.keys))
    return _select_alignments(*matches, probes, known)


def _get_boundaries(fingerprints: Sequence[Fingerprint]) -> Array:
    """Return the first position of each fingerprint, and then the end of the last."""
    return np.cumsum([0, *(len(fingerprint.levels) for fingerprint in fingerprints)], dtype=np.int32)


def _build_table(fingerprints: Sequence[Fingerprint]) -> _KeyTable:
    def concatenate(name: str) -> Array:
        return np.concatenate([np.empty(0, np.uint32), *(getattr(fingerprint, name) for fingerprint in fingerprints)])

    keys = concatenate("keys")
    keys, order = _unpack_pairs(np.sort(_pack_pairs(keys, np.arange(len(keys), dtype=np.uint32))))
    indices = np.arange(len(fingerprints), dtype=np.int32).repeat([len(item.keys) for item in fingerprints])[order]
    boundaries = _get_boundaries(fingerprints).astype(np.uint32)
    positions = concatenate("key_frames")[order] + boundaries[indices]
    return _KeyTable(keys, positions, concatenate("signatures")[order], boundaries[1:][indices])


def _pack_pairs(high: Array, low: Array) -> Array:
    """Combine two uint32 arrays. Sorting the result is several times as fast as `argsort` or `lexsort`."""
    packed: Array = high.astype(np.uint64) << np.uint64(32) | low
    return packed


def _unpack_pairs(packed: Array) -> tuple[Array, Array]:
    return (packed >> np.uint64(32)).astype(np.uint32), packed.astype(np.uint32)


def _match_rows(first: _KeyTable, first_rows: Array, second: _KeyTable, second_rows: Array) -> tuple[Array, Array]:
    """Pair `first_rows` with the rows from `second_rows` onward that have an equal key and a near signature.

    Return the distinct packed pairs of positions, and the number of keys that match at each.
    """
    matches = [np.empty(0, np.uint64)]
    max_count = _MAX_COMPARISON_COUNT
    if first is second:
        max_count = min(max_count, max(_MIN_MATCH_COUNT, _MATCH_BUDGET // max(1, len(first_rows))))
    remaining_counts = np.full(len(first_rows), max_count, np.int8)
    for _ in range(_MAX_COMPARISON_COUNT):
        is_open = (second_rows < len(second.keys)) & (remaining_counts > 0)
        is_open[is_open] = first.keys[first_rows[is_open]] == second.keys[second_rows[is_open]]
        first_rows, second_rows, remaining_counts = (
            rows[is_open] for rows in (first_rows, second_rows, remaining_counts)
        )
        if not len(first_rows):
            break
        distances = np.bitwise_count(first.signatures[first_rows] ^ second.signatures[second_rows])
        is_match = distances <= _MAX_SIGNATURE_DISTANCE
        if first is second:
            is_match &= second.positions[second_rows] >= first.ends[first_rows]
        matches.append(_pack_pairs(first.positions[first_rows[is_match]], second.positions[second_rows[is_match]]))
        remaining_counts -= is_match
        second_rows += 1
    packed = np.concatenate(matches)
    matches.clear()
    packed.sort()
    starts = np.flatnonzero(_find_changes(packed))
    return packed[starts], np.diff(starts, append=len(packed)).astype(np.int32)


def _find_changes(values: Array) -> Array:
    """Return whether each element is the first, or differs from the one before it."""
    is_changed = np.ones(len(values), bool)
    is_changed[1:] = values[1:] != values[:-1]
    return is_changed


def _select_alignments(
    matches: Array, key_counts: Array, first: Sequence[Fingerprint], second: Sequence[Fingerprint]
) -> Array:
    """Cluster `matches` by pair and offset, and return the largest clusters of each pair."""
    if not len(matches):
        return np.empty((0, len(Alignment._fields)), np.int32)
    boundaries = _get_boundaries(first), _get_boundaries(second)
    (first_indices, frames), (second_indices, offsets) = map(
        _locate_positions, _unpack_pairs(matches), boundaries, strict=True
    )
    offsets -= frames
    pairs = _pack_pairs(first_indices.astype(np.uint32), second_indices.astype(np.uint32))
    order = np.lexsort((offsets, pairs))
    pairs, offsets, frames, key_counts = (values[order] for values in (pairs, offsets, frames, key_counts))
    is_new_pair = _find_changes(pairs)
    starts = np.flatnonzero(is_new_pair | (np.diff(offsets, prepend=0) > 1))
    sizes = np.add.reduceat(key_counts, starts)
    pair_numbers = np.cumsum(is_new_pair[starts])
    ranks = np.arange(len(starts)) - np.searchsorted(pair_numbers, pair_numbers)
    selected = np.lexsort((-sizes, pair_numbers))[ranks < _MAX_OFFSET_COUNT]
    selected = selected[np.argsort(-sizes[selected], kind="stable")]

    cumulative_counts = np.cumsum(key_counts)
    medians = np.searchsorted(
        cumulative_counts, ((cumulative_counts - key_counts)[starts] + sizes // 2)[selected], "right"
    )
    first_index, second_index = (indices.astype(np.int32) for indices in _unpack_pairs(pairs[medians]))
    offset = offsets[medians]
    frame = frames[medians]
    min_frame, max_frame = (extremum.reduceat(frames, starts)[selected] for extremum in (np.minimum, np.maximum))
    center = (min_frame + max_frame) // 2 + PATCH_LENGTH // 2
    start = np.maximum.reduce(
        [np.minimum(min_frame, center - _MIN_RADIUS), frame - _MAX_RADIUS, np.maximum(-offset, 0)]
    )
    stop = np.minimum.reduce(
        [
            np.maximum(max_frame + PATCH_LENGTH, center + _MIN_RADIUS),
            frame + _MAX_RADIUS,
            np.diff(boundaries[0])[first_index],
            np.diff(boundaries[1])[second_index] - offset,
        ]
    )
    return np.column_stack([first_index, second_index, start, start + offset, stop - start])


def _locate_positions(positions: Array, boundaries: Array) -> tuple[Array, Array]:
    """Return the fingerprint index and the frame of each of `positions`."""
    positions = positions.astype(np.int32)
    indices = np.searchsorted(boundaries, positions, "right").astype(np.int32) - 1
    return indices, positions - boundaries[indices]
