"""Collecting verified copies, and deciding which alignments still need to be verified."""

from collections import Counter

from forensic_core.audio.alignment import Alignment

_MAX_FAILURE_COUNT = 12  # between two groups, strongest alignment first; they are then simultaneous recordings
_MAX_COMPLETE_GROUP_SIZE = 24  # in a larger group, a pair that is already connected is not compared


class CopyGroups:
    """The pairs of copies within one set. The groups that they connect keep the work linear if copies are many."""

    def __init__(self, count: int) -> None:
        self.pairs: set[tuple[int, int]] = set()
        self._group_ids = list(range(count))
        self._members = [[index] for index in range(count)]
        self._failure_counts: Counter[tuple[int, int]] = Counter()

    def is_needed(self, alignment: Alignment) -> bool:
        first, second = key = self._get_group_ids(alignment)
        if first == second:
            return len(self._members[first]) <= _MAX_COMPLETE_GROUP_SIZE and alignment[:2] not in self.pairs
        return self._failure_counts[key] < _MAX_FAILURE_COUNT

    def add_result(self, alignment: Alignment, is_copy: bool) -> None:
        key = self._get_group_ids(alignment)
        if not is_copy:
            self._failure_counts[key] += 1
            return
        self.pairs.add(alignment[:2])
        smaller, larger = sorted(key, key=lambda group_id: len(self._members[group_id]))
        if smaller != larger:
            for index in self._members[smaller]:
                self._group_ids[index] = larger
            self._members[larger] += self._members[smaller]

    def reset_failures(self) -> None:
        """Allow as many failures again, for a more exact test."""
        self._failure_counts.clear()

    def _get_group_ids(self, alignment: Alignment) -> tuple[int, int]:
        first = self._group_ids[alignment.first_index]
        second = self._group_ids[alignment.second_index]
        return (first, second) if first < second else (second, first)


class FirstCopies:
    """The first copy of each probe in another set. It does not depend on the other probes."""

    def __init__(self) -> None:
        self.indices: dict[int, int] = {}

    def is_needed(self, alignment: Alignment) -> bool:
        return alignment.first_index not in self.indices

    def add_result(self, alignment: Alignment, is_copy: bool) -> None:
        if is_copy:
            self.indices.setdefault(alignment.first_index, alignment.second_index)

    def reset_failures(self) -> None:
        """Do nothing: a probe's failures are not limited."""
