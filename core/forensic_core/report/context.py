"""The saved results that a report presents, read from the case once for all sections."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from forensic_core.audio.condition import Condition
from forensic_core.case.analysis_store import AnalysisResult
from forensic_core.case.case import Case
from forensic_core.case.database import LogEntry
from forensic_core.case.details import ExhibitDetails
from forensic_core.case.finding import Finding
from forensic_core.case.model import Model, Variant
from forensic_core.case.model_card import ModelCard
from forensic_core.case.recording import Recording, Role
from forensic_core.errors import EarmarkError
from forensic_core.evaluation.codes import DesignWarning, Status
from forensic_core.evaluation.decision import Calibration
from forensic_core.evaluation.validation import Evaluation, RatioMetrics
from forensic_core.progress import Progress, no_progress
from forensic_core.text.formatting import pluralize
from forensic_core.workflow.analyses import get_current_results
from forensic_core.workflow.design import list_warnings
from forensic_core.workflow.history import get_tried_settings
from forensic_core.workflow.identify import get_saved_findings, list_exhibit_results
from forensic_core.workflow.verify import require_reportable

MAX_DETAILED_EXHIBITS = 30
"""With more exhibits than this, each gets a table row instead of a block, unless it has an opinion."""


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    """The examiner's choices for one report."""

    date: datetime.date
    omitted_sections: Sequence[str] = ()
    all_exhibits: bool = False  # gives every exhibit a block, whatever their number
    max_block_count: int | None = None  # set by the preview, which draws only the first blocks


@dataclass(frozen=True, kw_only=True)
class Exhibit:
    """A questioned recording. `finding` is None in a report without a model."""

    number: str  # its index in the report, such as "Q3"
    recording: Recording
    details: ExhibitDetails
    finding: Finding | None = None
    other_results: Sequence[tuple[ModelCard, Finding]] = ()  # of every other model that was applied to it

    @property
    def name(self) -> str:
        """The recording's name, after the examiner's exhibit number if there is one."""
        return f"{self.details.number}: {self.recording.name}" if self.details.number else self.recording.name


@dataclass(frozen=True, kw_only=True)
class ScoredExhibit(Exhibit):
    """An exhibit in a model's report."""

    finding: Finding


@dataclass(frozen=True, kw_only=True)
class ValidationGroup:
    """The validation for one condition and trial duration, and the exhibits that it applies to."""

    number: int
    variant: Variant
    evaluation: Evaluation
    calibration: Calibration | None  # for the case's question, as are `metrics` and `test_metrics`
    metrics: RatioMetrics | None
    test_metrics: RatioMetrics | None
    exhibits: Sequence[ScoredExhibit]


@dataclass(frozen=True, kw_only=True)
class ReportContext:
    """The input of every section."""

    case: Case
    options: ReportOptions
    exhibits: Sequence[Exhibit]
    analyses: Mapping[str, Sequence[AnalysisResult[Any]]]  # the current results, by analysis name
    last_log_entry: LogEntry  # skips exports and verifications, so that one report does not change the next
    progress: Progress = no_progress
    model: Model | None = None

    @property
    def model_name(self) -> str | None:
        """The name of the reported model, if there is one."""
        return self.model.card.name if self.model else None

    @property
    def has_many_exhibits(self) -> bool:
        """Whether the exhibits are listed in tables instead of one block each."""
        return len(self.exhibits) > MAX_DETAILED_EXHIBITS and not self.options.all_exhibits

    def includes(self, section_key: str) -> bool:
        """Return whether the optional section `section_key` is part of the report."""
        return section_key not in self.options.omitted_sections

    def get_recording_name(self, recording_id: int) -> str:
        """Return "Q3, call.wav" for an exhibit, and the name alone for any other recording."""
        name = self.case.get_recording(recording_id).name
        exhibit = self.exhibits_by_id.get(recording_id)
        return f"{exhibit.number}, {name}" if exhibit else name

    @cached_property
    def exhibits_by_id(self) -> dict[int, Exhibit]:
        """By recording id."""
        return {exhibit.recording.id: exhibit for exhibit in self.exhibits}


@dataclass(frozen=True, kw_only=True)
class ModelContext(ReportContext):
    """The input of the sections that need a model."""

    model: Model
    exhibits: Sequence[ScoredExhibit]
    groups: Sequence[ValidationGroup]
    warnings: Sequence[DesignWarning]
    tried_setting_count: int

    @property
    def target(self) -> str:
        """The label column that the model identifies, such as "device"."""
        return self.model.card.target

    @property
    def has_rivals(self) -> bool:
        """Whether the model has more than one candidate."""
        return len(self.model.card.candidates) > 1

    @property
    def has_error_rates(self) -> bool:
        """Whether the validation measured anything."""
        return any(group.metrics or group.evaluation.validation.accuracy for group in self.groups)

    @cached_property
    def groups_by_exhibit(self) -> dict[str, ValidationGroup]:
        """By exhibit number. An exhibit that no validation applies to is absent."""
        return {exhibit.number: group for group in self.groups for exhibit in group.exhibits}


def build_context(
    case: Case, model_name: str | None, options: ReportOptions, progress: Progress = no_progress
) -> ReportContext:
    """Read the results of `case`. Raise `EarmarkError` if a hash fails, or a finding is missing or out of date."""
    require_reportable(case, model_name, progress)
    model = None if model_name is None else case.models.load_model(model_name)
    results = list_exhibit_results(case)
    exhibits = [
        Exhibit(
            number=f"Q{number}",
            recording=recording,
            details=case.details.get_exhibit(recording.id),
            other_results=[pair for pair in results.get(recording.id, ()) if not model or pair[0] != model.card],
        )
        for number, recording in enumerate(case.get_recordings_by_role(Role.QUESTIONED), 1)
    ]
    analyses: dict[str, list[AnalysisResult[Any]]] = {}
    for result in get_current_results(case):
        analyses.setdefault(result.analysis, []).append(result)
    context = ReportContext(
        case=case,
        options=options,
        exhibits=exhibits,
        analyses=analyses,
        last_log_entry=next(e for e in reversed(case.database.get_entries()) if e.action not in ("export", "verify")),
        progress=progress,
    )
    return _add_model(context, model) if model else context


def _add_model(context: ReportContext, model: Model) -> ModelContext:
    case = context.case
    card = model.card
    findings = get_saved_findings(case, card.name)
    if missing_count := len(context.exhibits) - len(findings):
        missing = pluralize(missing_count, "questioned recording")
        raise EarmarkError(f"The model {card.name} has no finding for {missing}. Run identify first.")
    exhibits = [
        ScoredExhibit(**_replace_fields(exhibit, finding=findings[exhibit.recording.id]))
        for exhibit in context.exhibits
    ]
    return ModelContext(
        **_replace_fields(context, model=model, exhibits=exhibits),
        groups=_group_by_validation(case, model, exhibits),
        warnings=list_warnings(case, model),
        tried_setting_count=card.tried_setting_count if card.imported else len(get_tried_settings(case, card.target)),
    )


def _replace_fields(record: Exhibit | ReportContext, **changes: object) -> dict[str, Any]:
    """Return the fields of `record` with `changes`, as the arguments of a subclass."""
    return {field.name: getattr(record, field.name) for field in fields(record)} | changes


def _group_by_validation(case: Case, model: Model, exhibits: Sequence[ScoredExhibit]) -> list[ValidationGroup]:
    """Error rates apply only to evaluated exhibits. If there are none, the model's own validation is reported."""
    members: dict[tuple[Condition, int], list[ScoredExhibit]] = {}
    for exhibit in exhibits:
        if exhibit.finding.status != Status.NOT_EVALUATED:
            members.setdefault((exhibit.finding.condition, exhibit.finding.evaluation_index), []).append(exhibit)
    question = case.details.question
    groups = []
    for number, (condition, index) in enumerate(members or [(model.base.condition, 0)], 1):
        if (variant := case.models.load_variant(model.card.name, condition)) is None:
            raise EarmarkError(f"The model {model.card.name} lacks a condition that its findings used. Train it again.")
        evaluation = variant.evaluations[index]
        test_validation = evaluation.test_validation
        group = ValidationGroup(
            number=number,
            variant=variant,
            evaluation=evaluation,
            calibration=evaluation.calibrations.get(question),
            metrics=evaluation.validation.ratio_metrics.get(question),
            test_metrics=test_validation.ratio_metrics.get(question) if test_validation else None,
            exhibits=members.get((condition, index), []),
        )
        groups.append(group)
    return groups
