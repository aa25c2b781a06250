"""The main window, which opens and closes cases. It imports the engine and the plots lazily, for a fast start."""

import gc
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, QSize, QTimer
from PySide6.QtGui import QActionGroup, QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtWidgets import QDialog, QMainWindow, QStackedWidget

from forensic_core.errors import CaseInUseError
from forensic_core.progress import Progress
from forensic_core.text.formatting import shorten_text
from forensic_gui.dialogs.basic import ask_confirmation, ask_directory, show_message
from forensic_gui.dialogs.manual import FIRST_PAGE, ManualWindow
from forensic_gui.dialogs.new_case import NewCaseDialog
from forensic_gui.start_screen import StartScreen
from forensic_gui.state import settings
from forensic_gui.state.jobs import Job, JobQueue
from forensic_gui.status_bar import StatusBar
from forensic_gui.system import get_demo_directory
from forensic_gui.widgets import theme
from forensic_gui.widgets.controls import create_action
from forensic_gui.widgets.deferred import defer_call, has_deferred_calls
lazy from forensic_core.case.case import Case
lazy from forensic_core.case.details import CaseDetails
lazy from forensic_core.demo.case import build_demo
lazy from forensic_core.workflow.laboratory import apply_profile
lazy from forensic_gui.case_view import CaseView
lazy from forensic_gui.dialogs.self_test import ask_self_test
lazy from forensic_gui.dialogs.speaker_model import show_speaker_model_dialog
lazy from forensic_gui.state.controller import CaseController
lazy from forensic_gui.state.player import get_playback_error
lazy from forensic_gui.state.snapshot import Snapshot, SnapshotReader

Keys = QKeySequence.StandardKey
_FRAME_SIZE = QSize(16, 48)  # the title bar and borders, whose size is unknown until the window is shown
_COLLECTION_DELAY_MS = 50  # until Qt has deleted the view of a closed case


class MainWindow(QMainWindow):
    """Shows the start screen or the view of one case."""

    def __init__(self) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.setStyleSheet(theme.build_style_sheet())
        self.jobs = JobQueue(self)
        self.case_view: CaseView | None = None
        self._pending_case: Case | None = None  # opened by the worker, and not yet shown
        self._status_bar = StatusBar(self.jobs)
        self._screens = QStackedWidget()
        self._screens.addWidget(
            StartScreen(self._ask_new_case, self._ask_case_directory, self.open_demo, self.open_case)
        )
        self.setCentralWidget(self._screens)
        self.setStatusBar(self._status_bar)
        self.setWindowTitle("Earmark")
        self._add_menus()
        self.resize((self.screen().availableSize() - _FRAME_SIZE).boundedTo(QSize(1440, 900)))
        self.restoreGeometry(QByteArray.fromHex(settings.read_setting("geometry").encode()))
        self.jobs.failed.connect(self.show_error)
        self.jobs.changed.connect(self._close_abandoned_case)
        self.jobs.submit(Job("", _preload_modules, _finish_preloading, essential=True))

    @property
    def is_busy(self) -> bool:
        """Whether any job or deferred call is running or pending."""
        return has_deferred_calls() or any(jobs.queue for jobs in self.findChildren(JobQueue))

    def show_error(self, message: str) -> None:
        """Show `message` in an error dialog."""
        show_message(self, "The action failed", message)

    def open_case(self, directory: Path, *, write: bool = True) -> None:
        """Open the case in `directory`, replacing the current one."""

        def load_case(_: Progress) -> Case:
            return Case.open(directory, write=write)

        if not self.case_view or self.case_view.controller.case.directory != directory.resolve():
            self._submit_open("Opening the case", directory, load_case)

    def open_demo(self) -> None:
        """Open the demo case, building it first if necessary."""

        def load_case(progress: Progress) -> Case:
            return build_demo(get_demo_directory(), progress)

        self.close_case()
        self._submit_open("Building the demo", get_demo_directory(), load_case)

    def close_case(self) -> None:
        """Cancel all jobs and return to the start screen."""
        if case_view := self.case_view:
            self.case_view = None
            for dialog in self.findChildren(QDialog):
                dialog.reject()
            self._screens.removeWidget(case_view)
            case_view.close_case()
            self.setWindowTitle("Earmark")
            self._status_bar.set_message("")
            self._close_action.setEnabled(False)
            QTimer.singleShot(_COLLECTION_DELAY_MS, self, gc.collect)

    def closeEvent(self, event: QCloseEvent) -> None:
        settings.write_setting("geometry", bytes(self.saveGeometry().data()).hex())
        self.close_case()
        self.jobs.close()
        for manual in self.findChildren(ManualWindow):
            manual.close()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if self.case_view:
            self.case_view.importer.import_paths(paths)
        elif paths[0].is_dir():
            self.open_case(paths[0])
        else:
            self.show_error("Recordings belong to a case. Create or open one, then drop them again.")

    def _ask_new_case(self) -> None:
        def submit_creation(directory: Path, fields: dict[str, Any]) -> None:
            def create_case(_: Progress) -> Case:
                self._pending_case = Case.create(directory, CaseDetails(**fields))
                apply_profile(self._pending_case)
                return self._pending_case

            self._submit_open("Creating the case", directory, create_case)

        NewCaseDialog(self, submit_creation)

    def _ask_case_directory(self) -> None:
        if directory := ask_directory(self, "Open a case's folder", settings.get_cases_directory()):
            self.open_case(directory)

    def _submit_open(self, title: str, directory: Path, load_case: Callable[[Progress], Case]) -> None:
        def work(progress: Progress) -> tuple[SnapshotReader, Snapshot] | None:
            try:
                self._pending_case = load_case(progress)
            except CaseInUseError:
                return None
            reader = SnapshotReader(self._pending_case)
            return reader, reader.read_snapshot()

        def on_opened(opened: tuple[SnapshotReader, Snapshot] | None) -> None:
            if opened:
                self._show_case(*opened)
            else:
                text = f"{directory} is open in another Earmark. You can look at it here, but not change it."
                ask_confirmation(
                    self,
                    "The case is in use",
                    text,
                    "Open for reading",
                    partial(self.open_case, directory, write=False),
                )

        if not self.jobs.has_job("open"):
            self.jobs.replace_all(Job(title, work, on_opened, key="open"))

    def _show_case(self, reader: SnapshotReader, snapshot: Snapshot) -> None:
        self._pending_case = None
        self.close_case()
        controller = CaseController(reader, snapshot, self.jobs)
        controller.message_posted.connect(self._status_bar.set_message)
        self.case_view = CaseView(controller)
        self._screens.addWidget(self.case_view)
        defer_call(self, self._show_current_screen)
        for menu in self.case_view.menus:
            self.menuBar().insertMenu(self._view_menu.menuAction(), menu)
        self.setWindowTitle(f"{shorten_text(reader.case.directory.name, 60)} \N{EN DASH} Earmark")
        self._close_action.setEnabled(True)
        self._status_bar.set_message("The case is saved as you work." if reader.case.writable else "")
        settings.add_recent_case(reader.case.directory)

    def _show_current_screen(self) -> None:
        self._screens.setCurrentIndex(self._screens.count() - 1)  # the start screen, if the case was closed meanwhile

    def _close_abandoned_case(self) -> None:
        """Close a case whose opening was cancelled or failed after its lock was acquired."""
        if self._pending_case and not self.jobs.has_job("open"):
            self._pending_case.close()
            self._pending_case = None

    def _show_manual(self) -> None:
        manual = self.findChild(ManualWindow) or ManualWindow(self)
        manual.show_page(self.case_view.current_page.manual_page if self.case_view else FIRST_PAGE)

    def _show_speaker_model(self) -> None:
        def refresh_pages() -> None:
            if self.case_view:
                self.case_view.controller.changed.emit()

        show_speaker_model_dialog(self, self.jobs, refresh_pages)

    def _add_menus(self) -> None:
        file_menu, self._view_menu, help_menu = map(self.menuBar().addMenu, ("&File", "&View", "&Help"))
        self._close_action = create_action(self, "&Close case", self.close_case, "Ctrl+W")
        self._close_action.setEnabled(False)
        file_menu.addAction(create_action(self, "&New case…", self._ask_new_case, Keys.New))
        file_menu.addAction(create_action(self, "&Open a case…", self._ask_case_directory, Keys.Open))
        file_menu.addAction(create_action(self, "Open the &demo", self.open_demo))
        file_menu.addSeparator()
        file_menu.addAction(create_action(self, "&Speaker model…", self._show_speaker_model))
        file_menu.addSeparator()
        file_menu.addActions([self._close_action, create_action(self, "&Quit", self.close, "Ctrl+Q")])
        theme_group = QActionGroup(self)
        for theme_name in theme.THEME_NAMES:
            theme_action = theme_group.addAction(
                create_action(self, f"&{theme_name} theme", partial(theme.set_theme, theme_name))
            )
            theme_action.setCheckable(True)
            theme_action.setChecked(theme_name == settings.read_setting("theme", theme.THEME_NAMES[0]))
        self._view_menu.addActions(theme_group.actions())
        help_menu.addAction(create_action(self, "&Manual", self._show_manual, "F1"))
        help_menu.addAction(create_action(self, "&Self-test…", lambda: ask_self_test(self, self.jobs)))
        text = f"Version {version('earmark')}. Earmark works offline, and never writes to your original recordings."
        help_menu.addAction(create_action(self, "&About Earmark", partial(show_message, self, "Earmark", text)))


def _preload_modules(_: Progress) -> None:
    """Import the modules that an open case needs, while the start screen is shown."""
    import_module("forensic_gui.case_view")
    import_module("av")  # loading FFmpeg holds the GIL, which would add to the stall of the first page
    with suppress(ImportError):  # the player reports the missing libraries
        import_module("PySide6.QtMultimedia")


def _finish_preloading(_: None) -> None:
    """Do the part of the preloading that belongs on the GUI thread."""
    get_playback_error()  # the first call loads Qt's media plugin
    gc.freeze()  # exempts the modules' objects from the full collection that follows `close_case`
