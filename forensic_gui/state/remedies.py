"""The commands that address a design warning or a finding's requirements."""

from forensic_core.case.finding import Finding
from forensic_core.evaluation.codes import NoteCode, RequirementCode, WarningCode
from forensic_gui.state.commands import Command

BACKGROUND_COMMANDS = (Command.ATTACH_POPULATION, Command.ADD_BACKGROUND)

_WARNING_COMMANDS: dict[str, tuple[Command, ...]] = {
    WarningCode.NO_ROOMS: (Command.LABEL_ROOMS,),
    WarningCode.NO_SESSIONS: (Command.LABEL_SESSIONS, Command.ATTACH_POPULATION),
    WarningCode.ONE_SESSION: (Command.ATTACH_POPULATION, Command.ADD_REFERENCES),
    WarningCode.ONE_PARENT: (Command.ATTACH_POPULATION, Command.ADD_REFERENCES),
    WarningCode.FEW_GROUPS: (Command.ATTACH_POPULATION, Command.ADD_REFERENCES),
    WarningCode.FEW_SOURCES: BACKGROUND_COMMANDS,
    WarningCode.LITTLE_AUDIO: (Command.ADD_REFERENCES,),
    WarningCode.UNLABELED: (Command.LABEL_CANDIDATES,),
}
_REQUIREMENT_COMMANDS = {
    RequirementCode.SAME_SOURCE_TRIALS: (*BACKGROUND_COMMANDS, Command.ADD_REFERENCES),
    RequirementCode.UNKNOWN_SOURCES: BACKGROUND_COMMANDS,
    RequirementCode.MATCHING_POPULATION: (*BACKGROUND_COMMANDS, Command.ADD_REFERENCES),
    RequirementCode.MATCHING_FORMAT: (Command.ADD_QUESTIONED, Command.ADD_REFERENCES),
    RequirementCode.SEGMENTATION: (Command.SHOW_COMPARE,),
    RequirementCode.RETRAINING: (Command.SHOW_MODELS,),
}


def get_warning_commands(key: str) -> tuple[Command, ...]:
    """Return the commands for the design warning with `key`."""
    return _WARNING_COMMANDS.get(key, ())


def get_finding_commands(finding: Finding) -> list[Command]:
    """Return the distinct commands for the requirements of `finding`."""
    commands: list[Command] = []
    for requirement in finding.requirements:
        if requirement.code == RequirementCode.DESIGN:
            commands += get_warning_commands(requirement.names[0]) or (Command.ADD_REFERENCES, Command.SHOW_MODELS)
        else:
            commands += _REQUIREMENT_COMMANDS.get(requirement.code, (Command.SHOW_RECORDINGS,))
    if commands and any(note.code == NoteCode.SUPERVECTOR_FALLBACK for note in finding.notes):
        commands.append(Command.GET_SPEAKER_MODEL)
    return list(dict.fromkeys(commands))
