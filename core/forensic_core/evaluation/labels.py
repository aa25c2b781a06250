"""What is known of each segment of a training set, as integer arrays."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from msgspec import Struct

from forensic_core.arrays import Array, take_rows
from forensic_core.models.protocols import TrainingLabels

UNLABELED = -1


class SegmentRole(IntEnum):
    """The role of a segment's recording."""

    REFERENCE = 0
    BACKGROUND = 1
    TEST = 2


class SegmentLabels(Struct, frozen=True, kw_only=True):
    """One row per segment. The rows of a recording are consecutive and in time order, as are a session's parents."""

    target: str
    candidate_count: int
    roles: Array
    sources: Array  # candidates from 0, then the other labelled sources; or UNLABELED
    recordings: Array  # indices into the training set's recordings
    parents: Array  # equal for recordings that share an origin
    durations: Array  # seconds
    columns: dict[str, Array]  # the other label columns, with "codec" and "bit-rate"; UNLABELED for a blank

    def get_rows(self, role: SegmentRole) -> Array:
        """Return the indices of the rows with `role`."""
        return np.flatnonzero(self.roles == role)

    def take(self, rows: Array) -> SegmentLabels:
        """Return the labels of `rows`."""
        return SegmentLabels(
            target=self.target,
            candidate_count=self.candidate_count,
            roles=self.roles[rows],
            sources=self.sources[rows],
            recordings=self.recordings[rows],
            parents=self.parents[rows],
            durations=self.durations[rows],
            columns=take_rows(self.columns, rows),
        )

    def to_training_labels(self, rows: Array) -> TrainingLabels:
        """Return what a scorer is fitted with, for `rows`."""
        return TrainingLabels(
            source_indices=self.sources[rows],
            recording_indices=np.unique(self.recordings[rows], return_inverse=True)[1],
            session_indices=self.columns["session"][rows],
            is_reference=self.roles[rows] == SegmentRole.REFERENCE,
        )


def combine_labels(*columns: Array) -> Array:
    """Number the distinct combinations of the integer `columns` from 0, in lexicographic order."""
    indices = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        values = np.unique(column, return_inverse=True)[1]
        indices = np.unique(indices * (len(values) + 1) + values, return_inverse=True)[1]
    return indices


def find_connected_groups(columns: Sequence[Array]) -> Array:
    """Number the rows so that two rows with an equal value in any of `columns` are in one group."""
    indices = [np.unique(column, return_inverse=True)[1] for column in columns]
    groups = np.arange(len(columns[0]))
    while True:
        previous = groups
        for index in indices:
            minima = np.full(len(groups), len(groups))
            np.minimum.at(minima, index, groups)
            groups = minima[index]
        groups = groups[groups]  # pointer jumping: a chain of n rows converges in O(log n) passes
        if np.array_equal(groups, previous):
            return combine_labels(groups)
