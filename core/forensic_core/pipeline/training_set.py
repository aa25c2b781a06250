"""The recordings that a model of one target is trained on, and their labels as arrays."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from copy import replace
from functools import cached_property
from typing import Self

import numpy as np

from forensic_core.arrays import Array
from forensic_core.audio.condition import Condition
from forensic_core.case.digests import list_training_recordings
from forensic_core.case.model import Model
from forensic_core.case.recording import LABEL_COLUMNS, Recording, Role
from forensic_core.errors import EarmarkError
from forensic_core.evaluation.codes import DesignWarning, WarningCode
from forensic_core.evaluation.labels import UNLABELED, SegmentLabels, SegmentRole, find_connected_groups
from forensic_core.models.recipe import Recipe
from forensic_core.pipeline.conditions import choose_base_condition, get_band_limit, get_coding
from forensic_core.pipeline.segments import MIN_SEGMENT_DURATION, Interval, limit_segments, split_into_segments
from forensic_core.text.formatting import join_names

MAX_CANDIDATE_COUNT = 500
MAX_SEGMENT_COUNTS = {Role.REFERENCE: 20_000, Role.BACKGROUND: 1_500, Role.TEST: 20_000}
"""About 28 hours of references and 2 hours of background. Beyond them segments are subsampled, so memory is bounded."""

_SEGMENT_ROLES = {
    Role.REFERENCE: SegmentRole.REFERENCE,
    Role.BACKGROUND: SegmentRole.BACKGROUND,
    Role.TEST: SegmentRole.TEST,
}
_MIN_BAND_FRACTION = 0.8

type FindDuplicates = Callable[[Sequence[Recording]], Iterable[tuple[int, int]]]


class TrainingSet:
    """References, background and test recordings, in an order that does not depend on the order of import.

    It never holds a questioned recording. `find_duplicates` returns the pairs of ids that are near-duplicates.
    """

    def __init__(self, recordings: Iterable[Recording], target: str, find_duplicates: FindDuplicates) -> None:
        self.target = target
        self.all_recordings = list_training_recordings(recordings, target)
        ordered = sorted(self.all_recordings, key=self._get_sort_key)
        self.references = [recording for recording in ordered if recording.role == Role.REFERENCE]
        self.candidates = tuple(sorted({reference.get_label(target) for reference in self.references}))
        if not self.candidates:
            raise EarmarkError(f"No reference has a {target} label. Add a reference recording and label its {target}.")
        if len(self.candidates) > MAX_CANDIDATE_COUNT:
            raise EarmarkError(
                f"There are {len(self.candidates):,} {target}s, and a model takes at most {MAX_CANDIDATE_COUNT}."
            )
        self.condition = choose_base_condition(self.references, target)
        background = [recording for recording in ordered if recording.role == Role.BACKGROUND]
        self._mislabeled = [recording for recording in background if recording.get_label(target) in self.candidates]
        background = [
            item for item in background if item.get_label(target) not in self.candidates and self._fills_band(item)
        ]
        self.surplus_ids = self._find_surplus_ids(self.references) | self._find_surplus_ids(background)
        """The references and background beyond `MAX_SEGMENT_COUNTS`, which are never opened."""
        self.duplicate_pairs = tuple(find_duplicates([item for item in ordered if item.id not in self.surplus_ids]))
        self._copies = self._link_recordings(ordered, lambda recording: recording.quality.sha256)
        self._parents = self._link_recordings(
            ordered,
            lambda recording: recording.quality.sha256,
            lambda recording: recording.sha256,
            lambda recording: recording.get_label("parent"),
        )
        used_parents = {self._parents[reference.id] for reference in self.references}
        self.tests = [item for item in ordered if item.role == Role.TEST and self._parents[item.id] not in used_parents]
        used_parents |= {self._parents[test.id] for test in self.tests}
        self.background = [
            item
            for item in background
            if item.id not in self.surplus_ids and self._parents[item.id] not in used_parents
        ]
        self.recordings = [*self.references, *self.background, *self.tests]
        """Those in use. `SegmentLabels.recordings` indexes this list."""

    @classmethod
    def restore(cls, model: Model) -> Self:
        """Return the training set of a saved `model`."""
        return cls(model.recordings, model.card.target, lambda _: model.duplicate_pairs)

    def plan_segments(self, condition: Condition, recipe: Recipe) -> list[list[Interval]]:
        """Return the segments of each of `recordings`."""
        duration = condition.max_duration or recipe.piece_seconds
        references, background, tests = (
            self._limit_segments(recordings, duration, self.surplus_ids)
            for recordings in (self.references, self.background, self.tests)
        )
        if max_count := recipe.get_max_unlabeled_count(duration):
            indices = [index for index, item in enumerate(self.background) if not item.get_label(self.target)]
            limited = limit_segments([background[index] for index in indices], [""] * len(indices), max_count)
            for index, segments in zip(indices, limited, strict=True):
                background[index] = segments
        return [*references, *background, *tests]

    def label_segments(self, recording_indices: Array, durations: Array) -> SegmentLabels:
        """Return the labels of segments, given the index in `recordings` of each. Every candidate needs one."""
        labels = self._recording_labels.take(recording_indices)
        sources = labels.sources[labels.roles == SegmentRole.REFERENCE]
        if missing := [self.candidates[index] for index in np.setdiff1d(range(len(self.candidates)), sources)]:
            paths = [reference.name for reference in self.references if reference.get_label(self.target) in missing]
            raise EarmarkError(
                f"The references for {join_names(missing)} are silent or shorter than {MIN_SEGMENT_DURATION:g} s"
                f" ({join_names(paths)}). Check their channels and exclusions, or remove them."
            )
        return replace(labels, durations=durations)

    def iter_warnings(self) -> Iterator[DesignWarning]:
        """Yield the design warnings that concern the recordings' audio and format."""
        target = self.target
        candidates_by_audio = defaultdict(set)
        for reference in self.references:
            candidates_by_audio[self._copies[reference.id], *reference.intervals].add(reference.get_label(target))
        if names := tuple(sorted({*group for group in candidates_by_audio.values() if len(group) > 1})):
            yield DesignWarning(code=WarningCode.SHARED_AUDIO, names=names, withheld=names, inflates_accuracy=True)
        band = self.condition.low_frequency, self.condition.high_frequency
        limits = {reference.id: get_band_limit(reference) for reference in self.references}
        wide = {item.get_label(target) for item in self.references if limits[item.id] > 1.2 * band[1]}
        if wide and len(set(limits.values())) > 1:
            yield DesignWarning(code=WarningCode.BANDWIDTH, names=tuple(sorted(wide)), values=band)
        if narrow := tuple(reference.name for reference in self.references if not self._fills_band(reference)):
            yield DesignWarning(code=WarningCode.NARROW, names=narrow, values=band)
        if mislabeled := tuple(recording.name for recording in self._mislabeled):
            yield DesignWarning(code=WarningCode.BACKGROUND_IS_CANDIDATE, names=mislabeled)
        explained_ids = {recording.id for recording in (*self.recordings, *self._mislabeled)} | self.surplus_ids
        if unused := tuple(sorted(item.name for item in self.all_recordings if item.id not in explained_ids)):
            yield DesignWarning(code=WarningCode.UNUSED, names=unused)

    @cached_property
    def _recording_labels(self) -> SegmentLabels:
        """The labels with one row for each recording."""
        recordings = self.recordings
        names = {*LABEL_COLUMNS, *(*reference.labels for reference in self.references)} - {"parent"} | {self.target}
        columns = {name: [recording.get_label(name) for recording in recordings] for name in names}
        codings = [get_coding(recording) for recording in recordings]
        columns["codec"] = [coding.family or "uncompressed" for coding in codings]
        if len(set(columns["codec"][: len(self.references)])) == 1:  # otherwise the codec is the one fact to report
            columns["bit-rate"] = [str(coding.bit_rate if coding.is_heavy else "high") for coding in codings]
        return SegmentLabels(
            target=self.target,
            candidate_count=len(self.candidates),
            roles=np.array([_SEGMENT_ROLES[recording.role] for recording in recordings]),
            sources=_number_labels(columns[self.target], self.candidates),
            recordings=np.arange(len(recordings)),
            parents=np.array([self._parents[recording.id] for recording in recordings]),
            durations=np.array([recording.duration for recording in recordings]),
            columns={name: _number_labels(values) for name, values in columns.items()},
        )

    def _find_surplus_ids(self, recordings: Sequence[Recording]) -> set[int]:
        plans = zip(recordings, self._limit_segments(recordings, Recipe.piece_seconds, ()), strict=True)
        return {item.id for item, segments in plans if not segments and split_into_segments(item.intervals, math.inf)}

    def _limit_segments(
        self, recordings: Sequence[Recording], duration: float, skipped_ids: Container[int]
    ) -> list[list[Interval]]:
        """Return the segments of `recordings`, which have one role, within that role's limit."""
        if not recordings:
            return []
        return limit_segments(
            [[] if item.id in skipped_ids else split_into_segments(item.intervals, duration) for item in recordings],
            [recording.get_label(self.target) for recording in recordings],
            MAX_SEGMENT_COUNTS[recordings[0].role],
        )

    def _link_recordings(
        self, recordings: Sequence[Recording], *get_keys: Callable[[Recording], str]
    ) -> dict[int, int]:
        """Return a group number for each id. Near-duplicates, and recordings with an equal key, share a group."""
        rows = {recording.id: row for row, recording in enumerate(recordings)}
        pairs = [pair for pair in self.duplicate_pairs if pair[0] in rows and pair[1] in rows]
        # Each pair adds two rows, which stand for its recordings and are linked by a column of their own.
        members = np.array([*range(len(recordings)), *(rows[recording_id] for pair in pairs for recording_id in pair)])
        columns = [members, np.append(-1 - np.arange(len(recordings)), np.arange(len(pairs)).repeat(2))]
        for get_key in get_keys:
            keys = _number_labels([get_key(recording) for recording in recordings])
            columns.append(np.where(keys == UNLABELED, -1 - np.arange(len(keys)), keys)[members])
        return dict(zip(rows, find_connected_groups(columns)[: len(rows)].tolist(), strict=True))

    def _get_sort_key(self, recording: Recording) -> tuple[object, ...]:
        """Natural order of parent and path is taken as the order in time within a session."""
        names = (recording.get_label("parent"), recording.path)
        padded = (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name) for name in names)
        return recording.get_label(self.target), *padded, recording.audio_identity, sorted(recording.labels.items())

    def _fills_band(self, recording: Recording) -> bool:
        return get_band_limit(recording) >= _MIN_BAND_FRACTION * self.condition.high_frequency


def _number_labels(labels: Sequence[str], first: Sequence[str] = ()) -> Array:
    """Number `labels` from 0, starting with those in `first`. A blank is UNLABELED."""
    ordered = [*first, *sorted(set(labels) - {"", *first})]
    numbers = {label: number for number, label in enumerate(ordered)}
    return np.array([numbers.get(label, UNLABELED) for label in labels])
