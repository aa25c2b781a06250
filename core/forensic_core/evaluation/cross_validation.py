"""Scoring one fold's held-out segments with a scorer that was fitted without them."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from forensic_core.arrays import Array, Arrays, average_rows, subsample_uniformly, take_rows
from forensic_core.evaluation.labels import UNLABELED, SegmentLabels, SegmentRole, combine_labels
from forensic_core.evaluation.splits import FOLD_COUNT, TEST_FOLD, Independence, Split
from forensic_core.evaluation.trials import NO_COLUMN, OutOfFoldScores, assign_windows, compute_offsets
from forensic_core.models.protocols import Scorer, TrainingLabels
from forensic_core.models.verification import VerificationScorer

type FitScorer = Callable[[Arrays, TrainingLabels], Scorer]

_MAX_BACKGROUND_COLUMNS = 64  # background sources that one fold enrolls
_MIN_BACKGROUND_SOURCES = 8  # with fewer, a classifier is refitted without some candidates to get unknown sources
_NUISANCE_COLUMNS = {"device": ("room", "session"), "session": ("speaker",), "speaker": ("session", "device")}


class Fold:
    """The training and held-out rows of one fold. TEST_FOLD trains on every reference."""

    def __init__(self, labels: SegmentLabels, split: Split, index: int, features: Arrays) -> None:
        self.labels = labels
        self.split = split
        self.index = index
        self.features = features
        self.training_rows = split.get_training_rows(index)
        self.held_out_rows = np.flatnonzero(split.folds == index)

    def fit(self, fit_scorer: FitScorer, rows: Array | None = None) -> Scorer:
        """Fit a scorer on `rows`, by default the training rows."""
        rows = self.training_rows if rows is None else rows
        return fit_scorer(take_rows(self.features, rows), self.labels.to_training_labels(rows))

    def score_candidates(self, scorer: Scorer, duration: float = 0) -> OutOfFoldScores:
        """Score the held-out rows against the candidates, in windows of `duration` seconds."""
        windows = assign_windows(self.labels, self.split, self.held_out_rows, duration)
        scores = scorer.score(take_rows(self.features, self.held_out_rows), windows)
        return self.tabulate_scores(scores, windows)

    def score_trials(self, scorer: Scorer, fit_scorer: FitScorer, durations: Sequence[float]) -> list[OutOfFoldScores]:
        """Return the same-source and different-source trials of the held-out rows, for each of `durations`."""
        if self.index == TEST_FOLD:
            return [self.score_candidates(scorer, duration) for duration in durations]
        if isinstance(scorer, VerificationScorer):
            return self._score_verification_trials(scorer, durations)
        tables = [self.score_candidates(scorer, duration) for duration in durations]
        if (is_enrolled := self._choose_enrolled_candidates()) is not None:
            sources = self.labels.sources[self.training_rows]
            refitted = self.fit(fit_scorer, self.training_rows[~np.isin(sources, np.flatnonzero(~is_enrolled))])
            for table, duration in zip(tables, durations, strict=True):
                windows = assign_windows(self.labels, self.split, self.held_out_rows, duration)
                scores = refitted.score(take_rows(self.features, self.held_out_rows), windows)
                is_left_out = np.isin(table.true_columns, np.flatnonzero(~is_enrolled))
                table.unknown_scores[np.ix_(is_left_out, is_enrolled)] = scores[is_left_out]
        return tables

    def _choose_enrolled_candidates(self) -> Array | None:
        """Return which candidates a classifier's second fit keeps, or None if that fit is not needed or possible."""
        labels = self.labels
        count = labels.candidate_count
        background_count = len(np.unique(labels.sources[labels.sources >= count]))
        if background_count >= _MIN_BACKGROUND_SOURCES and labels.target != "session":
            return None
        period = min(count, FOLD_COUNT)
        is_enrolled: Array = np.arange(count) % period != self.index % period
        return is_enrolled if is_enrolled.sum() >= 2 else None

    def tabulate_scores(self, scores: Array, windows: Array) -> OutOfFoldScores:
        """Return the table for the (windows, candidates) `scores` of the held-out rows."""
        first_rows = self.held_out_rows[np.unique(windows, return_index=True)[1]]
        sources = self.labels.sources[first_rows]
        is_candidate = sources < self.labels.candidate_count
        reference_rows = self.labels.get_rows(SegmentRole.REFERENCE)
        return OutOfFoldScores(
            scores=np.where(is_candidate[:, None], scores, np.nan),
            unknown_scores=np.where(is_candidate[:, None], np.nan, scores),
            is_hard=self._find_hard_trials(first_rows, reference_rows, self.labels.sources[reference_rows]),
            true_columns=np.where(is_candidate, sources, NO_COLUMN),
            first_rows=first_rows,
            durations=np.bincount(windows, self.labels.durations[self.held_out_rows]),
        )

    def _score_verification_trials(
        self, scorer: VerificationScorer, durations: Sequence[float]
    ) -> list[OutOfFoldScores]:
        """A pairwise scorer needs no refit: any source can be enrolled, and any column can be dropped."""
        labels = self.labels
        count = labels.candidate_count
        sides = self._divide_shared_parents()
        background = _BackgroundEnrollments(self, scorer)
        parts = [
            (scorer.enrollments, scorer.enrollment_counts),
            *self._extend_enrollments(scorer, sides),
            (background.embeddings, background.counts),
        ]
        enrollments, counts = map(np.concatenate, zip(*parts, strict=True))
        features = take_rows(self.features, self.held_out_rows)
        tables = []
        for duration in durations:
            windows = assign_windows(labels, self.split, self.held_out_rows, duration)
            all_scores = scorer.compare(scorer.embed(features, windows), enrollments, counts)
            scores, first_scores, second_scores, group_scores = np.hsplit(all_scores, count * np.arange(1, 4))
            table = self.tabulate_scores(scores, windows)
            full_scores = np.where(sides[table.first_rows, None] == 1, second_scores, first_scores)
            is_own = table.true_columns[:, None] == np.arange(count)
            background_scores, own_columns, own_scores = background.select_scores(group_scores, table.first_rows)
            unknown_scores = np.hstack([np.where(is_own, np.nan, full_scores), background_scores])
            scores = np.hstack([table.scores, np.full_like(background_scores, np.nan)])
            probes = np.flatnonzero(own_columns != NO_COLUMN)
            scores[probes] = unknown_scores[probes]
            scores[probes, count + own_columns[probes]] = own_scores[probes]
            is_hard = self._find_hard_trials(table.first_rows, background.enrolled_rows, background.enrolled_columns)
            tables.append(
                OutOfFoldScores(
                    scores=scores,
                    unknown_scores=unknown_scores,
                    is_hard=np.hstack([table.is_hard, is_hard]),
                    true_columns=np.where(own_columns == NO_COLUMN, table.true_columns, count + own_columns),
                    first_rows=table.first_rows,
                    durations=table.durations,
                )
            )
        return tables

    def _divide_shared_parents(self) -> Array:
        """Return 0 or 1 for each half of the held-out parents that several sources recorded, and -1 for other rows."""
        labels = self.labels
        rows = self.held_out_rows
        first_rows = rows[np.unique(combine_labels(labels.parents[rows], labels.sources[rows]), return_index=True)[1]]
        parents, source_counts = np.unique(labels.parents[first_rows], return_counts=True)
        first_half, second_half = np.array_split(parents[source_counts > 1], 2)
        return np.select([np.isin(labels.parents, first_half), np.isin(labels.parents, second_half)], [0, 1], -1)

    def _extend_enrollments(self, scorer: VerificationScorer, sides: Array) -> Iterator[tuple[Array, Array]]:
        """Yield the candidates' enrollments and counts for different-source trials, for the probes of each side.

        A fold that holds out a session or room has none of it in its enrollments, but the final model has. So they are
        extended with the held-out references, except for those of the side's parents, which are the same utterances.
        """
        labels = self.labels
        rows = self.held_out_rows[labels.roles[self.held_out_rows] == SegmentRole.REFERENCE]
        if not len(rows) or self.split.split_by in (("speaker",), ("parent",)):
            yield from [(scorer.enrollments, scorer.enrollment_counts)] * 2
            return
        _, first, recordings = np.unique(labels.recordings[rows], return_index=True, return_inverse=True)
        embeddings = scorer.embed(take_rows(self.features, rows), recordings)
        is_member = labels.sources[rows[first]] == np.arange(labels.candidate_count)[:, None]
        for side in (0, 1):
            is_added = is_member & (sides[rows[first]] != side)
            counts = scorer.enrollment_counts + is_added.sum(axis=1)
            sums = scorer.enrollments * scorer.enrollment_counts[:, None] + is_added @ embeddings
            yield (sums / counts[:, None]).astype(embeddings.dtype), counts

    def _find_hard_trials(self, probe_rows: Array, enrolled_rows: Array, enrolled_columns: Array) -> Array:
        """Return (probes, columns): whether a column enrolls a row that shares a nuisance label with a probe."""
        is_hard = np.zeros((len(probe_rows), enrolled_columns.max(initial=-1) + 1), dtype=bool)
        for name in _NUISANCE_COLUMNS.get(self.labels.target, ()):
            values = self.labels.columns[name]
            has_value = np.zeros((values.max() + 2, is_hard.shape[1]), dtype=bool)
            has_value[values[enrolled_rows], enrolled_columns] = True
            has_value[UNLABELED] = False
            is_hard |= has_value[values[probe_rows]]
        return is_hard


class _BackgroundEnrollments:
    """A fold's held-out background sources, each enrolled once for each of its groups, from its other groups.

    An enrollment has no more groups and no more audio than the smallest candidate's, so that its trials are as hard.
    """

    def __init__(self, fold: Fold, scorer: VerificationScorer) -> None:
        labels = fold.labels
        split = fold.split
        rows = fold.held_out_rows[labels.roles[fold.held_out_rows] == SegmentRole.BACKGROUND]
        divided_sources = np.unique(labels.sources[rows[split.independence[rows] != Independence.NONE]])
        other_sources = np.setdiff1d(labels.sources[rows], divided_sources)
        sources = subsample_uniformly(divided_sources, _MAX_BACKGROUND_COLUMNS)
        sources = np.sort(np.append(sources, other_sources[: _MAX_BACKGROUND_COLUMNS - len(sources)]))
        rows = rows[np.isin(labels.sources[rows], sources)]
        cells = combine_labels(labels.sources[rows], split.groups[rows])
        self._cells = np.full(len(labels.sources), NO_COLUMN)
        self._cells[rows] = cells
        self._is_background = labels.roles == SegmentRole.BACKGROUND
        self._cell_columns = np.searchsorted(sources, labels.sources[rows[np.unique(cells, return_index=True)[1]]])
        _, self._first_cells, self._cell_counts = np.unique(self._cell_columns, return_index=True, return_counts=True)

        # Cell c is scored against the next `size` cells of its source, cyclically.
        offsets = np.arange(len(self._cell_columns))
        counts = self._cell_counts[self._cell_columns][:, None]
        distances = (offsets - offsets[:, None]) % counts
        max_group_count, max_duration = _measure_smallest_enrollment(fold)
        sizes = np.clip(counts - 1, 1, max_group_count)
        is_enrolled = (self._cell_columns == self._cell_columns[:, None]) & ((distances - 1) % counts < sizes)
        self.embeddings = scorer.enrollments[:0]
        self.counts = scorer.enrollment_counts[:0]
        if len(rows):
            kept = compute_offsets(cells, labels.durations[rows]) < max_duration / sizes[cells, 0]
            _, first, recordings = np.unique(labels.recordings[rows[kept]], return_index=True, return_inverse=True)
            cell_means = average_rows(
                scorer.embed(take_rows(fold.features, rows[kept]), recordings), cells[kept][first]
            )
            weights = is_enrolled * np.bincount(cells[kept][first])
            self.counts = weights.sum(axis=1)
            self.embeddings = (weights @ cell_means / self.counts[:, None]).astype(cell_means.dtype)
        is_in_first = is_enrolled[self._first_cells].any(axis=0)[cells]
        self.enrolled_rows = rows[is_in_first]
        self.enrolled_columns = self._cell_columns[cells[is_in_first]]

    def select_scores(self, cell_scores: Array, probe_rows: Array) -> tuple[Array, Array, Array]:
        """From (probes, cells), return the different-source scores by source, and each probe's own column and score."""
        scores = np.where(self._is_background[probe_rows, None], cell_scores[:, self._first_cells], np.nan)
        cells = self._cells[probe_rows]
        own_columns = np.full(len(cells), NO_COLUMN)
        own_scores = np.full(len(cells), np.nan)
        probes = np.flatnonzero(cells != NO_COLUMN)
        columns = self._cell_columns[cells[probes]]
        scores[probes, columns] = np.nan
        own_columns[probes] = np.where(self._cell_counts[columns] > 1, columns, NO_COLUMN)
        own_scores[probes] = cell_scores[probes, cells[probes]]
        return scores, own_columns, own_scores


def _measure_smallest_enrollment(fold: Fold) -> tuple[int, float]:
    """Return the fewest independent groups, and the least audio in seconds, that any candidate's references have."""
    rows = fold.labels.get_rows(SegmentRole.REFERENCE)
    occasions = fold.split.units[rows] * (fold.split.split_by not in (("parent",), ("time",)))
    first_rows = rows[np.unique(combine_labels(fold.labels.sources[rows], occasions), return_index=True)[1]]
    durations = np.bincount(fold.labels.sources[rows], fold.labels.durations[rows])
    return int(np.bincount(fold.labels.sources[first_rows]).min()), float(durations.min())
