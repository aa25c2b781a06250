"""Everyday questions, each driven from an empty window to a PDF with the default settings."""

import av
import numpy as np
import pytest
from pypdf import PdfReader

from forensic_core.case.case import Case
from forensic_core.workflow.add import add
from forensic_core.workflow.population import POPULATION_SUFFIX, save_population
from forensic_core.workflow.requests import from_sheet
from forensic_gui.state.tasks import TASKS
from synthetic import RATE, apply_device_filter, synthesize_speech, write_clip, write_sheet

MAX_ACTION_COUNT = 25


@pytest.fixture(scope="module")
def device_population(tmp_path_factory):
    """The population file of 14 devices, each recorded in the same two rooms."""
    directory = tmp_path_factory.mktemp("population")
    rows = []
    for device in range(10, 24):
        for room in ("office", "hall"):
            path = write_clip(directory / f"{device}-{room}.wav", device, len(rows), 5, speaker=len(rows) % 4)
            labels = {"device": f"other {device}", "session": f"{device} {room}", "room": room}
            rows.append({"path": path.name, "role": "background", **labels})
    with Case.create(directory / "case") as case:
        add(case, from_sheet(write_sheet(directory / "labels.csv", rows)))
        return save_population(case, "Handsets", directory / f"handsets{POPULATION_SUFFIX}")


@pytest.fixture
def choose_file(gui, set_dialog_path):
    """Return a function that clicks a button and answers its file dialog, which counts as a second action."""

    def click_and_choose(button_name, path):
        set_dialog_path(path)
        gui.action_count += 1
        gui.click_button(button_name)

    return click_and_choose


def write_encoded(path, samples, codec, bit_rate, *, has_video=False):
    with av.open(path, "w") as container:
        audio = container.add_stream(codec, rate=RATE, layout="mono", bit_rate=bit_rate)
        if has_video:
            video = container.add_stream("mpeg4", rate=1, width=64, height=48)
            container.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8))) + video.encode())
        frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], "fltp", "mono")
        frame.sample_rate = RATE
        container.mux(audio.encode(frame) + audio.encode())
    return path


def export_and_check_report(gui, choose_file, path):
    statement = gui.find_widget("Finding").text()
    gui.click_button("Report")
    choose_file("Export the PDF", path)
    text = "".join(page.extract_text() for page in PdfReader(path).pages)
    assert "".join(statement.split()).casefold() in "".join(text.split()).casefold()
    assert not any(warning.accepted for warning in gui.controller.snapshot.model.card.warnings)
    assert gui.action_count <= MAX_ACTION_COUNT


def test_one_phone_with_voice_note_and_population(gui, choose_file, device_population, tmp_path):
    note = apply_device_filter(synthesize_speech(8, 501, speaker=2), 0)
    gui.create_case(tmp_path / "case", TASKS["device"].question)
    choose_file("Add questioned files", write_encoded(tmp_path / "note.opus", note, "libopus", 24_000))
    gui.click_button("Add")
    choose_file("Add reference files", write_clip(tmp_path / "test recording.wav", 0, 500, seconds=30))
    gui.type_text("Room", "office")
    gui.click_button("Add")
    gui.click_button("Attach a population")
    choose_file("Choose a population file", device_population)
    gui.click_button("Go to Models")
    gui.click_button("Train")
    gui.click_button("Go to Findings")
    assert gui.find_widget("Headline").text() == "Supports Seized device"
    export_and_check_report(gui, choose_file, tmp_path / "report.pdf")


def test_three_phones_with_one_reference_each_and_video_exhibit(gui, choose_file, device_population, tmp_path):
    references = [
        write_clip(tmp_path / f"Phone {name}.wav", index, 600 + index, 30) for index, name in enumerate("ABC")
    ]
    soundtrack = apply_device_filter(synthesize_speech(8, 610, speaker=1), 1)
    gui.create_case(tmp_path / "case", TASKS["devices"].question)
    gui.drop_paths(write_encoded(tmp_path / "clip.mp4", soundtrack, "aac", 64_000, has_video=True))
    gui.click_button("Add")
    choose_file("Add reference files", references)
    gui.type_text("Room", "office")
    gui.click_button("Add")
    gui.click_button("Go to Models")
    gui.click_button("Train")
    assert "These figures may be optimistic" in gui.get_visible_text()
    gui.click_button("Go to Findings")
    assert gui.find_widget("Headline").text() == "Not evaluated; Phone B ranks first"
    gui.click_button("Attach a population")
    choose_file("Choose a population file", device_population)
    gui.click_button("Train again")
    assert gui.find_widget("Headline").text() == "Supports Phone B"
    export_and_check_report(gui, choose_file, tmp_path / "report.pdf")
