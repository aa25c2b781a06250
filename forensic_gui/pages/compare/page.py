"""The page for the questions that need no references and no model."""

from functools import partial

from PySide6.QtWidgets import QTabWidget

from forensic_gui.pages.base import Page, create_command_button
from forensic_gui.pages.compare.files import FilesPanel
from forensic_gui.pages.compare.regions import RegionsPanel
from forensic_gui.state.commands import Command
from forensic_gui.state.controller import CaseController
from forensic_gui.widgets.deferred import LazyWidget
from forensic_gui.widgets.layout import create_column


class ComparePage(Page):
    """One tab groups files, and the other divides one recording into regions."""

    title = "Compare"
    icon_name = "compare-horizontal"

    def __init__(self, controller: CaseController) -> None:
        super().__init__(controller)
        self._tabs = QTabWidget()
        self._tabs.addTab(LazyWidget(partial(FilesPanel, controller)), "Group files")
        self._tabs.addTab(LazyWidget(partial(RegionsPanel, controller)), "Regions of a recording")
        self._tabs.currentChanged.connect(self._update_manual_page)
        self.set_body(create_column(self._tabs))
        self._update_manual_page()
        self.show_task_tab()

    def show_task_tab(self) -> None:
        """Show the tab that the case's question needs."""
        snapshot = self.controller.snapshot
        task_key = snapshot.get_task_key()
        has_only_files = not snapshot.details.task and len(snapshot.get_questioned()) > 1 and not snapshot.cards
        self._tabs.setCurrentIndex(0 if task_key == "grouping" or has_only_files else 1)

    def refresh(self) -> None:
        if self.controller.snapshot.recordings:
            self.show_body()
        else:
            advice = "Add files to see which belong together, where a source changes, or who speaks when."
            self.show_empty(
                "No recordings yet", advice, create_command_button(self.controller, Command.ADD_QUESTIONED, "primary")
            )

    def _update_manual_page(self) -> None:
        self.manual_page = "continuity" if self._tabs.currentIndex() else "grouping"
