"""A spectrogram with a zoomable frequency axis and a color bar."""

from collections.abc import Sequence
from typing import override

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter

from forensic_core.pipeline.playback import Spectrogram
from forensic_gui.plots.time_plot import TimePlot
from forensic_gui.widgets.labels import format_time
from forensic_gui.widgets.theme import get_colors

_MIN_VISIBLE_HERTZ = 20
_COLOR_BAR_WIDTH = 10
_COLOR_MAP = pg.colormap.get("magma")


def format_frequencies(values: Sequence[float], scale: float, spacing: float) -> list[str]:
    """Return tick labels in kHz, or in Hz if the ticks are close. The signature is that of `AxisItem.tickStrings`."""
    return [f"{value / 1000:g} kHz" if spacing >= 500 else f"{value:.0f} Hz" for value in values]


class SpectrogramPlot(TimePlot):
    """The y-axis is in Hz. The color bar is painted in the right margin."""

    hovered = Signal(str)  # the time, frequency and level under the mouse, or ""

    def __init__(self) -> None:
        super().__init__("Spectrogram")
        self.spectrogram: Spectrogram | None = None
        self.level_range = (-100.0, 0.0)  # dBFS at the ends of the color map
        self._image = pg.ImageItem()
        self._image.setColorMap(_COLOR_MAP)
        self.view_box.addItem(self._image, ignoreBounds=True)
        self.y_axis.tickStrings = format_frequencies
        self.y_axis.setStyle(hideOverlappingLabels=True)
        self.view_box.setMouseEnabled(x=True, y=True)
        self.scene().sigMouseMoved.connect(self._emit_readout)

    @property
    def frequency_range(self) -> tuple[float, float]:
        """The visible part of the y-axis, in Hz."""
        low, high = self.view_box.viewRange()[1]
        return low, high

    @override
    def set_duration(self, duration: float) -> None:
        super().set_duration(duration)
        self.spectrogram = None
        self._image.clear()

    def set_band(self, max_frequency: float, nyquist_frequency: float) -> None:
        """Show 0 Hz to `max_frequency`, and allow zooming out to `nyquist_frequency`."""
        self.view_box.setLimits(yMin=0, yMax=nyquist_frequency, minYRange=_MIN_VISIBLE_HERTZ)
        self.view_box.setYRange(0, min(max_frequency, nyquist_frequency), padding=0)

    def set_spectrogram(self, spectrogram: Spectrogram, level_range: tuple[float, float]) -> None:
        """Draw `spectrogram`, mapping the dBFS values of `level_range` to the ends of the color map."""
        self.spectrogram = spectrogram
        self.level_range = level_range
        self._image.setImage(spectrogram.levels, levels=level_range)
        low_corner = QPointF(spectrogram.start, spectrogram.low_frequency)
        self._image.setRect(QRectF(low_corner, QPointF(spectrogram.stop, spectrogram.high_frequency)))
        self.viewport().update()

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self.hovered.emit("")

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        if not self.spectrogram:
            return
        data_area = self.view_box.sceneBoundingRect()
        bar = QRectF(data_area.right() + 6, data_area.top(), _COLOR_BAR_WIDTH, data_area.height())
        painter.fillRect(bar, _COLOR_MAP.getGradient(bar.bottomLeft(), bar.topLeft()))
        painter.setPen(get_colors().muted)
        text_area = bar.adjusted(_COLOR_BAR_WIDTH + 3, 0, 100, 0)
        low, high = self.level_range
        painter.drawText(text_area, Qt.AlignmentFlag.AlignTop, f"{high:.0f}")
        painter.drawText(text_area, Qt.AlignmentFlag.AlignVCenter, "dBFS")
        painter.drawText(text_area, Qt.AlignmentFlag.AlignBottom, f"{low:.0f}")

    def _emit_readout(self, position: QPointF) -> None:
        point = self.view_box.mapSceneToView(position)
        pixel = self._image.mapFromScene(position)
        is_inside = self.view_box.sceneBoundingRect().contains(position) and self._image.contains(pixel)
        if not (self.spectrogram and is_inside):
            self.hovered.emit("")
            return
        levels = self.spectrogram.levels
        level = levels[min(int(pixel.x()), levels.shape[0] - 1), min(int(pixel.y()), levels.shape[1] - 1)]
        self.hovered.emit(f"{format_time(point.x(), 3)}   {point.y():,.0f} Hz   {level:.0f} dBFS")
