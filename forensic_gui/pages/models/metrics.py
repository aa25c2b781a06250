"""The grid of validation metrics: a row for the cross-validation, and one for the test recordings."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QGridLayout

from forensic_core.evaluation.codes import Question, Rate
from forensic_core.evaluation.validation import Validation
from forensic_gui.widgets.labels import MISSING_VALUE, Label, WrappedLabel, format_tooltip
from forensic_gui.widgets.layout import create_column, create_frame

_DEFINITIONS = {
    "Balanced accuracy": "How often the true candidate ranked first, averaged over candidates, with a 95% interval.",
    "Correct support": "Trials from a candidate whose finding supported that candidate.",
    "Wrong support": "Trials from a candidate whose finding supported another.",
    "False alarm rate": "Trials from an unknown source whose finding supported a candidate, with a 95% interval.",
    "Equal error rate": "The error rate at the threshold where misses and false alarms are equally frequent.",
    "Cllr": "The log-likelihood-ratio cost: 0 is perfect, and 1 is uninformative. Cllr-min is its calibrated minimum.",
    "Misleading ratios": "Same-source ratios below 1, and different-source ratios above 1.",
}


def create_metrics_grid(validations: Mapping[str, Validation], question: Question) -> QFrame:
    """Return a row for each of `validations`, by title. A metric that none of them has gets no column."""
    rows = {title: _format_metrics(validation, question) for title, validation in validations.items()}
    grid = QGridLayout()
    grid.setContentsMargins(0, 0, 0, 0)
    grid.setHorizontalSpacing(12)
    grid.setVerticalSpacing(4)
    for row, title in enumerate(rows if len(rows) > 1 else (), 1):
        grid.addWidget(Label(title, "heading"), row, 0)
    names = [name for name in _DEFINITIONS if any(name in cells for cells in rows.values())]
    for column, name in enumerate(names, 1):
        heading = WrappedLabel(name, "muted")
        heading.setToolTip(format_tooltip(_DEFINITIONS[name]))
        grid.addWidget(heading, 0, column, Qt.AlignmentFlag.AlignBottom)
        grid.setColumnStretch(column, 1)
        for row, (title, cells) in enumerate(rows.items(), 1):
            value, detail = cells.get(name, (MISSING_VALUE, ""))
            labels = WrappedLabel(value, "title"), WrappedLabel(detail, "muted")
            labels[0].setAccessibleName(f"{title}: {name}")
            grid.addWidget(create_frame(create_column(*labels, None, spacing=0)), row, column)
    return create_frame(grid)


def _format_metrics(validation: Validation, question: Question) -> dict[str, tuple[str, str]]:
    """Return (value, detail) for each metric that `validation` has."""
    cells = {"Balanced accuracy": _format_rate(validation.accuracy)} if validation.accuracy else {}
    if metrics := validation.ratio_metrics.get(question):
        cells["Correct support"] = f"{metrics.correct_support_rate:.1%}", ""
        if len(validation.confusion) > 1:  # with one candidate, there is no other to support
            cells["Wrong support"] = f"{metrics.wrong_support_rate:.1%}", ""
        cells["Equal error rate"] = f"{metrics.equal_error_rate:.1%}", ""
        cells["Cllr"] = f"{metrics.cllr:.2f}", f"Cllr-min {metrics.cllr_min:.2f}"
        misleading_different = f"{metrics.misleading_different_source:.1%} different"
        cells["Misleading ratios"] = f"{metrics.misleading_same_source:.1%} same", misleading_different
        if metrics.false_alarm:
            cells["False alarm rate"] = _format_rate(metrics.false_alarm)
    return cells


def _format_rate(rate: Rate) -> tuple[str, str]:
    interval = f"{100 * rate.lower:.1f} to {rate.upper:.1%}" if rate.group_count else ""  # format 1 may lack one
    return f"{rate.fraction:.1%}", interval
