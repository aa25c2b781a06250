"""Regions as colored lanes under a waveform, one lane for each source."""

from typing import Any, override

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal

from forensic_core.case.regions import Regions, list_sources
from forensic_core.text.formatting import shorten_text
from forensic_gui.plots.markers import get_class_color
from forensic_gui.plots.plot import create_pen, make_translucent
from forensic_gui.plots.time_plot import TimePlot
from forensic_gui.widgets.labels import format_time
from forensic_gui.widgets.theme import get_colors

_LANE_PIXELS = 26
_AXIS_PIXELS = 30  # the editor shows the time axis below the lanes
_MAX_LANE_COUNT = 8  # further sources share the lanes
_BAR_HEIGHT = 0.8


class LanePlot(TimePlot):
    """A click selects a region. If `is_editable`, the selected region has a handle at each end."""

    region_clicked = Signal(int, bool)  # (index, extend the selection)
    boundary_moved = Signal(int, float, bool)  # (index, time, is its end)

    def __init__(self, *, is_editable: bool) -> None:
        super().__init__("Region lanes")
        self._is_editable = is_editable
        self._regions: Regions = ()
        self._lanes = np.zeros(0, int)
        self._items: list[Any] = []
        self._labels: list[Any] = []
        self._active_index = -1
        self._handles = [pg.InfiniteLine(movable=True) for _ in range(2)]
        for handle in self._handles:
            handle.setZValue(20)
            handle.addMarker("<|>", size=7)
            handle.sigPositionChangeFinished.connect(self._emit_boundary)
            self.view_box.addItem(handle, ignoreBounds=True)
        self.view_box.invertY()
        self.set_ticks(self.y_axis, {})
        self.view_changed.connect(self._position_labels)
        self.set_regions(())

    def set_regions(self, regions: Regions) -> None:
        """Draw `regions`, with none active."""
        while self._items:
            self.view_box.removeItem(self._items.pop())
        self._regions = regions
        sources = {source: index for index, source in enumerate(list_sources(regions))}
        indices = np.array([sources[region.source] for region in regions], int)
        self._lanes = indices % _MAX_LANE_COUNT
        edges = np.array([(region.start, region.end) for region in regions]).reshape(-1, 2)
        self._labels = []
        colors = get_colors()
        for lane, source in enumerate(list(sources)[:_MAX_LANE_COUNT]):
            starts, ends = edges[self._lanes == lane].T
            color = get_class_color(lane)
            brush = make_translucent(color, 0.45)
            self._items.append(pg.BarGraphItem(x0=starts, x1=ends, y=lane, height=_BAR_HEIGHT, brush=brush, pen=color))
            text = shorten_text(source) + (" and others" if lane + _MAX_LANE_COUNT < len(sources) else "")
            self._labels.append(pg.TextItem(text, colors.foreground, anchor=(0, 0.5)))
            self._labels[-1].setZValue(8)
        self._items += self._labels
        for item in self._items:
            self.view_box.addItem(item, ignoreBounds=True)
        lane_count = max(1, len(self._labels))
        self.view_box.setYRange(-0.5, lane_count - 0.5, padding=0)
        self.setFixedHeight(_LANE_PIXELS * lane_count + _AXIS_PIXELS * self._is_editable)
        self._position_labels()
        self.set_active_region(-1)

    def set_active_region(self, index: int) -> None:
        """Put the handles on the region with `index`, or hide them if it is -1."""
        self._active_index = index
        for handle, edge in zip(self._handles, ("start", "end"), strict=True):
            handle.setVisible(self._is_editable and index >= 0)
            handle.setPen(create_pen(get_colors().foreground, 2))
            handle.setHoverPen(create_pen(get_colors().danger, 3))
            handle.setBounds((0, self.duration))
            handle.setValue(getattr(self._regions[index], edge) if index >= 0 else 0)

    @override
    def get_tooltip(self, x: float, y: float) -> str:
        if (index := self._find_region(x, y)) < 0:
            return super().get_tooltip(x, y)
        region = self._regions[index]
        return f"{region.source}: {format_time(region.start)} to {format_time(region.end)}"

    @override
    def handle_click(self, x: float, y: float, extend: bool) -> None:
        if (index := self._find_region(x, y)) < 0:
            super().handle_click(x, y, extend)
        else:
            self.interval_selected.emit(self._regions[index].start, self._regions[index].end)
            self.region_clicked.emit(index, extend)

    def _find_region(self, time: float, lane: float) -> int:
        indices = np.flatnonzero(self._lanes == round(lane)).tolist()
        return next((index for index in indices if self._regions[index].start <= time <= self._regions[index].end), -1)

    def _position_labels(self) -> None:
        for lane, label in enumerate(self._labels):
            label.setPos(self.visible_interval[0], lane)

    def _emit_boundary(self, handle: Any) -> None:
        self.boundary_moved.emit(self._active_index, round(handle.value(), 2), handle is self._handles[1])
