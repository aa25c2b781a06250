"""The base class of all plots."""

import html
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Concatenate, Self

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QShowEvent
from PySide6.QtWidgets import QFrame, QToolTip, QWidget

from forensic_gui.widgets.deferred import defer_call
from forensic_gui.widgets.labels import ElidedLabel, format_tooltip
from forensic_gui.widgets.layout import create_column, create_frame
from forensic_gui.widgets.theme import get_colors

DASH = Qt.PenStyle.DashLine
DOT = Qt.PenStyle.DotLine
SOLID = Qt.PenStyle.SolidLine

type LegendPainter = Callable[[QPainter, float, float], None]
"""Paints a legend entry's line or symbol, centered on a point."""


def create_pen(color: str, width: float = 1, style: Qt.PenStyle = SOLID) -> QPen:
    """Return a cosmetic pen, whose `width` is in pixels at any zoom."""
    result: QPen = pg.mkPen(color, width=width, style=style)
    return result


def make_translucent(color: str, opacity: float) -> QColor:
    """Return `color` with the alpha value `opacity`."""
    result = QColor(color)
    result.setAlphaF(opacity)
    return result


def create_titled_plot(title: str, plot: QWidget) -> QFrame:
    """Return a frame with `title` above `plot`."""
    return create_frame(create_column(ElidedLabel(title, "heading"), plot, stretch=plot, spacing=2))


class Plot(pg.GraphicsView):
    """A view box with two themed axes. Panning and zooming are off unless `view_box` enables them.

    It is no `pg.PlotWidget`, which takes several times as long to construct because of its options menu.
    """

    def __init__(self, name: str, view_box: Any = None, x_axis: Any = None) -> None:
        super().__init__()
        self.view_box = view_box or pg.ViewBox(enableMouse=False, enableMenu=False)
        self.x_axis = x_axis or pg.AxisItem("bottom")
        self.y_axis = pg.AxisItem("left")
        self._legend_entries: list[tuple[str, LegendPainter]] = []
        self._is_painting_deferred = False
        self._pending_drawing: Callable[[], object] | None = None
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAcceptDrops(False)
        self.centralLayout.setSpacing(0)
        self.centralLayout.addItem(self.view_box, 0, 1)
        self.centralLayout.setRowStretchFactor(0, 1)
        self.centralLayout.setColumnStretchFactor(1, 1)
        self._update_margins()
        for axis, row, column in ((self.x_axis, 1, 1), (self.y_axis, 0, 0)):
            self.centralLayout.addItem(axis, row, column)
            axis.linkToView(self.view_box)
            axis.enableAutoSIPrefix(False)
            axis.setStyle(tickLength=3, maxTickLevel=1, maxTextLevel=1, tickTextOffset=4, hideOverlappingLabels=24)
        self.scene().sigMouseMoved.connect(self._show_tooltip)
        self.scene().sigMouseClicked.connect(self._on_mouse_clicked)
        self.apply_theme()

    def sizeHint(self) -> QSize:
        return QSize(240, 160)

    def apply_theme(self) -> None:
        """Apply the current theme's colors."""
        self._colors = get_colors()
        self.setBackground(get_colors().surface)
        for axis in (self.x_axis, self.y_axis):
            axis.setPen(get_colors().faint)
            axis.setTextPen(get_colors().muted)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and getattr(self, "_colors", get_colors()) is not get_colors():
            self.apply_theme()
        super().changeEvent(event)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._is_painting_deferred = True  # so that a page's plots are first painted in separate turns
        defer_call(self, self._resume_painting)

    def defer_drawing[**P](
        self, draw: Callable[Concatenate[Self, P], object], /, *args: P.args, **kwargs: P.kwargs
    ) -> None:
        """Call `draw` on this plot in a later turn of the event loop, instead of any drawing that is still pending."""
        if not self._pending_drawing:
            defer_call(self, self._run_pending_drawing)
        self._pending_drawing = partial(draw, self, *args, **kwargs)

    def _run_pending_drawing(self) -> None:
        draw, self._pending_drawing = self._pending_drawing, None
        assert draw
        draw()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._is_painting_deferred:
            with QPainter(self.viewport()) as painter:
                painter.fillRect(event.rect(), self.backgroundBrush())
        else:
            super().paintEvent(event)

    def _resume_painting(self) -> None:
        self._is_painting_deferred = False
        self.viewport().update()

    def wheelEvent(self, event: Any) -> None:
        if any(self.view_box.state["mouseEnabled"]):
            super().wheelEvent(event)
        else:
            event.ignore()  # lets the enclosing page scroll

    def set_axis_labels(self, x_label: str, y_label: str) -> None:
        """Set the axis labels."""
        for axis, label in ((self.x_axis, x_label), (self.y_axis, y_label)):
            axis.setLabel(html.escape(label), color=get_colors().muted)
            axis.resizeEvent()  # pyqtgraph centers the label only on a resize, so a longer one would be clipped

    def reset_plot(self, x_label: str, y_label: str) -> None:
        """Remove all items and set the axis labels."""
        self.view_box.clear()
        self._legend_entries.clear()
        self._update_margins()
        for axis in (self.x_axis, self.y_axis):
            axis.setTicks(None)
            axis.show()
        self.set_axis_labels(x_label, y_label)

    def show_placeholder(self, text: str) -> None:
        """Remove all items and show `text` in their place."""
        self.reset_plot("", "")
        self.x_axis.hide()
        self.y_axis.hide()
        self.set_range((-1, 1), (-1, 1))
        self.add_text(text, 0, 0, get_colors().muted)

    def set_range(self, x_range: Sequence[float], y_range: Sequence[float], *, padding: float = 0.02) -> None:
        """Set the visible range."""
        self.view_box.setRange(xRange=x_range, yRange=y_range, padding=padding)

    def set_ticks(self, axis: Any, texts: Mapping[Any, str]) -> None:
        """Replace the ticks of `axis` with `texts`, keyed by position."""
        axis.setTicks([list(texts.items())])

    def add_curve(self, x: Any, y: Any, line_pen: QPen, name: str = "", **options: Any) -> None:
        """Add a curve. If it has a `name`, it is listed in the legend."""
        self.view_box.addItem(pg.PlotDataItem(x, y, pen=line_pen, antialias=True, **options))

        def paint_symbol(painter: QPainter, x: float, y: float) -> None:
            painter.setPen(line_pen)
            painter.drawLine(QPointF(x - 8, y), QPointF(x + 8, y))

        if name:
            self.add_legend_entry(name, paint_symbol)

    def add_legend_entry(self, name: str, paint_symbol: LegendPainter) -> None:
        """Add an entry to the legend, which is drawn above the axes so that it never covers data."""
        self._legend_entries.append((name, paint_symbol))
        self._update_margins()

    def _update_margins(self) -> None:
        self.centralLayout.setContentsMargins(1, self.fontMetrics().height() + 8 if self._legend_entries else 8, 14, 1)
        self.viewport().update()

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        metrics = self.fontMetrics()
        gap = 32
        legend_width = sum(metrics.horizontalAdvance(name) + gap for name, _ in self._legend_entries)
        x = max(0, self.width() - legend_width)
        for index, (name, paint_symbol) in enumerate(self._legend_entries):
            max_width = (
                (self.width() - x) // (len(self._legend_entries) - index)
                if legend_width > self.width()
                else legend_width
            )
            text = metrics.elidedText(name, Qt.TextElideMode.ElideRight, max_width - gap + 8)
            paint_symbol(painter, x + 9, metrics.height() / 2 + 1)
            painter.setPen(get_colors().foreground)
            painter.drawText(x + 22, metrics.ascent() + 1, text)
            x += metrics.horizontalAdvance(text) + gap

    def add_line(self, position: float, line_pen: QPen, *, vertical: bool = True) -> None:
        """Add an infinite vertical or horizontal line at `position`."""
        self.view_box.addItem(pg.InfiniteLine(position, 90 if vertical else 0, line_pen), ignoreBounds=True)

    def add_text(self, text: str, x: float, y: float, color: Any, anchor: tuple[float, float] = (0.5, 0.5)) -> None:
        """Add plain text at the data coordinates (`x`, `y`)."""
        item = pg.TextItem(text, color, anchor=anchor)
        item.setPos(x, y)
        self.view_box.addItem(item, ignoreBounds=True)

    def get_tooltip(self, x: float, y: float) -> str:
        """Return the tooltip for the data coordinates (`x`, `y`)."""
        return ""

    def handle_click(self, x: float, y: float, extend: bool) -> None:
        """Handle a click at the data coordinates (`x`, `y`). `extend` is true if Ctrl is held."""

    def _show_tooltip(self, position: QPointF) -> None:
        point = self.view_box.mapSceneToView(position)
        text = self.get_tooltip(point.x(), point.y()) if self.view_box.sceneBoundingRect().contains(position) else ""
        QToolTip.showText(self.mapToGlobal(self.mapFromScene(position)), format_tooltip(text), self)

    def _on_mouse_clicked(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.view_box.sceneBoundingRect().contains(event.scenePos()):
            point = self.view_box.mapSceneToView(event.scenePos())
            self.handle_click(point.x(), point.y(), bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier))
