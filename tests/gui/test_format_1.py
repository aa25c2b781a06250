"""A case of release 0.1.0 is shown on every page."""

import shutil
from pathlib import Path

from forensic_core.case.case import Case
from forensic_core.workflow.add import add
from forensic_core.workflow.identify import identify
from forensic_core.workflow.requests import from_paths
from synthetic import write_clip

SAVED_CASE = Path(__file__).parents[1] / "case" / "saved" / "1"


def test_saved_and_new_findings_are_shown(gui, tmp_path):
    directory = shutil.copytree(SAVED_CASE, tmp_path / "case")
    with Case.open(directory) as case:
        add(case, from_paths([write_clip(tmp_path / "new.wav", 0, 999, rate=8000)]))
        identify(case, "plda")
    gui.open_case(directory, "Models")
    assert len(gui.get_rows("Saved models")) == 3
    gui.click_button("Explore")
    assert "PLDA" in gui.get_visible_text()
    gui.click_button("Findings")
    assert "release 0.1.0" in gui.get_visible_text()
    gui.click_cell("List of findings", 2)
    assert "Not evaluated" in gui.get_visible_text()


def test_unmigrated_case_opens_on_every_page(gui, tmp_path):
    gui.open_case(shutil.copytree(SAVED_CASE, tmp_path / "case"))
    assert len(gui.get_rows("Table of recordings")) == len(gui.controller.snapshot.recordings) > 0
    for page in ("Compare", "Models", "Explore", "Findings", "Report"):
        gui.click_button(page)
        assert not gui.dialog
    assert gui.find_widget("Preview").pages
