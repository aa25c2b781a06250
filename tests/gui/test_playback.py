"""The spectrogram, and playback to a fake audio sink."""

from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from PySide6.QtCore import Qt

from forensic_core.case.case import Case
from forensic_core.workflow.add import add
from forensic_core.workflow.requests import from_paths
from gui.driver import wait_until

RATE = 48000
FRAME_BYTES = 4


class FakeAudioSink:
    """A stereo QAudioSink substitute that consumes every write immediately."""

    def __init__(self):
        self.written_bytes = b""
        self.stopped = False

    def format(self):
        return SimpleNamespace(sampleRate=lambda: RATE, channelCount=lambda: 2, bytesForDuration=lambda _: 48000)

    def setBufferSize(self, size):
        self.bufferSize = self.bytesFree = lambda: size

    def start(self):
        return self

    def write(self, content):
        self.written_bytes += content
        return len(content)

    def state(self):
        return SimpleNamespace(name="ActiveState")

    def processedUSecs(self):
        return 1e6 * len(self.written_bytes) / FRAME_BYTES / RATE

    def reset(self):
        self.stopped = True

    deleteLater = reset


@pytest.fixture
def sink(gui, monkeypatch):
    instance = FakeAudioSink()
    monkeypatch.setattr("forensic_gui.pages.audio_view.get_playback_error", str)
    monkeypatch.setattr("forensic_gui.state.player.open_sink", lambda _: instance)
    return instance


def test_selection_is_played_and_cursor_follows(gui, sink, added_directory):
    gui.open_case(added_directory)
    gui.drag_in_plot("Waveform", (0.5, 0.5), (1.0, 0.5), (1.5, 0.5))
    gui.click_button("Play or stop")
    wait_until(lambda: sink.stopped)
    assert len(sink.written_bytes) / FRAME_BYTES / RATE == pytest.approx(1, abs=0.01)
    assert gui.find_widget("Waveform").cursor_time == pytest.approx(1.5, abs=0.01)


def test_clicked_point_plays_until_page_is_hidden(gui, sink, identified_directory):
    gui.open_case(identified_directory, "Explore")
    gui.drag_in_plot("Projected space", gui.find_widget("Projected space").scatter_data.positions[0])
    assert sink.written_bytes
    gui.click_button("Recordings", wait=False)
    assert sink.stopped


def test_clicked_nearest_reference_plays(gui, sink, identified_directory):
    gui.open_case(identified_directory, "Findings")
    gui.click_cell("Nearest references", 1)
    assert sink.written_bytes
    assert gui.get_rows("Nearest references")[1][0] in gui.get_visible_text()


def test_missing_output_device_disables_only_playback(gui, added_directory):
    gui.open_case(added_directory)
    assert not gui.find_widget("Play or stop").isEnabled()
    assert "No sound device" in gui.find_widget("Play or stop").toolTip()
    gui.click_button("Zoom in")
    assert gui.find_widget("Waveform").visible_interval == pytest.approx((0.625, 1.875))


@pytest.fixture
def tones(gui, tmp_path):
    """Open a 48 kHz recording: 1 s of 500 Hz and 1 s of 3 kHz at -20 dBFS, over noise below 4 kHz."""
    times = np.arange(RATE) / RATE
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(0, 0.01, 2 * RATE))
    spectrum[np.fft.rfftfreq(2 * RATE, 1 / RATE) > 4000] = 0
    samples = np.concatenate([0.1 * np.sin(2 * np.pi * frequency * times) for frequency in (500, 3000)])
    soundfile.write(tmp_path / "tones.wav", samples + np.fft.irfft(spectrum), RATE)
    with Case.create(tmp_path / "tones") as case:
        add(case, from_paths([tmp_path / "tones.wav"]))
    gui.open_case(tmp_path / "tones")
    return gui.find_widget("Spectrogram")


def get_peak_frequency(content):
    samples = np.frombuffer(content, np.int16)[::2]
    return np.fft.rfftfreq(len(samples), 1 / RATE)[np.abs(np.fft.rfft(samples)).argmax()]


def test_spectrogram_opens_on_occupied_band_and_zooms_in_frequency(gui, tones):
    assert 3000 < tones.frequency_range[1] < 6000
    gui.select_option("Frequency band", "Full band")
    assert tones.frequency_range == (0, 24000)
    gui.scroll_in_plot("Spectrogram", (1, 3000), 5, Qt.KeyboardModifier.ControlModifier)
    low, high = tones.frequency_range
    assert 0 < low < 3000 < high < 15000
    assert tones.visible_interval == (0, 2)
    gui.scroll_in_plot("Spectrogram", (1, 3000), 5)
    assert tones.frequency_range == pytest.approx((low, high))
    assert tones.visible_interval == gui.find_widget("Waveform").visible_interval != (0, 2)


def test_fft_size_and_dynamic_range_change_spectrogram(gui, tones):
    gui.select_option("FFT size", "FFT: 256")
    height = tones.spectrogram.high_frequency - tones.spectrogram.low_frequency
    assert height / tones.spectrogram.levels.shape[1] == pytest.approx(RATE / 256)
    gui.select_option("Dynamic range", "Range: 40")
    assert np.ptp(tones.level_range) == 40


def test_cursor_readout_gives_time_frequency_and_level(gui, tones):
    gui.select_option("FFT size", "FFT: 256")
    gui.drag_in_plot("Spectrogram", (1.5, 3000))
    time, frequency, _, level, _ = gui.find_widget("Cursor readout").text().split()
    assert float(time.removeprefix("0:")) == pytest.approx(1.5, abs=0.01)
    assert float(frequency.replace(",", "")) == pytest.approx(3000, abs=50)
    assert float(level) == pytest.approx(-20, abs=1)


def test_loop_repeats_selection_until_unchecked(gui, sink, tones):
    gui.drag_in_plot("Spectrogram", (0.2, 1000), (0.3, 1000), (0.4, 1000))
    gui.click_button("Loop")
    gui.click_button("Play or stop")
    wait_until(lambda: len(sink.written_bytes) > RATE * FRAME_BYTES)
    assert 0.19 < tones.cursor_time < 0.41
    gui.click_button("Loop")
    wait_until(lambda: sink.stopped)


def test_clips_a_and_b_alternate_and_share_spectrum_plot(gui, sink, tones):
    gui.drag_in_plot("Waveform", (1.1, 0), (1.5, 0), (1.9, 0))
    gui.click_button("Set as B")
    gui.drag_in_plot("Waveform", (0.1, 0), (0.5, 0), (0.9, 0))
    gui.click_button("Spectrum")
    curves = [item.getOriginalDataset() for item in gui.find_widget("Spectrum plot").view_box.addedItems]
    assert [frequencies[levels.argmax()] for frequencies, levels in curves] == pytest.approx([500, 3000], abs=25)
    for expected_frequency in (500, 3000, 500):
        sink.written_bytes = b""
        gui.click_button("A/B", wait=False)
        assert get_peak_frequency(sink.written_bytes) == pytest.approx(expected_frequency, abs=5)
