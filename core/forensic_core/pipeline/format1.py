"""Findings with a format 1 model: recomputing its saved ones, and ranking new recordings without a ratio."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from copy import replace
from functools import partial
from itertools import batched

import numpy as np

from forensic_core.arrays import Array
from forensic_core.audio.condition import Condition, normalize_band, remove_digital_silence
from forensic_core.case.case import Case
from forensic_core.case.digests import compute_input_digest, is_finding_current
from forensic_core.case.finding import CandidateResult, Finding
from forensic_core.case.format1.scoring import Format1Scorer
from forensic_core.case.model_card import ModelCard
from forensic_core.case.recording import Recording
from forensic_core.concurrency import parallel_map
from forensic_core.errors import EarmarkError
from forensic_core.evaluation.codes import Message, NoteCode, ReasonCode, RequirementCode, Status
from forensic_core.pipeline.conditions import get_band_limit, get_coding
from forensic_core.pipeline.extraction import IntervalDecoder
from forensic_core.progress import Progress

_MIN_SEGMENT_DURATION = 0.5  # seconds
_BATCH_SIZE = 8  # segments


def rank_recordings(case: Case, card: ModelCard, recordings: Sequence[Recording], progress: Progress) -> list[Finding]:
    """Return a ranking without a ratio for each of `recordings`, or its 0.1.0 finding if that is current again."""
    superseded = case.models.get_superseded_findings(card.name)
    conditions = case.models.get_conditions(card.name)

    def rank_recording(recording: Recording) -> Finding:
        previous = superseded.get(recording.id)
        if previous and is_finding_current(previous, recording, case.details.question):
            return previous
        condition = _select_condition(conditions, recording)
        scores = _score_recording(case, _load_scorer(case, card, condition), condition, recording)
        channel = Message(NoteCode.CHANNEL, values=(recording.channel + 1, len(recording.audio_info.channels)))
        return Finding(
            recording_id=recording.id,
            path=recording.path,
            input_digest=compute_input_digest(recording, case.details.question),
            condition=condition,
            status=Status.NOT_EVALUATED,
            ranking=_build_ranking(card, scores),
            reason=Message(ReasonCode.TOO_SHORT if scores is None else ReasonCode.FORMAT_1_MODEL),
            notes=(channel,) * recording.channels_differ
            + (Message(NoteCode.UNVERIFIED_MODEL),) * (not card.is_verified),
            requirements=(Message(RequirementCode.RETRAINING),),
        )

    return list(parallel_map(rank_recording, recordings, "Ranking the candidates", progress))


def recompute_findings(case: Case, card: ModelCard, findings: Sequence[Finding], progress: Progress) -> list[Finding]:
    """Return `findings` with their scores, ratios and supported candidate recomputed from the audio.

    A finding without a ratio has only its scores recomputed.
    """
    return list(parallel_map(partial(_recompute_finding, case, card), findings, "Recomputing findings", progress))


def _recompute_finding(case: Case, card: ModelCard, saved: Finding) -> Finding:
    scorer = _load_scorer(case, card, saved.condition)
    scores = _score_recording(case, scorer, saved.condition, case.get_recording(saved.recording_id))
    has_ratios = saved.release and any(result.log10_lr is not None for result in saved.ranking)
    calibrated = scorer.calibrate(scores, case.details.question) if has_ratios and scores is not None else None
    if calibrated is None:
        return replace(saved, status=Status.NOT_EVALUATED, supported=None, ranking=_build_ranking(card, scores))
    log10_lrs, index = calibrated
    is_supported = index is not None and card.candidates[index] not in card.withheld
    ranking = _build_ranking(card, scores, log10_lrs)
    return replace(saved, supported=ranking[0].label if is_supported else None, ranking=ranking)


def _load_scorer(case: Case, card: ModelCard, condition: Condition) -> Format1Scorer:
    variant = case.models.load_variant(card.name, condition)
    if variant is None or not isinstance(variant.scorer, Format1Scorer):
        raise EarmarkError(f"The model {card.name} lacks a condition that its findings used. Train it again.")
    return variant.scorer


def _select_condition(conditions: Sequence[Condition], recording: Recording) -> Condition:
    """Return the saved condition that is nearest to the format of `recording`, since no other can be trained."""
    band_limit = get_band_limit(recording)
    codec, _ = get_coding(recording)
    return max(
        conditions,
        key=lambda condition: (
            min(0, band_limit - condition.high_frequency),
            condition.high_frequency,
            (condition.codec == codec) + (condition.codec in (codec, "")),
            not condition.max_duration,
        ),
    )


def _score_recording(case: Case, scorer: Format1Scorer, condition: Condition, recording: Recording) -> Array | None:
    """Return the duration-weighted mean score of the inlier segments, or None if there is no segment with sound."""
    case.recording_store.require_intact(recording)
    rate = condition.sample_rate
    durations: list[float] = []
    results = []
    with closing(IntervalDecoder(case.iter_blocks(recording, rate), rate)) as decoder:
        intervals = _iter_segment_intervals(recording, scorer.recipe.piece_seconds)
        segments = (remove_digital_silence(decoder.read(interval), rate) for interval in intervals)
        segments = (samples for samples in segments if len(samples) >= _MIN_SEGMENT_DURATION * rate)
        for batch in batched(segments, _BATCH_SIZE, strict=False):
            durations += (len(samples) / rate for samples in batch)
            results.append(scorer.score_segments([normalize_band(samples, condition) for samples in batch]))
    if not results:
        return None
    scores, is_inlier = map(np.concatenate, zip(*results, strict=True))
    return np.asarray(np.average(scores, axis=0, weights=durations * is_inlier if is_inlier.any() else durations))


def _iter_segment_intervals(recording: Recording, segment_duration: float) -> Iterator[tuple[float, float]]:
    for start, stop in recording.intervals:
        length = stop - start
        count = round(length / segment_duration) if length > 2 * segment_duration else 1
        yield from ((start + length * index / count, start + length * (index + 1) / count) for index in range(count))


def _build_ranking(
    card: ModelCard, scores: Array | None, log10_lrs: Array | None = None
) -> tuple[CandidateResult, ...]:
    if scores is None:
        return ()
    withheld = card.withheld
    return tuple(
        CandidateResult(
            label=card.candidates[index],
            score=round(float(scores[index]), 4),
            log10_lr=None if log10_lrs is None or card.candidates[index] in withheld else float(log10_lrs[index]),
        )
        for index in np.argsort(-scores, kind="stable")
    )
