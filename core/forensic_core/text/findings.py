"""Findings in words. The window, the command line and the report all build their statements from these."""

from typing import TYPE_CHECKING

from forensic_core.evaluation.codes import MIN_SUPPORT_RATIO, Message, NoteCode, ReasonCode, RequirementCode, Status
from forensic_core.text.audio import describe_condition
from forensic_core.text.design import describe_key, describe_key_remedy
from forensic_core.text.formatting import join_names, pluralize
from forensic_core.text.ratios import VerbalScale, format_ratio

if TYPE_CHECKING:
    from forensic_core.case.finding import Finding

STATUS_TITLES = {
    Status.SUPPORTED: "Supported",
    Status.INCONCLUSIVE: "Inconclusive",
    Status.UNKNOWN_SOURCE: "Unknown source",
    Status.NOT_EVALUATED: "Not evaluated",
}

# Each template may use {target} and {names}.
_REASONS = {
    ReasonCode.AGAINST_ALL: "the result is more probable if it came from a {target} that is not a candidate",
    ReasonCode.LOW_RATIO: f"support requires a ratio of at least {MIN_SUPPORT_RATIO}",
    ReasonCode.LOW_BOUND: f"the validation does not support a likelihood ratio as high as {MIN_SUPPORT_RATIO}",
    ReasonCode.FALSE_ALARM_LIMIT: "in validation, {target}s that are not candidates scored as high too often",
    ReasonCode.CLOSE_RIVAL: "{names} scores almost as high",
    ReasonCode.TOO_SHORT: "the recording is silent or too short",
    ReasonCode.NO_SPEECH: "the recording has less than 1 s of speech",
    ReasonCode.CLIPPED: "more than a fifth of the recording's speech is clipped",
    ReasonCode.DUPLICATE: "the recording shares its audio or its parent with {names}, which the model was trained on",
    ReasonCode.OUTLIER: "the recording is unlike anything that the model was validated on",
    ReasonCode.POPULATION_MISMATCH: "the population is unlike the recording, for example in language or channel",
    ReasonCode.SOURCE_CHANGE: "the {target} appears to change at about {times}, so no single ratio applies",
    ReasonCode.REFERENCES_COMPRESSED: "the references are more heavily compressed than the recording",
    ReasonCode.CODEC_UNAVAILABLE: "the recording is coded as {names}, to which the references cannot be converted",
    ReasonCode.PRIOR_COMPRESSION: "the recording shows heavy compression by an earlier codec, which is not known",
    ReasonCode.CONDITION_UNAVAILABLE: "the imported model was not trained for the recording's format",
    ReasonCode.NO_CALIBRATION: "there are too few same-source or different-source trials to calibrate a ratio",
    ReasonCode.AT_CHANCE: "in validation the model was not more accurate than chance",
    ReasonCode.NO_RIVAL: "the question is which of the candidates it is, and there is only one",
    ReasonCode.FORMAT_1_MODEL: "the model was trained by release 0.1.0, whose calibration is no longer used",
    ReasonCode.FORMAT_1_TEXT: "{names}",
}
_ADVICE = {
    RequirementCode.SEGMENTATION: "Segment the recording, then compare each source's regions on their own.",
    RequirementCode.MATCHING_FORMAT: "Ask for the original file, or record references with the same app and settings.",
    RequirementCode.MATCHING_POPULATION: "Add references and background that were recorded as this recording was.",
    RequirementCode.RETRAINING: "Train the model again, in a case that holds its references.",
}
_SAME_SOURCE_ADVICE = {
    "session": "background sessions, each with two or more recordings",
    "speaker": "recordings, from different sessions, of speakers who have two or more sessions each",
}


def get_headline(finding: Finding) -> str:
    """Return a few words such as "Not evaluated; Phone B ranks first"."""
    title = STATUS_TITLES[finding.status]
    if finding.status == Status.SUPPORTED:
        return f"Supports {finding.supported}"
    if finding.status == Status.UNKNOWN_SOURCE:
        subject = "every candidate" if len(finding.ranking) > 1 else finding.ranking[0].label
        return f"{title}: the evidence points away from {subject}"
    return f"{title}; {finding.ranking[0].label} ranks first" if len(finding.ranking) > 1 else title


def describe_finding(finding: Finding, target: str, scale: VerbalScale) -> str:
    """Return the finding as one or two sentences."""
    if finding.reason is None:
        best = finding.ranking[0]
        log10_lr = best.log10_lr or 0.0
        cap = " That ratio is capped at what the validation supports." if best.bounded else ""
        return (
            f"The analysis gives {scale.describe_strength(log10_lr)} for {target} {finding.supported}: its result is"
            f" {'' if best.bounded else 'about '}{format_ratio(log10_lr)} times as probable if the recording came from"
            f" that {target} as if it came from another.{cap}"
        )
    reason = describe_reason(finding.reason, target)
    if finding.reason.code == ReasonCode.FORMAT_1_TEXT:
        return f"No candidate is supported: {reason}."
    if finding.status == Status.UNKNOWN_SOURCE:
        subject = "every candidate" if len(finding.ranking) > 1 else f"{target} {finding.ranking[0].label}"
        return f"The evidence points away from {subject}: {reason}."
    if finding.status == Status.NOT_EVALUATED:
        return f"Not evaluated: {reason}. This neither supports nor excludes any {target}."
    best = finding.ranking[0]
    subject = f"{best.label} ranks first, with" if len(finding.ranking) > 1 else f"{best.label} has"
    return f"Inconclusive: {subject} a likelihood ratio of {format_ratio(best.log10_lr)}, and {reason}."


def describe_reason(reason: Message[ReasonCode] | None, target: str) -> str:
    """Return a clause without a full stop, or "" for None."""
    if reason is None:
        return ""
    if reason.code == ReasonCode.DESIGN:
        return join_names([describe_key(key, target) for key in reason.names])
    times = join_names([f"{time:.0f} s" for time in reason.values], 6)
    return _REASONS[reason.code].format(target=target, names=join_names(reason.names), times=times)


def describe_notes(finding: Finding, target: str) -> list[str]:
    """Return the facts that qualify `finding`, as sentences."""
    notes = [_describe_note(note, finding, target) for note in finding.notes]
    return [f"This finding was made by release {finding.release}.", *notes] if finding.release else notes


def describe_requirements(finding: Finding, target: str) -> list[str]:
    """Return what the examiner can do to get a ratio, or a stronger one."""
    return list(dict.fromkeys(_describe_requirement(requirement, target) for requirement in finding.requirements))


def _describe_note(note: Message[NoteCode], finding: Finding, target: str) -> str:
    counts = [round(value) for value in note.values]
    match note.code:
        case NoteCode.CONDITION_MATCHED:
            return f"The references were prepared to resemble its format: {describe_condition(finding.condition)}."
        case NoteCode.LIGHT_COMPRESSION:
            return "It is uncompressed, and most references are lightly compressed."
        case NoteCode.CODEC_NOT_SIMULATED:
            return f"The references were not converted to its codec, {note.names[0]}, which compresses it only lightly."
        case NoteCode.SEGMENTS_OMITTED:
            return f"Of its {counts[1]} segments, {counts[0]} had no speech or were outliers, and were left out."
        case NoteCode.CAPPED_BY_SOURCES:
            return f"The cap is set by the number of distinct {target}s examined, {counts[0]:,}."
        case NoteCode.CAPPED_BY_VALIDATION:
            return f"The cap is set by the validation on {pluralize(counts[0], 'independent group')}."
        case NoteCode.CHANNEL:
            return f"The finding covers channel {counts[0]} of {counts[1]}; the channels hold different audio."
        case NoteCode.UNVERIFIED_MODEL:
            return (
                "The model is unverified: it was imported from a file without a checksum, so damage cannot be detected."
            )
        case NoteCode.SUPERVECTOR_FALLBACK:
            return "No neural speaker model was installed, so a less accurate Gaussian supervector was used."
        case NoteCode.FORMAT_1_TEXT:
            return note.names[0]


def _describe_requirement(requirement: Message[RequirementCode], target: str) -> str:
    match requirement.code:
        case RequirementCode.DESIGN:
            return describe_key_remedy(requirement.names[0], target)
        case RequirementCode.UNKNOWN_SOURCES:
            return (
                f"Add background recordings from at least {pluralize(round(requirement.values[0]), f'more {target}')},"
                f" each labelled with its {target}, or attach a laboratory population."
            )
        case RequirementCode.SAME_SOURCE_TRIALS:
            kind = _SAME_SOURCE_ADVICE.get(
                target, f"labelled sessions of {target}s that have two or more sessions each"
            )
            return (
                f"Add at least {round(requirement.values[0])} more {kind}, as references or, for auto, as background."
            )
        case _:
            return _ADVICE[requirement.code]
