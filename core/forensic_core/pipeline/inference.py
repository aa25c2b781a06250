"""Scoring questioned recordings with a saved model. Nothing here fits anything."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from copy import replace
from itertools import groupby

import numpy as np

from forensic_core.arrays import Array, Arrays, average_rows, take_rows
from forensic_core.audio.condition import Condition
from forensic_core.case.case import Case
from forensic_core.case.digests import compute_input_digest
from forensic_core.case.finding import Finding
from forensic_core.case.model import Model, Variant
from forensic_core.case.recording import Recording, Role
from forensic_core.evaluation.codes import Message, ReasonCode
from forensic_core.evaluation.trials import divide_runs
from forensic_core.models.extractors import SpeechExtractor, SummaryExtractor, get_speech_durations
from forensic_core.models.methods import Method
from forensic_core.pipeline.conditions import ConditionMatch, ConditionMatcher
from forensic_core.pipeline.design import find_exact_copies
from forensic_core.pipeline.duplicates import find_copies
from forensic_core.pipeline.extraction import FeatureReader
from forensic_core.pipeline.findings import MIN_SPEECH_DURATION, FindingBuilder, Measurement
from forensic_core.pipeline.segments import split_into_segments
from forensic_core.pipeline.training_set import TrainingSet
from forensic_core.progress import Progress

_BATCH_DURATION = 3600  # seconds of questioned audio whose features are in memory at once
_DURATION_TOLERANCE = 1.3  # a recording uses the calibration for probes up to this many times its length


def match_conditions(model: Model, recordings: Sequence[Recording]) -> list[ConditionMatch]:
    """Return how each of the questioned `recordings` is compared with `model`."""
    references = [recording for recording in model.recordings if recording.role == Role.REFERENCE]
    matcher = ConditionMatcher(references, model.card.condition, model.card.recipe.piece_seconds)
    return [matcher.match_recording(recording) for recording in recordings]


def compute_findings(
    case: Case,
    model: Model,
    recordings: Sequence[Recording],
    get_variant: Callable[[Condition], Variant | None],
    progress: Progress,
) -> Iterator[list[Finding]]:
    """Yield findings in batches. Each depends on its own recording and the model, and on no other questioned one."""
    if not recordings:
        return
    question = case.details.question
    copies = _find_known_copies(case, model, recordings, progress)
    matches_by_condition: dict[Condition, list[tuple[Recording, ConditionMatch]]] = defaultdict(list)
    for recording, match in zip(recordings, match_conditions(model, recordings), strict=True):
        matches_by_condition[match.condition].append((recording, match))
    for condition, matches in matches_by_condition.items():
        if (variant := get_variant(condition)) is None:
            variant = model.base
            unavailable = ConditionMatch(
                condition=variant.condition, mismatch_reason=Message(ReasonCode.CONDITION_UNAVAILABLE)
            )
            matches = [(recording, unavailable) for recording, _ in matches]
        builder = FindingBuilder(model, variant, question)
        batch_indices = np.cumsum([recording.duration for recording, _ in matches]) // _BATCH_DURATION
        for _, positions in groupby(range(len(matches)), batch_indices.__getitem__):
            batch = [matches[position] for position in positions]
            measurements = measure_recordings(case, model, variant, [recording for recording, _ in batch], progress)
            yield [
                replace(
                    builder.build_finding(recording, match, measurement, copies.get(recording.id)),
                    input_digest=compute_input_digest(recording, question),
                )
                for (recording, match), measurement in zip(batch, measurements, strict=True)
            ]


def measure_recordings(
    case: Case, model: Model, variant: Variant, recordings: Sequence[Recording], progress: Progress
) -> list[Measurement | None]:
    """Return the scores and coordinates of each of `recordings`, or None for one without sound."""
    card = model.card
    band = replace(variant.condition, codec="", bit_rate=0, codec_sample_rate=0, max_duration=0)
    extractor = Method.restore(card.recipe, card.target, card.extractor, card.resource_hashes).extractor
    reader = FeatureReader(case, [extractor, SummaryExtractor(), SpeechExtractor()], band)
    plans = [(item, split_into_segments(item.intervals, card.recipe.piece_seconds)) for item in recordings]
    features = reader.read_table(plans, progress, variant.encoder.encode if variant.encoder else None)
    measurements: list[Measurement | None] = [None] * len(recordings)
    if not features:
        return measurements

    plan_indices, owners = np.unique(features["plan_index"], return_inverse=True)
    speech_durations = get_speech_durations(features) if variant.requires_speech else features["duration"]
    is_inlier = variant.outlier_detector.is_inlier(features["summary"])
    is_used = is_inlier & (speech_durations > 0)
    # A recording with too little usable speech gets no ratio, but is still ranked, on all of its segments.
    is_used |= (np.bincount(owners, speech_durations * is_used) < MIN_SPEECH_DURATION)[owners]
    rows = np.flatnonzero(is_used)
    used = take_rows(features, rows)
    evaluation_indices, scores = _score_recordings(variant, used, owners[rows])
    segment_scores = scores[owners]
    if len(divided := np.flatnonzero(np.bincount(owners)[owners] > 1)):
        segment_scores[divided] = variant.scorer.score(take_rows(features, divided), np.arange(len(divided)))
    if variant.space.encoder:
        used = take_rows(reader.read_table(plans, progress, variant.space.encoder.encode), rows)
    projected, unprojected, spectra = (
        average_rows(values, owners[rows], used["duration"])
        for values in (*variant.space.project(used), used["spectrum"])
    )
    starts = np.searchsorted(owners, np.arange(len(plan_indices) + 1))
    for owner, plan_index in enumerate(plan_indices):
        segments = slice(starts[owner], starts[owner + 1])
        measurements[plan_index] = Measurement(
            scores=scores[owner],
            evaluation_index=int(evaluation_indices[owner]),
            projected=projected[owner],
            unprojected=unprojected[owner],
            spectrum=spectra[owner],
            features=take_rows(features, segments),
            segment_scores=segment_scores[segments],
            speech_durations=speech_durations[segments],
            is_inlier=is_inlier[segments],
            is_used=is_used[segments],
        )
    return measurements


def _score_recordings(variant: Variant, features: Arrays, owners: Array) -> tuple[Array, Array]:
    """Return each recording's evaluation index and scores.

    A recording is scored in windows as long as the probes of its calibration, and the windows' scores are averaged.
    That has the mean that the calibration was fitted for, and no more variance.
    """
    durations = features["duration"]
    totals = np.bincount(owners, durations)
    probe_durations = np.array([evaluation.duration for evaluation in variant.evaluations])
    indices = np.maximum(0, np.searchsorted(probe_durations, _DURATION_TOLERANCE * totals, side="right") - 1)
    windows = divide_runs(owners, durations, np.maximum(1, totals // probe_durations[indices]))
    window_owners = owners[np.unique(windows, return_index=True)[1]]
    scores = variant.scorer.score(features, windows)
    return indices, average_rows(scores, window_owners, np.bincount(windows, durations))


def _find_known_copies(
    case: Case, model: Model, recordings: Sequence[Recording], progress: Progress
) -> dict[int, Recording]:
    """Return, by id, the training recording that each of `recordings` duplicates. An imported model has only hashes."""
    known = {recording.id: recording for recording in model.recordings if recording.role != Role.TEST}
    exact_copies = find_exact_copies(recordings, known.values())
    if model.card.imported:
        return exact_copies
    surplus_ids = TrainingSet.restore(model).surplus_ids
    compared = [item for item in known.values() if item.role == Role.REFERENCE or item.id not in surplus_ids]
    copies = find_copies(case, recordings, compared, progress)
    return {probe: known[original] for probe, original in copies.items()} | exact_copies
