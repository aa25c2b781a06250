"""The registry of analyses that need no model, and running, listing and verifying their results."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from forensic_core.case.analysis_store import AnalysisResult
from forensic_core.case.case import Case
from forensic_core.case.recording import Recording
from forensic_core.case.schema import compute_digest, convert_record, to_builtins
from forensic_core.concurrency import parallel_map
from forensic_core.errors import EarmarkError
from forensic_core.pipeline.analysis import Analysis
from forensic_core.pipeline.clustering import CLUSTER_ANALYSIS
from forensic_core.pipeline.segmentation import REGIONS_ANALYSIS, SEGMENT_ANALYSIS
from forensic_core.pipeline.structure import STRUCTURE_ANALYSIS
from forensic_core.progress import Progress, no_progress
from forensic_core.text.formatting import join_names, pluralize

_BUILT_IN_ANALYSES: list[Analysis[Any]] = [STRUCTURE_ANALYSIS, CLUSTER_ANALYSIS, SEGMENT_ANALYSIS, REGIONS_ANALYSIS]
ANALYSES = {analysis.name: analysis for analysis in _BUILT_IN_ANALYSES}

_MIN_PARALLEL_COUNT = 8  # fewer results are computed one at a time, so that each can use every core


def run_analysis[Payload](
    case: Case,
    analysis: Analysis[Payload],
    recordings: Sequence[Recording],
    parameters: Mapping[str, Any] = frozendict(),
    progress: Progress = no_progress,
) -> list[AnalysisResult[Payload]]:
    """Return a result for each recording, or one for all of them if the analysis is not per recording.

    Current results are reused. New ones are saved even if a later one fails or is cancelled.
    """
    parameters = convert_record(to_builtins(dict(parameters)), dict[str, Any])
    groups = [[recording] for recording in recordings] if analysis.is_per_recording else [recordings]
    groups_by_key = {_get_key(analysis, group, parameters): group for group in groups if group}
    results = {
        key: _convert_payload(analysis, result)
        for key, result in case.analyses.get_results().items()
        if key in groups_by_key
        and result.parameters == parameters
        and result.input_digest == _compute_input_digest(analysis, groups_by_key[key])
    }
    pending = {key: group for key, group in groups_by_key.items() if key not in results}

    def compute_result(group: Sequence[Recording], progress: Progress = no_progress) -> AnalysisResult[Payload]:
        for recording in group:
            case.recording_store.require_intact(recording)
        return AnalysisResult(
            analysis=analysis.name,
            parameters=parameters,
            recording_ids=tuple(recording.id for recording in group),
            input_digest=_compute_input_digest(analysis, group),
            payload=analysis.compute(case, group, parameters, progress),
        )

    if len(pending) < _MIN_PARALLEL_COUNT:
        computed = (compute_result(group, progress) for group in pending.values())
    else:
        computed = parallel_map(compute_result, pending.values(), f"Running the {analysis.name} analysis", progress)
    new_results: dict[str, AnalysisResult[Payload]] = {}
    try:
        new_results.update(zip(pending, computed, strict=True))
    finally:
        if new_results:
            subject = pluralize(sum(len(result.recording_ids) for result in new_results.values()), "recording")
            case.analyses.save_results(new_results, f"Ran the {analysis.name} analysis on {subject}")
    results |= new_results
    return [results[key] for key in groups_by_key]


def get_current_results(case: Case, name: str | None = None) -> list[AnalysisResult[Any]]:
    """Return the saved results whose recordings are unchanged, of the analysis `name` or of all, oldest first."""
    return list(get_current_results_by_key(case, name).values())


def get_current_results_by_key(case: Case, name: str | None = None) -> dict[str, AnalysisResult[Any]]:
    """Return `get_current_results` by their keys in `case.analyses`."""
    results = {}
    for key, result in case.analyses.get_results().items():
        analysis = ANALYSES.get(result.analysis)
        is_listed = all(recording_id in case.recordings_by_id for recording_id in result.recording_ids)
        if not analysis or name not in (None, analysis.name) or not is_listed:
            continue
        if result.input_digest == _compute_input_digest(analysis, get_result_recordings(case, result)):
            results[key] = _convert_payload(analysis, result)
    return results


def get_result_recordings(case: Case, result: AnalysisResult[Any]) -> list[Recording]:
    """Return the recordings that a current `result` was computed from."""
    return [case.get_recording(recording_id) for recording_id in result.recording_ids]


def verify_analyses(case: Case, progress: Progress = no_progress) -> list[str]:
    """Recompute every current result, ignoring the feature cache, and return a message for each that differs."""
    unknown_names = {result.analysis for result in case.analyses.get_results().values()} - ANALYSES.keys()
    errors = [f"This release has no {name!r} analysis, so it cannot verify its results." for name in unknown_names]
    with case.use_empty_cache() as uncached_case:
        for result in get_current_results(case):
            errors += _iter_result_errors(uncached_case, result, progress)
    return errors


def _iter_result_errors(case: Case, result: AnalysisResult[Any], progress: Progress) -> Iterator[str]:
    analysis = ANALYSES[result.analysis]
    recordings = get_result_recordings(case, result)
    subject = f"The {analysis.name} analysis of {join_names([recording.name for recording in recordings])}"
    try:
        recomputed = analysis.compute(case, recordings, result.parameters, progress)
    except (EarmarkError, FileNotFoundError) as error:
        yield f"{subject} cannot be recomputed. {error}"
        return
    recomputed = convert_record(to_builtins(recomputed), analysis.payload_type)
    if difference := next(iter(analysis.compare(result.payload, recomputed)), None):
        yield f"{subject} differs when recomputed: {difference}."


def _get_key(analysis: Analysis[Any], recordings: Sequence[Recording], parameters: Mapping[str, Any]) -> str:
    if analysis.key_parameters is not None:
        parameters = {name: parameters[name] for name in analysis.key_parameters}
    key = f"{analysis.name} {compute_digest(parameters)[:16]}"
    return f"{key} {recordings[0].id}" if analysis.is_per_recording else key


def _compute_input_digest(analysis: Analysis[Any], recordings: Sequence[Recording]) -> str:
    return compute_digest([[recording.id, analysis.get_input(recording)] for recording in recordings])


def _convert_payload[Payload](analysis: Analysis[Payload], result: AnalysisResult[Any]) -> AnalysisResult[Payload]:
    return copy.replace(result, payload=convert_record(result.payload, analysis.payload_type))
