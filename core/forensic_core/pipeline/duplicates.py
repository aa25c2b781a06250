"""Finding recordings that are copies of one another, whatever their gain, trimming or codec."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import batched

import numpy as np

from forensic_core.arrays import Array
from forensic_core.audio.alignment import Alignment, find_alignments, find_cross_alignments
from forensic_core.audio.copy_detection import LevelResult, compare_levels, get_tolerance, is_waveform_copy
from forensic_core.audio.copy_groups import CopyGroups, FirstCopies
from forensic_core.audio.fingerprint import HOP_LENGTH, SAMPLE_RATE, Fingerprint
from forensic_core.case.case import Case
from forensic_core.case.recording import Recording
from forensic_core.case.recording_store import RecordingStore, estimate_decoding_seconds
from forensic_core.case.schema import compute_digest
from forensic_core.concurrency import iter_batches, parallel_map
from forensic_core.pipeline.extraction import get_library_versions
from forensic_core.pipeline.fingerprints import load_fingerprints
from forensic_core.progress import Progress, no_progress

_STAGE = "Checking for duplicates"
_WAVEFORM_BATCH_SIZE = 500  # alignments; their excerpts take up to 200 MB
_PROGRESS_INTERVAL = 256  # alignments

type _Excerpt = tuple[int, int]  # first frame and frame count


def find_duplicate_pairs(
    case: Case, recordings: Sequence[Recording], progress: Progress = no_progress
) -> list[tuple[int, int]]:
    """Return the ids, in ascending order, of the pairs of `recordings` that share audio outside their exclusions.

    Where dozens of recordings share audio, the pairs connect them all but need not include every pair. It is cached.
    """
    ordered = _sort_by_content(recordings)
    key = f"duplicates-{compute_digest([get_library_versions(), [item.audio_identity for item in ordered]])[:32]}"
    if (entry := case.feature_store.get_features(key, 1)) is None:
        entry = [{"pairs": np.array(list(_find_index_pairs(case, ordered, progress)), np.int64)}]
        case.feature_store.put_features(key, entry)
    ids = [(ordered[first].id, ordered[second].id) for first, second in entry[0]["pairs"].tolist()]
    return sorted((min(pair), max(pair)) for pair in ids)


def _find_index_pairs(case: Case, ordered: Sequence[Recording], progress: Progress) -> set[tuple[int, int]]:
    fingerprints = load_fingerprints(case, ordered, progress)
    groups = CopyGroups(len(ordered))
    _verify_alignments(case, find_alignments(fingerprints), (ordered,) * 2, (fingerprints,) * 2, groups, progress)
    pairs = groups.pairs
    first_indices: dict[object, int] = {}
    for index, recording in enumerate(ordered):
        if (first_index := first_indices.setdefault(_get_content_key(recording), index)) != index:
            pairs.add((first_index, index))
    return pairs


def find_copies(
    case: Case, probes: Sequence[Recording], known: Sequence[Recording], progress: Progress = no_progress
) -> dict[int, int]:
    """Return, by probe id, the id of another recording in `known` that shares audio with the probe.

    The result for a probe does not depend on the other `probes`.
    """
    ordered = _sort_by_content(known)
    fingerprints = load_fingerprints(case, probes, progress), load_fingerprints(case, ordered, progress)
    alignments = find_cross_alignments(*fingerprints)
    probe_ids, known_ids = (np.array([item.id for item in items], int) for items in (probes, ordered))
    alignments = alignments[probe_ids[alignments[:, 0]] != known_ids[alignments[:, 1]]]
    copies = FirstCopies()
    indices_by_content = {_get_content_key(recording): index for index, recording in enumerate(ordered)}
    for index, probe in enumerate(probes):
        known_index = indices_by_content.get(_get_content_key(probe))
        if known_index is not None and ordered[known_index].id != probe.id:
            copies.indices[index] = known_index
    _verify_alignments(case, alignments, (probes, ordered), fingerprints, copies, progress)
    return {probes[first].id: ordered[second].id for first, second in copies.indices.items()}


def _get_content_key(recording: Recording) -> tuple[str, tuple[tuple[float, float], ...]]:
    """Return a key that is equal for identical samples, even if they are too short to have fingerprint keys."""
    return recording.quality.sha256, tuple(recording.intervals)


def _sort_by_content(recordings: Iterable[Recording]) -> list[Recording]:
    """Return `recordings` in an order that does not depend on the order of import."""
    return sorted(recordings, key=lambda recording: (_get_content_key(recording), recording.path))


def _iter_rows(alignments: Array, progress: Progress) -> Iterator[Alignment]:
    for batch in iter_batches(len(alignments), _PROGRESS_INTERVAL):
        progress(_STAGE, batch.start, len(alignments))
        yield from map(Alignment._make, alignments[batch].tolist())


def _verify_alignments(
    case: Case,
    alignments: Array,
    recordings: tuple[Sequence[Recording], Sequence[Recording]],
    fingerprints: tuple[Sequence[Fingerprint], Sequence[Fingerprint]],
    collector: CopyGroups | FirstCopies,
    progress: Progress,
) -> None:
    """Report to `collector` on each alignment that it needs. Those whose levels are ambiguous are decoded, last."""
    ambiguous = []
    for alignment in filter(collector.is_needed, _iter_rows(alignments, progress)):
        first_index, second_index, first_start, second_start, length = alignment
        result = compare_levels(
            fingerprints[0][first_index].levels[first_start : first_start + length],
            fingerprints[1][second_index].levels[second_start : second_start + length],
            get_tolerance(recordings[0][first_index].audio_info, recordings[1][second_index].audio_info),
        )
        collector.add_result(alignment, result is LevelResult.COPY)
        if result is LevelResult.AMBIGUOUS:
            ambiguous.append(alignment)
    collector.reset_failures()
    for batch in batched(filter(collector.is_needed, ambiguous), _WAVEFORM_BATCH_SIZE, strict=False):
        for alignment, is_copy in _compare_waveforms(case, batch, *recordings, progress):
            collector.add_result(alignment, is_copy)


def _compare_waveforms(
    case: Case,
    alignments: Sequence[Alignment],
    first: Sequence[Recording],
    second: Sequence[Recording],
    progress: Progress,
) -> Iterator[tuple[Alignment, bool]]:
    recordings_by_id = {}
    excerpts_by_id: defaultdict[int, set[_Excerpt]] = defaultdict(set)
    for item in alignments:
        for recording, start in (
            (first[item.first_index], item.first_start),
            (second[item.second_index], item.second_start),
        ):
            recordings_by_id[recording.id] = recording
            excerpts_by_id[recording.id].add((start, item.length))
    jobs = [(recordings_by_id[recording_id], excerpts) for recording_id, excerpts in excerpts_by_id.items()]
    seconds = estimate_decoding_seconds(recordings_by_id.values())
    read_excerpts = partial(_read_excerpts, case.recording_store)
    results = parallel_map(read_excerpts, jobs, _STAGE, progress, expected_seconds=seconds)
    samples = dict(zip(excerpts_by_id, results, strict=True))

    def is_copy(item: Alignment) -> bool:
        first_recording = first[item.first_index]
        second_recording = second[item.second_index]
        return is_waveform_copy(
            samples[first_recording.id][item.first_start, item.length],
            samples[second_recording.id][item.second_start, item.length],
            get_tolerance(first_recording.audio_info, second_recording.audio_info),
        )

    return zip(alignments, list(parallel_map(is_copy, alignments, _STAGE, progress)), strict=True)


def _read_excerpts(store: RecordingStore, job: tuple[Recording, Iterable[_Excerpt]]) -> dict[_Excerpt, Array]:
    """Return the samples of all the excerpts of a recording, from one decoding pass."""
    recording, excerpts = job
    store.require_intact(recording)
    samples = {(start, length): np.zeros(length * HOP_LENGTH, np.float32) for start, length in excerpts}
    stop = HOP_LENGTH * max(map(sum, samples))
    position = 0
    with closing(store.iter_blocks(recording, SAMPLE_RATE)) as blocks:
        for block in blocks:
            for (start, _), excerpt in samples.items():
                offset = position - start * HOP_LENGTH
                if -len(block) < offset < len(excerpt):
                    excerpt[max(0, offset) : offset + len(block)] = block[max(0, -offset) : len(excerpt) - offset]
            position += len(block)
            if position >= stop:
                break
    return samples
