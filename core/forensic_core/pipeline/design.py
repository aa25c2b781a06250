"""The design check of a training set, and of a case's other recordings against it."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import replace

import numpy as np

from forensic_core.case.case import Case
from forensic_core.case.digests import list_training_recordings
from forensic_core.case.recording import Recording, Role
from forensic_core.errors import EarmarkError
from forensic_core.evaluation.codes import DesignWarning, WarningCode
from forensic_core.evaluation.design import DesignCheck
from forensic_core.evaluation.labels import SegmentLabels
from forensic_core.evaluation.splits import Split, split_segments
from forensic_core.models.recipe import Recipe
from forensic_core.pipeline.conditions import ConditionMatcher
from forensic_core.pipeline.duplicates import find_duplicate_pairs
from forensic_core.pipeline.training_set import TrainingSet
from forensic_core.progress import Progress
from forensic_core.text.audio import describe_condition
from forensic_core.text.formatting import join_names

_ACCEPTABLE_CODES = (
    WarningCode.ONE_SESSION,
    WarningCode.NO_SESSIONS,
    WarningCode.ONE_PARENT,
    WarningCode.NO_ROOMS,
    WarningCode.NO_HARD_TRIALS,
    WarningCode.SHARED_AUDIO,
)


def select_training_set(case: Case, target: str, progress: Progress, candidates: Collection[str] = ()) -> TrainingSet:
    """Return the training set of `case` for `target`. If `candidates` are given, other references are background."""
    recordings = list_training_recordings(case.recordings, target)
    labels = {recording.get_label(target) for recording in recordings if recording.role == Role.REFERENCE}
    if missing := sorted(set(candidates) - labels):
        raise EarmarkError(
            f"No reference has the {target} {missing[0]!r}. Choose from {join_names(sorted(labels), 10)}."
        )
    others = labels.difference(candidates or labels)
    recordings = tuple(
        replace(item, role=Role.BACKGROUND)
        if item.role == Role.REFERENCE and item.get_label(target) in others
        else item
        for item in recordings
    )
    return TrainingSet(recordings, target, lambda used: find_duplicate_pairs(case, used, progress))


def build_design_check(
    training_set: TrainingSet, recipe: Recipe, labels: SegmentLabels, split: Split, accepted: Collection[str] = ()
) -> DesignCheck:
    """Return the check of `labels` and `split` for the kind of scorer that `recipe` gives."""
    is_pairwise = recipe.is_auto or len(training_set.candidates) == 1
    return DesignCheck(labels, split, training_set.candidates, enrolls_background=is_pairwise, accepted=accepted)


def check_training_set(training_set: TrainingSet, recipe: Recipe) -> list[DesignWarning]:
    """Return the warnings that the records of `training_set` raise, without decoding any audio."""
    plans = training_set.plan_segments(training_set.condition, recipe)
    labels = training_set.label_segments(
        np.arange(len(plans)).repeat(list(map(len, plans))),
        np.array([stop - start for plan in plans for start, stop in plan]),
    )
    check = build_design_check(training_set, recipe, labels, split_segments(labels, recipe.seed))
    return sort_warnings([*check.list_warnings(), *training_set.iter_warnings()])


def sort_warnings(warnings: Iterable[DesignWarning]) -> list[DesignWarning]:
    """Return `warnings` with those that withhold ratios first."""
    return sorted(warnings, key=lambda warning: not warning.withheld)


def accept_warnings(warnings: Sequence[DesignWarning], reasons: Mapping[str, str]) -> tuple[DesignWarning, ...]:
    """Attach the examiner's `reasons`, by key. A known key that withholds nothing in this case has no effect."""
    for key, reason in reasons.items():
        if key not in _ACCEPTABLE_CODES and not key.startswith(f"{WarningCode.CONFOUNDED}-"):
            keys = ", ".join(warning.key for warning in warnings if warning.withheld) or "none"
            raise EarmarkError(f"No design warning called {key!r} withholds a ratio. Those that do: {keys}.")
        if not reason.strip():
            raise EarmarkError(f"Give a reason for accepting {key}. The report prints it.")
    return tuple(replace(item, accepted=reasons.get(item.key, "")) if item.withheld else item for item in warnings)


def find_exact_copies(probes: Iterable[Recording], known: Iterable[Recording]) -> dict[int, Recording]:
    """Return, by probe id, a `known` recording with the same file, samples or parent label."""

    def list_origins(recording: Recording) -> list[tuple[str, str]]:
        origins = {
            "file": recording.sha256,
            "samples": recording.quality.sha256,
            "parent": recording.get_label("parent"),
        }
        return [(kind, value) for kind, value in origins.items() if value]

    fitted = sorted((item for item in known if item.role != Role.TEST), key=lambda item: item.name, reverse=True)
    by_origin = {origin: recording for recording in fitted for origin in list_origins(recording)}
    return {probe.id: by_origin[origin] for probe in probes for origin in list_origins(probe) if origin in by_origin}


def iter_case_warnings(case: Case, training_set: TrainingSet, recipe: Recipe) -> Iterator[DesignWarning]:
    """Yield the warnings that concern the recordings of `case` that are outside `training_set`."""
    references = case.get_recordings_by_role(Role.REFERENCE)
    if unlabeled := tuple(item.name for item in references if not item.get_label(training_set.target)):
        yield DesignWarning(code=WarningCode.UNLABELED, names=unlabeled)
    questioned = case.get_recordings_by_role(Role.QUESTIONED)
    copies = find_exact_copies(questioned, training_set.all_recordings)
    if copied := tuple(recording.name for recording in questioned if recording.id in copies):
        yield DesignWarning(code=WarningCode.QUESTIONED_IS_REFERENCE, names=copied)
    matcher = ConditionMatcher(training_set.references, training_set.condition, recipe.piece_seconds)
    matches = [(recording, matcher.match_recording(recording)) for recording in questioned]
    if uncovered := tuple(recording.name for recording, match in matches if match.mismatch_reason):
        yield DesignWarning(code=WarningCode.UNCOVERED, names=uncovered)
    if conditions := {match.condition for _, match in matches} - {training_set.condition}:
        yield DesignWarning(code=WarningCode.PREPARED, names=tuple(sorted(map(describe_condition, conditions))))
