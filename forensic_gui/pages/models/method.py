"""The active model's method, population, decision rule and conditions, in words."""

from typing import override

from PySide6.QtWidgets import QWidget

from forensic_core.text.design import describe_consequence, describe_warning
from forensic_core.text.models import describe_decision_rule, describe_method, describe_population
from forensic_gui.pages.base import Panel
from forensic_gui.state.controller import CaseController
from forensic_gui.widgets.labels import ElidedLabel, WrappedLabel
from forensic_gui.widgets.layout import create_column, create_scroll_area, replace_widgets


class MethodView(Panel):
    """A heading and a paragraph for each topic."""

    def __init__(self, controller: CaseController) -> None:
        super().__init__(controller)
        self._paragraphs = create_column()
        self.setLayout(create_column(create_scroll_area(create_column(self._paragraphs, None, margin=12))))

    @override
    def refresh(self) -> None:
        snapshot = self.controller.snapshot
        if not (model := snapshot.model):
            replace_widgets(self._paragraphs, [WrappedLabel("A trained model's method is described here.", "muted")])
            return
        card = model.card
        warnings = (f"{describe_warning(item, card.target)} {describe_consequence(item)}" for item in card.warnings)
        sections = {
            "Method": describe_method(card),
            "Population": describe_population(card),
            "Decision rule": describe_decision_rule(
                card.target, snapshot.details.question, has_rivals=len(card.candidates) > 1
            ),
            "Prepared conditions": "\n".join(model.condition_names),
            "Design warnings at training": "\n".join(warnings),
        }
        widgets: list[QWidget] = []
        for title, text in sections.items():
            widgets += [ElidedLabel(title, "heading"), WrappedLabel(text)] if text else []
        replace_widgets(self._paragraphs, widgets)
