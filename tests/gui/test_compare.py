"""The Compare page, from an empty window to a PDF."""

import pytest
import soundfile
from pypdf import PdfReader
from PySide6.QtCore import Qt

from compare_audio import write_parts, write_unlabeled_files
from forensic_gui.state.tasks import TASKS
from gui.driver import wait_until
from gui.test_playback import FakeAudioSink
from gui.test_scenarios import MAX_ACTION_COUNT
from synthetic import RATE


def export_report(gui, set_dialog_path, path):
    gui.click_button("Report")
    set_dialog_path(path)
    gui.action_count += 1
    gui.click_button("Export the PDF")
    assert gui.action_count <= MAX_ACTION_COUNT
    return " ".join(" ".join(page.extract_text() for page in PdfReader(path).pages).split())


def open_compare_page(gui, directory, task_key, *paths):
    gui.create_case(directory / "case", TASKS[task_key].question)
    gui.drop_paths(*paths)
    gui.click_button("Add")
    gui.click_button("Go to Compare")


@pytest.fixture
def spliced_gui(gui, tmp_path):
    open_compare_page(gui, tmp_path, "continuity", write_parts(tmp_path / "call.wav", (0, 20), (1, 8), (0, 20)))
    gui.click_button("Find changes")
    return gui


def test_thirty_unlabeled_files_are_grouped_labeled_and_reported(gui, set_dialog_path, tmp_path):
    paths = write_unlabeled_files(tmp_path / "files", [10, 10, 9])
    soundfile.write(tmp_path / "files" / "0-copy.wav", 0.7 * soundfile.read(paths[0])[0][1600:], RATE)
    open_compare_page(gui, tmp_path, "grouping", tmp_path / "files")
    gui.click_button("Group the files")
    rows = gui.get_rows("Groups")
    assert sorted(int(count) for name, count, _ in rows if name.startswith("Cluster")) == [9, 10, 11]
    assert rows[-1][:2] == ["Near-duplicates (red crosses)", "2"]
    gui.drag_in_plot("Similarity matrix", (25, 2))
    assert len(gui.find_widget("Spectra").view_box.addedItems) == 4
    gui.click_cell("Groups", 0)
    gui.click_button("Label")
    labeled = [item for item in gui.controller.case.recordings if item.get_label("session") == "Cluster 1"]
    assert len(labeled) == int(rows[0][1])
    assert len({item.name.rsplit("/")[-1][0] for item in labeled}) == 1
    gui.trigger_action("Undo the cluster labels")
    assert not any(item.labels for item in gui.controller.case.recordings)
    assert "All 30 recordings form 3 clusters by session." in export_report(gui, set_dialog_path, tmp_path / "a.pdf")


def test_dragged_threshold_is_saved_and_reset(gui, tmp_path):
    open_compare_page(gui, tmp_path, "grouping", *write_unlabeled_files(tmp_path / "files", [3, 3]))
    gui.click_button("Group the files")
    (default,) = gui.controller.snapshot.analyses["cluster"]
    lowest = 1 - default.payload.tree[-1][2] - 0.03
    gui.drag_in_plot("Dendrogram", (default.payload.threshold, 2), (lowest + 0.1, 2), (lowest, 2))
    assert [row[:2] for row in gui.get_rows("Groups")] == [["Cluster 1", "6"]]
    assert gui.controller.snapshot.analyses["cluster"][0].payload.threshold == pytest.approx(lowest, abs=0.02)
    gui.click_button("Default threshold")
    assert gui.controller.snapshot.analyses["cluster"] == [default]
    gui.select_option("Colour by", "File signatures")
    assert [row[:2] for row in gui.get_rows("Groups")] == [["Signature 1", "6"]]


def test_clicked_cell_plays_both_files_in_turn(gui, monkeypatch, tmp_path):
    sinks = []
    monkeypatch.setattr("forensic_gui.pages.audio_view.get_playback_error", str)
    monkeypatch.setattr("forensic_gui.state.player.open_sink", lambda _: sinks.append(FakeAudioSink()) or sinks[-1])
    open_compare_page(gui, tmp_path, "grouping", *write_unlabeled_files(tmp_path / "files", [2, 1], 2))
    gui.click_button("Group the files")
    assert not sinks
    gui.drag_in_plot("Similarity matrix", (2, 0))
    wait_until(lambda: len(sinks) == 2 and sinks[1].stopped)
    assert [sink.processedUSecs() for sink in sinks] == pytest.approx([2e6, 2e6], rel=0.1)
    assert sinks[0].written_bytes[:9600] != sinks[1].written_bytes[:9600]


def test_spliced_recording_is_reported_with_its_times(spliced_gui, set_dialog_path, tmp_path):
    assert [row[0] for row in spliced_gui.get_rows("Regions")] == ["Source 1", "Source 2", "Source 1"]
    start, end = (change.time for change in spliced_gui.controller.snapshot.analyses["segment"][0].payload.changes)
    assert (start, end) == pytest.approx((20, 28), abs=0.6)
    text = export_report(spliced_gui, set_dialog_path, tmp_path / "report.pdf")
    assert f"The source changes at {start:.1f} s and {end:.1f} s." in text


def test_regions_are_edited_and_one_source_is_kept(spliced_gui, set_dialog_path, tmp_path):
    gui = spliced_gui
    gui.drag_in_plot("Region lanes", (24, 1))
    end = gui.controller.snapshot.analyses["segment"][0].payload.changes[1].time
    gui.drag_in_plot("Region lanes", (end, 0), (end + 1, 0), (32, 0))
    _, inserted, last = gui.controller.snapshot.analyses["regions"][0].payload.regions
    assert inserted.end == last.start == pytest.approx(32, abs=0.1)
    gui.click_button("Rename")
    gui.type_text("Name", "Insert")
    gui.click_button("Rename")
    gui.click_button("Make a recording")
    gui.click_button("Add")
    added = gui.controller.case.recordings[1]
    assert (added.region, added.intervals) == ("Insert", [(inserted.start, inserted.end)])
    assert added.get_label("parent") == added.path
    gui.click_button("Use only this source")
    gui.select_option("Source", "Source 1")
    gui.type_text("Reason", "Another microphone")
    gui.click_button("Exclude the rest")
    assert gui.controller.case.recordings[0].intervals == [(0, inserted.start), (inserted.end, 48)]
    set_dialog_path(tmp_path / "regions.rttm")
    gui.click_button("Export")
    gui.click_cell("Regions", 0)
    gui.click_cell("Regions", 1, modifiers=Qt.KeyboardModifier.ControlModifier)
    gui.click_button("Merge")
    assert len(gui.get_rows("Regions")) == 2
    gui.click_button("Import")
    assert [row[0] for row in gui.get_rows("Regions")] == ["Source_1", "Insert", "Source_1"]
    gui.click_button("Undo edit")
    assert len(gui.get_rows("Regions")) == 2
