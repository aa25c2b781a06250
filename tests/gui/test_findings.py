"""The Findings page."""

import numpy as np
import pytest
import soundfile

from synthetic import RATE, apply_device_filter, synthesize_speech, write_clip

LIST = "List of findings"


def test_finding_shows_statement_and_nearest_references(gui, identified_directory):
    gui.open_case(identified_directory, "Findings")
    assert [row[1] for row in gui.get_rows(LIST)[:2]] == ["Supports phone A", "Supports phone C"]
    gui.click_cell(LIST, 1)
    assert "support for device phone C" in gui.find_widget("Finding").text()
    assert [row[1] for row in gui.get_rows("Nearest references")[:3]] == ["questioned", "phone C", "phone C"]
    gui.click_cell(LIST, 2)
    assert gui.find_widget("Headline").text().startswith(("Unknown source", "Inconclusive", "Not evaluated"))


def test_changing_proposition_set_recomputes_findings(gui, identified_directory):
    gui.open_case(identified_directory, "Findings")
    gui.select_option("Propositions", "One of these candidates")
    assert "no other device is considered" in gui.get_visible_text()
    assert len(gui.get_rows(LIST)) == 3


def test_recordings_added_after_training_are_identified(gui, identified_directory, tmp_path):
    soundfile.write(tmp_path / "silent.wav", np.zeros(3 * RATE), RATE)
    gui.open_case(identified_directory)
    gui.drop_paths(write_clip(tmp_path / "long.wav", 1, 999, seconds=20), tmp_path / "silent.wav")
    gui.click_button("Add")
    gui.click_button("Findings")
    assert "Yet to be examined: 2 questioned recordings" in gui.get_visible_text()
    gui.click_button("Identify")
    gui.click_cell(LIST, 3)
    assert gui.find_widget("Support over time").view_box.viewRange()[0][1] >= 20
    gui.click_cell(LIST, 4)
    assert gui.find_widget("Headline").text() == "Not evaluated"
    assert gui.find_widget("Finding").text().startswith("The recording is silent")
    assert not gui.find_widgets("Candidates")


def test_source_change_is_listed_with_its_time_and_links_to_segmentation(gui, identified_directory, tmp_path):
    parts = [apply_device_filter(synthesize_speech(20, 900 + device), device) for device in (0, 2)]
    soundfile.write(tmp_path / "joined.wav", np.concatenate(parts), RATE)
    gui.open_case(identified_directory)
    gui.drop_paths(tmp_path / "joined.wav")
    gui.click_button("Add")
    gui.click_button("Findings")
    gui.click_button("Identify")
    assert "appears to change at about 20 s" in gui.find_widget("Finding").text()
    assert gui.get_rows("Nearest references")[1] == ["Around 0:20", "source change"]
    assert gui.find_widget("Go to Compare").isEnabled()


def test_conflict_with_file_structure_is_shown_on_finding(gui, identified_directory, tmp_path):
    soundfile.write(tmp_path / "other.flac", apply_device_filter(synthesize_speech(2.5, 901), 0), RATE)
    gui.open_case(identified_directory)
    gui.drop_paths(tmp_path / "other.flac")
    gui.click_button("Add")
    gui.click_button("Findings")
    gui.click_button("Identify")
    (conflict,) = gui.controller.snapshot.model.conflicts.values()
    assert gui.get_rows(LIST)[-1] == ["other.flac", "⚠ Supports phone A"]
    assert conflict.description in gui.get_visible_text()


def test_longer_axis_label_is_centered_after_switching(gui, identified_directory):
    gui.open_case(identified_directory, "Findings")
    plot = gui.find_widget("Candidates")
    plot.set_axis_labels("A much longer label than the first", "")
    label_center = plot.x_axis.label.sceneBoundingRect().center().x()
    assert label_center == pytest.approx(plot.view_box.sceneBoundingRect().center().x(), abs=3)
