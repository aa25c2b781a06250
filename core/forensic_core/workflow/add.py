"""Importing recordings into a case."""

import copy
import time
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, chain
from pathlib import Path

from forensic_core.audio.info import AudioInfo, DecodeMode
from forensic_core.case.case import Case
from forensic_core.case.database import get_timestamp
from forensic_core.case.recording import Recording, Role
from forensic_core.concurrency import parallel_map
from forensic_core.errors import EarmarkError
from forensic_core.pipeline.ingestion import IngestedFile, Ingester, translate_read_errors
from forensic_core.progress import Progress, no_progress
from forensic_core.text.formatting import pluralize
from forensic_core.workflow.edit import LabelNormalizer, describe_changes, get_logged_state
from forensic_core.workflow.import_plan import ImportPlan, plan_import
from forensic_core.workflow.requests import ImportRequest
lazy from forensic_core.audio.scan import scan_audio

MAX_RECORDING_COUNT = 100_000
_COMMIT_INTERVAL_SECONDS = 1.0
_MAX_NOTE_REPEAT_COUNT = 10  # a note about more files is given once
_MAX_JOB_SIZE = 4 << 20  # bytes
_MAX_JOB_FILE_COUNT = 16
_MIN_JOB_COUNT = 32
_MAX_BYTES_PER_SECOND = 50e6  # that one core imports; compressed files take longer

type _FileRequests = Sequence[ImportRequest]  # those that name one file


@dataclass
class ImportResult:
    """The outcome of an import. Each message names its file."""

    added: list[Recording] = field(default_factory=list)
    updated: list[Recording] = field(default_factory=list)
    removed: list[Recording] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def inspect_file(file: Path, *, include_hidden: bool = False) -> AudioInfo:
    """Decode and measure `file`. An `EarmarkError` gives the cause of a refusal."""
    with translate_read_errors(file):
        if not file.is_file():
            raise FileNotFoundError
        return scan_audio(file, mode=DecodeMode.INCLUDE_HIDDEN if include_hidden else DecodeMode.STANDARD).info


def require_capacity(case: Case, new_count: int) -> None:
    """Raise `EarmarkError` if `new_count` more recordings would exceed `MAX_RECORDING_COUNT`."""
    if len(case.recordings) + new_count > MAX_RECORDING_COUNT:
        raise EarmarkError(f"A case holds at most {MAX_RECORDING_COUNT:,} recordings. Divide them between cases.")


def add(case: Case, requests: Sequence[ImportRequest], progress: Progress = no_progress) -> ImportResult:
    """Copy, scan and list the requested files, or update their records if the case has them.

    A refused file does not stop the others. The files that were finished before a failure or a cancellation are kept.
    """
    case.require_writable()
    listed_paths = {recording.path for recording in case.recordings}
    require_capacity(case, sum(request.path not in listed_paths for request in requests))
    requests_by_file: dict[tuple[Path, str], list[ImportRequest]] = defaultdict(list)
    for request in requests:
        requests_by_file[request.file, request.path].append(request)
    groups = list(requests_by_file.values())
    sizes = [_get_file_size(group[0].file) for group in groups]
    jobs = _divide_into_jobs(groups, sizes)
    done_counts = [0, *accumulate(map(len, jobs))]

    def report_progress(stage: str, done: int, _: int) -> None:
        progress(stage, done_counts[done], len(groups))

    with Ingester(case) as ingester, closing(_Importer(case, ingester)) as importer:
        ingest = partial(_ingest_files, ingester)
        seconds = sum(sizes) / _MAX_BYTES_PER_SECOND
        results = parallel_map(ingest, jobs, "Adding recordings", report_progress, expected_seconds=seconds)
        with closing(results):
            for file, group in zip(chain.from_iterable(results), groups, strict=True):
                importer.import_file(group, file)
    return importer.build_result()


def _get_file_size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError, ValueError:  # the file is refused later
        return 0


def _divide_into_jobs(groups: Sequence[_FileRequests], sizes: Sequence[int]) -> list[list[_FileRequests]]:
    """Put small files together, since passing a job to a worker costs about as much as scanning a short clip."""
    max_count = min(_MAX_JOB_FILE_COUNT, 1 + len(groups) // _MIN_JOB_COUNT)
    jobs: list[list[_FileRequests]] = []
    job_size = _MAX_JOB_SIZE
    for group, size in zip(groups, sizes, strict=True):
        if job_size >= _MAX_JOB_SIZE or len(jobs[-1]) == max_count:
            jobs.append([])
            job_size = 0
        jobs[-1].append(group)
        job_size += size
    return jobs


def _ingest_files(ingester: Ingester, groups: Sequence[_FileRequests]) -> list[IngestedFile | EarmarkError]:
    return [_ingest_file(ingester, requests) for requests in groups]


def _ingest_file(ingester: Ingester, requests: Sequence[ImportRequest]) -> IngestedFile | EarmarkError:
    mode = DecodeMode.INCLUDE_HIDDEN if any(request.include_hidden for request in requests) else DecodeMode.STANDARD
    try:
        return ingester.ingest_file(
            requests[0].file,
            mode,
            is_background=all(request.role == Role.BACKGROUND for request in requests),
            compute_md5=any(request.md5 for request in requests),
        )
    except EarmarkError as error:
        return error


def _check_hashes(request: ImportRequest, file: IngestedFile) -> None:
    for name, expected, actual in (("sha256", request.sha256, file.blob.sha256), ("md5", request.md5, file.md5)):
        if expected and expected.lower() != actual:
            raise EarmarkError(f"Its {name} is {actual}, not {expected} as given. Check that it is the right file.")


class _Importer:
    """Turns ingested files into records and notes, and commits them in batches."""

    def __init__(self, case: Case, ingester: Ingester) -> None:
        self._case = case
        self._ingester = ingester
        self._result = ImportResult()
        self._next_id = case.get_next_id()
        self._normalizer = LabelNormalizer(case.recordings)
        self._records_by_file: dict[tuple[str, str], dict[int, Recording]] = defaultdict(dict)
        for recording in case.recordings:
            if not recording.region:
                self._get_records(recording)[recording.id] = recording
        self._hashes_by_path = {recording.path: recording.sha256 for recording in case.recordings}
        self._first_by_samples = {recording.quality.sha256: recording for recording in reversed(case.recordings)}
        self._titles_by_note: dict[str, list[str]] = defaultdict(list)
        self._inferred_role_count = 0
        self._unchanged_count = 0
        self._pending_files: list[IngestedFile] = []
        self._pending_records: dict[int, Recording] = {}
        self._pending_removals: list[Recording] = []
        self._commit_time = time.monotonic()
        self._sync_thread = ThreadPoolExecutor(1)
        self._syncing: tuple[Future[None], dict[int, Recording], list[Recording]] | None = None

    def import_file(self, requests: Sequence[ImportRequest], file: IngestedFile | EarmarkError) -> None:
        """Apply the `requests` that name `file`."""
        if isinstance(file, EarmarkError):
            self._result.refused += [f"{request.title}: {file}" for request in requests]
            return
        valid_requests = []
        for request in requests:
            try:
                _check_hashes(request, file)
                valid_requests.append(copy.replace(request, labels=self._normalizer.normalize_labels(request.labels)))
            except EarmarkError as error:
                self._result.refused.append(f"{request.title}: {error}")
        template = Recording(
            id=0,
            path=requests[0].path,
            sha256=file.blob.sha256,
            size=file.blob.size,
            added=get_timestamp(),
            audio_info=file.info,
            role=Role.QUESTIONED,
        )
        records = self._get_records(template)
        plan = plan_import(valid_requests, template, list(records.values()))
        if plan.added or records:  # storing the file again repairs a damaged copy
            self._pending_files.append(file)
        self._apply_plan(plan, records)
        if time.monotonic() - self._commit_time > _COMMIT_INTERVAL_SECONDS:
            self._commit_batch()

    def close(self) -> None:
        """Commit the remaining files."""
        with self._sync_thread:
            self._commit_batch()
            self._store_records()

    def _commit_batch(self) -> None:
        """Finish the previous batch and start to sync this one, so that scanning does not wait for the disk."""
        self._store_records()
        synced = self._sync_thread.submit(self._ingester.commit_files, self._pending_files)
        self._syncing = synced, self._pending_records, self._pending_removals
        self._pending_files = []
        self._pending_records = {}
        self._pending_removals = []
        self._commit_time = time.monotonic()

    def _store_records(self) -> None:
        """Wait until the files of the previous batch are durable, then store and log their records."""
        if not self._syncing:
            return
        synced, records, removed = self._syncing
        synced.result()  # after a failure it raises again, so no later batch is stored
        self._syncing = None
        added = [record for record in records.values() if record.id not in self._case.recordings_by_id]
        updated = [record for record in records.values() if record.id in self._case.recordings_by_id]
        if updated or removed:
            previous = [self._case.recordings_by_id.get(record.id, record) for record in (*updated, *removed)]
            data = {"from": list(map(get_logged_state, previous)), "to": list(map(get_logged_state, updated))}
            text = f"Corrected {pluralize(len(previous), 'recording')} that were added again"
            self._case.put_recordings(updated, "edit", text, data, removed=removed)
        if added:
            entries = [[record.path, record.sha256, record.role, record.labels] for record in added]
            self._case.put_recordings(added, "add", f"Added {pluralize(len(added), 'recording')}", {"files": entries})

    def build_result(self) -> ImportResult:
        """Collect the notes, and log the refusals."""
        result = self._result
        for note, titles in self._titles_by_note.items():
            if len(titles) > _MAX_NOTE_REPEAT_COUNT:
                result.notes.append(f"Each of {len(titles):,} files, from {titles[0]} on: {note}")
            else:
                result.notes += [f"{title}: {note}" for title in titles]
        result.notes += self._normalizer.notes
        if self._unchanged_count:
            result.notes.append(f"Already in the case, and unchanged: {pluralize(self._unchanged_count, 'recording')}.")
        if self._inferred_role_count:
            result.notes.append(
                f"No role was given for {pluralize(self._inferred_role_count, 'recording')}. Those with a device,"
                " session or speaker are references, and the rest are questioned."
            )
        if result.refused:
            text = f"Refused {pluralize(len(result.refused), 'file')}"
            self._case.log_action("refuse", text, {"why": result.refused})
        return result

    def _get_records(self, recording: Recording) -> dict[int, Recording]:
        """Return the records, by id, that have the path and content of `recording`."""
        path = unicodedata.normalize("NFC", recording.path).replace("\\", "/").removeprefix("./")
        return self._records_by_file[path, recording.sha256]

    def _apply_plan(self, plan: ImportPlan, records: dict[int, Recording]) -> None:
        self._result.refused += [f"{request.title}: {error}" for request, error in plan.refused]
        self._unchanged_count += plan.unchanged_count
        for request, recording in plan.removed:
            self._add_note(request, f"Its record for channel {recording.channel + 1} ({recording.role}) was removed.")
            self._pending_records.pop(recording.id, None)
            self._pending_removals.append(records.pop(recording.id))
            self._result.removed.append(recording)
        for request, recording in plan.updated:
            self._add_note(request, f"Its record was updated: {describe_changes(records[recording.id], recording)}.")
            records[recording.id] = self._pending_records[recording.id] = recording
            self._result.updated.append(recording)
        for request, recording in plan.added:
            recording = copy.replace(recording, id=self._next_id)
            self._next_id += 1
            self._inferred_role_count += not request.role
            for warning in recording.warnings:
                self._add_note(request, warning)
            if self._hashes_by_path.setdefault(recording.path, recording.sha256) != recording.sha256:
                self._add_note(
                    request, "The case also lists a different file with this path. Remove it if it is wrong."
                )
            first = self._first_by_samples.setdefault(recording.quality.sha256, recording)
            if first is not recording:
                self._add_note(request, f"It is a duplicate: the same audio as {first.name} ({first.role}).")
            records[recording.id] = self._pending_records[recording.id] = recording
            self._result.added.append(recording)

    def _add_note(self, request: ImportRequest, note: str) -> None:
        self._titles_by_note[note].append(request.title)
