"""The codes that results are stored with. `forensic_core.text` turns them into English.

This module imports no NumPy, so that listing models and findings is fast.
"""

from enum import StrEnum

from msgspec import Struct

MIN_SUPPORT_RATIO = 10
"""The smallest likelihood ratio that supports a candidate. Its reciprocal is the largest that counts against one."""
MAX_FALSE_ALARM_RATE = 0.02
"""The fraction of unknown-source trials for which the decision threshold lets a candidate be supported."""
MIN_GROUP_COUNT = 5
"""The fewest independent groups of same-source trials that a calibration is fitted on."""


class Question(StrEnum):
    """The different-source proposition."""

    OPEN = "open"  # any other source: a rival candidate or an unknown source, with equal weight
    CLOSED = "closed"  # a rival candidate


class Status(StrEnum):
    """The outcome of a finding."""

    SUPPORTED = "supported"
    INCONCLUSIVE = "inconclusive"
    UNKNOWN_SOURCE = "unknown_source"
    NOT_EVALUATED = "not_evaluated"


class ReasonCode(StrEnum):
    """Why no candidate is supported."""

    # Status.UNKNOWN_SOURCE
    AGAINST_ALL = "against-all"
    # Status.INCONCLUSIVE
    LOW_RATIO = "low-ratio"
    LOW_BOUND = "low-bound"
    FALSE_ALARM_LIMIT = "false-alarm-limit"
    CLOSE_RIVAL = "close-rival"  # names: the runner-up
    # Status.NOT_EVALUATED, because of the recording
    TOO_SHORT = "too-short"
    NO_SPEECH = "no-speech"
    CLIPPED = "clipped"
    DUPLICATE = "duplicate"  # names: the known recording
    OUTLIER = "outlier"
    POPULATION_MISMATCH = "population-mismatch"
    SOURCE_CHANGE = "source-change"  # values: the change times in seconds
    REFERENCES_COMPRESSED = "references-compressed"
    CODEC_UNAVAILABLE = "codec-unavailable"  # names: the codec family
    PRIOR_COMPRESSION = "prior-compression"
    CONDITION_UNAVAILABLE = "condition-unavailable"
    # Status.NOT_EVALUATED, because of the model
    NO_CALIBRATION = "no-calibration"
    DESIGN = "design"  # names: the keys of the blocking design warnings
    AT_CHANCE = "at-chance"
    NO_RIVAL = "no-rival"  # the closed question, with one candidate
    FORMAT_1_MODEL = "format-1-model"
    # Any status: a reason that format 1 stored as English, in `names`
    FORMAT_1_TEXT = "format-1-text"


class NoteCode(StrEnum):
    """A fact that qualifies a finding."""

    CONDITION_MATCHED = "condition-matched"
    LIGHT_COMPRESSION = "light-compression"
    CODEC_NOT_SIMULATED = "codec-not-simulated"  # names: the codec family
    SEGMENTS_OMITTED = "segments-omitted"  # values: the omitted count and the total count
    CAPPED_BY_SOURCES = "capped-by-sources"  # values: the source count
    CAPPED_BY_VALIDATION = "capped-by-validation"  # values: the group count
    CHANNEL = "channel"  # values: the channel number from 1 and the channel count
    UNVERIFIED_MODEL = "unverified-model"
    SUPERVECTOR_FALLBACK = "supervector-fallback"
    FORMAT_1_TEXT = "format-1-text"  # names: the English text


class RequirementCode(StrEnum):
    """What the examiner can add to get a ratio, or a stronger one."""

    SAME_SOURCE_TRIALS = "same-source-trials"  # values: the number of missing groups
    UNKNOWN_SOURCES = "unknown-sources"  # values: the number of missing sources
    DESIGN = "design"  # names: the key of a design warning, whose remedy applies
    SEGMENTATION = "segmentation"
    MATCHING_FORMAT = "matching-format"
    MATCHING_POPULATION = "matching-population"
    RETRAINING = "retraining"


class Message[Code](Struct, frozen=True, omit_defaults=True):
    """A code with the names and numbers that its text needs."""

    code: Code
    names: tuple[str, ...] = ()
    values: tuple[float, ...] = ()


class WarningCode(StrEnum):
    """A weakness of the training set. The values are the keys that `earmark train --accept` takes."""

    CONFOUNDED = "confounded"  # the key is "confounded-COLUMN"
    NO_ROOMS = "no-rooms"
    ONE_SESSION = "one-session"
    NO_SESSIONS = "no-sessions"
    ONE_PARENT = "one-parent"
    SHARED_AUDIO = "shared-audio"
    NO_HARD_TRIALS = "no-hard-trials"
    FEW_GROUPS = "few-groups"  # values: the group count and the required count
    FEW_SOURCES = "few-sources"  # values: the source count and the required count
    DRIFT = "drift"
    SELECTION = "selection"
    LITTLE_AUDIO = "little-audio"  # values: the recommended duration
    BANDWIDTH = "bandwidth"  # values: the band's limits in Hz
    NARROW = "narrow"  # values: the band's limits in Hz
    UNUSED = "unused"
    BACKGROUND_IS_CANDIDATE = "background-is-candidate"
    UNLABELED = "unlabelled"
    SILENT = "silent"
    THINNED = "thinned"  # values: the used and the total segment count
    QUESTIONED_IS_REFERENCE = "questioned-is-reference"
    UNCOVERED = "uncovered"
    PREPARED = "prepared"
    FORMAT_1_TEXT = "format-1-text"  # column: the key; names: the English text and remedy


class DesignWarning(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One weakness that the design check found."""

    code: WarningCode
    names: tuple[str, ...] = ()  # the candidates or recordings concerned
    values: tuple[float, ...] = ()
    column: str = ""  # the confounded label column
    withheld: tuple[str, ...] = ()  # the candidates that get no ratio because of it
    accepted: str = ""  # the examiner's reason for giving ratios regardless
    inflates_accuracy: bool = False

    @property
    def key(self) -> str:
        """The name by which the examiner accepts it."""
        if self.code == WarningCode.FORMAT_1_TEXT:
            return self.column
        return f"{self.code}-{self.column}" if self.column else self.code.value

    @property
    def is_blocking(self) -> bool:
        """Whether it withholds any ratio."""
        return bool(self.withheld) and not self.accepted


class Rate(Struct, frozen=True, kw_only=True):
    """A fraction of trials, with a 95% interval that counts independent groups."""

    fraction: float
    lower: float
    upper: float
    trial_count: int
    group_count: int

    def __str__(self) -> str:
        return f"{self.fraction:.1%} (95% interval {self.lower:.1%} to {self.upper:.1%})"


class Accuracy(Rate, frozen=True, kw_only=True):
    """Balanced accuracy: the mean, over the tested candidates, of how often the true one ranked first."""

    split_by: tuple[str, ...]  # label columns, ("parent",), ("time",), or ("test",) for the test recordings
    is_balanced: bool = True  # False in format 1, where it is the fraction of all segments
