"""The active model's performance on recordings that it was not fitted on."""

from typing import override

from PySide6.QtWidgets import QStackedLayout

from forensic_core.evaluation.validation import Validation
from forensic_core.text.design import describe_warning
from forensic_core.text.formatting import pluralize
from forensic_core.text.models import describe_population, describe_split
from forensic_gui.pages.base import Panel, create_command_button
from forensic_gui.pages.models.metrics import create_metrics_grid
from forensic_gui.plots.plot import Plot, create_titled_plot
from forensic_gui.plots.validation import ConfusionMatrixPlot, draw_det, draw_score_densities, draw_tippett
from forensic_gui.state.commands import Command
from forensic_gui.state.controller import CaseController
from forensic_gui.state.remedies import BACKGROUND_COMMANDS
from forensic_gui.state.snapshot import LoadedModel
from forensic_gui.widgets.controls import ComboBox, create_button
from forensic_gui.widgets.labels import ElidedLabel, WrappedLabel
from forensic_gui.widgets.layout import (
    create_column,
    create_row,
    create_scroll_area,
    replace_widgets,
    reserve_control_height,
)
from forensic_gui.widgets.notices import EmptyState, Notice


class ValidationView(Panel):
    """Clicking a cell of the confusion matrix selects its recordings."""

    def __init__(self, controller: CaseController) -> None:
        super().__init__(controller)
        self._plotted_validation: Validation | None = None
        self._model_warning = Notice("warning", beside=create_command_button(controller, Command.RETRAIN))
        self._metrics = create_column()
        self._basis = WrappedLabel(kind="muted")
        self._caution = WrappedLabel(kind="warning")
        self._condition = ComboBox("Condition", self.refresh, width_chars=18)
        self._duration = ComboBox("Trial length", self.refresh, width_chars=11)
        self._plot_source = ComboBox("Plotted results", self.refresh, width_chars=12)
        self._confusion = ConfusionMatrixPlot()
        self._confusion.cell_clicked.connect(self._select_cell)
        self._scores = Plot("Score distributions")
        self._tippett = Plot("Tippett plot")
        self._tippett.setMinimumHeight(170)
        self._det = Plot("DET plot")
        self._confusion_frame = create_titled_plot("Confusion matrix", self._confusion)
        self._scores_frame = create_titled_plot("Score distributions", self._scores)
        plots = create_row(spacing=12)
        plots.addWidget(self._confusion_frame, 4)
        plots.addWidget(self._scores_frame, 4)
        plots.addWidget(create_titled_plot("Tippett plot", self._tippett), 4)
        plots.addWidget(create_titled_plot("DET plot", self._det), 3)
        self._selection_label = ElidedLabel(kind="muted")
        self._list_button = create_button("List them", controller.listing_requested.emit)
        selectors = self._plot_source, self._duration, self._condition
        footer = create_row(self._list_button, self._selection_label, *selectors, stretch=self._selection_label)
        reserve_control_height(footer, self)
        summary = create_column(self._metrics, self._basis, self._caution, spacing=4)
        body = create_column(self._model_warning, summary, plots, footer, stretch=plots, margin=10)
        self._empty_state = EmptyState("chart-bell-curve")
        self._stack = QStackedLayout(self)
        self._stack.addWidget(self._empty_state)
        self._stack.addWidget(create_scroll_area(body))

    @override
    def refresh(self) -> None:
        snapshot = self.controller.snapshot
        self._stack.setCurrentIndex(0)
        if snapshot.model_error:
            self._empty_state.set_content("The model cannot be used", snapshot.model_error)
        elif not snapshot.model:
            advice = "Read the design check, then press Train. Earmark validates the model on held-out recordings."
            self._empty_state.set_content("No model yet", advice)
        elif validations := self._select_validations(snapshot.model):
            self._show_validations(snapshot.model, validations)
            self._stack.setCurrentIndex(1)
        else:
            commands = [Command.RETRAIN] if snapshot.get_model_warning() else BACKGROUND_COMMANDS
            advice = "It gives scores and no likelihood ratio. Validation needs labelled recordings of other sources."
            buttons = (create_command_button(self.controller, command) for command in commands)
            self._empty_state.set_content("This model could not be validated", advice, *buttons)

    def _select_validations(self, model: LoadedModel) -> dict[str, Validation]:
        """Update the selectors, and return the selected evaluation's non-empty validations by title."""
        self._condition.set_options(model.condition_names)
        evaluations = model.variants[self._condition.currentIndex()].evaluations
        self._duration.set_options(
            {str(index): f"Trials of {item.duration:.0f} s" for index, item in enumerate(evaluations)}
        )
        evaluation = evaluations[self._duration.currentIndex()]
        both = {"Cross-validation": evaluation.validation, "Test recordings": evaluation.test_validation}
        validations = {title: item for title, item in both.items() if item and (item.accuracy or item.score_curves)}
        self._plot_source.set_options(list(validations))
        for selector in (self._condition, self._duration, self._plot_source):
            selector.setVisible(selector.count() > 1)
        return validations

    def _show_validations(self, model: LoadedModel, validations: dict[str, Validation]) -> None:
        snapshot = self.controller.snapshot
        card = model.card
        self._model_warning.set_message(snapshot.get_model_warning())
        replace_widgets(self._metrics, [create_metrics_grid(validations, snapshot.details.question)])
        sentences = [
            f"Accuracy on {describe_split(accuracy.split_by)}: {pluralize(accuracy.trial_count, 'trial')} in"
            f" {pluralize(accuracy.group_count, 'independent group')}."
            for validation in validations.values()
            if (accuracy := validation.accuracy)
        ]
        sentences += [describe_population(card), f"Settings tried: {card.tried_setting_count:,}."]
        self._basis.setText(" ".join(sentences))
        causes = [describe_warning(warning, card.target) for warning in card.warnings if warning.inflates_accuracy]
        self._caution.set_message(" ".join(["These figures may be optimistic.", *causes]) if causes else "")
        validation = self._plotted_validation = validations[self._plot_source.value]
        self._confusion_frame.setVisible(bool(validation.accuracy))
        self._scores_frame.setVisible(not validation.accuracy)
        self._selection_label.setText(
            "Click a cell of the matrix to select its recordings." * bool(validation.accuracy)
        )
        self._list_button.hide()
        if validation.accuracy:
            self._confusion.set_counts(validation.confusion, card.candidates)
        elif validation.score_curves:
            self._scores.defer_drawing(draw_score_densities, validation.score_curves)
        metrics = validation.ratio_metrics.get(snapshot.details.question)
        if metrics:
            self._tippett.defer_drawing(draw_tippett, metrics.tippett)
        else:
            self._tippett.defer_drawing(Plot.show_placeholder, "Too few trials to\ncalibrate a ratio.")
        if curves := metrics.det if metrics else validation.score_curves:
            self._det.defer_drawing(draw_det, curves)
        else:
            self._det.defer_drawing(Plot.show_placeholder, "Too few trials.")

    def _select_cell(self, true_index: int, predicted_index: int) -> None:
        model = self.controller.snapshot.model
        assert model and self._plotted_validation
        recording_ids = self._plotted_validation.get_recording_ids(true_index, predicted_index)
        self.controller.select_recordings(model.filter_local_ids(recording_ids))
        count = len(self.controller.selection)
        names = model.card.candidates
        self._selection_label.setText(
            f"Selected {pluralize(count, 'recording')} from {names[true_index]}, with {names[predicted_index]} first."
        )
        self._list_button.setVisible(bool(count))
