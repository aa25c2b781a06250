"""One finding: its headline and statement, what would give a ratio, and its plots."""

from PySide6.QtWidgets import QGridLayout, QWidget

from forensic_core.case.finding import Finding
from forensic_core.evaluation.codes import Status
from forensic_core.evaluation.validation import Validation
from forensic_core.text.findings import (
    STATUS_TITLES,
    describe_finding,
    describe_notes,
    describe_requirements,
    get_headline,
)
from forensic_core.text.ratios import describe_propositions
from forensic_gui.pages.base import create_command_buttons
from forensic_gui.plots.finding import MAX_PLOTTED_CANDIDATES, draw_ranking, draw_spectra, draw_timeline
from forensic_gui.plots.plot import Plot
from forensic_gui.plots.time_plot import TimeAxis
from forensic_gui.plots.validation import draw_score_densities
from forensic_gui.state.controller import CaseController
from forensic_gui.state.remedies import get_finding_commands
from forensic_gui.state.snapshot import LoadedModel
from forensic_gui.widgets.labels import ElidedLabel, WrappedLabel
from forensic_gui.widgets.layout import create_card, create_column, create_row, replace_widgets
from forensic_gui.widgets.notices import IconWidget, Notice
from forensic_gui.widgets.theme import get_icon

_STATUS_ICONS = {
    Status.SUPPORTED: ("scale-unbalanced", "accent"),
    Status.INCONCLUSIVE: ("scale-balance", "muted"),
    Status.UNKNOWN_SOURCE: ("account-question-outline", "accent"),
    Status.NOT_EVALUATED: ("dots-horizontal-circle-outline", "warning"),
}


class FindingView(QWidget):
    """All statements come from `forensic_core.text`, as the report's do."""

    def __init__(self, controller: CaseController) -> None:
        super().__init__()
        self._controller = controller
        self._status_icon = IconWidget(*_STATUS_ICONS[Status.SUPPORTED], 26)
        self._headline = WrappedLabel(kind="title")
        self._headline.setAccessibleName("Headline")
        self._recording_name = ElidedLabel(kind="muted")
        self._statement = WrappedLabel()
        self._statement.setAccessibleName("Finding")
        self._notes = WrappedLabel(kind="muted")
        self._notices = create_column()
        self._ranking = Plot("Candidates")
        self._scores = Plot("Scores")
        self._spectra = Plot("Average spectrum")
        self._timeline = Plot("Support over time", x_axis=TimeAxis())
        self._titles: dict[Plot, ElidedLabel] = {}
        self._plot_grid = QWidget()
        grid = QGridLayout(self._plot_grid)
        grid.setSpacing(8)
        grid.setContentsMargins(0, 0, 0, 0)
        for index, plot in enumerate((self._ranking, self._scores, self._spectra, self._timeline)):
            plot.setMinimumHeight(160)
            self._titles[plot] = ElidedLabel(plot.accessibleName(), "heading")
            grid.addWidget(create_card(self._titles[plot], plot, stretch=plot, margin=8), *divmod(index, 2))
        headline = create_row(self._status_icon, self._headline, stretch=self._headline)
        summary = create_card(self._recording_name, headline, self._statement, self._notes, margin=12)
        layout = create_column(summary, self._notices, self._plot_grid, stretch=self._plot_grid)
        layout.addStretch(0)  # takes the space if the plots are hidden
        self.setLayout(layout)

    def show_finding(self, model: LoadedModel, finding: Finding) -> None:
        """Show `finding`, which `model` produced."""
        snapshot = self._controller.snapshot
        target = model.card.target
        variant = model.find_variant(finding)
        evaluations = variant.evaluations[finding.evaluation_index :] if variant else ()
        validation = evaluations[0].validation if evaluations else None
        self._recording_name.setText(snapshot.recordings[finding.recording_id].name)
        self._status_icon.icon = get_icon(*_STATUS_ICONS[finding.status])
        self._status_icon.update()
        self._headline.setText(get_headline(finding))
        statement = describe_finding(finding, target, snapshot.details.scale)
        self._statement.setText(_remove_status(statement, finding))
        self._notes.set_message("\n".join(self._list_notes(finding, target, validation)))
        replace_widgets(self._notices, self._create_notices(model, finding))
        self._plot_grid.setVisible(bool(finding.ranking))
        if not finding.ranking:
            return
        count = len(finding.ranking)
        is_truncated = count > MAX_PLOTTED_CANDIDATES
        self._titles[self._ranking].setText(
            f"The first {MAX_PLOTTED_CANDIDATES} of {count:,} candidates" if is_truncated else "Candidates"
        )
        self._titles[self._scores].setText(f"Its score for {finding.ranking[0].label}, among those in validation")
        self._ranking.defer_drawing(draw_ranking, finding, snapshot.details.scale)
        self._timeline.defer_drawing(draw_timeline, finding, model.card)
        if validation and validation.score_curves:
            self._scores.defer_drawing(draw_score_densities, validation.score_curves, finding.ranking[0].score)
        else:
            self._scores.defer_drawing(Plot.show_placeholder, "There are no validation trials to compare it with.")
        if variant and finding.spectrum:
            self._spectra.defer_drawing(draw_spectra, finding, model.card, variant)
        else:
            self._spectra.defer_drawing(Plot.show_placeholder, "No spectrum is stored with this finding.")

    def _list_notes(self, finding: Finding, target: str, validation: Validation | None) -> list[str]:
        question = self._controller.snapshot.details.question
        notes = describe_notes(finding, target)
        if finding.status == Status.NOT_EVALUATED:
            return notes
        metrics = validation.ratio_metrics.get(question) if validation else None
        if metrics and metrics.false_alarm and metrics.false_alarm.group_count:
            notes.append(f"False alarm rate on unknown {target}s in validation: {metrics.false_alarm}.")
        same_source, different_source = describe_propositions(target, question, has_rivals=len(finding.ranking) > 1)
        propositions = f"Same-source proposition: {same_source} Different-source proposition: {different_source}"
        return list(filter(None, [" ".join(notes), propositions]))

    def _create_notices(self, model: LoadedModel, finding: Finding) -> list[QWidget]:
        notices: list[QWidget] = []
        if conflict := model.conflicts.get(finding.recording_id):
            notices.append(Notice("warning", conflict.description))
        requirements = describe_requirements(finding, model.card.target)
        if requirements and not self._controller.snapshot.get_model_warning():  # else they may be met already
            title = (
                "What would give a ratio"
                if finding.status == Status.NOT_EVALUATED
                else "What would allow a stronger result"
            )
            buttons = create_command_buttons(self._controller, get_finding_commands(finding)[:4])
            notices.append(Notice("accent", "\n".join(requirements), below=buttons, title=title))
        return notices


def _remove_status(statement: str, finding: Finding) -> str:
    """Return `statement` without a leading status, which the headline gives. A candidate's label keeps its case."""
    text = statement.removeprefix(f"{STATUS_TITLES[finding.status]}: ")
    starts_with_label = finding.status == Status.INCONCLUSIVE
    return text if starts_with_label else text[:1].upper() + text[1:]
