"""The view of an open case: its header, its menus, and its pages in workflow order."""

from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QButtonGroup, QMenu, QSizePolicy, QStackedWidget, QWidget

from forensic_core.case.recording import Role
from forensic_core.models.recipe import Recipe
from forensic_gui.dialogs.integrity import run_verification, show_log
from forensic_gui.dialogs.missing_labels import ask_missing_labels
from forensic_gui.dialogs.population import ask_attach_population, ask_detach_population, ask_save_population
from forensic_gui.dialogs.speaker_model import show_speaker_model_dialog
from forensic_gui.pages.base import Page
from forensic_gui.pages.compare.page import ComparePage
from forensic_gui.pages.explore.page import ExplorePage
from forensic_gui.pages.findings.page import FindingsPage
from forensic_gui.pages.models.page import ModelsPage
from forensic_gui.pages.recordings.importer import Importer
from forensic_gui.pages.recordings.page import RecordingsPage
from forensic_gui.pages.report.page import ReportPage
from forensic_gui.state.commands import Command
from forensic_gui.state.compare import has_one_voice
from forensic_gui.state.controller import CaseController
from forensic_gui.state.tasks import TASKS
from forensic_gui.widgets.controls import ComboBox, create_action, create_tool_button
from forensic_gui.widgets.deferred import defer_call
from forensic_gui.widgets.labels import ElidedLabel, Label
from forensic_gui.widgets.layout import create_column, create_frame, create_row, reserve_control_height

_PAGE_TYPES: tuple[type[Page], ...] = (RecordingsPage, ComparePage, ModelsPage, ExplorePage, FindingsPage, ReportPage)


class CaseView(QWidget):
    """Each page is created when it is first shown."""

    def __init__(self, controller: CaseController) -> None:
        super().__init__()
        self.controller = controller
        self.importer = Importer(self, controller)
        controller.setParent(self)
        self._page_types = {page_type.title: page_type for page_type in _PAGE_TYPES}
        self._pages: dict[str, Page] = {}
        self._requested_title = ""
        self._stack = QStackedWidget()
        self._page_buttons = QButtonGroup(self)
        self._title = ElidedLabel(kind="title")
        self._model_label = Label("Model", "muted")
        self._synthetic_badge = Label("Synthetic demo: no real person, device or room", "badge")
        self._read_only_badge = Label("Open for reading only", "badge")
        self._model_selector = ComboBox(
            "Model in use", lambda: controller.set_active_model(self._model_selector.value), width_chars=22
        )
        items = self._title, self._synthetic_badge, self._read_only_badge, self._model_label, self._model_selector
        header = create_row(*items, stretch=self._title, spacing=10)
        header.setContentsMargins(14, 7, 12, 7)
        reserve_control_height(header, self)
        body = create_column(create_frame(header, name="header"), self._stack, stretch=self._stack, spacing=0)
        self.setLayout(create_row(self._create_sidebar(), body, stretch=body, spacing=0))
        self.menus = self._create_menus()
        controller.changed.connect(self._update_header)
        controller.page_requested.connect(self._request_page)
        controller.command_requested.connect(self._run_command)
        controller.listing_requested.connect(self._list_selected_recordings)
        controller.tuning_requested.connect(self._request_tuning)
        self._update_header()
        self.show_page(RecordingsPage.title)

    @property
    def current_page(self) -> Page:
        """The visible page."""
        page = self._stack.currentWidget()
        assert isinstance(page, Page)
        return page

    def show_page(self, title: str) -> None:
        """Show the page with `title`."""
        self._requested_title = title
        self._polish_page(title)
        self._stack.setFocus()  # else the page's first control takes focus, and an arrow key would change its value
        self._stack.setCurrentWidget(self._pages[title])
        self._page_buttons.button(list(self._page_types).index(title)).setChecked(True)

    def close_case(self) -> None:
        """Close the case and delete this view."""
        self.hide()  # on hiding, pages save pending edits and stop playback
        self.controller.close()
        for menu in self.menus:
            menu.menuAction().setVisible(False)
        self.deleteLater()

    def _get_or_create_page(self, title: str) -> Page:
        if title not in self._pages:
            self._pages[title] = self._page_types[title](self.controller)
            self._stack.addWidget(self._pages[title])
        return self._pages[title]

    def _polish_page(self, title: str) -> None:
        self._get_or_create_page(title).ensurePolished()

    def _request_page(self, title: str) -> None:
        """Show a page. A new one is created, styled and shown in three turns of the event loop."""
        self._requested_title = title
        if title in self._pages:
            self.show_page(title)
        else:
            self._get_or_create_page(title)
            defer_call(self, partial(self._polish_page, title))
            defer_call(self, lambda: self.show_page(self._requested_title))  # a later request overrides this one

    def _run_command(self, command: Command) -> None:
        controller = self.controller
        match command:
            case Command.ADD_QUESTIONED:
                self.importer.choose_files(Role.QUESTIONED)
            case Command.ADD_REFERENCES:
                self.importer.choose_files(Role.REFERENCE)
            case Command.ADD_REFERENCE_DIRECTORY:
                self.importer.choose_directory(Role.REFERENCE)
            case Command.ADD_BACKGROUND:
                self.importer.choose_directory(Role.BACKGROUND)
            case Command.ATTACH_POPULATION:
                ask_attach_population(self, controller)
            case Command.LABEL_CANDIDATES:
                ask_missing_labels(self, controller, TASKS[controller.snapshot.get_task_key()].target or "device")
            case Command.LABEL_ROOMS:
                ask_missing_labels(self, controller, "room")
            case Command.LABEL_SESSIONS:
                ask_missing_labels(self, controller, "session")
            case Command.GET_SPEAKER_MODEL:
                show_speaker_model_dialog(self, controller.jobs, controller.changed.emit)
            case Command.SEPARATE_SPEAKERS:
                references = controller.snapshot.get_recordings(Role.REFERENCE)
                pending = [item.id for item in references if not has_one_voice(controller.snapshot, item)]
                controller.select_recordings(pending[:1])
                self._run_command(Command.SHOW_COMPARE)
            case Command.SHOW_COMPARE:
                self.show_page(ComparePage.title)
                assert isinstance(self.current_page, ComparePage)
                self.current_page.show_task_tab()
            case Command.RETRAIN:
                controller.retrain_model()
            case Command.IDENTIFY:
                controller.identify_recordings()
            case _:
                self._request_page(command.name.removeprefix("SHOW_").capitalize())

    def _list_selected_recordings(self) -> None:
        self.show_page(RecordingsPage.title)
        assert isinstance(self.current_page, RecordingsPage)
        self.current_page.show_selected()

    def _request_tuning(self, target: str, recipe: Recipe) -> None:
        self._request_page(ExplorePage.title)
        page = self._get_or_create_page(ExplorePage.title)
        assert isinstance(page, ExplorePage)
        defer_call(page, partial(page.start_tuning, target, recipe))

    def _create_sidebar(self) -> QWidget:
        for index, (title, page_type) in enumerate(self._page_types.items()):
            page_button = create_tool_button(
                title, partial(self._request_page, title), page_type.icon_name, f"Ctrl+{index + 1}"
            )
            page_button.setCheckable(True)
            page_button.setIconSize(QSize(24, 24))
            page_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
            page_button.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
            self._page_buttons.addButton(page_button, index)
        verify = create_tool_button(
            "Verify the case", partial(run_verification, self, self.controller), "shield-check-outline"
        )
        log = create_tool_button("Show the log", partial(show_log, self, self.controller), "history")
        return create_frame(
            create_column(*self._page_buttons.buttons(), None, create_row(verify, log), margin=6, spacing=4),
            name="sidebar",
        )

    def _create_menus(self) -> list[QMenu]:
        controller = self.controller
        edit_menu = QMenu("&Edit", self)
        case_menu = QMenu("&Case", self)
        self._undo_action = create_action(self, "Undo", controller.undo, QKeySequence.StandardKey.Undo)
        self._redo_action = create_action(self, "Redo", controller.redo, QKeySequence.StandardKey.Redo)
        edit_menu.addActions([self._undo_action, self._redo_action])
        case_menu.addAction(create_action(self, "Add &files…", self.importer.choose_files, "Ctrl+I"))
        case_menu.addAction(create_action(self, "Add a f&older…", self.importer.choose_directory, "Ctrl+Shift+I"))
        case_menu.addAction(create_action(self, "Add a label &sheet…", self.importer.choose_sheet))
        case_menu.addSeparator()
        case_menu.addAction(
            create_action(self, "&Attach a population…", partial(ask_attach_population, self, controller))
        )
        case_menu.addAction(
            create_action(self, "&Detach a population…", partial(ask_detach_population, self, controller))
        )
        for menu_action in case_menu.actions():
            menu_action.setEnabled(controller.case.writable)
        save_population = partial(ask_save_population, self, controller)
        case_menu.addAction(create_action(self, "Save the background as a &population…", save_population))
        case_menu.addSeparator()
        case_menu.addAction(create_action(self, "&Verify", partial(run_verification, self, controller)))
        case_menu.addAction(create_action(self, "Show the &log", partial(show_log, self, controller), "Ctrl+L"))
        return [edit_menu, case_menu]

    def _update_header(self) -> None:
        snapshot = self.controller.snapshot
        names = snapshot.details.number, snapshot.details.title or self.controller.case.directory.name
        self._title.setText("  ·  ".join(filter(None, names)))
        self._synthetic_badge.setVisible(snapshot.details.synthetic)
        self._read_only_badge.setVisible(not self.controller.case.writable)
        models = {name: f"{name} (out of date)" if name in snapshot.out_of_date else name for name in snapshot.cards}
        self._model_selector.set_options(models, snapshot.model_name)
        for widget in (self._model_label, self._model_selector):
            widget.setVisible(bool(models))
        for menu_action, verb, step in (
            (self._undo_action, "&Undo", snapshot.undo_title),
            (self._redo_action, "&Redo", snapshot.redo_title),
        ):
            menu_action.setText(f"{verb} {step}".strip())
            menu_action.setEnabled(bool(step))
