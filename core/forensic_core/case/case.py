"""A case: one directory with the recordings, labels, models, results and log. Every change is saved immediately."""

import copy
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Self
lazy import tempfile

from msgspec import structs
lazy import filelock

from forensic_core.case.analysis_store import AnalysisStore
from forensic_core.case.blob_store import (
    BlobStore,
    create_directory,
    delete_partial_files,
    get_temporary_path,
    sync_directory,
)
from forensic_core.case.database import CaseDatabase, IntegrityError, ItemKey
from forensic_core.case.details import CaseDetails, Picture
from forensic_core.case.recording import Recording, list_label_columns
from forensic_core.case.recording_store import RecordingStore
from forensic_core.case.schema import encode_record, to_builtins
from forensic_core.errors import CaseInUseError, EarmarkError
from forensic_core.progress import Progress, no_progress
lazy from forensic_core.arrays import Array
lazy from forensic_core.case.feature_store import FeatureStore
lazy from forensic_core.case.model_store import ModelStore

DATABASE_NAME = "case.sqlite"
LOCK_NAME = ".lock"
STORE_DIRECTORY_NAMES = ("recordings", "models", "pictures", "cache")

_IMAGE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff")


class Case:
    """Use `create` or `open`, then `close`.

    `recordings` and `details` are immutable snapshots, safe to read on any thread. If their records differ from the
    log, reading them raises `IntegrityError`; the case still opens, so that it can be verified.
    """

    def __init__(self, directory: Path, *, write: bool) -> None:
        self.directory = directory.resolve()
        self.recording_store = RecordingStore(self.directory / "recordings")
        self.picture_store = BlobStore(self.directory / "pictures")
        with ExitStack() as resources:
            # A reader also asks for "rw", to roll back a killed writer's journal. SQLite falls back to read-only.
            self.database = resources.enter_context(closing(CaseDatabase(self.directory / DATABASE_NAME, "rw")))
            self.writable = write and self.database.is_writable()
            if self.writable:
                resources.enter_context(_acquire_lock(self.directory))
                for name in STORE_DIRECTORY_NAMES:
                    delete_partial_files(self.directory / name)  # of a writer that was killed
            self.analyses = AnalysisStore(self.database, self.commit if self.writable else None)
            with suppress(IntegrityError):
                _ = self.details, self.recordings
            self._resources = resources.pop_all()

    @classmethod
    def create(cls, directory: Path, details: CaseDetails | None = None) -> Self:
        """Create a case in a new or empty `directory`."""
        if (directory / DATABASE_NAME).exists():
            raise EarmarkError(f"{directory} already holds a case. Open it, or choose another directory.")
        if directory.is_file() or any(not path.name.startswith(".") for path in directory.glob("*")):
            raise EarmarkError(f"{directory} is not an empty directory. Choose a new or empty one for the case.")
        create_directory(directory)
        temporary_path = get_temporary_path(directory)
        with closing(CaseDatabase(temporary_path, "rwc")) as database:
            body = encode_record(details or CaseDetails())
            database.commit("create", "Created the case", {("details", "case"): body}, {})
        temporary_path.replace(directory / DATABASE_NAME)
        sync_directory(directory)
        return cls(directory, write=True)

    @classmethod
    def open(cls, directory: Path, *, write: bool = True) -> Self:
        """Open a case with an exclusive write lock, or read-only if `write` is False or the media is read-only."""
        if not (directory / DATABASE_NAME).is_file():
            raise EarmarkError(f"{directory} is not an Earmark case. Check the path, or create a case there.")
        return cls(directory, write=write)

    def close(self) -> None:
        """Close the database and release the write lock."""
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def details(self) -> CaseDetails:
        """The question and the report's details."""
        if details := self.database.get_records("details", CaseDetails).get("case"):
            return details
        raise IntegrityError(f"The database of {self.directory} has no details record. Restore it from a copy.")

    @cached_property
    def recordings(self) -> tuple[Recording, ...]:
        """The listed recordings, in order of id."""
        return tuple(self.recordings_by_id.values())

    @cached_property
    def recordings_by_id(self) -> dict[int, Recording]:
        """`recordings`, by id."""
        return _index_recordings(self.database.get_records("recording", Recording).values())

    @cached_property
    def models(self) -> ModelStore:
        """The saved models and their findings."""
        return ModelStore(self.database, BlobStore(self.directory / "models"), self.commit, writable=self.writable)

    @cached_property
    def feature_store(self) -> FeatureStore:
        """The feature cache. A read-only case puts new entries in a temporary directory."""
        if self.writable:
            return FeatureStore(self.directory / "cache")
        temporary_directory = Path(self._resources.enter_context(_create_temporary_directory()))
        return FeatureStore(temporary_directory, read_only_directory=self.directory / "cache")

    @property
    def columns(self) -> list[str]:
        """The label columns: the standard ones, then the user's."""
        return list_label_columns(self.recordings)

    @contextmanager
    def use_empty_cache(self) -> Iterator[Self]:
        """Yield a view of the case with a temporary feature cache, so that results are recomputed from the audio."""
        with _create_temporary_directory() as directory:
            view = copy.copy(self)
            view.feature_store = FeatureStore(Path(directory))
            yield view

    def require_writable(self) -> None:
        """Raise `EarmarkError` if the case is read-only."""
        if not self.writable:
            raise EarmarkError("This case is open for reading only. Copy it to a writable disk to change it.")

    def commit(
        self,
        action: str,
        text: str,
        changes: Mapping[ItemKey, object] | None = None,
        data: Mapping[str, object] | None = None,
    ) -> None:
        """Log an action, and store or (given None) remove the records in `changes`."""
        self.require_writable()
        bodies = {key: None if record is None else encode_record(record) for key, record in (changes or {}).items()}
        self.database.commit(action, text, bodies, to_builtins(data or {}))

    def log_action(self, action: str, text: str, data: Mapping[str, object] | None = None) -> None:
        """Log an action that changes no record. A read-only case logs nothing."""
        if self.writable:
            self.commit(action, text, data=data)

    def set_details(self, details: CaseDetails) -> None:
        """Replace the question and the report's details."""
        previous = structs.asdict(self.details)
        if changed := {name: value for name, value in structs.asdict(details).items() if value != previous[name]}:
            text = f"Changed the case's {', '.join(changed)}"
            self.commit("details", text, {("details", "case"): details}, {"to": encode_record(changed)})
            self.details = details

    def get_recording(self, recording_id: int) -> Recording:
        """Return the listed recording with `recording_id`."""
        return self.recordings_by_id[recording_id]

    def get_recordings_by_role(self, role: str) -> list[Recording]:
        """Return the recordings with `role`, in order of id."""
        return [recording for recording in self.recordings if recording.role == role]

    def get_original_path(self, recording: Recording) -> Path:
        """Return the path of the case's read-only copy of `recording`'s file."""
        return self.recording_store.get_path(recording.sha256)

    def iter_blocks(self, recording: Recording, rate: int, progress: Progress = no_progress) -> Generator[Array]:
        """Yield the whole of `recording`'s channel, exclusions included, as float32 blocks at `rate` Hz."""
        return self.recording_store.iter_blocks(recording, rate, progress)

    def get_next_id(self) -> int:
        """Return an id greater than that of every listed or removed recording."""
        return 1 + max((*self.recordings_by_id, *map(int, self.database.get_items("removed"))), default=0)

    def put_recordings(
        self,
        recordings: Sequence[Recording],
        action: str,
        text: str,
        data: Mapping[str, object] | None = None,
        *,
        removed: Sequence[Recording] = (),
        other_changes: Mapping[ItemKey, object] = frozendict(),
    ) -> None:
        """Store new or changed `recordings` and unlist `removed`, in one transaction with `other_changes`."""
        changes = dict(other_changes)
        for recording in removed:
            changes |= {("recording", str(recording.id)): None, ("removed", str(recording.id)): recording}
        changes |= {("recording", str(recording.id)): recording for recording in recordings}
        removed_ids = {recording.id for recording in removed}
        retained = [recording for recording in self.recordings if recording.id not in removed_ids]
        self.commit(action, text, changes, data)
        self.recordings_by_id = _index_recordings((*retained, *recordings))
        self.recordings = tuple(self.recordings_by_id.values())

    def remove_recordings(self, recordings: Sequence[Recording], text: str) -> None:
        """Unlist `recordings`. The case keeps their records and files."""
        self.put_recordings([], "remove", text, {"paths": [item.path for item in recordings]}, removed=recordings)

    def get_pictures(self) -> dict[str, Picture]:
        """Return the logo and the pinned views, by key."""
        return self.database.get_records("picture", Picture)

    def add_picture(self, kind: str, content: bytes, caption: str = "", model: str = "") -> None:
        """Pin a view of `model`, or replace the logo."""
        self.require_writable()
        if not content.startswith(_IMAGE_SIGNATURES):
            raise EarmarkError("The picture must be a PNG or JPEG file.")
        picture = Picture(kind=kind, caption=caption, sha256=self.picture_store.put_blob([content]), model=model)
        self.commit("picture", f"Added a {kind}", {("picture", kind if kind == "logo" else picture.sha256): picture})

    def remove_picture(self, key: str) -> None:
        """Remove the logo or a pinned view from future reports."""
        self.commit("picture", f"Removed a {self.get_pictures()[key].kind}", {("picture", key): None})


def _index_recordings(recordings: Iterable[Recording]) -> dict[int, Recording]:
    """Return `recordings` sorted by id. A later one replaces an earlier one with the same id."""
    return dict(sorted({recording.id: recording for recording in recordings}.items()))


def _acquire_lock(directory: Path) -> AbstractContextManager[object]:
    try:
        return filelock.FileLock(directory / LOCK_NAME, blocking=False, thread_local=False).acquire()
    except filelock.Timeout:
        raise CaseInUseError(f"The case {directory} is in use by another Earmark. Close it there first.") from None


def _create_temporary_directory() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(ignore_cleanup_errors=True)  # Windows cannot delete a file that is still open
