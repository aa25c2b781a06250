"""The page for adding, labeling and inspecting recordings."""

from collections import Counter
from functools import partial
from typing import override

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton, QTabWidget

from forensic_core.case.recording import ROLES
from forensic_core.text.formatting import pluralize
from forensic_core.workflow import edit
from forensic_gui.dialogs.labels import edit_labels
from forensic_gui.pages.base import Page
from forensic_gui.pages.recordings.checklist import ChecklistPanel
from forensic_gui.pages.recordings.coverage import CoverageGrid
from forensic_gui.pages.recordings.importer import Importer
from forensic_gui.pages.recordings.inspector import Inspector
from forensic_gui.pages.recordings.metadata import MetadataPanel
from forensic_gui.pages.recordings.table import REMARKED, SELECTED, RecordingTable
from forensic_gui.state.checklist import build_checklist
from forensic_gui.state.controller import CaseController
from forensic_gui.widgets.controls import ComboBox, create_action, create_button, create_line_edit, create_tool_button
from forensic_gui.widgets.deferred import LazyWidget
from forensic_gui.widgets.labels import Label
from forensic_gui.widgets.layout import create_column, create_row, create_splitter


class RecordingsPage(Page):
    """The recordings table and the coverage grid, above the inspector of the selected recording."""

    title = "Recordings"
    icon_name = "waveform"
    manual_page = "device#recordings"

    def __init__(self, controller: CaseController) -> None:
        super().__init__(controller)
        self._importer = Importer(self, controller)
        self._table = RecordingTable(controller)
        self._tabs = QTabWidget()
        self._tabs.addTab(self._table, "Table")
        self._tabs.addTab(LazyWidget(partial(CoverageGrid, controller)), "Coverage")
        metadata_index = self._tabs.addTab(LazyWidget(partial(MetadataPanel, controller)), "Metadata")
        self._count_label = Label(kind="muted")
        self._count_label.setContentsMargins(0, 0, 6, 4)
        self._tabs.setCornerWidget(self._count_label)
        self._label_button = create_button(
            "Label…",
            self._edit_labels,
            "tag-outline",
            hint="Set the role and labels of the selected recordings. (Ctrl+E)",
        )
        self._label_button.setShortcut("Ctrl+E")
        self._remove_button = create_button(
            "Remove", self._remove_selected, "close", hint="Remove the selected recordings. Undo restores them."
        )
        self._filter = create_line_edit("Filter", "Filter")
        self._kind_selector = ComboBox("Show", self._apply_filter, width_chars=14)
        self._filter.setClearButtonEnabled(True)
        self._filter.setMaximumWidth(240)
        for control in (self._filter, self._kind_selector):
            control.setMinimumWidth(60)
        self._filter.textChanged.connect(self._apply_filter)
        self.addAction(create_action(self, "Filter", self._filter.setFocus, "Ctrl+F"))
        remove_action = create_action(self, "Remove", self._remove_button.click, "Del")
        remove_action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self._table.addActions([create_action(self, "Label…", self._label_button.click), remove_action])
        self._table.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self._checklist = ChecklistPanel(controller)
        self._checklist_button = create_tool_button("Checklist", self._toggle_checklist, "format-list-checks")
        self._checklist_button.setCheckable(True)
        self._checklist_button.setChecked(not all(item.is_done for item in build_checklist(controller.snapshot)))
        toolbar = create_row(
            *self._create_add_buttons(),
            self._label_button,
            self._remove_button,
            None,
            self._filter,
            self._kind_selector,
            self._checklist_button,
            stretch=self._filter,
        )
        inspector = LazyWidget(partial(Inspector, controller))
        body = create_splitter("recordings", {self._tabs: 300, inspector: 320}, vertical=True)
        self._tabs.currentChanged.connect(lambda index: inspector.setVisible(index != metadata_index))
        self.set_body(create_column(toolbar, body, stretch=body), self._checklist)
        self._toggle_checklist()
        controller.selection_changed.connect(self._on_selection_changed)

    @override
    def refresh(self) -> None:
        recordings = self.controller.snapshot.recordings
        roles = Counter(recording.role for recording in recordings.values())
        kinds = {str(role): f"{role.capitalize()} ({roles[role]:,})" for role in ROLES}
        self._kind_selector.set_options({"": "All recordings", **kinds, REMARKED: "With remarks", SELECTED: "Selected"})
        self._table.refresh()
        self._update_summary()
        if recordings:
            self.show_body()
        else:
            advice = (
                "Follow the checklist, or drop files and folders on the window: folder names become labels, and loose"
                " files are questioned. A CSV or XLSX sheet with a path column works too."
            )
            self.show_empty("Drop recordings here", advice, *self._create_add_buttons())

    def show_selected(self) -> None:
        """Filter the table to the selected recordings."""
        self._tabs.setCurrentWidget(self._table)
        self._filter.clear()
        self._kind_selector.set_value(SELECTED)
        self._apply_filter()

    def _toggle_checklist(self) -> None:
        self._checklist.setVisible(self._checklist_button.isChecked())

    def _create_add_buttons(self) -> list[QPushButton]:
        buttons = [
            create_button("Add files…", self._importer.choose_files, "file-plus-outline"),
            create_button("Add a folder…", self._importer.choose_directory, "folder-plus-outline"),
            create_button("Add a sheet…", self._importer.choose_sheet, "table-plus"),
        ]
        for add_button in buttons:
            add_button.setEnabled(self.controller.case.writable)
        return buttons

    def _apply_filter(self) -> None:
        self._table.set_filter(self._filter.text(), self._kind_selector.value)
        visible = {recording.id for recording in self._table.visible_recordings}
        # Deselect hidden rows, so that they are never edited.
        self.controller.select_recordings(filter(visible.__contains__, self.controller.selection))
        self._update_summary()

    def _on_selection_changed(self) -> None:
        """Clear the filter if it would hide a selection that was made on another page."""
        if not {recording.id for recording in self._table.visible_recordings}.issuperset(self.controller.selection):
            self._kind_selector.set_value("")
            self._filter.blockSignals(True)
            self._filter.clear()
            self._filter.blockSignals(False)
            self._table.set_filter("", "")
        self._table.follow_selection()
        self._update_summary()

    def _update_summary(self) -> None:
        controller = self.controller
        visible = len(self._table.visible_recordings)
        total = len(controller.snapshot.recordings)
        selected = len(controller.selection)
        parts = [
            f"{visible:,} of " * (visible < total),
            pluralize(total, "recording"),
            f", {selected:,} selected" * (selected > 1),
        ]
        self._count_label.setText("".join(parts))
        for control in (self._label_button, self._remove_button):
            control.setEnabled(bool(selected) and controller.case.writable)

    def _edit_labels(self) -> None:
        edit_labels(self, self.controller)

    def _remove_selected(self) -> None:
        ids = self.controller.selection
        self.controller.submit_edit("removing", partial(edit.remove_recordings, ids=ids))
        self.controller.message_posted.emit(f"Removed {pluralize(len(ids), 'recording')}. Edit > Undo restores them.")
