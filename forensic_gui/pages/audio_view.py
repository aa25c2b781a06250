"""The waveform and playback controls of one recording."""

from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox, QListWidget, QWidget

from forensic_core.case.recording import Recording
from forensic_core.pipeline.playback import DecodedAudio
from forensic_gui.plots.time_plot import Interval, TimePlot, WaveformPlot
from forensic_gui.state.audio_cache import get_samples_key
from forensic_gui.state.controller import CaseController
from forensic_gui.state.jobs import Job
from forensic_gui.state.player import Clip, Player, get_playback_error
from forensic_gui.widgets.controls import create_tool_button
from forensic_gui.widgets.labels import ElidedLabel, Label, format_time, format_tooltip
from forensic_gui.widgets.layout import create_column, create_row
from forensic_gui.widgets.theme import get_icon

_REDRAW_DELAY_MS = 60


class AudioView(QWidget):
    """A toolbar above a stack of time plots, which share their visible interval, selection and cursor.

    `hint` is shown while there is no recording. `extra_widgets` end the toolbar.
    """

    selection_changed = Signal()
    recording_changed = Signal()

    def __init__(self, controller: CaseController, hint: str, *extra_widgets: QWidget) -> None:
        super().__init__()
        self.recording: Recording | None = None
        self.audio: DecodedAudio | None = None
        self.selection: Interval | None = None
        self.player = Player(self)
        self.waveform = WaveformPlot()
        self.waveform.setMinimumHeight(56)
        self._controller = controller
        self._job_queue = controller.create_job_queue()
        self._hint = hint
        self._should_play = False  # as soon as the recording is decoded
        self._plots: list[TimePlot] = []
        self._plot_margins = 0, 4
        self._name_label = ElidedLabel(hint)
        self._time_label = Label(kind="muted")
        self._play_button = create_tool_button("Play or stop", self.toggle_playback, "play", "Space")
        self._play_button.setEnabled(False)
        self._toolbar = create_row(
            self._play_button, self._name_label, self._time_label, *extra_widgets, stretch=self._name_label, spacing=4
        )
        self._plot_stack = create_column(spacing=0)
        self._body = create_row(self._plot_stack, stretch=self._plot_stack)
        self._layout = create_column(self._toolbar, self._body, stretch=self._body, spacing=2)
        self.setLayout(self._layout)
        self._redraw_timer = QTimer(self, singleShot=True, interval=_REDRAW_DELAY_MS)
        self._redraw_timer.timeout.connect(self._submit_redraw)
        self.add_time_plot(self.waveform, stretch=1)
        self.player.position_changed.connect(self._follow_playback)
        self.player.clip_changed.connect(self._update_playback_controls)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._update_play_shortcut)

    def add_time_plot(self, plot: TimePlot, *, index: int = -1, stretch: int = 0) -> None:
        """Insert `plot` into the stack at `index`; the waveform is at 0. Only the last plot shows its time axis."""
        self._plots.insert(len(self._plots) if index < 0 else index, plot)
        self._plot_stack.insertWidget(index, plot, stretch)
        plot.set_duration(self.waveform.duration)
        plot.set_selection(self.selection)
        plot.view_changed.connect(partial(self._share_visible_interval, plot))
        plot.interval_selected.connect(lambda start, stop: self.set_selection((start, stop)))
        self._align_plots()

    def show_recording(
        self, recording: Recording | None, interval: Interval | None = None, *, play: bool = False
    ) -> None:
        """Show `recording`, or none. If `interval` is given, select it and zoom to it."""
        is_new = get_samples_key(recording) != get_samples_key(self.recording)
        self.recording = recording
        self._should_play = play
        self._name_label.setText(recording.name if recording else self._hint)
        if is_new:
            self._load_recording()
        for plot in self._plots:
            plot.set_exclusions(recording.exclusions if recording else ())
        if is_new or interval:
            self.set_selection(interval)
        if interval:
            margin = 4 * (interval[1] - interval[0])
            self.waveform.view_box.setXRange(interval[0] - margin, interval[1] + margin, padding=0)
        if self.audio:
            self._set_audio(self.audio)
        self.recording_changed.emit()

    def set_selection(self, interval: Interval | None) -> None:
        """Select `interval` and move the cursor to its start. An empty interval only moves the cursor."""
        self.player.stop_playback()
        self.selection = interval if interval and interval[1] > interval[0] else None
        for plot in self._plots:
            plot.set_selection(self.selection)
            plot.set_cursor_time(interval[0] if interval else 0)
        self._update_time_label()
        self.selection_changed.emit()

    def get_clip(self) -> Clip | None:
        """Return the selection, or else the audio from the cursor onward; None until the recording is decoded."""
        if not self.audio:
            return None
        start = self.waveform.cursor_time if self.waveform.cursor_time < self.audio.duration - 0.2 else 0
        return Clip(self.audio, *(self.selection or (start, self.audio.duration)))

    def toggle_playback(self) -> None:
        """Play `get_clip()`, or stop if anything is playing."""
        if self.player.clip:
            self.player.stop_playback()
        elif (clip := self.get_clip()) and self._play_button.isEnabled():
            self.player.play_clip(clip)

    def zoom_time(self, factor: float) -> None:
        """Multiply the visible duration by `factor`, around the cursor if it is visible."""
        start, stop = self.waveform.visible_interval
        cursor_time = self.waveform.cursor_time
        center = cursor_time if start < cursor_time < stop else (start + stop) / 2
        self.waveform.view_box.scaleBy(x=factor, center=(center, 0))

    def hideEvent(self, event: QHideEvent) -> None:
        self._should_play = False
        self._redraw_timer.stop()
        self.player.stop_playback()

    def _load_recording(self) -> None:
        self.player.stop_playback()
        self.audio = None
        self._play_button.setEnabled(False)
        self._job_queue.cancel_all()
        for plot in self._plots:
            plot.set_duration(self.recording.audio_info.duration if self.recording else 0)
        self._align_plots()
        if self.recording:
            decode = partial(self._controller.audio_cache.load_audio, self.recording)
            self._job_queue.submit(Job("Decoding", decode, self._set_audio, self.waveform.set_message))

    def _set_audio(self, audio: DecodedAudio) -> None:
        self.audio = audio
        error = get_playback_error()
        self._play_button.setEnabled(not error)
        self._play_button.setToolTip(format_tooltip(error or "Play or stop (Space). The level is normalized."))
        self._submit_redraw()
        if self._should_play:
            self._should_play = False
            self.player.stop_playback()
            self.toggle_playback()

    def _submit_redraw(self) -> None:
        if audio := self.audio:
            work = partial(audio.compute_waveform, *self.waveform.visible_interval, self.waveform.pixel_shape[0])
            draw = partial(self.waveform.set_waveform, peak=audio.peak)
            self._job_queue.replace_all(Job("Drawing", lambda _: work(), draw, self.waveform.set_message))

    def _align_plots(self) -> None:
        for plot in self._plots:
            plot.set_margins(*(self._plot_margins if self.recording else (0, 0)))  # 0 hides the y-axis
            plot.x_axis.setVisible(plot is self._plots[-1] and bool(self.recording))

    def _share_visible_interval(self, source: TimePlot) -> None:
        self._redraw_timer.start()
        for plot in self._plots:
            if plot.duration == source.duration and plot.visible_interval != source.visible_interval:
                plot.blockSignals(True)
                plot.view_box.setXRange(*source.visible_interval, padding=0)
                plot.blockSignals(False)

    def _update_play_shortcut(self, _: QWidget | None, focused: QWidget | None) -> None:
        """Leave the space bar to a focused control that uses it."""
        uses_space = isinstance(focused, QAbstractButton | QComboBox | QListWidget)
        self._play_button.setShortcut("" if uses_space else "Space")

    def _update_playback_controls(self) -> None:
        self._play_button.setIcon(get_icon("stop" if self.player.clip else "play"))
        self._update_time_label()

    def _follow_playback(self, time: float) -> None:
        if not self.player.clip or self.player.clip.audio is not self.audio:
            return
        start, stop = self.waveform.visible_interval
        if self.waveform.cursor_time <= stop < time:
            self.waveform.view_box.translateBy(x=stop - start)
        for plot in self._plots:
            plot.set_cursor_time(time)
        self._update_time_label()

    def _update_time_label(self) -> None:
        if not self.recording:
            text = ""
        elif self.selection and not self.player.clip:
            text = " to ".join(format_time(time, 2) for time in self.selection)
        else:
            text = f"{format_time(self.waveform.cursor_time)} of {format_time(self.recording.audio_info.duration)}"
        self._time_label.setText(text)
