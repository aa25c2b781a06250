"""Divides the construction and first painting of a page among turns of the event loop, so that none is long."""

from collections import deque
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from forensic_gui.widgets.layout import create_column, replace_widgets

_DELAY_MS = 1  # with 0, Qt posts an event, which precedes pending input and painting

_pending_calls: deque[tuple[QWidget, Callable[[], object]]] = deque()


def defer_call(widget: QWidget, callback: Callable[[], object]) -> None:
    """Call `callback` in a turn of its own, after those deferred earlier, unless `widget` is deleted first."""
    _pending_calls.append((widget, callback))
    if len(_pending_calls) == 1:
        QTimer.singleShot(_DELAY_MS, _run_next_call)


def has_deferred_calls() -> bool:
    """Return whether any call of `defer_call` is pending."""
    return bool(_pending_calls)


def _run_next_call() -> None:
    widget, callback = _pending_calls[0]
    try:
        if isValid(widget):
            callback()
    finally:
        _pending_calls.popleft()
        if _pending_calls:
            QTimer.singleShot(_DELAY_MS, _run_next_call)


class LazyWidget(QWidget):
    """Holds the result of `create_widget`. When first shown, it creates that in one turn and shows it in another."""

    def __init__(self, create_widget: Callable[[], QWidget]) -> None:
        super().__init__()
        self._create_widget = create_widget
        self._content: QWidget | None = None
        self._layout = create_column()
        self.setLayout(self._layout)

    def showEvent(self, event: QShowEvent) -> None:
        if not self._content:
            defer_call(self, self._create_content)

    def _create_content(self) -> None:
        if self.isVisible() and not self._content:
            self._content = self._create_widget()
            self._content.setParent(self)
            self._content.ensurePolished()
            defer_call(self, partial(replace_widgets, self._layout, [self._content]))
