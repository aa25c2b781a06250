"""The Recordings page."""

import hashlib
import shutil
import struct

import numpy as np
import pytest
import soundfile
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from audio.signals import encode_file
from forensic_core.case.case import Case
from gui.driver import LEFT
from synthetic import RATE, synthesize_speech, write_clip

TABLE = "Table of recordings"
SHIFT = Qt.KeyboardModifier.ShiftModifier


@pytest.fixture
def empty_case(gui, tmp_path):
    Case.create(tmp_path / "empty").close()
    gui.open_case(tmp_path / "empty")


def test_dropped_directories_label_devices_and_loose_file_is_questioned(gui, empty_case, sheet):
    gui.drop_paths(sheet.parent / "phone A", sheet.parent / "phone B", sheet.parent / "q-a.wav")
    assert gui.get_rows("Preview")[0] == ["phone A/00.wav", "reference", "phone A"]
    assert gui.get_rows("Preview")[-1] == ["q-a.wav", "questioned", ""]
    gui.click_button("Add")
    assert gui.get_rows(TABLE)[16][:3] == ["phone B/00.wav", "reference", "phone B"]
    gui.trigger_action("Undo adding")
    assert "Drop recordings here" in gui.get_visible_text()


def test_subdirectories_and_pattern_set_labels(gui, empty_case, tmp_path):
    for seed, name in enumerate(["A/monday/v1_x.wav", "B/friday/v2_y.wav"]):
        write_clip(tmp_path / "seized" / name, 0, seed, seconds=1)
    gui.drop_paths(tmp_path / "seized")
    gui.select_option("Subfolders, level 2", "Name the session")
    gui.type_text("File-name pattern", "{speaker")
    assert "unmatched brace" in gui.get_visible_text()
    assert not gui.find_widget("Add").isEnabled()
    gui.type_text("File-name pattern", "{speaker}_*")
    gui.click_button("Add")
    assert [row[2:5] for row in gui.get_rows(TABLE)] == [["A", "monday", "v1"], ["B", "friday", "v2"]]


def test_rejected_file_is_reported_and_others_are_added(gui, empty_case, sheet, tmp_path):
    directory = shutil.copytree(sheet.parent / "phone A", tmp_path / "phone A")
    (directory / "notes.wav").write_text("not audio")
    gui.drop_paths(directory)
    gui.click_button("Add")
    assert "Refused: phone A/notes.wav" in gui.get_visible_text()
    gui.click_button("Close")
    assert len(gui.get_rows(TABLE)) == 16


def test_sheet_without_path_column_is_reported(gui, empty_case, tmp_path):
    (tmp_path / "labels.csv").write_text("file,role\na.wav,reference\n")
    gui.drop_paths(tmp_path / "labels.csv")
    assert 'no column is headed "path"' in gui.get_visible_text()


def test_table_sorts_and_filters(gui, added_directory):
    gui.open_case(added_directory)
    header = gui.find_widget(TABLE).horizontalHeader()
    QTest.mouseClick(header.viewport(), LEFT, pos=QPoint(40, 8))
    assert gui.get_rows(TABLE)[0][0] == "background/00.wav"
    gui.type_text("Filter", "PHONE b/0")
    assert [row[0] for row in gui.get_rows(TABLE)] == [f"phone B/0{n}.wav" for n in range(10)]
    assert gui.controller.selection == ()  # the filter hides the questioned recording
    gui.type_text("Filter", "")
    gui.select_option("Show", "Questioned (3)")
    assert "3 of 91 recordings" in gui.get_visible_text()


def test_bulk_labeling_supports_undo_and_redo(gui, added_directory):
    gui.open_case(added_directory)
    before = gui.get_rows(TABLE)
    gui.click_cell(TABLE, 0)
    gui.click_cell(TABLE, 4, modifiers=SHIFT)
    gui.click_button("Label")
    gui.select_option("Role", "test")
    gui.type_text("New label", "Position")
    gui.type_text("New label's value", "hall")
    gui.click_button("Apply")
    after = gui.get_rows(TABLE)
    assert [(row[1], row[7]) for row in after[4:6]] == [("test", "hall"), ("reference", "")]
    assert [row[2:5] for row in after] == [row[2:5] for row in before]
    gui.trigger_action("Undo labels")
    assert gui.get_rows(TABLE) == before
    gui.trigger_action("Redo labels")
    assert gui.get_rows(TABLE) == after


def test_cell_edit_applies_to_selected_rows(gui, added_directory):
    gui.open_case(added_directory)
    gui.click_cell(TABLE, 0, 2)
    gui.click_cell(TABLE, 1, 2, SHIFT)
    table = gui.find_widget(TABLE)
    table.edit(table.currentIndex())
    QTest.keyClicks(table.findChild(QLineEdit), "007\r")
    gui.wait_until_idle()
    assert [row[2] for row in gui.get_rows(TABLE)[:3]] == ["007", "007", "phone A"]


def test_removal_can_be_undone(gui, added_directory):
    gui.open_case(added_directory)
    gui.click_cell(TABLE, 0)
    gui.click_button("Remove")
    assert gui.get_rows(TABLE)[0][0] == "phone A/01.wav"
    gui.trigger_action("Undo removing")
    assert gui.get_rows(TABLE)[0][0] == "phone A/00.wav"


def test_coverage_cell_lists_recordings(gui, added_directory):
    gui.open_case(added_directory)
    gui.select_tab("Coverage")
    gui.select_option("Divided by", "speaker")
    assert gui.get_rows("Coverage") == [["0:40", *["0:10"] * 4]] * 4
    gui.click_cell("Coverage", 1, 3)
    assert [(row[2], row[4]) for row in gui.get_rows(TABLE)] == [("phone B", "voice 2")] * 4


def get_speech_cell(gui):
    table = gui.find_widget(TABLE)
    return gui.get_rows(TABLE)[table.currentIndex().row()][table.model().headings.index("Speech")]


def test_exclusion_requires_reason_and_can_be_removed(gui, added_directory):
    gui.open_case(added_directory)
    assert not gui.find_widget("Exclude").isEnabled()
    speech_before = get_speech_cell(gui)
    gui.drag_in_plot("Waveform", (0.5, 0.5), (0.8, 0.5), (1.2, 0.5))
    gui.click_button("Exclude")
    gui.click_button("Exclude")
    assert "Fill in the reason" in gui.get_visible_text()
    gui.type_text("Reason", "a door slams")
    gui.click_button("Exclude")
    (exclusion,) = gui.controller.get_selected_recordings()[0].exclusions
    assert (exclusion.start, exclusion.stop) == pytest.approx((0.5, 1.2), abs=0.01)
    assert "a door slams" in gui.get_visible_text()
    assert get_speech_cell(gui) < speech_before
    gui.drag_in_plot("Waveform", (1.0, 0.5))
    gui.click_button("Include again")
    assert gui.controller.get_selected_recordings()[0].exclusions == ()


def test_channel_is_reported_and_can_be_changed(gui, empty_case, tmp_path):
    soundfile.write(
        tmp_path / "call.wav", 0.05 * np.column_stack([synthesize_speech(1, 1), synthesize_speech(1, 2)]), RATE
    )
    gui.drop_paths(tmp_path / "call.wav")
    gui.click_button("Add")
    assert "only channel 1 is used" in gui.get_visible_text()
    gui.click_button("Close")
    gui.select_option("Channel in use", "Use channel 2")
    assert gui.get_rows(TABLE)[0][0] == "call.wav (channel 2)"


def test_supplied_hash_is_compared_and_logged(gui, added_directory, sheet):
    gui.open_case(added_directory)
    expected_md5 = hashlib.md5((sheet.parent / "q-a.wav").read_bytes()).hexdigest()
    for supplied, outcome in ((expected_md5.upper(), "The hashes are the same"), ("0" * 64, "The hashes differ")):
        gui.click_button("Compare with a supplied hash")
        gui.type_text("Supplied hash", supplied)
        gui.click_button("Compare")
        assert outcome in gui.get_visible_text()
        gui.click_button("Close")
    gui.click_button("Show the log")
    assert gui.get_rows("Log")[0][3] == "The SHA-256 of q-a.wav differs from the one supplied"


def test_hidden_audio_is_reported_and_can_be_included(gui, empty_case, tmp_path):
    path = encode_file(tmp_path / "edited.m4a", 0.05 * synthesize_speech(4, 1), "aac", rate=RATE)
    content = bytearray(path.read_bytes())
    (time_scale,) = struct.unpack_from(">I", content, content.index(b"mvhd") + 16)
    struct.pack_into(">I", content, content.index(b"elst") + 12, time_scale)  # the edit list keeps 1 s
    path.write_bytes(content)
    gui.drop_paths(path)
    gui.click_button("Add")
    gui.click_button("Close")
    assert gui.find_widget("Waveform").duration == pytest.approx(1, abs=0.2)
    assert "(3." in gui.find_widget("Include hidden audio").text()
    gui.click_button("Include hidden audio")
    assert gui.find_widget("Waveform").duration == pytest.approx(4, abs=0.2)
    gui.trigger_action("Undo the choice of hidden audio")
    assert not gui.find_widget("Include hidden audio").isChecked()


def test_spectrogram_has_axes_only_with_recording(gui, added_directory):
    gui.open_case(added_directory)
    plot = gui.find_widget("Spectrogram")
    for selection in ([], [1]):
        gui.controller.select_recordings(selection)
        assert plot.x_axis.isVisible() == plot.y_axis.isVisible() == bool(selection)
