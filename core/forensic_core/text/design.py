"""Design warnings in words: the fact, its consequence, and the remedy."""

from forensic_core.evaluation.codes import DesignWarning, WarningCode
from forensic_core.text.formatting import join_names

# (fact, remedy). Each template may use {target}, {names}, {column} and the numbers {0} and {1}.
_TEMPLATES = {
    WarningCode.CONFOUNDED: (
        "The {target} is confounded with the {column} for {names}: the {column} alone tells it from a rival, so the"
        " model may recognise the {column} instead of the {target}.",
        "Add references so that the candidates share a {column}. If that column only describes the {target} itself,"
        " as a serial number does, accept this warning.",
    ),
    WarningCode.NO_ROOMS: (
        "No room is labelled for {names}, and nothing shows that a rival was recorded in the same room. The model may"
        " recognise the room instead of the device.",
        "Label each reference with its room. Record the devices in the same room, or each in two or more.",
    ),
    WarningCode.ONE_SESSION: (
        "The references for {names} could not be tested across sessions.",
        "Add references from a second session for each {target}, or a background in which each {target} has two or"
        " more labelled sessions.",
    ),
    WarningCode.NO_SESSIONS: (
        "Sessions are not labelled on every reference for {names}, so they count as one session.",
        "Label each reference with its session, using two or more for each {target}, or add a background in which"
        " each {target} has two or more labelled sessions.",
    ),
    WarningCode.ONE_PARENT: (
        "There is only one original recording for {names}, so it could not be tested on another.",
        "Add a recording from another session for each, or a background in which each {target} has two or more"
        " labelled sessions.",
    ),
    WarningCode.SHARED_AUDIO: (
        "The same audio is a reference for more than one candidate: {names}.",
        "Correct the labels, or remove the copies.",
    ),
    WarningCode.NO_HARD_TRIALS: (
        "No speaker is labelled in two sessions, so the model could be recognising the voice instead of the session.",
        "Label the speakers, and add other sessions of the same speakers as references or, for auto, as background.",
    ),
    WarningCode.FEW_GROUPS: (
        "The validation has {0} of the {1} independent groups that it needs to support a candidate or count against"
        " one. A group is one {target} in one held-out session.",
        "Add references from more sessions, or a background in which each {target} has two or more labelled sessions.",
    ),
    WarningCode.FEW_SOURCES: (
        "The case has {0} of the {1} distinct {target}s that it needs to support a candidate against any other.",
        "Add background from more {target}s, each labelled with its {target}, or attach a laboratory population.",
    ),
    WarningCode.DRIFT: (
        "Each session was tested only on the part that its references cover. A session changes as people move or take"
        " a break, so a recording from another part may be missed more often.",
        "Take references from the start, middle and end of each session where you can.",
    ),
    WarningCode.SELECTION: (
        "Tuning or a sweep has scored every reference that can be held out, so the validation is optimistic.",
        "Add test recordings that no search has scored.",
    ),
    WarningCode.LITTLE_AUDIO: (
        "There is less than {0} s of reference audio for {names}.",
        "Add more: a few minutes for each candidate is enough.",
    ),
    WarningCode.BANDWIDTH: (
        "Some references for {names} have a wider band than another candidate's. So that bandwidth is not a clue, all"
        " are analysed from {0} to {1} Hz.",
        "To use the wider band, supply wideband references for every candidate.",
    ),
    WarningCode.NARROW: (
        "Some references do not fill the analysed band, {0} to {1} Hz: {names}.",
        "Remove them, unless their source sometimes records in that way.",
    ),
    WarningCode.UNUSED: (
        "Some test or background recordings are not used, because they share their audio or parent with a reference or"
        " a test recording, or lack the bandwidth: {names}.",
        "Replace them with independent recordings of the same quality.",
    ),
    WarningCode.BACKGROUND_IS_CANDIDATE: (
        "Some background recordings have a candidate's label, and are not used: {names}.",
        "Make them references, or correct their labels.",
    ),
    WarningCode.UNLABELED: (
        "Some references have no {target} label, and are not used: {names}.",
        "Label them if their {target} is known.",
    ),
    WarningCode.SILENT: (
        "Some references are not used, because they have under half a second of sound or, for a speaker, of speech:"
        " {names}.",
        "Check that they are the right files and channels.",
    ),
    WarningCode.THINNED: ("Of the references' {1} segments, {0} are used, taken evenly from each candidate.", ""),
    WarningCode.QUESTIONED_IS_REFERENCE: (
        "Some questioned recordings share their audio or parent with a training recording, and get no ratio: {names}.",
        "Remove the copies from the references and the background.",
    ),
    WarningCode.UNCOVERED: (
        "The references cannot be converted to the format of some questioned recordings, which get no ratio: {names}.",
        "Ask for the original files, or record references in their format.",
    ),
    WarningCode.PREPARED: ("The references are also prepared in the questioned recordings' formats: {names}.", ""),
}
_SESSION_CODES = (WarningCode.ONE_PARENT, WarningCode.ONE_SESSION, WarningCode.NO_SESSIONS)
_SUMMARIES = {
    WarningCode.CONFOUNDED: "the references confound the {target} with the {column}",
    WarningCode.NO_ROOMS: "the references' rooms are not labelled and could be confounded with the device",
    WarningCode.ONE_SESSION: "no {target} was compared across sessions often enough to calibrate a ratio for it",
    WarningCode.NO_SESSIONS: "the references' sessions are not labelled",
    WarningCode.ONE_PARENT: "one reference recording cannot show how a {target} varies between sessions",
    WarningCode.SHARED_AUDIO: "the same audio is a reference for two candidates",
    WarningCode.NO_HARD_TRIALS: "no two sessions of one speaker were compared",
}


def describe_warning(warning: DesignWarning, target: str) -> str:
    """Return the fact that `warning` reports."""
    if warning.code == WarningCode.FORMAT_1_TEXT:
        return warning.names[0]
    names = "; ".join(warning.names) if warning.code == WarningCode.PREPARED else join_names(warning.names)
    numbers = (f"{value:,.0f}" for value in warning.values)
    return _TEMPLATES[warning.code][0].format(*numbers, target=target, names=names, column=warning.column)


def describe_consequence(warning: DesignWarning) -> str:
    """Return what `warning` does to the findings, or "" if it does nothing."""
    if warning.accepted:
        return f"The examiner accepted this: {warning.accepted.rstrip('.')}."
    return f"No ratio is given for {join_names(warning.withheld)}." if warning.withheld else ""


def describe_remedy(warning: DesignWarning, target: str) -> str:
    """Return what the examiner can do about `warning`, or "" if nothing is needed."""
    if warning.code == WarningCode.FORMAT_1_TEXT:
        return warning.names[1]
    if warning.code in _SESSION_CODES and not warning.withheld:
        return "References from further labelled sessions would allow stronger ratios."
    return describe_key_remedy(warning.key, target)


def describe_key(key: str, target: str) -> str:
    """Return a clause that says why the warning with `key` withholds ratios."""
    code, column = _parse_key(key)
    return _SUMMARIES[code].format(target=target, column=column)


def describe_key_remedy(key: str, target: str) -> str:
    """Return the remedy of the warning with `key`."""
    code, column = _parse_key(key)
    return _TEMPLATES[code][1].format(target=target, column=column)


def _parse_key(key: str) -> tuple[WarningCode, str]:
    if key in WarningCode:
        return WarningCode(key), ""
    return WarningCode.CONFOUNDED, key.removeprefix(f"{WarningCode.CONFOUNDED}-")
