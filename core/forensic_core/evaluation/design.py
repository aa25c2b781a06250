"""The design check: could this training set mislead, however good the scorer? And which trials may calibrate?"""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from forensic_core.arrays import Array
from forensic_core.evaluation.codes import MIN_GROUP_COUNT, MIN_SUPPORT_RATIO, DesignWarning, WarningCode
from forensic_core.evaluation.labels import UNLABELED, SegmentLabels, SegmentRole, combine_labels
from forensic_core.evaluation.splits import Independence, Split

_MIN_REFERENCE_DURATION = 30  # seconds for each candidate
_SESSION_KEYS = {WarningCode.ONE_SESSION, WarningCode.NO_SESSIONS}


class DesignCheck:
    """Checks the labels and split of a training set. `accepted` holds the keys that the examiner has accepted."""

    def __init__(
        self,
        labels: SegmentLabels,
        split: Split,
        candidates: Sequence[str],
        *,
        enrolls_background: bool,
        accepted: Collection[str] = (),
    ) -> None:
        """`enrolls_background` is True for a pairwise scorer, for which the background supplies same-source trials."""
        self._labels = labels
        self._split = split
        self._candidates = candidates
        self._target = labels.target
        self._enrolls_background = enrolls_background
        self._is_reference = labels.roles == SegmentRole.REFERENCE
        self._is_background = (labels.roles == SegmentRole.BACKGROUND) & (labels.sources != UNLABELED)
        self._is_probe = self._is_reference | (self._is_background & enrolls_background)
        self._min_independence = self._choose_independence()
        self._is_trial = self._is_probe & (split.independence >= self._min_independence)
        # The background calibrates a candidate whose own references give no trial.
        self._is_covered = self._count_units(self._is_trial & self._is_background) >= MIN_GROUP_COUNT
        self.is_usable: Array = self._is_trial | (labels.roles == SegmentRole.TEST)
        """Whether each segment's same-source trial is shaped enough like the question to calibrate on."""
        if not self._is_covered and WarningCode.ONE_PARENT in accepted:
            self.is_usable |= self._is_probe & (split.independence >= Independence.SAME_RECORDING)
        elif not self._is_covered and not _SESSION_KEYS.isdisjoint(accepted):
            self.is_usable |= self._is_probe & (split.independence >= Independence.OTHER_RECORDING)

    def list_warnings(self) -> list[DesignWarning]:
        """Return every warning that the labels raise, blocking ones first."""
        warnings = [*self._check_breadth(), *self._check_rooms(), *self._check_hard_trials()]
        if len(self._candidates) > 1:
            for column in sorted(self._labels.columns.keys() - {self._target, "session", "room"}):
                warnings += self._check_confounding(column)
        if not any(warning.withheld for warning in warnings):
            warnings += self._check_counts()
        durations = np.bincount(self._labels.sources[self._is_reference], self._labels.durations[self._is_reference])
        if names := self._get_names(durations < _MIN_REFERENCE_DURATION):
            warnings.append(
                DesignWarning(code=WarningCode.LITTLE_AUDIO, names=names, values=(_MIN_REFERENCE_DURATION,))
            )
        return sorted(warnings, key=lambda warning: not warning.withheld)

    def count_groups(self) -> int:
        """Return the number of independent groups of same-source trials."""
        return self._count_units(self.is_usable & self._is_probe)

    def count_sources(self) -> int:
        """Return the number of candidates and labelled background sources."""
        return len(np.unique(self._labels.sources[self._is_reference | self._is_background]))

    def _choose_independence(self) -> Independence:
        """Trials across sessions are used if there are enough. A voice is never calibrated on any others."""
        is_cross_session = self._is_probe & (self._split.independence == Independence.OTHER_SESSION)
        if self._target == "speaker" or self._count_units(is_cross_session) >= MIN_GROUP_COUNT:
            return Independence.OTHER_SESSION
        return Independence.OTHER_RECORDING

    def _check_breadth(self) -> Iterator[DesignWarning]:
        """Warn once for each candidate that was not tested across sessions, with the most basic cause."""
        is_tested = np.isin(np.arange(len(self._candidates)), self._labels.sources[self._is_trial])
        is_withheld = ~(is_tested | self._is_covered)
        has_one_parent = self._count_values(self._labels.parents) == 1
        if self._target == "session":
            yield DesignWarning(code=WarningCode.DRIFT, inflates_accuracy=True)
            causes = {WarningCode.ONE_PARENT: ~is_tested}
        elif self._target in ("device", "speaker"):
            sessions = self._labels.columns["session"]
            has_blank = self._count_values(np.where(sessions == UNLABELED, 0, UNLABELED)) > 0
            is_cross_session = is_tested & ("session" in self._split.split_by or "room" in self._split.split_by)
            causes = {
                WarningCode.ONE_PARENT: has_one_parent,
                WarningCode.NO_SESSIONS: ~has_one_parent & ~is_cross_session & has_blank,
                WarningCode.ONE_SESSION: ~has_one_parent & ~is_cross_session & ~has_blank,
            }
        else:
            causes = {WarningCode.ONE_PARENT: ~is_tested}
        for code, is_affected in causes.items():
            if names := self._get_names(is_affected):
                withheld = self._get_names(is_affected & is_withheld)
                yield DesignWarning(code=code, names=names, withheld=withheld, inflates_accuracy=True)

    def _check_rooms(self) -> Iterator[DesignWarning]:
        """A device needs a rival in the same room, or several rooms. A blank label never counts as either."""
        if self._target != "device" or len(self._candidates) == 1:
            return
        rooms = self._labels.columns["room"]
        has_rooms = self._count_values(rooms) > 0
        # Without room labels, one session or one original recording on two devices shows that they were together.
        is_together = self._is_shared(rooms) | (self._count_values(rooms) > 1)
        sessions = self._labels.columns["session"]
        has_sessions = self._count_values(sessions) > 0
        is_together |= ~has_rooms & np.where(
            has_sessions, self._is_shared(sessions), self._is_shared(self._labels.parents)
        )
        if names := self._get_names(~is_together & has_rooms):
            yield DesignWarning(
                code=WarningCode.CONFOUNDED, column="room", names=names, withheld=names, inflates_accuracy=True
            )
        if names := self._get_names(~is_together & ~has_rooms):
            yield DesignWarning(code=WarningCode.NO_ROOMS, names=names, withheld=names, inflates_accuracy=True)

    def _check_hard_trials(self) -> Iterator[DesignWarning]:
        """Without two sessions of one speaker, nothing shows whether the scorer recognizes the session or the voice."""
        speakers = self._labels.columns["speaker"]
        rows = self._is_probe & (speakers != UNLABELED)
        pair_count = len(np.unique(combine_labels(speakers[rows], self._labels.sources[rows])))
        if self._target == "session" and pair_count == len(np.unique(speakers[rows])):
            yield DesignWarning(code=WarningCode.NO_HARD_TRIALS, withheld=tuple(self._candidates))

    def _check_confounding(self, column: str) -> Iterator[DesignWarning]:
        """Warn of candidates that `column` alone would tell from a rival."""
        rows = np.flatnonzero(self._is_reference & (self._labels.columns[column] != UNLABELED))
        values: dict[int, set[int]] = {}
        for source, value in set(
            zip(self._labels.sources[rows].tolist(), self._labels.columns[column][rows].tolist(), strict=True)
        ):
            values.setdefault(source, set()).add(value)
        patterns = set(map(frozenset, values.values()))
        distinctive = {pattern for pattern in patterns if any(pattern.isdisjoint(other) for other in patterns)}
        parent_counts = self._count_values(self._labels.parents)
        is_confounded = np.zeros(len(self._candidates), dtype=bool)
        for source, found in values.items():
            # Values that recur on both sides of the split would make the validation reward the confusion.
            recurs = 2 * len(found) <= parent_counts[source] and column not in self._split.split_by
            is_confounded[source] = frozenset(found) in distinctive and (len(found) == 1 or recurs)
        # A session's speaker and device are part of it, and a population across sessions varies a voice's channel.
        is_harmless = self._target == "session" or (self._target == "speaker" and self._is_covered)
        if (names := self._get_names(is_confounded)) and not (self._target == "session" and column == "speaker"):
            withheld = () if is_harmless else names
            yield DesignWarning(
                code=WarningCode.CONFOUNDED, column=column, names=names, withheld=withheld, inflates_accuracy=True
            )

    def _check_counts(self) -> Iterator[DesignWarning]:
        for code, count in (
            (WarningCode.FEW_GROUPS, self.count_groups()),
            (WarningCode.FEW_SOURCES, self.count_sources()),
        ):
            if count < MIN_SUPPORT_RATIO:
                yield DesignWarning(code=code, values=(count, MIN_SUPPORT_RATIO))

    def _count_units(self, mask: Array) -> int:
        return len(np.unique(self._split.units[mask]))

    def _list_pairs(self, values: Array) -> tuple[Array, Array]:
        """Return the distinct (candidate, value) pairs of the references, without blanks."""
        rows = np.flatnonzero(self._is_reference & (values != UNLABELED))
        rows = rows[np.unique(combine_labels(self._labels.sources[rows], values[rows]), return_index=True)[1]]
        return self._labels.sources[rows], values[rows]

    def _count_values(self, values: Array) -> Array:
        """Return the number of distinct `values` in each candidate's references."""
        return np.bincount(self._list_pairs(values)[0], minlength=len(self._candidates))

    def _is_shared(self, values: Array) -> Array:
        """Return whether each candidate has one of its `values` in common with a rival."""
        sources, found = self._list_pairs(values)
        return np.isin(np.arange(len(self._candidates)), sources[np.bincount(found)[found] > 1])

    def _get_names(self, mask: Array) -> tuple[str, ...]:
        return tuple(self._candidates[index] for index in np.flatnonzero(mask).tolist())
