"""A recording: one channel of one original file, or a region of it, with its role and labels."""

import unicodedata
from collections.abc import Iterable, Mapping
from enum import StrEnum, auto

from msgspec import Struct

from forensic_core.audio.info import AudioInfo, ChannelQuality
from forensic_core.errors import EarmarkError
from forensic_core.text.audio import describe_warning


class Role(StrEnum):
    """How a recording is used."""

    REFERENCE = auto()  # known origin, enrolled
    TEST = auto()  # known origin, only evaluated
    QUESTIONED = auto()  # unknown origin
    BACKGROUND = auto()  # the reference population


ROLES = tuple(Role)
TARGETS = ("device", "session", "speaker")
LABEL_COLUMNS = (*TARGETS, "room", "parent")
"""The label columns of every case. Users may add others."""

_INVISIBLE_CHARACTERS = str.maketrans("", "", "\u200b\u200e\u200f\u2060\ufeff")


class Exclusion(Struct, frozen=True):
    """An interval, in seconds, that every analysis omits."""

    start: int | float  # decoding must not turn 1 into 1.0, which would change a format 1 digest
    stop: int | float
    reason: str


class Recording(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The record of an imported file. Every change to it is logged."""

    id: int
    path: str  # as the user or the label sheet gave it
    sha256: str  # of the file; also the name of the case's copy
    size: int  # bytes
    added: str  # ISO 8601, UTC
    audio_info: AudioInfo
    role: Role
    labels: Mapping[str, str] = {}  # no empty values
    channel: int = 0  # zero-based; users see it one-based
    exclusions: tuple[Exclusion, ...] = ()
    region: str = ""  # a name, if this record was derived from another of the same file by excluding the rest

    @property
    def quality(self) -> ChannelQuality:
        """The quality measures of the selected channel."""
        return self.audio_info.channels[self.channel]

    @property
    def channels_differ(self) -> bool:
        """Whether the file's channels hold different samples."""
        channels = self.audio_info.channels
        return len(channels) > 1 and any(channel.sha256 != channels[0].sha256 for channel in channels)

    @property
    def name(self) -> str:
        """The path, followed by the channel if the channels differ, and by the region."""
        channel = f"channel {self.channel + 1}" if self.channels_differ else ""
        qualifiers = ", ".join(filter(None, [channel, self.region]))
        return f"{self.path} ({qualifiers})" if qualifiers else self.path

    @property
    def warnings(self) -> tuple[str, ...]:
        """The decoding warnings in English, and the selected channel if the channels differ."""
        warnings = tuple(map(describe_warning, self.audio_info.warnings))
        if not self.channels_differ:
            return warnings
        channel_count = len(self.audio_info.channels)
        return *warnings, f"Its {channel_count} channels differ; only channel {self.channel + 1} is used."

    @property
    def intervals(self) -> list[tuple[float, float]]:
        """The (start, stop) intervals that are not excluded, in order."""
        excluded = ((exclusion.start, exclusion.stop) for exclusion in self.exclusions)
        return complement_intervals(excluded, self.audio_info.duration)

    @property
    def duration(self) -> float:
        """The total length of `intervals`, in seconds."""
        return sum(stop - start for start, stop in self.intervals)

    @property
    def speech_duration(self) -> float:
        """The seconds of speech within `intervals`."""
        return self.audio_info.get_speech_duration(self.channel, self.intervals)

    @property
    def audio_identity(self) -> tuple[object, ...]:
        """The values that determine which samples are analyzed, for use in digests."""
        return self.sha256, self.channel, self.audio_info.decode_mode, self.intervals

    def get_label(self, column: str) -> str:
        """Return the label in `column`, or "" if there is none."""
        return self.labels.get(column, "")


def list_label_columns(recordings: Iterable[Recording]) -> list[str]:
    """Return the standard label columns, then the others that `recordings` use."""
    used_columns = {column for recording in recordings for column in recording.labels}
    return [*LABEL_COLUMNS, *sorted(used_columns.difference(LABEL_COLUMNS))]


def parse_role(name: str) -> Role:
    """Return the role called `name`."""
    if name not in Role:
        raise EarmarkError(f"{name!r} is not a role. Choose from {', '.join(Role)}.")
    return Role(name)


def complement_intervals(intervals: Iterable[tuple[float, float]], duration: float) -> list[tuple[float, float]]:
    """Return the parts of (0, `duration`) that the possibly overlapping `intervals` do not cover, in order."""
    gaps = []
    position = 0.0
    for start, stop in sorted(intervals):
        gaps.append((position, min(start, duration)))
        position = max(position, stop)
    return [(start, stop) for start, stop in (*gaps, (position, duration)) if stop > start]


def normalize_label(label: str) -> str:
    """Return `label` as it is stored: in NFC, with single spaces and no zero-width characters."""
    return " ".join(unicodedata.normalize("NFC", label.translate(_INVISIBLE_CHARACTERS)).split())


def get_spelling_key(label: str) -> str:
    """Return a key that is equal for labels that differ only in case or whitespace."""
    return "".join(unicodedata.normalize("NFKC", normalize_label(label)).casefold().split())
