"""The page for training and validating models."""

from functools import partial
from typing import override

from PySide6.QtWidgets import QTabWidget

from forensic_gui.pages.base import Page
from forensic_gui.pages.models.method import MethodView
from forensic_gui.pages.models.saved import SavedModels, ask_model_import
from forensic_gui.pages.models.sweeps import SweepView
from forensic_gui.pages.models.trainer import TrainingForm
from forensic_gui.pages.models.validation import ValidationView
from forensic_gui.state.controller import CaseController
from forensic_gui.widgets.controls import create_button
from forensic_gui.widgets.deferred import LazyWidget
from forensic_gui.widgets.layout import create_column, create_splitter


class ModelsPage(Page):
    """The form for a new model, beside the saved ones and their validation."""

    title = "Models"
    icon_name = "cube-outline"
    manual_page = "device#models"

    def __init__(self, controller: CaseController) -> None:
        super().__init__(controller)
        trainer = TrainingForm(controller)
        tabs = QTabWidget()
        tabs.addTab(LazyWidget(partial(ValidationView, controller)), "Validation")
        tabs.addTab(LazyWidget(partial(MethodView, controller)), "Method")
        tabs.addTab(LazyWidget(partial(SweepView, controller, lambda: trainer.target)), "Sweeps")
        results = create_splitter("saved-models", {SavedModels(controller): 160, tabs: 500}, vertical=True)
        self.set_body(create_column(create_splitter("models", {trainer: 340, results: 920})))

    @override
    def refresh(self) -> None:
        snapshot = self.controller.snapshot
        if snapshot.cards or any(recording.role == "reference" for recording in snapshot.recordings.values()):
            self.show_body()
        elif not snapshot.is_model_needed():
            self.show_compare_link()
        else:
            advice = "A model needs at least one reference recording of one candidate. Recordings has the checklist."
            import_button = create_button("Import a model…", partial(ask_model_import, self))
            self.show_empty("No references yet", advice, self.create_page_link("Recordings"), import_button)
