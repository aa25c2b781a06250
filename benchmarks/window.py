"""Measure the latency of the window's jobs and pages, and the longest stall of its event loop during each.

Each case runs in a new process, so that imports count. Without a display, set QT_QPA_PLATFORM=offscreen.
"""

import argparse
import multiprocessing
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from copy import replace
from functools import partial
from itertools import cycle, pairwise
from pathlib import Path

from PySide6.QtCore import QEventLoop, QSettings, Qt, QTimer
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QDialog,
    QLineEdit,
    QSlider,
    QTableView,
    QTabWidget,
    QWidget,
)
lazy import numpy as np

from forensic_core.processes import get_worker_count, use_worker_processes
from forensic_gui.app import configure_application
from forensic_gui.state.jobs import Job
from forensic_gui.window import MainWindow
from harness import run_process, save_row
lazy from commands import CASE_TITLES, add_case_arguments, prepare_sheet
lazy from forensic_core.case.case import Case
lazy from forensic_core.models.recipe import RECIPES
lazy from forensic_core.report.export import export_report
lazy from forensic_core.workflow.report import prepare_report
lazy from forensic_gui.plots.markers import Marker
lazy from forensic_gui.plots.scatter import ScatterData, ScatterPlot

LARGE_COUNT = 20_000
_IDLE_SECONDS = 0.15  # an action has ended when no job starts for this long, since timers start some jobs

_LAUNCH_SCRIPT = """
import os
from PySide6.QtWidgets import QApplication
from forensic_gui.app import configure_application
from forensic_gui.window import MainWindow
app = QApplication([])
configure_application(app)
window = MainWindow()
window.show()
app.processEvents()
window.repaint()
os._exit(0)
"""


class WindowDriver:
    """A main window, and a 4 ms timer that measures how long its event loop stalls."""

    def __init__(self, column: str) -> None:
        self.column = column
        self.window = MainWindow()
        self.window.resize(1366, 768)
        self.window.show()
        self.errors: list[str] = []
        self.window.jobs.failed.connect(self.errors.append)

    def find_widget[Widget: QWidget](self, widget_type: type[Widget], name: str) -> Widget:
        widgets = self.window.findChildren(widget_type)
        return next(widget for widget in widgets if widget.accessibleName() == name and widget.isVisible())

    def run_action(self, action: Callable[[], object]) -> tuple[float, float]:
        """Return the seconds until `action` and its jobs end, and the longest stall, which includes the call."""
        loop = QEventLoop()
        timer = QTimer(interval=4, timerType=Qt.TimerType.PreciseTimer)
        tick_times = [time.perf_counter()]
        end_time = 0.0

        def on_tick() -> None:
            nonlocal end_time
            tick_times.append(now := time.perf_counter())
            if len(tick_times) == 2 or now - tick_times[-2] > 0.02 or self.window.jobs.queue or self.window.is_busy:
                end_time = now
            elif now - end_time > _IDLE_SECONDS:
                loop.quit()

        timer.timeout.connect(on_tick)
        timer.start()
        action()
        loop.exec()
        timer.stop()
        if self.errors:
            raise RuntimeError(f"A job failed: {self.errors[0]}")
        return end_time - tick_times[0], max(stop - start for start, stop in pairwise(tick_times))

    def measure_action(self, title: str, action: Callable[[], object]) -> None:
        seconds, stall = self.run_action(action)
        save_row("window-seconds", {"Action": title}, {self.column: seconds})
        save_row("window-stalls", {"Action": title}, {self.column: round(1000 * stall)})

    def measure_click(self, title: str, button_name: str) -> None:
        self.measure_action(title, self.find_widget(QAbstractButton, button_name).click)

    def measure_page(self, page: str, title: str = "") -> None:
        self.measure_click(title or f"Show {page}", page)

    def measure_tab(self, tab: str) -> None:
        tabs = self.window.case_view.current_page.findChild(QTabWidget)
        index = [tabs.tabText(index) for index in range(tabs.count())].index(tab)
        self.measure_action(f"Show the tab {tab}", partial(tabs.setCurrentIndex, index))

    def close_dialogs(self) -> None:
        self.run_action(lambda: [dialog.reject() for dialog in self.window.findChildren(QDialog)])


def measure_import(driver: WindowDriver, directory: Path, sheet: Path) -> None:
    driver.measure_action("Load the engine in the background", lambda: None)
    Case.create(directory).close()
    driver.measure_action("Open an empty case", partial(driver.window.open_case, directory))
    driver.measure_action("Preview the import", partial(driver.window.case_view.importer.import_paths, [sheet]))
    driver.measure_click("Add", "Add")
    driver.close_dialogs()


def measure_workflow(driver: WindowDriver, directory: Path, sheet: Path) -> None:
    """Run every job and show every page, in the order of the work."""
    measure_import(driver, directory, sheet)
    controller = driver.window.case_view.controller
    for tab in ("Coverage", "Metadata", "Table"):
        driver.measure_tab(tab)
    driver.measure_page("Models", "Show Models and check the design")
    driver.measure_action("Train `auto` and identify", partial(controller.train_model, "device", RECIPES["auto"]))
    driver.measure_tab("Method")
    driver.measure_page("Explore")
    driver.measure_page("Findings")
    driver.measure_page("Compare")
    longest = max(controller.snapshot.recordings.values(), key=lambda recording: recording.audio_info.duration)
    driver.measure_action("Select the longest recording", partial(controller.select_recordings, [longest.id]))
    driver.measure_click("Segment it", "Find changes")
    driver.measure_tab("Group files")
    if len(controller.snapshot.get_questioned()) < 2:
        scope = driver.find_widget(QWidget, "Files")
        scope.set_value("all")
        driver.run_action(partial(scope.activated.emit, scope.currentIndex()))
    driver.measure_click("Cluster", "Group the files")
    driver.measure_page("Report", "Show Report and preview it")

    def write_report(progress: Callable[..., None]) -> None:
        prepare_report(controller.case, controller.snapshot.model_name, progress)
        export_report(controller.case, controller.snapshot.model_name, directory.with_name("report.pdf"), progress)

    driver.measure_action("Export the PDF", partial(controller.submit_job, Job("Exporting", write_report)))
    driver.measure_click("Verify", "Verify the case")
    driver.close_dialogs()
    driver.measure_click("Show the log", "Show the log")
    driver.close_dialogs()
    driver.measure_page("Recordings")
    driver.measure_action("Close the case", driver.window.close_case)
    driver.measure_action("Open it again", partial(driver.window.open_case, directory))


def measure_tuning(driver: WindowDriver) -> None:
    controller = driver.window.case_view.controller
    recipe = RECIPES["gsv-rfda-svm"].with_settings({"kernel": "gaussian"})

    def train_and_cancel() -> None:
        controller.train_model("device", recipe)
        QTimer.singleShot(1000, controller.jobs.cancel_all)

    driver.measure_action("Train, and cancel after 1 s", train_and_cancel)
    driver.measure_action("Start tuning", partial(controller.tuning_requested.emit, "device", recipe))
    for name in ("Alpha", "Rho"):
        decrement = partial(driver.find_widget(QSlider, name).triggerAction, QSlider.SliderAction.SliderSingleStepSub)
        driver.measure_action(f"Change {name.lower()}", decrement)


def measure_pages_during_training(driver: WindowDriver) -> None:
    view = driver.window.case_view
    pages = cycle(("Recordings", "Models", "Explore", "Findings", "Compare"))
    timer = QTimer(interval=500)
    timer.timeout.connect(lambda: view.controller.page_requested.emit(next(pages)))
    timer.start()
    train = partial(view.controller.train_model, "device", RECIPES["auto"])
    driver.measure_action("Train `auto` and identify, changing the page twice a second", train)
    timer.stop()


def measure_large_table(driver: WindowDriver, directory: Path) -> None:
    """Duplicate the case's records under other paths up to `LARGE_COUNT`, then open, sort and filter them."""
    driver.window.close_case()
    with Case.open(directory) as case:
        originals = case.recordings
        first_id = case.get_next_id()
        copies = [
            replace(originals[index % len(originals)], id=first_id + index, path=f"copy/{index}.wav")
            for index in range(LARGE_COUNT - len(originals))
        ]
        case.put_recordings(copies, "add", "Added copies")
    driver.run_action(lambda: None)
    driver.measure_action(f"Open {LARGE_COUNT:,} recordings", partial(driver.window.open_case, directory))
    header = driver.find_widget(QTableView, "Table of recordings").horizontalHeader()
    driver.measure_action("Sort them", partial(header.setSortIndicator, 0, Qt.SortOrder.DescendingOrder))
    driver.measure_action("Filter them", partial(driver.find_widget(QLineEdit, "Filter").setText, "copy 7"))


def measure_panning(driver: WindowDriver) -> None:
    plot = ScatterPlot("Projected space")
    plot.resize(700, 500)
    plot.show()
    rng = np.random.default_rng(0)
    class_count = 60
    classes = rng.integers(class_count, size=LARGE_COUNT)
    data = ScatterData(
        positions=3 * rng.normal(size=(class_count, 2))[classes] + rng.normal(size=(LARGE_COUNT, 2)),
        markers=[Marker(color=index, shape=index) for index in range(class_count)],
        marker_indices=classes,
        names=[(f"class {index}", np.flatnonzero(classes == index)) for index in range(class_count)],
        axes=("1", "2"),
    )
    driver.measure_action(f"Plot {LARGE_COUNT:,} points", lambda: (plot.set_data(data), plot.fit_view()))
    driver.measure_action("Pan them", partial(plot.view_box.translateBy, x=0.05))
    plot.close()


def measure_extras(driver: WindowDriver, directory: Path, sheet: Path) -> None:
    """Measure launching, browsing during a job, cancelling, tuning, and a table and a plot of `LARGE_COUNT` items."""
    measure_import(driver, directory, sheet)
    launch_seconds = statistics.median(run_process([sys.executable, "-c", _LAUNCH_SCRIPT]).seconds for _ in range(3))
    save_row("window-seconds", {"Action": "Launch to the start screen"}, {driver.column: launch_seconds})
    measure_pages_during_training(driver)
    measure_tuning(driver)
    measure_large_table(driver, directory)
    measure_panning(driver)


def run_window(measure: Callable[[WindowDriver, Path, Path], None], column: str, sheet: Path) -> None:
    with tempfile.TemporaryDirectory() as directory:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, directory)
        configure_application(QApplication([]))
        driver = WindowDriver(column)
        try:
            with use_worker_processes(get_worker_count(), is_interactive=True):
                measure(driver, Path(directory, "case"), sheet)
        finally:
            driver.window.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_case_arguments(parser)
    parser.add_argument("--extras", action="store_true", help=f"Instead of the cases: {measure_extras.__doc__}")
    options = parser.parse_args()
    measure = measure_extras if options.extras else measure_workflow
    context = multiprocessing.get_context("spawn")
    for case_name in ["sheet"] if options.extras else options.cases:
        with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1, context) as pool:
            sheet = prepare_sheet(case_name, options, name)
            pool.submit(run_window, measure, CASE_TITLES[case_name], sheet).result()


if __name__ == "__main__":
    main()
