"""Qt and interpreter setup that keeps the GUI thread responsive beside worker threads."""

import gc
import signal
import sys
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QLoggingCategory, QSettings, QTimer
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication

from forensic_core.errors import report_error
from forensic_core.processes import get_worker_count, use_worker_processes
from forensic_gui.widgets import theme
from forensic_gui.window import MainWindow
from forensic_resources import RESOURCE_DIRECTORY


def configure_application(app: QApplication) -> None:
    """Configure `app`. Call once, before creating the first window."""
    app.setOrganizationName("Earmark")
    app.setApplicationName("Earmark")
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QLoggingCategory.setFilterRules("qt.multimedia.*=false")
    app.setStyle("Fusion")
    for path in (RESOURCE_DIRECTORY / "fonts").glob("*.ttf"):  # fallbacks for scripts that the system's fonts lack
        QFontDatabase.addApplicationFont(str(path))
    app.setWindowIcon(theme.get_logo())
    app.styleHints().colorSchemeChanged.connect(theme.apply_theme)
    theme.apply_theme()
    sys.setswitchinterval(0.0001)  # a repaint reacquires the GIL many times, and waits up to this long each time
    gc.disable()  # on a worker thread, the garbage collector deadlocks with Qt when it frees widgets
    collection_timer = QTimer(app, interval=250)
    collection_timer.timeout.connect(_collect_young_generations)
    collection_timer.start()


def _collect_young_generations() -> None:
    """Collect the young generations. A full collection would stall the window, so it runs when a case is closed."""
    if gc.get_count()[0] > gc.get_threshold()[0]:
        gc.collect(1)


def run_application(directory: Path | None, demo: bool) -> int:
    """Run the event loop until the window is closed, and return the exit code."""
    app = QApplication(sys.argv[:1])
    configure_application(app)
    window = MainWindow()

    def handle_exception(
        error_type: type[BaseException], error: BaseException, traceback: TracebackType | None
    ) -> None:
        window.show_error(report_error(error))

    sys.excepthook = handle_exception
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: QTimer.singleShot(0, window.close))
    window.show()
    if demo:
        window.open_demo()
    elif directory:
        window.open_case(directory)
    with use_worker_processes(get_worker_count(), is_interactive=True):  # their jobs never hold this process's GIL
        return app.exec()
