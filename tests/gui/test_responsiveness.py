"""Properties that keep the GUI thread free. `benchmarks/window.py` measures the stalls themselves."""

import re
import sys
from pathlib import Path

from PySide6.QtWidgets import QMenu

from forensic_gui.pages.audio_view import AudioView
from forensic_gui.pages.explore.page import ExplorePage
from forensic_gui.pages.models.sweeps import SweepView
from forensic_gui.plots.plot import Plot

PAGES = ("Compare", "Models", "Explore", "Findings", "Report", "Recordings")
SLOW_MODULE_PATTERN = re.compile(
    r"forensic_core/(audio/(decode|reader)|case/(database|\w+_store)|report/|workflow/design)"
)


def test_pages_do_not_read_case_or_decode_audio_on_gui_thread(gui, identified_directory):
    gui.wait_until_idle()
    filenames = set()
    sys.setprofile(lambda frame, *_: filenames.add(frame.f_code.co_filename))  # of this thread only
    try:
        gui.open_case(identified_directory)
        for page in PAGES:
            gui.click_button(page)
    finally:
        sys.setprofile(None)
    paths = [Path(name).as_posix() for name in filenames]
    assert any(path.endswith("pages/report/preview.py") for path in paths)
    assert not list(filter(SLOW_MODULE_PATTERN.search, paths))


def test_new_page_is_created_and_shown_in_separate_turns(gui, identified_directory):
    gui.open_case(identified_directory)
    gui.click_button("Explore", wait=False)
    page = gui.window.findChild(ExplorePage)
    assert not page.isVisible()
    gui.wait_until_idle()
    assert page.isVisible()


def test_pages_share_decoded_audio(gui, identified_directory):
    gui.open_case(identified_directory)
    for page in ("Compare", "Explore", "Findings"):
        gui.click_button(page)
    views = gui.window.findChildren(AudioView)
    assert len(views) == 4
    assert views[0].audio
    assert all(view.audio is views[0].audio for view in views)


def test_hidden_tab_is_created_when_first_shown(gui, identified_directory):
    gui.open_case(identified_directory, "Models")
    assert not gui.window.findChildren(SweepView)
    for tab in ("Sweeps", "Method", "Sweeps"):
        gui.select_tab(tab)
    assert [view.isVisible() for view in gui.window.findChildren(SweepView)] == [True]


def test_style_sheet_is_set_on_window_and_not_on_application(gui, app):
    gui.trigger_action("Dark theme")
    assert gui.window.styleSheet()
    assert not app.styleSheet()


def test_plot_creates_no_menu(app, qtbot):
    previous_widgets = set(app.allWidgets())
    qtbot.addWidget(Plot("Empty"))
    assert not [widget for widget in set(app.allWidgets()) - previous_widgets if isinstance(widget, QMenu)]
