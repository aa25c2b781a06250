"""The import dialog: where roles and labels come from, with a preview of the result."""

from collections import Counter
from collections.abc import Callable

from PySide6.QtWidgets import QCompleter, QLayout, QLineEdit, QWidget

from forensic_core.case.recording import Role
from forensic_core.text.formatting import join_names, pluralize
from forensic_core.workflow.requests import EACH_CHANNEL, ImportRequest
from forensic_gui.dialogs.basic import Dialog
from forensic_gui.state.import_options import ImportOptions, guess_candidate_level, list_directory_levels
from forensic_gui.state.jobs import Job, JobQueue
from forensic_gui.state.snapshot import Snapshot
from forensic_gui.state.tasks import TASKS
from forensic_gui.widgets.controls import ComboBox, create_line_edit
from forensic_gui.widgets.labels import ElidedLabel, WrappedLabel
from forensic_gui.widgets.layout import create_card, create_form, create_row
from forensic_gui.widgets.notices import Notice
from forensic_gui.widgets.table import Table

_ROLES = {"": "Reference if labelled, otherwise questioned"} | {str(role): str(role) for role in Role}
_CHANNELS = {
    "": "The first with signal",
    "1": "Channel 1 (left)",
    "2": "Channel 2 (right)",
    EACH_CHANNEL: "Each on its own",
}

type _Preview = tuple[list[ImportRequest], list[str], list[list[str]]]
"""(requests, table headings, table rows)."""


class AddDialog(Dialog):
    """Calls `on_add` with the requests as the preview shows them. `role` is the initial role, or "" for automatic."""

    def __init__(
        self,
        parent: QWidget,
        job_queue: JobQueue,
        snapshot: Snapshot,
        requests: list[ImportRequest],
        role: str,
        on_add: Callable[[list[ImportRequest]], object],
    ) -> None:
        super().__init__(parent, f"Add {pluralize(len(requests), 'file')}", "Add", lambda: on_add(self._result))
        self._job_queue = job_queue
        self._snapshot = snapshot
        self._requests = requests
        self._result = requests
        self._task = TASKS[snapshot.get_task_key()]
        self._target = self._task.target or "device"
        self._role = ComboBox("Role", self._submit_preview, _ROLES)
        self._role.set_value(role)
        self._channel = ComboBox("Channel", self._submit_preview, _CHANNELS)
        self._pattern = create_line_edit("File-name pattern", "Optional, such as {device} or {device}_{room}_*")
        self._level_selectors: list[ComboBox] = []
        columns = dict.fromkeys([self._target, "session", "room"])
        self._label_edits = {column: self._create_label_edit(column) for column in columns}
        form_rows: dict[str, QWidget | QLayout] = {"Role": self._role, **self._create_level_rows()}
        form_rows |= {"File names": self._pattern, "Labels for all": create_row(*self._label_edits.values())}
        if role == Role.REFERENCE and not self._level_selectors and not requests[0].row:
            self._propose_candidate_label()
        for line_edit in (self._pattern, *self._label_edits.values()):
            line_edit.textChanged.connect(self._submit_preview)
        self._table = Table("Preview")
        self._summary = WrappedLabel(kind="muted")
        self._missing_labels = Notice("warning")
        self._missing_labels.hide()
        table_card = create_card(self._table, margin=3)
        self.finished.connect(lambda: job_queue.cancel_all())
        items = create_form(form_rows | {"Channel": self._channel}), table_card, self._missing_labels, self._summary
        self.open_with(*items, stretch=table_card, width=780, height=600)
        self._submit_preview()

    def _create_label_edit(self, column: str) -> QLineEdit:
        line_edit = create_line_edit(column.capitalize(), column.capitalize())
        line_edit.setCompleter(QCompleter(self._snapshot.get_label_values(column), line_edit))
        return line_edit

    def _create_level_rows(self) -> dict[str, QLayout]:
        options = {"": "Not a label"} | {column: f"Name the {column}" for column in self._snapshot.columns}
        has_labels = bool(self._task.target) and self._role.value != Role.QUESTIONED
        expects_one = bool(self._task.default_candidate) and self._role.value != Role.BACKGROUND
        candidate_level = guess_candidate_level(self._requests, expects_one_candidate=expects_one)
        rows: dict[str, QLayout] = {}
        for level, names in enumerate(list_directory_levels(self._requests)):
            title = f"Subfolders, level {level}" if level else "Folders"
            selector = ComboBox(title, self._submit_preview, options, 16)
            selector.set_value(self._target if has_labels and level == candidate_level else "")
            self._level_selectors.append(selector)
            examples = ElidedLabel(join_names(names), "muted")
            rows[title] = create_row(selector, examples, stretch=examples)
        return rows

    def _propose_candidate_label(self) -> None:
        """Label loose reference files: as the task's one candidate, or else each by its file name."""
        if self._task.default_candidate:
            labels = {recording.get_label(self._target) for recording in self._snapshot.get_recordings(Role.REFERENCE)}
            label = labels.pop() if len(labels) == 1 else ""
            self._label_edits[self._target].setText(label or self._task.default_candidate)
        else:
            self._pattern.setText(f"{{{self._target}}}")

    def _submit_preview(self) -> None:
        options = ImportOptions(
            level_columns=[selector.value for selector in self._level_selectors],
            pattern=self._pattern.text().strip(),
            role=self._role.value,
            channel=self._channel.value,
            common_labels={name: text for name, edit in self._label_edits.items() if (text := edit.text().strip())},
        )
        requests = self._requests
        self.accept_button.setEnabled(False)
        job = Job("Preview", lambda _: _build_preview(options.apply_to(requests)), self._show_preview)
        job.on_error = self.error_label.set_message
        self._job_queue.replace_all(job)

    def _show_preview(self, preview: _Preview) -> None:
        self._result, headings, rows = preview
        self._table.set_rows(headings, rows, max_width=150)
        role_counts = Counter(request.effective_role for request in self._result)
        counts = ", ".join(pluralize(count, f"{role} file") for role, count in role_counts.items())
        self._summary.setText(f"{counts}. The case takes a read-only copy of each, and the originals are not changed.")
        self._missing_labels.set_message(self._describe_missing_labels())
        self.error_label.set_message("")
        self.accept_button.setEnabled(True)

    def _describe_missing_labels(self) -> str:
        known = [request for request in self._result if request.effective_role != Role.QUESTIONED]
        if count := sum(not request.labels.get(self._target) for request in known):
            return f"No {self._target} label on {pluralize(count, 'file')} of known origin. Enter one above."
        count = sum(request.effective_role == Role.REFERENCE and not request.labels.get("room") for request in known)
        if count and self._target == "device":
            return (
                f"No room label on {pluralize(count, 'reference')}. Where were they recorded? Enter the room above, "
                "or label each one later: validation needs it to tell a device from its room."
            )
        return ""


def _build_preview(requests: list[ImportRequest]) -> _Preview:
    columns = list(dict.fromkeys(column for request in requests for column in request.labels))
    has_channels = any(request.channel for request in requests)
    headings = ["File", "Role", *map(str.capitalize, columns), *["Channel"] * has_channels]
    rows = [
        [
            request.path,
            str(request.effective_role),
            *(request.labels.get(column, "") for column in columns),
            request.channel,
        ]
        for request in requests
    ]
    return requests, headings, rows
