"""Cross-validation folds that keep together whatever would reveal a held-out segment's source."""

from collections.abc import Sequence
from copy import replace
from enum import IntEnum

import numpy as np
from msgspec import Struct

from forensic_core.arrays import Array
from forensic_core.evaluation.labels import (
    UNLABELED,
    SegmentLabels,
    SegmentRole,
    combine_labels,
    find_connected_groups,
)

FOLD_COUNT = 4
ALWAYS_TRAINED = -1
TEST_FOLD = -2
"""The fold of the test recordings, which the fit on every reference scores."""

# The label columns that a held-out segment must not share with its source's training segments, strictest first.
_SPLIT_COLUMNS = {
    "device": (
        ("speaker", "session", "room"),
        ("session", "room"),
        ("speaker", "session"),
        ("room",),
        ("session",),
        ("speaker",),
    ),
    "speaker": (("session", "device"), ("session",)),
}
_OTHER_SPLIT_COLUMNS = (("speaker", "session"), ("session",), ("speaker",))


class Independence(IntEnum):
    """How far a same-source trial's probe is from its enrollment."""

    NONE = 0  # the source has one group, so it has no same-source trial
    SAME_RECORDING = 1
    OTHER_RECORDING = 2
    OTHER_SESSION = 3  # for a session target: the other half of the session


class Split(Struct, frozen=True, kw_only=True):
    """One row per segment."""

    folds: Array  # a fold, ALWAYS_TRAINED or TEST_FOLD
    groups: Array  # the segments of one source and group are never divided
    units: Array  # equal for segments that count as one observation in intervals and bounds
    independence: Array
    split_by: tuple[str, ...]  # of the references: label columns, ("parent",) or ("time",)

    @property
    def fold_indices(self) -> list[int]:
        """The folds that hold any segment."""
        return [int(fold) for fold in np.unique(self.folds) if fold >= 0]

    def get_training_rows(self, fold: int) -> Array:
        """Return the rows that the fit of `fold` may use."""
        return np.flatnonzero((self.folds != fold) & (self.folds != TEST_FOLD))


def split_segments(labels: SegmentLabels, seed: int) -> Split:
    """Assign the references to folds by group, and each labelled background source to one fold as a whole."""
    row_count = len(labels.sources)
    folds = np.full(row_count, ALWAYS_TRAINED)
    groups = labels.parents.copy()
    independence = np.full(row_count, Independence.NONE)
    is_countable = np.zeros(row_count, dtype=bool)  # whether the groups of a source are separate observations

    rows = labels.get_rows(SegmentRole.REFERENCE)
    split_by, groups[rows], folds[rows] = _split_references(labels.take(rows), seed)
    independence[rows] = np.where(folds[rows] >= 0, _get_independence(labels.target, split_by), Independence.NONE)
    is_countable[rows] = split_by not in (("parent",), ("time",))
    fold_indices = np.unique(folds[folds >= 0]) if (folds >= 0).any() else np.arange(FOLD_COUNT)

    is_labeled = labels.sources != UNLABELED
    for role in (SegmentRole.BACKGROUND, SegmentRole.TEST):
        rows = np.flatnonzero((labels.roles == role) & is_labeled)
        groups[rows], independence[rows], is_countable[rows] = _group_within_sources(labels.take(rows))
    rows = np.flatnonzero((labels.roles == SegmentRole.BACKGROUND) & is_labeled)
    # The sessions of one speaker are held out together, so that they are each other's hard trials.
    linked = _find_groups(labels.take(rows), ("speaker",) * (labels.target == "session"), labels.sources[rows])
    folds[rows] = fold_indices[linked % len(fold_indices)]
    folds[labels.roles == SegmentRole.TEST] = TEST_FOLD
    # Without labelled occasions a candidate counts twice, which is no more than any labels would give it.
    halves = (labels.roles == SegmentRole.REFERENCE) & (folds % 2 == 1)
    units = combine_labels(labels.roles, labels.sources, np.where(is_countable, groups, halves))
    return Split(folds=folds, groups=groups, units=units, independence=independence, split_by=split_by)


def _split_references(labels: SegmentLabels, seed: int) -> tuple[tuple[str, ...], Array, Array]:
    """Return the columns, groups and folds of the strictest split that tests more than half of the candidates."""
    if labels.target != "session":
        for columns in (*_SPLIT_COLUMNS.get(labels.target, _OTHER_SPLIT_COLUMNS), ()):
            if all((labels.columns[column] != UNLABELED).any() for column in columns):
                groups = _find_groups(labels, columns, labels.parents)
                folds = _assign_folds(labels.sources, groups, seed)
                if 2 * len(np.unique(labels.sources[folds >= 0])) > labels.candidate_count:
                    return columns or ("parent",), groups, folds
    halves = _split_into_halves(labels)
    return ("time",), halves, halves


def _find_groups(labels: SegmentLabels, columns: Sequence[str], base: Array) -> Array:
    """Link the rows by `base` and by `columns`. A blank label could be any value, so it links its whole source."""
    links = [base]
    for column in columns:
        values = labels.columns[column]
        links.append(np.where(values == UNLABELED, -1 - labels.sources, values))
        has_blank = np.isin(labels.sources, labels.sources[values == UNLABELED])
        links.append(np.where(has_blank, -1 - labels.sources, np.arange(len(values))))
    return find_connected_groups(links)


def _assign_folds(sources: Array, groups: Array, seed: int) -> Array:
    """Put each group, largest first, in the fold that has the smallest fraction of its candidates' segments."""
    source_sizes = np.bincount(sources)
    group_sizes = np.bincount(groups)
    group_rows = np.split(np.argsort(groups, kind="stable"), np.cumsum(group_sizes)[:-1])
    order = np.random.default_rng(seed).permutation(len(group_sizes))
    fractions = np.zeros((FOLD_COUNT, len(source_sizes)))
    group_folds = np.empty(len(group_sizes), dtype=int)
    for group in order[np.argsort(-group_sizes[order], kind="stable")]:
        present, counts = np.unique(sources[group_rows[group]], return_counts=True)
        added = counts / source_sizes[present]
        group_folds[group] = np.lexsort((fractions.sum(axis=1), np.round(fractions[:, present] @ added, 12)))[0]
        fractions[group_folds[group], present] += added
    for source in np.flatnonzero(np.count_nonzero(fractions, axis=0) == 1):  # every fit must enroll every candidate
        source_groups = groups[sources == source]
        if ALWAYS_TRAINED not in group_folds[source_groups]:
            group_folds[np.bincount(source_groups).argmax()] = ALWAYS_TRAINED
    folds: Array = group_folds[groups]
    return folds


def _split_into_halves(labels: SegmentLabels) -> Array:
    """Return 0 for the first half of each source and 1 for the second, divided between parents if it has several."""
    halves = np.full(len(labels.sources), ALWAYS_TRAINED)
    for source in np.unique(labels.sources):
        rows = np.flatnonzero(labels.sources == source)
        if len(rows) > 1:
            parents = labels.parents[rows]
            starts = np.flatnonzero(np.diff(parents)) + 1
            starts = starts if len(starts) else np.arange(1, len(rows))
            middle = starts[np.abs(starts - len(rows) / 2).argmin()]
            is_first = np.isin(parents, parents[:middle])
            halves[rows] = np.arange(len(rows)) >= middle if is_first.all() else ~is_first
    return halves


def _group_within_sources(labels: SegmentLabels) -> tuple[Array, Array, Array]:
    """Return each row's group, independence and countability under the strictest split that divides its source."""
    groups = np.zeros(len(labels.sources), dtype=int)
    independence = np.full(len(groups), Independence.NONE)
    is_countable = np.zeros(len(groups), dtype=bool)
    if labels.target == "session":
        groups = _split_into_halves(labels)
        is_divided = _count_by_source(labels.sources, labels.parents) > 1
        return groups * is_divided, np.where(is_divided, Independence.OTHER_SESSION, independence), is_divided
    local_columns = {
        name: np.where(values == UNLABELED, UNLABELED, combine_labels(labels.sources, values))
        for name, values in labels.columns.items()
    }
    local = replace(labels, columns=local_columns)
    for columns in (*_SPLIT_COLUMNS.get(labels.target, _OTHER_SPLIT_COLUMNS), ()):
        found = _find_groups(local, columns, combine_labels(labels.sources, labels.parents))
        rows = (independence == Independence.NONE) & (_count_by_source(labels.sources, found) > 1)
        groups[rows] = found[rows]
        independence[rows] = _get_independence(labels.target, columns)
        is_countable[rows] = bool(columns)
    return groups, independence, is_countable


def _count_by_source(sources: Array, values: Array) -> Array:
    """Return, for each row, the number of distinct `values` that its source has."""
    first_rows = np.unique(combine_labels(sources, values), return_index=True)[1]
    counts: Array = np.bincount(sources[first_rows])[sources]
    return counts


def _get_independence(target: str, split_by: tuple[str, ...]) -> Independence:
    if target == "session" or "session" in split_by or "room" in split_by:
        return Independence.OTHER_SESSION
    return Independence.SAME_RECORDING if split_by == ("time",) else Independence.OTHER_RECORDING
