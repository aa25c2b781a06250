"""The base class of plots over a recording's time axis, and the waveform."""

import math
from collections.abc import Sequence
from typing import Any, override

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QBrush

from forensic_core.case.recording import Exclusion
from forensic_core.pipeline.playback import Waveform
from forensic_gui.plots.plot import Plot, create_pen, make_translucent
from forensic_gui.widgets.labels import format_time
from forensic_gui.widgets.theme import get_colors

type Interval = tuple[float, float]
"""(start, stop) in seconds."""

_TICK_STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600)
_MIN_TICK_PIXELS = 90
_MIN_VISIBLE_SECONDS = 0.02


class TimeAxis(pg.AxisItem):
    """A horizontal axis labeled in minutes and seconds."""

    def __init__(self) -> None:
        super().__init__("bottom")

    def tickSpacing(self, low: float, high: float, size: float) -> list[tuple[float, float]]:
        return [(next((step for step in _TICK_STEPS if step * size >= _MIN_TICK_PIXELS * (high - low)), 4 * 3600), 0)]

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        return [format_time(max(0, value), max(0, -math.floor(math.log10(spacing)))) for value in values]


class _TimeViewBox(pg.ViewBox):
    """A drag selects; with Shift or another button it pans. The wheel zooms time, or with Ctrl the y-axis.

    On an axis, a drag and the wheel act on that axis.
    """

    dragged = Signal(float, float)

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        event.accept()
        if event.button() == Qt.MouseButton.LeftButton and not event.modifiers() and axis is None:
            self.dragged.emit(*sorted(self.mapToView(point).x() for point in (event.buttonDownPos(), event.pos())))
            return
        offset = self.mapToView(event.lastPos()) - self.mapToView(event.pos())
        pans_y = axis != 0 and self.state["mouseEnabled"][1]
        self.translateBy(x=offset.x() if axis != 1 else None, y=offset.y() if pans_y else None)

    def wheelEvent(self, event: Any, axis: int | None = None) -> None:
        has_control = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        super().wheelEvent(event, int(has_control) if axis is None else axis)


class TimePlot(Plot):
    """Shows a cursor, a selection and exclusions. `AudioView` keeps these equal across the plots that it stacks."""

    view_changed = Signal()  # the visible range or the size
    interval_selected = Signal(float, float)  # equal times for a click

    def __init__(self, name: str) -> None:
        self._cursor = pg.InfiniteLine()
        self._selection = pg.LinearRegionItem(movable=False)
        self._exclusions: Sequence[Exclusion] = ()
        self._exclusion_items: list[Any] = []
        super().__init__(name, _TimeViewBox(enableMenu=False), x_axis=TimeAxis())
        self.duration = 0.0
        for item in (self._selection, self._cursor):
            item.setZValue(10)
            self.view_box.addItem(item, ignoreBounds=True)
        self.x_axis.setStyle(hideOverlappingLabels=True)
        self.set_margins(0, 4)
        self.view_box.setMouseEnabled(x=True, y=False)
        self.view_box.sigRangeChanged.connect(lambda: self.view_changed.emit())
        self.view_box.sigResized.connect(lambda: self.view_changed.emit())
        self.view_box.dragged.connect(
            lambda start, stop: self.interval_selected.emit(max(0, start), min(stop, self.duration))
        )

    @property
    def visible_interval(self) -> Interval:
        """The visible part of the time axis."""
        start, stop = self.view_box.viewRange()[0]
        return start, stop

    @property
    def pixel_shape(self) -> tuple[int, int]:
        """The width and height of the data area, in device pixels."""
        size = self.view_box.size() * self.devicePixelRatioF()
        return max(100, round(size.width())), max(50, round(size.height()))

    @property
    def cursor_time(self) -> float:
        """The playback position, in seconds."""
        return float(self._cursor.value())

    @override
    def apply_theme(self) -> None:
        super().apply_theme()
        colors = get_colors()
        self._cursor.setPen(create_pen(colors.classes[2], 2))
        self._selection.setBrush(make_translucent(colors.classes[4], 0.25))
        for edge in self._selection.lines:
            edge.setPen(colors.accent)
        self.set_exclusions(self._exclusions)

    def set_margins(self, left: int, right: int) -> None:
        """Fix the pixels on each side of the data area, so that stacked plots align."""
        self.y_axis.setVisible(bool(left))
        self.y_axis.setWidth(left)
        self.centralLayout.setContentsMargins(1, 1, right, 1)

    def set_duration(self, duration: float) -> None:
        """Show the whole of a new recording of `duration` seconds, or of none if it is 0."""
        self.duration = duration
        self._cursor.setVisible(bool(duration))
        self.view_box.setLimits(xMin=0, xMax=duration or 1, minXRange=min(_MIN_VISIBLE_SECONDS, duration or 1))
        self.view_box.setXRange(0, duration or 1, padding=0)

    def set_selection(self, interval: Interval | None) -> None:
        """Highlight `interval`, or nothing."""
        self._selection.setVisible(bool(interval))
        self._selection.setRegion(interval or (0, 0))

    def set_cursor_time(self, time: float) -> None:
        """Move the cursor to `time`."""
        self._cursor.setValue(time)

    def set_exclusions(self, exclusions: Sequence[Exclusion]) -> None:
        """Hatch the excluded intervals."""
        while self._exclusion_items:
            self.view_box.removeItem(self._exclusion_items.pop())
        self._exclusions = exclusions
        colors = get_colors()
        hatching = QBrush(make_translucent(colors.danger, 0.9), Qt.BrushStyle.BDiagPattern)
        for exclusion in exclusions:
            for brush in (make_translucent(colors.surface, 0.55), hatching):
                interval = exclusion.start, exclusion.stop
                item = pg.LinearRegionItem(interval, brush=brush, pen=colors.danger, movable=False)
                item.setZValue(5)
                self._exclusion_items.append(item)
                self.view_box.addItem(item, ignoreBounds=True)

    @override
    def get_tooltip(self, x: float, y: float) -> str:
        return "\n".join(f"Excluded: {exclusion.reason}" for exclusion in self._find_exclusions(x))

    @override
    def handle_click(self, x: float, y: float, extend: bool) -> None:
        intervals = ((exclusion.start, exclusion.stop) for exclusion in self._find_exclusions(x))
        self.interval_selected.emit(*next(intervals, (x, x)))

    def _find_exclusions(self, time: float) -> list[Exclusion]:
        return [exclusion for exclusion in self._exclusions if exclusion.start <= time <= exclusion.stop]


class WaveformPlot(TimePlot):
    """A waveform, scaled so that the recording's peak fills the height."""

    def __init__(self) -> None:
        self._envelope = pg.PlotCurveItem()
        self._center_line = pg.PlotCurveItem()
        self._message = pg.TextItem(anchor=(0.5, 0.5))
        super().__init__("Waveform")
        for item in (self._envelope, self._center_line, self._message):
            self.view_box.addItem(item, ignoreBounds=True)
        self.set_ticks(self.y_axis, {})
        self.view_box.setYRange(-1.05, 1.05, padding=0)

    @override
    def apply_theme(self) -> None:
        super().apply_theme()
        self._envelope.setPen(get_colors().accent)
        self._center_line.setPen(get_colors().accent)
        self._message.setColor(get_colors().muted)

    @override
    def set_duration(self, duration: float) -> None:
        super().set_duration(duration)
        self._envelope.clear()
        self._center_line.clear()
        self.set_message("Decoding…" if duration else "")

    def set_message(self, message: str) -> None:
        """Show `message` in the center of the plot."""
        self._message.setText(message)
        self._message.setPos(sum(self.visible_interval) / 2, 0)

    def set_waveform(self, waveform: Waveform, peak: float) -> None:
        """Draw `waveform`, divided by `peak`."""
        self.set_message("")
        times = np.linspace(waveform.start, waveform.stop, len(waveform.minima), endpoint=False)
        extremes = np.column_stack([waveform.minima, waveform.maxima]) / (peak or 1)
        self._envelope.setData(times.repeat(2), extremes.ravel(), connect="pairs")
        self._center_line.setData(times, extremes.mean(axis=1))
