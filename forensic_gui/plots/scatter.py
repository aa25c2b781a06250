"""A scatter plot with panning, tooltips, click selection and lasso selection."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, override

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal

from forensic_core.arrays import Array
from forensic_gui.plots.cluster_labels import ClusterLabels
from forensic_gui.plots.markers import QUESTIONED, TRAINING, Marker
from forensic_gui.plots.plot import DASH, Plot, create_pen
from forensic_gui.widgets.theme import get_colors

_PICK_RADIUS = 10  # pixels
_MAX_PROMINENT_COUNT = 30  # above this count, questioned markers are drawn less prominently


@dataclass(frozen=True)
class ScatterData:
    """The data of a scatter plot."""

    positions: Array  # (points, 2)
    markers: Sequence[Marker]
    marker_indices: Array  # (points,): indices into `markers`
    names: Sequence[tuple[str, Array]]  # (text, indices of the points that it labels)
    axes: tuple[str, str]


class _PointsItem(pg.ScatterPlotItem):
    """Copies object arrays of pens and brushes as they are. pyqtgraph converts each element, which doubles the time."""

    def setPen(self, pens: Any, **options: Any) -> None:
        if isinstance(pens, np.ndarray):
            options["dataSet"]["pen"] = pens
        else:
            super().setPen(pens, **options)

    def setBrush(self, brushes: Any, **options: Any) -> None:
        if isinstance(brushes, np.ndarray):
            options["dataSet"]["brush"] = brushes
        else:
            super().setBrush(brushes, **options)


class _LassoViewBox(pg.ViewBox):
    """A drag pans; with Shift, or while `lasso_enabled`, it draws a lasso."""

    lasso_finished = Signal(object, bool)

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self.lasso_enabled = False
        self._polygon: list[tuple[float, float]] = []
        self._lasso_curve = pg.PlotCurveItem(antialias=True)
        self._lasso_curve.setZValue(10)
        self.addItem(self._lasso_curve, ignoreBounds=True)

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        is_lasso = self.lasso_enabled or event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if event.isStart() and is_lasso and event.button() == Qt.MouseButton.LeftButton:
            self._polygon = [self.mapToView(event.buttonDownPos()).toTuple()]
        if not self._polygon:
            super().mouseDragEvent(event, axis)
            return
        event.accept()
        self._polygon.append(self.mapToView(event.pos()).toTuple())
        self._lasso_curve.setData(
            *np.array([*self._polygon, self._polygon[0]]).T, pen=create_pen(get_colors().foreground, 1, DASH)
        )
        if event.isFinish():
            self._lasso_curve.clear()
            polygon = np.array(self._polygon)
            self._polygon = []
            self.lasso_finished.emit(polygon, bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier))


class ScatterPlot(Plot):
    """Signals identify points by their index in the current `ScatterData`."""

    clicked = Signal(int, bool)  # (point index or -1, extend the selection)
    lassoed = Signal(object, bool)

    def __init__(self, name: str, get_point_tooltip: Callable[[int], str] = str) -> None:
        super().__init__(name, _LassoViewBox())
        self.scatter_data: ScatterData | None = None
        self._get_point_tooltip = get_point_tooltip
        self.points, self._highlighted, self._selection_rings = (_PointsItem() for _ in range(3))
        self._labels = ClusterLabels()
        for item in (self.points, self._highlighted, self._selection_rings, self._labels):
            item.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
            item.mouseClickEvent = lambda event: event.ignore()  # pyqtgraph's hit test is slow
            self.view_box.addItem(item, ignoreBounds=True)
        self.view_box.disableAutoRange()
        self.view_box.lasso_finished.connect(
            lambda polygon, extend: self.lassoed.emit(np.flatnonzero(_is_inside(self._positions, polygon)), extend)
        )
        self.y_axis.setWidth(self.fontMetrics().horizontalAdvance("-0.005") + self.fontMetrics().height() + 8)

    @property
    def _positions(self) -> Array:
        return self.scatter_data.positions if self.scatter_data else np.empty((0, 2))

    def set_data(self, data: ScatterData) -> None:
        """Draw `data` without changing the visible range."""
        self.scatter_data = data
        self.set_axis_labels(*data.axes)
        self._draw_points(self.points, np.arange(len(data.positions)))
        self._labels.set_labels(data.positions, data.names)
        self.highlight_points(None)

    def fit_view(self) -> None:
        """Set the visible range to include every point."""
        if len(positions := self._positions):
            x_range, y_range = np.array([positions.min(axis=0), positions.max(axis=0)]).T.tolist()
            self.set_range(x_range, y_range, padding=0.1)

    def set_selected_points(self, rows: Array) -> None:
        """Circle the points with the indices `rows`."""
        size = 17 if len(rows) < 200 else 11
        self._selection_rings.setData(
            pos=self._positions[rows], size=size, brush=None, pen=create_pen(get_colors().foreground, size / 12)
        )

    def highlight_points(self, rows: Array | None) -> None:
        """Fade all points except `rows`; None fades no point."""
        self.points.setOpacity(1 if rows is None else 0.15)
        self._draw_points(self._highlighted, np.empty(0, int) if rows is None else rows)

    @override
    def get_tooltip(self, x: float, y: float) -> str:
        return self._get_point_tooltip(row) if (row := self._find_nearest_point(x, y)) >= 0 else ""

    @override
    def handle_click(self, x: float, y: float, extend: bool) -> None:
        self.clicked.emit(self._find_nearest_point(x, y), extend)

    def _draw_points(self, item: Any, rows: Array) -> None:
        if not self.scatter_data or not len(rows):
            item.clear()
            item.update()
            return
        markers = self.scatter_data.markers
        marker_indices = self.scatter_data.marker_indices
        kinds = np.array([marker.kind for marker in markers])[marker_indices]
        size = 9 if len(kinds) < 1500 else 7 if len(kinds) < 6000 else 5
        is_questioned = kinds == QUESTIONED
        is_sparse = is_questioned.sum() <= _MAX_PROMINENT_COUNT
        layers = np.where(is_questioned, 2 if is_sparse else -1, kinds != TRAINING)
        rows = rows[np.argsort(layers[rows], kind="stable")]
        styles = np.empty((len(markers), 3), object)
        styles[:] = [marker.get_style(faint=not is_sparse) for marker in markers]
        symbols, pens, brushes = styles[marker_indices[rows]].T
        sizes = np.where(is_questioned[rows], 21 if is_sparse else 10, size)
        item.setData(pos=self.scatter_data.positions[rows], symbol=symbols, pen=pens, brush=brushes, size=sizes)

    def _find_nearest_point(self, x: float, y: float) -> int:
        distances = np.hypot(*((self._positions - (x, y)) / self.view_box.viewPixelSize()).T)
        return int(distances.argmin()) if distances.min(initial=np.inf) <= _PICK_RADIUS else -1


def _is_inside(positions: Array, polygon: Array) -> Array:
    """Return the mask of `positions` (N, 2) inside `polygon`, by the even-odd rule."""
    x, y = positions.T
    inside = np.zeros(len(positions), bool)
    for (x1, y1), (x2, y2) in zip(polygon, np.roll(polygon, 1, axis=0), strict=True):
        if y1 != y2:
            inside ^= ((y1 > y) != (y2 > y)) & (x < x1 + (y - y1) * (x2 - x1) / (y2 - y1))
    return inside
