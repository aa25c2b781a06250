"""The audio view with a spectrogram, the spectrum of the selection, looping and A/B listening."""

import math
from functools import cached_property, partial
from typing import override

from PySide6.QtWidgets import QWidget

from forensic_core.arrays import Array
from forensic_core.pipeline.playback import MAX_SAMPLE_RATE
from forensic_core.text.formatting import shorten_text
from forensic_gui.pages.audio_view import AudioView
from forensic_gui.plots.plot import DASH, SOLID, Plot, create_pen
from forensic_gui.plots.spectrogram import SpectrogramPlot, format_frequencies
from forensic_gui.state.controller import CaseController
from forensic_gui.state.jobs import Job
from forensic_gui.state.player import Clip
from forensic_gui.widgets.controls import ComboBox, create_action, create_button, create_tool_button
from forensic_gui.widgets.labels import Label, format_time, format_tooltip
from forensic_gui.widgets.layout import create_row
from forensic_gui.widgets.theme import get_colors

_FFT_SIZES = {"": "FFT: auto"} | {str(2**exponent): f"FFT: {2**exponent}" for exponent in range(7, 16)}
_DYNAMIC_RANGES = {str(decibels): f"Range: {decibels} dB" for decibels in (40, 60, 80, 100, 120, 140)}
_BANDS = {"": "Occupied band", "inf": "Full band", "4000": "0 to 4 kHz", "1000": "0 to 1 kHz", "250": "0 to 250 Hz"}
_DEFAULT_DYNAMIC_RANGE = "80"
_PEAK_TO_BIN_DB = 12  # the strongest bin of speech is about this far below the waveform's peak
_MIN_OCCUPIED_BAND = 1000  # Hz
_OCCUPIED_BAND_MARGIN = 1.1  # keeps the band edge visible


class SpectrogramView(AudioView):
    """Clip A is the current selection. Clip B is a selection that the user stored, from any recording."""

    def __init__(self, controller: CaseController, hint: str, *extra_widgets: QWidget) -> None:
        zoom_buttons = (
            create_tool_button("Zoom in", lambda: self.zoom_time(0.5), "magnify-plus-outline", "Ctrl+="),
            create_tool_button("Zoom out", lambda: self.zoom_time(2), "magnify-minus-outline", "Ctrl+-"),
            create_tool_button("Show all", self._reset_zoom, "arrow-expand-all", "Ctrl+0"),
        )
        super().__init__(controller, hint, *zoom_buttons, *extra_widgets)
        self._clip_b: Clip | None = None
        self._name_label.setProperty("kind", "heading")
        self.waveform.setMinimumHeight(36)
        self._spectrogram = SpectrogramPlot()
        self._spectrogram.setMinimumHeight(90)
        get_text_width = self.fontMetrics().horizontalAdvance
        self._plot_margins = get_text_width("0000 Hz") + 10, get_text_width("dBFS") + 24
        self.add_time_plot(self._spectrogram, stretch=4)
        self._add_controls()
        self.selection_changed.connect(self._redraw_spectrum)

    @cached_property
    def _spectrum(self) -> Plot:
        plot = Plot("Spectrum plot")
        plot.x_axis.tickStrings = format_frequencies
        plot.setFixedWidth(340)
        self._body.addWidget(plot)
        return plot

    def _add_controls(self) -> None:
        self._loop_button = create_tool_button("Loop", self._toggle_loop, "repeat")
        self.spectrum_button = create_button(
            "Spectrum", self._toggle_spectrum, "chart-bell-curve", "flat", "Show the spectrum of the selection."
        )
        for button in (self._loop_button, self.spectrum_button):
            button.setCheckable(True)
        self._toolbar.insertWidget(1, self._loop_button)
        store_hint = "Store the selection as B. Then select A, in this recording or another."
        self._store_button = create_button("Set as B", self._store_clip_b, "pin-outline", "flat", store_hint)
        self._switch_button = create_button("A/B", self._switch_clip, "swap-horizontal", "flat")
        self._switch_button.hide()
        self.addAction(create_action(self, "Switch between A and B", self._switch_clip, "Ctrl+B"))
        self._band = ComboBox("Frequency band", self._apply_band, _BANDS, width_chars=13)
        self._band.setToolTip(format_tooltip("To zoom in frequency, scroll over the axis or with Ctrl."))
        self._fft_size = ComboBox("FFT size", self._submit_redraw, _FFT_SIZES, width_chars=9)
        self._dynamic_range = ComboBox("Dynamic range", self._submit_redraw, _DYNAMIC_RANGES, width_chars=12)
        self._dynamic_range.set_value(_DEFAULT_DYNAMIC_RANGE)
        readout = Label(kind="muted")
        readout.setContentsMargins(0, 0, 14, 0)
        readout.setAccessibleName("Cursor readout")
        self._spectrogram.hovered.connect(readout.setText)
        self._toolbar.insertWidget(self._toolbar.indexOf(self._time_label), readout)
        selectors = self._band, self._fft_size, self._dynamic_range
        for selector in selectors:
            selector.setMinimumWidth(60)
        buttons = self._switch_button, self._store_button, self.spectrum_button
        self._layout.addLayout(create_row(*selectors, None, *buttons, spacing=6))

    @override
    def _load_recording(self) -> None:
        super()._load_recording()
        self._apply_band()

    @override
    def _submit_redraw(self) -> None:
        super()._submit_redraw()
        if audio := self.audio:
            plot = self._spectrogram
            start, stop = plot.visible_interval
            fft_size = int(self._fft_size.value or 0)
            work = partial(audio.compute_spectrogram, start, stop, plot.pixel_shape, plot.frequency_range, fft_size)
            max_level = round(20 * math.log10(audio.peak or 1)) - _PEAK_TO_BIN_DB
            draw = partial(plot.set_spectrogram, level_range=(max_level - int(self._dynamic_range.value), max_level))
            self._job_queue.submit(Job("Drawing", work, draw, self.waveform.set_message))
            self._redraw_spectrum()

    @override
    def _update_playback_controls(self) -> None:
        super()._update_playback_controls()
        clip = self.player.clip
        self._switch_button.setText("A/B" if not clip else "A/B: B" if clip is self._clip_b else "A/B: A")

    def _apply_band(self) -> None:
        if recording := self.recording:
            occupied = max(_MIN_OCCUPIED_BAND, _OCCUPIED_BAND_MARGIN * recording.quality.bandwidth)
            nyquist_frequency = min(recording.audio_info.sample_rate, MAX_SAMPLE_RATE) / 2
            self._spectrogram.set_band(float(self._band.value or occupied), nyquist_frequency)

    def _reset_zoom(self) -> None:
        self.waveform.view_box.setXRange(0, self.waveform.duration or 1, padding=0)
        self._apply_band()

    def _toggle_loop(self) -> None:
        self.player.is_looping = self._loop_button.isChecked()

    def _toggle_spectrum(self) -> None:
        self._spectrum.setVisible(self.spectrum_button.isChecked())
        self._redraw_spectrum()

    def _get_visible_clip(self) -> Clip | None:
        """Return the selection, or else the visible interval."""
        return Clip(self.audio, *(self.selection or self.waveform.visible_interval)) if self.audio else None

    def _store_clip_b(self) -> None:
        if self.recording and (clip := self._get_visible_clip()):
            self._clip_b = clip
            name = f"{shorten_text(self.recording.name, 60)}, {format_time(clip.start)} to {format_time(clip.stop)}"
            self._switch_button.setToolTip(format_tooltip(f"Play A and B in turn (Ctrl+B). B is {name}."))
            self._switch_button.show()
            self._redraw_spectrum()

    def _switch_clip(self) -> None:
        is_playing_a = self.player.clip and self.player.clip is not self._clip_b
        clip = self._clip_b if is_playing_a else self._get_visible_clip()
        if clip and self._play_button.isEnabled():
            self.player.play_clip(clip)

    def _redraw_spectrum(self) -> None:
        if not self.spectrum_button.isChecked():
            return
        if not (clip_a := self._get_visible_clip()):
            self._spectrum.show_placeholder("")
            return
        clips = (
            {"A": clip_a, "B": self._clip_b} if self._clip_b else {"Selection" if self.selection else "View": clip_a}
        )
        fft_size = int(self._fft_size.value or 0)

        def compute_spectra(_: object) -> dict[str, tuple[Array, Array]]:
            return {name: clip.audio.compute_spectrum(clip.start, clip.stop, fft_size) for name, clip in clips.items()}

        self._job_queue.submit(Job("Drawing", compute_spectra, self._draw_spectra, key="spectrum"))

    def _draw_spectra(self, spectra: dict[str, tuple[Array, Array]]) -> None:
        self._spectrum.reset_plot("", "Level, dBFS")
        pens = create_pen(get_colors().accent, 1, SOLID), create_pen(get_colors().classes[5], 1, DASH)
        for (name, (frequencies, levels)), pen in zip(spectra.items(), pens, strict=False):
            self._spectrum.add_curve(frequencies, levels, pen, name, autoDownsample=True)
        max_level = max(float(levels.max()) for _, levels in spectra.values()) + 3
        level_range = max_level - int(self._dynamic_range.value), max_level
        self._spectrum.set_range(self._spectrogram.frequency_range, level_range, padding=0.03)
