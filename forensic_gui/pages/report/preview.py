"""The print preview of the report."""

from PySide6.QtCore import QBuffer, QRect, QSize
from PySide6.QtGui import QImageReader, QPainter, QPaintEvent, QPixmap, QPixmapCache, QResizeEvent, Qt
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from forensic_gui.widgets.theme import get_colors

_GAP = 12
_MAX_PAGE_WIDTH = 900


class ReportPreview(QAbstractScrollArea):
    """Decodes only the visible pages, since a report may have a hundred."""

    def __init__(self) -> None:
        super().__init__()
        self.pages: list[bytes] = []
        self._page_size = QSize(210, 297)
        self.setAccessibleName("Preview")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().setSingleStep(40)

    def show_pages(self, pages: list[bytes]) -> None:
        """Show `pages`, PNG images of equal size, keeping the scroll position."""
        self.pages = pages
        if pages:
            self._page_size = _read_page_size(pages[0])
        self._update_scroll_range()
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_scroll_range()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), get_colors().window)
            painter.setPen(get_colors().border)
            for index, page in enumerate(self.pages):
                if (rect := self._get_page_rect(index)).intersects(event.rect()):
                    painter.drawPixmap(rect, _get_scaled_page(page, rect.size() * self.devicePixelRatioF()))
                    painter.drawRect(rect.adjusted(0, 0, -1, -1))

    def _get_page_rect(self, index: int) -> QRect:
        viewport_width = self.viewport().width()
        size = self._page_size * (max(100, min(_MAX_PAGE_WIDTH, viewport_width - 2 * _GAP)) / self._page_size.width())
        top = index * (size.height() + _GAP) - self.verticalScrollBar().value()
        return QRect((viewport_width - size.width()) // 2, top, size.width(), size.height())

    def _update_scroll_range(self) -> None:
        bar = self.verticalScrollBar()
        height = self.viewport().height()
        bar.setPageStep(height)
        bar.setMaximum(max(0, len(self.pages) * (self._get_page_rect(0).height() + _GAP) - _GAP - height))


def _read_page_size(page: bytes) -> QSize:
    buffer = QBuffer()
    buffer.setData(page)
    return QImageReader(buffer, b"png").size()


def _get_scaled_page(page: bytes, size: QSize) -> QPixmap:
    key = f"page {hash(page)} {size.width()}"
    pixmap = QPixmap()
    if not QPixmapCache.find(key, pixmap):
        pixmap.loadFromData(page)
        pixmap = pixmap.scaled(size, mode=Qt.TransformationMode.SmoothTransformation)
        QPixmapCache.insert(key, pixmap)
    return pixmap
