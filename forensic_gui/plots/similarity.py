"""The plots of the Compare page: a dendrogram with a threshold, a similarity matrix, and overlaid spectra."""

import math
from collections.abc import Callable, Sequence
from typing import override

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal
from PySide6.QtGui import QFont

from forensic_core.arrays import Array
from forensic_core.text.formatting import shorten_text
from forensic_gui.plots.markers import get_class_color
from forensic_gui.plots.plot import DASH, SOLID, Plot, create_pen
from forensic_gui.widgets.theme import get_colors, get_heat_color
lazy from forensic_core.pipeline.source_search import Spectra

_AXIS_HEIGHT = 40  # pixels; equal in the dendrogram and the matrix, so that their rows align
_NAME_LENGTH = 18
_NAME_POINT_SIZE = 7
_MIN_NAME_PIXELS = 9


class DendrogramPlot(Plot):
    """Leaves run down the right edge. The vertical line is the threshold."""

    threshold_moved = Signal(float)  # during a drag
    threshold_chosen = Signal(float)  # at its end

    def __init__(self) -> None:
        super().__init__("Dendrogram")
        self._branches = pg.PlotCurveItem()
        self._threshold = pg.InfiniteLine(movable=True, bounds=(-1, 1))
        self._threshold.sigDragged.connect(lambda line: self.threshold_moved.emit(round(line.value(), 2)))
        self._threshold.sigPositionChangeFinished.connect(
            lambda line: self.threshold_chosen.emit(round(line.value(), 2))
        )
        for item in (self._branches, self._threshold):
            self.view_box.addItem(item, ignoreBounds=True)
        self.view_box.invertY()
        self.y_axis.hide()
        self.x_axis.setHeight(_AXIS_HEIGHT)

    def set_tree(self, similarities: Array, positions: Array) -> None:
        """Draw the brackets of `compute_dendrogram_lines`."""
        is_connected = np.tile([True, True, True, False], len(positions))
        self._branches.setData(similarities.ravel(), positions.ravel(), connect=is_connected, pen=get_colors().muted)
        self._threshold.setPen(create_pen(get_colors().danger, 2, DASH))
        self._threshold.setHoverPen(create_pen(get_colors().danger, 4))
        self.set_axis_labels("Similarity (drag the line)", "")
        self.set_range((min(similarities.min(), 0) - 0.05, 1), (-0.5, len(positions) + 0.5), padding=0)

    def set_threshold(self, threshold: float) -> None:
        """Move the line without a signal."""
        self._threshold.setValue(threshold)

    @override
    def get_tooltip(self, x: float, y: float) -> str:
        return "Branches that join to the right of the dashed line form a cluster."


class MatrixPlot(Plot):
    """Rows and columns are in the order of the dendrogram's leaves. The wheel zooms and a drag pans."""

    cell_clicked = Signal(int, int)

    def __init__(self, get_cell_tooltip: Callable[[int, int], str]) -> None:
        super().__init__("Similarity matrix", pg.ViewBox(enableMenu=False))
        self._get_cell_tooltip = get_cell_tooltip
        self._size = 0
        self._names: list[str] = []
        self._image = pg.ImageItem(autoDownsample=True)
        self._outlines = pg.PlotCurveItem()
        self._cursor = pg.PlotCurveItem()
        self._duplicates = pg.ScatterPlotItem(symbol="x", size=9, pen=None)
        self._duplicates.mouseClickEvent = lambda event: event.ignore()
        for item in (self._image, self._outlines, self._duplicates, self._cursor):
            self.view_box.addItem(item, ignoreBounds=True)
        self.view_box.invertY()
        self.x_axis.setHeight(_AXIS_HEIGHT)
        self.set_ticks(self.x_axis, {})
        self.y_axis.setTickFont(QFont(self.font().family(), _NAME_POINT_SIZE))
        self.view_box.sigYRangeChanged.connect(self._update_names)
        self.view_box.sigResized.connect(self._update_names)

    def set_matrix(self, shades: Array, names: Sequence[str], duplicates: Array) -> None:
        """Show (N, N) `shades` from 0 to 255, with a cross in the (K, 2) cells of `duplicates`."""
        self._size = len(shades)
        palette = np.array([get_heat_color(shade / 255).getRgb() for shade in range(256)], np.uint8)
        self._image.setImage(shades, levels=(0, 255), lut=palette, rect=(-0.5, -0.5, self._size, self._size))
        self._duplicates.setData(pos=np.vstack([duplicates, duplicates[:, ::-1]]), brush=get_colors().danger)
        self._names = [shorten_text(name, _NAME_LENGTH) for name in names]
        self.y_axis.setWidth(max(map(self.fontMetrics().horizontalAdvance, self._names[:100])))
        self.set_axis_labels("Stronger colour is more similar. Click a cell to compare; scroll to zoom.", "")
        edges = -0.5, self._size - 0.5
        self.view_box.setLimits(xMin=edges[0], xMax=edges[1], yMin=edges[0], yMax=edges[1])
        self.set_range(edges, edges, padding=0)
        self._update_names()

    def set_clusters(self, clusters: Array) -> None:
        """Outline each cluster. `clusters` (N,) are in display order, and negative for no cluster."""
        numbers, firsts = np.unique(clusters, return_index=True)
        ends = len(clusters) - np.unique(clusters[::-1], return_index=True)[1]
        spans = np.column_stack([firsts, ends])[numbers >= 0] - 0.5
        _draw_rectangles(self._outlines, spans, spans, get_colors().foreground, 1)

    def set_cursor(self, row: int, column: int) -> None:
        """Outline one cell."""
        spans = np.array([[column], [row]]) + np.array([-0.5, 0.5])
        _draw_rectangles(self._cursor, spans[:1], spans[1:], get_class_color(1), 3)

    @override
    def get_tooltip(self, x: float, y: float) -> str:
        return self._get_cell_tooltip(*self._find_cell(x, y)) if self._size else ""

    @override
    def handle_click(self, x: float, y: float, extend: bool) -> None:
        if self._size:
            self.cell_clicked.emit(*self._find_cell(x, y))

    def _update_names(self) -> None:
        """Name every visible row if the names fit, and otherwise every nth."""
        top, bottom = self.view_box.viewRange()[1]
        step = max(1, math.ceil(_MIN_NAME_PIXELS * (bottom - top) / max(self.view_box.height(), 1)))
        rows = range(max(0, math.ceil(top)), min(len(self._names), math.ceil(bottom)), step)
        self.set_ticks(self.y_axis, {row: self._names[row] for row in rows})

    def _find_cell(self, x: float, y: float) -> tuple[int, int]:
        row, column = (min(max(round(value), 0), self._size - 1) for value in (y, x))
        return row, column


class SpectraPlot(Plot):
    """The long-term spectra (solid) and the noise spectra (dashed) of a few recordings."""

    def __init__(self) -> None:
        super().__init__("Spectra")

    def set_spectra(self, spectra: Sequence[Spectra | None]) -> None:
        """Draw those of the recordings A, B and so on."""
        self.reset_plot("Frequency (Hz)", "Level (dB)")
        for index, item in enumerate(spectra):
            if item:
                x = np.log10(item.frequencies)
                for levels, style, name in ((item.long_term, SOLID, "long-term"), (item.noise, DASH, "noise")):
                    self.add_curve(x, levels, create_pen(get_class_color(index), 1.5, style), f"{'AB'[index]} {name}")
        self.set_ticks(self.x_axis, {np.log10(tick): f"{tick:,}" for tick in (30, 100, 300, 1000, 3000, 7000)})
        self.view_box.autoRange()


def _draw_rectangles(curve: pg.PlotCurveItem, x_spans: Array, y_spans: Array, color: str, width: int) -> None:
    is_connected = np.tile([True, True, True, True, False], len(x_spans))
    corners = x_spans[:, [0, 1, 1, 0, 0]].ravel(), y_spans[:, [0, 0, 1, 1, 0]].ravel()
    curve.setData(*corners, connect=is_connected, pen=create_pen(color, width))
