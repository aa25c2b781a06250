"""Importing recordings."""

import hashlib
import os
import struct
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from audio.signals import encode_file, load_speech
from forensic_core.case.case import Case
from forensic_core.case.recording import Exclusion
from forensic_core.errors import Cancelled, EarmarkError
from forensic_core.pipeline import fingerprints, ingestion
from forensic_core.progress import no_progress
from forensic_core.workflow import add as add_module
from forensic_core.workflow import edit
from forensic_core.workflow.add import add
from forensic_core.workflow.requests import apply_defaults, from_paths, from_sheet
from synthetic import RATE, write_clip, write_sheet


@pytest.fixture
def empty_case(tmp_path):
    with Case.create(tmp_path / "empty") as case:
        yield case


@pytest.fixture
def clips(tmp_path):
    return [write_clip(tmp_path / f"{index}.wav", 0, index, seconds=1) for index in range(4)]


@pytest.fixture
def stereo_path(tmp_path, clips):
    return write_channels(tmp_path / "call.wav", *(soundfile.read(clip)[0] for clip in clips[:2]))


def write_channels(path, *channels):
    soundfile.write(path, np.column_stack(channels), RATE)
    return path


def add_rows(case, *rows):
    return add(case, from_sheet(write_sheet(case.directory.parent / "sheet.csv", rows)))


def get_states(case):
    return [(recording.id, recording.channel + 1, recording.role, recording.labels) for recording in case.recordings]


@pytest.mark.parametrize("max_buffered_size", [0, 1 << 20])
def test_copy_is_read_only_and_original_is_unchanged(empty_case, clips, monkeypatch, max_buffered_size):
    monkeypatch.setattr(ingestion, "_MAX_BUFFERED_SIZE", max_buffered_size)
    content = clips[0].read_bytes()
    modification_time = clips[0].stat().st_mtime_ns
    (recording,) = add(empty_case, from_paths(clips[:1])).added
    assert recording.sha256 == hashlib.sha256(content).hexdigest()
    assert empty_case.get_original_path(recording).read_bytes() == content
    assert not empty_case.get_original_path(recording).stat().st_mode & 0o222
    assert clips[0].stat().st_mtime_ns == modification_time
    empty_case.close()
    with Case.open(empty_case.directory.rename(empty_case.directory.with_name("moved #1 ü"))) as reopened:
        assert reopened.recordings == (recording,)


def test_each_file_is_read_once_even_if_listed_twice(empty_case, stereo_path, monkeypatch):
    read_paths = []
    iter_chunks = ingestion.iter_chunks
    monkeypatch.setattr(ingestion, "iter_chunks", lambda path: read_paths.append(path) or iter_chunks(path))
    md5 = hashlib.md5(stereo_path.read_bytes()).hexdigest()
    add_rows(empty_case, {"path": "call.wav", "channel": "1", "md5": md5}, {"path": "call.wav", "channel": "2"})
    assert (read_paths, len(empty_case.recordings)) == ([stereo_path], 2)


def test_import_caches_fingerprints_so_that_no_file_is_decoded_again(empty_case, clips, monkeypatch):
    added = add(empty_case, from_paths(clips)).added
    monkeypatch.setattr(fingerprints, "fingerprint_channel", None)
    assert len(fingerprints.load_fingerprints(empty_case, added, no_progress)) == len(clips)


def test_file_that_changes_while_read_is_refused(empty_case, clips, monkeypatch):
    def iter_and_append(path):
        yield path.read_bytes()
        with path.open("ab") as stream:
            stream.write(bytes(2))

    monkeypatch.setattr(ingestion, "iter_chunks", iter_and_append)
    assert "changed while it was being read" in add(empty_case, from_paths(clips[:1])).refused[0]
    assert not list(empty_case.recording_store.directory.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot sync a directory")
def test_files_and_directory_are_synced_before_records_are_stored(empty_case, clips, monkeypatch):
    monkeypatch.setattr(add_module, "_COMMIT_INTERVAL_SECONDS", 1000)
    events = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: events.append(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(empty_case.database, "commit", lambda *_: events.append("commit"))
    added = add(empty_case, from_paths(clips)).added
    assert set(events[-6:-2]) == {empty_case.get_original_path(recording).stat().st_ino for recording in added}
    assert events[-2:] == [empty_case.recording_store.directory.stat().st_ino, "commit"]


def test_refusals_name_their_row_and_other_rows_are_added(empty_case, clips, tmp_path):
    (tmp_path / "text.wav").write_text("not audio at all")
    result = add_rows(
        empty_case,
        {"path": "missing.wav"},
        {"path": "text.wav"},
        {"path": "0.wav", "sha256": "0" * 64},
        {"path": "1.wav", "md5": hashlib.md5(clips[1].read_bytes()).hexdigest().upper()},
        {"path": "2.wav", "md5": "0" * 32},
        {"path": "3.wav", "channel": "2"},
    )
    assert [recording.path for recording in empty_case.recordings] == ["1.wav"]
    titles = [message.split(":")[0] for message in result.refused]
    assert titles == ["Row 2, missing.wav", "Row 3, text.wav", "Row 4, 0.wav", "Row 6, 2.wav", "Row 7, 3.wav"]
    assert "sha256" in result.refused[2]
    assert len(list(empty_case.recording_store.directory.iterdir())) == 1


def test_labels_that_differ_in_case_or_whitespace_are_one_source(empty_case, clips):
    add_rows(empty_case, {"path": "0.wav", "device": "Phone  A"})
    result = add_rows(empty_case, {"path": "1.wav", "device": "phone a"}, {"path": "2.wav", "device": "PhoneA"})
    edit.set_labels(empty_case, {2: {"device": " PHONE A"}})
    assert {recording.get_label("device") for recording in empty_case.recordings} == {"Phone A"}
    assert any('"phone a" is taken as "Phone A"' in note for note in result.notes)
    edit.set_labels(empty_case, {recording_id: {"device": "PHONE A"} for recording_id in empty_case.recordings_by_id})
    assert {recording.get_label("device") for recording in empty_case.recordings} == {"PHONE A"}


@pytest.mark.parametrize(
    ("correction", "expected_state"),
    [
        ({"channel": "2"}, (1, 2, "reference", {"device": "A", "room": "hall"})),
        ({"channel": "2.0"}, (1, 2, "reference", {"device": "A", "room": "hall"})),
        ({"role": "background"}, (1, 1, "background", {"device": "A", "room": "hall"})),
        ({"room": ""}, (1, 1, "reference", {"device": "A"})),
        ({"device": "B"}, (1, 1, "reference", {"device": "B", "room": "hall"})),
        ({"role": "", "device": ""}, (1, 1, "questioned", {"room": "hall"})),
    ],
)
def test_corrected_sheet_replaces_the_record_and_logs_it(empty_case, stereo_path, correction, expected_state):
    row = {"path": "call.wav", "role": "reference", "channel": "1", "device": "A", "room": "hall"}
    add_rows(empty_case, row)
    result = add_rows(empty_case, row | correction)
    assert (result.added, len(result.updated), get_states(empty_case)) == ([], 1, [expected_state])
    logged = empty_case.database.get_entries()[-1].data
    assert logged["from"][0][1:4] == ["reference", {"device": "A", "room": "hall"}, 1]
    assert logged["to"][0][1:4] == [expected_state[2], expected_state[3], expected_state[1]]


def test_corrected_sheet_removes_a_channel_that_it_no_longer_lists(empty_case, stereo_path):
    add_rows(empty_case, {"path": "call.wav", "channel": "each"})
    result = add_rows(empty_case, {"path": "call.wav", "channel": "2"})
    assert (len(result.removed), get_states(empty_case)) == (1, [(2, 2, "questioned", {})])


def test_adding_again_retains_edits_that_the_request_does_not_specify(empty_case, stereo_path):
    add_rows(empty_case, {"path": "call.wav", "device": "A"})
    edit.set_labels(empty_case, {1: {"room": "hall"}})
    edit.set_role(empty_case, [1], "test")
    edit.set_channel(empty_case, 1, 1)
    edit.set_exclusions(empty_case, 1, [Exclusion(0, 0.2, "door")])
    edit.add_regions(empty_case, 1, {"speaker 1": [(0.3, 0.9)]})
    expected = empty_case.recordings
    add_rows(empty_case, {"path": "call.wav", "device": "A"})
    add(empty_case, from_paths([stereo_path]))
    assert empty_case.recordings == expected


def test_another_channel_given_as_an_option_is_another_recording(empty_case, stereo_path):
    for channel in "12":
        add(empty_case, apply_defaults(from_paths([stereo_path]), channel=channel, labels={"speaker": channel}))
    assert get_states(empty_case) == [(1, 1, "reference", {"speaker": "1"}), (2, 2, "reference", {"speaker": "2"})]


def test_replaced_file_is_added_with_a_note(empty_case, clips):
    add_rows(empty_case, {"path": "0.wav"})
    clips[1].replace(clips[0])
    assert "also lists a different file" in add_rows(empty_case, {"path": "0.wav"}).notes[0]
    assert len(empty_case.recordings) == 2


def test_file_listed_twice_with_different_labels_is_refused(empty_case, clips):
    result = add_rows(empty_case, {"path": "0.wav", "device": "A"}, {"path": "0.wav", "device": "B"})
    assert "Row 3, 0.wav: It is listed twice" in result.refused[0]


def test_duplicate_samples_are_noted_across_containers_and_roles(empty_case, clips, tmp_path):
    soundfile.write(tmp_path / "copy.flac", *soundfile.read(clips[0], dtype="int16"))
    result = add_rows(empty_case, {"path": "0.wav", "device": "A"}, {"path": "copy.flac"})
    assert [recording.role for recording in empty_case.recordings] == ["reference", "questioned"]
    assert "the same audio as 0.wav (reference)" in result.notes[0]


def test_note_about_many_files_is_given_once(empty_case, stereo_path, tmp_path):
    samples = soundfile.read(stereo_path)[0]
    paths = [write_channels(tmp_path / f"call {index:02}.wav", samples[index:]) for index in range(12)]
    notes = add(empty_case, from_paths(paths)).notes
    assert [note for note in notes if "channel" in note] == [
        "Each of 12 files, from call 00.wav on: Its 2 channels differ; only channel 1 is used."
    ]


def test_default_channel_has_signal_and_each_skips_silence(empty_case, stereo_path):
    write_channels(stereo_path, np.zeros(RATE), soundfile.read(stereo_path)[0])
    result = add(empty_case, from_paths([stereo_path]))
    assert [recording.channel for recording in result.added] == [1]
    assert any("only channel 2 is used" in note for note in result.notes)
    add(empty_case, apply_defaults(from_paths([stereo_path]), channel="each"))
    assert [recording.name for recording in empty_case.recordings] == ["call.wav (channel 2)", "call.wav (channel 3)"]


def test_speech_wins_over_noise_as_the_default_channel(empty_case, tmp_path):
    speech = load_speech(RATE)
    path = write_channels(tmp_path / "call.wav", np.random.default_rng(0).normal(0, 0.01, len(speech)), speech)
    assert add(empty_case, from_paths([path])).added[0].channel == 1


def test_hidden_audio_is_included_only_on_request(empty_case, tmp_path):
    path = encode_file(tmp_path / "edited.m4a", load_speech(RATE)[: 4 * RATE], "aac", rate=RATE)
    content = bytearray(path.read_bytes())
    (time_scale,) = struct.unpack_from(">I", content, content.index(b"mvhd") + 16)
    struct.pack_into(">I", content, content.index(b"elst") + 12, time_scale)  # the edit lasts 1 s
    path.write_bytes(content)
    (recording,) = add(empty_case, from_paths([path])).added
    assert (recording.duration, recording.audio_info.hidden_duration) == pytest.approx((1, 3), abs=0.2)
    (updated,) = add(empty_case, apply_defaults(from_paths([path]), include_hidden=True)).updated
    assert sum(map(len, empty_case.iter_blocks(updated, RATE))) / RATE == pytest.approx(4, abs=0.2)
    edit.set_hidden_audio(empty_case, 1, False)
    assert empty_case.recordings == (recording,)
    edit.set_exclusions(empty_case, 1, [Exclusion(0, 0.5, "door")])
    with pytest.raises(EarmarkError, match="shifts the times"):
        edit.set_hidden_audio(empty_case, 1, True)


def test_labels_are_parsed_from_directories_and_names(tmp_path):
    write_clip(tmp_path / "seized" / "phone A" / "kitchen_1.wav", 0, 0, seconds=1)
    (request,) = from_paths([tmp_path / "seized"], ["device"], "{room}_*")
    assert (request.path, request.labels) == ("seized/phone A/kitchen_1.wav", {"device": "phone A", "room": "kitchen"})


@pytest.mark.parametrize("arguments", [["."], ["exhibit.wav", "Seized phone"], ["exhibit.wav", "Seized phone/1.wav"]])
def test_file_beside_labelled_directories_defaults_to_questioned(tmp_path, arguments):
    (tmp_path / "Seized phone").mkdir()
    (tmp_path / "Seized phone" / "1.wav").touch()
    (tmp_path / "exhibit.wav").touch()
    requests = from_paths([tmp_path / argument for argument in arguments], ["device"])
    assert [(request.effective_role, request.labels) for request in requests] == [
        ("questioned", {}),
        ("reference", {"device": "Seized phone"}),
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems require valid Unicode file names")
def test_undecodable_file_name_is_stored(empty_case, clips):
    path = clips[0].rename(clips[0].with_name("caf\udce9.wav"))
    add(empty_case, from_paths([path]))
    with Case.open(empty_case.directory, write=False) as reader:
        assert reader.get_recording(1).path == "caf\udce9.wav"


def test_cancellation_keeps_finished_files_and_no_others(empty_case, clips):
    def cancel_after_two(stage, done, total):
        if done == 2:
            raise Cancelled

    with pytest.raises(Cancelled):
        add(empty_case, from_paths(clips), cancel_after_two)
    assert [recording.path for recording in empty_case.recordings] == ["0.wav", "1.wav"]
    assert len(list(empty_case.recording_store.directory.iterdir())) == 2


def test_recording_count_limit_is_checked_first(empty_case, clips, monkeypatch):
    monkeypatch.setattr(add_module, "MAX_RECORDING_COUNT", 3)
    with pytest.raises(EarmarkError, match="at most 3 recordings"):
        add(empty_case, from_paths(clips))


def test_commands_without_numerics_import_no_numerical_library(case):
    script = (
        "import sys; from forensic_core.cli import earmark\n"
        "for command in ('list', 'details', 'log'): earmark([command, sys.argv[1]], standalone_mode=False)\n"
        "print({'numpy', 'scipy', 'av'} & sys.modules.keys())"
    )
    output = subprocess.check_output([sys.executable, "-c", script, case.directory], text=True)
    assert output.splitlines()[-1] == "set()"
