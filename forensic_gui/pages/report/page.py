"""The page for previewing and exporting the report."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices, QHideEvent
from PySide6.QtWidgets import QTabWidget

from forensic_core.pipeline.structure import STRUCTURE_ANALYSIS
from forensic_core.progress import Progress
from forensic_core.report.content import OPTIONAL_SECTIONS
from forensic_core.report.context import MAX_DETAILED_EXHIBITS
from forensic_core.report.export import export_report, render_preview
from forensic_core.text.formatting import pluralize
from forensic_core.workflow.report import prepare_report
from forensic_core.workflow.structure import prepare_structure_report
from forensic_gui.dialogs.export import ask_export
from forensic_gui.pages.base import Page, create_command_button
from forensic_gui.pages.report.details import CasePanel, LaboratoryPanel, PictureList
from forensic_gui.pages.report.exhibits import CandidatePanel, ExhibitPanel
from forensic_gui.pages.report.form import RecordForm
from forensic_gui.pages.report.preview import ReportPreview
from forensic_gui.state.commands import Command
from forensic_gui.state.controller import CaseController
from forensic_gui.state.jobs import Job
from forensic_gui.widgets.controls import create_button, create_checkbox
from forensic_gui.widgets.deferred import LazyWidget
from forensic_gui.widgets.layout import (
    create_card,
    create_column,
    create_frame,
    create_row,
    create_scroll_area,
    create_splitter,
)
from forensic_gui.widgets.notices import Notice

_OTHER_FILE_TYPES = {".docx": "Word document", ".csv": "Findings as CSV", ".json": "Findings as JSON"}
_PREVIEW_JOB = "preview"


class ReportPage(Page):
    """The details and the choice of sections, beside a preview that follows them. Showing it fits nothing."""

    title = "Report"
    icon_name = "file-document-outline"
    manual_page = "report"

    def __init__(self, controller: CaseController) -> None:
        super().__init__(controller)
        self._preview = ReportPreview()
        self._preview_inputs: object = None
        self._is_preview_current = True  # whether the preview matches the last request
        self._exported_path = Path()
        self._model_checkbox = create_checkbox("The findings of the active model", self.refresh, checked=True)
        self._section_checkboxes = {
            key: create_checkbox(title, self.refresh, checked=True) for key, title in OPTIONAL_SECTIONS.items()
        }
        self._expand_checkbox = create_checkbox("A full block for every exhibit", self.refresh)
        self._whole_case_checkbox = create_checkbox(
            "The whole case, in a review archive",
            lambda: None,
            hint="Every recording, model and log entry, including those that the report does not use.",
        )
        self._personal_tags_checkbox = create_checkbox(
            "Titles, positions and other personal tags",
            lambda: controller.set_details(include_personal_tags=self._personal_tags_checkbox.isChecked()),
            checked=controller.snapshot.details.include_personal_tags,
        )
        self._personal_tags_checkbox.setEnabled(controller.case.writable)
        self._retrain_button = create_command_button(controller, Command.RETRAIN)
        self._error_notice = Notice("danger", beside=self._retrain_button)
        self._pending_notice = Notice("accent", beside=create_button("Identify", controller.identify_recordings))
        self._cancelled_notice = Notice("accent", beside=create_button("Refresh", self._restart_preview))
        self._exported_notice = Notice("accent", beside=create_button("Open it", self._open_exported_file))
        notices = self._error_notice, self._pending_notice, self._exported_notice, self._cancelled_notice
        for notice in notices:
            notice.hide()
        self._export_buttons = [
            create_button("Export the PDF…", partial(self._export_report, {".pdf": "PDF/A"}), "export", "primary"),
            create_button(
                "Other formats…",
                partial(self._export_report, _OTHER_FILE_TYPES),
                hint="DOCX, or the findings as CSV or JSON.",
            ),
            create_button(
                "Export for review…",
                partial(self._export_report, {".zip": "Review archive"}),
                hint="One archive from which an opposing expert can check and recompute everything.",
            ),
        ]
        self._export_buttons[0].setShortcut("Ctrl+P")
        tabs = self._create_tabs()
        left = create_card(tabs, self._export_buttons[0], create_row(*self._export_buttons[1:]), stretch=tabs)
        right = create_frame(create_column(*notices, self._preview, stretch=self._preview))
        self.set_body(create_column(create_splitter("report", {left: 440, right: 820})))
        controller.jobs.changed.connect(self._on_jobs_changed)

    def _create_tabs(self) -> QTabWidget:
        controller = self.controller
        checkboxes = [self._model_checkbox, *self._section_checkboxes.values()]
        checkboxes += [self._personal_tags_checkbox, self._expand_checkbox, self._whole_case_checkbox]
        panels = {
            "Case": CasePanel(controller),
            "Exhibits": LazyWidget(partial(ExhibitPanel, controller)),
            "Candidates": LazyWidget(partial(CandidatePanel, controller)),
            "Laboratory": LazyWidget(partial(LaboratoryPanel, controller)),
            "Include": create_frame(create_column(*checkboxes, PictureList(controller), spacing=6)),
        }
        tabs = QTabWidget()
        tabs.setAccessibleName("Report details")
        for title, panel in panels.items():
            area = create_scroll_area(create_column(panel, None, margin=4))
            area.setEnabled(controller.case.writable or title == "Include")
            tabs.addTab(area, title)
        return tabs

    def _get_model_name(self) -> str | None:
        return self.controller.snapshot.model_name or None if self._model_checkbox.isChecked() else None

    def _get_sections(self) -> list[str]:
        return [key for key, checkbox in self._section_checkboxes.items() if checkbox.isChecked()]

    def refresh(self) -> None:
        snapshot = self.controller.snapshot
        if not snapshot.recordings and not snapshot.model:
            advice = "Add recordings. The report sets out the exhibits and every result that the case holds."
            self.show_empty("No recordings yet", advice, self.create_page_link("Recordings"))
            return
        self.show_body()
        model_name = self._get_model_name()
        questioned = snapshot.get_questioned()
        findings = snapshot.model.findings if snapshot.model and model_name else None
        pending_count = 0 if findings is None else sum(recording.id not in findings for recording in questioned)
        self._retrain_button.setVisible(bool(snapshot.get_model_warning()))
        self._model_checkbox.setVisible(bool(snapshot.model_name))
        self._expand_checkbox.setVisible(len(questioned) > MAX_DETAILED_EXHIBITS)
        self._pending_notice.set_message(
            f"The preview needs a finding for {pluralize(pending_count, 'more recording')}." if pending_count else ""
        )
        sections = self._get_sections()
        expand = self._expand_checkbox.isChecked()
        # The preview job itself stores the structure comparison, which must not trigger another preview.
        analyses = {name: results for name, results in snapshot.analyses.items() if name != STRUCTURE_ANALYSIS.name}
        case_state = snapshot.details, snapshot.pictures, snapshot.recordings, list(snapshot.cards), analyses
        inputs = model_name, sections, expand, pending_count, case_state
        if inputs == self._preview_inputs:
            return
        self._preview_inputs = inputs
        self._exported_notice.hide()
        self.controller.jobs.cancel(_PREVIEW_JOB)
        if pending_count:
            self._show_preview([])
            return

        def work(progress: Progress) -> list[bytes]:
            case = self.controller.case
            prepare_structure_report(case, model_name, progress)
            return render_preview(case, model_name, progress, sections=sections, all_exhibits=expand)

        self.controller.submit_job(
            Job("Previewing", work, self._show_preview, lambda message: self._show_preview([], message), _PREVIEW_JOB)
        )
        self._is_preview_current = False

    def hideEvent(self, event: QHideEvent) -> None:
        if self.controller.jobs.has_job(_PREVIEW_JOB):
            self.controller.jobs.cancel(_PREVIEW_JOB)
            self._preview_inputs = None
            self._needs_refresh = True

    def _show_preview(self, pages: list[bytes], error: str = "") -> None:
        self._is_preview_current = True
        self._preview.show_pages(pages)
        self._error_notice.set_message(error)
        self._cancelled_notice.hide()
        for button in self._export_buttons:
            button.setEnabled(not error)

    def _on_jobs_changed(self) -> None:
        is_stopped = not self._is_preview_current and not self.controller.jobs.has_job(_PREVIEW_JOB)
        self._cancelled_notice.set_message("The preview was stopped, and may not be current." if is_stopped else "")

    def _restart_preview(self) -> None:
        self._preview_inputs = None
        self.refresh()

    def _export_report(self, file_types: dict[str, str]) -> None:
        for form in self.findChildren(RecordForm):
            form.save_changes()
        case = self.controller.case
        model_name = self._get_model_name()
        export = partial(
            export_report,
            sections=self._get_sections(),
            all_exhibits=self._expand_checkbox.isChecked(),
            whole_case=self._whole_case_checkbox.isChecked(),
        )

        def write_report(path: Path, overwrite: bool, progress: Progress) -> None:
            prepare_report(case, model_name, progress)
            export(case, model_name, path, progress, overwrite=overwrite)

        default_name = f"{case.directory.name} report{next(iter(file_types))}"
        ask_export(self, self.controller, "Export", default_name, file_types, write_report, self._show_exported_notice)

    def _show_exported_notice(self, path: Path) -> None:
        self._exported_path = path
        self._exported_notice.set_message(f"Wrote {path.name}.")

    def _open_exported_file(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._exported_path))
