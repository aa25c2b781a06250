"""Drives the window through accessible names, with real mouse and key events."""

import time
from collections import deque
from functools import wraps

from PySide6.QtCore import QAbstractListModel, QEvent, QEventLoop, QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QAction, QDragEnterEvent, QDropEvent, QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QLabel, QPlainTextEdit, QTabBar, QWidget

LEFT = Qt.MouseButton.LeftButton
NO_KEY = Qt.KeyboardModifier.NoModifier
_IDLE_TURN_COUNT = 3
_TIMEOUT_SECONDS = 120  # after this the window is considered hung


def wait_until(condition):
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    loop = QEventLoop()
    while True:
        QTimer.singleShot(2, loop.quit)
        loop.exec()
        if condition():
            return
        assert time.monotonic() < deadline, f"The condition was not met within {_TIMEOUT_SECONDS} s."


def count_action(method):
    @wraps(method)
    def call_and_count(driver, *args, **kwargs):
        driver.action_count += 1
        return method(driver, *args, **kwargs)

    return call_and_count


class GuiDriver:
    def __init__(self, window):
        self.window = window
        self.action_count = 0  # clicks, entries, selections and drops

    @property
    def controller(self):
        return self.window.case_view.controller

    @property
    def dialog(self):
        return next((dialog for dialog in reversed(self.window.findChildren(QDialog)) if dialog.isVisible()), None)

    def wait_until_idle(self):
        """Wait until no job has run for several turns of the event loop, since widgets are created in steps."""
        idle_turns = deque([False], maxlen=_IDLE_TURN_COUNT)
        wait_until(lambda: idle_turns.append(not self.window.is_busy) or all(idle_turns))

    def open_case(self, directory, page="Recordings"):
        self.window.open_case(directory)
        self.wait_until_idle()
        self.click_button(page)

    def create_case(self, directory, question=None):
        self.trigger_action("New case…")
        self.type_text("Name", directory.name)
        self.type_text("Location", str(directory.parent))
        if question:
            self.click_button(question)
        self.click_button("Create")

    def train_without_rooms(self, wait=True):
        """Click Train, and confirm the dialog that asks for the missing room labels."""
        self.click_button("Train")
        assert self.dialog.windowTitle() == "Label the rooms"
        self.click_button("Train", wait)

    def find_widgets(self, name):
        widgets = (self.dialog or self.window).findChildren(QWidget)
        return [widget for widget in widgets if widget.isVisible() and widget.accessibleName() == name]

    def find_widget(self, name):
        assert self.find_widgets(name), f"No visible widget is named {name!r}. Visible text: {self.get_visible_text()}"
        return self.find_widgets(name)[0]

    def get_visible_text(self):
        """Return the text of all visible labels and text edits."""
        scope = self.dialog or self.window
        texts = [label.text() for label in scope.findChildren(QLabel) if label.isVisible()]
        texts += [box.toPlainText() for box in scope.findChildren(QPlainTextEdit) if box.isVisible()]
        return "\n".join(texts).replace("\N{ZERO WIDTH SPACE}", "")

    @count_action
    def click_button(self, name, wait=True):
        button = self.find_widget(name)
        assert button.isEnabled(), f"{name} is disabled. Visible text: {self.get_visible_text()}"
        QTest.mouseClick(button, LEFT, pos=QPoint(8, button.height() // 2))
        if wait:
            self.wait_until_idle()

    @count_action
    def trigger_action(self, text):
        (control,) = (a for a in self.window.findChildren(QAction) if a.text().replace("&", "") == text)
        assert control.isEnabled()
        control.trigger()
        self.wait_until_idle()

    @count_action
    def select_tab(self, text):
        (bar,) = (bar for bar in self.window.findChildren(QTabBar) if bar.isVisible())
        index = [bar.tabText(index) for index in range(bar.count())].index(text)
        QTest.mouseClick(bar, LEFT, pos=bar.tabRect(index).center())
        self.wait_until_idle()

    @count_action
    def type_text(self, name, text):
        control = self.find_widget(name)
        control.setFocus()
        control.selectAll()
        QTest.keyClick(control, Qt.Key.Key_Delete)
        control.insertPlainText(text) if isinstance(control, QPlainTextEdit) else control.insert(text)
        self.wait_until_idle()

    @count_action
    def select_option(self, name, text):
        combo_box = self.find_widget(name)
        index = combo_box.findText(text, Qt.MatchFlag.MatchStartsWith)
        assert index >= 0, f"{name} has no option {text!r}"
        combo_box.showPopup()
        combo_box.view().setCurrentIndex(combo_box.model().index(index, 0))
        QTest.keyClick(combo_box.view(), Qt.Key.Key_Return)
        self.wait_until_idle()

    def get_rows(self, name):
        model = self.find_widget(name).model()
        columns = range(1 if isinstance(model, QAbstractListModel) else model.columnCount())
        return [[model.index(r, c).data() for c in columns] for r in range(model.rowCount())]

    @count_action
    def click_cell(self, name, row, column=0, modifiers=NO_KEY):
        table = self.find_widget(name)
        index = table.model().index(row, column)
        table.scrollTo(index)
        QTest.mouseClick(table.viewport(), LEFT, modifiers, table.visualRect(index).center())
        self.wait_until_idle()

    @count_action
    def drop_paths(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(path) for path in paths])
        for event_type in (QDragEnterEvent, QDropEvent):
            QApplication.sendEvent(
                self.window, event_type(QPointF(400, 300), Qt.DropAction.CopyAction, data, LEFT, NO_KEY)
            )
        self.wait_until_idle()

    @count_action
    def drag_in_plot(self, name, *points, modifiers=NO_KEY):
        """Click at one point of a plot, or drag through several. `points` are in data coordinates."""
        plot = self.find_widget(name)
        first, *rest = (QPointF(plot.mapFromScene(plot.view_box.mapViewToScene(QPointF(*point)))) for point in points)
        self._send_mouse_event(plot, QEvent.Type.MouseMove, first, Qt.MouseButton.NoButton, modifiers)
        self._send_mouse_event(plot, QEvent.Type.MouseButtonPress, first, LEFT, modifiers)
        for point in rest:
            self._send_mouse_event(plot, QEvent.Type.MouseMove, point, LEFT, modifiers)
        self._send_mouse_event(
            plot, QEvent.Type.MouseButtonRelease, [first, *rest][-1], Qt.MouseButton.NoButton, modifiers
        )
        self.wait_until_idle()

    def scroll_in_plot(self, name, point, step_count, modifiers=NO_KEY):
        """Turn the wheel forward by `step_count` steps at `point`, in data coordinates."""
        plot = self.find_widget(name)
        position = QPointF(plot.mapFromScene(plot.view_box.mapViewToScene(QPointF(*point))))
        deltas = QPoint(), QPoint(0, 120 * step_count)
        state = Qt.MouseButton.NoButton, modifiers, Qt.ScrollPhase.NoScrollPhase, False
        QApplication.sendEvent(plot.viewport(), QWheelEvent(position, plot.mapToGlobal(position), *deltas, *state))
        self.wait_until_idle()

    def _send_mouse_event(self, plot, event_type, point, buttons, modifiers):
        button = Qt.MouseButton.NoButton if event_type == QEvent.Type.MouseMove else LEFT
        QApplication.sendEvent(
            plot.viewport(), QMouseEvent(event_type, point, plot.mapToGlobal(point), button, buttons, modifiers)
        )
