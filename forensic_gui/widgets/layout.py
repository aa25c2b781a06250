"""Layout and container factories."""

from collections.abc import Mapping

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFormLayout,
    QFrame,
    QLayout,
    QScrollArea,
    QSplitter,
    QWidget,
)

from forensic_gui.state.settings import read_setting, write_setting
from forensic_gui.widgets.labels import Label

type LayoutItem = QWidget | QLayout | None
"""None stands for a stretchable spacer."""


def create_row(*items: LayoutItem, stretch: LayoutItem = None, margin: int = 0, spacing: int = 8) -> QBoxLayout:
    """Return a horizontal layout. `stretch` is the item that takes the remaining space."""
    return _create_box_layout(QBoxLayout.Direction.LeftToRight, items, stretch, margin, spacing)


def create_column(*items: LayoutItem, stretch: LayoutItem = None, margin: int = 0, spacing: int = 8) -> QBoxLayout:
    """Return a vertical layout. `stretch` is the item that takes the remaining space."""
    return _create_box_layout(QBoxLayout.Direction.TopToBottom, items, stretch, margin, spacing)


def _create_box_layout(
    direction: QBoxLayout.Direction, items: tuple[LayoutItem, ...], stretch: LayoutItem, margin: int, spacing: int
) -> QBoxLayout:
    box = QBoxLayout(direction)
    box.setContentsMargins(margin, margin, margin, margin)
    box.setSpacing(spacing)
    for item in items:
        if item is None:
            box.addStretch(1)
        elif isinstance(item, QLayout):
            box.addLayout(item, int(item is stretch))
        else:
            box.addWidget(item, int(item is stretch))
    return box


def create_form(fields: Mapping[str, QWidget | QLayout]) -> QFormLayout:
    """Return a form layout of `fields`, keyed by label."""
    layout = QFormLayout(horizontalSpacing=10, verticalSpacing=6)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for text, item in fields.items():
        label = Label(text, "muted")
        label.setMinimumHeight(label.fontMetrics().height() + 12)  # aligns the label with the field's text
        layout.addRow(label, item)
    return layout


def create_frame(layout: QLayout, kind: str = "", name: str = "") -> QFrame:
    """Wrap `layout` in a frame. `kind` and `name` are style sheet selectors."""
    frame = QFrame()
    frame.setObjectName(name)
    frame.setProperty("kind", kind)
    frame.setLayout(layout)
    return frame


def create_card(*items: LayoutItem, stretch: LayoutItem = None, margin: int = 10) -> QFrame:
    """Return a bordered frame that holds a column of `items`."""
    return create_frame(create_column(*items, stretch=stretch, margin=margin), "card")


def create_scroll_area(layout: QLayout) -> QScrollArea:
    """Wrap `layout` in a vertical scroll area."""
    area = QScrollArea(widgetResizable=True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(create_frame(layout, name="scrolled"))
    return area


def create_splitter(name: str, sizes: Mapping[QWidget, int], *, vertical: bool = False) -> QSplitter:
    """Return a splitter of the widgets in `sizes`. Its state persists under `name`."""
    orientation = Qt.Orientation.Vertical if vertical else Qt.Orientation.Horizontal
    splitter = QSplitter(orientation, childrenCollapsible=False, handleWidth=8)
    for index, (widget, size) in enumerate(sizes.items()):
        splitter.addWidget(widget)
        splitter.setStretchFactor(index, int(size == max(sizes.values())))
    splitter.setSizes(list(sizes.values()))
    splitter.restoreState(QByteArray.fromHex(read_setting(f"splits/{name}").encode()))
    splitter.splitterMoved.connect(lambda: write_setting(f"splits/{name}", bytes(splitter.saveState().data()).hex()))
    return splitter


def reserve_control_height(row: QBoxLayout, widget: QWidget) -> None:
    """Keep `row` as high as a button in the font of `widget`, even while its controls are hidden."""
    row.addStrut(widget.fontMetrics().height() + 12)


def replace_widgets(layout: QLayout, widgets: list[QWidget]) -> None:
    """Delete the widgets of `layout` and add `widgets`."""
    while item := layout.takeAt(0):
        if old_widget := item.widget():
            old_widget.hide()
            old_widget.deleteLater()
    for widget in widgets:
        layout.addWidget(widget)
        widget.show()
