"""Deferred calls run in order, and a plot shows only its latest drawing."""

from functools import partial

from PySide6.QtWidgets import QWidget
from shiboken6 import delete

from forensic_core.case.case import Case
from forensic_gui.plots.plot import Plot
from forensic_gui.state.commands import Command
from forensic_gui.widgets.deferred import defer_call, has_deferred_calls
from gui.driver import wait_until


def test_calls_run_in_order_except_for_deleted_widgets(app):
    widget, deleted_widget = QWidget(), QWidget()
    calls = []
    for index, owner in enumerate((widget, deleted_widget, widget)):
        defer_call(owner, partial(calls.append, index))
    delete(deleted_widget)
    assert not calls
    wait_until(lambda: not has_deferred_calls())
    assert calls == [0, 2]
    delete(widget)


def test_later_page_request_overrides_a_deferred_one(gui, tmp_path):
    Case.create(tmp_path / "case").close()
    gui.open_case(tmp_path / "case")
    controller = gui.window.case_view.controller
    controller.page_requested.emit("Findings")
    controller.command_requested.emit(Command.SHOW_COMPARE)
    gui.wait_until_idle()
    assert gui.window.case_view.current_page.title == "Compare"


def test_later_drawing_replaces_a_pending_one(app):
    plot = Plot("Plot")
    drawings = []
    for name in ("stale", "current"):
        plot.defer_drawing(lambda _, name: drawings.append(name), name)
    wait_until(lambda: not has_deferred_calls())
    assert drawings == ["current"]
    delete(plot)


def test_plot_is_painted_after_it_is_shown(app):
    plot = Plot("Plot")
    plot.show_placeholder("Text")
    plot.show()
    blank_image = plot.grab().toImage()
    wait_until(lambda: not has_deferred_calls())
    assert plot.grab().toImage() != blank_image
    delete(plot)
