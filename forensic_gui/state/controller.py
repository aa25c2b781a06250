"""The controller of an open case: pages observe its snapshot and make every change through it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from forensic_core.case.case import Case
from forensic_core.case.digests import is_model_current
from forensic_core.case.recording import Recording
from forensic_core.models.recipe import Recipe
from forensic_core.progress import Progress
from forensic_core.workflow.identify import identify
from forensic_core.workflow.train import train
from forensic_gui.state.audio_cache import AudioCache
from forensic_gui.state.commands import Command
from forensic_gui.state.jobs import Job, JobQueue
from forensic_gui.state.snapshot import Snapshot, SnapshotReader


class CaseController(QObject):
    """Pages read `snapshot`; only a job's work may access `case`.

    Every change is a job, so a change that is requested during training runs after it.
    """

    changed = Signal()
    selection_changed = Signal()
    message_posted = Signal(str)  # text for the status bar
    page_requested = Signal(str)
    command_requested = Signal(Command)
    listing_requested = Signal()  # list the selected recordings in the table
    tuning_requested = Signal(str, object)  # (target, recipe)
    _snapshot_read = Signal(object)

    def __init__(self, reader: SnapshotReader, snapshot: Snapshot, jobs: JobQueue) -> None:
        super().__init__()
        self.case: Case = reader.case
        self.snapshot = snapshot
        self.jobs = jobs
        self.audio_cache = AudioCache(self.case)
        self.selection = tuple(recording.id for recording in snapshot.get_questioned()[:1])
        self._reader = reader
        self._job_queues: list[JobQueue] = []
        self._closed = False
        self._snapshot_read.connect(self._set_snapshot, Qt.ConnectionType.QueuedConnection)

    def close(self) -> None:
        """Cancel all jobs, finish pending writes, and close the case."""
        self._closed = True
        self.jobs.cancel_all()
        for queue in self._job_queues:
            queue.close()
        self.jobs.drain_queue()
        self.case.close()

    def create_job_queue(self) -> JobQueue:
        """Return a new queue for read-only work, such as drawing a waveform, that need not wait for training."""
        self._job_queues.append(JobQueue(self))
        return self._job_queues[-1]

    def select_recordings(self, ids: Iterable[int]) -> None:
        """Select the recordings with `ids` on every page."""
        selection = tuple(
            recording_id for recording_id in dict.fromkeys(ids) if recording_id in self.snapshot.recordings
        )
        if selection != self.selection:
            self.selection = selection
            self.selection_changed.emit()

    def get_selected_recordings(self) -> list[Recording]:
        """Return the selected recordings."""
        return [self.snapshot.recordings[recording_id] for recording_id in self.selection]

    def submit_job(self, job: Job) -> None:
        """Submit a job that may change the case. However it ends, `snapshot` is current before its callbacks run."""

        def work(progress: Progress) -> Any:
            try:
                return job.work(progress)
            finally:
                self._snapshot_read.emit(self._reader.read_snapshot())

        self.jobs.submit(replace(job, work=work))

    def submit_write(self, change: Callable[[Case], object], on_success: Callable[[Any], object] | None = None) -> None:
        """Submit a short change that is never cancelled."""
        self.submit_job(Job("Saving", lambda _: change(self.case), on_success, essential=True))

    def make_undoable(self, title: str, work: Callable[[Progress], Any]) -> Callable[[Progress], Any]:
        """Wrap `work` so that its changes to the recordings form one undo step."""

        def run_step(progress: Progress) -> Any:
            with self._reader.history.record_step(title):
                return work(progress)

        return run_step

    def submit_edit(self, title: str, change: Callable[[Case], object]) -> None:
        """Submit a change to the recordings as one undo step, shown as "Undo `title`"."""
        self.submit_job(Job("Saving", self.make_undoable(title, lambda _: change(self.case)), essential=True))

    def undo(self) -> None:
        """Revert the last change to the recordings."""
        self.submit_write(lambda _: self._reader.history.undo())

    def redo(self) -> None:
        """Reapply the last reverted change."""
        self.submit_write(lambda _: self._reader.history.redo())

    def set_details(self, **changes: Any) -> None:
        """Change the given fields of the case's details."""
        self.submit_write(lambda case: case.set_details(replace(case.details, **changes)))

    def set_active_model(self, name: str) -> None:
        """Make `name` the active model on every page."""
        self.submit_job(Job("Loading the model", lambda _: setattr(self._reader, "model_name", name), key="choose"))

    def train_model(
        self,
        target: str,
        recipe: Recipe,
        name: str = "",
        accept: Mapping[str, str] | None = None,
        candidates: Sequence[str] = (),
    ) -> None:
        """Train a model, make it the active one, and identify the questioned recordings with it."""

        def work(progress: Progress) -> str:
            model_name = name or self.case.models.get_unused_name(f"{target}-{recipe.name}")
            train(self.case, target, recipe, model_name, progress, accept=accept, candidates=candidates)
            self._reader.model_name = model_name
            return f"Trained {model_name}."

        def on_success(message: str) -> None:
            self.message_posted.emit(message)
            self.identify_recordings()

        self.submit_job(Job("Training", work, on_success, key="train"))

    def retrain_model(self) -> None:
        """Train a new model with the active model's target, recipe and choice of candidates."""
        if (model := self.snapshot.model) and not self.jobs.has_job("train"):
            card = model.card
            # If only some candidates were enrolled, the model's recordings list the other references as background.
            has_all = is_model_current(card, model.recordings.values())
            self.train_model(card.target, card.recipe, candidates=() if has_all else card.candidates)

    def identify_recordings(self) -> None:
        """Prepare the conditions that the active model lacks, then compute its missing findings."""
        if self.snapshot.model and self.snapshot.get_questioned():
            self.submit_job(Job("Identifying", partial(identify, self.case, self.snapshot.model_name), key="identify"))

    def _set_snapshot(self, snapshot: Snapshot) -> None:
        if not self._closed:
            previous_selection = self.selection
            self.snapshot = snapshot
            self.selection = tuple(
                recording_id for recording_id in previous_selection if recording_id in snapshot.recordings
            )
            self.changed.emit()
            if self.selection != previous_selection:
                self.selection_changed.emit()
