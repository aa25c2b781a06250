"""Editing the records of recordings. Each edit returns the previous records, which `restore_recordings` takes."""

import copy
from collections.abc import Iterable, Mapping, Sequence

from forensic_core.audio.info import AudioInfo, DecodeMode
from forensic_core.case.case import Case
from forensic_core.case.database import get_timestamp
from forensic_core.case.recording import (
    Exclusion,
    Recording,
    complement_intervals,
    get_spelling_key,
    normalize_label,
    parse_role,
)
from forensic_core.case.schema import encode_record
from forensic_core.errors import EarmarkError
from forensic_core.progress import Progress, no_progress
from forensic_core.text.formatting import pluralize
lazy from forensic_core.audio.scan import scan_audio

_MAX_PADDING_SECONDS = 0.2  # a format 1 duration can include the encoder's padding
_RESERVED_COLUMNS = ("", "path", "role")


class LabelNormalizer:
    """Maps labels that differ only in case or whitespace to one spelling, so that they are one source."""

    def __init__(self, recordings: Iterable[Recording]) -> None:
        labels = dict.fromkeys(item for recording in recordings for item in recording.labels.items())
        self._spellings = {(column, get_spelling_key(value)): value for column, value in labels}
        self.notes: dict[str, None] = {}  # an ordered set

    def normalize_labels(self, labels: Mapping[str, str]) -> dict[str, str]:
        """Return the non-empty `labels`, each in the first spelling seen."""
        normalized = {}
        for column, value in labels.items():
            normalized[normalize_label(column).lower()] = normalize_label(value)
        for column, value in normalized.items():
            if column in _RESERVED_COLUMNS:
                raise EarmarkError(f"A label column cannot be called {column!r}. Choose another name.")
            spelling = normalized[column] = self._spellings.setdefault((column, get_spelling_key(value)), value)
            if spelling != value:
                note = f'The {column} "{value}" is taken as "{spelling}": they differ only in case or spacing.'
                self.notes[note] = None
        return {column: value for column, value in normalized.items() if value}


def set_role(case: Case, ids: Sequence[int], role: str) -> list[Recording]:
    """Set the role of the recordings with `ids`."""
    changed = [copy.replace(case.get_recording(recording_id), role=parse_role(role)) for recording_id in ids]
    return _save_changes(case, changed, f"Set the role {role} on")


def set_labels(case: Case, labels: Mapping[int, Mapping[str, str]]) -> list[Recording]:
    """Set labels by recording id. An empty value clears its column, and other columns are retained."""
    normalizer = LabelNormalizer(recording for recording in case.recordings if recording.id not in labels)
    changed = [
        copy.replace(recording, labels=normalizer.normalize_labels({**recording.labels, **labels[recording.id]}))
        for recording in map(case.get_recording, labels)
    ]
    return _save_changes(case, changed, "Changed the labels of")


def set_channel(case: Case, recording_id: int, channel: int) -> list[Recording]:
    """Select a recording's zero-based `channel`."""
    recording = case.get_recording(recording_id)
    channel_count = len(recording.audio_info.channels)
    if not 0 <= channel < channel_count:
        raise EarmarkError(f"{recording.path} has {pluralize(channel_count, 'channel')}, and no channel {channel + 1}.")
    return _save_changes(case, [copy.replace(recording, channel=channel)], f"Chose channel {channel + 1} of")


def set_exclusions(case: Case, recording_id: int, exclusions: Sequence[Exclusion]) -> list[Recording]:
    """Replace a recording's excluded intervals."""
    recording = case.get_recording(recording_id)
    for exclusion in exclusions:
        _check_interval(recording, exclusion.start, exclusion.stop)
        if not exclusion.reason.strip():
            raise EarmarkError("Give a reason for excluding the interval. The report prints it.")
    duration = recording.audio_info.duration
    clipped = tuple(copy.replace(exclusion, stop=min(exclusion.stop, duration)) for exclusion in exclusions)
    return _save_changes(case, [copy.replace(recording, exclusions=clipped)], "Changed the excluded intervals of")


def set_hidden_audio(case: Case, recording_id: int, include: bool, progress: Progress = no_progress) -> list[Recording]:
    """Scan a recording again, with or without the audio that its container hides from players."""
    recording = case.get_recording(recording_id)
    mode = DecodeMode.INCLUDE_HIDDEN if include else DecodeMode.STANDARD
    if recording.audio_info.decode_mode == mode:
        return []
    case.require_writable()
    case.recording_store.require_intact(recording)
    scan = scan_audio(case.get_original_path(recording), progress, mode=mode)
    if (
        abs(scan.info.duration - recording.audio_info.duration) <= _MAX_PADDING_SECONDS
        and not scan.info.hidden_duration
    ):
        return []
    verb = "Included" if include else "Excluded"
    return _save_changes(case, [replace_audio_info(recording, scan.info)], f"{verb} the hidden audio of")


def replace_audio_info(recording: Recording, info: AudioInfo) -> Recording:
    """Return `recording` with the `info` of another decode mode. Refuse if that would shift its exclusions."""
    if recording.exclusions and info.duration != recording.audio_info.duration:
        raise EarmarkError(
            f"Hidden audio shifts the times in {recording.name}, so its excluded intervals would cover other audio."
            " Remove them first."
        )
    return copy.replace(recording, audio_info=info)


def add_regions(
    case: Case,
    recording_id: int,
    regions: Mapping[str, Sequence[tuple[float, float]]],
    *,
    labels: Mapping[str, Mapping[str, str]] = frozendict(),
    role: str | None = None,
) -> list[Recording]:
    """List each named region of a recording, given as (start, stop) intervals, as a recording, and return these.

    A region has the recording's role, labels and exclusions, unless `role` or `labels[name]` override them. It
    replaces an earlier region of the same name. The recording itself is not changed.
    """
    source = case.get_recording(recording_id)
    normalizer = LabelNormalizer(case.recordings)
    existing_ids = {
        recording.region: recording.id
        for recording in case.recordings
        if (recording.path, recording.sha256, recording.channel) == (source.path, source.sha256, source.channel)
    }
    next_id = case.get_next_id()
    recordings = []
    for name, intervals in regions.items():
        for start, stop in intervals:
            _check_interval(source, start, stop)
        gaps = complement_intervals(intervals, source.audio_info.duration)
        outside = [Exclusion(float(start), float(stop), f"outside the region {name}") for start, stop in gaps]
        recording = copy.replace(
            source,
            id=existing_ids.get(name, next_id),
            added=get_timestamp(),
            role=parse_role(role or source.role),
            labels=normalizer.normalize_labels({**source.labels, **labels.get(name, {})}),
            exclusions=(*source.exclusions, *outside),
            region=name,
        )
        if not name.strip() or not recording.intervals:
            raise EarmarkError(f"The region {name!r} of {source.name} needs a name and audio that is not excluded.")
        next_id += name not in existing_ids
        recordings.append(recording)
    if recordings:
        text = f"Added {pluralize(len(recordings), 'region')} of {source.name}"
        case.put_recordings(recordings, "add", text, {"to": encode_record(list(map(get_logged_state, recordings)))})
    return recordings


def remove_recordings(case: Case, ids: Sequence[int]) -> list[Recording]:
    """Unlist the recordings with `ids`. The case keeps their files."""
    previous = [case.get_recording(recording_id) for recording_id in ids]
    case.remove_recordings(previous, f"Removed {pluralize(len(previous), 'recording')}")
    return previous


def restore_recordings(case: Case, recordings: Sequence[Recording]) -> list[Recording]:
    """Store earlier records again, which is logged like any other change."""
    return _save_changes(case, recordings, "Restored")


def get_logged_state(recording: Recording) -> list[object]:
    """Return the editable fields of `recording`, as the log records them."""
    return [recording.path, recording.role, recording.labels, recording.channel + 1, recording.exclusions]


def describe_changes(previous: Recording, current: Recording) -> str:
    """Return a phrase such as 'role reference to background; device "A" to none'."""

    def get_fields(recording: Recording) -> dict[str, object]:
        labels = {column: f'"{value}"' for column, value in recording.labels.items()}
        duration = f"{recording.audio_info.duration:.2f} s"
        return labels | {"role": recording.role, "channel": recording.channel + 1, "duration": duration}

    before = get_fields(previous)
    after = get_fields(current)
    names = [name for name in before | after if before.get(name) != after.get(name)]
    return "; ".join(f"{name} {before.get(name, 'none')} to {after.get(name, 'none')}" for name in names)


def _check_interval(recording: Recording, start: float, stop: float) -> None:
    duration = recording.audio_info.duration
    if not (0 <= start < stop and start < duration):
        raise EarmarkError(
            f"An interval must start within the {duration:.2f} s of {recording.path} and stop after its start, got"
            f" {start:g} to {stop:g} s."
        )


def _save_changes(case: Case, recordings: Sequence[Recording], verb: str) -> list[Recording]:
    changed = [recording for recording in recordings if recording != case.recordings_by_id.get(recording.id)]
    previous = [case.get_recording(recording.id) for recording in changed if recording.id in case.recordings_by_id]
    if changed:
        subject = changed[0].name if len(changed) == 1 else pluralize(len(changed), "recording")
        data = {"to": encode_record(list(map(get_logged_state, changed)))}
        case.put_recordings(changed, "edit", f"{verb} {subject}", data)
    return previous
