"""Immutable views of a case. They are read on the worker after each change, so no page waits for the disk."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from copy import replace
from dataclasses import dataclass
from typing import Any

from forensic_core.case.analysis_store import AnalysisResult
from forensic_core.case.case import Case
from forensic_core.case.details import CaseDetails, Picture
from forensic_core.case.finding import Finding
from forensic_core.case.model import Variant
from forensic_core.case.model_card import ModelCard
from forensic_core.case.population import Population, get_populations
from forensic_core.case.recording import Recording, Role
from forensic_core.errors import EarmarkError
from forensic_core.pipeline.structure import Conflict
from forensic_core.text.audio import describe_condition
from forensic_core.workflow.analyses import get_current_results
from forensic_core.workflow.design import is_out_of_date
from forensic_core.workflow.identify import get_saved_findings
from forensic_core.workflow.structure import find_conflicts
from forensic_gui.state.tasks import TASKS
from forensic_gui.state.undo import UndoHistory


@dataclass(frozen=True, eq=False, kw_only=True)
class LoadedModel:
    """The active model, with its current findings and their conflicts with the file structure, by recording id."""

    card: ModelCard
    recordings: Mapping[int, Recording]  # as they were at training
    variants: tuple[Variant, ...]  # the first is for the references' own condition
    findings: Mapping[int, Finding] = frozendict()
    conflicts: Mapping[int, Conflict] = frozendict()

    @property
    def condition_names(self) -> list[str]:
        """The description of each variant's condition."""
        return [describe_condition(variant.condition) for variant in self.variants]

    def filter_local_ids(self, recording_ids: Sequence[int]) -> Sequence[int]:
        """Return the model's `recording_ids`, or none if it was imported and they belong to another case."""
        return () if self.card.imported else recording_ids

    def find_variant(self, finding: Finding) -> Variant | None:
        """Return the variant that produced `finding`."""
        return next((variant for variant in self.variants if variant.condition == finding.condition), None)


@dataclass(frozen=True, eq=False, kw_only=True)
class Snapshot:
    """The state of a case at one moment. Unchanged recordings and an unchanged model keep their identity."""

    details: CaseDetails
    recordings: Mapping[int, Recording]
    recordings_by_role: Mapping[Role, list[Recording]]
    columns: list[str]
    candidates: Mapping[str, list[str]]  # the references' distinct labels, sorted, by column
    pictures: dict[str, Picture]
    cards: dict[str, ModelCard]
    out_of_date: set[str]  # model names
    model_name: str  # of the active model
    model: LoadedModel | None
    model_error: str  # why the active model could not be loaded
    analyses: Mapping[str, list[AnalysisResult[Any]]]  # the current results, by analysis name
    populations: list[Population]
    undo_title: str  # "" if there is nothing to undo
    redo_title: str

    def get_model_warning(self) -> str:
        """Return the warning to show beside the active model's results, or ""."""
        if self.model_name not in self.out_of_date:
            return ""
        return "This model is out of date: its recordings or their labels have changed. Train again before you report."

    def get_recordings(self, role: Role) -> list[Recording]:
        """Return the recordings with `role`, in order of import."""
        return list(self.recordings_by_role[role])

    def get_questioned(self) -> list[Recording]:
        """Return the questioned recordings, in order of import."""
        return self.get_recordings(Role.QUESTIONED)

    def get_label_values(self, column: str) -> list[str]:
        """Return the distinct labels in `column`, sorted."""
        return _list_labels(self.recordings.values(), column)

    def get_candidates(self, target: str) -> list[str]:
        """Return the distinct `target` labels of the references, sorted."""
        return list(self.candidates.get(target, ()))

    def get_task_key(self) -> str:
        """Return the case's key in `TASKS`. If none is stored, infer it from the active model or the labels."""
        if self.details.task in TASKS:
            return self.details.task
        target = self.model.card.target if self.model else next(iter(self.get_label_columns()), "")
        if target in ("session", "speaker"):
            return target
        return "device" if len(self.get_candidates("device")) == 1 else "devices"

    def is_model_needed(self) -> bool:
        """Return whether the case's task is answered by a trained model."""
        return bool(TASKS[self.get_task_key()].target)

    def get_label_columns(self) -> list[str]:
        """Return the columns other than "parent" that the references use, first those with several values."""
        counts = {column: len(self.get_candidates(column)) for column in self.columns if column != "parent"}
        return sorted(filter(counts.get, counts), key=lambda column: counts[column] < 2)


class SnapshotReader:
    """Reads snapshots of one case. Used only by jobs, hence on one thread."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.history = UndoHistory(case)
        self.model_name = ""  # of the active model; "" selects the newest
        self._model: LoadedModel | None = None

    def read_snapshot(self) -> Snapshot:
        """Return the current state of the case."""
        case = self.case
        cards = case.models.get_cards()
        card = cards.get(self.model_name) or next(reversed(cards.values()), None)
        model_error = ""
        try:
            self._model = self._load_model(card) if card else None
        except EarmarkError as error:
            self._model = None
            model_error = str(error)
        analyses: dict[str, list[AnalysisResult[Any]]] = {}
        for result in get_current_results(case):
            analyses.setdefault(result.analysis, []).append(result)
        recordings = case.recordings_by_id
        by_role = {role: [item for item in recordings.values() if item.role == role] for role in Role}
        columns = case.columns
        return Snapshot(
            details=case.details,
            recordings=recordings,
            recordings_by_role=by_role,
            columns=columns,
            candidates={column: _list_labels(by_role[Role.REFERENCE], column) for column in columns},
            pictures=case.get_pictures(),
            cards=cards,
            out_of_date={name for name in cards if is_out_of_date(case, cards[name])},
            model_name=card.name if card else "",
            model=self._model,
            model_error=model_error,
            analyses=analyses,
            populations=get_populations(case),
            undo_title=self.history.undo_stack[-1].title if self.history.undo_stack else "",
            redo_title=self.history.redo_stack[-1].title if self.history.redo_stack else "",
        )

    def _load_model(self, card: ModelCard) -> LoadedModel:
        store = self.case.models
        model = self._model
        conditions = store.get_conditions(card.name)
        if not model or model.card != card or len(model.variants) != len(conditions):
            model = LoadedModel(
                card=card,
                recordings={recording.id: recording for recording in store.load_model(card.name).recordings},
                variants=tuple(filter(None, (store.load_variant(card.name, condition) for condition in conditions))),
            )
        findings = get_saved_findings(self.case, card.name)
        if findings == model.findings:
            return model
        conflicts = {}
        with suppress(EarmarkError):  # a missing file must not hide the findings; verification reports it
            conflicts = find_conflicts(self.case, card.target, {key: item.supported for key, item in findings.items()})
        return replace(model, findings=findings, conflicts=conflicts)


def _list_labels(recordings: Iterable[Recording], column: str) -> list[str]:
    return sorted({recording.get_label(column) for recording in recordings} - {""})
