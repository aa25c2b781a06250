"""Export of a scatter plot: the current view in the light theme, with its legend."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QBuffer, QRectF, QSize, Qt
from PySide6.QtGui import QFontMetrics, QImage, QPaintDevice, QPainter
from PySide6.QtSvg import QSvgGenerator

from forensic_core.text.formatting import shorten_text
from forensic_gui.plots.markers import Marker
from forensic_gui.plots.scatter import ScatterPlot
from forensic_gui.widgets.theme import get_colors, use_light_colors

_PLOT_SIZE = QSize(760, 520)
_PIXEL_RATIO = 2
_MAX_LEGEND_ENTRIES = 80

type LegendEntries = Sequence[tuple[str, Marker]]


def render_figure(scatter: ScatterPlot, legend: LegendEntries, suffix: str) -> bytes:
    """Return the content of a file with `suffix`, ".png" or ".svg"."""
    metrics = scatter.fontMetrics()
    legend = [(shorten_text(name, 36), marker) for name, marker in legend[:_MAX_LEGEND_ENTRIES]]
    cell_size = QSize(
        max((metrics.horizontalAdvance(name) for name, _ in legend), default=0) + 36, metrics.height() + 4
    )
    column_count = max(1, (_PLOT_SIZE.width() - 40) // cell_size.width())
    size = _PLOT_SIZE + QSize(0, math.ceil(len(legend) / column_count) * cell_size.height() + 16)
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    if suffix == ".svg":
        generator = QSvgGenerator()
        generator.setOutputDevice(buffer)
        generator.setResolution(scatter.logicalDpiX())
        generator.setSize(size)
        generator.setViewBox(QRectF(0, 0, size.width(), size.height()))
        generator.setTitle(scatter.accessibleName())
        _paint_figure(generator, size, scatter, legend, cell_size, column_count)
    else:
        image = QImage(size * _PIXEL_RATIO, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(_PIXEL_RATIO)
        _paint_figure(image, size, scatter, legend, cell_size, column_count)
        image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def _paint_figure(
    device: QPaintDevice, size: QSize, source: ScatterPlot, legend: LegendEntries, cell_size: QSize, column_count: int
) -> None:
    assert source.scatter_data
    with use_light_colors(), QPainter(device) as painter:
        plot = ScatterPlot(source.accessibleName())
        plot.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        plot.resize(_PLOT_SIZE)
        plot.show()
        plot.set_data(source.scatter_data)
        plot.view_box.setRange(source.view_box.viewRect(), padding=0)
        plot.centralLayout.activate()  # else the axes keep their size without labels until the event loop runs
        plot.points.setExportMode(True, {"antialias": True})  # draws symbols as paths, not pixmaps
        painter.setFont(source.font())
        painter.fillRect(0, 0, size.width(), size.height(), get_colors().surface)
        plot.render(painter, QRectF(0, 0, _PLOT_SIZE.width(), _PLOT_SIZE.height()))
        plot.hide()
        plot.deleteLater()
        painter.setPen(get_colors().foreground)
        for index, (name, marker) in enumerate(legend):
            x = 40 + index % column_count * cell_size.width()
            y = _PLOT_SIZE.height() + 16 + index // column_count * cell_size.height()
            marker.paint(painter, x, y)
            painter.drawText(x + 12, y + QFontMetrics(source.font()).capHeight() // 2, name)
