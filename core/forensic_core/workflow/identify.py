"""Findings for the questioned recordings."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from forensic_core.case.case import Case
from forensic_core.case.digests import is_finding_current
from forensic_core.case.finding import Finding
from forensic_core.case.model_card import ModelCard
from forensic_core.case.recording import Recording, Role
from forensic_core.progress import Progress, no_progress, prefix_progress
from forensic_core.text.audio import describe_condition
from forensic_core.workflow.history import log_if_aborted
lazy from forensic_core.pipeline.format1 import rank_recordings
lazy from forensic_core.pipeline.inference import compute_findings, match_conditions
lazy from forensic_core.pipeline.training import retrain_variant


def identify(case: Case, name: str, progress: Progress = no_progress) -> list[Finding]:
    """Return a finding for each questioned recording, in the case's order. Only missing ones are computed."""
    model = case.models.load_model(name)
    saved = get_saved_findings(case, name)
    if len(saved) == len(case.get_recordings_by_role(Role.QUESTIONED)):
        return list(saved.values())
    with log_if_aborted(case, f"identifying with {name}"):
        prepare_conditions(case, name, progress)
        if model.card.format_version == 1 and (pending := _list_pending_recordings(case, name)):
            case.models.save_findings(name, rank_recordings(case, model.card, pending, progress))
        get_variant = partial(case.models.load_variant, name)
        for batch in compute_findings(case, model, _list_pending_recordings(case, name), get_variant, progress):
            case.models.save_findings(name, batch)
    return list(get_saved_findings(case, name).values())


def prepare_conditions(case: Case, name: str, progress: Progress = no_progress) -> None:
    """Train a variant of the model for each questioned recording's format that it lacks. An imported one cannot."""
    model = case.models.load_model(name)
    if model.card.imported or model.card.format_version == 1:
        return
    prepared = case.models.get_conditions(name)
    matches = match_conditions(model, _list_pending_recordings(case, name))
    for condition in dict.fromkeys(match.condition for match in matches if match.condition not in prepared):
        stage = f"Preparing the references for {describe_condition(condition)}"
        case.models.save_variant(name, retrain_variant(case, model, condition, prefix_progress(progress, stage)))


def get_saved_findings(case: Case, name: str) -> dict[int, Finding]:
    """Return the model's findings that are still current, by recording id, in the case's order."""
    saved = case.models.get_findings(name)
    return {
        recording.id: saved[recording.id]
        for recording in case.get_recordings_by_role(Role.QUESTIONED)
        if recording.id in saved and is_finding_current(saved[recording.id], recording, case.details.question)
    }


def list_exhibit_results(case: Case) -> dict[int, list[tuple[ModelCard, Finding]]]:
    """Return, by recording id, every model that was applied to it with its last finding, even if removed or stale."""
    models: list[tuple[ModelCard, Iterable[Finding]]] = [
        *((removed.card, removed.findings) for removed in case.models.get_removed_models()),
        *((card, case.models.get_findings(name).values()) for name, card in case.models.get_cards().items()),
    ]
    results = defaultdict(list)
    for card, findings in sorted(models, key=lambda model: model[0].created):
        for finding in findings:
            results[finding.recording_id].append((card, finding))
    return dict(results)


def _list_pending_recordings(case: Case, name: str) -> list[Recording]:
    saved = get_saved_findings(case, name)
    return [recording for recording in case.get_recordings_by_role(Role.QUESTIONED) if recording.id not in saved]
